// SPDX-License-Identifier: GPL-2.0
/* The QP and rings of a connection. */
#include "verbs/qp.h"
#include "wire/ext.h"

/* Without an SRQ each connection has its own buffers. Few peers send on one that we opened. */
#define OWN_RING_IN	32
#define OWN_RING_OUT	4

bool ipoib_rc_has_srq(const struct ipoib_port *port)
{
	const struct ib_device *ibdev = port->ibdev;

	return ibdev->ops.create_srq && ibdev->attrs.max_srq > 0 &&
	       ibdev->attrs.max_srq_wr >= IPOIB_MIN_RING && ibdev->attrs.max_srq_sge > 0;
}

/* The longest message that we can receive, which the scatter entries may limit. */
unsigned int ipoib_rc_max_message(const struct ipoib_port *port)
{
	const struct ib_device_attr *caps = &port->ibdev->attrs;
	u64 sge = ipoib_rc_has_srq(port) ? caps->max_srq_sge : caps->max_recv_sge;

	return min_t(u64, IPOIB_EXT_MAX_MESSAGE, sge * PAGE_SIZE);
}

static void srq_destroy(struct ipoib_rq *rq)
{
	if (rq->srq)
		ib_destroy_srq(rq->srq);
	ipoib_rq_destroy(rq);
}

static struct ipoib_rq *srq_create(struct ipoib_port *port)
{
	struct ib_srq_init_attr attr = { .srq_type = IB_SRQT_BASIC };
	struct ipoib_rq *rq;
	struct ib_srq *srq;

	attr.attr.max_wr = min_t(int, ipoib_setting(port, rc_ring), port->ibdev->attrs.max_srq_wr);
	rq = ipoib_rq_create(port, attr.attr.max_wr, 0, ipoib_rc_max_message(port));
	if (!rq)
		return NULL;

	attr.attr.max_sge = rq->nr_pieces;
	srq = ib_create_srq(port->pd, &attr);
	if (!IS_ERR(srq)) {
		rq->srq = srq;
		if (!ipoib_rq_post(rq))
			return rq;
	}
	srq_destroy(rq);
	return NULL;
}

static struct ipoib_rq *srq_get(struct ipoib_queue *queue)
{
	if (!queue->srq)
		queue->srq = srq_create(queue->port);
	if (queue->srq)
		queue->srq_users++;
	return queue->srq;
}

static void srq_put(struct ipoib_queue *queue)
{
	if (--queue->srq_users)
		return;
	srq_destroy(queue->srq);
	queue->srq = NULL;
}

/* It may have a queue already. After a failure too, the caller calls ipoib_rc_destroy(). */
int ipoib_rc_create(struct ipoib_qp *qp, bool outbound)
{
	struct ib_qp_init_attr attr = { .qp_type = IB_QPT_RC, .cap.max_send_wr = 1 };
	struct ipoib_port *port = qp->port;
	int err;

	if (!qp->queue)
		qp->queue = &port->queues[port->next_queue[outbound]++ %
					  ipoib_setting(port, queues)];

	if (ipoib_rc_has_srq(port))
		qp->rq = srq_get(qp->queue);
	else
		qp->rq = ipoib_rq_create(port, outbound ? OWN_RING_OUT : OWN_RING_IN, 0,
					 ipoib_rc_max_message(port));
	if (!qp->rq)
		return -ENOMEM;

	attr.srq = qp->rq->srq;
	if (!attr.srq) {
		attr.cap.max_recv_wr = qp->rq->size;
		attr.cap.max_recv_sge = qp->rq->nr_pieces;
	}

	if (outbound) {
		attr.cap.max_send_wr = ipoib_setting(port, tx_ring);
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

static void nudge_done(struct ib_cq *cq, struct ib_wc *wc)
{
	if (wc->status != IB_WC_SUCCESS)
		ipoib_qp_fail(cq->cq_context);
}

/* Sends an empty message on an inbound connection, which has room for just one. */
int ipoib_rc_nudge(struct ipoib_qp *qp)
{
	static struct ib_cqe cqe = { nudge_done };
	struct ib_send_wr wr = { .wr_cqe = &cqe, .opcode = IB_WR_SEND };

	return ib_post_send(qp->ib, &wr, NULL);
}

void ipoib_rc_destroy(struct ipoib_qp *qp)
{
	ipoib_qp_flush(qp);
	ipoib_qp_drain(qp);
	ipoib_qp_destroy(qp);
	ipoib_sq_free(&qp->sq);

	if (qp->rq && qp->rq->srq)
		srq_put(qp->queue);
	else if (qp->rq)
		ipoib_rq_destroy(qp->rq);
}
