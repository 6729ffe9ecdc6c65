// SPDX-License-Identifier: GPL-2.0
/*
 * Opens, accepts and closes connections. The handlers that ib_cm calls only
 * record an event, so the worker can always wait for them.
 *
 * On a real adapter a QP takes milliseconds to make or to destroy. So requests and
 * closed connections wait in a backlog, of which the worker takes one step at a
 * time. All its other work, such as a reply or a link's start, gets in between.
 */
#include <linux/jhash.h>

#include "core/bond.h"
#include "core/handshake.h"
#include "core/pool.h"
#include "core/recv.h"
#include "ipoib_trace.h"
#include "verbs/qp.h"

#define MIN_EXT_MESSAGE		2048
#define FENCE_LEN		(IPOIB_ENCAP_LEN + sizeof(struct ipoib_ext_fence))

#define DRAIN_POLL		msecs_to_jiffies(10)

static_assert(IPOIB_CM_DATA_LEN + sizeof(struct ipoib_rail_ticket) <= IB_CM_REQ_PRIVATE_DATA_SIZE);

struct ipoib_conns {
	struct ipoib_table table;
	spinlock_t lock;		/* changes to it, since ib_cm's handler adds too */
	atomic_t count[2];		/* by direction; 1 is outbound */
	unsigned int closing[2];	/* of those */
	struct list_head to_accept;
	struct list_head to_flush;
	struct ipoib_work backlog;
	struct ib_cm_id *listener;
	void (*accepted)(struct ipoib_conn *conn);
};

enum {
	EVENT_REQ,
	EVENT_REP,
	EVENT_RTU,
	EVENT_DREQ,
	EVENT_NO_BUFFER,
	EVENT_FAILURE,
	EVENT_LANE_MESSAGE,
};

static const char *const state_names[] = {
	[IPOIB_CONN_CONNECTING] = "connecting",
	[IPOIB_CONN_ESTABLISHED] = "established",
	[IPOIB_CONN_CLOSING] = "closing",
};

static void conn_notify(struct ipoib_conn *conn, enum ipoib_event event)
{
	struct ipoib_port *port = conn->qp.port;

	trace_ipoib_conn_state(port->dev, conn->peer.gid.raw, conn->peer.qpn, conn->outbound,
			       event == IPOIB_EVENT_DEL ? "closed" : state_names[conn->state]);
	ipoib_datapath_enter();
	conn->link->iface->notify(conn->link, IPOIB_CMD_CONN_GET, event, conn);
	ipoib_datapath_exit();
}

static void conn_set_state(struct ipoib_conn *conn, enum ipoib_conn_state state)
{
	if (WARN_ON_ONCE(state <= conn->state))
		return;

	ipoib_pool_update(conn, state);
	WRITE_ONCE(conn->state, state);
	conn_notify(conn, IPOIB_EVENT_CHANGE);
	if (conn->changed)
		conn->changed(conn);
}

static void conn_post_event(struct ipoib_conn *conn, unsigned int event)
{
	/* What came with the message is visible before the bit is. */
	smp_mb__before_atomic();
	set_bit(event, &conn->events);
	ipoib_work_now(&conn->work);
}

/* Sends a message of the driver's own. Returns false if it, or another meanwhile, was dropped. */
static bool send_message(struct ipoib_conn *conn, const void *message, size_t len)
{
	struct sk_buff *skb = alloc_skb(len, GFP_ATOMIC | __GFP_NOWARN);
	u64 drops = READ_ONCE(conn->qp.sq.drops);

	if (!skb)
		return false;
	skb_put_data(skb, message, len);
	ipoib_cb(skb)->tx.proto = htons(IPOIB_EXT_ETHERTYPE);
	ipoib_cb(skb)->tx.parts = 1;
	ipoib_cb(skb)->tx.admitted = conn->outbound;
	ipoib_sq_send(&conn->qp.sq, skb);
	return drops == READ_ONCE(conn->qp.sq.drops);
}

void ipoib_cm_send_fence(struct ipoib_conn *conn, u8 lane, u8 serial)
{
	struct ipoib_ext_fence fence = { { IPOIB_EXT_VERSION, IPOIB_EXT_FENCE }, lane, serial };

	send_message(conn, &fence, sizeof(fence));
}

