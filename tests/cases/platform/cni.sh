#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# lab-part: platforms
#
# The CNI reference plugins, called as a container runtime calls them.

# shellcheck source=tests/lib/platform.sh
. "${0%/*}/../../lib/platform.sh"

PLUGINS=/usr/lib/cni

setup()
{
	require_commands $PLUGINS/host-device
	modprobe -a macvlan ipvlan
	platform_up
	machine_add ext1 /var/lib/cni
}

# cni ADD|DEL PLUGIN: with the manual's file, and its line for that plugin.
cni()
{
	local line file

	line=$(grep -ohm1 "\"type\": \"$2\", [^\`]*," "$TESTS_DIR/../Documentation/platforms.md")
	file=$(recipe cni)
	on ext1 env CNI_COMMAND="$1" CNI_CONTAINERID=pod CNI_IFNAME=eth0 CNI_PATH=$PLUGINS \
		CNI_NETNS="/proc/$pod/ns/net" "$PLUGINS/$2" <<<"${file/\"type\": \"macvlan\"*\"ib0\",/$line}"
}

pod_is_on_the_fabric()
{
	local result

	[[ $1 == bridge ]] || unbridged ext1
	ip netns add vm
	defer ip netns del vm
	spawn_in vm sleep infinity
	pod=$!
	wait_for 5 test "/proc/$pod/ns/net" -ef /run/netns/vm
	result=$(cni ADD "$1")
	prints '"(192\.0\.2\.2[01][0-9])/24".*"(2001:db8::2[0-9a-f]+)/64"' echo "$result"
	ip[vm,4]=${BASH_REMATCH[1]} ip[vm,6]=${BASH_REMATCH[2]}
	prints 'link/ether ([0-9a-f:]+)' ip -n vm link show eth0
	mac[vm]=${BASH_REMATCH[1]}
	wait_for 30 has_carrier -n vm eth0
	expect_on_the_fabric vm

	cni DEL "$1"
	not ip -n vm link show eth0
	[[ $1 != host-device ]] || unbridged ext1
	reach stock ext1
	expect_no_warning ext1 ext2
}

# The bridge comes first, because the others remove it.
ktap_run \
	"pod_is_on_the_fabric "{bridge,macvlan,ipvlan,host-device} \
	nothing_leaked_or_broke_a_rule
