#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# A guest tries to take what is another's. Both are played by packet sockets.
#
#	a (ours): the forger	b (ours): the victim
#	swib0			swib1

# shellcheck source=tests/lib/traffic.sh
. "${0%/*}/../../lib/traffic.sh"

FORGER=02:00:00:00:00:0f
VICTIM=02:00:00:00:00:0b

setup()
{
	subnet_up plain plain
	host_add a ours 0 1
	host_add b ours 1 2
	host_wait a b
}

forge()
{
	in_host "$1" "$TESTS_DIR/lib/forge.py" "${@:2}"
}

# lists HOST IP [--all]: it has a local binding for IP or, with --all, any.
lists()
{
	prints "${2}[ /]" in_host "$1" ipoibctl guest list ib0 "${@:3}"
}

# tells FROM TO MAC IP: the guest at MAC announces IP, and the other host knows it.
tells()
{
	forge "$1" arp "$3" "$3" "$4"
	lists "$2" "$4" --all
}

# expect_refused FORGE_ARGUMENT...
expect_refused()
{
	local before

	host_set a learning off
	defer host_set a learning on
	before=$(host_counter a tx_drop_not_owner)
	forge a "$@"
	wait_for 3 host_counted_more a tx_drop_not_owner "$before"
}

naming_a_mac_in_arp_does_not_take_it_from_its_host()
{
	wait_for 10 tells b a $VICTIM 192.0.2.50
	forge a arp $FORGER $VICTIM 0.0.0.0

	# Broadcasts stay in order, so b has then seen the forgery.
	wait_for 10 tells a b $FORGER 192.0.2.60
	lists b 192.0.2.50
}

# As a bond in balance-alb mode does.
naming_an_unused_mac_in_arp_binds_the_address_to_it()
{
	forge a arp $FORGER 02:00:00:00:00:1f 192.0.2.61
	wait_for 5 prints '"192.0.2.61"[^}]*"02:00:00:00:00:1f"' in_host a ipoibctl --json guest list
}

offloaded_checksum_cannot_disguise_a_claim()
{
	expect_refused disguised-advert $FORGER 2001:db8::51
}

frame_rewritten_in_shared_memory_stays_what_it_was()
{
	local unresolved malformed

	host_set a extension off
	defer host_set a extension on
	unresolved=$(host_counter a tx_drop_unresolved)
	malformed=$(host_counter a tx_drop_malformed)
	forge a turncoat $FORGER 2001:db8::54
	wait_for 5 host_counted_more a tx_drop_unresolved "$unresolved"
	expect_eq "$(host_counter a tx_drop_malformed)" "$malformed" tx_drop_malformed
}

naming_the_interfaces_mac_does_not_allow_a_claim()
{
	expect_refused arp $FORGER "$(ip netns exec a cat /sys/class/net/ib0/address)" 192.0.2.52
}

remote_mac_does_not_bring_its_addresses_without_learning()
{
	# First, since turning it off flushes what was learnt.
	host_set a learning off
	wait_for 10 tells b a $VICTIM 192.0.2.53
	expect_refused arp $VICTIM $VICTIM 192.0.2.53
	not lists a 192.0.2.53
}

ktap_run \
	naming_a_mac_in_arp_does_not_take_it_from_its_host \
	naming_an_unused_mac_in_arp_binds_the_address_to_it \
	offloaded_checksum_cannot_disguise_a_claim \
	frame_rewritten_in_shared_memory_stays_what_it_was \
	naming_the_interfaces_mac_does_not_allow_a_claim \
	remote_mac_does_not_bring_its_addresses_without_learning
