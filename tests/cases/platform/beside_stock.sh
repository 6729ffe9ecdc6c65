#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# lab-part: slow
#
# One port serves the host through stock's interface, and its guests through ours.
#
#		 vm
#		  |
#		 br0
#		  |
#	ib0 .1	 eib0
#	stock	 ours
#	  +-------+---------------+-------------+
#	     ext1		ext2 .2	     stock .3

# shellcheck source=tests/lib/platform.sh
. "${0%/*}/../../lib/platform.sh"

setup()
{
	platform_up
	# The addresses move from our interface to stock's. That is no ARP flux, unless
	# both claim one within a second.
	reach ext2 ext1
	bare ext1
	nap 1
	ip -n ext1 link set ib0 name eib0
	interface_find stock 0
	ip link set "$interface" netns ext1 name ib0
	defer ip -n ext1 link set ib0 netns $$ name "$interface"
	machine_add ext1
	follow ext1 beside-stock
	host_wait ext1
	wait_for 30 has_carrier -n ext1 eib0
}

# Prints the link-layer addresses from which stock gets an answer for an address.
answerers()
{
	: >"$KTAP_TMP/stock.seen"
	ip -n stock neighbour flush dev ib0
	reach stock "$1"
	# This answer has passed through our interface after any for the first question.
	reach stock marker
	expect_seen stock "Reply ${ip[marker,4]} is-at"
	seen stock "Reply ${ip[$1,4]} is-at"
	printf '%s\n' "${packets[@]}" | grep -o 'is-at [0-9a-f:]*' | sort -u
}

only_stock_answers_for_the_host()
{
	guest_add marker ext1
	watch stock arp
	expect_eq "$(answerers ext1)" "is-at $(host_get ext1 address)" "who answered"
	reach ext2 ext1
	transfer stock ext1 4
	transfer ext1 ext2 6
	expect_no_warning ext1 ext2
}

guest_reaches_the_fabric_and_its_own_host()
{
	guest_add vm ext1
	expect_on_the_fabric vm
	reach vm ext1
	reach ext1 vm
	transfer vm ext1 4
	transfer ext1 vm 6
	expect_no_warning ext1 ext2
}

both_answer_without_arp_ignore()
{
	guest_add marker ext1
	watch stock arp
	tune ext1 ipv4/conf/all/arp_ignore=0
	expect_eq "$(answerers ext1 | wc -l)" 2 "the number that answered"
}

ktap_run \
	only_stock_answers_for_the_host \
	guest_reaches_the_fabric_and_its_own_host \
	both_answer_without_arp_ignore \
	nothing_leaked_or_broke_a_rule
