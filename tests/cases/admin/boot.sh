#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# What happens at boot: udev, the settings file, and the network managers. Our
# interface stays in the first namespace, where udev is.
#
#	ib0 (ours) ------ b (stock, dnsmasq)
#
# It installs the tool, so it runs only in the lab, whose guests keep nothing.

# shellcheck source=tests/lib/ctl.sh
. "${0%/*}/../../lib/ctl.sh"

UDEVD=/lib/systemd/systemd-udevd
NETWORKD=/lib/systemd/systemd-networkd

setup()
{
	[[ ${LAB_KERNEL-} ]] || skip 'needs a guest of "make test"'
	require_commands $UDEVD $NETWORKD ifup dhclient dnsmasq
	subnet_up plain plain
	host_add b stock 1 2
	defer make -sC "$TESTS_DIR/.." uninstall-tools
	make -sC "$TESTS_DIR/.." -o tools install-tools

	# Stock's spare interfaces must leave the first name free.
	for interface in /sys/class/net/ib*; do
		ip link set "${interface##*/}" name "stock_${interface##*/}"
	done
	spawn $UDEVD
	wait_for 30 udevadm control --ping
	host_wait b
	spawn_in b dnsmasq --keep-in-foreground --conf-file=/dev/null --port=0 --no-ping \
		--leasefile-ro --pid-file= --dhcp-range=192.0.2.100,192.0.2.109
	wait_for 20 is_listening -n b 67
}

on_failure()
{
	ip address
	ipoibctl status
	subnet_dump
}

plug_in()
{
	defer unload_driver
	load_driver ports=swib0/1
	udevadm settle
}

udev_keeps_the_name_and_the_mac()
{
	local properties

	plug_in
	properties=$(udevadm info /sys/class/net/ib0)
	expect_match "$properties" 'ID_NET_LINK_FILE=[a-z/]+/80-ipoib_eth.link'
	expect_match "$properties" 'INTERFACE=ib0'
	expect_eq "$(</sys/class/net/ib0/addr_assign_type)" 0 "the MAC's origin"
}

settings_are_applied()
{
	prints '"mode":"datagram"' ipoibctl set --json &&
		prints '192.0.2.10 +32 +02:00:00:00:00:10' ipoibctl guest list &&
		prints '5 +0x8123' ipoibctl vlan
}

settings_file_is_applied_whenever_the_interface_appears()
{
	defer cp "$TESTS_DIR/../packaging/ipoib_eth.conf" /etc
	cat >/etc/ipoib_eth.conf <<-EOF
		[swib0/1]
		set mode datagram
		vlan 5 pkey 0x8123
		guest add 192.0.2.10 02:00:00:00:00:10
	EOF
	plug_in
	settings_are_applied
	adapter_remove 0
	wait_for 10 test ! -e /sys/class/net/ib0
	adapter_add 0
	wait_for 20 settings_are_applied 2>/dev/null
}

expect_lease()
{
	wait_for 60 prints 'inet 192\.0\.2\.10[0-9]/24' ip address show dev ib0
	wait_for 10 ping -nq -c 1 -W 1 192.0.2.2
}

networkd_gets_a_lease_with_an_ethernet_stanza()
{
	mkdir -p /run/systemd/network
	defer rm /run/systemd/network/10-ib0.network
	printf '%s\n' '[Match]' Name=ib0 Type=ether '[Network]' DHCP=ipv4 \
		>/run/systemd/network/10-ib0.network
	[[ -s /etc/machine-id ]] || systemd-id128 new >/etc/machine-id
	plug_in
	spawn $NETWORKD
	wait_for 120 has_carrier ib0
	expect_lease
}

ifupdown_gets_a_lease_with_an_ethernet_stanza()
{
	printf '%s\n' 'auto ib0' 'iface ib0 inet dhcp' >"$KTAP_TMP/interfaces"
	mkdir -p /run/network
	plug_in
	defer ifdown --interfaces "$KTAP_TMP/interfaces" ib0
	timeout $((60 * KTAP_SLOWDOWN)) ifup --interfaces "$KTAP_TMP/interfaces" ib0
	expect_lease
}

ktap_run \
	udev_keeps_the_name_and_the_mac \
	networkd_gets_a_lease_with_an_ethernet_stanza \
	ifupdown_gets_a_lease_with_an_ethernet_stanza \
	settings_file_is_applied_whenever_the_interface_appears \
	subnet_down
