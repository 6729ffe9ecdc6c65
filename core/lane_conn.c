// SPDX-License-Identifier: GPL-2.0
/*
 * A lane's connection, from the query for its path to its close, and the fences that let it
 * start. It belongs to the worker of the link that it runs on, which for a rail is a backup's.
 */
#include "core/lanes.h"
#include "core/pool.h"

struct ipoib_lane_conn {
	struct ipoib_link *link;
	struct ipoib_lane_request request;
	struct sa_path_rec path;	/* the first connection's; a rail has none at first */
	u16 lid;			/* another of the peer's to try, or 0 */

	/* Under the lock. */
	struct ipoib_lanes *lanes;	/* NULL once they have abandoned it */
	struct list_head node;

	struct ipoib_work work;
	struct ipoib_path_query *query;
	struct ipoib_conn *conn;
};

DEFINE_SPINLOCK(ipoib_lanes_lock);
static LIST_HEAD(all_lane_conns);

/* ---- Fences ---- */

/* @lane is open. It keeps its packets until a fence on the lane @fence_on has been answered. */
void ipoib_lane_hold(struct ipoib_lane *lane, unsigned int fence_on)
{
	ipoib_sq_pause(&rcu_dereference_protected(lane->open, true)->qp.sq);
	ipoib_stamp(&lane->held);
	lane->fenced = jiffies;
	lane->fence_on = fence_on;
	lane->serial++;
}

void ipoib_lane_release(struct ipoib_lane *lane)
{
	if (lane->held)
		ipoib_sq_release(&rcu_dereference_protected(lane->open, true)->qp.sq);
	WRITE_ONCE(lane->held, 0);
}

/* Flows have been led to the held lanes in @numbers. Marks the end of their old ways. */
void ipoib_lanes_fence(struct ipoib_lanes *lanes, const unsigned long *numbers)
{
	struct net_device *dev = lanes->first->qp.port->dev;
	struct ipoib_lane *lane;
	struct ipoib_conn *old;
	unsigned int i;

	if (bitmap_empty(numbers, IPOIB_LANE_NUMBERS))
		return;

	ipoib_datapath_enter();
	/* A sender that has chosen the old way holds one of these until its packet is there. */
	for (i = 0; i < dev->num_tx_queues; i++) {
		__netif_tx_lock(netdev_get_tx_queue(dev, i), smp_processor_id());
		__netif_tx_unlock(netdev_get_tx_queue(dev, i));
	}
	for_each_set_bit(i, numbers, IPOIB_LANE_NUMBERS) {
		lane = ipoib_lane_at(lanes, i);
		old = rcu_dereference(ipoib_lane_at(lanes, lane->fence_on)->open);
		if (old)
			ipoib_cm_send_fence(old, i, old->bonded ? lane->serial : 0);
	}
	ipoib_datapath_exit();
}

/* Starts the lanes whose fences have come back on @conn. */
void ipoib_lanes_take_fences(struct ipoib_lanes *lanes, struct ipoib_conn *conn)
{
	unsigned int i, number;

	for (i = 0; i < lanes->total; i++) {
		number = ipoib_lane_number_at(lanes, i);
		if (test_and_clear_bit(number, conn->fences) &&
		    lanes->lane[i].fence_on == conn->lane &&
		    lanes->lane[i].serial == READ_ONCE(conn->fence_serials[number]))
			ipoib_lane_release(&lanes->lane[i]);
	}
}

/* ---- The link's side ---- */

static void lane_reset(struct ipoib_lane *lane, bool failed)
{
	if (failed)
		ipoib_backoff_fail(&lane->backoff, IPOIB_CONN_RETRY_MIN, IPOIB_CONN_RETRY_MAX);
	ipoib_rate_reset(&lane->load);
	WRITE_ONCE(lane->wanted, false);
}

/* Under the lock. Its flows take another lane at once, and nobody waits for its fences. */
static void detach(struct ipoib_lane_conn *lc, bool failed)
{
	struct ipoib_lanes *lanes = lc->lanes;
	struct ipoib_lane *lane = ipoib_lane_at(lanes, lc->request.lane);
	unsigned int i;

	lc->lanes = NULL;
	lane->conn = NULL;
	lane->ready = NULL;
	WRITE_ONCE(lane->held, 0);
	RCU_INIT_POINTER(lane->open, NULL);
	lane_reset(lane, failed);

	for (i = 0; i < lanes->total; i++)
		if (lanes->lane[i].fence_on == lc->request.lane)
			ipoib_lane_release(&lanes->lane[i]);
}

static void end(struct ipoib_lane_conn *lc, bool failed)
{
	spin_lock_bh(&ipoib_lanes_lock);
	if (lc->lanes)
		detach(lc, failed);
	list_del(&lc->node);
	spin_unlock_bh(&ipoib_lanes_lock);

	ipoib_query_end(&lc->query);
	if (lc->conn) {
		lc->conn->changed = NULL;
		ipoib_cm_close(lc->conn);
	}
	/* Nothing can queue it any more, and it is running only if we are it. */
	ipoib_work_cancel(&lc->work);
	kfree(lc);
}

static void conn_changed(struct ipoib_conn *conn)
{
	struct ipoib_lane_conn *lc = conn->owner;

	if (conn->state == IPOIB_CONN_CLOSING) {
		end(lc, conn->broken);
		return;
	}

	spin_lock_bh(&ipoib_lanes_lock);
	if (lc->lanes) {
		ipoib_lane_at(lc->lanes, conn->lane)->ready = conn;
		ipoib_work_now(&lc->lanes->work);
	}
	spin_unlock_bh(&ipoib_lanes_lock);
}

