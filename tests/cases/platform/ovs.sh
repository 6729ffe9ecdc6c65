#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# lab-part: platforms
#
# Open vSwitch, with ib0 as its trunk.

# shellcheck source=tests/lib/platform.sh
. "${0%/*}/../../lib/platform.sh"

setup()
{
	modprobe 8021q
	platform_up
	bare ext1
	ovs_start ext1
	follow ext1 ovs
	host_wait ext1
}

host_and_untagged_guest_are_on_the_fabric()
{
	mac[ext1]=$(on ext1 cat /sys/class/net/ovs0/address)
	expect_on_the_fabric ext1
	guest_add vm ext1 loose
	on ext1 ovs-vsctl add-port ovs0 "${port[vm]}"
	expect_on_the_fabric vm
	expect_no_warning ext1 ext2
}

plug()
{
	follow ext1 ovs-port PORT="$1" VLAN="$2"
}

access_ports_reach_only_their_vlans()
{
	expect_vlans_apart plug
	expect_no_warning ext1 ext2
}

ktap_run \
	host_and_untagged_guest_are_on_the_fabric \
	access_ports_reach_only_their_vlans \
	nothing_leaked_or_broke_a_rule
