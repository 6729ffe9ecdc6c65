// SPDX-License-Identifier: GPL-2.0
/*
 * The rules about guests: who has an address, who gets its packets, and who may claim it.
 * This file only decides. The gateway's other files ask it, and then learn, send or drop.
 */
#include <linux/hash.h>
#include <net/ndisc.h>

#include "eth/gateway/private.h"
#include "eth/host.h"
#include "wire/compose.h"

#define ANSWER_TIME	(10 * HZ)	/* from a peer's request to the claim that answers it */
#define ROUTE_TIME	(HZ / 10)	/* between two looks at the host's routes */

/* ---- Who has an address ---- */

struct ipoib_binding_view ipoib_binding_view(struct ipoib_segment *seg,
					     const struct ipoib_binding *binding)
{
	struct ipoib_station *owner = rcu_dereference(binding->owner);
	struct ipoib_station *holder = owner ? ipoib_binding_holder(seg, binding) : NULL;
	struct ipoib_via *via = rcu_dereference(binding->via);

	return (struct ipoib_binding_view){
		.key = binding->key,
		.mac = owner ? owner->mac : NULL,
		.via = via ? &via->ip : NULL,
		.peer = ipoib_station_peer(holder),
		.seen = READ_ONCE(binding->seen),
		.is_static = READ_ONCE(binding->is_static),
		.strict = READ_ONCE(binding->strict),
		.claimed = READ_ONCE(binding->claimed),
	};
}

/* Who has exactly this address, here or elsewhere, if only by a guess. */
struct ipoib_station *ipoib_binding_owner(struct ipoib_segment *seg, const struct in6_addr *ip)
{
	return ipoib_binding_holder(seg, ipoib_binding_find(seg, ip));
}

/* The same, but never by a guess. */
struct ipoib_station *ipoib_binding_claimant(struct ipoib_segment *seg, const struct in6_addr *ip)
{
	struct ipoib_binding *binding = ipoib_binding_find(seg, ip);

	if (!binding || ipoib_binding_is_guess(binding))
		return NULL;
	return ipoib_binding_holder(seg, binding);
}

bool ipoib_claimed_since(struct ipoib_segment *seg, const struct in6_addr *ip, unsigned long when)
{
	struct ipoib_binding *binding = ipoib_binding_find(seg, ip);
	unsigned long claimed = binding ? READ_ONCE(binding->claimed) : 0;

	return claimed && time_after_eq(claimed, when);
}

/* ---- Addresses that the host would route ---- */

/*
 * A standard packet does not say whether it is for the owner of its address or for the host as
 * a router, and any guest can say that it owns any address. So what the host would route, a
 * guest gets only once a standard peer has asked for the address by ARP or neighbour discovery.
 * A peer asks only for what it takes to be on the link.
 */

static struct ipoib_asked *slot_of(struct ipoib_segment *seg, const struct in6_addr *ip)
{
	return &seg->gw->asked[hash_32(ipv6_addr_hash(ip), ilog2(IPOIB_NR_ASKED))];
}

/* A standard peer has asked who has @ip. */
void ipoib_onlink_note(struct ipoib_segment *seg, const struct in6_addr *ip)
{
	struct ipoib_binding *binding;

	spin_lock(&seg->lock);
	binding = ipoib_binding_find(seg, ip);
	if (binding)
		WRITE_ONCE(binding->on_link, true);
	else
		*slot_of(seg, ip) = (struct ipoib_asked){ *ip, jiffies ?: 1 };
	spin_unlock(&seg->lock);
}

/* Under the segment's lock, for an address that is about to get a binding. */
bool ipoib_onlink_was_noted(struct ipoib_segment *seg, const struct in6_addr *ip)
{
	const struct ipoib_asked *asked = slot_of(seg, ip);

	return ipv6_addr_equal(&asked->ip, ip) && ipoib_recent(&asked->when, ANSWER_TIME);
}

