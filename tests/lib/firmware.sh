# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# The guest of a real virtual machine is QEMU's network boot firmware, iPXE: a second
# layer of emulation is too slow for Linux. It gets a lease and its script, and then only answers.

# shellcheck disable=SC2154 # guest.sh has the nodes' addresses

# firmware_serve GUEST SERVER: choose its addresses, and serve it until this case ends.
firmware_serve()
{
	local root=$KTAP_TMP/tftp

	guest_name "$1"
	ip[$1,6]=2001:db8::5054:ff:fe00:${mac[$1]##*:}
	mkdir -p "$root"
	# iPXE has no MLD, so it must speak IPv6 first. It waits for an advertisement to come.
	printf '%s\n' '#!ipxe' :again "imgfetch tftp://[${ip[$2,6]}]/script && sleep 3600 ||" \
		'ifconf -c ipv6 ||' 'goto again' >"$root/script"
	link_local "$2"
	dnsmasq_start "$2" --dhcp-range="${ip[$1,4]},${ip[$1,4]}" --dhcp-range=2001:db8::,ra-only \
		--enable-tftp --tftp-root="$root" --dhcp-boot=script --ra-param=ib0,4,0
}

# firmware_wait GUEST: until it has fetched its script in both families.
firmware_wait()
{
	wait_for 120 file_has "$KTAP_TMP/dnsmasq.log" "sent $KTAP_TMP/tftp/script to ${ip[$1,4]}"
	wait_for 20 file_has "$KTAP_TMP/dnsmasq.log" "sent $KTAP_TMP/tftp/script to ${ip[$1,6]}"
}
