#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# lab-timeout: 900
#
# Broken packets from a guest and from the fabric. target_up draws the hosts.

# shellcheck source=tests/stress/lib/stress.sh
. "${0%/*}/lib/stress.sh"

BROKEN=100000
MUTATED=10000

setup()
{
	subnet_up plain plain plain
}

# dropped_as_bad rx|tx
dropped_as_bad()
{
	in_host a ethtool -S ib0 | awk -v way="$1" '
		$1 ~ "^" way "_drop_(short|malformed|bad_offload|unsupported|reassembly):" { n += $2 }
		END { print n }'
}

has_dropped()
{
	(($(dropped_as_bad "$1") >= $2))
}

malformed_packets_are_counted_and_dropped()
{
	local -A way=([guest]=tx [fabric]=rx)
	local start=$SECONDS goal

	target_up
	# Without a claim to protect, the switch would pass them on.
	in_host a ipoibctl guest add ib0 203.0.113.250 02:00:00:00:fa:fa
	goal=$(($(dropped_as_bad "${way[$1]}") + BROKEN))
	under_traffic "from_$1" broken $BROKEN
	wait_for 10 has_dropped "${way[$1]}" $goal
	expect_eq "$(dropped_as_bad "${way[$1]}")" $goal "the number of drops"
	expect_quiet_log "$start"
}

mutated_packets_do_no_harm()
{
	local start=$SECONDS

	target_up
	under_traffic "from_$1" mutated $MUTATED
	expect_quiet_log "$start"
}

ktap_run \
	"malformed_packets_are_counted_and_dropped "{guest,fabric} \
	"mutated_packets_do_no_harm "{guest,fabric} \
	subnet_down