/* Whether there is only a guest's word for an address that the host would route from @source. */
bool ipoib_onlink_in_doubt(struct ipoib_segment *seg, const struct ipoib_binding *binding,
			   const struct in6_addr *source)
{
	struct ipoib_station *owner = rcu_dereference(binding->owner);

	return !READ_ONCE(binding->on_link) && !READ_ONCE(binding->is_static) && owner &&
	       ipoib_station_is_local(owner) &&
	       ipoib_host_would_route(seg, source, &binding->key.ip);
}

/* Whether a standard packet from @source goes to the host, whatever @binding says. */
static bool is_routed(struct ipoib_segment *seg, struct ipoib_binding *binding,
		      const struct in6_addr *source)
{
	struct ipoib_station *owner = rcu_dereference(binding->owner);
	u32 unrouted = READ_ONCE(binding->unrouted), now = jiffies;

	if (likely(READ_ONCE(binding->on_link) || (unrouted && now - unrouted < ROUTE_TIME)))
		return false;
	if (!owner || ipoib_is_uplink_mac(seg->eth, owner->mac) ||
	    !ipoib_onlink_in_doubt(seg, binding, source)) {
		WRITE_ONCE(binding->unrouted, now);
		return false;
	}
	return ipoib_host_is_between(seg, source, &binding->key.ip);
}

/*
 * A peer that answers a guest's request learns the guest's address, and then has no need to ask
 * for it. With IPv6 it also asks for it soon after, even if that address is not on its link. So
 * while the address is in doubt, the agent must ask for @target in the guest's place.
 */
bool ipoib_onlink_needs_proxy(struct ipoib_segment *seg, const struct sk_buff *skb,
			      const struct ipoib_packet *pkt, struct in6_addr *target)
{
	struct ipoib_binding *binding;
	struct ipoib_claim claim;
	struct in6_addr host_ip;

	if (ipoib_claim_parse(&claim, pkt, skb->data + ETH_HLEN, ETH_ALEN) ||
	    !ipoib_claim_resolves(&claim))
		return false;
	*target = claim.target;
	binding = ipoib_binding_find(seg, &claim.ip);
	if (!binding || !ipoib_onlink_in_doubt(seg, binding, target))
		return false;

	/* A peer with rp_filter answers the agent only if the source is the host's address. */
	return !ipoib_ip_is_v4(target) || ipoib_host_neighbour(seg, target, &host_ip);
}

/* ---- Who gets a packet ---- */

static struct ipoib_station *if_local(struct ipoib_station *station)
{
	return station && ipoib_station_is_local(station) ? station : NULL;
}

/* To whom a static binding leads. Sets @missing to a via address that nobody has claimed. */
static struct ipoib_station *router_of(struct ipoib_segment *seg,
				       const struct ipoib_binding *binding,
				       const struct in6_addr **missing)
{
	struct ipoib_via *via = rcu_dereference(binding->via);
	struct ipoib_station *router;

	if (!via)
		return rcu_dereference(binding->owner);
	router = ipoib_binding_claimant(seg, &via->ip);
	if (missing && !router)
		*missing = &via->ip;
	return router;
}

static bool is_default(const struct ipoib_prefix *key)
{
	return key->len == (ipoib_ip_is_v4(&key->ip) ? IPOIB_V4_PREFIX : 0);
}

/* No prefix takes the host's addresses, and the default one takes none of its networks. */
static bool is_hosts(struct ipoib_segment *seg, const struct ipoib_binding *prefix,
		     const struct in6_addr *ip)
{
	enum ipoib_host_route route;

	if (prefix->key.len == IPOIB_HOST_PREFIX)
		return false;
	route = ipoib_host_route(seg, ip);
	return route == IPOIB_HOST_OWN || (route && is_default(&prefix->key)) ||
	       ipoib_host_device(seg, 0, ip);
}

/* The longest prefix of @ip that leads to a local guest. */
static struct ipoib_binding *local_prefix(struct ipoib_segment *seg, const struct in6_addr *ip,
					  struct ipoib_delivery *to)
{
	struct ipoib_binding *prefix = ipoib_prefix_find(seg, ip, IPOIB_HOST_PREFIX);

	for (; prefix; prefix = ipoib_prefix_find(seg, ip, prefix->key.len)) {
		to->guest = if_local(router_of(seg, prefix, &to->router));
		if (to->guest)
			break;
	}
	return prefix;
}

