/* SPDX-License-Identifier: GPL-2.0 */
/* What the send rings tell pace.c, which finds the connections that fall behind. */
#ifndef _IPOIB_PACE_H
#define _IPOIB_PACE_H

#include <linux/hash.h>

#include "verbs/qp.h"

#define IPOIB_PACE_ROUND_NS	(2 * NSEC_PER_MSEC)

static inline bool ipoib_sq_is_busy(const struct ipoib_sq *sq)
{
	return sq->awaited || !skb_queue_empty(&sq->backlog);
}

/* Under the queue's lock. */
static inline void ipoib_pace_arm(struct ipoib_queue *queue)
{
	if (queue->pace.armed)
		return;
	queue->pace.armed = true;
	hrtimer_start(&queue->pace.timer, IPOIB_PACE_ROUND_NS, HRTIMER_MODE_REL);
}

/* These are called under the ring's lock. */

/* The rounds look at the connection from now on, until it is idle or late. */
static inline void ipoib_pace_watch(struct ipoib_qp *qp)
{
	struct ipoib_sq_pace *pace = &qp->sq.pace;
	unsigned long flags;

	if (likely(pace->watched) || qp->type != IB_QPT_RC)
		return;
	pace->watched = true;
	pace->was_idle = true;
	pace->silent_rounds = 0;

	spin_lock_irqsave(&qp->queue->lock, flags);
	list_add_tail(&pace->node, &qp->queue->pace.watched);
	ipoib_pace_arm(qp->queue);
	spin_unlock_irqrestore(&qp->queue->lock, flags);
}

/* Sends are timed only while some connection may have to be judged by them. */
static inline bool ipoib_pace_wants_proof(const struct ipoib_qp *qp)
{
	return ipoib_recent(&qp->port->proven.wanted, HZ);
}

/* A send of @len bytes took @ns on an idle QP, so the cable is at least that fast. */
static inline void ipoib_pace_prove(struct ipoib_qp *qp, unsigned int len, u64 ns)
{
	struct ipoib_proven_speed *proven = &qp->port->proven;
	u32 bytes = min_t(u64, div64_u64((u64)len * IPOIB_PACE_ROUND_NS, ns ?: U64_MAX), U32_MAX);

	/* A race between queues only makes one round judge by another sample. */
	if (bytes <= READ_ONCE(proven->round_bytes) && ipoib_recent(&proven->when, 2))
		return;
	WRITE_ONCE(proven->round_bytes, bytes);
	WRITE_ONCE(proven->by, qp);
	ipoib_stamp(&proven->when);
}

static inline struct ipoib_recent_socket *ipoib_pace_socket(const struct ipoib_qp *qp,
							    const struct sock *sk)
{
	return &qp->port->sockets[hash_ptr(sk, IPOIB_RECENT_SOCKET_BITS)];
}

/* @sk is not connected, and its packet has found @qp idle. */
static inline void ipoib_pace_note_socket(const struct ipoib_qp *qp, const struct sock *sk)
{
	struct ipoib_recent_socket *recent = ipoib_pace_socket(qp, sk);

	ipoib_touch(&recent->used);
	if (READ_ONCE(recent->sk) != sk) {
		WRITE_ONCE(recent->sk, sk);
		WRITE_ONCE(recent->changed, 0);
	} else if (READ_ONCE(recent->qp) != qp) {
		ipoib_stamp(&recent->changed);
	} else {
		return;
	}
	WRITE_ONCE(recent->qp, qp);
}

static inline bool ipoib_pace_may_rejoin(const struct ipoib_sq *sq)
{
	return !ipoib_recent(&sq->pace.late, sq->pace.probation);
}

/* sq.c */
const struct sock *ipoib_sq_newest_socket(struct ipoib_sq *sq);

/* pace.c */
void ipoib_pace_init(struct ipoib_queue *queue);
void ipoib_pace_round(struct ipoib_queue *queue);
void ipoib_pace_forget(struct ipoib_qp *qp);

#endif
