#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Usage: guest.sh ROOT
#
# The guest's half of run.sh: the driver and the tool that are installed in
# ROOT carry a ping to a stock node.

# shellcheck source=tests/lib/traffic.sh
. "${0%/*}/../lib/traffic.sh"

ROOT=$1

installed_driver_pings_a_stock_node()
{
	subnet_up plain plain
	chroot "$ROOT" modprobe ipoib_eth
	host_add a ours 0 1
	host_add b stock 1 2
	host_wait a b
	expect_reachable 20 a b
	expect_match "$(in_host a chroot "$ROOT" env PATH=/usr/local/sbin:/usr/sbin ipoibctl peers)" \
		"$(printf 0x%06x "$(host_qpn b)") "
}

KTAP_CASES='*'
ktap_run installed_driver_pings_a_stock_node
