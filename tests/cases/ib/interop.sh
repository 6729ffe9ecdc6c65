#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# lab-part: slow
# lab-ci: 5.10 7.3
# lab-timeout: 900
#
# Every pair of modes, against stock and against ourselves, in two partitions.
#
#	group MTU 2048:		ours2048	twin2048	stock2048
#				swib0		swib1		swib2
#	group MTU 4096:		ours4096	twin4096	stock4096
#				swib3		swib4		swib5
#
# A PEER is "stock", or the twin with the extension off ("standard") or on ("extended").
# CARD names the variant of the adapters, for "make test-cards". "make test-face" sets FACE.

# shellcheck source=tests/lib/traffic.sh
. "${0%/*}/../../lib/traffic.sh"

: "${CARD:=plain}"
# The largest packet that we take in one message. An E810's 13 pages must also hold
# the extension's header.
LARGEST=65520
[[ $CARD != *e810* ]] || LARGEST=$((13 * 4096 - 64))

# The InfiniBand face has no frames, and like stock offers connections in either mode.
PROOF=tx_extended
DATAGRAM_ONLY=(standard extended stock)
[[ ${FACE-} != infiniband ]] || PROOF=tx_offloaded DATAGRAM_ONLY=(stock)

declare -A ADAPTER=([ours2048]=0 [twin2048]=1 [stock2048]=2
		    [ours4096]=3 [twin4096]=4 [stock4096]=5)

# Each host has a group of its own in each family.
group_of()
{
	local -A prefix=([4]=233.252.0. [6]=ff0e::db8:0:)

	echo "${prefix[$2]}$((ADAPTER[$1] + 1))"
}

setup()
{
	local host driver ours stock

	require_commands iperf3 socat
	SUBNET_PARTITIONS+="
		Large=0x4, indx0, ipoib, mtu=5, defmember=full :
			$(port_guid 3), $(port_guid 4), $(port_guid 5);"
	stock=$(card_for_stock "$CARD")
	ours=$(card_for_ours "$CARD")
	subnet_up "$ours" "$ours" "$stock" "$ours" "$ours" "$stock"
	for host in "${!ADAPTER[@]}"; do
		driver=ours
		[[ $host != stock* ]] || driver=stock
		host_add "$host" $driver "${ADAPTER[$host]}" $((ADAPTER[$host] + 1))
		group_join "$host" "$(group_of "$host" 4)"
		group_join "$host" "$(group_of "$host" 6)"
	done
	host_wait "${!ADAPTER[@]}"
	for host in {twin,stock}{2048,4096}; do
		iperf_serve "$host"
	done
}

on_failure()
{
	subnet_dump
}

default_mtu_follows_the_broadcast_group()
{
	expect_eq "$(host_get "ours$1" mtu)" $(($1 - 4)) "the MTU"
	expect_eq "$(host_get "ours$1" pkey)" "$(host_get "stock$1" pkey)" "the P_Key"
}

# Both are at their defaults, and stock would acknowledge by UD in any case.
stock_in_datagram_mode_gets_datagrams()
{
	expect_reachable 10 stock2048 ours2048
	adapter_zero 0 tx_rc
	expect_transfer ours2048 stock2048 4
	expect_eq "$(adapter_counter 0 tx_rc)" 0 "the number of RC messages"
}

# pair GROUP_MTU PEER OUR_MODE THEIR_MODE: sets us, them and ud_mtu.
pair()
{
	local -A mtu=([datagram]=$(($1 - 4)) [connected]=$LARGEST)
	local extension=on

	us=ours$1 them=twin$1 ud_mtu=$1
	[[ $2 != stock ]] || them=stock$1
	[[ $2 != standard ]] || extension=off
	host_set "$us" extension $extension
	[[ $2 == stock ]] || host_set "$them" extension $extension
	host_mode "$us" "$3" "${mtu[$3]}"
	host_mode "$them" "$4" "${mtu[$4]}"
	host_wait "$us" "$them"
	adapter_zero "${ADAPTER[$us]}" longest_ud longest_rc
}

expect_no_oversize_datagram()
{
	expect_le "$(adapter_counter "${ADAPTER[$us]}" longest_ud)" "$ud_mtu" "the longest datagram"
	subnet_check
}

