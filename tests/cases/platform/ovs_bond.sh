#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# lab-part: platforms
#
# Open vSwitch's balance-slb over both ports of ext1. It sends each MAC's frames by one
# member of the bond. ib0 is the active member.

# shellcheck source=tests/lib/platform.sh
. "${0%/*}/../../lib/platform.sh"

setup()
{
	platform_up ports=2
	bare ext1
	interface_find ours 0/2
	ip link set "$interface" netns ext1 name ib1
	ovs_start ext1
	follow ext1 ovs-bond
	host_wait ext1
	wait_for 30 has_carrier -n ext1 ib1
	# The cases choose each guest's member themselves.
	on ext1 ovs-vsctl set port bond0 other_config:bond-rebalance-interval=0
	trust_caches stock
}

bond()
{
	on ext1 ovs-appctl "bond/$1" "${@:2}"
}

before_each()
{
	wait_for 30 prints 'member ib0: enabled.*member ib1: enabled' bond show bond0
	bond set-active-member bond0 ib0
}

# send_by MEMBER NODE: this is what Open vSwitch does when it rebalances.
send_by()
{
	bond migrate bond0 "$(bond hash "${mac[$2]}")" "$1"
}

# guest_on MEMBER GUEST
guest_on()
{
	guest_plug "$2" ext1 loose
	send_by "$1" "$2"
	on ext1 ovs-vsctl add-port ovs0 "${port[$2]}"
	ip_batch "$2" "link set eth0 up" "address add ${ip[$2,4]}/24 dev eth0" \
		"address add ${ip[$2,6]}/64 dev eth0 nodad"
}

bytes()
{
	counter -n ext1 "$1" "$2_bytes"
}

# expect_carried_by MEMBER NODE: in both directions, with both kinds of far node.
expect_carried_by()
{
	local sent received

	sent=$(bytes "$1" tx)
	received=$(bytes "$1" rx)
	expect_on_the_fabric "$2"
	transfer "$2" stock 6
	transfer ext2 "$2" 4
	expect_ge $(($(bytes "$1" tx) - sent)) $((2 << 20)) "the bytes sent by $1"
	expect_ge $(($(bytes "$1" rx) - received)) $((2 << 20)) "the bytes received by $1"
}

guest_uses_its_member()
{
	guest_on "$1" vm
	expect_carried_by "$1" vm
	expect_no_warning ext1 ext2
}

# Only ib1 sees the guest's report, and so only ib1 joins the group.
guest_on_the_other_member_hears_its_group()
{
	guest_on ib1 vm
	group_join vm 233.252.0.1
	wait_for 10 hears_group stock 233.252.0.1 vm
}

host_uses_its_member()
{
	mac[ext1]=$(on ext1 cat /sys/class/net/ovs0/address)
	send_by "$1" ext1
	reach ext1 stock ext2
	expect_carried_by "$1" ext1
	expect_no_warning ext1 ext2
}

peers_follow_a_rebalanced_guest()
{
	guest_on ib0 vm
	reach stock vm
	reach ext2 vm
	send_by ib1 vm
	reach stock vm
	expect_carried_by ib1 vm
	expect_no_warning ext1 ext2
}

peers_follow_a_guest_whose_cable_is_pulled()
{
	guest_on ib1 vm
	reach vm stock ext2
	port_link 0/2 down
	defer port_link 0/2 up
	wait_for 20 prints 'member ib1: disabled' bond show bond0
	reach stock vm
	reach ext2 vm
}

on_failure()
{
	bond show bond0
	on ext1 ovs-appctl dpctl/dump-flows
	ctl ext1 guest list --all
	ip -n stock neighbour
	for member in ib0 ib1; do
		in_host ext1 ethtool -S $member | awk 'NR > 1 && $2 { printf " %s%s", $1, $2 }'
		echo
	done
}

ktap_run \
	"guest_uses_its_member "{ib0,ib1} \
	guest_on_the_other_member_hears_its_group \
	"host_uses_its_member "{ib0,ib1} \
	peers_follow_a_rebalanced_guest \
	peers_follow_a_guest_whose_cable_is_pulled \
	nothing_leaked_or_broke_a_rule
