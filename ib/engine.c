// SPDX-License-Identifier: GPL-2.0
/* Puts the card's datagram engine, where there is one, beneath an InfiniBand interface. */
#include <linux/net_tstamp.h>
#include <linux/rtnetlink.h>

#include "ib/ib.h"
#include "verbs/engine.h"

bool ipoib_ib_use_engine = true;

static int engine_set(const char *value, const struct kernel_param *param)
{
	ipoib_ib_use_engine = sysfs_streq(value, "auto");
	if (ipoib_ib_use_engine || sysfs_streq(value, "off"))
		return 0;
	pr_err("ipoib_eth: engine must be auto or off\n");
	return -EINVAL;
}

static int engine_get(char *buffer, const struct kernel_param *param)
{
	return sprintf(buffer, "%s\n", ipoib_ib_use_engine ? "auto" : "off");
}

static const struct kernel_param_ops engine_param = { .set = engine_set, .get = engine_get };

module_param_cb(engine, &engine_param, NULL, 0444);
MODULE_PARM_DESC(engine, "InfiniBand face: use the card's datagram engine: auto (default) or off");

/* Under RTNL. Whatever goes wrong, the link can still use verbs. */
void ipoib_ib_add_engine(struct ipoib_ib *ib)
{
	struct ipoib_engine *engine, *root = ib->parent ? ib->parent->engine : NULL;
	struct ipoib_port *port = &ib->iface.port;
	struct ipoib_ud *ud = &ib->link->ud;

	/* The card would take a child's engine for the root. */
	if (ib->parent && !root) {
		ud->engine_state = ib->parent->link->ud.engine_state;
		return;
	}
	if (!ipoib_ib_use_engine) {
		ud->engine_state = IPOIB_ENGINE_OFF;
		return;
	}

	engine = ipoib_engine_create(port, root, ipoib_ib_receive_from_engine);
	if (!IS_ERR(engine)) {
		ib->engine = engine;
		ipoib_ud_use_engine(ib->link, engine);
	} else if (PTR_ERR(engine) != -EOPNOTSUPP) {
		ud->engine_state = IPOIB_ENGINE_FAILED;
		dev_warn(&port->ibdev->dev, "no datagram engine (error %ld); using verbs\n",
			 PTR_ERR(engine));
	}
}

int ipoib_ib_set_features(struct net_device *dev, netdev_features_t features)
{
	struct ipoib_ib *ib = netdev_priv(dev);

	if (ib->engine)
		ipoib_engine_follow(ib->engine, features);
	return 0;
}

/* ---- Hardware time stamps, which only the engine's packets get ---- */

#if IPOIB_HAS_HWTSTAMP_LOWER
/* A card that has only the ioctl cannot take a request that came by netlink. */
static struct net_device *stamper(struct net_device *dev,
				  const struct kernel_hwtstamp_config *config)
{
	struct ipoib_engine *engine = ((struct ipoib_ib *)netdev_priv(dev))->engine;

	return engine && (config->ifr || engine->card_ops->ndo_hwtstamp_get) ? engine->dev : NULL;
}

int ipoib_ib_get_stamping(struct net_device *dev, struct kernel_hwtstamp_config *config)
{
	struct net_device *lower = stamper(dev, config);

	return lower ? generic_hwtstamp_get_lower(lower, config) : -EOPNOTSUPP;
}

int ipoib_ib_set_stamping(struct net_device *dev, struct kernel_hwtstamp_config *config,
			  struct netlink_ext_ack *extack)
{
	struct net_device *lower = stamper(dev, config);

	return lower ? generic_hwtstamp_set_lower(lower, config, extack) : -EOPNOTSUPP;
}
#else
int ipoib_ib_ioctl(struct net_device *dev, struct ifreq *request, int command)
{
	struct ipoib_engine *engine = ((struct ipoib_ib *)netdev_priv(dev))->engine;

	if (!engine || !engine->card_ops->ndo_eth_ioctl)
		return -EOPNOTSUPP;
	return engine->card_ops->ndo_eth_ioctl(engine->dev, request, command);
}
#endif
