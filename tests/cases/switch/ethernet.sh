#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# lab-part: slow
#
# What programs expect of Ethernet, on our nodes and on veth.

# shellcheck source=tests/lib/control.sh
. "${0%/*}/../../lib/control.sh"

setup()
{
	require_commands ndppd ptp4l
	modprobe -a 8021q ipvlan
	hosts_up stock ext1 ext2 ext3
	controls_up 3
}

# ipvlan_client_gets_a_lease HOST SERVER_HOST: only a broadcast can reach it.
ipvlan_client_gets_a_lease()
{
	local server=stock

	[[ $2 == stock ]] || { server=server; guest_add server "$2"; }
	dnsmasq_start $server --dhcp-range=192.0.2.200,192.0.2.250
	unbridge "$1"
	guest_plug client "$1" ipvlan
	ip -n client link set eth0 up
	in_host client busybox udhcpc -i eth0 -fnq -B -x 0x3d:00c0ffee -t $((5 * KTAP_SLOWDOWN)) -T 1 \
		-s /bin/true
}

# As in an NLB cluster: the members' ARP names a MAC that none of them sends from.
# The client shares a host with the first.
every_member_gets_frames_for_a_shared_mac()
{
	local shared=$3:bf:00:00:00:01 member address

	guest_add client "$1"
	guest_add first "$1"
	guest_add second "$2"
	guest_name cluster
	address=$(hex "${ip[cluster,4]}")
	for member in first second; do
		watch $member icmp
		send_frames $member \
			"ffffffffffff ${mac[$member]} 0806 0001 0800 06 04 0002 $shared $address $shared $address"
	done
	ip -n client neighbour add "${ip[cluster,4]}" lladdr "$shared" dev eth0
	not in_host client ping -q -c 1 -W 0.1 "${ip[cluster,4]}"
	for member in first second; do
		expect_seen $member "${mac[client]} > $shared,.*echo request"
	done
}

# ndppd joins no group: it asks for all multicast.
nd_proxy_hears_solicitations()
{
	local far

	guest_add client "$1"
	guest_add proxy "$2"
	far=2001:db8::7:${number[proxy]}
	ip -n proxy -batch - <<<"link set lo up"$'\n'"address add $far/128 dev lo"
	link_local proxy
	printf '%s\n' 'proxy eth0 {' 'rule 2001:db8::7:0/112 {' static '}' '}' >"$KTAP_TMP/ndppd.conf"
	spawn_in proxy ndppd -c "$KTAP_TMP/ndppd.conf"
	wait_for 10 prints ALLMULTI ip -n proxy link show eth0
	wait_for 10 answers client "$far"
}

# A follow-up holds the time stamp of the message before it.
ptp_gets_software_time_stamps()
{
	guest_add listener "$2"
	watch listener 'udp port 320 and udp[8] & 15 = 8'
	unbridge "$1"
	ip -n "$1" address add 198.51.100.1/24 dev ib0
	defer ip -n "$1" address del 198.51.100.1/24 dev ib0
	spawn_in "$1" ptp4l -S -m -q -i ib0 --free_running 1 --logAnnounceInterval -2 \
		--logSyncInterval -2 --uds_address "$KTAP_TMP/ptp" --tx_timestamp_timeout 1000
	wait_for 15 seen listener 198.51.100.1.320
}

# Detection runs once, as soon as there is carrier. Often that is before the manager
# has told the switch of our groups.
duplicate_address_is_found_on_the_way_up()
{
	local round

	guest_add owner "$2"
	wait_for 5 prints 'state forwarding' bridge -n "$2" link show dev "${port[owner]}"
	wait_for 5 prints 'state UP' ip -n owner link show eth0
	unbridge "$1"
	defer ip -n "$1" -6 address flush dev ib0 scope global
	defer tune "$1" ipv6/conf/ib0/router_solicitation_delay=1
	tune "$1" ipv6/conf/ib0/router_solicitation_delay=0
	for ((round = 0; round < 10; round++)); do
		ip_batch "$1" "link set ib0 down" "address add ${ip[owner,6]}/64 dev ib0" "link set ib0 up"
		wait_for 10 prints "${ip[owner,6]}/64 .*dadfailed" ip -n "$1" -oneline address show dev ib0
	done
}

frame_for_a_mac_that_nobody_has_is_flooded_unchanged()
{
	guest_add vm "$1"
	guest_add vm2 "$2"
	guest_add vm3 "$3"
	reach vm vm2
	watch vm2 icmp
	watch vm3 icmp
	ip -n vm neighbour replace "${ip[vm2,4]}" lladdr 52:54:00:00:de:ad dev eth0
	not answers vm "${ip[vm2,4]}"
	expect_seen vm2 '> 52:54:00:00:de:ad,'
	expect_seen vm3 '> 52:54:00:00:de:ad,'
	expect_unseen vm2 "> ${mac[vm2]},"
}

# Its error would come from the frame's destination, and draw that MAC to itself.
bystander_says_nothing_about_a_flooded_frame_above_its_mtu()
{
	guest_add vm ext1
	guest_add vm2 ext2
	ip -n vm link set eth0 mtu 2044
	ip -n ext1 link set "${port[vm]}" mtu 2044
	defer ip -n ext3 link set ib0 mtu 2044
	ip -n ext3 link set ib0 mtu 1500
	watch vm icmp
	ip -n vm neighbour add 192.0.2.251 lladdr 52:54:00:00:de:ae dev eth0
	not in_host vm ping -q -c 1 -W 0.1 -M "do" -s 1900 192.0.2.251
	reach vm ext3
	expect_seen vm 'echo reply'
	expect_unseen vm 'need to frag'
}

# New rings mean a new QPN, and no guest says anything when the link is back.
silent_peer_is_found_after_its_restart()
{
	local qpn guest

	setting ext1 mode datagram connected
	for guest in vm:ext1 vm2:ext2; do
		guest_plug "${guest%:*}" "${guest#*:}"
		guest=${guest%:*}
		tune "$guest" ipv6/conf/{default,eth0}/disable_ipv6=1
		ip -n "$guest" -batch - <<-EOF
			link set eth0 up
			link add link eth0 name eth0.9 up type vlan id 9
			address add ${ip[$guest,4]}/24 dev eth0.9
		EOF
		tune "$guest" ipv4/neigh/eth0.9/delay_first_probe_time=3600
	done
	wait_for 5 answers vm "${ip[vm2,4]}"
	qpn=$(host_qpn ext2)
	defer in_host ext2 ethtool -G ib0 rx 256
	in_host ext2 ethtool -G ib0 rx 512
	host_wait ext2
	expect_ne "$(host_qpn ext2)" "$qpn" "the QPN"
	wait_for 8 answers vm "${ip[vm2,4]}"
}

ktap_run \
	"ipvlan_client_gets_a_lease "{"eth1 eth2","ext1 ext2","ext1 stock"} \
	"every_member_gets_frames_for_a_shared_mac "{"eth1 eth2","ext1 ext2"}" "{02,03} \
	"nd_proxy_hears_solicitations "{"eth1 eth2","ext1 ext2"} \
	"ptp_gets_software_time_stamps "{"eth1 eth2","ext1 ext2"} \
	"duplicate_address_is_found_on_the_way_up "{"eth1 eth2","ext1 ext2"} \
	"frame_for_a_mac_that_nobody_has_is_flooded_unchanged "{"eth1 eth2 eth3","ext1 ext2 ext3"} \
	bystander_says_nothing_about_a_flooded_frame_above_its_mtu \
	silent_peer_is_found_after_its_restart \
	nothing_leaked_or_broke_a_rule
