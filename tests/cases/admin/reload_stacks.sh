#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# lab-part: slow
#
# ipoib-reload under Open vSwitch, under stacked devices, and on the InfiniBand face.
#
#	stock ---+--- ext1 (Ethernet face)
#		 +--- face (InfiniBand face, with two ports, of which one has an engine)

SUBNET_PARTITIONS='Default=0x7fff, ipoib : ALL=full; five=0x0005, ipoib : ALL=full;'
# shellcheck source=tests/lib/guest.sh
. "${0%/*}/../../lib/guest.sh"
# shellcheck source=tests/lib/modules.sh
. "${0%/*}/../../lib/modules.sh"

setup()
{
	require_commands python3 tc ovs-vswitchd
	modprobe -a ipvlan macvlan vxlan openvswitch sch_ingress
	modprobe bonding max_bonds=0
	echo 19 >"$KTAP_TMP/last_guest"
	subnet_up plain plain "$(card_for_ours enhanced)" plain
	adapter=([stock]=0 [ext1]=1 [face]=2)
	node_name stock 1 ib0
	node_name ext1 2 ib0
	node_name face 3 bond0
	host_add stock stock 0 1
	trust_caches stock
}

before_each()
{
	defer driver_unload ours
}

# describe NODE COMMAND...: what ip says, without indexes, QPNs and what the kernel makes up.
describe()
{
	local IFS=$'\n'

	ip -n "$1" -d -batch - <<<"${*:2}" | sed -E 's/^[0-9]+: //; s/@if[0-9]+//
		s/ (nodad|tentative|proto kernel_ll|link-netns(id)? [^ ]+|active_slave [^ ]+)//g
		s/ (state|mii_status|link_failure_count) [A-Z0-9]+//g; s/80(:..){3}:fe:80/QPN/g' |
		grep -v 'inet6 fe80\|valid_lft'
}

# expect_unchanged DESCRIBE [FILE]: across a reload of that file, or of the installed module.
expect_unchanged()
{
	local before old

	before=$("$1")
	old=$(stat -c %i /sys/module/ipoib_eth)
	ipoib-reload "${@:2}"
	expect_ne "$(stat -c %i /sys/module/ipoib_eth)" "$old" "the loaded module's inode"
	diff <(echo "$before") <("$1")
}

# Stock trusts its cache, so it follows the new QPN only if it is told.
expect_stock_reaches()
{
	local address

	for address; do
		wait_for 5 answers stock "$address"
	done
}

ovs_state()
{
	describe ext1 'address show dev ib0'
	ovs-vsctl get interface ib0 ofport ofport_request error
}

guests_of_open_vswitch_come_back()
{
	local patience=--timeout=$((30 * KTAP_SLOWDOWN))

	driver_load ours ports=swib1/1
	host_add ext1 ours 1
	export OVS_RUNDIR=$KTAP_TMP/ovs OVS_DBDIR=$KTAP_TMP/ovs
	mkdir "$OVS_RUNDIR"
	ovsdb-tool create
	spawn ovsdb-server -vconsole:warn --remote="punix:$OVS_RUNDIR/db.sock"
	guest_add vm ext1 loose
	wait_for 20 test -S "$OVS_RUNDIR/db.sock"
	# If it starts within 10 s of the boot, it forwards nothing.
	wait_for 15 prints '^[0-9]{2}' cat /proc/uptime
	spawn_in ext1 ovs-vswitchd -vconsole:warn
	defer in_host ext1 ovs-dpctl del-dp ovs-system
	ovs-vsctl $patience init -- add-br ovs0 -- add-port ovs0 ib0 -- add-port ovs0 "${port[vm]}"
	defer ovs-vsctl $patience del-br ovs0
	ip_batch ext1 'link set ib0 up' "address add ${ip[ext1,4]}/24 dev ovs0" 'link set ovs0 up'
	host_wait ext1 stock
	reach stock vm
	wait_for 5 answers stock "${ip[ext1,4]}"
	trust_caches vm

	expect_unchanged ovs_state "$IPOIB_KO"
	expect_stock_reaches "${ip[vm,4]}" "${ip[vm,6]}" "${ip[ext1,4]}"
}

stack_state()
{
	describe ext1 "address show dev "{ib0,vx,iv} nexthop 'route show'
	describe vm 'address show dev eth0' 'route show'
	bridge -n ext1 fdb show dev vx | sort
	tc -n ext1 qdisc show dev ib0 ingress
}

