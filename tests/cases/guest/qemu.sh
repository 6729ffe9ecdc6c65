#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# lab-part: slow
#
# A real virtual machine on a tap.

# shellcheck source=tests/lib/guest.sh
. "${0%/*}/../../lib/guest.sh"
# shellcheck source=tests/lib/firmware.sh
. "${0%/*}/../../lib/firmware.sh"

setup()
{
	require_commands qemu-system-x86_64
	modprobe tun
	hosts_up stock ext1 ext2
	trust_caches stock
}

# qemu_start HOST [OPTION...]: its monitor is $KTAP_TMP/HOST.monitor.
qemu_start()
{
	ip -n "$1" -batch - <<-EOF
		tuntap add tap0 mode tap
		link set tap0 master br0 up
	EOF
	spawn_in "$1" qemu-system-x86_64 -nodefaults -no-user-config -display none \
		-accel tcg,tb-size=32 -machine pc,acpi=off,smm=off -m 16 \
		-netdev tap,id=net,ifname=tap0,script=no,downscript=no \
		-device "virtio-net-pci,netdev=net,mac=${mac[vm]},bootindex=0" \
		-monitor "unix:$KTAP_TMP/$1.monitor,server=on,wait=off" "${@:2}"
}

virtual_machine_boots_from_stock_and_migrates_live()
{
	firmware_serve vm stock
	watch ext1 'icmp or icmp6'
	qemu_start ext1
	qemu_start ext2 -incoming "unix:$KTAP_TMP/migration"
	firmware_wait vm
	reach stock vm
	for family in 4 6; do
		expect_seen ext1 "> ${mac[vm]},.* > ${ip[vm,$family]}: .*echo request"
	done

	# QEMU may ignore a command whose sender has hung up.
	echo "migrate unix:$KTAP_TMP/migration" >"$KTAP_TMP/command"
	spawn socat "OPEN:$KTAP_TMP/command,rdonly,ignoreeof!!STDOUT" "UNIX:$KTAP_TMP/ext1.monitor"
	wait_for 30 is_bound ext2 "${ip[vm,4]}" "${mac[vm]}"
	reach stock vm
	not is_bound ext1 "${ip[vm,4]}"
}

ktap_run \
	virtual_machine_boots_from_stock_and_migrates_live \
	nothing_leaked_or_broke_a_rule
