// SPDX-License-Identifier: GPL-2.0
/*
 * The Ethernet interface. Its operations hold RTNL, which the worker takes, so
 * they note what is wanted and never wait for it.
 */
#include "core/vf.h"
#include "eth/announce.h"
#include "eth/frame.h"
#include "eth/peer.h"
#include "eth/switch/switch.h"
#include "ipoib_mac_fixup.h"

/* We filter no unicast, so the stack makes us promiscuous for any second MAC. */
static void iface_set_rx_mode(struct net_device *dev)
{
	bool promiscuous = dev->flags & (IFF_PROMISC | IFF_ALLMULTI);
	struct ipoib_eth *eth = netdev_priv(dev);

	if (promiscuous != ipoib_setting(eth, promiscuous)) {
		WRITE_ONCE(eth->settings.promiscuous, promiscuous);
		ipoib_iface_kick(&eth->iface, IPOIB_ETH_NEW_GUESTS);
		/* A bond's next port has yet to inherit them. */
		if (!promiscuous && !netif_is_lag_port(dev))
			ipoib_iface_kick(&eth->iface, IPOIB_ETH_NO_GUESTS);
	}
	ipoib_iface_kick(&eth->iface, IPOIB_ETH_RX_MODE);
}

static int iface_set_vid(struct net_device *dev, u16 vid, bool registered)
{
	struct ipoib_eth *eth = netdev_priv(dev);

	if (vid) {
		assign_bit(vid, eth->vids, registered);
		ipoib_iface_kick(&eth->iface, IPOIB_ETH_VLANS);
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

static netdev_features_t iface_features(struct sk_buff *skb, struct net_device *dev,
					netdev_features_t features)
{
	bool to_group = skb_headlen(skb) < ETH_HLEN || is_multicast_ether_addr(skb->data);

	return ipoib_gso_features(skb, features, to_group);
}

static const struct net_device_ops iface_ops = {
	.ndo_open = ipoib_iface_restart,
	.ndo_stop = ipoib_iface_restart,
	.ndo_start_xmit = ipoib_tx_xmit,
	.ndo_features_check = iface_features,
	.ndo_select_queue = ipoib_tx_select_queue,
	.ndo_tx_timeout = ipoib_iface_tx_timeout,
	.ndo_change_mtu = ipoib_iface_change_mtu,
	.ndo_set_rx_mode = iface_set_rx_mode,
	.ndo_set_mac_address = eth_mac_addr,
	.ndo_validate_addr = eth_validate_addr,
	.ndo_get_stats64 = ipoib_stats_get64,
	.ndo_vlan_rx_add_vid = iface_add_vid,
	.ndo_vlan_rx_kill_vid = iface_kill_vid,
	IPOIB_VF_OPS,
};

struct ipoib_eth *ipoib_eth_of(const struct net_device *dev)
{
	return dev->netdev_ops == &iface_ops ? netdev_priv(dev) : NULL;
}

static ssize_t pkey_show(struct device *d, struct device_attribute *attr, char *buf)
{
	struct ipoib_eth *eth = netdev_priv(to_net_dev(d));

	return sysfs_emit(buf, "0x%04x\n", ipoib_link_wanted_pkey(eth->untagged->link));
}
static DEVICE_ATTR_RO(pkey);

static ssize_t mode_store(struct device *d, struct device_attribute *attr, const char *buf,
			  size_t len)
{
	return ipoib_mode_store(d, buf, len, ipoib_iface_set_connected);
}

static struct device_attribute dev_attr_mode = __ATTR(mode, 0644, ipoib_mode_show, mode_store);

static struct attribute *iface_attrs[] = { &dev_attr_mode.attr, &dev_attr_pkey.attr, NULL };
static const struct attribute_group iface_group = { .attrs = iface_attrs };

static const u16 flood_groups[] = { IPOIB_FLOOD_OTHER, IPOIB_FLOOD_IP };

static const struct ipoib_face face = {
	.peer_size = sizeof(struct ipoib_eth_peer),
	.group_size = sizeof(struct ipoib_bulk),
	.least_mtu = ETH_DATA_LEN,
	.takes_frames = true,
	.groups = flood_groups,
	.nr_groups = ARRAY_SIZE(flood_groups),
	.receive = ipoib_rx,
	.too_big = ipoib_deliver_too_big,
	.peer_used = ipoib_eth_peer_used,
	.peer_add = ipoib_eth_peer_add,
	.peer_del = ipoib_eth_peer_del,
	.converge = ipoib_vlan_converge,
	.link_changed = ipoib_segment_link_changed,
	.tick = ipoib_segment_tick,
	.announce = ipoib_eth_announce,
	.listens = ipoib_segment_listens,
};

static void iface_setup(struct net_device *dev)
{
	ether_setup(dev);
	dev->netdev_ops = &iface_ops;
	dev->sysfs_groups[0] = &iface_group;
	dev->priv_flags &= ~IFF_TX_SKB_SHARING;
	dev->priv_flags |= IFF_LIVE_ADDR_CHANGE;

	dev->hw_features = IPOIB_OFFLOADS;
	dev->vlan_features = dev->hw_features | NETIF_F_HIGHDMA;
	dev->features = dev->vlan_features | NETIF_F_HW_VLAN_CTAG_TX | NETIF_F_HW_VLAN_CTAG_RX |
			NETIF_F_HW_VLAN_CTAG_FILTER;
}

static void set_macs(struct ipoib_eth *eth, struct net_device *dev)
{
	struct ipoib_identity id = eth->iface.fabric.id;
	u8 mac[ETH_ALEN];

	/* Every such port would get the same MACs. */
	if (!memchr_inv(id.bytes, 0, id.len)) {
		get_random_bytes(id.bytes, id.len);
		dev->addr_assign_type = NET_ADDR_RANDOM;
	}
	ipoib_mac_derive(eth->agent_mac, IPOIB_MAC_AGENT, id.index, id.bytes, id.len);
	ipoib_mac_derive(mac, IPOIB_MAC_OWN, id.index, id.bytes, id.len);
	eth_hw_addr_set(dev, mac);
}

struct ipoib_iface *ipoib_eth_create(struct ib_device *ibdev, u32 num,
				     const struct ipoib_fabric_ops *fabric, const char *name,
				     const struct ethtool_ops *ethtool, ipoib_notify_fn *notify)
{
	unsigned int queues = ipoib_max_queues(ibdev);
	struct net_device *dev;
	struct ipoib_eth *eth;
	int err;

	dev = alloc_netdev_mqs(sizeof(*eth), name, NET_NAME_ENUM, iface_setup, queues, queues);
	if (!dev)
		return ERR_PTR(-ENOMEM);
	dev->ethtool_ops = ethtool;
	dev_net_set(dev, ipoib_net_of(ibdev));

	eth = netdev_priv(dev);
	eth->iface.face = &face;
	eth->iface.notify = notify;
	eth->iface.settings.extension = true;
	eth->settings.learning = true;
	eth->settings.restore = true;
	eth->settings.max_bindings = IPOIB_DEFAULT_BINDINGS;
	INIT_LIST_HEAD(&eth->bond_node);
	spin_lock_init(&eth->incidents.lock);
	err = ipoib_iface_init(dev, ibdev, num, fabric);
	if (err)
		goto free;

	/*
	 * Tools take the first name in a card's net folder for its IPoIB interface. An eib0
	 * is there beside an ib0, and would come before it, so it belongs to the RDMA device.
	 */
	if (fabric == &ipoib_fabric_ib && strstarts(name, "eib"))
		SET_NETDEV_DEV(dev, &ibdev->dev);

	ipoib_iface_start(&eth->iface);
	set_macs(eth, dev);
	eth->untagged = ipoib_segment_get(eth, 0);
	err = eth->untagged ? register_netdev(dev) : -ENOMEM;
	if (!err) {
		/* So that its status tells the VLANs apart before it is first up. */
		ipoib_iface_kick(&eth->iface, IPOIB_IFACE_LOOK);
		return &eth->iface;
	}

	ipoib_iface_stop(&eth->iface);
	ipoib_iface_fini(&eth->iface);
free:
	free_netdev(dev);
	return ERR_PTR(err);
}

void ipoib_eth_destroy(struct ipoib_iface *iface)
{
	unregister_netdev(iface->port.dev);
	ipoib_iface_stop(iface);
	ipoib_iface_fini(iface);
	free_netdev(iface->port.dev);
}
