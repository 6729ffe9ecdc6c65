#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# lab-part: slow
# lab-cpus: 2
#
# The InfiniBand face in stock's place: what configured that configures this. Our interfaces
# stay in the first namespace, where udev is.
#
#	ib0 ------ b (the same driver, dnsmasq)
#
# It installs the tools, so it runs only in the lab, whose guests keep nothing.

# shellcheck source=tests/lib/ctl.sh
. "${0%/*}/../../lib/ctl.sh"

UDEVD=/lib/systemd/systemd-udevd
NETWORKD=/lib/systemd/systemd-networkd
SUBNET_PARTITIONS+=' Five=0x5, ipoib : ALL=full; Six=0x6, ipoib : ALL=full;'

setup()
{
	[[ ${LAB_KERNEL-} ]] || skip 'needs a guest of "make test"'
	require_commands $UDEVD $NETWORKD NetworkManager ifup dnsmasq arping tcpdump netplan
	subnet_up plain plain
	defer make -sC "$TESTS_DIR/.." uninstall-tools
	make -sC "$TESTS_DIR/.." -o tools install-tools
	[[ -s /etc/machine-id ]] || systemd-id128 new >/etc/machine-id
}

before_each()
{
	defer driver_unload ours
	defer driver_unload stock
}

on_failure()
{
	ip -details address
	subnet_dump
}

load()
{
	if [[ $1 == stock ]]; then
		modprobe ib_ipoib "${@:2}"
	else
		load_driver face=infiniband "${@:2}"
	fi
}

stocks_commands_get_the_same_answers()
{
	local driver

	modprobe 8021q
	for driver in stock ib; do
		load $driver
		"$TESTS_DIR/lib/administration.sh" >"$KTAP_TMP/$driver"
		driver_unload $driver
	done
	diff "$KTAP_TMP"/{stock,ib}
	grep -q '^link ib0.8005 -> 0 .*mtu 65520.*pkey 0x8005 mode connected' "$KTAP_TMP/ib"
}

scripts_read_test_and_copy_the_mode()
{
	local net=/sys/class/net

	load "$1"
	ip link set ib0 up
	wait_for 30 has_carrier ib0
	expect_eq "$(<$net/ib0/mode) $(<$net/ib0/mtu)" 'datagram 2044'

	echo 0x8005 >$net/ib0/create_child
	cat $net/ib0/mode >$net/ib0.8005/mode
	ip link set ib0.8005 up
	wait_for 30 has_carrier ib0.8005
	expect_eq "$(<$net/ib0.8005/mode) $(<$net/ib0.8005/mtu)" 'datagram 2044' "the child's"

	[[ $(<$net/ib0/mode) == connected ]] || echo connected >$net/ib0/mode
	expect_eq "$(<$net/ib0/mode) $(<$net/ib0/mtu)" 'connected 65520'
	cat $net/ib0/mode >$net/ib0.8005/mode
	expect_eq "$(<$net/ib0.8005/mode) $(<$net/ib0.8005/mtu)" 'connected 65520' "the child's"
}

stocks_ring_sizes_are_taken()
{
	load ib send_queue_size=1000 recv_queue_size=512
	prints 'Current.*RX:\s+512.*TX:\s+1024' ethtool -g ib0
}

