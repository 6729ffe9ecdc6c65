// SPDX-License-Identifier: GPL-2.0
/*
 * Creates bindings and changes their owners. ARP and ND claim an address. Anything else gives
 * only a guess, which displaces no claim and is never announced.
 */
#include <linux/hash.h>

#include "eth/gateway/private.h"
#include "eth/host.h"
#include "eth/share.h"

#define DISPUTE_TIME	(30 * HZ)
#define FLAP_TIME	(HZ / 2)
#define FLUX_TIME	HZ		/* between two answers to one ARP request */

static u64 binding_score(const void *object, void *seg)
{
	const struct ipoib_binding *binding = object;
	struct ipoib_station *owner;

	if (binding->is_static || binding->reserved)
		return 0;
	owner = ipoib_owner_of(seg, binding);
	return ipoib_share_score(owner, ipoib_station_share(seg, owner)->addresses,
				 owner->nr_learnt, !binding->claimed, READ_ONCE(binding->seen));
}

/* Returns false if the table is full, and nothing could be found to evict. */
static bool make_room(struct ipoib_segment *seg, const struct ipoib_station *newcomer)
{
	unsigned int limit = ipoib_setting(seg->eth, max_bindings);
	struct ipoib_binding *victim;

	if (ipoib_bindings_learnt(seg) < limit)
		return true;
	ipoib_link_at_limit(seg->link, IPOIB_LIMIT_BINDINGS, "max-bindings", limit);
	ipoib_link_alarm(seg->link, IPOIB_WARN_BINDINGS_FULL, NULL);

	/* A MAC that would only displace its own addresses keeps those that it has. */
	victim = ipoib_table_victim(&seg->gw->bindings->table, binding_score, seg);
	if (!victim ||
	    (ipoib_owner_of(seg, victim) == newcomer && newcomer->nr_learnt >= IPOIB_MODEST &&
	     !ipoib_older(&victim->seen, IPOIB_ALARM_TIME)))
		return false;
	ipoib_count(seg->port, bindings_evicted);
	ipoib_binding_remove(seg, victim);
	return true;
}

static struct ipoib_binding *learn_new(struct ipoib_segment *seg, const struct in6_addr *ip,
				       struct ipoib_station *owner)
{
	struct ipoib_prefix key = { *ip, IPOIB_HOST_PREFIX };
	struct ipoib_binding *binding = NULL;

	if (make_room(seg, owner))
		binding = ipoib_binding_create(seg, &key);
	if (!binding) {
		ipoib_count(seg->port, bindings_refused);
		return NULL;
	}

	WRITE_ONCE(binding->on_link, ipoib_onlink_was_noted(seg, ip));
	ipoib_binding_adopt(seg, binding, owner);
	ipoib_binding_notify(seg, binding, IPOIB_EVENT_NEW);
	return binding;
}

static bool has_moved_within(const struct ipoib_binding *binding, unsigned long time)
{
	return ipoib_recent(&binding->moved, time);
}

/* Counts a change of owner, and warns unless a migration or a failover can explain it. */
static void note_conflict(struct ipoib_segment *seg, struct ipoib_binding *binding,
			  struct ipoib_station *old, struct ipoib_station *new)
{
	struct ipoib_peer *from = rcu_dereference(old->peer), *to = rcu_dereference(new->peer);
	bool usual = (from && to) || (from && ipoib_station_moved_here(new, IPOIB_MIGRANT_TIME)) ||
		     (binding->is_static && new->synthetic);

	/*
	 * One peer appears under the MAC that we gave it or under a true one, as its extension
	 * is off or on.
	 */
	if (from && from == to && (old->synthetic || new->synthetic))
		return;
	ipoib_count(seg->port, binding_conflicts);

