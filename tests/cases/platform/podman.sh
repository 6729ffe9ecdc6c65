#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# lab-part: platforms
#
# Podman's containers on macvlan and ipvlan.

# shellcheck source=tests/lib/platform.sh
. "${0%/*}/../../lib/platform.sh"

setup()
{
	require_commands podman crun
	modprobe -a macvlan ipvlan
	platform_up
	unbridged ext1
	install -D /bin/busybox "$KTAP_TMP/image/busybox"
}

# podman_configure BACKEND: the rest is because a lab guest has no systemd, and no disk.
podman_configure()
{
	machine_add ext1 {/etc,/run,/var/lib}/containers /run/libpod /etc/cni /var/lib/cni /dev/shm
	on ext1 tee /etc/containers/containers.conf <<-EOF
		[network]
		network_backend = "$1"
		[engine]
		cgroup_manager = "cgroupfs"
		events_logger = "none"
	EOF
	export STORAGE_DRIVER=vfs
}

container_is_on_the_fabric()
{
	podman_configure "$2"
	follow ext1 "podman-$1"
	guest_name vm
	on ext1 podman run --detach --name vm --network fabric --ip "${ip[vm,4]}" --ip6 "${ip[vm,6]}" \
		--rootfs "$KTAP_TMP/image" /busybox nc -ll -p 7 -e /busybox hostname
	defer on ext1 podman rm --force --time 0 vm
	prints '([0-9]+) (.*)' on ext1 podman inspect --format '{{.State.Pid}} {{.Config.Hostname}}' vm
	set -- "$1" "${BASH_REMATCH[@]:1}"
	ip netns attach vm "$2"
	defer ip netns del vm

	prints "link/ether ([0-9a-f:]+).* $1 +mode" ip -n vm -details link show eth0
	mac[vm]=${BASH_REMATCH[1]}
	expect_on_the_fabric vm
	expect_eq "$(in_host stock socat -T 10 -u "TCP4:${ip[vm,4]}:7" -)" "$3" "the container's answer"
	expect_no_warning ext1 ext2
}

ktap_run \
	"container_is_on_the_fabric "{"macvlan netavark","ipvlan cni"} \
	nothing_leaked_or_broke_a_rule
