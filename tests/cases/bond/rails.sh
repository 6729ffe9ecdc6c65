#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# lab-part: slow
#
# Rails: between our own nodes, an active-backup bond uses its backup ports too.

# shellcheck source=tests/lib/rail_pair.sh
. "${0%/*}/../../lib/rail_pair.sh"
# shellcheck source=tests/lib/crowd.sh
. "${0%/*}/../../lib/crowd.sh"

# The second direction starts from one card, and ends in two.
streams_fill_both_cables()
{
	local before

	pair_up "$1"
	scoped streams_from_a_fill_both_cables
	before=$(counter -n b ib1 tx_bytes)
	streams_run b a 192.0.2.1 8
	wait_for 30 counter_reaches $((before + 2000000)) -n b ib1 tx_bytes
	wait_for 10 streams_move
}

streams_from_a_fill_both_cables()
{
	streams_run a b 192.0.2.2 8
	expect_both_cables_used
	wait_for 10 streams_move
}

# By turns alone, the idle connections would get one cable and the streams the other.
busy_flows_leave_a_full_cable()
{
	pair_up ours
	wait_for 20 has_connection
	streams_run a b 192.0.2.2 2 1
	expect_both_cables_used
	wait_for 10 streams_move
}

# The other card then receives on a rail for a device that is being unregistered.
streams_survive_the_removal_of_a_card()
{
	bonded_host_add a ours 3 1
	bonded_host_add b ours 2/1 2/2
	device_up a bond0 192.0.2.1/24
	device_up b bond0 192.0.2.2/24
	streams_run b a 192.0.2.1 8
	wait_for 30 prints 'in +established' ctl a connections ib1
	defer replace_third_card
	adapter_remove 3
	wait_for 20 streams_move
}

replace_third_card()
{
	adapter_add 3
	cable_speed 3 20
	sm_sweep
}

map_vlan()
{
	ctl "$1" vlan "$2" 5 pkey own
	defer ctl "$1" vlan "$2" 5 pkey default
}

rail_needs_the_partition_on_both_backups()
{
	pair_up ours
	map_vlan a ib0
	map_vlan a ib1
	map_vlan b ib0
	device_add a bond0.5 link bond0 type vlan id 5
	device_add b bond0.5 link bond0 type vlan id 5
	device_up a bond0.5 198.51.100.1/24
	device_up b bond0.5 198.51.100.2/24
	wait_for 20 reaches a 198.51.100.2
	streams_run a b 198.51.100.2 8
	expect_backup_idle

	map_vlan b ib1
	expect_both_cables_used
	prints 'in +established' ctl b connections ib1 --vlan 5
	not prints 'established' ctl b connections ib1 --vlan 0
}

other_peer_sees_an_ordinary_bond()
{
	bonded_host_add a ours 0 1
	device_up a bond0 192.0.2.1/24
	host_add b "$1" 3 2
	host_mode b connected
	wait_for 20 reaches a 192.0.2.2
	streams_run a b 192.0.2.2 8
	expect_backup_idle
	wait_for 10 streams_move
	prints 'out +established' ctl a connections ib0
}

# address_of HOST INTERFACE PORT: its hardware address, in hex.
address_of()
{
	local gid

	gid=$(port_gid "$3")
	printf '80%06x%s\n' "$(member "$(ctl "$1" --json status "$2")" qpn)" "${gid//:/}"
}

# stranger_asks NODE TOKEN ORIGIN COUNTER: for rail 1 of b, whose backup then counts one more.
stranger_asks()
{
	local before data backup

	before=$(counter -n b ib1 "$4")
	backup=$(address_of b ib1 2/2)
	printf -v data '496245740101004400010044%032d03011000%s%s%048d' 0 "$2" "$3" 0
	requests_from_crowd "$1" 1 "$(port_lid 2/2)" "$(port_gid 2/2)" $((16#${backup:2:6})) |
		sed -E "s/0{168}\$/$data/" | port_inject 2/2
	wait_for 10 counter_reaches $((before + 1)) -n b ib1 "$4"
}

only_the_peers_token_opens_a_rail()
{
	local token origin

	capture_start 1
	pair_up ours
	wait_for 20 has_connection
	capture_stop
	origin=$(address_of a ib0 0)
	prints "88b6000001100000(.{16})$(address_of b ib1 2/2)" \
		eval "od -An -v -tx1 $SUBNET_DIR/capture.pcap | tr -d ' \n'"
	token=${BASH_REMATCH[1]}

	stranger_asks 1 0000000000000000 "$origin" conn_refused
	stranger_asks 2 "$token" "$(address_of a ib1 1)" conn_refused
	scoped refused_while_off "$token" "$origin"
	# Nothing else was wrong with those requests.
	stranger_asks 4 "$token" "$origin" conn_accepted
}

refused_while_off()
{
	rails_off b ib1
	stranger_asks 3 "$1" "$2" conn_refused
}

# It would keep our pages, which the kernel reports as a stalled pool a minute later.
no_stream_outlives_its_host()
{
	expect_match "$(</proc/net/sockstat)" ' orphan 0 ' "the count of sockets"
}

ktap_run \
	"streams_fill_both_cables "{ours,ib} \
	busy_flows_leave_a_full_cable \
	"no_flow_is_reordered_when_it_changes_rails ours 2" \
	"rail_is_used_again_after "{"pulling 2/2","rails_off a ib0"} \
	rail_needs_the_partition_on_both_backups \
	"other_peer_sees_an_ordinary_bond "{stock,ours} \
	only_the_peers_token_opens_a_rail \
	streams_survive_the_removal_of_a_card \
	no_stream_outlives_its_host \
	subnet_down
