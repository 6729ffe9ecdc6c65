#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# lab-part: slow
#
# What trace, top, metrics and monitor say, held against what packets do.
#
#	 vm	  far
#	  |	   |
#	ext1	 ext2	 stock	 face (the InfiniBand face, on an engine)
#	  +--------+-------+-------+

# shellcheck source=tests/lib/guest.sh
. "${0%/*}/../../lib/guest.sh"

NOBODY=02:00:00:00:0a:0b
TIME='[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9:]{8}\.[0-9]{3}[+-][0-9:]{5}'

setup()
{
	local n

	require_commands busybox jq promtool setpriv
	modprobe -a bridge veth 8021q
	echo 19 >"$KTAP_TMP/last_guest"
	subnet_up plain plain plain "$(card_for_ours enhanced)"
	driver_load ib
	adapter=([ext1]=0 [ext2]=1 [stock]=2 [face]=3)
	node_name ext1 1 br0
	node_name ext2 2 br0
	node_name stock 3 ib0
	node_name face 4 ib0
	hypervisor_add ext1
	hypervisor_add ext2
	host_wait ext1 ext2
	for n in 0 1 2; do
		gid[n]=$(port_gid $n | sed -E 's/:0+([0-9a-f])/:\1/g; s/(:0)+:/::/')
	done
	guest_add vm ext1
	guest_add far ext2
	wait_for 20 answers vm "${ip[far,4]}"

	# Until a standard node is heard, the driver has no need of its own to ask the guests.
	resolve_finds_a_quiet_guest_on_this_host
	host_add stock stock 2 3
	host_add face ib 3 4
	host_wait stock face
	wait_for 20 answers vm "${ip[stock,4]}"
	wait_for 20 answers face "${ip[ext1,4]}"
}

# expect_trace HOST 'ARGUMENTS' REGEX
expect_trace()
{
	# shellcheck disable=SC2086 # several words
	expect_match "$(ctl "$1" trace $2)" "$3" "the trace of $2"
}

is_connected()
{
	answers "$2" "$3" && prints 'on a connection' ctl "$1" trace "$3"
}

trace_follows_a_packet_to_a_guest_of_another_host()
{
	local before way

	ip -n vm neighbour flush all
	wait_for 20 is_connected ext1 vm "${ip[far,4]}"
	way="mac +${mac[far]}.peer +gid ${gid[1]} .*path +lid $(port_lid 1) .*"
	way+='wire +extended, on a connection.*connection +direction out state established.*'
	expect_trace ext1 "ib0 ${ip[far,4]}" "binding +ip ${ip[far,4]} .*${way}leaving +sent to the peer"
	expect_trace ext1 "${mac[far]}" "$way"
	before=$(count ext1 tx_rc_packets)
	answers vm "${ip[far,4]}"
	count_passes ext1 tx_rc_packets "$before"

	ctl ext1 trace --json "${ip[far,4]}" | jq -e --arg mac "${mac[far]}" '
		.mac == $mac and .link == "up" and .bindings[0].local == false and
		(.peers | length) == 1 and any(.connections[]; .direction == "out") and
		(.leaving | .result == "peer" and .wire == "extended" and .transport == "connection")'
}

trace_follows_a_packet_to_stock()
{
	local before

	answers vm "${ip[stock,4]}"
	expect_trace ext1 "${ip[stock,4]}" \
		"gid ${gid[2]} .*wire +standard, by datagram: the peer .*sent to the peer"
	before=$(count ext1 tx_ud_packets)
	answers vm "${ip[stock,4]}"
	count_passes ext1 tx_ud_packets "$before"

	ip -n ext1 route add 203.0.113.0/24 via "${ip[stock,4]}"
	defer ip -n ext1 route del 203.0.113.0/24
	expect_trace ext1 203.0.113.9 "route +via ${ip[stock,4]}.*gid ${gid[2]} "
}

