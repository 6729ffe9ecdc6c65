/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _IPOIB_RX_H
#define _IPOIB_RX_H

#include <linux/in6.h>
#include <linux/skbuff.h>

struct ipoib_link;

void ipoib_rx(struct ipoib_link *link, struct sk_buff *skb);
void ipoib_rx_restore_dest(struct ipoib_link *link, const struct in6_addr *ip, bool multicast,
			   u8 *dest);

/* These hand an Ethernet frame to the stack. */
void ipoib_rx_deliver(struct ipoib_link *link, struct sk_buff *skb);
void ipoib_rx_inject(struct ipoib_link *link, const void *frame, unsigned int len);

#endif
