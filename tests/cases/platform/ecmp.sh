#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# lab-part: slow
#
# A route with two next hops spreads flows over two ports, at both ends.
#
#	     ib0 --+-- ib0
#	a	   |	      b
#	     ib1 --+-- ib1

# shellcheck source=tests/lib/ctl.sh
. "${0%/*}/../../lib/ctl.sh"
# shellcheck source=tests/lib/manual.sh
. "${0%/*}/../../lib/manual.sh"

# All of them take one port in one run of 2^31.
STREAMS=32
BLOCK=32768

setup()
{
	subnet_up ports=2 ports=2
	driver_load ib
}

on_failure()
{
	ctl_dump
}

# router_add HOST DRIVER ADAPTER HERE THERE
router_add()
{
	host_add "$1" "$2" "$3/1"
	host_add_port "$1" ib1 "$2" "$3/2"
	follow_in "$1" ecmp HERE="$4" THERE="$5"
	host_wait "$1"
	wait_for 30 has_carrier -n "$1" ib1
}

# Prints the bytes that its ib0 and ib1 have received.
received()
{
	ip netns exec "$1" cat /sys/class/net/ib{0,1}/statistics/rx_bytes
}

# expect_spread RECEIVER [IPERF3_OPTION]
expect_spread()
{
	local -a before after
	local n

	mapfile -t before < <(received "$1")
	wait_for 10 iperf_is_idle b
	in_host a timeout $((60 * KTAP_SLOWDOWN)) iperf3 --client 203.0.113.2 --parallel $STREAMS \
		--length $BLOCK --window $BLOCK --bytes $((8 * STREAMS * BLOCK)) "${@:2}" >/dev/null
	mapfile -t after < <(received "$1")
	for n in 0 1; do
		expect_ge $((after[n] - before[n])) $BLOCK "the bytes that $1 got by ib$n"
	done
}

flows_use_both_ports_in_both_directions()
{
	router_add a "$1" 0 1 2
	router_add b "$2" 1 2 1
	wait_for 20 reaches a 192.0.2.2
	wait_for 20 reaches a 198.51.100.2
	iperf_serve b
	expect_spread b
	expect_spread a --reverse
}

ktap_run \
	"flows_use_both_ports_in_both_directions "{"ours stock","ib stock","ours ib"} \
	subnet_down
