#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# lab-part: slow
# lab-kernels: 6.12 7.3 debug
#
# Large frames, BIG TCP, hashes, busy polling and inline sends, with default settings and no
# bridge. Each FACE, "ours" or "ib", has the hosts FACE_a and FACE_b.

# shellcheck source=tests/lib/offload.sh
. "${0%/*}/../../lib/offload.sh"

RECEIVING=$TESTS_DIR/lib/receiving.py
BIG=$((180 * 1024))

setup()
{
	local host n=0

	require_commands busybox socat tcpdump
	modprobe -a bridge 8021q
	subnet_up connectx6 connectx3 offload offload offload
	driver_load ib
	for host in ours_a ours_b ib_a ib_b stock; do
		adapter[$host]=$((n++))
		node_name $host $n ib0
		host_add $host "${host%_?}" "${adapter[$host]}" $n
		host_wait $host
		# On a slow machine, TCP would choose to send two segments at a time.
		tune $host ipv4/tcp_min_tso_segs=200 'ipv4/tcp_wmem=4096 1048576 4194304' \
			'ipv4/tcp_rmem=4096 2097152 4194304'
	done
	head -c 2M /dev/urandom >"$KTAP_TMP/sent"
}

# sends_large_frames FACE FAMILY: a transfer arrives intact, and crosses in large messages.
sends_large_frames()
{
	local before

	before=$(count "$1_b" rx_offloaded)
	transfer "$1_a" "$1_b" "$2" && (($(count "$1_b" rx_offloaded) > before))
}

# The longest frame that the MTU allows. The InfiniBand face has the longer link header.
longest_frame()
{
	echo $(($(host_get "$1" mtu) + 24))
}

large_frames_can_be_turned_off()
{
	prints 'rx-gro-hw: on' in_host "$1_b" ethtool -k ib0
	offloads_set "$1_b" ib0 gro off rx-gro-hw off
	defer offloads_set "$1_b" ib0 gro on rx-gro-hw on
	watch "$1_b" "greater $(($(longest_frame "$1_b") + 1)) or icmp" -c 2
	wait_for 30 sends_large_frames "$1" 4
	sends_large_frames "$1" 6
	answers "$1_a" "${ip[$1_b,4]}"
	expect_seen "$1_b" 'echo request'
	expect_unseen "$1_b" Flags

	offloads_set "$1_b" ib0 rx-gro-hw on
	sends_large_frames "$1" 4
	expect_seen "$1_b" Flags
}

packet_for_a_larger_mtu_does_not_pass_whole()
{
	local host mtu counter=rx_fragmented before

	mtu=$(host_get "$1_b" mtu)
	for host in "$1"_{a,b}; do
		defer ip -n "$host" link set ib0 mtu "$mtu"
		if [[ $1 == ib ]]; then
			counter=rx_drop_too_big
			defer ctl_mode "$host" datagram
			ctl_mode "$host" connected
		fi
	done
	ip -n "$1_a" link set ib0 mtu 65520
	wait_for 30 sends_large_frames "$1" 4
	wait_for 30 large_ping "$1"

	offloads_set "$1_b" ib0 rx-gro-hw off
	defer offloads_set "$1_b" ib0 rx-gro-hw on
	watch "$1_b" "greater $(($(longest_frame "$1_b") + 1))" -Q in
	before=$(count "$1_b" $counter)
	large_ping "$1" || [[ $1 == ib ]]
	count_passes "$1_b" $counter "$before"
	expect_unseen "$1_b" ICMP
}

ctl_mode()
{
	in_host "$1" ipoibctl set ib0 mode "$2"
}

large_ping()
{
	in_host "$1_a" ping -c 1 -W 2 -M dont -s 30000 "${ip[$1_b,4]}"
}

retransmissions()
{
	in_host "$1" nstat -asz TcpRetransSegs | awk '/Tcp/ { print $2 }'
}

xdp_gets_no_frame_above_the_mtu()
{
	local before

	wait_for 30 sends_large_frames "$1" 4
	defer offloads_set "$1_b" ib0 rx-gro-hw on
	spawn_in "$1_b" "$RECEIVING" xdp "$(longest_frame "$1_b")"
	wait_for 30 prints 'rx-gro-hw: off' in_host "$1_b" ethtool -k ib0
	before=$(retransmissions "$1_a")
	sends_large_frames "$1" 4
	# One dropped frame would be some 30 of them. A slow machine causes a few probes.
	expect_le $(($(retransmissions "$1_a") - before)) 20 "the number of repeated segments"
}

gro_limit_is()
{
	prints "gro_max_size $2 " ip -d -n "$1" link show ib0
}

big_tcp_reaches_the_socket_whole()
{
	wait_for 10 gro_limit_is "$1_b" $BIG
	watch "$1_b" 'greater 100000' -c 1
	wait_for 60 eval "sends_large_frames $1 $2 && seen $1_b ."
	expect_no_checksum_errors "$1_b"
}

big_tcp_is_cut_for_stock()
{
	watch "$1_a" 'greater 100000' -c 1 -Q out
	wait_for 60 eval "transfer $1_a stock $2 && seen $1_a ."
	expect_no_checksum_errors stock
	expect_eq "$(count "$1_a" tx_drop_malformed)" 0 tx_drop_malformed
}

receives_merged_datagrams()
{
	local before

	before=$(count "$1" rx_merged)
	transfer stock "$1" "$2" && (($(count "$1" rx_merged) > before))
}

