// SPDX-License-Identifier: GPL-2.0
/* Bindings: the MAC behind each IP address, which the standard wire does not carry. */
#include <net/addrconf.h>

#include "ipoib_link.h"
#include "ipoib_mac_fixup.h"
#include "ipoib_neigh.h"

#define MAX_ASKS		3
#define DISPUTE_TIME		(30 * HZ)
#define EVICT_SCAN		64

/* Each tick visits this many, or a sixteenth of the table. */
#define AGE_BATCH		1024U
#define SOLICITED_GROUP_HOLD	(30 * HZ)

static __always_inline u32 prefix_hash(const void *data, u32 len, u32 seed)
{
	const struct ipoib_prefix *key = data;

	if (ipoib_ip_is_v4(&key->ip))
		return jhash_2words((__force u32)key->ip.s6_addr32[3], key->len, seed);
	return jhash2(data, sizeof(*key) / sizeof(u32), seed);
}

static __always_inline int prefix_differs(struct rhashtable_compare_arg *arg, const void *object)
{
	const struct ipoib_binding *binding = object;
	const struct ipoib_prefix *key = arg->key;

	return !ipv6_addr_equal(&binding->key.ip, &key->ip) || binding->key.len != key->len;
}

static const struct rhashtable_params by_prefix =
	IPOIB_TABLE_PARAMS(struct ipoib_binding, key, sizeof(struct ipoib_prefix),
			   .hashfn = prefix_hash, .obj_cmpfn = prefix_differs);

static struct ipoib_binding *find_prefix(struct ipoib_link *link, const struct ipoib_prefix *key)
{
	return rhashtable_lookup(&link->bindings.table.hash, key, by_prefix);
}

struct ipoib_binding *ipoib_binding_find(struct ipoib_link *link, const struct in6_addr *ip)
{
	struct ipoib_prefix key = { *ip, IPOIB_HOST_PREFIX };

	return find_prefix(link, &key);
}

/* Who has exactly this address, here or elsewhere. */
struct ipoib_station *ipoib_binding_owner(struct ipoib_link *link, const struct in6_addr *ip)
{
	struct ipoib_binding *binding = ipoib_binding_find(link, ip);

	return binding ? rcu_dereference(binding->owner) : NULL;
}

static struct ipoib_station *local_owner(struct ipoib_link *link, struct ipoib_binding *binding)
{
	struct ipoib_station *owner;
	struct ipoib_via *via;

	if (!binding)
		return NULL;
	via = rcu_dereference(binding->via);
	owner = via ? ipoib_binding_owner(link, &via->ip) : rcu_dereference(binding->owner);
	return owner && ipoib_station_is_local(owner) ? owner : NULL;
}

/* The local guest that gets packets for @ip: the longest prefix that leads to one wins. */
struct ipoib_station *ipoib_binding_guest(struct ipoib_link *link, const struct in6_addr *ip)
{
	struct ipoib_station *guest = local_owner(link, ipoib_binding_find(link, ip));
	unsigned int len = IPOIB_HOST_PREFIX, shorter;
	struct ipoib_prefix key;

	while (!guest && len) {
		shorter = find_last_bit(link->bindings.lengths, len);
		if (shorter == len || (shorter < IPOIB_V4_PREFIX && ipoib_ip_is_v4(ip)))
			break;
		len = shorter;
		key.len = len;
		ipv6_addr_prefix(&key.ip, ip, len);
		guest = local_owner(link, find_prefix(link, &key));
	}
	return guest;
}

/* Whether the local @mac may tell the fabric that it has @ip. */
bool ipoib_binding_allows(struct ipoib_link *link, const struct in6_addr *ip, const u8 *mac)
{
	struct ipoib_binding *binding = ipoib_binding_find(link, ip);
	bool fixed = binding && READ_ONCE(binding->is_static);
	struct ipoib_station *owner;

	if (!fixed && (ipoib_setting(link->port, learning) ||
		       ether_addr_equal_unaligned(mac, link->port->dev->dev_addr)))
		return true;

	if (fixed)
		owner = rcu_dereference(binding->owner) ?: local_owner(link, binding);
	else
		owner = ipoib_binding_guest(link, ip);
	return owner && ether_addr_equal_unaligned(owner->mac, mac);
}

static struct ipoib_station *owner_of(struct ipoib_link *link, const struct ipoib_binding *binding)
{
	return rcu_dereference_protected(binding->owner, lockdep_is_held(&link->lock));
}

