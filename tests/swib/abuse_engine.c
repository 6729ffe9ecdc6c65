// SPDX-License-Identifier: GPL-2.0
/*
 * A careless user of the engine, for tests/cases/swib/engine.sh. Loading it breaks one rule on
 * swib2, and then frees the engine properly.
 */
#include <linux/delay.h>
#include <linux/if_infiniband.h>
#include <linux/module.h>
#include <linux/rtnetlink.h>
#include <rdma/ib_verbs.h>

#include "compat.h"

static char *rule;
module_param(rule, charp, 0);
MODULE_PARM_DESC(rule, "The violation to cause");

static const struct net_device_ops *card_ops;
static struct ib_ah *ah;
static bool ran;

static bool breaks(const char *name)
{
	return !strcmp(rule, name);
}

static netdev_tx_t transmit(struct sk_buff *skb, struct net_device *dev)
{
	struct rdma_netdev *rn = netdev_priv(dev);

	return rn->send(dev, skb, ah, 0x77);
}

static const struct net_device_ops user_ops = { .ndo_start_xmit = transmit };

static void set_up(struct net_device *dev)
{
	dev->addr_len = INFINIBAND_ALEN;
}

static struct net_device *engine_new(struct ib_device *device)
{
	struct net_device *dev;

	dev = rdma_alloc_netdev(device, 1, RDMA_NETDEV_IPOIB, "abuse", NET_NAME_UNKNOWN, set_up);
	if (IS_ERR(dev))
		return NULL;
	if (rdma_init_netdev(device, 1, RDMA_NETDEV_IPOIB, "abuse", NET_NAME_UNKNOWN, set_up,
			     dev)) {
		free_netdev(dev);
		return NULL;
	}
	card_ops = dev->netdev_ops;
	dev->netdev_ops = &user_ops;
	return dev;
}

static void engine_free(struct net_device *dev)
{
	dev->priv_destructor(dev);
	free_netdev(dev);
}

static void send_one(struct net_device *dev)
{
	struct netdev_queue *txq = netdev_get_tx_queue(dev, 0);
	struct sk_buff *skb = alloc_skb(ETH_ZLEN, GFP_KERNEL);

	if (!skb)
		return;
	skb_put_zero(skb, ETH_ZLEN);
	if (breaks("engine_stopped"))
		netif_tx_stop_queue(txq);
	local_bh_disable();
	if (breaks("engine_no_lock")) {
		transmit(skb, dev);
	} else {
		__netif_tx_lock(txq, smp_processor_id());
		netdev_start_xmit(skb, dev, txq, breaks("engine_doorbell"));
		__netif_tx_unlock(txq);
	}
	local_bh_enable();
	if (breaks("engine_doorbell"))
		ssleep(3);
}

static void use(struct ib_device *device, struct net_device *dev)
{
	struct net_device *child = breaks("engine_parent") ? engine_new(device) : NULL;

	if (breaks("engine_no_rtnl"))
		card_ops->ndo_stop(dev);
	rtnl_lock();
	if (child && !card_ops->ndo_init(child))
		card_ops->ndo_uninit(child);
	swib_lock_instance(dev);
	if (breaks("engine_mtu"))
		card_ops->ndo_change_mtu(dev, 65520);
	ran = !card_ops->ndo_open(dev);
	/* None of these completes, which a netdev without a qdisc would not survive. */
	if (ran && (breaks("engine_no_lock") || breaks("engine_stopped") ||
		    breaks("engine_doorbell")))
		send_one(dev);
	card_ops->ndo_stop(dev);
	swib_unlock_instance(dev);
	rtnl_unlock();
	if (child)
		engine_free(child);
}

static int add_device(struct ib_device *device)
{
	struct rdma_ah_attr nowhere = { .type = RDMA_AH_ATTR_TYPE_IB, .port_num = 1 };
	struct net_device *dev;
	struct ib_pd *pd;

	if (strcmp(dev_name(&device->dev), "swib2"))
		return -EOPNOTSUPP;
	pd = ib_alloc_pd(device, 0);
	if (IS_ERR(pd))
		return PTR_ERR(pd);
	ah = rdma_create_ah(pd, &nowhere, RDMA_CREATE_AH_SLEEPABLE);
	if (!IS_ERR(ah)) {
		dev = engine_new(device);
		if (dev) {
			use(device, dev);
			engine_free(dev);
		}
		rdma_destroy_ah(ah, RDMA_DESTROY_AH_SLEEPABLE);
	}
	ib_dealloc_pd(pd);
	return -EOPNOTSUPP;
}

static struct ib_client client = { .name = KBUILD_MODNAME, .add = add_device };

static int __init abuse_init(void)
{
	if (rule && !ib_register_client(&client))
		ib_unregister_client(&client);
	return ran ? 0 : -EINVAL;
}

static void __exit abuse_exit(void)
{
}

module_init(abuse_init);
module_exit(abuse_exit);
MODULE_DESCRIPTION("Breaks the rules of the engine on the test subnet");
MODULE_LICENSE("GPL");
