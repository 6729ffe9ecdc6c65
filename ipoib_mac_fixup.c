// SPDX-License-Identifier: GPL-2.0
/* Bindings: the MAC behind each IP address, which the standard wire does not carry. */
#include "core/link.h"
#include "ipoib_mac_fixup.h"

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

struct ipoib_binding *ipoib_binding_find_prefix(struct ipoib_link *link,
						const struct ipoib_prefix *key)
{
	return rhashtable_lookup(&link->bindings.table.hash, key, by_prefix);
}

struct ipoib_binding *ipoib_binding_find(struct ipoib_link *link, const struct in6_addr *ip)
{
	struct ipoib_prefix key = { *ip, IPOIB_HOST_PREFIX };

	return ipoib_binding_find_prefix(link, &key);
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
		guest = local_owner(link, ipoib_binding_find_prefix(link, &key));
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

struct ipoib_station *ipoib_owner_of(struct ipoib_link *link, const struct ipoib_binding *binding)
{
	return rcu_dereference_protected(binding->owner, lockdep_is_held(&link->lock));
}

void ipoib_binding_notify(struct ipoib_link *link, struct ipoib_binding *binding,
			  enum ipoib_event event)
{
	rcu_read_lock();
	link->port->up->notify(link, IPOIB_CMD_BINDING_GET, event, binding);
	rcu_read_unlock();
}

void ipoib_binding_disown(struct ipoib_link *link, struct ipoib_binding *binding)
{
	struct ipoib_station *owner = ipoib_owner_of(link, binding);

	if (!owner)
		return;
	list_del_init(&binding->node);
	if (binding->is_static)
		owner->pins--;
	else if (!--owner->nr_learnt && link->bindings.greediest == owner)
		link->bindings.greediest = NULL;
}

void ipoib_bindings_note_greed(struct ipoib_bindings *bindings, struct ipoib_station *owner)
{
	if (!bindings->greediest || owner->nr_learnt > bindings->greediest->nr_learnt)
		bindings->greediest = owner;
}

void ipoib_binding_adopt(struct ipoib_link *link, struct ipoib_binding *binding,
			 struct ipoib_station *owner)
{
	list_add_tail(&binding->node, &owner->bindings);
	owner->nr_learnt++;
	ipoib_bindings_note_greed(&link->bindings, owner);
	rcu_assign_pointer(binding->owner, owner);
}

struct ipoib_binding *ipoib_binding_create(struct ipoib_link *link, const struct ipoib_prefix *key)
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

void ipoib_binding_set_via(struct ipoib_link *link, struct ipoib_binding *binding,
			   struct ipoib_via *via)
{
	via = rcu_replace_pointer(binding->via, via, lockdep_is_held(&link->lock));
	if (via)
		kfree_rcu(via, rcu);
}

void ipoib_binding_remove(struct ipoib_link *link, struct ipoib_binding *binding)
{
	struct ipoib_bindings *bindings = &link->bindings;
	unsigned int len = binding->key.len;

	lockdep_assert_held(&link->lock);

	if (binding->is_static || ipoib_owner_of(link, binding))
		ipoib_binding_notify(link, binding, IPOIB_EVENT_DEL);
	ipoib_binding_disown(link, binding);
	RCU_INIT_POINTER(binding->owner, NULL);
	ipoib_binding_set_via(link, binding, NULL);
	if (binding->reserved)
		return;

	bindings->nr_static -= binding->is_static;
	if (len < IPOIB_HOST_PREFIX && !--bindings->nr_prefixes[len])
		clear_bit(len, bindings->lengths);
	ipoib_table_del(&bindings->table, &binding->entry);
}

void ipoib_bindings_forget(struct ipoib_link *link, struct ipoib_station *owner)
{
	struct ipoib_binding *binding, *next;

	list_for_each_entry_safe(binding, next, &owner->bindings, node)
		ipoib_binding_remove(link, binding);
}

void ipoib_bindings_flush(struct ipoib_link *link, bool statics)
{
	struct ipoib_binding *binding;
	unsigned long cursor = 0;

	do {
		ipoib_path_enter();
		spin_lock(&link->lock);
		binding = ipoib_table_next(&link->bindings.table, &cursor);
		if (binding && (statics || !binding->is_static))
			ipoib_binding_remove(link, binding);
		spin_unlock(&link->lock);
		ipoib_path_exit();
		cond_resched();
	} while (binding);
}

int ipoib_binding_delete(struct ipoib_link *link, const struct ipoib_prefix *key)
{
	struct ipoib_binding *binding;

	ipoib_path_enter();
	spin_lock(&link->lock);
	binding = ipoib_binding_find_prefix(link, key);
	if (binding)
		ipoib_binding_remove(link, binding);
	spin_unlock(&link->lock);
	ipoib_path_exit();
	return binding ? 0 : -ENOENT;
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
