/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _IPOIB_STATS_H
#define _IPOIB_STATS_H

#include <linux/netdevice.h>
#include <linux/percpu.h>
#include <linux/skbuff.h>

enum ipoib_counter {
#define IPOIB_COUNTER(name) IPOIB_C_##name
#include "verbs/counters.h"
#undef IPOIB_COUNTER
	IPOIB_NR_COUNTERS
};

struct ib_wc;
struct ipoib_port;
struct ipoib_qp;

#define IPOIB_MAX_QUEUES 16

struct ipoib_stats {
	unsigned long count[IPOIB_NR_COUNTERS];
	struct {
		unsigned long packets;
		unsigned long bytes;
	} tx[IPOIB_MAX_QUEUES];		/* by the queue of the QP that sent them */
};

#define ipoib_count_add(port, name, n) this_cpu_add((port)->stats->count[IPOIB_C_##name], n)
#define ipoib_count(port, name) ipoib_count_add(port, name, 1)
#define ipoib_drop(port, skb, name) ipoib_stats_drop(port, skb, IPOIB_C_##name)

extern const char *const ipoib_counter_names[IPOIB_NR_COUNTERS];

void ipoib_stats_init(struct net_device *dev);
void ipoib_stats_drop(struct ipoib_port *port, struct sk_buff *skb, enum ipoib_counter why);
void ipoib_log_failure(const struct ipoib_qp *qp, const char *what, const struct ib_wc *wc);
u64 ipoib_stats_read(const struct ipoib_port *port, enum ipoib_counter counter);
void ipoib_stats_get64(struct net_device *dev, struct rtnl_link_stats64 *stats);

#endif
