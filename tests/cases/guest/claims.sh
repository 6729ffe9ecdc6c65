#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# lab-part: slow
#
# The driver repeats its guests' claims, makes none of its own, and lets nobody wait for an
# ARP timer. No client checks its neighbours again by itself.

# shellcheck source=tests/lib/guest.sh
. "${0%/*}/../../lib/guest.sh"

setup()
{
	require_commands dhcpcd ipvsadm nft
	modprobe -a dummy macvlan ip_vs_rr nft_reject_ipv4
	hosts_up stock ext1 ext2 std1 std2
	ethernet_up
	trust_caches stock plain
}

# It runs first, because a warning outlasts its cause.
one_file_for_the_site_raises_no_warning()
{
	local near=$1 far=$2 client=$3 host

	guest_add vm "$near"
	guest_add vm2 "$far"
	: "${mac[$client]:=00:00:5e:00:53:01}"
	site_load off "$near $far" vm vm2 "$client"
	reach vm vm2 "$client"
	reach "$near" vm2
	reach "$client" vm2
	keeps_answering vm "${ip[vm2,4]}"
	has_driver "$near" || return 0
	for host in "$near" "$far"; do
		prints '"warnings": *\[' ctl "$host" --json status
		not prints '"warnings": *\[[[:space:]]*"' ctl "$host" --json status ||
			fail "$host says: $(ctl "$host" status)"
	done
}

link_up()
{
	ip -n "$1" link set ib0 up
	host_wait "$1"
}

host_that_boots_leaves_other_hosts_guests_alone()
{
	local near=$1 far=$2 client=$3

	guest_add vm "$far"
	trust_caches vm
	ip -n "$near" link set ib0 down
	defer link_up "$near"
	site_load off "$near $far" vm
	reach "$client" vm
	link_up "$near"
	reach "$near" "$client"
	keeps_answering "$client" "${ip[vm,4]}"
	answers "$client" "${ip[vm,6]}"
}

static_guest_migrates()
{
	local near=$1 far=$2 client=$3

	guest_add vm "$near" movable
	trust_caches vm
	site_load off "$near $far" vm
	reach "$client" vm
	guest_migrate vm "$near" "$far"
	reach "$client" vm
	guest_migrate vm "$far" "$near"
	reach "$client" vm
}

link_local_and_the_bridge_need_no_listing()
{
	local near=$1 client=$3

	guest_add vm "$near"
	site_load off "$near" vm
	ip -n vm address add "fe80::${number[vm]}/64" dev eth0 nodad
	wait_for 5 answers "$client" "fe80::${number[vm]}%ib0"

	defer ip -n "$client" neighbour flush all
	ip -n "$near" link set br0 address "52:54:00:00:03:${mac[vm]##*:}"
	defer ip -n "$near" link set br0 address "${mac[$near]}"
	ip -n "$client" neighbour flush all
	reach "$client" "$near"
}

refused_claim_is_named()
{
	local near=$1 named

	guest_plug vm "$near"
	guest_name owner
	named="refused[^"$'\n'"]*vlan 0.*${mac[vm]}.*${ip[owner,4]}"
	site_load off "$near" owner
	spawn_in "$near" ipoibctl monitor >"$KTAP_TMP/events"
	wait_for 10 file_has "/proc/$!/wchan" wait_for_more_packets
	# Or its IPv6 claims would be the latest.
	ip_batch vm "link set eth0 addrgenmode none" "link set eth0 up" \
		"address add ${ip[owner,4]}/24 dev eth0"
	nudge vm "${ip[stock,4]}"
	wait_for 5 file_has "$KTAP_TMP/events" "$named"
	expect_match "$(ctl "$near" status)" "$named" "the status"
	warns "$near" claim-refused
	not neighbour_find stock "${ip[owner,4]}"

	ctl "$near" guest add "${ip[owner,4]}" "${mac[vm]}"
	wait_for 5 answers vm "${ip[stock,4]}"
	lists "$near" 'guest list' "ip=${ip[owner,4]}" claimed=true strict=false
}

# The firewall has one arm, and its reset comes from the server's address.
firewalls_reset_harms_nobody()
{
	local near=$1 far=$2 client=$3 address

	guest_add firewall "$near"
	guest_plug server "$far"
	address=198.51.100.${number[server]}
	ip_batch server "link set eth0 up" "address add $address/24 dev eth0" \
		"route add default via 198.51.100.1"
	ip -n firewall address add 198.51.100.1/24 dev eth0
	tune firewall ipv4/ip_forward=1 ipv4/conf/{all,eth0}/send_redirects=0
	trust_caches firewall server
	in_host firewall nft 'table ip test { chain test { type filter hook forward priority 0;
		tcp dport 23 reject with tcp reset; }; }'
	lan_route "$client" firewall
	if has_driver "$near"; then static_add "$near" 198.51.100.0/24 via "${ip[firewall,4]}"; fi
	# The standard wire does not say that the server's answers are for the firewall's MAC.
	[[ $near != std* ]] || ctl "$near" guest add 192.0.2.0/24 via "${ip[firewall,4]}"
	wait_for 5 answers "$client" "$address"

	expect_refusal refused in_host "$client" busybox nc -w $((5 * KTAP_SLOWDOWN)) "$address" 23
	keeps_answering "$client" "$address"
	has_driver "$near" || return 0
	not is_bound "$near" "$address"
	is_bound "$far" "$address" "${mac[server]}"
}

