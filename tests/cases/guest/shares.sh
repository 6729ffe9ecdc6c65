#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# lab-part: slow
#
# A guest that cycles MACs, addresses and groups hurts nobody else, on its host or another.
# With FULL=1 the tables keep their default sizes.

# shellcheck source=tests/lib/guest.sh
. "${0%/*}/../../lib/guest.sh"

PARAMETERS=/sys/module/ipoib_eth/parameters
if [[ ${FULL-} ]]; then CYCLES=150000; else CYCLES=2000; fi

setup()
{
	require_commands python3
	hosts_up stock ext1 ext2
	trust_caches stock
	[[ ! ${FULL-} ]] || return 0
	echo 512 >$PARAMETERS/max_macs
	echo 128 >$PARAMETERS/max_groups
	echo 16 >$PARAMETERS/group_share
	ctl ext1 set max-bindings 256
	ctl ext2 set max-bindings 256
}

# cycle KIND FIRST
cycle()
{
	SEED=1 KTAP_SLOWDOWN=$KTAP_SLOWDOWN in_host noisy python3 -B "$TESTS_DIR/stress/lib/flood.py" \
		guest "$1" $CYCLES "$2"
}

# Not one packet may be lost, so nothing can have been forgotten and found again.
expect_answers()
{
	local guest family

	for guest in "${@:2}"; do
		for family in 4 6; do
			answers "$1" "${ip[$guest,$family]}" ||
				fail "$guest does not answer $1 over IPv$family"
		done
	done
}

# With macvlan, the driver cannot tell which guest a MAC belongs to.
cycling_guest_hurts_nobody()
{
	local attachment=$1 kind=$2 first=$3 guest group

	[[ $attachment == bridge ]] || unbridge ext1
	guest_add old ext1 "$attachment"
	guest_add old2 ext2
	guest_add noisy ext1 "$attachment"
	trust_caches old old2
	reach stock old old2
	reach old old2
	nap 1.2
	expect_answers stock old old2

	cycle "$kind" "$first"
	guest_add new ext1 "$attachment"
	guest_add new2 ext2
	trust_caches new new2
	reach stock new new2
	reach new new2
	nap 1.2
	expect_answers stock new new2
	cycle "$kind" $((first + CYCLES))

	expect_answers stock old old2 new new2
	expect_answers old old2
	expect_answers new2 new
	for guest in old new; do
		group=233.252.0.${number[$guest]}
		group_join $guest "$group"
		wait_for 5 hears_group stock "$group" $guest
	done
}

limits_are_counted_logged_once_and_named()
{
	local name

	for name in max_macs max-bindings max_groups; do
		expect_match "$(ctl ext1 status)" "limit reached: $name" "the status"
		warns ext1 $name
	done
	count_passes ext1 macs_evicted 0
	count_passes ext2 macs_evicted 0
	count_passes ext1 bindings_evicted 0
	count_passes ext1 groups_evicted 0
	expect_eq "$(dmesg | grep -c 'max_macs is reached')" 2 "the number of log lines, of two hosts"
}

ktap_run \
	"cycling_guest_hurts_nobody bridge claimed_addresses 1" \
	"cycling_guest_hurts_nobody macvlan everything 1000000" \
	"cycling_guest_hurts_nobody bridge everything 2000000" \
	limits_are_counted_logged_once_and_named \
	nothing_leaked_or_broke_a_rule
