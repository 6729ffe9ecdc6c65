// SPDX-License-Identifier: GPL-2.0
/*
 * A QP receives on one queue. So for our own nodes that send it many datagrams, a
 * link opens further QPs on its other queues, and those nodes choose among them by flow.
 */
#include "core/spread.h"

#define BUSY		SZ_256K		/* bytes in a second */
#define KEEP_TIME	(60 * HZ)

/* For a peer that is being sent data, about once a second. */
bool ipoib_spread_should_ask(struct ipoib_peer *peer)
{
	struct ipoib_link *link = peer->link;

	if (rcu_access_pointer(peer->established) || ipoib_setting(link->port, queues) < 2 ||
	    ipoib_peer_load(peer) < BUSY)
		return false;

	spin_lock(&link->lock);
	if (!peer->spread && !peer->entry.gone) {
		/* Whoever sees the pointer sees zeros there. */
		smp_store_release(&peer->spread,
				  kzalloc(sizeof(*peer->spread), GFP_ATOMIC | __GFP_NOWARN));
	}
	spin_unlock(&link->lock);
	return READ_ONCE(peer->spread);
}

/* Returns false if we have none yet. The peer will ask again. */
bool ipoib_spread_answer(struct ipoib_link *link, __be32 qpns[IPOIB_SPREAD_QPS])
{
	unsigned int i;

	ipoib_stamp(&link->ud.spread_asked);
	for (i = 0; i < IPOIB_SPREAD_QPS; i++)
		qpns[i] = htonl(READ_ONCE(link->ud.spread_qpns[i]));
	return qpns[0];
}

/* Nothing is kept for a peer that we have not asked. */
void ipoib_spread_learn(struct ipoib_peer *peer, const __be32 qpns[IPOIB_SPREAD_QPS])
{
	struct ipoib_spread *spread = READ_ONCE(peer->spread);
	struct ipoib_addr addr = peer->addr;
	unsigned int n;

	if (!spread)
		return;
	for (n = 0; n < IPOIB_SPREAD_QPS; n++) {
		addr.qpn = ntohl(qpns[n]);
		if (addr.qpn > IB_MULTICAST_QPN || !ipoib_addr_is_valid(&addr))
			break;
		WRITE_ONCE(spread->qpns[n], addr.qpn);
	}
	WRITE_ONCE(spread->count, n);
	ipoib_stamp(&spread->told);
}

void ipoib_spread_stop(struct ipoib_link *link)
{
	struct ipoib_ud *ud = &link->ud;
	unsigned int i;

	WRITE_ONCE(ud->spread_asked, 0);
	for (i = 0; i < IPOIB_SPREAD_QPS && ud->spread[i]; i++) {
		WRITE_ONCE(ud->spread_qpns[i], 0);
		ipoib_ud_extra_destroy(ud->spread[i]);
		ud->spread[i] = NULL;
	}
}

/* The link is up. The QPs are told together, or flows would move once for each. */
void ipoib_spread_tick(struct ipoib_link *link)
{
	unsigned int i, n = min(ipoib_setting(link->port, queues) - 1, IPOIB_SPREAD_QPS);
	struct ipoib_ud *ud = &link->ud;

	if (!ipoib_recent(&ud->spread_asked, KEEP_TIME)) {
		if (ud->spread[0])
			ipoib_spread_stop(link);
		return;
	}

	for (i = 0; i < n; i++) {
		ud->spread[i] = ud->spread[i] ?: ipoib_ud_extra_create(link, i + 1);
		if (!ud->spread[i])
			break;
		ipoib_qp_tick(&ud->spread[i]->qp);
	}
	while (i--)
		WRITE_ONCE(ud->spread_qpns[i], ud->spread[i]->qp.ib->qp_num);
}
