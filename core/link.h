/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _IPOIB_LINK_H
#define _IPOIB_LINK_H

#include <linux/rhashtable-types.h>

#include "core/iface.h"
#include "core/wait.h"
#include "ipoib_ud.h"

enum ipoib_link_state {
	IPOIB_LINK_DOWN,
	IPOIB_LINK_JOINING,		/* the QP runs; the broadcast group is not yet ours */
	IPOIB_LINK_UP,
};

/* The worker's. The packet paths may read it. */
struct ipoib_announce {
	unsigned long started;		/* when peers last had something new to learn, or 0 */
	bool active;
	bool repeat_due;		/* the switches may not route its groups yet */
};

/* Something that "ipoibctl status" reports for a while. */
struct ipoib_alarm {
	unsigned long raised;		/* when it last was, or 0 */
	struct in6_addr ip;
};

#define IPOIB_ALARM_TIME	(60 * HZ)
#define IPOIB_NR_ALARMS		(IPOIB_WARN_BINDINGS_FULL + 1)

/*
 * One partition of a port. The packet paths run under RCU and only while it is
 * up, and everything down to @ud is constant for as long as they do.
 */
struct ipoib_link {
	struct ipoib_iface *iface;
	struct ipoib_port *port;
	void *owner;			/* these two are the face's */
	u16 id;				/* 0: the interface's own link */
	enum ipoib_link_state state;
	struct ipoib_local local;
	struct ipoib_group_attr attr;
	unsigned int max_datagram;	/* with the encapsulation */
	struct ipoib_peers *peers;
	struct ipoib_groups *groups;
	struct ipoib_group *broadcast;	/* one of @groups; NULL while the link is down */
	struct ipoib_conns *conns;
	struct ipoib_pools *pools;
	struct ipoib_unknown_lids *unknown_lids;
	struct ipoib_reasm *reasm;
	struct ipoib_ud ud;

	/* Set by the face. */
	u16 pkey;			/* that it wants, or 0 for the port's default */
	char label[16];			/* starts its lines in the log */

	enum ipoib_reason reason;
	u8 flags;			/* IPOIB_FLAG_*, as we send them */
	bool extension_heard;
	struct ipoib_announce announce;
	struct ipoib_waits waits;
	struct ipoib_window window;
	struct ipoib_alarm alarms[IPOIB_NR_ALARMS];
	spinlock_t lock;		/* changes to peers, groups and unknown LIDs */
	struct rhashtable peers_by_lid;	/* changes under the lock */
	struct list_head due_peers;	/* under the lock: those that @peer_work must look at */
	struct ipoib_work peer_work;
	unsigned long limits[__IPOIB_LIMIT_MAX];	/* when each was last reached, or 0 */

	/* The worker's. */
	enum ipoib_reason logged;
	unsigned long started;
	unsigned long moved;		/* when it stopped for a new LID alone, or 0 */
	bool restart;
	bool allows_rails;		/* as its bond has last been told */
};

static inline bool ipoib_link_is_up(const struct ipoib_link *link)
{
	/* Pairs with link_set_state(). */
	return smp_load_acquire(&link->state) == IPOIB_LINK_UP;
}

static inline bool ipoib_mtu_fits_datagram(const struct ipoib_link *link)
{
	return READ_ONCE(link->port->dev->mtu) + IPOIB_ENCAP_LEN <= link->max_datagram;
}

/* On the InfiniBand face the mode is about standard peers alone, as stock's is. */
static inline bool ipoib_link_connects_to_ours(const struct ipoib_link *link)
{
	const struct ipoib_iface *iface = link->iface;

	return ipoib_setting(iface, connected) ||
	       (!iface->face->takes_frames && ipoib_setting(iface, extension));
}

/* Whether it exchanges Ethernet frames with our other nodes. If not, it is a standard node. */
static inline bool ipoib_link_is_extended(const struct ipoib_link *link)
{
	return READ_ONCE(link->flags);
}

static inline void ipoib_link_alarm(struct ipoib_link *link, enum ipoib_warning warning,
				    const struct in6_addr *ip)
{
	ipoib_stamp(&link->alarms[warning].raised);
	if (ip)
		link->alarms[warning].ip = *ip;
}

/* For the log, once, and for "ipoibctl status". @name is that of the setting. */
static inline void ipoib_link_at_limit(struct ipoib_link *link, enum ipoib_limit limit,
				       const char *name, unsigned int value)
{
	if (ipoib_recent(&link->limits[limit], HZ))
		return;
	if (!xchg(&link->limits[limit], jiffies ?: 1))
		netdev_info(link->port->dev, "%s%s is reached at %u; the least useful make room\n",
			    link->label, name, value);
}

/* The face puts a new link into iface->links, and takes it out again. */
struct ipoib_link *ipoib_link_create(struct ipoib_iface *iface, u16 id, void *owner);
void ipoib_link_destroy(struct ipoib_link *link);
u16 ipoib_link_wanted_pkey(const struct ipoib_link *link);
bool ipoib_link_converge(struct ipoib_link *link, enum ipoib_reason barred, unsigned long events);
bool ipoib_link_is_moving(const struct ipoib_link *link);
void ipoib_link_tick(struct ipoib_link *link);

#endif
