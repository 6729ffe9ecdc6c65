/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The packets that the driver writes itself. Each function writes a whole
 * Ethernet frame and returns its length. Addresses are IPv6 or IPv4-mapped, and
 * their family chooses the protocol.
 */
#ifndef _IPOIB_COMPOSE_H
#define _IPOIB_COMPOSE_H

#include "wire/wire.h"

/* The room that @out needs. */
#define IPOIB_COMPOSE_MAX	128
#define IPOIB_COMPOSE_ERROR_MAX	(ETH_HLEN + 1280)

struct ipoib_macs {
	const u8 *source;
	const u8 *dest;		/* NULL: the packet's broadcast or multicast MAC */
};

struct ipoib_asker {
	struct in6_addr ip;
	u8 mac[ETH_ALEN] __aligned(2);
};

/*
 * An ARP request, or an NS with a source address option, for @target. With a
 * destination MAC, the NS is addressed to @target itself. The answer goes to
 * @asker. Without one, that is the source MAC, with its link-local address or
 * IPOIB_NOBODY_V4.
 */
size_t ipoib_compose_solicit(void *out, const struct ipoib_macs *macs,
			     const struct ipoib_asker *asker, const struct in6_addr *target);

/* A gratuitous ARP request, or an overriding NA to all nodes: @ip is at @mac. */
size_t ipoib_compose_advert(void *out, const struct ipoib_macs *macs,
			    const struct in6_addr *ip, const u8 *mac, bool router);

/*
 * An IGMPv3 or MLDv2 query for @group; :: and ::ffff:0.0.0.0 ask for all.
 * Its source, 0.0.0.0 or the highest link-local address, loses every election.
 * The delay is capped at 12.7 s for IGMP and 32.7 s for MLD.
 */
size_t ipoib_compose_query(void *out, const struct ipoib_macs *macs,
			   const struct in6_addr *group, unsigned int max_delay_ms);

/* A multicast router advertisement (RFC 4286), from the same addresses. */
size_t ipoib_compose_mrd(void *out, const u8 *source_mac, bool ipv6);

/*
 * "Fragmentation needed" or "packet too big" about the IP packet whose first
 * @len bytes are at @pkt. It comes from that packet's destination, or from its
 * source if that was an IPv6 group. Returns 0 where no error may be sent: about
 * an error, a later IPv4 fragment, an IPv4 group, or a source that is no host.
 */
size_t ipoib_compose_too_big(void *out, const struct ipoib_macs *macs,
			     const void *pkt, size_t len, unsigned int mtu);

/* The EUI-64 link-local address of @mac. */
void ipoib_compose_link_local(struct in6_addr *ip, const u8 *mac);

#endif