trace_says_who_gets_a_packet_and_why_not()
{
	local before

	expect_trace ext1 "${ip[vm,4]}" "kept from the fabric.*arriving +given to the guest ${mac[vm]}"
	expect_trace ext1 "${ip[ext1,4]}" 'kept from the fabric.*arriving +given to this host$'
	wait_for 20 prints 'flooded if that has forgotten' ctl ext1 trace ib0 "${mac[vm]}"
	expect_trace ext1 192.0.2.222 'no owner is known.*given to this host: nobody has'
	expect_trace ext1 $NOBODY 'leaving +flooded'
	expect_trace ext1 224.0.0.1 'group .*state joined.*all who listen$'
	expect_trace ext1 192.0.2.255 'all who listen$'

	static_add ext1 198.51.100.0/24 via "${ip[vm,4]}"
	expect_trace ext1 198.51.100.7 "binding +ip 198.51.100.0 .*given to the guest ${mac[vm]}"
	static_add ext1 198.51.0.0/16 via 192.0.2.222 --strict
	expect_trace ext1 198.51.100.7 'strict yes.*arriving +dropped.*\(rx_drop_no_router\)'
	ip -n stock route add 198.51.100.0/24 via "${ip[ext1,4]}"
	defer ip -n stock route del 198.51.100.0/24
	before=$(count ext1 rx_drop_no_router)
	nudge stock 198.51.100.7
	wait_for 5 count_passes ext1 rx_drop_no_router "$before"

	setting ext1 restore off on
	expect_trace ext1 "${ip[vm,4]}" 'given to this host: restore is off'
}

vlan_add()
{
	ip_batch "$1" 'link add link eth0 name eth0.10 up type vlan id 10' \
		"address add 198.51.100.${number[$1]}/24 dev eth0.10"
	defer ip -n "$1" link del eth0.10
}

trace_and_status_know_the_kinds_of_vlan()
{
	local before

	vlan_add vm
	vlan_add far
	wait_for 10 answers vm "198.51.100.${number[far]}"
	expect_trace ext1 "${mac[far]} --vlan 10" "vlan 10 carried: up.*gid ${gid[1]} "
	expect_trace ext1 "${mac[far]} --vlan 11" flooded
	expect_trace ext1 "198.51.100.${number[far]} --vlan 10" 'trace the MAC'

	setting ext1 vlans partition auto
	before=$(count ext1 tx_drop_no_vlan)
	nudge vm "198.51.100.${number[far]}"
	wait_for 5 count_passes ext1 tx_drop_no_vlan "$before"
	expect_trace ext1 "${mac[far]} --vlan 10" 'down \(no-pkey\).*\(tx_drop_no_vlan\)'
	expect_refusal '^ib0: up,.*vlan 10 .*down \(no-pkey\)' ctl ext1 status --vlan 10
	expect_refusal 'ib0: up,' ctl ext1 status --vlan 12
}

resolve_finds_a_quiet_guest_on_this_host()
{
	ctl ext1 guest flush
	expect_refusal 'on this host' ctl ext1 resolve "${ip[vm,4]}"
	expect_refusal 'on this host' ctl ext1 resolve "${ip[vm,6]}"
	expect_refusal 'on this host' ctl ext1 resolve "${ip[ext1,4]}"
}

trace_works_on_the_infiniband_face()
{
	# The engine keeps single datagrams, so pings earn no connection.
	transfer face ext1 4
	wait_for 20 is_connected face face "${ip[ext1,4]}"
	expect_trace face "ib0 ${ip[ext1,4]}" \
		"gid ${gid[0]} .*lid $(port_lid 0) .*if it is TCP.*direction out.*sent to the peer$"
	wait_for 10 answers face "${ip[stock,4]}"
	expect_trace face "${ip[stock,4]}" 'by datagram: this end is in that mode'
	expect_trace face 192.0.2.222 'no owner is known'
	expect_eq "$(ip -n face neighbour show 192.0.2.222)" '' "what the trace asked for"
	expect_trace face "${ip[face,4]}" 'on this host'
	expect_trace face ff02::1 'group .*joined.*all who listen'
	expect_refusal 'need the Ethernet face' ctl face trace $NOBODY
}

engine_is_reported_and_tested()
{
	local patience=--timeout=$((5 * KTAP_SLOWDOWN))

	prints "datagrams by the card's engine .udengine" ctl face status
	prints 'datagrams by verbs: .*Ethernet face' ctl ext1 status
	prints 'ipoib_eth_engine.interface="ib0",vlan="0",state="in-use". 1' ctl face metrics
	# In datagram mode it connects to our own nodes, but not to stock.
	ctl face selftest "${ip[ext1,4]}" $patience | tee "$KTAP_TMP/report"
	file_has "$KTAP_TMP/report" 'pass +engine .*pass +rc .*pass +multicast'
	ctl face selftest "${ip[stock,6]}" $patience | tee "$KTAP_TMP/report"
	file_has "$KTAP_TMP/report" 'pass +engine .*skip +rc .*pass +multicast'
}

# ping_steadily NODE ADDRESS SIZE
ping_steadily()
{
	spawn_in "$1" ping -nq -i 0.02 -s "$3" "$2" >/dev/null
}

