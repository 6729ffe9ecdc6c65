// SPDX-License-Identifier: GPL-2.0
/* The table of multicast groups: which ones we need, and for how long. */
#include "core/join.h"
#include "core/link.h"
#include "core/mcast.h"
#include "core/wait.h"

#define MGID_LINK_LOCAL		0xff12
#define SIGNATURE_IPV4		0x401b
#define SIGNATURE_IPV6		0x601b
#define SIGNATURE_EXTENSION	0xe71b

#define SEND_ONLY_IDLE		(60 * HZ)

static const struct rhashtable_params by_mgid =
	IPOIB_TABLE_PARAMS(struct ipoib_group, mgid, sizeof(union ib_gid));

/* @tail gives the last 80 bits. */
static void make_mgid(const struct ipoib_link *link, union ib_gid *mgid, u16 signature,
		      const struct in6_addr *tail)
{
	struct in6_addr *out = (struct in6_addr *)mgid;

	*out = *tail;
	out->s6_addr16[0] = htons(MGID_LINK_LOCAL);
	out->s6_addr16[1] = htons(signature);
	out->s6_addr16[2] = htons(link->local.pkey);
	if (link->port->fabric->map_group)
		link->port->fabric->map_group(link, mgid);
}

/* From the address, since a multicast MAC has too few of its bits. */
void ipoib_group_mgid(const struct ipoib_link *link, union ib_gid *mgid, const struct in6_addr *ip)
{
	struct in6_addr tail = { .s6_addr32[3] = ip->s6_addr32[3] & htonl(0x0fffffff) };

	if (ipoib_ip_is_v4(ip))
		make_mgid(link, mgid, SIGNATURE_IPV4, &tail);
	else
		make_mgid(link, mgid, SIGNATURE_IPV6, ip);
}

static struct ipoib_group *group_find(struct ipoib_link *link, const union ib_gid *mgid)
{
	return rhashtable_lookup(&link->groups.table.hash, mgid, by_mgid);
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

	if (link->groups.table.count < IPOIB_MAX_GROUPS)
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
	__skb_queue_head_init(&group->waiting);
	ipoib_work_init(&group->work, link->port->wq, group_work);
	if (ipoib_table_add(&link->groups.table, &group->entry))
		goto refuse;

	link->groups.nr_send_only++;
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
	group->link->groups.nr_send_only += listened ? -1 : 1;
	WRITE_ONCE(group->listened, listened);
	group_kick(group);
}

/* The group to send to; created if @ip names it. Returns NULL at the limit. */
struct ipoib_group *ipoib_group_get(struct ipoib_link *link, const union ib_gid *mgid,
				    const struct in6_addr *ip)
{
	struct ipoib_group *group = group_find(link, mgid);

	if (likely(group)) {
		ipoib_touch(&group->used);
		return group;
	}

	spin_lock(&link->lock);
	group = group_find(link, mgid);
	if (!group && ip && link->groups.nr_send_only < IPOIB_MAX_SEND_ONLY)
		group = group_create(link, mgid, ip);
	if (group)
		ipoib_touch(&group->used);
	spin_unlock(&link->lock);
	return group;
}

/* Returns false if @skb cannot wait for the join. */
bool ipoib_group_wait(struct ipoib_group *group, struct sk_buff *skb)
{
	struct ipoib_link *link = group->link;
	bool added;

	spin_lock(&link->lock);
	added = !group->entry.gone && ipoib_wait_add(link, &group->waiting, skb);
	/* The handle may have come since the caller looked. */
	if (added && rcu_access_pointer(group->ah))
		group_kick(group);
	spin_unlock(&link->lock);
	return added;
}

static struct ipoib_group *listen_locked(struct ipoib_link *link, const union ib_gid *mgid,
					 const struct in6_addr *ip)
{
	struct ipoib_group *group = group_find(link, mgid) ?: group_create(link, mgid, ip);

	if (group)
		set_listened(group, true);
	return group;
}

/* Somebody on this host wants @ip for at least @time. */
void ipoib_group_listen(struct ipoib_link *link, const struct in6_addr *ip, unsigned long time)
{
	struct ipoib_group *group;
	union ib_gid mgid;

	if (!ipoib_link_is_up(link))
		return;

	ipoib_group_mgid(link, &mgid, ip);
	spin_lock(&link->lock);
	group = listen_locked(link, &mgid, ip);
	if (group && time_before(group->until, jiffies + time))
		group->until = jiffies + time;
	spin_unlock(&link->lock);
}

/* One listener has left, and any other has @time to speak. Returns whether to ask. */
bool ipoib_group_doubt(struct ipoib_link *link, const struct in6_addr *ip, unsigned long time)
{
	struct ipoib_group *group;
	union ib_gid mgid;
	bool ask;

	ipoib_group_mgid(link, &mgid, ip);
	spin_lock(&link->lock);
	group = group_find(link, &mgid);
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

	ipoib_join_stop(group);

	ipoib_path_enter();
	spin_lock(&link->lock);
	/* Leaving sleeps, and a listener may have come meanwhile. */
	wanted = group->listened && link->state != IPOIB_LINK_DOWN;
	if (!wanted) {
		link->groups.nr_send_only -= !group->listened;
		ipoib_table_del(&link->groups.table, &group->entry);
	}
	spin_unlock(&link->lock);

	if (!wanted) {
		ipoib_work_cancel(&group->work);
		ipoib_wait_purge(link, &group->waiting, why);
	}
	ipoib_path_exit();
}

