#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# lab-part: slow
#
# A real virtual machine on a tap. It runs QEMU's network boot firmware, iPXE: a second
# layer of emulation is too slow for Linux.

# shellcheck source=tests/lib/guest.sh
. "${0%/*}/../../lib/guest.sh"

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

# It gets a lease and its script from stock, and then only answers.
virtual_machine_boots_from_stock_and_migrates_live()
{
	local root=$KTAP_TMP/tftp

	guest_name vm
	ip[vm,6]=2001:db8::5054:ff:fe00:${mac[vm]##*:}
	mkdir "$root"
	# iPXE has no MLD, so it must speak IPv6 first. It waits for an advertisement to come.
	printf '%s\n' '#!ipxe' :again "imgfetch tftp://[${ip[stock,6]}]/script && sleep 3600 ||" \
		'ifconf -c ipv6 ||' 'goto again' >"$root/script"
	link_local stock
	dnsmasq_start stock --dhcp-range="${ip[vm,4]},${ip[vm,4]}" --dhcp-range=2001:db8::,ra-only \
		--enable-tftp --tftp-root="$root" --dhcp-boot=script --ra-param=ib0,4,0
	watch ext1 'icmp or icmp6'
	qemu_start ext1
	qemu_start ext2 -incoming "unix:$KTAP_TMP/migration"
	wait_for 120 file_has "$KTAP_TMP/dnsmasq.log" "sent $root/script to ${ip[vm,4]}"
	wait_for 20 file_has "$KTAP_TMP/dnsmasq.log" "sent $root/script to ${ip[vm,6]}"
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
