# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Two hosts with several queues each, on a subnet that gives every port four LIDs.

# shellcheck source=tests/lib/traffic.sh
. "${BASH_SOURCE[0]%/*}/traffic.sh"
# shellcheck source=tests/lib/flows.sh
. "${BASH_SOURCE[0]%/*}/flows.sh"

setup()
{
	require_commands iperf3 jq socat
	subnet_load vectors=4 vectors=4
	sm_set_lids 0 2
	sm_start 'lmc 2'
}

# pair_add DRIVER QUEUES_OF_A QUEUES_OF_B [MODE]: newly loaded, and a has its connection to b.
pair_add()
{
	defer driver_unload "$1"
	host_add a "$1" 0 1
	host_add b "$1" 1 2
	in_host a ethtool -L ib0 combined "$2" 2>/dev/null
	in_host b ethtool -L ib0 combined "$3" 2>/dev/null
	[[ ! ${4-} ]] || { host_mode a "$4" && host_mode b "$4"; }
	host_wait a b
	wait_for 30 answers a b 4
	[[ ${4-} == datagram ]] || wait_for 30 sends_by_rc a b
}

# lanes HOST in|out FILTER: what jq makes of each established connection, sorted.
lanes()
{
	in_host "$1" ipoibctl --json connections ib0 |
		jq -c ".[] | select(.direction == \"$2\" and .state == \"established\") | $3" | sort
}

# lanes_carry HOST in|out COUNT: so many have each had more than it takes to earn one.
lanes_carry()
{
	(($(lanes "$1" "$2" 'select(.bytes > 300000)' | wc -l) >= $3))
}

has_sent()
{
	(($(host_get "$1" statistics/tx_bytes) >= $2))
}

# streams_start COUNT: TCP from a to b, until this case ends.
streams_start()
{
	iperf_serve b
	spawn_in a iperf3 --client 192.0.2.2 --parallel "$1" --time 0 --interval 0 >/dev/null 2>&1
}

# The receiver has read all that its socket took.
expect_flows_up_to_now()
{
	wait_for 60 prints '^UNCONN +0 ' ss -N b -Hnua 'sport = :5400'
	expect_flows 500
}

on_failure()
{
	local host

	for host in a b; do
		in_host $host ipoibctl connections ib0
		in_host $host ethtool -S ib0 | awk '$2 { printf "%s%s ", $1, $2 } END { print "" }'
	done
}
