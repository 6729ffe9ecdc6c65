/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The InfiniBand face: the interface that RDMA CM, and the tools that were written
 * for ib_ipoib ("stock"), expect. Linux does its own ARP and ND here.
 */
#ifndef _IPOIB_IB_H
#define _IPOIB_IB_H

#include "ipoib_neigh.h"

/* Linux's link header. Only the encapsulation reaches the wire. */
struct ipoib_ib_header {
	struct ipoib_hwaddr dest;
	struct ipoib_encap encap;
};

/* A port's interface, or a child of that. Each has one link, and so a QP of its own. */
struct ipoib_ib {
	struct ipoib_iface iface;
	struct ipoib_link *link;
	struct ipoib_ib *parent;	/* its device is held; NULL in a port's own */
	struct ipoib_engine *engine;	/* or NULL; it outlives @link */
	struct ratelimit_state error_limit;
	struct {
		bool umcast;
	} settings;

	/* Under RTNL. The lists can be read under RCU. */
	struct list_head children;
	struct list_head child_node;
	bool from_sysfs;
	struct dentry *groups_file, *paths_file;

	/* The worker's. */
	unsigned int announced;		/* addresses */
	bool fresh;			/* its link has not been up since it started */
};

/* What this face knows of a peer. It has no lock: a torn read finds no neighbour. */
struct ipoib_ib_peer {
	struct in6_addr ip;		/* the last that it claimed, or :: */
};

static inline struct ipoib_ib_peer *ipoib_ib_peer(const struct ipoib_peer *peer)
{
	return (struct ipoib_ib_peer *)peer->face_data;
}

/* Under RCU. The device that has the IP addresses: @ib's own, or the bond that it is in. */
static inline struct net_device *ipoib_ib_holder(const struct ipoib_ib *ib)
{
	struct net_device *master = netdev_master_upper_dev_get_rcu(ib->iface.port.dev);

	return master && !netif_is_l3_master(master) ? master : ib->iface.port.dev;
}

/* admin.c */
int ipoib_ib_register(void);
void ipoib_ib_unregister(void);
struct ipoib_iface *ipoib_ib_create(struct ib_device *ibdev, u32 num,
				    const struct ethtool_ops *ethtool, ipoib_notify_fn *notify);
void ipoib_ib_destroy(struct ipoib_iface *iface);

/* netdev.c: the module's parameters send_queue_size and recv_queue_size */
extern unsigned int ipoib_ib_tx_size, ipoib_ib_rx_size;

/* netdev.c. The first returns NULL unless @dev is one of ours, and the last needs RTNL. */
struct ipoib_ib *ipoib_ib_of(const struct net_device *dev);
void ipoib_ib_setup(struct net_device *dev);
int ipoib_ib_add(struct net_device *dev, struct ib_device *ibdev, u32 num, u16 pkey);

/* debugfs.c */
int ipoib_ib_debugfs_start(void);
void ipoib_ib_debugfs_stop(void);

/* engine.c */
extern bool ipoib_ib_use_engine;
void ipoib_ib_add_engine(struct ipoib_ib *ib);
int ipoib_ib_set_features(struct net_device *dev, netdev_features_t features);
#if IPOIB_HAS_HWTSTAMP_LOWER
int ipoib_ib_get_stamping(struct net_device *dev, struct kernel_hwtstamp_config *config);
int ipoib_ib_set_stamping(struct net_device *dev, struct kernel_hwtstamp_config *config,
			  struct netlink_ext_ack *extack);
#else
int ipoib_ib_ioctl(struct net_device *dev, struct ifreq *request, int command);
#endif

/* address.c: the first two need RTNL, and the others are the worker's */
void ipoib_ib_first_address(struct net_device *dev);
int ipoib_ib_set_address(struct net_device *dev, void *sockaddr);
void ipoib_ib_update_address(struct ipoib_ib *ib);
bool ipoib_ib_announce(struct ipoib_link *link, bool repeat);

/* groups.c: the second is the worker's */
bool ipoib_ib_group_ip(struct in6_addr *ip, const struct ipoib_hwaddr *hw);
void ipoib_ib_join_groups(struct ipoib_link *link);

/* lookup.c: under RCU, all but the last with bottom halves off */
void ipoib_ib_peer_used(struct ipoib_peer *peer, const struct ipoib_packet *pkt, u8 unanswered);
bool ipoib_ib_known_hwaddr(struct ipoib_ib *ib, const struct in6_addr *ip,
			   struct ipoib_hwaddr *hw);
struct ipoib_peer *ipoib_ib_find_peer(struct ipoib_ib *ib, const struct in6_addr *ip);
struct net_device *ipoib_ib_find_device(struct ipoib_ib *parent, u16 pkey, const union ib_gid *gid,
					const struct sockaddr *addr);

/* tx.c and rx.c */
struct ipoib_peer *ipoib_ib_peer_at(struct ipoib_link *link, const struct ipoib_hwaddr *hw);
netdev_tx_t ipoib_ib_xmit(struct sk_buff *skb, struct net_device *dev);
netdev_features_t ipoib_ib_features(struct sk_buff *skb, struct net_device *dev,
				    netdev_features_t features);
u16 ipoib_ib_select_queue(struct net_device *dev, struct sk_buff *skb,
			  IPOIB_SELECT_QUEUE_REST(sb_dev));
void ipoib_ib_receive(struct ipoib_link *link, struct sk_buff *skb);
rx_handler_result_t ipoib_ib_receive_from_engine(struct sk_buff **pskb);
void ipoib_ib_too_big(struct ipoib_link *link, const struct sk_buff *skb,
		      const struct ipoib_packet *pkt, unsigned int mtu);

#endif
