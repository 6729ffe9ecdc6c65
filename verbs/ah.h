/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _IPOIB_AH_H
#define _IPOIB_AH_H

#include <linux/refcount.h>
#include <linux/workqueue.h>
#include <rdma/ib_verbs.h>

struct ipoib_port;

/* An address handle. Its peer or group holds it, and so do the sends in flight. */
struct ipoib_ah {
	struct ib_ah *ib;
	struct ipoib_port *port;
	refcount_t refs;
	union {				/* smaller than an rcu_work, and each peer has one */
		struct rcu_head rcu;
		struct work_struct release;
	};
};

struct ipoib_ah *ipoib_ah_create(struct ipoib_port *port, struct rdma_ah_attr *attr);
void ipoib_ah_put(struct ipoib_ah *ah);
void ipoib_ah_replace(struct ipoib_ah __rcu **slot, struct ipoib_ah *ah);

/* Under RCU. */
static inline bool ipoib_ah_get(struct ipoib_ah *ah)
{
	return refcount_inc_not_zero(&ah->refs);
}

#endif