	if (ipoib_older(&binding->seen, DISPUTE_TIME))
		return;
	/* The host has moved the address to another of its MACs, or has given it up. */
	if (binding->by_host && (!to || !ipoib_host_device(seg, 0, &binding->key.ip)))
		return;
	/* A peer reports conflicts among its own guests itself. */
	if (from && from == to)
		return;
	/* Linux answers ARP on all of a host's interfaces, but ND only on the address's own. */
	if (from && to && ipoib_gid_equal(&from->addr.gid, &to->addr.gid) &&
	    ipoib_ip_is_v4(&binding->key.ip)) {
		if (ipoib_recent(&binding->claimed, FLUX_TIME))
			ipoib_link_alarm(seg->link, IPOIB_WARN_ARP_FLUX, &binding->key.ip);
	} else if (!usual || has_moved_within(binding, DISPUTE_TIME)) {
		ipoib_link_alarm(seg->link, IPOIB_WARN_DUPLICATE_IP, &binding->key.ip);
	}
}

/*
 * A peer has claimed an address of @guest. If the guest has moved there, frames for its MAC must
 * no longer be kept on this host.
 */
static void note_departure(struct ipoib_segment *seg, struct ipoib_station *guest, bool standard)
{
	if (!ipoib_station_is_local(guest) || ipoib_is_port_mac(seg, guest->mac))
		return;
	if (!guest->nr_learnt && !guest->pins)
		ipoib_station_remove(seg, guest);
	else if (standard)
		WRITE_ONCE(guest->heard, false);
}

static void note_move(struct ipoib_segment *seg, struct ipoib_binding *binding)
{
	ipoib_stamp(&binding->moved);
	WRITE_ONCE(binding->role, IPOIB_ROLE_UNKNOWN);
	WRITE_ONCE(binding->state, IPOIB_BINDING_SETTLED);
	ipoib_binding_notify(seg, binding, IPOIB_EVENT_CHANGE);
}

static void change_owner(struct ipoib_segment *seg, struct ipoib_binding *binding,
			 struct ipoib_station *owner)
{
	struct ipoib_station *old = ipoib_owner_of(seg, binding);
	bool claimed = binding->claimed;

	WRITE_ONCE(binding->claimed, 0);
	binding->by_host = false;
	WRITE_ONCE(binding->unrouted, 0);
	ipoib_binding_adopt(seg, binding, owner);
	ether_addr_copy(binding->former, old->mac);
	note_move(seg, binding);
	if (claimed && !ipoib_station_is_local(owner))
		note_departure(seg, old, owner->synthetic);
}

/*
 * A standard peer gives no MAC, so its claim to a static address only says where the owner is. A
 * claim by any other MAC than the owner's is false, and this returns false for it.
 */
static bool claim_static(struct ipoib_segment *seg, struct ipoib_binding *binding,
			 struct ipoib_station *claimant)
{
	struct ipoib_station *owner = ipoib_owner_of(seg, binding);
	bool away = claimant != owner;

	if (away && !claimant->synthetic) {
		if (owner)
			note_conflict(seg, binding, owner, claimant);
		return false;
	}
	if (away == binding->away && (!away || ether_addr_equal(binding->former, claimant->mac)))
		return true;

	if (away && ipoib_station_is_here(owner)) {
		note_conflict(seg, binding, owner, claimant);
		/* Two hosts that both ran the guest would ask it, and announce it, without end. */
		if (!has_moved_within(binding, FLAP_TIME))
			note_departure(seg, owner, true);
	}
	if (away)
		ether_addr_copy(binding->former, claimant->mac);
	if (away && owner)
		ether_addr_copy(owner->last_host, claimant->mac);
	WRITE_ONCE(binding->away, away);
	note_move(seg, binding);
	return true;
}

/* Returns the binding of @ip, once it says that @owner has it, or NULL. */
static struct ipoib_binding *take(struct ipoib_segment *seg, const struct in6_addr *ip,
				  struct ipoib_station *owner, bool claim)
{
	struct ipoib_binding *binding = ipoib_binding_find(seg, ip);
	struct ipoib_station *old;

