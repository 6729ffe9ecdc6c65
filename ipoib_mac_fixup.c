// SPDX-License-Identifier: GPL-2.0
/* Bindings: the MAC behind each IP address, which the standard wire does not carry. */
#include "eth/binding_table.h"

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

static struct ipoib_binding *find_prefix(struct ipoib_segment *seg, const struct ipoib_prefix *key)
{
	return rhashtable_lookup(&seg->bindings->table.hash, key, by_prefix);
}

struct ipoib_binding *ipoib_binding_find(struct ipoib_segment *seg, const struct in6_addr *ip)
{
	struct ipoib_prefix key = { *ip, IPOIB_HOST_PREFIX };

	return find_prefix(seg, &key);
}

/* Who has exactly this address, here or elsewhere. */
struct ipoib_station *ipoib_binding_owner(struct ipoib_segment *seg, const struct in6_addr *ip)
{
	struct ipoib_binding *binding = ipoib_binding_find(seg, ip);

	return binding ? rcu_dereference(binding->owner) : NULL;
}

static struct ipoib_station *local_owner(struct ipoib_segment *seg, struct ipoib_binding *binding)
{
	struct ipoib_station *owner;
	struct ipoib_via *via;

	if (!binding)
		return NULL;
	via = rcu_dereference(binding->via);
	owner = via ? ipoib_binding_owner(seg, &via->ip) : rcu_dereference(binding->owner);
	return owner && ipoib_station_is_local(owner) ? owner : NULL;
}

/* The local guest that gets packets for @ip: the longest prefix that leads to one wins. */
struct ipoib_station *ipoib_binding_guest(struct ipoib_segment *seg, const struct in6_addr *ip)
{
	struct ipoib_station *guest = local_owner(seg, ipoib_binding_find(seg, ip));
	unsigned int len = IPOIB_HOST_PREFIX, shorter;
	struct ipoib_prefix key;

	while (!guest && len) {
		shorter = find_last_bit(seg->bindings->lengths, len);
		if (shorter == len || (shorter < IPOIB_V4_PREFIX && ipoib_ip_is_v4(ip)))
			break;
		len = shorter;
		key.len = len;
		ipv6_addr_prefix(&key.ip, ip, len);
		guest = local_owner(seg, find_prefix(seg, &key));
	}
	return guest;
}

/* Whether the local @mac may tell the fabric that it has @ip. */
bool ipoib_binding_allows(struct ipoib_segment *seg, const struct in6_addr *ip, const u8 *mac)
{
	struct ipoib_binding *binding = ipoib_binding_find(seg, ip);
	bool fixed = binding && READ_ONCE(binding->is_static);
	struct ipoib_station *owner;

	if (!fixed && (ipoib_setting(seg->eth, learning) ||
		       ether_addr_equal_unaligned(mac, seg->port->dev->dev_addr)))
		return true;

	if (fixed)
		owner = rcu_dereference(binding->owner) ?: local_owner(seg, binding);
	else
		owner = ipoib_binding_guest(seg, ip);
	return owner && ether_addr_equal_unaligned(owner->mac, mac);
}

struct ipoib_station *ipoib_owner_of(struct ipoib_segment *seg, const struct ipoib_binding *binding)
{
	return rcu_dereference_protected(binding->owner, lockdep_is_held(&seg->lock));
}

void ipoib_binding_notify(struct ipoib_segment *seg, struct ipoib_binding *binding,
			  enum ipoib_event event)
{
	rcu_read_lock();
	seg->eth->iface.notify(seg->link, IPOIB_CMD_BINDING_GET, event, binding);
	rcu_read_unlock();
}

void ipoib_binding_disown(struct ipoib_segment *seg, struct ipoib_binding *binding)
{
	struct ipoib_station *owner = ipoib_owner_of(seg, binding);

	if (!owner)
		return;
	list_del_init(&binding->node);
	if (binding->is_static)
		owner->pins--;
	else if (!--owner->nr_learnt && seg->bindings->greediest == owner)
		seg->bindings->greediest = NULL;
}

void ipoib_bindings_note_greed(struct ipoib_bindings *bindings, struct ipoib_station *owner)
{
	if (!bindings->greediest || owner->nr_learnt > bindings->greediest->nr_learnt)
		bindings->greediest = owner;
}

void ipoib_binding_adopt(struct ipoib_segment *seg, struct ipoib_binding *binding,
			 struct ipoib_station *owner)
{
	list_add_tail(&binding->node, &owner->bindings);
	owner->nr_learnt++;
	ipoib_bindings_note_greed(seg->bindings, owner);
	rcu_assign_pointer(binding->owner, owner);
}