tools_see_what_they_saw_of_stock()
{
	local driver

	for driver in stock ib; do
		load $driver
		ip link set ib0 up
		wait_for 30 has_carrier ib0
		{
			ethtool -i ib0 | grep -E '^(driver|firmware-version|bus-info):'
			ethtool ib0
			ethtool -P ib0 | cut -d : -f 1,2,6-
			ethtool -S ib0 | sed -n '1,9s/:.*//p'
			(cd /sys/class/net/ib0; stat -c '%n %A' -- * statistics/*)
			grep -s '' /sys/class/net/ib0/{{addr,name}_assign_type,duplex,flags,link_mode,speed} || :
			grep -v IFINDEX /sys/class/net/ib0/uevent
		} >"$KTAP_TMP/$driver"
		driver_unload $driver
	done
	diff "$KTAP_TMP"/{stock,ib}
	grep -x 'driver: ib_ipoib' "$KTAP_TMP/ib"
}

stocks_counters_count()
{
	local name

	load "$1"
	hosts_up "$1"
	for name in {rx,tx}_{packets,bytes}; do
		expect_ge "$(counter ib0 "$name")" 1 "$name"
	done
	expect_eq "$(ethtool -S ib0 | cut -d : -f 1 | sort | uniq -d)" '' "the names that are repeated"
	ip link set ib0 down
	# In sysfs, the stack adds its own drops to the driver's.
	for name in {rx,tx}_{packets,bytes} tx_errors multicast; do
		wait_for 5 counter_agrees "$name"
	done
}

counter_agrees()
{
	[[ $(counter ib0 "$1") == $(<"/sys/class/net/ib0/statistics/$1") ]]
}

# debugfs_entry FILE GID_REGEX: without the time of its creation.
debugfs_entry()
{
	awk -v RS= -v gid="^GID: $2\n" '$0 ~ gid' "/sys/kernel/debug/ipoib/$1" |
		sed -E 's/^(  created:) +-?[0-9]+$/\1/' | grep .
}

debugfs_entries()
{
	load "$1"
	hosts_up "$1"
	wait_for 10 prints 'complete: +yes' debugfs_entry ib0_path "$2"
	debugfs_entry ib0_path "$2"
	debugfs_entry ib0_mcg ff12:401b:ffff:0:0:0:ffff:ffff
	ip link set ib0 down name other
	defer ip link set other name ib0
	ls /sys/kernel/debug/ipoib/other_{mcg,path}
}

# iproute2 takes no address of this length.
other_protocols_group_is_joined_on_request()
{
	load "$1"
	hosts_up "$1"
	spawn python3 -Sc 'if True:
		import signal, socket, struct
		group = bytes.fromhex("00ffffff ff12201bffff0000 0000000000000007")
		with socket.socket(socket.AF_PACKET, socket.SOCK_DGRAM) as packets:
			SOL_PACKET, ADD_MEMBERSHIP, MULTICAST = 263, 1, 0
			packets.setsockopt(SOL_PACKET, ADD_MEMBERSHIP, struct.pack(
				"iHH32s", socket.if_nametoindex("ib0"), MULTICAST, len(group), group))
			signal.pause()'
	wait_for 20 prints 'complete: +yes.*send_only: +no' debugfs_entry ib0_mcg ff12:201b:ffff:0:0:0:0:7
}

debugfs_lists_groups_and_paths_as_stocks_does()
{
	local driver gid

	gid=$(port_gid 1 | sed -E 's/(^|:)0{1,3}/\1/g')
	for driver in stock ib; do
		scoped debugfs_entries $driver "$gid" >"$KTAP_TMP/$driver"
		driver_unload $driver
		not test -e /sys/kernel/debug/ipoib
	done
	diff "$KTAP_TMP"/{stock,ib}
}

# Tools take the first name in that folder for the card's IPoIB interface.
cards_first_interface_is_infiniband()
{
	case $1 in
	stock) load stock ;;
	beside_stock) load stock; load_driver 'ifname=eib%d' ;;
	*) load_driver "face=$1" ;;
	esac
	expect_eq "$(ls /sys/class/infiniband/swib0/device/net)" ib0 "the card's interfaces"
}

# functions_of INTERFACE: what ip says of them, without the QPN.
functions_of()
{
	ip -statistics link show "$1" | sed -n '/vf 0/,$ { s/link.infiniband ..:..:..:../link/; p }'
}

virtual_functions_are_set_up_as_by_stock()
{
	local driver interface

	for driver in stock ib; do
		adapter_plug 2 vfs=2
		load $driver
		interface=$(ls /sys/class/infiniband/swib2/device/net)
		ip link set "$interface" vf 1 node_guid 02:00:00:00:00:00:00:01
		ip link set "$interface" vf 1 port_guid 02:00:00:00:00:00:00:02
		ip link set "$interface" vf 1 state enable
		not ip link set "$interface" vf 2 state enable
		functions_of "$interface" >"$KTAP_TMP/$driver"
		if [[ $driver == ib ]]; then
			ip link add link "$interface" name child type ipoib
			expect_refusal 'not supported' ip link set child vf 1 state disable
		fi
		driver_unload $driver
		adapter_remove 2
	done
	diff "$KTAP_TMP"/{stock,ib}
	grep 'vf 1 .*NODE_GUID 02\S*01, PORT_GUID 02\S*02, link-state enable' "$KTAP_TMP/ib"
}

# Linux itself refuses to set a GUID through an Ethernet interface.
ethernet_face_governs_virtual_functions()
{
	adapter_plug 2 vfs=2
	load_driver ports=swib2/1
	ip link set ib0 vf 1 state disable
	expect_match "$(functions_of ib0)" 'vf 1 .*PORT_GUID .*link-state disable.* 203 +201 '
}

# Stock leaves ethtool to the driver of such a card.
card_with_an_engine_answers_ethtool_as_for_stock()
{
	local driver interface

	for driver in stock ib; do
		adapter_plug 2 enhanced,vectors=2
		load $driver
		interface=$(ls /sys/class/infiniband/swib2/device/net)
		ethtool -G "$interface" rx 8192 tx 64
		ethtool -L "$interface" combined 2
		[[ $driver == stock ]] || prints 'Current.*Combined:\s+2' ethtool -l udengine0
		ethtool -L "$interface" combined 1
		[[ $driver == stock ]] || prints 'Current.*Combined:\s+1' ethtool -l udengine0
		ethtool -C "$interface" adaptive-rx off adaptive-tx off rx-usecs 7 tx-usecs 9
		{
			ethtool -i "$interface" | grep -E '^(driver|firmware-version|bus-info):'
			ethtool -T "$interface"
			ethtool -g "$interface" | grep -v Jumbo
			ethtool -c "$interface"
			ethtool -S "$interface" | grep -E '[rt]x[0-9]'
		} >"$KTAP_TMP/$driver"
		driver_unload $driver
		adapter_remove 2
	done
	diff "$KTAP_TMP"/{stock,ib}
	expect_match "$(<"$KTAP_TMP/ib")" 'driver: swib.ib_ipoib.*hardware-receive.*tx-usecs:\s+9.*rx0_packets'
}

ofeds_parameter_turns_the_engine_off()
{
	adapter_plug 2 enhanced,vectors=2
	load ib follow_ib_ipoib=1 ports=swib2/1
	defer rmmod ib_ipoib
	insmod "${IPOIB_KO%/*}/ib_ipoib.ko" ipoib_enhanced=0
	not prints udengine ip link
	rmmod ib_ipoib
	insmod "${IPOIB_KO%/*}/ib_ipoib.ko"
	prints udengine ip link
}

ALIAS=02:00:5e:ef:10:00:00:99

second_gid_ends_in()
{
	grep -q ":$1\$" /sys/class/infiniband/swib0/ports/1/gids/1
}

alias_assign()
{
	"$TESTS_DIR/lib/alias_guid.py" swib0 "0x${ALIAS//:/}"
	wait_for 10 second_gid_ends_in 1000:0099
}

peer_knows_guid()
{
	reaches b "$1" && prints "lladdr \S+:$2 " ip -n b neighbour show "$1"
}

# The peer has the same driver. The large ping needs a connection each way.
alias_guid_is_used_once_the_port_has_it()
{
	local own

	wait_for 10 second_gid_ends_in 0000:0000
	# OpenSM keeps an alias that is still in a group.
	defer wait_for 20 "$TESTS_DIR/lib/alias_guid.py" swib0 0
	defer driver_unload "$1"
	# Stock gets no carrier from an alias that is assigned once it is up.
	[[ $1 != stock ]] || alias_assign
	load "$1"
	own=$(</sys/class/net/ib0/address)
	ip link add link ib0 name ib0.8005 type ipoib pkey 0x8005
	ip link set ib0 address "${own:0:36}$ALIAS"
	wait_for 10 prints ":$ALIAS" cat /sys/class/net/ib0.8005/address
	host_add b "$1" 1 2
	ip address add 192.0.2.1/24 dev ib0
	ip link set ib0 up
	host_wait b
	if [[ $1 == ib ]]; then
		not has_carrier ib0
		alias_assign
	fi
	wait_for 30 has_carrier ib0
	wait_for 10 peer_knows_guid 192.0.2.1 $ALIAS
	host_mode b connected
	echo connected >/sys/class/net/ib0/mode
	ip neighbour flush dev ib0
	ip -n b neighbour flush dev ib0
	wait_for 20 ping -nq -c 1 -W 1 -M 'do' -s 20000 192.0.2.2

	ip link set ib0 down
	ip link set ib0 address "$(cut -c -36 /sys/class/net/ib0/address)${own:36}"
	ip link add link ib0 name ib0.alias address "${own:0:36}$ALIAS" type ipoib pkey 0x8006
	ip link set ib0 up
	ip -n b neighbour flush dev ib0
	wait_for 30 peer_knows_guid 192.0.2.1 "${own:36}"
	wait_for 30 has_carrier ib0.alias
	prints ":$ALIAS" cat /sys/class/net/ib0.alias/address
}

interfaces_are()
{
	expect_eq "$(ip -brief link | cut -d ' ' -f 1 | grep ib | sort | xargs)" "$*" "the list of interfaces"
}

each_face_has_its_names()
{
	local interface

	expect_refusal . load_driver face=token-ring
	load_driver face=both ports=swib0/1,swib1/1,rxe0/1
	interfaces_are eib0 eib1 ib0 ib1
	expect_eq "$(cat /sys/class/net/{ib0,eib0}/type | xargs)" '32 1' "the list of types"
	unload_driver

	load ib ports=swib0/1,rxe0/1
	roce_port_add
	interfaces_are eib0 ib0
	expect_eq "$interface" eib0 "the name on RoCE"
}

hosts_up()
{
	host_add b "$1" 1 2
	ip address add 192.0.2.1/24 dev ib0
	ip link set ib0 up
	wait_for 30 reaches b 192.0.2.1
}

face_is_refused_beside_stock()
{
	load stock
	hosts_up stock
	log_mark
	expect_refusal busy load_driver face=infiniband
	expect_refusal busy load_driver face=both
	expect_eq "$(log_count 'ib_ipoib, which is loaded')" 2 "the number of explanations"
	ip link add link ib0 name ib0.8005 type ipoib pkey 0x8005
	wait_for 5 reaches b 192.0.2.1
}

stock_is_refused_after_the_face()
{
	load ib
	hosts_up ib
	# To modprobe, stock's "File exists" means that all is well.
	modprobe ib_ipoib
	[[ ! -d /sys/module/ib_ipoib ]] || fail "stock is loaded"
	interfaces_are ib0 ib2
	ip link add link ib0 name ib0.8005 type ipoib pkey 0x8005
	ipoibctl set ib0.8005
	wait_for 5 reaches b 192.0.2.1
}

root_of_a_user_namespace_chooses_no_partition()
{
	local pid

	load ib
	spawn unshare --user --map-root-user --net sleep 600
	pid=$!
	wait_for 10 prints sleep cat "/proc/$pid/comm"
	ip link set ib0 netns "$pid"
	nsenter --target "$pid" --user --net ip link set ib0 mtu 1500
	expect_refusal 'not permitted' nsenter --target "$pid" --user --net \
		ip link add link ib0 name ib0.8005 type ipoib pkey 0x8005
}

peer_has()
{
	prints "lladdr $(</sys/class/net/ib0/address)" ip -n b neighbour show "$1"
}

# The peer sends nothing, so only an announcement can tell it. The addresses come late.
peer_follows_the_switch_over()
{
	local address

	load stock
	hosts_up stock
	ip address add 2001:db8::1/64 dev ib0 nodad
	wait_for 10 reaches b 2001:db8::1
	ip link set ib0 down name stock0

	driver_load ib ports=swib0/1
	interface_find ib 0
	ip link set "$interface" name ib0 up
	wait_for 30 has_carrier ib0
	ip address flush dev stock0
	ip address add 192.0.2.1/24 dev ib0
	ip address add 2001:db8::1/64 dev ib0
	for address in 192.0.2.1 2001:db8::1; do
		wait_for 4 peer_has $address
	done
}

# ---- Network managers: each runs on stock too ----

# With a DHCP server on b, which is in partition 5 as well.
site_up()
{
	load "$1"
	host_add b "$1" 1 2
	device_add b five link ib0 type ipoib pkey 0x8005
	device_up b five 198.51.100.2/24
	spawn_in b dnsmasq --keep-in-foreground --conf-file=/dev/null --port=0 --no-ping \
		--leasefile-ro --pid-file= --dhcp-range=192.0.2.100,192.0.2.109
	spawn $UDEVD
	wait_for 30 udevadm control --ping
	udevadm trigger --settle --action add /sys/class/net/ib0
	host_wait b
	wait_for 20 is_listening -n b 67
}

expect_configured()
{
	wait_for 60 prints 'inet 192\.0\.2\.10[0-9]/24' ip address show dev ib0
	wait_for 10 ping -nq -c 1 -W 1 192.0.2.2
	wait_for 30 ping -nq -c 1 -W 1 198.51.100.2
	prints 'mtu 65520.*pkey +0x8005 mode +connected' ip -details link show ib0.8005
}

udev_applies_the_policy_that_stock_has()
{
	site_up "$1"
	prints 'ID_NET_LINK_FILE=[a-z/]+/99-default.link' udevadm info /sys/class/net/ib0
}

networkd_configures_it()
{
	mkdir -p /run/systemd/network
	defer rm -r /run/systemd/network
	cd /run/systemd/network
	printf '%s\n' '[Match]' Name=ib0 Type=infiniband '[Network]' DHCP=ipv4 IPoIB=ib0.8005 \
		>10-ib0.network
	printf '%s\n' '[NetDev]' Name=ib0.8005 Kind=ipoib '[IPoIB]' PartitionKey=0x8005 \
		Mode=connected >20-five.netdev
	printf '%s\n' '[Match]' Name=ib0.8005 '[Network]' Address=198.51.100.1/24 >20-five.network
	cd /
	site_up "$1"
	spawn $NETWORKD
	expect_configured
}

# Debian's dhclient and dhcpcd work on no InfiniBand interface, so the address is static.
ifupdown_configures_it()
{
	cat >"$KTAP_TMP/interfaces" <<-EOF
		iface ib0 inet static
			address 192.0.2.109/24
		iface ib0.8005 inet static
			up echo connected >/sys/class/net/ib0.8005/mode
			address 198.51.100.1/24
	EOF
	mkdir -p /run/network
	site_up "$1"
	defer ifdown --interfaces "$KTAP_TMP/interfaces" ib0.8005 ib0
	timeout $((90 * KTAP_SLOWDOWN)) ifup --interfaces "$KTAP_TMP/interfaces" ib0 ib0.8005
	expect_configured
}

netplan_matches_it_by_the_drivers_name()
{
	mkdir -p /etc/netplan
	defer rm -rf /etc/netplan /run/systemd/network
	install -m 600 /dev/stdin /etc/netplan/fabric.yaml <<-EOF
		network: {version: 2, ethernets: {fabric: {match: {driver: ib_ipoib, name: ib0}, dhcp4: true}}}
	EOF
	/usr/libexec/netplan/generate
	site_up "$1"
	spawn $NETWORKD
	wait_for 60 prints 'inet 192\.0\.2\.10[0-9]/24' ip address show dev ib0
}

# udev_applies_the_settings DRIVER: only to ours, however that was loaded.
udev_applies_the_settings()
{
	local said

	defer cp "$TESTS_DIR/../packaging/ipoib_eth.conf" /etc
	printf '%s\n' '[ib0]' 'set ageing 77' >/etc/ipoib_eth.conf
	if [[ $1 == standin ]]; then
		load ib follow_ib_ipoib=1
		insmod "${IPOIB_KO%/*}/ib_ipoib.ko"
		defer rmmod ib_ipoib
	else
		load "$1"
	fi
	if [[ $1 == stock ]]; then
		load_driver 'ifname=eib%d'
		said=$(udevadm test /sys/class/net/ib0 2>&1)
		expect_match "$said" ID_NET_DRIVER=ib_ipoib
		[[ $said != *'ipoibctl apply'* ]] || fail "udev runs ipoibctl for stock"
		return
	fi
	spawn $UDEVD
	wait_for 30 udevadm control --ping
	udevadm trigger --settle --action add /sys/class/net/ib0
	prints '"ageing":77' ipoibctl --json set ib0
}

networkmanager_configures_it()
{
	local folder=/run/NetworkManager/system-connections

	mkdir -p $folder /run/dbus
	defer rm -rf /run/NetworkManager /run/dbus
	umask 077
	printf '%s\n' '[connection]' id=ib0 type=infiniband interface-name=ib0 '[infiniband]' \
		transport-mode=datagram '[ipv4]' method=auto '[ipv6]' method=disabled \
		>$folder/ib0.nmconnection
	printf '%s\n' '[connection]' id=five type=infiniband interface-name=ib0.8005 '[infiniband]' \
		transport-mode=connected parent=ib0 p-key=32773 mtu=65520 '[ipv4]' method=manual \
		address1=198.51.100.1/24 '[ipv6]' method=disabled >$folder/five.nmconnection
	umask 022
	site_up "$1"
	spawn dbus-daemon --system --nofork --nopidfile
	wait_for 30 test -S /run/dbus/system_bus_socket
	spawn NetworkManager --debug --log-level=info
	expect_configured
	expect_eq "$(</sys/class/net/ib0/mode)" datagram "the mode"
}

arping_and_tcpdump_understand_it()
{
	load "$1"
	hosts_up "$1"
	spawn tcpdump -lni ib0 >"$KTAP_TMP/packets" 2>&1
	wait_for 30 grep -q listening "$KTAP_TMP/packets"
	prints 'Unicast reply from 192.0.2.2' arping -c 2 -w 10 -I ib0 192.0.2.2
	not arping -D -c 2 -w 10 -I ib0 192.0.2.2
	reaches b 192.0.2.1
	wait_for 10 grep -q 'ARP, Reply 192.0.2.2 is-at 80:' "$KTAP_TMP/packets"
	wait_for 10 grep -q '192.0.2.2 > 192.0.2.1: ICMP echo request' "$KTAP_TMP/packets"
	wait_for 10 grep -q '192.0.2.1 > 192.0.2.2: ICMP echo reply' "$KTAP_TMP/packets"
}

ktap_run \
	stocks_commands_get_the_same_answers \
	"scripts_read_test_and_copy_the_mode "{ib,stock} \
	stocks_ring_sizes_are_taken \
	tools_see_what_they_saw_of_stock \
	"other_protocols_group_is_joined_on_request "{ib,stock} \
	debugfs_lists_groups_and_paths_as_stocks_does \
	virtual_functions_are_set_up_as_by_stock \
	ethernet_face_governs_virtual_functions \
	card_with_an_engine_answers_ethtool_as_for_stock \
	ofeds_parameter_turns_the_engine_off \
	{stocks_counters_count,alias_guid_is_used_once_the_port_has_it}" "{ib,stock} \
	"cards_first_interface_is_infiniband "{stock,infiniband,both,beside_stock} \
	each_face_has_its_names \
	face_is_refused_beside_stock \
	stock_is_refused_after_the_face \
	root_of_a_user_namespace_chooses_no_partition \
	peer_follows_the_switch_over \
	{udev_applies_the_policy_that_stock_has,{networkd,ifupdown,networkmanager}_configures_it}" "{ib,stock} \
	"netplan_matches_it_by_the_drivers_name "{ib,stock} \
	"udev_applies_the_settings "{ib,standin,stock} \
	"arping_and_tcpdump_understand_it "{ib,stock} \
	subnet_down
