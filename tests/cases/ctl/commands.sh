#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# ipoibctl's listings and changes, and what else an administrator looks at.
#
#	a (ours) ---+--- b (stock)
#		    +--- c (ours)
#

# shellcheck source=tests/lib/ctl.sh
. "${0%/*}/../../lib/ctl.sh"

MAC=02:00:00:00:0a:0b
TRACING=/sys/kernel/tracing

setup()
{
	require_commands jq setpriv ibstat saquery
	subnet_up plain plain plain
	host_add a ours 0 1
	host_add b stock 1 2
	host_add c ours 2 3
	host_mode b connected
	host_wait a b c
	expect_reachable 20 a b
	expect_reachable 20 a c
}

before_each()
{
	FILE=$KTAP_TMP/file
	defer ctl a guest flush --all
}

on_failure()
{
	ctl_dump
}

statics()
{
	ctl a guest list | awk '$7 == "yes" { print $3 "/" $4, ($5 == "-" ? "via " $6 : $5) }'
}

static_bindings_are_added_replaced_and_deleted()
{
	ctl a guest add 192.0.2.10 02:00:00:00:00:01
	ctl a guest add ib0 192.0.2.10 "$MAC"
	ctl a guest add default via 192.0.2.10
	ctl a guest add 2001:db8:1::/48 "$MAC"
	expect_eq "$(statics)" "0.0.0.0/0 via 192.0.2.10
192.0.2.10/32 $MAC
2001:db8:1::/48 $MAC"
	ctl a guest del default
	ctl a guest del ib0 2001:db8:1::/48
	expect_eq "$(statics)" "192.0.2.10/32 $MAC"
	expect_refusal '[Nn]o .*binding|not bound' ctl a guest del 192.0.2.11
}

flush_keeps_static_bindings_unless_told()
{
	ctl a guest add 192.0.2.10 "$MAC"
	device_add a m0 link ib0 address 02:00:00:00:00:21 type macvlan
	device_up a m0 198.51.100.21/32
	in_host a arping -U -c 1 -I m0 198.51.100.21
	wait_for 5 prints '198.51.100.21 +32 +02:00:00:00:00:21' ctl a guest list
	prints 'guest add 198.51.100.21/32 02:00:00:00:00:21 --hint' ctl a save --hint
	not prints 198.51.100.21 ctl a save
	ip -n a link set m0 down
	ctl a guest flush
	not prints 198.51.100.21 ctl a guest list
	expect_eq "$(statics)" "192.0.2.10/32 $MAC"
	ctl a guest flush --all
	expect_eq "$(statics)" ''
}

bindings_behind_peers_are_listed_only_with_all()
{
	forget_neighbours a
	wait_for 10 answers a b 4
	prints '192\.0\.2\.2 ' ctl a guest list --all
	not prints '192\.0\.2\.2 ' ctl a guest list
}

# More than a netlink socket's default buffer holds.
write_many()
{
	awk 'BEGIN { for (i = 1; i <= 6000; i++) printf "2001:db8:1:%x::/64 0200.0001.%04x\n", i, i }' \
		>"$FILE"
}

large_file_is_loaded_whole()
{
	write_many
	ctl a guest load "$FILE"
	statics >"$FILE.listed"
	ipoibctl guest load --check "$FILE" | cmp - "$FILE.listed"
	expect_eq "$(wc -l <"$FILE.listed")" 6000
}

file_with_a_bad_line_loads_nothing()
{
	printf '%s\n' "192.0.2.10 $MAC" "192.0.2.11 none" >"$FILE"
	expect_refusal "line 2: 'none' is not a MAC" ctl a guest load "$FILE"
	expect_eq "$(statics)" ''
}

file_over_the_binding_limit_loads_nothing()
{
	defer ctl a set max-bindings 65536
	ctl a set max-bindings 100
	write_many
	expect_refusal 'max-bindings|limit|full' ctl a guest load "$FILE"
	expect_eq "$(statics)" ''
}

