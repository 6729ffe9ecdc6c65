# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# A current node and a released one talk. Source ib.sh or rxe.sh first.
#
#	guest "near" - br0 - ib0 === fabric === ib0 - br0 - guest "far"
#			  current		released
#
# A guest is a network namespace. Each case has guests with new addresses, so
# that it cannot pass on what the drivers learnt in another.

declare -A mac ip
declare -A other=([near]=far [far]=near)

# Both machines of a pair see the host's files, so both can compare with this one.
PAYLOAD=/bin/bash

# shellcheck disable=SC2034 # for the tests
TALK_CASES=(
	"arp_and_nd_carry_the_guests_macs "{near,far}
	"dhcp_server_sees_the_clients_mac "{near,far}
	"frames_keep_their_macs_and_data "{datagram,connected}
	"long_frames_cross_in_pieces "{4,6}
	"guest_is_handed_over_from "{near,far}
	"floods_arrive_once_from "{near,far}
	"vlan_still_works_from "{near,far}
)

setup()
{
	local node

	require_commands busybox dnsmasq socat tcpdump
	fabric_up
	nodes_add "$IPOIB_KO"
	for node in near far; do
		at $node modprobe -a bridge veth
		on $node ip link add br0 up type bridge
		defer on $node ip link del br0
		on $node ip link set ib0 master br0 up
	done
	for node in near far; do
		wait_for 30 prints LOWER_UP on $node ip link show ib0
	done
	echo 9 >"$KTAP_TMP/last_guest"
}

# ctl NODE ARGUMENT...: the tool of that node's own version.
ctl()
{
	if [[ $1 == far ]]; then on far "$FAR_TOOL" "${@:2}"; else on near ipoibctl "${@:2}"; fi
}

# modes_set MODE: on both nodes, until this case ends.
modes_set()
{
	local node

	for node in near far; do
		ctl $node set mode "$1"
		defer ctl $node set mode connected
	done
}

# ---- Guests: one on each node, named after it ----

guest_name()
{
	local n=$(($(<"$KTAP_TMP/last_guest") + 1))

	echo $n >"$KTAP_TMP/last_guest"
	printf -v "mac[$1]" 52:54:00:00:01:%02x $n
	ip[$1,4]=192.0.2.$n
	ip[$1,6]=2001:db8::$n
}

in_guest()
{
	at "$1" nsenter --net="/run/netns/guest_$1" "${@:2}"
}

spawn_in_guest()
{
	spawn_at "$1" nsenter --net="/run/netns/guest_$1" "${@:2}"
}

# guest_plug NODE COMMAND...: with these commands of "ip" for its eth0, until this case ends.
guest_plug()
{
	local batch=(sh -c 'printf "%s\n" "$@" | ip -batch -' sh)

	on "$1" "${batch[@]}" "netns add guest_$1" \
		"link add port up master br0 type veth peer netns guest_$1 name eth0"
	defer guest_unplug "$1"
	in_guest "$1" "${batch[@]}" "link set eth0 address ${mac[$1]} addrgenmode none" \
		"link set eth0 up" "${@:2}"
}

# A namespace dies in the background, so cut it off first.
guest_unplug()
{
	on "$1" sh -c "ip link del port && ip netns del guest_$1"
}

guests_add()
{
	local node

	for node; do
		guest_name "$node"
		guest_plug "$node" "address add ${ip[$node,4]}/24 dev eth0" \
			"address add ${ip[$node,6]}/64 dev eth0 nodad"
	done
}

# pings NODE FAMILY [OPTION...]: its guest pings the other, once.
pings()
{
	in_guest "$1" busybox ping -q -c 1 -W "$KTAP_SLOWDOWN" "${@:3}" "${ip[${other[$1]},$2]}" \
		>/dev/null
}

# ---- Counters ----

declare -A counted

counters_mark()
{
	counted[near]=$(on near ethtool -S ib0)
	counted[far]=$(on far ethtool -S ib0)
}

# expect_growth NODE 'NAME OPERATOR NUMBER'...: of counters, since counters_mark.
expect_growth()
{
	local now check name operator number before

	now=$(on "$1" ethtool -S ib0)
	for check in "${@:2}"; do
		read -r name operator number <<<"$check"
		[[ ${counted[$1]} =~ \ $name:\ ([0-9]+) ]] || fail "$1 has no counter called $name"
		before=${BASH_REMATCH[1]}
		[[ $now =~ \ $name:\ ([0-9]+) ]]
		"expect_$operator" $((BASH_REMATCH[1] - before)) "$number" "the growth of $1's $name"
	done
}

