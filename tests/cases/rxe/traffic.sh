#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# lab-part: slow
# lab-ci: 6.1 7.3
#
# Traffic of every kind arrives. The topology is in tests/lib/rxe.sh.

# shellcheck source=tests/lib/rxe.sh
. "${0%/*}/../../lib/rxe.sh"

setup()
{
	require_commands iperf3 socat
	rxe_setup
	spawn iperf3 --server --interval 0
	serve_iperf
	wait_for 20 is_listening 5201
}

# The server listens afresh after each transfer.
iperf_is_idle()
{
	local sockets

	sockets=$(ss -Hnt state listening state established state close-wait 'sport = :5201')
	[[ $sockets == LISTEN* && $sockets != *$'\n'* ]]
}

send_by_iperf()
{
	local said

	said=$(timeout $((30 * KTAP_SLOWDOWN)) iperf3 --client "$(far_address "$1")" \
		--bytes 1M --window 128K --format K)
	expect_match "$said" '([5-9][0-9]{2} K|[0-9.]+ M)Bytes .* receiver' "iperf3's report"
}

# expect_transport ud|rc: that is what carried nearly all of this node's bytes.
expect_transport()
{
	local by_rc

	by_rc=$(counter ib0 tx_rc_packets)
	if [[ $1 == ud ]]; then
		expect_eq "$by_rc" 0 "node $NODE's tx_rc_packets"
	else
		expect_ge "$by_rc" 30 "node $NODE's tx_rc_packets"
	fi
}

# ping_and_iperf_work_both_ways ETHERNET-MTU datagram|connected|mixed EXTENSION
# Any two of these meet in each of their values. ib/interop.sh has every combination.
ping_and_iperf_work_both_ways()
{
	local family

	use_ethernet_mtu "$1"
	defer both unload_driver
	peer_start start_driver extension "$3" mode "${2/mixed/datagram}"
	start_driver extension "$3" mode "${2/mixed/connected}"
	peer_finish
	both wait_for_link ib0

	both expect_peer_pings
	for family in 4 6; do
		both wait_for 10 iperf_is_idle
		both send_by_iperf $family
	done
	if [[ $2 == connected ]]; then both expect_transport rc; else both expect_transport ud; fi
	if [[ $3 == on ]]; then
		expect_ge "$(counter ib0 rx_extended)" 30 rx_extended
	else
		expect_eq "$(counter ib0 rx_extended)" 0 rx_extended
	fi
}

counter_is_zero()
{
	expect_eq "$(counter ib0 "$1")" 0 "node $NODE's $1"
}

serve_file()
{
	[[ -e /run/random ]] || head -c 64M /dev/urandom >/run/random
	exec socat -u -b 262144 OPEN:/run/random TCP-LISTEN:5202,reuseaddr
}

# Emulated rxe pays by the packet, so this uses the largest that it can.
file_of_64_mib_arrives_intact()
{
	local sum

	use_ethernet_mtu 9000
	start_nodes extension "$1"
	[[ $1 == on ]] || both ip link set ib0 mtu 65520
	peer_spawn serve_file
	peer wait_for 60 is_listening 5202
	sum=$(socat -u -b 262144 -T $((20 * KTAP_SLOWDOWN)) "TCP:192.0.2.$PEER:5202" - | md5sum)
	expect_eq "$(peer stat -c %s /run/random)" $((64 << 20)) "the file's size"
	expect_eq "$sum" "$(peer eval 'md5sum </run/random')" "the checksum"
}

# The port's MTU is 1024, and nothing is known yet about the peer.
first_full_size_unicast_arrives()
{
	start_nodes mode "$1" extension "$2"
	expect_eq "$(attribute mtu)" 1500 "the MTU"
	expect_ping "$(far_address "$3")" -M 'do' -s $(($3 == 4 ? 1472 : 1452))
}

joined()
{
	prints "$1 .*joined" ipoibctl groups ib0
}

first_full_size_multicast_arrives()
{
	start_nodes mode "$1"
	peer_spawn socat -u UDP4-RECV:5004,ip-add-membership=239.1.2.3:ib0 /dev/null
	peer_spawn socat -u 'UDP6-RECV:5006,ipv6-join-group=[ff05::1:2:3]:ib0' /dev/null
	peer wait_for 10 joined 239.1.2.3
	peer wait_for 10 joined ff05::1:2:3

	expect_ping 239.1.2.3 -L -I ib0 -M 'do' -s 1472
	expect_ping ff05::1:2:3 -L -I ib0 -M 'do' -s 1452
	expect_ge "$(peer counter ib0 rx_reassembled)" 2 "the peer's rx_reassembled"
}

# rx_looped tells when our own copy has come and gone, and the unicast ping
# cannot overtake a second copy on its way to the peer.
broadcast_is_seen_once_by_the_peer_and_never_by_its_sender()
{
	local echoes looped

	start_nodes mode datagram extension "$1"
	expect_ping "192.0.2.$PEER"
	start_capture ib0 "$KTAP_TMP/in.pcap" -Q in icmp
	echoes=$(peer snmp Icmp InEchos)
	looped=$(counter ib0 rx_looped)

	expect_ping 192.0.2.255 -b
	wait_for 5 counter_reaches $((looped + 1)) ib0 rx_looped
	expect_ping "192.0.2.$PEER" -s 333
	wait_for 5 prints 'length 341' tcpdump -nr "$KTAP_TMP/in.pcap"

	expect_eq $(($(peer snmp Icmp InEchos) - echoes)) 2 "the peer's count of both pings"
	not prints 'echo request' tcpdump -nr "$KTAP_TMP/in.pcap"
}

# While the port's neighbour entry is incomplete, rxe's packets wait for it,
# and rxe stops taking sends.
full_send_queue_stops_and_wakes()
{
	local neighbour=(fe80::5054:ff:fe00:2 dev eth0) queue sent socket

	start_nodes mode datagram
	ethtool -G ib0 tx 128
	wait_for 10 peer_answers
	peer_spawn socat -u UDP-RECV:5000 /dev/null
	peer wait_for 10 is_listening 5000
	sysctl -qw net.core.wmem_default=4000000
	exec {socket}>"/dev/udp/192.0.2.$PEER/5000"
	sent=$(counter ib0 tx_ud_packets)

	defer ip neighbour del "${neighbour[@]}"
	ip neighbour replace "${neighbour[@]}" nud incomplete
	for _ in {1..400}; do
		echo hello >&"$socket"
	done
	queue=$(tc -s qdisc show dev ib0)
	ip neighbour replace "${neighbour[@]}" lladdr 52:54:00:00:00:02 nud reachable

	expect_match "$queue" 'backlog [0-9]+b [1-9][0-9]+p' "the queue above the driver"
	wait_for 10 counter_reaches $((sent + 400)) ib0 tx_ud_packets
	wait_for 10 peer_answers
	counter_is_zero tx_drop_queue_full
	counter_is_zero watchdog_resets
}

ktap_run \
	"ping_and_iperf_work_both_ways 1500 "{"datagram off","connected on","mixed on"} \
	"ping_and_iperf_work_both_ways 9000 "{"datagram on","connected off","mixed off"} \
	"file_of_64_mib_arrives_intact "{off,on} \
	"first_full_size_unicast_arrives "{datagram,connected}" "{off,on}" "{4,6} \
	"first_full_size_multicast_arrives "{datagram,connected} \
	"broadcast_is_seen_once_by_the_peer_and_never_by_its_sender "{off,on} \
	full_send_queue_stops_and_wakes