/* Returns false if the packet is @from the router's own host, and so may have passed it. */
static bool deliver_strictly(struct ipoib_segment *seg, const struct ipoib_binding *strict,
			     const struct ipoib_peer *from, struct ipoib_delivery *to)
{
	struct ipoib_station *router = router_of(seg, strict, &to->router);
	struct ipoib_via *via = rcu_dereference(strict->via);
	struct ipoib_binding *name;

	if (!router || !from || rcu_access_pointer(router->peer) != from) {
		to->guest = if_local(router);
		to->barred = !to->guest;
		return true;
	}

	/* A router might never send from its via address, whose binding must not age out. */
	name = via ? ipoib_binding_find(seg, &via->ip) : NULL;
	if (name)
		ipoib_touch(&name->seen);
	return false;
}

/* Nothing certain leads to a guest, so the packet follows a guess, or goes to the host. */
static void deliver_in_doubt(struct ipoib_segment *seg, const struct in6_addr *ip,
			     const struct ipoib_binding *binding, struct ipoib_delivery *to)
{
	enum ipoib_host_route route;

	to->guest = binding ? if_local(rcu_dereference(binding->owner)) : NULL;
	if (!ipoib_setting(seg->eth, promiscuous))
		return;

	route = ipoib_host_route(seg, ip);
	if (route == IPOIB_HOST_OWN) {
		if (binding && ipoib_binding_is_guess(binding) && !ipoib_host_device(seg, 0, ip))
			to->guest = NULL;
		return;
	}

	/* After a peer's claim, an answer from the former holder would take the address back. */
	to->search = !binding || !READ_ONCE(binding->claimed);
	to->unknown = !binding && route != IPOIB_HOST_ROUTED;
	to->on_link = route == IPOIB_HOST_ON_LINK;
}

/*
 * In this order: a strict binding, a claim or a static binding, a prefix, a guess, the host.
 * Neither a claim nor a guess takes what the host routes. @source is NULL for any neighbour.
 */
struct ipoib_delivery ipoib_delivery_of(struct ipoib_segment *seg, const struct in6_addr *source,
					const struct in6_addr *ip, const struct ipoib_peer *from)
{
	struct ipoib_binding *binding, *prefix;
	struct ipoib_station *claimant = NULL;
	struct ipoib_delivery to = {};
	bool routed;

	binding = READ_ONCE(seg->gw->bindings->nr_strict) ? ipoib_strict_find(seg, ip) : NULL;
	if (unlikely(binding) && !is_hosts(seg, binding, ip) &&
	    deliver_strictly(seg, binding, from, &to))
		return to;

	binding = ipoib_binding_find(seg, ip);
	routed = binding && is_routed(seg, binding, source);
	if (likely(binding && !ipoib_binding_is_guess(binding))) {
		if (likely(!READ_ONCE(binding->away) || rcu_access_pointer(binding->via)))
			to.guest = if_local(router_of(seg, binding, &to.router));
		if (likely(to.guest && !routed))
			return to;
		claimant = to.guest;
	}

	prefix = local_prefix(seg, ip, &to);
	if (prefix && !is_hosts(seg, prefix, ip))
		to.guest = claimant ?: to.guest;
	else
		deliver_in_doubt(seg, ip, routed ? NULL : binding, &to);
	return to;
}

/* ---- Who may claim an address ---- */

/* The segment whose static bindings hold in @seg or its carried @vlan, if any do. */
static struct ipoib_segment *statics_of(struct ipoib_segment *seg, u16 vlan)
{
	struct ipoib_segment *own = vlan ? ipoib_segment_find(seg->eth, vlan) : seg;

	if (own && ipoib_bindings_count(own, true))
		return own;
	/* To most bridges, VLAN 1 and untagged frames are one. */
	return vlan == 1 && ipoib_bindings_count(seg, true) ? seg : NULL;
}

static bool has_mac(const struct ipoib_station *station, const u8 *mac)
{
	return station && ether_addr_equal_unaligned(station->mac, mac);
}

