#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# lab-cpus: 2
# lab-timeout: 3000
#
# Random events on ports that have both faces, under traffic. After each round, NFS/RDMA
# must cross the InfiniBand face while a bridged guest talks through the Ethernet one.
#
#	g (.11) -- br0 -- e (ours)  a (ib, .1)	b (ib, .2)	c (stock, .3)
#	                  swib0	    swib0, engine	swib1, no SRQ	swib2

# shellcheck source=tests/stress/lib/stress.sh
. "${0%/*}/lib/stress.sh"
# shellcheck source=tests/stress/lib/fabric.sh
. "${0%/*}/lib/fabric.sh"
# shellcheck source=tests/lib/rdma.sh
. "$TESTS_DIR/lib/rdma.sh"

HOSTS=(a b)
declare -A ADAPTER=([a]=0 [b]=1) VARIANT=([a]='vectors=2,enhanced=ours' [b]='nosrq,offload,dma')

setup()
{
	rdma_setup
	subnet_up "${VARIANT[a]}" "${VARIANT[b]}" plain
	host_add a ib 0 1
	host_add b ib 1 2
	host_add c stock 2 3
	host_add e ours 0
	host_mode c connected
	ip netns add g
	defer ip netns del g
	ip -n e link add guest type veth peer name eth0 netns g address $GUEST_MAC
	ip -n e link add br0 up type bridge
	ip -n e link set guest master br0 up
	guest_address
	# After a minute, a fragment that waits for a lost one would look like a leaked page.
	for host in a b c g; do
		in_host $host sysctl -qw net.ipv6.ip6frag_time=10 net.ipv6.conf.all.keep_addr_on_down=1
	done
}

# ---- Children: another lane may have made or removed the same one ----

tell_parent()
{
	ip netns exec "$1" sh -c "echo $3 >/sys/class/net/ib0/$2" 2>/dev/null || :
}

add_child()
{
	pick 0x8005 0x8006
	tell_parent "$1" create_child "$picked"
	ip -n "$1" link set "ib0.${picked#0x}" up 2>/dev/null || :
}

remove_child()
{
	pick 0x8005 0x8006
	if ((RANDOM % 2)); then
		tell_parent "$1" delete_child "$picked"
	else
		ip -n "$1" link del "ib0.${picked#0x}" 2>/dev/null || :
	fi
}

# ---- The interface's existence ----

bridge_guest()
{
	ip -n e link set ib0 master br0 up
}

reattach()
{
	host_attach "$1"
	[[ $1 != a ]] || { host_attach e && bridge_guest; }
}

remove_adapter()
{
	adapter_remove "${ADAPTER[$1]}"
	adapter_add "${ADAPTER[$1]}" "${VARIANT[$1]}"
	reattach "$1"
}

# RDMA CM asks the drivers in the order of their loading.
reload_modules()
{
	remove_module
	driver_unload stock
	reattach a
	reattach b
	host_attach c
	host_mode c connected
}

# ---- The storm ----

SETTINGS=(down_and_up change_{mode,extension,mtu,rings,queues} {add,add,remove}_child)
EXISTENCE=(remove_adapter remove_adapter reload_modules)

calm()
{
	sm_set_partitions "$SUBNET_PARTITIONS"
}

rdma_works_beside_the_guest()
{
	nfs_serve b
	expect_nfs a 0 192.0.2.2
	flows_advance 60
	subnet_check
}

traffic_survives_random_events()
{
	bridge_guest
	flows_start 2 g,b,192.0.2.2 a,g,2001:db8::11 a,b,192.0.2.2 c,a,192.0.2.1 b,c,2001:db8::3
	weather_storms scoped rdma_works_beside_the_guest
}

ktap_run traffic_survives_random_events subnet_down