static bool is_local_host(struct ipoib_link *link, const struct ipoib_binding *binding)
{
	struct ipoib_station *owner = owner_of(link, binding);

	return owner && ipoib_station_is_local(owner) && binding->key.len == IPOIB_HOST_PREFIX;
}

static void notify(struct ipoib_link *link, struct ipoib_binding *binding, enum ipoib_event event)
{
	rcu_read_lock();
	link->port->up->notify(link, IPOIB_CMD_BINDING_GET, event, binding);
	rcu_read_unlock();
}

static void call_agent(struct ipoib_link *link, struct ipoib_binding *binding, bool *task)
{
	*task = true;
	xa_set_mark(&link->bindings.table.all, binding->entry.id, IPOIB_BINDING_TODO);
	mod_delayed_work(link->port->wq, &link->agent.work, 0);
}

static void announce(struct ipoib_link *link, struct ipoib_binding *binding)
{
	binding->reminded = 0;
	binding->unannounced = !binding->role && !ipoib_ip_is_v4(&binding->key.ip);
	call_agent(link, binding, binding->unannounced ? &binding->ask : &binding->announce);
}

/* Neighbour discovery must reach a guest even if we missed its MLD report. */
static void hold_solicited_group(struct ipoib_link *link, const struct in6_addr *ip)
{
	struct in6_addr group;

	if (ipoib_ip_is_v4(ip))
		return;
	addrconf_addr_solict_mult(ip, &group);
	ipoib_group_listen(link, &group, SOLICITED_GROUP_HOLD);
}

static void disown(struct ipoib_link *link, struct ipoib_binding *binding)
{
	struct ipoib_station *owner = owner_of(link, binding);

	if (!owner)
		return;
	list_del_init(&binding->node);
	if (binding->is_static)
		owner->pins--;
	else if (!--owner->nr_learnt && link->bindings.greediest == owner)
		link->bindings.greediest = NULL;
}

static void note_greed(struct ipoib_bindings *bindings, struct ipoib_station *owner)
{
	if (!bindings->greediest || owner->nr_learnt > bindings->greediest->nr_learnt)
		bindings->greediest = owner;
}

static void adopt(struct ipoib_link *link, struct ipoib_binding *binding,
		  struct ipoib_station *owner)
{
	list_add_tail(&binding->node, &owner->bindings);
	owner->nr_learnt++;
	note_greed(&link->bindings, owner);
	rcu_assign_pointer(binding->owner, owner);
}

static struct ipoib_binding *binding_create(struct ipoib_link *link, const struct ipoib_prefix *key)
{
	struct ipoib_bindings *bindings = &link->bindings;
	struct ipoib_binding *binding;

	binding = kzalloc(sizeof(*binding), GFP_ATOMIC | __GFP_NOWARN);
	if (!binding)
		return NULL;
	binding->key = *key;
	binding->seen = jiffies;
	INIT_LIST_HEAD(&binding->node);
	if (ipoib_table_add(&bindings->table, &binding->entry)) {
		kfree(binding);
		return NULL;
	}
	if (key->len < IPOIB_HOST_PREFIX && !bindings->nr_prefixes[key->len]++)
		set_bit(key->len, bindings->lengths);
	return binding;
}

static void set_via(struct ipoib_link *link, struct ipoib_binding *binding, struct ipoib_via *via)
{
	via = rcu_replace_pointer(binding->via, via, lockdep_is_held(&link->lock));
	if (via)
		kfree_rcu(via, rcu);
}

static void binding_remove(struct ipoib_link *link, struct ipoib_binding *binding)
{
	struct ipoib_bindings *bindings = &link->bindings;
	unsigned int len = binding->key.len;

	lockdep_assert_held(&link->lock);

	if (binding->is_static || owner_of(link, binding))
		notify(link, binding, IPOIB_EVENT_DEL);
	disown(link, binding);
	RCU_INIT_POINTER(binding->owner, NULL);
	set_via(link, binding, NULL);
	if (binding->reserved)
		return;

	bindings->nr_static -= binding->is_static;
	if (len < IPOIB_HOST_PREFIX && !--bindings->nr_prefixes[len])
		clear_bit(len, bindings->lengths);
	ipoib_table_del(&bindings->table, &binding->entry);
}

/*
 * A newcomer displaces only a station that holds far more than its share or,
 * if it is a modest local guest, something that ARP can learn again.
 */
