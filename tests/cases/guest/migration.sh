#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# lab-part: slow
#
# Guests and addresses that move between hosts. No node checks its neighbours again by itself.

# shellcheck source=tests/lib/guest.sh
. "${0%/*}/../../lib/guest.sh"

setup()
{
	modprobe -a dummy macvlan
	hosts_up stock ext1 ext2 std1 std2
	trust_caches stock
}

# Numbered lines, until the file "enough" appears.
write_lines()
{
	local n=0

	until [[ -e $KTAP_TMP/enough ]]; do
		printf '%01999d\n' $((n++))
		nap 0.02
	done
}

# The guest sends, and stock echoes. So the first packet on the new host is TCP's.
transfer_with_stock_survives_a_move()
{
	local family=$1 old=$2 new=$3 sent=$KTAP_TMP/lines got=$KTAP_TMP/echoed client

	rm -f "$KTAP_TMP/enough" "$got"
	guest_add vm "$old" movable
	trust_caches vm
	reach vm stock
	spawn_in stock socat "TCP$family-LISTEN:5001,reuseaddr" PIPE
	wait_for 10 is_listening -n stock 5001
	watch "$new" "tcp or ether src ${mac[vm]}" -Q inout -c 100
	write_lines | tee "$sent" | in_host vm timeout $((30 * KTAP_SLOWDOWN)) \
		socat -t 30 - "$(tcp_to stock "$family")" >"$got" &
	client=$!
	defer touch "$KTAP_TMP/enough"
	wait_for 10 test -s "$got"

	guest_move vm "$old" "$new"
	expect_within_a_second "$new" "${mac[vm]} >.* ${ip[vm,$family]}\." "> ${mac[vm]},.*\.5001 >"
	: >"$KTAP_TMP/enough"
	wait $client
	cmp "$sent" "$got"
	is_bound "$new" "${ip[vm,$family]}" "${mac[vm]}"
	not is_bound "$old" "${ip[vm,$family]}"
}

# ping_on NODE ADDRESS: until this case ends.
ping_on()
{
	spawn_in "$1" busybox ping -q -i 0.1 "$2"
}

arp_from_the_new_host_redirects_stock()
{
	local old=$1 new=$2 migrations

	guest_add vm "$old" movable
	reach vm stock
	migrations=$(count "$new" migrations)
	watch "$new" 'arp or icmp' -Q inout
	ping_on stock "${ip[vm,4]}"
	guest_move vm "$old" "$new"
	send_frames vm "$(arp_request vm "$(hex "${ip[vm,4]}")" "$(hex 192.0.2.254)")"
	expect_within_a_second "$new" "${mac[vm]} >.*ARP" "> ${mac[vm]},.*echo request"
	count_passes "$new" migrations "$migrations"
	not is_bound "$old" "${ip[vm,4]}"
}

moved_guest_still_reaches_everything_in_its_cache()
{
	local old=$1 new=$2

	guest_add vm "$old" movable
	guest_add left "$old"
	guest_add met "$new"
	trust_caches vm left met
	reach vm stock left met "$old" "$new"
	guest_move vm "$old" "$new"
	reach vm left met stock "$old" "$new"
	reach left vm
	reach met vm
}

# QEMU's announcement holds the guest's MAC and no IP address.
guest_that_only_receives_is_found_by_its_rarp_frame()
{
	local group

	guest_add vm ext1 movable
	trust_caches vm
	group=233.252.0.${number[vm]}
	group_join vm "$group"
	link_local vm
	reach stock vm
	wait_for 5 hears_group stock "$group" vm
	watch ext2 'rarp or icmp or icmp6' -Q inout
	ping_on stock "${ip[vm,4]}"
	ping_on stock "${ip[vm,6]}"

	guest_move vm ext1 ext2
	send_frames vm "$(rarp "${mac[vm]}")"
	for family in 4 6; do
		expect_within_a_second ext2 'Reverse ARP' "> ${mac[vm]},.* > ${ip[vm,$family]}: .*echo req"
		not is_bound ext1 "${ip[vm,$family]}"
	done
	wait_for 5 hears_group stock "$group" vm
}

# rarp MAC: prints QEMU's announcement.
rarp()
{
	printf 'ffffffffffff %s 8035 0001 0800 06 04 0003 %s 00000000 %s 00000000 %036d' "$1" "$1" "$1" 0
}

# The driver claims only 256 MACs in a second.
guest_that_arrives_in_a_crowd_is_found()
{
	local file=$KTAP_TMP/crowd

	guest_add vm ext1 movable
	trust_caches vm
	link_local vm
	reach stock vm
	{ printf '52540001%04x\n' {1..800}; echo "${mac[vm]//:/}"; } |
		sed "s/.*/$(rarp '&')/; s/ //g; y/abcdef/ABCDEF/" | basenc --base16 -d >"$file"
	ctl ext2 guest flush

	guest_move vm ext1 ext2
	in_host vm socat -u -b 60 "OPEN:$file" INTERFACE:eth0
	wait_for 10 is_bound ext2 "${ip[vm,4]}" "${mac[vm]}"
	wait_for 5 answers stock "${ip[vm,4]}"
}

