// SPDX-License-Identifier: GPL-2.0
/*
 * One InfiniBand interface, from its registration to its end. Its operations hold
 * RTNL, which the worker takes, so they note what is wanted and never wait for it.
 */
#include <linux/if_arp.h>
#include <linux/rtnetlink.h>

#include "core/announce.h"
#include "core/vf.h"
#include "ib/ib.h"
#include "verbs/engine.h"

#define LARGEST_DATAGRAM_MTU	(4096 - IPOIB_ENCAP_LEN)
#define DEFAULT_QUEUE_LEN	256

unsigned int ipoib_ib_tx_size;
module_param_named(send_queue_size, ipoib_ib_tx_size, uint, 0444);
MODULE_PARM_DESC(send_queue_size, "InfiniBand face: entries in a send ring (0: the default)");

unsigned int ipoib_ib_rx_size;
module_param_named(recv_queue_size, ipoib_ib_rx_size, uint, 0444);
MODULE_PARM_DESC(recv_queue_size, "InfiniBand face: buffers to receive into (0: the default)");

/* ---- The link header ---- */

static void write_header(struct ipoib_ib_header *hdr, const void *dest, __be16 type)
{
	memcpy(&hdr->dest, dest, sizeof(hdr->dest));
	hdr->encap = (struct ipoib_encap){ type };
}

static int header_create(struct sk_buff *skb, struct net_device *dev, unsigned short type,
			 const void *dest, const void *source, unsigned int len)
{
	write_header(skb_push(skb, sizeof(struct ipoib_ib_header)), dest ?: dev->broadcast,
		     htons(type));
	return dest ? dev->hard_header_len : -dev->hard_header_len;
}

static struct ipoib_ib_header *cached_header(struct hh_cache *hh)
{
	return (void *)hh->hh_data + HH_DATA_OFF(sizeof(struct ipoib_ib_header));
}

static int header_cache(const struct neighbour *neighbour, struct hh_cache *hh, __be16 type)
{
	write_header(cached_header(hh), neighbour->ha, type);
	/* Senders take no lock: a length tells them that the header is there. */
	smp_store_release(&hh->hh_len, sizeof(struct ipoib_ib_header));
	return 0;
}

static void header_cache_update(struct hh_cache *hh, const struct net_device *dev,
				const unsigned char *dest)
{
	memcpy(&cached_header(hh)->dest, dest, IPOIB_HWADDR_LEN);
}

static const struct header_ops header_ops = {
	.create = header_create,
	.cache = header_cache,
	.cache_update = header_cache_update,
};

/* ---- For the stack ---- */

/* It opens and stops. Scripts count on the children following their parent, as stock's do. */
static int iface_restart(struct net_device *dev)
{
	struct ipoib_ib *ib = netdev_priv(dev), *child;

	list_for_each_entry(child, &ib->children, child_node) {
		if (netif_running(dev))
			dev_open(child->iface.port.dev, NULL);
		else
			dev_close(child->iface.port.dev);
	}
	return ipoib_iface_restart(dev);
}

static int iface_change_mtu(struct net_device *dev, int mtu)
{
	struct ipoib_iface *iface = netdev_priv(dev);

	if (!iface->settings.connected && mtu > LARGEST_DATAGRAM_MTU)
		return -EINVAL;
	return ipoib_iface_change_mtu(dev, mtu);
}

static void iface_set_rx_mode(struct net_device *dev)
{
	ipoib_iface_kick(netdev_priv(dev), IPOIB_IFACE_LOOK);
}

static int iface_get_iflink(const struct net_device *dev)
{
	const struct ipoib_ib *ib = netdev_priv(dev);

	return READ_ONCE((ib->parent ?: ib)->iface.port.dev->ifindex);
}

static void iface_uninit(struct net_device *dev)
{
	struct ipoib_ib *ib = netdev_priv(dev);

	list_del_rcu(&ib->child_node);
}

