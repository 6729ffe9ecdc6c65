// SPDX-License-Identifier: GPL-2.0
/* Learnt bindings: when one is made, changes hands, is announced and ages out. */
#include <net/addrconf.h>

#include "core/mcast.h"
#include "eth/binding_table.h"
#include "eth/gateway.h"

/* Marks the bindings for which the agent has something to do. */
#define IPOIB_BINDING_TODO	XA_MARK_1

#define MAX_ASKS		3
#define DISPUTE_TIME		(30 * HZ)
#define EVICT_SCAN		64

/* Each tick visits this many, or a sixteenth of the table. */
#define AGE_BATCH		1024U
#define SOLICITED_GROUP_HOLD	(30 * HZ)

static bool is_local_host(struct ipoib_segment *seg, const struct ipoib_binding *binding)
{
	struct ipoib_station *owner = ipoib_owner_of(seg, binding);

	return owner && ipoib_station_is_local(owner) && binding->key.len == IPOIB_HOST_PREFIX;
}

static void call_agent(struct ipoib_segment *seg, struct ipoib_binding *binding, bool *task)
{
	*task = true;
	xa_set_mark(&seg->bindings->table.all, binding->entry.id, IPOIB_BINDING_TODO);
	ipoib_work_now(&seg->errands);
}

/* The next binding whose owner the agent is to @ask, or of which to @tell the fabric. */
struct ipoib_binding *ipoib_binding_take_errand(struct ipoib_segment *seg, bool *ask, bool *tell)
{
	struct xarray *all = &seg->bindings->table.all;
	struct ipoib_binding *binding;
	unsigned long id = 0;

	spin_lock(&seg->lock);
	binding = xa_find(all, &id, ULONG_MAX, IPOIB_BINDING_TODO);
	if (binding) {
		xa_clear_mark(all, id, IPOIB_BINDING_TODO);
		*ask = binding->ask;
		*tell = binding->announce;
		binding->ask = false;
		binding->announce = false;
	}
	spin_unlock(&seg->lock);
	return binding;
}

static void announce(struct ipoib_segment *seg, struct ipoib_binding *binding)
{
	binding->reminded = 0;
	binding->unannounced = !binding->role && !ipoib_ip_is_v4(&binding->key.ip);
	call_agent(seg, binding, binding->unannounced ? &binding->ask : &binding->announce);
}

/* Neighbour discovery must reach a guest even if we missed its MLD report. */
static void hold_solicited_group(struct ipoib_segment *seg, const struct in6_addr *ip)
{
	struct in6_addr group;

	if (ipoib_ip_is_v4(ip))
		return;
	addrconf_addr_solict_mult(ip, &group);
	ipoib_group_listen(seg->link, &group, SOLICITED_GROUP_HOLD);
}

/*
 * A newcomer displaces only a station that holds far more than its share or,
 * if it is a modest local guest, something that ARP can learn again.
 */
static struct ipoib_binding *pick_victim(struct ipoib_segment *seg, struct ipoib_station *newcomer)
{
	unsigned int i, share = max(ipoib_setting(seg->eth, max_bindings) / 8, 1U);
	struct ipoib_station *greediest = seg->bindings->greediest;
	struct ipoib_bindings *bindings = seg->bindings;
	struct ipoib_binding *binding;

	if (greediest && greediest->nr_learnt > max(share, newcomer->nr_learnt + 1))
		return list_first_entry(&greediest->bindings, struct ipoib_binding, node);
	if (!ipoib_station_is_local(newcomer) || newcomer->nr_learnt >= share)
		return NULL;

	for (i = 0; i < EVICT_SCAN; i++) {
		binding = ipoib_table_next(&bindings->table, &bindings->evict_cursor);
		if (binding && !list_empty(&binding->node) && !is_local_host(seg, binding))
			return binding;
	}
	return NULL;
}

static struct ipoib_binding *learn_new(struct ipoib_segment *seg, const struct in6_addr *ip,
				       struct ipoib_station *owner)
{
	struct ipoib_prefix key = { *ip, IPOIB_HOST_PREFIX };
	struct ipoib_binding *binding = NULL, *victim = NULL;
	bool full;