refused_file_leaves_no_vlan_behind()
{
	local peer

	defer ctl a set max-bindings 65536 vlans auto
	# Now each of these VLANs is listed if the driver has tables for it.
	ctl a set max-bindings 2 vlans partition
	device_add a br0 type bridge vlan_filtering 1
	ip -n a link set ib0 master br0
	bridge -n a vlan add dev ib0 vid 70-79
	peer=$(member "$(ctl a --json peers)" mac)

	printf '%s\n' 'ip mac vlan' "192.0.2.10 $MAC 71" "192.0.2.1"{1,2,3}" $MAC 72" >"$FILE"
	expect_refusal 'line 5: More bindings than max-bindings' ctl a guest load "$FILE"
	printf '%s\n' 'ip mac vlan' "192.0.2.10 $MAC 73" "::ffff:192.0.2.11 $MAC 74" >"$FILE"
	expect_refusal 'line 3: An IPv4 or IPv6 address' ctl a guest load "$FILE"
	printf '%s\n' 'ip mac vlan' "192.0.2.10 $MAC 75" "192.0.2.11 $peer 0" >"$FILE"
	expect_refusal 'line 3: This MAC stands for a node' ctl a guest load "$FILE"
	expect_eq "$(ctl a vlan | awk '$2 ~ /^7/')" '' "the list of VLANs"

	printf '%s\n' 'ip mac vlan' "192.0.2.1"{0,1}" $MAC 7"{6,7} >"$FILE"
	ctl a guest load "$FILE"
	ctl a guest flush --all
	expect_eq "$(ctl a vlan | awk '$2 ~ /^7/ { print $2 }' | xargs)" '76 77' "the list of VLANs"
}

add_every_kind_of_binding()
{
	ctl a guest add 192.0.2.10 "$MAC"
	ctl a guest add default via 192.0.2.10 --strict
	ctl a guest add 2001:db8:1::/48 "$MAC" --vlan 5
}

statics_in_full()
{
	ctl a guest list | awk '$7 == "yes" && $3 != "192.0.2.1" && $3 !~ /^(fe80|2001:db8::1$)/ {
		print $2, $3, $4, $5, $6, $13 }'
}

guest_list_loads_back()
{
	local before

	add_every_kind_of_binding
	wait_for 10 answers a b 4
	before=$(statics_in_full)
	expect_match "$before" '^0 0.0.0.0 0 - 192.0.2.10 yes.0 192.0.2.10 32 .* no.5 2001:db8:1:: 48 '
	ctl a guest list --all >"$FILE"
	ctl a guest flush --all
	ctl a guest load "$FILE"
	expect_eq "$(statics_in_full)" "$before"
}

without_net_admin()
{
	in_host a setpriv --bounding-set -net_admin ipoibctl "$@"
}

changes_need_cap_net_admin_and_listings_do_not()
{
	local words

	write_many
	for words in "guest add 192.0.2.10 $MAC" 'guest del 192.0.2.1' 'guest flush' \
		"guest load $FILE" 'set learning off' 'vlan 5 pkey 0x8006'; do
		# shellcheck disable=SC2086 # several words
		expect_refusal CAP_NET_ADMIN without_net_admin $words
	done
	expect_eq "$(statics)" ''
	prints 'learning +on' without_net_admin set
	prints 'ib0: up' without_net_admin status
}

settings_are_changed_and_shown()
{
	local defaults='"mode":"connected","extension":true,"learning":true,"restore":true'

	defaults+=',"max_bindings":65536,"ageing":300,"idle_timeout":60'
	expect_match "$(ctl c set --json)" "$defaults"
	defer ctl c set mode connected extension on learning on restore on max-bindings 65536 \
		ageing 300 idle-timeout 60 rails auto
	ctl c set mode datagram extension off learning off restore off max-bindings 70000 \
		ageing 400 idle-timeout 9 rails off
	expect_eq "$(ctl c set | xargs | sed 's/ service-level.* pkey/ pkey/')" "ib0: mode datagram \
extension off learning off restore off max-bindings 70000 ageing 400 idle-timeout 9 vlans auto \
rails off pkey 0xffff"
	expect_eq "$(host_get c mode)" datagram
	expect_refusal 'rails takes off or auto' ctl c set rails on
}

