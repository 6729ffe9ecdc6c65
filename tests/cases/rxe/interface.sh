#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The interface on a RoCE port. The rest is in ib/interface.sh, and the topology is in
# tests/lib/rxe.sh.

# shellcheck source=tests/lib/rxe.sh
. "${0%/*}/../../lib/rxe.sh"

setup()
{
	rxe_setup
}

before_each()
{
	defer unload_driver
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
	interface_works_in_another_namespace_and_returns \
	datagram_mode_limits_the_mtu_while_it_lasts
