#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# lab-part: slow
# lab-ci: no
#
# What a switch sorts RoCE by: the traffic class, and the VLAN of the Ethernet port.
# The topology is in tests/lib/rxe.sh.

# shellcheck source=tests/lib/rxe.sh
. "${0%/*}/../../lib/rxe.sh"

setup()
{
	require_commands jq
	rxe_setup
}

# Prints "NODE KIND TRAFFIC-CLASS VLAN" once for each sort of RoCE packet in the capture.
roce_packets()
{
	tcpdump -nqxxr "$KTAP_TMP/port.pcap" 2>/dev/null | awk '
		function field(offset, size,	i, value) {
			for (i = 1; i <= 2 * size; i++)
				value = 16 * value + index("123456789abcdef", substr(hex, 2 * offset + i, 1))
			return value
		}
		function describe(	ip, vlan, v6, udp, opcode, qp, kind) {
			ip = field(12, 2) == 33024 ? 18 : 14
			vlan = ip == 18 ? field(14, 2) % 4096 : "untagged"
			v6 = field(ip - 2, 2) == 34525
			udp = ip + (v6 ? 40 : 20)
			if (field(ip + (v6 ? 6 : 9), 1) != 17 || field(udp + 2, 2) != 4791)
				return
			opcode = field(udp + 8, 1)
			qp = field(udp + 13, 3)
			if (opcode == 100)
				kind = qp == 1 ? "cm" : qp == 16777215 ? "multicast" : "datagram"
			else
				kind = opcode == 17 ? "ack" : "data"
			print field(11, 1), kind, v6 ? int(field(ip, 2) / 16) % 256 : field(ip + 1, 1), vlan
		}
		/^[^\t]/ { describe(); hex = "" }
		/^\t0x00[0-4]0:/ { $1 = ""; gsub(" ", ""); hex = hex $0 }
		END { describe() }' | sort -u
}

ask_and_broadcast()
{
	ip neighbour flush dev ib0
	expect_ping "192.0.2.$PEER"
	expect_ping 192.0.2.255 -b "$@"
}

# Both nodes send every kind of packet that their mode has.
converse()
{
	both expect_peer_pings
	[[ $(attribute mode) == datagram ]] || both wait_for 10 earns_connection
	both expect_peer_pings -s 3000
	peer ask_and_broadcast
	ask_and_broadcast -p 656e64206f662074657374
	wait_for 10 grep -q 'end of test' "$KTAP_TMP/port.pcap"
	stop_capture
}

# from_both_nodes TEXT...: the lines that roce_packets would print.
from_both_nodes()
{
	printf '%s\n' "${@/#/1 }" "${@/#/2 }"
}

# The RDMA core addresses the connection manager's answers, so those are left out.
traffic_class_marks_every_packet()
{
	use_ipv4_on_ports
	start_capture eth0 "$KTAP_TMP/port.pcap"
	start_nodes gid "$1" traffic-class 106
	converse
	expect_eq "$(roce_packets | grep -v ' cm ')" \
		"$(from_both_nodes {ack,data,datagram,multicast}' 106 untagged')" "the set of packets"
}

# classes: "handle|connection TRAFFIC-CLASS SERVICE-LEVEL", once each.
classes()
{
	card_addresses | cut -d' ' -f1,4,5 | sort -u | xargs
}

classes_are()
{
	answers "192.0.2.$PEER" && [[ $(classes) == "connection $1 handle $1" ]]
}

# A card turns the service level into the VLAN's priority. Soft-RoCE does not.
card_is_given_the_new_class_and_service_level()
{
	use_card connectx4
	start_nodes
	connect_nodes
	classes_are '0 0'
	both ipoibctl set ib0 traffic-class 255 service-level 3
	both wait_for 15 classes_are '255 3'
}

add_port_vlan()
{
	ip link add eth0.7 link eth0 up type vlan id 7
	add_ipv4_to_port eth0.7
}

use_port_vlan()
{
	defer both renew_rxe
	defer both ip link del eth0.7
	both add_port_vlan
}

# The port itself has addresses too, and its link-local one is the same as the VLAN's.
port_vlan_carries_every_packet()
{
	local -a kinds=(datagram multicast)

	[[ $2 == datagram ]] || kinds=(ack cm data "${kinds[@]}")
	ip address add 203.0.113.1/24 dev eth0
	defer ip -4 address flush dev eth0
	use_port_vlan
	start_capture eth0 "$KTAP_TMP/port.pcap"
	start_nodes gid "$1" mode "$2" gid-interface eth0.7
	converse
	expect_eq "$(roce_packets)" "$(from_both_nodes "${kinds[@]/%/ 0 7}")" "the set of packets"
}

link_waits_for_the_port_vlan_and_outlives_it()
{
	use_port_vlan
	ip link del eth0.7
	defer both unload_driver
	both start_driver mode "$1" gid-interface eth0.7
	expect_link_down no-gid
	add_port_vlan
	both wait_for_link ib0
	expect_peer_pings
	[[ $1 == datagram ]] || both wait_for 10 earns_connection

	spawn ping -nq -i 0.05 192.0.2.2
	timeout $((10 * KTAP_SLOWDOWN)) ip link del eth0.7
	expect_link_down no-gid
	add_port_vlan
	wait_for_link ib0
	both wait_for 10 peer_answers
}

link_moves_between_the_port_and_its_vlan()
{
	use_port_vlan
	start_nodes
	connect_nodes
	both ipoibctl set ib0 gid-interface eth0.7
	both wait_for 10 peer_answers
	start_capture eth0 "$KTAP_TMP/port.pcap"
	converse
	expect_eq "$(roce_packets | cut -d' ' -f4 | sort -u)" 7 "the set of VLANs"

	both ipoibctl set ib0 gid-interface auto
	both wait_for 10 peer_answers
	start_capture eth0 "$KTAP_TMP/port.pcap"
	converse
	expect_eq "$(roce_packets | cut -d' ' -f4 | sort -u)" untagged "the set of VLANs"
}

ktap_run \
	"traffic_class_marks_every_packet "{ipv6,ipv4} \
	card_is_given_the_new_class_and_service_level \
	"port_vlan_carries_every_packet "{ipv6,ipv4}" "{datagram,connected} \
	"link_waits_for_the_port_vlan_and_outlives_it "{datagram,connected} \
	link_moves_between_the_port_and_its_vlan
