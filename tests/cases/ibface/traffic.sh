#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# lab-ci: 6.1 7.3
#
# The InfiniBand face with each kind of peer, and both faces on one port.
#
#	a (ib)		ib		eth (ours)	stock
#	swib0		swib1		swib2		swib3

# shellcheck source=tests/lib/ctl.sh
. "${0%/*}/../../lib/ctl.sh"

setup()
{
	local host

	require_commands socat
	subnet_up plain plain plain plain
	head -c 1M /dev/urandom >"$SUBNET_DIR/random"
	host_add a ib 0 1
	host_add ib ib 1 2
	host_add eth ours 2 3
	host_add stock stock 3 4
	host_wait a ib eth stock
	# Or TCP would size its sends by its speed, which is low on the debug kernel.
	for host in a eth; do
		in_host $host sysctl -qw net.ipv4.tcp_min_tso_segs=16
	done
}

on_failure()
{
	ctl_dump
}

# At the default MTU, and with no setting made.
tcp_crosses_in_large_messages()
{
	local -A adapter=([a]=0 [ib]=1 [eth]=2)
	local family taken

	expect_reachable 10 "$1" "$2"
	wait_for 10 sends_by_rc "$1" "$2"
	for family in 4 6; do
		adapter_zero "${adapter[$1]}" longest_rc
		taken=$(host_counter "$2" rx_offloaded)
		expect_intact "$1" "$2" $family
		expect_ge "$(adapter_counter "${adapter[$1]}" longest_rc)" 16384 "the longest message"
		host_counted_more "$2" rx_offloaded "$taken"
	done
	expect_eq "$(host_get "$1" mtu)" 2044 "the MTU"
}

# It checks every checksum, and takes no message above its MTU.
standard_peer_gets_standard_packets()
{
	local offloaded

	if [[ $1 != stock ]]; then
		defer host_set "$1" extension on
		host_set "$1" extension off
	fi
	expect_reachable 10 a "$1"
	offloaded=$(host_counter a tx_offloaded)
	expect_intact a "$1" 4
	expect_intact "$1" a 6
	expect_eq "$(host_counter a tx_offloaded)" "$offloaded" tx_offloaded
}

# Stock offers connections in either mode, and makes them only in connected mode.
mode_decides_only_whether_stock_gets_a_connection()
{
	expect_eq "$(host_get a mode)" datagram "the first mode"
	host_mode stock connected 2044
	defer host_mode stock datagram
	expect_intact a stock 4
	not sends_by_rc a stock
	wait_for 10 sends_by_rc a ib

	defer host_mode a datagram 2044
	host_mode a connected 2044
	wait_for 10 sends_by_rc a stock
}

# The router must cut up and sum what came whole, for a link that takes no offloads.
offloaded_packets_are_forwarded_intact()
{
	tenant_add far ib 'mtu 1500 type veth peer name cable netns ib mtu 1500' 192.0.2.9/24
	echo "none 9 9" >"$SUBNET_DIR/hosts/far"
	defer rm "$SUBNET_DIR/hosts/far"
	device_up ib cable
	in_host ib ethtool -K cable tx off >/dev/null
	in_host far ethtool -K eth0 rx off >/dev/null
	ip -n ib route add 192.0.2.9 dev cable
	in_host ib sysctl -qw net.ipv4.ip_forward=1 net.ipv4.conf.{ib0,cable}.proxy_arp=1
	defer in_host ib sysctl -qw net.ipv4.ip_forward=0 net.ipv4.conf.ib0.proxy_arp=0
	wait_for 10 answers a far 4
	expect_intact a far 4
}

# packet_message FLAGS GSO_TYPE GSO_SIZE CSUM_START IP_LENGTH: 100 bytes of TCP for a, in hex.
packet_message()
{
	printf '88b60000010d%02x%02x%04x%04x00100800' "${@:1:4}"
	printf '4500%04x0000400040060000c0000263c0000201' "$5"
	printf '0001000200000000000000005010ffff00000000%0200d\n' 0
}

# bad_message_is_counted COUNTER HEX
bad_message_is_counted()
{
	local before

	before=$(host_counter a "$1")
	echo "$(port_lid 1) $(host_qpn ib) $(host_qpn a) 0xffff 0xb1b - - $2" | port_inject 0
	wait_for 5 host_counted_more a "$1" "$before"
}

