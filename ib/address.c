// SPDX-License-Identifier: GPL-2.0
/* Keeps the interface's hardware addresses true, and has Linux tell the peers. */
#include <linux/rtnetlink.h>
#include <rdma/ib_cache.h>

#include "core/announce.h"
#include "core/mcast.h"
#include "ib/ib.h"

struct addresses {
	struct ipoib_hwaddr own;
	struct ipoib_hwaddr broadcast;
};

static __be64 alias_of(const struct ipoib_ib *ib)
{
	return READ_ONCE(ib->iface.fabric.settings.alias_guid);
}

/* What cannot be told now stays as it is. As stock's does, it always offers connections. */
static void find_addresses(struct ipoib_ib *ib, struct addresses *now)
{
	struct ipoib_addr all = { .qpn = IB_MULTICAST_QPN }, own;
	struct ipoib_port *port = &ib->iface.port;

	ipoib_addr_from_wire(&own, (const void *)port->dev->dev_addr);
	rdma_query_gid(port->ibdev, port->num, 0, &own.gid);
	own.gid.global.interface_id = alias_of(ib) ?: own.gid.global.interface_id;
	own.qpn = ipoib_ud_qpn(ib->link) ?: own.qpn;
	ipoib_addr_to_wire(&now->own, &own, true);

	ipoib_broadcast_mgid(&all.gid, ipoib_link_wanted_pkey(ib->link));
	ipoib_addr_to_wire(&now->broadcast, &all, false);
}

static void set_addresses(struct net_device *dev, const struct addresses *now)
{
	memcpy(dev->broadcast, &now->broadcast, sizeof(now->broadcast));
	dev_addr_set(dev, (const u8 *)&now->own);
}

/* Without an alias, the interface follows a port whose own GUID changes. */
static void use_guid(struct ipoib_ib *ib, __be64 guid)
{
	struct ipoib_port *port = &ib->iface.port;
	union ib_gid own;

	if (!rdma_query_gid(port->ibdev, port->num, 0, &own) && own.global.interface_id == guid)
		guid = 0;
	WRITE_ONCE(ib->iface.fabric.settings.alias_guid, guid);
}

/*
 * A child has its parent's GUID, unless it was made with another address of the port.
 * systemd-networkd always asks for one that it has made up.
 */
static __be64 childs_guid(const struct ipoib_ib *ib)
{
	const struct ipoib_port *port = &ib->iface.port;
	const struct ib_gid_attr *known;
	union ib_gid gid;

	memcpy(&gid, ((const struct ipoib_hwaddr *)port->dev->dev_addr)->gid, sizeof(gid));
	known = rdma_find_gid_by_port(port->ibdev, &gid, IB_GID_TYPE_IB, port->num, NULL);
	if (IS_ERR(known))
		return alias_of(ib->parent);
	rdma_put_gid_attr(known);
	return gid.global.interface_id;
}

/* Before the device is registered. */
void ipoib_ib_first_address(struct net_device *dev)
{
	struct ipoib_ib *ib = netdev_priv(dev);
	struct addresses now;

	if (ib->parent)
		use_guid(ib, childs_guid(ib));
	find_addresses(ib, &now);
	set_addresses(dev, &now);
}

/* Only the GUID can be set, for the children too. There is no carrier until the port has it. */
int ipoib_ib_set_address(struct net_device *dev, void *sockaddr)
{
	const u8 *wanted = sockaddr + offsetof(struct sockaddr, sa_data);
	struct ipoib_ib *ib = netdev_priv(dev), *child;
	__be64 guid;
	size_t fixed = IPOIB_HWADDR_LEN - sizeof(guid);

	if (netif_running(dev))
		return -EBUSY;
	memcpy(&guid, wanted + fixed, sizeof(guid));
	if (!guid || memcmp(wanted, dev->dev_addr, fixed))
		return -EINVAL;

	dev_addr_set(dev, wanted);
	use_guid(ib, guid);
	ipoib_iface_restart(dev);
	list_for_each_entry(child, &ib->children, child_node) {
		use_guid(child, guid);
		ipoib_iface_restart(child->iface.port.dev);
	}
	return 0;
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

/* Nothing shows here that an announcement has gone out, so we go by the number of addresses. */
bool ipoib_ib_announce(struct ipoib_link *link, bool repeat)
{
	struct ipoib_ib *ib = link->owner;
	struct net_device *holder;
	unsigned int count = 0;
	bool due;

	ipoib_datapath_enter();
	holder = ipoib_ib_holder(ib);
	if (netif_carrier_ok(holder) && netif_oper_up(holder))
		count = ipoib_count_addresses(link, holder, NULL);
	due = count > (repeat ? 0 : ib->announced);
	if (due)
		dev_hold(holder);
	ipoib_datapath_exit();

	if (due)
		ipoib_notify_peers(holder);
	ib->announced = count;
	return true;
}