refused_setting_gives_the_drivers_reason_and_changes_nothing()
{
	expect_refusal 'subnet manager sets' ctl a set ageing 5 pkey 0x8005 service-level 3
	prints '"ageing":300.*"pkey":"0xffff"' ctl a set --json
	wait_for 20 answers a b 4
}

roce_settings_are_checked_changed_and_shown()
{
	local interface name

	for name in '' . .. a/b a:b 'a b'; do
		expect_refusal "gid-interface takes an interface's name" ctl a set gid-interface "$name"
	done
	expect_refusal 'at most 15 bytes' ctl a set gid-interface 0123456789abcdef
	expect_refusal 'traffic-class takes 0 to 255' ctl a set traffic-class 256
	expect_refusal 'subnet manager sets' ctl a set traffic-class 4

	roce_port_add
	prints '"traffic_class":0,"gid_interface":"auto"' ipoibctl --json set "$interface"
	echo 'set traffic-class 255 gid-interface 0123456789"bcde' >"$FILE"
	ipoibctl apply "$interface" "$FILE"
	prints '"traffic_class":255,"gid_interface":"0123456789\\"bcde"' \
		ipoibctl --json set "$interface"
	ipoibctl set "$interface" gid-interface auto
	prints $'traffic-class +255\n +gid-interface +auto\n' ipoibctl set "$interface"
}

wrong_or_ambiguous_interface_is_refused()
{
	expect_refusal "no interface called 'ib9'" ctl a peers ib9
	expect_refusal 'lo is not an ipoib_eth interface' ctl a peers lo
	expect_refusal 'not an ipoib_eth interface' ctl b peers ib0
	expect_refusal 'no ipoib_eth interface' ctl b set ageing 5
	host_add_port a ib1 ours $SM_MASTER
	expect_refusal 'there are 2 .* name one' ctl a set ageing 5
}

every_listing_is_valid_json_with_its_fields()
{
	local words

	ctl a guest add 198.51.100.0/24 via 192.0.2.1
	wait_for 10 has_both_connections
	expect_pings a c 4
	for words in status peers groups connections 'guest list' set vlan 'resolve 192.0.2.2'; do
		# shellcheck disable=SC2086 # several words
		ctl a --json $words
	done >"$FILE"
	jq --exit-status --slurp '
		def some(filter): map(select(filter)) | length > 0;
		length == 8 and
		(.[0][0] | .interface == "ib0" and .device == "swib0" and .port == 1 and .up and
			.fabric == "infiniband" and .warnings == [] and .settings.ageing == 300 and
			(.links[0] | .vlan == 0 and .pkey == "0xffff" and .mtu == 2044)) and
		(.[1] | some(.cm and .extended) and some(.cm and .extended == false and .qpn > 1)) and
		(.[2] | some(.mgid == "ff12:401b:ffff::ffff:ffff" and .state == "joined" and
			.mlid >= 49152 and .send_only == false)) and
		(.[3] | some(.direction == "out" and .packets > 0)) and
		(.[4] | some(.ip == "198.51.100.0" and .prefix_len == 24 and .via == "192.0.2.1")) and
		.[5][0].mode == "connected" and .[6][0].mapped == false and .[7].ip == "192.0.2.2"
	' "$FILE" || fail "$(<"$FILE")"
}

resolve_agrees_with_ibstat_and_saquery()
{
	local address answer here there path

	address=$(host_address b "$1")
	ctl a guest flush
	answer=$(ctl a resolve --json "$address")
	here=$(ibstat swib0 1)
	there=$(ibstat swib1 1)
	path=$(saquery -C swib0 --src-to-dst "$(port_lid 0):$(port_lid 1)")

	expect_eq "$(member "$answer" device)/$(member "$answer" port)" swib0/1
	expect_match "$there" "Base lid: $(member "$answer" lid)"$'\n'
	expect_match "$here" "Port GUID: $(port_guid 0)"
	expect_match "$path" "sgid\.+$(member "$answer" local_gid)"$'\n'
	expect_match "$path" "dgid\.+$(member "$answer" gid)"$'\n'
	expect_match "$path" "dlid\.+$(member "$answer" lid)"$'\n'
	expect_match "$path" "sl\.+0x$(member "$answer" sl)"$'\n'
	expect_match "${path,,}" "pkey\.+$(member "$answer" pkey)"$'\n'
	[[ $path =~ mtu\.+(0x[0-9A-Fa-f]+) ]]
	expect_eq "$(member "$answer" mtu)" $((128 << (BASH_REMATCH[1] & 0x3f))) "the path's MTU"
	expect_eq "$(member "$answer" qpn)" "$(host_qpn b)"
	expect_eq "$(member "$answer" cm)" true
}

