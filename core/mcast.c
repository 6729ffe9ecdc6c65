// SPDX-License-Identifier: GPL-2.0
/* Multicast groups: our membership of each, and which ones we need for how long. */
#include "core/mcast.h"
#include "core/send.h"
#include "ipoib_trace.h"
#include "verbs/ah.h"

#define MGID_LINK_LOCAL		0xff12

#define MIN_GROUPS		16U
#define MAX_HOST_GROUPS		16384	/* a subnet has no more multicast LIDs */
#define EVICTIONS_PER_SECOND	32	/* each costs the subnet a leave and a join */
#define EVICTION_BACKLOG	128	/* that the worker has yet to remove */
#define IDLE_TIME		(60 * HZ)	/* without a packet */

#define RETRY_MAX		(16 * HZ)
#define RETRY_MAX_BROADCAST	(2 * HZ)

static unsigned int max_groups = 1024;
module_param(max_groups, ipoib_limit, 0644);
MODULE_PARM_DESC(max_groups, "Multicast groups of a link, of which the host's count up to half");

static unsigned int group_share = 64;
module_param(group_share, ipoib_limit, 0644);
MODULE_PARM_DESC(group_share, "Multicast groups that one guest keeps when there is no room");

/* The holder of a group that is on no share. */
#define NOBODY			(IPOIB_GROUP_LIKE_HOST + 1)

/*
 * The host has a limit of its own, and its groups never make room. They use up at most half
 * of the table; the rest of them do not count.
 *
 * Each guest has a share, and what it borrows beyond that goes as soon as another needs
 * the room. Of the rest, half the table is permanent: it goes to the first listeners, and is
 * never taken from them. The others go when idle, and a quarter may be send-only.
 */
enum group_class {
	CLASS_EVICTED,			/* the worker has yet to remove it */
	CLASS_HOST,
	CLASS_PERMANENT,

	/* These can be evicted, the last first. */
	CLASS_LISTENER,
	CLASS_SENDER,
	CLASS_BORROWED_LISTENER,
	CLASS_BORROWED_SENDER,
	NR_CLASSES
};

#define BORROWED	(BIT(CLASS_BORROWED_LISTENER) | BIT(CLASS_BORROWED_SENDER))
#define SEND_ONLY	(BIT(CLASS_EVICTED) | BIT(CLASS_SENDER) | BIT(CLASS_BORROWED_SENDER))
#define IN_SHARE	(BIT(CLASS_LISTENER) | BIT(CLASS_SENDER))

struct ipoib_groups {
	struct ipoib_table table;

	/* Under the link's lock. */
	u16 held[NOBODY];		/* within each holder's share */
	unsigned int nr_in[NR_CLASSES];
	unsigned int idle_evictions;	/* since the last tick */
	unsigned long none_idle;	/* classes that were searched in vain since then */
};

static const struct rhashtable_params by_mgid =
	IPOIB_TABLE_PARAMS(struct ipoib_group, mgid, sizeof(union ib_gid));

static const char *const state_names[] = {
	[IPOIB_GROUP_JOINING] = "joining",
	[IPOIB_GROUP_JOINED] = "joined",
	[IPOIB_GROUP_FAILED] = "failed",
};

static void group_set_state(struct ipoib_group *group, enum ipoib_group_state state)
{
	struct ipoib_link *link = group->link;

	if (state == group->state)
		return;
	WRITE_ONCE(group->state, state);
	trace_ipoib_group_state(link->port->dev, link->id, group->mgid.raw, state_names[state]);
	if (group->pinned)
		ipoib_iface_kick(link->iface, IPOIB_IFACE_LOOK);
}

static void group_detach(struct ipoib_group *group)
{
	if (group->attached)
		ipoib_ud_detach(&group->link->ud, &group->mgid, group->mlid);
	group->attached = false;
}

static void take_borrowed_place(struct ipoib_group *group);