/* If @conn is a bonded peer's first connection, tells it of any change to our backup ports. */
void ipoib_cm_name_rails(struct ipoib_conn *conn)
{
	struct ipoib_ext_rails rails;
	u32 hash;

	if (!conn->bonded || conn->outbound || conn->lane || conn->state != IPOIB_CONN_ESTABLISHED)
		return;
	/* A send would fail, and end a connection that is kept for the port's return. */
	if (!ipoib_link_is_up(conn->link))
		return;

	ipoib_bond_name_rails(conn->link, &conn->peer, &rails);
	hash = jhash(&rails, sizeof(rails), 0) | 1;
	if (hash == conn->rails_hash)
		return;
	ipoib_datapath_enter();
	conn->rails_hash = send_message(conn, &rails, sizeof(rails)) ? hash : 0;
	ipoib_datapath_exit();
}

static void keep_fence(struct ipoib_conn *conn, const struct ipoib_ext_fence *fence)
{
	WRITE_ONCE(conn->fence_serials[fence->lane], fence->serial);
	/* Whoever takes the bit, which is fully ordered, then sees this serial or a later one. */
	smp_mb__before_atomic();
	set_bit(fence->lane, conn->fences);
}

/* Without the memory, the rails stay as they were until the peer's next change. */
static void keep_rails(struct ipoib_conn *conn, const struct ipoib_ext_rails *rails)
{
	struct ipoib_ext_rails *copy = kmemdup(rails, sizeof(*rails), GFP_ATOMIC | __GFP_NOWARN);

	if (copy)
		kfree(xchg(&conn->rails_named, copy));
}

/* Returns whether @skb is a fence, the answer to one, or the peer's rails. */
static noinline bool take_lane_message(struct ipoib_conn *conn, const struct sk_buff *skb)
{
	unsigned int len = skb->len - IPOIB_ENCAP_LEN;
	union {
		struct ipoib_ext_fence fence;
		struct ipoib_ext_rails rails;
	} message;

	if (!skb->len && conn->outbound && conn->lane && !conn->bonded) {
		ipoib_sq_release(&conn->qp.sq);
		return true;
	}
	if (skb->len < FENCE_LEN || ipoib_message_type(skb) != htons(IPOIB_EXT_ETHERTYPE))
		return false;

	skb_copy_bits(skb, IPOIB_ENCAP_LEN, &message, min_t(size_t, len, sizeof(message)));
	if (!ipoib_ext_check_fence(&message.fence, len))
		keep_fence(conn, &message.fence);
	else if (!conn->lane && !ipoib_ext_check_rails(&message.rails, len))
		keep_rails(conn, &message.rails);
	else
		return false;
	conn_post_event(conn, EVENT_LANE_MESSAGE);
	return true;
}

/* A rail's packet reaches Linux as the active port's, which may have fewer queues. */
static void receive_on_rail(struct ipoib_conn *conn, struct sk_buff *skb)
{
	if (unlikely(conn->outbound)) {
		ipoib_drop(conn->qp.port, skb, rx_drop_unsupported);
		return;
	}
	/* The home may have moved to another partition, and our worker not have heard yet. */
	if (unlikely(!ipoib_link_is_up(conn->home) ||
		     conn->home->local.pkey != conn->link->local.pkey)) {
		ipoib_drop(conn->qp.port, skb, rx_drop_link_down);
		return;
	}
	skb->dev = conn->home->port->dev;
	skb_record_rx_queue(skb, conn->qp.queue->index % ipoib_setting(conn->home->port, queues));
	ipoib_count(conn->home->port, rx_rc_packets);
	ipoib_recv(conn->home, skb);
}

