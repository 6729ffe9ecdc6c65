// SPDX-License-Identifier: GPL-2.0
/*
 * Lanes: further connections to one of our own nodes, each on a queue of its own at both
 * ends, and between bonded nodes on each rail too. A flow has one lane. Until that is open it
 * takes the lane of the same index on the active port, or else the first connection.
 */
#include "core/lanes.h"

#define EARNING_BYTES	SZ_256K		/* within a second */

/*
 * How long a lane waits for the answer to its fence. Between bonded nodes a fence may follow a
 * full queue, and is repeated meanwhile. That also shows whether its connection is dead.
 */
#define FENCE_TIME		HZ
#define BONDED_FENCE_TIME	(5 * HZ)
#define FENCE_REPEAT		(HZ / 4)

#define ONE_SECOND	IPOIB_LANE_NUMBERS	/* in a flow's entry */

/* Longer than a packet can stay in a connection, so after it a flow is free to move. */
#define FLOW_IDLE	(8 * ONE_SECOND)

static unsigned int flow_of(struct sk_buff *skb)
{
	return hash_32(skb_get_hash(skb), IPOIB_FLOW_BITS);
}

/* New flows take turns, since a hash alone would leave some lanes and rails empty. */
static noinline unsigned int next_lane(struct ipoib_lanes *lanes)
{
	unsigned long rails = lanes->rails ? READ_ONCE(lanes->rails->paired) : BIT(0);
	u32 turn = atomic_fetch_inc(&lanes->turn), skip = turn % hweight_long(rails);

	while (skip--)
		rails &= rails - 1;
	return ipoib_lane_number(__ffs(rails), turn % lanes->count);
}

static unsigned int lane_of(struct ipoib_lanes *lanes, unsigned int flow)
{
	u32 now = jiffies / HZ * ONE_SECOND, old = READ_ONCE(lanes->flows[flow]), new;

	while (unlikely((old & ~IPOIB_FLOW_LANE) != now)) {
		/* Another CPU's clock may be a second ahead. */
		if (old && now - (old & ~IPOIB_FLOW_LANE) + ONE_SECOND <= FLOW_IDLE)
			new = now | (old & IPOIB_FLOW_LANE);
		else
			new = now | next_lane(lanes);
		if (try_cmpxchg(&lanes->flows[flow], &old, new))
			old = new;
	}
	return old & IPOIB_FLOW_LANE;
}

/* It depends on neither the rail nor what is open, so a flow's packets never pass in the stack. */
unsigned int ipoib_lane_queue(struct ipoib_conn *first, struct sk_buff *skb)
{
	unsigned int number = lane_of(first->lanes, flow_of(skb));

	return ipoib_queue_after(first->qp.queue, ipoib_index_of(number))->index;
}

static noinline void earn(struct ipoib_lanes *lanes, struct ipoib_lane *lane, unsigned int bytes)
{
	struct ipoib_link *link = lanes->first->link;

	if (READ_ONCE(lane->wanted) || !ipoib_backoff_over(&lane->backoff) ||
	    ipoib_rate_add(&lane->load, bytes) < EARNING_BYTES)
		return;

	spin_lock(&link->lock);
	WRITE_ONCE(lane->wanted, true);
	if (!lanes->stopped)
		ipoib_work_now(&lanes->work);
	spin_unlock(&link->lock);
}

/* The lane's connection. If it has none, @bytes count toward one. */
static struct ipoib_conn *take(struct ipoib_lanes *lanes, unsigned int number, unsigned int bytes)
{
	struct ipoib_lane *lane = ipoib_lane_at(lanes, number);
	struct ipoib_conn *conn = rcu_dereference(lane->open);

	if (!conn)
		earn(lanes, lane, bytes);
	return conn;
}

/* Races may lose counts. */
static void note_load(struct ipoib_lanes *lanes, unsigned int flow, struct ipoib_conn *conn,
		      struct sk_buff *skb)
{
	struct ipoib_rails *rails = lanes->rails;
	unsigned long bytes = READ_ONCE(rails->flow_bytes[flow]) + skb->len;
	bool spread = READ_ONCE(rails->spread);

	WRITE_ONCE(rails->flow_bytes[flow], bytes);
	if (!spread && ipoib_conn_rail(conn) && bytes >= IPOIB_SPREAD_BYTES)
		WRITE_ONCE(rails->spread, true);

	/*
	 * The transmit queue feeds several cables, so a full one must not stop it. The packet
	 * waits in its connection's own bounded queue instead. A backup port must in any case
	 * not take it for a packet of its own transmit queue.
	 */
	if (spread || ipoib_conn_rail(conn))
		ipoib_cb(skb)->tx.in_xmit = false;
}

struct ipoib_conn *ipoib_lane_choose(struct ipoib_conn *first, struct sk_buff *skb)
{
	struct ipoib_lanes *lanes = first->lanes;
	unsigned int flow = flow_of(skb), number = lane_of(lanes, flow);
	struct ipoib_conn *conn = take(lanes, number, skb->len);

	if (!conn && ipoib_rail_of(number))
		conn = take(lanes, ipoib_index_of(number), skb->len);
	conn = conn ?: first;
	if (ipoib_lanes_rails(first) || ipoib_conn_rail(conn))
		note_load(lanes, flow, conn, skb);
	return conn;
}

unsigned long ipoib_lanes_rails(const struct ipoib_conn *first)
{
	const struct ipoib_rails *rails = first->lanes ? first->lanes->rails : NULL;

	return rails ? READ_ONCE(rails->paired) & ~BIT(0) : 0;
}

