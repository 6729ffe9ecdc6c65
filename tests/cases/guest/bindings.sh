#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# lab-part: slow
#
# The table that gives guests their MACs back: learning, static entries, routers and limits.

# shellcheck source=tests/lib/guest.sh
. "${0%/*}/../../lib/guest.sh"

setup()
{
	hosts_up stock ext1 ext2 std1 std2
}

# claim GUEST ADDRESS: by gratuitous ARP.
claim()
{
	send_frames "$1" "$(arp_request "$1" "$(hex "$2")" "$(hex "$2")")"
}

# pin NODE ADDRESS TO: NODE sends ADDRESS's packets to where TO is, without asking.
pin()
{
	prints 'lladdr ([0-9a-f:]+)' ip -n "$1" neighbour show "${ip[$3,4]}"
	ip -n "$1" neighbour replace "$2" lladdr "${BASH_REMATCH[1]}" dev "${dev[$1]}"
	defer ip -n "$1" neighbour del "$2" dev "${dev[$1]}"
}

# poke NODE ADDRESS [OPTION...]: a ping that may go unanswered.
poke()
{
	in_host "$1" ping -q -c 1 -W 0.01 "${@:3}" "$2" >/dev/null || :
}

bindings_are_learnt_on_both_sides()
{
	local near=$1 far=$2

	guest_add vm "$near"
	reach vm "$far"
	for family in 4 6; do
		is_bound "$near" "${ip[vm,$family]}" "${mac[vm]}"
		lists "$far" 'guest list --all' "ip=${ip[vm,$family]}" local=false
		not is_bound "$far" "${ip[vm,$family]}"
	done
}

ip_packet_alone_teaches_a_binding()
{
	local near=$1 far=$2

	guest_add vm "$near"
	reach vm "$far"
	for pair in "4 203.0.113.${number[vm]}" "6 2001:db8:2::${number[vm]}"; do
		read -r family address <<<"$pair"
		ip -n vm address add "$address" dev eth0 nodad 2>/dev/null
		poke vm "${ip[$far,$family]}" -I "$address"
		wait_for 5 is_bound "$near" "$address" "${mac[vm]}"
	done
}

packet_for_an_unknown_address_goes_to_the_interface()
{
	reach stock "$1"
	pin stock 192.0.2.250 "$1"
	watch "$1" icmp
	poke stock 192.0.2.250
	expect_seen "$1" "> ${mac[$1]},.* > 192.0.2.250: "
}

forgotten_guest_is_found_again()
{
	local near=$1 far=$2

	guest_add vm "$near"
	trust_caches vm "$far"
	reach "$far" vm
	ctl "$near" guest flush
	not is_bound "$near" "${ip[vm,4]}"
	ip -n "$far" neighbour flush all
	reach "$far" vm
}

# The departed guest's binding shows when the ageing time has passed.
silent_guest_outlasts_the_ageing_time()
{
	local near=$1 far=$2

	setting "$near" ageing 2 300
	guest_add vm "$near"
	guest_add gone "$near"
	trust_caches vm
	reach "$far" vm gone
	is_bound "$near" "${ip[gone,4]}"
	guest_del gone
	wait_for 20 not is_bound "$near" "${ip[gone,4]}"
	wait_for 20 not is_bound "$near" "${ip[gone,6]}"
	answers "$far" "${ip[vm,4]}"
	answers "$far" "${ip[vm,6]}"
}

routing_guest_is_a_gateway()
{
	local near=$1 far=$2 by=$3

	guest_add router "$near"
	guest_add vm "$near"
	lan_add lan router
	lan_route "$far" router
	ip -n "$far" neighbour flush all
	reach "$far" router
	if [[ $by == mac ]]; then
		static_add "$near" default "${mac[router]}"
		static_add "$near" ::/0 "${mac[router]}"
	else
		static_add "$near" default via "${ip[router,4]}"
		static_add "$near" ::/0 via "${ip[router,6]}"
	fi
	# Or the router would hide a wrong MAC, by passing the packet on.
	ip -n router -batch - <<-EOF
		route add blackhole ${ip[vm,4]}
		route add blackhole ${ip[vm,6]}
		route add blackhole ${ip[$near,4]}
		route add blackhole ${ip[$near,6]}
	EOF

	reach "$far" lan vm "$near"
	transfer lan "$far" 4
	not is_bound "$near" "${ip[lan,4]}"
	not is_bound "$near" "${ip[lan,6]}"
}

longest_prefix_wins()
{
	local wide=52:54:00:00:01:01 narrow=52:54:00:00:01:02 single=52:54:00:00:01:03

	reach stock "$1"
	lan_route stock "$1"
	printf '%s\n' "198.51.100.0/24 $wide" "198.51.100.128/25 $narrow" "198.51.100.129 $single" \
		"2001:db8:1::/64 $wide" "2001:db8:1::100/120 $narrow" >"$KTAP_TMP/guests"
	ctl "$1" guest load "$KTAP_TMP/guests"
	defer ctl "$1" guest flush --all
	watch "$1" 'icmp or icmp6'
	for route in 198.51.100.127=$wide 198.51.100.128=$narrow 198.51.100.129=$single \
		     2001:db8:1::ff=$wide 2001:db8:1::1ff=$narrow; do
		poke stock "${route%=*}"
		expect_seen "$1" "> ${route#*=},.* > ${route%=*}: "
	done

	ctl "$1" guest del 198.51.100.128/25
	poke stock 198.51.100.130
	expect_seen "$1" "> $wide,.* > 198.51.100.130: "
}

