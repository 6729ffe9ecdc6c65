// SPDX-License-Identifier: GPL-2.0
/*
 * Interrupt moderation. The user's values hold for every CQ. While a queue is busy, the
 * kernel's DIM may choose a longer delay, which only its few busiest CQs are given.
 */
#include "verbs/qp.h"

/* A queue that takes longer for DIM's sample has nothing to gain, and its packets come alone. */
#define BUSY_TIME	msecs_to_jiffies(40)

/* Bytes sent for each completion, above which interrupts are too few to be worth saving. */
#define BULK_SEND	SZ_8K

#define MAX_FRAMES	32U

/* With a longer delay than the user's if @usecs is one. */
static int moderate(struct ipoib_qp *qp, u16 usecs)
{
	const struct ipoib_port *port = qp->port;

	lockdep_assert_held(&port->qps_lock);

	WRITE_ONCE(qp->usecs, usecs);
	if (usecs > port->rx_usecs)
		return rdma_set_cq_moderation(qp->cq, qp->frames, usecs);
	return rdma_set_cq_moderation(qp->cq, port->rx_frames, port->rx_usecs);
}

static void review(struct ipoib_moderation *mod, u16 usecs)
{
	struct ipoib_qp *qp, *candidate = xchg(&mod->candidate, NULL);
	bool room = false;
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(mod->slowed); i++) {
		qp = mod->slowed[i];
		if (qp && (!usecs || ipoib_older(&qp->polled, BUSY_TIME))) {
			moderate(qp, 0);
			qp = NULL;
		}
		if (!qp && usecs && candidate && !candidate->usecs)
			swap(qp, candidate);
		if (qp && qp->usecs != usecs)
			moderate(qp, usecs);
		mod->slowed[i] = qp;
		room |= !qp;
	}
	WRITE_ONCE(mod->has_room, usecs && room);
}

/* Each takes a command, and there may be thousands, so the worker does the others in turn. */
static int update_one(struct ipoib_port *port)
{
	struct ipoib_qp *qp = list_first_entry_or_null(&port->outdated_qps, struct ipoib_qp, node);

	if (!qp)
		return 0;
	list_move(&qp->node, &port->qps);
	ipoib_work_now(&port->queues[0].moderation.work);
	return moderate(qp, qp->usecs);
}

static void moderation_work(struct ipoib_work *work)
{
	struct ipoib_queue *queue = container_of(work, struct ipoib_queue, moderation.work);
	struct ipoib_moderation *mod = &queue->moderation;
	u16 usecs = 0;

	/* DIM's mildest step is still a delay, so that one stands for none. */
	if (READ_ONCE(mod->step) && READ_ONCE(queue->port->adaptive) &&
	    !ipoib_older(&mod->sampled, BUSY_TIME))
		usecs = net_dim_get_rx_moderation(DIM_CQ_PERIOD_MODE_START_FROM_EQE,
						  READ_ONCE(mod->step)).usec;

	mutex_lock(&queue->port->qps_lock);
	review(mod, usecs);
	update_one(queue->port);
	mutex_unlock(&queue->port->qps_lock);
	if (usecs)
		ipoib_work_after(work, BUSY_TIME);
}

/* DIM runs this on the system's workqueue, but the verbs are for our own worker to call. */
static void dim_decided(struct work_struct *work)
{
	struct ipoib_moderation *mod = container_of(work, struct ipoib_moderation, dim.work);

	WRITE_ONCE(mod->step, READ_ONCE(mod->dim.profile_ix));
	ipoib_work_now(&mod->work);
}

/* A delay would only hold up the acknowledgments that a sender of large messages waits for. */
static bool mainly_sends_bulk(struct ipoib_moderation *mod, const struct dim_sample *sample)
{
	u32 sent = mod->tx_bytes - mod->last_tx_bytes;
	u32 received = sample->byte_ctr - mod->last.byte_ctr - sent;

	mod->last_tx_bytes = mod->tx_bytes;
	return sent > received / 2 && sent / BULK_SEND > sample->pkt_ctr - mod->last.pkt_ctr;
}