resolve_asks_for_an_address_that_it_has_never_seen()
{
	ip -n b address add 192.0.2.22/32 dev ib0
	defer ip -n b address del 192.0.2.22/32 dev ib0
	not prints 192.0.2.22 ctl a guest list --all
	prints "lid +$(port_lid 1)"$'\n' ctl a resolve 192.0.2.22
}

# Going down drops the paths, but not the addresses.
resolve_asks_for_the_path_to_a_known_address()
{
	expect_reachable 20 a b
	in_host a sysctl -qw net.ipv6.conf.ib0.keep_addr_on_down=1
	ip -n a link set ib0 down
	wait_for 20 link_is a 0 admin-down
	ip -n a link set ib0 up
	wait_for 20 link_is a 0 up
	prints "lid +$(port_lid 1)"$'\n' ctl a resolve 192.0.2.2
}

resolve_times_out_with_a_clear_error()
{
	expect_refusal 'timed out: no answer from 192.0.2.99 on ib0 within 0.3 s' \
		ctl a resolve 192.0.2.99 --timeout 0.3
}

resolve_picks_the_interface_by_route()
{
	host_add_port a ib1 ours $SM_MASTER
	device_add a m0 link ib0 type macvlan
	device_up a m0
	ip -n a route add 192.0.2.2/32 dev m0
	prints '"interface":"ib0"' ctl a --json resolve 192.0.2.2
	expect_refusal 'name one' ctl a resolve 203.0.113.1
}

resolve_gives_the_ips_behind_a_gid()
{
	local ips

	ctl a resolve 192.0.2.2
	ctl a resolve 2001:db8::2
	ctl a resolve 192.0.2.3
	ips=$(ctl a resolve "$(port_gid 1)" | grep -v ^fe80 | xargs)
	expect_eq "$ips" '192.0.2.2 2001:db8::2'
	prints '"ips":\["192.0.2.3"' ctl a resolve --json --gid "$(port_gid 2)"
	expect_refusal 'no known peer' ctl a resolve --gid fe80::99
}

has_both_connections()
{
	answers a c 4 && prints 'out +established' ctl a connections &&
		prints 'in +established' ctl a connections
}

# connection HOST PEER_ADAPTER DIRECTION: its JSON object.
connection()
{
	prints "\{[^{}]*:${2#0}1\",[^{}]*\"$3\",\"state\":\"established\"[^{}]*\}" \
		ctl "$1" connections --json && echo "${BASH_REMATCH[0]}"
}

close_connections()
{
	ip -n a link set ib0 down
	wait_for 10 not prints established ctl a connections
	ip -n a address replace 2001:db8::1/64 dev ib0 nodad
	ip -n a link set ib0 up
	host_wait a
}

talks_by_connection()
{
	answers a c 4 && connection a 2 out && connection c 0 in
}

connections_show_direction_counters_and_the_ip_of_the_request()
{
	local before after

	close_connections
	wait_for 20 talks_by_connection
	expect_eq "$(member "$(connection c 0 in)" ip)" 192.0.2.1
	before=$(connection a 2 out)
	expect_ge "$(member "$before" mtu)" 65520
	expect_pings a c 4 -s 1000
	after=$(connection a 2 out)
	expect_ge $(($(member "$after" packets) - $(member "$before" packets))) 3
	expect_ge $(($(member "$after" bytes) - $(member "$before" bytes))) 3000
}

# The monitor's first wait for the kernel is its wait for events.
is_subscribed()
{
	[[ $(<"/proc/$1/wchan") == *wait_for_more_packets* ]]
}

file_has()
{
	[[ $(<"$1") =~ $2 ]]
}