stacked_devices_and_nexthops_come_back()
{
	driver_load ours ports=swib1/1
	host_add ext1 ours 1 2
	host_wait ext1 stock
	guest_add vm ext1 macvlan
	ip -n vm route add default via "${ip[stock,4]}"
	# The host has a device of the same name as the guest's.
	ip_batch ext1 'link add eth0 type bridge' \
		'link add vx mtu 1400 up type vxlan id 7 dev ib0 dstport 4789 nolearning ttl inherit' \
		'address add 203.0.113.1/25 dev vx' 'link add iv link vx type ipvlan mode l2 private' \
		'nexthop add id 7 via 192.0.2.1 dev ib0' 'nexthop add id 8 via 192.0.2.9 dev ib0' \
		'nexthop add id 5 group 7,2/8' 'route add 198.51.100.0/25 nhid 7 proto bgp' \
		'route add 198.51.100.128/25 nhid 5' \
		'route add 203.0.113.128/25 nexthop via 192.0.2.1 weight 3 nexthop via 203.0.113.2'
	bridge -n ext1 fdb append 00:00:00:00:00:00 dev vx dst "${ip[stock,4]}"
	tc -n ext1 qdisc add dev ib0 clsact
	reach stock vm

	expect_unchanged stack_state "$IPOIB_KO"
	expect_stock_reaches "${ip[vm,4]}" "${ip[vm,6]}" "${ip[ext1,4]}"
}

bond_state()
{
	describe ext1 "address show dev "{ib0,ib1,bond0}
}

ethernet_bond_gets_its_ports_back()
{
	local interface

	driver_load ours ports=swib1/1,swib3/1
	host_add ext1 ours 1
	wait_for 10 interface_find ours 3
	ip link set "$interface" netns ext1 name ib1
	ip_batch ext1 'link add bond0 type bond mode active-backup miimon 50' \
		'link set ib0 master bond0' 'link set ib1 master bond0' 'link set bond0 up' \
		"address add ${ip[ext1,4]}/24 dev bond0"
	wait_for 30 answers stock "${ip[ext1,4]}"
	wait_for 30 has_carrier -n ext1 ib1

	expect_unchanged bond_state "$IPOIB_KO"
	expect_stock_reaches "${ip[ext1,4]}"
}

face_state()
{
	describe face "address show dev "{ib0,ib1,bond0,ib0.8005,idle} 'route show'
	ctl face save
}

bond_and_children_of_the_infiniband_face_come_back()
{
	local interface

	IPOIB_KO=$(copy_for_beside_stock)
	load_driver face=infiniband ports=swib2/1,swib3/1
	host_add face ib 2
	wait_for 10 interface_find ib 3
	ip link set "$interface" netns face name ib1
	ip netns exec face sh -ec 'cd /sys/class/net; echo 0x8005 >ib0/create_child
		echo connected >ib0/mode; echo connected >ib1/mode; echo 1 >ib0.8005/umcast'
	ip_batch face 'link add link ib1 name idle type ipoiB' \
		'link add bond0 mtu 9000 type bond mode active-backup miimon 50 updelay 100' \
		'link set ib0 master bond0' 'link set ib1 master bond0' \
		'link set bond0 up type bond primary ib0' 'link set idle mtu 1800 down' \
		"address add ${ip[face,4]}/24 dev bond0" "address add ${ip[face,6]}/64 dev bond0 nodad" \
		'address add 198.51.100.3/24 dev ib0.8005' "route add default via ${ip[stock,4]}"
	ctl face set ib0.8005 ageing 77
	ip_batch stock 'link add link ib0 name five up type ipoib pkey 0x8005' \
		'address add 198.51.100.1/24 dev five'
	defer ip -n stock link del five
	tune stock ipv4/neigh/five/delay_first_probe_time=3600
	wait_for 30 answers stock 198.51.100.3
	wait_for 30 answers stock "${ip[face,4]}"
	reach stock face

	expect_unchanged face_state "$IPOIB_KO"
	expect_stock_reaches "${ip[face,4]}" "${ip[face,6]}" 198.51.100.3
	ip netns exec face sh -c 'echo 0x8005 >/sys/class/net/ib0/delete_child'
}

standin_state()
{
	describe face 'address show dev ib0'
	grep ^ /sys/module/{ipoib_eth,ib_ipoib}/parameters/*
}

module_in_stocks_place_and_an_alias_guid_come_back()
{
	local address

	driver_unload stock
	load_driver face=infiniband follow_ib_ipoib=1 ports=swib2/1
	insmod "${IPOIB_KO%/*}/ib_ipoib.ko" recv_queue_size=1024
	defer rmmod ib_ipoib
	ip netns add face
	defer ip netns del face
	address=$(</sys/class/net/ib0/address)
	ip link set ib0 address "${address::36}02:00:00:00:00:00:00:07" netns face
	ip -n face address add "${ip[face,4]}/24" dev ib0
	expect_unchanged standin_state "$IPOIB_KO"

	modules_copy
	modules_install
	expect_unchanged standin_state
}

ktap_run \
	stacked_devices_and_nexthops_come_back \
	guests_of_open_vswitch_come_back \
	ethernet_bond_gets_its_ports_back \
	bond_and_children_of_the_infiniband_face_come_back \
	module_in_stocks_place_and_an_alias_guid_come_back \
	nothing_leaked_or_broke_a_rule
