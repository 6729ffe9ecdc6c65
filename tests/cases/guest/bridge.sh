#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Guests behind a Linux bridge, Open vSwitch, macvlan and ipvlan.

# shellcheck source=tests/lib/guest.sh
. "${0%/*}/../../lib/guest.sh"

setup()
{
	modprobe -a macvlan ipvlan openvswitch
	hosts_up stock ext1 ext2 std1 std2
}

# The far node speaks first to vm, and vm2 speaks first to the far node.
expect_guests_talk()
{
	local near=$1 far=$2 family

	watch "$near" 'icmp or icmp6'
	reach "$far" vm
	reach vm2 "$far"
	reach vm "$far"
	reach "$far" vm2
	for family in 4 6; do
		for guest in vm vm2; do
			expect_seen "$near" "> ${mac[$guest]},.* > ${ip[$guest,$family]}: .*echo request"
			expect_seen "$near" "> ${mac[$guest]},.* > ${ip[$guest,$family]}: .*echo reply"
		done
	done
}

guests_get_frames_with_their_own_macs()
{
	local kind=$1 near=$2 far=$3

	[[ $kind == bridge ]] || unbridge "$near"
	guest_add vm "$near" "$kind"
	guest_add vm2 "$near" "$kind"
	expect_guests_talk "$near" "$far"
}

open_vswitch_guests_get_frames_with_their_own_macs()
{
	local near=$1 far=$2

	require_commands ovs-vswitchd
	export OVS_RUNDIR=$KTAP_TMP/ovs OVS_DBDIR=$KTAP_TMP/ovs
	mkdir "$OVS_RUNDIR"
	defer rm -r "$OVS_RUNDIR"
	ovsdb-tool create
	spawn ovsdb-server -vconsole:warn --remote="punix:$OVS_RUNDIR/db.sock"
	unbridge "$near"
	guest_add vm "$near" loose
	guest_add vm2 "$near" loose
	wait_for 20 test -S "$OVS_RUNDIR/db.sock"
	spawn_in "$near" ovs-vswitchd -vconsole:warn
	defer in_host "$near" ovs-dpctl del-dp ovs-system
	ovs-vsctl --timeout=$((30 * KTAP_SLOWDOWN)) init -- add-br ovs0 -- add-port ovs0 ib0 \
		-- add-port ovs0 "${port[vm]}" -- add-port ovs0 "${port[vm2]}"
	defer ovs-vsctl --timeout=$((30 * KTAP_SLOWDOWN)) del-br ovs0
	expect_guests_talk "$near" "$far"
}

guests_on_two_hosts_reach_each_other()
{
	guest_add vm "$1"
	guest_add vm2 "$2"
	reach vm vm2
	transfer vm vm2 4
	transfer vm2 vm 6
}

bridge_never_sees_its_own_frame_come_back()
{
	local near=$1 far=$2 looped

	guest_add vm "$near"
	reach vm "$far"
	looped=$(count "$near" rx_looped)
	watch "$near" 'arp or icmp or icmp6'
	watch "$far" 'arp or icmp or icmp6'

	send_frames vm "$(arp_request vm "$(hex "${ip[vm,4]}")" "$(hex 192.0.2.254)")"
	in_host vm ping -q -c 1 -W 0.01 -b 192.0.2.255 || :
	in_host vm ping -q -c 1 -W 0.01 -I "${ip[vm,6]}" ff02::1%eth0 || :
	wait_for 5 count_passes "$near" rx_looped $((looped + 2))
	for packet in 'who-has 192.0.2.254' '> 192.0.2.255: ICMP' '> ff02::1: .*echo'; do
		expect_seen "$far" "$packet"
		expect_eq ${#packets[@]} 1 "the number of '$packet'"
	done

	answers "$far" "${ip[vm,4]}"
	expect_seen "$near" "> ${ip[vm,4]}: ICMP echo request"
	expect_unseen "$near" "${mac[vm]} >|tell ${ip[vm,4]},| (${ip[vm,4]}|${ip[vm,6]}) >"
	prints "${mac[vm]}" bridge -n "$near" fdb show dev "${port[vm]}"
}

frame_flooded_for_a_local_guest_stays_off_the_fabric()
{
	local near=$1 far=$2 kept

	guest_add vm "$near"
	guest_add vm2 "$near"
	reach "$far" vm vm2
	reach vm vm2
	ip -n "$near" link set "${port[vm2]}" type bridge_slave learning off fdb_flush
	kept=$(count "$near" tx_for_local_guest)
	watch "$far" icmp

	answers vm "${ip[vm2,4]}"
	answers vm "${ip[$far,4]}"
	expect_seen "$far" "> ${ip[$far,4]}: ICMP"
	expect_unseen "$far" "> ${ip[vm2,4]}: ICMP"
	count_passes "$near" tx_for_local_guest "$kept"
}

frame_that_the_standard_wire_cannot_carry_is_counted()
{
	local near=$1 far=$2 dropped

	guest_add vm "$near"
	reach vm "$far"
	prints 'lladdr ([0-9a-f:]+)' ip -n vm neighbour show "${ip[$far,4]}"
	set -- "${BASH_REMATCH[1]}"
	[[ $near == ext* ]] || set -- "$1" ff:ff:ff:ff:ff:ff
	for destination; do
		dropped=$(count "$near" tx_drop_unsupported)
		send_frames vm "$destination ${mac[vm]} 88b5 $(printf %092d 0)"
		wait_for 5 count_passes "$near" tx_drop_unsupported "$dropped"
	done
	reach vm "$far"
}

frame_from_a_mac_that_we_made_up_is_a_loop()
{
	local made_up loops

	guest_add vm ext1
	reach vm stock
	prints 'lladdr ([0-9a-f:]+)' ip -n vm neighbour show "${ip[stock,4]}"
	made_up=${BASH_REMATCH[1]}
	loops=$(count ext1 tx_drop_loop)
	send_frames vm "ff:ff:ff:ff:ff:ff $made_up 88b5 $(printf %092d 0)"
	wait_for 5 count_passes ext1 tx_drop_loop "$loops"
	reach stock vm
}

ktap_run \
	"guests_get_frames_with_their_own_macs bridge std1 stock" \
	"${PAIRS[@]/#/guests_get_frames_with_their_own_macs bridge }" \
	"${PAIRS[@]/#/guests_get_frames_with_their_own_macs macvlan }" \
	"${PAIRS[@]/#/guests_get_frames_with_their_own_macs ipvlan }" \
	"${PAIRS[@]/#/open_vswitch_guests_get_frames_with_their_own_macs }" \
	"guests_on_two_hosts_reach_each_other "{"std1 std2","ext1 ext2","ext1 std1"} \
	"bridge_never_sees_its_own_frame_come_back "{ext1,std1}" stock" \
	"frame_flooded_for_a_local_guest_stays_off_the_fabric "{"ext1 ext2","std1 stock"} \
	"frame_that_the_standard_wire_cannot_carry_is_counted "{"ext1 stock","std1 std2"} \
	frame_from_a_mac_that_we_made_up_is_a_loop \
	nothing_leaked_or_broke_a_rule
