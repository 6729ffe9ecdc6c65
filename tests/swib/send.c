// SPDX-License-Identifier: GPL-2.0
/* Send queues. A request is copied when it is posted; its buffers are read later. */
#include "swib.h"

int swib_sq_init(struct swib_sq *sq, const struct ib_qp_cap *cap, bool lso)
{
	sq->depth = cap->max_send_wr;
	sq->max_sge = cap->max_send_sge;
	sq->max_inline = ALIGN(cap->max_inline_data, sizeof(u64));
	sq->mask = roundup_pow_of_two(sq->depth ?: 1) - 1;
	sq->stride = sizeof(struct swib_send) + sq->max_sge * sizeof(struct kvec) +
		     sq->max_inline + (lso ? SWIB_MAX_HEADER : 0);
	sq->ring = kvmalloc_array(sq->mask + 1, sq->stride, GFP_KERNEL);
	return sq->ring ? 0 : -ENOMEM;
}

bool swib_sq_uses_ah(const struct swib_qp *qp, const struct ib_ah *ah)
{
	u32 i;

	if (qp->ib.qp_type != IB_QPT_UD || qp->state != IB_QPS_RTS)
		return false;
	for (i = qp->sq.next; i != qp->sq.head; i++)
		if (swib_sq_entry(&qp->sq, i)->ah == ah)
			return true;
	return false;
}

/* Finishes the oldest request. */
void swib_send_complete(struct swib_qp *qp, enum ib_wc_status status)
{
	const struct swib_send *send = swib_sq_entry(&qp->sq, qp->sq.next++);

	if (!status && !swib_qp_is_mad(qp))
		qp->port->adapter->vectors[to_cq(qp->ib.send_cq)->vector].sent += send->len;
	if (status || qp->signal_all || send->flags & IB_SEND_SIGNALED) {
		const struct swib_cqe cqe = {
			.wc.wr_id = send->wr_id,
			.wc.status = status,
			.wc.opcode = send->opcode,
			.wc.byte_len = send->len,
			.wc.qp = &qp->ib,
			.sq_tail = qp->sq.next,
		};

		swib_cq_push(to_cq(qp->ib.send_cq), &cqe, false);
	}
	if (likely(!status) || status == IB_WC_WR_FLUSH_ERR)
		return;
	if (qp->ib.qp_type == IB_QPT_RC || qp->port->adapter->variant.no_sqe)
		swib_qp_fail(qp);
	else
		qp->state = IB_QPS_SQE;
}

static void qp_flush(struct swib_qp *qp)
{
	while (qp->sq.next != qp->sq.head)
		swib_send_complete(qp, IB_WC_WR_FLUSH_ERR);
	if (qp->state == IB_QPS_ERR)
		swib_rq_flush(qp);
}

/* Works on the oldest request. Returns the packets spent, or 0 if @qp has no more to do. */
unsigned int swib_send_step(struct swib_qp *qp)
{
	struct swib_send *send = swib_sq_entry(&qp->sq, qp->sq.next);

	if (unlikely(qp->state != IB_QPS_RTS)) {
		qp_flush(qp);
		return 0;
	}
	if (qp->sq.next == qp->sq.head || qp->waiting || qp->stalled)
		return 0;
	if (unlikely(send->status)) {
		swib_send_complete(qp, send->status);
		return 1;
	}
	if (unlikely(to_adapter(qp->ib.device)->mbits) && !swib_qp_is_mad(qp))
		return swib_cable_offer(qp);
	return swib_send_transmit(qp, send);
}

/* Whether the datagram, or each of its segments, is within the port's MTU. */
bool swib_send_fits(struct swib_qp *qp, const struct swib_send *send)
{
	u32 longest = send->mss ? send->header_len + min_t(u32, send->mss, send->len) : send->len;
	struct swib_adapter *adapter = qp->port->adapter;

	if (longest > adapter->counters[SWIB_LONGEST_UD])
		adapter->counters[SWIB_LONGEST_UD] = longest;
	if (longest <= ib_mtu_enum_to_int(swib_port_mtu(qp->port)))
		return true;
	swib_violation(adapter, SWIB_OVERSIZE_UD);
	return false;
}

