// SPDX-License-Identifier: GPL-2.0
/* The datagram transport: the card's engine while there is no doubt of it, and otherwise verbs. */
#include <rdma/ib_cache.h>

#include "core/mcast.h"
#include "core/recv.h"

#define GRH_LEN		sizeof(struct ib_grh)
#define MAX_DATAGRAM	4096
#define WATCHDOG_TIME	(3 * HZ)
#define RECEIVE_SGE	DIV_ROUND_UP(GRH_LEN + MAX_DATAGRAM, PAGE_SIZE)

static struct ipoib_link *link_of(struct ipoib_qp *qp)
{
	return container_of(qp, struct ipoib_link, ud.qp);
}

static void ud_receive(struct ipoib_qp *qp, struct sk_buff *skb, const struct ib_wc *wc,
		       const union rdma_network_hdr *grh)
{
	struct ipoib_link *link = link_of(qp);
	struct ipoib_rx_cb *rx = &ipoib_cb(skb)->rx;
	union ib_gid to;

	rx->from.qpn = wc->src_qp;
	link->iface->fabric.ops->describe(rx, &to, &link->local, wc, grh);
	if (unlikely(rx->multicast))
		ipoib_group_heard(link, &to);
	if (link->ud.rx_csum && wc->wc_flags & IB_WC_IP_CSUM_OK &&
	    link->port->dev->features & NETIF_F_RXCSUM)
		skb->ip_summed = CHECKSUM_UNNECESSARY;
	ipoib_count(link->port, rx_ud_packets);
	ipoib_recv(link, skb);
}

static void ud_failed(struct ipoib_qp *qp)
{
	ipoib_iface_kick(link_of(qp)->iface, IPOIB_IFACE_LOOK);
}

static bool ud_send_failed(struct ipoib_qp *qp, enum ib_wc_status status)
{
	if (!READ_ONCE(qp->closed)) {
		WRITE_ONCE(link_of(qp)->ud.send_failed, true);
		ud_failed(qp);
	}
	return true;
}

static const struct ipoib_qp_ops ud_ops = {
	.receive = ud_receive,
	.send_failed = ud_send_failed,
	.failed = ud_failed,
};

void ipoib_ud_init(struct ipoib_link *link)
{
	ipoib_qp_init(&link->ud.qp, link->port, &ud_ops);
}

/* Before the link first starts. */
void ipoib_ud_use_engine(struct ipoib_link *link, struct ipoib_engine *engine)
{
	link->ud.engine = engine;
	link->ud.by_engine = true;
	link->ud.engine_state = IPOIB_ENGINE_IN_USE;
}

/* 0 while it has no QP. */
u32 ipoib_ud_qpn(const struct ipoib_link *link)
{
	if (link->ud.by_engine)
		return link->ud.engine->qpn;
	return link->ud.qp.ib ? link->ud.qp.ib->qp_num : 0;
}

/* What a receive ring of @size takes. */
u64 ipoib_ud_pages(unsigned int size)
{
	return ipoib_rq_pages(size, GRH_LEN + MAX_DATAGRAM);
}

/* Makes the QP, unless the one that we have is right. */
int ipoib_ud_create(struct ipoib_link *link)
{
	struct ipoib_port *port = link->port;
	struct ipoib_queue *queue = &port->queues[link->id % ipoib_setting(port, queues)];
	const struct ib_device_attr *caps = &port->ibdev->attrs;
	struct ib_qp_init_attr attr = {
		.qp_type = IB_QPT_UD,
		.cap.max_send_wr = ipoib_setting(port, tx_ring),
		.cap.max_recv_wr = ipoib_setting(port, ud_ring),
		.cap.max_recv_sge = RECEIVE_SGE,
	};
	struct ipoib_ud *ud = &link->ud;

	if (ud->qp.ib && ud->qp.queue == queue && ud->tx_ring == attr.cap.max_send_wr &&
	    ud->rx_ring == attr.cap.max_recv_wr)
		return 0;
	ipoib_qp_destroy(&ud->qp);

	ud->tx_ring = attr.cap.max_send_wr;
	ud->rx_ring = attr.cap.max_recv_wr;

	ud->rx_csum = link->iface->fabric.ops->has_offloads &&
		      caps->device_cap_flags & IB_DEVICE_UD_IP_CSUM;

	/* mlx5 silently ignores a request for a checksum unless the QP can also segment. */
	ud->tx_offloads = ud->rx_csum && caps->kernel_cap_flags & IBK_UD_TSO;
	if (ud->tx_offloads)
		attr.create_flags |= IB_QP_CREATE_IPOIB_UD_LSO;

	/* Or our own multicast would take the buffers that others' packets need. */
	if (caps->kernel_cap_flags & IBK_BLOCK_MULTICAST_LOOPBACK)
		attr.create_flags |= IB_QP_CREATE_BLOCK_MULTICAST_LOOPBACK;

	ud->qp.queue = queue;
	return ipoib_qp_create(&ud->qp, &attr, ud->rx_ring);
}

