/* SPDX-License-Identifier: GPL-2.0 */
/* Work for a port's ordered workqueue. */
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
