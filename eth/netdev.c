// SPDX-License-Identifier: GPL-2.0
/*
 * The Ethernet interface. Its operations hold RTNL, which the worker takes, so
 * they note what is wanted and never wait for it.
 */
#include <linux/etherdevice.h>
#include <linux/rtnetlink.h>

#include "eth/bond.h"
#include "ctl/ethtool.h"
#include "eth/netdev.h"
#include "ctl/report.h"
#include "eth/rx.h"
#include "core/send.h"
#include "eth/tx.h"

#define DEFAULT_QUEUES_MAX	8U
#define DEFAULT_RING		256
#define DEFAULT_RC_RING		128
#define DEFAULT_AGEING		300
#define DEFAULT_IDLE_TIMEOUT	60

/* Our own watchdog acts long before the stack's. */
#define STACK_WATCHDOG		(15 * HZ)

/* For "ip link set up" and "down" alike: the worker sees which it was. */
static int iface_restart(struct net_device *dev)
{
	ipoib_port_restart(netdev_priv(dev));
	return 0;
}

static void iface_tx_timeout(struct net_device *dev, unsigned int queue)
{
	struct ipoib_port *port = netdev_priv(dev);

	ipoib_count(port, watchdog_resets);
	ipoib_port_kick(port, IPOIB_PORT_RESTART);
}

static int iface_change_mtu(struct net_device *dev, int mtu)
{
	struct ipoib_port *port = netdev_priv(dev);

	if (mtu != port->own_mtu)
		port->user_mtu = mtu;
	WRITE_ONCE(dev->mtu, mtu);
	return 0;
}

/* We filter no unicast, so the stack makes us promiscuous for any second MAC. */
static void iface_set_rx_mode(struct net_device *dev)
{
	bool promiscuous = dev->flags & (IFF_PROMISC | IFF_ALLMULTI);
	struct ipoib_port *port = netdev_priv(dev);

	if (promiscuous != ipoib_setting(port, promiscuous)) {
		WRITE_ONCE(port->settings.promiscuous, promiscuous);
		ipoib_port_kick(port, IPOIB_PORT_NEW_GUESTS);
	}
	ipoib_port_kick(port, IPOIB_PORT_RX_MODE);
}

static int iface_set_vid(struct net_device *dev, u16 vid, bool registered)
{
	struct ipoib_port *port = netdev_priv(dev);

	if (vid) {
		assign_bit(vid, port->vids, registered);
		ipoib_port_kick(port, IPOIB_PORT_VLANS);
	}
	return 0;
}

static int iface_add_vid(struct net_device *dev, __be16 proto, u16 vid)
{
	return iface_set_vid(dev, vid, true);
}

static int iface_kill_vid(struct net_device *dev, __be16 proto, u16 vid)
{
	return iface_set_vid(dev, vid, false);
}

static const struct net_device_ops iface_ops = {
	.ndo_open = iface_restart,
	.ndo_stop = iface_restart,
	.ndo_start_xmit = ipoib_tx_xmit,
	.ndo_select_queue = ipoib_tx_select_queue,
	.ndo_tx_timeout = iface_tx_timeout,
	.ndo_change_mtu = iface_change_mtu,
	.ndo_set_rx_mode = iface_set_rx_mode,
	.ndo_set_mac_address = eth_mac_addr,
	.ndo_validate_addr = eth_validate_addr,
	.ndo_get_stats64 = ipoib_stats_get64,
	.ndo_vlan_rx_add_vid = iface_add_vid,
	.ndo_vlan_rx_kill_vid = iface_kill_vid,
};

struct ipoib_port *ipoib_netdev_port(const struct net_device *dev)
{
	return dev->netdev_ops == &iface_ops ? netdev_priv(dev) : NULL;
}

static ssize_t mode_show(struct device *d, struct device_attribute *attr, char *buf)
{
	struct ipoib_port *port = netdev_priv(to_net_dev(d));

	return sysfs_emit(buf, "%s\n", ipoib_setting(port, connected) ? "connected" : "datagram");
}

static ssize_t mode_store(struct device *d, struct device_attribute *attr, const char *buf,
			  size_t len)
{
	struct net_device *dev = to_net_dev(d);
	bool connected = sysfs_streq(buf, "connected");

	if (!connected && !sysfs_streq(buf, "datagram")) {
		netdev_info(dev, "the mode must be connected or datagram\n");
		return -EINVAL;
	}

	/* Whoever holds RTNL may be removing this file, and so waiting for us. */
	if (!rtnl_trylock())
		return restart_syscall();
	if (dev->reg_state == NETREG_REGISTERED)
		ipoib_port_set_connected(netdev_priv(dev), connected);
	rtnl_unlock();
	return len;
}
static DEVICE_ATTR_RW(mode);

static ssize_t pkey_show(struct device *d, struct device_attribute *attr, char *buf)
{
	struct ipoib_port *port = netdev_priv(to_net_dev(d));

	return sysfs_emit(buf, "0x%04x\n", ipoib_link_wanted_pkey(port->untagged));
}
static DEVICE_ATTR_RO(pkey);

static struct attribute *iface_attrs[] = { &dev_attr_mode.attr, &dev_attr_pkey.attr, NULL };
static const struct attribute_group iface_group = { .attrs = iface_attrs };

