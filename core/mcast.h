/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _IPOIB_MCAST_H
#define _IPOIB_MCAST_H

#include "core/link.h"
#include "core/table.h"
#include "verbs/ah.h"

/*
 * A holder is the host or a guest on whose behalf the face asks for groups. The face numbers
 * them, and each has a share of the table. The host's is the largest.
 */
#define IPOIB_GROUP_HOLDERS	512
#define IPOIB_GROUP_HOST	0
#define IPOIB_GROUP_LIKE_HOST	IPOIB_GROUP_HOLDERS	/* it may be a guest: half of the table */

/* A multicast group. The packet paths create groups; only the worker removes them. */
struct ipoib_group {
	struct ipoib_entry entry;
	union ib_gid mgid;
	struct ipoib_link *link;
	struct ipoib_ah __rcu *ah;
	struct in6_addr ip;		/* :: unless it is an IP group */
	unsigned long created;
	unsigned long used;
	unsigned long heard;		/* when a packet last came, if it can be evicted */
	struct ipoib_waitq waiting;	/* for the join */

	/* Under the link's lock. */
	bool listened;			/* or else we only send to it */
	bool pinned;
	bool borrowed;			/* beyond the share of its holder */
	u8 class;			/* decides whether it can be evicted */
	u16 holder;
	unsigned long asked;		/* when a listener last asked for it */
	unsigned long until;		/* when the last listener's request runs out */

	/* The worker's. */
	struct ipoib_work work;
	enum ipoib_group_state state;
	struct ipoib_join join;
	bool attached;
	u16 mlid;
	int error;
	struct ipoib_backoff backoff;

	unsigned long face_data[];
};

/* The subnet refuses a join when the group does not exist, and then nobody listens to it. */
static inline bool ipoib_group_is_refused(const struct ipoib_group *group)
{
	return READ_ONCE(group->state) == IPOIB_GROUP_FAILED && READ_ONCE(group->error) == -EINVAL;
}

void ipoib_broadcast_mgid(union ib_gid *mgid, u16 pkey);

/* Under RCU, with bottom halves off. */
struct ipoib_group *ipoib_group_get(struct ipoib_link *link, const struct in6_addr *ip, u16 holder);
struct ipoib_group *ipoib_group_find(struct ipoib_link *link, const struct in6_addr *ip);
void ipoib_group_heard(struct ipoib_link *link, const union ib_gid *mgid);
struct ipoib_group *ipoib_face_group(struct ipoib_link *link, u16 signature);
struct ipoib_group *ipoib_group_next(struct ipoib_link *link, unsigned long *cursor);
bool ipoib_groups_are_full(const struct ipoib_link *link);
unsigned int ipoib_groups_count(const struct ipoib_link *link);
bool ipoib_group_listen(struct ipoib_link *link, const struct in6_addr *ip, unsigned long time,
			u16 holder);
void ipoib_group_listen_raw(struct ipoib_link *link, const union ib_gid *mgid, unsigned long time);
bool ipoib_group_doubt(struct ipoib_link *link, const struct in6_addr *ip, unsigned long time);

/* The worker's. */
struct ipoib_groups *ipoib_groups_create(void);
void ipoib_groups_destroy(struct ipoib_groups *groups);
enum ipoib_reason ipoib_broadcast_trouble(const struct ipoib_link *link);
bool ipoib_face_groups_are_joining(struct ipoib_link *link);
bool ipoib_hears_face_groups(struct ipoib_link *link);
int ipoib_groups_start(struct ipoib_link *link);
void ipoib_groups_sync(struct ipoib_link *link);
void ipoib_groups_retry(struct ipoib_link *link);
void ipoib_groups_tick(struct ipoib_link *link);
void ipoib_groups_stop(struct ipoib_link *link);

#endif
