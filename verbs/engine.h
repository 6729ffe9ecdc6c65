/* SPDX-License-Identifier: GPL-2.0 */
/* The datagram engine of an mlx5 card: a QP with the queues and offloads of an Ethernet NIC. */
#ifndef _IPOIB_ENGINE_H
#define _IPOIB_ENGINE_H

#include <linux/ethtool.h>

#include "verbs/ah.h"
#include "verbs/port.h"

/* The only one that the card receives on. */
#define IPOIB_ENGINE_QKEY 0xb1b

/* What one of the card's send rings had no room for. Under that transmit queue's lock. */
struct ipoib_engine_backlog {
	struct sk_buff_head packets;
	unsigned long progress;
};

/*
 * The card's driver runs the engine as a network device, which we put beneath @port's. A card's
 * first engine is its @root, and has the receive rings for all the later ones.
 */
struct ipoib_engine {
	struct net_device *dev;
	struct ipoib_port *port;
	struct ipoib_engine *root;
	u32 qpn;
	struct completion echo;

	/* Under RTNL. */
	unsigned int users;		/* links that need it open, a root's children too */
	bool open;
	u16 pkey_index;			/* that it was opened with */
	bool stalled;			/* the worker's */

	/* The card's own, and our copies with a few of them replaced. */
	const struct net_device_ops *card_ops;
	const struct ethtool_ops *card_ethtool_ops;
	void (*card_destructor)(struct net_device *dev);
	void *own_ops, *own_ethtool_ops;

	struct ipoib_engine_backlog backlogs[IPOIB_MAX_QUEUES];
};

/* Under RTNL. The rx_handler_data of @receive is @port. */
struct ipoib_engine *ipoib_engine_create(struct ipoib_port *port, struct ipoib_engine *root,
					 rx_handler_func_t *receive);
void ipoib_engine_destroy(struct ipoib_engine *engine);
void ipoib_engine_follow(struct ipoib_engine *engine, netdev_features_t features);

/* The worker's. */
int ipoib_engine_start(struct ipoib_engine *engine, u16 pkey_index, const union ib_gid *gid,
		       const union ib_gid *broadcast);
void ipoib_engine_stop(struct ipoib_engine *engine);
int ipoib_engine_raise_mtu(struct ipoib_engine *engine, unsigned int mtu);
int ipoib_engine_attach(struct ipoib_engine *engine, union ib_gid *mgid, u16 mlid);
void ipoib_engine_detach(struct ipoib_engine *engine, union ib_gid *mgid, u16 mlid);
int ipoib_engine_tick(struct ipoib_engine *engine);

/* engine_tx.c. The first two run under RCU with bottom halves off, while it is started. */
bool ipoib_engine_admits(struct ipoib_engine *engine, const struct sk_buff *skb);
void ipoib_engine_send(struct ipoib_engine *engine, struct sk_buff *skb, struct ipoib_ah *ah,
		       u32 qpn);
netdev_tx_t ipoib_engine_resume(struct sk_buff *token, struct net_device *dev);
u16 ipoib_engine_token_queue(struct net_device *dev, struct sk_buff *token,
			     IPOIB_SELECT_QUEUE_REST(sb_dev));
bool ipoib_engine_stalled(struct ipoib_engine *engine, unsigned long timeout);
void ipoib_engine_purge(struct ipoib_engine *engine);
int ipoib_engine_echo(struct ipoib_engine *engine, struct rdma_ah_attr *to_self);

/* A transmit queue above, as the card's own XPS map chooses. Each feeds one ring. */
static inline u16 ipoib_engine_pick_queue(struct ipoib_engine *engine, struct sk_buff *skb)
{
	unsigned int queues = READ_ONCE(engine->port->dev->real_num_tx_queues), ring;

	if (queues == 1)
		return 0;
	ring = netdev_pick_tx(engine->dev, skb, NULL);
	return ring < queues ? ring : ring % queues;
}

static inline struct rdma_netdev *ipoib_engine_rn(const struct ipoib_engine *engine)
{
	return netdev_priv(engine->dev);
}

static inline struct ipoib_engine *ipoib_engine_of(const struct net_device *dev)
{
	return ((struct rdma_netdev *)netdev_priv(dev))->clnt_priv;
}

#endif