static int ud_modify(struct ipoib_link *link, enum ib_qp_state state, int mask)
{
	struct ib_qp_attr attr = {
		.qp_state = state,
		.port_num = link->port->num,
		.pkey_index = link->local.pkey_index,
		.qkey = link->ud.qp.qkey,
	};

	return ib_modify_qp(link->ud.qp.ib, &attr, IB_QP_STATE | mask);
}

static int ud_start_receiving(struct ipoib_link *link)
{
	struct ipoib_qp *qp = &link->ud.qp;

	qp->rq = ipoib_rq_create(link->port, link->ud.rx_ring, GRH_LEN, MAX_DATAGRAM);
	if (!qp->rq)
		return -ENOMEM;
	qp->rq->qp = qp->ib;

	return ud_modify(link, IB_QPS_INIT, IB_QP_PORT | IB_QP_PKEY_INDEX | IB_QP_QKEY) ?:
	       ipoib_rq_post(qp->rq) ?: ud_modify(link, IB_QPS_RTR, 0);
}

static int ud_start(struct ipoib_link *link)
{
	struct ipoib_ud *ud = &link->ud;
	struct ipoib_qp *qp = &ud->qp;
	int err;

	err = ipoib_ud_create(link);
	if (err)
		return err;
	WRITE_ONCE(qp->closed, false);
	WRITE_ONCE(qp->failed, false);

	err = ipoib_sq_alloc(&qp->sq, ud->tx_ring, ud->tx_ring) ?: ud_start_receiving(link) ?:
	      ud_modify(link, IB_QPS_RTS, IB_QP_SQ_PSN);
	if (err)
		return err;

	ipoib_queue_attach(qp);
	ipoib_sq_open(&qp->sq);
	return 0;
}

/* The link's next start takes verbs, and so another QPN. */
static void give_up_engine(struct ipoib_link *link, enum ipoib_engine_state why)
{
	static const char *const words[] = {
		[IPOIB_ENGINE_FAILED] = "has failed",
		[IPOIB_ENGINE_OTHER_QKEY] = "cannot use this partition's Q_Key",
		[IPOIB_ENGINE_NO_ECHO] = "lost a test datagram",
	};

	netdev_warn(link->port->dev, "the card's datagram engine %s; using verbs\n", words[why]);
	WRITE_ONCE(link->ud.engine_state, why);
}

static bool start_engine(struct ipoib_link *link)
{
	const struct ipoib_local *local = &link->local;
	struct ipoib_ud *ud = &link->ud;
	union ib_gid broadcast;

	if (ud->engine_state != IPOIB_ENGINE_IN_USE)
		return false;

	ipoib_broadcast_mgid(&broadcast, local->pkey);
	if (ipoib_engine_start(ud->engine, local->pkey_index, &local->addr.gid, &broadcast)) {
		give_up_engine(link, IPOIB_ENGINE_FAILED);
		return false;
	}
	/* These may be left from a spell on verbs. */
	WRITE_ONCE(ud->qp.failed, false);
	WRITE_ONCE(ud->send_failed, false);
	return true;
}

/* After a failure too, the caller calls ipoib_ud_stop(). */
int ipoib_ud_start(struct ipoib_link *link)
{
	bool reused = link->ud.qp.ib;
	int err;

	WRITE_ONCE(link->ud.by_engine, start_engine(link));
	if (link->ud.by_engine)
		return 0;

	err = ud_start(link);
	if (!err || !reused)
		return err;

	/* irdma accepts a reset, but cannot start the QP again. Stopping now destroys it. */
	ipoib_ud_stop(link);
	return ud_start(link);
}