static int prepare_datagram(struct swib_qp *qp, struct swib_send *send, const struct ib_ud_wr *wr)
{
	struct swib_adapter *adapter = qp->port->adapter;

	if (!wr->ah || to_ah(wr->ah)->av.port != qp->port->num || wr->ah->pd != qp->ib.pd)
		return swib_violation(adapter, SWIB_BAD_AH);
	/* On any other QP, mlx5 would send the packet without its checksum. */
	if (wr->wr.send_flags & IB_SEND_IP_CSUM && !qp->lso)
		return swib_violation(adapter, SWIB_BAD_OFFLOAD);

	send->ah = wr->ah;
	send->av = to_ah(wr->ah)->av;
	send->dqpn = wr->remote_qpn & SWIB_24_BITS;
	/* A Q_Key with its top bit set asks for the QP's own. */
	send->qkey = wr->remote_qkey & BIT(31) ? qp->qkey : wr->remote_qkey;
	send->pkey_index = swib_qp_is_mad(qp) ? wr->pkey_index % SWIB_PKEYS : qp->pkey_index;

	if (wr->wr.opcode == IB_WR_LSO) {
		if (wr->hlen <= 0 || wr->hlen > SWIB_MAX_HEADER || wr->mss <= 0 ||
		    wr->mss > U16_MAX)
			return swib_violation(adapter, SWIB_BAD_OFFLOAD);
		send->opcode = IB_WC_LSO;
		send->mss = wr->mss;
		send->header_len = wr->hlen;
		memcpy(swib_send_header(&qp->sq, send), wr->header, wr->hlen);
	}
	if (!swib_send_fits(qp, send))
		send->status = IB_WC_LOC_LEN_ERR;
	return 0;
}

/* Returns false for an opcode that a reliable connection does not have here. */
static bool prepare_memory(struct swib_send *send, const struct ib_send_wr *wr)
{
	switch (wr->opcode) {
	case IB_WR_SEND_WITH_INV:
		send->invalidates = true;
		send->key = wr->ex.invalidate_rkey;
		return true;
	case IB_WR_RDMA_READ:
	case IB_WR_RDMA_WRITE:
		send->opcode = wr->opcode == IB_WR_RDMA_READ ? IB_WC_RDMA_READ : IB_WC_RDMA_WRITE;
		send->key = rdma_wr(wr)->rkey;
		send->remote_addr = rdma_wr(wr)->remote_addr;
		return true;
	case IB_WR_REG_MR:
		send->opcode = IB_WC_REG_MR;
		send->key = reg_wr(wr)->key;
		send->access = reg_wr(wr)->access;
		return true;
	case IB_WR_LOCAL_INV:
		send->opcode = IB_WC_LOCAL_INV;
		send->key = wr->ex.invalidate_rkey;
		return true;
	default:
		return false;
	}
}

/* Inline data is copied at once. Its addresses are the CPU's, and its keys do not count. */
static int prepare_inline(struct swib_qp *qp, struct swib_send *send, const struct ib_send_wr *wr)
{
	void *data = swib_send_inline(&qp->sq, send);
	const struct ib_sge *sge;

	send->len = 0;
	for (sge = wr->sg_list; sge < wr->sg_list + wr->num_sge; sge++) {
		if (sge->length > qp->sq.max_inline - send->len)
			return swib_violation(qp->port->adapter, SWIB_BAD_SGE);
		memcpy(data + send->len, (void *)(unsigned long)sge->addr, sge->length);
		send->len += sge->length;
	}
	if (wr->num_sge)
		send->vec[0] = (struct kvec){ data, send->len };
	send->pieces = 0;
	qp->port->adapter->counters[SWIB_INLINE_SENDS]++;
	return 0;
}