static int group_attach(struct ipoib_group *group)
{
	struct ipoib_link *link = group->link;
	int err;

	if (group->attached)
		return 0;

	err = ipoib_ud_attach(&link->ud, &group->mgid, group->mlid);
	if (err) {
		ipoib_count(link->port, groups_refused);
		ipoib_link_alarm(link, IPOIB_WARN_GROUPS_EXHAUSTED, NULL);
		take_borrowed_place(group);
		return -ENOSPC;
	}
	group->attached = true;
	return 0;
}

static int group_make_ah(struct ipoib_group *group)
{
	struct rdma_ah_attr route;
	struct ipoib_ah *ah;

	ipoib_fabric_group_route(&group->join, &route);
	ah = ipoib_ah_create(group->link->port, &route);
	if (IS_ERR(ah))
		return PTR_ERR(ah);
	ipoib_ah_replace(&group->ah, ah);
	return 0;
}

static bool same_link_attr(const struct ipoib_group_attr *a, const struct ipoib_group_attr *b)
{
	return a->qkey == b->qkey && a->mtu == b->mtu && a->sl == b->sl && a->rate == b->rate &&
	       a->flow_label == b->flow_label && a->traffic_class == b->traffic_class &&
	       a->hop_limit == b->hop_limit;
}

/* The broadcast group defines the link, which cannot change while it is up. */
static void link_adopt(struct ipoib_link *link, const struct ipoib_group_attr *attr)
{
	if (link->state == IPOIB_LINK_UP) {
		link->restart |= !same_link_attr(attr, &link->attr);
		return;
	}
	link->attr = *attr;
	link->max_datagram = ib_mtu_enum_to_int(attr->mtu);
}

static int group_joined(struct ipoib_group *group)
{
	const struct ipoib_group_attr *attr = &group->join.attr;
	int err;

	if (attr->mlid != group->mlid)
		group_detach(group);
	group->mlid = attr->mlid;

	if (group->join.broadcast)
		link_adopt(group->link, attr);
	err = group_make_ah(group);
	if (!err && group->join.member)
		err = group_attach(group);
	return err;
}

/* The old attachment and handle stay: the switches forward even while no SM answers. */
static void group_failed(struct ipoib_group *group, int err)
{
	struct ipoib_port *port = group->link->port;
	struct ipoib_join *join = &group->join;

	ipoib_request_cancel(&join->req);
	if (err == -ENETRESET) {
		group_set_state(group, IPOIB_GROUP_JOINING);
		ipoib_backoff_reset(&group->backoff);
		return;
	}

	ipoib_count(port, join_failures);
	group_set_state(group, IPOIB_GROUP_FAILED);
	WRITE_ONCE(group->error, err);
	join->refused = err == -EINVAL && !join->refused;
	ipoib_backoff_fail(&group->backoff, IPOIB_REQUEST_RETRY,
			   join->broadcast ? RETRY_MAX_BROADCAST : RETRY_MAX);

	/* Log it once, when it has lasted a while. The link logs the broadcast group's failures. */
	if (group->backoff.delay != 8 * IPOIB_REQUEST_RETRY || !join->member || join->broadcast)
		return;
	if (err == -EINVAL)
		ipoib_link_alarm(group->link, IPOIB_WARN_GROUPS_EXHAUSTED, NULL);
	if (net_ratelimit())
		netdev_warn(port->dev, "cannot join group %pI6c: %s\n", group->mgid.raw,
			    err == -ENOSPC ? "the adapter has no room for more groups" :
			    err == -EINVAL ? "refused" : "no answer");
}

static void join_stop(struct ipoib_group *group)
{
	group_detach(group);
	ipoib_request_cancel(&group->join.req);
	ipoib_ah_replace(&group->ah, NULL);
	ipoib_backoff_reset(&group->backoff);
	WRITE_ONCE(group->state, IPOIB_GROUP_JOINING);
}

static int join_start(struct ipoib_request *req)
{
	return req->window->fabric->ops->join(container_of(req, struct ipoib_join, req));
}

static void join_end(struct ipoib_request *req)
{
	req->window->fabric->ops->leave(container_of(req, struct ipoib_join, req));
}

