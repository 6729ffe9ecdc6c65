# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Runs flows.py, for the tests that use traffic.sh or guest.sh.

FLOWS=${BASH_SOURCE[0]%/*}/flows.py

# flows_receive NODE SIZE [gro]: until this case ends.
flows_receive()
{
	: >"$KTAP_TMP/flows"
	spawn_in "$1" "$FLOWS" receive "${@:2}" >>"$KTAP_TMP/flows"
	flows_receiver=$!
	wait_for 30 is_listening -n "$1" 5400
}

# flows_count NAME: prints what the receiver has counted so far.
flows_count()
{
	: >"$KTAP_TMP/flows"
	kill -USR1 "$flows_receiver"
	wait_for 20 prints "$1=([0-9]+).*" cat "$KTAP_TMP/flows"
	echo "${BASH_REMATCH[1]}"
}

flows_reach()
{
	(($(flows_count received) >= $1))
}

# expect_flows COUNT: at least so many arrive, all intact and none after a later one.
expect_flows()
{
	wait_for 60 flows_reach "$1"
	expect_eq "$(flows_count damaged)" 0 "the number of damaged datagrams"
	expect_eq "$(flows_count late)" 0 "the number of late datagrams"
}
