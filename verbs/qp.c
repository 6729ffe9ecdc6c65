// SPDX-License-Identifier: GPL-2.0
/*
 * The life of a QP and its CQ.
 *
 * A QP with its own ring is simply destroyed or reset, and its buffers are then
 * ours again. One with an SRQ must first give back the buffers that it has taken,
 * and the verbs do that only through the error state.
 *
 * Soft-RoCE must be kept out of that state. It frees the packets that wait for a
 * failed or reset QP with a lock held that the next packet takes too, and with
 * some Ethernet drivers that hangs the machine. Destroying a QP that runs is safe
 * there: new packets no longer find it, and its completions stay in the CQ.
 */
#include <linux/delay.h>

#include "verbs/qp.h"
#include "wire/layout.h"

#define DRAIN_TIME	(2 * HZ)

/* Some providers never send the event. Without it, the SRQ may lose a buffer. */
#define LAST_WQE_TIME	(HZ / 4)

/* Sleeps in a row without a completion, after which soft-RoCE has no packet waiting. */
#define QUIET_ROUNDS	10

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

/*
 * The verbs do not say how a kernel user's inline data is named, and providers differ: some
 * ignore the flag on a datagram, and would take our address for one that has been mapped.
 */
static unsigned int inline_size(const struct ipoib_port *port)
{
	return port->ibdev->ops.driver_id == RDMA_DRIVER_MLX5 ? IPOIB_PART_HEAD : 0;
}

/* On qp->queue. The caller fills in the type and sizes; @receives can complete at once. */
int ipoib_qp_create(struct ipoib_qp *qp, struct ib_qp_init_attr *attr, unsigned int receives)
{
	struct ipoib_port *port = qp->port;
	struct ib_cq_init_attr cq_attr = {
		.cqe = attr->cap.max_send_wr + receives,
		.comp_vector = ipoib_queue_vector(qp->queue),
	};
	struct ib_cq *cq;
	struct ib_qp *ib;

	cq = ib_create_cq(port->ibdev, qp_completion, qp_event, qp, &cq_attr);
	if (IS_ERR(cq))
		return PTR_ERR(cq);

	qp->max_sge = min_t(int, IPOIB_SQ_MAX_SGE, port->ibdev->attrs.max_send_sge);
	attr->cap.max_send_sge = qp->max_sge;
	attr->cap.max_inline_data = inline_size(port);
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
	qp->sq.txq = netdev_get_tx_queue(port->dev, qp->queue->index);
	qp->max_inline = min(attr->cap.max_inline_data, inline_size(port));
	qp->type = attr->qp_type;
	qp->cq = cq;
	qp->ib = ib;
	ipoib_moderation_add(qp, receives, attr->srq);
	return 0;
}

/* Of a UD QP that is ready to send. */
int ipoib_qp_set_qkey(struct ipoib_qp *qp, u32 qkey)
{
	struct ib_qp_attr attr = { .qp_state = IB_QPS_RTS, .qkey = qkey };

	qp->qkey = qkey;
	return ib_modify_qp(qp->ib, &attr, IB_QP_STATE | IB_QP_QKEY);
}

/* Stops traffic at once. The adapter is not told. */
void ipoib_qp_close(struct ipoib_qp *qp)
{
	WRITE_ONCE(qp->closed, true);
	ipoib_sq_close(&qp->sq);
}

/* Once for a closed QP: has it give back what it holds of an SRQ. */
void ipoib_qp_flush(struct ipoib_qp *qp)
{
	struct ib_qp_attr attr = { .qp_state = IB_QPS_ERR };

	if (!qp->attached || !qp->rq->srq || qp->flushed_at)
		return;

	if (ipoib_is_soft_roce(qp->port)) {
		ib_destroy_qp(qp->ib);
		qp->ib = NULL;
	} else {
		/* If this fails, the drain times out and the QP is destroyed as it is. */
		ib_modify_qp(qp->ib, &attr, IB_QP_STATE);
	}
	ipoib_stamp(&qp->flushed_at);
}

/* Whether ipoib_qp_destroy() would have to wait for the flush. */
bool ipoib_qp_draining(const struct ipoib_qp *qp)
{
	if (!qp->ib || !ipoib_recent(&qp->flushed_at, DRAIN_TIME))
		return false;
	return READ_ONCE(qp->sq.awaited) ||
	       (!READ_ONCE(qp->last_wqe) && ipoib_recent(&qp->flushed_at, LAST_WQE_TIME));
}

/* Afterwards the caller may free the rings. */
void ipoib_qp_destroy(struct ipoib_qp *qp)
{
	ipoib_qp_close(qp);
	if (!qp->cq)
		return;

	ipoib_qp_flush(qp);
	while (ipoib_qp_draining(qp))
		usleep_range(1000, 2000);
	if (qp->attached)
		ipoib_queue_detach(qp);

	ipoib_moderation_del(qp);
	if (qp->ib)
		ib_destroy_qp(qp->ib);
	ib_destroy_cq(qp->cq);
	qp->ib = NULL;
	qp->cq = NULL;
}

/* Another Q_Key keeps new packets out, and those that got in before still complete. */
static void wait_until_quiet(struct ipoib_qp *qp)
{
	struct ib_qp_attr attr = { .qp_state = IB_QPS_RTS, .qkey = ~qp->qkey };
	unsigned long start = jiffies, polled;
	unsigned int rounds = 0;

	if (READ_ONCE(qp->failed) || ib_modify_qp(qp->ib, &attr, IB_QP_STATE | IB_QP_QKEY))
		return;
	while (rounds < QUIET_ROUNDS && !ipoib_older(&start, DRAIN_TIME)) {
		polled = READ_ONCE(qp->polled);
		usleep_range(1000, 2000);
		rounds = polled == READ_ONCE(qp->polled) ? rounds + 1 : 0;
	}
}

/*
 * Stops a UD QP that runs, and keeps its number. Returns false if the caller must
 * destroy it after all. Otherwise it may free the rings, and start the QP again.
 */
bool ipoib_qp_reset(struct ipoib_qp *qp)
{
	struct ib_qp_attr attr = { .qp_state = IB_QPS_RESET };
	struct ib_wc wc;

	if (ipoib_is_soft_roce(qp->port))
		wait_until_quiet(qp);
	ipoib_qp_close(qp);
	ipoib_queue_detach(qp);
	if (ib_modify_qp(qp->ib, &attr, IB_QP_STATE))
		return false;

	/* Not every provider's reset empties the CQ, and late entries point into the rings. */
	while (ib_poll_cq(qp->cq, 1, &wc) > 0)
		;
	return true;
}

/* A ring whose buffers could not be posted gets no completion to try again by. */
void ipoib_qp_tick(struct ipoib_qp *qp)
{
	if (qp->attached && READ_ONCE(qp->rq->idle))
		ipoib_queue_schedule(qp);
}
