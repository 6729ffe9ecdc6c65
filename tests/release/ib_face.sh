#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The InfiniBand face talks to both faces of the other version, and a machine that the
# release's ipoib-switch has switched stays so.
#
#	current:   near (Ethernet), near_ib (InfiniBand)	on swib0
#	released:  far (Ethernet), far_ib (InfiniBand)		on swib1

# shellcheck source=tests/release/lib/ib.sh
. "${0%/*}/lib/ib.sh"
# shellcheck source=tests/lib/modules.sh
. "${0%/*}/../lib/modules.sh"

PAYLOAD=/bin/bash

declare -A address=([near]=192.0.2.1 [far]=192.0.2.2 [near_ib]=192.0.2.3 [far_ib]=192.0.2.4)

setup()
{
	require_commands socat
	fabric_up
}

# classic_add NAME INTERFACE
classic_add()
{
	ip netns add "$1"
	defer ip netns del "$1"
	ip link set "$2" netns "$1" name ib0
}

# gets_large_sends TO FROM: with the payload unchanged. The first ones may leave as datagrams.
gets_large_sends()
{
	local before

	before=$(counter -n "$1" ib0 rx_offloaded)
	on "$1" timeout $((30 * KTAP_SLOWDOWN)) socat -u -b 262144 "TCP4:${address[$2]}:5001" - |
		cmp - $PAYLOAD || fail "the payload from $2 did not reach $1 whole"
	counter_reaches $((before + 5)) -n "$1" ib0 rx_offloaded
}

large_sends_cross_between_the_faces()
{
	local node pair

	nodes_add "$IPOIB_KO" face=both
	classic_add near_ib ib0
	classic_add far_ib ib1
	for node in "${!address[@]}"; do
		on "$node" sh -ec "ip address add ${address[$node]}/24 dev ib0; ip link set ib0 up
			echo 16 >/proc/sys/net/ipv4/tcp_min_tso_segs"
		spawn nsenter --net="/run/netns/$node" socat -U -b 262144 TCP4-LISTEN:5001,fork \
			OPEN:$PAYLOAD
	done
	for node in "${!address[@]}"; do
		wait_for 30 has_carrier -n "$node" ib0
		wait_for 20 is_listening -n "$node" 5001
	done
	for pair in near_ib,far_ib near_ib,far near,far_ib; do
		wait_for 30 gets_large_sends "${pair%,*}" "${pair#*,}"
		wait_for 30 gets_large_sends "${pair#*,}" "${pair%,*}"
	done
}

switched_machine_stays_switched()
{
	modules_copy
	cp "${0%/*}/files/ipoib-switch.conf" /etc/modprobe.d
	modules_install
	expect_eq "$(ipoib-switch)" both

	defer modules_unload
	modprobe ib_ipoib recv_queue_size=512
	expect_eq "$(</sys/class/net/ib0/type) $(</sys/class/net/eib0/type)" '32 1' "the link types"
	prints '"interface":"ib0"' ipoibctl --json set ib0
	prints 'Current.*RX:\s+512' ethtool -g ib0
	expect_match "$(ipoib-switch 2>&1)" 'Running now: both.*Run "ipoib-switch both" again'

	ipoib-switch both
	modules_unload
	modprobe ib_ipoib
	test -e /sys/module/ipoib_eth/holders/ib_ipoib
	expect_eq "$(</sys/class/net/ib0/type) $(</sys/class/net/eib0/type)" '32 1' "the link types"

	ipoib-switch stock
	expect_eq "$(ipoib-switch)" stock
	not test -e /etc/modprobe.d/ipoib-switch.conf
}

ktap_run \
	large_sends_cross_between_the_faces \
	switched_machine_stays_switched \
	subnet_down
