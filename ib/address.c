// SPDX-License-Identifier: GPL-2.0
/* Keeps the interface's hardware addresses true, and has Linux tell the peers. */
#include <linux/rtnetlink.h>
#include <rdma/ib_cache.h>

#include "core/mcast.h"
#include "ib/ib.h"
#include "ipoib_inet.h"

/* Addresses often come after the carrier: from a script, from DHCP, or out of probing. */
#define WATCH_TIME	(30 * HZ)
#define WATCH_POLL	(HZ / 10)

/* The subnet manager answers a join before it tells the switches, so we say it twice. */
#define ROUTING_TIME	(2 * HZ / 5)

struct addresses {
	struct ipoib_hwaddr own;
	struct ipoib_hwaddr broadcast;
};

/* What cannot be told now stays as it is. As stock's does, it always offers connections. */
static void find_addresses(struct ipoib_ib *ib, struct addresses *now)
{
	struct ipoib_addr all = { .qpn = IB_MULTICAST_QPN }, own;
	struct ipoib_port *port = &ib->iface.port;
	struct ib_qp *qp = ib->link->ud.qp.ib;

	ipoib_addr_from_wire(&own, (const void *)port->dev->dev_addr);
	rdma_query_gid(port->ibdev, port->num, 0, &own.gid);
	if (qp)
		own.qpn = qp->qp_num;
	ipoib_addr_to_wire(&now->own, &own, true);

	ipoib_broadcast_mgid(&all.gid, ipoib_link_wanted_pkey(ib->link));
	ipoib_addr_to_wire(&now->broadcast, &all, false);
}

static void set_addresses(struct net_device *dev, const struct addresses *now)
{
	memcpy(dev->broadcast, &now->broadcast, sizeof(now->broadcast));
	dev_addr_set(dev, (const u8 *)&now->own);
}

/* Before the device is registered. */
void ipoib_ib_first_address(struct net_device *dev)
{
	struct addresses now;

	find_addresses(netdev_priv(dev), &now);
	set_addresses(dev, &now);
}

/* The notice empties the neighbour tables, and after a new P_Key stock hears no solicitation. */
static void change_addresses(struct net_device *dev, const struct addresses *now)
{
	bool own_changes = memcmp(dev->dev_addr, &now->own, sizeof(now->own));

	set_addresses(dev, now);
	if (own_changes)
		call_netdevice_notifiers(NETDEV_CHANGEADDR, dev);
}

void ipoib_ib_update_address(struct ipoib_ib *ib)
{
	struct net_device *dev = ib->iface.port.dev, *bond;
	struct addresses now;

	find_addresses(ib, &now);
	if (!memcmp(dev->dev_addr, &now.own, sizeof(now.own)) &&
	    !memcmp(dev->broadcast, &now.broadcast, sizeof(now.broadcast)))
		return;

	rtnl_lock();
	if (dev->reg_state == NETREG_REGISTERED) {
		/* A bond copies its active port's address only when it fails over. */
		bond = netif_is_bond_slave(dev) ? netdev_master_upper_dev_get(dev) : NULL;
		if (bond && !memcmp(bond->dev_addr, dev->dev_addr, sizeof(now.own)))
			change_addresses(bond, &now);
		change_addresses(dev, &now);
	}
	rtnl_unlock();
}

/* Those that Linux would announce now. */
static unsigned int count_addresses(struct net_device *dev)
{
	struct in_device *in_dev = __in_dev_get_rcu(dev);
	struct inet6_dev *in6_dev = __in6_dev_get(dev);
	const struct inet6_ifaddr *ifp;
	const struct in_ifaddr *ifa;
	unsigned int count = 0;

	if (!netif_carrier_ok(dev) || !netif_oper_up(dev) || dev->flags & IFF_NOARP)
		return 0;
	if (in_dev)
		in_dev_for_each_ifa_rcu(ifa, in_dev)
			count++;
	if (in6_dev) {
		read_lock_bh(&in6_dev->lock);
		list_for_each_entry(ifp, &in6_dev->addr_list, if_list)
			count += !(ifp->flags & IFA_F_TENTATIVE);
		read_unlock_bh(&in6_dev->lock);
	}
	return count;
}

static void notify_peers(struct ipoib_ib *ib)
{
	struct net_device *holder;

	rtnl_lock();
	rcu_read_lock();
	holder = ipoib_ib_holder(ib);
	rcu_read_unlock();
	if (netif_running(holder))
		call_netdevice_notifiers(NETDEV_NOTIFY_PEERS, holder);
	rtnl_unlock();
}

void ipoib_ib_announce_work(struct ipoib_work *work)
{
	struct ipoib_ib *ib = container_of(work, struct ipoib_ib, announce);
	bool repeat = !ib->repeated && ipoib_older(&ib->changed, ROUTING_TIME);
	unsigned int count;

	if (!ipoib_link_is_up(ib->link))
		return;

	rcu_read_lock();
	count = count_addresses(ipoib_ib_holder(ib));
	rcu_read_unlock();
	if (count > ib->announced || (count && repeat))
		notify_peers(ib);
	ib->announced = count;
	ib->repeated |= repeat;

	if (!ipoib_older(&ib->changed, WATCH_TIME))
		ipoib_work_after(work, WATCH_POLL);
}

/* Peers may have an old QPN or mode for us, or the address of the driver that was here before. */
void ipoib_ib_announce(struct ipoib_ib *ib)
{
	ipoib_stamp(&ib->changed);
	ib->announced = 0;
	ib->repeated = false;
	ipoib_work_now(&ib->announce);
}
