/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _IPOIB_OVERSIZE_H
#define _IPOIB_OVERSIZE_H

#include "core/link.h"
#include "wire/packet.h"

bool ipoib_oversize_may_fragment(const struct sk_buff *skb, const struct ipoib_packet *pkt);
int ipoib_oversize_fragment(struct sk_buff *skb, unsigned int mtu, struct sk_buff_head *fragments);
struct sk_buff *ipoib_oversize_error(struct ipoib_link *link, const struct sk_buff *skb,
				     const struct ipoib_packet *pkt, unsigned int mtu);

#endif