static void group_release(struct ipoib_group *group)
{
	struct ipoib_link *link = group->link;
	struct sk_buff_head taken;
	struct sk_buff *skb;

	ipoib_path_enter();
	ipoib_wait_take(link, &group->waiting, &taken);
	while ((skb = __skb_dequeue(&taken)))
		link->port->up->send_to_group(link, &group->mgid, skb);
	ipoib_path_exit();
}

static void group_work(struct ipoib_work *work)
{
	struct ipoib_group *group = container_of(work, struct ipoib_group, work);
	bool member = READ_ONCE(group->listened);

	if (!member && ipoib_older(&group->used, SEND_ONLY_IDLE)) {
		group_destroy(group, IPOIB_C_tx_drop_no_group);
		return;
	}
	ipoib_join_converge(group, member);
	group_release(group);
}

/* This keeps the host's own groups even if its firewall drops our queries. */
static bool stack_wants(struct net_device *dev, const struct in6_addr *ip)
{
	u8 mac[ETH_ALEN] __aligned(2);
	struct netdev_hw_addr *addr;
	bool found = false;

	ipoib_ip_group_mac(mac, ip);
	netif_addr_lock_bh(dev);
	netdev_for_each_mc_addr(addr, dev)
		found |= ether_addr_equal_unaligned(addr->addr, mac);
	netif_addr_unlock_bh(dev);
	return found;
}

void ipoib_groups_tick(struct ipoib_link *link)
{
	struct ipoib_group *group;
	unsigned long i;

	xa_for_each(&link->groups.table.all, i, group) {
		bool lapsed = !group->pinned && ipoib_older(&group->until, 0) &&
			      !stack_wants(link->port->dev, &group->ip);

		spin_lock_bh(&link->lock);
		if (lapsed && ipoib_older(&group->until, 0))
			set_listened(group, false);
		if (!skb_queue_empty(&group->waiting) ||
		    (!group->listened && ipoib_older(&group->used, SEND_ONLY_IDLE)))
			group_kick(group);
		spin_unlock_bh(&link->lock);
	}
}

static struct ipoib_group *pin(struct ipoib_link *link, const union ib_gid *mgid,
			       const struct in6_addr *ip, bool pinned)
{
	struct ipoib_group *group;

	ipoib_path_enter();
	spin_lock(&link->lock);
	group = pinned ? listen_locked(link, mgid, ip) : group_find(link, mgid);
	if (group) {
		group->pinned = pinned;
		set_listened(group, pinned);
	}
	spin_unlock(&link->lock);
	ipoib_path_exit();
	return group;
}

static bool pin_ip(struct ipoib_link *link, const struct in6_addr *ip)
{
	union ib_gid mgid;

	ipoib_group_mgid(link, &mgid, ip);
	return pin(link, &mgid, ip, true);
}

/* Some multicast MACs can mean only one group, so no report is needed. */
static bool group_of_mac(struct in6_addr *ip, const u8 *mac)
{
	static const u8 local_v4[] = { 0x01, 0x00, 0x5e, 0x00, 0x00 };
	static const u8 solicited[] = { 0x33, 0x33, 0xff };

	if (!memcmp(mac, local_v4, sizeof(local_v4))) {
		ipv6_addr_set_v4mapped(htonl(INADDR_UNSPEC_GROUP | mac[5]), ip);
		return true;
	}
	ipv6_addr_set(ip, htonl(0xff020000), 0, htonl(1), 0);
	memcpy(&ip->s6_addr[12], mac + 2, 4);
	return !memcmp(mac, solicited, sizeof(solicited));
}

/* Joins the groups that nobody reports. A failure is made good at the next call. */
void ipoib_groups_sync(struct ipoib_link *link)
{
	struct net_device *dev = link->port->dev;
	struct netdev_hw_addr *addr;
	struct in6_addr ip;

	ipv6_addr_set_v4mapped(htonl(INADDR_ALLHOSTS_GROUP), &ip);
	pin_ip(link, &ip);
	pin_ip(link, &in6addr_linklocal_allnodes);
	pin(link, &link->groups.extension_mgid, &in6addr_any, ipoib_setting(link->port, extension));

	/* The list does not say which VLAN an entry is for. */
	if (link->vid)
		return;

	ipoib_path_enter();
	netif_addr_lock(dev);
	netdev_for_each_mc_addr(addr, dev)
		if (group_of_mac(&ip, addr->addr))
			ipoib_group_listen(link, &ip, 0);
	netif_addr_unlock(dev);
	ipoib_path_exit();
}

/* The fabric has changed, so what failed may now work. */
void ipoib_groups_retry(struct ipoib_link *link)
{
	struct ipoib_group *group;
	unsigned long i;

	xa_for_each(&link->groups.table.all, i, group) {
		ipoib_backoff_reset(&group->backoff);
		group_kick(group);
	}
}

/* Starts to join the broadcast group. The others follow once the link is up. */
int ipoib_groups_start(struct ipoib_link *link)
{
	const struct in6_addr all = { .s6_addr32[3] = htonl(INADDR_BROADCAST) };
	struct ipoib_groups *groups = &link->groups;

	make_mgid(link, &groups->broadcast_mgid, SIGNATURE_IPV4, &all);
	make_mgid(link, &groups->extension_mgid, SIGNATURE_EXTENSION, &all);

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

	link->groups.broadcast = NULL;
	xa_for_each(&link->groups.table.all, i, group)
		group_destroy(group, IPOIB_C_tx_drop_link_down);
}

int ipoib_groups_init(struct ipoib_link *link)
{
	return ipoib_table_init(&link->groups.table, &by_mgid);
}
