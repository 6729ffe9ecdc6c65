// SPDX-License-Identifier: GPL-2.0
/*
 * Sending by the engine. A packet goes straight into one of the card's rings, so that it
 * passes only one qdisc: that of the interface above, which is the administrator's.
 *
 * When the ring is full, the packet waits in a backlog, and its transmit queue above stops.
 * The card reports new room only to the qdisc of the engine's own device. So we leave a token
 * there, and that qdisc's attempt to transmit the token tells us to go on.
 */
#include <linux/rtnetlink.h>

#include "verbs/engine.h"
#include "wire/cb.h"
#include "wire/ext.h"

/* The queue above stops at the first. Others are parts of it, or have waited for a path. */
#define BACKLOG		256

#define ECHO_TRIES	3
#define ECHO_TIME	(HZ / 5)

static unsigned int ring_count(const struct ipoib_engine *engine)
{
	return min_t(unsigned int, READ_ONCE(engine->dev->real_num_tx_queues), IPOIB_MAX_QUEUES);
}

/* Each transmit queue above feeds one ring. */
static unsigned int ring_of(const struct ipoib_engine *engine, const struct sk_buff *skb)
{
	unsigned int queue = skb_get_queue_mapping(skb), rings = ring_count(engine);

	return likely(queue < rings) ? queue : queue % rings;
}

static void wake_queues_of(struct ipoib_engine *engine, unsigned int ring)
{
	struct net_device *upper = engine->port->dev;

	for (; ring < upper->real_num_tx_queues; ring += ring_count(engine))
		netif_wake_subqueue(upper, ring);
}

static netdev_tx_t card_send(struct sk_buff *skb, struct net_device *dev)
{
	const struct ipoib_tx_cb *tx = &ipoib_cb(skb)->tx;
	struct rdma_netdev *rn = netdev_priv(dev);

	rn->send(dev, skb, tx->ah->ib, tx->qpn);
	return NETDEV_TX_OK;
}

/*
 * Under the lock of the ring's transmit queue, which is not stopped. The card copies the
 * address handle. It has no call that only rings the doorbell, so @more must be certain.
 */
static void post(struct ipoib_engine *engine, struct sk_buff *skb, unsigned int ring, bool more)
{
	static const struct net_device_ops card = { .ndo_start_xmit = card_send };
	unsigned int packets = skb_shinfo(skb)->gso_segs ?: 1;

	ipoib_count_add(engine->port, tx_ud_packets, packets);
	ipoib_count_add(engine->port, tx_bytes, skb->len);
	this_cpu_add(engine->port->stats->tx[ring].packets, packets);
	this_cpu_add(engine->port->stats->tx[ring].bytes, skb->len);
	skb->dev = engine->dev;
	skb_set_queue_mapping(skb, ring);
	__netdev_start_xmit(&card, skb, engine->dev, more);
}

/* If it is lost, the next tick leaves another. */
static void leave_token(struct ipoib_engine *engine, unsigned int ring)
{
	struct net_device *dev = engine->dev;
	struct sk_buff *token = __netdev_alloc_skb(dev, dev->hard_header_len,
						   GFP_ATOMIC | __GFP_NOWARN);

	if (!token)
		return;
	skb_put_zero(token, dev->hard_header_len);
	skb_set_network_header(token, dev->hard_header_len);
	skb_set_queue_mapping(token, ring);
	dev_queue_xmit(token);
}

u16 ipoib_engine_token_queue(struct net_device *dev, struct sk_buff *token,
			     IPOIB_SELECT_QUEUE_REST(sb_dev))
{
	return ring_of(ipoib_engine_of(dev), token);
}

/* The ndo_start_xmit of the engine's device. Whatever else is sent there is a spare token. */
netdev_tx_t ipoib_engine_resume(struct sk_buff *token, struct net_device *dev)
{
	struct ipoib_engine *engine = ipoib_engine_of(dev);
	unsigned int ring = skb_get_queue_mapping(token);
	struct ipoib_engine_backlog *backlog;

	if (ring >= ring_count(engine))
		goto done;

	backlog = &engine->backlogs[ring];
	while (!skb_queue_empty(&backlog->packets)) {
		struct ipoib_ah *ah;
		struct sk_buff *skb;

		if (netif_xmit_stopped(netdev_get_tx_queue(dev, ring)))
			return NETDEV_TX_BUSY;

		skb = __skb_dequeue(&backlog->packets);
		ah = ipoib_cb(skb)->tx.ah;
		post(engine, skb, ring, !skb_queue_empty(&backlog->packets));
		ipoib_ah_put(ah);
		backlog->progress = jiffies;
	}
	wake_queues_of(engine, ring);
done:
	dev_consume_skb_any(token);
	return NETDEV_TX_OK;
}

/* Whether it would take @skb now. If so, the caller may admit all that it makes of it. */
bool ipoib_engine_admits(struct ipoib_engine *engine, const struct sk_buff *skb)
{
	return ipoib_cb(skb)->tx.admitted ||
	       READ_ONCE(engine->backlogs[ring_of(engine, skb)].packets.qlen) < BACKLOG;
}

