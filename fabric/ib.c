// SPDX-License-Identifier: GPL-2.0
/* InfiniBand: paths and groups come from the subnet administrator. */
#include <rdma/ib_cache.h>

#include "fabric/fabric.h"

#define WINDOW		32

/*
 * The core frees a query as soon as its callback has returned, even while another CPU is
 * cancelling it. So the callback waits here for a cancellation that has begun.
 */
static DEFINE_SPINLOCK(cancel_lock);

static int subnet_open(struct ipoib_fabric *fabric)
{
	union ib_gid gid;

	if (!rdma_query_gid(fabric->ibdev, fabric->num, 0, &gid) && gid.global.interface_id) {
		memcpy(fabric->id.bytes, &gid.global.interface_id, fabric->id.len);
		fabric->id.index = 0;
	}
	fabric->parent = fabric->ibdev->dev.parent;

	/* Linux does not say when the user sets the MTU that we have, so start with a rare one. */
	fabric->first_mtu = IB_MTU_4096;
	ib_sa_register_client(&fabric->sa);
	return 0;
}

static void subnet_close(struct ipoib_fabric *fabric)
{
	ib_sa_unregister_client(&fabric->sa);
}

static u16 subnet_default_pkey(const struct ipoib_fabric *fabric)
{
	u16 pkey = 0;

	ib_get_cached_pkey(fabric->ibdev, fabric->num, 0, &pkey);
	return pkey;
}

static void subnet_describe(struct ipoib_rx_cb *rx, union ib_gid *to,
			    const struct ipoib_local *local, const struct ib_wc *wc,
			    const union rdma_network_hdr *grh)
{
	rx->lid = ipoib_base_lid(local, wc->slid);
	if (wc->wc_flags & IB_WC_GRH)
		ipoib_read_grh(rx, to, grh, RDMA_NETWORK_IB);
}

/* An alias has the port's prefix, and is in its table once the subnet manager has assigned it. */
static const struct ib_gid_attr *own_gid(struct ipoib_fabric *fabric)
{
	const struct ib_gid_attr *first = rdma_get_gid_attr(fabric->ibdev, fabric->num, 0);
	union ib_gid alias;

	alias.global.interface_id = READ_ONCE(fabric->settings.alias_guid);
	if (IS_ERR(first) || !alias.global.interface_id)
		return first;

	alias.global.subnet_prefix = first->gid.global.subnet_prefix;
	rdma_put_gid_attr(first);
	return rdma_find_gid_by_port(fabric->ibdev, &alias, IB_GID_TYPE_IB, fabric->num, NULL);
}

static enum ipoib_reason subnet_locate(struct ipoib_fabric *fabric, const struct ipoib_local *old,
				       struct ipoib_local *local)
{
	const struct ib_gid_attr *gid;

	if (fabric->attr.state == IB_PORT_INIT || fabric->attr.state == IB_PORT_ARMED)
		return IPOIB_REASON_NO_SM;
	if (fabric->attr.state != IB_PORT_ACTIVE && fabric->attr.state != IB_PORT_ACTIVE_DEFER)
		return IPOIB_REASON_PORT_DOWN;

	/* This finds a limited membership too, if there is no full one. */
	if (local->pkey == IPOIB_PKEY_FULL ||
	    ib_find_cached_pkey(fabric->ibdev, fabric->num, local->pkey, &local->pkey_index))
		return IPOIB_REASON_NO_PKEY;

	gid = own_gid(fabric);
	if (IS_ERR(gid)) {
		/*
		 * When a subnet manager starts, the core deletes the entry and then adds it
		 * again. An event follows, so we look once more when the new one is there.
		 */
		gid = old->gid_attr;
		if (!gid)
			return IPOIB_REASON_NO_GID;
		rdma_hold_gid_attr(gid);
	}
	local->gid_attr = gid;
	local->addr.gid = gid->gid;
	local->lid = fabric->attr.lid;
	local->lmc = fabric->attr.lmc;
	return IPOIB_REASON_NONE;
}

static void path_answered(int status, struct sa_path_rec *rec, IPOIB_PATH_CONTEXT)
{
	struct ipoib_path_query *query = context;
	unsigned long flags;

	spin_lock_irqsave(&cancel_lock, flags);
	query->ib.answered = true;
	spin_unlock_irqrestore(&cancel_lock, flags);

	if (!status)
		query->path = *rec;
	ipoib_request_answer(&query->req, status);
	complete(&query->ib.over);
}

static int subnet_query_path(struct ipoib_path_query *query)
{
	const struct ipoib_window *window = query->req.window;
	struct ipoib_fabric *fabric = window->fabric;
	struct sa_path_rec rec = {
		.rec_type = SA_PATH_REC_TYPE_IB,
		.sgid = window->local->addr.gid,
		.dgid = query->gid,
		.pkey = cpu_to_be16(window->local->pkey),
		.traffic_class = window->broadcast->traffic_class,
		.numb_path = 1,
	};
	ib_sa_comp_mask mask = IB_SA_PATH_REC_SGID | IB_SA_PATH_REC_PKEY |
			       IB_SA_PATH_REC_TRAFFIC_CLASS | IB_SA_PATH_REC_NUMB_PATH;

	sa_path_set_dlid(&rec, query->lid);
	mask |= query->lid ? IB_SA_PATH_REC_DLID : IB_SA_PATH_REC_DGID;

	init_completion(&query->ib.over);
	query->ib.id = ib_sa_path_rec_get(&fabric->sa, fabric->ibdev, fabric->num, &rec, mask,
					  IPOIB_QUERY_TIMEOUT_MS, GFP_KERNEL, path_answered,
					  query, &query->ib.query);
	return min(query->ib.id, 0);
}

