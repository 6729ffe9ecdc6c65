// SPDX-License-Identifier: GPL-2.0
/*
 * What an adapter does by itself: work through send queues and interrupt.
 * Nothing happens inside the verb that asked for it.
 */
#include <linux/interrupt.h>
#include <linux/irq_work.h>

#include "swib.h"

/* Packets per turn. Receivers get to poll between turns, as on a wire of finite speed. */
#define TURN_BUDGET 64

DEFINE_SPINLOCK(swib_lock);

/* Held while handlers run, so that taking it waits for them. Outside swib_lock. */
static DEFINE_SPINLOCK(handler_lock);
static LIST_HEAD(ready_qps);
static LIST_HEAD(pending_irqs);
static bool working;

static void deliver_irqs(struct irq_work *unused)
{
	unsigned long flags, causes;
	struct swib_irq *irq;

	spin_lock_irqsave(&handler_lock, flags);
	spin_lock(&swib_lock);
	while ((irq = list_first_entry_or_null(&pending_irqs, struct swib_irq, node))) {
		list_del_init(&irq->node);
		causes = irq->causes;
		irq->causes = 0;
		spin_unlock(&swib_lock);
		irq->handler(irq, causes);
		spin_lock(&swib_lock);
	}
	spin_unlock(&swib_lock);
	spin_unlock_irqrestore(&handler_lock, flags);
}

static DEFINE_IRQ_WORK(hard_irq, deliver_irqs);

static void take_turn(struct tasklet_struct *tasklet)
{
	unsigned int sent = 0, step;
	struct swib_qp *qp;
	bool interrupt;

	swib_meter_pause(1);
	spin_lock_irq(&swib_lock);
	working = true;
	while (sent < TURN_BUDGET && !list_empty(&ready_qps)) {
		qp = list_first_entry(&ready_qps, struct swib_qp, ready);
		step = swib_send_step(qp);
		if (step)
			list_move_tail(&qp->ready, &ready_qps);
		else
			list_del_init(&qp->ready);
		sent += step;
	}
	working = false;
	if (!list_empty(&ready_qps))
		tasklet_schedule(tasklet);
	interrupt = !list_empty(&pending_irqs);
	spin_unlock_irq(&swib_lock);
	swib_meter_pause(-1);

	if (!interrupt)
		return;
	/* A real interrupt costs more, and only lockdep can tell the difference. */
	if (IS_ENABLED(CONFIG_PROVE_LOCKING))
		irq_work_queue(&hard_irq);
	else
		deliver_irqs(NULL);
}

static DECLARE_TASKLET(worker, take_turn);

static void wake(void)
{
	if (!working)
		tasklet_schedule(&worker);
}

void swib_schedule(struct swib_qp *qp)
{
	lockdep_assert_held(&swib_lock);
	if (!list_empty(&qp->ready))
		return;
	list_add_tail(&qp->ready, &ready_qps);
	wake();
}

void swib_schedule_stop(void)
{
	tasklet_kill(&worker);
	irq_work_sync(&hard_irq);
}

void swib_irq_init(struct swib_irq *irq, void (*handler)(struct swib_irq *, unsigned long))
{
	INIT_LIST_HEAD(&irq->node);
	irq->handler = handler;
}

void swib_irq_raise(struct swib_irq *irq, unsigned int cause)
{
	lockdep_assert_held(&swib_lock);
	if (!irq->causes)
		list_add_tail(&irq->node, &pending_irqs);
	irq->causes |= BIT(cause);
	wake();
}

/* Called without the lock, once nothing can raise @irq again. */
void swib_irq_cancel(struct swib_irq *irq)
{
	spin_lock_irq(&handler_lock);
	spin_lock(&swib_lock);
	list_del_init(&irq->node);
	spin_unlock(&swib_lock);
	spin_unlock_irq(&handler_lock);
}