offloads_are_not_taken_on_trust()
{
	expect_reachable 10 a ib
	bad_message_is_counted rx_offloaded "$(packet_message 1 1 48 22 140)"
	bad_message_is_counted rx_drop_bad_offload "$(packet_message 0 1 48 22 140)"
	bad_message_is_counted rx_drop_bad_offload "$(packet_message 1 2 48 22 140)"
	bad_message_is_counted rx_drop_bad_offload "$(packet_message 1 1 1 22 140)"
	bad_message_is_counted rx_drop_bad_offload "$(packet_message 1 1 48 4000 140)"
	bad_message_is_counted rx_drop_bad_offload "$(packet_message 1 1 48 22 141)"
	bad_message_is_counted rx_drop_malformed 88b60000010d0101
	# An Ethernet frame, which it never offered to take.
	bad_message_is_counted rx_drop_unsupported "88b600000102$(printf %016d 0)0200000000010200000000020800"
}

# As a container that holds a child could: ARP, and then a trailer with another's MAC.
raw_socket_cannot_send_a_trailer()
{
	local own mac=02000000beef

	own=$(host_get a address)
	python3 -c 'import sys; sys.stdout.buffer.write(bytes.fromhex(sys.argv[1]))' \
		"$(host_get a broadcast | tr -d :) 08060000 0020 0800 14 04 0001 ${own//:/} c0000263
		$(printf %040d 0) c0000263 49624574 01 01 $mac ffffffffffff $mac 0000" >"$KTAP_TMP/arp"
	in_host a socat -u "OPEN:$KTAP_TMP/arp" INTERFACE:ib0
	wait_for 5 prints 192.0.2.99 ctl eth guest list --all
	not prints 02:00:00:00:be:ef ctl eth guest list --all
	not prints "5eef:1000:1 +0x[0-9a-f]+ +\S+ +yes +yes" ctl eth peers
}

multicast_follows_the_groups_that_linux_joins()
{
	local group

	scoped hears_groups
	for group in 401b:ffff::9fc:9 601b:ffff::db8:0:9; do
		wait_for 10 not lists_joined_group "$group"
	done
}

lists_joined_group()
{
	prints "$1 [^"$'\n'"]* joined +no" ctl a groups
}

hears_groups()
{
	local host

	group_join a 233.252.0.9
	group_join a ff0e::db8:0:9
	for host in eth stock; do
		wait_for 10 group_answers $host 233.252.0.9 a
		wait_for 10 group_answers $host ff0e::db8:0:9 a
	done
	wait_for 10 lists_joined_group 401b:ffff::9fc:9
	wait_for 10 lists_joined_group 601b:ffff::db8:0:9
}

# The Ethernet face of a's port stands in for a program that has joined by itself.
umcast_leaves_a_group_to_whoever_has_joined_it()
{
	host_add twin ours 0 5
	host_wait twin
	group_join twin 233.252.0.7
	wait_for 10 prints '9fc:7 [^'$'\n'']* joined +no' ctl twin groups
	ip netns exec a sh -c 'echo 1 >/sys/class/net/ib0/umcast'
	group_join a 233.252.0.7
	group_join a 233.252.0.8
	wait_for 10 lists_joined_group 9fc:8
	not lists_joined_group 9fc:7
	ip netns exec a sh -c 'echo 0 >/sys/class/net/ib0/umcast'
	wait_for 10 lists_joined_group 9fc:7
}

# The Ethernet face in datagram mode offers no connection.
sender_learns_the_mtu_of_a_datagram_only_peer()
{
	defer host_mode eth connected
	host_mode eth datagram
	defer host_mode a datagram 2044
	host_mode a connected 9000
	forget_neighbours a
	expect_reachable 10 a eth
	wait_for 10 answers a eth 4 -M dont -s 8000
	wait_for 10 answers a eth 6 -s 8000
	prints 'mtu 2044' ip -n a route get 2001:db8::3
	forget_neighbours a
}

neighbour_is()
{
	[[ $(neighbour_address "$1" a "$2") == "$3" ]]
}

