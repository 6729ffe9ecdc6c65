#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# lab-part: slow
#
# The driver adds no path: what a bridge or a firewall guest stops on Ethernet stays stopped.
# No node checks its neighbours again by itself.

# shellcheck source=tests/lib/guest.sh
. "${0%/*}/../../lib/guest.sh"

MADE_UP=02:00:00:00:99:99
ECHO=(8 128)
REDIRECT=137

# The MAC under which a host appears on the standard wire.
declare -A derived

setup()
{
	local host

	require_commands nft
	modprobe -a dummy nf_tables
	hosts_up stock ext1 ext2 std1 std2
	ethernet_up
	trust_caches stock plain
	for host in ext1=std2 ext2=std2 std1=std2 std2=std1; do
		wait_for 5 answers "${host#*=}" "${ip[${host%=*},4]}"
		neighbour_find "${host#*=}" "${ip[${host%=*},4]}"
		derived[${host%=*}]=$lladdr
	done
	derived[eth1]=${derived[ext1]}
	derived[eth2]=${derived[ext2]}
}

# bridge_rules HOST HOOK RULE...: until this case ends.
bridge_rules()
{
	local IFS=';'

	in_host "$1" nft "table bridge test { chain test { type filter hook $2 priority 0; ${*:3}; }; }"
	defer in_host "$1" nft flush ruleset
}

# pings_add FROM TO MAC...: adds to frames an echo request of each family for each MAC.
pings_add()
{
	local v4 v6 dest

	v4=$(icmp_packet "$(hex "${ip[$1,4]}")" "$(hex "${ip[$2,4]}")" 8 00000000)
	v6=$(icmp_packet "$(hex "${ip[$1,6]}")" "$(hex "${ip[$2,6]}")" 128 00000000)
	for dest in "${@:3}"; do
		frames+=("$dest ${mac[$1]} $v4" "$dest ${mac[$1]} $v6")
	done
}

# The nftables form is the manual's set-up for untrusted guests, with learning off.
isolated_guests_cannot_talk()
{
	local by=$1 near=$2 client=$4
	local -a frames

	guest_add vm "$near"
	guest_add other "$near"
	if [[ $by == ports ]]; then
		ip_batch "$near" "link set "{"${port[vm]}","${port[other]}"}" type bridge_slave isolated on"
	else
		bridge_rules "$near" forward "iifname { ${port[vm]}, ${port[other]} } oifname != ib0 drop"
		site_load off "$near" vm other
	fi
	reach other "$client"

	pings_add vm other "${mac[other]}" "${mac[$near]}" "${derived[$near]}" $MADE_UP
	send_padded vm "${frames[@]}"
	reach vm "$client"
	icmp_count other "${ECHO[@]}"
	expect_eq "$received" 0 "the number of pings that got through"

	if [[ $by == ports ]]; then
		ip -n "$near" link set "${port[vm]}" type bridge_slave isolated off
	else
		in_host "$near" nft flush ruleset
	fi
	send_padded vm "${frames[@]}"
	wait_for 5 has_received other 2 "${ECHO[@]}"
}

rule_on_the_destination_mac_holds()
{
	local near=$1 far=$2 client=$3 node
	local -a frames barred
	local -A before

	guest_add vm "$near"
	guest_add other "$far"
	reach vm other "$client"
	for node in other "$client"; do
		neighbour_find vm "${ip[$node,4]}"
		barred+=("$lladdr")
		pings_add vm "$node" "$lladdr" $MADE_UP "${derived[$near]}" "${derived[$far]}"
		icmp_count "$node" "${ECHO[@]}"
		before[$node]=$received
	done
	bridge_rules "$near" forward "iifname ${port[vm]} ether daddr { ${barred[0]}, ${barred[1]} } drop"

	send_padded vm "${frames[@]}"
	# The driver may hold a packet while it asks who has the address.
	keeps_answering vm "${ip[$near,4]}"
	for node in other "$client"; do
		icmp_count "$node" "${ECHO[@]}"
		expect_eq $((received - ${before[$node]})) 0 "the number of pings that got to $node"
	done

	in_host "$near" nft flush ruleset
	send_padded vm "${frames[@]}"
	for node in other "$client"; do
		wait_for 5 has_received "$node" $((${before[$node]} + 2)) "${ECHO[@]}"
	done
}