static const struct net_device_ops iface_ops = {
	.ndo_uninit = iface_uninit,
	.ndo_open = iface_restart,
	.ndo_stop = iface_restart,
	.ndo_start_xmit = ipoib_ib_xmit,
	.ndo_features_check = ipoib_ib_features,
	.ndo_select_queue = ipoib_ib_select_queue,
	.ndo_tx_timeout = ipoib_iface_tx_timeout,
	.ndo_change_mtu = iface_change_mtu,
	.ndo_set_rx_mode = iface_set_rx_mode,
	.ndo_set_mac_address = ipoib_ib_set_address,
	.ndo_get_stats64 = ipoib_stats_get64,
	.ndo_get_iflink = iface_get_iflink,
	.ndo_set_features = ipoib_ib_set_features,
#if IPOIB_HAS_HWTSTAMP_LOWER
	.ndo_hwtstamp_get = ipoib_ib_get_stamping,
	.ndo_hwtstamp_set = ipoib_ib_set_stamping,
#else
	.ndo_eth_ioctl = ipoib_ib_ioctl,
#endif
	IPOIB_VF_OPS,
};

struct ipoib_ib *ipoib_ib_of(const struct net_device *dev)
{
	return dev->netdev_ops == &iface_ops ? netdev_priv(dev) : NULL;
}

void ipoib_ib_setup(struct net_device *dev)
{
	dev->netdev_ops = &iface_ops;
	dev->header_ops = &header_ops;
	dev->type = ARPHRD_INFINIBAND;
	dev->addr_len = IPOIB_HWADDR_LEN;
	dev->hard_header_len = sizeof(struct ipoib_ib_header);
	dev->min_mtu = ETH_MIN_MTU;
	dev->max_mtu = IPOIB_MAX_MTU;
	dev->flags = IFF_BROADCAST | IFF_MULTICAST;
	dev->tx_queue_len = 2 * min(ipoib_ib_tx_size, 2U * IPOIB_MAX_RING) ?: DEFAULT_QUEUE_LEN;
	dev->needs_free_netdev = true;
	dev->hw_features = IPOIB_OFFLOADS;
	dev->features = IPOIB_OFFLOADS | NETIF_F_HIGHDMA | NETIF_F_VLAN_CHALLENGED;
}

/* ---- For the core ---- */

static void remove_link(struct ipoib_ib *ib)
{
	xa_erase(&ib->iface.links, 0);
	ipoib_link_destroy(ib->link);
	ib->link = NULL;
}

/* Under RTNL. */
static void remove_engine(struct ipoib_ib *ib)
{
	if (ib->engine)
		ipoib_engine_destroy(ib->engine);
	ib->engine = NULL;
}

static void converge(struct ipoib_iface *iface, enum ipoib_reason barred, unsigned long events)
{
	struct ipoib_ib *ib = container_of(iface, struct ipoib_ib, iface);
	bool up;

	if (!ib->link)
		return;

	up = ipoib_link_converge(ib->link, barred, events);
	if (events & BIT(IPOIB_IFACE_REMOVE)) {
		remove_link(ib);
		return;
	}
	ipoib_ib_update_address(ib);
	if (!up)
		return;

	ipoib_ib_join_groups(ib->link);
	/* Peers may have an old QPN or mode for us, or the address of the previous driver. */
	if (ib->fresh || events & BIT(IPOIB_IFACE_MODE_CHANGED)) {
		ib->announced = 0;
		ipoib_announce_start(ib->link, true);
	}
	ib->fresh = false;
}

static void link_changed(struct ipoib_link *link)
{
	struct ipoib_ib *ib = link->owner;

	ib->fresh = true;
}

static const struct ipoib_face face = {
	.peer_size = sizeof(struct ipoib_ib_peer),
	.least_max_mtu = IPOIB_MAX_MTU,
	.receive = ipoib_ib_receive,
	.too_big = ipoib_ib_too_big,
	.peer_used = ipoib_ib_peer_used,
	.converge = converge,
	.link_changed = link_changed,
	.tick = ipoib_ib_join_groups,
	.announce = ipoib_ib_announce,
};

