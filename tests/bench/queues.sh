# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# The measurements of subnet.sh that are about a full cable, and about slow peers.
# Each prints its figures as NAME:NUMBER. The flood is a guest behind a's tap0.

CABLE_MBITS=200
FLOOD_MBITS=260
TAP_MAC=02:00:00:00:00:01

# ---- Topologies. Each sets from and to, the hosts at the ends, and target, the far address. ----

# cable_add HOST: until this measurement ends. fq_codel is where Linux puts its default qdisc.
# As the root of several queues, it would take a packet out before it knew that there was room.
cable_add()
{
	local port place=(root)

	read -r _ port _ <"$SUBNET_DIR/hosts/$1"
	if [[ $(in_host "$1" tc qdisc show dev ib0 root) == "qdisc mq "* ]]; then
		in_host "$1" tc qdisc replace dev ib0 root handle 2: mq
		place=(parent 2:1)
	fi
	in_host "$1" tc qdisc replace dev ib0 "${place[@]}" handle 1: fq_codel
	adapter_fault "$port" mbits $CABLE_MBITS
}

path_local()
{
	nodes_add "$1" "$1"
	from=a to=b target=192.0.2.2
}

path_routed()
{
	path_local "$1"
	namespace_add guest_a
	modprobe tun
	in_host a sysctl -qw net.ipv4.ip_forward=1
	ip -n a -batch - <<-EOF
		link add veth0 up type veth peer name eth0 netns guest_a
		address add 198.51.100.254/24 dev veth0
		tuntap add tap0 mode tap vnet_hdr
		link set tap0 address $TAP_MAC up
		route add 198.51.100.3 dev tap0
	EOF
	ip -n guest_a -batch - <<-EOF
		address add 198.51.100.1/24 dev eth0
		link set eth0 up
		route add default via 198.51.100.254
	EOF
	ip -n b route add 198.51.100.0/24 via 192.0.2.1
	from=guest_a next_hop=$TAP_MAC
}

# Stock cannot be bridged, so its guests are on VXLAN.
path_bridged()
{
	local uplink=ib0

	nodes_add "$1" "$1"
	if [[ $1 == stock* ]]; then
		vxlan_add
		uplink=vxlan0
	fi
	guest_add a 1 $uplink
	guest_add b 2 $uplink
	modprobe tun
	ip -n a tuntap add tap0 mode tap vnet_hdr
	ip -n a link set tap0 master br0 up
	from=guest_a to=guest_b target=198.51.100.2
	next_hop=$(ip netns exec guest_b cat /sys/class/net/eth0/address)
}

# path_add local|routed|bridged NODE
path_add()
{
	"path_$1" "$2"
	warm_up "$from" "$target"
	cable_add a
}

# Of fq_codel's 1024 queues, pings get one to themselves. The luck of the hash would
# otherwise decide how long they take.
pings_apart()
{
	in_host a tc -batch - <<-EOF
		filter add dev ib0 parent 1: prio 1 protocol ip u32 match ip protocol 1 0xff classid 1:400
		filter add dev ib0 parent 1: prio 2 protocol all handle 1 flow hash keys dst,proto-src divisor 1023 baseclass 1:1
	EOF
}

# ---- Traffic ----

run_in()
{
	spawn nsenter --net="/run/netns/$1" "${@:2}"
}

# flood FIRST_TARGET TARGETS FLOWS [SIZE SEGMENT MBITS]: see load.c.
flood()
{
	run_in a load flood tap0 "$next_hop" 198.51.100.3 "$1" "$2" "$3" \
		"${4:-1400}" "${5:-0}" "${6:-$FLOOD_MBITS}"
}

has_connections()
{
	(($(ss -N "$to" -Hnt state established 'sport = :5201' | wc -l) > $1))
}

# streams COUNT: the clock runs on while iperf3 waits for the host's files, so we wait for it.
streams()
{
	run_in "$to" iperf3 --server --interval 0 >/dev/null 2>&1
	wait_for 30 is_listening -n "$to" 5201
	run_in "$from" iperf3 --client "$target" --parallel "$1" --time 0 --interval 0 >/dev/null 2>&1
	wait_for 30 has_connections "$1"
}

# ping_times COUNT: their mean and the longest, in ms. A lost one counts as a second.
ping_times()
{
	in_host "$from" ping -n -c "$1" -i 0.0237 -w 5 "$target" | awk -v count="$1" -F '[= ]' '
		/bytes from/ && $6 <= count { time[$6] = $10 }
		END {
			for (i = 1; i <= count; i++) {
				ms = i in time ? time[i] : 1000
				sum += ms
				if (ms > longest)
					longest = ms
			}
			print "ping:" sum / count, "longest:" longest
		}' || :
}

cable_bytes()
{
	adapter_counter 0 cable_bytes
}

tcp_bytes()
{
	ss -N "$to" -Hnti 'sport = :5201' | grep -o 'bytes_received:[0-9]*' |
		awk -F : '{ sum += $2 } END { print sum + 0 }'
}

# share_of_cable NAME COUNTER COMMAND...: by how much COUNTER grows meanwhile, in percent.
share_of_cable()
{
	local bytes start

	start=${EPOCHREALTIME/./}
	bytes=$($2)
	"${@:3}"
	bytes=$(($($2) - bytes))
	echo "$1:$((800000 * bytes / CABLE_MBITS / (${EPOCHREALTIME/./} - start)))e-3"
}