# LVS direct routing: the real servers send from the service address, and never claim it.
connections_alternate_between_real_servers()
{
	local near=$1 client=$4 service server rules got=
	local -A host=([one]=$2 [two]=$3)

	guest_add director "$near"
	guest_name service
	service=${ip[service,4]}
	ip -n director address add "$service/32" dev eth0
	rules="-A -t $service:80 -s rr"
	for server in one two; do
		guest_add $server "${host[$server]}"
		tune $server ipv4/conf/all/arp_ignore=1 ipv4/conf/all/arp_announce=2
		ip_batch $server "link set lo up" "address add $service/32 dev lo"
		spawn_in $server busybox nc -ll -p 80 -e busybox echo $server
		rules+=$'\n'"-a -t $service:80 -r ${ip[$server,4]} -g"
		# The standard wire does not carry the MAC by which the director chooses.
		[[ $near != std* ]] || static_add "${host[$server]}" "$service" via "${ip[$server,4]}"
	done
	in_host director ipvsadm --restore <<<"$rules"
	for server in one two; do
		wait_for 10 is_listening -n $server 80
	done

	for _ in {1..6}; do
		got+="$(in_host "$client" busybox nc -w $((3 * KTAP_SLOWDOWN)) "$service" 80 </dev/null) " ||
			fail "no connection after '$got'"
	done
	expect_match "$got" '^((one two ){3}|(two one ){3})$' "the order of the answers"
}

# A monitor pings each guest while it probes its address (RFC 5227), so the driver looks for it.
# That takes dhcpcd several seconds, so all sites run at once.
booting_guests_keep_their_addresses()
{
	local site near client vm
	local -A pid

	for site in "${SITES[@]}"; do
		read -r near _ client <<<"$site"
		vm=on_$near
		guest_plug "$vm" "$near"
		ip -n "$vm" link set eth0 up
		wait_for 5 answers "$client" "${ip[$near,4]}"
		neighbour_find "$client" "${ip[$near,4]}"
		has_driver "$near" || lladdr=${mac[$vm]}
		ip -n "$client" neighbour replace "${ip[$vm,4]}" lladdr "$lladdr" dev ib0
		spawn_in "$client" busybox ping -q -i 0.5 "${ip[$vm,4]}"
		# shellcheck disable=SC2016 # for the inner shell
		spawn_in "$vm" unshare --mount busybox sh -ec '
			mount -t tmpfs none /run
			mount -t tmpfs none /var/lib/dhcpcd
			exec "$@"' - dhcpcd --ipv4only --oneshot --nobackground --noipv4ll --nodelay \
			--config /dev/null --script '' --timeout $((15 * KTAP_SLOWDOWN)) \
			--static "ip_address=${ip[$vm,4]}/24" eth0 >"$KTAP_TMP/$vm.log" 2>&1
		pid[$vm]=$!
	done
	for site in "${SITES[@]}"; do
		read -r near _ client <<<"$site"
		vm=on_$near
		wait "${pid[$vm]}" || fail "on $near, dhcpcd said: $(<"$KTAP_TMP/$vm.log")"
		not file_has "$KTAP_TMP/$vm.log" 'DAD|claims' || fail "$(<"$KTAP_TMP/$vm.log")"
		expect_match "$(<"$KTAP_TMP/$vm.log")" 'probing address.*using static address' "dhcpcd's log"
		wait_for 5 answers "$client" "${ip[$vm,4]}"
	done
}

# It is shut down on one host and boots on another. udhcpc sends nothing from the address.
moved_guest_with_a_new_lease_is_reached()
{
	local near=$1 far=$2 client=$3

	guest_plug vm "$near"
	trust_caches vm
	ip_batch vm "link set eth0 addrgenmode none" "link set eth0 up" \
		"address add ${ip[vm,4]}/24 dev eth0"
	dnsmasq_start "$client" "--dhcp-range=${ip[vm,4]},${ip[vm,4]}"
	wait_for 5 answers "$client" "${ip[vm,4]}"
	ip -n vm address flush dev eth0
	guest_move vm "$near" "$far"
	watch vm arp
	EVENTS=/dev/null in_host vm busybox udhcpc -fnq -t $((10 * KTAP_SLOWDOWN)) -T 1 \
		-s "$TESTS_DIR/lib/dhcp-hook.sh"
	wait_for 5 answers "$client" "${ip[vm,4]}"

	# Some clients take even a unicast probe for a conflict.
	nudge "$far" "${ip[vm,4]}"
	expect_seen vm "tell ${ip[$far,4]}"
	expect_unseen vm 'tell 0\.0\.0\.0'
}

