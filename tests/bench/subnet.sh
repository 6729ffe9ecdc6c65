#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Usage: subnet.sh SAMPLES MEASUREMENT...
#
# The measurements of queues, tables, recovery and memory, for bench.py. Each has new adapters,
# hosts and drivers. Traffic goes from a to b, or from guest_a to guest_b.
#
#	guest_a -- br0 -- [vxlan0] -- ib0  a		b  ib0 -- [vxlan0] -- br0 -- guest_b
#				       |		    |
#				       +------ switch ------+
#
# A NODE is DRIVER[:MODE[:MTU]]; what it leaves out stays at the driver's default.

# shellcheck source=tests/lib/subnet.sh
. "${0%/*}/../lib/subnet.sh"
# shellcheck source=tests/lib/crowd.sh
. "${0%/*}/../lib/crowd.sh"
# shellcheck source=tests/bench/traffic.sh
. "${0%/*}/traffic.sh"
# shellcheck source=tests/bench/crowds.sh
. "${0%/*}/crowds.sh"
# shellcheck source=tests/bench/queues.sh
. "${0%/*}/queues.sh"

# ---- Topologies ----

node_add()
{
	local driver mode mtu

	IFS=: read -r driver mode mtu <<<"$2"
	host_add "$1" "$driver" "$3" "$4"
	host_wait "$1"
	[[ ! $mode ]] || host_mode "$1" "$mode"
	[[ ! $mtu ]] || ip -n "$1" link set ib0 mtu "$mtu"
}

# Stock has no connected mode on an engine, so for that it gets a card without one.
card_of()
{
	case $1 in
	stock:connected*) echo connectx4 ;;
	stock*) card_for_stock connectx6 ;;
	*) card_for_ours connectx6 ;;
	esac
}

# cards_add NODE ADAPTER...
cards_add()
{
	local adapter

	for adapter in "${@:2}"; do
		adapter_plug "$adapter" "$(card_of "$1")"
	done
	for adapter in "${@:2}"; do
		wait_for 30 port_is_active "$adapter"
	done
}

# nodes_add NODE NODE
nodes_add()
{
	cards_add "$1" 0
	cards_add "$2" 1
	defer driver_unload ours
	defer driver_unload stock
	node_add a "$1" 0 1
	node_add b "$2" 1 2
	host_wait a b
}

# guest_add HOST N UPLINK
guest_add()
{
	namespace_add "guest_$1"
	ip -n "$1" -batch - <<-EOF
		link add br0 up type bridge
		link add veth0 up master br0 type veth peer name eth0 netns guest_$1
		link set $3 up master br0
	EOF
	ip -n "guest_$1" -batch - <<-EOF
		address add 198.51.100.$2/24 dev eth0
		link set eth0 up
	EOF
}

vxlan_add()
{
	ip -n a link add vxlan0 mtu 1500 type vxlan id 1 dstport 4789 remote 192.0.2.2 dev ib0
	ip -n b link add vxlan0 mtu 1500 type vxlan id 1 dstport 4789 remote 192.0.2.1 dev ib0
}

# Long enough for addresses, paths and connections to be in place.
warm_up()
{
	wait_for 30 reaches "$1" "$2"
	in_host "$1" ping -nq -c 4 -i 0.01 "$2" >/dev/null
	nap 3
	reaches "$1" "$2"
}

# ---- Traffic ----

# longest_gap FILE START END: in ms, between the answers that "ping -D" has logged.
longest_gap()
{
	awk -F '[][]' -v last="$2" -v end="$3" '
		function reach(time) {
			if (time - last > gap)
				gap = time - last
			last = time
		}
		/bytes from/ && $2 > last && $2 < end { reach($2) }
		END { reach(end); printf "%.1f\n", gap * 1000 }' "$1"
}

# ---- Tables ----

# Prints a datagram for each of BINDINGS addresses behind PEERS nodes of the crowd: an
# IPv6 header and nothing else, for an address that nobody has.
more_addresses()
{
	awk -v qpn="$1" -v peers="$2" -v bindings="$3" 'BEGIN {
		for (i = 0; i < bindings; i++)
			printf "%d 0x99 %d 0xffff 0xb1b - - 86dd00006000000000003b40" \
				"20010db80001%020x20010db80002%020x\n", 1001 + i % peers, qpn, i + 1, 1
	}'
}

# fill_tables HOST PORT PEERS BINDINGS: it has sent to each peer. The stack's own
# table is emptied again, since it is not the driver's cost.
fill_tables()
{
	scoped crowd_meets "$1" "$3"
	more_addresses "$(host_qpn "$1")" "$3" $(($4 - $3)) | port_inject "$2"
}

expect_tables()
{
	local status

	status=$(in_host "$1" ipoibctl --json status ib0)
	[[ $status =~ \"peers\":\ *([0-9]+) ]]
	expect_ge "${BASH_REMATCH[1]}" "$2" "the number of peers"
	[[ $status =~ \"bindings\":\ *([0-9]+) ]]
	expect_ge "${BASH_REMATCH[1]}" "$3" "the number of bindings"
}

# ---- Memory ----

# In KiB. Pages on the per-CPU lists are free, though MemFree leaves them out.
memory_outside_kernel()
{
	nap 3
	awk '/^(MemFree|Cached|AnonPages|SReclaimable):/ { sum += $2 }
	     $1 == "count:" { sum += 4 * $2 }
	     END { print sum }' /proc/meminfo /proc/zoneinfo
}

# host_memory NODE none|idle|talking: what each of two hosts takes, with its adapter.
host_memory()
{
	local before

	before=$(memory_outside_kernel)
	cards_add "$1" 4 5
	if [[ $2 == none ]]; then
		namespace_add a
		namespace_add b
	else
		node_add a "$1" 4 1
		node_add b "$1" 5 2
		host_wait a b
		[[ $2 == idle ]] || warm_up a 192.0.2.2
		defer nap 6
		defer host_del a
		defer host_del b
	fi
	echo $(((before - $(memory_outside_kernel)) / 2))
}

# ---- Measurements ----

# crowded PEERS BINDINGS: UDP on the standard wire, which has the most look-ups. The
# flow's own entries are the oldest, and so start at the ends of their hash chains.
crowded()
{
	local host

	nodes_add ours:datagram ours:datagram
	for host in a b; do
		in_host $host ipoibctl set ib0 extension off max-bindings 131072
	done
	host_wait a b
	warm_up a 192.0.2.2
	fill_tables a 0 "$@"
	fill_tables b 1 "$@"
	warm_up a 192.0.2.2
	profiled workload udp 64 "$SAMPLES" a b 192.0.2.2
	expect_tables a "$@"
	expect_tables b "$@"
}

# memory NODE idle|talking: less the same hosts without a driver.
memory()
{
	local bare i with

	scoped host_memory "$1" none >/dev/null
	bare=$(scoped host_memory "$1" none)
	driver_load "${1%%:*}"
	defer driver_unload "${1%%:*}"
	for ((i = 0; i < SAMPLES && i < 3; i++)); do
		with=$(scoped host_memory "$@")
		echo $((with - bare))
	done
}

main()
{
	# Or the first iperf3 would have the kernel gather entropy.
	head -c 1 /dev/random >/dev/null
	subnet_up
	measure_each "$@"
	subnet_down
}

ktap_strict
scoped main "$@"
