#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# lab-part: slow
#
# balance-tlb and balance-alb bonds of two ports. The same hosts exist a second time on veth,
# as the control, with "veth" in front of their names.
#
#		       +-- ib0 (secondary) --+-- s (stock)
#	g - br0 - bond0			     |
#		       +-- ib1 (primary) ----+-- o (ours)
#
# The bond gives data to its least loaded port, and of equals to the first. That is ib0.

# shellcheck source=tests/lib/ctl.sh
. "${0%/*}/../../lib/ctl.sh"

setup()
{
	local host n=1

	subnet_up ports=2 plain plain
	modprobe bonding max_bonds=0
	host_add s stock 1 2
	host_add o ours 2 3
	host_add h ours 0/1
	host_add_port h ib1 ours 0/2
	host_wait s o

	for host in switch veth{h,s,o}; do
		ip netns add "$host"
		defer ip netns del "$host"
	done
	ip -n switch -batch - <<-EOF
		link add br0 up type bridge mcast_snooping 0
		link add cable0 up master br0 type veth peer netns vethh name ib0
		link add cable1 up master br0 type veth peer netns vethh name ib1
		link add cable2 up master br0 type veth peer netns veths name ib0
		link add cable3 up master br0 type veth peer netns vetho name ib0
	EOF
	for host in veth{s,o}; do
		n=$((n + 1))
		device_up "$host" ib0 192.0.2.$n/24 2001:db8::$n/64
	done
}

on_failure()
{
	ctl_dump
	in_host h ethtool -S ib1 | grep -v ': 0$' | xargs
	ip -n "${h-h}" -brief link
}

