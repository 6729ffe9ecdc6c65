// SPDX-License-Identifier: GPL-2.0
/* The QP and rings of a connection. */
#include "verbs/qp.h"

/* Without an SRQ each connection has its own buffers. Few peers send on one that we opened. */
#define OWN_RING	32
#define OWN_RING_SMALL	4

/* For short messages of the driver's own, of which only some are signalled. */
#define ANSWER_RING	64

/* If memory is short, a connection is slow rather than missing. */
static struct ipoib_rq *ring_for(struct ipoib_qp *qp, bool outbound)
{
	struct ipoib_port *port = qp->port;
	struct ipoib_queue *queue = qp->queue;
	struct ipoib_rq *rq = NULL;

	if (!queue)
		queue = &port->queues[port->next_queue[outbound]++ % ipoib_setting(port, queues)];

	if (!ipoib_has_srq(port)) {
		if (!outbound)
			rq = ipoib_rq_create(port, OWN_RING, 0, ipoib_rc_max_message(port));
		if (!rq)
			rq = ipoib_rq_create(port, OWN_RING_SMALL, 0, ipoib_rc_max_message(port));
	} else {
		rq = ipoib_srq_get(queue);
		/* One that must be on a given queue is a lane, and its peer can do without it. */
		if (!rq && !qp->queue) {
			rq = ipoib_srq_get_reserve(port);
			queue = &port->queues[0];
		}
	}
	WRITE_ONCE(qp->queue, queue);
	return rq;
}

/* It may have a queue already. After a failure too, the caller calls ipoib_rc_destroy(). */
int ipoib_rc_create(struct ipoib_qp *qp, bool outbound)
{
	struct ib_qp_init_attr attr = { .qp_type = IB_QPT_RC, .cap.max_send_wr = 1 };
	struct ipoib_port *port = qp->port;
	int err;

	qp->rq = ring_for(qp, outbound);
	if (!qp->rq)
		return -ENOMEM;

	attr.srq = qp->rq->srq;
	if (!attr.srq) {
		attr.cap.max_recv_wr = qp->rq->size;
		attr.cap.max_recv_sge = qp->rq->nr_pieces;
	}

	if (outbound || qp->answers) {
		attr.cap.max_send_wr = outbound ? ipoib_setting(port, tx_ring) : ANSWER_RING;
		err = ipoib_sq_alloc(&qp->sq, attr.cap.max_send_wr, 1);
		if (err)
			return err;
	}
	return ipoib_qp_create(qp, &attr, qp->rq->size);
}

/* Between the INIT and the RTR state: nothing can arrive before it is polled. */
int ipoib_rc_start(struct ipoib_qp *qp)
{
	int err;

	if (!qp->rq->srq) {
		qp->rq->qp = qp->ib;
		err = ipoib_rq_post(qp->rq);
		if (err)
			return err;
	}
	ipoib_queue_attach(qp);
	return 0;
}

static void fence_ack_done(struct ib_cq *cq, struct ib_wc *wc)
{
	if (wc->status != IB_WC_SUCCESS)
		ipoib_qp_fail(cq->cq_context);
}

/* Sends an empty message on an inbound connection, which has room for just one. */
int ipoib_rc_ack_fence(struct ipoib_qp *qp)
{
	static struct ib_cqe cqe = { fence_ack_done };
	struct ib_send_wr wr = { .wr_cqe = &cqe, .opcode = IB_WR_SEND };

	return ib_post_send(qp->ib, &wr, NULL);
}

void ipoib_rc_destroy(struct ipoib_qp *qp)
{
	ipoib_qp_destroy(qp);
	ipoib_sq_free(&qp->sq);

	if (qp->rq && qp->rq->srq)
		ipoib_srq_put(qp->rq);
	else if (qp->rq)
		ipoib_rq_destroy(qp->rq);
}
