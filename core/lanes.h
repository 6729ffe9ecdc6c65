/* SPDX-License-Identifier: GPL-2.0 */
/* What lane.c, rail.c and lane_conn.c share. The rest of the driver uses lane.h. */
#ifndef _IPOIB_LANES_H
#define _IPOIB_LANES_H

#include "core/balance.h"
#include "core/lane.h"

#define IPOIB_FLOW_BITS		8
#define IPOIB_NR_FLOWS		BIT(IPOIB_FLOW_BITS)

/* A flow's entry holds the number of its lane, and above that the second in which it last sent. */
#define IPOIB_FLOW_LANE		(IPOIB_LANE_NUMBERS - 1)

/*
 * Where two workers meet: the active port's, which owns a peer's lanes, and a backup's, which
 * owns a rail's connection. Each side ends its own object alone, and tells the other under
 * this lock. It comes before the locks of send rings.
 */
extern spinlock_t ipoib_lanes_lock;

struct ipoib_lane {
	struct ipoib_conn __rcu *open;	/* changes under the lock */
	struct ipoib_rate load;		/* bytes that took another lane instead */
	struct ipoib_backoff backoff;
	bool wanted;

	/* Under the lock. */
	struct ipoib_lane_conn *conn;
	struct ipoib_conn *ready;	/* established, and not yet @open */
	unsigned long held;		/* since when it waits for a fence, or 0 */
	unsigned long fenced;		/* when that was last sent */
	u8 fence_on;			/* the lane that has that fence */
	u8 serial;
} ____cacheline_aligned;

/* A flow that sends so much on a backup port within a round is a busy one. */
#define IPOIB_SPREAD_BYTES	SZ_32K

/* What the lanes between two bonded nodes have besides. */
struct ipoib_rails {
	unsigned long paired;		/* a bit for each rail that both ends have, 0 included */
	bool spread;			/* a backup port carries a busy flow */
	unsigned long flow_bytes[IPOIB_NR_FLOWS];	/* in this round */

	/* The worker's. */
	struct ipoib_addr far[IPOIB_MAX_RAILS];		/* the peer's ports; QPN 0: none */
	u8 token[IPOIB_TOKEN_LEN];
	struct ipoib_rail_load loads[IPOIB_MAX_RAILS];
	unsigned long was_full[IPOIB_MAX_RAILS];	/* when each last was */
	unsigned long round;		/* when this one began */
	bool busy;			/* the last one was */
	bool settling;			/* flows began or moved in it, so it says little */
};

struct ipoib_lanes {
	u32 flows[IPOIB_NR_FLOWS];	/* by hash */
	atomic_t turn;
	unsigned int count;		/* on each rail */
	unsigned int total;
	struct ipoib_rails *rails;	/* NULL unless both nodes are bonded */
	bool stopped;			/* under the link's lock */
	struct ipoib_conn *first;
	struct sa_path_rec path;	/* the first one's */
	struct ipoib_work work;
	struct rcu_head rcu;
	struct ipoib_lane lane[];	/* number 0 is the first connection */
};

static inline struct ipoib_lane *ipoib_lane_at(struct ipoib_lanes *lanes, unsigned int number)
{
	return &lanes->lane[ipoib_rail_of(number) * lanes->count + ipoib_index_of(number)];
}

static inline unsigned int ipoib_lane_number_at(const struct ipoib_lanes *lanes, unsigned int i)
{
	return ipoib_lane_number(i / lanes->count, i % lanes->count);
}

/* The lane that the flows of lane @number take: itself, its like on the active port, or 0. */
static inline unsigned int ipoib_lane_in_use(struct ipoib_lanes *lanes, unsigned int number)
{
	if (!rcu_access_pointer(ipoib_lane_at(lanes, number)->open))
		number = ipoib_index_of(number);
	return rcu_access_pointer(ipoib_lane_at(lanes, number)->open) ? number : 0;
}

/* lane_conn.c; under the lock. */
void ipoib_lane_open(struct ipoib_lanes *lanes, unsigned int number, struct ipoib_link *link);
bool ipoib_lane_leads(const struct ipoib_lane *lane, const struct ipoib_link *link,
		      const struct ipoib_addr *far);
void ipoib_lane_abandon(struct ipoib_lanes *lanes, unsigned int number);
void ipoib_lane_hold(struct ipoib_lane *lane, unsigned int fence_on);
void ipoib_lane_release(struct ipoib_lane *lane);
void ipoib_lanes_take_fences(struct ipoib_lanes *lanes, struct ipoib_conn *conn);

/* The same file; the worker's, without the lock. */
void ipoib_lanes_fence(struct ipoib_lanes *lanes, const unsigned long *numbers);

/* rail.c; the worker's. */
void ipoib_rails_read(struct ipoib_lanes *lanes);
void ipoib_rails_pair(struct ipoib_lanes *lanes, struct ipoib_link *links[IPOIB_MAX_RAILS]);
unsigned long ipoib_rails_balance(struct ipoib_lanes *lanes, bool may_move);

#endif
