# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Large sends, in tunnels too, from the guest vm on ext1 to vm2 on ext2, or to stock.

# shellcheck source=tests/lib/guest.sh
. "${BASH_SOURCE[0]%/*}/guest.sh"

# offloads_set NODE INTERFACE FEATURE STATE...
offloads_set()
{
	in_host "$1" ethtool -K "${@:2}" >/dev/null
}

earns_connection()
{
	answers vm "${ip[vm2,4]}" &&
		lists ext1 connections direction=out state=established extended=true
}

two_guests_add()
{
	guest_add vm ext1
	guest_add vm2 ext2
	# On a slow machine, TCP would choose to send two segments at a time.
	tune vm ipv4/tcp_min_tso_segs=16
	reach vm vm2
	wait_for 5 earns_connection
}

# The last link loses its offloads, so the kernel cuts and sums by the state that we restored.
offloads_end_before_vm2()
{
	offloads_set ext2 "${port[vm2]}" tx off
	offloads_set vm2 eth0 rx off
}

expect_no_checksum_errors()
{
	expect_eq "$(in_host "$1" nstat -asz '*CsumErrors' | awk '$2 + 0')" '' "the list of errors"
}

# tunnel_add NODE OTHER OUTER_FAMILY TYPE [OPTION...]: NODE's end, as 203.0.113.N and 2001:db8:2::N.
tunnel_add()
{
	local from="local ${ip[$1,$3]}"

	[[ $4 != geneve ]] || from=
	ip -n "$1" -batch - <<-EOF
		link add tun0 mtu 1400 up type $4 $from remote ${ip[$2,$3]} ${*:5}
		address add 203.0.113.${number[$1]}/24 dev tun0
		address add 2001:db8:2::${number[$1]}/64 dev tun0 nodad
	EOF
	defer ip -n "$1" link del tun0
}

# tunnel_up FAR OUTER_FAMILY TYPE [OPTION...]: vm reaches FAR through it from now on.
tunnel_up()
{
	tunnel_add vm "$@"
	tunnel_add "$1" vm "${@:2}"
	ip[$1,4]=203.0.113.${number[$1]}
	ip[$1,6]=2001:db8:2::${number[$1]}
}

# tunnel_crosses_whole INNER_FAMILY OUTER_FAMILY TYPE [OPTION...]
tunnel_crosses_whole()
{
	local received

	two_guests_add
	tunnel_up vm2 "${@:2}"
	received=$(count ext2 rx_offloaded)
	transfer vm vm2 "$1"
	count_passes ext2 rx_offloaded "$received"

	offloads_end_before_vm2
	received=$(count ext2 rx_offloaded)
	transfer vm vm2 "$1"
	count_passes ext2 rx_offloaded "$received"
	expect_no_checksum_errors vm2
	expect_eq "$(count ext2 rx_drop_bad_offload)" 0 rx_drop_bad_offload
}

# tunnel_is_cut_for_stock INNER_FAMILY OUTER_FAMILY TYPE [OPTION...]
tunnel_is_cut_for_stock()
{
	guest_add vm ext1
	tune vm ipv4/tcp_min_tso_segs=16
	reach vm stock
	tunnel_up stock "${@:2}"
	transfer vm stock "$1"
	expect_no_checksum_errors stock
	expect_eq "$(count ext1 tx_drop_malformed)" 0 tx_drop_malformed
}
