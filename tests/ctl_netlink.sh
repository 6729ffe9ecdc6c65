#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The netlink interface trusts no program to have checked a request.
#
#	a (ours) ------- b (stock)

# shellcheck source=tests/lib/ctl.sh
. "${0%/*}/lib/ctl.sh"

IP=c000020a
MAC=020000000a0b

setup()
{
	subnet_up plain plain
	host_add a ours 0 1
	host_add b stock 1 2
	host_wait a b
	expect_reachable 20 a b
}

on_failure()
{
	ctl_dump
}

genl()
{
	in_host a "$TESTS_DIR/lib/genl.py" "$@"
}

# expect_answers, with lines of "REQUEST | REGEX" as input.
expect_answers()
{
	local -a lines answers
	local i

	mapfile -t lines
	mapfile -t answers < <(printf '%s\n' "${lines[@]%% | *}" | genl)
	for i in "${!lines[@]}"; do
		expect_match "${answers[i]-}" "^${lines[i]#* | }" "the answer to ${lines[i]%% | *}"
	done
}

has_static_bindings()
{
	prints '"static":true' ctl a --json guest list
}

bad_setting_is_refused_with_the_good_ones_beside_it()
{
	local before

	before=$(ctl a set)
	expect_answers <<-EOF
		PORT_SET LEARNING=B:0 MAX_BINDINGS=I:0 | ERANGE The limit of bindings
		PORT_SET LEARNING=B:0 MAX_BINDINGS=I:1048577 | ERANGE The limit of bindings
		PORT_SET LEARNING=B:0 AGEING=I:86401 | ERANGE The ageing time
		PORT_SET LEARNING=B:0 IDLE_TIMEOUT=I:0 | ERANGE The idle time-out
		PORT_SET LEARNING=B:0 MODE=B:2 | ERANGE
		PORT_SET LEARNING=B:0 AGEING=H:5 | EINVAL invalid attribute length
		PORT_SET LEARNING=B:0 IFINDEX=I:1 | ENODEV Not an ipoib_eth interface
		LINK_SET VLAN=H:0 | EINVAL A P_Key other than
		LINK_SET PKEY=H:0x8000 | EINVAL A P_Key other than
		LINK_SET VLAN=H:4095 PKEY=H:5 | ERANGE
	EOF
	expect_eq "$(ctl a set)" "$before"
}

bad_binding_is_refused()
{
	local add="BINDING_ADD ENTRY.IP=$IP" owner="BINDING_ADD ENTRY.MAC=$MAC" peer

	peer=$(member "$(ctl a --json peers)" mac)
	expect_answers <<-EOF
		$owner | EINVAL An IPv4 or IPv6 address
		$owner ENTRY.IP=c00002 | EINVAL An IPv4 or IPv6 address
		$owner ENTRY.IP=00000000000000000000ffff$IP | EINVAL An IPv4 or IPv6 address
		$owner ENTRY.IP=e0000001 | EINVAL No guest can have this address
		$owner ENTRY.IP=$IP ENTRY.PREFIX_LEN=B:33 | EINVAL The prefix is longer
		$owner ENTRY.IP=$IP ENTRY.PREFIX_LEN=B:24 | EINVAL The address has bits set
		$add | EINVAL A binding needs a MAC or a via
		$add ENTRY.MAC=$MAC ENTRY.VIA=c0000201 | EINVAL A binding needs a MAC or a via
		$add ENTRY.MAC=ffffffffffff | EINVAL No guest can have this MAC
		$add ENTRY.MAC=${peer//:/} | EADDRINUSE This MAC stands for a node
		$add ENTRY.VIA=00000000 | EINVAL No guest can have this via address
		$add ENTRY.VIA=c0 | EINVAL No guest can have this via address
		BINDING_DEL IP=$IP VLAN=H:77 | ENOENT There is no such binding
	EOF
	not has_static_bindings
}

resolve_says_why_it_cannot()
{
	defer ctl a guest flush --all
	expect_answers <<-EOF
		RESOLVE | EINVAL An IPv4 or IPv6 address
		RESOLVE IP=ffffffff | EINVAL No host has this address
		RESOLVE IP=$IP VLAN=H:77 | ENETDOWN The link is down
		BINDING_ADD ENTRY.IP=$IP ENTRY.MAC=$MAC | OK
		RESOLVE IP=$IP | EADDRINUSE This address is on this host
	EOF
}

flush_of_one_vlan_leaves_the_others()
{
	defer ctl a guest flush --all
	expect_answers <<-EOF
		BINDING_ADD ENTRY.IP=$IP ENTRY.MAC=$MAC | OK
		BINDING_ADD ENTRY.IP=$IP ENTRY.MAC=$MAC VLAN=H:5 | OK
		BINDING_FLUSH VLAN=H:5 STATIC= | OK
		BINDING_DEL IP=$IP VLAN=H:5 | ENOENT
		BINDING_DEL IP=$IP | OK
	EOF
}

random_requests_leave_it_working()
{
	expect_match "$(genl 1500)" 'EINVAL .*ENOENT .*OK' "the list of answers"
	has_static_bindings
	ctl a guest flush --all
	not has_static_bindings
	expect_reachable 20 a b
}

ktap_run \
	bad_setting_is_refused_with_the_good_ones_beside_it \
	bad_binding_is_refused \
	resolve_says_why_it_cannot \
	flush_of_one_vlan_leaves_the_others \
	random_requests_leave_it_working \
	subnet_down
