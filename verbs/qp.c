// SPDX-License-Identifier: GPL-2.0
/* The life of a QP and its CQ. */
#include <linux/delay.h>

#include "verbs/qp.h"

#define DRAIN_TIME	(2 * HZ)

/* Some providers never send the event. Without it, the SRQ may lose a buffer. */
#define LAST_WQE_TIME	(HZ / 4)

static void qp_event(struct ib_event *event, void *context)
{
	struct ipoib_qp *qp = context;

	switch (event->event) {
	case IB_EVENT_QP_LAST_WQE_REACHED:
		WRITE_ONCE(qp->last_wqe, true);
		/* This can overtake the failed send's completion, which tells the cause. */
		if (READ_ONCE(qp->sq.awaited) || READ_ONCE(qp->sq.unsignalled))
			break;
		fallthrough;
	case IB_EVENT_CQ_ERR:
	case IB_EVENT_QP_FATAL:
	case IB_EVENT_QP_REQ_ERR:
	case IB_EVENT_QP_ACCESS_ERR:
		ipoib_qp_fail(qp);
		break;
	default:
		break;
	}
}

static void qp_completion(struct ib_cq *cq, void *context)
{
	ipoib_queue_schedule(context);
}

void ipoib_qp_init(struct ipoib_qp *qp, struct ipoib_port *port, const struct ipoib_qp_ops *ops)
{
	qp->port = port;
	qp->ops = ops;
	INIT_LIST_HEAD(&qp->ready);
	ipoib_sq_init(&qp->sq);
}

/* On qp->queue. The caller fills in the type and sizes; @receives can complete at once. */
int ipoib_qp_create(struct ipoib_qp *qp, struct ib_qp_init_attr *attr, unsigned int receives)
{
	struct ipoib_port *port = qp->port;
	struct ib_cq_init_attr cq_attr = {
		.cqe = attr->cap.max_send_wr + receives,
		.comp_vector = qp->queue->index % max(port->ibdev->num_comp_vectors, 1),
	};
	struct ib_cq *cq;
	struct ib_qp *ib;

	cq = ib_create_cq(port->ibdev, qp_completion, qp_event, qp, &cq_attr);
	if (IS_ERR(cq))
		return PTR_ERR(cq);

	qp->max_sge = min_t(int, IPOIB_SQ_MAX_SGE, port->ibdev->attrs.max_send_sge);
	attr->cap.max_send_sge = qp->max_sge;
	attr->sq_sig_type = IB_SIGNAL_REQ_WR;
	attr->event_handler = qp_event;
	attr->qp_context = qp;
	attr->send_cq = cq;
	attr->recv_cq = cq;
	ib = ib_create_qp(port->pd, attr);
	if (IS_ERR(ib)) {
		ib_destroy_cq(cq);
		return PTR_ERR(ib);
	}
	qp->cq = cq;
	qp->ib = ib;
	ipoib_moderation_add(qp);
	return 0;
}

void ipoib_qp_destroy(struct ipoib_qp *qp)
{
	if (!qp->ib)
		return;

	ipoib_moderation_del(qp);
	ib_destroy_qp(qp->ib);
	ib_destroy_cq(qp->cq);
	qp->ib = NULL;
}

/* Of a UD QP that is ready to send. */
int ipoib_qp_set_qkey(struct ipoib_qp *qp, u32 qkey)
{
	struct ib_qp_attr attr = { .qp_state = IB_QPS_RTS, .qkey = qkey };

	qp->qkey = qkey;
	return ib_modify_qp(qp->ib, &attr, IB_QP_STATE | IB_QP_QKEY);
}

/* Stops traffic, and has the adapter give back all that is posted. */
void ipoib_qp_flush(struct ipoib_qp *qp)
{
	struct ib_qp_attr attr = { .qp_state = IB_QPS_ERR };

	if (qp->flushing)
		return;
	WRITE_ONCE(qp->flushing, true);
	qp->flushed_at = jiffies;
	ipoib_sq_close(&qp->sq);

	/* If this fails, the drain times out and the QP is destroyed as it is. */
	if (qp->attached)
		ib_modify_qp(qp->ib, &attr, IB_QP_STATE);
}

static bool qp_is_empty(const struct ipoib_qp *qp)
{
	if (READ_ONCE(qp->sq.awaited))
		return false;
	if (qp->rq->srq)
		return READ_ONCE(qp->last_wqe) || ipoib_older(&qp->flushed_at, LAST_WQE_TIME);
	return !READ_ONCE(qp->rq->posted);
}

/* Whether ipoib_qp_drain() would have to wait. */
bool ipoib_qp_draining(const struct ipoib_qp *qp)
{
	return qp->attached && !qp_is_empty(qp) && !ipoib_older(&qp->flushed_at, DRAIN_TIME);
}

/* Follows the flush. Returns false if completions are missing, so the QP cannot be reused. */
bool ipoib_qp_drain(struct ipoib_qp *qp)
{
	if (!qp->attached)
		return true;

	while (ipoib_qp_draining(qp))
		usleep_range(1000, 2000);
	ipoib_queue_detach(qp);
	return qp_is_empty(qp);
}

/* A ring whose buffers could not be posted gets no completion to try again by. */
void ipoib_qp_tick(struct ipoib_qp *qp)
{
	if (qp->attached && READ_ONCE(qp->rq->idle))
		ipoib_queue_schedule(qp);
}