static void conn_receive(struct ipoib_qp *qp, struct sk_buff *skb, const struct ib_wc *wc,
			 const union rdma_network_hdr *grh)
{
	struct ipoib_conn *conn = container_of(qp, struct ipoib_conn, qp);
	struct ipoib_rx_cb *rx = &ipoib_cb(skb)->rx;

	rx->from = conn->origin;
	rx->has_gid = true;
	rx->follows = conn->rx_packets && !ipoib_older(&conn->used, 0);
	conn->rx_packets++;
	conn->rx_bytes += wc->byte_len;
	ipoib_touch(&conn->used);

	if (unlikely(skb->len <= FENCE_LEN || (conn->outbound && conn->bonded)) &&
	    take_lane_message(conn, skb)) {
		ipoib_count(qp->port, rx_rc_packets);
		consume_skb(skb);
	} else if (ipoib_conn_rail(conn)) {
		receive_on_rail(conn, skb);
	} else {
		ipoib_count(qp->port, rx_rc_packets);
		ipoib_recv(conn->link, skb);
	}
}

static bool conn_send_failed(struct ipoib_qp *qp, enum ib_wc_status status)
{
	struct ipoib_conn *conn = container_of(qp, struct ipoib_conn, qp);

	if (status == IB_WC_RNR_RETRY_EXC_ERR)
		conn_post_event(conn, EVENT_NO_BUFFER);
	else if (status == IB_WC_RETRY_EXC_ERR)
		WRITE_ONCE(conn->timed_out, true);
	return false;
}

static void conn_qp_failed(struct ipoib_qp *qp)
{
	conn_post_event(container_of(qp, struct ipoib_conn, qp), EVENT_FAILURE);
}

static const struct ipoib_qp_ops conn_qp_ops = {
	.receive = conn_receive,
	.send_failed = conn_send_failed,
	.failed = conn_qp_failed,
};

static int conn_event(struct ib_cm_id *id, const struct ib_cm_event *event)
{
	struct ipoib_conn *conn = id->context;

	switch (event->event) {
	case IB_CM_REP_RECEIVED:
		if (ipoib_cm_data_parse(&conn->remote, event->private_data,
					IB_CM_REP_PRIVATE_DATA_SIZE))
			conn_post_event(conn, EVENT_FAILURE);
		else
			conn_post_event(conn, EVENT_REP);
		break;
	case IB_CM_RTU_RECEIVED:
		conn_post_event(conn, EVENT_RTU);
		break;
	case IB_CM_DREQ_RECEIVED:
		conn_post_event(conn, EVENT_DREQ);
		break;
	case IB_CM_REQ_ERROR:
	case IB_CM_REP_ERROR:
	case IB_CM_REJ_RECEIVED:
		conn_post_event(conn, EVENT_FAILURE);
		break;
	default:
		break;
	}
	return 0;
}

static unsigned int conn_remote_limit(const struct ipoib_conn *conn)
{
	if (conn->extended)
		return min_t(u32, conn->remote.ext_max_message, IPOIB_EXT_MAX_MESSAGE);
	return min_t(u32, conn->remote.max_message, IPOIB_MAX_MTU + IPOIB_ENCAP_LEN);
}

/* Returns false if all the others are more useful than @conn would be. */
static bool make_room_inbound(struct ipoib_conn *conn)
{
	struct ipoib_conn *victim = ipoib_pool_superseded(conn);

	if (victim)
		ipoib_cm_close(victim);

	victim = ipoib_pool_victim_in(conn);
	if (!IS_ERR_OR_NULL(victim)) {
		ipoib_count(conn->qp.port, conn_evicted);
		ipoib_cm_close(victim);
	}
	return !IS_ERR(victim);
}

static bool make_room_outbound(struct ipoib_link *link, u32 load)
{
	struct ipoib_conn *victim = ipoib_pool_victim_out(link, load);

	if (!IS_ERR_OR_NULL(victim)) {
		ipoib_count(link->port, conn_evicted);
		ipoib_sq_catch_up(&victim->qp.sq);
		ipoib_cm_close(victim);
	}
	return !IS_ERR(victim);
}

/* The token differs for each peer, so their rails start on different queues. */
static void set_lane_queue(struct ipoib_conn *conn, unsigned int first_queue)
{
	if (ipoib_conn_rail(conn))
		first_queue = conn->ticket.token[0];
	WRITE_ONCE(conn->qp.queue,
		   ipoib_queue_after(conn->qp.port->queues, first_queue + ipoib_conn_lane(conn)));
}

