#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# lab-cpus: 2
# lab-timeout: 9000
#
# Random events on soft-RoCE, six at a time, under traffic.
#
#	g (192.0.2.11) ----+
#	                   br0 -- ib0, node 1 ------- ib0, node 2 (.2 in both networks)
#	h (203.0.113.12) --+
#
# The events strike node 1. Node 2 routes between g and h, so every packet
# crosses the fabric twice.

# shellcheck source=tests/lib/rxe.sh
. "${0%/*}/../lib/rxe.sh"
# shellcheck source=tests/stress/lib/bursts.sh
. "${0%/*}/lib/bursts.sh"

HOSTS=(node)

setup()
{
	rxe_setup
	ip netns attach node $$
	defer ip netns del node
	ip link add br0 up type bridge
	defer ip link del br0
	add_guest g 11 192.0.2 2001:db8
	add_guest h 12 203.0.113 2001:db8:1
}

# add_guest NAME NUMBER IPV4_NETWORK IPV6_NETWORK
add_guest()
{
	ip netns add "$1"
	defer ip netns del "$1"
	ip link add "to_$1" up master br0 type veth peer name eth0 netns "$1"
	# A redirect would let the guests meet in the bridge.
	ip netns exec "$1" sysctl -qw net.ipv6.conf.eth0.accept_redirects=0 \
		net.ipv6.ip6frag_time=10
	ip -n "$1" -batch - <<-EOF
		address add $3.$2/24 dev eth0
		address add $4::$2/64 dev eth0 nodad
		link set eth0 up
		route add default via $3.2
		route add default via $4::2
	EOF
}

set_forwarding()
{
	sysctl -qw net.ipv4.ip_forward="$1" net.ipv6.conf.all.forwarding="$1"
}

start_router()
{
	start_driver
	set_forwarding 1
	ip address add 203.0.113.2/24 dev ib0
	ip address add 2001:db8:1::2/64 dev ib0 nodad
}

# ---- Settings ----

change_service_level()
{
	insist ipoibctl set ib0 service-level $((RANDOM % 8))
}

change_gid_family()
{
	pick ipv4 ipv6 auto auto auto
	insist ipoibctl set ib0 gid "$picked"
}

# vlan_comes_and_goes VID
vlan_comes_and_goes()
{
	busybox ip link add link ib0 name "vlan$1" type vlan id "$1" || return
	busybox ip link set "vlan$1" up || :
	pause
	busybox ip link del "vlan$1"
}

add_and_remove_vlan()
{
	insist vlan_comes_and_goes $((RANDOM % 2 + 5))
}

join_bridge()
{
	set_link node master br0 up
}

leave_and_join_bridge()
{
	set_link node nomaster
	pause
	join_bridge
}

# ---- The Ethernet port ----

flap_port()
{
	ip link set eth0 down
	pause
	ip link set eth0 up
}

change_port_mtu()
{
	pick 9000 1500 1500
	ip link set eth0 mtu "$picked"
}

renumber_port()
{
	ip -4 address flush dev eth0
	pause
	ip address add 198.51.100.$((RANDOM % 100 + 10))/24 dev eth0
}

flap_ipv6()
{
	echo 1 >/proc/sys/net/ipv6/conf/eth0/disable_ipv6
	pause
	echo 0 >/proc/sys/net/ipv6/conf/eth0/disable_ipv6
}

# ---- The cable ----

spoil_cable()
{
	pick 'loss 50%' 'loss 100%' 'duplicate 50%' 'corrupt 30%' 'delay 100ms 100ms'
	# shellcheck disable=SC2086 # several words
	tc qdisc add dev eth0 root netem $picked
	nap_tenths $((RANDOM % 5 + 1))
	tc qdisc del dev eth0 root
}

# ---- The interface's existence ----

remove_adapter()
{
	rdma link delete rxe0
	insist add_rxe
	join_bridge
}

reload_module()
{
	remove_module
	load_driver
	join_bridge
}

# ---- The storm ----

SETTINGS=(down_and_up change_{mode,extension,mtu,rings,queues,service_level,gid_family}
	  add_and_remove_vlan leave_and_join_bridge)
FABRIC=(flap_port change_port_mtu renumber_port flap_ipv6)
EXISTENCE=(remove_adapter reload_module)
FAULTS=(spoil_cable)

calm()
{
	ip link set eth0 mtu 1500
	ip -4 address flush dev eth0
	ipoibctl set ib0 gid auto
	join_bridge
}

# Only the RDMA core's own QP may be left, and none of the fabric's groups.
holds_nothing()
{
	has_qps UD 0 && has_qps RC 0 && not prints 'ff12:|239\.' ip maddress show dev eth0
}

traffic_survives_random_events()
{
	defer both renew_rxe
	defer both unload_driver
	defer peer set_forwarding 0
	peer start_router
	load_driver
	calm
	bursts_start node
	flows_start 2 g,h,203.0.113.12 h,g,2001:db8::11
	weather_storms peer attribute_is carrier 1
	both unload_driver
	both holds_nothing
}

ktap_run traffic_survives_random_events