# twin_add NODE CLIENT: another interface on the client's port. It sends no multicast, so only
# a host that asks for it hears of it.
twin_add()
{
	local type=ipoib

	has_driver "$2" || type=macvlan
	guest_name "$1"
	in_host "$2" ip -batch - <<-EOF
		netns add $1
		link add twin link ib0 type $type
		link set twin netns $1 name eth0
	EOF
	defer guest_del "$1"
	tune "$1" ipv6/conf/eth0/disable_ipv6=1 ipv4/neigh/eth0/delay_first_probe_time=3600
	ip_batch "$1" "address add ${ip[$1,4]}/24 dev eth0" "link set eth0 up"
}

moved_guest_keeps_its_groups_and_peers_that_share_a_port()
{
	local near=$1 far=$2 client=$3 node group
	local -a groups

	twin_add twin "$client"
	twin_add twin2 "$client"
	guest_add vm "$near" movable
	trust_caches vm
	groups=("233.252.0.${number[vm]}" "ff05::db8:0:${number[vm]}")
	for group in "${groups[@]}"; do
		group_join vm "$group"
	done
	for node in "$client" twin twin2; do
		wait_for 10 answers vm "${ip[$node,4]}"
	done
	reach "$client" vm

	guest_migrate vm "$near" "$far"
	for node in twin2 twin "$client"; do
		wait_for 5 answers vm "${ip[$node,4]}"
	done
	for group in "${groups[@]}"; do
		wait_for 5 hears_group "$client" "$group" vm
	done
}

# The guest has no default route, so it ignores a question from outside its subnet.
host_and_idle_guest_are_found_after_link_up()
{
	local near=$1 far=$2 client=$3

	guest_add vm "$near"
	tune vm ipv4/conf/all/rp_filter=1
	trust_caches vm "$near"
	reach "$client" vm "$near" "$far"
	ip -n "$near" link set ib0 down
	defer link_up "$near"
	if has_driver "$near"; then
		# As after a change of QPN, the client's cache leads to the wrong place.
		neighbour_find "$client" "${ip[$far,4]}"
		defer ip -n "$client" neighbour flush all
		ip_batch "$client" "neighbour replace "{"${ip[vm,4]}","${ip[vm,6]}","${ip[$near,4]}","${ip[$near,6]}"}" \
			lladdr $lladdr dev ib0 nud stale"
	fi
	link_up "$near"
	reach "$client" "$near" vm
}

# A new adapter stands in for a reboot.
host_with_a_new_qpn_is_reached()
{
	local near=$1 client=$3 old

	trust_caches "$near"
	if has_driver "$near"; then
		# That takes a second QP. The new adapter will give us its first.
		in_host "$near" ethtool -G ib0 tx 128
		host_wait "$near"
	fi
	reach "$client" "$near"
	if has_driver "$near"; then
		old=$(host_qpn "$near")
		adapter_remove "${adapter[$near]}"
		adapter_add "${adapter[$near]}"
		sm_sweep
		host_attach "$near"
		[[ $near == ext* ]] || ctl "$near" set extension off
	else
		ip -n "$near" link set ib0 nomaster down
	fi
	ip -n "$near" link set ib0 master br0
	link_up "$near"
	if has_driver "$near"; then expect_ne "$(host_qpn "$near")" "$old" "the QPN"; fi
	reach "$client" "$near"
}

ktap_run \
	"${SITES[@]/#/one_file_for_the_site_raises_no_warning }" \
	"${SITES[@]/#/static_guest_migrates }" \
	"${SITES[@]/#/link_local_and_the_bridge_need_no_listing }" \
	"refused_claim_is_named "{ext1,std1} \
	"${SITES[@]/#/firewalls_reset_harms_nobody }" \
	"connections_alternate_between_real_servers "{"eth1 eth2 eth1 plain","ext1 ext2 ext1 stock"} \
	"connections_alternate_between_real_servers std1 std2 ext2 stock" \
	booting_guests_keep_their_addresses \
	"${SITES[@]/#/moved_guest_with_a_new_lease_is_reached }" \
	"${SITES[@]/#/host_that_boots_leaves_other_hosts_guests_alone }" \
	"${SITES[@]/#/host_and_idle_guest_are_found_after_link_up }" \
	"${SITES[@]/#/moved_guest_keeps_its_groups_and_peers_that_share_a_port }" \
	"${SITES[@]/#/host_with_a_new_qpn_is_reached }" \
	nothing_leaked_or_broke_a_rule
