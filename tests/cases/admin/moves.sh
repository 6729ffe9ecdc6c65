#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# An address that the host moves or gives up is no duplicate. One that two machines have is.

# shellcheck source=tests/lib/guest.sh
. "${0%/*}/../../lib/guest.sh"

setup()
{
	require_commands arping
	hosts_up stock ext1 ext2
}

# take_over NODE ADDRESS HOST...: it claims the address, and these hosts count a conflict.
take_over()
{
	local -A before
	local host

	for host in "${@:3}"; do
		before[$host]=$(count "$host" binding_conflicts)
	done
	send_arp "$1" "$2"
	for host in "${@:3}"; do
		wait_for 5 count_passes "$host" binding_conflicts "${before[$host]}"
	done
}

send_arp()
{
	in_host "$1" arping -q -U -c 1 -I "${dev[$1]}" "$2"
}

# As when ib0 enters a bridge, or a bridge takes the MAC of a new port.
host_changes_its_mac()
{
	local n

	defer ip -n ext1 link set br0 address "${mac[ext1]}"
	reach ext2 ext1
	for n in 1 2; do
		ip -n ext1 link set br0 address 02:00:00:00:01:0$n
		take_over ext1 "${ip[ext1,4]}" ext1 ext2
	done
	not warns ext1 duplicate-ip
	not warns ext2 duplicate-ip
}

host_gives_an_address_up()
{
	local heir=$1 address=192.0.2.$2

	guest_add vm ext1
	ip -n ext1 address add "$address/32" dev br0
	send_arp ext1 "$address"
	wait_for 5 is_bound ext1 "$address"
	ip -n ext1 address del "$address/32" dev br0
	address_add "$heir" "$address/32"
	take_over "$heir" "$address" ext1
	not warns ext1 duplicate-ip
}

# The warning stays for a minute, so each host can show it once.
address_in_use_is_a_duplicate()
{
	local host=$1 owner=$2 taker=$3

	guest_add vm "$host"
	guest_add vm2 "$host"
	send_arp "$owner" "${ip[$owner,4]}"
	wait_for 5 is_bound "$host" "${ip[$owner,4]}"
	not warns "$host" duplicate-ip
	address_add "$taker" "${ip[$owner,4]}/32"
	take_over "$taker" "${ip[$owner,4]}" "$host"
	wait_for 5 warns "$host" duplicate-ip
}

ktap_run \
	host_changes_its_mac \
	"host_gives_an_address_up "{"vm 201","stock 202"} \
	"address_in_use_is_a_duplicate "{"ext1 vm vm2","ext2 ext2 stock"} \
	nothing_leaked_or_broke_a_rule
