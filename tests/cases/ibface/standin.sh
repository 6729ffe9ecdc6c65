#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# lab-part: slow
#
# The module called ib_ipoib, and ipoib-switch. A case with an argument runs on stock too.

# shellcheck source=tests/lib/ctl.sh
. "${0%/*}/../../lib/ctl.sh"
# shellcheck source=tests/lib/modules.sh
. "${0%/*}/../../lib/modules.sh"

PARAMETERS=/sys/module/ib_ipoib/parameters

setup()
{
	[[ ${LAB_KERNEL-} ]] || skip 'needs a guest of "make test"'
	subnet_up plain
	echo ib_ipoib >"$KTAP_TMP/modules.conf"
	modules_copy
	expect_refusal 'install it first' ipoib-switch infiniband
	modules_install
}

before_each()
{
	defer modules_unload
}

on_failure()
{
	lsmod | grep ipoib
	ip -brief link
	ipoib-switch
}

# boot [CHOICE]: loads the module as rdma-core's units do.
boot()
{
	(($# == 0)) || ipoib-switch "$1"
	modules_unload
	/lib/systemd/systemd-modules-load "$KTAP_TMP/modules.conf"
}

# expect_running CHOICE: by ipoib-switch's word, and by who answers for ib0.
expect_running()
{
	expect_eq "$(ipoib-switch running)" "$1" "what is running"
	expect_eq "$(</sys/class/net/ib0/type)" 32 "the type of ib0"
	if [[ $1 == stock ]]; then
		not test -d /sys/module/ipoib_eth
	else
		ipoibctl set ib0
	fi
	if [[ $1 == both ]]; then ipoibctl set eib0; else not test -e /sys/class/net/eib0; fi
}

installing_switches_nothing()
{
	expect_eq "$(ipoib-switch)" stock
	boot
	expect_running stock
	modules_unload
	modprobe rtnl-link-ipoib
	expect_running stock
}

one_command_switches_each_way()
{
	local before=stock choice

	boot
	for choice in infiniband both stock; do
		ipoib-switch $choice
		expect_eq "$(ipoib-switch 2>&1)" "$choice"$'\n'"Running now: $before."
		boot
		expect_running $choice
		before=$choice
	done
	expect_eq "$(find /etc/{modprobe,depmod}.d "$MODULES" -name '*ipoib-switch*')" '' "what is left"
}

scripts_unload_reload_and_find_it_by_name()
{
	boot "$1"
	prints '(^|\s)ib_ipoib ' lsmod
	expect_eq "$(cat $PARAMETERS/{send,recv}_queue_size | xargs)" '128 256' "the default sizes"
	modprobe -r ib_ipoib
	not test -e /sys/class/net/ib0
	expect_eq "$(ipoib-switch running)" none

	modprobe ib_ipoib send_queue_size=1000 recv_queue_size=1024 max_nonsrq_conn_qp=7
	expect_running "$1"
	expect_eq "$(cat $PARAMETERS/{{send,recv}_queue_size,max_nonsrq_conn_qp} | xargs)" '1024 1024 7'
	expect_eq "$(</sys/class/net/ib0/tx_queue_len)" 2048 "the length of the queue"
	[[ $1 == stock ]] || prints 'Current.*RX:\s+1024.*TX:\s+1024' ethtool -g ib0

	rmmod ib_ipoib
	not test -e /sys/class/net/ib0
	modprobe rtnl-link-ipoib
	expect_running "$1"
	expect_eq "$(</sys/class/net/ib0/tx_queue_len)" 256 "the length of the queue without options"
}

it_has_every_parameter_of_stock()
{
	local name

	boot infiniband
	for name in $(modinfo -F parm "$MODULES"/kernel/drivers/infiniband/ulp/ipoib/* | cut -d : -f 1); do
		test -e "$PARAMETERS/$name"
	done
	expect_match "$name" .
}

stocks_options_count_when_ipoib_eth_is_loaded_first()
{
	echo 'options ib_ipoib recv_queue_size=512' >/etc/modprobe.d/site.conf
	defer rm /etc/modprobe.d/site.conf
	ipoib-switch infiniband
	modprobe ipoib_eth
	expect_eq "$(ipoib-switch running)" none
	modprobe ib_ipoib
	expect_running infiniband
	prints 'Current.*RX:\s+512' ethtool -g ib0
}

ethernet_interface_outlasts_the_module()
{
	local index

	boot both
	index=$(</sys/class/net/eib0/ifindex)
	ip link add link ib0 name ib0.child type ipoib
	rmmod ib_ipoib
	expect_eq "$(echo /sys/class/net/ib*)" '/sys/class/net/ib*' "the list of interfaces"
	modprobe ib_ipoib
	expect_running both
	expect_eq "$(</sys/class/net/eib0/ifindex)" "$index" "the index of eib0"
}

# As in an initramfs that has no /etc/modprobe.d.
it_needs_no_options()
{
	ipoib-switch infiniband
	modprobe --config /dev/null ib_ipoib
	expect_running infiniband
}

ethernet_interface_in_use_is_left_alone()
{
	ipoib-switch infiniband
	modprobe --config /dev/null ipoib_eth
	ip link set ib0 up
	modprobe ib_ipoib
	expect_eq "$(cat /sys/class/net/ib{0,2}/type | xargs)" '1 32' "the list of types"
	expect_eq "$(ipoib-switch running)" both
}

face_parameter_does_not_need_the_module()
{
	ipoib-switch infiniband
	modprobe --config /dev/null ipoib_eth face=infiniband
	expect_running infiniband
	modprobe ib_ipoib
	rmmod ib_ipoib
	expect_running infiniband
}

# As after a kernel upgrade for which DKMS failed, and then succeeded.
kernel_without_our_build_uses_stock()
{
	ipoib-switch infiniband
	modules_uninstall
	expect_match "$(ipoib-switch 2>&1)" '^infiniband.*has no ipoib_eth, and uses stock'
	boot
	expect_running stock
	modules_install
	boot
	expect_running infiniband
}

# OFED has an ib_ipoib of its own, and a rule for depmod.
it_comes_before_ofeds_module()
{
	defer depmod
	defer rm -r "$MODULES/updates/ofed" /etc/depmod.d/zz01-ofed.conf
	cp -r "$MODULES/kernel/drivers/infiniband/ulp/ipoib" "$MODULES/updates/ofed"
	echo 'override ib_ipoib * updates/ofed' >/etc/depmod.d/zz01-ofed.conf
	ipoib-switch stock
	boot infiniband
	expect_running infiniband
	ipoib-switch stock
	prints /updates/ofed/ modinfo -n ib_ipoib
}

ktap_run \
	installing_switches_nothing \
	one_command_switches_each_way \
	"scripts_unload_reload_and_find_it_by_name "{stock,infiniband} \
	it_has_every_parameter_of_stock \
	stocks_options_count_when_ipoib_eth_is_loaded_first \
	ethernet_interface_outlasts_the_module \
	it_needs_no_options \
	ethernet_interface_in_use_is_left_alone \
	face_parameter_does_not_need_the_module \
	kernel_without_our_build_uses_stock \
	it_comes_before_ofeds_module \
	subnet_down