# The filters are those of libvirt's clean-traffic, less the one on the IP source.
filtered_guest_cannot_take_an_address_by_data()
{
	local near=$1 far=$2 client=$3 pair thief from

	guest_add vm "$near"
	trust_caches vm
	wait_for 5 answers "$client" "${ip[vm,4]}"
	for pair in "beside=$near" "afar=$far"; do
		thief=${pair%=*}
		guest_add "$thief" "${pair#*=}"
		from="iifname ${port[$thief]}"
		bridge_rules "${pair#*=}" prerouting "$from ether saddr != ${mac[$thief]} drop" \
			"$from arp saddr ether != ${mac[$thief]} drop" \
			"$from arp saddr ip != ${ip[$thief,4]} drop" "$from ether type ip6 drop"
		wait_for 5 answers "$thief" "${ip[$client,4]}"
		neighbour_find "$thief" "${ip[$client,4]}"
		icmp_count "$client" 0
		# An echo reply, since an answer to the owner could set things right.
		send_padded "$thief" "$lladdr ${mac[$thief]}
			$(icmp_packet "$(hex "${ip[vm,4]}")" "$(hex "${ip[$client,4]}")" 0 00000000)"
		wait_for 5 has_received "$client" $((received + 1)) 0
		keeps_answering "$client" "${ip[vm,4]}"
	done
}

# claims_add ADDRESS: adds to frames each way in which thief can tell the client that it has it.
# The caller has set client, and lladdr to the client's MAC.
claims_add()
{
	local own=${mac[thief]} address peer

	address=$(hex "$1")
	if [[ $1 == *.* ]]; then
		peer=$(hex "${ip[$client,4]}")
		frames+=("$(arp_request thief "$address" "$address")"
			"$lladdr $own 0806 0001 0800 06 04 0002 $own $address $lladdr $peer"
			"$lladdr $own $(icmp_packet "$address" "$peer" 0 00000000)")
	else
		peer=$(hex "${ip[$client,6]}")
		frames+=("$lladdr $own $(icmp_packet "$router" "$peer" 136 "20000000 $address 0201 $own")"
			"$lladdr $own $(icmp_packet "$address" "$peer" 135 "00000000 $peer 0101 $own")"
			"$lladdr $own $(icmp_packet "$address" "$peer" 129 00000000)")
	fi
}

# redirect_add TARGET DESTINATION: the same for a Redirect which says that TARGET is at thief.
redirect_add()
{
	frames+=("$lladdr ${mac[thief]} $(icmp_packet "$router" "$(hex "${ip[$client,6]}")" $REDIRECT \
		"00000000 $(hex "$1") $(hex "$2") 0201 ${mac[thief]}")")
}

# Ethernet has no such protection, so there is no control.
guest_cannot_take_a_static_address_or_the_hosts()
{
	local near=$1 far=$2 client=$3 router victim family link free
	local -a frames

	guest_add thief "$near"
	guest_add beside "$near"
	guest_add afar "$far"
	link=fe80::${number[afar]}
	free=fe80::1:${number[thief]}
	router=$(hex "fe80::${number[thief]}")
	ip -n afar address add "$link/64" dev eth0 nodad
	trust_caches beside afar
	site_load on "$near" beside afar
	ctl "$near" guest add "$link" "${mac[afar]}"
	# A Redirect counts only from the router that is in use.
	ip -n "$client" route add 2001:db8:1::/64 via "fe80::${number[thief]}" dev ib0
	defer ip -n "$client" route del 2001:db8:1::/64
	reach "$client" beside afar "$near"
	wait_for 5 answers "$client" "$link%ib0"
	wait_for 5 answers thief "${ip[$client,4]}"
	neighbour_find thief "${ip[$client,4]}"

	for victim in beside afar "$near"; do
		claims_add "${ip[$victim,4]}"
		claims_add "${ip[$victim,6]}"
		redirect_add "${ip[$victim,6]}" "${ip[$victim,6]}"
	done
	redirect_add "$link" 2001:db8:1::2
	redirect_add "$free" 2001:db8:1::3
	send_padded thief "${frames[@]}"
	wait_for 5 neighbour_find "$client" "$free"

	keeps_answering "$client" "$link%ib0"
	for victim in beside afar "$near"; do
		for family in 4 6; do
			answers "$client" "${ip[$victim,$family]}" || fail "$victim lost ${ip[$victim,$family]}"
		done
	done
	is_bound "$near" "${ip[thief,4]}" "${mac[thief]}"
}

