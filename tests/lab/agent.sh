#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Process 1 of a guest. Runs each line that the host writes to the "host" port,
# and answers with its output, then a record separator and its status.

export PATH=/usr/sbin:/usr/bin:/sbin:/bin HOME=/root LANG=C
export LAB_RESULTS=/results PYTHONDONTWRITEBYTECODE=1

find_port()
{
	local port name

	while :; do
		for port in /sys/class/virtio-ports/*; do
			read -r name 2>/dev/null <"$port/name" || continue
			[[ $name == "$1" ]] && REPLY=/dev/${port##*/} && return
		done
		sleep 0.05
	done
}

# A port can be opened only once, so tests inherit this descriptor.
open_peer_port()
{
	find_port peer
	exec {LAB_PEER_FD}<>"$REPLY"
	export LAB_PEER_FD
}

# run_test SECONDS FILE
run_test()
{
	local status=0

	timeout -k 10 "$1" bash "$2" || status=$?
	if ((status == 124 || status == 137)); then
		echo "# timed out after $1 s"
		echo w >/proc/sysrq-trigger
	fi
	return "$status"
}

# Leave the guest as the next file expects it. Unloading is also what makes leaks show.
tidy()
{
	local module

	kill -KILL -1 2>/dev/null
	wait 2>/dev/null
	[[ -d /run/netns ]] && ip -all netns delete
	for module in ib_ipoib ipoib_eth swib rxe_card; do
		[[ ! -d /sys/module/$module ]] || rmmod "$module" || return
	done
	[[ ! -d /sys/kernel/debug/gcov$LAB_BUILD ]] || save_coverage
	[[ ! -e /sys/kernel/debug/kmemleak ]] || find_leaks
}

# Orphaned sockets and unfinished reassemblies outlive their file, with pages from
# the driver's pools. A minute later, the kernel would report those during another file.
holds_no_packets()
{
	! grep -qE '(orphan|^FRAG6?: inuse) [1-9]' /proc/net/sockstat*
}

# The kernel keeps the counters of unloaded modules until they are reset.
save_coverage()
(
	cd "/sys/kernel/debug/gcov$LAB_BUILD" || exit
	find . -name '*.gcda' -exec cp --parents -t "$(mktemp -d /results/gcov.XXXXXX)" {} +
	echo >/sys/kernel/debug/gcov/reset
)

# kmemleak reports an object once it is 5 s old and was unchanged over two scans.
find_leaks()
{
	local kmemleak=/sys/kernel/debug/kmemleak

	echo scan >$kmemleak
	sleep 5
	echo scan >$kmemleak
	! grep . $kmemleak
}

# 9p asks the host about a symbolic link at every use. Copy up those that every program follows.
touch -ch /bin /sbin /lib /lib64 /usr/lib64/* /usr/sbin/ip
ip link set lo up
[[ ! -e /sys/class/net/eth0 ]] || ip link set eth0 mtu 1500
echo 7 >/proc/sys/kernel/printk
echo on >/proc/sys/kernel/printk_devkmsg
cd "$LAB_TOP" || exit
find_port host
exec 3<>"$REPLY"
while :; do
	# Reads fail until the port has learnt that the host is connected.
	read -r -u 3 command || continue
	eval "$command" </dev/null >&3 2>&3 3>&-
	printf '\036%d\n' $? >&3
done
