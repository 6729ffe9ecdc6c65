#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# lab-timeout: 3600
#
# The kernel's tests of network drivers, on each face. Between our own nodes a checksum is
# never computed, as on veth, so the test of checksums has stock at the far end.

# shellcheck source=tests/lib/subnet.sh
. "${0%/*}/../lib/subnet.sh"

: "${SELFTESTS:?run this with \"make test-kernel\"}"

# What the guest writes into Linux's source stays in its memory.
setup()
{
	require_commands gcc socat
	subnet_up offload,vectors=4 offload,vectors=4
	driver_load ib
	gcc -D_GNU_SOURCE -I "$SELFTESTS" -o "$SELFTESTS/net/lib/csum" "$SELFTESTS/net/lib/csum.c"
	# Debian's library lacks this attribute. Both of our interfaces have the same name.
	sed -i 's/cfg\.remote_ifname/cfg.ifname/' "$SELFTESTS/drivers/net/hw/csum.py"
	# Its netlink library stops at a kind of link that it has no description of, as at stock's.
	sed -i '/name: linkinfo-data-msg/ { n; s/$/\n      - value: ipoiB/ }' \
		"$SELFTESTS/../../../Documentation/netlink/specs/rt_link.yaml"
}

answers()
{
	in_host a ping -nq -c 1 -W 1 "$1" >/dev/null
}

# passes DRIVER TEST [FAR_DRIVER]: none of its cases may fail or be skipped.
passes()
{
	local log=$LAB_RESULTS/${2//\//_}.$1.log

	host_add a "$1" 0 1
	host_add b "${3:-$1}" 1 2
	in_host a ethtool -L ib0 combined 3
	host_wait a b
	wait_for 30 answers 192.0.2.2
	wait_for 30 answers 2001:db8::2

	NETIF=ib0 REMOTE_TYPE=netns REMOTE_ARGS=b LOCAL_V4=192.0.2.1 REMOTE_V4=192.0.2.2 \
		LOCAL_V6=2001:db8::1 REMOTE_V6=2001:db8::2 ip netns exec a \
		/usr/bin/python3 "$SELFTESTS/drivers/net/$2.py" >"$log" 2>&1 ||
		fail "$(cut -c -200 "$log")"
	note "$1 $2: $(tail -n 1 "$log")"
	expect_match "$(<"$log")" 'Totals: pass:[1-9][0-9]* fail:0 .* skip:0 error:0' "its report"
}

ktap_run "passes "{ours,ib}" "{ping,stats,queues,"hw/csum stock"} subnet_down
