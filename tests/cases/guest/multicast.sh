#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# lab-part: slow
# lab-ci: no
#
# InfiniBand has no promiscuous multicast, so the driver joins what its guests ask for.

# shellcheck source=tests/lib/guest.sh
. "${0%/*}/../../lib/guest.sh"

setup()
{
	hosts_up stock ext1 ext2 std1 std2 ext_small:groups=16
}

# Sets groups to one of each family that no other guest has used. Neither fits in a MAC.
groups_name()
{
	groups=("233.252.0.${number[$1]}" "ff05::db8:0:${number[$1]}")
}

is_joined()
{
	lists "$1" groups "ip=$2" state=joined send_only=false
}

# AGE is "new" for IGMPv3 and MLDv2, or "old" for IGMPv2 and MLDv1.
group_is_joined_and_left_with_the_guest()
{
	local age=$1 near=$2 far=$3

	guest_add vm "$near"
	[[ $age == new ]] ||
		tune vm ipv4/conf/eth0/force_igmp_version=2 ipv6/conf/eth0/force_mld_version=1
	link_local vm
	groups_name vm
	for group in "${groups[@]}"; do
		group_join vm "$group"
		wait_for 5 is_joined "$near" "$group"
		wait_for 5 hears_group "$far" "$group" vm
		group_leave vm "$group"
	done
	for group in "${groups[@]}"; do
		wait_for 10 not is_joined "$near" "$group"
	done
}

# The second group, which only vm had, shows when its leaving has taken effect.
group_stays_while_another_guest_listens()
{
	local -a shared

	guest_add vm "$1"
	guest_add vm2 "$1"
	link_local vm2
	groups_name vm2
	shared=("${groups[@]}")
	groups_name vm
	for group in "${shared[@]}"; do
		group_join vm2 "$group"
	done
	for group in "${shared[@]}" "${groups[@]}"; do
		group_join vm "$group"
		wait_for 5 is_joined "$1" "$group"
	done
	for group in "${shared[@]}" "${groups[@]}"; do
		group_leave vm "$group"
	done
	for i in 0 1; do
		wait_for 10 not is_joined "$1" "${groups[i]}"
		is_joined "$1" "${shared[i]}"
		wait_for 5 hears_group stock "${shared[i]}" vm2
	done
}

guest_sends_to_a_far_nodes_group()
{
	local near=$1 far=$2

	guest_add vm "$near"
	groups_name vm
	for group in "${groups[@]}"; do
		group_join "$far" "$group"
		wait_for 10 hears_group vm "$group" "$far"
	done
}

guest_that_ran_before_the_link_came_up_is_served()
{
	local near=$1 far=$2

	ip -n "$near" link set ib0 down
	defer ip -n "$near" link set ib0 up
	guest_add vm "$near"
	# Its own reports must be over before the link is up.
	tune vm ipv4/conf/eth0/igmpv3_unsolicited_report_interval=1 \
		ipv6/conf/eth0/mldv2_unsolicited_report_interval=1
	groups_name vm
	for group in "${groups[@]}"; do
		group_join vm "$group"
	done
	link_local vm
	reach "$near" vm

	ip -n "$near" link set ib0 up
	for group in "${groups[@]}" "ff02::1:ff00:${number[vm]}"; do
		wait_for 15 is_joined "$near" "$group"
	done
	reach "$far" vm
	for group in "${groups[@]}"; do
		wait_for 5 hears_group "$far" "$group" vm
	done
}

running_out_of_groups_is_visible_and_spares_ipv4_unicast()
{
	guest_add greedy ext_small
	printf 'address add 233.252.0.%d dev eth0 autojoin\n' {230..247} | ip -n greedy -batch -
	wait_for 10 prints groups-exhausted ctl ext_small --json status
	expect_ge $(($(count ext_small groups_refused) + $(count ext_small join_failures))) 1 \
		"the number of refused groups"

	guest_add vm ext_small
	wait_for 5 answers stock "${ip[vm,4]}"
	wait_for 5 answers vm "${ip[ext1,4]}"
}

ktap_run \
	"${PAIRS[@]/#/group_is_joined_and_left_with_the_guest new }" \
	"group_is_joined_and_left_with_the_guest old std1 stock" \
	"group_stays_while_another_guest_listens ext1" \
	"${PAIRS[@]/#/guest_sends_to_a_far_nodes_group }" \
	"guest_that_ran_before_the_link_came_up_is_served "{"ext1 stock","std1 std2"} \
	running_out_of_groups_is_visible_and_spares_ipv4_unicast \
	nothing_leaked_or_broke_a_rule