static struct ipoib_binding *pick_victim(struct ipoib_link *link, struct ipoib_station *newcomer)
{
	unsigned int i, share = max(ipoib_setting(link->port, max_bindings) / 8, 1U);
	struct ipoib_station *greediest = link->bindings.greediest;
	struct ipoib_bindings *bindings = &link->bindings;
	struct ipoib_binding *binding;

	if (greediest && greediest->nr_learnt > max(share, newcomer->nr_learnt + 1))
		return list_first_entry(&greediest->bindings, struct ipoib_binding, node);
	if (!ipoib_station_is_local(newcomer) || newcomer->nr_learnt >= share)
		return NULL;

	for (i = 0; i < EVICT_SCAN; i++) {
		binding = ipoib_table_next(&bindings->table, &bindings->evict_cursor);
		if (binding && !list_empty(&binding->node) && !is_local_host(link, binding))
			return binding;
	}
	return NULL;
}

static struct ipoib_binding *learn_new(struct ipoib_link *link, const struct in6_addr *ip,
				       struct ipoib_station *owner)
{
	struct ipoib_prefix key = { *ip, IPOIB_HOST_PREFIX };
	struct ipoib_binding *binding = NULL, *victim = NULL;
	bool full;

	full = link->bindings.table.count >= ipoib_setting(link->port, max_bindings);
	if (full) {
		ipoib_link_alarm(link, IPOIB_WARN_BINDINGS_FULL, NULL);
		victim = pick_victim(link, owner);
	}
	if (victim)
		binding_remove(link, victim);
	if (victim || !full)
		binding = binding_create(link, &key);
	if (!binding) {
		ipoib_count(link->port, bindings_refused);
		return NULL;
	}

	adopt(link, binding, owner);
	notify(link, binding, IPOIB_EVENT_NEW);
	return binding;
}

/* One move between other hosts is a migration or a failover, and no cause for alarm. */
static void note_conflict(struct ipoib_link *link, struct ipoib_binding *binding,
			  struct ipoib_peer *old, struct ipoib_peer *new)
{
	ipoib_count(link->port, binding_conflicts);

	if (ipoib_older(&binding->seen, DISPUTE_TIME))
		return;
	if (old && new && old != new && ipoib_gid_equal(&old->addr.gid, &new->addr.gid))
		ipoib_link_alarm(link, IPOIB_WARN_ARP_FLUX, &binding->key.ip);
	else if (!old || !new || (binding->moved && !ipoib_older(&binding->moved, DISPUTE_TIME)))
		ipoib_link_alarm(link, IPOIB_WARN_DUPLICATE_IP, &binding->key.ip);
}

/* Returns whether it did change hands. */
static bool learn_move(struct ipoib_link *link, struct ipoib_binding *binding,
		       struct ipoib_station *owner, enum ipoib_evidence evidence)
{
	struct ipoib_station *old = owner_of(link, binding);
	struct ipoib_peer *from = old ? rcu_dereference(old->peer) : NULL;
	struct ipoib_peer *to = rcu_dereference(owner->peer);
	bool arrival = from && !to;
	/* One peer is named by our MAC for it or by a true one, as the extension allows. */
	bool renaming = from && from == to && (old->derived || owner->derived);

	if (evidence != IPOIB_SAW_DATA && !renaming)
		note_conflict(link, binding, from, to);
	if (!old || binding->is_static)
		return false;
	if (evidence == IPOIB_SAW_DATA && !arrival && !(renaming && old->derived))
		return false;

	/* Two guests with one address would trade it, and announce it, with every packet. */
	if (evidence == IPOIB_SAW_DATA && binding->moved && !ipoib_older(&binding->moved, HZ / 2))
		return false;

	disown(link, binding);
	adopt(link, binding, owner);
	ether_addr_copy(binding->former, old->mac);
	binding->moved = jiffies | 1;
	binding->role = IPOIB_ROLE_UNKNOWN;
	binding->unannounced = arrival;
	notify(link, binding, IPOIB_EVENT_CHANGE);

	if (arrival) {
		ipoib_count(link->port, migrations);
		WRITE_ONCE(link->bindings.migrated, jiffies | 1);
	}
	/* The guest has left, so frames for its MAC must now go out. */
	if (!from && to && !old->nr_learnt && !old->pins &&
	    !ether_addr_equal(old->mac, link->port->dev->dev_addr))
		ipoib_station_remove(link, old);
	return true;
}

