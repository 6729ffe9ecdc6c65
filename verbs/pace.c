// SPDX-License-Identifier: GPL-2.0
/*
 * Which connections may hold up their transmit queue.
 *
 * When the cable is full, packets should wait in the qdisc, which decides their order. So what
 * a connection has yet to send counts against its transmit queue. But a connection also waits
 * for its peer, and a slow peer would then set the pace for all others on that queue. So every
 * 2 ms a round looks at the busy connections, and finds one late in four cases:
 *
 * - None of its sends has completed for four rounds.
 * - It has had work all along, yet the port has sent much less than the cable can take. The
 *   port's nominal speed may be shared or limited, so only another QP's send counts as proof.
 * - It has had work all along, yet its queue has had only a small part of a busy cable.
 * - It has had work all along, and a socket that also serves another QP is filling up. A peer
 *   that is only a little slower than the cable shows in no other way.
 *
 * A late connection falls behind: see ipoib_sq_fall_behind(). It rejoins the others once it has
 * not been late for a while, and that time doubles if it is soon late again.
 */
#include <net/sock.h>

#include "verbs/pace.h"

#define SILENT_ROUNDS	4

/* Completions come a message at a time, so a round may lack one although the cable was full. */
#define MAX_CREDIT	SZ_64K

/* QPs share the cable, and queues have unequal numbers of them. */
#define LEAST_SHARE	8	/* a queue may get this many times less than an equal part */

#define PROOF_TIME	(HZ / 10)
#define PROBATION_MIN	(HZ / 50)
#define PROBATION_MAX	(8 * HZ)
#define RELAPSE_TIME	(2 * HZ)
#define SHARED_TIME	HZ

/* The bytes whose sends have completed since the last round. */
struct progress {
	s64 port;
	s64 queue_surplus;		/* over the least share of those */
};

/* What the port must send in a round, for @qp to be waiting for the cable alone. */
static u32 least_bytes(const struct ipoib_qp *qp)
{
	const struct ipoib_proven_speed *proven = &qp->port->proven;

	if (READ_ONCE(proven->by) == qp || !ipoib_recent(&proven->when, PROOF_TIME))
		return 0;
	return READ_ONCE(proven->round_bytes) / 4 * 3;
}

/* A quarter of the socket's buffer leaves time for another round before it blocks. */
static bool fills_shared_socket(struct ipoib_qp *qp)
{
	const struct sock *sk = ipoib_sq_newest_socket(&qp->sq);
	const struct ipoib_recent_socket *recent = ipoib_pace_socket(qp, sk);

	if (!sk || READ_ONCE(recent->sk) != sk ||
	    sk_wmem_alloc_get(sk) < READ_ONCE(sk->sk_sndbuf) / 4)
		return false;
	return ipoib_recent(READ_ONCE(recent->qp) == qp ? &recent->changed : &recent->used,
			    SHARED_TIME);
}

static bool is_late(struct ipoib_qp *qp, const struct progress *done)
{
	struct ipoib_sq_pace *pace = &qp->sq.pace;
	s64 credit = MAX_CREDIT;

	if (!pace->was_idle) {
		ipoib_touch(&qp->port->proven.wanted);
		if (fills_shared_socket(qp))
			return true;
		credit = pace->credit + min(done->port - least_bytes(qp), done->queue_surplus);
	}
	pace->credit = clamp_t(s64, credit, 0, MAX_CREDIT);
	pace->was_idle = false;
	return credit < 0 || ++pace->silent_rounds >= SILENT_ROUNDS;
}

static void note_late(struct ipoib_sq *sq)
{
	struct ipoib_sq_pace *pace = &sq->pace;

	if (!sq->behind) {
		if (ipoib_recent(&pace->late, pace->probation + RELAPSE_TIME))
			pace->probation = min(2 * pace->probation, PROBATION_MAX);
		else
			pace->probation = PROBATION_MIN;
		ipoib_sq_fall_behind(sq);
	}
	ipoib_stamp(&pace->late);
}

/* One that is late needs no rounds until its next completion, so frozen peers cost nothing. */
static void check(struct ipoib_qp *qp, const struct progress *done)
{
	struct ipoib_sq *sq = &qp->sq;

	spin_lock(&sq->lock);
	if (sq->open && !ipoib_sq_is_busy(sq)) {
		sq->pace.watched = false;
	} else if (!sq->open || is_late(qp, done)) {
		note_late(sq);
		sq->pace.watched = false;
	} else if (sq->behind && ipoib_pace_may_rejoin(sq)) {
		ipoib_sq_rejoin(sq);
	}
	if (!sq->pace.watched)
		list_del(&sq->pace.node);
	ipoib_sq_resume(sq);
	spin_unlock(&sq->lock);
}

static struct progress take_progress(struct ipoib_queue *queue)
{
	unsigned int i, queues = ipoib_setting(queue->port, queues);
	unsigned long total = 0, port, own;

	for (i = 0; i < queues; i++)
		total += READ_ONCE(queue->port->queues[i].tx_done);
	port = min_t(unsigned long, total - queue->pace.port_total, U32_MAX);
	own = min_t(unsigned long, queue->tx_done - queue->pace.own_total, U32_MAX);
	queue->pace.port_total = total;
	queue->pace.own_total = queue->tx_done;
	return (struct progress){ port, (s64)own - (s64)(port / (LEAST_SHARE * queues)) };
}

/* In the poll, after it has taken the completions. */
void ipoib_pace_round(struct ipoib_queue *queue)
{
	struct progress done = take_progress(queue);
	struct ipoib_qp *qp, *next;
	LIST_HEAD(round);

	WRITE_ONCE(queue->pace.due, false);
	spin_lock_irq(&queue->lock);
	list_splice_init(&queue->pace.watched, &round);
	spin_unlock_irq(&queue->lock);

	list_for_each_entry_safe(qp, next, &round, sq.pace.node)
		check(qp, &done);

	spin_lock_irq(&queue->lock);
	list_splice(&round, &queue->pace.watched);
	queue->pace.armed = false;
	if (!list_empty(&queue->pace.watched))
		ipoib_pace_arm(queue);
	spin_unlock_irq(&queue->lock);
}

/* In the poll, under the queue's lock. @qp is closed, and has had its last completion. */
void ipoib_pace_forget(struct ipoib_qp *qp)
{
	if (qp->sq.pace.watched)
		list_del(&qp->sq.pace.node);
	qp->sq.pace.watched = false;
}

static enum hrtimer_restart round_is_due(struct hrtimer *timer)
{
	struct ipoib_queue *queue = container_of(timer, struct ipoib_queue, pace.timer);

	WRITE_ONCE(queue->pace.due, true);
	napi_schedule(&queue->napi);
	return HRTIMER_NORESTART;
}

void ipoib_pace_init(struct ipoib_queue *queue)
{
	INIT_LIST_HEAD(&queue->pace.watched);
	hrtimer_setup(&queue->pace.timer, round_is_due, CLOCK_MONOTONIC, HRTIMER_MODE_REL);
}
