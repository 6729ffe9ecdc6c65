// SPDX-License-Identifier: GPL-2.0
/* The engine's life, and the operations that its user calls. */
#include <linux/kallsyms.h>
#include <linux/rtnetlink.h>

#include "engine.h"

#define TRAFFIC_CLASSES	8	/* mlx5 asks for the transmit queues of all, and uses one */
#define DEFAULT_RX_SIZE	512
#define DEFAULT_TX_SIZE	1024

/* A card has no more vectors than the machine has CPUs. */
static u32 max_channels(const struct swib_adapter *adapter)
{
	return min(adapter->variant.vectors, num_online_cpus());
}

static void check_locks(struct swib_engine *engine)
{
	if (!rtnl_is_locked() || !swib_instance_is_locked(engine->dev))
		engine_violation(engine, SWIB_ENGINE_NO_RTNL);
}

struct swib_engine *swib_engine_find(struct swib_adapter *adapter, u32 qpn)
{
	struct swib_engine *engine;

	hash_for_each_possible_rcu(adapter->engines, engine, node, qpn)
		if (engine->qp->ib.qp_num == qpn)
			return engine;
	return NULL;
}

/* Each vector serves one CPU, and that CPU sends on the vector's channel. */
static int set_queues(struct swib_engine *engine, u32 channels)
{
	struct net_device *dev = engine->dev;
	cpumask_var_t cpus;
	u32 i, vector;
	int err;

	err = netif_set_real_num_tx_queues(dev, channels) ?:
	      netif_set_real_num_rx_queues(dev, channels);
	if (err)
		return err;
	if (!alloc_cpumask_var(&cpus, GFP_KERNEL))
		return -ENOMEM;
	for (i = 0; i < channels; i++) {
		cpumask_clear(cpus);
		for (vector = i; vector < max_channels(engine->adapter); vector += channels)
			cpumask_set_cpu(cpumask_local_spread(vector, NUMA_NO_NODE), cpus);
		netif_set_xps_queue(dev, cpus, i);
	}
	free_cpumask_var(cpus);
	return 0;
}

/* New rings are made before the old ones go, so a failure changes nothing. */
int swib_engine_configure(struct swib_engine *engine, const struct engine_params *params)
{
	bool carrier = netif_carrier_ok(engine->dev);
	struct engine_rings *rings = NULL;
	int err = 0;

	if (engine->rings) {
		rings = swib_rings_create(engine, params);
		if (!rings)
			return -ENOMEM;
		netif_carrier_off(engine->dev);
		swib_rings_stop(engine);
	}
	if (params->channels != engine->params.channels)
		err = set_queues(engine, params->channels);
	engine->params = *params;
	if (rings) {
		swib_rings_start(engine, rings);
		if (carrier)
			netif_carrier_on(engine->dev);
	}
	return err;
}

static bool is_engine_of(struct swib_adapter *adapter, const struct net_device *dev)
{
	struct swib_engine *engine;
	int bucket;

	hash_for_each(adapter->engines, bucket, engine, node)
		if (engine->dev == dev)
			return true;
	return false;
}

/* mlx5 calls the operation and writes to the device's private data, whatever they are. */
static int hold_parent(struct swib_engine *engine)
{
	struct net_device *dev = engine->dev, *parent;

	if (!dev->netdev_ops->ndo_get_iflink)
		return engine_violation(engine, SWIB_ENGINE_PARENT);
	parent = __dev_get_by_index(dev_net(dev), dev->netdev_ops->ndo_get_iflink(dev));
	if (parent && !is_engine_of(engine->adapter, parent))
		return engine_violation(engine, SWIB_ENGINE_PARENT);
	if (!parent || dev->num_rx_queues < parent->real_num_rx_queues) {
		pr_info("swib%u: a child engine has no parent, or fewer queues than it\n",
			engine->adapter->index);
		return -EINVAL;
	}
	dev_hold(parent);
	engine->parent = to_engine(parent);
	engine->parent->children++;
	return 0;
}