/* Returns whether @ip is newly a local guest's. */
static bool learn_locked(struct ipoib_link *link, const struct in6_addr *ip,
			 struct ipoib_station *owner, enum ipoib_evidence evidence,
			 enum ipoib_role role)
{
	struct ipoib_binding *binding = ipoib_binding_find(link, ip);
	bool local = ipoib_station_is_local(owner), news = true;

	if (owner->entry.gone)
		return false;

	if (!binding) {
		binding = learn_new(link, ip, owner);
		if (!binding)
			return false;
		binding->unannounced = evidence != IPOIB_SAW_CLAIM;
	} else if (owner_of(link, binding) == owner) {
		news = false;
	} else if (!learn_move(link, binding, owner, evidence)) {
		return false;
	}

	WRITE_ONCE(binding->seen, jiffies);
	binding->role = role ?: binding->role;
	if (local && binding->unannounced)
		announce(link, binding);
	else
		binding->unannounced = false;
	return local && news;
}

void ipoib_binding_learn(struct ipoib_link *link, const struct in6_addr *ip,
			 struct ipoib_station *owner, enum ipoib_evidence evidence,
			 enum ipoib_role role)
{
	struct ipoib_binding *binding = ipoib_binding_find(link, ip);
	bool arrived;

	if (likely(binding && rcu_access_pointer(binding->owner) == owner)) {
		ipoib_touch(&binding->seen);
		if (evidence == IPOIB_SAW_DATA)
			return;
	} else if (!ipoib_ip_is_host(ip) ||
		   (ipoib_station_is_local(owner) && !ipoib_setting(link->port, learning))) {
		return;
	}

	spin_lock(&link->lock);
	arrived = learn_locked(link, ip, owner, evidence, role);
	spin_unlock(&link->lock);

	if (arrived)
		hold_solicited_group(link, ip);
}

/* @owner has moved here. It may have given up some of the addresses that we knew. */
void ipoib_bindings_confirm(struct ipoib_link *link, struct ipoib_station *owner)
{
	struct ipoib_binding *binding;

	spin_lock(&link->lock);
	list_for_each_entry(binding, &owner->bindings, node) {
		binding->unannounced = true;
		binding->reminded = 0;
		call_agent(link, binding, &binding->ask);
	}
	if (owner->nr_learnt)
		ipoib_count(link->port, migrations);
	spin_unlock(&link->lock);
}

void ipoib_bindings_forget(struct ipoib_link *link, struct ipoib_station *owner)
{
	struct ipoib_binding *binding, *next;

	list_for_each_entry_safe(binding, next, &owner->bindings, node)
		binding_remove(link, binding);
}

/* Calls @fn, under the lock, for the @n bindings that follow @cursor. */
static void walk(struct ipoib_link *link, unsigned long *cursor, unsigned int n,
		 void (*fn)(struct ipoib_link *link, struct ipoib_binding *binding))
{
	struct ipoib_binding *binding;

	do {
		struct in6_addr guest = IN6ADDR_ANY_INIT;

		ipoib_path_enter();
		spin_lock(&link->lock);
		binding = ipoib_table_next(&link->bindings.table, cursor);
		if (binding) {
			fn(link, binding);
			if (is_local_host(link, binding))
				guest = binding->key.ip;
		}
		spin_unlock(&link->lock);
		if (!ipv6_addr_any(&guest))
			hold_solicited_group(link, &guest);
		ipoib_path_exit();
		cond_resched();
	} while (binding && --n);
}

static void walk_all(struct ipoib_link *link,
		     void (*fn)(struct ipoib_link *link, struct ipoib_binding *binding))
{
	unsigned long cursor = 0;

	walk(link, &cursor, UINT_MAX, fn);
}

static void announce_if_local(struct ipoib_link *link, struct ipoib_binding *binding)
{
	if (is_local_host(link, binding))
		announce(link, binding);
}

void ipoib_bindings_announce(struct ipoib_link *link)
{
	walk_all(link, announce_if_local);
}

