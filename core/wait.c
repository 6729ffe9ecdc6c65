// SPDX-License-Identifier: GPL-2.0
/*
 * Queues for packets that wait for an answer, such as a path, a join or a connection.
 * Each gives its packets back to its callback when it is woken, or when they expire.
 */
#include <net/dst.h>

#include "core/mcast.h"
#include "core/wait.h"
#include "verbs/port.h"
#include "wire/cb.h"

/* A packet may expire this late, so that a stream of them does not keep the worker busy. */
#define EXPIRY_SLACK	(HZ / 10)

static void schedule_work_locked(struct ipoib_waits *waits)
{
	if (!list_empty(&waits->woken))
		ipoib_work_now(&waits->work);
	else if (waits->due)
		mod_delayed_work(waits->work.wq, &waits->work.dwork,
				 max_t(long, waits->due + 1 - jiffies, EXPIRY_SLACK));
}

/* Returns whether @skb is now the first to expire. */
static bool note_deadline(struct ipoib_waits *waits, const struct sk_buff *skb)
{
	unsigned long deadline = ipoib_cb(skb)->deadline;

	if (waits->due && !time_before(deadline, waits->due))
		return false;
	waits->due = deadline;
	return true;
}

static bool has_room(const struct ipoib_waitq *queue, const struct sk_buff *skb)
{
	unsigned int budget = IPOIB_WAIT_BYTES;

	/* Long queues for dead peers must not keep a new peer from being resolved. */
	if (queue->len < IPOIB_WAIT_FIRST)
		budget += IPOIB_WAIT_RESERVE;
	return !queue->closed && queue->len < IPOIB_WAIT_PACKETS &&
	       queue->waits->bytes + skb->truesize <= budget;
}

/*
 * Takes @skb, unless it has expired (-ETIMEDOUT) or the queue is full or closed (-ENOBUFS).
 * Waiting again does not extend a packet's deadline.
 */
int ipoib_waitq_add(struct ipoib_waitq *queue, struct sk_buff *skb)
{
	struct ipoib_waits *waits = queue->waits;
	struct ipoib_cb *cb = ipoib_cb(skb);

	if (ipoib_wait_expired(skb))
		return -ETIMEDOUT;

	spin_lock_bh(&waits->lock);
	if (!has_room(queue, skb)) {
		spin_unlock_bh(&waits->lock);
		return -ENOBUFS;
	}

	/* Its socket may have other packets, for peers that do answer. */
	skb_orphan(skb);
	/* Without the socket, nothing keeps the namespace of its route. */
	skb_dst_drop(skb);
	if (!cb->deadline)
		cb->deadline = (jiffies + IPOIB_WAIT_TIME) | 1;
	if (!queue->len)
		list_add_tail(&queue->node, &waits->waiting);
	list_add_tail(&skb->list, &queue->packets);
	WRITE_ONCE(queue->len, queue->len + 1);
	WRITE_ONCE(waits->bytes, waits->bytes + skb->truesize);
	if (note_deadline(waits, skb))
		schedule_work_locked(waits);
	spin_unlock_bh(&waits->lock);
	return 0;
}

static void remove_locked(struct ipoib_waitq *queue, struct sk_buff *skb)
{
	skb_list_del_init(skb);
	skb->prev = NULL;
	WRITE_ONCE(queue->waits->bytes, queue->waits->bytes - skb->truesize);
	WRITE_ONCE(queue->len, queue->len - 1);
	if (!queue->len)
		list_del(&queue->node);
}

/* The oldest packet, or NULL. */
struct sk_buff *ipoib_waitq_take(struct ipoib_waitq *queue)
{
	struct sk_buff *skb;

	spin_lock_bh(&queue->waits->lock);
	skb = list_first_entry_or_null(&queue->packets, struct sk_buff, list);
	if (skb)
		remove_locked(queue, skb);
	spin_unlock_bh(&queue->waits->lock);
	return skb;
}

/*
 * If there is no room to add @skb, takes out the oldest packet of the holder that has the most.
 * So a flood displaces only itself. All are packets to send, and have their holder set.
 */
struct sk_buff *ipoib_waitq_evict(struct ipoib_waitq *queue, const struct sk_buff *skb)
{
	u8 held[IPOIB_GROUP_HOLDERS + 1] = {}, most = 0;
	struct sk_buff *other, *victim = NULL;

	BUILD_BUG_ON(IPOIB_WAIT_PACKETS >= U8_MAX);
	spin_lock_bh(&queue->waits->lock);
	if (!has_room(queue, skb)) {
		held[ipoib_cb(skb)->tx.holder]++;
		list_for_each_entry(other, &queue->packets, list)
			held[ipoib_cb(other)->tx.holder]++;
		list_for_each_entry(other, &queue->packets, list) {
			if (held[ipoib_cb(other)->tx.holder] > most) {
				most = held[ipoib_cb(other)->tx.holder];
				victim = other;
			}
		}
	}
	if (victim)
		remove_locked(queue, victim);
	spin_unlock_bh(&queue->waits->lock);
	return victim;
}

