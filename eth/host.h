/* SPDX-License-Identifier: GPL-2.0 */
/* What the host itself has, by its own configuration. All under RCU. */
#ifndef _IPOIB_HOST_H
#define _IPOIB_HOST_H

#include "eth/eth.h"

enum ipoib_host_route {
	IPOIB_HOST_UNRELATED,
	IPOIB_HOST_ON_LINK,		/* in its subnet on this segment */
	IPOIB_HOST_OWN,			/* its address, on any device */
	IPOIB_HOST_ROUTED,		/* reached by another link, and not by default */
};

extern struct notifier_block ipoib_ovs_notifier;

/* Whether a bridge or a bond takes the device's frames. A VRF does not. */
static inline bool ipoib_is_enslaved(struct net_device *dev)
{
	return netdev_master_upper_dev_get_rcu(dev) && !netif_is_l3_slave(dev);
}

typedef bool ipoib_device_test(struct net_device *dev, const void *arg);

struct net_device *ipoib_host_find(struct ipoib_segment *seg, u16 vlan, ipoib_device_test *test,
				   const void *arg);
struct net_device *ipoib_host_device(struct ipoib_segment *seg, u16 vlan,
				     const struct in6_addr *ip);
struct net_device *ipoib_host_neighbour(struct ipoib_segment *seg, const struct in6_addr *target,
					struct in6_addr *ip);
bool ipoib_is_uplink_mac(const struct ipoib_eth *eth, const u8 *mac);
bool ipoib_uplink_is_shared(const struct ipoib_eth *eth);
bool ipoib_is_host_mac(const struct net_device *dev, const u8 *mac);
enum ipoib_host_route ipoib_host_route(struct ipoib_segment *seg, const struct in6_addr *ip);
bool ipoib_host_would_route(struct ipoib_segment *seg, const struct in6_addr *source,
			    const struct in6_addr *dest);
bool ipoib_host_is_between(struct ipoib_segment *seg, const struct in6_addr *source,
			   const struct in6_addr *dest);

#endif