	if (owner->entry.gone)
		return NULL;
	if (!binding)
		return learn_new(seg, ip, owner);

	old = ipoib_owner_of(seg, binding);
	if (binding->is_static && claim)
		return claim_static(seg, binding, owner) ? binding : NULL;
	if (old == owner)
		return binding;
	if (!old || (!claim && !ipoib_binding_is_guess(binding)))
		return NULL;

	if (binding->claimed)
		note_conflict(seg, binding, old, owner);
	change_owner(seg, binding, owner);
	return binding;
}

/* The agent uses addresses that have lately been claimed as the sources of its probes. */
static void note_source(struct ipoib_segment *seg, const struct in6_addr *ip,
			const struct ipoib_station *claimant)
{
	__be32 name = ip->s6_addr32[3];
	u32 subnet = hash_32(ntohl(name) >> 8, ilog2(IPOIB_NR_PEER_SOURCES));

	if (!ipoib_ip_is_v4(ip))
		return;
	if (ipoib_station_is_local(claimant))
		WRITE_ONCE(seg->gw->local_source, name);
	else if (claimant->synthetic)
		WRITE_ONCE(seg->gw->peer_sources[subnet], name);
}

/* No guest may claim an address that the host has, so a local claim to one is the host's. */
static bool is_host(struct ipoib_segment *seg, const struct in6_addr *ip,
		    const struct ipoib_station *claimant)
{
	return ipoib_station_is_local(claimant) && ipoib_host_device(seg, 0, ip);
}

static bool is_claimed_after(const struct ipoib_binding *binding, unsigned long when)
{
	return binding && binding->claimed &&
	       time_in_range(binding->claimed, when + 1, jiffies);
}

/* @binding is that of @ip, if it has one. Returns whether @ip is newly a local guest's. */
static bool claim_locked(struct ipoib_segment *seg, struct ipoib_binding *binding,
			 const struct in6_addr *ip, struct ipoib_station *claimant,
			 enum ipoib_role role, unsigned long when)
{
	struct ipoib_station *old = ipoib_binding_holder(seg, binding);
	bool was_remote = old && !ipoib_station_is_local(old);
	bool first = old != claimant || !binding->claimed, awaited;

	binding = take(seg, ip, claimant, true);
	if (!binding)
		return false;

	awaited = binding->state != IPOIB_BINDING_SETTLED;
	WRITE_ONCE(binding->seen, jiffies);
	WRITE_ONCE(binding->role, role ?: binding->role);
	if (!is_claimed_after(binding, when))
		WRITE_ONCE(binding->claimed, when ?: 1);
	binding->ageing_probes = 0;
	binding->by_host = is_host(seg, ip, claimant);
	note_source(seg, ip, claimant);
	if (!ipoib_station_is_local(claimant)) {
		WRITE_ONCE(binding->state, IPOIB_BINDING_SETTLED);
		return false;
	}

	if (was_remote) {
		ipoib_count(seg->port, migrations);
		ipoib_stamp(&seg->gw->migrated);
	}
	/*
	 * Most claims are replies to one node, but all nodes that knew the guest's last host
	 * must hear this one.
	 */
	if (awaited || was_remote ||
	    (first && ipoib_station_moved_here(claimant, IPOIB_MIGRANT_TIME)))
		ipoib_binding_announce(seg, binding);
	return first || awaited;
}

/*
 * ARP or ND said, at @when, that @claimant has @ip. For a local claimant, the caller has checked
 * that it may. Returns false if another MAC has claimed @ip while that packet waited.
 */
bool ipoib_binding_claim(struct ipoib_segment *seg, const struct in6_addr *ip,
			 struct ipoib_station *claimant, enum ipoib_role role, unsigned long when)
{
	struct ipoib_peer *peer = rcu_dereference(claimant->peer);
	struct ipoib_binding *binding;
	bool arrived, overtaken, taken;

	if (!ipoib_ip_is_host(ip))
		return true;

