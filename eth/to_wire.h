/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _IPOIB_TO_WIRE_H
#define _IPOIB_TO_WIRE_H

#include "ipoib_arp.h"
#include "ipoib_neigh.h"
#include "wire/packet.h"

struct sk_buff *ipoib_arp_to_wire(struct ipoib_link *link, struct sk_buff *skb,
				  struct ipoib_arp *arp, const struct ipoib_peer *peer);
struct sk_buff *ipoib_ip_to_wire(struct ipoib_link *link, struct sk_buff *skb,
				 const struct ipoib_packet *pkt);

#endif
