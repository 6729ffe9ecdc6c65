#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# lab-part: slow
# lab-ci: 6.1 7.3
#
# What needs a second machine, or a provider that we did not write. The rest is in
# ib/connection.sh, and the topology is in tests/lib/rxe.sh.

# shellcheck source=tests/lib/rxe.sh
. "${0%/*}/../../lib/rxe.sh"

setup()
{
	require_commands jq socat
	rxe_setup
}

# As many as earn a connection.
send_unanswered_datagrams()
{
	for _ in 1 2 3 4; do
		echo hello >"/dev/udp/192.0.2.$PEER/5000"
	done
}

# Leaves one connection, which is ours.
connect_one_way()
{
	peer_spawn socat -u UDP-RECV:5000 /dev/null
	peer wait_for 10 is_listening 5000
	send_unanswered_datagrams
	wait_for 10 is_connected
}

data_is_accepted_on_the_connection_that_we_opened()
{
	local echo_request='0800 0000 4500001c 00000000 4001f6dd c0000202 c0000201 0800f7ff 00000000'
	local echoes

	start_nodes extension off
	connect_one_way
	prints 'lqpn ([0-9]+) [^'$'\n'']*type RC [^'$'\n'']*rq-psn ([0-9]+)' rdma resource show qp
	echoes=$(snmp Icmp InEchos)
	inject rc "${BASH_REMATCH[1]}" "${BASH_REMATCH[2]}" "$echo_request"
	wait_for 5 prints "^$((echoes + 1))$" snmp Icmp InEchos
}

neighbour_macs()
{
	ip neighbour show dev ib0 | awk '/^(192|2001)/ { print $1, $3 }' | sort
}

traffic_resumes_after_the_peer_reloads()
{
	local macs own_mac qpn

	start_nodes mode "$1" extension "$2"
	expect_peer_pings
	[[ $1 == datagram ]] || both wait_for 10 earns_connection
	macs=$(neighbour_macs)
	own_mac=$(peer attribute address)
	qpn=$(peer link_field qpn)

	peer unload_driver
	peer start_driver mode "$1" extension "$2"
	peer wait_for_link ib0
	wait_for 5 peer_answers

	expect_ne "$(peer link_field qpn)" "$qpn" "the peer's QPN"
	expect_eq "$(peer attribute address)" "$own_mac" "the peer's MAC"
	expect_eq "$(neighbour_macs)" "$macs" "our neighbour table"
	ip neighbour flush dev ib0
	expect_peer_pings
	expect_eq "$(neighbour_macs)" "$macs" "our neighbour table, learnt afresh"
}

# iperf3 does not outlive its interface, so each round has its own.
unload_under_iperf()
{
	start_traffic
	rmmod ipoib_eth
}

rmmod_under_iperf_is_clean_20_times()
{
	local round

	start_nodes
	for round in {1..20}; do
		echo "round $round"
		scoped unload_under_iperf
		has_qps UD 0
		has_qps RC 0
		start_driver
		wait_for_link ib0
	done
	wait_for 5 peer_answers
}

ktap_run \
	data_is_accepted_on_the_connection_that_we_opened \
	"traffic_resumes_after_the_peer_reloads "{datagram,connected}" "{off,on} \
	rmmod_under_iperf_is_clean_20_times