/* In the poll, once for every DIM_NEVENTS interrupts. */
void ipoib_moderation_sample(struct ipoib_queue *queue)
{
	struct ipoib_moderation *mod = &queue->moderation;
	bool busy = !ipoib_older(&mod->sampled, BUSY_TIME);
	struct dim_sample sample = {};
	struct dim *dim = &mod->dim;

	WRITE_ONCE(mod->sampled, jiffies);
	dim_update_sample(mod->events, mod->completions, mod->rx_bytes + mod->tx_bytes, &sample);
	busy &= !mainly_sends_bulk(mod, &sample);
	mod->last = sample;
	if (busy && READ_ONCE(queue->port->adaptive)) {
		/* What is measured after a step must not start before the step is made. */
		if (dim->state == DIM_APPLY_NEW_PROFILE)
			dim->state = DIM_START_MEASURE;
		ipoib_net_dim(dim, &sample);
		return;
	}

	dim->state = DIM_START_MEASURE;
	dim->tune_state = DIM_PARKING_ON_TOP;
	dim->prev_stats = (struct dim_stats){};
	dim->profile_ix = 0;
	if (READ_ONCE(mod->step)) {
		WRITE_ONCE(mod->step, 0);
		ipoib_work_now(&mod->work);
	}
}

/* In the poll: @qp is in use, and has not been given the queue's delay. */
void ipoib_moderation_offer(struct ipoib_qp *qp)
{
	struct ipoib_moderation *mod = &qp->queue->moderation;

	WRITE_ONCE(mod->has_room, false);
	WRITE_ONCE(mod->candidate, qp);
	ipoib_work_now(&mod->work);
}

/* @qp has just got its CQ, which takes its receives from a ring of @size, @shared or its own. */
void ipoib_moderation_add(struct ipoib_qp *qp, unsigned int size, bool shared)
{
	struct ipoib_port *port = qp->port;

	/* The CQs that a queue slows may together hold back a quarter of a ring. */
	if (shared)
		size /= ARRAY_SIZE(qp->queue->moderation.slowed);
	qp->frames = clamp(size / 4, 1U, MAX_FRAMES);

	mutex_lock(&port->qps_lock);
	list_add(&qp->node, &port->qps);
	qp->usecs = 0;
	if (port->rx_frames || port->rx_usecs)
		moderate(qp, 0);
	mutex_unlock(&port->qps_lock);
}

/* @qp is no longer polled. */
void ipoib_moderation_del(struct ipoib_qp *qp)
{
	struct ipoib_moderation *mod = &qp->queue->moderation;
	unsigned int i;

	mutex_lock(&qp->port->qps_lock);
	list_del(&qp->node);
	cmpxchg(&mod->candidate, qp, NULL);
	for (i = 0; i < ARRAY_SIZE(mod->slowed); i++)
		if (mod->slowed[i] == qp)
			mod->slowed[i] = NULL;
	mutex_unlock(&qp->port->qps_lock);
}

/* The user's values. One CQ tries them, and after a failure the old ones hold. */
int ipoib_moderation_set(struct ipoib_port *port, u16 frames, u16 usecs, bool adaptive)
{
	u16 old_frames = port->rx_frames, old_usecs = port->rx_usecs;
	int err;

	mutex_lock(&port->qps_lock);
	port->rx_frames = frames;
	port->rx_usecs = usecs;
	list_splice_init(&port->qps, &port->outdated_qps);
	err = update_one(port);
	if (err) {
		port->rx_frames = old_frames;
		port->rx_usecs = old_usecs;
	} else {
		WRITE_ONCE(port->adaptive, adaptive);
	}
	mutex_unlock(&port->qps_lock);
	return err;
}

void ipoib_moderation_init(struct ipoib_queue *queue)
{
	INIT_WORK(&queue->moderation.dim.work, dim_decided);
	ipoib_work_init(&queue->moderation.work, queue->port->wq, moderation_work);
}

/* The queue has no QP left. */
void ipoib_moderation_fini(struct ipoib_queue *queue)
{
	cancel_work_sync(&queue->moderation.dim.work);
	cancel_delayed_work_sync(&queue->moderation.work.dwork);
}
