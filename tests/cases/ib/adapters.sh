#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# lab-part: slow
# lab-ci: no
# lab-cpus: 2
#
# Our driver on each kind of adapter, and beside stock on one port.
#
#	twin (ours)	stock		a (ours)
#	swib0		swib1		swib2, added and removed by each case

# shellcheck source=tests/lib/traffic.sh
. "${0%/*}/../../lib/traffic.sh"

setup()
{
	require_commands socat
	subnet_up plain plain
	host_add twin ours 0 1
	host_add stock stock 1 2
	host_wait twin stock
}

on_failure()
{
	subnet_dump
}

# Host a on swib2, known to the others.
start_host()
{
	host_add a ours "${1:-2}" 3
	host_wait a
	forget_neighbours twin stock
	expect_reachable 20 a stock
}

data_arrives_intact()
{
	local mode host mtu=2044

	adapter_plug 2 "$1"
	start_host
	for mode in datagram connected; do
		[[ $mode == datagram ]] || mtu=65520
		for host in a twin stock; do
			host_mode $host $mode $mtu
		done
		forget_neighbours a twin stock
		adapter_zero 2 rx_rc tx_rc
		expect_intact a stock 4
		expect_intact stock a 6
		expect_intact a twin 6
		expect_intact twin a 4
	done
	expect_ge "$(adapter_counter 2 rx_rc)" 128 "the number of RC messages received"
	expect_ge "$(adapter_counter 2 tx_rc)" 128 "the number of RC messages sent"
	expect_eq "$(adapter_counter 2 short_recv)" 0 "the number of buffers that were too small"
	subnet_check
}

adapter_segments_and_checksums_datagrams()
{
	adapter_plug 2 offload
	start_host
	host_mode a datagram
	host_mode stock datagram
	expect_intact a stock 4
	expect_ge "$(adapter_counter 2 tx_lso)" 1 "the number of segmented sends"
	expect_ge "$(adapter_counter 2 tx_csum)" 1 "the number of checksummed sends"
	expect_match "$(in_host stock nstat -asz TcpInCsumErrors)" 'TcpInCsumErrors +0 '
	subnet_check
}

each_port_has_its_own_interface()
{
	adapter_plug 2 ports=2
	start_host 2/2
	host_add b ours 2/1 4
	host_wait b
	expect_reachable 20 a b
	expect_ne "$(host_get a address)" "$(host_get b address)" "the second port's MAC"

	port_link 2/1 down
	wait_for 10 not has_carrier -n b ib0
	expect_pings a stock 4
}

unicast_survives_a_lack_of_groups()
{
	local i

	adapter_plug 2 groups=8
	start_host
	for i in {1..8}; do
		group_join a "233.252.0.$i"
	done
	wait_for 10 adapter_counter_is 2 groups_refused -gt 0
	wait_for 10 host_counted_more a groups_refused 0
	forget_neighbours a stock
	expect_pings stock a 4
}

port_too_small_for_the_group_has_no_carrier()
{
	adapter_plug 2 mtu=1024
	host_add a ours 2 3
	wait_for 20 host_reason_is a join-refused
	not has_carrier -n a ib0
}

adapter_can_vanish_under_traffic()
{
	adapter_plug 2 plain
	start_host
	host_mode a connected 65520
	wait_for 10 sends_by_rc a stock
	spawn_in a ping -q -i 0.002 -s 30000 192.0.2.2 2>/dev/null
	spawn_in twin ping -q -i 0.002 192.0.2.3
	wait_for 10 adapter_counter_is 2 rx_rc -gt 100
	[[ $1 == orderly ]] || port_link 2 down
	adapter_remove 2
	not ip -n a link show ib0
	expect_eq "$(<"$SWIB/leaks")" 0 "the number of leaked objects"
	subnet_check
}

ours_and_stock_share_a_port()
{
	local driver pair

	driver_unload ours
	driver_unload stock
	adapter_plug 2 plain
	for driver; do
		driver_load "$driver"
	done
	host_attach stock
	host_attach twin
	host_add a ours 2 3
	host_add beside stock 2 4
	host_wait a beside stock twin
	host_mode beside connected
	for pair in {a,beside}" "{stock,twin} "a beside"; do
		# shellcheck disable=SC2086 # two hosts
		expect_reachable 20 $pair
	done
	expect_intact a beside 4
	expect_intact beside a 6
	expect_ne "$(neighbour_address a beside 4)" "$(host_get a address)" "stock's MAC"
	expect_ne "$(neighbour_address twin beside 4)" "$(neighbour_address twin a 4)" "stock's MAC"
}

nothing_leaks()
{
	subnet_down
}

ktap_run \
	"data_arrives_intact "{nosrq,sge=2,nosrq\,sge=4,vectors=4,offload,bounce,bounce\,nosrq\,offload} \
	adapter_segments_and_checksums_datagrams \
	each_port_has_its_own_interface \
	unicast_survives_a_lack_of_groups \
	port_too_small_for_the_group_has_no_carrier \
	"adapter_can_vanish_under_traffic "{orderly,suddenly} \
	"ours_and_stock_share_a_port "{"ours stock","stock ours"} \
	nothing_leaks
