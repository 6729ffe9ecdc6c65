/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _IPOIB_WAIT_H
#define _IPOIB_WAIT_H

#include "ipoib_work.h"
#include "verbs/stats.h"

#define IPOIB_WAIT_PACKETS	128		/* in one queue */
#define IPOIB_WAIT_BYTES	(8 << 20)	/* in all the queues of a link */
#define IPOIB_WAIT_FIRST	2		/* packets of each queue, which may also use: */
#define IPOIB_WAIT_RESERVE	(4 << 20)
#define IPOIB_WAIT_TIME		(2 * HZ)

/* What the wait queues of one link share. */
struct ipoib_waits {
	struct ipoib_port *port;
	spinlock_t lock;		/* for all of the queues */
	unsigned int bytes;
	struct list_head waiting;	/* a queue that has packets is in one of these two */
	struct list_head woken;
	unsigned long due;		/* no packet expires before then; 0 if none waits */
	struct ipoib_work work;
};

struct ipoib_waitq;

/*
 * Takes back a packet, because the queue was woken or the packet has expired. It runs in the
 * worker, under RCU with bottom halves off, and may try to have the packet wait again.
 */
typedef void ipoib_resume_fn(struct ipoib_waitq *queue, struct sk_buff *skb);

/* Its owner closes or empties it before freeing it, which it does in the worker or by RCU. */
struct ipoib_waitq {
	struct list_head packets;
	u16 len;
	bool closed;
	struct list_head node;
	struct ipoib_waits *waits;
	ipoib_resume_fn *resume;
};

static inline unsigned int ipoib_waitq_len(const struct ipoib_waitq *queue)
{
	return READ_ONCE(queue->len);
}

void ipoib_waits_init(struct ipoib_waits *waits, struct ipoib_port *port);
void ipoib_waitq_init(struct ipoib_waitq *queue, struct ipoib_waits *waits,
		      ipoib_resume_fn *resume);

/* In the worker or in a packet path, under any lock. */
int ipoib_waitq_add(struct ipoib_waitq *queue, struct sk_buff *skb);
struct sk_buff *ipoib_waitq_take(struct ipoib_waitq *queue);
struct sk_buff *ipoib_waitq_evict(struct ipoib_waitq *queue, const struct sk_buff *skb);
void ipoib_waitq_wake(struct ipoib_waitq *queue);
void ipoib_waitq_close(struct ipoib_waitq *queue);
void ipoib_waitq_purge(struct ipoib_waitq *queue, enum ipoib_counter why);

/* The worker's. */
void ipoib_waitq_resume(struct ipoib_waitq *queue);

/* For any packet, whether or not it has waited. */
bool ipoib_wait_expired(const struct sk_buff *skb);
unsigned long ipoib_wait_start(const struct sk_buff *skb);

#endif