monitor_streams_peer_guest_and_connection_events()
{
	spawn_in a ipoibctl monitor >"$FILE"
	wait_for 10 is_subscribed $!
	spawn_in a ipoibctl monitor ib0 --json >"$FILE.json"
	wait_for 10 is_subscribed $!

	ctl a guest add 192.0.2.10 "$MAC"
	ctl a guest del 192.0.2.10
	host_add d stock $SM_MASTER 4
	host_mode d connected
	host_wait d
	wait_for 20 answers d a 4
	wait_for 5 file_has "$FILE" "new guest interface ib0 vlan 0 ip 192.0.2.10 .* mac $MAC"
	wait_for 5 file_has "$FILE" 'del guest interface ib0 vlan 0 ip 192.0.2.10 '
	wait_for 5 file_has "$FILE" 'new peer interface ib0 vlan 0 gid [0-9a-f:]+:a1 '
	wait_for 5 file_has "$FILE" 'connection [a-z0-9: ]+:a1 qpn \w+ direction in state established'
	wait_for 5 file_has "$FILE.json" '"object":"connection"'
	expect_eq "$(jq -r .object "$FILE.json" | sort -u | xargs)" 'connection guest peer'
}

tracepoints_show_state_changes_and_drops()
{
	local event

	echo >$TRACING/trace
	echo 1 >$TRACING/events/ipoib_eth/enable
	defer eval "echo 0 >$TRACING/events/ipoib_eth/enable"
	close_connections
	wait_for 20 talks_by_connection
	port_inject 0 <<<"$(port_lid 1) $(host_qpn b) $(host_qpn a) 0xffff 0xb1b - - 08"
	in_host a ipoibctl guest add ib0 192.0.2.77 02:00:00:00:00:77
	defer in_host a ipoibctl guest del ib0 192.0.2.77
	in_host a ping -nq -c 1 -W 0.1 -I ib0 ff02::77 >/dev/null 2>&1 || :
	port_inject 0 <<<"99 0x77 $(host_qpn a) 0xffff 0xb1b fe80::77 $(port_gid 0) 88b50000ff"
	for event in ipoib_link_state:.*ib0 ipoib_conn_state:.*ib0 ipoib_drop:.*rx_drop_short \
		'ipoib_binding_state:.*192.0.2.77/128 mac=02:00:00:00:00:77 state=new' \
		'ipoib_peer_state:.*gid=fe80::77 qpn=0x77 state=new' \
		'ipoib_group_state:.*state=joined'; do
		wait_for 5 grep -q "$event" $TRACING/trace
	done
}

ethtool_shows_link_and_speed()
{
	local rate

	read -r rate _ </sys/class/infiniband/swib2/ports/1/rate
	prints "Speed: ${rate}000Mb/s.*Duplex: Full.*Link detected: yes" in_host c ethtool ib0
	defer port_link 2 up
	port_link 2 down
	wait_for 5 prints 'Link detected: no' in_host c ethtool ib0
}

settings_file_applies_the_sections_of_this_interface()
{
	defer ctl a set ageing 300 idle-timeout 60
	defer ctl a vlan 5 pkey default
	echo "$MAC 192.0.2.11" >"$FILE.guests"
	cat >"$FILE" <<-EOF
		set ageing 77	# for all
		[ib1 ib0]
		vlan 5 pkey 0x8123
		guest add 192.0.2.10 $MAC --vlan 5
		[swib*/1]
		guest load $FILE.guests
		[swib0/2]
		set idle-timeout 5
	EOF
	ctl a apply ib0 "$FILE" --check
	expect_eq "$(statics)" ''
	ctl a apply ib0 "$FILE"
	prints '"ageing":77,"idle_timeout":60' ctl a set --json
	prints 'ib0 +5 +0x8123 +yes' ctl a vlan
	prints 'ib0 +5 +192.0.2.10 ' ctl a guest list
	prints 'ib0 +0 +192.0.2.11 ' ctl a guest list
}

settings_file_with_a_bad_line_applies_nothing()
{
	printf '%s\n' 'set ageing 77' 'set mode fast' monitor >"$FILE"
	expect_refusal 'line 2: mode takes.*line 3: only set.*nothing was applied' \
		ctl a apply ib0 "$FILE"
	prints '"ageing":300' ctl a set --json
}