/* Only a peer that has been given the token on its first connection can open a rail. */
static bool admit_rail(struct ipoib_conn *conn)
{
	struct ipoib_link *home = NULL;
	struct ipoib_addr origin;

	if (conn->bonded && conn->lane < IPOIB_LANE_NUMBERS &&
	    ipoib_addr_from_wire(&origin, &conn->ticket.origin))
		home = ipoib_bond_admit(conn->link, &origin, conn->ticket.token);
	if (!home)
		return false;

	conn->home = home;
	conn->home_ifindex = home->port->dev->ifindex;
	conn->origin = origin;
	set_lane_queue(conn, 0);
	return true;
}

static bool admit_lane(struct ipoib_conn *conn)
{
	struct ipoib_conn *first = ipoib_pool_lane(conn->link, &conn->peer, false, 0);

	if (!first || !conn->offered || conn->lane >= ipoib_max_lanes(conn->qp.port))
		return false;
	set_lane_queue(conn, first->qp.queue->index);
	return true;
}

/* A lane is optional, so it evicts nothing but an earlier connection for the same lane. */
static bool make_room_for_lane(struct ipoib_conn *conn)
{
	struct ipoib_conn *former = ipoib_pool_lane(conn->link, &conn->peer, false, conn->lane);

	if (!(ipoib_conn_rail(conn) ? admit_rail(conn) : admit_lane(conn)))
		return false;
	if (former)
		ipoib_cm_close(former);
	return ipoib_pool_has_room_for_lane(conn->link, false);
}

static bool offers_bonding(const struct ipoib_conn *conn)
{
	return conn->offered && ipoib_is_bonded(conn->link->iface);
}

static int conn_accept(struct ipoib_conn *conn)
{
	struct ipoib_port *port = conn->qp.port;

	conn->extended = ipoib_conn_offers_frames(conn) &&
			 conn->remote.ext_max_message >= MIN_EXT_MESSAGE;
	conn->bonded = offers_bonding(conn) && conn->remote.abilities & IPOIB_CM_BONDED;
	conn->max_message = min(conn_remote_limit(conn), ipoib_rc_max_message(port));
	ipoib_touch(&conn->used);
	conn_notify(conn, IPOIB_EVENT_NEW);
	if (!(conn->lane ? make_room_for_lane(conn) : make_room_inbound(conn))) {
		ipoib_count(port, conn_refused);
		ipoib_cm_close(conn);
		return 0;
	}
	return ipoib_pool_enter(conn) ?: ipoib_handshake_reply(conn);
}

static int conn_establish(struct ipoib_conn *conn)
{
	bool agrees = conn->remote.ext_max_message >= MIN_EXT_MESSAGE;
	bool bonded = conn->remote.abilities & IPOIB_CM_BONDED;
	int err;

	/* A flow must be able to change lanes, whatever its packets are like. */
	if (conn->lane && (!conn->remote.lanes || (conn->extended && !agrees) ||
			   (conn->bonded && !bonded) ||
			   conn_remote_limit(conn) < conn->max_message))
		return -EPROTO;
	conn->bonded &= bonded;
	conn->extended &= agrees;
	conn->max_message = conn_remote_limit(conn);
	if (conn->offered && !conn->extended)
		conn->max_packet = conn->remote.packet_max_message;

	err = ipoib_handshake_confirm(conn);
	if (err)
		return err;

	/* A flow may be under way, and must not overtake its own datagrams. */
	ipoib_sq_collect(&conn->qp.sq);
	ipoib_count(conn->qp.port, conn_opened);
	conn->opened = jiffies;
	conn_set_state(conn, IPOIB_CONN_ESTABLISHED);
	/* A lane waits for the answer to its fence. */
	if (conn->lane)
		return 0;
	ipoib_sq_catch_up(&conn->link->ud.qp.sq);
	ipoib_sq_open(&conn->qp.sq);
	return 0;
}