/* A local guest is asked first, so that it stays reachable however quiet it is. */
static void age(struct ipoib_link *link, struct ipoib_binding *binding)
{
	struct ipoib_port *port = link->port;
	bool excess = link->bindings.table.count > ipoib_setting(port, max_bindings);

	if (list_empty(&binding->node))
		return;
	note_greed(&link->bindings, owner_of(link, binding));

	if (binding->unannounced && is_local_host(link, binding) && binding->reminded < MAX_ASKS) {
		binding->reminded++;
		call_agent(link, binding, &binding->ask);
	}

	if (!excess && !ipoib_older(&binding->seen, ipoib_setting(port, ageing) * HZ))
		binding->asked = 0;
	else if (!excess && is_local_host(link, binding) && binding->asked++ < MAX_ASKS)
		call_agent(link, binding, &binding->ask);
	else
		binding_remove(link, binding);
}

void ipoib_bindings_age(struct ipoib_link *link)
{
	struct ipoib_bindings *bindings = &link->bindings;

	walk(link, &bindings->age_cursor, max(AGE_BATCH, READ_ONCE(bindings->table.count) / 16),
	     age);
}

static void remove_if_learnt(struct ipoib_link *link, struct ipoib_binding *binding)
{
	if (!binding->is_static)
		binding_remove(link, binding);
}

void ipoib_bindings_flush(struct ipoib_link *link, bool statics)
{
	walk_all(link, statics ? binding_remove : remove_if_learnt);
}

int ipoib_binding_delete(struct ipoib_link *link, const struct ipoib_prefix *key)
{
	struct ipoib_binding *binding;

	ipoib_path_enter();
	spin_lock(&link->lock);
	binding = find_prefix(link, key);
	if (binding)
		binding_remove(link, binding);
	spin_unlock(&link->lock);
	ipoib_path_exit();
	return binding ? 0 : -ENOENT;
}

static int reserve_locked(struct ipoib_link *link, struct ipoib_static *line)
{
	struct ipoib_binding *binding = find_prefix(link, &line->key);

	if (!line->via) {
		line->station = ipoib_station_find(link, line->mac) ?:
				ipoib_station_create(link, line->mac, NULL, true);
		if (!line->station)
			return -ENOMEM;
		line->station->pins++;
		if (line->station->derived)
			return -EADDRINUSE;
	}

	if (!binding || !(binding->is_static || binding->reserved)) {
		if (link->bindings.nr_static >= ipoib_setting(link->port, max_bindings))
			return -ENOSPC;
		binding = binding ?: binding_create(link, &line->key);
		if (!binding)
			return -ENOMEM;
		binding->reserved = true;
		link->bindings.nr_static++;
	}
	line->binding = binding;
	return 0;
}

/*
 * Static bindings are added in two steps, so that a file loads whole or not at
 * all. After this one, which can fail, the caller commits or cancels, and lets
 * nobody delete a static binding in between.
 */
int ipoib_static_reserve(struct ipoib_static *line)
{
	int err;

	ipoib_path_enter();
	spin_lock(&line->link->lock);
	err = reserve_locked(line->link, line);
	spin_unlock(&line->link->lock);
	ipoib_path_exit();
	return err;
}

void ipoib_static_commit(struct ipoib_static *line)
{
	struct ipoib_binding *binding = line->binding;
	struct ipoib_link *link = line->link;
	bool existed;

	spin_lock_bh(&link->lock);
	existed = binding->is_static || owner_of(link, binding);
	disown(link, binding);
	binding->reserved = false;
	WRITE_ONCE(binding->is_static, true);
	rcu_assign_pointer(binding->owner, line->station);
	set_via(link, binding, line->via);
	notify(link, binding, existed ? IPOIB_EVENT_CHANGE : IPOIB_EVENT_NEW);
	spin_unlock_bh(&link->lock);
}

void ipoib_static_cancel(struct ipoib_static *line)
{
	struct ipoib_link *link = line->link;
	struct ipoib_binding *binding;

	ipoib_path_enter();
	spin_lock(&link->lock);
	if (line->station)
		line->station->pins--;

	/* Looked up again, since another line for the same prefix may have freed it. */
	binding = find_prefix(link, &line->key);
	if (binding && binding->reserved) {
		binding->reserved = false;
		link->bindings.nr_static--;
		if (!owner_of(link, binding))
			binding_remove(link, binding);
	}
	spin_unlock(&link->lock);
	ipoib_path_exit();
	kfree(line->via);
}

int ipoib_bindings_init(struct ipoib_link *link)
{
	return ipoib_table_init(&link->bindings.table, &by_prefix);
}

void ipoib_bindings_fini(struct ipoib_link *link)
{
	ipoib_bindings_flush(link, true);
	ipoib_table_fini(&link->bindings.table);
}
