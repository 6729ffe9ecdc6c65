#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# A host with the released InfiniBand face goes to the current module, with its child.

# shellcheck source=tests/lib/guest.sh
. "${0%/*}/../lib/guest.sh"

: "${RELEASE:?run this with \"make test-release\"}"

setup()
{
	SUBNET_PARTITIONS+=' five=5, ipoib : ALL=full;'
	subnet_up plain plain
	IPOIB_KO=$RELEASE/ipoib_eth.ko load_driver face=infiniband ports=swib0/1,swib1/1
}

both_ports_keep_their_modes_children_and_addresses()
{
	local n

	for n in 0 1; do
		ip netns add host$n
		defer ip netns del host$n
		echo connected >/sys/class/net/ib$n/mode
		ip link set ib$n netns host$n name ib0
		ip_batch host$n 'link add link ib0 name five type ipoib pkey 0x8005 mode datagram' \
			"address add 192.0.2.$((n + 1))/24 dev ib0" \
			"address add 198.51.100.$((n + 1))/24 dev five" 'link set ib0 mtu 9000 up'
	done
	wait_for 30 answers host0 198.51.100.2

	ipoib-reload "$IPOIB_KO"
	expect_eq "ipoibctl $(</sys/module/ipoib_eth/version)" "$(ipoibctl --version)" "the version"
	prints 'mtu 9000 .*mode connected' ip -n host0 -d link show ib0
	prints 'pkey 0x8005 mode datagram' ip -n host1 -d link show five
	wait_for 5 answers host0 192.0.2.2 -s 8000
	wait_for 5 answers host1 198.51.100.1
}

ktap_run both_ports_keep_their_modes_children_and_addresses nothing_leaked_or_broke_a_rule