static void join_done(struct ipoib_request *req, int status)
{
	struct ipoib_group *group = container_of(req, struct ipoib_group, join.req);
	int err = status ?: group_joined(group);

	if (err) {
		group_failed(group, err);
		ipoib_work_after(&group->work, group->backoff.delay);
	} else {
		group_set_state(group, IPOIB_GROUP_JOINED);
		ipoib_backoff_reset(&group->backoff);
	}
	if (group->join.broadcast)
		ipoib_iface_kick(group->link->iface, IPOIB_IFACE_LOOK);

	/* A member that the adapter has no room for can still send. */
	if (rcu_access_pointer(group->ah))
		ipoib_waitq_resume(&group->waiting);
}

static const struct ipoib_request_ops join_ops = {
	.start = join_start,
	.end = join_end,
	.done = join_done,
};

static enum ipoib_priority join_priority(const struct ipoib_group *group)
{
	if (READ_ONCE(group->pinned))
		return IPOIB_PRIORITY_AT_ONCE;
	return READ_ONCE(group->borrowed) ? IPOIB_PRIORITY_BORROWED_JOIN : IPOIB_PRIORITY_JOIN;
}

/* Moves toward membership, or with !@member toward being able to send. */
static void join_converge(struct ipoib_group *group, bool member)
{
	if (member != group->join.member) {
		join_stop(group);
		WRITE_ONCE(group->join.member, member);
	}

	if (ipoib_backoff_over(&group->backoff))
		ipoib_request_submit(&group->join.req, join_priority(group));
	else
		ipoib_work_after(&group->work, group->backoff.delay);
}

static const struct in6_addr all_nodes_tail = { .s6_addr32[3] = cpu_to_be32(INADDR_BROADCAST) };

/* @tail gives the last 80 bits. */
static void standard_mgid(union ib_gid *mgid, u16 signature, u16 pkey, const struct in6_addr *tail)
{
	struct in6_addr *out = (struct in6_addr *)mgid;

	*out = *tail;
	out->s6_addr16[0] = htons(MGID_LINK_LOCAL);
	out->s6_addr16[1] = htons(signature);
	out->s6_addr16[2] = htons(pkey);
}

void ipoib_broadcast_mgid(union ib_gid *mgid, u16 pkey)
{
	standard_mgid(mgid, IPOIB_SIGNATURE_IPV4, pkey, &all_nodes_tail);
}

static void make_mgid(const struct ipoib_link *link, union ib_gid *mgid, u16 signature,
		      const struct in6_addr *tail)
{
	standard_mgid(mgid, signature, link->local.pkey, tail);
	if (link->iface->fabric.ops->map_group)
		link->iface->fabric.ops->map_group(&link->local, mgid);
}

static void group_mgid(const struct ipoib_link *link, union ib_gid *mgid, const struct in6_addr *ip)
{
	struct in6_addr tail = { .s6_addr32[3] = ip->s6_addr32[3] & htonl(0x0fffffff) };

	if (ipoib_ip_is_v4(ip))
		make_mgid(link, mgid, IPOIB_SIGNATURE_IPV4, &tail);
	else
		make_mgid(link, mgid, IPOIB_SIGNATURE_IPV6, ip);
}

static struct ipoib_group *group_find(struct ipoib_link *link, const union ib_gid *mgid)
{
	return rhashtable_lookup(&link->groups->table.hash, mgid, by_mgid);
}

static void group_kick(struct ipoib_group *group)
{
	ipoib_work_now(&group->work);
}

static unsigned int group_limit(void)
{
	return max(READ_ONCE(max_groups), MIN_GROUPS);
}

/* How many count against group_limit(). */
static unsigned int groups_used(const struct ipoib_groups *groups)
{
	int beyond_half = READ_ONCE(groups->held[IPOIB_GROUP_HOST]) - (int)(group_limit() / 2);

	return max_t(int, READ_ONCE(groups->table.count) - max(beyond_half, 0), 0);
}

/* @classes has a bit for each. */
static unsigned int count_in(const struct ipoib_groups *groups, unsigned long classes)
{
	unsigned int class, count = 0;

	for (class = 0; class < NR_CLASSES; class++)
		if (classes & BIT(class))
			count += groups->nr_in[class];
	return count;
}

