/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The engine: the IPoIB netdev that mlx5 offers through rdma_netdev_get_params.
 *
 * engine.c, engine_rings.c and engine_ethtool.c stand for mlx5's driver, and run on the host's
 * account. engine_steer.c stands for the card. They meet under swib_lock.
 */
#ifndef SWIB_ENGINE_H
#define SWIB_ENGINE_H

#include <linux/dim.h>
#include <linux/net_tstamp.h>
#include <linux/netdevice.h>

#include "swib.h"

#define ENGINE_QKEY		0xb1b
#define ENGINE_PSEUDO_HEADER	20
#define ENGINE_OVERHEAD		(sizeof(struct ib_grh) + ENGINE_PSEUDO_HEADER + SWIB_ENCAP_LEN)
#define ENGINE_MAX_PIECES	4

enum { ENGINE_RX, ENGINE_TX, ENGINE_DIRECTIONS };

/* What takes new rings to change. */
struct engine_params {
	u32 channels, mtu;
	u32 rx_size, tx_size;
	struct {
		bool adaptive;
		u16 usecs, frames;
	} moderation[ENGINE_DIRECTIONS];
};

struct engine_stats {
	u64 packets[ENGINE_DIRECTIONS], bytes[ENGINE_DIRECTIONS];
	u64 tx_dropped, tx_stopped;
};

/* A receive buffer, and what the card says of the packet in it. */
struct engine_buffer {
	struct {
		struct page *page;	/* NULL once a socket buffer has it */
		u32 offset;
	} pieces[ENGINE_MAX_PIECES];
	u32 len, dqpn, sqpn, hash;
	enum pkt_hash_types hash_type;
	__wsum sum;
	bool has_grh;
	ktime_t stamp;
};

struct engine_sent {
	struct sk_buff *skb;
	u32 bytes;
	u8 blocks;
};

struct engine_cq {
	struct swib_cq cq;
	struct engine_channel *channel;
	struct dim dim;
	u16 events;
};

/* A send ring and, in a parent, a receive ring, with one vector and one NAPI. */
struct engine_channel {
	struct swib_engine *engine;
	struct engine_rings *rings;
	struct engine_stats *stats;
	struct device *dma;
	struct napi_struct napi;
	struct engine_cq cqs[ENGINE_DIRECTIONS];
	u32 index;

	struct swib_qp qp;		/* its sq.head moves when the doorbell rings */
	struct netdev_queue *txq;
	struct engine_sent *sent;
	u32 posted, blocks_posted, blocks_done;
	u32 unrung;			/* what "posted" was when the watchdog last looked */

	struct page_pool *pool;
	struct engine_buffer *buffers;
	u32 filled;			/* the receive CQ counts those that were used, and polled */
};

struct engine_rings {
	struct engine_params params;
	struct {
		u32 headroom, len, stride;
	} pieces[ENGINE_MAX_PIECES];
	u32 nr_pieces;
	struct delayed_work watchdog;
	struct engine_channel channels[];
};

struct swib_engine {
	struct rdma_netdev rn;		/* the user expects it first */
	struct net_device *dev;
	struct swib_adapter *adapter;
	struct swib_qp *qp;		/* has the number and the keys, but no queues */
	struct hlist_node node;		/* in the adapter, from ndo_init to ndo_uninit */
	bool is_child, for_stock;
	struct swib_engine *parent;	/* whose device a child holds */
	u32 children, max_channels;
	u32 send_qkey;
	u16 pkey_index;			/* for the next ndo_open */
	struct engine_params params;
	struct engine_rings *rings;	/* while it is open; changed under RTNL and swib_lock */
	struct hwtstamp_config stamps;
	struct engine_stats stats[SWIB_MAX_VECTORS];
};

static inline struct swib_engine *to_engine(const struct net_device *dev)
{
	return netdev_priv(dev);
}

/* Takes the lock itself. */
static inline int engine_violation(struct swib_engine *engine, enum swib_counter kind)
{
	unsigned long flags;

	spin_lock_irqsave(&swib_lock, flags);
	swib_violation(engine->adapter, kind);
	spin_unlock_irqrestore(&swib_lock, flags);
	return -EINVAL;
}

/* engine.c: these are called without the lock */
int swib_engine_configure(struct swib_engine *engine, const struct engine_params *params);
struct swib_engine *swib_engine_find(struct swib_adapter *adapter, u32 qpn);

/* engine_rings.c: these too */
struct engine_rings *swib_rings_create(struct swib_engine *engine,
				       const struct engine_params *params);
void swib_rings_start(struct swib_engine *engine, struct engine_rings *rings);
void swib_rings_stop(struct swib_engine *engine);
int swib_rings_send(struct net_device *dev, struct sk_buff *skb, struct ib_ah *ah, u32 dqpn);

/* engine_ethtool.c */
extern const struct ethtool_ops swib_parent_ethtool_ops, swib_child_ethtool_ops;

#endif
