#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# lab-part: slow
#
# The fabric changes under a running interface, which heals without the user.
#
#	a (ours)	extended (ours)		standard (ours, no extension)	stock
#	swib0		swib1			swib2				swib3
#
# "make test-face" sets FACE and CARD.

# shellcheck source=tests/lib/traffic.sh
. "${0%/*}/../../lib/traffic.sh"

: "${CARD:=plain}"
OURS=$(card_for_ours "$CARD")
PEERS=(extended standard stock)

setup()
{
	subnet_up "$OURS" "$OURS" "$OURS" plain
	host_add a ours 0 1
	host_add extended ours 1 2
	host_add standard ours 2 3
	host_add stock stock 3 4
	host_set standard extension off
	# At a smaller MTU, a stock peer in datagram mode would get datagrams.
	host_mode a connected 65520
	host_wait a "${PEERS[@]}"
}

before_each()
{
	# A case that failed may have left no manager.
	[[ -s $SUBNET_DIR/sm$SM_MASTER/pid ]] || sm_start
	expect_everyone 30
	macs=$(peer_macs)
}

on_failure()
{
	subnet_dump
}

# expect_everyone SECONDS: each peer answers in each family. They are asked at the
# same time, because a broken connection shows only once it is used.
expect_everyone()
{
	local -A prefix=([4]=192.0.2. [6]=2001:db8::)
	local -a pids=() logs=()
	local n family

	for n in 2 3 4; do
		for family in 4 6; do
			logs+=("$KTAP_TMP/ping$family.$n")
			spawn_in a ping -n -i 0.25 "${prefix[$family]}$n" >"${logs[-1]}" 2>&1
			pids+=($!)
		done
	done
	wait_for "$1" all_show_an_answer "${logs[@]}"
	kill "${pids[@]}"
}

all_show_an_answer()
{
	local log

	for log; do
		[[ $(<"$log") == *'bytes from'* ]] || return
	done
}

peer_macs()
{
	local peer

	for peer in "${PEERS[@]}"; do
		neighbour_address a "$peer" 4
	done
}

# expect_healed [SECONDS]: with no neighbour table flushed by hand.
expect_healed()
{
	expect_everyone "${1:-5}"
	# On the InfiniBand face, Linux sees their real addresses, which do change.
	is_infiniband_face ours || expect_eq "$(peer_macs)" "$macs" "the list of the peers' MACs"
	subnet_check
}

restart_manager()
{
	sm_stop
	sm_start "$@"
}

# answered_more FILE THAN: by the ping that writes to it.
answered_more()
{
	(($(grep -c 'bytes from' "$1" || :) > $2))
}