/* The connection is freed later, once its QP has drained. */
void ipoib_cm_close(struct ipoib_conn *conn)
{
	struct ipoib_conns *conns = conn->link->conns;

	if (conn->state == IPOIB_CONN_CLOSING)
		return;

	WRITE_ONCE(conns->closing[conn->outbound], conns->closing[conn->outbound] + 1);
	conn_set_state(conn, IPOIB_CONN_CLOSING);
	conn->changed = NULL;
	conn->answered = NULL;

	ipoib_handshake_end(conn);
	ipoib_qp_close(&conn->qp);

	/* A failed QP must not linger, and sockets wait for the packets that a QP holds. */
	list_del_init(&conn->waiting);
	if (!conn->qp.cq)
		ipoib_work_now(&conn->work);
	else if (READ_ONCE(conn->qp.failed) || READ_ONCE(conn->qp.sq.awaited))
		list_add(&conn->waiting, &conns->to_flush);
	else
		list_add_tail(&conn->waiting, &conns->to_flush);
	ipoib_work_after(&conns->backlog, 0);
}

void ipoib_cm_fail(struct ipoib_conn *conn)
{
	ipoib_count(conn->qp.port, conn_failed);
	conn->broken = true;
	ipoib_cm_close(conn);
}

static void conn_free(struct ipoib_conn *conn)
{
	struct ipoib_conns *conns = conn->link->conns;

	conn_notify(conn, IPOIB_EVENT_DEL);
	ipoib_rc_destroy(&conn->qp);
	kfree(conn->rails_named);
	if (!conn->outbound && conn->home != conn->link) {
		/* GRO may still have packets that name the active port's device. */
		ipoib_queue_sync(conn->qp.queue);
		dev_put(conn->home->port->dev);
	}

	spin_lock(&conns->lock);
	ipoib_table_unlink(&conns->table, &conn->entry);
	spin_unlock(&conns->lock);
	list_del(&conn->waiting);
	atomic_dec(&conns->count[conn->outbound]);
	WRITE_ONCE(conns->closing[conn->outbound], conns->closing[conn->outbound] - 1);

	/* Nothing can queue it any more, and it is running only if we are it. */
	ipoib_work_cancel(&conn->work);
	kfree_rcu(conn, entry.rcu);
}

/* It has been flushed. */
static void conn_finish(struct ipoib_conn *conn)
{
	if (ipoib_qp_draining(&conn->qp))
		ipoib_work_after(&conn->work, DRAIN_POLL);
	else
		conn_free(conn);
}

static struct ipoib_conn *take_waiting(struct list_head *list)
{
	struct ipoib_conn *conn = list_first_entry_or_null(list, struct ipoib_conn, waiting);

	if (conn)
		list_del_init(&conn->waiting);
	return conn;
}

static void backlog_work(struct ipoib_work *work)
{
	struct ipoib_conns *conns = container_of(work, struct ipoib_conns, backlog);
	struct ipoib_conn *conn;

	conn = take_waiting(&conns->to_flush);
	if (conn) {
		ipoib_qp_flush(&conn->qp);
		conn_finish(conn);
	}

	conn = take_waiting(&conns->to_accept);
	if (conn && conn_accept(conn))
		ipoib_cm_fail(conn);

	if (!list_empty(&conns->to_flush) || !list_empty(&conns->to_accept))
		ipoib_work_after(work, 0);
}

/* Toward a peer that is not bonded, the answer is an empty message on the lane itself. */
static void answer_on_lane(struct ipoib_conn *first, unsigned int lane)
{
	struct ipoib_conn *conn = ipoib_pool_lane(first->link, &first->peer, false, lane);

	if (!lane || !conn || conn == first || conn->bonded || conn->fence_acked)
		return;
	conn->fence_acked = true;
	ipoib_queue_sync(first->qp.queue);
	if (ipoib_rc_ack_fence(&conn->qp))
		ipoib_cm_fail(conn);
}

/* Once the stack has had all that came before a fence, its lane may start. */
static void answer_fences(struct ipoib_conn *conn)
{
	DECLARE_BITMAP(fences, IPOIB_LANE_NUMBERS);
	u8 serials[IPOIB_LANE_NUMBERS];
	unsigned int i;

	if (conn->state == IPOIB_CONN_CLOSING)
		return;
	for (i = 0; i < ARRAY_SIZE(fences); i++)
		fences[i] = xchg(&conn->fences[i], 0);

	if (!conn->bonded) {
		for_each_set_bit(i, fences, IPOIB_MAX_LANES)
			answer_on_lane(conn, i);
		return;
	}

	/* A peer that takes no answers must not make us keep them. It repeats its fences. */
	if (!skb_queue_empty_lockless(&conn->qp.sq.backlog))
		return;
	for_each_set_bit(i, fences, IPOIB_LANE_NUMBERS)
		serials[i] = READ_ONCE(conn->fence_serials[i]);
	ipoib_queue_sync(conn->qp.queue);
	ipoib_datapath_enter();
	for_each_set_bit(i, fences, IPOIB_LANE_NUMBERS)
		ipoib_cm_send_fence(conn, i, serials[i]);
	ipoib_datapath_exit();
}

