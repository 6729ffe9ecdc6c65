#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The Ethernet interface's names, settings and refusals. Each case loads the driver anew.

# shellcheck source=tests/lib/ctl.sh
. "${0%/*}/../../lib/ctl.sh"

setup()
{
	require_commands jq rdma
	subnet_up plain plain
}

before_each()
{
	defer unload_driver
}

on_failure()
{
	ctl_dump
}

hosts_add()
{
	host_add a ours 0 1
	host_add b ours 1 2
	host_wait a b
}

# Each of the driver's interfaces as NAME=DEVICE. "status" fails while a link is down.
interfaces()
{
	{ ipoibctl --json status || :; } | jq -r '[.[] | "\(.interface)=\(.device)"] | sort | join(" ")'
}

# As the RDMA core counts them.
has_ud_qps()
{
	(($(rdma resource show qp | grep -c ' type UD ') == $1))
}

no_qp_exists_before_the_first_up()
{
	load_driver ports=swib0/1
	has_ud_qps 0
	not prints . rdma resource show srq
	ip link set ib0 up
	wait_for 10 has_ud_qps 1
}

qpn_survives_down_and_up()
{
	local qpn

	hosts_add
	wait_for 10 sends_by_rc a b
	wait_for 10 sends_by_rc b a
	qpn=$(host_qpn a)
	ip -n a link set ib0 down
	wait_for 5 adapter_counter_is 0 rc_qps -eq 0
	not answers b a 4

	ip -n a address flush dev ib0
	device_up a ib0 192.0.2.1/24 2001:db8::1/64
	host_wait a
	expect_eq "$(host_qpn a)" "$qpn" "the QPN"
	expect_reachable 5 a b
}

every_port_gets_the_first_free_name()
{
	ip link add ib0 type dummy
	defer ip link del ib0
	load_driver ports=swib0/1,swib2/1
	adapter_plug 2 plain
	expect_eq "$(interfaces)" 'ib1=swib0 ib2=swib2' "the list of interfaces"
}

ifname_parameter_sets_the_name()
{
	load_driver ifname=fabric%d ports=swib0/1
	expect_eq "$(interfaces)" fabric0=swib0 "the list of interfaces"
}

ports_parameter_picks_ports()
{
	load_driver ports=swib1/1,swib0/2,swib/1,swib00/1
	expect_eq "$(interfaces)" ib0=swib1 "the list of interfaces"
}

bad_parameter_is_refused_with_a_reason()
{
	log_mark
	expect_refusal 'Invalid' load_driver "$1"
	expect_match "$(log_lines ipoib_eth)" "ipoib_eth.*${1%=*}" "the log"
	test ! -e /sys/module/ipoib_eth
}

# The peer learns of it, although the wire has no place for a MAC.
user_set_mac_works()
{
	hosts_add
	host_set a extension "$1"
	host_set b extension "$1"
	expect_reachable 10 a b
	ip -n a link set ib0 address 02:00:00:12:34:56
	expect_reachable 5 a b
}

settings()
{
	ctl a set ib0
	host_get a mode
	host_get a mtu
	in_host a ethtool -g ib0
}

refused_setting_says_why_and_changes_nothing()
{
	local before

	hosts_add
	before=$(settings)
	expect_refusal 'greater than device maximum' ip -n a link set ib0 mtu 65521
	expect_refusal 'Invalid argument' ip netns exec a bash -c 'echo reliable >/sys/class/net/ib0/mode'
	expect_refusal 'service-level|range' host_set a extension off service-level 8
	expect_refusal 'idle-timeout|range' host_set a mode datagram idle-timeout 0
	expect_refusal 128 in_host a ethtool -G ib0 tx 1
	expect_refusal 'not permitted|CAP_NET_ADMIN' \
		in_host a setpriv --bounding-set -net_admin ipoibctl set ib0 extension off
	expect_eq "$(settings)" "$before" "the list of settings"
}

ktap_run \
	no_qp_exists_before_the_first_up \
	qpn_survives_down_and_up \
	every_port_gets_the_first_free_name \
	ifname_parameter_sets_the_name \
	ports_parameter_picks_ports \
	"bad_parameter_is_refused_with_a_reason "{ifname=a/b,ports=swib0} \
	"user_set_mac_works "{off,on} \
	refused_setting_says_why_and_changes_nothing \
	subnet_down