static void subnet_end_query(struct ipoib_path_query *query)
{
	spin_lock_irq(&cancel_lock);
	if (!query->ib.answered)
		ib_sa_cancel_query(query->ib.id, query->ib.query);
	spin_unlock_irq(&cancel_lock);
	wait_for_completion(&query->ib.over);
}

/* Returns 0 always: we free the membership ourselves, in subnet_leave(). */
static int join_answered(int status, struct ib_sa_multicast *multicast)
{
	const struct ib_sa_mcmember_rec *rec = &multicast->rec;
	struct ipoib_join *join = multicast->context;

	if (!status && (rec->mtu < IB_MTU_256 || rec->mtu > IB_MTU_4096))
		status = -EINVAL;
	if (!status)
		join->attr = (struct ipoib_group_attr) {
			.qkey = be32_to_cpu(rec->qkey),
			.flow_label = be32_to_cpu(rec->flow_label),
			.mlid = be16_to_cpu(rec->mlid),
			.mtu = rec->mtu,
			.sl = rec->sl,
			.rate = rec->rate,
			.traffic_class = rec->traffic_class,
			.hop_limit = rec->hop_limit,
		};
	ipoib_request_answer(&join->req, status);
	return 0;
}

/* With these, the administrator can create the group if we are the first. */
static ib_sa_comp_mask like_broadcast(struct ib_sa_mcmember_rec *rec,
				      const struct ipoib_group_attr *attr)
{
	rec->qkey = cpu_to_be32(attr->qkey);
	rec->flow_label = cpu_to_be32(attr->flow_label);
	rec->mtu_selector = IB_SA_EQ;
	rec->mtu = attr->mtu;
	rec->rate_selector = IB_SA_EQ;
	rec->rate = attr->rate;
	rec->sl = attr->sl;
	rec->traffic_class = attr->traffic_class;
	rec->hop_limit = attr->hop_limit;

	return IB_SA_MCMEMBER_REC_QKEY | IB_SA_MCMEMBER_REC_FLOW_LABEL |
	       IB_SA_MCMEMBER_REC_MTU_SELECTOR | IB_SA_MCMEMBER_REC_MTU |
	       IB_SA_MCMEMBER_REC_RATE_SELECTOR | IB_SA_MCMEMBER_REC_RATE |
	       IB_SA_MCMEMBER_REC_SL | IB_SA_MCMEMBER_REC_TRAFFIC_CLASS |
	       IB_SA_MCMEMBER_REC_HOP_LIMIT;
}

static int subnet_join(struct ipoib_join *join)
{
	const struct ipoib_window *window = join->req.window;
	struct ipoib_fabric *fabric = window->fabric;
	struct ib_sa_mcmember_rec rec = {
		.mgid = join->mgid,
		.port_gid = window->local->addr.gid,
		.pkey = cpu_to_be16(window->local->pkey),
	};
	ib_sa_comp_mask mask = IB_SA_MCMEMBER_REC_MGID | IB_SA_MCMEMBER_REC_PORT_GID |
			       IB_SA_MCMEMBER_REC_PKEY | IB_SA_MCMEMBER_REC_JOIN_STATE;

	if (!join->broadcast)
		mask |= like_broadcast(&rec, window->broadcast);

	/* A send-only full member keeps the group alive, but not every SM knows that state. */
	if (join->member)
		rec.join_state = BIT(FULLMEMBER_JOIN);
	else if (join->refused)
		rec.join_state = BIT(SENDONLY_NONMEBER_JOIN);
	else
		rec.join_state = BIT(SENDONLY_FULLMEMBER_JOIN);

	join->ib = ib_sa_join_multicast(&fabric->sa, fabric->ibdev, fabric->num, &rec, mask,
					GFP_KERNEL, join_answered, join);
	return PTR_ERR_OR_ZERO(join->ib);
}

static void subnet_leave(struct ipoib_join *join)
{
	ib_sa_free_multicast(join->ib);
}

const struct ipoib_fabric_ops ipoib_fabric_ib = {
	.name = "infiniband",
	.has_partitions = true,
	.has_offloads = true,
	.has_lasting_gids = true,
	/* Dirty pages may have to cross this link before any memory is free. */
	.worker_flags = WQ_MEM_RECLAIM,
	.window = WINDOW,
	.id_offset = offsetof(union ib_gid, global.interface_id),
	.default_pkey = subnet_default_pkey,
	.describe = subnet_describe,
	.open = subnet_open,
	.close = subnet_close,
	.locate = subnet_locate,
	.query_path = subnet_query_path,
	.end_query = subnet_end_query,
	.join = subnet_join,
	.leave = subnet_leave,
};
