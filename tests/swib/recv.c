// SPDX-License-Identifier: GPL-2.0
/* Receive queues, shared or not, and placing a packet in a posted buffer. */
#include "swib.h"

/* What a datagram without a GRH leaves in its place. It looks like a multicast. */
static const u8 grh_junk[sizeof(struct ib_grh)] = { [0 ... sizeof(struct ib_grh) - 1] = 0xff };

int swib_rq_init(struct swib_rq *rq, u32 depth, u32 max_sge)
{
	rq->depth = depth;
	rq->max_sge = max_sge;
	rq->mask = roundup_pow_of_two(depth ?: 1) - 1;
	rq->stride = sizeof(struct swib_recv) + max_sge * sizeof(struct kvec);
	rq->ring = kvmalloc_array(rq->mask + 1, rq->stride, GFP_KERNEL);
	return rq->ring ? 0 : -ENOMEM;
}

static struct swib_recv *rq_entry(const struct swib_rq *rq, u32 index)
{
	return rq->ring + (index & rq->mask) * rq->stride;
}

/* Takes the next buffer, and returns its ID. */
static u64 recv_take(struct swib_qp *qp)
{
	u64 wr_id = rq_entry(qp->rq, qp->rq->next++)->wr_id;
	struct swib_srq *srq = qp->ib.srq ? to_srq(qp->ib.srq) : NULL;

	if (srq && srq->rq.head - srq->rq.next < srq->limit) {
		srq->limit = 0;
		swib_irq_raise(&srq->irq, 0);
	}
	return wr_id;
}

static void recv_fail(struct swib_qp *qp, u64 wr_id, enum ib_wc_status status)
{
	const struct swib_cqe cqe = {
		.wc.wr_id = wr_id,
		.wc.status = status,
		.wc.opcode = IB_WC_RECV,
		.wc.qp = &qp->ib,
	};

	swib_cq_push(to_cq(qp->ib.recv_cq), &cqe, false);
}

void swib_rq_flush(struct swib_qp *qp)
{
	if (qp->half_received)
		recv_fail(qp, qp->half_wr_id, IB_WC_WR_FLUSH_ERR);
	qp->half_received = false;
	while (qp->own_rq.next != qp->own_rq.head)
		recv_fail(qp, recv_take(qp), IB_WC_WR_FLUSH_ERR);
	if (qp->ib.srq && !qp->last_wqe_reported) {
		qp->last_wqe_reported = true;
		swib_qp_event(qp, IB_EVENT_QP_LAST_WQE_REACHED);
	}
}

/* The next packet fails, as if its buffer had a wrong key. */
void swib_rq_spoil(struct swib_rq *rq)
{
	if (rq->next != rq->head)
		rq_entry(rq, rq->next)->bad_lkey = true;
}

/* A message's first packet takes a buffer, and no more comes. Soft-RoCE keeps it @for_good. */
void swib_recv_half(struct swib_qp *qp, bool for_good)
{
	if (qp->half_received || qp->rq->next == qp->rq->head)
		return;
	qp->half_wr_id = recv_take(qp);
	qp->half_received = !for_good;
	qp->port->adapter->counters[SWIB_FAULTS]++;
}

/* RC completions do not say who sent the message: the connection does. */
static void describe_datagram(struct ib_wc *wc, const struct swib_qp *qp,
			      const struct swib_packet *packet)
{
	wc->slid = packet->slid;
	wc->src_qp = packet->sqpn;
	wc->sl = packet->sl;
	wc->dlid_path_bits = packet->dlid & swib_port_path_mask(qp->port);
	if (packet->has_grh)
		wc->wc_flags |= IB_WC_GRH;
	if (qp->port->adapter->variant.offload && !swib_qp_is_mad(qp) &&
	    (packet->csum_ok || swib_offload_verify(packet)))
		wc->wc_flags |= IB_WC_IP_CSUM_OK;
	if (unlikely(qp->port->adapter->variant.sums_tails) && !swib_qp_is_mad(qp))
		swib_offload_sum_tail(qp->port->adapter, packet);
}

