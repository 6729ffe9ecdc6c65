/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _IPOIB_REPORT_H
#define _IPOIB_REPORT_H

#include <net/genetlink.h>

#include "ipoib_neigh.h"

int ipoib_report_dump(struct sk_buff *skb, struct netlink_callback *cb);
int ipoib_report_resolved(struct sk_buff *skb, struct ipoib_peer *peer, const struct in6_addr *ip,
			  const u8 *mac);
void ipoib_report_event(struct ipoib_link *link, enum ipoib_cmd cmd, enum ipoib_event event,
			const void *object);

#endif