# loses_no_ping COMMAND...: while it runs, and until we have rejoined our groups.
loses_no_ping()
{
	local peer log count lost dropped

	dropped=$(host_get stock statistics/tx_dropped)
	for peer in "${PEERS[@]}"; do
		spawn_in a ping -n -i 0.05 "$(host_address "$peer" 4)" >"$KTAP_TMP/$peer"
		wait_for 10 answered_more "$KTAP_TMP/$peer" 0
	done
	adapter_zero 0 tx_joins
	"$@"
	wait_for 20 adapter_counter_is 0 tx_joins -gt 0
	for peer in "${PEERS[@]}"; do
		log=$KTAP_TMP/$peer
		count=$(grep -c 'bytes from' "$log")
		wait_for 20 answered_more "$log" $((count + 20))
		lost=$(awk -F 'icmp_seq=' 'NF > 1 { n++; if ($2 + 0 > last) last = $2 + 0 }
			END { print last - n }' "$log")
		# Stock throws its own answers away if a manager misses its path query.
		if [[ $peer == stock ]]; then
			lost=$((lost - $(host_get stock statistics/tx_dropped) + dropped))
		fi
		expect_le "$lost" 0 "the number of pings lost to $peer"
	done
}

manager_restart_loses_no_ping()
{
	host_mode a "$1"
	defer host_mode a connected
	expect_everyone 10
	loses_no_ping restart_manager

	# The new manager knows only the groups that were joined again.
	forget_neighbours stock
	expect_reachable 5 stock a
}

# First because the master dies, and then because it returns with a higher priority.
hand_over_and_back()
{
	sm_stop
	wait_for 30 sm_logged 'SUBNET UP' $SM_STANDBY
	wait_for 20 adapter_counter_is 0 tx_joins -gt 0
	adapter_zero 0 tx_joins
	sm_start 'sm_priority 15'
	wait_for 30 sm_logged 'SUBNET UP'
}

manager_handover_loses_no_ping()
{
	defer sm_stop $SM_STANDBY
	sm_start -a $SM_STANDBY
	loses_no_ping hand_over_and_back
	forget_neighbours stock
	expect_reachable 5 stock a
}

# Every port takes the LID that its neighbour had.
reassigned_lids_heal()
{
	local before changes

	host_mode a "$1"
	defer host_mode a connected
	expect_everyone 10
	before=$(port_lid 0)
	changes=$(host_get a carrier_changes)
	sm_stop
	sm_set_lids "$2"
	sm_start
	expect_ne "$(port_lid 0)" "$before" "our LID"
	expect_healed
	expect_eq "$(host_get a carrier_changes)" "$changes" "the number of carrier changes"
}

new_lid_without_a_join_takes_the_carrier()
{
	sm_stop
	sm_set_lids 3
	adapter_fault 0 lose_sa 1000000
	sm_start
	wait_for 20 not has_carrier -n a ib0
	adapter_mend 0 lose_sa
	host_wait a
	expect_healed
}

# Our own port hears of nothing but the new manager.
new_lids_of_peers_alone_heal()
{
	local port

	sm_stop
	for port in 1 2 3; do
		sed -i "s/^$(port_guid $port) .*/$(port_guid $port) 0x0${port}00 0x0${port}00/" \
			"$SUBNET_DIR/sm$SM_MASTER/guid2lid"
	done
	sm_start
	expect_eq "$(port_lid 3)" $((0x300)) "stock's LID"
	expect_healed
}

flapped_ports_heal()
{
	local port

	for port; do
		port_link "$port" down
	done
	if [[ $1 == 0 ]]; then
		wait_for 5 not has_carrier -n a ib0
		host_reason_is a port-down
	else
		wait_for 5 not has_carrier -n stock ib0
		not answers a stock 4
	fi
	for port; do
		port_link "$port" up
	done
	for port; do
		wait_for 20 port_is_active "$port"
	done
	expect_healed
}

own_port_flap_heals()
{
	flapped_ports_heal 0
}

peers_port_flaps_heal()
{
	flapped_ports_heal 1 2 3
}

# Only we speak, and stock announces nothing when it comes back.
reloaded_stock_peer_is_found_again()
{
	local before

	host_mode a "$1"
	defer host_mode a connected
	in_host stock sysctl -qw net.ipv6.conf.default.router_solicitations=0
	expect_everyone 10
	before=$(host_qpn stock)
	driver_unload stock
	host_attach stock
	host_wait stock
	expect_ne "$(host_qpn stock)" "$before" "stock's QPN"
	wait_for 5 answers a stock "$2"
	expect_healed
}

expect_pkey()
{
	wait_for 10 prints "^$1\$" host_get a pkey
}

default_pkey_follows_index_0()
{
	defer sm_set_partitions "$SUBNET_PARTITIONS"
	sm_set_partitions "$SUBNET_PARTITIONS
		Nine=0x9, indx0, ipoib : ALL_CAS=full;"
	expect_pkey 0x8009
	wait_for 10 prints 0x8009 host_get stock pkey
	expect_healed 10

	sm_set_partitions "$SUBNET_PARTITIONS"
	restart_manager
	expect_pkey 0xffff
	expect_healed 10
}

limited_member_reaches_full_ones()
{
	defer sm_set_partitions "$SUBNET_PARTITIONS"
	sm_set_partitions "Default=0x7fff, ipoib : ALL=full, $(port_guid 0)=limited;"
	wait_for 10 port_has_pkey 0 0x7fff
	expect_healed 10

	# And from a cold start.
	host_detach a
	host_attach a
	host_wait a
	expect_healed 10
	# A packet that needs a connection. On the card's engine, small ones earn none.
	in_host a ping -nq -c 1 -W 0.1 -s 8000 192.0.2.4 >/dev/null || :
	wait_for 10 sends_by_rc a stock
}

missing_pkey_is_logged_once_and_awaited()
{
	log_mark
	host_set a pkey 0x8007
	defer host_set a pkey default
	wait_for 10 host_reason_is a no-pkey
	not has_carrier -n a ib0

	# Another change to the table gives it nothing new to say.
	defer sm_set_partitions "$SUBNET_PARTITIONS"
	sm_set_partitions "$SUBNET_PARTITIONS
		Six=0x6, ipoib : ALL=full;"
	wait_for 10 port_has_pkey 0 0x8006
	sm_set_partitions "$SUBNET_PARTITIONS
		Seven=0x7, ipoib : ALL=full;"
	host_wait a
	expect_eq "$(log_count "P_Key is not in")" 1 "the number of lines about the P_Key"

	host_set extended pkey 0x8007
	defer host_set extended pkey default
	expect_reachable 10 a extended
}

child_awaits_its_pkey()
{
	ip netns exec a sh -c 'echo 0x8007 >/sys/class/net/ib0/create_child'
	defer ip -n a link del ib0.8007
	ip -n a link set ib0.8007 up
	wait_for 10 prints no-pkey in_host a sh -c 'ipoibctl status ib0.8007 || :'
	defer sm_set_partitions "$SUBNET_PARTITIONS"
	sm_set_partitions "$SUBNET_PARTITIONS
		Seven=0x7, ipoib : ALL=full;"
	wait_for 20 has_carrier -n a ib0.8007
}

missing_manager_is_logged_once_and_awaited()
{
	sm_stop
	log_mark
	port_link 0 down
	port_link 0 up
	wait_for 10 host_reason_is a no-sm
	not has_carrier -n a ib0
	not answers a stock 4
	sm_start
	expect_healed
	expect_eq "$(log_count 'ib0.*subnet manager')" 1 "the number of lines about the manager"
}

# Last, because stock's peers keep its old address.
new_subnet_prefix_heals()
{
	restart_manager 'subnet_prefix 0xfec0000000000001'
	expect_match "$(port_gid 0)" ^fec0: "our GID"
	wait_for 5 prints '"gid": *"fec0:' in_host a ipoibctl --json status ib0
	expect_healed 10
}

# fix_neighbour HOST OTHER FAMILY: HOST never asks for it again, as while TCP confirms it.
fix_neighbour()
{
	local address

	address=$(host_address "$2" "$3")
	ip -n "$1" neighbour change "$address" dev ib0 lladdr "$(neighbour_address "$@")" nud permanent
	defer ip -n "$1" neighbour del "$address" dev ib0
}

peer_that_aged_out_is_connected_again()
{
	local peer=$1 family=$2 sent listed other

	adapter_plug 4 plain
	host_add b ours 4 5
	host_mode b connected 65520
	host_wait b
	wait_for 10 all_answer b "$peer"
	for other in 4 6; do
		fix_neighbour b "$peer" $other
		fix_neighbour "$peer" b $other
	done
	# Its GID, as ipoibctl writes it.
	listed=$(port_gid $(($(host_address "$peer" 4 | cut -d . -f 4) - 1)))
	listed=5eef:1000:$(printf %x "0x${listed##*:}")
	prints "$listed " in_host b ipoibctl peers ib0
	host_set b ageing 1
	wait_for 20 not prints "$listed " in_host b ipoibctl peers ib0
	host_set b ageing 300

	sent=$(host_counter b tx_rc_packets)
	spawn_in "$peer" ping -nq -i 0.1 "$(host_address b "$family")"
	wait_for 5 host_counted_more b tx_rc_packets "$sent"
}

nothing_leaks()
{
	subnet_down
}

# The InfiniBand face takes its P_Key from the port, or from the command that makes a child.
CHOSEN_PKEY=(missing_pkey_is_logged_once_and_awaited)
! is_infiniband_face ours || CHOSEN_PKEY=(child_awaits_its_pkey)

ktap_run \
	"manager_restart_loses_no_ping "{datagram,connected} \
	manager_handover_loses_no_ping \
	"reassigned_lids_heal "{"datagram 1","connected 2"} \
	new_lid_without_a_join_takes_the_carrier \
	new_lids_of_peers_alone_heal \
	own_port_flap_heals \
	peers_port_flaps_heal \
	"reloaded_stock_peer_is_found_again "{"datagram 6","connected 4"} \
	"peer_that_aged_out_is_connected_again "{"stock 4","stock 6","standard 4"} \
	default_pkey_follows_index_0 \
	limited_member_reaches_full_ones \
	"${CHOSEN_PKEY[@]}" \
	missing_manager_is_logged_once_and_awaited \
	new_subnet_prefix_heals \
	nothing_leaks
