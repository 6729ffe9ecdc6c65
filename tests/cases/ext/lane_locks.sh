#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# lab-part: slow
# lab-kernels: debug
# lab-ci: debug
#
# Which locks each lane takes, as lockdep's tracepoint counts them. The test adapter has one
# lock for everything, as no real one does, so only the driver's and its queues' are looked at.

# shellcheck source=tests/lib/lanes.sh
. "${0%/*}/../../lib/lanes.sh"

TRACING=/sys/kernel/tracing
EVENT=$TRACING/events/lock/lock_acquire
SENDS=100

# locks_of_a_flow: prints each lock that a new flow takes again and again, with its count.
locks_of_a_flow()
{
	echo >$TRACING/trace
	echo 1 >$EVENT/enable
	in_host a "$FLOWS" send 192.0.2.2 1 1400 4 $SENDS
	echo 0 >$EVENT/enable
	# Outside an interrupt a worker moves no packet. What it takes depends on the clock.
	grep -vE '^ *kworker[^ ]* +\[[0-9]+] ..\.' $TRACING/trace |
		grep -o 'lock_acquire: .*' | sort | uniq -c |
		awk -v least=$((SENDS / 2)) '$1 >= least { print $3, $NF, $1 }'
}

lanes_share_no_lock()
{
	local first second

	pair_add ours 4 4
	flows_receive b 1400
	spawn_in a "$FLOWS" send 192.0.2.2 8 1400 32
	wait_for 60 lanes_carry a out 4
	stop $!

	mountpoint -q $TRACING || mount -t tracefs none $TRACING
	defer eval "echo 0 >$EVENT/enable; echo 0 >$EVENT/filter"
	echo 'name ~ "&sq->*" || name ~ "&queue->lock" || name ~ "&link->*" || name ~ "&seg->*" ||
	      name ~ "_xmit_*" || name ~ "*qdisc*" || name ~ "&sch->*"' | tr '\n\t' '  ' >$EVENT/filter
	first=$(locks_of_a_flow)
	# Flows take turns, but one whose hash matches an earlier one's gets that one's lane.
	for _ in 1 2 3; do
		second=$(locks_of_a_flow)
		[[ $second == *"$(grep -o '^.* &sq->lock' <<<"$first")"* ]] || break
	done
	note "one lane: ${first//$'\n'/; }"
	note "another: ${second//$'\n'/; }"

	expect_match "$first" '&sq->lock' "one lane's locks"
	expect_match "$second" '&sq->lock' "another's locks"
	expect_eq "$(cut -d ' ' -f 1 <<<"$first"$'\n'"$second" | sort | uniq -d)" '' \
		"the list of shared locks"
}

ktap_run lanes_share_no_lock subnet_down
