#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The receiver of a connection runs out of buffers, and answers with an RNR NAK
# (receiver not ready).
#
#	a (ours)	b
#	swib0		swib1

# shellcheck source=tests/lib/traffic.sh
. "${0%/*}/../../lib/traffic.sh"

setup()
{
	require_commands socat
	subnet_up plain plain
}

on_failure()
{
	subnet_dump
}

# start_hosts DRIVER_OF_B
start_hosts()
{
	host_add a ours 0 1
	host_add b "$1" 1 2
	host_mode b connected
	host_wait a b
}

transfer_meets_rnr_naks()
{
	wait_for 10 sends_by_rc a b
	adapter_zero 0 rnr_waits longest_rnr_wait
	adapter_zero 1 rnr_naks
	wait_for 60 transfer_until_rnr_nak
}

# Whether one transfer fills the ring depends on how the guest is scheduled.
transfer_until_rnr_nak()
{
	expect_intact a b 4 || fail "the data did not arrive whole"
	adapter_counter_is 1 rnr_naks -gt 0
}

expect_no_wait_for_stock()
{
	transfer_meets_rnr_naks
	expect_le "$(adapter_counter 0 longest_rnr_wait)" 10000 "the longest RNR wait in us"
	host_counted_more a conn_congested 0
	subnet_check
}

stock_with_its_smallest_ring_does_not_stall_us()
{
	driver_load stock recv_queue_size=2
	defer driver_unload stock
	start_hosts stock
	expect_no_wait_for_stock
}

stock_with_held_interrupts_does_not_stall_us()
{
	defer driver_unload stock
	start_hosts stock
	# Left to itself, the window can stay far below what stock's ring holds.
	in_host b sysctl -qw 'net.ipv4.tcp_rmem=4096 6291456 6291456'
	host_mode a connected 1280
	adapter_fault 1 hold_interrupts 5
	expect_no_wait_for_stock
}

# connections_during_a_transfer MTU: sets reopened, and seconds to how long it took.
connections_during_a_transfer()
{
	local before start

	host_mode a connected "$1"
	wait_for 40 sends_by_rc a b
	before=$(host_counter a conn_opened)
	start=$SECONDS
	expect_intact a b 4
	seconds=$((SECONDS - start + 1))
	reopened=$(($(host_counter a conn_opened) - before))
	note "MTU $1: $reopened new connections in $seconds s"
}

# The control is an MTU that only a connection can carry.
slow_stock_peer_gets_datagrams_for_a_while()
{
	local reopened seconds

	driver_load stock recv_queue_size=2
	defer driver_unload stock
	start_hosts stock
	adapter_fault 0 command_time 1000
	connections_during_a_transfer 2100
	expect_ge "$reopened" 2 "the number of new connections"

	connections_during_a_transfer 2044
	# The pauses are 2, 4, 8 s and so on.
	expect_le $(((2 << reopened) - 2)) "$seconds" "the time that the pauses must have taken"
	wait_for 40 sends_by_rc a b
}

# our_own_node_is_waited_for on|off: the extension.
our_own_node_is_waited_for()
{
	local opened

	start_hosts ours
	host_set a extension "$1"
	host_set b extension "$1"
	host_wait a b
	wait_for 10 sends_by_rc a b
	opened=$(host_counter a conn_opened)
	adapter_zero 0 rnr_waits longest_rnr_wait

	adapter_fault 1 withhold 1
	in_host a ping -q -l 300 -c 300 -W 0.1 -S 8000000 192.0.2.2 || :
	wait_for 10 adapter_counter_is 0 rnr_waits -gt 10
	adapter_fault 1 withhold 0

	expect_intact a b 4
	expect_eq "$(host_counter a conn_opened)" "$opened" conn_opened
	expect_le "$(adapter_counter 0 longest_rnr_wait)" 10000 "the longest RNR wait in us"
	subnet_check
}

nothing_leaks()
{
	subnet_down
}

ktap_run \
	stock_with_its_smallest_ring_does_not_stall_us \
	stock_with_held_interrupts_does_not_stall_us \
	slow_stock_peer_gets_datagrams_for_a_while \
	"our_own_node_is_waited_for "{on,off} \
	nothing_leaks