# top_shows HOST FILTER [WRAPPER...]: in one round. size() is the mean of a direction's packets.
top_shows()
{
	in_host "$1" "${@:3}" ipoibctl top --json --count 1 --interval 1 | tee /dev/stderr |
		jq -e --arg vm "${mac[vm]}" --arg ext1 "${gid[0]}" --arg ext2 "${gid[1]}" \
			--arg stock "${gid[2]}" '
			def size(way): .[way + "_bytes"] / ([.[way + "_packets"], 1] | max);
			def has_both(low; high): all(size("tx"), size("rx"); . > low and . < high);'"$2"
}

top_tells_peers_and_guests_apart()
{
	ping_steadily vm "${ip[far,4]}" 1400
	ping_steadily ext1 "${ip[stock,4]}" 200
	# shellcheck disable=SC2016 # jq's variables
	wait_for 20 top_shows ext1 '
		(.peers[0] | .gid == $ext2 and .connections >= 2 and has_both(1300; 1600)) and
		(.peers[1] | .gid == $stock and .connections == 0 and has_both(200; 280)) and
		(.guests[0] | .mac == $vm and .ip == "'"${ip[vm,4]}"'" and has_both(1300; 1600) and
			.tx_packets <= 60) and
		(.guests[1] | has_both(200; 280))'
	expect_match "$(ctl ext1 top --count 1 --interval 0.5)" \
		"PEER .*${gid[1]} 0x.*GUEST .*${mac[vm]} +0 +[0-9.]+k .* ${ip[vm,4]}"

	# shellcheck disable=SC2016 # jq's variables
	wait_for 20 top_shows ext1 '.source == "connections" and .guests == [] and
		(.peers[0] | .gid == $ext2 and has_both(1300; 1600) and .tx_packets <= 60)' \
		setpriv --bounding-set -net_raw
}

# Stock sends only datagrams, and here it also routes for 198.51.100.7.
top_works_on_the_infiniband_face()
{
	address_add stock 198.51.100.7/32
	ip -n face route add 198.51.100.0/24 via "${ip[stock,4]}"
	defer ip -n face route del 198.51.100.0/24
	ping_steadily face "${ip[ext1,6]}" 1000
	ping_steadily face 198.51.100.7 400
	# shellcheck disable=SC2016 # jq's variables
	wait_for 20 top_shows face '.source == "frames" and .guests == [] and
		(.peers[0] | .gid == $ext1 and has_both(900; 1200)) and
		(.peers[1] | .gid == $stock and .connections == 0 and has_both(400; 500))'
}

# series FILE NAME LABELS DIRECTION: sets amount, which is 0 if there is no such series.
series()
{
	amount=0
	file_has "$1" "ipoib_eth_$2_total.interface=\"ib0\",[^}]*$3[^}]*direction=\"$4\". ([0-9]+)" ||
		return 0
	amount=${BASH_REMATCH[1]}
}

series_reaches()
{
	series "${@:2}"
	((amount >= $1))
}

metrics_count_the_busiest_peers_and_guests()
{
	local file=$KTAP_TMP/traffic.prom way

	spawn_in ext1 ipoibctl metrics --traffic --limit 1 --interval 0.5 --output "$file"
	wait_for 10 test -e "$file"
	in_host vm ping -nq -c 100 -i 0.01 -s 1400 "${ip[far,4]}"
	for way in tx rx; do
		wait_for 10 series_reaches $((90 * 1442)) "$file" peer_bytes "gid=\"${gid[1]}\"" $way
		expect_le "$amount" $((110 * 1442)) "the peer's bytes"
		wait_for 10 series_reaches 90 "$file" guest_packets "mac=\"${mac[vm]}\"" $way
	done

	# A quieter peer and guest have no room, and take nothing from the others' counters.
	in_host ext1 ping -nq -c 20 -i 0.01 -s 200 "${ip[stock,4]}"
	wait_for 10 series_reaches 20 "$file" peer_packets 'gid="other"' rx
	series_reaches 20 "$file" guest_packets 'mac="other"' rx
	series_reaches 90 "$file" peer_packets "gid=\"${gid[1]}\"" rx
	expect_eq "$(grep -c '^ipoib_eth_peer_bytes_total' "$file")" 4 'the number of series'
	promtool check metrics <"$file"

	ping_steadily stock "${ip[face,4]}" 200
	prints "peer_packets_total[^}]*${gid[2]}[^}]*\"rx\". [1-9]" ctl face metrics --traffic
	expect_refusal CAP_NET_RAW in_host ext1 setpriv --bounding-set -net_raw \
		ipoibctl metrics --traffic
	expect_refusal 'limit takes 1 to 10000' ctl ext1 metrics --traffic --limit 10001
	expect_refusal 'need --traffic' ctl ext1 metrics --count 1
	expect_refusal 'not a regular file' ctl ext1 metrics --output "$KTAP_TMP"
}