static void set_class(struct ipoib_group *group, enum group_class class)
{
	unsigned int *nr_in = group->link->groups->nr_in;

	lockdep_assert_held(&group->link->lock);

	if (class == group->class)
		return;
	WRITE_ONCE(nr_in[group->class], nr_in[group->class] - 1);
	WRITE_ONCE(nr_in[class], nr_in[class] + 1);
	group->class = class;
}

static enum group_class class_of(const struct ipoib_group *group)
{
	if (group->borrowed)
		return group->listened ? CLASS_BORROWED_LISTENER : CLASS_BORROWED_SENDER;
	if (group->listened && (group->class == CLASS_PERMANENT ||
				group->link->groups->nr_in[CLASS_PERMANENT] < group_limit() / 2))
		return CLASS_PERMANENT;
	if (group->holder == IPOIB_GROUP_HOST)
		return CLASS_HOST;
	return group->listened ? CLASS_LISTENER : CLASS_SENDER;
}

static bool has_share_left(const struct ipoib_groups *groups, u16 holder)
{
	if (holder == IPOIB_GROUP_HOST)
		return groups->held[holder] < MAX_HOST_GROUPS;
	if (holder == IPOIB_GROUP_LIKE_HOST)
		return groups->held[holder] < min_t(u32, group_limit() / 2, U16_MAX);
	return holder != NOBODY &&
	       groups->held[holder] < min_t(u32, READ_ONCE(group_share), U16_MAX);
}

static void group_release(struct ipoib_group *group)
{
	if (!group->borrowed)
		group->link->groups->held[group->holder]--;
	WRITE_ONCE(group->borrowed, true);
}

/* @holder wants it too, and takes it into its share if it can. */
static void group_hold(struct ipoib_group *group, u16 holder)
{
	struct ipoib_groups *groups = group->link->groups;

	if (!group->borrowed || !has_share_left(groups, holder))
		return;
	WRITE_ONCE(group->borrowed, false);
	group->holder = holder;
	groups->held[holder]++;
	set_class(group, class_of(group));
}

static void set_listened(struct ipoib_group *group, bool listened)
{
	if (group->listened == listened)
		return;
	WRITE_ONCE(group->listened, listened);
	set_class(group, class_of(group));
	group_kick(group);
}

static bool is_in_use(const struct ipoib_group *group)
{
	return !ipoib_older(&group->used, IPOIB_IN_USE_TIME) ||
	       ipoib_recent(&group->asked, IPOIB_IN_USE_TIME) ||
	       ipoib_recent(&group->heard, IDLE_TIME);
}

/* @context points at the classes to choose from. */
static u64 group_score(const void *object, void *context)
{
	const struct ipoib_group *group = object;
	unsigned long *classes = context;

	if (!(*classes & BIT(group->class)) || group->pinned)
		return 0;
	/* Within a share it stays while in use, or more groups than fit would take turns. */
	if (!group->borrowed && is_in_use(group))
		return 0;
	return ipoib_score(group->class, group->listened ? group->asked : READ_ONCE(group->used),
			   group->class == CLASS_BORROWED_SENDER);
}

static u64 attached_group_score(const void *object, void *context)
{
	const struct ipoib_group *group = object;

	return group->attached ? group_score(object, context) : 0;
}

/* Evicts a group of one of @classes. The worker removes it, unless it is wanted again first. */
static bool evict_one(struct ipoib_groups *groups, ipoib_score_fn *score, unsigned long classes)
{
	struct ipoib_group *group = NULL;

	if (count_in(groups, classes))
		group = ipoib_table_victim(&groups->table, score, &classes);
	if (!group)
		return false;

	ipoib_count(group->link->port, groups_evicted);
	group->until = jiffies;
	WRITE_ONCE(group->used, jiffies - IDLE_TIME - 1);
	set_listened(group, false);
	group_release(group);
	set_class(group, CLASS_EVICTED);
	group_kick(group);
	return true;
}

