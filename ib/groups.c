// SPDX-License-Identifier: GPL-2.0
/* Linux names the groups that it wants by their MGIDs, and the core by their IP addresses. */
#include "core/mcast.h"
#include "ib/ib.h"

/* Until the next tick asks again, with time to spare. */
#define LISTEN_TIME (2 * HZ)

/* Returns false unless @hw is an IP group's. An MGID lacks the scope of IPv6, so that is 0. */
bool ipoib_ib_group_ip(struct in6_addr *ip, const struct ipoib_hwaddr *hw)
{
	memcpy(ip, hw->gid, sizeof(*ip));
	if (ip->s6_addr16[1] == htons(IPOIB_SIGNATURE_IPV6)) {
		ip->s6_addr32[0] = htonl(0xff000000);
		ip->s6_addr16[2] = 0;
		return true;
	}
	if (ip->s6_addr16[1] != htons(IPOIB_SIGNATURE_IPV4) ||
	    ip->s6_addr32[3] == htonl(INADDR_BROADCAST))
		return false;
	ipv6_addr_set_v4mapped(ip->s6_addr32[3] | htonl(INADDR_UNSPEC_GROUP), ip);
	return ipoib_ip_is_group(ip);
}

/* With umcast, a group that a program has joined through RDMA CM is left to it. */
static bool is_left_to_others(struct ipoib_ib *ib, const struct in6_addr *ip, union ib_gid *mgid)
{
	struct ipoib_port *port = &ib->iface.port;
	struct ib_sa_mcmember_rec record;

	if (!ipoib_setting(ib, umcast) || ipoib_group_find(ib->link, ip))
		return false;
	return !ib_sa_get_mcmember_rec(port->ibdev, port->num, mgid, &record);
}

void ipoib_ib_join_groups(struct ipoib_link *link)
{
	struct net_device *dev = link->port->dev;
	struct netdev_hw_addr *entry;
	struct in6_addr ip;
	union ib_gid mgid;

	if (!ipoib_link_is_up(link))
		return;

	ipoib_datapath_enter();
	netif_addr_lock(dev);
	netdev_for_each_mc_addr(entry, dev) {
		const struct ipoib_hwaddr *hw = (const void *)entry->addr;

		memcpy(&mgid, hw->gid, sizeof(mgid));
		if (!ipoib_ib_group_ip(&ip, hw))
			ipoib_group_listen_raw(link, &mgid, LISTEN_TIME);
		else if (!is_left_to_others(link->owner, &ip, &mgid))
			ipoib_group_listen(link, &ip, LISTEN_TIME, IPOIB_GROUP_HOST);
	}
	netif_addr_unlock(dev);
	ipoib_datapath_exit();
}
