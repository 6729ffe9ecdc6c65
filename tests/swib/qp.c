// SPDX-License-Identifier: GPL-2.0
/* Queue pairs: their life and their states. */
#include "swib.h"

/* Every adapter counts from the same number, so a QPN alone names nobody. */
#define QPN_RANGE XA_LIMIT(0x48, SWIB_24_BITS - 1)

static void qp_interrupt(struct swib_irq *irq, unsigned long causes)
{
	struct ib_qp *qp = &container_of(irq, struct swib_qp, irq)->ib;
	struct ib_event event = { .device = qp->device, .element.qp = qp };
	unsigned int cause;

	for_each_set_bit(cause, &causes, BITS_PER_LONG) {
		event.event = cause;
		if (qp->event_handler)
			qp->event_handler(&event, qp->qp_context);
	}
}

void swib_qp_event(struct swib_qp *qp, enum ib_event_type event)
{
	swib_irq_raise(&qp->irq, event);
}

/* The adapter flushes the queues afterwards. */
void swib_qp_fail(struct swib_qp *qp)
{
	qp->state = IB_QPS_ERR;
	qp->stalled = false;
	qp->waiting = false;
	swib_schedule(qp);
}

static void qp_reset(struct swib_qp *qp)
{
	swib_cq_purge(to_cq(qp->ib.send_cq), qp);
	swib_cq_purge(to_cq(qp->ib.recv_cq), qp);
	list_del_init(&qp->ready);
	swib_cable_leave(qp);
	qp->state = IB_QPS_RESET;
	qp->sq.next = qp->sq.head;
	qp->sq.tail = qp->sq.head;
	qp->own_rq.next = qp->own_rq.head;
	qp->own_rq.used = 0;
	qp->timeouts = 0;
	qp->rnr_naks = 0;
	qp->stalled = false;
	qp->waiting = false;
	qp->established = false;
	qp->last_wqe_reported = false;
	/* Only a flush gives that buffer back: a shared queue has lost its place for good. */
	qp->half_received = false;
}

static int qp_check_request(struct swib_adapter *adapter, const struct ib_qp_init_attr *attr)
{
	const struct swib_variant *variant = &adapter->variant;
	const struct ib_qp_cap *cap = &attr->cap;
	u32 known_flags = 0;

	switch (attr->qp_type) {
	case IB_QPT_UD:
		if (variant->offload)
			known_flags |= IB_QP_CREATE_IPOIB_UD_LSO;
		if (variant->blocks_loopback)
			known_flags |= IB_QP_CREATE_BLOCK_MULTICAST_LOOPBACK;
		break;
	case IB_QPT_SMI:
	case IB_QPT_GSI:
	case IB_QPT_RC:
		break;
	default:
		return -EOPNOTSUPP;
	}
	if (attr->create_flags & ~known_flags)
		return -EOPNOTSUPP;
	if (!attr->send_cq || !attr->recv_cq || cap->max_inline_data > variant->max_inline ||
	    cap->max_send_wr > SWIB_MAX_WR || cap->max_send_sge > variant->send_sge)
		return -EINVAL;
	if (!attr->srq && (cap->max_recv_wr > SWIB_MAX_WR || cap->max_recv_sge > variant->recv_sge))
		return -EINVAL;
	return 0;
}

void swib_qp_init(struct swib_qp *qp)
{
	INIT_LIST_HEAD(&qp->ready);
	INIT_LIST_HEAD(&qp->turn);
	swib_irq_init(&qp->irq, qp_interrupt);
	hrtimer_setup(&qp->timer, swib_rc_timer, CLOCK_MONOTONIC, HRTIMER_MODE_REL);
}

/* Called without the lock. */
int swib_qp_number(struct swib_adapter *adapter, struct swib_qp *qp)
{
	int err = xa_alloc_cyclic(&adapter->qps, &qp->ib.qp_num, qp, QPN_RANGE, &adapter->next_qpn,
				  GFP_KERNEL);

	return min(err, 0);
}

static int qp_publish(struct swib_adapter *adapter, struct swib_qp *qp)
{
	bool mad = qp->ib.qp_type == IB_QPT_SMI || qp->ib.qp_type == IB_QPT_GSI;
	int err = mad ? 0 : swib_qp_number(adapter, qp);

	if (err)
		return err;

	spin_lock_irq(&swib_lock);
	if (mad) {
		qp->ib.qp_num = qp->ib.qp_type == IB_QPT_GSI;
		qp->port = &adapter->ports[qp->ib.port - 1];
		qp->port->mad_qp[qp->ib.qp_num] = qp;
		to_cq(qp->ib.send_cq)->for_mads = true;
	}
	adapter->counters[SWIB_QPS]++;
	adapter->counters[SWIB_RC_QPS] += qp->ib.qp_type == IB_QPT_RC;
	spin_unlock_irq(&swib_lock);
	return 0;
}

static void qp_free_queues(struct swib_qp *qp)
{
	kvfree(qp->sq.ring);
	kvfree(qp->own_rq.ring);
}

