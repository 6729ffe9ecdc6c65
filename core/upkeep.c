// SPDX-License-Identifier: GPL-2.0
/* Looks after a link's connections, and closes those that are idle, stuck or out of date. */
#include "core/bond.h"
#include "core/pool.h"

#define STALL_TIME		(5 * HZ)
#define REPLY_TIME		(30 * HZ)	/* for the peer to answer our request */
#define CONFIRM_TIME		(10 * HZ)	/* and our reply */

static void renegotiate(void *object, void *context)
{
	struct ipoib_conn *conn = object;
	struct ipoib_iface *iface = conn->link->iface;

	if (conn->offered != ipoib_setting(iface, extension) ||
	    (conn->extended && !ipoib_conn_offers_frames(conn)) ||
	    (conn->outbound && !ipoib_setting(iface, connected) &&
	     !(conn->max_packet && ipoib_link_connects_to_ours(conn->link))))
		ipoib_cm_close(conn);
}

/* Closes the connections that were made under other settings. */
void ipoib_cm_renegotiate(struct ipoib_link *link)
{
	ipoib_conns_walk(link->conns, renegotiate);
}

static void follow_bond(void *object, void *context)
{
	struct ipoib_conn *conn = object;

	if (conn->outbound && conn->answered)
		conn->answered(conn);
	else if (!conn->outbound && conn->home != conn->link &&
		 !ipoib_bond_serves(conn->link, conn->home))
		ipoib_cm_close(conn);
	else
		ipoib_cm_name_rails(conn);
}

/* Tells the bond's other ports what has become of @link, and acts on what they have told. */
void ipoib_rails_converge(struct ipoib_link *link, unsigned long events)
{
	ipoib_bond_converge(link);
	if (events & BIT(IPOIB_IFACE_RAILS))
		ipoib_conns_walk(link->conns, follow_bond);
}

/* The lanes close with the first connection, so that one is in use while any of them is. */
static void lane_tick(void *object, void *context)
{
	struct ipoib_conn *conn = object, *first;
	unsigned long used = READ_ONCE(conn->used);

	if (!conn->lane || ipoib_conn_rail(conn) || conn->state != IPOIB_CONN_ESTABLISHED)
		return;

	first = ipoib_pool_lane(conn->link, &conn->peer, conn->outbound, 0);
	if (first && time_after(used, READ_ONCE(first->used)))
		WRITE_ONCE(first->used, used);
}

/* Whether it may hold a buffer that others lack, for a message that never ends. */
static bool conn_starves_others(const struct ipoib_conn *conn)
{
	unsigned int starved = conn->qp.rq ? conn->qp.rq->starved : 0;

	return starved >= IPOIB_SRQ_LOST ||
	       (starved && !conn->outbound && ipoib_older(&conn->used, HZ));
}

static void conn_tick(void *object, void *context)
{
	struct ipoib_conn *conn = object;
	struct ipoib_link *link = conn->link;
	unsigned long idle = ipoib_setting(link->iface, idle_timeout) * HZ;

	if (conn->state == IPOIB_CONN_CLOSING)
		return;

	ipoib_qp_tick(&conn->qp);
	/* There was no memory for it. */
	if (!conn->rails_hash)
		ipoib_cm_name_rails(conn);
	if (conn->state == IPOIB_CONN_ESTABLISHED) {
		if (conn->outbound)
			ipoib_pool_weigh(conn);
		ipoib_sq_trim(&conn->qp.sq);
	}

	if (conn_starves_others(conn)) {
		ipoib_count(link->port, conn_evicted);
		ipoib_cm_close(conn);
	} else if (conn->state == IPOIB_CONN_CONNECTING) {
		if (conn->qp.cq &&
		    ipoib_older(&conn->used, conn->outbound ? REPLY_TIME : CONFIRM_TIME))
			ipoib_cm_fail(conn);
	} else if (ipoib_sq_stalled(&conn->qp.sq, STALL_TIME)) {
		ipoib_count(link->port, watchdog_resets);
		ipoib_cm_fail(conn);
	} else if (ipoib_older(&conn->used, conn->outbound ? idle : 2 * idle)) {
		/* Only the sender knows that nothing is in flight, so it closes first. */
		ipoib_cm_close(conn);
	}
}

void ipoib_cm_tick(struct ipoib_link *link)
{
	/* Before any first connection is judged idle. */
	ipoib_conns_walk(link->conns, lane_tick);
	ipoib_conns_walk(link->conns, conn_tick);
}
