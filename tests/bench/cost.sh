#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Usage: cost.sh SAMPLES MEASUREMENT...
#
# What traffic costs the hosts, for bench.py. All have a ConnectX-6 and default settings.
# A NODE is stock, ib (our InfiniBand face), eth (our Ethernet face) or veth (no fabric).
# There are two hosts of each, such as ib_a and ib_b, and traffic goes from an "a" to a "b".
# Making hosts costs more than measuring, so they stay until the MTU changes.

# shellcheck source=tests/lib/subnet.sh
. "${0%/*}/../lib/subnet.sh"
# shellcheck source=tests/bench/traffic.sh
. "${0%/*}/traffic.sh"

CARD=connectx6
STREAM_BYTES=$((8 << 20))
BIG_TCP_BYTES=196608
declare -A FIRST_ADAPTER=([stock]=0 [ib]=2 [eth]=4 [veth]=6)
declare -A DRIVER=([stock]=stock [ib]=ib [eth]=ours)
declare -A PREFIX=([4]=192.0.2. [6]=2001:db8::) GUEST_PREFIX=([4]=198.51.100. [6]=2001:db8:1::)

# ---- Hosts ----

adapter_of()
{
	local -A offset=([a]=0 [b]=1)

	echo $((FIRST_ADAPTER[${1%_*}] + offset[${1#*_}]))
}

veth_add()
{
	namespace_add veth_a
	namespace_add veth_b
	ip -n veth_a link add ib0 type veth peer name ib0 netns veth_b
	addresses_add veth_a ib0 "${PREFIX[4]}7" "${PREFIX[6]}7"
	addresses_add veth_b ib0 "${PREFIX[4]}8" "${PREFIX[6]}8"
}

# addresses_add HOST INTERFACE IPV4 IPV6
addresses_add()
{
	ip -n "$1" -batch - <<-EOF
		address add $3/24 dev $2
		address add $4/64 dev $2 nodad
		link set $2 up
	EOF
}

# hosts_add MTU MEASUREMENT...: those that the measurements name.
hosts_add()
{
	local -A code=([2044]=4 [4092]=5)
	local node host adapter hosts=() stock ours

	stock=$(card_for_stock $CARD) ours=$(card_for_ours $CARD)
	SUBNET_PARTITIONS="Default=0x7fff, ipoib, mtu=${code[$1]} : ALL=full;"
	subnet_up "$stock" "$stock" "$ours" "$ours" "$ours" "$ours"
	[[ " ${*:2} " != *" veth "* ]] || veth_add
	for node in ib eth stock; do
		[[ " ${*:2} " == *" $node "* ]] || continue
		for host in "$node"_{a,b}; do
			adapter=$(adapter_of "$host")
			host_add "$host" "${DRIVER[$node]}" "$adapter" $((adapter + 1))
			hosts+=("$host")
		done
	done
	host_wait "${hosts[@]}"
}

# ends FAMILY NODE NODE: sets from, to and address. The two have talked before, and in bulk.
ends()
{
	from=$2_a to=$3_b
	address=${PREFIX[$1]}$(($(adapter_of "$to") + 1))
	[[ ! -e $SUBNET_DIR/$from-$to-$1 ]] || return 0
	wait_for 30 reaches "$from" "$address"
	workload flows 131072 1 "$from" "$to" "$address"
	nap 0.5
	: >"$SUBNET_DIR/$from-$to-$1"
}

# guest_add HOST N: behind a tap on a bridge. Stock cannot be bridged, so its guests are on VXLAN.
guest_add()
{
	local uplink=ib0 other=$((($(adapter_of "$1") ^ 1) + 1))

	if [[ $1 == stock* ]]; then
		uplink=vxlan0
		ip -n "$1" link add vxlan0 mtu 1500 type vxlan id 1 dstport 4789 \
			remote "${PREFIX[4]}$other" dev ib0
		defer ip -n "$1" link del vxlan0
	fi
	namespace_add "guest_$1"
	ip -n "$1" -batch - <<-EOF
		link add br0 up type bridge
		tuntap add tap0 mode tap vnet_hdr
		link set tap0 up master br0
		link set $uplink up master br0
	EOF
	defer ip -n "$1" link del br0
	defer ip -n "$1" link del tap0
	ip -n "guest_$1" tuntap add tap0 mode tap vnet_hdr
	ip -n "guest_$1" link set tap0 address "52:54:00:00:00:0$2"
	addresses_add "guest_$1" tap0 "${GUEST_PREFIX[4]}$2" "${GUEST_PREFIX[6]}$2"
}

gro_limit()
{
	in_host "$1" "$TESTS_DIR/lib/big_tcp.py" ib0 "$2" gro
}

# ---- Measurements ----

# cost KIND SIZE FAMILY NODE NODE: see workload.c. A stream's SIZE is "-".
cost()
{
	ends "${@:3}"
	profiled workload "$1" "${2/-/$STREAM_BYTES}" "$SAMPLES" "$from" "$to" "$address"
}

# big_tcp FAMILY NODE: the receiver merges more than 64 KiB. The engine cannot send more.
big_tcp()
{
	gro_limit "$2_b" $BIG_TCP_BYTES
	defer gro_limit "$2_b" 65536
	cost write - "$1" "$2" "$2"
}

# guests FAMILY NODE
guests()
{
	ends 4 "$2" "$2"
	modprobe tun
	guest_add "$from" 1
	guest_add "$to" 2
	spawn workload relay "guest_$from" "$from" "guest_$to" "$to"
	from=guest_$from to=guest_$to address=${GUEST_PREFIX[$1]}2
	wait_for 30 reaches "$from" "$address"
	workload write $((1 << 20)) 1 "$from" "$to" "$address" >/dev/null
	nap 0.5
	profiled workload write $STREAM_BYTES "$SAMPLES" "$from" "$to" "$address"
}

# counts FAMILY NODE NODE: what both adapters are asked to do for each MiB of a stream.
counts()
{
	local names=(sends mappings doorbells interrupts) adapters adapter name total

	ends "$@"
	adapters="$(adapter_of "$from") $(adapter_of "$to")"
	for adapter in $adapters; do
		adapter_fault "$adapter" count_mappings 1
		adapter_zero "$adapter" "${names[@]}"
	done
	# A sample has three rounds.
	workload write $STREAM_BYTES "$SAMPLES" "$from" "$to" "$address" >/dev/null
	for name in "${names[@]}"; do
		total=0
		for adapter in $adapters; do
			total=$((total + $(adapter_counter "$adapter" "$name")))
		done
		echo "$name:$((1000 * (total << 20) / (3 * SAMPLES * STREAM_BYTES)))e-3"
	done
}

# Of 64 new flows' bytes, the percentage on each end's busiest vector.
busiest_vectors()
{
	local files

	files=("$SWIB/swib$(adapter_of "$from")/vector_bytes" "$SWIB/swib$(adapter_of "$to")/vector_bytes")
	paste "${files[@]}" >"$SUBNET_DIR/before"
	workload flows 131072 1 "$from" "$to" "$address"
	paste "${files[@]}" "$SUBNET_DIR/before" | awk '
		function count(end, bytes) {
			sum[end] += bytes
			if (bytes > most[end])
				most[end] = bytes
		}
		{ count("a", $1 - $5); count("b", $4 - $8) }
		END { for (end in sum) print end ":" 100 * most[end] / sum[end] }'
}

# spread FAMILY NODE NODE
spread()
{
	local i

	ends "$@"
	for ((i = 0; i < SAMPLES; i++)); do
		busiest_vectors
	done
}

# large_mtu MEASUREMENT: on a subnet whose MTU is 4092.
large_mtu()
{
	"$@"
}

# measure_at MTU SAMPLES MEASUREMENT...
measure_at()
{
	(($# > 2)) || return 0
	hosts_add "$1" "${@:3}"
	measure_each "${@:2}"
	subnet_check
}

main()
{
	local measurement small=() large=()

	for measurement in "${@:2}"; do
		[[ $measurement == large_mtu* ]] && large+=("$measurement") || small+=("$measurement")
	done
	scoped measure_at 2044 "$1" "${small[@]}"
	scoped measure_at 4092 "$1" "${large[@]}"
}

ktap_strict
main "$@"
