#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# lab-part: platforms
#
# ifupdown2's VLAN-aware bridge, as Proxmox writes it.

# shellcheck source=tests/lib/platform.sh
. "${0%/*}/../../lib/platform.sh"

setup()
{
	local files=${LAB_KERNEL_DIR-}/../package-ifupdown2/root

	[[ -d $files ]] || skip "ifupdown2 is not unpacked"
	modprobe 8021q
	platform_up
	bare ext1
	# Later files need this guest's ifupdown, so only ext1 sees the other.
	machine_add ext1 /etc/network /run/network /usr/share/ifupdown2 /var/lib/ifupdown2
	on ext1 cp -rT "$files/usr/share/ifupdown2" /usr/share/ifupdown2
	on ext1 cp -rT "$files/etc/network" /etc/network
	recipe proxmox | on ext1 tee /etc/network/interfaces
	on ext1 chmod +x /usr/share/ifupdown2/__main__.py
	ln -s /usr/share/ifupdown2/ifupdown2 "$KTAP_TMP/ifreload"
	on ext1 "$KTAP_TMP/ifreload" -a
	host_wait ext1
}

host_is_on_the_fabric_and_in_its_vlan()
{
	mac[ext1]=$(on ext1 cat /sys/class/net/vmbr1/address)
	expect_on_the_fabric ext1
	vlan_end stock 5
	address_add stock-5 198.51.100.3/24
	wait_for 10 answers stock-5 198.51.100.1
	expect_no_warning ext1 ext2
}

# What Proxmox does to a tap that has a tag.
plug()
{
	ip -n ext1 link set "$1" master vmbr1
	bridge -n ext1 -batch - <<-EOF
		vlan del dev $1 vid 1
		vlan add dev $1 vid $2 pvid untagged
	EOF
}

tagged_guests_reach_only_their_vlans()
{
	prints '2-4094' bridge -n ext1 -compressvlans vlan show dev ib0
	expect_vlans_apart plug
	expect_no_warning ext1 ext2
}

ktap_run \
	host_is_on_the_fabric_and_in_its_vlan \
	tagged_guests_reach_only_their_vlans \
	nothing_leaked_or_broke_a_rule
