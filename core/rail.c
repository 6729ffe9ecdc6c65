// SPDX-License-Identifier: GPL-2.0
/*
 * Rails: lanes between the backup ports of two bonded nodes. This file pairs the ports,
 * measures what each rail carries, and moves the flows that balance.c says should move.
 */
#include "core/bond.h"
#include "core/lanes.h"

#define BUSY_ROUND	(HZ / 4)
#define QUIET_ROUND	HZ

/* For how long the rate of a full rail is taken to be its capacity. */
#define CAPACITY_TIME	(8 * HZ)

/* A flow or a lane counts if it has at least this part of the largest flow on its rail. */
#define FLOW_PART	8

/* A rail is full if it was idle for less than this part of the round. */
#define IDLE_PART	4

/* Takes the peer's latest message of the kind RAILS, if there is one. */
void ipoib_rails_read(struct ipoib_lanes *lanes)
{
	struct ipoib_ext_rails *message = xchg(&lanes->first->rails_named, NULL);
	struct ipoib_rails *rails = lanes->rails;
	unsigned int i;

	if (!message)
		return;
	memcpy(rails->token, message->token, IPOIB_TOKEN_LEN);
	for (i = 1; i < IPOIB_MAX_RAILS; i++)
		if (!ipoib_addr_from_wire(&rails->far[i], &message->ports[i - 1]))
			rails->far[i].qpn = 0;
	kfree(message);
}

/* Under RCU. Fills in our end of each rail that both nodes have, and closes all other rails. */
void ipoib_rails_pair(struct ipoib_lanes *lanes, struct ipoib_link *links[IPOIB_MAX_RAILS])
{
	struct ipoib_rails *rails = lanes->rails;
	unsigned long paired = BIT(0);
	unsigned int rail, i, number;

	ipoib_bond_rails(lanes->first->link, links);

	spin_lock_bh(&ipoib_lanes_lock);
	for (rail = 1; rail < IPOIB_MAX_RAILS; rail++) {
		if (!rails->far[rail].qpn)
			links[rail] = NULL;
		if (links[rail])
			paired |= BIT(rail);

		for (i = 0; i < lanes->count; i++) {
			number = ipoib_lane_number(rail, i);
			if (!ipoib_lane_leads(ipoib_lane_at(lanes, number), links[rail],
					      &rails->far[rail]))
				ipoib_lane_abandon(lanes, number);

			/* What was learnt before it went says nothing of it now. */
			if (paired & ~rails->paired & BIT(rail)) {
				ipoib_backoff_reset(&ipoib_lane_at(lanes, number)->backoff);
				rails->was_full[rail] = 0;
			}
		}
	}
	spin_unlock_bh(&ipoib_lanes_lock);
	WRITE_ONCE(rails->paired, paired);
}

/*
 * One round. A rail is judged by what it has carried, not by what it was given: flows that wait
 * for each other give the same bursts to a fast cable as to a slow one.
 */
struct tally {
	unsigned long ticks;
	u64 bytes[IPOIB_MAX_RAILS];
	u64 busy[IPOIB_MAX_RAILS];		/* the latest ticks at which any lane was */
	unsigned long largest[IPOIB_MAX_RAILS];	/* the bytes that one flow gave it */
};

static unsigned int lane_of_flow(struct ipoib_lanes *lanes, unsigned int flow)
{
	return ipoib_lane_in_use(lanes, READ_ONCE(lanes->flows[flow]) & IPOIB_FLOW_LANE);
}

static bool flow_counts(struct ipoib_lanes *lanes, const struct tally *tally, unsigned int flow,
			unsigned int rail)
{
	return READ_ONCE(lanes->rails->flow_bytes[flow]) > tally->largest[rail] / FLOW_PART &&
	       ipoib_rail_of(lane_of_flow(lanes, flow)) == rail;
}

static void count(struct ipoib_lanes *lanes, struct tally *tally)
{
	struct ipoib_sq_output output;
	struct ipoib_conn *conn;
	unsigned int i, rail;
	unsigned long bytes;

	tally->ticks = jiffies - lanes->rails->round;
	for (i = 0; i < IPOIB_NR_FLOWS; i++) {
		bytes = READ_ONCE(lanes->rails->flow_bytes[i]);
		rail = ipoib_rail_of(lane_of_flow(lanes, i));
		tally->largest[rail] = max(tally->largest[rail], bytes);
	}

	spin_lock_bh(&ipoib_lanes_lock);
	for (i = 0; i < lanes->total; i++) {
		conn = rcu_dereference_protected(lanes->lane[i].open,
						 lockdep_is_held(&ipoib_lanes_lock));
		if (!conn)
			continue;
		output = ipoib_sq_take_output(&conn->qp.sq);
		rail = i / lanes->count;
		tally->bytes[rail] += output.bytes;
		if (output.bytes > tally->largest[rail] / FLOW_PART)
			tally->busy[rail] |= output.busy;
	}
	spin_unlock_bh(&ipoib_lanes_lock);
}

