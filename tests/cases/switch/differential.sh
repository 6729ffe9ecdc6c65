#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Three of our nodes must treat generated frames as a Linux bridge does, while a
# standard node listens. SEED and FRAMES choose the frames.

# shellcheck source=tests/lib/traffic.sh
. "${0%/*}/../../lib/traffic.sh"

: "${SEED:=1}" "${FRAMES:=$((1500 / KTAP_SLOWDOWN))}"

setup()
{
	modprobe -a bridge veth
	defer sysctl -qw net.ipv6.conf.default.disable_ipv6=0
	sysctl -qw net.ipv6.conf.default.disable_ipv6=1
	subnet_up plain plain plain plain
}

on_failure()
{
	local name

	for name in /sys/class/net/ours*; do
		echo "${name##*/}: $(ethtool -S "${name##*/}" | grep -v ': 0$' | xargs)"
	done
}

add_control()
{
	local n

	ip link add control up type bridge mcast_snooping 0 group_fwd_mask 0x4000
	defer ip link del control
	for n in 0 1 2; do
		ip link add "port$n" mtu 9100 up master control type veth peer name "cable$n" mtu 9100
		defer ip link del "port$n"
		ip link set "cable$n" up
	done
}

# raise INTERFACE...
raise()
{
	local name

	for name; do
		ip link set "$name" mtu 9100 promisc on up
	done
	for name; do
		wait_for 20 has_carrier "$name"
	done
}

# compare: the standard node has made itself heard.
compare()
{
	wait_for 10 prints '([0-9a-f:]{17}) +(yes|no) +no ' ipoibctl peers ours0
	add_control
	note "$("$TESTS_DIR/lib/differential.py" "$SEED" "$FRAMES" cable0,cable1,cable2 \
		ours0,ours1,ours2 "${BASH_REMATCH[1]}" 2>&1 || touch "$KTAP_TMP/differs")"
	not rm "$KTAP_TMP/differs" 2>/dev/null
}

infiniband_is_a_switch()
{
	driver_load ours ports=swib0/1,swib1/1,swib2/1
	defer driver_unload ours
	host_add stock stock 3 4
	in_host stock sysctl -qw net.ipv6.conf.ib0.disable_ipv6=0
	host_wait stock
	raise ours{0..2}
	in_host stock ping -qc 1 -W 0.1 192.0.2.99 || :
	compare

	expect_ge "$(host_get stock statistics/rx_packets)" $((FRAMES / 100)) "what stock received"
	expect_eq "$(host_get stock statistics/rx_dropped)" 0 "what stock did not understand"
	subnet_check
}

# Stock does not run on RoCE, so the standard node is ours without the extension.
roce_is_a_switch()
{
	local n

	load_rxe
	ip link add lan mtu 4200 up type bridge mcast_snooping 0
	defer ip link del lan
	for n in 0 1 2 3; do
		ip link add "lan$n" mtu 4200 up master lan type veth peer name "eth$n" mtu 4200
		defer ip link del "lan$n"
		sysctl -qw "net.ipv6.conf.eth$n."{accept_dad,disable_ipv6}=0
		ip link set "eth$n" up
		rdma link add "rxe$n" type rxe netdev "eth$n"
		defer rdma link delete "rxe$n"
	done
	driver_load ours ports=rxe0/1,rxe1/1,rxe2/1,rxe3/1
	defer driver_unload ours
	for n in 0 1 2; do
		ipoibctl set "ours$n" vlans carried
	done
	ipoibctl set ours3 extension off
	raise ours{0..3}
	ip address add 192.0.2.4/24 dev ours3
	ping -qc 1 -W 0.1 192.0.2.99 || :
	compare

	expect_ge "$(counter ours3 rx_multicast)" $((FRAMES / 100)) "what the standard node received"
	expect_eq "$(counter ours3 rx_drop_unsupported)" 0 "what it did not understand"
}

ktap_run \
	infiniband_is_a_switch \
	roce_is_a_switch \
	subnet_down
