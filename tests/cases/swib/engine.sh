#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# lab-part: slow
# lab-cpus: 2
# lab-ci: no
#
# Unmodified stock runs on the model of mlx5's engine. Hosts a and b have one, and c has none.

# shellcheck source=tests/lib/traffic.sh
. "${0%/*}/../../lib/traffic.sh"

setup()
{
	require_commands iperf3 socat
	SUBNET_PARTITIONS+="
		Large=0x4, ipoib, mtu=5 : ALL=full;
		Odd=0x5, ipoib, Q_Key=0x1234 : ALL=full;"
	subnet_up connectx6,vfs=2 enhanced,vectors=2 connectx6,enhanced=ours
	host_add a stock 0 1
	host_add b stock 1 2
	host_add c stock 2 3
	host_wait a b c
	iperf_serve b
	expect_reachable 20 a b
	expect_reachable 20 a c
}

on_failure()
{
	subnet_dump
}

stock_takes_only_the_engines_that_it_may()
{
	expect_eq "$(adapter_counter 0 engines)$(adapter_counter 2 engines)" 10 "the engines"
	expect_match "$(in_host a ethtool -l ib0)" 'Combined:.2$'
	not host_mode a connected
}

data_is_intact_and_offloaded()
{
	adapter_zero 0 tx_lso engine_tx engine_rx
	expect_intact a "$1" "$2"
	expect_intact "$1" a "$2"
	expect_ge "$(adapter_counter 0 tx_lso)" 1 "segmented sends"
	expect_ge "$(adapter_counter 0 engine_rx)" 64 "what the engine received"
	expect_match "$(in_host a nstat -asz TcpInCsumErrors)" 'TcpInCsumErrors +0 '
	subnet_check
}

