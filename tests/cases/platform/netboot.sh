#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# lab-part: platforms
#
# dnsmasq on ext1's bridge serves addresses and a boot file to a stock node and to guests.

# shellcheck source=tests/lib/platform.sh
. "${0%/*}/../../lib/platform.sh"

NETWORKD=/lib/systemd/systemd-networkd
BOOT_FILE=/srv/tftp/boot.ipxe
# What the manual reserves.
GUEST_MAC=52:54:00:00:00:10
GUEST_IP=192.0.2.10
NODE_DUID=00:00:ab:11:5b:1f:08:c3:7e:42:90:6d
NODE_IP=192.0.2.11

setup()
{
	require_commands $NETWORKD qemu-system-x86_64
	[[ ${LAB_KERNEL-} ]] || skip "needs a guest of the lab, to write $BOOT_FILE"
	modprobe tun
	hosts_up ext1 ext2 std1 stock
	mkdir -p ${BOOT_FILE%/*}
	defer rm $BOOT_FILE
	# Several blocks of the largest size that iPXE asks for.
	printf '%s\n' '#!ipxe' 'imgfetch booted' '# '{1..1000} >$BOOT_FILE
}

# serve [DEVICE]: in place of br0.
serve()
{
	recipe netboot | sed "s/br0/${1:-br0}/" >"$KTAP_TMP/fabric.conf"
	dnsmasq_start ext1 --conf-file="$KTAP_TMP/fabric.conf"
}

# expect_boot_file NODE SERVER NAME
expect_boot_file()
{
	in_host "$1" timeout $((20 * KTAP_SLOWDOWN)) busybox tftp -g -r "$3" -l "$KTAP_TMP/got" "$2"
	cmp $BOOT_FILE "$KTAP_TMP/got"
}

# A read-only /sys tells systemd-networkd not to wait for udev.
stock_node_gets_its_address_by_identifier_and_the_boot_file()
{
	[[ $1 == br0 ]] || unbridged ext1
	serve "$1"
	printf '%s\n' '[Match]' Name=ib0 '[Network]' DHCP=ipv4 IPv6AcceptRA=no '[DHCPv4]' \
		IAID=0 DUIDType=vendor DUIDRawData=$NODE_DUID >"$KTAP_TMP/ib0.network"
	ip -n stock -4 address flush dev ib0
	watch stock 'udp dst port 68' -v
	mkdir -p /run/systemd
	spawn ip netns exec stock sh -ec "mount -o remount,bind,ro /sys
		mount -t tmpfs none /run/systemd
		install -D -m 644 -t /run/systemd/network $KTAP_TMP/ib0.network
		exec $NETWORKD"
	wait_for 30 prints "inet $NODE_IP/24" ip -n stock address show dev ib0
	expect_seen stock "Reply.* htype 32, hlen 0,.*Server-IP ${ip[ext1,4]}.*boot\.ipxe"
	wait_for 5 file_has "$KTAP_TMP/leases" "$NODE_IP .*:$NODE_DUID\$"
	expect_boot_file stock "${ip[ext1,4]}" boot.ipxe
}

guest_gets_its_address_by_mac_and_the_boot_file()
{
	local address server name

	serve
	guest_plug vm "$1"
	ip -n vm link set eth0 address $GUEST_MAC up
	# shellcheck disable=SC2016 # udhcpc sets these
	printf '%s\n' '#!/bin/sh' 'echo "$ip $siaddr ${bootfile:-$boot_file}" >"$0.said"' \
		>"$KTAP_TMP/hook"
	chmod +x "$KTAP_TMP/hook"
	in_host vm busybox udhcpc -fnqC -t $((10 * KTAP_SLOWDOWN)) -T 1 -s "$KTAP_TMP/hook"
	read -r address server name <"$KTAP_TMP/hook.said"
	expect_eq "$address" $GUEST_IP "the address"
	ip -n vm address add "$address/24" dev eth0
	expect_boot_file vm "$server" "$name"
}

# The boot file tells the firmware to ask for "booted".
virtual_machine_runs_the_boot_file()
{
	serve
	ip_batch ext2 'tuntap add tap0 mode tap' 'link set tap0 master br0 up'
	spawn_in ext2 qemu-system-x86_64 -nodefaults -no-user-config -display none -m 16 \
		-accel tcg,tb-size=32 -machine pc,acpi=off,smm=off \
		-netdev tap,id=net,ifname=tap0,script=no,downscript=no \
		-device virtio-net-pci,netdev=net,mac=52:54:00:00:01:00,bootindex=0
	wait_for 120 file_has "$KTAP_TMP/dnsmasq.log" 'booted not found for 192\.0\.2\.2[0-4][0-9]'
}

# The last of these removes the bridge.
ktap_run \
	"guest_gets_its_address_by_mac_and_the_boot_file "{ext1,ext2,std1} \
	virtual_machine_runs_the_boot_file \
	"stock_node_gets_its_address_by_identifier_and_the_boot_file "{br0,ib0} \
	nothing_leaked_or_broke_a_rule
