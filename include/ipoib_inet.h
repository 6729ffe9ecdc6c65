/* SPDX-License-Identifier: GPL-2.0 */
/* What both faces ask of the host's IP stack. */
#ifndef _IPOIB_HOST_INET_H
#define _IPOIB_HOST_INET_H

#include <linux/inetdevice.h>
#include <net/addrconf.h>

#include "wire/addr.h"

/* Under RCU. */
static inline bool ipoib_device_has_ip(struct net_device *dev, const struct in6_addr *ip)
{
	struct in_device *in_dev = __in_dev_get_rcu(dev);
	const struct in_ifaddr *ifa;

	if (!ipoib_ip_is_v4(ip))
		return __in6_dev_get(dev) && ipv6_chk_addr(dev_net(dev), ip, dev, true);
	if (in_dev)
		in_dev_for_each_ifa_rcu(ifa, in_dev)
			if (ifa->ifa_local == ip->s6_addr32[3])
				return true;
	return false;
}

#endif