# Without the extension, this waits for the guest's next ARP request.
moved_guest_keeps_a_gateway_that_the_new_host_never_heard()
{
	guest_add vm ext1 movable
	trust_caches vm
	adapter_add 5
	sm_sweep
	host_add gateway stock 5
	# Any multicast from it would introduce it to the new host.
	tune gateway ipv6/conf/ib0/disable_ipv6=1 ipv4/neigh/ib0/delay_first_probe_time=3600
	ip -n gateway -batch - <<-EOF
		address add 192.0.2.250/24 dev ib0
		address add 198.51.100.1/32 dev lo
		link set ib0 up
	EOF
	host_wait gateway
	ip -n vm route add default via 192.0.2.250
	wait_for 5 answers vm 198.51.100.1
	# The old host takes a second of traffic to see that this peer routes.
	in_host vm ping -q -c 8 -i 0.25 198.51.100.1
	not lists ext2 peers "lid=$(port_lid 5)"

	guest_move vm ext1 ext2
	wait_for 3 answers vm 198.51.100.1
}

# With rp_filter, a guest answers the new host only when it is asked in a neighbour's name.
new_host_learns_of_an_ipv4_neighbour_though_ipv6_came_first()
{
	guest_plug vm ext1 movable
	trust_caches vm
	ip -n vm link set eth0 up
	ip -n vm address add "${ip[vm,6]}/64" dev eth0 nodad
	wait_for 5 answers vm "${ip[stock,6]}"
	ip -n vm address add 203.0.113.2/24 dev eth0
	ip -n stock address add 203.0.113.3/24 dev ib0
	defer ip -n stock address del 203.0.113.3/24 dev ib0
	wait_for 5 answers vm 203.0.113.3
	not lists ext2 'guest list --all' ip=203.0.113.3

	guest_move vm ext1 ext2
	send_frames vm "$(rarp "${mac[vm]}")"
	wait_for 5 lists ext2 'guest list --all' ip=203.0.113.3
}

# claims NODE QPN ADDRESS: std1 hears ARP from that node of the crowd. NODE is one digit, QPN two.
claims()
{
	local gid=fe80::5eef:3000:0:$1

	echo "100$1 0x$2 0xffffff 0xffff 0xb1b $gid ff12:401b:ffff::ffff:ffff" \
		"080600000020080014040001000000$2$(hex "$gid")$(hex "$3")$(printf %040d 0)$(hex "$3")" |
		port_inject "${adapter[std1]}"
}

# A new QPN's ARP waits while its old one is asked, and the address moves on meanwhile.
claim_that_has_waited_does_not_undo_a_later_one()
{
	guest_name vm
	claims 1 98 "${ip[vm,4]}"
	wait_for 5 lists std1 peers gid=fe80::5eef:3000:0:1 qpn=$((0x98))
	claims 1 99 "${ip[vm,4]}"
	nap 0.05
	claims 2 99 "${ip[vm,4]}"
	wait_for 10 not lists std1 peers gid=fe80::5eef:3000:0:1 qpn=$((0x98))
	lists std1 'guest list --all' "ip=${ip[vm,4]}" gid=fe80::5eef:3000:0:2
}

# keepalived_start GUEST PRIORITY: one virtual router for each of the addresses in virtual.
keepalived_start()
{
	local base=$KTAP_TMP/$1.keepalived vmac

	echo 'global_defs { vrrp_version 3 }' >"$base.conf"
	for i in "${!virtual[@]}"; do
		vmac=
		((i < 2)) || vmac=use_vmac
		printf '%s\n' "vrrp_instance router$i {" "interface eth0" "priority $2" "advert_int 0.5" \
			"virtual_router_id $((number[first] + i))" "$vmac" \
			"virtual_ipaddress {" "${virtual[i]}" "}" "}"
	done >>"$base.conf"
	spawn_in "$1" keepalived --vrrp --dont-fork --log-console --no-syslog \
		-f "$base.conf" -p "$base.pid" -r "$base.vrrp.pid"
}

holds()
{
	prints " $2/" ip -n "$1" address
}

keepalived_fails_over_with_and_without_a_virtual_mac()
{
	local -a virtual
	local master

	require_commands keepalived
	guest_add first "$1"
	guest_add second "$2"
	guest_name plain
	guest_name vmac
	virtual=("${ip[plain,4]}" "${ip[plain,6]}" "${ip[vmac,4]}" "${ip[vmac,6]}")
	link_local first
	keepalived_start first 200
	master=$!
	link_local second
	keepalived_start second 100
	for address in "${virtual[@]}"; do
		wait_for 20 holds first "$address"
		wait_for 10 not holds second "$address"
		wait_for 5 answers stock "$address"
	done

	stop $master
	for address in "${virtual[@]}"; do
		wait_for 10 holds second "$address"
		not holds first "$address"
		wait_for 3 answers stock "$address"
	done
}

ktap_run \
	"transfer_with_stock_survives_a_move "{4,6}" "{"std1 std2","ext1 ext2"} \
	"arp_from_the_new_host_redirects_stock "{"std1 std2","ext1 ext2"} \
	"moved_guest_still_reaches_everything_in_its_cache "{"std1 std2","ext1 ext2","ext1 std1"} \
	guest_that_only_receives_is_found_by_its_rarp_frame \
	guest_that_arrives_in_a_crowd_is_found \
	moved_guest_keeps_a_gateway_that_the_new_host_never_heard \
	new_host_learns_of_an_ipv4_neighbour_though_ipv6_came_first \
	claim_that_has_waited_does_not_undo_a_later_one \
	"keepalived_fails_over_with_and_without_a_virtual_mac "{"std1 std2","ext1 ext2"} \
	nothing_leaked_or_broke_a_rule
