#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# lab-part: platforms
#
# NetworkManager, on ib0 alone and in a bridge.

# shellcheck source=tests/lib/platform.sh
. "${0%/*}/../../lib/platform.sh"

UDEVD=/lib/systemd/systemd-udevd

setup()
{
	require_commands $UDEVD NetworkManager nmcli dbus-daemon
	platform_up
	bare ext1
	machine_add ext1 {/etc,/run,/var/lib}/NetworkManager /run/{dbus,udev}
	printf '%s\n' '[main]' 'no-auto-default=*' | on ext1 tee /etc/NetworkManager/NetworkManager.conf
	[[ -s /etc/machine-id ]] || systemd-id128 new >/etc/machine-id
	spawn_on ext1 $UDEVD
	wait_for 30 on ext1 udevadm control --ping
	on ext1 udevadm trigger --settle --action=add --subsystem-match=net
	spawn_on ext1 dbus-daemon --system --nofork --nopidfile
	wait_for 30 on ext1 test -S /run/dbus/system_bus_socket
	spawn_on ext1 NetworkManager --debug --log-level=warn
	wait_for 60 prints 'ib0:ethernet:(disconnected|unavailable)' on ext1 nmcli --terse device
}

host_moves_into_a_bridge_without_a_warning()
{
	follow ext1 nm-plain
	expect_on_the_fabric ext1

	follow ext1 nm-bridge
	wait_for 30 prints 'br0:bridge:connected' on ext1 nmcli --terse device
	mac[ext1]=$(on ext1 cat /sys/class/net/br0/address)
	expect_ne "${mac[ext1]}" "$(host_get ext1 address)" "the MAC that udev gave the bridge"
	expect_on_the_fabric ext1
	guest_add vm ext1
	expect_on_the_fabric vm
	expect_no_warning ext1 ext2
	expect_eq "$(dmesg | sed -n '/ktap: case host_moves/,$p' | grep -i duplicate)" '' "the log"
}

ktap_run \
	host_moves_into_a_bridge_without_a_warning \
	nothing_leaked_or_broke_a_rule
