// SPDX-License-Identifier: GPL-2.0
/* Completion queues. Each holds exactly as many entries as were asked for. */
#include "swib.h"

enum { CQ_COMPLETION, CQ_OVERFLOW };

static void cq_interrupt(struct swib_irq *irq, unsigned long causes)
{
	struct ib_cq *cq = &container_of(irq, struct swib_cq, irq)->ib;

	swib_meter_note(to_adapter(cq->device));
	if (causes & BIT(CQ_OVERFLOW) && cq->event_handler) {
		struct ib_event event = {
			.device = cq->device,
			.element.cq = cq,
			.event = IB_EVENT_CQ_ERR,
		};

		cq->event_handler(&event, cq->cq_context);
	}
	if (causes & BIT(CQ_COMPLETION) && cq->comp_handler)
		cq->comp_handler(cq, cq->cq_context);
}

static bool cq_withheld(const struct swib_cq *cq)
{
	return to_adapter(cq->ib.device)->faults.withhold && !cq->for_mads;
}

/* The first interrupt starts the hold, and all that come meanwhile end with it. */
static void cq_hold(struct swib_adapter *adapter, struct swib_cq *cq)
{
	cq->held = true;
	if (!hrtimer_is_queued(&adapter->hold_timer))
		hrtimer_start(&adapter->hold_timer, ms_to_ktime(adapter->faults.hold_ms),
			      HRTIMER_MODE_REL);
}

enum hrtimer_restart swib_cq_hold_over(struct hrtimer *timer)
{
	struct swib_adapter *adapter = container_of(timer, struct swib_adapter, hold_timer);
	unsigned long flags;
	struct swib_cq *cq;

	spin_lock_irqsave(&swib_lock, flags);
	adapter->counters[SWIB_FAULTS]++;
	list_for_each_entry(cq, &adapter->cqs, node) {
		if (cq->held)
			swib_irq_raise(&cq->irq, CQ_COMPLETION);
		cq->held = false;
	}
	spin_unlock_irqrestore(&swib_lock, flags);
	return HRTIMER_NORESTART;
}

static void cq_notify(struct swib_cq *cq)
{
	struct swib_adapter *adapter = to_adapter(cq->ib.device);

	if (!cq->armed || cq_withheld(cq))
		return;
	if (cq->moderated)
		hrtimer_try_to_cancel(&cq->timer);
	cq->moderated = 0;
	cq->armed = 0;
	adapter->counters[SWIB_INTERRUPTS]++;
	if (unlikely(adapter->faults.hold_ms))
		cq_hold(adapter, cq);
	else
		swib_irq_raise(&cq->irq, CQ_COMPLETION);
}

static enum hrtimer_restart cq_moderation_over(struct hrtimer *timer)
{
	struct swib_cq *cq = container_of(timer, struct swib_cq, timer);
	unsigned long flags;

	spin_lock_irqsave(&swib_lock, flags);
	if (cq->moderated) {
		cq->moderated = 0;
		cq_notify(cq);
	}
	spin_unlock_irqrestore(&swib_lock, flags);
	return HRTIMER_NORESTART;
}

void swib_cq_push(struct swib_cq *cq, const struct swib_cqe *cqe, bool solicited)
{
	if (unlikely(cq->head - cq->tail >= cq->ib.cqe)) {
		swib_violation(to_adapter(cq->ib.device), SWIB_CQ_OVERFLOW);
		swib_irq_raise(&cq->irq, CQ_OVERFLOW);
		return;
	}
	cq->ring[cq->head++ & cq->mask] = *cqe;

	if (!cq->armed || (cq->armed == IB_CQ_SOLICITED && !solicited && !cqe->wc.status))
		return;
	if (!cq->moderation_usecs || cq->moderated + 1 >= cq->moderation_count)
		cq_notify(cq);
	else if (!cq->moderated++)
		hrtimer_start(&cq->timer, cq->moderation_usecs * NSEC_PER_USEC, HRTIMER_MODE_REL);
}

/* Announces what piled up while completions were withheld. */
void swib_cq_release(struct swib_cq *cq)
{
	if (cq->head != cq->tail)
		cq_notify(cq);
}

/* For the engine, which needs only to know how many completions there are. */
u32 swib_cq_take(struct swib_cq *cq, u32 budget)
{
	u32 count = cq_withheld(cq) ? 0 : min(cq->head - cq->tail, budget);

	cq->tail += count;
	return count;
}

void swib_cq_arm(struct swib_cq *cq)
{
	cq->armed = IB_CQ_NEXT_COMP;
	swib_cq_release(cq);
}

/* A queue slot is free only once a completion that covers it has left the CQ. */
static void cqe_retire(const struct swib_cqe *cqe)
{
	struct swib_qp *qp = to_qp(cqe->wc.qp);

	if (cqe->wc.opcode & IB_WC_RECV)
		qp->rq->used--;
	else
		qp->sq.tail = cqe->sq_tail;
}

/* As on Mellanox adapters, a QP that is reset or destroyed takes its completions along. */
void swib_cq_purge(struct swib_cq *cq, struct swib_qp *qp)
{
	u32 kept = cq->tail, i;

	for (i = cq->tail; i != cq->head; i++) {
		const struct swib_cqe *cqe = &cq->ring[i & cq->mask];

		if (cqe->wc.qp == &qp->ib)
			cqe_retire(cqe);
		else
			cq->ring[kept++ & cq->mask] = *cqe;
	}
	cq->head = kept;
}

