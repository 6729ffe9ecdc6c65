// SPDX-License-Identifier: GPL-2.0
/*
 * An engine's life. The card gets only the calls that stock makes, in the same order.
 *
 * Its device is up for as long as it exists, and the worker opens and closes the card
 * beneath that. The device has no type, parent or driver name that udev, RDMA CM or a network
 * manager could take for IPoIB, and its name starts as no other interface's does.
 */
#include <linux/if_arp.h>
#include <linux/rtnetlink.h>
#include <net/netdev_lock.h>

#include "verbs/engine.h"
#include "wire/addr.h"

#define DEVICE_NAME	"udengine%d"

/* The card needs only a page for each buffer up to this. */
#define FIRST_MTU	(2048 - IPOIB_ENCAP_LEN)

#define NEEDED_FEATURES	(NETIF_F_SG | NETIF_F_IP_CSUM | NETIF_F_IPV6_CSUM | NETIF_F_TSO | \
			 NETIF_F_TSO6)
/* These follow the interface above. */
#define RECEIVE_FEATURES (NETIF_F_GRO | NETIF_F_RXCSUM)

/* ---- The device ---- */

static int engine_init(struct net_device *dev)
{
	/* It is given packets under the locks of the interface above. */
	netdev_lockdep_set_classes(dev);
	return ipoib_engine_of(dev)->card_ops->ndo_init(dev);
}

/* The card finds the root by this, and writes to the private data of whatever it finds. */
static int engine_get_iflink(const struct net_device *dev)
{
	return READ_ONCE(ipoib_engine_of(dev)->root->dev->ifindex);
}

static void engine_get_drvinfo(struct net_device *dev, struct ethtool_drvinfo *info)
{
	strscpy(info->driver, "udengine", sizeof(info->driver));
}

static void replace_ops(struct net_device_ops *ops, const struct net_device_ops *card)
{
	*ops = *card;
	ops->ndo_init = engine_init;
	ops->ndo_open = NULL;
	ops->ndo_stop = NULL;
	ops->ndo_tx_timeout = NULL;
	ops->ndo_start_xmit = ipoib_engine_resume;
	ops->ndo_select_queue = ipoib_engine_token_queue;
	ops->ndo_get_iflink = engine_get_iflink;
}

static void replace_ethtool_ops(struct ethtool_ops *ops, const struct ethtool_ops *card)
{
	*ops = *card;
	ops->get_drvinfo = engine_get_drvinfo;
}

static void engine_free(struct ipoib_engine *engine)
{
	if (!engine)
		return;
	kfree(engine->own_ops);
	kfree(engine->own_ethtool_ops);
	kfree(engine);
}

static struct ipoib_engine *engine_alloc(void)
{
	struct ipoib_engine *engine = kzalloc(sizeof(*engine), GFP_KERNEL);

	if (!engine)
		return NULL;
	engine->own_ops = kmalloc(sizeof(*engine->card_ops), GFP_KERNEL);
	engine->own_ethtool_ops = kmalloc(sizeof(*engine->card_ethtool_ops), GFP_KERNEL);
	if (engine->own_ops && engine->own_ethtool_ops)
		return engine;
	engine_free(engine);
	return NULL;
}

static void engine_destructor(struct net_device *dev)
{
	struct ipoib_engine *engine = ipoib_engine_of(dev);

	if (engine->card_destructor)
		engine->card_destructor(dev);
	if (engine->root != engine)
		dev_put(engine->root->dev);
	engine_free(engine);
}

static void engine_setup(struct net_device *dev)
{
	dev->type = ARPHRD_VOID;
	dev->flags = IFF_NOARP;
	dev->addr_len = IPOIB_HWADDR_LEN;
	dev->hard_header_len = IPOIB_HWADDR_LEN + IPOIB_ENCAP_LEN;
	dev->tx_queue_len = IPOIB_MAX_QUEUES;
	dev->priv_flags |= IFF_DISABLE_NETPOLL | IFF_DONT_BRIDGE;
}

