#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# lab-kernels: debug
# lab-timeout: 1200
#
# Each allocation that the driver makes, or has the kernel make, fails in turn.
# lib/sweep.sh has the hosts and the scenarios.

# shellcheck source=tests/stress/lib/sweep.sh
. "${0%/*}/lib/sweep.sh"

DEBUGFS=/sys/kernel/debug
# Frames between the allocator and the driver: enough for a management datagram,
# and too few for what the network stack does with a packet that we hand up.
DEPTH=10

setup()
{
	local path

	sweep_setup
	for path in /sys/kernel/slab/*/failslab; do
		[[ $path == */@(kmemleak|debug_objects)* ]] || echo 1 >"$path"
	done
	echo 1 >$DEBUGFS/failslab/cache-filter
	echo 0 >$DEBUGFS/fail_page_alloc/min-order
	echo 0 >$DEBUGFS/fail_page_alloc/ignore-gfp-highmem
	for path in $DEBUGFS/{failslab,fail_page_alloc}; do
		echo 0 >"$path/ignore-gfp-wait"
		echo 0 >"$path/verbose"
		echo $DEPTH >"$path/stacktrace-depth"
	done
}

# Sets driver_code and ring_code, each to a first and a last address.
find_code()
{
	local symbols

	symbols=$(grep ' [tT] .*\[ipoib_eth]' /proc/kallsyms | sort)
	driver_code=$(sed -n '1s/ .*//p; $s/ .*//p' <<<"$symbols" | xargs)
	ring_code=$(grep -A 1 ' ipoib_rq_create\s' <<<"$symbols" | cut -d ' ' -f 1 | xargs)
}

# filter require|reject FIRST LAST
filter()
{
	echo "0x$2" >"$injector/$1-start"
	echo "0x$3" >"$injector/$1-end"
}

# The injector fails a call when its count of calls is a multiple of the interval. That
# count cannot be read or reset, but just after a failure it equals the interval.
arm_allocation()
{
	local count

	read -r count <"$injector/interval"
	# An interval of 1, as at boot, counts nothing.
	((count > 1)) || count=0
	echo $((count + $1)) >"$injector/interval"
	echo 1 >"$injector/times"
	echo 100 >"$injector/probability"
}

disarm()
{
	echo 0 >"$injector/probability"
}

allocation_failed()
{
	disarm
	[[ $(<"$injector/times") == 0 ]]
}

# sweep_code SCENARIO GROWTH: and then use up the failure that is still armed.
sweep_code()
{
	sweep "$1" arm_allocation allocation_failed "$2"
	((swept)) || fail "$1 made no allocation that ${injector##*/} could fail"
	until allocation_failed; do
		"$1_prepare"
		echo 100 >"$injector/probability"
		"$1_run"
	done
	tally+=" $swept"
}

# sweep_allocations SCENARIO INJECTOR [rings]: a receive ring is the same two
# allocations hundreds of times over, so only some of those fail.
# shellcheck disable=SC2086 # two addresses
sweep_allocations()
{
	local injector=$DEBUGFS/$2 tally=''

	defer disarm_both
	find_code
	filter require $driver_code
	filter reject $ring_code
	sweep_code "$1" ''
	if [[ ${3-} ]]; then
		filter require $ring_code
		filter reject 0 0
		sweep_code "$1" 2
	fi
	note "failures in $2:$tally"
}

disarm_both()
{
	echo 0 | tee $DEBUGFS/{failslab,fail_page_alloc}/probability >/dev/null
}

plug_prepare()
{
	[[ ! -d $SWIB/swib3 ]] || adapter_remove 3
	log_mark
}

plug_run()
{
	adapter_add 3 sge=2
}

# The first allocation comes before any port's, and only the allocator would speak of it.
plug_check()
{
	interface_find ours 3 || expect_eq "$(log_count 'swib3.*no interface')" $((swept > 0)) \
		"the number of complaints"
}

new_adapter_gets_an_interface_or_an_error()
{
	defer driver_unload ours
	defer plug_prepare
	driver_load ours ports=swib3/1
	sweep_allocations plug failslab
	plug_prepare
	plug_run
	interface_find ours 3
}

link_comes_up_whichever_allocation_fails()
{
	sweep_hosts plain
	sweep_allocations up "$1" rings
}

group_is_joined_whichever_allocation_fails()
{
	sweep_hosts plain
	sweep_allocations join failslab
}

connections_open_whichever_allocation_fails()
{
	sweep_hosts plain
	sweep_allocations connect "$1" rings
}

ktap_run \
	new_adapter_gets_an_interface_or_an_error \
	"link_comes_up_whichever_allocation_fails "{failslab,fail_page_alloc} \
	group_is_joined_whichever_allocation_fails \
	"connections_open_whichever_allocation_fails "{failslab,fail_page_alloc} \
	subnet_down
