#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# lab-part: platforms
#
# Open vSwitch, with ib0 as its trunk.

# shellcheck source=tests/lib/platform.sh
. "${0%/*}/../../lib/platform.sh"

setup()
{
	require_commands ovs-vswitchd
	modprobe -a 8021q openvswitch
	platform_up
	bare ext1
	machine_add ext1 /run/openvswitch /etc/openvswitch /var/lib/openvswitch
	on ext1 ovsdb-tool create
	spawn_on ext1 ovsdb-server -vconsole:warn --remote=punix:/run/openvswitch/db.sock
	wait_for 20 on ext1 ovs-vsctl --no-wait init
	spawn_on ext1 ovs-vswitchd -vconsole:warn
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
