#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Part of "make demo": a ping to a stock ib_ipoib node, on a subnet managed by OpenSM.

# shellcheck source=tests/lib/subnet.sh
. "${0%/*}/../lib/subnet.sh"

show()
{
	printf '\n%s# %s\n' "$1" "${*:2}"
	in_host "$@"
}

trap ktap_clean_up EXIT
ktap_strict

echo "Starting OpenSM and two hosts: 'ours' runs ipoib_eth, 'stock' runs ib_ipoib."
subnet_up plain plain
host_add ours ours 0 1
host_add stock stock 1 2
host_wait ours stock

show ours ip -brief link show ib0
show stock ip -brief link show ib0
show ours ping -c 3 -i 0.2 192.0.2.2
show ours ipoibctl peers
echo