# poorest COUNT: of so many, which each have a line that starts with what they got, if anything.
# In percent of their mean, and of the richest.
poorest()
{
	sort -n | awk -v count="$1" '
		NR == 1 { least = $1 }
		{ sum += most = $1 }
		END {
			if (NR < count)
				least = 0
			print "of-mean:" 100 * least * count / sum, "of-richest:" 100 * least / most
		}'
}

# In KiB. Pages on the per-CPU lists are free, though MemFree leaves them out.
free_memory()
{
	awk '$1 == "MemFree:" { sum += $2 } $1 == "count:" { sum += 4 * $2 } END { print sum }' \
		/proc/meminfo /proc/zoneinfo
}

# crowd_is_sent_to NODE COUNT: a routes to so many, and has connections to them if it makes any.
crowd_is_sent_to()
{
	local first

	# The crowd are standard peers, to which the InfiniBand face connects only in this mode.
	[[ $1 != ib ]] || in_host a ipoibctl set ib0 mode connected
	crowd_accepts
	# Or stock, as it goes down, waits 5 s for each connection that still has sends.
	defer nap 2
	crowd_meets a "$2"
	[[ $1 != stock ]] || return 0
	for ((first = 1; first <= $2; first += 64)); do
		scoped connect_to_64 $first
	done
}

# connect_to_64 FIRST: more at once would each be sent too little to earn a connection.
connect_to_64()
{
	flood "198.18.$(($1 / 256)).$(($1 % 256))" 64 1 63000 1400 150
	wait_for 5 adapter_counter_is 0 rc_qps -ge $(($1 + 63))
	nap 0.1
}

# ---- Measurements ----

# beside_streams PATH NODE
beside_streams()
{
	local i

	path_add "$@"
	pings_apart
	streams 16
	nap 2
	for i in 1 2 3; do
		share_of_cable cable cable_bytes ping_times 20
	done
}

# beside_flood PATH NODE
beside_flood()
{
	path_add "$@"
	flood "$target" 1 1
	nap 0.5
	streams 1
	nap 1
	share_of_cable tcp tcp_bytes ping_times 40
}

# many_flows PATH NODE
many_flows()
{
	path_add "$@"
	pings_apart
	flood "$target" 1 2000
	nap 0.5
	in_host "$to" load sink 2500 | poorest 2000 &
	ping_times 100
	wait $!
}

# many_peers NODE
many_peers()
{
	local before=$SUBNET_DIR/before

	path_add routed "$1"
	pings_apart
	crowd_is_sent_to "$1" 64
	flood 198.18.0.1 64 1
	nap 0.5
	cat "$SWIB/crowd_bytes" >"$before"
	share_of_cable cable cable_bytes ping_times 60
	awk 'NR == FNR { had[$1] = $2; next } $1 <= 64 { print $2 - had[$1] }' \
		"$before" "$SWIB/crowd_bytes" | poorest 64
}

# one_socket_run FAULT VALUE: b is sent 134 Mbit/s and c 45, and then b becomes slow.
one_socket_run()
{
	local sink=$SUBNET_DIR/sink rounds=6000 got late

	run_in c load sink 2000 >"$sink"
	wait_for 30 is_listening -n c 5300
	run_in a load send 250 $rounds 192.0.2.{2,2,3,2}
	nap 0.05
	adapter_fault 1 "$@"
	wait_for 30 test -s "$sink"
	read -r got late <"$sink"
	echo "$*: $got of $rounds, up to $late us late" >&2
	echo "lost:$((rounds - got)) wait:${late}e-3"
}

# one_socket NODE FAULT VALUE...
one_socket()
{
	local value

	cards_add "$1" 4
	path_add local "$1"
	node_add c "$1" 4 3
	warm_up a 192.0.2.3
	for value in "${@:3}"; do
		scoped one_socket_run "$2" "$value"
		# Or the driver would still know that b was slow.
		nap 12
		warm_up a 192.0.2.2
	done
}

# slow_peers NODE SEGMENT KBITS: the most MiB that a's queues hold, with its qdisc's.
slow_peers()
{
	local before least free i

	path_add routed "$1"
	crowd_is_sent_to "$1" 512
	nap 3
	before=$(free_memory) least=$before
	crowd_accepts "$3"
	flood 198.18.0.1 512 1 63000 "$2" 600
	for ((i = 0; i < 20; i++)); do
		nap 0.15
		free=$(free_memory)
		least=$((free < least ? free : least))
	done
	echo "held:$(((before - least) / 1024))"
}

# six_senders_run MS: each offers 34 Mbit/s to b, which takes interrupts only so often.
six_senders_run()
{
	local host

	adapter_fault 1 hold_interrupts "$1"
	for host in a s{4..8}; do
		run_in "$host" load send 1000 100000 192.0.2.{2,2,2}
	done
	nap 0.3
	in_host b load sink $((600 + 10 * $1)) | poorest 6
}

# six_senders NODE MS...
six_senders()
{
	local n

	cards_add "$1" {4..8}
	path_add local "$1"
	for n in {4..8}; do
		node_add "s$n" "$1" "$n" "$n"
		warm_up "s$n" 192.0.2.2
		cable_add "s$n"
	done
	for n in "${@:2}"; do
		scoped six_senders_run "$n"
		nap 1
	done
}

# socket_holds NODE SIZE...
socket_holds()
{
	path_add local "$1"
	in_host a load fit /run/netns/b 192.0.2.2 "${@:2}"
}