metrics_pass_promtool_whatever_an_interface_is_called()
{
	local name=$'ä"\\\x01\xff}' label='interface="ä\"\\\\x01\\xff}"' interface said drops

	wait_for 10 interface_find ours "$SM_MASTER"
	ip link set "$interface" netns face name "$name"
	defer ip -n face link set "$name" netns $$ name "$interface"

	ctl face metrics >"$KTAP_TMP/metrics"
	promtool check metrics <"$KTAP_TMP/metrics"
	grep -Fx "ipoib_eth_link_down_reason{$label,vlan=\"0\",reason=\"admin-down\"} 1" \
		"$KTAP_TMP/metrics"
	grep -Fx 'ipoib_eth_link_up{interface="ib0",vlan="0"} 1' "$KTAP_TMP/metrics"
	grep '^ipoib_eth_info{interface="ib0",.*face="infiniband"' "$KTAP_TMP/metrics"
	prints '"interface":"ä\\"\\\\\\u0001ÿ}"' ctl face --json set

	port_inject 0 <<<"$(port_lid 2) $(host_qpn stock) $(host_qpn ext1) 0xffff 0xb1b - - 08"
	wait_for 5 count_passes ext1 rx_drop_short 0
	drops=$(count ext1 rx_drop_short)
	said=$(ctl ext1 metrics)
	expect_match "$said" "drops_total.interface=\"ib0\",direction=\"rx\",reason=\"short\". $drops"$'\n'
	expect_match "$said" "conn_opened_total.interface=\"ib0\". $(count ext1 conn_opened)"$'\n'
}

settings_are_saved_and_replaced_on_the_infiniband_face()
{
	local fresh

	fresh=$(ctl face save)
	ctl face set ageing 77 mode connected
	ctl face save >"$KTAP_TMP/saved"
	echo 'set learning off' >"$KTAP_TMP/others"
	ctl face apply ib0 "$KTAP_TMP/others" --replace
	expect_eq "$(ctl face save)" "$fresh"
	ctl face apply ib0 "$KTAP_TMP/saved" --replace
	prints 'mode +connected.*ageing +77' ctl face set
}

monitor_gives_times_and_link_events()
{
	local events=$KTAP_TMP/events

	spawn_in ext1 ipoibctl monitor >"$events"
	wait_for 10 file_has "/proc/$!/wchan" wait_for_more_packets
	spawn_in ext1 ipoibctl monitor --json >"$events.json"
	wait_for 10 file_has "/proc/$!/wchan" wait_for_more_packets

	ip -n stock address add 192.0.2.33/32 dev ib0
	defer ip -n stock address del 192.0.2.33/32 dev ib0
	wait_for 10 answers vm 192.0.2.33
	wait_for 5 file_has "$events" "$TIME new remote-address interface ib0 vlan 0 ip 192.0.2.33 "

	defer ip -n ext1 link set ib0 up
	ip -n ext1 link set ib0 down
	wait_for 10 file_has "$events" "$TIME change link interface ib0 vlan 0 pkey \w+: down .admin-down"
	expect_trace ext1 "${ip[far,4]}" 'down \(admin-down\).*\(tx_drop_link_down\)'
	ip -n ext1 link set ib0 up
	wait_for 20 file_has "$events" 'change link interface ib0 vlan 0 pkey \w+: up'
	wait_for 5 file_has "$events.json" "\"object\":\"link\"[^}]*\"reason\":\"up\",\"time\":\"$TIME\""
}

ktap_run \
	trace_follows_a_packet_to_a_guest_of_another_host \
	trace_follows_a_packet_to_stock \
	trace_says_who_gets_a_packet_and_why_not \
	trace_and_status_know_the_kinds_of_vlan \
	resolve_finds_a_quiet_guest_on_this_host \
	trace_works_on_the_infiniband_face \
	engine_is_reported_and_tested \
	top_tells_peers_and_guests_apart \
	top_works_on_the_infiniband_face \
	metrics_count_the_busiest_peers_and_guests \
	metrics_pass_promtool_whatever_an_interface_is_called \
	settings_are_saved_and_replaced_on_the_infiniband_face \
	monitor_gives_times_and_link_events \
	subnet_down
