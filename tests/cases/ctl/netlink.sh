#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# lab-part: slow
# lab-ci: no
#
# The netlink interface trusts no program to have checked a request.
#
#	a (ours) ------- b (stock)

# shellcheck source=tests/lib/ctl.sh
. "${0%/*}/../../lib/ctl.sh"

IP=c000020a
PEER_IP=c0000202
MAC=020000000a0b

setup()
{
	require_commands setpriv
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

is_accepted()
{
	prints ^OK genl <<<"$1"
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
		$add ENTRY.MAC=$MAC ENTRY.STRICT= HINT= | EINVAL A hint cannot be strict
		TRACE | EINVAL A trace needs
		TRACE IP=$IP MAC=$MAC | EINVAL A trace needs
		TRACE IP=c0 | EINVAL An IPv4 or IPv6 address
		TRACE MAC=0200 | ERANGE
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
		RESOLVE IP=$IP | EAGAIN
		RESOLVE IP=c0000201 | EADDRINUSE This address is on this host
	EOF
}

# udp_packet LENGTH [STATED_LENGTH]: from a to b's discard port.
udp_packet()
{
	printf '4500%04x0000000040110000c0000201%s00090009%04x0000%0*d' "${2:-$1}" $PEER_IP \
		$(($1 - 20)) $((($1 - 28) * 2)) 0
}

probe_says_why_it_cannot()
{
	local probe="PROBE IP=$PEER_IP WAY=B" a=20010db8000000000000000000000001 solicitation

	solicitation=6000000000183aff$a${a%1}28700000000000000${a%1}2
	ctl a resolve 192.0.2.2
	adapter_zero 0 longest_ud
	expect_answers <<-EOF
		PROBE IP=$PEER_IP | EINVAL A probe needs a way
		PROBE WAY=B:0 | EINVAL An IPv4 or IPv6 address
		PROBE WAY=B:0 IP=ffffffff | EINVAL No host has this address
		PROBE WAY=B:0 IP=$IP | EAGAIN
		$probe:3 | ERANGE
		$probe:0 VLAN=H:77 | ENETDOWN The link is down
		$probe:0 PACKET= | ERANGE
		$probe:0 PACKET=45000014 | ERANGE
		$probe:0 PACKET=$(printf %080d 0) | EINVAL A probe must be one whole, plain IP packet
		$probe:0 PACKET=$(udp_packet 1000 1001) | EINVAL A probe must be one whole
		$probe:0 PACKET=$(udp_packet 1000 999) | EINVAL A probe must be one whole
		$probe:0 PACKET=$solicitation | EINVAL A probe must be one whole
		$probe:0 PACKET=$(udp_packet 2045) | EMSGSIZE The packet does not fit
		$probe:2 PACKET=$(udp_packet 2045) | EMSGSIZE The packet does not fit
	EOF
	expect_le "$(adapter_counter 0 longest_ud)" 999 'the longest datagram'
	expect_answers <<<"$probe:0 PACKET=$(udp_packet 2044) | OK"
	wait_for 5 adapter_counter_is 0 longest_ud -eq 2048
}

probe_by_connection_says_why_it_cannot()
{
	local probe="PROBE IP=$PEER_IP WAY=B:1"

	wait_for 20 is_accepted "$probe"
	expect_answers <<<"$probe PACKET=$(udp_packet 65521) | EMSGSIZE The packet does not fit"
	defer ctl a set mode connected
	ctl a set mode datagram
	wait_for 20 answers a b 4
	expect_answers <<<"$probe | (EOPNOTSUPP|ENOTSUP) This end or the peer is in datagram mode"
}

probe_needs_cap_net_admin()
{
	prints '^EPERM' in_host a setpriv --bounding-set -net_admin "$TESTS_DIR/lib/genl.py" \
		<<<"PROBE IP=$PEER_IP WAY=B:0"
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
	probe_says_why_it_cannot \
	probe_by_connection_says_why_it_cannot \
	probe_needs_cap_net_admin \
	flush_of_one_vlan_leaves_the_others \
	random_requests_leave_it_working \
	subnet_down
