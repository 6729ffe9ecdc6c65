#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Packets that are too big for the far node, or for the guest's side of the bridge.

# shellcheck source=tests/lib/guest.sh
. "${0%/*}/../../lib/guest.sh"

# Stock accepts connections even in datagram mode, but stock_ud has room for none.
setup()
{
	modprobe ib_ipoib max_nonsrq_conn_qp=0
	hosts_up stock stock_ud:nosrq ext1 ext2 std1 std2
	ctl std2 set mode datagram
	ctl ext2 set mode datagram
}

# mtu_set HOST MTU: until this case ends.
mtu_set()
{
	ip -n "$1" link set ib0 mtu "$2"
	defer ip -n "$1" link set ib0 mtu 2044
}

jumbo_guest_add()
{
	mtu_set "$2" 9000
	guest_add "$1" "$2"
	ip -n "$2" link set "${port[$1]}" mtu 9000
	ip -n "$1" link set eth0 mtu 9000
}

# big_ping NODE ADDRESS SIZE do|dont|want: prints what ping says.
big_ping()
{
	in_host "$1" ping -n -c 1 -W $((3 * KTAP_SLOWDOWN)) -s "$3" -M "$4" "$2" 2>&1
}

# expect_fragments_or_errors FROM TO SIZE MTU HOST COUNTER
expect_fragments_or_errors()
{
	local from=$1 to=$2 size=$3 mtu=$4 fragmented

	reach "$from" "$to"
	fragmented=$(count "$5" "$6")
	big_ping "$from" "${ip[$to,4]}" "$size" dont
	count_passes "$5" "$6" "$fragmented"

	expect_refusal "Frag needed.*mtu = $mtu" big_ping "$from" "${ip[$to,4]}" "$size" 'do'
	expect_refusal "too big: mtu=$mtu" big_ping "$from" "${ip[$to,6]}" "$size" want
	# The sender has believed it.
	big_ping "$from" "${ip[$to,4]}" "$size" want
	big_ping "$from" "${ip[$to,6]}" "$size" want
}

jumbo_guest_reaches_a_datagram_only_peer()
{
	local near=$1 far=$2

	jumbo_guest_add vm "$near"
	expect_fragments_or_errors vm "$far" 8000 2044 "$near" tx_fragmented
	transfer vm "$far" 6
}

jumbo_guest_reaches_an_extended_datagram_peer()
{
	jumbo_guest_add vm ext1
	reach vm ext2
	for family in 4 6; do
		wait_for 10 big_ping vm "${ip[ext2,$family]}" 8000 want
	done
}

large_packet_reaches_a_guest_behind_mtu_1500()
{
	local near=$1 far=$2 size=1900

	if [[ ${3-} == connected ]]; then
		host_mode stock connected 65520
		defer host_mode stock datagram 2044
		size=20000
	fi
	mtu_set "$near" 1500
	guest_add vm "$near"
	expect_fragments_or_errors "$far" vm $size 1500 "$near" rx_fragmented
	transfer "$far" vm 4
}

ktap_run \
	"jumbo_guest_reaches_a_datagram_only_peer "{"ext1 stock_ud","std1 stock_ud","std1 std2"} \
	jumbo_guest_reaches_an_extended_datagram_peer \
	"${PAIRS[@]/#/large_packet_reaches_a_guest_behind_mtu_1500 }" \
	"large_packet_reaches_a_guest_behind_mtu_1500 std1 stock connected" \
	nothing_leaked_or_broke_a_rule