# The firewall has one arm, and the server is on its host.
strict_prefix_leads_through_the_firewall()
{
	local near=$1 client=$3 family

	guest_add firewall "$near"
	guest_plug server "$near"
	ip[server,4]=198.51.100.${number[server]}
	ip[server,6]=2001:db8:1::${number[server]}
	ip_batch server "link set eth0 up" "address add ${ip[server,4]}/24 dev eth0" \
		"address add ${ip[server,6]}/64 dev eth0 nodad" \
		"route add default via 198.51.100.1" "route add ::/0 via 2001:db8:1::1"
	ip_batch firewall "address add 198.51.100.1/24 dev eth0" \
		"address add 2001:db8:1::1/64 dev eth0 nodad" "rule add iif eth0 blackhole"
	ip -n firewall -6 rule add iif eth0 blackhole
	tune firewall ipv4/ip_forward=1 ipv6/conf/all/forwarding=1 ipv4/conf/{all,eth0}/send_redirects=0
	lan_route "$client" firewall
	reach "$client" firewall
	# Its requests for the gateway claim its addresses.
	wait_for 5 answers server 198.51.100.1
	wait_for 5 answers server 2001:db8:1::1
	if has_driver "$near"; then
		is_bound "$near" "${ip[server,4]}" "${mac[server]}"
		static_add "$near" --strict 198.51.100.0/24 via "${ip[firewall,4]}"
		echo "2001:db8:1::/64 ${mac[firewall]}" >"$KTAP_TMP/guests"
		ctl "$near" guest load --strict "$KTAP_TMP/guests"
		lists "$near" 'guest list' ip=198.51.100.0 strict=true
	fi

	for family in 4 6; do
		nudge "$client" "${ip[server,$family]}"
	done
	reach "$client" firewall
	icmp_count server "${ECHO[@]}"
	expect_eq "$received" 0 "the number of pings that passed the firewall by"
	ip -n firewall rule del iif eth0 blackhole
	ip -n firewall -6 rule del iif eth0 blackhole
	reach "$client" server
}

# The firewall never speaks from the address by which the server's host knows it.
strict_prefix_lets_a_far_firewall_through()
{
	local near=$1 far=$2 client=$3

	# Its claim would outlast it, and a later case gives the address to the host.
	defer ctl "$near" guest flush
	guest_add firewall "$near"
	guest_plug server "$far"
	ip[server,4]=198.51.100.${number[server]}
	ip_batch server "link set eth0 up" "address add ${ip[server,4]}/24 dev eth0"
	ip -n firewall address add 198.51.100.1/24 dev eth0
	wait_for 5 answers firewall "${ip[server,4]}"
	ctl "$far" guest flush
	static_add "$far" --strict 198.51.100.0/24 via "${ip[firewall,4]}"
	wait_for 5 answers firewall "${ip[server,4]}"

	lan_route "$client" "$far"
	icmp_count server "${ECHO[@]}"
	set -- "$received" "$(count "$far" rx_drop_no_router)"
	nudge "$client" "${ip[server,4]}"
	wait_for 5 count_passes "$far" rx_drop_no_router "$2"
	not has_received server $(($1 + 1)) "${ECHO[@]}"
}

data_does_not_take_an_address_of_the_hosts_other_devices()
{
	local near=$1 client=$3

	guest_add thief "$near"
	ip -n "$near" address add 203.0.113.9/32 dev lo
	defer ip -n "$near" address del 203.0.113.9/32 dev lo
	ip -n "$client" route add 203.0.113.9 via "${ip[$near,4]}"
	defer ip -n "$client" route del 203.0.113.9
	wait_for 5 answers thief "${ip[$client,4]}"
	neighbour_find thief "${ip[$client,4]}"
	icmp_count "$client" 0
	send_padded thief "$lladdr ${mac[thief]}
		$(icmp_packet "$(hex 203.0.113.9)" "$(hex "${ip[$client,4]}")" 0 00000000)"
	wait_for 5 has_received "$client" $((received + 1)) 0
	wait_for 5 answers "$client" 203.0.113.9
}

