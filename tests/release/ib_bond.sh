#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# To a released node, a bond that could have rails is an ordinary one.
#
#	near (near0, near1) ====== far (far0, far1)

# shellcheck source=tests/release/lib/ib.sh
. "${0%/*}/lib/ib.sh"
# shellcheck source=tests/lib/rails.sh
. "${0%/*}/../lib/rails.sh"

setup()
{
	subnet_up ports=2 ports=2
	modprobe bonding max_bonds=0
	load_driver 'ifname=near%d' ports=swib0/1,swib0/2
	defer unload_driver
	insmod "$RELEASE/twin/ipoib_old.ko" 'ifname=far%d' ports=swib1/1,swib1/2
	defer rmmod ipoib_old
	bond_add near 192.0.2.1
	bond_add far 192.0.2.2
	wait_for 20 reaches near 192.0.2.2
}

# bond_add NODE ADDRESS
bond_add()
{
	ip netns add "$1"
	defer ip netns del "$1"
	ip link set "${1}0" netns "$1"
	ip link set "${1}1" netns "$1"
	device_add "$1" bond0 up type bond mode active-backup miimon 100
	ip -n "$1" link set "${1}0" master bond0
	wait_for 30 port_is "$1" "${1}0" ACTIVE
	ip -n "$1" link set "${1}1" master bond0
	wait_for 30 port_is "$1" "${1}1" BACKUP
	device_up "$1" bond0 "$2/24"
}

# streams_keep_to_the_active_ports FROM TO ADDRESS: a rail would have been earned many times over.
streams_keep_to_the_active_ports()
{
	streams_run "$@" 8
	wait_for 60 counter_reaches 20000000 -n "$1" "${1}0" tx_bytes
	wait_for 10 streams_move
	expect_ge "$(counter -n "$1" "${1}0" tx_offloaded)" 1 "the number of large sends"
	expect_eq "$(counter -n near near1 conn_accepted) $(counter -n far far1 conn_accepted)" \
		'0 0' "the backups' connections"
}

streams_survive_a_failover()
{
	streams_run near far 192.0.2.2 8
	port_link 0/1 down
	defer port_link 0/1 up
	wait_for 60 counter_reaches 2000000 -n near near1 tx_bytes
	wait_for 20 streams_move
}

ktap_run \
	"streams_keep_to_the_active_ports "{"near far 192.0.2.2","far near 192.0.2.1"} \
	streams_survive_a_failover
