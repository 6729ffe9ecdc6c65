#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# lab-part: slow
#
# Between two of our nodes, connections and peers come, fail and go. Each case loads the driver anew.
#
#	a (swib0)	b (swib1)

# shellcheck source=tests/lib/ctl.sh
. "${0%/*}/../../lib/ctl.sh"

setup()
{
	require_commands arping socat
	subnet_up plain plain
}

before_each()
{
	defer unload_driver
	host_add a ours 0 1
	host_add b ours 1 2
	host_wait a b
}

on_failure()
{
	ctl_dump
}

both_set()
{
	host_set a "$@"
	host_set b "$@"
	host_wait a b
}

# both_have_rc_qps COUNT
both_have_rc_qps()
{
	adapter_counter_is 0 rc_qps -eq "$1" && adapter_counter_is 1 rc_qps -eq "$1"
}

connect_hosts()
{
	wait_for 10 sends_by_rc a b
	wait_for 10 sends_by_rc b a
}

sends_by_ud()
{
	local before

	before=$(host_counter a tx_rc_packets)
	answers a b 4 && not host_counted_more a tx_rc_packets "$before"
}

connection_opens_only_for_unicast_data()
{
	in_host a arping -f -w $((5 * KTAP_SLOWDOWN)) -I ib0 192.0.2.2
	both_have_rc_qps 0

	# As many as earn a connection. Nothing answers them.
	spawn_in b socat -u UDP-RECV:5000 /dev/null
	wait_for 10 is_listening -n b 5000
	in_host a socat -u -b 6 OPEN:/dev/zero,readbytes=24 UDP-SENDTO:192.0.2.2:5000
	wait_for 10 prints 'out +established' ctl a connections ib0
	both_have_rc_qps 1
	prints '^\[\{[^{]*"direction":"in"[^{]*}]$' ctl b --json connections ib0
	expect_eq "$(member "${BASH_REMATCH[0]}" ip)" 192.0.2.1 "the address of the peer's connection"
}

ud_carries_traffic_until_a_request_is_answered()
{
	adapter_fault 0 lose_cm $FOREVER
	expect_reachable 10 a b
	expect_pings a b 4 -M 'do' -s 1400
	expect_pings a b 6 -M 'do' -s 1400
	wait_for 10 prints 'out +connecting' ctl a connections ib0
	wait_for 2 sends_by_ud
	adapter_mend 0 lose_cm
	wait_for 40 sends_by_rc a b
}

ud_carries_traffic_when_a_connection_breaks()
{
	connect_hosts
	adapter_fault 0 lose_rc $FOREVER
	wait_for 20 sends_by_ud
	host_counted_more a conn_failed 0
	adapter_mend 0 lose_rc
	wait_for 40 sends_by_rc a b
}

idle_connections_close_and_reopen_on_demand()
{
	connect_hosts
	both_set idle-timeout 1
	wait_for 15 both_have_rc_qps 0
	expect_eq "$(host_counter a conn_failed)" 0 conn_failed
	both_set idle-timeout 60
	connect_hosts
}

mode_changes_while_up()
{
	connect_hosts
	host_mode a datagram
	expect_eq "$(host_get a mode)" datagram "the mode"
	wait_for 5 sends_by_ud
	host_mode a connected
	wait_for 10 sends_by_rc a b
}

has_no_peers()
{
	prints '^\[]$' ctl a --json peers ib0
}

silent_peer_ages_out()
{
	both_set idle-timeout 1 ageing 2
	expect_reachable 10 a b
	not has_no_peers
	host_detach b
	forget_neighbours a
	wait_for 20 has_no_peers
}

jumbo_ping_arrives_unfragmented()
{
	local family

	both_set extension "$1"
	host_mode a connected 65520
	host_mode b connected 65520
	expect_reachable 10 a b
	for family in 4 6; do
		expect_pings a b $family -M 'do' -s 65000
		expect_pings b a $family -M 'do' -s 65000
	done
	prints 'IpReasmReqds +0 ' in_host b nstat -asz IpReasmReqds
	expect_eq "$(host_counter a tx_fragmented) $(host_counter b tx_fragmented)" '0 0' tx_fragmented
}

address_is()
{
	prints "$1/64 scope global $2 *"$'\n' ip -n a -6 address show dev ib0
}

# Our own solicitation comes back from the fabric, and must not count as a rival's.
duplicate_address_detection_tells_free_from_taken()
{
	both_set mode "$1" extension "$2"
	wait_for 10 answers a b 6
	in_host a sysctl -qw net.ipv6.conf.{ib0.accept_dad=1,ib0.enhanced_dad=0,all.enhanced_dad=0}

	ip -n a address add 2001:db8::77/64 dev ib0
	ip -n a address add 2001:db8::2/64 dev ib0
	wait_for 10 address_is 2001:db8::2 'dadfailed tentative'
	wait_for 10 address_is 2001:db8::77 ''
}

ktap_run \
	connection_opens_only_for_unicast_data \
	ud_carries_traffic_until_a_request_is_answered \
	ud_carries_traffic_when_a_connection_breaks \
	idle_connections_close_and_reopen_on_demand \
	mode_changes_while_up \
	silent_peer_ages_out \
	"jumbo_ping_arrives_unfragmented "{off,on} \
	"duplicate_address_detection_tells_free_from_taken "{"datagram off","connected on"} \
	subnet_down
