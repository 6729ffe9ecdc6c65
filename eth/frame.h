/* SPDX-License-Identifier: GPL-2.0 */
/* Under RCU, with bottom halves off. */
#ifndef _IPOIB_FRAME_H
#define _IPOIB_FRAME_H

#include "eth/eth.h"

static inline int ipoib_frame_parse(struct ipoib_packet *pkt, const struct sk_buff *skb)
{
	return ipoib_packet_parse(pkt, skb, ETH_HLEN, ((struct ethhdr *)skb->data)->h_proto);
}

int ipoib_inner_vlan(const struct sk_buff *skb, unsigned int offset);
bool ipoib_inner_tags_are_carried(const struct ipoib_eth *eth, const struct sk_buff *skb,
				  unsigned int offset);
struct sk_buff *ipoib_frame_alloc(struct ipoib_segment *seg, unsigned int len);
struct sk_buff *ipoib_too_big_error(struct ipoib_segment *seg, const struct sk_buff *skb,
				    const struct ipoib_packet *pkt, unsigned int mtu);
void ipoib_deliver(struct ipoib_segment *seg, struct sk_buff *skb);
void ipoib_deliver_copy(struct ipoib_segment *seg, const void *frame, unsigned int len);
void ipoib_deliver_too_big(struct ipoib_link *link, const struct sk_buff *skb,
			   const struct ipoib_packet *pkt, unsigned int mtu);

#endif
