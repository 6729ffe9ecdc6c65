// SPDX-License-Identifier: GPL-2.0
/* Queue pairs: the card's limits, and what a reset does. */
#include "card.h"

int card_create_qp(struct ib_qp *qp, struct ib_qp_init_attr *attr, struct ib_udata *udata)
{
	const struct ib_qp_cap *cap = &attr->cap;

	if (cap->max_send_sge > card->send_sge || cap->max_recv_sge > card->recv_sge ||
	    cap->max_send_wr > card->queue_depth || cap->max_recv_wr > card->queue_depth)
		return -EINVAL;
	return card_rxe->create_qp(qp, attr, udata);
}

static bool is_unused(struct ib_qp *qp)
{
	struct ib_qp_init_attr init;
	struct ib_qp_attr attr;

	return !ib_query_qp(qp, &attr, IB_QP_STATE, &init) && attr.qp_state == IB_QPS_RESET;
}

int card_modify_qp(struct ib_qp *qp, struct ib_qp_attr *attr, int mask, struct ib_udata *udata)
{
	struct ib_qp_attr actual = *attr;
	int err;

	/* irdma reports success, but the QP is left in error and can never start again. */
	if (card->reset_is_error && mask & IB_QP_STATE && attr->qp_state == IB_QPS_RESET &&
	    !is_unused(qp))
		actual.qp_state = IB_QPS_ERR;

	err = card_rxe->modify_qp(qp, &actual, mask, udata);
	if (!err && mask & IB_QP_AV)
		err = card_address_note(qp, qp->pd, "connection", &attr->ah_attr);
	return err;
}

int card_destroy_qp(struct ib_qp *qp, struct ib_udata *udata)
{
	int err = card_rxe->destroy_qp(qp, udata);

	if (!err)
		card_address_forget(qp);
	return err;
}