static int swib_create_qp(struct ib_qp *ib, struct ib_qp_init_attr *attr, struct ib_udata *udata)
{
	struct swib_adapter *adapter = to_adapter(ib->device);
	const struct ib_qp_cap *cap = &attr->cap;
	struct swib_qp *qp = to_qp(ib);
	int err;

	/* mlx4 gives the kernel's QPs no room for inline data, and says so only here. */
	if (adapter->variant.ignores_inline)
		attr->cap.max_inline_data = 0;
	err = swib_sleeping_verb(adapter, SWIB_CREATE_QP) ?: qp_check_request(adapter, attr);
	if (err)
		return err;

	qp->signal_all = attr->sq_sig_type == IB_SIGNAL_ALL_WR;
	qp->lso = attr->create_flags & IB_QP_CREATE_IPOIB_UD_LSO;
	qp->blocks_loopback = attr->create_flags & IB_QP_CREATE_BLOCK_MULTICAST_LOOPBACK;
	qp->rq = attr->srq ? &to_srq(attr->srq)->rq : &qp->own_rq;
	swib_qp_init(qp);

	err = swib_sq_init(&qp->sq, cap, qp->lso);
	if (!err && !attr->srq)
		err = swib_rq_init(&qp->own_rq, cap->max_recv_wr, cap->max_recv_sge);
	if (!err)
		err = qp_publish(adapter, qp);
	if (err)
		qp_free_queues(qp);
	return err;
}

/* Called without the lock. */
void swib_qp_quiesce(struct swib_qp *qp)
{
	spin_lock_irq(&swib_lock);
	qp_reset(qp);
	spin_unlock_irq(&swib_lock);
	hrtimer_cancel(&qp->timer);
	swib_irq_cancel(&qp->irq);
}

static int swib_destroy_qp(struct ib_qp *ib, struct ib_udata *udata)
{
	struct swib_adapter *adapter = to_adapter(ib->device);
	struct swib_qp *qp = to_qp(ib);

	swib_command(adapter);
	/*
	 * ib_core destroys its management QPs before it stops the worker that answers
	 * on them. It does so after all other consumers have left, so waiting hides
	 * no fault of theirs.
	 */
	if (swib_qp_is_mad(qp))
		flush_work(&ib->recv_cq->work);
	xa_erase(&adapter->qps, ib->qp_num);
	spin_lock_irq(&swib_lock);
	if (swib_qp_is_mad(qp))
		qp->port->mad_qp[ib->qp_num] = NULL;
	adapter->counters[SWIB_QPS]--;
	adapter->counters[SWIB_RC_QPS] -= ib->qp_type == IB_QPT_RC;
	spin_unlock_irq(&swib_lock);
	swib_qp_quiesce(qp);
	qp_free_queues(qp);
	return 0;
}

static bool qp_attributes_valid(const struct swib_qp *qp, const struct ib_qp_attr *attr, int mask)
{
	const struct swib_variant *variant = &to_adapter(qp->ib.device)->variant;
	int mtu = mask & IB_QP_PATH_MTU ? ib_mtu_enum_to_int(attr->path_mtu) : 256;

	return mtu > 0 && mtu <= variant->mtu &&
	       !(mask & IB_QP_PORT && (!attr->port_num || attr->port_num > variant->ports)) &&
	       !(mask & IB_QP_PKEY_INDEX && attr->pkey_index >= SWIB_PKEYS) &&
	       !(mask & IB_QP_TIMEOUT && attr->timeout > 31) &&
	       !(mask & IB_QP_MIN_RNR_TIMER && attr->min_rnr_timer > 31) &&
	       !(mask & IB_QP_RETRY_CNT && attr->retry_cnt > 7) &&
	       !(mask & IB_QP_RNR_RETRY && attr->rnr_retry > 7);
}

static void qp_set_attributes(struct swib_qp *qp, const struct ib_qp_attr *attr, int mask)
{
	if (mask & IB_QP_PORT)
		qp->port = &to_adapter(qp->ib.device)->ports[attr->port_num - 1];
	if (mask & IB_QP_PKEY_INDEX)
		qp->pkey_index = attr->pkey_index;
	if (mask & IB_QP_ACCESS_FLAGS)
		qp->access = attr->qp_access_flags;
	if (mask & IB_QP_QKEY)
		qp->qkey = attr->qkey;
	if (mask & IB_QP_SQ_PSN)
		qp->sq_psn = attr->sq_psn & SWIB_24_BITS;
	if (mask & IB_QP_RQ_PSN)
		qp->rq_psn = attr->rq_psn & SWIB_24_BITS;
	if (mask & IB_QP_DEST_QPN)
		qp->dqpn = attr->dest_qp_num & SWIB_24_BITS;
	if (mask & IB_QP_PATH_MTU)
		qp->mtu = ib_mtu_enum_to_int(attr->path_mtu);
	if (mask & IB_QP_TIMEOUT)
		qp->timeout = attr->timeout;
	if (mask & IB_QP_RETRY_CNT)
		qp->retry_cnt = attr->retry_cnt;
	if (mask & IB_QP_RNR_RETRY)
		qp->rnr_retry = attr->rnr_retry;
	if (mask & IB_QP_MIN_RNR_TIMER)
		qp->min_rnr_timer = attr->min_rnr_timer;
}

