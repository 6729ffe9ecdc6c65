# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# What the stress tests on the subnet share: a guest, floods and measurements.

# shellcheck source=tests/lib/traffic.sh
. "${BASH_SOURCE[0]%/*}/../../lib/traffic.sh"
# shellcheck source=tests/stress/lib/flows.sh
. "$TESTS_DIR/stress/lib/flows.sh"

GUEST_MAC=02:00:00:00:00:11

on_failure()
{
	local path

	grep -rs . "$FLOWS_DIR"
	for path in "$SUBNET_DIR"/hosts/*; do
		[[ $(<"$path") == stock* ]] || in_host "${path##*/}" ipoibctl status
	done
	subnet_dump
}

# ---- A host under attack ----

# Until this case ends, with traffic from the guest to b and c, and from them to a:
#
#	g (macvlan, .11) -- a (ours, .1)	b (ours, .2)	c (stock, .3)
#	                    swib0		swib1		swib2
target_up()
{
	defer driver_unload ours
	host_add a ours 0 1
	host_add b ours 1 2
	host_add c stock 2 3
	ip netns add g
	defer ip netns del g
	ip -n a link add link ib0 name eth0 netns g address $GUEST_MAC type macvlan mode bridge
	guest_address
	host_wait a b c
	flows_start 20 g,b,192.0.2.2 c,g,192.0.2.11 b,a,2001:db8::1
	log_mark
}

guest_address()
{
	ip -n g -batch - <<-EOF
		address add 192.0.2.11/24 dev eth0
		address add 2001:db8::11/64 dev eth0 nodad
		link set eth0 up
	EOF
}

# from_guest KIND COUNT [FIRST], and from_fabric: packets for host a. See flood.py.
from_guest()
{
	in_host g python3 "$STRESS_LIB/flood.py" guest "$@"
}

from_fabric()
{
	in_host a python3 "$STRESS_LIB/flood.py" fabric "$@" --port "$SWIB/swib0/port1" \
		--lid "$(port_lid 0)" --gid "$(port_gid 0)" --qpn "$(host_qpn a)"
}

# ---- Measurements ----

# table_size peers|bindings|groups|connections: in all of host a's links.
table_size()
{
	local said sum=0

	said=$(in_host a ipoibctl --json status ib0)
	expect_match "$said" "\"$1\":" "the status"
	while [[ $said =~ \"$1\":\ *([0-9]+)(.*) ]]; do
		sum=$((sum + BASH_REMATCH[1]))
		said=${BASH_REMATCH[2]}
	done
	echo $sum
}

# table_size_is TABLE OPERATOR VALUE
table_size_is()
{
	test "$(table_size "$1")" "$2" "$3"
}

# The kernel's small objects, in KiB. Shrinking also empties KASAN's quarantine.
slab_size()
{
	local path

	for path in /sys/kernel/slab/{kmalloc-[0-9],skbuff,radix,kmemleak_object}*/shrink; do
		[[ ! -e $path ]] || echo 1 >"$path"
	done
	[[ $(</proc/meminfo) =~ Slab:\ +([0-9]+) ]]
	echo "${BASH_REMATCH[1]}"
}

# expect_quiet_log START: since log_mark, at $SECONDS = START, the kernel has said no
# more than net_ratelimit() lets through: 10 lines and a summary every 5 s.
expect_quiet_log()
{
	expect_le "$(log_count .)" $((((SECONDS - $1) / 5 + 1) * 11)) "the number of log lines"
}