struct ipoib_binding *ipoib_binding_create(struct ipoib_segment *seg,
					   const struct ipoib_prefix *key)
{
	struct ipoib_bindings *bindings = seg->bindings;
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

static void set_via(struct ipoib_segment *seg, struct ipoib_binding *binding, struct ipoib_via *via)
{
	via = rcu_replace_pointer(binding->via, via, lockdep_is_held(&seg->lock));
	if (via)
		kfree_rcu(via, rcu);
}

void ipoib_binding_remove(struct ipoib_segment *seg, struct ipoib_binding *binding)
{
	struct ipoib_bindings *bindings = seg->bindings;
	unsigned int len = binding->key.len;

	lockdep_assert_held(&seg->lock);

	if (binding->is_static || ipoib_owner_of(seg, binding))
		ipoib_binding_notify(seg, binding, IPOIB_EVENT_DEL);
	ipoib_binding_disown(seg, binding);
	RCU_INIT_POINTER(binding->owner, NULL);
	set_via(seg, binding, NULL);
	if (binding->reserved)
		return;

	bindings->nr_static -= binding->is_static;
	if (len < IPOIB_HOST_PREFIX && !--bindings->nr_prefixes[len])
		clear_bit(len, bindings->lengths);
	ipoib_table_del(&bindings->table, &binding->entry);
}

/* Removes @station, with what was learnt about it. */
void ipoib_bindings_drop_station(struct ipoib_segment *seg, struct ipoib_station *station)
{
	struct ipoib_binding *binding, *next;

	list_for_each_entry_safe(binding, next, &station->bindings, node)
		ipoib_binding_remove(seg, binding);
	ipoib_station_remove(seg, station);
}

void ipoib_bindings_flush(struct ipoib_segment *seg, bool statics)
{
	struct ipoib_binding *binding;
	unsigned long cursor = 0;

	do {
		ipoib_datapath_enter();
		spin_lock(&seg->lock);
		binding = ipoib_binding_next(seg, &cursor);
		if (binding && (statics || !binding->is_static))
			ipoib_binding_remove(seg, binding);
		spin_unlock(&seg->lock);
		ipoib_datapath_exit();
		cond_resched();
	} while (binding);
}

int ipoib_binding_delete(struct ipoib_segment *seg, const struct ipoib_prefix *key)
{
	struct ipoib_binding *binding;

	ipoib_datapath_enter();
	spin_lock(&seg->lock);
	binding = find_prefix(seg, key);
	if (binding)
		ipoib_binding_remove(seg, binding);
	spin_unlock(&seg->lock);
	ipoib_datapath_exit();
	return binding ? 0 : -ENOENT;
}

static int reserve_locked(struct ipoib_segment *seg, struct ipoib_static *line)
{
	struct ipoib_binding *binding = find_prefix(seg, &line->key);

	if (!line->via) {
		line->station = ipoib_station_find(seg, line->mac, 0) ?:
				ipoib_station_create(seg, line->mac, 0, NULL, true);
		if (!line->station)
			return -ENOMEM;
		line->station->pins++;
		if (line->station->derived)
			return -EADDRINUSE;
	}

	if (!binding || !(binding->is_static || binding->reserved)) {
		if (seg->bindings->nr_static >= ipoib_setting(seg->eth, max_bindings))
			return -ENOSPC;
		binding = binding ?: ipoib_binding_create(seg, &line->key);
		if (!binding)
			return -ENOMEM;
		binding->reserved = true;
		seg->bindings->nr_static++;
	}
	line->binding = binding;
	return 0;
}

/*
 * Static bindings are added in two steps, so that a file loads whole or not at
 * all. The caller then commits or cancels, and lets nobody delete one in between.
 */
int ipoib_static_reserve(struct ipoib_static *line)
{
	int err;

	ipoib_datapath_enter();
	spin_lock(&line->seg->lock);
	err = reserve_locked(line->seg, line);
	spin_unlock(&line->seg->lock);
	ipoib_datapath_exit();
	return err;
}

void ipoib_static_commit(struct ipoib_static *line)
{
	struct ipoib_binding *binding = line->binding;
	struct ipoib_segment *seg = line->seg;
	bool existed;

	spin_lock_bh(&seg->lock);
	existed = binding->is_static || ipoib_owner_of(seg, binding);
	ipoib_binding_disown(seg, binding);
	binding->reserved = false;
	WRITE_ONCE(binding->is_static, true);
	rcu_assign_pointer(binding->owner, line->station);
	set_via(seg, binding, line->via);
	ipoib_binding_notify(seg, binding, existed ? IPOIB_EVENT_CHANGE : IPOIB_EVENT_NEW);
	spin_unlock_bh(&seg->lock);
}

void ipoib_static_cancel(struct ipoib_static *line)
{
	struct ipoib_segment *seg = line->seg;
	struct ipoib_binding *binding;

	ipoib_datapath_enter();
	spin_lock(&seg->lock);
	if (line->station)
		line->station->pins--;

	/* Looked up again, since another line for the same prefix may have freed it. */
	binding = find_prefix(seg, &line->key);
	if (binding && binding->reserved) {
		binding->reserved = false;
		seg->bindings->nr_static--;
		if (!ipoib_owner_of(seg, binding))
			ipoib_binding_remove(seg, binding);
	}
	spin_unlock(&seg->lock);
	ipoib_datapath_exit();
	kfree(line->via);
}

struct ipoib_binding *ipoib_binding_next(struct ipoib_segment *seg, unsigned long *cursor)
{
	return ipoib_table_next(&seg->bindings->table, cursor);
}

unsigned int ipoib_bindings_count(const struct ipoib_segment *seg, bool only_static)
{
	return only_static ? READ_ONCE(seg->bindings->nr_static) :
			     READ_ONCE(seg->bindings->table.count);
}

struct ipoib_bindings *ipoib_bindings_create(void)
{
	return ipoib_table_create(sizeof(struct ipoib_bindings), &by_prefix);
}

void ipoib_bindings_destroy(struct ipoib_segment *seg)
{
	if (!seg->bindings)
		return;
	ipoib_bindings_flush(seg, true);
	ipoib_table_destroy(&seg->bindings->table);
}
