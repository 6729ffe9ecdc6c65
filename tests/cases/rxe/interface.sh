#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The interface's names, settings and refusals. The topology is in tests/lib/rxe.sh.

# shellcheck source=tests/lib/rxe.sh
. "${0%/*}/../../lib/rxe.sh"

setup()
{
	require_commands jq
	rxe_setup
}

before_each()
{
	defer unload_driver
}

add_second_port()
{
	ip link add cable0 up type dummy
	defer ip link del cable0
	rdma link add rxe1 type rxe netdev cable0
}

# Each of the driver's interfaces as NAME=DEVICE.
interfaces()
{
	query '[.[] | "\(.interface)=\(.device)"] | sort | join(" ")' status
}

new_interface_is_ethernet_and_names_its_port()
{
	load_driver
	expect_eq "$(attribute type)" 1 "the hardware type"
	expect_match "$(attribute address)" '^.[26ae](:..){5}$' "the locally administered MAC"
	expect_eq "$(attribute mode)" connected "the mode"
	expect_eq "$(attribute pkey)" 0xffff "the P_Key"
	expect_match "$(ethtool -i ib0)" 'driver: ipoib_eth.*bus-info: rxe0/1' "ethtool -i"
	expect_match "$(ethtool -k ib0)" 'scatter-gather: on.*generic-receive-offload: on' "ethtool -k"
}

no_qp_exists_before_the_first_up()
{
	load_driver
	has_qps UD 0
	not prints . rdma resource show srq
	ip link set ib0 up
	wait_for 10 has_qps UD 1
}

qpn_survives_down_and_up()
{
	local qpn

	start_nodes
	connect_nodes
	qpn=$(link_field qpn)
	ip link set ib0 down
	wait_for 5 has_qps RC 0
	not peer answers 192.0.2.1

	ip address flush dev ib0
	raise_interface
	wait_for_link ib0
	expect_eq "$(link_field qpn)" "$qpn" "the QPN"
	both wait_for 5 peer_answers
}

every_port_gets_the_first_free_name()
{
	ip link add ib0 type dummy
	defer ip link del ib0
	load_driver
	add_second_port
	expect_eq "$(interfaces)" 'ib1=rxe0 ib2=rxe1' "the list of interfaces"
}

ifname_parameter_sets_the_name()
{
	load_driver ifname=fabric%d
	expect_eq "$(interfaces)" fabric0=rxe0 "the list of interfaces"
}

ports_parameter_picks_ports()
{
	add_second_port
	load_driver ports=rxe1/1,rxe0/2,rxe/1,rxe00/1
	expect_eq "$(interfaces)" ib0=rxe1 "the list of interfaces"
}

bad_parameter_is_refused_with_a_reason()
{
	dmesg --clear
	expect_refusal 'Invalid' load_driver "$1"
	expect_match "$(dmesg)" "ipoib_eth.*${1%=*}" "the log"
	test ! -e /sys/module/ipoib_eth
}

interface_works_in_another_namespace_and_returns()
{
	start_nodes
	ip netns add elsewhere
	defer ip netns del elsewhere
	ip link set ib0 netns elsewhere
	ip -n elsewhere address add 192.0.2.1/24 dev ib0
	ip -n elsewhere link set ib0 up
	peer wait_for 10 answers 192.0.2.1
	peer wait_for 10 earns_connection
	wait_for 10 prints 'out +established' ip netns exec elsewhere ipoibctl connections ib0

	ip netns del elsewhere
	wait_for 10 test -e /sys/class/net/ib0
	raise_interface
	both wait_for 10 peer_answers
}

# The peer learns of it, although the wire has no place for a MAC.
user_set_mac_works()
{
	start_nodes extension "$1"
	expect_peer_pings
	ip link set ib0 address 02:00:00:12:34:56
	both wait_for 5 peer_answers
}

settings()
{
	ipoibctl set ib0
	attribute mode
	attribute mtu
	ethtool -g ib0
}

refused_setting_says_why_and_changes_nothing()
{
	local before

	start_driver
	wait_for_link ib0
	before=$(settings)
	expect_refusal 'greater than device maximum' ip link set ib0 mtu 65521
	expect_refusal 'Invalid argument' set_mode reliable
	expect_refusal 'service-level|range' ipoibctl set ib0 extension off service-level 8
	expect_refusal 'idle-timeout|range' ipoibctl set ib0 mode datagram idle-timeout 0
	expect_refusal 128 ethtool -G ib0 tx 1
	expect_refusal 'not permitted|CAP_NET_ADMIN' \
		setpriv --bounding-set -net_admin ipoibctl set ib0 extension off
	expect_eq "$(settings)" "$before" "the list of settings"
}

datagram_mode_limits_the_mtu_while_it_lasts()
{
	start_driver
	wait_for_link ib0
	ip link set ib0 mtu 65520
	set_mode datagram
	wait_for 5 attribute_is mtu 1500
	expect_refusal 'maximum|datagram' ip link set ib0 mtu 9000
	set_mode connected
	wait_for 5 attribute_is mtu 65520
}

ktap_run \
	new_interface_is_ethernet_and_names_its_port \
	no_qp_exists_before_the_first_up \
	qpn_survives_down_and_up \
	every_port_gets_the_first_free_name \
	ifname_parameter_sets_the_name \
	ports_parameter_picks_ports \
	"bad_parameter_is_refused_with_a_reason "{ifname=a/b,ports=rxe0} \
	interface_works_in_another_namespace_and_returns \
	"user_set_mac_works "{off,on} \
	refused_setting_says_why_and_changes_nothing \
	datagram_mode_limits_the_mtu_while_it_lasts
