# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Floods as events of a storm. They are short, so the tables are made smaller than they are.

# shellcheck source=tests/stress/lib/storm.sh
. "${BASH_SOURCE[0]%/*}/storm.sh"

BURST=64
FLOODS=(flood_from_guest)

# bursts_start HOST: until this case ends, a guest "noisy" is on its bridge br0.
bursts_start()
{
	ip netns add noisy
	defer ip netns del noisy
	ip -n "$1" link add to_noisy up master br0 type veth peer name eth0 netns noisy
	ip -n noisy link set eth0 up
	mkfifo "$KTAP_TMP"/burst.{orders,answers}
	exec {burst_orders}<>"$KTAP_TMP/burst.orders" {burst_answers}<>"$KTAP_TMP/burst.answers"
	nsenter --net=/run/netns/noisy python3 "$STRESS_LIB/bursts.py" \
		<&"$burst_orders" >&"$burst_answers" &
	defer stop $!
}

# Each reload of the module forgets them.
shrink_tables()
{
	local limit

	for limit in max_peers=24 max_macs=24 max_groups=32 group_share=8 max_accepted=16; do
		echo "${limit#*=}" >"/sys/module/ipoib_eth/parameters/${limit%=*}" || return
	done
}

# burst SIDE KIND [OPTION...]: see flood.py.
burst()
{
	local answer

	shrink_tables || return
	echo "$1 $2 $BURST $((RANDOM * BURST + 1)) ${*:3}" >&"$burst_orders"
	read -rt $((60 * KTAP_SLOWDOWN)) -u "$burst_answers" answer || fail "the floods have stopped"
	[[ $answer == sent ]] || ! echo "$answer" >&2
}

flood_from_guest()
{
	pick guests claimed_addresses everything listeners senders broken mutated
	insist burst guest "$picked"
}