set_defaults()
{
	echo '# nothing' >"$FILE.none"
	ctl a apply ib0 "$FILE.none" --replace
}

saved_settings_bring_back_what_ran()
{
	local fresh changed bindings

	fresh=$(ctl a set)
	defer set_defaults
	add_every_kind_of_binding
	ctl a set learning off restore off ageing 77 idle-timeout 9 vlans carried max-bindings 1 \
		rails off pkey 0xffff
	ctl a vlan 5 pkey 0x8123
	changed=$(ctl a set)
	bindings=$(statics_in_full)
	ctl a save >"$FILE"

	set_defaults
	expect_eq "$(ctl a set)" "$fresh" "the settings after an empty file"
	expect_eq "$(statics)" ''
	not prints '"mapped":true' ctl a --json vlan

	ctl a apply ib0 "$FILE"
	expect_eq "$(ctl a set)" "$changed"
	expect_eq "$(statics_in_full)" "$bindings"
	prints 'ib0 +0 +0xffff +yes.*ib0 +5 +0x8123 +yes' ctl a vlan
	expect_eq "$(ctl a save)" "$(<"$FILE")"
}

saved_names_stay_names()
{
	local interface

	roce_port_add
	ip link set "$interface" name 'ä[0]*#'
	defer ip link set 'ä[0]*#' name "$interface"
	ipoibctl set 'ä[0]*#' -- gid-interface -x
	ipoibctl save 'ä[0]*#' >"$FILE"
	ipoibctl set 'ä[0]*#' gid-interface 'x#y'
	expect_refusal "'x#y' cannot be saved" ipoibctl save 'ä[0]*#'
	ipoibctl apply 'ä[0]*#' "$FILE" --replace
	prints '"interface":"ä\[0]\*#".*"gid_interface":"-x"' ipoibctl --json set 'ä[0]*#'
}

replace_removes_only_what_the_file_has_lost()
{
	defer set_defaults
	printf '%s\n' "$MAC 192.0.2.1"{1,2} >"$FILE.guests"
	printf '%s\n' 'set learning off' "guest add 192.0.2.10 $MAC" "guest load $FILE.guests" \
		"guest add 192.0.2.10 $MAC --vlan 5" >"$FILE"
	ctl a apply ib0 "$FILE"
	sed -i '$d' "$FILE" "$FILE.guests"
	ctl a apply ib0 "$FILE"
	ctl a apply ib0 "$FILE" --replace --check
	expect_eq "$(statics | wc -l)" 4

	spawn_in a ipoibctl monitor >"$FILE.events"
	wait_for 10 is_subscribed $!
	ctl a apply ib0 "$FILE" --replace
	expect_eq "$(statics)" "192.0.2.10/32 $MAC"$'\n'"192.0.2.11/32 $MAC"
	prints 'learning +off' ctl a set
	wait_for 5 file_has "$FILE.events" 'del guest interface ib0 vlan 5 ip 192.0.2.10 '
	not file_has "$FILE.events" 'del guest interface ib0 vlan 0 ip 192.0.2.1[01] '
}

bad_guest_file_undoes_no_protection()
{
	local guests

	defer set_defaults
	printf '%s\n' "$MAC 192.0.2.11" "$MAC 192.0.2.300" >"$FILE.bad"
	: >"$FILE.empty"
	printf '%s\n' "guest load $FILE.bad" 'set learning off ageing 77' \
		"guest add 192.0.2.10 $MAC --strict" >"$FILE"
	expect_refusal "line 1: $FILE.bad: line 2: " ctl a apply ib0 "$FILE" --check
	prints 'learning +on' ctl a set
	expect_refusal "line 1: $FILE.bad: line 2: .*nothing was loaded" ctl a apply ib0 "$FILE"
	prints 'learning +off.*ageing +77' ctl a set

	for guests in bad empty absent; do
		echo "guest load $FILE.$guests" >"$FILE"
		expect_refusal 'nothing was removed' ctl a apply ib0 "$FILE" --replace
	done
	expect_refusal 'is empty' ctl a apply ib0 "$FILE.empty" --replace
	prints 'learning +off' ctl a set
	expect_eq "$(statics)" "192.0.2.10/32 $MAC"
}

