/* SPDX-License-Identifier: GPL-2.0 */
/* How administrators see and change the interfaces. */
#ifndef _IPOIB_CTL_H
#define _IPOIB_CTL_H

#include <linux/ethtool.h>
#include <net/genetlink.h>

#include "eth/eth.h"
#include "ib/ib.h"

static inline bool ipoib_is_ours(const struct net_device *dev)
{
	return ipoib_eth_of(dev) || ipoib_ib_of(dev);
}

/* ethtool.c */
extern const struct ethtool_ops ipoib_ethtool_ops;

/* netlink.c */
extern struct genl_family ipoib_genl_family;

/* report.c */
void ipoib_report_init(const struct genl_family *family);
int ipoib_report_dump(struct sk_buff *skb, struct netlink_callback *cb);
int ipoib_report_resolved(struct sk_buff *skb, struct ipoib_peer *peer, const struct in6_addr *ip,
			  const u8 *mac);
ipoib_notify_fn ipoib_report_event;

/* trace.c */
int ipoib_trace_packet(struct sk_buff *skb, struct ipoib_eth *eth, u16 vid, const u8 *mac,
		       const struct in6_addr *ip);

#endif
