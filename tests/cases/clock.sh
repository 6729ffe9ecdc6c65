#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The guest's clock, on which every deadline of the suite rests.

# shellcheck source=tests/lib/common.sh
. "${0%/*}/../lib/common.sh"

setup()
{
	[[ ${LAB_KERNEL-} ]] || skip "this is not a guest of the lab"
}

guest_us()
{
	echo "${EPOCHREALTIME/./}"
}

# The host puts its own time on a new file.
host_us()
{
	local file time

	file=$(mktemp -p /results)
	time=$(stat -c %.6Y "$file")
	rm "$file"
	echo "${time/./}"
}

# The guest reads its clock on both sides of the host's, so no delay can fail this.
clock_keeps_the_hosts_pace()
{
	local first last

	first=("$(guest_us)" "$(host_us)" "$(guest_us)")
	sleep 2
	last=("$(guest_us)" "$(host_us)" "$(guest_us)")
	expect_ge $((last[1] - first[1])) $(((last[0] - first[2]) * 98 / 100)) "the host's microseconds"
	expect_le $((last[1] - first[1])) $(((last[2] - first[0]) * 102 / 100)) "the host's microseconds"
}

# A kernel that measures it goes wrong only now and then, on a busy host.
kernel_is_given_its_clock_rate()
{
	expect_match "$(</proc/cmdline)" 'tsc_early_khz=[1-9]' "the kernel's command line"
}

ktap_run \
	clock_keeps_the_hosts_pace \
	kernel_is_given_its_clock_rate
