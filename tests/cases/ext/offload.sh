#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# lab-part: slow
# lab-cpus: 2
#
# Offloaded sends, several queues, and ethtool's settings. ext3's adapter has UD offloads.

# shellcheck source=tests/lib/offload.sh
. "${0%/*}/../../lib/offload.sh"

setup()
{
	hosts_up stock ext1:vectors=4 ext2:vectors=4 std1 ext3:offload
}

large_send_crosses_whole_and_stays_offloaded()
{
	local sent received

	two_guests_add
	sent=$(count ext1 tx_offloaded)
	received=$(count ext2 rx_offloaded)
	# Or GRO could have made the large packet.
	offloads_set ext2 ib0 gro off
	defer offloads_set ext2 ib0 gro on
	watch vm2 'tcp and greater 10000' -c 1
	transfer vm vm2 "$1"
	expect_seen vm2 "${mac[vm]} > ${mac[vm2]},"
	count_passes ext1 tx_offloaded "$sent"
	count_passes ext2 rx_offloaded "$received"
}

# The last link has no offloads, so the kernel cuts and sums, and the receiver checks.
large_send_is_cut_to_size_beyond_the_far_host()
{
	local receiver=vm2 received

	two_guests_add
	if [[ $1 == router ]]; then
		receiver=lan
		lan_add lan vm2
		lan_route vm vm2
		offloads_set vm2 lan tx off
		reach vm lan
	else
		offloads_set ext2 "${port[vm2]}" tx off
	fi
	offloads_set $receiver eth0 rx off
	watch $receiver 'greater 1515 or icmp'
	for family in 4 6; do
		received=$(count ext2 rx_offloaded)
		transfer vm $receiver $family
		count_passes ext2 rx_offloaded "$received"
	done
	answers vm "${ip[$receiver,4]}"
	expect_seen $receiver 'echo request'
	expect_unseen $receiver Flags
	expect_no_checksum_errors $receiver
}

# The far node is in datagram mode or standard, so the sender must finish the work.
large_send_is_cut_and_summed_for_other_peers()
{
	local near=$1 mode=$2 far=$3 sums=$KTAP_TMP/sums

	setting "$near" mode "$mode" connected
	guest_add vm "$near"
	reach vm "$far"
	offloads_set "$far" ib0 gro off
	defer offloads_set "$far" ib0 gro on
	watch "$far" 'greater 1517 or icmp'
	spawn_in "$far" tcpdump -Z root -lnp -vv -c 8 -i ib0 -Q in 'tcp and greater 1400' \
		>"$sums" 2>&1
	wait_for 20 file_has "$sums" 'listening on'
	transfer vm "$far" 4
	transfer vm "$far" 6
	answers vm "${ip[$far,4]}"
	expect_seen "$far" 'echo request'
	expect_unseen "$far" Flags
	wait_for 5 file_has "$sums" '\(correct\)'
	not file_has "$sums" incorrect
	expect_no_checksum_errors "$far"
}

# It has more segments than the driver makes of one send, so the kernel must cut it.
large_send_with_tiny_segments_arrives_intact()
{
	guest_add vm ext1
	reach vm stock
	ip -n vm route add "${ip[stock,4]}" dev eth0 mtu lock 300 initcwnd 400
	tune vm ipv4/tcp_min_tso_segs=200
	watch ext1 'tcp and greater 21000' -c 1 -i "${port[vm]}"
	transfer vm stock 4
	expect_seen ext1 "${mac[vm]} > "
	expect_eq "$(count ext1 tx_drop_malformed)" 0 tx_drop_malformed
	expect_no_checksum_errors stock
}

features_can_be_turned_off()
{
	local sent

	two_guests_add
	defer offloads_set ext1 ib0 sg on tx on tso on gso on
	for feature in tso:tcp-segmentation-offload tx:tx-checksumming sg:scatter-gather; do
		prints "${feature#*:}: on" in_host ext1 ethtool -k ib0
		offloads_set ext1 ib0 "${feature%:*}" off
		prints "${feature#*:}: off" in_host ext1 ethtool -k ib0
		sent=$(count ext1 tx_offloaded)
		transfer vm vm2 4
		expect_eq "$(count ext1 tx_offloaded)" "$sent" "the number of offloaded sends"
	done
}