/* Returns whether the backlog now needs a token. */
static noinline bool keep(struct ipoib_engine *engine, struct sk_buff *skb, unsigned int ring)
{
	struct ipoib_engine_backlog *backlog = &engine->backlogs[ring];
	const struct ipoib_tx_cb *tx = &ipoib_cb(skb)->tx;
	struct ipoib_port *port = engine->port;

	if (!ipoib_engine_admits(engine, skb)) {
		ipoib_drop(port, skb, tx_drop_queue_full);
		return false;
	}
	if (!ipoib_ah_get(tx->ah)) {
		ipoib_drop(port, skb, tx_drop_no_path);
		return false;
	}

	if (tx->in_xmit) {
		netif_stop_subqueue(port->dev, skb_get_queue_mapping(skb));
		ipoib_count(port, tx_queue_stops);
	}
	__skb_queue_tail(&backlog->packets, skb);
	if (skb_queue_len(&backlog->packets) > 1)
		return false;
	backlog->progress = jiffies;
	return true;
}

/* @skb starts at its encapsulation. The card does its checksum, and segments plain TCP. */
void ipoib_engine_send(struct ipoib_engine *engine, struct sk_buff *skb, struct ipoib_ah *ah,
		       u32 qpn)
{
	unsigned int ring = ring_of(engine, skb);
	struct netdev_queue *txq = netdev_get_tx_queue(engine->dev, ring);
	bool needs_token = false;

	ipoib_cb(skb)->tx.ah = ah;
	ipoib_cb(skb)->tx.qpn = qpn;

	__netif_tx_lock(txq, smp_processor_id());
	if (likely(skb_queue_empty(&engine->backlogs[ring].packets) &&
		   !netif_xmit_frozen_or_stopped(txq)))
		post(engine, skb, ring, false);
	else
		needs_token = keep(engine, skb, ring);
	__netif_tx_unlock(txq);

	if (unlikely(needs_token))
		leave_token(engine, ring);
}

static void purge_ring(struct ipoib_engine *engine, unsigned int ring)
{
	struct netdev_queue *txq = netdev_get_tx_queue(engine->dev, ring);
	struct sk_buff *skb;

	__netif_tx_lock_bh(txq);
	while ((skb = __skb_dequeue(&engine->backlogs[ring].packets))) {
		ipoib_ah_put(ipoib_cb(skb)->tx.ah);
		ipoib_drop(engine->port, skb, tx_drop_link_down);
	}
	__netif_tx_unlock_bh(txq);
}

void ipoib_engine_purge(struct ipoib_engine *engine)
{
	unsigned int ring;

	for (ring = 0; ring < min_t(uint, engine->dev->num_tx_queues, IPOIB_MAX_QUEUES); ring++)
		purge_ring(engine, ring);
	local_bh_disable();
	netif_tx_wake_all_queues(engine->port->dev);
	local_bh_enable();
}

/*
 * The worker's. Replaces tokens that a change of qdisc or of the number of rings has cost,
 * and returns whether a ring has taken nothing for @timeout.
 */
bool ipoib_engine_stalled(struct ipoib_engine *engine, unsigned long timeout)
{
	unsigned int ring;

	for (ring = 0; ring < IPOIB_MAX_QUEUES; ring++) {
		struct ipoib_engine_backlog *backlog = &engine->backlogs[ring];

		if (skb_queue_empty_lockless(&backlog->packets)) {
			if (ring < ring_count(engine))
				wake_queues_of(engine, ring);
		} else if (ring >= ring_count(engine)) {
			purge_ring(engine, ring);
		} else if (ipoib_older(&backlog->progress, HZ / 2)) {
			engine->stalled |= ipoib_older(&backlog->progress, timeout);
			leave_token(engine, ring);
		}
	}
	return engine->stalled;
}

/* The worker's. Sends a datagram to ourselves, and returns 0 when it has come back. */
int ipoib_engine_echo(struct ipoib_engine *engine, struct rdma_ah_attr *to_self)
{
	struct ipoib_ah *ah = ipoib_ah_create(engine->port, to_self);
	unsigned int tries = ECHO_TRIES;
	struct ipoib_encap *encap;
	struct sk_buff *skb;
	int err = -ETIMEDOUT;

	if (IS_ERR(ah))
		return PTR_ERR(ah);

	/* Or another link could be opening or resizing the root's rings meanwhile. */
	rtnl_lock();
	reinit_completion(&engine->echo);
	while (err && tries--) {
		skb = __netdev_alloc_skb(engine->dev, ETH_ZLEN, GFP_KERNEL);
		if (!skb)
			continue;
		encap = skb_put_zero(skb, ETH_ZLEN);
		encap->type = htons(IPOIB_EXT_ETHERTYPE);
		skb->protocol = encap->type;
		skb_set_network_header(skb, sizeof(*encap));

		ipoib_datapath_enter();
		ipoib_engine_send(engine, skb, ah, engine->qpn);
		ipoib_datapath_exit();
		if (wait_for_completion_timeout(&engine->echo, ECHO_TIME))
			err = 0;
	}
	rtnl_unlock();
	ipoib_ah_put(ah);
	return err;
}
