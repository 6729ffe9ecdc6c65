// SPDX-License-Identifier: GPL-2.0
/* Bindings: the MAC behind each IP address, which the standard wire does not carry. */
#include "eth/gateway/private.h"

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

/* Every packet needs a look-up, and one that is compiled in keeps its key in registers. */
static __always_inline struct ipoib_binding *find_prefix(struct ipoib_segment *seg,
							 const struct ipoib_prefix *key)
{
	return rhashtable_lookup(&seg->gw->bindings->table.hash, key, by_prefix);
}

struct ipoib_binding *ipoib_binding_find(struct ipoib_segment *seg, const struct in6_addr *ip)
{
	struct ipoib_prefix key = { *ip, IPOIB_HOST_PREFIX };

	return find_prefix(seg, &key);
}

/* The longest prefix of @ip that is shorter than @below. */
struct ipoib_binding *ipoib_prefix_find(struct ipoib_segment *seg, const struct in6_addr *ip,
					unsigned int below)
{
	struct ipoib_binding *binding = NULL;
	struct ipoib_prefix key;

	for (; !binding && below; below = key.len) {
		key.len = find_last_bit(seg->gw->bindings->lengths, below);
		if (key.len == below || (key.len < IPOIB_V4_PREFIX && ipoib_ip_is_v4(ip)))
			break;
		ipv6_addr_prefix(&key.ip, ip, key.len);
		binding = find_prefix(seg, &key);
	}
	return binding;
}

/* The longest strict binding that covers @ip. */
struct ipoib_binding *ipoib_strict_find(struct ipoib_segment *seg, const struct in6_addr *ip)
{
	struct ipoib_binding *binding = ipoib_binding_find(seg, ip) ?:
					ipoib_prefix_find(seg, ip, IPOIB_HOST_PREFIX);

	while (binding && !READ_ONCE(binding->strict))
		binding = ipoib_prefix_find(seg, ip, binding->key.len);
	return binding;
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

static void count_learnt(struct ipoib_segment *seg, struct ipoib_station *owner, int n)
{
	struct ipoib_share *share = ipoib_station_share(seg, owner);

	owner->nr_learnt += n;
	WRITE_ONCE(share->addresses, share->addresses + n);
}

/*
 * Gives the binding to @new_owner, if any. The pointer changes first, because the old owner may
 * then be freed.
 */
static void disown(struct ipoib_segment *seg, struct ipoib_binding *binding,
		   struct ipoib_station *new_owner)
{
	struct ipoib_station *owner = ipoib_owner_of(seg, binding);