/* A search that finds nothing is the longest, so it is not repeated before the next tick. */
static bool evict_idle(struct ipoib_groups *groups, unsigned long classes)
{
	if (groups->idle_evictions == EVICTIONS_PER_SECOND)
		return false;
	if (!evict_one(groups, group_score, classes & ~groups->none_idle)) {
		groups->none_idle |= classes;
		return false;
	}
	groups->idle_evictions++;
	return true;
}

/* The adapter is full before our table is. The next try may then find room. */
static void take_borrowed_place(struct ipoib_group *group)
{
	struct ipoib_link *link = group->link;

	spin_lock_bh(&link->lock);
	if (!group->borrowed)
		evict_one(link->groups, attached_group_score, BIT(CLASS_BORROWED_LISTENER));
	spin_unlock_bh(&link->lock);
}

/* Those that were evicted still count, so the table may be over its limit for a moment. */
static bool make_room(struct ipoib_link *link, bool to_listen, u16 holder)
{
	struct ipoib_groups *groups = link->groups;
	unsigned int limit = group_limit();
	bool enough_senders = !to_listen && count_in(groups, SEND_ONLY) >= limit / 4;
	unsigned long classes = enough_senders ? SEND_ONLY : ~0UL;
	bool room;

	/* If that overfills the table, the next tick takes borrowed groups back. */
	if (holder == IPOIB_GROUP_HOST && has_share_left(groups, holder))
		return true;
	if (!enough_senders && groups_used(groups) < limit)
		return true;
	if (!enough_senders)
		ipoib_link_at_limit(link, IPOIB_LIMIT_GROUPS, "max_groups", limit);
	if (to_listen)
		ipoib_link_alarm(link, IPOIB_WARN_GROUPS_EXHAUSTED, NULL);
	if (!has_share_left(groups, holder))
		return false;

	/*
	 * Among thousands of the host's groups, a search can miss the last borrowed ones. A
	 * listener then gets its place all the same, and the ticks go on searching.
	 */
	if (count_in(groups, classes & BORROWED))
		room = evict_one(groups, group_score, classes & BORROWED) || to_listen;
	else
		room = evict_idle(groups, classes & IN_SHARE);

	/* Groups that lost their listeners can overfill the quarter. No new one keeps it so. */
	if (enough_senders && count_in(groups, SEND_ONLY & ~BIT(CLASS_EVICTED)) >= limit / 4)
		return false;
	return room && groups_used(groups) < limit + EVICTION_BACKLOG;
}

static void group_work(struct ipoib_work *work);

static struct ipoib_group *group_create(struct ipoib_link *link, const union ib_gid *mgid,
					const struct in6_addr *ip, bool to_listen, u16 holder)
{
	struct ipoib_group *group = NULL;

	lockdep_assert_held(&link->lock);

	if (make_room(link, to_listen, holder))
		group = kzalloc(sizeof(*group) + link->iface->face->group_size,
				GFP_ATOMIC | __GFP_NOWARN);
	if (!group)
		goto refuse;

	group->mgid = *mgid;
	group->ip = *ip;
	group->link = link;
	group->created = jiffies;
	group->used = jiffies - IDLE_TIME - 1;
	group->until = jiffies;
	group->borrowed = true;
	group->join.mgid = *mgid;
	ipoib_request_init(&group->join.req, &link->window, &join_ops);
	ipoib_waitq_init(&group->waiting, &link->waits, ipoib_send_resume_group);
	ipoib_work_init(&group->work, link->port->wq, group_work);
	if (ipoib_table_add(&link->groups->table, &group->entry))
		goto refuse;

	group->class = CLASS_BORROWED_SENDER;
	link->groups->nr_in[group->class]++;
	group_kick(group);
	return group;
refuse:
	kfree(group);
	ipoib_count(link->port, groups_refused);
	return NULL;
}

/* Only the last 64 bits are tested, since the InfiniBand face does not know a group's scope. */
static bool is_solicited_node(const struct in6_addr *ip)
{
	return ip->s6_addr32[2] == htonl(1) && ip->s6_addr[12] == 0xff;
}

