/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _IPOIB_SEND_H
#define _IPOIB_SEND_H

#include "ipoib_neigh.h"
#include "wire/packet.h"

void ipoib_send_to_peer(struct ipoib_peer *peer, struct sk_buff *skb,
			const struct ipoib_packet *pkt);
void ipoib_send_to_group(struct ipoib_link *link, const union ib_gid *mgid,
			 const struct in6_addr *ip, struct sk_buff *skb,
			 const struct ipoib_packet *pkt);

int ipoib_send_probe(struct ipoib_peer *peer, enum ipoib_way how, struct sk_buff *skb,
		     const struct ipoib_packet *pkt);

/* For a frame that is known to parse. */
void ipoib_send_again_to_peer(struct ipoib_peer *peer, struct sk_buff *skb);
void ipoib_send_again_to_group(struct ipoib_link *link, const union ib_gid *mgid,
			       struct sk_buff *skb);

#endif
