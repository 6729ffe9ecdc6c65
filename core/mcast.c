// SPDX-License-Identifier: GPL-2.0
/* Multicast groups: our membership of each, and which ones we need for how long. */
#include "core/mcast.h"
#include "core/send.h"
#include "core/wait.h"
#include "verbs/ah.h"

#define MGID_LINK_LOCAL		0xff12
#define SIGNATURE_IPV4		0x401b
#define SIGNATURE_IPV6		0x601b
#define SIGNATURE_VERSION_1	0xe71b
#define SIGNATURE_VERSION_2	0xe72b

#define MAX_GROUPS		1024
#define MAX_SEND_ONLY		256	/* of those, so that listeners have room */
#define SEND_ONLY_IDLE		(60 * HZ)

#define BACKOFF_MIN		(HZ / 10)
#define BACKOFF_MAX		(16 * HZ)
#define BACKOFF_MAX_BROADCAST	(2 * HZ)

struct ipoib_groups {
	struct ipoib_table table;
	unsigned int nr_send_only;
	struct ipoib_group *broadcast;	/* the worker's */
	union ib_gid broadcast_mgid;
	union ib_gid extension_mgids[2];	/* for nodes of version 1 or later, and of 2 */
};

static const struct rhashtable_params by_mgid =
	IPOIB_TABLE_PARAMS(struct ipoib_group, mgid, sizeof(union ib_gid));

static void group_detach(struct ipoib_group *group)
{
	if (group->attached)
		ib_detach_mcast(group->link->ud.qp.ib, &group->mgid, group->mlid);
	group->attached = false;
}