	rcu_assign_pointer(binding->owner, new_owner);
	if (!owner)
		return;
	list_del_init(&binding->node);
	if (binding->is_static)
		ipoib_station_unpin(seg, owner);
	else
		count_learnt(seg, owner, -1);
}

void ipoib_binding_adopt(struct ipoib_segment *seg, struct ipoib_binding *binding,
			 struct ipoib_station *owner)
{
	disown(seg, binding, owner);
	list_add_tail(&binding->node, &owner->bindings);
	count_learnt(seg, owner, 1);
}

struct ipoib_binding *ipoib_binding_create(struct ipoib_segment *seg,
					   const struct ipoib_prefix *key)
{
	struct ipoib_bindings *bindings = seg->gw->bindings;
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

static void set_strict(struct ipoib_segment *seg, struct ipoib_binding *binding, bool strict)
{
	struct ipoib_bindings *bindings = seg->gw->bindings;

	WRITE_ONCE(bindings->nr_strict, bindings->nr_strict + strict - binding->strict);
	WRITE_ONCE(binding->strict, strict);
}

void ipoib_binding_remove(struct ipoib_segment *seg, struct ipoib_binding *binding)
{
	struct ipoib_bindings *bindings = seg->gw->bindings;
	unsigned int len = binding->key.len;

	lockdep_assert_held(&seg->lock);

	if (binding->is_static || ipoib_owner_of(seg, binding))
		ipoib_binding_notify(seg, binding, IPOIB_EVENT_DEL);
	disown(seg, binding, NULL);
	set_via(seg, binding, NULL);
	set_strict(seg, binding, false);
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

	list_for_each_entry_safe_reverse(binding, next, &station->bindings, node) {
		if (binding->is_static)
			break;
		ipoib_binding_remove(seg, binding);
	}
	ipoib_station_remove(seg, station);
}

static void remove_any(void *binding, void *seg)
{
	ipoib_binding_remove(seg, binding);
}

static void remove_learnt(void *object, void *seg)
{
	struct ipoib_binding *binding = object;

	if (!binding->is_static)
		ipoib_binding_remove(seg, binding);
}

void ipoib_bindings_flush(struct ipoib_segment *seg, bool statics)
{
	ipoib_table_walk(&seg->gw->bindings->table, NULL, &seg->lock,
			 statics ? remove_any : remove_learnt, seg);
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
		ipoib_station_pin(seg, line->station);
		if (line->station->synthetic)
			return -EADDRINUSE;
	}

	if (!binding || !(binding->is_static || binding->reserved)) {
		if (seg->gw->bindings->nr_static >= ipoib_setting(seg->eth, max_bindings))
			return -ENOSPC;
		binding = binding ?: ipoib_binding_create(seg, &line->key);
		if (!binding)
			return -ENOMEM;
		binding->reserved = true;
		seg->gw->bindings->nr_static++;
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
	struct ipoib_station *old;
	bool existed;

	spin_lock_bh(&seg->lock);
	old = ipoib_owner_of(seg, binding);
	existed = binding->is_static || old;
	if (old && old->synthetic && binding->claimed) {
		ether_addr_copy(binding->former, old->mac);
		if (line->station)
			ether_addr_copy(line->station->last_host, old->mac);
		WRITE_ONCE(binding->away, true);
	} else if (old != line->station) {
		WRITE_ONCE(binding->claimed, 0);
		WRITE_ONCE(binding->away, false);
		WRITE_ONCE(binding->state, IPOIB_BINDING_SETTLED);
		WRITE_ONCE(binding->role, 0);
	}
	disown(seg, binding, line->station);
	if (line->station && binding->key.len == IPOIB_HOST_PREFIX)
		list_add(&binding->node, &line->station->bindings);
	binding->reserved = false;
	WRITE_ONCE(binding->is_static, true);
	set_via(seg, binding, line->via);
	set_strict(seg, binding, line->strict);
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
		ipoib_station_unpin(seg, line->station);

	/* Looked up again, since another line for the same prefix may have freed it. */
	binding = find_prefix(seg, &line->key);
	if (binding && binding->reserved) {
		binding->reserved = false;
		seg->gw->bindings->nr_static--;
		if (!ipoib_owner_of(seg, binding))
			ipoib_binding_remove(seg, binding);
	}
	spin_unlock(&seg->lock);
	ipoib_datapath_exit();
	kfree(line->via);
}

struct ipoib_binding *ipoib_binding_next(struct ipoib_segment *seg, unsigned long *cursor)
{
	return ipoib_table_next(&seg->gw->bindings->table, cursor);
}

unsigned int ipoib_bindings_count(const struct ipoib_segment *seg, bool only_static)
{
	return only_static ? READ_ONCE(seg->gw->bindings->nr_static) :
			     READ_ONCE(seg->gw->bindings->table.count);
}

/* Those that count toward the limit on learning. */
unsigned int ipoib_bindings_learnt(const struct ipoib_segment *seg)
{
	return seg->gw->bindings->table.count - seg->gw->bindings->nr_static;
}

struct ipoib_bindings *ipoib_bindings_create(void)
{
	return ipoib_table_create(sizeof(struct ipoib_bindings), &by_prefix);
}

/* It has been flushed. */
void ipoib_bindings_destroy(struct ipoib_bindings *bindings)
{
	if (bindings)
		ipoib_table_destroy(&bindings->table);
}