# ---- Cases ----

# The standard wire has no MACs: only the trailers of the question and the answer hold them.
arp_and_nd_carry_the_guests_macs()
{
	local family node said

	guests_add near far
	for family in 4 6; do
		wait_for 10 pings "$1" $family
		for node in near far; do
			said=$(in_guest "${other[$node]}" ip neighbour show "${ip[$node,$family]}")
			expect_match "$said" "lladdr ${mac[$node]} " "the entry for $node's guest"
		done
	done
}

# The client's identifier holds no MAC, so only the trailer can give it to the server.
dhcp_server_sees_the_clients_mac()
{
	local client=$1 server=${other[$1]} said

	guests_add "$server"
	guest_name "$client"
	guest_plug "$client"
	spawn_in_guest "$server" dnsmasq --no-daemon --conf-file=/dev/null --port=0 --no-ping \
		--leasefile-ro --dhcp-range=192.0.2.0,static \
		--dhcp-host="${mac[$client]},${ip[$client,4]}"
	at "$server" wait_for 20 is_listening -n "guest_$server" 67
	said=$(in_guest "$client" busybox udhcpc -fnq -t $((10 * KTAP_SLOWDOWN)) -T 1 -s /bin/true \
		-C -x 0x3d:00c0ffee0102 2>&1) || fail "udhcpc: $said"
	expect_match "$said" "lease of ${ip[$client,4]} obtained"
}

file_has()
{
	[[ -e $1 && $(<"$1") =~ $2 ]]
}

is_connected_with_the_extension()
{
	pings "$1" 4 &&
		prints '"direction":"out","state":"established","extended":true' ctl "$1" -j connections
}

# download NODE FAMILY: its guest gets PAYLOAD from the other, unchanged.
download()
{
	local address=${ip[${other[$1]},$2]}

	[[ $2 == 4 ]] || address=[$address]
	in_guest "$1" sh -c "timeout $((30 * KTAP_SLOWDOWN)) socat -u -b 262144 TCP$2:$address:5001 - |
		cmp - $PAYLOAD"
}

frames_keep_their_macs_and_data()
{
	local seen=/run/seen$RANDOM family from to

	modes_set "$1"
	guests_add near far
	for to in near far; do
		# On a slow machine, TCP would choose to send two segments at a time.
		in_guest $to busybox sysctl -qw net/ipv4/tcp_min_tso_segs=16
		spawn_in_guest $to socat -U -b 262144 TCP6-LISTEN:5001,fork OPEN:$PAYLOAD
		spawn_in_guest $to sh -c "exec tcpdump -Z root -lnpe --immediate-mode -s 128 -i eth0 \
			-Q in 'tcp[13] == 2 or (ip6[6] == 6 and ip6[53] == 2)' >$seen$to 2>&1"
	done
	for to in near far; do
		at $to wait_for 20 is_listening -n guest_$to 5001
		at $to wait_for 20 file_has $seen$to 'listening on'
		wait_for 10 pings $to 6
		[[ $1 == datagram ]] || wait_for 20 is_connected_with_the_extension $to
	done

	for to in near far; do
		from=${other[$to]}
		for family in 4 6; do
			counters_mark
			download $to $family
			expect_crossing "$1" "$from" $to
			at "$from" wait_for 10 file_has "$seen$from" \
				"${mac[$to]} > ${mac[$from]},[^>]* ${ip[$to,$family]}\."
		done
	done
}

# expect_crossing MODE FROM TO: the counters show how a download went.
expect_crossing()
{
	local -a clean=('rx_drop_'{malformed,bad_offload,unsupported}' eq 0')

	if [[ $1 == connected ]]; then
		expect_growth "$2" 'tx_'{extended,offloaded,rc_packets}' ge 5' "${clean[@]}"
		expect_growth "$3" 'rx_'{extended,offloaded,rc_packets}' ge 5' "${clean[@]}"
	else
		expect_growth "$2" 'tx_extended ge 500' 'tx_rc_packets eq 0' "${clean[@]}"
		expect_growth "$3" 'rx_extended ge 500' 'rx_rc_packets eq 0' "${clean[@]}"
	fi
}

