#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# lab-part: slow
#
# With default settings, the driver loses nothing that stock or Ethernet would deliver.
# The topology is in tests/lib/guest.sh. NR_GROUPS sets the number of multicast groups.

# shellcheck source=tests/lib/guest.sh
. "${0%/*}/../../lib/guest.sh"

: "${NR_GROUPS:=400}"

setup()
{
	require_commands nft python3
	export KTAP_SLOWDOWN
	modprobe -a macvlan tun
	# The receivers share a CPU with the sender, so their rings must hold a whole burst.
	driver_load stock recv_queue_size=1024
	hosts_up stock stock2 ext1 ext2 std1 std2 ib
	ethernet_up
	for host in ext2 std2; do
		ctl $host set mode datagram
		in_host $host ethtool -G ib0 rx 1024
	done
	host_wait ext2 std2
	tune stock core/optmem_max=4000000
}

# large_send_arrives_whole FROM TO SEGMENT_SIZE SIZE
large_send_arrives_whole()
{
	reach "$1" "$2"
	neighbour_find "$1" "${ip[$2,4]}"
	expect_eq "$(python3 "$TESTS_DIR/lib/large_send.py" "$1" "$2" "${ip[$2,4]}" "$lladdr" "${@:3}")" \
		"$4" "the number of bytes that arrived"
}

# It takes errors only from the host itself, which is how stock's come.
firewall_add()
{
	in_host "$1" nft -f - <<-EOF
		table inet site {
			chain in {
				type filter hook input priority 0
				iifname lo accept
				icmp type destination-unreachable drop
				icmpv6 type packet-too-big drop
			}
		}
	EOF
	defer in_host "$1" nft delete table inet site
}

# Its peer takes only datagrams.
host_behind_a_firewall_learns_a_smaller_mtu()
{
	local host=$1 family

	firewall_add "$host"
	host_mode "$host" connected 65520
	if [[ $host == stock* ]]; then
		defer host_mode "$host" datagram 2044
	else
		defer ip -n "$host" link set ib0 mtu 2044
	fi
	reach "$host" std2
	for family in 4 6; do
		in_host "$host" ping -nq -c 1 -W 0.01 -s 8000 "${ip[std2,$family]}" >/dev/null || :
		prints 'mtu 2044' ip -n "$host" route get "${ip[std2,$family]}"
		in_host "$host" ping -nq -c 1 -W $((3 * KTAP_SLOWDOWN)) -s 8000 "${ip[std2,$family]}"
	done
}

# The route is not that of ib0 itself, as with a bond or a VLAN.
smaller_mtu_is_learnt_on_a_device_above()
{
	firewall_add std1
	unbridge std1
	defer ip -n std1 link set ib0 mtu 2044
	ip_batch std1 'link set ib0 mtu 65520' 'link add link ib0 name above up type macvlan' \
		'address add 203.0.113.1/24 dev above'
	defer ip -n std1 link del above
	address_add std2 203.0.113.2/24
	wait_for 5 answers std1 203.0.113.2
	in_host std1 ping -nq -c 1 -W 0.01 -s 8000 203.0.113.2 >/dev/null || :
	prints 'mtu 2044' ip -n std1 route get 203.0.113.2
}

# send_to_groups GUEST PREFIX COUNT: PREFIX is the first two bytes of their addresses.
send_to_groups()
{
	in_host "$1" python3 -c '
import socket, sys
sock = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
sock.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"eth0")
for n in range(int(sys.argv[2])):
    sock.sendto(b"x", (f"{sys.argv[1]}.{n >> 8}.{n & 255}", 9))' "$2" "$3"
}

# listens_to COUNT: of the groups in 239.3.0.0/16.
listens_to()
{
	(($(ctl ext2 groups | awk '/ 239\.3\./ && / no( |$)/ { n++ } END { print n + 0 }') == $1))
}

# Groups that a guest has left and still sends to come on top of those that it never joined.
exceed_the_send_only_quarter()
{
	local listener

	guest_add leaver ext2
	send_to_groups leaver 239.2 300
	spawn_in leaver python3 -c '
import signal, socket, struct
socks = [socket.socket(socket.AF_INET, socket.SOCK_DGRAM) for _ in range(100)]
for n, sock in enumerate(socks):
    sock.setsockopt(socket.SOL_IP, socket.IP_ADD_MEMBERSHIP,
                    struct.pack("4B4xi", 239, 3, 0, n, socket.if_nametoindex("eth0")))
signal.pause()'
	listener=$!
	wait_for 30 listens_to 100
	send_to_groups leaver 239.3 100
	stop $listener
	wait_for 30 listens_to 0
}

guest_with_the_hosts_mac_stays_within_the_table()
{
	exceed_the_send_only_quarter
	guest_add vm ext2
	ip -n vm link set eth0 address "${mac[ext2]}"
	send_to_groups vm 239.1 400
	expect_le "$(ctl ext2 groups | grep -c ' 239\.1\.')" 256 "the number of the guest's groups"
}

publishers_to_many_groups_lose_nothing()
{
	guest_add vm ext1
	reach vm stock
	expect_eq "$(python3 "$TESTS_DIR/lib/publish.py" "$NR_GROUPS" stock/ib0 stock2/ib0 \
		vm/eth0 ib/ib0 std1/br0)" '0 0 0' "the loss of a guest, and of a host on each face"

	# The host's traffic reaches only those who listen. A guest cannot use up the subnet's groups.
	expect_eq "$(count std1 groups_refused) $(count ib groups_refused)" '0 0' groups_refused
	expect_le "$(ctl ext1 groups | grep -c 2001:db8)" 256 "the number of the guest's groups"
}

# solicit HOST: Linux asks for each of stock's many addresses.
solicit()
{
	printf "neighbour replace 2001:db8::1:%x dev ${dev[$1]} use\n" {1..400} | ip -n "$1" -batch -
}

has_all_neighbours()
{
	(($(ip -n "$1" neighbour show to 2001:db8::1:0/112 | grep -c lladdr) == 400))
}

finds_all_neighbours()
{
	solicit "$1" && has_all_neighbours "$1"
}

many_ipv6_neighbours_answer_the_first_solicitation()
{
	local host

	sysctl -qw net.ipv6.neigh.default.gc_thresh{2,3}=8192
	printf 'address add 2001:db8::1:%x/64 dev ib0 nodad\n' {1..400} | ip -n stock -batch -
	defer ip -n stock address flush dev ib0 to 2001:db8::1:0/112
	# The control also shows that the subnet has routed stock's groups.
	wait_for 120 finds_all_neighbours stock2

	for host in ib ext2; do
		tune $host "ipv6/neigh/${dev[$host]}/"{mcast_solicit=1,retrans_time_ms=600000}
		solicit $host
		wait_for 30 has_all_neighbours $host
	done
}

ktap_run \
	"large_send_arrives_whole "{"eth1 eth2","ext1 ext2","std1 std2","ext1 stock"}" 88 65000" \
	"large_send_arrives_whole std1 std2 32000 160000" \
	"host_behind_a_firewall_learns_a_smaller_mtu "{stock2,ib,ext1} \
	smaller_mtu_is_learnt_on_a_device_above \
	publishers_to_many_groups_lose_nothing \
	many_ipv6_neighbours_answer_the_first_solicitation \
	guest_with_the_hosts_mac_stays_within_the_table \
	nothing_leaked_or_broke_a_rule
