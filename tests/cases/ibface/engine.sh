#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# lab-ci: 7.3 debug
# lab-cpus: 2
#
# The InfiniBand face on the card's datagram engine, and its way back to verbs.
#
#	a (ib)		b (ib)		stock
#	swib0		swib1		swib2		each with an engine

# shellcheck source=tests/lib/ctl.sh
. "${0%/*}/../../lib/ctl.sh"

OURS=connectx6,vectors=2,enhanced=ours
SUBNET_PARTITIONS='Default=0x7fff, ipoib : ALL=full;
	large=0x0005, ipoib, mtu=5 : ALL=full;
	odd=0x0006, ipoib, Q_Key=0x1234 : ALL=full;'

setup()
{
	require_commands socat
	subnet_up $OURS $OURS connectx6,vectors=2,enhanced=stock
	head -c 1M /dev/urandom >"$SUBNET_DIR/random"
	host_add a ib 0 1
	host_add b ib 1 2
	host_add stock stock 2 3
	host_wait a b stock
}

on_failure()
{
	ctl_dump
}

# engine_is HOST STATE [INTERFACE]
engine_is()
{
	prints "\"engine\":\"$2\"" ctl "$1" --json status "${3:-ib0}"
}

engine_device()
{
	prints '"engine_device":"([^"]+)"' ctl "$1" --json status ib0
	echo "${BASH_REMATCH[1]}"
}

# child_add HOST PKEY ADDRESS: ib0.PKEY is up, until this case ends.
child_add()
{
	ip netns exec "$1" sh -c "echo 0x$2 >/sys/class/net/ib0/create_child"
	defer ip netns exec "$1" sh -c "echo 0x$2 >/sys/class/net/ib0/delete_child"
	device_up "$1" "ib0.$2" "$3"
	wait_for 20 has_carrier -n "$1" "ib0.$2"
}

restart()
{
	ip netns exec "$1" sysctl -qw net.ipv6.conf.ib0.keep_addr_on_down=1
	ip -n "$1" link set ib0 down
	ip -n "$1" link set ib0 up
}

# A default socket may hold less than the ring takes, so SO_SNDBUFFORCE gives this one more.
flood_stock()
{
	spawn_in a socat -u -b 2000 /dev/zero \
		UDP-SENDTO:192.0.2.3:9,setsockopt-int=1:32:$((2 << 20))
}

stall_until_reset()
{
	local resets

	expect_reachable 10 a stock
	resets=$(host_counter a watchdog_resets)
	adapter_fault 0 stall 1
	flood_stock
	wait_for 20 host_counted_more a watchdog_resets "$resets"
	stop $!
	adapter_mend 0 stall
}

tcp_with_stock_goes_by_the_engine()
{
	local sent received

	expect_reachable 10 a stock
	engine_is a in-use
	sent=$(adapter_counter 0 engine_tx)
	received=$(adapter_counter 0 engine_rx)
	expect_intact a stock "$1"
	expect_intact stock a "$1"
	adapter_counter_is 0 engine_tx -gt "$sent"
	adapter_counter_is 0 engine_rx -gt $((received + 500))
	expect_eq "$(host_counter a tx_rc_packets)" 0 tx_rc_packets
}

tcp_goes_by_rc()
{
	local sent

	sent=$(host_counter a tx_rc_packets)
	expect_intact a b 6
	host_counted_more a tx_rc_packets "$sent"
}

only_bulk_between_our_nodes_earns_a_connection()
{
	expect_reachable 10 a b
	in_host a ping -qf -c 100 -s 1400 192.0.2.2 >/dev/null
	expect_eq "$(host_counter a conn_opened)" 0 conn_opened
	in_host a sysctl -qw net.ipv4.tcp_min_tso_segs=16
	expect_intact a b 4
	wait_for 10 tcp_goes_by_rc
	not sends_by_rc a b
	expect_eq "$(host_get a mode)" datagram "the mode"
}

segmented_udp_follows_tcp_onto_the_connection()
{
	wait_for 10 tcp_goes_by_rc
	not sends_by_rc a b
	# The option is UDP_SEGMENT.
	head -c 8000 /dev/zero | in_host a socat -u - UDP-SENDTO:192.0.2.2:9,setsockopt-int=17:103:1000
	sends_by_rc a b
}

# Stock on an engine takes no connection.
large_mtu_is_cut_to_datagrams()
{
	defer host_mode a datagram
	host_mode a connected
	expect_intact a stock 4
	wait_for 10 answers a stock 4 -M dont -s 8000
	forget_neighbours a
}

# Nothing that the engine hands up shows that the peer lives, so it is asked now and then.
one_way_flow_keeps_its_neighbour()
{
	local address

	address=$(host_address stock "$1")
	expect_reachable 10 a stock
	spawn_in a ip monitor neigh >"$KTAP_TMP/changes"
	# Unlike ping, this never tells Linux that the neighbour has answered.
	spawn_in a bash -c "while sleep 0.2; do echo >/dev/udp/$address/9; done"
	wait_for 30 was_confirmed_thrice "$address"
	not grep "^$address .*FAILED" "$KTAP_TMP/changes"
}

was_confirmed_thrice()
{
	(($(grep -c "^$1 .*REACHABLE" "$KTAP_TMP/changes") >= 3))
}

multicast_is_received_once()
{
	group_join a 233.252.0.9
	group_join stock ff0e::db8:0:9
	wait_for 10 group_answers stock 233.252.0.9 a
	wait_for 10 group_answers a ff0e::db8:0:9 stock
	not prints DUP in_host a ping -c 2 -i 0.2 -I ib0 233.252.0.9
}