	spin_lock(&seg->lock);
	binding = ipoib_binding_find(seg, ip);
	overtaken = is_claimed_after(binding, when) &&
		    ipoib_binding_holder(seg, binding) != claimant;
	arrived = !overtaken && claim_locked(seg, binding, ip, claimant, role, when);
	taken = !overtaken && ipoib_binding_owner(seg, ip) == claimant;
	spin_unlock(&seg->lock);

	if (arrived)
		ipoib_binding_hold_group(seg, ip);
	/* Guests take a router's MAC from its advertisement, and may use it much later. */
	if (role == IPOIB_ROLE_ROUTER && READ_ONCE(claimant->synthetic) && peer)
		ipoib_peer_promote(peer);
	if (taken)
		ipoib_probes_note_claim(seg->gw->probes, ip, when);
	/* A claim to any address can make known the router that a frame is waiting for. */
	if (ipoib_waitq_len(&seg->gw->unresolved))
		ipoib_waitq_wake(&seg->gw->unresolved);
	return !overtaken;
}

/* @sender has sent a packet from @ip. */
void ipoib_binding_guess(struct ipoib_segment *seg, const struct in6_addr *ip,
			 struct ipoib_station *sender)
{
	struct ipoib_binding *binding = ipoib_binding_find(seg, ip);
	bool local = ipoib_station_is_local(sender);

	if (likely(binding && rcu_access_pointer(binding->owner) == sender)) {
		ipoib_touch(&binding->seen);
		return;
	}
	if (binding && (!ipoib_binding_is_guess(binding) || has_moved_within(binding, FLAP_TIME)))
		return;
	if (!ipoib_ip_is_host(ip) || (local && !ipoib_setting(seg->eth, learning)) ||
	    (local && !ipoib_may_claim(seg, 0, ip, sender->mac)))
		return;

	spin_lock(&seg->lock);
	binding = take(seg, ip, sender, false);
	spin_unlock(&seg->lock);

	if (binding && local)
		ipoib_binding_hold_group(seg, ip);
}

/* The local @guest probably has @ip, or will soon. It is asked, and its answer is announced. */
void ipoib_binding_hint(struct ipoib_segment *seg, const struct in6_addr *ip,
			struct ipoib_station *guest, bool urgent)
{
	struct ipoib_binding *binding;

	if (!ipoib_ip_is_host(ip) || !ipoib_may_claim(seg, 0, ip, guest->mac))
		return;

	spin_lock(&seg->lock);
	binding = take(seg, ip, guest, false);
	if (binding)
		ipoib_binding_verify(seg, binding, urgent);
	spin_unlock(&seg->lock);

	if (!binding && (urgent || ipoib_has_standard_peers(seg)))
		ipoib_probe_start(seg->gw->probes, IPOIB_PROBE_HINT, ip, guest->mac);
}

/* The other port of our bond has seen @owner claim what @model binds. */
void ipoib_binding_inherit(struct ipoib_segment *seg, const struct ipoib_binding *model,
			   struct ipoib_station *owner)
{
	const struct in6_addr *ip = &model->key.ip;
	struct ipoib_binding *binding;

	spin_lock(&seg->lock);
	binding = ipoib_binding_find(seg, ip);
	/* A claim that this port overheard while it was the backup must not prevail. */
	if (binding && !binding->is_static)
		WRITE_ONCE(binding->claimed, 0);
	binding = take(seg, ip, owner, false);
	if (binding) {
		WRITE_ONCE(binding->claimed, READ_ONCE(model->claimed));
		WRITE_ONCE(binding->role, READ_ONCE(model->role));
		WRITE_ONCE(binding->away, false);
		WRITE_ONCE(binding->on_link, READ_ONCE(model->on_link));
		binding->by_host = is_host(seg, ip, owner);
		note_source(seg, ip, owner);
		ipoib_binding_verify(seg, binding, true);
	}
	spin_unlock(&seg->lock);
}
