#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# ipoib-reload replaces the module under a host and its guest. See also reload_stacks.sh.

# shellcheck source=tests/lib/guest.sh
. "${0%/*}/../../lib/guest.sh"

setup()
{
	require_commands nft python3 tc
	modprobe -a 8021q sch_ingress cls_u32
	hosts_up stock ext1
	trust_caches stock
}

index()
{
	host_get ext1 ifindex
}

configuration()
{
	ctl ext1 set
	ctl ext1 vlan | awk '$4 == "yes"'
	ctl ext1 guest list | awk '$7 == "yes" { print $2, $3, $4, $5, $6, $NF }'
	ip -n ext1 -batch - <<-EOF | sed -E 's/^[0-9]+: //; s/ (nodad|tentative|proto kernel_ll)//g'
		address show dev ib0
		address show dev vlan5
		route show table all root 203.0.113.0/24
		route show table 7
	EOF
	bridge -n ext1 -d -batch - <<-EOF | sed -E 's/^[0-9]+: //'
		link show dev ib0
		vlan show dev ib0
	EOF
	bridge -n ext1 fdb show brport ib0 state static | grep -w static | sort
	in_host ext1 grep -H ^ /proc/sys/net/ipv4/conf/vlan5/arp_ignore /sys/module/ipoib_eth/parameters/*
}

configure()
{
	ctl ext1 apply ib0 - <<-EOF
		set ageing 600 mode datagram rails off
		vlan 9 pkey 0x8123
		vlan 100-300 pkey own
		guest add 192.0.2.200 02:00:00:00:00:10 --vlan 9
		guest add 198.51.100.0/24 via 192.0.2.201 --strict
	EOF
	ip -n ext1 -batch - <<-EOF
		link set ib0 mtu 1900
		link set ib0 type bridge_slave isolated on cost 7
		link add link ib0 name vlan5 mtu 1400 up type vlan id 5
		address add 10.0.5.1/24 dev vlan5
		address add 2001:db8:5::1/64 dev vlan5 nodad
		route add 203.0.113.0/24 via 10.0.5.2 metric 5 mtu 1300
		route add 2001:db8:6::/48 via 2001:db8:5::2 table 7
	EOF
	bridge -n ext1 -batch - <<-EOF
		vlan add dev ib0 vid 20-22
		fdb add 02:00:00:00:00:20 dev ib0 master static
	EOF
	in_host ext1 nft 'table inet kept { chain out { iif lo oifname ib0 accept; }; }'
	tune ext1 ipv4/conf/vlan5/arp_ignore=1
}

a_bad_file_changes_nothing()
{
	local before

	before=$(index)
	expect_refusal 'not found.*nothing was changed' ipoib-reload "$KTAP_TMP/missing.ko"
	expect_refusal 'is not ipoib_eth.*nothing was changed' ipoib-reload "$SWIB_KO"
	expect_eq "$(index)" "$before" "the index of ib0"
}

what_cannot_be_restored_is_refused()
{
	local before

	before=$(index)
	defer tc -n ext1 qdisc del dev ib0 clsact
	tc -n ext1 -batch - <<-EOF
		qdisc add dev ib0 clsact
		filter add dev ib0 egress u32 match ip dport 9 0xffff classid 1:1
	EOF
	expect_refusal 'ib0: .* clsact qdisc.*nothing was changed' ipoib-reload "$IPOIB_KO"
	expect_eq "$(index)" "$before" "the index of ib0"
}

rule_that_would_be_lost_is_refused()
{
	local -A hook=([inet]=input [netdev]='ingress device ib0')
	local -A match=([inet]='iif ib0' [netdev]='')

	in_host ext1 nft -f - <<-EOF
		table $1 site {
			chain in {
				type filter hook ${hook[$1]} priority 0
				${match[$1]} udp dport 9 drop
			}
		}
	EOF
	defer in_host ext1 nft delete table "$1" site
	expect_refusal 'nftables.* ib0 .*nothing was changed' ipoib-reload "$IPOIB_KO"
}

# One reload serves both checks, because it is slow in an emulator.
configuration_survives_and_stock_reaches_the_host_and_an_idle_guest()
{
	local before qpn node family

	guest_add vm ext1
	reach stock vm ext1
	trust_caches vm ext1
	configure
	before=$(configuration)
	qpn=$(host_qpn ext1)

	ipoib-reload "$IPOIB_KO"
	for node in vm ext1; do
		for family in 4 6; do
			answers stock "${ip[$node,$family]}"
		done
	done
	expect_ne "$(host_qpn ext1)" "$qpn" "the QPN"
	diff <(echo "$before") <(configuration)
}

port_that_lacks_its_vlans_stays_down()
{
	mkdir "$KTAP_TMP/bin"
	cat >"$KTAP_TMP/bin/bridge" <<-EOF
		#!/bin/sh
		[ "\$1 \$2" != 'vlan add' ] && exec $(command -v bridge) "\$@"
	EOF
	chmod +x "$KTAP_TMP/bin/bridge"
	expect_refusal 'bridge vlan add.*ib0 is left down' \
		env "PATH=$KTAP_TMP/bin:$PATH" ipoib-reload "$IPOIB_KO"
	not prints '[<,]UP' ip -n ext1 link show ib0
}

ktap_run \
	a_bad_file_changes_nothing \
	what_cannot_be_restored_is_refused \
	"rule_that_would_be_lost_is_refused "{inet,netdev} \
	configuration_survives_and_stock_reaches_the_host_and_an_idle_guest \
	port_that_lacks_its_vlans_stays_down \
	nothing_leaked_or_broke_a_rule