static void conn_answered(struct ipoib_conn *conn)
{
	struct ipoib_lane_conn *lc = conn->owner;

	spin_lock_bh(&ipoib_lanes_lock);
	if (lc->lanes)
		ipoib_lanes_take_fences(lc->lanes, conn);
	spin_unlock_bh(&ipoib_lanes_lock);
}

static void connect(struct ipoib_lane_conn *lc)
{
	struct ipoib_conn *conn = ipoib_cm_connect_lane(lc->link, &lc->request, &lc->path);

	if (IS_ERR(conn)) {
		end(lc, true);
		return;
	}
	conn->changed = conn_changed;
	conn->answered = conn_answered;
	conn->owner = lc;
	lc->conn = conn;
}

/* A LID that the peer has named is used only if the subnet says that it is the peer's. */
static void path_answered(struct ipoib_path_query *query, int status)
{
	struct ipoib_lane_conn *lc = query->owner;
	bool right = !status && ipoib_gid_equal(&query->path.dgid, &lc->request.peer.gid);

	if (right)
		lc->path = query->path;
	ipoib_query_end(&lc->query);
	if (right || lc->lid)
		connect(lc);
	else
		end(lc, true);
}

static const struct ipoib_query_ops query_ops = { .done = path_answered };

static void ask_for_path(struct ipoib_lane_conn *lc)
{
	lc->query = ipoib_query_create(&lc->link->window, &query_ops, lc);
	if (!lc->query) {
		end(lc, true);
		return;
	}
	lc->query->gid = lc->request.peer.gid;
	lc->query->lid = lc->lid;
	ipoib_request_submit(&lc->query->req, IPOIB_PRIORITY_OTHER_PATH);
}

/* It runs once to start, and again if it is abandoned. */
static void lane_conn_work(struct ipoib_work *work)
{
	struct ipoib_lane_conn *lc = container_of(work, struct ipoib_lane_conn, work);

	if (!READ_ONCE(lc->lanes) || !ipoib_pool_has_room_for_lane(lc->link, true))
		end(lc, true);
	else if (lc->lid || ipoib_rail_of(lc->request.lane))
		ask_for_path(lc);
	else
		connect(lc);
}

static struct ipoib_lane_conn *find_on(const struct ipoib_link *link)
{
	struct ipoib_lane_conn *lc, *found = NULL;

	spin_lock_bh(&ipoib_lanes_lock);
	list_for_each_entry(lc, &all_lane_conns, node) {
		if (lc->link == link) {
			found = lc;
			break;
		}
	}
	spin_unlock_bh(&ipoib_lanes_lock);
	return found;
}

/* @link is down and a grace period has passed, so it is given no more. */
void ipoib_lanes_leave(struct ipoib_link *link)
{
	struct ipoib_lane_conn *lc;

	while ((lc = find_on(link))) {
		end(lc, false);
		cond_resched();
	}
}

/* ---- The lanes' side ---- */

/* The subnet routes by the destination LID, and a port may have several. 0: the first one's. */
static u16 other_lid(struct ipoib_lanes *lanes, unsigned int number)
{
	u32 first = be32_to_cpu(sa_path_get_dlid(&lanes->path));
	u32 mask = BIT(lanes->first->remote.lmc & 7) - 1;

	return number & mask ? (first & ~mask) | ((first + number) & mask) : 0;
}

/* Under RCU too. @link is up, or NULL if the lane cannot be had. */
void ipoib_lane_open(struct ipoib_lanes *lanes, unsigned int number, struct ipoib_link *link)
{
	struct ipoib_lane *lane = ipoib_lane_at(lanes, number);
	unsigned int rail = ipoib_rail_of(number);
	struct ipoib_lane_conn *lc = NULL;

	if (link)
		lc = kzalloc(sizeof(*lc), GFP_ATOMIC | __GFP_NOWARN);
	if (!lc) {
		lane_reset(lane, true);
		return;
	}

	ipoib_lane_request_init(&lc->request, lanes->first, number);
	if (rail) {
		lc->request.peer = lanes->rails->far[rail];
		memcpy(lc->request.ticket.token, lanes->rails->token, IPOIB_TOKEN_LEN);
	} else {
		lc->path = lanes->path;
		lc->lid = other_lid(lanes, number);
	}
	lc->link = link;
	lc->lanes = lanes;
	lane->conn = lc;
	list_add_tail(&lc->node, &all_lane_conns);
	ipoib_work_init(&lc->work, link->port->wq, lane_conn_work);
	ipoib_work_now(&lc->work);
}

/* Whether the connection of @lane, if it has one, is from @link to @far. */
bool ipoib_lane_leads(const struct ipoib_lane *lane, const struct ipoib_link *link,
		      const struct ipoib_addr *far)
{
	return !lane->conn ||
	       (lane->conn->link == link && ipoib_addr_equal(&lane->conn->request.peer, far));
}

/* Its own worker closes the connection soon. */
void ipoib_lane_abandon(struct ipoib_lanes *lanes, unsigned int number)
{
	struct ipoib_lane_conn *lc = ipoib_lane_at(lanes, number)->conn;

	if (!lc)
		return;
	detach(lc, false);
	ipoib_work_now(&lc->work);
}
