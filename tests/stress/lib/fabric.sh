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