static int engine_init(struct net_device *dev)
{
	struct swib_engine *engine = to_engine(dev);
	u32 qpn = engine->qp->ib.qp_num;
	const u8 bytes[] = { qpn >> 16, qpn >> 8, qpn };
	int err;

	if (!rtnl_is_locked())
		engine_violation(engine, SWIB_ENGINE_NO_RTNL);
	err = swib_sleeping_verb(engine->adapter, SWIB_ENGINE_INIT);
	if (!err && engine->is_child)
		err = hold_parent(engine);
	if (err)
		return err;
	dev_addr_mod(dev, 1, bytes, sizeof(bytes));
	hash_add_rcu(engine->adapter->engines, &engine->node, qpn);
	return 0;
}

static void engine_uninit(struct net_device *dev)
{
	struct swib_engine *engine = to_engine(dev);

	if (engine->parent) {
		engine->parent->children--;
		dev_put(engine->parent->dev);
		engine->parent = NULL;
	}
	hash_del_rcu(&engine->node);
}

static int engine_open(struct net_device *dev)
{
	struct swib_engine *engine = to_engine(dev);
	struct engine_rings *rings;

	check_locks(engine);
	/* The firmware refuses to start a QP that is running. */
	if (engine->rings)
		return engine_violation(engine, SWIB_BAD_TRANSITION);
	if (engine->pkey_index >= SWIB_PKEYS)
		return engine_violation(engine, SWIB_BAD_ATTRIBUTE);
	if (swib_sleeping_verb(engine->adapter, SWIB_ENGINE_OPEN))
		return -ENOMEM;
	rings = swib_rings_create(engine, &engine->params);
	if (!rings)
		return -ENOMEM;
	engine->qp->pkey_index = engine->pkey_index;
	swib_rings_start(engine, rings);
	return 0;
}

static int engine_stop(struct net_device *dev)
{
	struct swib_engine *engine = to_engine(dev);

	check_locks(engine);
	swib_command(engine->adapter);
	if (engine->rings) {
		netif_carrier_off(dev);
		swib_rings_stop(engine);
	}
	return 0;
}

/* A child has no receive rings to resize. */
static int engine_change_mtu(struct net_device *dev, int mtu)
{
	struct swib_engine *engine = to_engine(dev);
	struct engine_params params = engine->params;
	int err;

	check_locks(engine);
	if (mtu < ETH_MIN_MTU || mtu > engine->adapter->variant.mtu)
		return engine_violation(engine, SWIB_ENGINE_MTU);
	params.mtu = mtu;
	err = swib_sleeping_verb(engine->adapter, SWIB_ENGINE_RESIZE);
	if (!err && !engine->is_child)
		err = swib_engine_configure(engine, &params);
	if (!err)
		WRITE_ONCE(dev->mtu, mtu);
	return err;
}

static void engine_get_stats(struct net_device *dev, struct rtnl_link_stats64 *total)
{
	const struct engine_stats *stats = to_engine(dev)->stats;
	u32 i;

	total->rx_packets = 0;
	total->rx_bytes = 0;
	total->tx_packets = 0;
	total->tx_bytes = 0;
	total->tx_dropped = 0;
	for (i = 0; i < SWIB_MAX_VECTORS; i++) {
		total->rx_packets += stats[i].packets[ENGINE_RX];
		total->rx_bytes += stats[i].bytes[ENGINE_RX];
		total->tx_packets += stats[i].packets[ENGINE_TX];
		total->tx_bytes += stats[i].bytes[ENGINE_TX];
		total->tx_dropped += stats[i].tx_dropped;
	}
}

/* The card stamps every packet that it receives, or none. */
static int set_stamps(struct swib_engine *engine, int tx_type, int *rx_filter)
{
	if (tx_type != HWTSTAMP_TX_OFF && tx_type != HWTSTAMP_TX_ON)
		return -ERANGE;
	if (*rx_filter != HWTSTAMP_FILTER_NONE)
		*rx_filter = HWTSTAMP_FILTER_ALL;
	engine->stamps.tx_type = tx_type;
	engine->stamps.rx_filter = *rx_filter;
	return 0;
}