/* The card has set up @dev for itself. */
static void take_over(struct ipoib_engine *engine, struct net_device *dev)
{
	engine->dev = dev;
	ipoib_engine_rn(engine)->clnt_priv = engine;

	engine->card_ops = dev->netdev_ops;
	replace_ops(engine->own_ops, engine->card_ops);
	dev->netdev_ops = engine->own_ops;

	engine->card_ethtool_ops = dev->ethtool_ops;
	replace_ethtool_ops(engine->own_ethtool_ops, engine->card_ethtool_ops);
	dev->ethtool_ops = engine->own_ethtool_ops;

	/* A registration that fails may or may not call the destructor. */
	engine->card_destructor = dev->priv_destructor;
	dev->priv_destructor = NULL;
	dev->features |= dev->hw_features;
	dev_net_set(dev, dev_net(engine->root == engine ? engine->port->dev : engine->root->dev));
}

/* The MTU sizes the receive buffers, so nobody may lower it. */
static int set_mtu(struct net_device *dev, unsigned int mtu)
{
	int err = dev_set_mtu(dev, mtu);

	if (!err)
		dev->min_mtu = mtu;
	return err;
}

/* After a failure, @engine has been freed or will be. */
static int engine_register(struct ipoib_engine *engine, rx_handler_func_t *receive)
{
	struct net_device *dev = engine->dev;
	int err = -EOPNOTSUPP;

	if ((dev->features & NEEDED_FEATURES) == NEEDED_FEATURES)
		err = register_netdevice(dev);
	if (err && dev->reg_state != NETREG_UNREGISTERING) {
		engine_destructor(dev);
		free_netdev(dev);
		return err;
	}

	dev->priv_destructor = engine_destructor;
	dev->needs_free_netdev = true;
	if (err)
		return err;

	engine->qpn = be32_to_cpup((const __be32 *)dev->dev_addr) & IB_MULTICAST_QPN;
	err = netdev_rx_handler_register(dev, receive, engine->port) ?: set_mtu(dev, FIRST_MTU) ?:
	      dev_open(dev, NULL);
	if (err)
		unregister_netdevice(dev);
	return err;
}

/* @root is NULL for a card's first. The error is -EOPNOTSUPP if the card has no engine. */
struct ipoib_engine *ipoib_engine_create(struct ipoib_port *port, struct ipoib_engine *root,
					 rx_handler_func_t *receive)
{
	struct ipoib_engine *engine;
	struct net_device *dev;
	unsigned int i;
	int err;

	ASSERT_RTNL();

	dev = rdma_alloc_netdev(port->ibdev, port->num, RDMA_NETDEV_IPOIB, DEVICE_NAME,
				NET_NAME_ENUM, engine_setup);
	if (IS_ERR(dev))
		return ERR_CAST(dev);

	engine = engine_alloc();
	err = !engine ? -ENOMEM : rdma_init_netdev(port->ibdev, port->num, RDMA_NETDEV_IPOIB,
						   DEVICE_NAME, NET_NAME_ENUM, engine_setup, dev);
	if (err) {
		engine_free(engine);
		free_netdev(dev);
		return ERR_PTR(err);
	}

	engine->port = port;
	engine->root = root ?: engine;
	/* The card's destructor for a child needs what the root's frees. */
	if (root)
		dev_hold(root->dev);
	init_completion(&engine->echo);
	for (i = 0; i < ARRAY_SIZE(engine->backlogs); i++)
		__skb_queue_head_init(&engine->backlogs[i].packets);
	take_over(engine, dev);

	err = engine_register(engine, receive);
	return err ? ERR_PTR(err) : engine;
}

/* It is stopped. A root's children have been destroyed. */
void ipoib_engine_destroy(struct ipoib_engine *engine)
{
	unregister_netdevice(engine->dev);
}

/* ---- The card ---- */

static int card_open(struct ipoib_engine *engine)
{
	struct net_device *dev = engine->dev;
	int err;

	if (engine->open)
		return 0;

	netdev_lock_ops(dev);
	err = engine->card_ops->ndo_open(dev);
	netdev_unlock_ops(dev);
	engine->open = !err;
	if (!err)
		netif_carrier_on(dev);
	return err;
}

static void card_close(struct ipoib_engine *engine)
{
	struct net_device *dev = engine->dev;

	if (!engine->open)
		return;

	netdev_lock_ops(dev);
	engine->card_ops->ndo_stop(dev);
	netdev_unlock_ops(dev);
	engine->open = false;
}

static void release(struct ipoib_engine *engine)
{
	if (engine != engine->root)
		card_close(engine);
	if (!--engine->root->users)
		card_close(engine->root);
}

