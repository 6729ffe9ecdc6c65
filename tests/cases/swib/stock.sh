#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# lab-part: slow
# lab-ci: no
#
# The test subnet's own test: OpenSM, the diagnostic tools and stock ib_ipoib work on it.
#
#	a		b		c			d
#	swib0		swib1		swib2/2			swib3
#	plain		offloads	no SRQ, two ports,	4 scatter entries,
#					DMA, four vectors	6 groups

# shellcheck source=tests/lib/traffic.sh
. "${0%/*}/../../lib/traffic.sh"

setup()
{
	require_commands iblinkinfo iperf3 saquery socat tshark
	subnet_up plain offload nosrq,ports=2,dma,vectors=4 sge=4,groups=6
	host_add a stock 0 1
	host_add b stock 1 2
	host_add c stock 2/2 3
	host_add d stock 3 4
	host_wait a b c d
	for other in b c d; do
		expect_reachable 20 a $other
	done
}

on_failure()
{
	subnet_dump
}

diagnostic_tools_see_the_subnet()
{
	expect_eq "$(iblinkinfo -C swib0 --switches-only | grep -c 'Active/ *LinkUp')" 6 \
		"the number of active links"
	expect_match "$(saquery -C swib0 -g)" ff12:401b:ffff::ffff:ffff "the list of groups"
	expect_match "$(smpquery -C swib0 nodedesc "$(port_lid 1)")" swib1
	expect_match "$(smpquery -C swib0 switchinfo 1)" 'LinearFdbCap:\.*4096'
}

stock_passes_data_intact()
{
	local mode=$1 other=$2 mtu='' counter=rx_ud

	if [[ $mode == connected ]]; then
		# Four pages are all that d can receive, though it advertises more.
		[[ $other != d ]] || mtu=16000
		counter=rx_rc
	fi
	host_mode a "$mode" $mtu
	host_mode "$other" "$mode" $mtu
	defer host_mode a datagram
	defer host_mode "$other" datagram
	adapter_zero 0 $counter
	expect_intact a "$other" 4
	expect_intact "$other" a 6
	expect_ge "$(adapter_counter 0 $counter)" 64 "$counter"
	subnet_check
}

offloads_produce_packets_that_a_plain_adapter_accepts()
{
	adapter_zero 1 tx_lso tx_csum
	expect_intact b a 4
	expect_ge "$(adapter_counter 1 tx_lso)" 1 "segmented sends"
	expect_ge "$(adapter_counter 1 tx_csum)" 1 "checksummed sends"
	expect_match "$(in_host a nstat -asz TcpInCsumErrors)" 'TcpInCsumErrors +0 '
}

tshark_decodes_the_capture()
{
	local seen

	capture_start
	host_mode a connected
	defer host_mode a datagram
	forget_neighbours a b
	wait_for 10 answers a b 4 -s 1000
	capture_stop

	seen=$(capture_fields 'arp || icmp || infiniband.cm.req || _ws.malformed' \
		infiniband.bth.opcode _ws.col.Info)
	expect_match "$seen" $'100\tWho has 192.0.2.2'
	expect_match "$seen" $'100\tCM: ConnectRequest'
	expect_match "$seen" $'\n4\tEcho \\(ping\\) request'
	expect_match "$seen" $'100\tEcho \\(ping\\) reply'
	[[ $seen != *Malformed* ]] || fail "tshark found malformed packets: $seen"
}

multicast_reaches_only_members()
{
	group_join b 233.252.0.1
	wait_for 10 group_answers a 233.252.0.1 b
	adapter_zero 1 rx_ud
	adapter_zero 2 rx_ud
	in_host a ping -nq -L -f -c 200 -I ib0 233.252.0.1
	expect_ge "$(adapter_counter 1 rx_ud)" 200 "what the member received"
	expect_le "$(adapter_counter 2 rx_ud)" 50 "what another host received"
}

group_limit_is_enforced()
{
	local i

	for i in 1 2 3 4; do
		group_join d 233.252.0.$i
	done
	wait_for 10 adapter_counter_is 3 groups_refused -gt 0
	expect_eq "$(adapter_counter 3 groups)" 6 "the number of attached groups"
}

lost_datagrams_are_lost()
{
	adapter_fault 0 lose_ud $FOREVER
	not answers a b 4
	adapter_fault 0 lose_ud 0
	wait_for 10 answers a b 4
}

withheld_completions_arrive_when_released()
{
	adapter_fault 1 withhold 1
	not answers a b 4
	adapter_fault 1 withhold 0
	wait_for 10 answers a b 4
}