#if SWIB_STAMPS_BY_NDO
static int engine_hwtstamp_get(struct net_device *dev, struct kernel_hwtstamp_config *config)
{
	hwtstamp_config_to_kernel(config, &to_engine(dev)->stamps);
	return 0;
}

static int engine_hwtstamp_set(struct net_device *dev, struct kernel_hwtstamp_config *config,
			       struct netlink_ext_ack *ack)
{
	return set_stamps(to_engine(dev), config->tx_type, &config->rx_filter);
}
#else
static int engine_ioctl(struct net_device *dev, struct ifreq *request, int command)
{
	struct swib_engine *engine = to_engine(dev);
	struct hwtstamp_config config;
	int err;

	if (command == SIOCSHWTSTAMP) {
		if (copy_from_user(&config, request->ifr_data, sizeof(config)))
			return -EFAULT;
		err = set_stamps(engine, config.tx_type, &config.rx_filter);
		if (err)
			return err;
	} else if (command != SIOCGHWTSTAMP) {
		return -EOPNOTSUPP;
	}
	return copy_to_user(request->ifr_data, &engine->stamps, sizeof(config)) ? -EFAULT : 0;
}
#endif

static const struct net_device_ops engine_netdev_ops = {
	.ndo_init = engine_init,
	.ndo_uninit = engine_uninit,
	.ndo_open = engine_open,
	.ndo_stop = engine_stop,
	.ndo_change_mtu = engine_change_mtu,
	.ndo_get_stats64 = engine_get_stats,
#if SWIB_STAMPS_BY_NDO
	.ndo_hwtstamp_get = engine_hwtstamp_get,
	.ndo_hwtstamp_set = engine_hwtstamp_set,
#else
	.ndo_eth_ioctl = engine_ioctl,
#endif
};

/* The Q_Key is only for sending, and is taken even if the attachment fails. */
static int engine_attach(struct net_device *dev, struct ib_device *ib, union ib_gid *mgid, u16 mlid,
			 int set_qkey, u32 qkey)
{
	struct swib_engine *engine = to_engine(dev);

	if (set_qkey)
		WRITE_ONCE(engine->send_qkey, qkey);
	return swib_mcast_ops.attach_mcast(&engine->qp->ib, mgid, mlid);
}

static int engine_detach(struct net_device *dev, struct ib_device *ib, union ib_gid *mgid, u16 mlid)
{
	return swib_mcast_ops.detach_mcast(&to_engine(dev)->qp->ib, mgid, mlid);
}

static void engine_set_id(struct net_device *dev, int pkey_index)
{
	to_engine(dev)->pkey_index = pkey_index;
}

static void engine_free(struct net_device *dev)
{
	struct swib_engine *engine = to_engine(dev);
	struct swib_adapter *adapter = engine->adapter;

	swib_command(adapter);
	if (engine->rings || hash_hashed(&engine->node))
		engine_violation(engine, SWIB_BUSY_DESTROY);
	xa_erase(&adapter->qps, engine->qp->ib.qp_num);

	spin_lock_irq(&swib_lock);
	if (swib_mcast_forget(engine->qp))
		swib_violation(adapter, SWIB_BUSY_DESTROY);
	if (adapter->parent_engine == engine)
		adapter->parent_engine = NULL;
	adapter->counters[SWIB_ENGINES]--;
	spin_unlock_irq(&swib_lock);
	synchronize_net();
	kfree(engine->qp);
}

/* Stock's setup function has left it operations of its own, whose names show their module. */
static bool is_stocks(const struct net_device *dev)
{
	char symbol[KSYM_SYMBOL_LEN];

	if (!dev->netdev_ops)
		return false;
	sprint_symbol(symbol, (unsigned long)dev->netdev_ops->ndo_init);
	return strstr(symbol, "ipoib_dev_init_default") && strstr(symbol, "[ib_ipoib]");
}

