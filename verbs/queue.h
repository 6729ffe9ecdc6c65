/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _IPOIB_QUEUE_H
#define _IPOIB_QUEUE_H

#include <linux/irq_work.h>
#include <linux/netdevice.h>
#include <rdma/ib_verbs.h>

#define IPOIB_MAX_QUEUES	16
#define IPOIB_POLL_BATCH	16

struct ipoib_port;
struct ipoib_qp;

/*
 * One NAPI context and completion vector. Every QP has its own CQ, sized so
 * that it cannot overflow, and the queue polls those of its QPs that are ready.
 */
struct ipoib_queue {
	struct napi_struct napi;
	struct ipoib_port *port;
	unsigned int index;
	spinlock_t lock;		/* @ready, and each QP's place in it */
	struct list_head ready;
	struct irq_work wake;
	struct ib_wc wc[IPOIB_POLL_BATCH];
	bool lone;			/* @wc holds a single completion */

	/* The worker's. The SRQ exists while it has connections. */
	struct ipoib_rq *srq;
	unsigned int srq_users;
} ____cacheline_aligned;

void ipoib_queue_init(struct ipoib_port *port, unsigned int index);
void ipoib_queue_fini(struct ipoib_queue *queue);
void ipoib_queue_attach(struct ipoib_qp *qp);
void ipoib_queue_detach(struct ipoib_qp *qp);
void ipoib_queue_schedule(struct ipoib_qp *qp);
void ipoib_queue_hand_up(struct napi_struct *napi, struct sk_buff *skb);

#endif