static int group_attach(struct ipoib_group *group)
{
	struct ipoib_link *link = group->link;
	int err;

	if (group->attached)
		return 0;

	err = ib_attach_mcast(link->ud.qp.ib, &group->mgid, group->mlid);
	if (err) {
		ipoib_count(link->port, groups_refused);
		ipoib_link_alarm(link, IPOIB_WARN_GROUPS_EXHAUSTED, NULL);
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
static int link_adopt(struct ipoib_link *link, const struct ipoib_group_attr *attr)
{
	if (link->state == IPOIB_LINK_UP) {
		link->restart |= !same_link_attr(attr, &link->attr);
		return 0;
	}
	link->attr = *attr;
	link->max_datagram = ib_mtu_enum_to_int(attr->mtu);
	return ipoib_ud_set_qkey(link, attr->qkey);
}

static int group_joined(struct ipoib_group *group)
{
	const struct ipoib_group_attr *attr = &group->join.attr;
	int err = 0;

	if (attr->mlid != group->mlid)
		group_detach(group);
	group->mlid = attr->mlid;

	if (group->join.broadcast)
		err = link_adopt(group->link, attr);
	err = err ?: group_make_ah(group);
	if (!err && group->join.member)
		err = group_attach(group);
	return err;
}

static void group_leave(struct ipoib_group *group)
{
	if (group->joining)
		group->link->iface->fabric.ops->leave(&group->join);
	group->joining = false;
}

/* The old attachment and handle stay: the switches forward even while no SM answers. */
static void group_failed(struct ipoib_group *group, int err)
{
	struct ipoib_port *port = group->link->port;
	struct ipoib_join *join = &group->join;

	group_leave(group);
	if (err == -ENETRESET) {
		WRITE_ONCE(group->state, IPOIB_GROUP_JOINING);
		ipoib_backoff_reset(&group->backoff);
		return;
	}

	ipoib_count(port, join_failures);
	WRITE_ONCE(group->state, IPOIB_GROUP_FAILED);
	group->error = err;
	join->refused = err == -EINVAL && !join->refused;
	ipoib_backoff_fail(&group->backoff, BACKOFF_MIN,
			   join->broadcast ? BACKOFF_MAX_BROADCAST : BACKOFF_MAX);

	/* Once, when it has lasted a while. The link speaks for the broadcast group. */
	if (group->backoff.delay != 8 * BACKOFF_MIN || !join->member || join->broadcast)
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
	group_leave(group);
	ipoib_ah_replace(&group->ah, NULL);
	ipoib_backoff_reset(&group->backoff);
	WRITE_ONCE(group->state, IPOIB_GROUP_JOINING);
}

/* Moves toward membership, or with !@member toward being able to send. */
static void join_converge(struct ipoib_group *group, bool member)
{
	struct ipoib_link *link = group->link;
	struct ipoib_join *join = &group->join;
	int err;

	if (member != join->member) {
		join_stop(group);
		WRITE_ONCE(join->member, member);
	}

	if (group->joining && ipoib_request_take(&join->req)) {
		err = READ_ONCE(join->req.status) ?: group_joined(group);
		if (err) {
			group_failed(group, err);
		} else {
			WRITE_ONCE(group->state, IPOIB_GROUP_JOINED);
			ipoib_backoff_reset(&group->backoff);
		}
		if (join->broadcast)
			ipoib_iface_kick(link->iface, IPOIB_IFACE_LOOK);
	}

	if (!group->joining && ipoib_backoff_over(&group->backoff)) {
		join->req = ipoib_link_request(link, &group->work);
		join->mgid = group->mgid;
		err = link->iface->fabric.ops->join(join);
		if (err)
			group_failed(group, err);
		else
			group->joining = true;
	}

	if (!group->joining)
		ipoib_work_after(&group->work, group->backoff.delay);
}

/* @tail gives the last 80 bits. */
static void make_mgid(const struct ipoib_link *link, union ib_gid *mgid, u16 signature,
		      const struct in6_addr *tail)
{
	struct in6_addr *out = (struct in6_addr *)mgid;

	*out = *tail;
	out->s6_addr16[0] = htons(MGID_LINK_LOCAL);
	out->s6_addr16[1] = htons(signature);
	out->s6_addr16[2] = htons(link->local.pkey);
	if (link->iface->fabric.ops->map_group)
		link->iface->fabric.ops->map_group(&link->local, mgid);
}

static void group_mgid(const struct ipoib_link *link, union ib_gid *mgid, const struct in6_addr *ip)
{
	struct in6_addr tail = { .s6_addr32[3] = ip->s6_addr32[3] & htonl(0x0fffffff) };

	if (ipoib_ip_is_v4(ip))
		make_mgid(link, mgid, SIGNATURE_IPV4, &tail);
	else
		make_mgid(link, mgid, SIGNATURE_IPV6, ip);
}

static struct ipoib_group *group_find(struct ipoib_link *link, const union ib_gid *mgid)
{
	return rhashtable_lookup(&link->groups->table.hash, mgid, by_mgid);
}

static void group_kick(struct ipoib_group *group)
{
	ipoib_work_now(&group->work);
}

static void group_work(struct ipoib_work *work);

static struct ipoib_group *group_create(struct ipoib_link *link, const union ib_gid *mgid,
					const struct in6_addr *ip)
{
	struct ipoib_group *group = NULL;

	lockdep_assert_held(&link->lock);

	if (link->groups->table.count < MAX_GROUPS)
		group = kzalloc(sizeof(*group), GFP_ATOMIC | __GFP_NOWARN);
	else
		ipoib_link_alarm(link, IPOIB_WARN_GROUPS_EXHAUSTED, NULL);
	if (!group)
		goto refuse;

	group->mgid = *mgid;
	group->ip = *ip;
	group->link = link;
	group->used = jiffies - SEND_ONLY_IDLE - 1;
	group->until = jiffies;
	skb_queue_head_init(&group->waiting);
	ipoib_work_init(&group->work, link->port->wq, group_work);
	if (ipoib_table_add(&link->groups->table, &group->entry))
		goto refuse;

	link->groups->nr_send_only++;
	group_kick(group);
	return group;
refuse:
	kfree(group);
	ipoib_count(link->port, groups_refused);
	return NULL;
}

static void set_listened(struct ipoib_group *group, bool listened)
{
	if (group->listened == listened)
		return;
	group->link->groups->nr_send_only += listened ? -1 : 1;
	WRITE_ONCE(group->listened, listened);
	group_kick(group);
}

/* The group to send to for @ip; the broadcast group if that is none. NULL at the limit. */
struct ipoib_group *ipoib_group_get(struct ipoib_link *link, const struct in6_addr *ip)
{
	struct ipoib_group *group;
	union ib_gid mgid;

	if (!ip || !ipoib_ip_is_group(ip))
		return group_find(link, &link->groups->broadcast_mgid);

	group_mgid(link, &mgid, ip);
	group = group_find(link, &mgid);
	if (likely(group)) {
		ipoib_touch(&group->used);
		return group;
	}

	spin_lock(&link->lock);
	group = group_find(link, &mgid);
	if (!group && link->groups->nr_send_only < MAX_SEND_ONLY)
		group = group_create(link, &mgid, ip);
	if (group)
		ipoib_touch(&group->used);
	spin_unlock(&link->lock);
	return group;
}

struct ipoib_group *ipoib_group_find(struct ipoib_link *link, const struct in6_addr *ip)
{
	union ib_gid mgid;

	group_mgid(link, &mgid, ip);
	return group_find(link, &mgid);
}

/* Only our own nodes, from @version on, are in it. NULL while the extension is off. */
struct ipoib_group *ipoib_group_of_extension(struct ipoib_link *link, unsigned int version)
{
	return group_find(link, &link->groups->extension_mgids[version - 1]);
}

/* The worker alone removes groups, so it needs no RCU to keep one. */
static struct ipoib_group *pinned_extension(struct ipoib_link *link, unsigned int version)
{
	struct ipoib_group *group;

	rcu_read_lock();
	group = ipoib_group_of_extension(link, version);
	rcu_read_unlock();
	return group && group->pinned ? group : NULL;
}

static bool is_joining(const struct ipoib_group *group)
{
	return group && group->state == IPOIB_GROUP_JOINING;
}

bool ipoib_extension_is_joining(struct ipoib_link *link)
{
	return is_joining(pinned_extension(link, 1)) || is_joining(pinned_extension(link, 2));
}

/* Or is about to. */
bool ipoib_hears_version_2(struct ipoib_link *link)
{
	struct ipoib_group *group = pinned_extension(link, 2);

	return group && (group->attached || is_joining(group));
}

struct ipoib_group *ipoib_group_next(struct ipoib_link *link, unsigned long *cursor)
{
	return ipoib_table_next(&link->groups->table, cursor);
}

bool ipoib_groups_are_full(const struct ipoib_link *link)
{
	return ipoib_groups_count(link) >= MAX_GROUPS;
}

unsigned int ipoib_groups_count(const struct ipoib_link *link)
{
	return READ_ONCE(link->groups->table.count);
}

static struct ipoib_group *listen_locked(struct ipoib_link *link, const union ib_gid *mgid,
					 const struct in6_addr *ip)
{
	struct ipoib_group *group = group_find(link, mgid) ?: group_create(link, mgid, ip);

	if (group)
		set_listened(group, true);
	return group;
}

/* Somebody on this host wants @ip for at least @time. Returns whether that is news. */
bool ipoib_group_listen(struct ipoib_link *link, const struct in6_addr *ip, unsigned long time)
{
	struct ipoib_group *group;
	union ib_gid mgid;
	bool news;

	if (!ipoib_link_is_up(link))
		return false;

	group_mgid(link, &mgid, ip);
	spin_lock(&link->lock);
	group = group_find(link, &mgid);
	news = !group || !group->listened;
	group = listen_locked(link, &mgid, ip);
	if (group && time_before(group->until, jiffies + time))
		group->until = jiffies + time;
	spin_unlock(&link->lock);
	return news;
}

/* One listener has left, and any other has @time to speak. Returns whether to ask. */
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

static void group_destroy(struct ipoib_group *group, enum ipoib_counter why)
{
	struct ipoib_link *link = group->link;
	bool wanted;

	join_stop(group);

	ipoib_datapath_enter();
	spin_lock(&link->lock);
	/* Leaving sleeps, and a listener may have come meanwhile. */
	wanted = group->listened && link->state != IPOIB_LINK_DOWN;
	if (!wanted) {
		link->groups->nr_send_only -= !group->listened;
		ipoib_table_del(&link->groups->table, &group->entry);
	}
	spin_unlock(&link->lock);

	if (!wanted) {
		ipoib_work_cancel(&group->work);
		ipoib_wait_purge(link, &group->waiting, why);
	}
	ipoib_datapath_exit();
}

static void group_work(struct ipoib_work *work)
{
	struct ipoib_group *group = container_of(work, struct ipoib_group, work);
	enum ipoib_group_state before = group->state;
	bool member = READ_ONCE(group->listened);

	if (!member && ipoib_older(&group->used, SEND_ONLY_IDLE)) {
		group_destroy(group, IPOIB_C_tx_drop_no_group);
		return;
	}
	join_converge(group, member);
	if (group->pinned && group->state != before)
		ipoib_iface_kick(group->link->iface, IPOIB_IFACE_LOOK);
	ipoib_wait_replay(group->link, &group->waiting, ipoib_send_again_to_group, group);
}

void ipoib_groups_tick(struct ipoib_link *link)
{
	struct ipoib_group *group;
	unsigned long i;

	xa_for_each(&link->groups->table.all, i, group) {
		bool lapsed = !group->pinned && ipoib_older(&group->until, 0) &&
			      !link->iface->face->listens(link, &group->ip);

		spin_lock_bh(&link->lock);
		if (lapsed && ipoib_older(&group->until, 0))
			set_listened(group, false);
		if (!skb_queue_empty_lockless(&group->waiting) ||
		    (!group->listened && ipoib_older(&group->used, SEND_ONLY_IDLE)))
			group_kick(group);
		spin_unlock_bh(&link->lock);
	}
}

static struct ipoib_group *pin(struct ipoib_link *link, const union ib_gid *mgid,
			       const struct in6_addr *ip, bool pinned)
{
	struct ipoib_group *group;

	ipoib_datapath_enter();
	spin_lock(&link->lock);
	group = pinned ? listen_locked(link, mgid, ip) : group_find(link, mgid);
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
	struct in6_addr ip;

	ipv6_addr_set_v4mapped(htonl(INADDR_ALLHOSTS_GROUP), &ip);
	pin_ip(link, &ip);
	pin_ip(link, &in6addr_linklocal_allnodes);
	pin(link, &link->groups->extension_mgids[0], &in6addr_any, extension);
	pin(link, &link->groups->extension_mgids[1], &in6addr_any, extension);
}

/* The fabric has changed, so what failed may now work. */
void ipoib_groups_retry(struct ipoib_link *link)
{
	struct ipoib_group *group;
	unsigned long i;

	xa_for_each(&link->groups->table.all, i, group) {
		ipoib_backoff_reset(&group->backoff);
		group_kick(group);
	}
}

/* Why the broadcast group is not ours, if it is not. */
enum ipoib_reason ipoib_broadcast_trouble(const struct ipoib_link *link)
{
	const struct ipoib_group *group = link->groups->broadcast;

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
	const struct in6_addr all = { .s6_addr32[3] = htonl(INADDR_BROADCAST) };
	struct ipoib_groups *groups = link->groups;

	make_mgid(link, &groups->broadcast_mgid, SIGNATURE_IPV4, &all);
	make_mgid(link, &groups->extension_mgids[0], SIGNATURE_VERSION_1, &all);
	make_mgid(link, &groups->extension_mgids[1], SIGNATURE_VERSION_2, &all);

	groups->broadcast = pin(link, &groups->broadcast_mgid, &in6addr_any, true);
	if (!groups->broadcast)
		return -ENOMEM;
	groups->broadcast->join.broadcast = true;
	return 0;
}

void ipoib_groups_stop(struct ipoib_link *link)
{
	struct ipoib_group *group;
	unsigned long i;

	link->groups->broadcast = NULL;
	xa_for_each(&link->groups->table.all, i, group)
		group_destroy(group, IPOIB_C_tx_drop_link_down);
}

struct ipoib_groups *ipoib_groups_create(void)
{
	return ipoib_table_create(sizeof(struct ipoib_groups), &by_mgid);
}

void ipoib_groups_destroy(struct ipoib_groups *groups)
{
	if (groups)
		ipoib_table_destroy(&groups->table);
}