	full = seg->bindings->table.count >= ipoib_setting(seg->eth, max_bindings);
	if (full) {
		ipoib_link_alarm(seg->link, IPOIB_WARN_BINDINGS_FULL, NULL);
		victim = pick_victim(seg, owner);
	}
	if (victim)
		ipoib_binding_remove(seg, victim);
	if (victim || !full)
		binding = ipoib_binding_create(seg, &key);
	if (!binding) {
		ipoib_count(seg->port, bindings_refused);
		return NULL;
	}

	ipoib_binding_adopt(seg, binding, owner);
	ipoib_binding_notify(seg, binding, IPOIB_EVENT_NEW);
	return binding;
}

/* One move between other hosts is a migration or a failover, and no cause for alarm. */
static void note_conflict(struct ipoib_segment *seg, struct ipoib_binding *binding,
			  struct ipoib_peer *old, struct ipoib_peer *new)
{
	ipoib_count(seg->port, binding_conflicts);

	if (ipoib_older(&binding->seen, DISPUTE_TIME))
		return;
	if (old && new && old != new && ipoib_gid_equal(&old->addr.gid, &new->addr.gid))
		ipoib_link_alarm(seg->link, IPOIB_WARN_ARP_FLUX, &binding->key.ip);
	else if (!old || !new || (binding->moved && !ipoib_older(&binding->moved, DISPUTE_TIME)))
		ipoib_link_alarm(seg->link, IPOIB_WARN_DUPLICATE_IP, &binding->key.ip);
}

/* Returns whether it did change hands. */
static bool learn_move(struct ipoib_segment *seg, struct ipoib_binding *binding,
		       struct ipoib_station *owner, enum ipoib_evidence evidence)
{
	struct ipoib_station *old = ipoib_owner_of(seg, binding);
	struct ipoib_peer *from = old ? rcu_dereference(old->peer) : NULL;
	struct ipoib_peer *to = rcu_dereference(owner->peer);
	bool arrival = from && !to;
	/* One peer is named by our MAC for it or by a true one, as the extension allows. */
	bool renaming = from && from == to && (old->derived || owner->derived);

	if (evidence != IPOIB_SAW_DATA && !renaming)
		note_conflict(seg, binding, from, to);
	if (!old || binding->is_static)
		return false;
	if (evidence == IPOIB_SAW_DATA && !arrival && !(renaming && old->derived))
		return false;

	/* Two guests with one address would trade it, and announce it, with every packet. */
	if (evidence == IPOIB_SAW_DATA && binding->moved && !ipoib_older(&binding->moved, HZ / 2))
		return false;

	ipoib_binding_disown(seg, binding);
	ipoib_binding_adopt(seg, binding, owner);
	ether_addr_copy(binding->former, old->mac);
	binding->moved = jiffies | 1;
	binding->role = IPOIB_ROLE_UNKNOWN;
	binding->unannounced = arrival;
	ipoib_binding_notify(seg, binding, IPOIB_EVENT_CHANGE);

	if (arrival) {
		ipoib_count(seg->port, migrations);
		WRITE_ONCE(seg->migrated, jiffies | 1);
	}
	/* The guest has left, so frames for its MAC must now go out. */
	if (!from && to && !old->nr_learnt && !old->pins &&
	    !ether_addr_equal(old->mac, seg->port->dev->dev_addr))
		ipoib_station_remove(seg, old);
	return true;
}

/* Returns whether @ip is newly a local guest's. */
static bool learn_locked(struct ipoib_segment *seg, const struct in6_addr *ip,
			 struct ipoib_station *owner, enum ipoib_evidence evidence,
			 enum ipoib_role role)
{
	struct ipoib_binding *binding = ipoib_binding_find(seg, ip);
	bool local = ipoib_station_is_local(owner), news = true;

	if (owner->entry.gone)
		return false;

	if (!binding) {
		binding = learn_new(seg, ip, owner);
		if (!binding)
			return false;
		binding->unannounced = evidence != IPOIB_SAW_CLAIM;
	} else if (ipoib_owner_of(seg, binding) == owner) {
		news = false;
	} else if (!learn_move(seg, binding, owner, evidence)) {
		return false;
	}

	WRITE_ONCE(binding->seen, jiffies);
	binding->role = role ?: binding->role;
	if (local && binding->unannounced)
		announce(seg, binding);
	else
		binding->unannounced = false;
	return local && news;
}

