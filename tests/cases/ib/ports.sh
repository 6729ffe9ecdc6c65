#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# lab-part: slow
# lab-boot: ib_core.netns_mode=0
#
# Which ports get an interface, and where. No link comes up, so there is no manager.
# An RDMA device belongs to one namespace here. That is chosen at boot, since Linux refuses
# the change while any other namespace exists.

# shellcheck source=tests/lib/traffic.sh
. "${0%/*}/../../lib/traffic.sh"

setup()
{
	require_commands jq rdma
	subnet_load plain ports=2
}

before_each()
{
	defer unload_driver
	log_mark
}

# served [NAMESPACE]: the RDMA ports of our interfaces.
served()
{
	local -a there=()

	[[ ! ${1-} ]] || there=(ip netns exec "$1")
	"${there[@]}" ipoibctl --json status 2>/dev/null |
		jq -r 'map("\(.device)/\(.port)") | sort | join(" ")'
}

port_is_chosen_by()
{
	load_driver "ports=$1/2"
	expect_eq "$(served)" swib1/2 "the list of ports"
	expect_eq "$(log_count 'swib[01].*no interface for port 1: ports= does not list it')" 2 \
		"the number of log lines"
}

# As udev does, just after the device has appeared.
port_is_found_under_its_new_name()
{
	load_driver ports=card/1,swib1/2
	expect_eq "$(served)" swib1/2 "the list of ports"
	defer rdma dev set card name swib1
	rdma dev set swib1 name card
	expect_eq "$(served)" 'card/1 card/2' "the list of ports"
}

# interface_follows_its_device_into_a_namespace FACE
interface_follows_its_device_into_a_namespace()
{
	load_driver "face=$1" ports=swib0/1
	expect_match "$(rdma system show)" 'netns exclusive' "the RDMA subsystem's mode"
	ip netns add pod
	defer ip netns del pod
	expect_eq "$(served)" swib0/1 "the host's list of ports"
	rdma dev set swib0 netns pod
	expect_eq "$(served pod)" swib0/1 "the pod's list of ports"
	expect_eq "$(served)" '' "the host's list of ports"

	ip netns del pod
	wait_for 20 prints swib0/1 served
}

rescuers()
{
	cat /proc/[0-9]*/comm 2>/dev/null | grep -cE '^(kworker/R-)?ipoib' || :
}

# worker_has_a_rescuer FACE
worker_has_a_rescuer()
{
	expect_eq "$(rescuers)" 0 "the number of rescuers"
	load_driver "face=$1"
	expect_eq "$(rescuers)" 3 "the number of rescuers"
}

children_start_at_different_vectors()
{
	local pkey

	adapter_add 2 vectors=4
	defer adapter_remove 2
	load_driver face=infiniband ports=swib2/1
	adapter_zero 2 vectors
	for pkey in 0x800{1..4}; do
		echo "$pkey" >/sys/class/net/ib0/create_child
	done
	expect_eq "$(adapter_counter 2 vectors)" $((2#1111)) "the set of vectors"
}

ktap_run \
	"port_is_chosen_by "{swib1,swib.1,0000:5EEF:1000:0010} \
	port_is_found_under_its_new_name \
	"interface_follows_its_device_into_a_namespace "{ethernet,infiniband} \
	"worker_has_a_rescuer "{ethernet,infiniband} \
	children_start_at_different_vectors \
	subnet_down
