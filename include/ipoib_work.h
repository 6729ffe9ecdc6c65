/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Work for a port's ordered workqueue. These are all of the driver's timers and work items.
 *
 * Of an interface:
 * - Converge (core/iface.c). An event of the port, or a new setting, makes it start or stop
 *   links, and set the MTU and the carrier.
 * - Tick (core/iface.c). Each second it ages the tables, closes idle connections, looks for
 *   stalled rings, and converges again if a link is waiting for something that raises no event.
 * - Announce (core/announce.c). For up to 40 s after a link comes up, it has the host announce
 *   its addresses. In the first second it also repeats Linux's unanswered ARP and ND.
 *
 * Of a link:
 * - Requests (fabric/request.c). When an answer comes or a place is free, it calls back the
 *   owners of path queries and joins, and starts those that wait.
 * - Waiting packets (core/wait.c). When a queue is woken or a packet has waited for 2 s, it
 *   gives packets back to the queue's owner.
 * - Peers (ipoib_neigh.c). When a peer needs a path or a connection, or the table is full, it
 *   asks, connects or evicts. It tries again later what could not be started.
 * - Unknown LIDs (core/sender.c). When a datagram names no sender, it asks who has its LID.
 * - Connection backlog (ipoib_cm.c). It makes and destroys QPs one at a time, so that other
 *   work can pass.
 *
 * Of a segment, on the Ethernet face:
 * - Probes (eth/gateway/probe.c). When a try is due, it sends the agent's ARP or ND.
 * - Querier (eth/gateway/agent.c). When guests may have arrived, and every 125 s, it asks them
 *   for their groups.
 * - QPN changes (eth/peer.c). When a known GID shows a new QPN, it asks the old QPN for up to
 *   a second, to learn whether the peer has restarted.
 *
 * Of a group, a connection, or lanes:
 * - Group (core/mcast.c). When it is wanted, unused or due for a retry, it joins or leaves.
 * - Connection (ipoib_cm.c). On a CM event or an error, it moves the connection to its next state.
 * - Lanes (core/lane.c). When flows have earned a lane, it asks for one. Between bonded nodes it
 *   also balances the rails and repeats unanswered fences, up to four times a second.
 * - Lane (core/lane_conn.c). On the worker of the lane's own port, it connects or closes the lane.
 *
 * Of a queue, or an address handle:
 * - Pace (verbs/pace.c), a timer. Every 2 ms while connections are busy, it has the poll look
 *   for those that fall behind.
 * - Moderation (verbs/moderation.c). When DIM's own work item has chosen a delay, or the user
 *   has, it tells the CQs. It ends DIM's delay when the queue is no longer busy.
 * - Release (verbs/ah.c). After the last send that uses a handle, it destroys the handle.
 */
#ifndef _IPOIB_WORK_H
#define _IPOIB_WORK_H

#include <linux/sched/mm.h>
#include <linux/workqueue.h>

struct ipoib_work {
	struct delayed_work dwork;
	struct workqueue_struct *wq;
	void (*fn)(struct ipoib_work *work);	/* may free @work */
};

/* Storage may lie across this link, so reclaim must not wait for it on our behalf. */
static inline void ipoib_work_run(struct work_struct *item)
{
	struct ipoib_work *work = container_of(item, struct ipoib_work, dwork.work);
	unsigned int flags = memalloc_noio_save();

	work->fn(work);
	memalloc_noio_restore(flags);
}

static inline void ipoib_work_init(struct ipoib_work *work, struct workqueue_struct *wq,
				   void (*fn)(struct ipoib_work *work))
{
	INIT_DELAYED_WORK(&work->dwork, ipoib_work_run);
	work->wq = wq;
	work->fn = fn;
}

static inline void ipoib_work_now(struct ipoib_work *work)
{
	mod_delayed_work(work->wq, &work->dwork, 0);
}

/* Unless it is due already, sooner or later. */
static inline void ipoib_work_after(struct ipoib_work *work, unsigned long delay)
{
	queue_delayed_work(work->wq, &work->dwork, delay);
}

/* For the worker, which knows that no other item is running. */
static inline void ipoib_work_cancel(struct ipoib_work *work)
{
	cancel_delayed_work(&work->dwork);
}

/* The worker enters the packet paths, or takes the tables' locks, inside these. */
static inline void ipoib_datapath_enter(void)
	__acquires(RCU)
{
	local_bh_disable();
	rcu_read_lock();
}

static inline void ipoib_datapath_exit(void)
	__releases(RCU)
{
	rcu_read_unlock();
	local_bh_enable();
}

#endif
