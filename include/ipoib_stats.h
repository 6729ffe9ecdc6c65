/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _IPOIB_STATS_H
#define _IPOIB_STATS_H

#include <linux/netdevice.h>
#include <linux/percpu.h>
#include <linux/skbuff.h>

/* The names in "ethtool -S". Documentation/counters.md explains each. */
#define IPOIB_TRAFFIC_COUNTERS(X)	\
	X(rx_ud_packets)		\
	X(rx_rc_packets)		\
	X(rx_bytes)			\
	X(rx_multicast)			\
	X(rx_extended)			\
	X(rx_offloaded)			\
	X(rx_reassembled)		\
	X(rx_fragmented)		\
	X(rx_looped)			\
	X(rx_unknown_sender)		\
	X(tx_ud_packets)		\
	X(tx_rc_packets)		\
	X(tx_bytes)			\
	X(tx_extended)			\
	X(tx_offloaded)			\
	X(tx_split)			\
	X(tx_fragmented)		\
	X(tx_queue_stops)		\
	X(tx_for_local_guest)		\
	X(tx_probes)			\
	X(tx_announcements)		\
	X(watchdog_resets)		\
	X(conn_opened)			\
	X(conn_accepted)		\
	X(conn_refused)			\
	X(conn_failed)			\
	X(path_failures)		\
	X(join_failures)		\
	X(groups_refused)		\
	X(peers_refused)		\
	X(bindings_refused)		\
	X(binding_conflicts)		\
	X(migrations)

#define IPOIB_RX_DROP_COUNTERS(X)	\
	X(rx_drop_error)		\
	X(rx_drop_no_memory)		\
	X(rx_drop_link_down)		\
	X(rx_drop_short)		\
	X(rx_drop_malformed)		\
	X(rx_drop_bad_offload)		\
	X(rx_drop_unsupported)		\
	X(rx_drop_reassembly)		\
	X(rx_drop_no_peer)		\
	X(rx_drop_local_source)		\
	X(rx_drop_too_big)

#define IPOIB_TX_DROP_COUNTERS(X)	\
	X(tx_drop_error)		\
	X(tx_drop_no_memory)		\
	X(tx_drop_link_down)		\
	X(tx_drop_malformed)		\
	X(tx_drop_unsupported)		\
	X(tx_drop_no_vlan)		\
	X(tx_drop_unresolved)		\
	X(tx_drop_no_path)		\
	X(tx_drop_no_group)		\
	X(tx_drop_queue_full)		\
	X(tx_drop_too_big)		\
	X(tx_drop_not_owner)		\
	X(tx_drop_loop)

#define IPOIB_COUNTERS(X)		\
	IPOIB_TRAFFIC_COUNTERS(X)	\
	IPOIB_RX_DROP_COUNTERS(X)	\
	IPOIB_TX_DROP_COUNTERS(X)

#define IPOIB_COUNTER_ID(name) IPOIB_C_##name,

enum ipoib_counter {
	IPOIB_COUNTERS(IPOIB_COUNTER_ID)
	IPOIB_NR_COUNTERS
};

struct ipoib_port;

struct ipoib_stats {
	unsigned long count[IPOIB_NR_COUNTERS];
};

#define ipoib_count_add(port, name, n) this_cpu_add((port)->stats->count[IPOIB_C_##name], n)
#define ipoib_count(port, name) ipoib_count_add(port, name, 1)
#define ipoib_drop(port, skb, name) ipoib_stats_drop(port, skb, IPOIB_C_##name)

extern const char *const ipoib_counter_names[IPOIB_NR_COUNTERS];

void ipoib_stats_drop(struct ipoib_port *port, struct sk_buff *skb, enum ipoib_counter why);
u64 ipoib_stats_read(const struct ipoib_port *port, enum ipoib_counter counter);
void ipoib_stats_get64(struct net_device *dev, struct rtnl_link_stats64 *stats);

#endif
