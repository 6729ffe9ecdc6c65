# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# The events of the test subnet, for a storm. The test lists its hosts' adapters in ADAPTER.

# shellcheck source=tests/stress/lib/storm.sh
. "${BASH_SOURCE[0]%/*}/storm.sh"

declare -A ADAPTER
DEFAULT='Default=0x7fff, ipoib : ALL=full;'
SUBNET_PARTITIONS="$DEFAULT five=5, ipoib : ALL=full; six=6, ipoib : ALL=full;"
FABRIC=(restart_sm flap_port flap_port change_pkeys change_pkeys)

restart_sm()
{
	sm_stop
	sm_set_lids $((RANDOM % 2))
	sm_start
}

cable_is()
{
	port_link "${ADAPTER[$1]}" "$2"
}

flap_port()
{
	insist cable_is "$1" down
	pause
	insist cable_is "$1" up
}

change_pkeys()
{
	pick "$DEFAULT" "$DEFAULT six=6, ipoib : ALL=full;" "$SUBNET_PARTITIONS" \
		"$DEFAULT five=5, ipoib, mtu=5 : ALL=limited;"
	sm_set_partitions "$picked"
}

# ---- Faults of an adapter ----

FAULTS=(lose_packets lose_packets fail_datagrams hold_up_adapter)

# tell_adapter HOST FILE VALUE
tell_adapter()
{
	echo "$3" >"$SWIB/swib${ADAPTER[$1]}/$2"
}

# fault HOST FILE VALUE TENTHS: for up to so long, and so across the events of other lanes.
fault()
{
	insist tell_adapter "$1" "$2" "$3"
	nap_tenths $((RANDOM % $4 + 1))
	insist adapter_mend "${ADAPTER[$1]}" "$2"
}

lose_packets()
{
	pick ud rc sa cm
	fault "$1" "lose_$picked" $((1 << RANDOM % 6)) 5
}

fail_datagrams()
{
	pick send send recv
	fault "$1" "fail_ud_$picked" 1 5
}

hold_up_adapter()
{
	pick stall=1 withhold=1 hold_interrupts=200
	fault "$1" "${picked%=*}" "${picked#*=}" 9
}

# Not create_ah: the kernel's own client of the subnet administrator would not try again.
fail_verb()
{
	pick create_{cq,srq,qp} modify_qp attach_mcast post_{send,recv,srq_recv,mad}
	fault "$1" fail "$picked $((RANDOM % 2 + 1)) $((RANDOM % 3 + 1))" 9
}