latest_claim_wins_and_is_counted()
{
	local near=$1 far=$2 conflicts

	guest_add vm "$near"
	guest_add vm2 "$near"
	# Or its probe of the far node would be a later claim.
	trust_caches vm
	reach "$far" vm
	conflicts=$(count "$near" binding_conflicts)
	address_add vm2 "${ip[vm,4]}/32"
	claim vm2 "${ip[vm,4]}"
	wait_for 5 is_bound "$near" "${ip[vm,4]}" "${mac[vm2]}"
	count_passes "$near" binding_conflicts "$conflicts"
	watch vm2 icmp
	wait_for 5 answers "$far" "${ip[vm,4]}"
	expect_seen vm2 "> ${mac[vm2]},.* > ${ip[vm,4]}: "
}

static_address_is_never_overridden()
{
	guest_add vm "$1"
	guest_add vm2 "$1"
	static_add "$1" "${ip[vm,4]}" "${mac[vm]}"
	reach stock vm
	claim vm2 "${ip[vm,4]}"
	reach vm2 stock
	is_bound "$1" "${ip[vm,4]}" "${mac[vm]}"
	answers stock "${ip[vm,4]}"
}

data_from_the_fabric_never_moves_a_binding()
{
	guest_add vm "$1"
	reach stock vm "$1"
	watch "$1" icmp
	# Stock must not claim the address by ARP.
	tune stock ipv4/ip_nonlocal_bind=1 ipv4/conf/ib0/arp_ignore=1
	defer tune stock ipv4/ip_nonlocal_bind=0 ipv4/conf/ib0/arp_ignore=0
	ip -n stock route add local "${ip[vm,4]}" dev lo
	poke stock "${ip[$1,4]}" -I "${ip[vm,4]}"
	ip -n stock route del local "${ip[vm,4]}" dev lo

	expect_seen "$1" " ${ip[vm,4]} > ${ip[$1,4]}: "
	expect_unseen "$1" "${mac[vm]} >"
	is_bound "$1" "${ip[vm,4]}" "${mac[vm]}"
	answers stock "${ip[vm,4]}"
}

noisy_guest_cannot_push_out_the_others()
{
	local near=$1 refused address
	local -a claims

	ctl "$near" guest flush
	setting "$near" max-bindings 64 65536
	defer ctl "$near" guest flush
	guest_add vm "$near"
	guest_add noisy "$near"
	reach stock vm
	refused=$(count "$near" bindings_refused)
	for ((i = 1; i <= 100; i++)); do
		printf -v address cb0071%02x $i
		claims+=("$(arp_request noisy "$address" "$address")")
	done
	send_frames noisy "${claims[@]}"

	wait_for 5 count_passes "$near" bindings_refused "$refused"
	expect_le "$(ctl "$near" guest list --all | tail -n +2 | wc -l)" 64 "the number of bindings"
	is_bound "$near" "${ip[vm,4]}" "${mac[vm]}"
	is_bound "$near" "${ip[vm,6]}" "${mac[vm]}"
	guest_add newcomer "$near"
	reach stock vm newcomer
}

without_learning_only_static_guests_are_served()
{
	local near=$1 far=$2 refused

	setting "$near" learning off on
	guest_add vm "$near"
	guest_add stranger "$near"
	static_add "$near" "${ip[vm,4]}" "${mac[vm]}"
	static_add "$near" "${ip[vm,6]}" "${mac[vm]}"
	reach "$far" vm
	not answers stranger "${ip[$far,4]}"
	not is_bound "$near" "${ip[stranger,4]}"

	guest_del stranger
	guest_add thief "$near"
	refused=$(count "$near" tx_drop_not_owner)
	claim thief "${ip[vm,4]}"
	wait_for 5 count_passes "$near" tx_drop_not_owner "$refused"
	answers "$far" "${ip[vm,4]}"
}

without_restoration_frames_go_to_the_interface()
{
	local near=$1 far=$2

	guest_add vm "$near"
	reach "$far" vm
	setting "$near" restore off on
	watch "$near" 'icmp or icmp6'
	for family in 4 6; do
		poke "$far" "${ip[vm,$family]}"
		expect_seen "$near" "> ${mac[$near]},.* > ${ip[vm,$family]}: .*echo request"
	done
	reach "$far" "$near"
}

ktap_run \
	"bindings_are_learnt_on_both_sides "{"std1 std2","ext1 ext2"} \
	"ip_packet_alone_teaches_a_binding "{"std1 stock","ext1 ext2"} \
	"packet_for_an_unknown_address_goes_to_the_interface "{std1,ext1} \
	"${PAIRS[@]/#/forgotten_guest_is_found_again }" \
	"silent_guest_outlasts_the_ageing_time "{"ext1 stock","std1 std2"} \
	"routing_guest_is_a_gateway "{"ext1 stock mac","std1 stock via","std1 std2 mac"} \
	"longest_prefix_wins std1" \
	"${PAIRS[@]/#/latest_claim_wins_and_is_counted }" \
	"static_address_is_never_overridden "{std1,ext1} \
	"data_from_the_fabric_never_moves_a_binding "{std1,ext1} \
	"noisy_guest_cannot_push_out_the_others ext1" \
	"without_learning_only_static_guests_are_served "{"std1 stock","ext1 ext2"} \
	"without_restoration_frames_go_to_the_interface "{"ext1 stock","std1 std2"} \
	nothing_leaked_or_broke_a_rule
