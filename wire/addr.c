// SPDX-License-Identifier: GPL-2.0
/* Conversions between the kinds of address. */
#include <linux/etherdevice.h>
#include <linux/siphash.h>
#include <net/if_inet6.h>
#include <net/ip.h>

#include "wire/addr.h"

/* Whether one interface could own @ip. */
bool ipoib_ip_is_host(const struct in6_addr *ip)
{
	__be32 v4 = ip->s6_addr32[3];

	if (ipoib_ip_is_v4(ip))
		return !ipv4_is_zeronet(v4) && !ipv4_is_loopback(v4) &&
		       !ipv4_is_multicast(v4) && !ipv4_is_lbcast(v4);
	return !ipv6_addr_any(ip) && !ipv6_addr_loopback(ip) && !ipv6_addr_is_multicast(ip);
}

void ipoib_ip_group_mac(u8 *mac, const struct in6_addr *group)
{
	if (ipoib_ip_is_v4(group))
		ip_eth_mc_map(group->s6_addr32[3], mac);
	else
		ipv6_eth_mc_map(group, mac);
}

/* Returns false for an address that no interface can have. */
bool ipoib_addr_from_wire(struct ipoib_addr *addr, const struct ipoib_hwaddr *hw)
{
	memcpy(addr->gid.raw, hw->gid, sizeof(hw->gid));
	addr->qpn = hw->qpn[0] << 16 | hw->qpn[1] << 8 | hw->qpn[2];
	return ipoib_addr_is_valid(addr);
}

void ipoib_addr_to_wire(struct ipoib_hwaddr *hw, const struct ipoib_addr *addr, bool cm)
{
	hw->flags = cm ? IPOIB_HWADDR_RC : 0;
	hw->qpn[0] = addr->qpn >> 16;
	hw->qpn[1] = addr->qpn >> 8;
	hw->qpn[2] = addr->qpn;
	memcpy(hw->gid, addr->gid.raw, sizeof(hw->gid));
}

/*
 * The same on every node and in every release, so the key is no secret. A hash
 * keeps all of @id's bytes in play, and cannot give the card's own MAC, which
 * is not locally administered.
 */
void ipoib_mac_derive(u8 *mac, enum ipoib_mac_kind kind, u8 index, const void *id, size_t len)
{
	const siphash_key_t key = { { kind, index } };
	u8 bytes[sizeof(union ib_gid)] __aligned(SIPHASH_ALIGNMENT);

	memcpy(bytes, id, len);
	u64_to_ether_addr(siphash(bytes, len, &key), mac);
	mac[0] = (mac[0] & 0xfc) | 0x02;
}
