# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# The control for the hosts of guest.sh: eth1, eth2 and so on have the same br0,
# but their ib0 is a veth that leads to a plain Linux bridge.

# shellcheck source=tests/lib/guest.sh
. "${BASH_SOURCE[0]%/*}/guest.sh"

# controls_up COUNT
controls_up()
{
	local n

	ip link add control up type bridge mcast_snooping 0
	defer ip link del control
	for ((n = 1; n <= $1; n++)); do
		node_name "eth$n" "1$n" br0
		mac[eth$n]=52:54:00:00:01:0$n
		ip netns add "eth$n"
		defer ip netns del "eth$n"
		ip link add "control$n" up master control type veth \
			peer netns "eth$n" name ib0 address "${mac[eth$n]}"
		defer ip link del "control$n"
		ip -n "eth$n" -batch - <<-EOF
			link add br0 address ${mac[eth$n]} up type bridge
			link set ib0 master br0 up
		EOF
	done
}

# status_has HOST REGEX [ARGUMENT...]
status_has()
{
	[[ $(ctl "$1" status "${@:3}" 2>&1 || :) =~ $2 ]]
}
