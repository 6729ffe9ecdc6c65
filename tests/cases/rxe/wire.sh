#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The standard wire, as tshark reads it from the Ethernet. The topology is in tests/lib/rxe.sh.

# shellcheck source=tests/lib/rxe.sh
. "${0%/*}/../../lib/rxe.sh"

FIELDS=(
	ipv6.src ipv6.dst infiniband.bth.{opcode,destqp,p_key} infiniband.deth.srcqp
	infiniband.rwh.etype arp.{hw.type,hw.size,opcode,src.hw,src.proto_ipv4}
	icmpv6.{type,checksum.status,opt.type,opt.length,opt.linkaddr} icmp.type
	infiniband.cm.req.{serviceid,private,localqpn} infiniband.cm.rep.{private,localqpn,rnrretrcount}
)
UD_SEND=100
RC_SEND=4

# One conversation is captured and decoded, because tshark is slow to start.
setup()
{
	local pcap=${LAB_RESULTS:-$KTAP_TMP}/rxe_wire.pcap

	require_commands jq tshark
	rxe_setup
	start_capture eth0 "$pcap" udp port 4791
	start_nodes extension off idle-timeout 3600
	QPN=('' "$(link_field qpn)" "$(peer link_field qpn)")

	expect_peer_pings
	both wait_for 10 earns_connection
	both ip neighbour flush dev ib0
	both expect_peer_pings
	expect_ping 192.0.2.255 -b -p 656e64206f662074657374
	wait_for 10 grep -q 'end of test' "$pcap"
	stop_capture

	# ipv6.src becomes ipv6_src, with its first value: the Ethernet's, not the payload's.
	tshark -nr "$pcap" -T json "${FIELDS[@]/#/-e}" | jq '[.[]._source.layers
		| with_entries(.key |= (ltrimstr("infiniband.") | split(".") | join("_")) | .value |= .[0])
		| .node = (.ipv6_src[-1:] | tonumber)]' >"$KTAP_TMP/packets"
}

# values CONDITION FIELD: the distinct values in the packets that meet the condition.
values()
{
	jq -r "[.[] | select($1) | .$2 | tostring] | unique | join(\" \")" "$KTAP_TMP/packets"
}

# The CM flag, the QPN and the GID.
hardware_address()
{
	printf '80%06xfe80000000000000505400fffe00000%d' "${QPN[$1]}" "$1"
}

arp_has_infiniband_addresses()
{
	local node

	expect_eq "$(values .arp_opcode arp_opcode)" '1 2' "the set of ARP operations"
	expect_eq "$(values .arp_opcode arp_hw_type)" 32 "the hardware type"
	expect_eq "$(values .arp_opcode arp_hw_size)" 20 "the address length"
	for node in 1 2; do
		expect_eq "$(values ".arp_opcode and .node == $node" arp_src_hw)" \
			"$(hardware_address $node)" "node $node's address"
	done
}

arp_and_neighbour_discovery_go_by_ud()
{
	expect_eq "$(values .arp_opcode bth_opcode)" $UD_SEND "ARP's opcode"
	expect_eq "$(values '.icmpv6_type == "135"' bth_opcode)" $UD_SEND "a solicitation's opcode"
	expect_eq "$(values '.icmpv6_type == "136"' bth_opcode)" $UD_SEND "an advertisement's opcode"
}

nd_options_are_24_bytes()
{
	local nd='(.icmpv6_type == "135" or .icmpv6_type == "136") and .icmpv6_opt_type' node

	expect_eq "$(values "$nd" icmpv6_opt_type)" '1 2' "the set of option types"
	expect_eq "$(values "$nd" icmpv6_opt_length)" 3 "the length in units of 8"
	expect_eq "$(values "$nd" icmpv6_checksum_status)" 1 "tshark's verdict on the checksum"
	for node in 1 2; do
		expect_eq "$(values "$nd and .node == $node" icmpv6_opt_linkaddr)" \
			"0000$(hardware_address $node)" "node $node's option"
	done
}

groups_have_the_standard_mgids()
{
	expect_eq "$(values '.icmp_type == "8" and .bth_destqp == "0xffffff"' ipv6_dst)" \
		ff12:401b:ffff::ffff:ffff "the broadcast's destination"
	expect_match "$(values '.icmpv6_type == "135" and .node == 1' ipv6_dst)" \
		ff12:601b:ffff::1:ff00:2 "the solicitations' destinations"
}

req_names_the_listener_and_the_sender()
{
	local node

	for node in 1 2; do
		expect_eq "$(values ".cm_req_serviceid and .node == $node" cm_req_serviceid)" \
			"$(printf '0x1%015x' "${QPN[3 - node]}")" "node $node's service ID"
		expect_match "$(values ".cm_req_private and .node == $node" cm_req_private)" \
			"^$(printf '%08x%08x' "${QPN[node]}" 65524)[0-9a-f]*$" "node $node's private data"
	done
}

rep_names_the_sender_and_allows_rnr_retries()
{
	local node

	for node in 1 2; do
		expect_match "$(values ".cm_rep_private and .node == $node" cm_rep_private)" \
			"^$(printf '%08x%08x' "${QPN[node]}" 65524)[0-9a-f]*$" "node $node's private data"
	done
	expect_match "$(values .cm_rep_private cm_rep_rnrretrcount)" '^0x0[1-7]$' "the RNR retry count"
}

two_hosts_have_exactly_two_connections_each_used_one_way()
{
	local node accepted

	for node in 1 2; do
		expect_match "$(values ".cm_req_localqpn and .node == $node" cm_req_localqpn)" \
			'^0x[0-9a-f]+$' "the set of QPs that node $node connected"
		accepted=$(values ".cm_rep_localqpn and .node != $node" cm_rep_localqpn)
		expect_match "$accepted" '^0x[0-9a-f]+$' "the set of QPs that accepted node $node"
		expect_eq "$(values ".bth_opcode == \"$RC_SEND\" and .node == $node" bth_destqp)" \
			"$accepted" "the set of QPs that node $node sent data to"
	done
	both has_qps RC 2
}

only_standard_ethertypes_are_sent()
{
	expect_eq "$(values .rwh_etype rwh_etype)" '0x0800 0x0806 0x86dd' "the set of EtherTypes"
}

datagram_mode_clears_the_cm_flag()
{
	peer set_mode datagram
	defer peer set_mode connected
	start_capture eth0 "$KTAP_TMP/arp.pcap" src host fe80::5054:ff:fe00:2
	peer ip neighbour flush dev ib0
	peer expect_ping 192.0.2.1
	wait_for 10 has_bytes "$KTAP_TMP/arp.pcap" "002008001404000100$(hardware_address 2 | cut -c3-)"
}

has_bytes()
{
	[[ $(od -An -v -tx1 "$1" | tr -d ' \n') == *"$2"* ]]
}

ktap_run \
	arp_has_infiniband_addresses \
	arp_and_neighbour_discovery_go_by_ud \
	nd_options_are_24_bytes \
	groups_have_the_standard_mgids \
	req_names_the_listener_and_the_sender \
	rep_names_the_sender_and_allows_rnr_retries \
	two_hosts_have_exactly_two_connections_each_used_one_way \
	only_standard_ethertypes_are_sent \
	datagram_mode_clears_the_cm_flag
