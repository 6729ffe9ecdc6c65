#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# lab-timeout: 1200
#
# 2,000 peers send to one host at once, 20 of them in bulk.
#
#	a (ours)	o1 ... o10 (ours) and s1 ... s10 (stock)	the crowd
#	swib0		one of each on both ports of swib1 ... swib5

# shellcheck source=tests/stress/lib/stress.sh
. "${0%/*}/lib/stress.sh"
# shellcheck source=tests/lib/crowd.sh
. "$TESTS_DIR/lib/crowd.sh"

BULK=(o{1..10} s{1..10})
CROWD=1980
ROUNDS=5

setup()
{
	local n port

	subnet_up plain ports=2 ports=2 ports=2 ports=2 ports=2
	host_add a ours 0 1
	for n in {1..10}; do
		port=$(((n + 1) / 2))/$((n % 2 + 1))
		host_add "o$n" ours $port $((10 + n))
		host_add "s$n" stock $port $((20 + n))
		host_mode "s$n" connected 2044
	done
	host_wait a "${BULK[@]}"
}

# connections_are DIRECTION: host a has one with each bulk peer, and with nobody else.
connections_are()
{
	local count

	count=$(in_host a ipoibctl --json connections ib0 | jq --arg way "$1" '
		map(select(.direction == $way and .state == "established" and .packets > 0)) |
		unique_by(.gid, .qpn) | length')
	echo "$count connections $1"
	((count == ${#BULK[@]}))
}

# The crowd accepts connections in name only, so it can hold places but never use one.
send_at_once()
{
	local host round

	for host in "${BULK[@]}"; do
		spawn_in "$host" ping -nq -i 0.5 -s 60000 192.0.2.1 >/dev/null
	done
	crowd_meets a $CROWD
	for ((round = 0; round < ROUNDS; round++)); do
		crowd_pings a $CROWD
	done
	wait_for 60 connections_are out
	wait_for 60 connections_are in
	crowd_pings a $CROWD
}

# The last pings come after the bulk, whose answers would fill their raw sockets too.
all_are_served_and_the_busy_have_connections()
{
	local host

	scoped send_at_once
	expect_eq "$(host_get a statistics/rx_dropped) $(host_get a statistics/tx_dropped)" '0 0' \
		"the number of drops, in and out"
	for host in "${BULK[@]}"; do
		expect_pings "$host" a 4
	done
}

ktap_run all_are_served_and_the_busy_have_connections subnet_down
