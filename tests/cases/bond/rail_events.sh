#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# lab-part: slow
# lab-ci: no
#
# Rails on unequal hosts, under guests, and through failures and changes of the bond.

# shellcheck source=tests/lib/rail_pair.sh
. "${0%/*}/../../lib/rail_pair.sh"

faster_cable_carries_more()
{
	pair_up ours
	cable_speed 1 5
	defer cable_speed 1 20
	streams_run a b 192.0.2.2 8
	wait_for 30 shares_are 0=70-90 1=10-30
	wait_for 10 streams_move
}

third_port_without_a_partner_stays_idle()
{
	pair_up ours 3
	streams_run a b 192.0.2.2 8
	wait_for 30 shares_are 0=35-65 1=35-65 3=0-0
}

leaving_the_bond()
{
	ip -n b link set ib1 nomaster
	defer ip -n b link set ib1 master bond0
}

rails_follow_a_failover()
{
	pair_up "$1"
	streams_run a b 192.0.2.2 8
	expect_both_cables_used
	scoped streams_survive_pulling "$2"
	expect_both_cables_used
	wait_for 10 streams_move
}

streams_survive_pulling()
{
	pulling "$1"
	wait_for 20 streams_move
}

guests_on_a_carried_vlan_use_both_cables()
{
	local host n=0

	for host in a b; do
		n=$((n + 1))
		if [[ $host == a ]]; then bonded_host_add a ours 0 1; else bonded_host_add b ours 2/1 2/2; fi
		device_add $host br0 up type bridge
		ip -n $host link set bond0 master br0
		bridged_tenant_add g$n $host 02:00:00:00:00:1$n
		ip -n g$n link add link eth0 name eth0.9 type vlan id 9
		device_up g$n eth0.9 203.0.113.$n/24
	done
	wait_for 20 reaches g1 203.0.113.2
	streams_run g1 g2 203.0.113.2 8
	expect_both_cables_used
	wait_for 10 streams_move
}

ktap_run \
	faster_cable_carries_more \
	third_port_without_a_partner_stays_idle \
	"no_flow_is_reordered_when_it_changes_rails ib 1" \
	"rail_is_used_again_after "{"pulling 1",silence,leaving_the_bond,"rails_off b ib1"} \
	"rails_follow_a_failover "{"ours 0","ib 2/1"} \
	guests_on_a_carried_vlan_use_both_cables \
	subnet_down