static void conn_work(struct ipoib_work *work)
{
	struct ipoib_conn *conn = container_of(work, struct ipoib_conn, work);
	unsigned long events = xchg(&conn->events, 0);
	int err = 0;

	if (events & BIT(EVENT_LANE_MESSAGE) && !conn->outbound)
		answer_fences(conn);
	else if (events & BIT(EVENT_LANE_MESSAGE) && conn->answered)
		conn->answered(conn);

	if (conn->state == IPOIB_CONN_CLOSING) {
		if (list_empty(&conn->waiting))
			conn_finish(conn);
	} else if (events & BIT(EVENT_DREQ)) {
		ipoib_cm_close(conn);
	} else if (events & BIT(EVENT_NO_BUFFER)) {
		/* Neither the peer nor the path is at fault. */
		conn->congested = true;
		ipoib_count(conn->qp.port, conn_congested);
		ipoib_cm_close(conn);
	} else if (events & BIT(EVENT_FAILURE)) {
		err = -ECONNRESET;
	} else if (events & BIT(EVENT_REQ)) {
		list_add_tail(&conn->waiting, &conn->link->conns->to_accept);
		ipoib_work_after(&conn->link->conns->backlog, 0);
	} else if (events & BIT(EVENT_REP)) {
		err = conn_establish(conn);
	} else if (events & BIT(EVENT_RTU)) {
		ipoib_count(conn->qp.port, conn_accepted);
		conn->link->conns->accepted(conn);
		conn_set_state(conn, IPOIB_CONN_ESTABLISHED);
		ipoib_cm_name_rails(conn);
	}

	if (err)
		ipoib_cm_fail(conn);
}

/* It is counted, but others cannot find it before conn_publish(). */
static struct ipoib_conn *conn_alloc(struct ipoib_link *link, const struct ipoib_addr *peer,
				     const struct in6_addr *ip, bool outbound)
{
	unsigned int closing = READ_ONCE(link->conns->closing[outbound]);
	unsigned int limit = ipoib_pool_ceiling(link, outbound, closing);
	struct ipoib_conn *conn = NULL;

	if (atomic_inc_return(&link->conns->count[outbound]) <= limit)
		conn = kzalloc(sizeof(*conn), GFP_NOIO);
	if (!conn) {
		atomic_dec(&link->conns->count[outbound]);
		ipoib_count(link->port, conn_refused);
		return NULL;
	}

	ipoib_qp_init(&conn->qp, link->port, &conn_qp_ops);
	ipoib_work_init(&conn->work, link->port->wq, conn_work);
	INIT_LIST_HEAD(&conn->waiting);
	conn->link = link;
	conn->home = link;
	conn->home_ifindex = link->port->dev->ifindex;
	conn->peer = *peer;
	conn->origin = *peer;
	conn->ip = *ip;
	conn->outbound = outbound;
	conn->offered = ipoib_setting(link->iface, extension);
	conn->used = jiffies;
	return conn;
}

/* If this fails, @conn is freed. */
static int conn_publish(struct ipoib_conn *conn)
{
	struct ipoib_conns *conns = conn->link->conns;
	int err;

	spin_lock(&conns->lock);
	err = ipoib_table_add(&conns->table, &conn->entry);
	spin_unlock(&conns->lock);
	if (err) {
		atomic_dec(&conns->count[conn->outbound]);
		ipoib_count(conn->qp.port, conn_refused);
		kfree(conn);
	}
	return err;
}

static struct ipoib_conn *conn_start(struct ipoib_conn *conn, struct sa_path_rec *path)
{
	int err = conn_publish(conn);

