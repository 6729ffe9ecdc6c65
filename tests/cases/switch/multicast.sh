#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# lab-part: slow
# lab-ci: no
#
# Multicast is flooded until it is bulk, and then crosses once.
# No standard node is there until a case adds one.

# shellcheck source=tests/lib/control.sh
. "${0%/*}/../../lib/control.sh"

BURST=100

setup()
{
	modprobe dummy
	hosts_up ext1 ext2 ext3
}

# stream_setup FAMILY: from sender on ext1 to a listener on ext2.
stream_setup()
{
	guest_add sender ext1
	guest_add listener ext2
	group=233.252.0.${number[sender]}
	target=UDP4-DATAGRAM:$group:5002,so-bindtodevice=eth0,ip-multicast-ttl=64
	if (($1 == 6)); then
		group=ff0e::db8:${number[sender]}
		target="UDP6-DATAGRAM:[$group]:5002"
	fi
	group_join listener "$group"
}

# send_burst BYTES [COUNT]
send_burst()
{
	head -c $(($1 * ${2:-$BURST})) /dev/zero >"$KTAP_TMP/burst"
	in_host sender socat -u -b "$1" "OPEN:$KTAP_TMP/burst" "$target"
}

crosses_once()
{
	local before

	before=$(adapter_counter "${adapter[ext1]}" tx_ud)
	send_burst "$1"
	(($(adapter_counter "${adapter[ext1]}" tx_ud) - before < BURST * 12 / 10))
}

has_seen()
{
	(($(grep -c "$2" "$KTAP_TMP/$1.seen") == $3))
}

# Only what is there to serve standard nodes would show.
bridge_hears_of_no_querier_or_router()
{
	guest_add vm ext1
	watch vm "not ether src ${mac[ext1]} and (arp or igmp or ip6[6] = 0 or ip6[40] = 135)"
	guest_add vm2 ext1
	guest_add far ext2
	reach far vm vm2
	expect_seen vm "${mac[far]} > ff:ff:ff:ff:ff:ff,.*who-has"
	expect_unseen vm 'tell 0.0.0.0|> (33:33|01:00|52:54)[^ ]*,.*query'
	not prints 'router ports' bridge -n ext1 -d mdb show
}

first_packet_to_a_new_group_is_not_lost()
{
	stream_setup "$1"
	watch listener 'udp port 5002'
	send_burst 100 1
	expect_seen listener "${mac[sender]} > .*length 100"
}

# bulk_crosses_once FAMILY BYTES: 2016 bytes leave no room for the trailer.
bulk_crosses_once()
{
	local node

	stream_setup "$1"
	for node in sender:ext1 listener:ext2; do
		ip -n "${node%:*}" link set eth0 mtu 2044
		ip -n "${node#*:}" link set "${port[${node%:*}]}" mtu 2044
	done
	wait_for 10 crosses_once "$2"
	watch listener 'udp port 5002' -s 100 -B 4096
	crosses_once "$2"
	wait_for 5 has_seen listener "${mac[sender]} > " $BURST
}

late_listener_misses_nothing()
{
	stream_setup 4
	wait_for 10 crosses_once 200
	guest_add late ext3
	watch late 'udp port 5002'
	# Its host's join gets no answer for now.
	adapter_fault "${adapter[ext3]}" lose_sa $FOREVER
	group_join late "$group"
	wait_for 5 lists ext3 groups "ip=$group"
	send_burst 300 1
	expect_seen late 'length 300'
}

# The guest says hello as a PIM router does, or the host is set to take all multicast.
bulk_reaches_a_host_that_wants_every_group()
{
	stream_setup 4
	guest_add router ext3
	if [[ $1 == router ]]; then
		in_host router socat -u - IP4-DATAGRAM:224.0.0.13:103,so-bindtodevice=eth0 <<<hello
	else
		ip -n ext3 link set ib0 allmulticast on
		defer ip -n ext3 link set ib0 allmulticast off
	fi
	wait_for 10 crosses_once 200
	wait_for 10 lists ext3 groups "ip=$group" state=joined
	wait_for 10 crosses_once 200
	watch router 'udp port 5002'
	send_burst 300 1
	expect_seen router 'length 300'
}

listener_that_moved_in_silence_gets_the_next_stream()
{
	guest_add sender ext1
	guest_add listener ext2 movable
	group=233.252.0.${number[sender]}
	target=UDP4-DATAGRAM:$group:5002,so-bindtodevice=eth0
	group_join listener "$group"
	wait_for 5 lists ext2 groups "ip=$group" state=joined
	guest_move listener ext2 ext3
	wait_for 10 crosses_once 200
	wait_for 5 lists ext3 groups "ip=$group"
}

bulk_spares_a_host_without_listeners()
{
	local before

	stream_setup 4
	wait_for 10 crosses_once 200
	before=$(adapter_counter "${adapter[ext3]}" rx_ud)
	send_burst 200
	expect_le $(($(adapter_counter "${adapter[ext3]}" rx_ud) - before)) $((BURST / 4)) \
		"the number of datagrams at ext3"
}

stock_add()
{
	adapter_add 5
	sm_sweep
	adapter[stock]=5
	node_name stock 5 ib0
	host_add stock stock 5 5
	tune stock ipv6/conf/ib0/router_solicitations=0
	host_wait stock
}

# Stock is up before this host is, and has nothing more to say.
silent_stock_node_is_found_and_served()
{
	stock_add
	link_local stock
	adapter_add 6
	sm_sweep
	adapter[ext6]=6
	node_name ext6 6 br0
	hypervisor_add ext6
	wait_for 15 prints 'router ports on br0: ib0' bridge -n ext6 -d mdb show

	stream_setup 4
	group_join stock "$group"
	wait_for 10 crosses_once 200
	watch stock 'udp port 5002'
	watch listener 'udp port 5002'
	crosses_once 200
	wait_for 5 has_seen listener 'length 200' $BURST
	expect_seen stock 'length 200'
}

# It cannot join the extension's groups, so it must not discard the standard copies.
node_without_room_for_our_groups_still_talks()
{
	adapter_add 7 groups=3
	sm_sweep
	adapter[ext7]=7
	node_name ext7 7 br0
	hypervisor_add ext7
	host_wait ext7
	guest_add vm ext1
	wait_for 10 answers vm "${ip[ext7,4]}"
	status_has ext7 'groups are exhausted'
}

ktap_run \
	bridge_hears_of_no_querier_or_router \
	"first_packet_to_a_new_group_is_not_lost "{4,6} \
	listener_that_moved_in_silence_gets_the_next_stream \
	"bulk_crosses_once "{"4 1400","6 1400","4 2016"} \
	bulk_spares_a_host_without_listeners \
	late_listener_misses_nothing \
	"bulk_reaches_a_host_that_wants_every_group "{allmulti,router} \
	silent_stock_node_is_found_and_served \
	node_without_room_for_our_groups_still_talks \
	nothing_leaked_or_broke_a_rule