static int swib_poll_cq(struct ib_cq *ib, int budget, struct ib_wc *wcs)
{
	struct swib_cq *cq = to_cq(ib);
	unsigned long flags;
	int count;

	swib_meter_note(to_adapter(ib->device));
	spin_lock_irqsave(&swib_lock, flags);
	if (cq_withheld(cq))
		budget = 0;
	for (count = 0; count < budget && cq->tail != cq->head; count++) {
		const struct swib_cqe *cqe = &cq->ring[cq->tail++ & cq->mask];
		struct ib_wc *wc = &wcs[count];

		cqe_retire(cqe);
		*wc = cqe->wc;
		if (unlikely(wc->status)) {
			/* Undefined after an error, so make them mislead. */
			wc->opcode ^= IB_WC_RECV;
			wc->byte_len = U32_MAX;
			wc->vendor_err = to_adapter(ib->device)->variant.identity.vendor_err;
		}
	}
	spin_unlock_irqrestore(&swib_lock, flags);
	return count;
}

/*
 * Entries that are already there raise no interrupt: the verb promises none.
 * Mellanox's adapters do raise one, and so never report a missed event.
 */
static int swib_req_notify_cq(struct ib_cq *ib, enum ib_cq_notify_flags how)
{
	struct swib_cq *cq = to_cq(ib);
	unsigned long flags;
	bool missed;

	spin_lock_irqsave(&swib_lock, flags);
	cq->armed |= how & IB_CQ_SOLICITED_MASK;
	missed = cq->head != cq->tail && !cq_withheld(cq);
	if (missed && to_adapter(ib->device)->variant.no_missed_events) {
		cq_notify(cq);
		missed = false;
	}
	spin_unlock_irqrestore(&swib_lock, flags);
	return missed && how & IB_CQ_REPORT_MISSED_EVENTS;
}

static int swib_modify_cq(struct ib_cq *ib, u16 count, u16 usecs)
{
	int err = swib_sleeping_verb(to_adapter(ib->device), SWIB_MODIFY_CQ);
	struct swib_cq *cq = to_cq(ib);

	if (err)
		return err;
	spin_lock_irq(&swib_lock);
	to_adapter(ib->device)->counters[SWIB_MODERATIONS]++;
	cq->moderation_count = count;
	cq->moderation_usecs = usecs;
	spin_unlock_irq(&swib_lock);
	return 0;
}

/* Called without the lock. */
int swib_cq_init(struct swib_cq *cq, u32 entries, u32 vector)
{
	cq->ib.cqe = entries;
	cq->vector = vector;
	cq->mask = roundup_pow_of_two(entries) - 1;
	cq->ring = kvmalloc_array(cq->mask + 1, sizeof(*cq->ring), GFP_KERNEL);
	if (!cq->ring)
		return -ENOMEM;
	swib_irq_init(&cq->irq, cq_interrupt);
	hrtimer_setup(&cq->timer, cq_moderation_over, CLOCK_MONOTONIC, HRTIMER_MODE_REL);

	spin_lock_irq(&swib_lock);
	list_add(&cq->node, &to_adapter(cq->ib.device)->cqs);
	spin_unlock_irq(&swib_lock);
	return 0;
}

static int swib_create_cq(struct ib_cq *ib, const struct ib_cq_init_attr *attr,
			  SWIB_CREATE_CQ_DATA *data)
{
	struct swib_adapter *adapter = to_adapter(ib->device);
	int err = swib_sleeping_verb(adapter, SWIB_CREATE_CQ);

	if (err)
		return err;
	if (!attr->cqe || attr->cqe > SWIB_MAX_CQE || attr->flags ||
	    attr->comp_vector >= adapter->variant.vectors)
		return -EINVAL;
	err = swib_cq_init(to_cq(ib), attr->cqe, attr->comp_vector);
	if (err)
		return err;

	spin_lock_irq(&swib_lock);
	adapter->counters[SWIB_CQS]++;
	adapter->counters[SWIB_VECTORS] |= BIT_ULL(attr->comp_vector);
	spin_unlock_irq(&swib_lock);
	return 0;
}

/* Called without the lock. */
void swib_cq_quiesce(struct swib_cq *cq)
{
	hrtimer_cancel(&cq->timer);
	swib_irq_cancel(&cq->irq);
}

/* Called without the lock. */
void swib_cq_exit(struct swib_cq *cq)
{
	spin_lock_irq(&swib_lock);
	list_del(&cq->node);
	spin_unlock_irq(&swib_lock);
	swib_cq_quiesce(cq);
	kvfree(cq->ring);
}

static int swib_destroy_cq(struct ib_cq *ib, struct ib_udata *udata)
{
	swib_command(to_adapter(ib->device));
	swib_cq_exit(to_cq(ib));
	swib_count_object(to_adapter(ib->device), SWIB_CQS, -1);
	return 0;
}

const struct ib_device_ops swib_cq_ops = {
	.create_cq = swib_create_cq,
	.destroy_cq = swib_destroy_cq,
	.poll_cq = swib_poll_cq,
	.req_notify_cq = swib_req_notify_cq,
	INIT_RDMA_OBJ_SIZE(ib_cq, swib_cq, ib),
};

const struct ib_device_ops swib_moderation_ops = {
	.modify_cq = swib_modify_cq,
};
