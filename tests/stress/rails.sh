#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# lab-cpus: 2
# lab-timeout: 9000
#
# Random events in two bonds whose rails are busy, several at a time.
#
#	a: ib0 (swib0), ib1 (swib1), ib2 (swib2)	b: ib0 (swib3), ib1 (swib4)
#
# To the storm, each port is a host of its own, called HOST/INTERFACE.

# shellcheck source=tests/stress/lib/stress.sh
. "${0%/*}/lib/stress.sh"
# shellcheck source=tests/stress/lib/fabric.sh
. "${0%/*}/lib/fabric.sh"
# shellcheck source=tests/lib/rails.sh
. "$TESTS_DIR/lib/rails.sh"

HOSTS=(a/ib0 a/ib1 a/ib2 b/ib0 b/ib1)
declare -A ADAPTER=([a/ib0]=0 [a/ib1]=1 [a/ib2]=2 [b/ib0]=3 [b/ib1]=4)
VARIANT=('dma,vectors=2' 'nosrq,dma' vectors=2 vectors=2 dma)
MBITS=10

setup()
{
	local port

	subnet_up "${VARIANT[@]}"
	for port in "${HOSTS[@]}"; do
		tell_adapter "$port" mbits $MBITS
	done
	bonded_host_add a "$DRIVER" 0 1 2
	bonded_host_add b "$DRIVER" 3 4
	device_up a bond0 192.0.2.1/24
	device_up b bond0 192.0.2.2/24
}

# A bond of InfiniBand interfaces that has lost its last port also loses its address and goes down.
enslave()
{
	ip -n "${1%/*}" -batch - <<-EOF
		link set ${1#*/} nomaster
		link set ${1#*/} down
		link set ${1#*/} master bond0
		link set bond0 up
	EOF
}

leave_and_join_bond()
{
	insist within "${1%/*}" busybox ip link set "${1#*/}" nomaster
	pause
	insist enslave "$1"
}

# A port whose cable is out cannot be made active.
switch_over()
{
	ip -n "${1%/*}" link set bond0 type bond active_slave "${1#*/}" 2>/dev/null || :
}

turn_rails_off()
{
	insist within "${1%/*}" ipoibctl set "${1#*/}" rails off
	pause
	insist within "${1%/*}" ipoibctl set "${1#*/}" rails auto
}

change_speed()
{
	insist tell_adapter "$1" mbits $((MBITS >> RANDOM % 3))
}

restart_port()
{
	insist within "${1%/*}" ethtool -G "${1#*/}" tx $((128 << RANDOM % 2))
}

remove_adapter()
{
	local adapter=${ADAPTER[$1]} interface

	adapter_remove "$adapter"
	adapter_add "$adapter" "${VARIANT[adapter]}"
	tell_adapter "$1" mbits $MBITS
	wait_for 30 interface_find "$DRIVER" "$adapter"
	ip link set "$interface" netns "${1%/*}" name "${1#*/}"
	insist enslave "$1"
}

: "${DRIVER:=ours}"
SETTINGS=(switch_over switch_over turn_rails_off leave_and_join_bond change_speed restart_port)
FABRIC=(restart_sm flap_port flap_port flap_port)
EXISTENCE=(remove_adapter)
FAULTS+=(fail_verb)

# Ports that have left and joined may have any places, so the bonds are put together anew.
# The slowest cable carries too little to earn a rail, so each gets its speed back.
calm()
{
	local port

	sm_sweep
	printf 'link set %s nomaster\n' ib0 ib1 ib2 | ip -n a -batch -
	printf 'link set %s nomaster\n' ib0 ib1 | ip -n b -batch -
	for port in "${HOSTS[@]}"; do
		tell_adapter "$port" mbits $MBITS
		enslave "$port"
	done
}

# The streams outlive every event, although TCP may by now wait long between its tries.
rails_carry_streams()
{
	subnet_check
	wait_for 150 streams_move
	wait_for 60 rail_is_open
}

rail_is_open()
{
	prints '"rail":[1-7]' ctl a --json connections
}

traffic_survives_changes_to_bonds()
{
	flows_start 2 a,b,192.0.2.2 b,a,192.0.2.1
	streams_run a b 192.0.2.2 8
	rails_carry_streams
	weather_storms rails_carry_streams
}

ktap_run traffic_survives_changes_to_bonds subnet_down