qdisc_holds_packets()
{
	prints 'backlog [0-9]+K?b [1-9][0-9]+p' tc -n a -s qdisc show dev ib0 root
}

# The administrator's qdisc on ib0 must be the one that decides what waits.
full_ring_stops_the_queue_above()
{
	local dropped

	expect_reachable 10 a stock
	dropped=$(host_counter a tx_drop_queue_full)
	tc -n a qdisc replace dev ib0 root pfifo limit 1000
	defer tc -n a qdisc del dev ib0 root
	adapter_fault 0 mbits 2
	flood_stock
	wait_for 10 qdisc_holds_packets
	stop $!
	adapter_mend 0 mbits
	wait_for 10 prints 'backlog 0b 0p' tc -n a -s qdisc show dev ib0 root
	expect_pings a stock 4
	expect_eq "$(host_counter a tx_drop_queue_full)" "$dropped" tx_drop_queue_full
}

nothing_takes_the_engines_device_for_ipoib()
{
	local device

	device=$(engine_device a)
	expect_ne "$(<"/sys/class/net/$device/type")" 32 "its type"
	[[ ! -e /sys/class/net/$device/device ]]
	prints 'driver: udengine' ethtool -i "$device"
	not prints inet ip address show "$device"

	ip link set "$device" down
	expect_intact a stock 4
	wait_for 5 prints ',UP' ip link show "$device"
}

gro_follows_the_interface_above()
{
	defer in_host a ethtool -K ib0 gro on
	in_host a ethtool -K ib0 gro off >/dev/null
	prints 'generic-receive-offload: off' ethtool -k "$(engine_device a)"
}

packets_get_hardware_time_stamps()
{
	expect_reachable 10 a stock
	prints hardware-receive in_host a ethtool -T ib0
	in_host a python3 "${0%/*}/../../lib/time_stamps.py" ib0 192.0.2.3
}

# A child receives on its parent's rings, which must grow for it and stay open.
partition_with_a_larger_mtu_works_while_the_parent_restarts()
{
	child_add a 8005 198.51.100.1/24
	child_add b 8005 198.51.100.2/24
	engine_is a in-use ib0.8005
	wait_for 10 reaches b 198.51.100.1 -M 'do' -s 4064

	defer host_wait a
	defer ip -n a address replace 2001:db8::1/64 dev ib0 nodad
	defer ip -n a link set ib0 up
	ip -n a link set ib0 down
	ip -n a link set ib0.8005 up
	wait_for 10 reaches b 198.51.100.1 -M 'do' -s 4064
}

child_receives_although_its_parent_cannot_reopen_the_card()
{
	child_add a 8005 198.51.100.1/24
	child_add b 8005 198.51.100.2/24
	defer expect_reachable 20 a stock
	defer restart a
	adapter_fault 0 fail engine_open 1 1
	stall_until_reset
	wait_for 20 engine_is a failed
	wait_for 10 reaches b 198.51.100.1
}

partition_with_another_qkey_uses_verbs()
{
	child_add a 8006 203.0.113.1/24
	child_add b 8006 203.0.113.2/24
	engine_is a other-qkey ib0.8006
	wait_for 10 reaches b 203.0.113.1
	engine_is a in-use
}

# broken_engine_gives_way_to_verbs STATE FAULT VALUE...
broken_engine_gives_way_to_verbs()
{
	adapter_plug 3 $OURS
	adapter_fault 3 "${@:2}"
	host_add c ib 3 4
	expect_reachable 20 c stock
	engine_is c "$1"

	adapter_mend 3 "$2"
	restart c
	wait_for 20 answers stock c 4
	engine_is c in-use
}

stalled_ring_is_reset()
{
	stall_until_reset
	expect_reachable 20 a stock
	engine_is a in-use
}

selftest_covers_the_engine()
{
	expect_reachable 10 a stock
	prints $'pass[^\n]*engine' ctl a selftest ib0 192.0.2.3 --timeout $((5 * KTAP_SLOWDOWN))
}

engines_go_with_their_adapter()
{
	adapter_plug 3 $OURS
	host_add c ib 3 4
	ip netns exec c sh -c 'echo 0x8005 >/sys/class/net/ib0/create_child'
	ip -n c link set ib0.8005 up
	expect_reachable 20 c stock
	adapter_counter_is 3 engines -eq 2
	spawn_in stock ping -nqf 192.0.2.4
	adapter_remove 3
	expect_eq "$(<"$SWIB/leaks")" 0 "the number of leaked objects"
}

parameter_turns_it_off()
{
	host_detach a
	driver_unload ib
	driver_load ib engine=off
	host_attach a
	expect_reachable 20 a stock
	engine_is a off
	adapter_counter_is 0 engines -eq 0
}

ktap_run \
	"tcp_with_stock_goes_by_the_engine "{4,6} \
	only_bulk_between_our_nodes_earns_a_connection \
	segmented_udp_follows_tcp_onto_the_connection \
	large_mtu_is_cut_to_datagrams \
	"one_way_flow_keeps_its_neighbour "{4,6} \
	multicast_is_received_once \
	full_ring_stops_the_queue_above \
	nothing_takes_the_engines_device_for_ipoib \
	gro_follows_the_interface_above \
	packets_get_hardware_time_stamps \
	partition_with_a_larger_mtu_works_while_the_parent_restarts \
	child_receives_although_its_parent_cannot_reopen_the_card \
	partition_with_another_qkey_uses_verbs \
	"broken_engine_gives_way_to_verbs "{"failed fail engine_open 1 9","no-echo lose_engine $FOREVER"} \
	stalled_ring_is_reset \
	selftest_covers_the_engine \
	engines_go_with_their_adapter \
	parameter_turns_it_off \
	subnet_down
