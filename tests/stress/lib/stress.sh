# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# What the stress tests share: checked traffic, a guest, floods and measurements.

# shellcheck source=tests/lib/traffic.sh
. "${BASH_SOURCE[0]%/*}/../../lib/traffic.sh"

STRESS_LIB=$TESTS_DIR/stress/lib
FLOWS_DIR=$SUBNET_DIR/flows
GUEST_MAC=02:00:00:00:00:11
export SEED=${SEED:-1} KTAP_SLOWDOWN

on_failure()
{
	local path

	grep -rs . "$FLOWS_DIR"
	for path in "$SUBNET_DIR"/hosts/*; do
		[[ $(<"$path") != ours* ]] || in_host "${path##*/}" ipoibctl status
	done
	subnet_dump
}

# ---- Checked traffic ----

# flows_start PATIENCE FROM,TO,ADDRESS...: until this case ends. A transfer that
# stands still for PATIENCE seconds counts as broken, and another is started.
flows_start()
{
	rm -rf "$FLOWS_DIR"
	mkdir "$FLOWS_DIR"
	flows=("${@:2}")
	spawn python3 "$STRESS_LIB/flows.py" "$FLOWS_DIR" $(($1 * KTAP_SLOWDOWN)) "${flows[@]}"
	flows_pid=$!
	flows_advance 60
}

# flow_read FLOW: sets flow_whole and flow_broken, in transfers, and flow_bytes.
flow_read()
{
	[[ ! -e $FLOWS_DIR/damage ]] || fail "$(<"$FLOWS_DIR/damage")"
	[[ -d /proc/$flows_pid ]] || fail "the traffic has stopped"
	flow_whole=0 flow_broken=0 flow_bytes=0
	[[ ! -e $FLOWS_DIR/$1 ]] || read -r flow_whole flow_broken flow_bytes <"$FLOWS_DIR/$1"
}

flow_has_reached()
{
	flow_read "$1"
	((flow_whole >= $2))
}

# flows_advance SECONDS: each flow completes a transfer that it began after this call.
flows_advance()
{
	local -A goal
	local flow

	for flow in "${flows[@]}"; do
		flow_read "$flow"
		goal[$flow]=$((flow_whole + 2))
	done
	for flow in "${flows[@]}"; do
		wait_for "$1" flow_has_reached "$flow" "${goal[$flow]}"
	done
}

# Sets flows_whole, flows_broken and flows_bytes to the sums over all flows.
flows_sum()
{
	local flow

	flows_whole=0 flows_broken=0 flows_bytes=0
	for flow in "${flows[@]}"; do
		flow_read "$flow"
		flows_whole=$((flows_whole + flow_whole))
		flows_broken=$((flows_broken + flow_broken))
		flows_bytes=$((flows_bytes + flow_bytes))
	done
}

# under_traffic COMMAND...: transfers complete while it runs and after, and none breaks.
under_traffic()
{
	local whole broken

	flows_sum
	whole=$flows_whole broken=$flows_broken
	"$@"
	flows_sum
	expect_ge "$flows_whole" $((whole + 1)) "the number of transfers after '$*'"
	flows_advance 30
	flows_sum
	expect_eq "$flows_broken" "$broken" "the number of broken transfers after '$*'"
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
