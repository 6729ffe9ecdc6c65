// SPDX-License-Identifier: GPL-2.0
/* Passes what "ip link" asks about a port's virtual functions on to the adapter's driver. */
#include <linux/if_arp.h>

#include "core/vf.h"
#include "verbs/port.h"

/*
 * A child interface has no card, and may belong to a tenant, so it governs no functions.
 * Those of a RoCE port are governed through its Ethernet device.
 */
static const struct ipoib_port *governing_port(const struct net_device *dev)
{
	const struct ipoib_port *port = netdev_priv(dev);

	return dev->dev.parent && rdma_protocol_ib(port->ibdev, port->num) ? port : NULL;
}

int ipoib_vf_get_config(struct net_device *dev, int vf, struct ifla_vf_info *info)
{
	const struct ipoib_port *port = governing_port(dev);
	int err = port ? ib_get_vf_config(port->ibdev, vf, port->num, info) : -EOPNOTSUPP;

	if (err)
		return err;

	/* A function has no address that we know. Stock shows the port's for each. */
	info->vf = vf;
	if (dev->type == ARPHRD_INFINIBAND)
		memcpy(info->mac, dev->dev_addr, dev->addr_len);
	return 0;
}

int ipoib_vf_get_stats(struct net_device *dev, int vf, struct ifla_vf_stats *stats)
{
	const struct ipoib_port *port = governing_port(dev);

	return port ? ib_get_vf_stats(port->ibdev, vf, port->num, stats) : -EOPNOTSUPP;
}

int ipoib_vf_get_guid(struct net_device *dev, int vf, struct ifla_vf_guid *node_guid,
		      struct ifla_vf_guid *port_guid)
{
	const struct ipoib_port *port = governing_port(dev);

	if (!port)
		return -EOPNOTSUPP;
	return ib_get_vf_guid(port->ibdev, vf, port->num, node_guid, port_guid);
}

int ipoib_vf_set_guid(struct net_device *dev, int vf, u64 guid, int type)
{
	const struct ipoib_port *port = governing_port(dev);

	return port ? ib_set_vf_guid(port->ibdev, vf, port->num, guid, type) : -EOPNOTSUPP;
}

int ipoib_vf_set_link_state(struct net_device *dev, int vf, int state)
{
	const struct ipoib_port *port = governing_port(dev);

	return port ? ib_set_vf_link_state(port->ibdev, vf, port->num, state) : -EOPNOTSUPP;
}
