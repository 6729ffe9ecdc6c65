#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# lab-part: slow
# lab-ci: no
#
# Rails on RoCE. Each node has a second soft-RoCE port, on a macvlan of its Ethernet port.

# shellcheck source=tests/lib/rxe.sh
. "${0%/*}/../../lib/rxe.sh"

setup()
{
	rxe_setup
}

bond_up()
{
	modprobe bonding max_bonds=0
	load_driver
	ip link add link eth0 name eth1 up type macvlan
	rdma link add rxe1 type rxe netdev eth1
	wait_for 10 test -e /sys/class/net/ib1
	ip -batch - <<-END
		link add bond0 type bond mode active-backup miimon 100
		link set ib0 master bond0
		link set ib1 master bond0
		link set bond0 type bond primary ib0
		address add 192.0.2.$NODE/24 dev bond0
		link set bond0 up
	END
}

bond_down()
{
	ip link del bond0
	unload_driver
	rdma link delete rxe1
	ip link del eth1
}

ports_are_up()
{
	prints 'ib0.*ACTIVE mii_status UP.*ib1.*BACKUP mii_status UP' ip -d link show master bond0
}

# sends_more INTERFACE
sends_more()
{
	wait_for 40 counter_reaches $(($(counter "$1" tx_bytes) + 1000000)) "$1" tx_bytes
}

# The peer's second port drops all that comes, and no event tells us.
deafen_backup()
{
	tc qdisc add dev eth1 ingress
	tc filter add dev eth1 ingress protocol ipv6 u32 match ip6 dport 4791 0xffff action drop
}

streams_use_a_rail_while_it_works()
{
	defer both bond_down
	both bond_up
	both wait_for 20 ports_are_up
	wait_for 10 answers "192.0.2.$PEER"
	serve_iperf
	spawn iperf3 --client "192.0.2.$PEER" --parallel 4 --time 0 --interval 0 >/dev/null 2>&1
	defer kill -KILL $!
	sends_more ib1
	sends_more ib0

	peer deafen_backup
	wait_for 10 counter_reaches $(($(counter ib1 conn_failed) + 1)) ib1 conn_failed
	sends_more ib0
	peer tc qdisc del dev eth1 ingress
	sends_more ib1
}

ktap_run streams_use_a_rail_while_it_works