/* The group to send to for @ip; the broadcast group if that is none. NULL at the limit. */
struct ipoib_group *ipoib_group_get(struct ipoib_link *link, const struct in6_addr *ip, u16 holder)
{
	struct ipoib_group *group;
	union ib_gid mgid;

	if (!ip || !ipoib_ip_is_group(ip))
		return READ_ONCE(link->broadcast);

	/* Anybody can make a host look for neighbours, and each would cost the subnet a group. */
	if (is_solicited_node(ip))
		holder = NOBODY;

	group_mgid(link, &mgid, ip);
	group = group_find(link, &mgid);
	if (likely(group) &&
	    (likely(!READ_ONCE(group->borrowed)) || !has_share_left(link->groups, holder))) {
		ipoib_touch(&group->used);
		return group;
	}

	spin_lock(&link->lock);
	group = group_find(link, &mgid) ?: group_create(link, &mgid, ip, false, holder);
	if (group) {
		ipoib_touch(&group->used);
		group_hold(group, holder);
	}
	spin_unlock(&link->lock);
	return group;
}

struct ipoib_group *ipoib_group_find(struct ipoib_link *link, const struct in6_addr *ip)
{
	union ib_gid mgid;

	group_mgid(link, &mgid, ip);
	return group_find(link, &mgid);
}

/* A datagram has come for @mgid. Only a group that may have to make room needs to note it. */
void ipoib_group_heard(struct ipoib_link *link, const union ib_gid *mgid)
{
	struct ipoib_group *group;

	if (likely(!READ_ONCE(link->groups->nr_in[CLASS_LISTENER])))
		return;
	group = group_find(link, mgid);
	if (group)
		ipoib_touch(&group->heard);
}

/* One of the face's own groups. NULL while the extension is off. */
struct ipoib_group *ipoib_face_group(struct ipoib_link *link, u16 signature)
{
	union ib_gid mgid;

	make_mgid(link, &mgid, signature, &all_nodes_tail);
	return group_find(link, &mgid);
}

/* How many of the face's own groups are being joined, or else also @attached. */
static unsigned int count_face_groups(struct ipoib_link *link, bool attached)
{
	const struct ipoib_face *face = link->iface->face;
	const struct ipoib_group *group;
	unsigned int i, count = 0;

	rcu_read_lock();
	for (i = 0; i < face->nr_groups; i++) {
		group = ipoib_face_group(link, face->groups[i]);
		count += group && group->pinned &&
			 (group->state == IPOIB_GROUP_JOINING || (attached && group->attached));
	}
	rcu_read_unlock();
	return count;
}

bool ipoib_face_groups_are_joining(struct ipoib_link *link)
{
	return count_face_groups(link, false);
}

/* False if the face has none. A join that is still under way counts too. */
bool ipoib_hears_face_groups(struct ipoib_link *link)
{
	unsigned int wanted = link->iface->face->nr_groups;

	return wanted && count_face_groups(link, true) == wanted;
}

struct ipoib_group *ipoib_group_next(struct ipoib_link *link, unsigned long *cursor)
{
	return ipoib_table_next(&link->groups->table, cursor);
}

bool ipoib_groups_are_full(const struct ipoib_link *link)
{
	return groups_used(link->groups) >= group_limit();
}

unsigned int ipoib_groups_count(const struct ipoib_link *link)
{
	return READ_ONCE(link->groups->table.count);
}

static struct ipoib_group *listen_locked(struct ipoib_link *link, const union ib_gid *mgid,
					 const struct in6_addr *ip, u16 holder)
{
	struct ipoib_group *group = group_find(link, mgid);

	group = group ?: group_create(link, mgid, ip, true, holder);
	if (group) {
		group_hold(group, holder);
		ipoib_stamp(&group->asked);
		set_listened(group, true);
	}
	return group;
}

static bool listen_for(struct ipoib_link *link, const union ib_gid *mgid, const struct in6_addr *ip,
		       unsigned long time, u16 holder)
{
	struct ipoib_group *group;
	bool news;

	if (!ipoib_link_is_up(link))
		return false;

	spin_lock(&link->lock);
	group = group_find(link, mgid);
	news = !group || !group->listened;
	group = listen_locked(link, mgid, ip, holder);
	if (group && time_before(group->until, jiffies + time))
		group->until = jiffies + time;
	spin_unlock(&link->lock);
	return news;
}