/* ---- Its life ---- */

static u16 ring_size(const struct ipoib_port *port, unsigned int wish)
{
	return roundup_pow_of_two(clamp_t(unsigned int, wish, IPOIB_MIN_RING,
					  ipoib_max_ring(port->ibdev)));
}

/* Stock has one ring for all connections, where each of our queues has its own. */
static void size_rings(struct ipoib_port *port)
{
	if (ipoib_ib_tx_size)
		port->settings.tx_ring = ring_size(port, ipoib_ib_tx_size);
	if (ipoib_ib_rx_size) {
		port->settings.ud_ring = ring_size(port, ipoib_ib_rx_size);
		port->settings.rc_ring = ring_size(port, ipoib_ib_rx_size / port->settings.queues);
	}
}

/* The QP is made now, since programs read the hardware address before the interface is up. */
static int add_link(struct ipoib_ib *ib, u16 pkey)
{
	int err;

	ib->link = ipoib_link_create(&ib->iface, 0, ib);
	if (!ib->link)
		return -ENOMEM;
	ib->link->pkey = pkey;
	ipoib_ib_add_engine(ib);
	err = xa_insert(&ib->iface.links, 0, ib->link, GFP_KERNEL);
	if (!err && !ib->engine)
		err = ipoib_ud_create(ib->link);
	if (err)
		remove_link(ib);
	return err;
}

/* Runs once RTNL is free, and nobody holds the device. */
static void iface_destructor(struct net_device *dev)
{
	struct ipoib_ib *ib = netdev_priv(dev);

	ipoib_iface_stop(&ib->iface);
	if (ib->engine) {
		rtnl_lock();
		remove_engine(ib);
		rtnl_unlock();
	}
	ipoib_iface_fini(&ib->iface);
	if (ib->parent)
		dev_put(ib->parent->iface.port.dev);
}

/*
 * Registers @dev, whose parent, ethtool operations and notify function are set. A @pkey
 * of 0 follows the port's default. After a failure, the caller frees @dev.
 */
int ipoib_ib_add(struct net_device *dev, struct ib_device *ibdev, u32 num, u16 pkey)
{
	struct ipoib_ib *ib = netdev_priv(dev);
	int err;

	ASSERT_RTNL();

	ib->iface.face = &face;
	ib->iface.settings.extension = true;
	err = ipoib_iface_init(dev, ibdev, num, &ipoib_fabric_ib);
	if (err)
		return err;

	ib->iface.settings.connected = false;
	INIT_LIST_HEAD(&ib->children);
	INIT_LIST_HEAD(&ib->child_node);
	ipoib_limit_init(&ib->error_limit);
	size_rings(&ib->iface.port);

	/* udev names a port's interface after its card, and must leave children alone. */
	if (ib->parent) {
		SET_NETDEV_DEV(dev, NULL);
		dev->dev_port = 0;
	}
	dev->dev_id = dev->dev_port;

	err = add_link(ib, pkey);
	if (err)
		goto fini;
	ipoib_ib_first_address(dev);

	/* A device that a notifier has vetoed was visible, so it ends as a registered one does. */
	err = register_netdevice(dev);
	if (err && dev->reg_state != NETREG_UNREGISTERING) {
		remove_link(ib);
		goto fini;
	}

	if (ib->parent)
		dev_hold(ib->parent->iface.port.dev);
	if (ib->parent && !err)
		list_add_tail_rcu(&ib->child_node, &ib->parent->children);
	dev->priv_destructor = iface_destructor;
	ipoib_iface_start(&ib->iface);
	ipoib_iface_kick(&ib->iface, IPOIB_IFACE_LOOK);
	return err;
fini:
	remove_engine(ib);
	ipoib_iface_fini(&ib->iface);
	return err;
}
