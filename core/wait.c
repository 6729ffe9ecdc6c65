// SPDX-License-Identifier: GPL-2.0
/* Packets that wait for an answer: a path, a join, a connection, a name. */
#include "wire/cb.h"
#include "core/link.h"
#include "core/wait.h"

/* Returns false if there is no room. Waiting again does not extend the deadline. */
bool ipoib_wait_add(struct ipoib_link *link, struct sk_buff_head *queue, struct sk_buff *skb)
{
	struct ipoib_cb *cb = ipoib_cb(skb);

	lockdep_assert_held(&link->lock);

	if (skb_queue_len(queue) >= IPOIB_WAIT_PACKETS ||
	    link->waiting_bytes + skb->truesize > IPOIB_WAIT_BYTES)
		return false;

	/* Its socket may have other packets, for peers that do answer. */
	skb_orphan(skb);
	if (!cb->deadline)
		cb->deadline = (jiffies + IPOIB_WAIT_TIME) | 1;
	link->waiting_bytes += skb->truesize;
	__skb_queue_tail(queue, skb);
	return true;
}

void ipoib_wait_take(struct ipoib_link *link, struct sk_buff_head *queue,
		     struct sk_buff_head *taken)
{
	struct sk_buff *skb;

	__skb_queue_head_init(taken);

	spin_lock_bh(&link->lock);
	skb_queue_splice_init(queue, taken);
	skb_queue_walk(taken, skb)
		link->waiting_bytes -= skb->truesize;
	spin_unlock_bh(&link->lock);
}

void ipoib_wait_purge(struct ipoib_link *link, struct sk_buff_head *queue, enum ipoib_counter why)
{
	struct sk_buff_head taken;
	struct sk_buff *skb;

	ipoib_wait_take(link, queue, &taken);
	while ((skb = __skb_dequeue(&taken)))
		ipoib_stats_drop(link->port, skb, why);
}

bool ipoib_wait_expired(const struct sk_buff *skb)
{
	unsigned long deadline = ipoib_cb(skb)->deadline;

	return deadline && time_is_before_jiffies(deadline);
}
