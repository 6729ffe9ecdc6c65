// SPDX-License-Identifier: GPL-2.0
/* Polls completion queues from NAPI. */
#include <net/gro.h>
#include <net/page_pool/helpers.h>

#include "verbs/pace.h"

#define RECYCLED_HEAD_PAGES 64

static void queue_add_ready(struct ipoib_queue *queue, struct ipoib_qp *qp)
{
	unsigned long flags;

	spin_lock_irqsave(&queue->lock, flags);
	if (qp->attached && list_empty(&qp->ready))
		list_add_tail(&qp->ready, &queue->ready);
	spin_unlock_irqrestore(&queue->lock, flags);
}

static struct ipoib_qp *queue_take_ready(struct ipoib_queue *queue)
{
	struct ipoib_qp *qp;

	/* Whoever adds one after this also schedules another poll. */
	if (list_empty(&queue->ready))
		return NULL;

	spin_lock_irq(&queue->lock);
	qp = list_first_entry(&queue->ready, struct ipoib_qp, ready);
	list_del_init(&qp->ready);
	spin_unlock_irq(&queue->lock);
	return qp;
}

static void queue_wake(struct irq_work *work)
{
	napi_schedule(&container_of(work, struct ipoib_queue, wake)->napi);
}

/* Has @qp polled soon. Any context. */
void ipoib_queue_schedule(struct ipoib_qp *qp)
{
	struct ipoib_queue *queue = qp->queue;

	WRITE_ONCE(qp->armed, false);
	queue_add_ready(queue, qp);

	/*
	 * Software adapters call from a task, even with interrupts off, and
	 * nothing would then run the softirq.
	 */
	if (irq_count())
		napi_schedule(&queue->napi);
	else
		irq_work_queue(&queue->wake);
}

/*
 * A program that busy-polls, or Linux if it defers interrupts, will call the poll again by
 * itself. Such a poll looks at the QPs that have lately had work, and leaves them unarmed.
 */
static bool queue_spins(const struct ipoib_queue *queue)
{
	return test_bit(NAPI_STATE_IN_BUSY_POLL, &queue->napi.state) ||
	       queue->napi.defer_hard_irqs_count;
}

static noinline void queue_add_recent(struct ipoib_queue *queue)
{
	unsigned int i;

	for (i = 0; i < IPOIB_RECENT_QPS; i++)
		if (queue->recent[i])
			queue_add_ready(queue, queue->recent[i]);
}

static void queue_note_recent(struct ipoib_queue *queue, struct ipoib_qp *qp)
{
	struct ipoib_qp **place = &queue->recent[queue->next_recent++ % IPOIB_RECENT_QPS];

	if (*place) {
		(*place)->recent = false;
		if (queue->spinning)
			queue_add_ready(queue, *place);
	}
	qp->recent = true;
	*place = qp;
}

/* Returns false if @qp must be polled again, since no interrupt is sure to come. */
static bool qp_arm(struct ipoib_qp *qp)
{
	if (READ_ONCE(qp->armed))
		return true;
	WRITE_ONCE(qp->armed, true);
	if (likely(!ib_req_notify_cq(qp->cq, IB_CQ_NEXT_COMP | IB_CQ_REPORT_MISSED_EVENTS)))
		return true;
	WRITE_ONCE(qp->armed, false);
	return false;
}

static int queue_poll_qp(struct ipoib_queue *queue, struct ipoib_qp *qp, int max)
{
	int i, n;

	n = ib_poll_cq(qp->cq, max, queue->wc);
	queue->lone = n == 1;
	if (n > 0 && !qp->recent)
		queue_note_recent(queue, qp);
	for (i = 0; i < n; i++)
		queue->wc[i].wr_cqe->done(qp->cq, &queue->wc[i]);
	if (queue->merged)
		ipoib_rq_end_run(qp);
	ipoib_rq_post(qp->rq);

	WRITE_ONCE(qp->polled, jiffies);
	if (unlikely(READ_ONCE(queue->moderation.has_room)) && !READ_ONCE(qp->usecs))
		ipoib_moderation_offer(qp);
	return max(n, 0);
}

/* After this, the worker may free @qp at any moment. */
static void queue_let_go(struct ipoib_queue *queue, struct ipoib_qp *qp)
{
	unsigned int i;

	ipoib_sq_settle(&qp->sq);
	for (i = 0; i < IPOIB_RECENT_QPS; i++)
		if (queue->recent[i] == qp)
			queue->recent[i] = NULL;
	qp->recent = false;

	spin_lock_irq(&queue->lock);
	qp->attached = false;
	list_del_init(&qp->ready);
	ipoib_pace_forget(qp);
	spin_unlock_irq(&queue->lock);
	complete(&queue->done);
}

/* Returns whether to poll again: what GRO lets go reaches the stack as this poll ends. */
static noinline bool queue_sync_step(struct ipoib_queue *queue)
{
	if (READ_ONCE(queue->sync) == IPOIB_SYNC_ASKED) {
		napi_gro_flush(&queue->napi, false);
		WRITE_ONCE(queue->sync, IPOIB_SYNC_FLUSHED);
		return true;
	}
	WRITE_ONCE(queue->sync, IPOIB_SYNC_NONE);
	complete(&queue->done);
	return false;
}