/* A connection on @rail for a packet of the driver's own. If there is none, one is asked for. */
struct ipoib_conn *ipoib_lanes_rail(struct ipoib_conn *first, unsigned int rail)
{
	if (rail >= IPOIB_MAX_RAILS || !(ipoib_lanes_rails(first) & BIT(rail)))
		return NULL;
	return take(first->lanes, ipoib_lane_number(rail, 0), EARNING_BYTES);
}

/* The lane keeps its packets until the peer has passed up all that its flows sent before. */
static void start_lane(struct ipoib_lanes *lanes, unsigned int number)
{
	struct ipoib_lane *lane = ipoib_lane_at(lanes, number);
	unsigned int old = ipoib_lane_in_use(lanes, number);

	rcu_assign_pointer(lane->open, lane->ready);
	lane->ready = NULL;
	ipoib_lane_hold(lane, old);
	ipoib_backoff_reset(&lane->backoff);
}

/* Opens and starts lanes. Returns whether any waits for a fence. */
static bool converge(struct ipoib_lanes *lanes)
{
	unsigned long patience = lanes->rails ? BONDED_FENCE_TIME : FENCE_TIME;
	DECLARE_BITMAP(to_fence, IPOIB_LANE_NUMBERS) = {};
	struct ipoib_link *links[IPOIB_MAX_RAILS];
	unsigned int i, number;
	bool held = false;

	rcu_read_lock();
	if (lanes->rails)
		ipoib_rails_pair(lanes, links);
	links[0] = lanes->first->link;

	spin_lock_bh(&ipoib_lanes_lock);
	for (i = 0; i < lanes->total; i++) {
		struct ipoib_lane *lane = &lanes->lane[i];

		number = ipoib_lane_number_at(lanes, i);
		if (lane->ready) {
			start_lane(lanes, number);
			__set_bit(number, to_fence);
		} else if (!lane->conn && READ_ONCE(lane->wanted)) {
			ipoib_lane_open(lanes, number, links[ipoib_rail_of(number)]);
		} else if (!ipoib_recent(&lane->held, patience)) {
			/* If it is still held, the fence or its answer has been lost. */
			ipoib_lane_release(lane);
		} else if (lanes->rails && jiffies - lane->fenced >= FENCE_REPEAT) {
			lane->fenced = jiffies;
			__set_bit(number, to_fence);
		}
		held |= !!lane->held;
	}
	spin_unlock_bh(&ipoib_lanes_lock);
	rcu_read_unlock();

	ipoib_lanes_fence(lanes, to_fence);
	return held;
}

static void lanes_work(struct ipoib_work *work)
{
	struct ipoib_lanes *lanes = container_of(work, struct ipoib_lanes, work);
	unsigned long again = 0;
	bool held;

	if (lanes->rails)
		ipoib_rails_read(lanes);
	held = converge(lanes);
	/* Two lanes that waited for each other's fences would wait for good. */
	if (lanes->rails)
		again = ipoib_rails_balance(lanes, !held);
	if (again || held)
		ipoib_work_after(work, held ? FENCE_REPEAT : again);
}

/* The peer has returned a fence or named its rails, or our own bond has changed. */
static void first_answered(struct ipoib_conn *first)
{
	spin_lock_bh(&ipoib_lanes_lock);
	ipoib_lanes_take_fences(first->lanes, first);
	spin_unlock_bh(&ipoib_lanes_lock);
	ipoib_work_now(&first->lanes->work);
}

/* Without the memory for it, the peer has one connection. */
void ipoib_lanes_start(struct ipoib_conn *first, const struct sa_path_rec *path)
{
	unsigned int count = clamp_t(u8, first->remote.lanes, 1, ipoib_max_lanes(first->qp.port));
	unsigned int total = first->bonded ? count * IPOIB_MAX_RAILS : count;
	struct ipoib_lanes *lanes;
	size_t size = struct_size(lanes, lane, total);

	if (total < 2 || !first->offered)
		return;
	lanes = kzalloc(size + (first->bonded ? sizeof(*lanes->rails) : 0),
			GFP_KERNEL | __GFP_NOWARN);
	if (!lanes)
		return;

	if (first->bonded) {
		lanes->rails = (void *)lanes + size;
		lanes->rails->paired = BIT(0);
		lanes->rails->round = jiffies;
		lanes->rails->settling = true;
		first->answered = first_answered;
	}
	lanes->count = count;
	lanes->total = total;
	lanes->first = first;
	lanes->path = *path;
	RCU_INIT_POINTER(lanes->lane[0].open, first);
	ipoib_work_init(&lanes->work, first->qp.port->wq, lanes_work);
	first->lanes = lanes;
}

void ipoib_lanes_stop(struct ipoib_conn *first)
{
	struct ipoib_lanes *lanes = first->lanes;
	unsigned int i;

	if (!lanes)
		return;

	spin_lock_bh(&first->link->lock);
	lanes->stopped = true;
	spin_unlock_bh(&first->link->lock);

	spin_lock_bh(&ipoib_lanes_lock);
	for (i = 0; i < lanes->total; i++)
		ipoib_lane_abandon(lanes, ipoib_lane_number_at(lanes, i));
	spin_unlock_bh(&ipoib_lanes_lock);

	ipoib_work_cancel(&lanes->work);
	kfree_rcu(lanes, rcu);
}
