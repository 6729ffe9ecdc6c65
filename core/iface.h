/* SPDX-License-Identifier: GPL-2.0 */
/* An IPoIB interface, and all that the core knows of the face that Linux sees. */
#ifndef _IPOIB_IFACE_H
#define _IPOIB_IFACE_H

#include <linux/xarray.h>

#include "fabric/fabric.h"
#include "verbs/port.h"
#include "wire/gso.h"

struct ipoib_iface;
struct ipoib_link;
struct ipoib_peer;

struct ipoib_face {
	size_t peer_size;		/* of its own data after each peer */
	size_t group_size;		/* and after each group */
	unsigned int least_mtu;		/* of the default */
	unsigned int least_max_mtu;	/* an MTU up to this is cut to fit, and not refused */
	bool takes_frames;		/* Ethernet's, with the extension */
	const u16 *groups;		/* the signatures of the groups that those need */
	unsigned int nr_groups;

	/* Under RCU, with bottom halves off. A message starts at its encapsulation. */
	void (*receive)(struct ipoib_link *link, struct sk_buff *skb);
	/* The packet is about to be dropped, and its sender may want to know @mtu. */
	void (*too_big)(struct ipoib_link *link, const struct sk_buff *skb,
			const struct ipoib_packet *pkt, unsigned int mtu);
	/* Optional. Said about once a second while data goes to @peer, with its @unanswered. */
	void (*peer_used)(struct ipoib_peer *peer, const struct ipoib_packet *pkt, u8 unanswered);

	/* Optional. The same, and under the link's lock. */
	bool (*peer_add)(struct ipoib_peer *peer);
	void (*peer_del)(struct ipoib_peer *peer);

	/* The worker's. This one makes, converges and at last destroys the links. */
	void (*converge)(struct ipoib_iface *iface, enum ipoib_reason barred, unsigned long events);
	/* It has got its address, or has stopped. */
	void (*link_changed)(struct ipoib_link *link);
	void (*tick)(struct ipoib_link *link);
	/* A round of core/announce.c. Returns whether it needs another. */
	bool (*announce)(struct ipoib_link *link, bool repeat);
	/* Optional. Whether to stay in a group that nobody has asked for lately. */
	bool (*listens)(struct ipoib_link *link, const struct in6_addr *group);
};

/* Under RCU, with bottom halves off. @object is what the netlink command @cmd lists. */
typedef void ipoib_notify_fn(struct ipoib_link *link, enum ipoib_cmd cmd, enum ipoib_event event,
			     const void *object);

/* What happened since the worker last looked. */
enum ipoib_iface_event {
	IPOIB_IFACE_LOOK,		/* the state of the port may differ */
	IPOIB_IFACE_RETRY,
	IPOIB_IFACE_RESTART,
	IPOIB_IFACE_PORT_LOST,		/* it may be back already */
	IPOIB_IFACE_NEW_SM,
	IPOIB_IFACE_MODE_CHANGED,
	IPOIB_IFACE_RAILS,		/* its bond, or another port of that, has changed */
	IPOIB_IFACE_REMOVE,
	IPOIB_IFACE_FACE_EVENTS,	/* a face numbers its own from here */
};

/* It comes first in the private data of every face's network device. */
struct ipoib_iface {
	struct ipoib_port port;
	struct ipoib_fabric fabric;
	const struct ipoib_face *face;
	ipoib_notify_fn *notify;
	struct xarray links;		/* by the face's numbers */
	struct ipoib_iface *sibling;	/* the next on its RDMA device */
	struct {
		bool connected;
		bool extension;
		bool rails;
		u32 ageing;
		u32 idle_timeout;
	} settings;

	/* Its place in an active-backup bond. See core/bond.c, whose lock protects it. */
	struct {
		const struct net_device *dev;	/* NULL: it is in none */
		struct list_head node;
		u8 place;
		bool active;
		bool link_up;
	} bond;

	struct ipoib_work work;
	struct ipoib_work tick;
	struct ipoib_work announce;
	struct ib_event_handler ib_events;
	unsigned long events;
	bool joins_big_tcp;		/* the worker's: see core/big_tcp.c */
	bool unsettled;			/* the worker's: retry every second */
	unsigned long announce_elapsed;	/* the worker's: the sum of the gaps between rounds */

	/* Under RTNL. */
	unsigned int fabric_mtu;	/* the default MTU */
	unsigned int user_mtu;		/* 0: the user has set none */
	unsigned int own_mtu;		/* the change in progress is ours */
};

static inline void ipoib_iface_kick(struct ipoib_iface *iface, unsigned int event)
{
	set_bit(event, &iface->events);
	ipoib_work_after(&iface->work, 0);
}

/* The face sets @face and @notify first. The worker has nothing to do until the start. */
int ipoib_iface_init(struct net_device *dev, struct ib_device *ibdev, u32 num,
		     const struct ipoib_fabric_ops *fabric);
void ipoib_iface_start(struct ipoib_iface *iface);
void ipoib_iface_fini(struct ipoib_iface *iface);

/* These wait for the worker, so RTNL is free. */
void ipoib_iface_settle(struct ipoib_iface *iface);
void ipoib_iface_stop(struct ipoib_iface *iface);

/* Under RTNL. */
void ipoib_iface_set_connected(struct ipoib_iface *iface, bool connected);

/* For a face's net_device_ops and sysfs files. */
int ipoib_iface_restart(struct net_device *dev);
int ipoib_iface_change_mtu(struct net_device *dev, int mtu);
void ipoib_iface_tx_timeout(struct net_device *dev, unsigned int queue);
ssize_t ipoib_mode_show(struct device *d, struct device_attribute *attr, char *buf);
ssize_t ipoib_mode_store(struct device *d, const char *buf, size_t len,
			 void (*set)(struct ipoib_iface *iface, bool connected));

#endif