	if (err)
		return ERR_PTR(err);
	conn_notify(conn, IPOIB_EVENT_NEW);
	err = ipoib_pool_enter(conn) ?: ipoib_handshake_request(conn, path, conn_event);
	if (!err)
		return conn;

	ipoib_cm_fail(conn);
	return ERR_PTR(err);
}

/*
 * For a peer that is sent @load bytes a second. Returns -EBUSY if all the
 * connections are put to better use. On success the caller sets its callback.
 */
struct ipoib_conn *ipoib_cm_connect(struct ipoib_link *link, const struct ipoib_addr *peer,
				    struct sa_path_rec *path, const struct in6_addr *ip,
				    u32 load)
{
	struct ipoib_conn *conn;

	if (!make_room_outbound(link, load)) {
		ipoib_count(link->port, conn_refused);
		return ERR_PTR(-EBUSY);
	}
	conn = conn_alloc(link, peer, ip, true);
	if (!conn)
		return ERR_PTR(-ENOMEM);

	conn->extended = ipoib_conn_offers_frames(conn);
	conn->bonded = offers_bonding(conn);
	ipoib_rate_add(&conn->load, load);
	return conn_start(conn, path);
}

/* For a rail, the caller then fills in the peer's backup port and the token. */
void ipoib_lane_request_init(struct ipoib_lane_request *request, const struct ipoib_conn *first,
			     u8 lane)
{
	*request = (struct ipoib_lane_request) {
		.home = first->link,
		.peer = first->peer,
		.origin = first->peer,
		.ip = first->ip,
		.home_ifindex = first->home_ifindex,
		.max_message = first->max_message,
		.first_queue = first->qp.queue->index,
		.load = ipoib_rate_read(&first->load),
		.lane = lane,
		.extended = first->extended,
		.bonded = first->bonded,
	};
	ipoib_addr_to_wire(&request->ticket.origin, &first->link->local.addr, true);
}

/* Opens a further connection beside a first one. On success the caller sets its callbacks. */
struct ipoib_conn *ipoib_cm_connect_lane(struct ipoib_link *link,
					 const struct ipoib_lane_request *request,
					 struct sa_path_rec *path)
{
	struct ipoib_conn *conn = conn_alloc(link, &request->peer, &request->ip, true);

	if (!conn)
		return ERR_PTR(-ENOMEM);

	conn->home = request->home;
	conn->home_ifindex = request->home_ifindex;
	conn->origin = request->origin;
	conn->ticket = request->ticket;
	conn->offered = true;
	conn->extended = request->extended;
	conn->bonded = request->bonded;
	conn->max_message = request->max_message;
	conn->lane = request->lane;
	ipoib_rate_add(&conn->load, request->load);
	set_lane_queue(conn, request->first_queue);
	return conn_start(conn, path);
}

/* Service IDs belong to the whole adapter, so a REQ may come from any port or partition. */
static bool req_is_for(const struct ipoib_link *link, const struct ib_cm_req_event_param *req)
{
	const struct sa_path_rec *path = req->primary_path;

	if (req->qp_type != IB_QPT_RC || req->port != link->port->num ||
	    !ipoib_gid_equal(&path->sgid, &link->local.addr.gid))
		return false;

	return !link->iface->fabric.ops->has_partitions ||
	       ((req->bth_pkey | IPOIB_PKEY_FULL) == link->local.pkey &&
		(be16_to_cpu(path->pkey) | IPOIB_PKEY_FULL) == link->local.pkey);
}

/* A nonzero return has ib_cm destroy @id. After -ENOMEM it is silent, and the peer retries. */
static int listener_event(struct ib_cm_id *id, const struct ib_cm_event *event)
{
	struct ipoib_link *link = id->context;
	struct ipoib_cm_data remote;
	struct ipoib_conn *conn;
	struct ipoib_addr peer;

	if (event->event != IB_CM_REQ_RECEIVED)
		return 0;

	if (!req_is_for(link, &event->param.req_rcvd) ||
	    ipoib_cm_data_parse(&remote, event->private_data, IB_CM_REQ_PRIVATE_DATA_SIZE)) {
		ipoib_count(link->port, conn_refused);
		return -EINVAL;
	}

	peer.gid = event->param.req_rcvd.primary_path->dgid;
	peer.qpn = remote.qpn;
	conn = conn_alloc(link, &peer, &remote.ip, false);
	if (!conn)
		return -ENOMEM;

	conn->remote = remote;
	conn->lane = remote.lane;
	memcpy(&conn->ticket, event->private_data + IPOIB_CM_DATA_LEN, sizeof(conn->ticket));
	conn->id = id;
	id->context = conn;
	id->cm_handler = conn_event;

	/* The worker may close it from here on, but waits for us before it frees it. */
	if (conn_publish(conn))
		return -ENOMEM;
	conn_post_event(conn, EVENT_REQ);
	return 0;
}

