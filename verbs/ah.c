// SPDX-License-Identifier: GPL-2.0
/* Address handles, which must outlive the sends that name them. */
#include "verbs/ah.h"
#include "verbs/port.h"

static void ah_release(struct work_struct *work)
{
	struct ipoib_ah *ah = container_of(work, struct ipoib_ah, release);
	unsigned int flags = memalloc_noio_save();

	rdma_destroy_ah(ah->ib, RDMA_DESTROY_AH_SLEEPABLE);
	memalloc_noio_restore(flags);
	kfree(ah);
}

static void ah_queue_release(struct rcu_head *rcu)
{
	struct ipoib_ah *ah = container_of(rcu, struct ipoib_ah, rcu);

	INIT_WORK(&ah->release, ah_release);
	queue_work(ah->port->wq, &ah->release);
}

struct ipoib_ah *ipoib_ah_create(struct ipoib_port *port, struct rdma_ah_attr *attr)
{
	struct ipoib_ah *ah;
	struct ib_ah *ib;

	ah = kzalloc(sizeof(*ah), GFP_KERNEL);
	if (!ah)
		return ERR_PTR(-ENOMEM);

	ib = rdma_create_ah(port->pd, attr, RDMA_CREATE_AH_SLEEPABLE);
	if (IS_ERR(ib)) {
		kfree(ah);
		return ERR_CAST(ib);
	}
	ah->ib = ib;
	ah->port = port;
	refcount_set(&ah->refs, 1);
	return ah;
}

void ipoib_ah_put(struct ipoib_ah *ah)
{
	if (ah && refcount_dec_and_test(&ah->refs))
		call_rcu(&ah->rcu, ah_queue_release);
}

/* Only the worker writes to @slot. It takes over the reference to @ah. */
void ipoib_ah_replace(struct ipoib_ah __rcu **slot, struct ipoib_ah *ah)
{
	ipoib_ah_put(rcu_replace_pointer(*slot, ah, true));
}