/* A listed guest may have the link-local address of its own MAC, or one that is free. */
static bool may_take_link_local(struct ipoib_segment *seg, const struct in6_addr *ip, const u8 *mac)
{
	struct ipoib_station *guest = ipoib_station_find(seg, mac, 0), *holder;
	struct in6_addr own;

	if (!guest || !READ_ONCE(guest->pins) || !(ipv6_addr_type(ip) & IPV6_ADDR_LINKLOCAL))
		return false;

	if (ip->s6_addr[11] == 0xff && ip->s6_addr[12] == 0xfe) {
		ipoib_compose_link_local(&own, mac);
		return ipv6_addr_equal(ip, &own);
	}
	holder = ipoib_binding_claimant(seg, ip);
	return !holder || holder == guest || has_mac(holder, guest->last_host);
}

/* Whether the local @mac may say that it has @ip, in @seg or its carried @vlan. */
bool ipoib_may_claim(struct ipoib_segment *seg, u16 vlan, const struct in6_addr *ip, const u8 *mac)
{
	struct ipoib_segment *statics = statics_of(seg, vlan);
	struct ipoib_binding *binding = statics ? ipoib_binding_find(statics, ip) : NULL;
	struct ipoib_delivery to = {};
	struct net_device *host;

	if (binding && READ_ONCE(binding->is_static))
		return has_mac(router_of(statics, binding, NULL), mac);
	host = ipoib_host_device(seg, vlan, ip);
	if (host)
		return ipoib_is_host_mac(host, mac);
	if (ipoib_setting(seg->eth, learning) || ipoib_is_uplink_mac(seg->eth, mac))
		return true;
	if (!statics)
		return false;
	return (local_prefix(statics, ip, &to) && has_mac(to.guest, mac)) ||
	       may_take_link_local(statics, ip, mac);
}

/* A Redirect may repeat what we know. Anything else that it says is a claim. */
static bool may_name(struct ipoib_segment *seg, u16 vlan, const struct in6_addr *ip, const u8 *mac)
{
	struct ipoib_station *known = vlan ? NULL : ipoib_binding_claimant(seg, ip);

	return (known && ether_addr_equal_unaligned(known->mac, mac)) ||
	       ipoib_may_claim(seg, vlan, ip, mac);
}

/*
 * A frame from @source makes @claim, and names @mac in it. Returns the address for which the
 * frame is refused, or NULL. The standard wire leads to this host whichever MAC is named, so
 * the source must have the right to the address too.
 */
const struct in6_addr *ipoib_claim_refused(struct ipoib_segment *seg, u16 vlan,
					   const struct ipoib_packet *pkt,
					   const struct ipoib_claim *claim, const u8 *mac,
					   const u8 *source)
{
	const struct in6_addr *ip = &claim->ip;

	if (!ipv6_addr_any(ip) &&
	    (!ipoib_may_claim(seg, vlan, ip, source) ||
	     (!ether_addr_equal(mac, source) && !ipoib_may_claim(seg, vlan, ip, mac))))
		return ip;
	if (pkt->class == IPOIB_CLASS_ND && claim->nd.type == NDISC_REDIRECT &&
	    claim->nd.target_addr && !may_name(seg, vlan, &claim->target, claim->nd.target_addr))
		return &claim->target;
	return NULL;
}

/* Whether a guest may send from @mac. A MAC from behind a peer brings its addresses along. */
bool ipoib_may_send_from(struct ipoib_segment *seg, u16 vlan, const u8 *mac)
{
	struct ipoib_station *station;

	if (vlan || ipoib_setting(seg->eth, learning))
		return true;
	station = ipoib_station_find(seg, mac, 0);
	return !station || ipoib_station_is_local(station) || READ_ONCE(station->synthetic) ||
	       READ_ONCE(station->pins);
}

/* A switch passes what it cannot read. That could hide a false claim, where claims are checked. */
bool ipoib_may_pass_unread(struct ipoib_segment *seg, u16 vlan)
{
	return ipoib_link_is_extended(seg->link) && ipoib_setting(seg->eth, learning) &&
	       !statics_of(seg, vlan);
}