# A packet of the interface's MTU does not fit in a datagram together with its frame.
long_frames_cross_in_pieces()
{
	local node mtu

	modes_set datagram
	guests_add near far
	prints 'mtu ([0-9]+)' on near ip link show ib0
	mtu=${BASH_REMATCH[1]}
	for node in near far; do
		on $node ip link set port mtu "$mtu"
		in_guest $node ip link set eth0 mtu "$mtu"
	done
	wait_for 10 pings near "$1"
	counters_mark
	wait_for 10 pings near "$1" -s $((mtu - ($1 == 4 ? 28 : 48)))
	for node in near far; do
		expect_growth $node {tx_split,rx_reassembled}' ge 1' {rx,tx}'_fragmented eq 0'
	done
}

# send_hex NODE HEX: a frame from its guest.
send_hex()
{
	local hex=${2//[ :]/}

	in_guest "$1" sh -c "echo ${hex^^} | basenc --base16 -d | socat -u - INTERFACE:eth0"
}

# ARP, an IP broadcast, a private type, and that with a priority.
floods_arrive_once_from()
{
	local from=$1 to=${other[$1]} seen=/run/seen$RANDOM start kind

	guests_add near far
	wait_for 10 pings "$from" 4
	spawn_in_guest "$to" sh -c "exec tcpdump -Z root -lnpe --immediate-mode -i eth0 -Q in \
		'ether src ${mac[$from]} and ether broadcast' >$seen 2>&1"
	at "$to" wait_for 20 file_has $seen 'listening on'
	counters_mark

	start="ffffffffffff ${mac[$from]}"
	send_hex "$from" "$start 0806 0001 0800 06 04 0001 ${mac[$from]} 00000000 000000000000 c00002fe"
	in_guest "$from" sh -c 'echo | socat -u - UDP4-DATAGRAM:192.0.2.255:9,broadcast'
	send_hex "$from" "$start 88b5 0000"
	send_hex "$from" "$start 8100 a000 88b7 0000"
	send_hex "$from" "$start 9000 0000"
	at "$to" wait_for 10 file_has $seen 0x9000
	for kind in 'who-has 192.0.2.254' 192.0.2.255.9: 0x88b5 0x88b7; do
		expect_eq "$(at "$to" grep -c "$kind" $seen)" 1 "the number of frames with $kind"
	done
	expect_growth "$to" 'rx_drop_'{malformed,unsupported}' eq 0'
}

# The released node gives each VLAN a link. On InfiniBand, that is the partition's.
vlan_still_works_from()
{
	local node

	for node in near far; do
		at $node modprobe 8021q
		guest_name $node
		guest_plug $node "link add link eth0 name eth0.5 up type vlan id 5" \
			"address add ${ip[$node,4]}/24 dev eth0.5"
	done
	wait_for 15 pings "$1" 4
}

# is_bound NODE IP: to its guest.
is_bound()
{
	prints "\"ip\":\"$2\",\"prefix_len\":32,\"mac\":\"${mac[$1]}\"" ctl "$1" -j guest list
}

# is_bound_after NODE IP SCRIPT: which its guest runs. Wait for this, because a
# bridge's new port can lose the first frames.
is_bound_after()
{
	in_guest "$1" sh -c "$3" && is_bound "$1" "$2"
}

# On its new node the guest sends only RARP, which holds no IP address, as QEMU does.
# That node must claim the MAC, and be handed the address by the other.
guest_is_handed_over_from()
{
	local old=$1 new=${other[$1]} address rarp

	guest_name "$old"
	address=${ip[$old,4]}
	guest_plug "$old" "address add $address/24 dev eth0"
	wait_for 10 is_bound_after "$old" "$address" "busybox arping -qU -c 1 -w 1 -I eth0 $address"

	guest_unplug "$old"
	# The new node has heard of the address too, and would need no handover.
	wait_for 10 prints "\"$address\"" ctl "$new" -j guest list --all
	ctl "$new" guest flush
	mac[$new]=${mac[$old]}
	guest_plug "$new" "address add $address/24 dev eth0"
	rarp="ffffffffffff ${mac[$new]} 8035 0001 0800 06 04 0003"
	rarp+=" ${mac[$new]} 00000000 ${mac[$new]} 00000000"
	rarp=${rarp//[ :]/}
	wait_for 10 is_bound_after "$new" "$address" \
		"echo ${rarp^^} | basenc --base16 -d | socat -u - INTERFACE:eth0"
	not is_bound "$old" "$address"
}
