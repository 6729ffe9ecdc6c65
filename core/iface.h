/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _IPOIB_PORT_H
#define _IPOIB_PORT_H

#include <linux/if_vlan.h>
#include <linux/netdevice.h>
#include <linux/xarray.h>
#include <rdma/ib_verbs.h>

#include "verbs/queue.h"
#include "verbs/stats.h"
#include "ipoib_work.h"
#include "uapi/ipoib_eth.h"

#define IPOIB_NR_PKEYS		0x8000
#define IPOIB_MIN_RING		128
#define IPOIB_MAX_RING		4096
#define IPOIB_MAX_RUNNING_LINKS	128

struct ipoib_addr;
struct ipoib_link;
struct ipoib_peer;

/* How the lower layers reach the upper. Called under RCU, bottom halves off. */
struct ipoib_upcalls {
	void (*receive)(struct ipoib_link *link, struct sk_buff *skb);
	/* A packet that waited for a path or a group is to be tried again. */
	void (*send_to_peer)(struct ipoib_peer *peer, struct sk_buff *skb);
	void (*send_to_group)(struct ipoib_link *link, const union ib_gid *mgid,
			      struct sk_buff *skb);
	void (*probe_peer)(struct ipoib_peer *peer);
	void (*peer_connected)(struct ipoib_link *link, const struct ipoib_addr *addr);
	/* @object is what the netlink command @cmd lists. */
	void (*notify)(struct ipoib_link *link, enum ipoib_cmd cmd, enum ipoib_event event,
		       const void *object);
};

/* Written under RTNL, and read anywhere with ipoib_setting(). */
struct ipoib_settings {
	bool connected;
	bool extension;
	bool learning;
	bool restore;
	bool promiscuous;		/* there may be guests; set with the RX mode */
	u8 service_level;
	u8 traffic_class;
	u8 gid_family;
	char gid_interface[IFNAMSIZ];	/* may be read half written; the worker then looks again */
	u16 queues;
	u16 ud_ring;
	u16 rc_ring;
	u16 tx_ring;
	u32 max_bindings;
	u32 ageing;
	u32 idle_timeout;
};

#define ipoib_setting(port, name) READ_ONCE((port)->settings.name)

/* What happened since the worker last looked. */
enum ipoib_port_event {
	IPOIB_PORT_LOOK,		/* the state of the port may differ */
	IPOIB_PORT_RESTART,
	IPOIB_PORT_NEW_SM,
	IPOIB_PORT_NEW_MODE,		/* peers must hear what we now speak */
	IPOIB_PORT_RX_MODE,
	IPOIB_PORT_NEW_GUESTS,		/* others may now be listening behind us */
	IPOIB_PORT_VLANS,
	IPOIB_PORT_REMOVE,
};

/*
 * One RDMA port and its Ethernet interface. Whatever sleeps runs on @wq, one
 * item at a time; "the worker" in comments is any item there.
 */
struct ipoib_port {
	struct net_device *dev;
	struct ib_device *ibdev;
	struct ib_pd *pd;
	const struct ipoib_fabric *fabric;
	const struct ipoib_upcalls *up;
	struct ipoib_stats __percpu *stats;
	struct ipoib_link *untagged;
	struct ipoib_settings settings;
	u32 num;
	u8 agent_mac[ETH_ALEN] __aligned(2);

	atomic_t nr_links;
	struct xarray links;		/* by VID; a link lives as long as its port */
	DECLARE_BITMAP(vids, VLAN_N_VID);	/* registered by the stack */
	DECLARE_BITMAP(vids_used, VLAN_N_VID);	/* seen on a frame */

	struct workqueue_struct *wq;
	struct ipoib_work work;
	struct ipoib_work tick;
	unsigned long events;
	struct ib_event_handler ib_events;
	struct list_head watch_node;	/* these three are RoCE's */
	struct notifier_block inet6_events;
	int eth_ifindex;
	struct list_head node;		/* in its RDMA device's list */

	/* The worker's. */
	struct ib_port_attr attr;
	DECLARE_BITMAP(pkeys_taken, IPOIB_NR_PKEYS);
	unsigned int next_queue;
	bool unsettled;			/* look again every second */
	int speed;			/* Mb/s */

	/* Under RTNL. */
	unsigned int fabric_mtu;	/* the default MTU */
	unsigned int user_mtu;		/* 0: the user has set none */
	unsigned int own_mtu;		/* the change in progress is ours */
	struct list_head bond_node;
	bool standby;			/* in a bond, and not its active port */
	int bond_ifindex;		/* of the bond in which it was last active */

	struct mutex qps_lock;		/* the list, and the moderation */
	struct list_head qps;
	u16 rx_usecs;
	u16 rx_frames;

	struct ipoib_queue queues[];	/* dev->num_tx_queues */
};

/* A power of two. A send ring and a receive ring share one CQ. */
static inline unsigned int ipoib_max_ring(const struct ib_device *ibdev)
{
	int limit = min3(IPOIB_MAX_RING, ibdev->attrs.max_qp_wr, ibdev->attrs.max_cqe / 2);

	return rounddown_pow_of_two(max(limit, 1));
}

static inline void ipoib_port_kick(struct ipoib_port *port, enum ipoib_port_event event)
{
	set_bit(event, &port->events);
	ipoib_work_after(&port->work, 0);
}

/* The worker enters the packet paths, or takes the tables' locks, inside these. */
static inline void ipoib_path_enter(void)
	__acquires(RCU)
{
	local_bh_disable();
	rcu_read_lock();
}

static inline void ipoib_path_exit(void)
	__releases(RCU)
{
	rcu_read_unlock();
	local_bh_enable();
}

void ipoib_port_restart(struct ipoib_port *port);
int ipoib_port_init(struct ipoib_port *port);
void ipoib_port_fini(struct ipoib_port *port);
void ipoib_port_update_mtu(struct ipoib_port *port);
void ipoib_port_set_connected(struct ipoib_port *port, bool connected);

#endif