static int create_qp(struct swib_engine *engine)
{
	struct swib_adapter *adapter = engine->adapter;
	struct swib_qp *qp = kzalloc(sizeof(*qp), GFP_KERNEL);
	int err;

	if (!qp)
		return -ENOMEM;
	swib_qp_init(qp);
	qp->ib.device = &adapter->ib;
	qp->ib.qp_type = IB_QPT_UD;
	qp->port = adapter->ports;
	qp->qkey = ENGINE_QKEY;
	qp->engine = engine;
	err = swib_qp_number(adapter, qp);
	if (err)
		kfree(qp);
	else
		engine->qp = qp;
	return err;
}

static void set_up_netdev(struct swib_engine *engine)
{
	struct net_device *dev = engine->dev;

	netif_carrier_off(dev);
	dev->min_mtu = ETH_MIN_MTU;
	dev->max_mtu = engine->params.mtu;
	dev->mtu = engine->params.mtu;
	dev->hw_features |= NETIF_F_SG | NETIF_F_IP_CSUM | NETIF_F_IPV6_CSUM | NETIF_F_GRO |
			    NETIF_F_TSO | NETIF_F_TSO6 | NETIF_F_RXCSUM | NETIF_F_RXHASH;
	dev->netdev_ops = &engine_netdev_ops;
	dev->ethtool_ops = engine->is_child ? &swib_child_ethtool_ops : &swib_parent_ethtool_ops;
	dev->priv_destructor = engine_free;
	dev->needs_free_netdev = true;
	swib_request_instance_lock(dev);

	engine->rn.hca = &engine->adapter->ib;
	engine->rn.send = swib_rings_send;
	engine->rn.attach_mcast = engine_attach;
	engine->rn.detach_mcast = engine_detach;
	engine->rn.set_id = engine_set_id;
}

/* An adapter's first engine is the parent, and every later one a child, whoever asks for it. */
static int engine_create(struct ib_device *ib, ipoib_port_num_t port, struct net_device *dev,
			 void *unused)
{
	struct swib_adapter *adapter = to_adapter(ib);
	struct swib_engine *engine = to_engine(dev);
	bool for_stock = is_stocks(dev);
	int err;

	if (!(adapter->variant.engine_users & (for_stock ? SWIB_FOR_STOCK : SWIB_FOR_OTHERS)))
		return -EOPNOTSUPP;
	err = swib_sleeping_verb(adapter, SWIB_ENGINE_ALLOC);
	if (err)
		return err;

	engine->dev = dev;
	engine->adapter = adapter;
	engine->for_stock = for_stock;
	engine->max_channels = min3(max_channels(adapter), dev->num_rx_queues, dev->num_tx_queues);
	engine->params = (struct engine_params){
		.channels = engine->max_channels,
		.mtu = adapter->variant.mtu,
		.rx_size = DEFAULT_RX_SIZE,
		.tx_size = DEFAULT_TX_SIZE,
		.moderation = { { .adaptive = true }, { .adaptive = true } },
	};
	err = set_queues(engine, engine->params.channels) ?: create_qp(engine);
	if (err)
		return err;

	spin_lock_irq(&swib_lock);
	engine->is_child = adapter->parent_engine;
	if (!engine->is_child)
		adapter->parent_engine = engine;
	adapter->counters[SWIB_ENGINES]++;
	spin_unlock_irq(&swib_lock);
	set_up_netdev(engine);
	return 0;
}

static int swib_get_netdev_params(struct ib_device *ib, ipoib_port_num_t port,
				  enum rdma_netdev_t type, struct rdma_netdev_alloc_params *params)
{
	if (type != RDMA_NETDEV_IPOIB)
		return -EOPNOTSUPP;
	*params = (struct rdma_netdev_alloc_params){
		.sizeof_priv = sizeof(struct swib_engine),
		.txqs = max_channels(to_adapter(ib)) * TRAFFIC_CLASSES,
		.rxqs = max_channels(to_adapter(ib)),
		.initialize_rdma_netdev = engine_create,
	};
	return 0;
}

const struct ib_device_ops swib_engine_ops = {
	.rdma_netdev_get_params = swib_get_netdev_params,
};
