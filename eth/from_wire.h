/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _IPOIB_FROM_WIRE_H
#define _IPOIB_FROM_WIRE_H

#include "ipoib_arp.h"
#include "wire/ndisc.h"
#include "ipoib_neigh.h"
#include "wire/packet.h"

/* ARP, ND or DHCP from the fabric. It points into the linear message. */
struct ipoib_control {
	const struct ipoib_packet *pkt;
	const u8 *data;
	const struct ipoib_ext_trailer *trailer;	/* or NULL */
	const struct ipoib_hwaddr *hw;	/* the address that it gives for @ip, or NULL */
	struct ipoib_addr addr;		/* the same */
	struct in6_addr ip;		/* what its sender claims, or :: */
	union {
		struct ipoib_arp arp;
		struct ipoib_nd nd;
	};
};

int ipoib_control_parse(struct ipoib_control *ctl, const struct ipoib_link *link,
			const struct sk_buff *skb, const struct ipoib_packet *pkt);
struct sk_buff *ipoib_control_from_wire(const struct ipoib_control *ctl, struct ipoib_peer *peer,
					struct sk_buff *skb);

#endif