static int qp_modify(struct swib_qp *qp, const struct ib_qp_attr *attr, int mask)
{
	enum ib_qp_state next = mask & IB_QP_STATE ? attr->qp_state : qp->state;
	struct swib_adapter *adapter = to_adapter(qp->ib.device);

	if (qp->spent && next != IB_QPS_RESET && next != IB_QPS_ERR)
		return -EINVAL;
	if (next > IB_QPS_ERR || next == IB_QPS_SQD ||
	    !ib_modify_qp_is_ok(qp->state, next, qp->ib.qp_type, mask)) {
		/* An error can strike at any time, so its owner is not to blame. */
		if (qp->state == IB_QPS_ERR &&
		    (qp->ib.qp_type == IB_QPT_RC || adapter->variant.no_sqe))
			return -EINVAL;
		return swib_violation(adapter, SWIB_BAD_TRANSITION);
	}
	if (!qp_attributes_valid(qp, attr, mask))
		return swib_violation(adapter, SWIB_BAD_ATTRIBUTE);
	if (mask & IB_QP_AV && swib_av_init(adapter, &qp->av, &attr->ah_attr))
		return -EINVAL;

	qp_set_attributes(qp, attr, mask);
	if (next == IB_QPS_RESET && qp->state != IB_QPS_RESET)
		qp->spent = adapter->variant.no_reuse;
	if (next == IB_QPS_RESET)
		qp_reset(qp);
	else if (next == IB_QPS_ERR)
		swib_qp_fail(qp);
	else
		qp->state = next;
	return 0;
}

static int swib_modify_qp(struct ib_qp *ib, struct ib_qp_attr *attr, int mask,
			  struct ib_udata *udata)
{
	int err = swib_sleeping_verb(to_adapter(ib->device), SWIB_MODIFY_QP);
	unsigned long flags;

	if (err)
		return err;
	spin_lock_irqsave(&swib_lock, flags);
	err = qp_modify(to_qp(ib), attr, mask);
	spin_unlock_irqrestore(&swib_lock, flags);
	return err;
}

static int swib_query_qp(struct ib_qp *ib, struct ib_qp_attr *attr, int mask,
			 struct ib_qp_init_attr *init_attr)
{
	const struct swib_qp *qp = to_qp(ib);
	unsigned long flags;

	swib_command(to_adapter(ib->device));
	spin_lock_irqsave(&swib_lock, flags);
	*attr = (struct ib_qp_attr){
		.qp_state = qp->state,
		.cur_qp_state = qp->state,
		.port_num = qp->port ? qp->port->num : 0,
		.pkey_index = qp->pkey_index,
		.qkey = qp->qkey,
		.sq_psn = qp->sq_psn,
		.rq_psn = qp->rq_psn,
		.dest_qp_num = qp->dqpn,
		.path_mtu = ib_mtu_int_to_enum(qp->mtu),
		.timeout = qp->timeout,
		.retry_cnt = qp->retry_cnt,
		.rnr_retry = qp->rnr_retry,
		.min_rnr_timer = qp->min_rnr_timer,
		.cap.max_send_wr = qp->sq.depth,
		.cap.max_send_sge = qp->sq.max_sge,
		.cap.max_inline_data = qp->sq.max_inline,
		.cap.max_recv_wr = qp->own_rq.depth,
		.cap.max_recv_sge = qp->own_rq.max_sge,
	};
	spin_unlock_irqrestore(&swib_lock, flags);
	init_attr->cap = attr->cap;
	return 0;
}

#if !IPOIB_HAS_CORE_ALLOCATES_QP
static struct ib_qp *swib_alloc_qp(struct ib_pd *pd, struct ib_qp_init_attr *attr,
				   struct ib_udata *udata)
{
	struct swib_qp *qp = kzalloc(sizeof(*qp), GFP_KERNEL);
	int err;

	if (!qp)
		return ERR_PTR(-ENOMEM);
	qp->ib.device = pd->device;
	qp->ib.qp_type = attr->qp_type;
	qp->ib.port = attr->port_num;
	qp->ib.send_cq = attr->send_cq;
	qp->ib.recv_cq = attr->recv_cq;
	err = swib_create_qp(&qp->ib, attr, udata);
	if (err)
		kfree(qp);
	return err ? ERR_PTR(err) : &qp->ib;
}

static int swib_free_qp(struct ib_qp *ib, struct ib_udata *udata)
{
	int err = swib_destroy_qp(ib, udata);

	if (!err)
		kfree(to_qp(ib));
	return err;
}
#endif

const struct ib_device_ops swib_qp_ops = {
	.modify_qp = swib_modify_qp,
	.query_qp = swib_query_qp,
#if IPOIB_HAS_CORE_ALLOCATES_QP
	.create_qp = swib_create_qp,
	.destroy_qp = swib_destroy_qp,
	INIT_RDMA_OBJ_SIZE(ib_qp, swib_qp, ib),
#else
	.create_qp = swib_alloc_qp,
	.destroy_qp = swib_free_qp,
#endif
};
