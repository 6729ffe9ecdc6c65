/* SPDX-License-Identifier: GPL-2.0 */
/* Addresses of nodes and of guests. */
#ifndef _IPOIB_ADDR_H
#define _IPOIB_ADDR_H

#include <net/ipv6.h>
#include <rdma/ib_verbs.h>

#include "wire/wire.h"

/* An IPoIB interface. */
struct ipoib_addr {
	union ib_gid gid;
	u32 qpn;
};

#define IPOIB_ADDR_KEY_LEN offsetofend(struct ipoib_addr, qpn)

static inline bool ipoib_gid_equal(const union ib_gid *a, const union ib_gid *b)
{
	return a->global.interface_id == b->global.interface_id &&
	       a->global.subnet_prefix == b->global.subnet_prefix;
}

static inline bool ipoib_addr_equal(const struct ipoib_addr *a, const struct ipoib_addr *b)
{
	return a->qpn == b->qpn && ipoib_gid_equal(&a->gid, &b->gid);
}

static inline bool ipoib_addr_is_valid(const struct ipoib_addr *addr)
{
	return addr->qpn > 1 && addr->qpn != IB_MULTICAST_QPN &&
	       addr->gid.raw[0] != 0xff && addr->gid.global.interface_id;
}

/* Everywhere, an IPv4 address is held as an IPv4-mapped one. */
static inline bool ipoib_ip_is_v4(const struct in6_addr *ip)
{
	return ipv6_addr_v4mapped(ip);
}

static inline bool ipoib_ip_is_group(const struct in6_addr *ip)
{
	return ipoib_ip_is_v4(ip) ? ipv4_is_multicast(ip->s6_addr32[3]) :
				    ipv6_addr_is_multicast(ip);
}

static inline bool ipoib_ip_is_nobody(const struct in6_addr *ip)
{
	return ipoib_ip_is_v4(ip) && ip->s6_addr32[3] == htonl(IPOIB_NOBODY_V4);
}

bool ipoib_ip_is_host(const struct in6_addr *ip);
void ipoib_ip_group_mac(u8 *mac, const struct in6_addr *group);

bool ipoib_addr_from_wire(struct ipoib_addr *addr, const struct ipoib_hwaddr *hw);
void ipoib_addr_to_wire(struct ipoib_hwaddr *hw, const struct ipoib_addr *addr, bool cm);

/* These numbers are part of every default MAC, and never change. */
enum ipoib_mac_kind {
	IPOIB_MAC_PEER = 1,
	IPOIB_MAC_OWN = 2,
	IPOIB_MAC_AGENT = 3,
};

void ipoib_mac_derive(u8 *mac, enum ipoib_mac_kind kind, u8 index, const void *id, size_t len);

#endif
