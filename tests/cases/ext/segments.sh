#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# lab-part: slow
# lab-kernels: 6.12 7.3 debug
#
# Large sends of UDP, VXLAN, ECN, tags and BIG TCP: whole between our nodes, cut for others.

# shellcheck source=tests/lib/offload.sh
. "${0%/*}/../../lib/offload.sh"
# shellcheck source=tests/lib/flows.sh
. "${0%/*}/../../lib/flows.sh"

setup()
{
	hosts_up stock ext1 ext2:bounce
}

# expect_udp FAR FAMILY SIZE: 10 sends of 8 datagrams arrive, each of which is one message of ours.
expect_udp()
{
	local received

	received=$(count ext2 rx_offloaded)
	in_host vm "$FLOWS" send "${ip[$1,$2]}" 1 "$3" 8 10
	expect_flows 80
	expect_no_checksum_errors "$1"
	[[ $1 == stock ]] || expect_ge "$(count ext2 rx_offloaded)" $((received + 10)) rx_offloaded
}

udp_reaches_the_socket_as_one()
{
	two_guests_add
	flows_receive vm2 1400 gro
	expect_udp vm2 "$1" 1400
	expect_eq "$(flows_count longest)" $((8 * 1400)) "the longest read"
}

udp_is_cut_beyond_the_far_host()
{
	two_guests_add
	[[ ! ${2-} ]] || tunnel_up vm2 4 vxlan id 1 dstport 4789
	offloads_end_before_vm2
	flows_receive vm2 1300
	expect_udp vm2 "$1" 1300
}

udp_is_cut_for_stock()
{
	guest_add vm ext1
	reach vm stock
	flows_receive stock 1400
	expect_udp stock "$1" 1400
}

# As single datagrams would be, they are fragmented for the guest, since they may be.
udp_above_the_far_mtu_is_not_lost()
{
	two_guests_add
	ip -n vm2 link set eth0 mtu 1300
	ip -n ext2 link set "${port[vm2]}" mtu 1300
	defer ip -n ext2 link set ib0 mtu "$(host_get ext2 mtu)"
	ip -n ext2 link set ib0 mtu 1300
	tune vm ipv4/ip_no_pmtu_disc=1
	offloads_end_before_vm2
	flows_receive vm2 1400
	expect_udp vm2 4 1400
}

# The guest sends single datagrams, and its host's GRO makes lists of them.
gro_list_is_forwarded_as_one()
{
	local received

	two_guests_add
	offloads_set vm eth0 tx-udp-segmentation off
	offloads_set ext1 "${port[vm]}" gro on rx-gro-list on
	offloads_end_before_vm2
	flows_receive "$1" 1400
	[[ $1 != stock ]] || reach vm stock
	expect_udp "$1" "$2" 1400
}

tagged_tcp_crosses_whole()
{
	local received guest

	two_guests_add
	for guest in vm vm2; do
		ip -n $guest link add link eth0 name tag0 up type vlan protocol "$1" id 100
		ip[$guest,4]=203.0.113.${number[$guest]}
		ip -n $guest address add "${ip[$guest,4]}/24" dev tag0
	done
	offloads_end_before_vm2
	wait_for 10 answers vm "${ip[vm2,4]}"
	received=$(count ext2 rx_offloaded)
	transfer vm vm2 4
	count_passes ext2 rx_offloaded "$received"
	expect_no_checksum_errors vm2
}

# The receiver marks some packets as congested, and the sender answers with CWR.
ecn_crosses_whole()
{
	two_guests_add
	tune vm ipv4/tcp_ecn=1
	in_host vm2 nft -f - <<-EOF
		table ip marks {
			chain in {
				type filter hook input priority 0
				ip ecn ect0 ip id & 3 == 0 ip ecn set ce
			}
		}
	EOF
	offloads_set ext2 ib0 gro off
	defer offloads_set ext2 ib0 gro on
	watch vm2 'tcp[tcpflags] & tcp-cwr != 0 and greater 2000' -c 1
	wait_for 60 eval 'transfer vm vm2 4 && seen vm2 "Flags \[[^]]*W"'
}

big_tcp_arrives_intact()
{
	local far=$1 sent

	two_guests_add
	reach vm "$far"
	in_host vm "$TESTS_DIR/lib/big_tcp.py" eth0 250000
	in_host ext1 "$TESTS_DIR/lib/big_tcp.py" ib0 250000
	defer in_host ext1 "$TESTS_DIR/lib/big_tcp.py" ib0 $((180 * 1024))
	tune vm ipv4/tcp_min_tso_segs=200 'ipv4/tcp_wmem=4096 1048576 4194304'
	offloads_end_before_vm2
	head -c 4M /dev/urandom >"$KTAP_TMP/sent"
	defer rm "$KTAP_TMP/sent"
	sent=$(count ext1 tx_offloaded)
	watch ext1 'greater 100000' -c 1 -Q out
	wait_for 60 eval "transfer vm $far $2 && seen ext1 ."
	[[ $far == stock ]] || count_passes ext1 tx_offloaded "$sent"
	expect_no_checksum_errors "$far"
	expect_eq "$(count ext1 tx_drop_malformed) $(count ext2 rx_drop_bad_offload)" '0 0' "the drops"
}

ktap_run \
	"tunnel_crosses_whole "{"4 4 vxlan id 1 dstport 4789 noudpcsum","6 6 vxlan id 1 dstport 4789"} \
	"tunnel_is_cut_for_stock 4 4 vxlan id 1 dstport 4789 udpcsum" \
	"udp_reaches_the_socket_as_one 4" \
	"udp_is_cut_beyond_the_far_host "{6,"4 vxlan"} \
	"udp_is_cut_for_stock 4" \
	udp_above_the_far_mtu_is_not_lost \
	"gro_list_is_forwarded_as_one "{"vm2 4","vm2 6","stock 4"} \
	"tagged_tcp_crosses_whole "{802.1q,802.1ad} \
	ecn_crosses_whole \
	"big_tcp_arrives_intact "{"vm2 4","vm2 6","stock 6"} \
	nothing_leaked_or_broke_a_rule