/* Somebody on this host wants @ip for at least @time. Returns true if nobody did before. */
bool ipoib_group_listen(struct ipoib_link *link, const struct in6_addr *ip, unsigned long time,
			u16 holder)
{
	union ib_gid mgid;

	group_mgid(link, &mgid, ip);
	return listen_for(link, &mgid, ip, time, holder);
}

/* The same for the host, and a group of another protocol. It must be in the link's partition. */
void ipoib_group_listen_raw(struct ipoib_link *link, const union ib_gid *mgid, unsigned long time)
{
	struct in6_addr tail;
	union ib_gid ours;

	memcpy(&tail, mgid, sizeof(tail));
	make_mgid(link, &ours, ntohs(tail.s6_addr16[1]), &tail);
	if (ipoib_gid_equal(mgid, &ours))
		listen_for(link, mgid, &in6addr_any, time, IPOIB_GROUP_HOST);
}

/* A listener has left, and any other has @time to report. Returns whether to send a query. */
bool ipoib_group_doubt(struct ipoib_link *link, const struct in6_addr *ip, unsigned long time)
{
	struct ipoib_group *group;
	bool ask;

	spin_lock(&link->lock);
	group = ipoib_group_find(link, ip);
	ask = group && time_after(group->until, jiffies + time);
	if (ask)
		group->until = jiffies + time;
	spin_unlock(&link->lock);
	return ask;
}

static void group_destroy(struct ipoib_group *group)
{
	struct ipoib_link *link = group->link;
	bool wanted;

	join_stop(group);

	ipoib_datapath_enter();
	spin_lock(&link->lock);
	/* Leaving sleeps, and a listener may have come meanwhile. */
	wanted = group->listened && link->state != IPOIB_LINK_DOWN;
	if (!wanted) {
		group_release(group);
		set_class(group, CLASS_EVICTED);
		link->groups->nr_in[CLASS_EVICTED]--;
		ipoib_table_del(&link->groups->table, &group->entry);
	}
	spin_unlock(&link->lock);

	if (!wanted) {
		ipoib_work_cancel(&group->work);
		ipoib_waitq_close(&group->waiting);
		if (link->state == IPOIB_LINK_DOWN)
			ipoib_waitq_purge(&group->waiting, IPOIB_C_tx_drop_link_down);
		else
			ipoib_waitq_resume(&group->waiting);
	}
	ipoib_datapath_exit();
}

static void group_work(struct ipoib_work *work)
{
	struct ipoib_group *group = container_of(work, struct ipoib_group, work);
	bool member = READ_ONCE(group->listened);

	if (!member && ipoib_older(&group->used, IDLE_TIME))
		group_destroy(group);
	else
		join_converge(group, member);
}

/* The limit has been lowered, the host has taken more, or evicted groups were wanted again. */
static void evict_surplus(struct ipoib_groups *groups)
{
	int surplus = min_t(int, groups_used(groups) - group_limit(), EVICTION_BACKLOG);

	while (surplus-- > 0 && evict_one(groups, group_score, BORROWED))
		;
}

static void age_group(void *object, void *context)
{
	struct ipoib_group *group = object;
	struct ipoib_link *link = group->link;
	const struct ipoib_face *face = link->iface->face;
	bool lapsed = READ_ONCE(group->listened) && !group->pinned &&
		      ipoib_older(&group->until, 0) &&
		      !(face->listens && face->listens(link, &group->ip));

	spin_lock_bh(&link->lock);
	if (lapsed && ipoib_older(&group->until, 0))
		set_listened(group, false);
	/* It may have outlived its eviction, or a permanent place may have become free. */
	set_class(group, class_of(group));
	if (!group->listened && ipoib_older(&group->used, IDLE_TIME))
		group_kick(group);
	spin_unlock_bh(&link->lock);
}

