#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# lab-part: platforms
# lab-timeout: 1500
#
# libvirt runs a machine on a bridge or on macvtap, and migrates it over the fabric.

# shellcheck source=tests/lib/platform.sh
. "${0%/*}/../../lib/platform.sh"

# shellcheck source=tests/lib/firmware.sh
. "${0%/*}/../../lib/firmware.sh"

URI=qemu+tcp://192.0.2.2/system

# libvirt_start HOST: the settings are because a lab guest has no systemd, users or keys.
libvirt_start()
{
	machine_add "$1" {/etc,/run,/var/lib,/var/log}/libvirt
	on "$1" tee /etc/libvirt/qemu.conf <<-EOF
		user = "+0"
		group = "+0"
		security_driver = "none"
		stdio_handler = "file"
		cgroup_controllers = [ ]
		namespaces = [ ]
	EOF
	on "$1" tee /etc/libvirt/libvirtd.conf <<-EOF
		host_uuid = "$(</proc/sys/kernel/random/uuid)"
		listen_tls = 0
		listen_tcp = 1
		auth_tcp = "none"
		auth_unix_rw = "none"
		keepalive_interval = -1
	EOF
	spawn_on "$1" libvirtd --listen --pid-file /run/libvirt/libvirtd.pid
	wait_for 120 is_listening -n "$1" 16509
	on "$1" virsh version
}

setup()
{
	local emulator i

	require_commands libvirtd virsh qemu-system-x86_64
	modprobe -a tun macvtap
	platform_up
	trust_caches stock
	# libvirt starts every emulator that it finds, to learn what that can do.
	for emulator in /usr/bin/{kvm,qemu-system-i386}; do
		[[ -e $emulator ]] || continue
		mv "$emulator"{,.away}
		defer mv "$emulator"{.away,}
	done
	# Debian's libvirtd looks these up before it reads its settings.
	getent group libvirt-qemu || groupadd --system libvirt-qemu
	getent passwd libvirt-qemu || useradd --system --gid libvirt-qemu libvirt-qemu
	libvirt_start ext1
	libvirt_start ext2
	# A macvtap's node is named for its index, and the two hosts share /dev.
	for i in {1..16}; do
		printf '%s\n' "link add spare$i type veth" "link del spare$i"
	done | ip -n ext2 -batch -
}

domain()
{
	local interface

	interface=$(recipe "libvirt-$1")
	cat <<-EOF
		<domain type='qemu' xmlns:qemu='http://libvirt.org/schemas/domain/qemu/1.0'>
		<name>vm</name>
		<memory unit='MiB'>16</memory>
		<os><type arch='x86_64' machine='pc'>hvm</type><boot dev='network'/></os>
		<features><smm state='off'/></features>
		<devices>
		<controller type='usb' model='none'/>
		<memballoon model='none'/>
		${interface/<model/<mac address=\'${mac[vm]}\'/><model}
		</devices>
		</domain>
	EOF
}

machine_boots_from_stock_and_migrates_live()
{
	local host

	for host in ext1 ext2; do
		[[ $1 == bridge ]] || unbridged $host
		defer on $host virsh destroy vm
	done
	firmware_serve vm stock
	domain "$1" >"$KTAP_TMP/vm.xml"
	on ext1 virsh create "$KTAP_TMP/vm.xml"
	firmware_wait vm
	reach stock vm
	is_bound ext1 "${ip[vm,4]}" "${mac[vm]}"

	follow ext1 libvirt-migrate URI=$URI
	prints running on ext2 virsh domstate vm
	wait_for 10 is_bound ext2 "${ip[vm,4]}" "${mac[vm]}"
	reach stock vm
	reach ext1 vm
	not is_bound ext1 "${ip[vm,4]}"
	expect_no_warning ext1 ext2
}

# The bridge comes first, because macvtap removes it.
ktap_run \
	"machine_boots_from_stock_and_migrates_live "{bridge,macvtap} \
	nothing_leaked_or_broke_a_rule
