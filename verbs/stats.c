// SPDX-License-Identifier: GPL-2.0
/* Counts what happens, and is the one way to drop a packet or report a failed completion. */
#include <net/netdev_queues.h>

#include "verbs/qp.h"

#define CREATE_TRACE_POINTS
#include "ipoib_trace.h"

const char *const ipoib_counter_names[IPOIB_NR_COUNTERS] = {
#define IPOIB_COUNTER(name) #name
#include "verbs/counters.h"
};

/* @skb may be NULL, for a packet that was lost before it had one. */
void ipoib_stats_drop(struct ipoib_port *port, struct sk_buff *skb, enum ipoib_counter why)
{
	this_cpu_inc(port->stats->count[why]);
	trace_ipoib_drop(port->dev, ipoib_counter_names[why], skb ? skb->len : 0);
	kfree_skb(skb);
}

/* A flush only follows from a failure or a close, and says nothing of its own. */
void ipoib_log_failure(const struct ipoib_qp *qp, const char *what, const struct ib_wc *wc)
{
	if (wc->status != IB_WC_WR_FLUSH_ERR && net_ratelimit())
		netdev_warn(qp->port->dev, "%s %s failed: %s (status %d, vendor code 0x%02x)\n",
			    qp->type == IB_QPT_UD ? "datagram" : "connection", what,
			    ib_wc_status_msg(wc->status), wc->status, wc->vendor_err);
}

u64 ipoib_stats_read(const struct ipoib_port *port, enum ipoib_counter counter)
{
	u64 sum = 0;
	int cpu;

	for_each_possible_cpu(cpu)
		sum += READ_ONCE(per_cpu_ptr(port->stats, cpu)->count[counter]);
	return sum;
}

static u64 sum_range(const struct ipoib_port *port, unsigned int first, unsigned int end)
{
	u64 sum = 0;

	while (first < end)
		sum += ipoib_stats_read(port, first++);
	return sum;
}

/* Every face keeps its port first in its private data. */
void ipoib_stats_get64(struct net_device *dev, struct rtnl_link_stats64 *stats)
{
	const struct ipoib_port *port = netdev_priv(dev);

	stats->rx_packets = ipoib_stats_read(port, IPOIB_C_rx_ud_packets) +
			    ipoib_stats_read(port, IPOIB_C_rx_rc_packets);
	stats->tx_packets = ipoib_stats_read(port, IPOIB_C_tx_ud_packets) +
			    ipoib_stats_read(port, IPOIB_C_tx_rc_packets);
	stats->rx_bytes = ipoib_stats_read(port, IPOIB_C_rx_bytes);
	stats->tx_bytes = ipoib_stats_read(port, IPOIB_C_tx_bytes);
	stats->multicast = ipoib_stats_read(port, IPOIB_C_rx_multicast);

	stats->rx_errors = ipoib_stats_read(port, IPOIB_C_rx_drop_error);
	stats->tx_errors = ipoib_stats_read(port, IPOIB_C_tx_drop_error);
	stats->rx_dropped = sum_range(port, IPOIB_C_rx_drop_error + 1, IPOIB_C_tx_drop_error);
	stats->tx_dropped = sum_range(port, IPOIB_C_tx_drop_error + 1, IPOIB_NR_COUNTERS);
}

#if IPOIB_HAS_QUEUE_STATS
static void get_queue_rx(struct net_device *dev, int index, struct netdev_queue_stats_rx *stats)
{
	const struct ipoib_port *port = netdev_priv(dev);

	stats->packets = READ_ONCE(port->queues[index].rx_packets);
	stats->bytes = READ_ONCE(port->queues[index].rx_bytes);
}

static void get_queue_tx(struct net_device *dev, int index, struct netdev_queue_stats_tx *stats)
{
	const struct ipoib_port *port = netdev_priv(dev);
	int cpu;

	stats->packets = 0;
	stats->bytes = 0;
	for_each_possible_cpu(cpu) {
		const struct ipoib_stats *own = per_cpu_ptr(port->stats, cpu);

		stats->packets += READ_ONCE(own->tx[index].packets);
		stats->bytes += READ_ONCE(own->tx[index].bytes);
	}
}

/* A queue is read after the total, and may have counted more since. */
static void take_off(u64 *total, u64 part)
{
	*total -= min(*total, part);
}

/* What the interface has counted, but none of the queues that Linux lists. */
static void get_base(struct net_device *dev, struct netdev_queue_stats_rx *rx,
		     struct netdev_queue_stats_tx *tx)
{
	struct rtnl_link_stats64 all = {};
	unsigned int i;

	dev->netdev_ops->ndo_get_stats64(dev, &all);
	for (i = 0; i < dev->real_num_rx_queues; i++) {
		get_queue_rx(dev, i, rx);
		take_off(&all.rx_packets, rx->packets);
		take_off(&all.rx_bytes, rx->bytes);
	}
	for (i = 0; i < dev->real_num_tx_queues; i++) {
		get_queue_tx(dev, i, tx);
		take_off(&all.tx_packets, tx->packets);
		take_off(&all.tx_bytes, tx->bytes);
	}
	rx->packets = all.rx_packets;
	rx->bytes = all.rx_bytes;
	tx->packets = all.tx_packets;
	tx->bytes = all.tx_bytes;
}

static const struct netdev_stat_ops queue_stats = {
	.get_queue_stats_rx = get_queue_rx,
	.get_queue_stats_tx = get_queue_tx,
	.get_base_stats = get_base,
};
#endif

void ipoib_stats_init(struct net_device *dev)
{
#if IPOIB_HAS_QUEUE_STATS
	dev->stat_ops = &queue_stats;
#endif
}
