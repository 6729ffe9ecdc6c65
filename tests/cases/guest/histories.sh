#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# lab-part: slow
#
# Random histories of guests on two hosts: see tests/lib/histories.py. After each step,
# stock's packet for each claimed address must reach the guest that it would reach on
# Ethernet, and no other. SEEDS, STEPS and KINDS choose the histories.
# The control plays the same ones on veth.

# shellcheck source=tests/lib/guest.sh
. "${0%/*}/../../lib/guest.sh"

: "${SEEDS:=1 2}" "${STEPS:=30}" "${KINDS:=all}"

setup()
{
	local host

	modprobe tun
	hosts_up stock ext1 ext2 std1 std2
	ethernet_up
	trust_caches stock plain
	for host in ext1 ext2 std1 std2 eth1 eth2; do
		tune $host ipv6/conf/default/disable_ipv6=1
	done
	# The guests know their client by these addresses.
	ip_batch plain "address flush dev ib0 scope global" "address add ${ip[stock,4]}/24 dev ib0" \
		"address add ${ip[stock,6]}/64 dev ib0 nodad"
	echo 0 >"$KTAP_TMP/block"
}

# play SEED CLIENT HOST:WIRE HOST:WIRE
play()
{
	local block=$(($(<"$KTAP_TMP/block") + 1))

	echo $block >"$KTAP_TMP/block"
	# The addresses come round again after 20 histories.
	ip -n "$2" neighbour flush all
	KTAP_SLOWDOWN=$KTAP_SLOWDOWN "$TESTS_DIR/lib/histories.py" "$1" "$STEPS" "$KINDS" $block "${@:2}"
}

ethernet_delivers_as_the_model_says()
{
	play "$1" plain eth1:ethernet eth2:ethernet
}

stock_reaches_the_same_guests()
{
	local -A wire=([ext]=extended [std]=standard)
	local host

	for host in "$2" "$3"; do
		ip -n "$host" link set ib0 up
		ctl "$host" guest flush
	done
	host_wait "$2" "$3"
	play "$1" stock "$2:${wire[${2%?}]}" "$3:${wire[${3%?}]}"
}

cases=()
for seed in ${SEEDS//,/ }; do
	cases+=("ethernet_delivers_as_the_model_says $seed"
		"stock_reaches_the_same_guests $seed "{"ext1 ext2","std1 std2","ext1 std1"})
done

ktap_run "${cases[@]}" nothing_leaked_or_broke_a_rule
