/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _IPOIB_TX_H
#define _IPOIB_TX_H

#include <linux/netdevice.h>

struct ipoib_link;

netdev_tx_t ipoib_tx_xmit(struct sk_buff *skb, struct net_device *dev);
u16 ipoib_tx_select_queue(struct net_device *dev, struct sk_buff *skb, struct net_device *sb_dev);

/* For the driver's own frames, from which nothing is learnt. */
struct sk_buff *ipoib_tx_alloc(struct ipoib_link *link, unsigned int len);
void ipoib_tx_inject(struct ipoib_link *link, const void *frame, unsigned int len);
void ipoib_tx_resend(struct ipoib_link *link, struct sk_buff *skb);

#endif
