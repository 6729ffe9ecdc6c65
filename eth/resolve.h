/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _IPOIB_RESOLVE_H
#define _IPOIB_RESOLVE_H

#include <linux/skbuff.h>

#include "ipoib_work.h"

struct ipoib_link;
struct ipoib_packet;

struct ipoib_resolver {
	struct sk_buff_head waiting;
	struct ipoib_work work;
};

void ipoib_resolver_init(struct ipoib_link *link);
void ipoib_resolver_stop(struct ipoib_link *link);
bool ipoib_resolver_hold(struct ipoib_link *link, struct sk_buff *skb,
			 const struct ipoib_packet *pkt);
void ipoib_resolver_wake(struct ipoib_link *link);

#endif