/* By these two addresses the card drops our own multicast, and tells broadcasts. */
static void set_addresses(struct ipoib_engine *engine, const union ib_gid *gid,
			  const union ib_gid *broadcast)
{
	struct ipoib_addr own = { *gid, engine->qpn }, all = { *broadcast, IB_MULTICAST_QPN };
	struct ipoib_hwaddr hw;

	ipoib_addr_to_wire((void *)engine->dev->broadcast, &all, false);
	ipoib_addr_to_wire(&hw, &own, false);
	dev_addr_set(engine->dev, (const u8 *)&hw);
}

int ipoib_engine_start(struct ipoib_engine *engine, u16 pkey_index, const union ib_gid *gid,
		       const union ib_gid *broadcast)
{
	int err;

	rtnl_lock();
	/* A root may be open for its children, and the card takes the P_Key only as it opens. */
	if (engine->pkey_index != pkey_index || engine->stalled)
		card_close(engine);
	engine->pkey_index = pkey_index;
	engine->stalled = false;
	set_addresses(engine, gid, broadcast);
	ipoib_engine_rn(engine)->set_id(engine->dev, pkey_index);

	engine->root->users++;
	err = card_open(engine->root) ?: card_open(engine);
	if (err)
		release(engine);
	rtnl_unlock();
	return err;
}

/* Nobody sends any more, and no group is attached. */
void ipoib_engine_stop(struct ipoib_engine *engine)
{
	ipoib_engine_purge(engine);
	rtnl_lock();
	release(engine);
	rtnl_unlock();
}

/* The root's rings must hold the largest datagram of any partition. */
int ipoib_engine_raise_mtu(struct ipoib_engine *engine, unsigned int mtu)
{
	struct net_device *root = engine->root->dev;
	int err = 0;

	if (mtu <= READ_ONCE(engine->dev->mtu) && mtu <= READ_ONCE(root->mtu))
		return 0;

	rtnl_lock();
	if (mtu > root->mtu)
		err = set_mtu(root, mtu);
	if (!err && mtu > engine->dev->mtu)
		err = set_mtu(engine->dev, mtu);
	rtnl_unlock();
	return err;
}

/* The card also learns here which Q_Key to send with. */
int ipoib_engine_attach(struct ipoib_engine *engine, union ib_gid *mgid, u16 mlid)
{
	return ipoib_engine_rn(engine)->attach_mcast(engine->dev, engine->port->ibdev, mgid, mlid,
						     true, IPOIB_ENGINE_QKEY);
}

void ipoib_engine_detach(struct ipoib_engine *engine, union ib_gid *mgid, u16 mlid)
{
	ipoib_engine_rn(engine)->detach_mcast(engine->dev, engine->port->ibdev, mgid, mlid);
}

/* ---- Following the interface above ---- */

/* GRO runs before we see a packet, so the engine must leave it out for XDP too. */
static netdev_features_t receive_features(const struct ipoib_engine *engine,
					  netdev_features_t features)
{
	if (rcu_access_pointer(engine->port->dev->xdp_prog))
		features &= ~NETIF_F_GRO;
	return features & RECEIVE_FEATURES;
}

/* The interface above has, or is about to have, @features. */
void ipoib_engine_follow(struct ipoib_engine *engine, netdev_features_t features)
{
	struct net_device *dev = engine->dev;

	netdev_lock_ops(dev);
	dev->wanted_features &= ~RECEIVE_FEATURES;
	dev->wanted_features |= receive_features(engine, features);
	netdev_update_features(dev);
	netdev_unlock_ops(dev);
}

/* Catches up with the changes that no driver is told of. Fails if it cannot receive. */
int ipoib_engine_tick(struct ipoib_engine *engine)
{
	struct net_device *dev = engine->dev, *upper = engine->port->dev;
	int err;

	ipoib_copy_gro_sizes(dev, upper);
	if (netif_running(dev) && READ_ONCE(engine->root->open) &&
	    (dev->features & RECEIVE_FEATURES) == receive_features(engine, upper->features))
		return 0;

	rtnl_lock();
	ipoib_engine_follow(engine, upper->features);
	/* The root's own link may have closed it, and then failed to open it. */
	err = card_open(engine->root);
	/* While somebody has it down, its qdisc takes no token. */
	dev_open(dev, NULL);
	rtnl_unlock();
	return err;
}
