/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _IPOIB_SPREAD_H
#define _IPOIB_SPREAD_H

#include "ipoib_neigh.h"

/* A peer's further datagram QPs. They may be gone at any time, so its word soon expires. */
struct ipoib_spread {
	struct rcu_head rcu;
	unsigned long told;
	unsigned int count;
	u32 qpns[IPOIB_SPREAD_QPS];
};

#define IPOIB_SPREAD_LEASE (5 * HZ / 2)

/* The QP of @peer that takes the flow of @skb. */
static inline u32 ipoib_spread_qpn(const struct ipoib_peer *peer, struct sk_buff *skb)
{
	struct ipoib_spread *spread = READ_ONCE(peer->spread);
	unsigned int i;

	if (likely(!spread) || !ipoib_recent(&spread->told, IPOIB_SPREAD_LEASE))
		return peer->addr.qpn;
	i = reciprocal_scale(skb_get_hash(skb), READ_ONCE(spread->count) + 1);
	return (i ? READ_ONCE(spread->qpns[i - 1]) : 0) ?: peer->addr.qpn;
}

static inline void ipoib_spread_forget(struct ipoib_peer *peer)
{
	struct ipoib_spread *spread = READ_ONCE(peer->spread);

	if (spread)
		WRITE_ONCE(spread->told, 0);
}

/* Under RCU, with bottom halves off. The face carries the question and the answer. */
bool ipoib_spread_should_ask(struct ipoib_peer *peer);
bool ipoib_spread_answer(struct ipoib_link *link, __be32 qpns[IPOIB_SPREAD_QPS]);
void ipoib_spread_learn(struct ipoib_peer *peer, const __be32 qpns[IPOIB_SPREAD_QPS]);

/* The worker's. */
void ipoib_spread_tick(struct ipoib_link *link);
void ipoib_spread_stop(struct ipoib_link *link);

#endif