/* Under RCU, with bottom halves off. */
static void resume_packets(struct ipoib_waitq *queue, bool all)
{
	struct sk_buff *skb, *next;
	struct sk_buff_head taken;

	__skb_queue_head_init(&taken);
	spin_lock(&queue->waits->lock);
	list_for_each_entry_safe(skb, next, &queue->packets, list) {
		if (all || ipoib_wait_expired(skb)) {
			remove_locked(queue, skb);
			__skb_queue_tail(&taken, skb);
		} else {
			note_deadline(queue->waits, skb);
		}
	}
	spin_unlock(&queue->waits->lock);

	while ((skb = __skb_dequeue(&taken)))
		queue->resume(queue, skb);
}

/* Gives every packet to the queue's callback, before it returns. */
void ipoib_waitq_resume(struct ipoib_waitq *queue)
{
	ipoib_datapath_enter();
	resume_packets(queue, true);
	ipoib_datapath_exit();
}

/* Has the worker do that soon. */
void ipoib_waitq_wake(struct ipoib_waitq *queue)
{
	spin_lock_bh(&queue->waits->lock);
	if (queue->len) {
		/* Queueing the work again would put it behind the worker's other items. */
		if (list_empty(&queue->waits->woken))
			ipoib_work_now(&queue->waits->work);
		list_move_tail(&queue->node, &queue->waits->woken);
	}
	spin_unlock_bh(&queue->waits->lock);
}

/* The queue takes no more packets. The caller then purges or resumes those that it has. */
void ipoib_waitq_close(struct ipoib_waitq *queue)
{
	spin_lock_bh(&queue->waits->lock);
	queue->closed = true;
	spin_unlock_bh(&queue->waits->lock);
}

void ipoib_waitq_purge(struct ipoib_waitq *queue, enum ipoib_counter why)
{
	struct sk_buff *skb;

	while ((skb = ipoib_waitq_take(queue)))
		ipoib_stats_drop(queue->waits->port, skb, why);
}

/* Each queue that is on @list now gets one turn, although its callback may put it back. */
static void resume_queues(struct ipoib_waits *waits, struct list_head *list, bool all)
{
	struct ipoib_waitq *queue;
	LIST_HEAD(round);

	spin_lock_bh(&waits->lock);
	list_splice_init(list, &round);
	spin_unlock_bh(&waits->lock);

	do {
		ipoib_datapath_enter();
		spin_lock(&waits->lock);
		queue = list_first_entry_or_null(&round, struct ipoib_waitq, node);
		if (queue)
			list_move_tail(&queue->node, &waits->waiting);
		spin_unlock(&waits->lock);
		if (queue)
			resume_packets(queue, all);
		ipoib_datapath_exit();
		cond_resched();
	} while (queue);
}

static void waits_work(struct ipoib_work *work)
{
	struct ipoib_waits *waits = container_of(work, struct ipoib_waits, work);
	bool expired;

	resume_queues(waits, &waits->woken, true);

	/* The packets that stay set the next time. */
	spin_lock_bh(&waits->lock);
	expired = waits->due && time_is_before_jiffies(waits->due);
	if (expired)
		waits->due = 0;
	spin_unlock_bh(&waits->lock);
	if (expired)
		resume_queues(waits, &waits->waiting, false);

	spin_lock_bh(&waits->lock);
	schedule_work_locked(waits);
	spin_unlock_bh(&waits->lock);
}

void ipoib_waitq_init(struct ipoib_waitq *queue, struct ipoib_waits *waits, ipoib_resume_fn *resume)
{
	*queue = (struct ipoib_waitq){ .waits = waits, .resume = resume };
	INIT_LIST_HEAD(&queue->packets);
}

/* The link cancels the work once all the queues are empty. */
void ipoib_waits_init(struct ipoib_waits *waits, struct ipoib_port *port)
{
	*waits = (struct ipoib_waits){ port };
	spin_lock_init(&waits->lock);
	INIT_LIST_HEAD(&waits->waiting);
	INIT_LIST_HEAD(&waits->woken);
	ipoib_work_init(&waits->work, port->wq, waits_work);
}

bool ipoib_wait_expired(const struct sk_buff *skb)
{
	unsigned long deadline = ipoib_cb(skb)->deadline;

	return deadline && time_is_before_jiffies(deadline);
}

/* When it began to wait. Now, if it never has. */
unsigned long ipoib_wait_start(const struct sk_buff *skb)
{
	unsigned long deadline = ipoib_cb(skb)->deadline, start = deadline - IPOIB_WAIT_TIME;

	return deadline && time_is_before_jiffies(start) ? start : jiffies;
}
