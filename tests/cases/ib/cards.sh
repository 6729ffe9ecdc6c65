#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Our driver on the profile of each real card. "make test-cards" tries more on each.
#
#	a (ours)	twin (ours)	stock
#	swib0		swib1		swib2

# shellcheck source=tests/lib/traffic.sh
. "${0%/*}/../../lib/traffic.sh"

setup()
{
	require_commands socat
	subnet_up
	driver_load ours
	driver_load stock
	head -c 512K /dev/urandom >"$SUBNET_DIR/random"
}

on_failure()
{
	subnet_dump
}

start_hosts()
{
	log_mark
	adapter_plug 0 "$1"
	adapter_plug 1 "$1"
	adapter_plug 2 "$(card_for_stock "$1")"
	host_add a ours 0 1
	host_add twin ours 1 2
	host_add stock stock 2 3
	host_wait a twin stock
}

smoke()
{
	group_join a 233.252.0.1
	wait_for 10 group_answers stock 233.252.0.1 a
	ip -n a -batch - <<-EOF
		link set ib0 down
		link set ib0 up
		address add 2001:db8::1/64 dev ib0 nodad
	EOF
	host_wait a
	expect_reachable 20 a stock
	expect_reachable 20 a twin
	wait_for 10 group_answers twin 233.252.0.1 a
}

# interop MODE MTU LARGEST_TO_TWIN
interop()
{
	local host

	for host in a twin stock; do
		host_mode $host "$1" "$2"
	done
	forget_neighbours a stock
	adapter_zero 0 longest_ud longest_rc
	adapter_zero 2 longest_rc
	wait_for 10 answers a stock 4 -M "do" -s $(($2 - 28))
	wait_for 10 answers a twin 6 -M "do" -s $(($3 - 48))
	expect_intact a stock 4
	expect_intact stock a 6
	expect_intact twin a 4
}

# card_works CARD LONGEST_STANDARD_MESSAGE LARGEST_PACKET_TO_TWIN
card_works()
{
	start_hosts "$1"
	smoke
	interop datagram 2044 2044
	expect_eq "$(adapter_counter 0 longest_ud)" 2048 "the longest datagram"
	expect_eq "$(adapter_counter 0 longest_rc)" 0 "RC's use"
	interop connected $(($2 - 4)) "$3"
	expect_eq "$(adapter_counter 2 longest_rc)" "$2" "stock's longest message"
	expect_ge "$(adapter_counter 0 longest_rc)" "$2" "our longest message"
	expect_eq "$(adapter_counter 0 short_recv)" 0 "the number of buffers that were too small"
	expect_eq "$(log_lines 'failed|out of memory')" '' "the log"
	subnet_check
}

card_without_multicast_gets_no_interface_and_one_line()
{
	log_mark
	adapter_plug 0 nomcast
	wait_for 20 port_is_active 0
	not interface_find ours 0
	expect_match "$(log_lines 'ipoib_eth|ours')" $'^[^\n]*swib0[^\n]*has no multicast$' "the log"
}

card_tells_its_firmware()
{
	adapter_plug 0 connectx4
	expect_eq "$(</sys/class/infiniband/swib0/fw_ver)" 12.28.2006 "the firmware"
}

nothing_leaks()
{
	subnet_down
}

# An E810 takes 13 pages in a message, and the extension's header needs some of that.
ktap_run \
	"card_works "{connectx3,connectx4,vf}" 65524 65520" \
	"card_works e810 53248 53184" \
	card_without_multicast_gets_no_interface_and_one_line \
	card_tells_its_firmware \
	nothing_leaks
