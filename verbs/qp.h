/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _IPOIB_QP_H
#define _IPOIB_QP_H

#include <rdma/ib_verbs.h>

#include "verbs/rq.h"
#include "verbs/sq.h"

struct ipoib_link;
struct ipoib_qp;

struct ipoib_qp_ops {
	/* Notes in @skb who sent it. @buf is the start of the receive buffer. */
	void (*describe)(struct ipoib_qp *qp, struct sk_buff *skb, const struct ib_wc *wc,
			 const void *buf);
	/* A send has completed with @status. Returns whether the QP may send again. */
	bool (*send_failed)(struct ipoib_qp *qp, enum ib_wc_status status);
	/* The QP has broken. Any context. */
	void (*failed)(struct ipoib_qp *qp);
};

/*
 * A QP with its CQ and rings, for either transport. The worker takes it through
 * create, ipoib_queue_attach(), flush, drain and destroy.
 */
struct ipoib_qp {
	struct ib_qp *ib;
	struct ib_cq *cq;
	struct ipoib_port *port;
	struct ipoib_link *link;
	struct ipoib_queue *queue;
	const struct ipoib_qp_ops *ops;
	struct ipoib_rq *rq;
	struct ipoib_sq sq;
	u32 qkey;			/* UD */
	unsigned int max_sge;		/* for a send */

	struct list_head ready;		/* in its queue's list, under that lock */
	bool attached;
	bool failed;
	bool flushing;
	bool last_wqe;			/* the SRQ has all its buffers back */
	unsigned long flushed_at;
	struct list_head node;		/* in its port's list */
};

void ipoib_qp_init(struct ipoib_qp *qp, struct ipoib_link *link, const struct ipoib_qp_ops *ops);
int ipoib_qp_create(struct ipoib_qp *qp, struct ib_qp_init_attr *attr, unsigned int receives);
void ipoib_qp_destroy(struct ipoib_qp *qp);
void ipoib_qp_fail(struct ipoib_qp *qp);
void ipoib_qp_log_failure(const struct ipoib_qp *qp, const char *what, const struct ib_wc *wc);
void ipoib_qp_flush(struct ipoib_qp *qp);
bool ipoib_qp_draining(const struct ipoib_qp *qp);
bool ipoib_qp_drain(struct ipoib_qp *qp);
void ipoib_qp_tick(struct ipoib_qp *qp);
int ipoib_qp_moderate_all(struct ipoib_port *port, u16 frames, u16 usecs);

#endif