/* A datagram comes behind its GRH, or the room for one. */
void swib_recv_place(struct swib_cursor *to, const struct swib_packet *packet)
{
	const struct kvec vec = {
		packet->has_grh ? (void *)&packet->grh : (void *)grh_junk, sizeof(struct ib_grh)
	};
	struct swib_cursor grh = { &vec }, payload = { packet->vec };

	if (!packet->rc_mtu)
		swib_cursor_copy(to, &grh, vec.iov_len);
	swib_cursor_copy(to, &payload, packet->len);
}

/* Returns the status that a reliable sender would see. */
enum ib_wc_status swib_recv_packet(struct swib_qp *qp, const struct swib_packet *packet,
				   u16 pkey_index)
{
	const struct swib_recv *recv = rq_entry(qp->rq, qp->rq->next);
	u32 grh_len = packet->rc_mtu ? 0 : sizeof(struct ib_grh);
	struct swib_cursor to = { recv->vec };
	struct swib_cqe cqe = {
		.wc.opcode = IB_WC_RECV,
		.wc.byte_len = grh_len + packet->len,
		.wc.qp = &qp->ib,
		.wc.pkey_index = pkey_index,
		.wc.port_num = qp->port->num,
	};

	if (qp->rq->next == qp->rq->head)
		return IB_WC_RNR_RETRY_EXC_ERR;
	if (unlikely(recv->bad_lkey || cqe.wc.byte_len > recv->len)) {
		qp->port->adapter->counters[SWIB_SHORT_RECV] += !recv->bad_lkey;
		recv_fail(qp, recv_take(qp),
			  recv->bad_lkey ? IB_WC_LOC_PROT_ERR : IB_WC_LOC_LEN_ERR);
		swib_qp_fail(qp);
		return recv->bad_lkey ? IB_WC_REM_OP_ERR : IB_WC_REM_INV_REQ_ERR;
	}

	if (unlikely(packet->invalidate)) {
		if (!swib_mr_invalidate(qp, *packet->invalidate)) {
			swib_qp_fail(qp);
			return IB_WC_REM_ACCESS_ERR;
		}
		cqe.wc.wc_flags |= IB_WC_WITH_INVALIDATE;
		cqe.wc.ex.invalidate_rkey = *packet->invalidate;
	}

	if (grh_len)
		describe_datagram(&cqe.wc, qp, packet);
	swib_recv_place(&to, packet);
	if (!swib_qp_is_mad(qp))
		qp->port->adapter->vectors[to_cq(qp->ib.recv_cq)->vector].received += packet->len;
	cqe.wc.wr_id = recv_take(qp);
	swib_cq_push(to_cq(qp->ib.recv_cq), &cqe, packet->solicited);
	return IB_WC_SUCCESS;
}

static int post_one(struct swib_adapter *adapter, struct swib_rq *rq, const struct ib_recv_wr *wr)
{
	struct swib_recv *recv = rq_entry(rq, rq->head);
	int err;

	if (rq->used >= rq->depth) {
		swib_violation(adapter, SWIB_RQ_OVERFLOW);
		return -ENOMEM;
	}
	if ((u32)wr->num_sge > rq->max_sge)
		return swib_violation(adapter, SWIB_BAD_SGE);
	err = swib_vec_from_sges(adapter, recv->vec, wr->sg_list, wr->num_sge, &recv->len);
	if (err && err != -EACCES)
		return err;

	recv->bad_lkey = err;
	recv->wr_id = wr->wr_id;
	rq->head++;
	rq->used++;
	return 0;
}