static void measure(struct ipoib_lanes *lanes, const struct tally *tally, unsigned int rail)
{
	struct ipoib_rails *rails = lanes->rails;
	struct ipoib_rail_load *load = &rails->loads[rail];
	unsigned int known = min_t(unsigned long, tally->ticks, BITS_PER_LONG_LONG);
	unsigned int busy = hweight64(tally->busy[rail] & GENMASK_ULL(known - 1, 0));
	unsigned int i, flows = 0, part = known / IDLE_PART;

	for (i = 0; i < IPOIB_NR_FLOWS && tally->largest[rail]; i++)
		flows += flow_counts(lanes, tally, i, rail);

	load->flows = flows;
	load->rate = div_u64(tally->bytes[rail] * HZ / SZ_1K, tally->ticks);
	/* A few ticks are too coarse a measure of short bursts. */
	load->busy_rate = div_u64((u64)load->rate * known, max(busy, part));
	load->full = load->rate >= IPOIB_BALANCE_MIN_RATE && busy + part > known;

	if (load->full && !rails->settling) {
		load->capacity = load->rate;
		ipoib_stamp(&rails->was_full[rail]);
	} else if (!ipoib_recent(&rails->was_full[rail], CAPACITY_TIME)) {
		load->capacity = 0;
	}
}

/* Without those that have just failed to open, which would draw every move in vain. */
static unsigned long working_rails(struct ipoib_lanes *lanes)
{
	unsigned long failed = 0, open = 0;
	unsigned int i;

	for (i = 0; i < lanes->total; i++) {
		if (rcu_access_pointer(lanes->lane[i].open))
			open |= BIT(i / lanes->count);
		else if (!ipoib_backoff_over(&lanes->lane[i].backoff))
			failed |= BIT(i / lanes->count);
	}
	return lanes->rails->paired & (open | ~failed);
}

/*
 * A flow keeps the index of its lane, and with that its transmit queue, so it is not reordered
 * in the stack. If its new lane is not open, that is opened for the next round.
 */
static void move_flows(struct ipoib_lanes *lanes, const struct tally *tally, struct ipoib_move move)
{
	DECLARE_BITMAP(held, IPOIB_LANE_NUMBERS) = {};
	unsigned int i, number;
	struct ipoib_lane *lane;
	u32 entry;

	spin_lock_bh(&ipoib_lanes_lock);
	for (i = 0; i < IPOIB_NR_FLOWS && move.flows; i++) {
		entry = READ_ONCE(lanes->flows[i]);
		if (!flow_counts(lanes, tally, i, move.from))
			continue;
		move.flows--;
		number = ipoib_lane_number(move.to, ipoib_index_of(entry));
		lane = ipoib_lane_at(lanes, number);

		if (!rcu_access_pointer(lane->open)) {
			if (ipoib_backoff_over(&lane->backoff)) {
				WRITE_ONCE(lane->wanted, true);
				ipoib_work_now(&lanes->work);
			}
			continue;
		}
		if (!__test_and_set_bit(number, held))
			ipoib_lane_hold(lane, ipoib_lane_in_use(lanes, entry & IPOIB_FLOW_LANE));
		/* If a sender has just changed the entry, the flow stays for this round. */
		cmpxchg(&lanes->flows[i], entry, (entry & ~IPOIB_FLOW_LANE) | number);
		lanes->rails->settling = true;
	}
	spin_unlock_bh(&ipoib_lanes_lock);
	ipoib_lanes_fence(lanes, held);
}

/* The rails close with the first connection, so neither end may take that for idle. */
static void keep_first(struct ipoib_conn *first, u64 bytes)
{
	ipoib_rate_add(&first->load, bytes);
	if (!ipoib_older(&first->used, BUSY_ROUND))
		return;
	ipoib_touch(&first->used);
	ipoib_datapath_enter();
	ipoib_cm_send_fence(first, 0, 0);
	ipoib_datapath_exit();
}

static void end_round(struct ipoib_lanes *lanes, bool may_move)
{
	struct ipoib_rails *rails = lanes->rails;
	bool settled = !rails->settling, spread = false;
	struct tally tally = {};
	u64 on_backups = 0;
	unsigned int i;

	count(lanes, &tally);
	rails->busy = false;
	for (i = 0; i < IPOIB_MAX_RAILS; i++) {
		measure(lanes, &tally, i);
		rails->busy |= rails->loads[i].rate >= IPOIB_BALANCE_MIN_RATE;
		spread |= i && tally.largest[i] >= IPOIB_SPREAD_BYTES;
		on_backups += i ? tally.bytes[i] : 0;
	}
	WRITE_ONCE(rails->spread, spread);
	if (on_backups)
		keep_first(lanes->first, on_backups);

	rails->settling = !rails->busy;
	if (settled && may_move)
		move_flows(lanes, &tally, ipoib_choose_move(rails->loads, working_rails(lanes)));

	for (i = 0; i < IPOIB_NR_FLOWS; i++)
		WRITE_ONCE(rails->flow_bytes[i], 0);
	rails->round = jiffies;
}

/* Ends the round if that is due. Returns when to call again, or 0 if there is no rail. */
unsigned long ipoib_rails_balance(struct ipoib_lanes *lanes, bool may_move)
{
	struct ipoib_rails *rails = lanes->rails;

	if (jiffies - rails->round >= BUSY_ROUND)
		end_round(lanes, may_move);
	if (READ_ONCE(rails->spread))
		return BUSY_ROUND;
	if (rails->paired == BIT(0))
		return 0;
	return rails->busy ? BUSY_ROUND : QUIET_ROUND;
}