void ipoib_binding_learn(struct ipoib_segment *seg, const struct in6_addr *ip,
			 struct ipoib_station *owner, enum ipoib_evidence evidence,
			 enum ipoib_role role)
{
	struct ipoib_binding *binding = ipoib_binding_find(seg, ip);
	bool arrived;

	if (likely(binding && rcu_access_pointer(binding->owner) == owner)) {
		ipoib_touch(&binding->seen);
		if (evidence == IPOIB_SAW_DATA)
			return;
	} else if (!ipoib_ip_is_host(ip) ||
		   (ipoib_station_is_local(owner) && !ipoib_setting(seg->eth, learning))) {
		return;
	}

	spin_lock(&seg->lock);
	arrived = learn_locked(seg, ip, owner, evidence, role);
	spin_unlock(&seg->lock);

	if (arrived)
		hold_solicited_group(seg, ip);
}

/* ARP or ND has come from the fabric. Frames may be waiting for this address. */
void ipoib_binding_learn_remote(struct ipoib_segment *seg, const struct in6_addr *ip,
				struct ipoib_station *owner, enum ipoib_role role)
{
	ipoib_binding_learn(seg, ip, owner, IPOIB_SAW_CLAIM, role);
	if (!skb_queue_empty_lockless(&seg->unresolved))
		ipoib_work_now(&seg->resolve);
}

/* @owner has moved here. It may have given up some of the addresses that we knew. */
void ipoib_bindings_confirm(struct ipoib_segment *seg, struct ipoib_station *owner)
{
	struct ipoib_binding *binding;

	spin_lock(&seg->lock);
	list_for_each_entry(binding, &owner->bindings, node) {
		binding->unannounced = true;
		binding->reminded = 0;
		call_agent(seg, binding, &binding->ask);
	}
	if (owner->nr_learnt)
		ipoib_count(seg->port, migrations);
	spin_unlock(&seg->lock);
}

/* Calls @fn, under the lock, for the @n bindings that follow @cursor. */
static void walk(struct ipoib_segment *seg, unsigned long *cursor, unsigned int n,
		 void (*fn)(struct ipoib_segment *seg, struct ipoib_binding *binding))
{
	struct ipoib_binding *binding;

	do {
		struct in6_addr guest = IN6ADDR_ANY_INIT;

		ipoib_datapath_enter();
		spin_lock(&seg->lock);
		binding = ipoib_binding_next(seg, cursor);
		if (binding) {
			fn(seg, binding);
			if (is_local_host(seg, binding))
				guest = binding->key.ip;
		}
		spin_unlock(&seg->lock);
		if (!ipv6_addr_any(&guest))
			hold_solicited_group(seg, &guest);
		ipoib_datapath_exit();
		cond_resched();
	} while (binding && --n);
}

static void announce_if_local(struct ipoib_segment *seg, struct ipoib_binding *binding)
{
	if (is_local_host(seg, binding))
		announce(seg, binding);
}

void ipoib_bindings_announce(struct ipoib_segment *seg)
{
	unsigned long cursor = 0;

	walk(seg, &cursor, UINT_MAX, announce_if_local);
}

/* A local guest is asked first, so that it stays reachable however quiet it is. */
static void age(struct ipoib_segment *seg, struct ipoib_binding *binding)
{
	bool excess = seg->bindings->table.count > ipoib_setting(seg->eth, max_bindings);

	if (list_empty(&binding->node))
		return;
	ipoib_bindings_note_greed(seg->bindings, ipoib_owner_of(seg, binding));

	if (binding->unannounced && is_local_host(seg, binding) && binding->reminded < MAX_ASKS) {
		binding->reminded++;
		call_agent(seg, binding, &binding->ask);
	}

	if (!excess && !ipoib_older(&binding->seen, ipoib_setting(seg->link->iface, ageing) * HZ))
		binding->asked = 0;
	else if (!excess && is_local_host(seg, binding) && binding->asked++ < MAX_ASKS)
		call_agent(seg, binding, &binding->ask);
	else
		ipoib_binding_remove(seg, binding);
}

void ipoib_bindings_age(struct ipoib_segment *seg)
{
	struct ipoib_bindings *bindings = seg->bindings;

	walk(seg, &bindings->age_cursor, max(AGE_BATCH, READ_ONCE(bindings->table.count) / 16),
	     age);
}
