// SPDX-License-Identifier: GPL-2.0
/*
 * Where TCP packets may exceed 64 KiB without being asked to.
 *
 * Such a packet crosses a connection in slices, which GRO joins again. That pays only if it
 * ends in a socket of this host: toward a tap or another card, Linux would cut it into single
 * segments. So GRO's limit is raised only while nothing passes the interface's packets on.
 * Kernels that might give such a packet to a device that cannot take it keep their own limits.
 */
#include <linux/inetdevice.h>
#include <net/addrconf.h>

#include "core/big_tcp.h"
#include "verbs/qp.h"

/* Three slices at any common MTU, whose pieces together fit one socket buffer. */
#define DEFAULT_SIZE	(180 * SZ_1K)

void ipoib_big_tcp_init(struct ipoib_iface *iface)
{
	struct ipoib_port *port = &iface->port;

	/* With shorter gather lists, it might have to be copied into one piece of memory. */
	if (port->ibdev->attrs.max_send_sge < IPOIB_SQ_MAX_SGE)
		return;
	netif_set_tso_max_size(port->dev, IPOIB_GSO_MAX_SIZE);
#if IPOIB_HAS_CHECKED_BIG_TCP
	port->dev->gso_max_size = DEFAULT_SIZE;
	port->dev->gso_ipv4_max_size = DEFAULT_SIZE;
#endif
}

#if IPOIB_HAS_CHECKED_BIG_TCP
static bool forwards(struct net_device *dev)
{
	struct in_device *ipv4 = __in_dev_get_rcu(dev);
#if IS_ENABLED(CONFIG_IPV6)
	struct inet6_dev *ipv6 = __in6_dev_get(dev);

	if (ipv6 && (READ_ONCE(ipv6->cnf.forwarding) || ipoib_forces_forwarding(&ipv6->cnf)))
		return true;
#endif
	return ipv4 && IN_DEV_FORWARD(ipv4);
}

/* By routing, by tc, or as the port of a bridge or the like. Linux limits how deep this goes. */
static bool passes_packets_on(struct net_device *dev)
{
	struct net_device *upper;
	struct list_head *iter;

	if (forwards(dev) || rcu_access_pointer(dev->tcx_ingress) ||
	    (rcu_access_pointer(dev->rx_handler) && !netif_is_bond_slave(dev)))
		return true;
	netdev_for_each_upper_dev_rcu(dev, upper, iter)
		if (passes_packets_on(upper))
			return true;
	return false;
}
#endif

/* The worker calls this every second. A limit that the user has changed is left alone. */
void ipoib_big_tcp_update(struct ipoib_iface *iface)
{
#if IPOIB_HAS_CHECKED_BIG_TCP
	unsigned int old = iface->joins_big_tcp ? DEFAULT_SIZE : GRO_LEGACY_MAX_SIZE, new;
	struct net_device *dev = iface->port.dev;

	rcu_read_lock();
	iface->joins_big_tcp = netif_running(dev) && !passes_packets_on(dev);
	rcu_read_unlock();

	new = iface->joins_big_tcp ? DEFAULT_SIZE : GRO_LEGACY_MAX_SIZE;
	if (new != old) {
		cmpxchg(&dev->gro_max_size, old, new);
		cmpxchg(&dev->gro_ipv4_max_size, old, new);
	}
#endif
}