flows_spread_over_the_vectors()
{
	local port before after

	mapfile -t before <"$SWIB/swib1/vector_bytes"
	# shellcheck disable=SC2016 # the inner shell expands it
	in_host a bash -c 'for port in {9000..9063}; do
		printf %1000s >/dev/udp/192.0.2.2/$port; done'
	mapfile -t after <"$SWIB/swib1/vector_bytes"
	for port in 0 1; do
		expect_ge $((${after[port]#* } - ${before[port]#* })) 10000 "vector $port's bytes"
	done
}

multicast_arrives_but_not_at_its_sender()
{
	group_join a ff0e::db8:0:1
	group_join b ff0e::db8:0:1
	wait_for 10 group_answers a ff0e::db8:0:1 b
	not prints 'from 2001:db8::1:' in_host a ping -n -L -c 3 -i 0.2 -I ib0 ff0e::db8:0:1
}

# add_children PKEY: "child" is 198.51.100.1 in a, and 198.51.100.2 in b.
add_children()
{
	local host n=1

	for host in a b; do
		ip -n $host link add link ib0 name child up type ipoib pkey "$1"
		defer ip -n $host link del child
		ip -n $host address add 198.51.100.$((n++))/24 dev child
		wait_for 20 has_carrier -n $host child
	done
}

child_receives_on_the_rings_of_its_parent()
{
	add_children 0x8004
	expect_eq "$(adapter_counter 0 engines)" 2 "the number of engines"
	wait_for 20 in_host a ping -c 1 -W 1 -s 2000 198.51.100.2
	not in_host a ethtool -L ib0 combined 1
	# The parent's buffers are for 2044 bytes.
	adapter_zero 1 short_recv
	not in_host a ping -c 1 -W 1 -s 4000 198.51.100.2
	expect_eq "$(adapter_counter 1 short_recv)" 1 "the packets that were too long"
}

another_qkey_is_not_received()
{
	add_children 0x8005
	adapter_zero 1 qkey_drops
	not in_host a ping -c 2 -W 1 198.51.100.2
	expect_ge "$(adapter_counter 1 qkey_drops)" 1 "Q_Key drops"
}

rings_can_be_changed_under_traffic()
{
	spawn_in a ping -q -i 0.01 192.0.2.2
	in_host a ethtool -L ib0 combined 1
	in_host a ethtool -G ib0 rx 64 tx 64
	in_host a ethtool -C ib0 adaptive-rx off rx-usecs 8 rx-frames 4
	ip -n a link set ib0 mtu 1500
	expect_transfer a b 4
	expect_transfer a b 6 --reverse
	ip -n a link set ib0 mtu 2044
	in_host a ethtool -G ib0 rx 512 tx 1024
	in_host a ethtool -L ib0 combined 2
	expect_reachable 10 a b
	subnet_check
}

full_ring_stops_its_queue_until_the_card_goes_on()
{
	in_host a ethtool -G ib0 tx 64
	defer in_host a ethtool -G ib0 tx 1024
	ip netns exec a bash -c 'echo max | tee /sys/class/net/ib0/queues/tx-*/byte_queue_limits/limit_min'
	# BQL takes up its new limit at the queue's next completion.
	in_host a taskset 1 ping -q -c 1 192.0.2.2
	adapter_fault 0 stall 1
	in_host a taskset 1 bash -c 'for _ in {1..40}; do echo >/dev/udp/192.0.2.2/9; done'
	expect_match "$(in_host a ethtool -S ib0)" 'stopped: [1-9]'
	adapter_fault 0 stall 0
	expect_reachable 10 a b
	subnet_check
}

faults_take_effect()
{
	adapter_fault 0 lose_engine $FOREVER
	not answers a b 4
	adapter_fault 0 lose_engine 0
	adapter_fault 0 fail_ud_send 1
	expect_reachable 10 a b

	ip -n a link set ib0 down
	adapter_fault 0 fail engine_open 1
	not ip -n a link set ib0 up
	ip -n a link set ib0 up
	ip -n a address replace 2001:db8::1/64 dev ib0 nodad
	expect_reachable 20 a b
}

packets_get_hardware_time_stamps()
{
	expect_match "$(in_host a ethtool -T ib0)" hardware-receive
	in_host a python3 - <<-'EOF'
		import array, fcntl, socket, struct
		SIOCSHWTSTAMP, SO_TIMESTAMPING, RX_HARDWARE, RAW_HARDWARE = 0x89b0, 37, 4, 64
		s = socket.socket(socket.AF_INET, socket.SOCK_RAW, socket.IPPROTO_ICMP)
		config = array.array('i', [0, 1, 1])
		fcntl.ioctl(s, SIOCSHWTSTAMP, struct.pack('16sP16x', b'ib0', config.buffer_info()[0]))
		s.setsockopt(socket.SOL_SOCKET, SO_TIMESTAMPING, RX_HARDWARE | RAW_HARDWARE)
		s.settimeout(20)
		s.sendto(bytes.fromhex('0800f7ff00000000'), ('192.0.2.2', 0))
		assert struct.unpack('6q', s.recvmsg(99, 99)[1][0][2])[4]
	EOF
}

virtual_functions_keep_their_settings()
{
	ip -n a link set ib0 vf 1 state disable
	ip -n a link set ib0 vf 1 port_guid 00:00:5e:ef:10:00:01:02
	expect_match "$(ip -n a link show ib0)" 'vf 1 .*PORT_GUID 00:00:5e:ef:10:00:01:02, link-state disable'
	not ip -n a link set ib0 vf 2 state disable
}

misuse_is_a_violation()
{
	insmod "${SWIB_KO%/*}/swib_abuse_engine.ko" "rule=$1"
	rmmod swib_abuse_engine
	expect_ge "$(adapter_counter 2 "$1")" 1 "$1"
	expect_refusal "FAIL: $(adapter_counter 2 "$1") violations" subnet_check
}

stock_leaks_nothing_and_breaks_no_rule()
{
	subnet_down
}

ktap_run \
	stock_takes_only_the_engines_that_it_may \
	"data_is_intact_and_offloaded "{b,c}" "{4,6} \
	flows_spread_over_the_vectors \
	multicast_arrives_but_not_at_its_sender \
	child_receives_on_the_rings_of_its_parent \
	another_qkey_is_not_received \
	rings_can_be_changed_under_traffic \
	full_ring_stops_its_queue_until_the_card_goes_on \
	faults_take_effect \
	packets_get_hardware_time_stamps \
	virtual_functions_keep_their_settings \
	"misuse_is_a_violation engine_"{no_lock,stopped,doorbell,parent,mtu,no_rtnl} \
	stock_leaks_nothing_and_breaks_no_rule
