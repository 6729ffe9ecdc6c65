/* SPDX-License-Identifier: GPL-2.0 */
/* The Ethernet face: one interface, and its VLANs. */
#ifndef _IPOIB_ETH_H
#define _IPOIB_ETH_H

#include <linux/etherdevice.h>
#include <linux/if_vlan.h>

#include "core/link.h"
#include "eth/incident.h"

#define IPOIB_MAX_RUNNING_LINKS	128
#define IPOIB_NR_PKEYS		0x8000

enum ipoib_eth_event {
	IPOIB_ETH_ANNOUNCE = IPOIB_IFACE_FACE_EVENTS,
	IPOIB_ETH_RX_MODE,
	IPOIB_ETH_NEW_GUESTS,		/* others may now be listening behind us */
	IPOIB_ETH_NO_GUESTS,		/* frames for other MACs are no longer wanted */
	IPOIB_ETH_VLANS,
};

/* When something happened to each VID, to within a minute, or 0. */
struct ipoib_recent_vids {
	unsigned long noted[VLAN_N_VID];
};

struct ipoib_eth {
	struct ipoib_iface iface;
	struct ipoib_segment *untagged;
	u8 agent_mac[ETH_ALEN] __aligned(2);
	struct {
		bool learning;
		bool restore;
		bool promiscuous;	/* there may be guests; set with the RX mode */
		u8 vlans;		/* enum ipoib_vlan_mode */
		u32 max_bindings;
	} settings;

	/* These two change under RTNL. */
	bool standby;			/* in a bond, and not its active or primary port */
	bool balanced;			/* in a balance-tlb or balance-alb bond */

	DECLARE_BITMAP(vids, VLAN_N_VID);		/* registered by the stack */
	DECLARE_BITMAP(vids_mapped, VLAN_N_VID);	/* to a P_Key, by the user */
	DECLARE_BITMAP(vids_with_pkey, VLAN_N_VID);	/* the port has 0x8000 + the VID */
	struct ipoib_recent_vids carried, dropped;
	unsigned long bpdu_seen;
	struct ipoib_incidents incidents;
	DECLARE_BITMAP(pkeys_taken, IPOIB_NR_PKEYS);	/* the worker's */

	/* Under RTNL. */
	struct list_head bond_node;
	int bond_ifindex;		/* of the bond in which it was last active */
};

/* One partition: a VLAN's, or that of untagged and carried frames. It lives as long as @eth. */
struct ipoib_segment {
	struct ipoib_eth *eth;
	struct ipoib_link *link;
	struct ipoib_port *port;
	u16 vid;
	unsigned long standard_heard;	/* when a standard node first was, or 0 */
	struct ipoib_addr bond_partner;	/* the other port of the bond's last failover */

	spinlock_t lock;		/* for both tables and the peers; inside the link's lock */
	struct ipoib_switch *sw;
	struct ipoib_gateway *gw;
	struct list_head qpn_changes;	/* see peer.c */
	struct ipoib_work qpn_change_work;
	struct ipoib_waitq early_dad;	/* the host's searches for duplicates, to be repeated */
	struct ratelimit_state error_limit;

	/* The worker's. */
	bool fresh;			/* its link has not been up since it started */
	u8 rank;
};

static inline struct ipoib_segment *ipoib_segment(const struct ipoib_link *link)
{
	return link->owner;
}

static inline struct ipoib_segment *ipoib_segment_find(struct ipoib_eth *eth, u16 vid)
{
	struct ipoib_link *link = xa_load(&eth->iface.links, vid);

	return link ? ipoib_segment(link) : NULL;
}

/* Without standard peers the gateway has nobody to serve, and leaves the guests alone. */
static inline bool ipoib_has_standard_peers(const struct ipoib_segment *seg)
{
	return !ipoib_link_is_extended(seg->link) || READ_ONCE(seg->standard_heard);
}

/* See balance.c. */
static inline bool ipoib_is_secondary(const struct ipoib_eth *eth)
{
	return unlikely(READ_ONCE(eth->balanced)) && READ_ONCE(eth->standby);
}

static inline bool ipoib_is_port_mac(const struct ipoib_segment *seg, const u8 *mac)
{
	return ether_addr_equal_unaligned(mac, seg->port->dev->dev_addr);
}

static inline bool ipoib_is_own_mac(const struct ipoib_segment *seg, const u8 *mac)
{
	return ether_addr_equal(mac, seg->eth->agent_mac) || ipoib_is_port_mac(seg, mac);
}

/* A bridge has passed such a frame by its destination MAC, so it may not go anywhere else. */
static inline bool ipoib_is_bridged(const struct sk_buff *skb)
{
	return skb->skb_iif;
}

/* For a frame whose destination is on this host. */
static inline void ipoib_discard_local(struct ipoib_segment *seg, struct sk_buff *skb)
{
	ipoib_count(seg->port, tx_for_local_guest);
	consume_skb(skb);
}

/* netdev.c. The first returns NULL unless @dev is one of ours. */
struct ipoib_eth *ipoib_eth_of(const struct net_device *dev);
struct ipoib_iface *ipoib_eth_create(struct ib_device *ibdev, u32 num,
				     const struct ipoib_fabric_ops *fabric, const char *name,
				     const struct ethtool_ops *ethtool, ipoib_notify_fn *notify);
void ipoib_eth_destroy(struct ipoib_iface *iface);

/* bond.c */
extern struct notifier_block ipoib_bond_notifier;

/* balance.c. Under RCU with bottom halves off, for a port that is @balanced. */
struct ipoib_segment *ipoib_balance(struct ipoib_segment *seg, struct sk_buff *skb,
				    const struct ipoib_packet *pkt);
bool ipoib_is_sibling(const struct ipoib_segment *seg, const struct ipoib_addr *addr);

/* vlan.c */
int ipoib_vlan_map(struct ipoib_eth *eth, u16 first, u16 last, u16 pkey);
void ipoib_vlan_converge(struct ipoib_iface *iface, enum ipoib_reason barred, unsigned long events);

/* segment.c */
struct ipoib_segment *ipoib_segment_get(struct ipoib_eth *eth, u16 vid);
void ipoib_segment_destroy(struct ipoib_segment *seg);
void ipoib_segment_converge(struct ipoib_segment *seg, enum ipoib_reason barred,
			    unsigned long events);
void ipoib_segment_link_changed(struct ipoib_link *link);
void ipoib_segment_tick(struct ipoib_link *link);
bool ipoib_segment_listens(struct ipoib_link *link, const struct in6_addr *group);

/* diagnose.c. Under RCU; they return bits numbered by enum ipoib_warning. */
u32 ipoib_diagnose_eth(struct ipoib_eth *eth);
u32 ipoib_diagnose_vlan(const struct ipoib_eth *eth, u16 vid);

/* tx.c and rx.c */
netdev_tx_t ipoib_tx_xmit(struct sk_buff *skb, struct net_device *dev);
u16 ipoib_tx_select_queue(struct net_device *dev, struct sk_buff *skb,
			  IPOIB_SELECT_QUEUE_REST(sb_dev));
void ipoib_tx_resend(void *seg, struct sk_buff *skb);
void ipoib_rx(struct ipoib_link *link, struct sk_buff *skb);

#endif