void ipoib_groups_tick(struct ipoib_link *link)
{
	ipoib_table_walk(&link->groups->table, NULL, NULL, age_group, NULL);

	spin_lock_bh(&link->lock);
	link->groups->idle_evictions = 0;
	link->groups->none_idle = 0;
	evict_surplus(link->groups);
	spin_unlock_bh(&link->lock);
}

static struct ipoib_group *pin(struct ipoib_link *link, const union ib_gid *mgid,
			       const struct in6_addr *ip, bool pinned)
{
	struct ipoib_group *group;

	ipoib_datapath_enter();
	spin_lock(&link->lock);
	group = pinned ? listen_locked(link, mgid, ip, IPOIB_GROUP_HOST) : group_find(link, mgid);
	if (group) {
		group->pinned = pinned;
		set_listened(group, pinned);
	}
	spin_unlock(&link->lock);
	ipoib_datapath_exit();
	return group;
}

static bool pin_ip(struct ipoib_link *link, const struct in6_addr *ip)
{
	union ib_gid mgid;

	group_mgid(link, &mgid, ip);
	return pin(link, &mgid, ip, true);
}

/* Joins the groups that nobody reports. A failure is made good at the next call. */
void ipoib_groups_sync(struct ipoib_link *link)
{
	bool extension = ipoib_setting(link->iface, extension);
	const struct ipoib_face *face = link->iface->face;
	struct in6_addr ip;
	union ib_gid mgid;
	unsigned int i;

	ipv6_addr_set_v4mapped(htonl(INADDR_ALLHOSTS_GROUP), &ip);
	pin_ip(link, &ip);
	pin_ip(link, &in6addr_linklocal_allnodes);
	for (i = 0; i < face->nr_groups; i++) {
		make_mgid(link, &mgid, face->groups[i], &all_nodes_tail);
		pin(link, &mgid, &in6addr_any, extension);
	}
}

static void retry_group(void *object, void *context)
{
	struct ipoib_group *group = object;

	ipoib_backoff_reset(&group->backoff);
	group_kick(group);
}

/* The fabric has changed, so what failed may now work. */
void ipoib_groups_retry(struct ipoib_link *link)
{
	ipoib_table_walk(&link->groups->table, NULL, NULL, retry_group, NULL);
}

/* Why the broadcast group is not ours, if it is not. */
enum ipoib_reason ipoib_broadcast_trouble(const struct ipoib_link *link)
{
	const struct ipoib_group *group = link->broadcast;

	if (group->state == IPOIB_GROUP_JOINED)
		return IPOIB_REASON_NONE;
	if (group->state == IPOIB_GROUP_JOINING || group->error == -EAGAIN)
		return IPOIB_REASON_JOINING;
	if (group->error == -ETIMEDOUT)
		return IPOIB_REASON_NO_SM;
	return group->error == -EINVAL ? IPOIB_REASON_JOIN_REFUSED : IPOIB_REASON_NO_RESOURCES;
}

/* Starts to join the broadcast group. The others need its attributes. */
int ipoib_groups_start(struct ipoib_link *link)
{
	struct ipoib_group *group;
	union ib_gid mgid;

	make_mgid(link, &mgid, IPOIB_SIGNATURE_IPV4, &all_nodes_tail);
	group = pin(link, &mgid, &in6addr_any, true);
	if (!group)
		return -ENOMEM;
	group->join.broadcast = true;
	WRITE_ONCE(link->broadcast, group);
	return 0;
}

static void stop_group(void *group, void *context)
{
	group_destroy(group);
}

void ipoib_groups_stop(struct ipoib_link *link)
{
	WRITE_ONCE(link->broadcast, NULL);
	ipoib_table_walk(&link->groups->table, NULL, NULL, stop_group, NULL);
}

struct ipoib_groups *ipoib_groups_create(void)
{
	struct ipoib_groups *groups = ipoib_table_create(sizeof(*groups), &by_mgid);

	if (groups)
		groups->table.worker_removes = true;
	return groups;
}

void ipoib_groups_destroy(struct ipoib_groups *groups)
{
	if (groups)
		ipoib_table_destroy(&groups->table);
}