default_prefix_leaves_the_hosts_networks()
{
	local near=$1 client=$3

	guest_add router "$near"
	ip_batch router "address add 203.0.113.1/32 dev eth0" "address add 2001:db8:2::1/128 dev eth0 nodad"
	lan_add container "$near"
	defer tune "$near" ipv4/ip_forward=0 ipv6/conf/all/forwarding=0
	lan_route "$client" "$near"
	ip_batch "$client" "route add 203.0.113.1 via ${ip[router,4]}" \
		"route add 2001:db8:2::1 via ${ip[router,6]}"
	defer ip_batch "$client" "route del "{203.0.113.1,2001:db8:2::1}
	if has_driver "$near"; then
		static_add "$near" default "${mac[router]}"
		ctl "$near" guest add ::/0 "${mac[router]}"
	fi

	for address in 203.0.113.1 2001:db8:2::1 198.51.100.1 2001:db8:1::1; do
		wait_for 5 answers "$client" $address
	done
	reach "$client" container
}

# suggests HOST CLIENT ADDRESS PREFIX
suggests()
{
	nudge "$2" "$3"
	prints "warning: packets arrive for addresses that nobody has.*$4" ctl "$1" status
}

missing_prefix_is_counted_and_suggested()
{
	local near=$1 client=$3 unknown

	guest_add router "$near"
	lan_add lan router
	lan_route "$client" router
	reach "$client" router
	if has_driver "$near"; then
		unknown=$(count "$near" rx_unknown_address)
		wait_for 5 suggests "$near" "$client" "${ip[lan,4]}" 198.51.100.0/24
		static_add "$near" 198.51.100.0/24 via "${ip[router,4]}"
		wait_for 5 suggests "$near" "$client" "${ip[lan,6]}" 2001:db8:1::/64
		warns "$near" unknown-address
		count_passes "$near" rx_unknown_address $((unknown + 1))
		icmp_count lan "${ECHO[@]}"
		expect_eq "$received" 0 "the number of pings that arrived with no prefix"
		ctl "$near" guest add 2001:db8:1::/64 via "${ip[router,6]}"
	fi
	reach "$client" lan
}

malformed()
{
	in_host "$1" ethtool -S ib0 | busybox grep drop_malformed
}

# A Redirect, because the nodes send none themselves. Its option fits only Ethernet.
forwarded_nd_is_data()
{
	local near=$1 client=$3 target message pair dropped=

	guest_add vm "$near"
	reach vm "$client"
	if has_driver "$near"; then dropped=$(malformed "$near"); fi
	target=$(hex 2001:db8::bad)
	message=8900000000000000$target${target}0201${mac[vm]//:/}
	basenc --base16 -d <<<"${message^^}" >"$KTAP_TMP/message"
	for pair in "vm=$client" "$client=vm"; do
		icmp_count "${pair#*=}" $REDIRECT
		in_host "${pair%=*}" socat -u "OPEN:$KTAP_TMP/message" \
			"IP6-SENDTO:[${ip[${pair#*=},6]}]:58,ipv6-unicast-hops=254"
		wait_for 5 has_received "${pair#*=}" $((received + 1)) $REDIRECT
	done
	has_driver "$near" || return 0
	expect_eq "$(malformed "$near")" "$dropped" "the count of malformed packets"
	not is_bound "$near" 2001:db8::bad
	is_bound "$near" "${ip[vm,6]}"
}

ktap_run \
	"${SITES[@]/#/isolated_guests_cannot_talk ports }" \
	"${SITES[@]/#/isolated_guests_cannot_talk nftables }" \
	"${SITES[@]/#/rule_on_the_destination_mac_holds }" \
	"${SITES[@]/#/filtered_guest_cannot_take_an_address_by_data }" \
	"guest_cannot_take_a_static_address_or_the_hosts "{"ext1 ext2","std1 std2"}" stock" \
	"${SITES[@]/#/missing_prefix_is_counted_and_suggested }" \
	"${SITES[@]/#/strict_prefix_leads_through_the_firewall }" \
	"strict_prefix_lets_a_far_firewall_through std1 std2 stock" \
	"data_does_not_take_an_address_of_the_hosts_other_devices "{"eth1 eth2 plain","std1 std2 stock"} \
	"${SITES[@]/#/default_prefix_leaves_the_hosts_networks }" \
	"${SITES[@]/#/forwarded_nd_is_data }" \
	nothing_leaked_or_broke_a_rule