injected_datagrams_meet_the_key_checks()
{
	local qpn arp=08060000 i

	qpn=$(host_qpn b)
	adapter_zero 1 pkey_drops qkey_drops no_qp
	# From 192.0.2.99 at QPN 0x99 of a's port: who has 192.0.2.2?
	arp+=002008001404000100000099fe8000000000000000005eef10000001c0000263
	arp+=0000000000000000000000000000000000000000c0000202
	for ((i = 0; i < 100; i++)); do
		echo "8 0x99 $qpn 0x8005 0xb1b - - $arp"
		echo "8 0x99 $qpn 0xffff 0xbad - - $arp"
		echo "8 0x99 0x7777 0xffff 0xb1b - - $arp"
	done | port_inject 1
	for i in pkey_drops qkey_drops no_qp; do
		expect_eq "$(adapter_counter 1 $i)" 100 $i
	done
	not prints lladdr ip -n b neighbour show 192.0.2.99

	port_inject 1 <<<"8 0x99 0xffffff 0xffff 0xb1b fe80::1 ff12:401b:ffff::ffff:ffff $arp"
	wait_for 5 prints 'lladdr 00:00:00:99' ip -n b neighbour show 192.0.2.99
	expect_refusal Invalid port_inject 1 <<<"8 0x99 $qpn 0xffff 0xb1b - - 0g"
}

limited_members_reach_only_full_ones()
{
	local host n=1 port

	sm_set_partitions "$SUBNET_PARTITIONS
		Five=0x5, ipoib : $(port_guid 0)=full, $(port_guid 1)=limited, $(port_guid 2/2)=limited;"
	defer sm_set_partitions "$SUBNET_PARTITIONS"
	wait_for 10 port_has_pkey 0 0x8005
	for port in 1 2/2; do
		wait_for 10 port_has_pkey $port 0x0005
	done
	for host in a b c; do
		ip -n $host link add link ib0 name five up type ipoib pkey 0x8005
		defer ip -n $host link del five
		ip -n $host address add 198.51.100.$((n++))/24 dev five
	done
	wait_for 20 in_host b ping -c 1 -W 1 198.51.100.1
	wait_for 20 in_host c ping -c 1 -W 1 198.51.100.1
	adapter_zero 2 pkey_drops
	not in_host b ping -c 1 -W 1 198.51.100.3
	expect_ge "$(adapter_counter 2 pkey_drops)" 1 "P_Key drops"
}

pulled_cable_takes_the_carrier_until_it_is_back()
{
	port_link 1 down
	wait_for 10 not has_carrier -n b ib0
	port_link 1 up
	host_wait b
	expect_reachable 20 a b
}

standby_manager_takes_over()
{
	sm_start -a $SM_STANDBY
	sm_stop
	wait_for 30 sm_logged 'SUBNET UP' $SM_STANDBY
	expect_eq $(($(</sys/class/infiniband/swib0/ports/1/sm_lid))) "$(port_lid $SM_STANDBY)" \
		"the manager's LID"
	forget_neighbours a b
	expect_reachable 20 a b
}

lids_can_be_reassigned_with_an_lmc()
{
	local before

	before=$(port_lid 1)
	sm_stop
	sm_stop $SM_STANDBY
	sm_set_lids 1 2
	sm_start 'lmc 2'
	expect_eq "$(port_lid 0)" "$before" "the first adapter's LID"
	expect_eq "$(</sys/class/infiniband/swib0/ports/1/lid_mask_count)" 2 "the LMC"
	expect_reachable 30 a b
}

adapter_can_be_removed_and_added_under_traffic()
{
	spawn_in a ping -q -i 0.01 192.0.2.2
	adapter_remove 1
	not ip -n b link show ib0
	adapter_add 1
	host_attach b
	forget_neighbours a
	expect_reachable 30 a b
}

stock_leaks_nothing_and_breaks_no_rule()
{
	subnet_down
}

ktap_run \
	diagnostic_tools_see_the_subnet \
	"stock_passes_data_intact "{datagram,connected}" "{b,c,d} \
	offloads_produce_packets_that_a_plain_adapter_accepts \
	tshark_decodes_the_capture \
	multicast_reaches_only_members \
	group_limit_is_enforced \
	lost_datagrams_are_lost \
	withheld_completions_arrive_when_released \
	injected_datagrams_meet_the_key_checks \
	limited_members_reach_only_full_ones \
	pulled_cable_takes_the_carrier_until_it_is_back \
	standby_manager_takes_over \
	lids_can_be_reassigned_with_an_lmc \
	adapter_can_be_removed_and_added_under_traffic \
	stock_leaks_nothing_and_breaks_no_rule