# traffic_flows GROUP_MTU PEER OUR_MODE THEIR_MODE
traffic_flows()
{
	local family extended dropped size=$(($1 - 4 - 48))

	pair "$@"
	log_mark
	extended=$(host_counter "$us" $PROOF)
	[[ $3$4 != connectedconnected ]] || size=$((LARGEST - 48))

	# Each side in turn starts with nothing in its neighbour table.
	forget_neighbours "$us" "$them"
	for family in 4 6; do
		wait_for 10 answers "$us" "$them" $family
	done
	forget_neighbours "$us" "$them"
	for family in 4 6; do
		wait_for 10 answers "$them" "$us" $family
	done
	# Stock holds only three packets while it looks for a path or connects.
	dropped=$(host_get "$them" statistics/tx_dropped)

	for family in 4 6; do
		expect_transfer "$us" "$them" $family
		expect_transfer "$us" "$them" $family --reverse
		expect_pings "$us" "$them" $family -M "do" -s $size
		wait_for 10 group_answers "$us" "$(group_of "$them" $family)" "$them" -s $(($1 - 52))
		wait_for 10 group_answers "$them" "$(group_of "$us" $family)" "$us" -s $(($1 - 52))
	done

	case $2,$PROOF,$3$4 in
	# On the InfiniBand face, our own nodes connect in any mode.
	extended,tx_offloaded,datagram*) adapter_counter_is "${ADAPTER[$us]}" longest_rc -gt "$1" ;;
	*,datagram*) expect_eq "$(adapter_counter "${ADAPTER[$us]}" longest_rc)" 0 "RC's use" ;;
	*connected)
		expect_ge "$(adapter_counter "${ADAPTER[$us]}" longest_rc)" $((LARGEST + 4)) "RC's use"
		;;
	esac
	if [[ $2$3$4 == extendedconnectedconnected && $PROOF == tx_offloaded ]]; then
		# At this MTU there is nothing to segment, but the header of the offloads shows.
		expect_eq "$(adapter_counter "${ADAPTER[$us]}" longest_rc)" $((LARGEST + 16)) "the longest"
	elif [[ $2 == extended ]]; then
		host_counted_more "$us" $PROOF "$extended"
	else
		expect_eq "$(host_counter "$us" $PROOF)" "$extended" $PROOF
	fi
	expect_no_oversize_datagram
	[[ $2 != stock ]] || expect_stock_clean "$them" "$dropped"
}

# Stock accepts connections in either mode, so its answers to requests are lost here.
large_packets_reach_a_datagram_only_peer()
{
	local family

	pair 2048 "$1" connected datagram
	if [[ $1 == stock ]]; then
		adapter_fault "${ADAPTER[$them]}" lose_cm $FOREVER
		host_detach "$us"
		host_attach "$us"
		host_wait "$us"
	fi
	# Or the peer's own MTU would keep our TCP segments small.
	ip -n "$them" route add "$(host_address "$us" 4)" dev ib0 advmss 65000
	defer ip -n "$them" route del "$(host_address "$us" 4)"
	ip -n "$them" route add "$(host_address "$us" 6)" dev ib0 advmss 65000
	defer ip -n "$them" route del "$(host_address "$us" 6)"

	for family in 4 6; do
		forget_neighbours "$us" "$them"
		wait_for 10 answers "$us" "$them" $family
		[[ $family == 6 ]] || expect_pings "$us" "$them" 4 -M dont -s 30000
		# The packet may wait 2 s for a connection, and only an open socket takes the error.
		wait_for 10 answers "$us" "$them" $family -s 30000 -W $((3 * KTAP_SLOWDOWN))
		forget_neighbours "$us"
		expect_transfer "$us" "$them" $family
	done
	expect_eq "$(adapter_counter "${ADAPTER[$us]}" longest_rc)" 0 "RC's use"
	expect_no_oversize_datagram
}

nothing_leaks()
{
	subnet_down
}

# On an engine, stock has no connected mode.
FLOWS=()
for flow in {2048,4096}" "{stock,standard,extended}" "{datagram,connected}" "{datagram,connected}; do
	[[ $flow == *stock*' connected' ]] && card_has_engine "$CARD" || FLOWS+=("traffic_flows $flow")
done

ktap_run \
	"default_mtu_follows_the_broadcast_group "{2048,4096} \
	stock_in_datagram_mode_gets_datagrams \
	"${FLOWS[@]}" \
	"${DATAGRAM_ONLY[@]/#/large_packets_reach_a_datagram_only_peer }" \
	nothing_leaks
