#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# lab-part: slow
#
# NFS/RDMA and NVMe-oF find their peer by our addresses. Stock is the far end, and the control.
#
#	client		server		other
#	swib0		swib1, two ports	swib2

# shellcheck source=tests/lib/rdma.sh
. "${0%/*}/../../lib/rdma.sh"

SUBNET_PARTITIONS+=' Five=0x5, ipoib : ALL=full;'

setup()
{
	rdma_setup
	subnet_up plain dma,ports=2 plain
}

on_failure()
{
	ctl_dump
}

# drivers CLIENT SERVER: stock is loaded only if one of them is stock.
drivers()
{
	defer driver_unload ours
	defer driver_unload stock
	if [[ "$1 $2" == "ib ib" ]]; then
		load_driver face=infiniband
		[[ ! -d /sys/module/ib_ipoib ]] || fail "stock is loaded"
	elif [[ "$1 $2" == *ib* ]]; then
		driver_load ib
	fi
}

hosts()
{
	drivers "$@"
	host_add client "$1" 0 1
	host_add server "$2" 1 2
	host_wait client server
}

nfs_moves_data_intact()
{
	hosts "$@"
	nfs_serve server
	expect_nfs client 0 192.0.2.2
	expect_nfs client 0 2001:db8::2
}

# Both ends share the first namespace, so rules must keep their packets off the loopback.
nvme_moves_data_intact()
{
	local -a drivers=("$@")
	local end interface

	drivers "$@"
	ip rule add preference 100 lookup local
	defer ip rule del preference 100
	ip rule del preference 0
	defer ip rule add preference 0 lookup local
	for end in 0 1; do
		driver_load "${drivers[end]}"
		interface_find "${drivers[end]}" $end
		sysctl -qw "net.ipv4.conf.$interface."{accept_local,arp_ignore}=1
		device_up_here "$interface" 192.0.2.$((end + 1))/24
		ip route add 192.0.2.$((2 - end)) dev "$interface" table $((10 + end))
		ip rule add preference 10 iif lo from 192.0.2.$((end + 1)) lookup $((10 + end))
		defer ip rule del preference 10
	done
	wait_for 20 ping -nq -c 1 -W 1 -I 192.0.2.1 192.0.2.2
	expect_nvme 0 192.0.2.1 192.0.2.2
	expect_eq "$(adapter_counter 1 mrs)" 0 "the number of the target's regions"
}

device_up_here()
{
	ip address add "$2" dev "$1"
	ip link set "$1" up
	defer ip link set "$1" down
	wait_for 30 has_carrier "$1"
}

nfs_works_on_a_partition()
{
	local host n=0

	hosts "$@"
	for host in client server; do
		ip netns exec $host sh -c 'echo 0x8005 >/sys/class/net/ib0/create_child'
		# Stock makes it in the first namespace.
		[[ ! -e /sys/class/net/ib0.8005 ]] || ip link set ib0.8005 netns $host
		defer ip -n $host link del ib0.8005
		device_up $host ib0.8005 198.51.100.$((++n))/24 2001:db8:5::$n/64
	done
	nfs_serve server
	expect_nfs client 0 198.51.100.2
	expect_nfs client 0 2001:db8:5::2
}

# It has the GID and the P_Key of its parent, which is up too. Only the address tells them apart.
nfs_finds_a_container_on_its_parents_partition()
{
	hosts "$@"
	tenant_add container server 'link ib0 type ipoib' 192.0.2.9/24 2001:db8::9/64
	in_host container ip link set lo up
	nfs_serve container
	expect_nfs client 0 192.0.2.9
	expect_nfs client 0 2001:db8::9
}

nfs_follows_a_bond()
{
	modprobe bonding max_bonds=0
	drivers "$@"
	host_add client "$1" 0 1
	host_add server "$2" 1/1
	host_add_port server ib1 "$2" 1/2
	device_add server bond0 type bond mode active-backup miimon 100
	ip -n server -batch - <<<$'link set ib0 master bond0\nlink set ib1 master bond0'
	device_up server bond0 192.0.2.2/24 2001:db8::2/64
	wait_for 30 has_carrier -n server ib0
	wait_for 30 has_carrier -n server ib1
	wait_for 10 ip -n server link set bond0 type bond active_slave ib0

	nfs_serve server
	expect_nfs client 0 192.0.2.2
	port_link 1/1 down
	defer wait_for 30 port_is_active 1/1
	defer port_link 1/1 up
	wait_for 10 prints 'active_slave ib1' ip -n server -details link show bond0
	expect_nfs client 0 192.0.2.2
	expect_nfs client 0 2001:db8::2
}

PAIRS=("ib ib" "ib stock" "stock ib" "stock stock")

ktap_run \
	"${PAIRS[@]/#/nfs_moves_data_intact }" \
	"${PAIRS[@]/#/nvme_moves_data_intact }" \
	"nfs_works_on_a_partition "{"ib ib","ib stock","stock ib"} \
	"nfs_finds_a_container_on_its_parents_partition "{"ib ib","stock stock"} \
	"nfs_follows_a_bond "{"ib ib","stock ib","stock stock"} \
	subnet_down