static int prepare(struct swib_qp *qp, struct swib_send *send, const struct ib_send_wr *wr)
{
	struct swib_adapter *adapter = qp->port->adapter;
	int err;

	if ((wr->opcode != IB_WR_SEND && !(wr->opcode == IB_WR_LSO && qp->lso) &&
	     !(qp->ib.qp_type == IB_QPT_RC && prepare_memory(send, wr))) ||
	    (wr->send_flags & IB_SEND_INLINE && wr->opcode == IB_WR_RDMA_READ))
		return swib_violation(adapter, SWIB_BAD_OPCODE);

	if (wr->send_flags & IB_SEND_INLINE)
		err = prepare_inline(qp, send, wr);
	else
		err = swib_vec_from_sges(adapter, send->vec, wr->sg_list, wr->num_sge, &send->len);
	if (err == -EACCES)
		send->status = IB_WC_LOC_PROT_ERR;
	else if (err)
		return err;

	if (qp->ib.qp_type != IB_QPT_RC)
		return prepare_datagram(qp, send, ud_wr(wr));
	return wr->send_flags & IB_SEND_IP_CSUM ? swib_violation(adapter, SWIB_BAD_OFFLOAD) : 0;
}

static int post_one(struct swib_qp *qp, const struct ib_send_wr *wr)
{
	struct swib_adapter *adapter = to_adapter(qp->ib.device);
	struct swib_sq *sq = &qp->sq;
	struct swib_send *send = swib_sq_entry(sq, sq->head);
	int err;

	if (swib_fault_verb(adapter, swib_qp_is_mad(qp) ? SWIB_POST_MAD : SWIB_POST_SEND))
		return -ENOMEM;
	if (qp->state < IB_QPS_RTS)
		return swib_violation(adapter, SWIB_BAD_STATE);
	if (sq->head - sq->tail >= sq->depth) {
		swib_violation(adapter, SWIB_SQ_OVERFLOW);
		return -ENOMEM;
	}
	if ((u32)wr->num_sge > sq->max_sge)
		return swib_violation(adapter, SWIB_BAD_SGE);

	send->wr_id = wr->wr_id;
	send->flags = wr->send_flags;
	send->status = IB_WC_SUCCESS;
	send->opcode = IB_WC_SEND;
	send->invalidates = false;
	send->ah = NULL;
	send->mss = 0;
	send->pieces = wr->num_sge;
	if (qp->state == IB_QPS_RTS) {
		err = prepare(qp, send, wr);
		if (err)
			return err;
	} else {
		/* Mellanox's drivers read the handle even of a request that will be flushed. */
		if (qp->ib.qp_type == IB_QPT_UD && !ud_wr(wr)->ah)
			return swib_violation(adapter, SWIB_BAD_AH);
		send->status = IB_WC_WR_FLUSH_ERR;
	}
	if (!swib_qp_is_mad(qp))
		swib_send_count(adapter, send);
	sq->head++;
	return 0;
}

static int swib_post_send(struct ib_qp *ib, const struct ib_send_wr *wr,
			  const struct ib_send_wr **bad_wr)
{
	struct swib_qp *qp = to_qp(ib);
	unsigned long flags;
	int err = 0;

	swib_meter_note(to_adapter(ib->device));
	spin_lock_irqsave(&swib_lock, flags);
	to_adapter(ib->device)->counters[SWIB_DOORBELLS]++;
	while (wr && !(err = post_one(qp, wr)))
		wr = wr->next;
	if (qp->sq.next != qp->sq.head)
		swib_schedule(qp);
	spin_unlock_irqrestore(&swib_lock, flags);
	if (err)
		*bad_wr = wr;
	return err;
}

const struct ib_device_ops swib_send_ops = {
	.post_send = swib_post_send,
};