# bond_up MODE ours|veth: sets h, s and o to the hosts' names.
bond_up()
{
	h=${2#ours}h s=${2#ours}s o=${2#ours}o
	device_add "$h" bond0 type bond mode "$1" miimon 100
	ip -n "$h" -batch - <<-EOF
		link set ib0 down master bond0
		link set ib1 down master bond0
		link set bond0 up
	EOF
	wait_for 20 prints 'mii_status UP.*mii_status UP' ip -n "$h" -d link show master bond0
	ip -n "$h" link set bond0 type bond active_slave ib1
	forget_neighbours "$s" "$o"
}

bridge_up()
{
	device_add "$h" br0 address 02:00:00:00:00:01 type bridge mcast_snooping 0
	ip -n "$h" link set bond0 master br0
	device_up "$h" br0 192.0.2.1/24 2001:db8::1/64
	bridged_tenant_add g "$h" 02:00:00:00:00:11 192.0.2.11/24 2001:db8::11/64
}

# loses_nothing FROM ADDRESS [PING_OPTION...]
loses_nothing()
{
	prints ' 3 received, 0%' in_host "$1" ping -nq -c 3 -i 0.05 -w $((3 * KTAP_SLOWDOWN)) \
		"${@:3}" "$2"
}

# port_count PORT rx|tx: its packets.
port_count()
{
	ip netns exec "$h" cat "/sys/class/net/$1/statistics/$2_packets"
}

expect_no_warning()
{
	[[ $h == h ]] || return 0
	not status_shows h warning
	not status_shows o warning
}

# balance-alb sends ARP requests through its ports in turn, so each peer has several addresses.
host_resolves_every_address()
{
	local address n

	bond_up "$@"
	for n in 1 2 3 4; do
		ip -n "$s" address add "192.0.2.10$n/32" dev ib0
		defer ip -n "$s" address del "192.0.2.10$n/32" dev ib0
		ip -n "$o" address add "192.0.2.11$n/32" dev ib0
		defer ip -n "$o" address del "192.0.2.11$n/32" dev ib0
	done
	device_up "$h" bond0 192.0.2.1/24 2001:db8::1/64
	for address in 192.0.2.{101..104} 192.0.2.{111..114} 2001:db8::{2,3}; do
		wait_for 3 loses_nothing "$h" "$address"
	done
	expect_no_warning
}

# is_drawn PEER: it asks as a new client, for which the bond takes its next port. True if that is
# the secondary one, and the pings arrive there.
is_drawn()
{
	local before

	client=$((client + 1))
	ip -n "$1" -batch - <<-EOF
		address add 192.0.2.$client/32 dev ib0
		neighbour flush dev ib0
	EOF
	defer ip -n "$1" address del 192.0.2.$client/32 dev ib0
	before=$(port_count ib0 rx)
	loses_nothing "$1" 192.0.2.1 -I 192.0.2.$client && (($(port_count ib0 rx) >= before + 3)) &&
		prints "lladdr (${secondary[$1]}) " ip -n "$1" neighbour show 192.0.2.1
}

# The site's file may bind the host's address to the bond's MAC, which is not the secondary's.
alb_receives_on_its_secondary_port()
{
	# Each case has addresses of its own, or they would seem to be duplicates.
	local client=$((80 + 40 * $#)) mac peer where
	local -A secondary

	bond_up balance-alb "$1"
	mac=$(host_get "$h" address)
	secondary=(["$o"]=$mac ["$s"]="$mac|[0-9a-f:]{56}:01")
	mac=$(ip netns exec "$h" cat /sys/class/net/bond0/address)
	if [[ ${2-} ]]; then
		for where in 'h ib0' 'h ib1' 'o ib0'; do
			ctl "${where% *}" guest add "${where#* }" 192.0.2.1 "$mac"
			defer ctl "${where% *}" guest flush "${where#* }" --all
		done
	fi
	device_up "$h" bond0 192.0.2.1/24
	for peer in "$s" "$o" "$s" "$o"; do
		wait_for 20 is_drawn "$peer"
		ip -n "$h" neighbour flush dev bond0
		wait_for 3 loses_nothing "$h" 192.0.2.2
	done
	expect_no_warning
}

expect_guest_and_host_answer()
{
	local address

	for address in 192.0.2.{11,1} 2001:db8::{11,1}; do
		wait_for 5 loses_nothing "$s" "$address"
		wait_for 5 loses_nothing "$o" "$address"
	done
}

guest_sends_by_the_secondary_port_and_outlives_the_primary()
{
	local before

	bond_up "$@"
	bridge_up
	before=$(port_count ib0 tx)
	expect_guest_and_host_answer
	expect_ge $(($(port_count ib0 tx) - before)) 3 "what the secondary port has sent"
	spawn_in g socat -u 'UDP6-RECV:5203,ipv6-join-group=[ff05::1:3]:eth0' /dev/null
	wait_for 10 prints 'from 2001:db8::11:' in_host "$s" ping -nLc 1 -W "$PING_WAIT" -I ib0 ff05::1:3

	ip -n "$h" link set bond0 type bond active_slave ib0
	expect_guest_and_host_answer
	if [[ $2 == ours ]]; then
		defer port_link 0/1 up
		port_link 0/1 down
	else
		defer ip -n switch link set cable0 up
		ip -n switch link set cable0 down
	fi
	expect_guest_and_host_answer
	expect_no_warning
}

# In balance-tlb nothing comes back to the secondary port, so it would forget every MAC.
secondary_port_floods_nothing_that_the_primary_knows()
{
	local flooded sent

	bond_up balance-tlb ours
	device_up h bond0 192.0.2.1/24
	ctl h set ib0 ageing 1
	defer ctl h set ib0 ageing 300
	wait_for 5 loses_nothing h 192.0.2.3
	flooded=$(counter -n h ib0 tx_flooded)
	sent=$(port_count ib0 tx)
	prints ' 0% packet loss' in_host h ping -nq -c 25 -i 0.2 -w $((20 * KTAP_SLOWDOWN)) 192.0.2.3
	expect_ge $(($(port_count ib0 tx) - sent)) 3 "what the secondary port has sent"
	expect_eq "$(counter -n h ib0 tx_flooded)" "$flooded" "the secondary port's tx_flooded"
}

# The bond takes such ARP for its own, and sends every other one by ib0 with that port's MAC.
guest_that_names_the_bonds_mac_claims_nothing()
{
	local mac n

	bond_up balance-alb ours
	bridge_up
	ctl h set ib1 learning off
	defer ctl h set ib1 learning on
	mac=$(ip netns exec h cat /sys/class/net/bond0/address)
	ip -n g link property add dev eth0 altname ib0
	for n in 1 2 3 4; do
		in_host g "$TESTS_DIR/lib/forge.py" arp 02:00:00:00:00:11 "$mac" 198.51.100.$n
	done
	wait_for 5 loses_nothing o 192.0.2.1
	status_shows h 'refused claim: .* 198.51.100'
	not prints 198.51.100 ctl o guest list --all
}

alb_works_without_the_extension()
{
	local port

	for port in ib0 ib1; do
		ctl h set $port extension off
		defer ctl h set $port extension on
	done
	bond_up balance-alb ours
	bridge_up
	expect_guest_and_host_answer
}

status_of_mode()
{
	device_add h bond0 type bond mode "$1"
	ip -n h link set ib0 down master bond0
	not status_shows h bond-mode --json
	ip -n h link set ib1 down master bond0
	if [[ $2 == works ]]; then
		not status_shows h bond-mode --json
	else
		status_shows h '"bond-mode"' --json
		status_shows h "warning.*bond0 is in mode $1"
	fi
}

ktap_run \
	"host_resolves_every_address "balance-{alb,tlb}" "{veth,ours} \
	"alb_receives_on_its_secondary_port "{veth,ours,"ours static"} \
	"guest_sends_by_the_secondary_port_and_outlives_the_primary "balance-{alb,tlb}" "{veth,ours} \
	secondary_port_floods_nothing_that_the_primary_knows \
	alb_works_without_the_extension \
	guest_that_names_the_bonds_mac_claims_nothing \
	"status_of_mode "{active-backup,balance-tlb,balance-alb}" works" \
	"status_of_mode "{balance-rr,balance-xor,broadcast,802.3ad}" warns" \
	subnet_down
