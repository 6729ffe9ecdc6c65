#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Usage: diskless.sh CHOICE
#
# Runs beside a booting initramfs (see rdinit), as its fabric and its NFS server. Only the image
# loads an IPoIB driver, and that must be the one that ipoib-switch was told to choose.
#
#	ib0, the image's ------ server

# shellcheck source=tests/lib/rdma.sh
. "${0%/*}/../lib/rdma.sh"
# shellcheck source=tests/lib/modules.sh
. "${0%/*}/../lib/modules.sh"

CHOICE=$1
NFS_ROOT=$RDMA_DIR/export

setup()
{
	rdma_setup
	subnet_up plain plain
	mkdir "$NFS_ROOT"/{bin,sbin,proc,sys,dev,run}
	cp /bin/busybox "$NFS_ROOT/bin"
	install /dev/stdin "$NFS_ROOT/sbin/init" <<-'EOF'
		#!/bin/busybox sh
		/bin/busybox cat /proc/mounts >/mounts
		exec /bin/busybox sleep 1000
	EOF
}

on_failure()
{
	lsmod
	ip address
	subnet_dump
}

image_mounts_its_root_by_the_chosen_driver()
{
	local driver=ib

	[[ $CHOICE != stock ]] || driver=stock
	defer modules_unload
	expect_eq "$(ipoib-switch running)" none "what is running before the image starts"
	touch /dev/subnet-is-up
	wait_for 120 test -e /sys/class/net/ib2
	host_add server $driver 1 2
	nfs_serve server

	wait_for 120 grep -qs "^192.0.2.2:$NFS_ROOT / nfs " "$NFS_ROOT/mounts"
	expect_eq "$(ipoib-switch running)" "$CHOICE" "what is running"
	expect_eq "$(</sys/class/net/ib0/type)" 32 "the type of ib0"
	expect_ge "$(counter ib0 rx_bytes)" 100000 "the number of bytes that ib0 has received"
	[[ $CHOICE == stock ]] || ipoibctl set ib0
	[[ $CHOICE != both ]] || ipoibctl set eib0
}

KTAP_CASES='*'
ktap_run image_mounts_its_root_by_the_chosen_driver