bad_settings_file_still_protects()
{
	defer set_defaults
	printf '%s\n' 'guest add 192.0.2.10 typo' 'set ageing 77 learning off vlans partition' \
		'vlan 5 pkey 0x8123' '[ib1' 'vlan 6 pkey 0x8124' >"$FILE"
	expect_refusal 'nothing was applied to ib0, except what protects' ctl a apply ib0 "$FILE"
	prints 'learning +off.*ageing +300.*vlans +partition' ctl a set
	expect_eq "$(mappings)" '5 0x8123'

	set_defaults
	echo 'set learning off service-level 3' >"$FILE"
	expect_refusal 'subnet manager sets' ctl a apply ib0 "$FILE"
	prints 'learning +off' ctl a set
}

# write FORMAT: the settings file.
write()
{
	# shellcheck disable=SC2059
	printf "$1" >"$FILE"
}

mappings()
{
	ctl a vlan | awk '$4 == "yes" { print $2, $3 }' | xargs
}

protect_a_guest()
{
	defer set_defaults
	ctl a set learning off
	ctl a guest add 192.0.2.10 "$MAC"
}

expect_protected_guest()
{
	expect_match "$(ctl a save)" "set learning off.*guest add 192.0.2.10/32 $MAC" "after '$1'"
}

settings_file_is_read_however_it_was_saved()
{
	local text lines="set learning off\nguest add 192.0.2.10 $MAC\n"

	protect_a_guest
	for text in "# ours\r${lines//\\n/\\r}" "[ib0, ib1]\n$lines" "[ib1,ib0]\n$lines" \
		"[ib7,ib[0,1]]\n$lines" "[ib1\xc2\xa0ib0]\n$lines"; do
		write "$text"
		ctl a apply ib0 "$FILE" --replace
		expect_protected_guest "$text"
	done
	iconv -t UTF-16 "$FILE" -f UTF-8 >"$FILE.wide"
	ctl a apply ib0 "$FILE.wide" --replace
	expect_protected_guest UTF-16

	echo "192.0.2.10 $MAC" >"$FILE.Bob’s"
	write "guest load $FILE.Bob’s\n"
	ctl a apply ib0 "$FILE"
}

replace_refuses_a_file_that_is_not_about_the_interface()
{
	local text

	protect_a_guest
	for text in '\n' '\xef\xbb\xbf' ' \t\r\n\xc2\xa0' '\xff\xfe\n\x00'; do
		write "$text"
		expect_refusal 'is empty' ctl a apply ib0 "$FILE" --replace
	done
	write '# ours\x00\x00'
	expect_refusal 'not plain text' ctl a apply ib0 "$FILE" --replace
	write 'set ageing 300\n[ib1]\nset learning off\n'
	expect_refusal 'no heading is for ib0' ctl a apply ib0 "$FILE" --replace
	ctl a apply ib0 "$FILE"
	expect_protected_guest 'the refusals'
}

replace_refuses_a_vlan_device()
{
	protect_a_guest
	modprobe 8021q
	device_add a ib0.5 link ib0 type vlan id 5
	write '# nothing\n'
	expect_refusal 'all of ib0, not on its VLAN ib0.5' ctl a apply ib0.5 "$FILE" --replace
	expect_protected_guest 'the refusal'
}

replace_refuses_a_failed_export()
{
	local text

	protect_a_guest
	write "set learning off\nguest load $FILE.guests\n"
	for text in '\n' '\xef\xbb\xbf' 'ip,mac\n' '#,name,ip,mac\n' '# ip mac\n' '""\n' \
		'Error: no route to the IPAM server\n' '# exported today\nname,ip,mac\n'; do
		# shellcheck disable=SC2059
		printf "$text" >"$FILE.guests"
		expect_refusal 'has no bindings.*nothing was removed' ctl a apply ib0 "$FILE" --replace
	done
	expect_protected_guest 'the refusals'
	echo '# no guests here' >"$FILE.guests"
	ctl a apply ib0 "$FILE" --replace
	expect_eq "$(statics)" ''
}