datagrams_from_stock_are_merged()
{
	local before

	wait_for 30 receives_merged_datagrams "$1_b" "$2"
	expect_no_checksum_errors "$1_b"

	offloads_set "$1_b" ib0 rx-gro-hw off
	defer offloads_set "$1_b" ib0 rx-gro-hw on
	before=$(count "$1_b" rx_merged)
	transfer stock "$1_b" "$2"
	expect_eq "$(count "$1_b" rx_merged)" "$before" rx_merged
}

checksum_errors()
{
	in_host "$1" nstat -asz TcpInCsumErrors | awk '/Tcp/ { print $2 }'
}

# The adapter checks IPv4's sums, and the driver IPv6's. Held interrupts make one batch.
damaged_segment_is_not_merged()
{
	local before errors route

	reach stock ours_a
	before=$(count ours_a rx_merged)
	errors=$(checksum_errors ours_a)
	route="$(port_lid "${adapter[stock]}") $(host_qpn stock) $(host_qpn ours_a) 0xffff 0xb1b - -"
	"$RECEIVING" segments "$route" "${ip[stock,$1]}" "${ip[ours_a,$1]}" >"$KTAP_TMP/segments"
	adapter_fault "${adapter[ours_a]}" hold_interrupts 300
	port_inject "${adapter[ours_a]}" <"$KTAP_TMP/segments"
	wait_for 10 prints "^$((errors + 1))\$" checksum_errors ours_a
	count_passes ours_a rx_merged "$before"
}

pass_packets_on()
{
	case $1 in
	ipv4/* | ipv6/*)
		tune ours_b "$1=1"
		defer tune ours_b "$1=0"
		;;
	tc)
		tc -n ours_b qdisc add dev ib0 clsact
		defer tc -n ours_b qdisc del dev ib0 clsact
		;;
	bridged-vlan)
		ip_batch ours_b 'link add link ib0 name vlan5 type vlan id 5' \
			'link add br0 type bridge' 'link set vlan5 master br0'
		defer ip_batch ours_b 'link del br0' 'link del vlan5'
		;;
	esac
	wait_for 10 gro_limit_is ours_b 65536
}

big_tcp_is_not_joined_where_packets_are_passed_on()
{
	local way

	for way in ipv4/conf/ib0/forwarding ipv6/conf/all/forwarding tc bridged-vlan; do
		wait_for 10 gro_limit_is ours_b $BIG
		scoped pass_packets_on $way
	done
}

each_flow_has_its_hash()
{
	local found

	found=$("$RECEIVING" hashes "$1_a" "$1_b" "${ip[$1_b,$2]}")
	expect_eq "$(awk '$1 != $2' <<<"$found")" '' "the list of flows with two hashes"
	expect_ge "$(sort -u <<<"$found" | wc -l)" 4 "the number of different hashes"

	offloads_set "$1_b" ib0 rxhash off
	defer offloads_set "$1_b" ib0 rxhash on
	found=$("$RECEIVING" hashes "$1_a" "$1_b" "${ip[$1_b,$2]}")
	expect_eq "$(sort -u <<<"$found")" '0 0' "the hashes"
}

# defer_interrupts HOST POLLS NANOSECONDS
defer_interrupts()
{
	ip netns exec "$1" sh -ec "cd /sys/class/net/ib0
		echo $2 >napi_defer_hard_irqs; echo $3 >gro_flush_timeout"
}

poll_busily()
{
	defer_interrupts "$1_b" 2 2000000000
	defer defer_interrupts "$1_b" 0 0
	adapter_zero "${adapter[$1_b]}" interrupts
	timeout $((30 * KTAP_SLOWDOWN)) "$RECEIVING" busy "$1_a" "$1_b" "${ip[$1_b,4]}" 300
	expect_le "$(adapter_counter "${adapter[$1_b]}" interrupts)" 30 "the number of interrupts"
}

busy_polling_needs_no_interrupts()
{
	wait_for 30 sends_large_frames "$1" 4
	scoped poll_busily "$1"
	wait_for 10 answers "$1_a" "${ip[$1_b,4]}"
	sends_large_frames "$1" 4
}

# A ConnectX-3 takes none, and the test adapter would report one as a violation.
small_packets_go_inline_where_the_adapter_takes_them()
{
	adapter_zero 0 inline_sends
	reach ours_a ours_b stock
	expect_ge "$(adapter_counter 0 inline_sends)" 4 "the number of inline sends"
	expect_eq "$(adapter_counter 1 inline_sends)" 0 "the number of a ConnectX-3's"
}

ktap_run \
	small_packets_go_inline_where_the_adapter_takes_them \
	"large_frames_can_be_turned_off "{ours,ib} \
	"packet_for_a_larger_mtu_does_not_pass_whole "{ours,ib} \
	"xdp_gets_no_frame_above_the_mtu "{ours,ib} \
	"big_tcp_reaches_the_socket_whole "{"ours 4","ib 6"} \
	"big_tcp_is_cut_for_stock "{"ours 4","ib 6"} \
	big_tcp_is_not_joined_where_packets_are_passed_on \
	"datagrams_from_stock_are_merged "{"ours 4","ib 6"} \
	"damaged_segment_is_not_merged "{4,6} \
	"each_flow_has_its_hash "{"ours 4","ib 6"} \
	"busy_polling_needs_no_interrupts ours" \
	nothing_leaked_or_broke_a_rule