/* A visit may sleep. */
void ipoib_conns_walk(struct ipoib_conns *conns, ipoib_visit_fn *visit)
{
	ipoib_table_walk(&conns->table, NULL, NULL, visit, NULL);
}

/* Those with @peer. */
void ipoib_cm_close_all(struct ipoib_link *link, const struct ipoib_addr *peer)
{
	struct ipoib_conn *conn;

	while ((conn = ipoib_pool_find(link, peer)))
		ipoib_cm_close(conn);
}

struct ipoib_conn *ipoib_conn_next(struct ipoib_link *link, unsigned long *cursor)
{
	return ipoib_table_next(&link->conns->table, cursor);
}

/* Without those that are closed, and only wait to be freed. */
unsigned int ipoib_conns_count(const struct ipoib_link *link)
{
	const struct ipoib_conns *conns = link->conns;
	int all = atomic_read(&conns->count[0]) + atomic_read(&conns->count[1]);

	return max_t(int, all - READ_ONCE(conns->closing[0]) - READ_ONCE(conns->closing[1]), 0);
}

struct ipoib_conns *ipoib_conns_create(struct ipoib_port *port,
				       void (*accepted)(struct ipoib_conn *conn))
{
	struct ipoib_conns *conns = ipoib_table_create(sizeof(*conns), NULL);

	if (conns) {
		conns->table.worker_removes = true;
		spin_lock_init(&conns->lock);
		INIT_LIST_HEAD(&conns->to_accept);
		INIT_LIST_HEAD(&conns->to_flush);
		ipoib_work_init(&conns->backlog, port->wq, backlog_work);
		conns->accepted = accepted;
	}
	return conns;
}

static void flush_one(void *object, void *context)
{
	struct ipoib_conn *conn = object;

	ipoib_qp_flush(&conn->qp);
}

static void free_one(void *conn, void *context)
{
	conn_free(conn);
}

/* The link has stopped. */
void ipoib_conns_destroy(struct ipoib_conns *conns)
{
	/* All drain at the same time. */
	ipoib_conns_walk(conns, flush_one);
	ipoib_conns_walk(conns, free_one);
	ipoib_work_cancel(&conns->backlog);
	ipoib_table_destroy(&conns->table);
}

int ipoib_cm_start(struct ipoib_link *link)
{
	struct ib_cm_id *id;

	id = ib_create_cm_id(link->port->ibdev, listener_event, link);
	if (IS_ERR(id))
		return PTR_ERR(id);

	link->conns->listener = id;
	return ib_cm_listen(id, cpu_to_be64(IPOIB_SERVICE_ID | link->local.addr.qpn));
}

static void pause_one(void *object, void *context)
{
	struct ipoib_conn *conn = object;

	if (conn->outbound || conn->state != IPOIB_CONN_ESTABLISHED)
		ipoib_cm_close(conn);
}

/*
 * Closes all but what peers send on. While the port is down they could not be
 * told, and would go on sending into the void for seconds after it is back.
 */
void ipoib_cm_pause(struct ipoib_link *link)
{
	if (link->conns->listener)
		ib_destroy_cm_id(link->conns->listener);
	link->conns->listener = NULL;
	ipoib_conns_walk(link->conns, pause_one);
}

static void close_one(void *conn, void *context)
{
	ipoib_cm_close(conn);
}

/* The link may start again at once: the QPs are destroyed behind it. */
void ipoib_cm_stop(struct ipoib_link *link)
{
	ipoib_cm_pause(link);
	ipoib_conns_walk(link->conns, close_one);
}