static int swib_post_recv(struct ib_qp *ib, const struct ib_recv_wr *wr,
			  const struct ib_recv_wr **bad_wr)
{
	struct swib_adapter *adapter = to_adapter(ib->device);
	struct swib_qp *qp = to_qp(ib);
	unsigned long flags;
	int err = 0;

	spin_lock_irqsave(&swib_lock, flags);
	for (; wr && !err; wr = wr->next) {
		*bad_wr = wr;
		if (qp->state == IB_QPS_RESET || ib->srq)
			err = swib_violation(adapter, SWIB_BAD_STATE);
		else if (!swib_qp_is_mad(qp) && swib_fault_verb(adapter, SWIB_POST_RECV))
			err = -ENOMEM;
		else
			err = post_one(adapter, qp->rq, wr);
	}
	if (qp->state == IB_QPS_ERR)
		swib_schedule(qp);
	spin_unlock_irqrestore(&swib_lock, flags);
	return err;
}

static int swib_post_srq_recv(struct ib_srq *ib, const struct ib_recv_wr *wr,
			      const struct ib_recv_wr **bad_wr)
{
	struct swib_adapter *adapter = to_adapter(ib->device);
	unsigned long flags;
	int err = 0;

	spin_lock_irqsave(&swib_lock, flags);
	for (; wr && !err; wr = wr->next) {
		*bad_wr = wr;
		if (swib_fault_verb(adapter, SWIB_POST_SRQ_RECV))
			err = -ENOMEM;
		else
			err = post_one(adapter, &to_srq(ib)->rq, wr);
	}
	spin_unlock_irqrestore(&swib_lock, flags);
	return err;
}

static void srq_interrupt(struct swib_irq *irq, unsigned long causes)
{
	struct ib_srq *srq = &container_of(irq, struct swib_srq, irq)->ib;
	struct ib_event event = {
		.device = srq->device,
		.element.srq = srq,
		.event = IB_EVENT_SRQ_LIMIT_REACHED,
	};

	if (srq->event_handler)
		srq->event_handler(&event, srq->srq_context);
}

static int swib_create_srq(struct ib_srq *ib, struct ib_srq_init_attr *init,
			   struct ib_udata *udata)
{
	struct swib_adapter *adapter = to_adapter(ib->device);
	int err = swib_sleeping_verb(adapter, SWIB_CREATE_SRQ);
	const struct ib_srq_attr *attr = &init->attr;

	if (err)
		return err;
	if (init->srq_type != IB_SRQT_BASIC)
		return -EOPNOTSUPP;
	if (!attr->max_wr || attr->max_wr > SWIB_MAX_WR || attr->max_sge > adapter->variant.srq_sge)
		return -EINVAL;

	swib_irq_init(&to_srq(ib)->irq, srq_interrupt);
	err = swib_rq_init(&to_srq(ib)->rq, attr->max_wr, attr->max_sge);
	if (!err)
		swib_count_object(adapter, SWIB_SRQS, 1);
	return err;
}

/* The event comes when a buffer is taken, so never for a queue that is empty already. */
static int swib_modify_srq(struct ib_srq *ib, struct ib_srq_attr *attr, enum ib_srq_attr_mask mask,
			   struct ib_udata *udata)
{
	struct swib_srq *srq = to_srq(ib);

	swib_command(to_adapter(ib->device));
	if (mask != IB_SRQ_LIMIT || attr->srq_limit >= srq->rq.depth)
		return -EINVAL;
	spin_lock_irq(&swib_lock);
	srq->limit = attr->srq_limit;
	to_adapter(ib->device)->counters[SWIB_SRQ_LIMITS]++;
	spin_unlock_irq(&swib_lock);
	return 0;
}

static int swib_destroy_srq(struct ib_srq *ib, struct ib_udata *udata)
{
	swib_command(to_adapter(ib->device));
	swib_irq_cancel(&to_srq(ib)->irq);
	swib_count_object(to_adapter(ib->device), SWIB_SRQS, -1);
	kvfree(to_srq(ib)->rq.ring);
	return 0;
}

const struct ib_device_ops swib_recv_ops = {
	.post_recv = swib_post_recv,
};

const struct ib_device_ops swib_srq_ops = {
	.create_srq = swib_create_srq,
	.modify_srq = swib_modify_srq,
	.destroy_srq = swib_destroy_srq,
	.post_srq_recv = swib_post_srq_recv,
	INIT_RDMA_OBJ_SIZE(ib_srq, swib_srq, ib),
};
