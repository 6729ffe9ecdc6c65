#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A bridged guest, with its own MAC, reaches a node that runs the kernel's ib_ipoib.

# shellcheck source=tests/lib/subnet.sh
. "${0%/*}/../lib/subnet.sh"

# show NAMESPACE COMMAND...
show()
{
	echo "$1# ${*:2}"
	in_host "$@"
}

trap ktap_clean_up EXIT
ktap_strict
echo "== A guest behind a bridge, and a stock node at 192.0.2.2"
subnet_up plain plain
host_add host ours 0
host_add stock stock 1 2
ip netns add guest
defer ip netns del guest

show host ip link add br0 up type bridge
show host ip link set ib0 master br0 up
show host ip link add port0 up master br0 type veth peer eth0 netns guest address 52:54:00:00:00:01
show guest ip address add 192.0.2.10/24 dev eth0
show guest ip link set eth0 up
host_wait host stock
echo
show guest ping -c 3 -i 0.2 -w 10 192.0.2.2
echo
show host ipoibctl guest list
echo
show stock ip -4 neighbour
echo