/* Returns the number of completions. @qp keeps its turn for as long as no other waits. */
static int queue_serve(struct ipoib_queue *queue, struct ipoib_qp *qp, int budget)
{
	bool leaving = READ_ONCE(qp->leaving);
	int done = 0, max, n;

	do {
		max = min(budget - done, IPOIB_POLL_BATCH);
		n = queue_poll_qp(queue, qp, max);
		done += n;
	} while (n == max && done < budget && list_empty(&queue->ready));

	if (unlikely(leaving) && n < max)
		queue_let_go(queue, qp);
	else if (n == max || (!(queue->spinning && qp->recent) && !qp_arm(qp)))
		queue_add_ready(queue, qp);
	return done;
}

static int queue_poll(struct napi_struct *napi, int budget)
{
	struct ipoib_queue *queue = container_of(napi, struct ipoib_queue, napi);
	bool spins = queue_spins(queue);
	int done = 0, left = budget;
	struct ipoib_qp *qp;

	if (unlikely(READ_ONCE(queue->sync)) && queue_sync_step(queue))
		return budget;
	if (unlikely(spins || queue->spinning))
		queue_add_recent(queue);
	queue->spinning = spins;

	rcu_read_lock();
	while (left && (qp = queue_take_ready(queue))) {
		int n = queue_serve(queue, qp, left);

		done += n;
		/* An empty poll counts too, or a failing adapter would keep us here. */
		left -= n ?: 1;
	}
	if (unlikely(READ_ONCE(queue->pace.due)))
		ipoib_pace_round(queue);
	rcu_read_unlock();

	/* BQL sees that the adapter ran dry only if it is told of a poll's completions at once. */
	if (queue->bql_done) {
		netdev_tx_completed_queue(netdev_get_tx_queue(queue->port->dev, queue->index), 1,
					  queue->bql_done);
		queue->bql_done = 0;
	}

	queue->moderation.completions += done;
	if (!left)
		return budget;
	if (!spins && unlikely(!(++queue->moderation.events % DIM_NEVENTS)))
		ipoib_moderation_sample(queue);

	/* Without a timeout Linux does not come back after all, and another poll must arm. */
	if (napi_complete_done(napi, done) && spins && napi_schedule_prep(napi)) {
		napi->defer_hard_irqs_count = 0;
		__napi_schedule(napi);
	}
	return done;
}

/* Returns once the stack has had every packet that the queue has taken so far. */
void ipoib_queue_sync(struct ipoib_queue *queue)
{
	WRITE_ONCE(queue->sync, IPOIB_SYNC_ASKED);

	local_bh_disable();
	napi_schedule(&queue->napi);
	local_bh_enable();
	wait_for_completion(&queue->done);
}

/* Starts polling @qp, whose rings must be ready. */
void ipoib_queue_attach(struct ipoib_qp *qp)
{
	/* Untying takes a grace period, too long for the rings of thousands of connections. */
	if (qp->rq->srq || qp->type == IB_QPT_UD)
		ipoib_rq_tie(qp->rq, &qp->queue->napi);

	spin_lock_irq(&qp->queue->lock);
	qp->attached = true;
	WRITE_ONCE(qp->leaving, false);
	spin_unlock_irq(&qp->queue->lock);

	/* The first poll arms the CQ. */
	ipoib_queue_schedule(qp);
}

/*
 * Stops polling @qp, which is closed, and empties its CQ and its send
 * ring. The poll does that in its turn, so the queue's other QPs never pause.
 */
void ipoib_queue_detach(struct ipoib_qp *qp)
{
	WRITE_ONCE(qp->leaving, true);

	local_bh_disable();
	ipoib_queue_schedule(qp);
	local_bh_enable();
	wait_for_completion(&qp->queue->done);
}

void ipoib_queue_init(struct ipoib_port *port, unsigned int index)
{
	struct page_pool_params heads = {
		.flags = IPOIB_PP_FRAGMENTS,
		.pool_size = RECYCLED_HEAD_PAGES,
		.nid = NUMA_NO_NODE,
	};
	struct ipoib_queue *queue = &port->queues[index];

	queue->heads = page_pool_create(&heads);
	if (IS_ERR(queue->heads))
		queue->heads = NULL;
	else
		ipoib_pool_set_napi(queue->heads, &queue->napi);
	queue->port = port;
	queue->index = index;
	spin_lock_init(&queue->lock);
	INIT_LIST_HEAD(&queue->ready);
	init_completion(&queue->done);
	init_irq_work(&queue->wake, queue_wake);
	ipoib_moderation_init(queue);
	ipoib_pace_init(queue);
	netif_napi_add(port->dev, &queue->napi, queue_poll);
	netif_queue_set_napi(port->dev, index, NETDEV_QUEUE_TYPE_RX, &queue->napi);
	netif_queue_set_napi(port->dev, index, NETDEV_QUEUE_TYPE_TX, &queue->napi);
	napi_enable(&queue->napi);
}

void ipoib_queue_fini(struct ipoib_queue *queue)
{
	irq_work_sync(&queue->wake);
	hrtimer_cancel(&queue->pace.timer);
	napi_disable(&queue->napi);
	page_pool_destroy(queue->heads);
	netif_napi_del(&queue->napi);
}
