# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Runs the manual's recipes on ext1, with the software that they are for.
#
#	  guests		  guests
#	    |			    |
#	the platform		   br0
#	    |			    |
#	   ext1 .1		   ext2 .2		stock .3
#	    +-----------------------+---------------------+
#
# VLAN 5 has a partition, and so reaches stock. VLAN 10 has none.

SUBNET_PARTITIONS='Default=0x7fff, ipoib : ALL=full; five=0x0005, ipoib : ALL=full;'
# shellcheck source=tests/lib/guest.sh
. "${BASH_SOURCE[0]%/*}/guest.sh"
# shellcheck source=tests/lib/manual.sh
. "${BASH_SOURCE[0]%/*}/manual.sh"

# The process that holds a host's other namespaces.
declare -A machine

# platform_up [VARIANT]: of ext1's adapter.
# shellcheck disable=SC2120 # most tests give none
platform_up()
{
	[[ ${LAB_KERNEL-} ]] || skip 'needs a guest of "make test-platforms"'
	hosts_up "ext1:${1:-plain}" ext2 stock
	ctl ext1 vlan 5 pkey own
	ctl ext2 vlan 5 pkey own
}

# follow HOST NAME [VARIABLE=VALUE...]: type a recipe's commands.
follow()
{
	local commands

	commands=$(recipe "$2")
	on "$1" env "${@:3}" timeout $((120 * KTAP_SLOWDOWN)) sh -exc "$commands"
}

# machine_add HOST [FOLDER...]: its own name, /sys and empty folders, until this case ends.
machine_add()
{
	local ready=$KTAP_TMP/$1.ready

	# shellcheck disable=SC2016 # the inner shell expands these
	spawn ip netns exec "$1" unshare --uts sh -ec 'hostname "$1"; shift
		mount -t cgroup2 cgroup /sys/fs/cgroup
		for folder; do mount --mkdir -t tmpfs -o mode=755 own "$folder"; done
		touch "$0"; exec sleep infinity' "$ready" "$@"
	machine[$1]=$!
	wait_for 20 test -e "$ready"
	rm "$ready"
}

# on HOST COMMAND...: after machine_add.
on()
{
	nsenter --target "${machine[$1]}" --net --mount --uts "${@:2}"
}

spawn_on()
{
	spawn nsenter --target "${machine[$1]}" --net --mount --uts "${@:2}"
}

# ovs_start HOST: Open vSwitch's daemons, with an empty database.
ovs_start()
{
	require_commands ovs-vswitchd
	modprobe openvswitch
	# Open vSwitch 3.1 counts no CPUs in the first 10 s after boot, and then loses every upcall.
	wait_for 15 file_has /proc/uptime '^[0-9]{2}'
	machine_add "$1" /run/openvswitch /etc/openvswitch /var/lib/openvswitch
	on "$1" ovsdb-tool create
	spawn_on "$1" ovsdb-server -vconsole:warn --remote=punix:/run/openvswitch/db.sock
	wait_for 20 on "$1" ovs-vsctl --no-wait init
	spawn_on "$1" ovs-vswitchd -vconsole:warn --pidfile
}

# bare HOST: it has no bridge, and its ib0 is down and has no address, as after a boot.
bare()
{
	ip -n "$1" -force -batch - <<-EOF 2>/dev/null || :
		link del br0
		link set ib0 down
		address flush dev ib0
	EOF
	not ip -n "$1" link show br0 2>/dev/null
}

# unbridged HOST: its addresses are on ib0 itself.
unbridged()
{
	bare "$1"
	dev[$1]=ib0
	ip_batch "$1" "address add ${ip[$1,4]}/24 dev ib0" \
		"address add ${ip[$1,6]}/64 dev ib0 nodad" "link set ib0 up"
	host_wait "$1"
}

# expect_on_the_fabric NODE: both kinds of far node and NODE talk, and ours knows its true MAC.
expect_on_the_fabric()
{
	reach stock "$1"
	reach "$1" ext2
	transfer stock "$1" 4
	transfer "$1" ext2 6
	neighbour_find ext2 "${ip[$1,6]}"
	expect_eq "$lladdr" "${mac[$1]}" "the MAC that ext2 has for $1"
}

# vlan_end HOST VLAN: a node called HOST-VLAN, on a VLAN device or on stock's child.
vlan_end()
{
	local node=$1-$2 kind="link br0 type vlan id $2"

	[[ $1 != stock ]] || kind="link ib0 type ipoib pkey $((0x8000 + $2))"
	guest_name "$node"
	ip netns add "$node"
	ip_batch "$1" "link add name eth0 $kind" "link set eth0 netns $node"
	defer guest_del "$node"
	ip_batch "$node" "link set eth0 up" "address add ${ip[$node,4]}/24 dev eth0" \
		"address add ${ip[$node,6]}/64 dev eth0 nodad"
	wait_for 30 has_carrier -n "$node" eth0
}

# expect_vlans_apart PLUG: "PLUG PORT VLAN" makes an access port on ext1. All nodes share
# one IP subnet, so only the VLANs keep them apart.
expect_vlans_apart()
{
	local vlan node

	for vlan in 5 10; do
		guest_add vm$vlan ext1 loose
		"$1" "${port[vm$vlan]}" $vlan
		vlan_end ext2 $vlan
	done
	vlan_end stock 5

	reach stock-5 vm5
	reach vm5 ext2-5
	reach ext2-10 vm10
	transfer vm5 stock-5 4
	transfer vm10 ext2-10 6
	for node in stock ext2 stock-5 ext2-5; do
		not answers vm10 "${ip[$node,4]}"
	done
	for node in stock ext2-10; do
		not answers $node "${ip[vm5,4]}"
	done
}

expect_no_warning()
{
	local host said

	for host; do
		said=$(ctl "$host" --json status)
		expect_match "$said" '"warnings":\[]' "the status of $host"
		[[ $said != *'"warnings":['[^]]* ]] || fail "$host warns: $said"
	done
}
