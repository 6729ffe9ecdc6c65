/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _IPOIB_MCAST_H
#define _IPOIB_MCAST_H

#include "fabric/fabric.h"
#include "core/table.h"

#define IPOIB_MAX_GROUPS	1024
#define IPOIB_MAX_SEND_ONLY	256	/* of those, so that senders cannot crowd listeners out */

/* A multicast group. The packet paths create groups; only the worker removes them. */
struct ipoib_group {
	struct ipoib_entry entry;
	union ib_gid mgid;
	struct ipoib_link *link;
	struct ipoib_ah __rcu *ah;
	struct in6_addr ip;		/* :: for the link's own groups */
	unsigned long used;

	/* Under the link's lock. */
	bool listened;			/* or else we only send to it */
	bool pinned;
	unsigned long until;		/* a listener has asked for it */
	struct sk_buff_head waiting;

	/* The worker's. */
	struct ipoib_work work;
	enum ipoib_group_state state;
	struct ipoib_join join;
	bool joining;			/* @join is with the fabric */
	bool attached;
	u16 mlid;
	int error;
	struct ipoib_backoff backoff;
};

struct ipoib_groups {
	struct ipoib_table table;
	unsigned int nr_send_only;
	struct ipoib_group *broadcast;	/* the worker's */
	union ib_gid broadcast_mgid;
	union ib_gid extension_mgid;	/* for broadcasts that are not IP */
};

int ipoib_groups_init(struct ipoib_link *link);

/* Under RCU, with bottom halves off. */
void ipoib_group_mgid(const struct ipoib_link *link, union ib_gid *mgid, const struct in6_addr *ip);
struct ipoib_group *ipoib_group_get(struct ipoib_link *link, const union ib_gid *mgid,
				    const struct in6_addr *ip);
bool ipoib_group_wait(struct ipoib_group *group, struct sk_buff *skb);
void ipoib_group_listen(struct ipoib_link *link, const struct in6_addr *ip, unsigned long time);
bool ipoib_group_doubt(struct ipoib_link *link, const struct in6_addr *ip, unsigned long time);

/* The worker's. */
int ipoib_groups_start(struct ipoib_link *link);
void ipoib_groups_sync(struct ipoib_link *link);
void ipoib_groups_retry(struct ipoib_link *link);
void ipoib_groups_tick(struct ipoib_link *link);
void ipoib_groups_stop(struct ipoib_link *link);

#endif