# Nobody sends anything meanwhile.
peers_hear_of_a_new_qpn()
{
	local before now family

	expect_reachable 10 stock a
	before=$(host_get a address)
	in_host a ethtool -G ib0 rx 512
	defer host_wait a
	defer in_host a ethtool -G ib0 rx 256
	wait_for 10 not prints "$before" host_get a address
	now=$(host_get a address)
	expect_eq $((16#${now:3:2}${now:6:2}${now:9:2})) "$(host_wait a && host_qpn a)" "the QPN"
	for family in 4 6; do
		wait_for 3 neighbour_is stock $family "$now"
	done
}

bond_follows_its_ports_new_qpn()
{
	local before

	modprobe bonding max_bonds=0
	host_add bonded ib 2
	device_add bonded bond0 type bond mode active-backup
	ip -n bonded link set ib0 master bond0
	device_up bonded bond0 192.0.2.8/24
	wait_for 20 reaches stock 192.0.2.8
	before=$(host_get bonded address)
	in_host bonded ethtool -G ib0 tx 512
	wait_for 10 not prints "$before" host_get bonded address
	prints "$(host_get bonded address)" ip -n bonded link show bond0
	wait_for 3 reaches stock 192.0.2.8
}

ipoibctl_works_and_refuses_guests()
{
	local command

	defer host_set a mode datagram
	host_set a mode connected
	expect_reachable 10 a stock
	status_shows a 'ib0: up, .* face infiniband'
	prints "$(ctl a --json resolve 192.0.2.4 | grep -o '"qpn":[0-9]*')" echo "\"qpn\":$(host_qpn stock)"
	prints '192.0.2.4|2001:db8::4|fe80::' ctl a resolve --gid "$(port_gid 3)"
	prints "0x0*$(printf %x "$(host_qpn stock)")" ctl a peers
	expect_eq "$(ctl a selftest ib0 192.0.2.4 --timeout $((5 * KTAP_SLOWDOWN)) | grep -c ^pass)" 9 \
		"the number of checks that passed"

	for command in 'guest list' 'guest list ib0' 'guest flush ib0' 'guest del ib0 192.0.2.7' \
		'guest add ib0 192.0.2.7 02:00:00:00:00:07' 'set ib0 learning off' \
		'vlan ib0 5 pkey 0x8005' 'set ib0 pkey 0x8005'; do
		# shellcheck disable=SC2086 # several words
		expect_refusal 'need the Ethernet face' ctl a $command
	done
}

settings_file_reaches_this_face_only_by_name()
{
	printf '%s\n' 'set learning off' '[swib0/1]' 'set pkey 0x8005' '[ib0]' 'set ageing 77' \
		>"$KTAP_TMP/conf"
	defer host_set a ageing 300
	ctl a apply ib0 "$KTAP_TMP/conf"
	prints '"ageing":77' ctl a set --json
}

# The children are in use, and one is in another namespace.
children_go_with_their_adapter()
{
	adapter_plug 4 plain
	host_add b ib 4 6
	ip netns exec b sh -c 'cd /sys/class/net/ib0; echo 5 >create_child; echo 6 >create_child'
	ip netns exec b sh -c 'echo 6 >/sys/class/net/ib0/delete_child'
	ip netns add container
	defer ip netns del container
	# The copy that runs beside stock has another link type, so these come from sysfs.
	ip -n b link set ib0.0005 netns container up
	wait_for 20 all_answer b stock
	spawn_in stock ping -nqf 192.0.2.6
	adapter_remove 4
	not ip -n container link show ib0.0005
	expect_eq "$(<"$SWIB/leaks")" 0 "the number of leaked objects"
}

ktap_run \
	"tcp_crosses_in_large_messages "{"a ib","a eth","eth a"} \
	"standard_peer_gets_standard_packets "{stock,ib} \
	mode_decides_only_whether_stock_gets_a_connection \
	offloaded_packets_are_forwarded_intact \
	offloads_are_not_taken_on_trust \
	raw_socket_cannot_send_a_trailer \
	multicast_follows_the_groups_that_linux_joins \
	umcast_leaves_a_group_to_whoever_has_joined_it \
	sender_learns_the_mtu_of_a_datagram_only_peer \
	peers_hear_of_a_new_qpn \
	bond_follows_its_ports_new_qpn \
	ipoibctl_works_and_refuses_guests \
	settings_file_reaches_this_face_only_by_name \
	children_go_with_their_adapter \
	subnet_down
