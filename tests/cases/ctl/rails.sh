#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# lab-part: slow
#
# What ipoibctl says about the rails of a bond.
#
#	a (ib0, ib1) ===+=== b (ib0, ib1)
#			+--- c (ib0)

# shellcheck source=tests/lib/rails.sh
. "${0%/*}/../../lib/rails.sh"

setup()
{
	require_commands promtool
	subnet_up plain plain plain plain plain
	bonded_host_add a ours 0 1
	bonded_host_add b ours 2 3
	host_add c ours 4 3
	device_up a bond0 192.0.2.1/24
	device_up b bond0 192.0.2.2/24
	wait_for 20 reaches a 192.0.2.2
	wait_for 20 reaches a 192.0.2.3
}

on_failure()
{
	ctl_dump
	ctl a connections
}

# selftest_says REGEX ADDRESS: whatever its exit status, which it leaves in status.
selftest_says()
{
	local said

	status=0
	said=$(ctl a selftest bond0 "$2" --timeout $((5 * KTAP_SLOWDOWN))) || status=$?
	expect_match "$said" "$1" 'the report'
}

each_command_shows_a_rail_that_works()
{
	status_shows a 'ib0: up.*bond: the active port.*ib1: up.*bond: a backup .* as rail 1 of ib0'
	status_shows a '"rail_role":"ready","rail":1,"active":"ib0"' ib1 --json
	not status_shows c 'bond:'
	ctl a metrics >"$KTAP_TMP/metrics"
	promtool check metrics <"$KTAP_TMP/metrics"
	grep -Fx 'ipoib_eth_rail{interface="ib1",vlan="0",role="ready",rail="1",active="ib0"} 1' \
		"$KTAP_TMP/metrics"

	adapter_zero 1 longest_rc
	selftest_says 'pass +rail +192.0.2.2 echoed 65520 bytes sent by ib1' 192.0.2.2
	expect_eq $status 0 'the exit status'
	expect_ge "$(adapter_counter 1 longest_rc)" 65520 "the backup's longest message"
	prints '"direction":"out"[^}]*"lane":0[^}]*"rail":1,"active":"ib0"' ctl a --json connections ib1
	prints 'lanes +2 open.*rail 1 active ib0' ctl a trace ib0 192.0.2.2
}

peer_with_one_port_has_no_rail_to_test()
{
	selftest_says 'skip +rail +ib1 is rail 1, and 192.0.2.3 has no port' 192.0.2.3
	expect_eq $status 0 'the exit status'
}

rails_off_leaves_the_backup_idle()
{
	defer ctl a set ib1 rails auto
	ctl a apply ib1 - <<<'set rails off'
	prints 'set rails off' ctl a save ib1
	status_shows a '"rail_role":"off"' ib1 --json
	wait_for 10 not prints '"rail":1' ctl a --json connections
	selftest_says 'skip +rail +ib1 is an idle backup' 192.0.2.2
}

pulled_cable_fails_the_selftest()
{
	defer port_link 1 up
	port_link 1 down
	wait_for 10 prints 'ipoib_eth_rail.interface="ib1",vlan="0",role="down". 0' ctl a metrics
	selftest_says 'pass +rc .*fail +rail +ib1 is a backup that is down; remedy' 192.0.2.2
	expect_eq $status 1 'the exit status'
}

ktap_run \
	each_command_shows_a_rail_that_works \
	peer_with_one_port_has_no_rail_to_test \
	rails_off_leaves_the_backup_idle \
	pulled_cable_fails_the_selftest \
	subnet_down