/*
 * The card drops a datagram from itself that has a GRH, and a limited member of a partition
 * cannot reach itself. There we must trust the engine, as stock does.
 */
static int prove_engine(struct ipoib_link *link)
{
	struct rdma_ah_attr to_self = { .type = RDMA_AH_ATTR_TYPE_IB };
	struct ipoib_port *port = link->port;
	u16 pkey;

	if (link->ud.engine_proven || rdma_is_grh_required(port->ibdev, port->num) ||
	    ib_get_cached_pkey(port->ibdev, port->num, link->local.pkey_index, &pkey) ||
	    !(pkey & IPOIB_PKEY_FULL))
		return 0;

	rdma_ah_set_port_num(&to_self, port->num);
	rdma_ah_set_dlid(&to_self, link->local.lid);
	rdma_ah_set_sl(&to_self, link->attr.sl);
	link->ud.engine_proven = !ipoib_engine_echo(link->ud.engine, &to_self);
	return link->ud.engine_proven ? 0 : -ETIMEDOUT;
}

/* The link has joined its broadcast group. With -EAGAIN it is about to restart, on verbs. */
int ipoib_ud_adopt(struct ipoib_link *link)
{
	struct ipoib_ud *ud = &link->ud;

	if (!ud->by_engine)
		return ipoib_qp_set_qkey(&ud->qp, link->attr.qkey);

	if (link->attr.qkey != IPOIB_ENGINE_QKEY)
		give_up_engine(link, IPOIB_ENGINE_OTHER_QKEY);
	else if (ipoib_engine_raise_mtu(ud->engine, link->max_datagram - IPOIB_ENCAP_LEN))
		give_up_engine(link, IPOIB_ENGINE_FAILED);
	else if (prove_engine(link))
		give_up_engine(link, IPOIB_ENGINE_NO_ECHO);
	else
		return 0;

	link->restart = true;
	ipoib_iface_kick(link->iface, IPOIB_IFACE_LOOK);
	return -EAGAIN;
}

/* Returns whether it is stuck, and must start again. */
bool ipoib_ud_tick(struct ipoib_link *link)
{
	struct ipoib_ud *ud = &link->ud;

	if (ud->by_engine)
		return ipoib_engine_tick(ud->engine) ||
		       ipoib_engine_stalled(ud->engine, WATCHDOG_TIME);
	ipoib_qp_tick(&ud->qp);
	return ipoib_sq_stalled(&ud->qp.sq, WATCHDOG_TIME);
}

/* A failed send stops only the QP's sending half, which can simply be started again. */
void ipoib_ud_resume(struct ipoib_link *link)
{
	struct ipoib_qp *qp = &link->ud.qp;
	struct ib_qp_init_attr init;
	struct ib_qp_attr attr;

	if (!READ_ONCE(link->ud.send_failed))
		return;

	/* A send that fails after the query below must be noticed again. */
	smp_store_mb(link->ud.send_failed, false);
	if (ib_query_qp(qp->ib, &attr, IB_QP_STATE, &init) ||
	    (attr.qp_state != IB_QPS_RTS &&
	     (attr.qp_state != IB_QPS_SQE || ud_modify(link, IB_QPS_RTS, 0))))
		ipoib_qp_fail(qp);
}

/* Stops the QP ahead of ipoib_ud_stop(). Groups may still be attached. */
void ipoib_ud_halt(struct ipoib_link *link)
{
	if (link->ud.qp.attached)
		link->ud.reusable = ipoib_qp_reset(&link->ud.qp);
}

/* No group may be attached. */
void ipoib_ud_stop(struct ipoib_link *link)
{
	struct ipoib_qp *qp = &link->ud.qp;

	if (link->ud.by_engine) {
		ipoib_engine_stop(link->ud.engine);
		return;
	}

	ipoib_ud_halt(link);
	if (!link->ud.reusable)
		ipoib_qp_destroy(qp);
	link->ud.reusable = false;

	ipoib_sq_free(&qp->sq);
	if (qp->rq)
		ipoib_rq_destroy(qp->rq);
	qp->rq = NULL;
}
