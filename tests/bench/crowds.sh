# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# The measurements of subnet.sh that are about a full subnet, and about its events.

RECOVERY_SECONDS=45

# In KiB. The slabs' free slots are left out: Linux's own ARP entries leave one for each peer.
objects_in_use()
{
	nap 2
	awk 'FILENAME ~ /slabinfo/ && FNR > 2 { sum += $2 * $4 / 1024 }
	     $1 == "VmallocUsed:" { sum += $2 }
	     END { print int(sum) }' /proc/slabinfo /proc/meminfo
}

# overheard NODES: the KiB that it costs to have heard each of them ask for somebody else.
overheard()
{
	local before after

	nodes_add ours stock
	before=$(objects_in_use)
	arps_from_crowd 1 "$1" 254 | port_inject 0
	after=$(objects_in_use)
	expect_ge "$(counter -n a ib0 rx_multicast)" "$1" "the number of requests heard"
	reaches b 192.0.2.1 || fail "a new peer's first ping was lost"
	echo $((after - before))
}

# peer_memory PEERS: the bytes that each takes, with one binding and its path.
peer_memory()
{
	local before after

	nodes_add ours ours
	before=$(objects_in_use)
	fill_tables a 0 "$1" "$1"
	after=$(objects_in_use)
	expect_tables a "$1" "$1"
	echo $(((after - before) * 1024 / $1))
}

# listing BINDINGS: the instructions that "guest list" takes for each.
listing()
{
	local start lines

	nodes_add ours ours
	in_host a ipoibctl set ib0 max-bindings "$1"
	awk -v n="$1" 'BEGIN {
		for (i = 0; i < n; i++)
			printf "2001:db8:1::%x:%x 02:00:00:00:00:%02x\n", i / 65536, i % 65536, i % 256
	}' | in_host a ipoibctl guest load ib0 - >/dev/null
	nap 30
	start=$EPOCHREALTIME
	lines=$(in_host a ipoibctl guest list ib0 | wc -l)
	echo $(((${EPOCHREALTIME/./} - ${start/./}) * 1000 / $1))
	expect_ge "$lines" "$1" "the length of the list"
}

# ---- Events. Each returns once the fabric is usable again. ----

has_moved()
{
	[[ $(port_lid "$1") != "$2" ]] && port_is_active 0 && port_is_active 1
}

new_manager()
{
	sm_stop
	sm_start
}

# new_lid ADAPTER: below 1000, or the crowd would answer connections in its place.
new_lid()
{
	local old lid

	old=$(port_lid "$1")
	printf -v lid 0x%04x $((old ^ 0x200))
	sm_stop
	sed -i "s/^\($(port_guid "$1")\) .*/\1 $lid $lid/" "$SUBNET_DIR/sm$SM_MASTER/guid2lid"
	sm_start
	wait_for 30 has_moved "$1" "$old"
}

# flap ADAPTER
flap()
{
	port_link "$1" down
	nap 2
	port_link "$1" up
	sm_sweep
	wait_for 30 port_is_active "$1"
}

# reboot SECONDS: for which it is away. It crashes, so it closes no connection.
reboot()
{
	port_link 1 down
	adapter_remove 1
	nap "$1"
	adapter_add 1 "$card"
	sm_sweep
	host_attach b
	host_wait b
}

# Prints the time whenever b has had more echo requests. Its answers would add its own recovery.
# It starts no program, since the clock runs on while the guest waits for the host's files.
watch_arrivals()
{
	local before

	while nap 0.01; do
		[[ $(</proc/net/snmp) =~ Icmp:\ [0-9]+ ]]
		[[ ${BASH_REMATCH[0]} == "${before-${BASH_REMATCH[0]}}" ]] ||
			echo "[$EPOCHREALTIME] bytes from a"
		before=${BASH_REMATCH[0]}
	done
}

has_arrival_since()
{
	awk -F '[][]' -v start="$2" '$2 > start { found = 1 } END { exit !found }' "$1"
}

# gap_after EVENT...: the longest silence in ms, from its end until traffic has run for 5 s.
gap_after()
{
	local arrivals=$SUBNET_DIR/arrivals start

	ip -n a neighbour flush all
	warm_up a 192.0.2.2
	spawn nsenter --net=/run/netns/a ping -nq -i 0.02 192.0.2.2 >/dev/null 2>&1
	# shellcheck disable=SC2154 # common.sh opens it
	spawn nsenter --net=/run/netns/b bash -c \
		"$(declare -p nap_fd; declare -f nap watch_arrivals); watch_arrivals" >"$arrivals"
	nap 1
	"$@" >&2
	start=$EPOCHREALTIME
	wait_for $RECOVERY_SECONDS has_arrival_since "$arrivals" "$start"
	nap 5
	longest_gap "$arrivals" "$start" "$EPOCHREALTIME"
}

# silence SENDER RECEIVER EVENT...
silence()
{
	local card i

	card=$(card_of "$2")
	nodes_add "$1" "$2"
	for ((i = 0; i < SAMPLES && i < 2; i++)); do
		scoped gap_after "${@:3}"
	done
}

# restart CONNECTIONS: the silence in ms after a's link restarts, with firmware that takes 1 ms.
restart()
{
	nodes_add ours ours
	crowd_connects a "$1"
	adapter_fault 0 command_time 1000
	gap_after in_host a ethtool -G ib0 tx 128
}