static const struct ipoib_upcalls upcalls = {
	.receive = ipoib_rx,
	.send_to_peer = ipoib_send_again_to_peer,
	.send_to_group = ipoib_send_again_to_group,
	.probe_peer = ipoib_agent_probe_peer,
	.peer_connected = ipoib_peer_connected,
	.notify = ipoib_report_event,
};

static void iface_setup(struct net_device *dev)
{
	ether_setup(dev);
	dev->netdev_ops = &iface_ops;
	dev->ethtool_ops = &ipoib_ethtool_ops;
	dev->sysfs_groups[0] = &iface_group;
	dev->watchdog_timeo = STACK_WATCHDOG;
	dev->max_mtu = IPOIB_MAX_MTU;
	dev->priv_flags &= ~IFF_TX_SKB_SHARING;
	dev->priv_flags |= IFF_LIVE_ADDR_CHANGE;

	/* The transmit path takes locks that an interrupt's printk could find held. */
	dev->priv_flags |= IFF_DISABLE_NETPOLL;

	/* Where neither the peer nor the adapter takes an offload, we do it ourselves. */
	dev->hw_features = NETIF_F_SG | NETIF_F_HW_CSUM | NETIF_F_RXCSUM | NETIF_F_TSO |
			   NETIF_F_TSO6;
	dev->vlan_features = dev->hw_features | NETIF_F_HIGHDMA;
	dev->features = dev->vlan_features | NETIF_F_HW_VLAN_CTAG_TX | NETIF_F_HW_VLAN_CTAG_RX |
			NETIF_F_HW_VLAN_CTAG_FILTER;
}

static void iface_set_macs(struct ipoib_port *port)
{
	struct ipoib_identity id = { .len = sizeof(id.bytes), .index = port->num };
	u8 mac[ETH_ALEN];

	memcpy(id.bytes, &port->ibdev->node_guid, id.len);
	port->fabric->identify(port, &id);

	/* Every such port would get the same MACs. */
	if (!memchr_inv(id.bytes, 0, id.len)) {
		get_random_bytes(id.bytes, id.len);
		port->dev->addr_assign_type = NET_ADDR_RANDOM;
	}
	ipoib_mac_derive(port->agent_mac, IPOIB_MAC_AGENT, id.index, id.bytes, id.len);
	ipoib_mac_derive(mac, IPOIB_MAC_OWN, id.index, id.bytes, id.len);
	eth_hw_addr_set(port->dev, mac);
}

static void port_set_defaults(struct ipoib_port *port)
{
	unsigned int vectors = max(port->ibdev->num_comp_vectors, 1);
	unsigned int ring = min_t(unsigned int, DEFAULT_RING, ipoib_max_ring(port->ibdev));

	port->settings = (struct ipoib_settings) {
		.connected = true,
		.extension = true,
		.learning = true,
		.restore = true,
		.queues = min3(num_online_cpus(), vectors, DEFAULT_QUEUES_MAX),
		.ud_ring = ring,
		.rc_ring = DEFAULT_RC_RING,
		.tx_ring = ring,
		.max_bindings = IPOIB_DEFAULT_BINDINGS,
		.ageing = DEFAULT_AGEING,
		.idle_timeout = DEFAULT_IDLE_TIMEOUT,
	};
}

struct ipoib_port *ipoib_netdev_create(struct ib_device *ibdev, u32 num,
				       const struct ipoib_fabric *fabric, const char *name)
{
	unsigned int queues = max_t(int, num_possible_cpus(), ibdev->num_comp_vectors);
	struct ipoib_port *port;
	struct net_device *dev;
	int err;

	if (ipoib_max_ring(ibdev) < IPOIB_MIN_RING || ibdev->attrs.max_send_sge < 2 ||
	    ibdev->attrs.max_recv_sge < 2)
		return ERR_PTR(-EOPNOTSUPP);

	queues = min_t(unsigned int, queues, IPOIB_MAX_QUEUES);
	dev = alloc_netdev_mqs(struct_size(port, queues, queues), name, NET_NAME_ENUM, iface_setup,
			       queues, queues);
	if (!dev)
		return ERR_PTR(-ENOMEM);
	/* mlx4 and mlx5 take any interface of a RoCE port's PCI function for the card's own. */
	if (fabric->has_lids)
		SET_NETDEV_DEV(dev, ibdev->dev.parent);
	dev->dev_port = num - 1;

	port = netdev_priv(dev);
	port->dev = dev;
	port->ibdev = ibdev;
	port->num = num;
	port->fabric = fabric;
	port->up = &upcalls;
	port_set_defaults(port);
	netif_carrier_off(dev);

	err = netif_set_real_num_tx_queues(dev, port->settings.queues) ?: ipoib_port_init(port);
	if (err)
		goto free;
	iface_set_macs(port);
	err = register_netdev(dev);
	if (!err)
		return port;

	ipoib_port_fini(port);
free:
	free_netdev(dev);
	return ERR_PTR(err);
}

void ipoib_netdev_destroy(struct ipoib_port *port)
{
	unregister_netdev(port->dev);
	ipoib_bond_forget(port);
	ipoib_port_fini(port);
	free_netdev(port->dev);
}