# current OPTION NAME: a value that "ethtool OPTION" shows for ext1, after the maximums.
current()
{
	local said

	said=$(in_host ext1 ethtool "$1" ib0)
	[[ ${said#*Current} =~ $'\n'$2:[[:space:]]+([0-9]+) ]] || fail "no $2 in: $said"
	echo "${BASH_REMATCH[1]}"
}

ethtool_set()
{
	in_host ext1 ethtool "$1" ib0 "${@:2}"
}

expect_traffic_resumes()
{
	host_wait ext1
	reach vm vm2 stock
	transfer vm vm2 4
	transfer stock vm 4
}

number_of_queues_can_change()
{
	two_guests_add
	defer ethtool_set -L combined "$(current -l Combined)"
	for queues in 1 2; do
		ethtool_set -L combined $queues
		expect_eq "$(current -l Combined)" $queues "the number of channels"
		expect_eq "$(ip netns exec ext1 ls /sys/class/net/ib0/queues | grep -c tx-)" $queues \
			"the number of transmit queues"
		expect_traffic_resumes
	done
	expect_refusal 'exceeds|Invalid' ethtool_set -L combined 1000
	expect_eq "$(current -l Combined)" 2 "the number of channels"
}

traffic_is_spread_over_the_queues()
{
	local busy

	expect_ge "$(current -l Combined)" 2 "the number of channels"
	ip netns exec ext1 tc qdisc replace dev ib0 root handle 1: mq
	defer ip netns exec ext1 tc qdisc del dev ib0 root
	for node in stock ext2 std1 ext3; do
		reach ext1 $node
		# The first earns a connection, if the peer is one that gets any.
		transfer ext1 $node 4
		transfer ext1 $node 4
	done
	busy=$(tc -n ext1 -s class show dev ib0 | grep -cE 'Sent [0-9]{7}')
	expect_ge "$busy" 2 "the number of queues that carried a transfer"
}

ring_sizes_can_change()
{
	two_guests_add
	defer ethtool_set -G rx "$(current -g RX)" rx-jumbo "$(current -g 'RX Jumbo')" \
		tx "$(current -g TX)"
	for size in 1024 128; do
		ethtool_set -G rx $size rx-jumbo $size tx $size
		for ring in RX 'RX Jumbo' TX; do
			expect_eq "$(current -g "$ring")" $size "the $ring ring"
		done
		expect_traffic_resumes
	done
	expect_refusal . ethtool_set -G tx 1
	expect_refusal . ethtool_set -G rx 100000
	expect_eq "$(current -g TX) $(current -g RX)" "128 128" "the rings"
}

interrupt_moderation_can_change()
{
	two_guests_add
	defer ethtool_set -C rx-usecs "$(current -c rx-usecs)" rx-frames "$(current -c rx-frames)"
	ethtool_set -C rx-usecs 50 rx-frames 16
	expect_eq "$(current -c rx-usecs) $(current -c rx-frames)" "50 16" "the moderation"
	expect_traffic_resumes
	expect_refusal . ethtool_set -C rx-usecs 100000
	expect_eq "$(current -c rx-usecs)" 50 "rx-usecs"
}

ktap_run \
	"large_send_crosses_whole_and_stays_offloaded "{4,6} \
	"large_send_is_cut_to_size_beyond_the_far_host "{bridge,router} \
	"large_send_is_cut_and_summed_for_other_peers ext1 "{"connected stock","connected std1"} \
	"large_send_is_cut_and_summed_for_other_peers "{ext1,ext3}" datagram stock" \
	large_send_with_tiny_segments_arrives_intact \
	features_can_be_turned_off \
	traffic_is_spread_over_the_queues \
	number_of_queues_can_change \
	ring_sizes_can_change \
	interrupt_moderation_can_change \
	nothing_leaked_or_broke_a_rule