bad_line_still_protects()
{
	local text

	defer set_defaults
	for text in 'set learning off ageing 5m' 'set ageing 5m learning off' \
		'set ageing learning off' 'set learning off --now' 'set ib0 learning off' \
		'set learning off\x00' 'set learning off\n\x00' \
		'set learning off\nset learning on ageing 5m'; do
		ctl a set learning on
		write "$text"
		expect_refusal 'except what protects' ctl a apply ib0 "$FILE"
		expect_match "$(ctl a set)" 'learning +off' "after '$text'"
	done

	write 'set mode fast vlans partition\nvlan 5 pkey 0x8123 now\n'
	printf '%s\n' 'set ib1 pkey 0x8124' 'set --vlan 6 pkey 0x8125' >>"$FILE"
	expect_refusal 'except what protects' ctl a apply ib0 "$FILE"
	prints 'vlans +partition' ctl a set
	expect_eq "$(mappings)" '5 0x8123'

	write 'vlan 5 pkey 0x8124\n[ib0]\nvlan 5 pkey 8123\n'
	expect_refusal 'line 3: pkey takes' ctl a apply ib0 "$FILE"
	expect_eq "$(mappings)" '5 0x8123'
}

# The tool waits at the pipe, between the lines for all and those for ib0.
overridden_values_never_reach_the_driver()
{
	local tool pipe

	defer set_defaults
	mkfifo "$FILE.pipe"
	printf '%s\n' 'set learning on ageing 77 pkey default' 'vlan 5 pkey 0x8124' \
		"guest load $FILE.pipe" '[ib0]' 'set learning off ageing 88 pkey 0xffff' \
		'vlan 5 pkey 0x8123' >"$FILE"
	spawn_in a ipoibctl apply ib0 "$FILE"
	tool=$!
	wait_for 10 file_has "/proc/$tool/wchan" 'wait_for_partner|fifo_open'
	exec {pipe}>"$FILE.pipe"
	expect_match "$(ctl a set)" 'learning +off.*ageing +300'
	expect_eq "$(mappings)" '0 0xffff 5 0x8123'
	echo "192.0.2.10 $MAC" >&"$pipe"
	exec {pipe}>&-
	wait "$tool"
	prints 'learning +off.*ageing +88' ctl a set
}

ktap_run \
	static_bindings_are_added_replaced_and_deleted \
	flush_keeps_static_bindings_unless_told \
	bindings_behind_peers_are_listed_only_with_all \
	large_file_is_loaded_whole \
	file_with_a_bad_line_loads_nothing \
	file_over_the_binding_limit_loads_nothing \
	refused_file_leaves_no_vlan_behind \
	guest_list_loads_back \
	changes_need_cap_net_admin_and_listings_do_not \
	settings_are_changed_and_shown \
	refused_setting_gives_the_drivers_reason_and_changes_nothing \
	roce_settings_are_checked_changed_and_shown \
	wrong_or_ambiguous_interface_is_refused \
	every_listing_is_valid_json_with_its_fields \
	settings_file_applies_the_sections_of_this_interface \
	settings_file_with_a_bad_line_applies_nothing \
	saved_settings_bring_back_what_ran \
	saved_names_stay_names \
	replace_removes_only_what_the_file_has_lost \
	bad_guest_file_undoes_no_protection \
	bad_settings_file_still_protects \
	settings_file_is_read_however_it_was_saved \
	replace_refuses_a_{file_that_is_not_about_the_interface,vlan_device,failed_export} \
	bad_line_still_protects \
	overridden_values_never_reach_the_driver \
	"resolve_agrees_with_ibstat_and_saquery "{4,6} \
	resolve_asks_for_an_address_that_it_has_never_seen \
	resolve_asks_for_the_path_to_a_known_address \
	resolve_times_out_with_a_clear_error \
	resolve_picks_the_interface_by_route \
	resolve_gives_the_ips_behind_a_gid \
	connections_show_direction_counters_and_the_ip_of_the_request \
	monitor_streams_peer_guest_and_connection_events \
	tracepoints_show_state_changes_and_drops \
	ethtool_shows_link_and_speed \
	subnet_down
