// SPDX-License-Identifier: GPL-2.0
/*
 * The agent's ARP and ND. Whoever hears a probe learns its source address, so the source is
 * either an address that nobody has or one that has just been claimed. The second kind is for
 * hosts that ignore a source to which they have no route.
 */
#include "eth/frame.h"
#include "eth/gateway/private.h"
#include "eth/host.h"
#include "eth/switch/switch.h"
#include "wire/compose.h"

static void ask_as(struct ipoib_segment *seg, const u8 *mac, const struct ipoib_asker *asker,
		   const struct in6_addr *ip)
{
	struct ipoib_macs macs = { seg->eth->agent_mac, mac };
	u8 frame[IPOIB_COMPOSE_MAX] __aligned(4);

	if (mac && is_broadcast_ether_addr(mac))
		macs.dest = NULL;
	ipoib_deliver_copy(seg, frame, ipoib_compose_solicit(frame, &macs, asker, ip));
}

/* Sets @asker to a local guest's address or the host's, if one may be the source of a probe now. */
static bool find_local_source(struct ipoib_segment *seg, const struct in6_addr *sender,
			      const struct in6_addr *target, struct ipoib_asker *asker)
{
	struct ipoib_binding *binding;
	struct ipoib_station *guest;
	struct in6_addr host_ip;
	struct net_device *host;

	/* A bond's backup port would draw traffic to where it is dropped. */
	if (!ipoib_ip_is_v4(target) || READ_ONCE(seg->eth->standby))
		return false;

	if (sender && ipoib_ip_is_v4(sender) &&
	    ipoib_station_is_here(ipoib_binding_claimant(seg, sender)))
		asker->ip = *sender;
	else
		ipv6_addr_set_v4mapped(READ_ONCE(seg->gw->local_source), &asker->ip);
	binding = ipv6_addr_equal(&asker->ip, target) ? NULL : ipoib_binding_find(seg, &asker->ip);
	guest = ipoib_binding_holder(seg, binding);
	host = ipoib_host_neighbour(seg, target, &host_ip);
	if (ipoib_station_is_here(guest) && ipoib_binding_just_claimed(binding) &&
	    !(host && ipoib_onlink_in_doubt(seg, binding, target))) {
		ether_addr_copy(asker->mac, guest->mac);
		return true;
	}

	if (host) {
		asker->ip = host_ip;
		ether_addr_copy(asker->mac, host->dev_addr);
	} else if (ipoib_station_is_here(guest) && ipoib_has_standard_peers(seg) &&
		   ipoib_probe_start(seg->gw->probes, IPOIB_PROBE_SOURCE, &binding->key.ip,
				     guest->mac)) {
		/* The guest's answer is a fresh claim, so the next probe can use its address. */
		ask_as(seg, guest->mac, NULL, &binding->key.ip);
	}
	return host;
}

/*
 * Asks @peer, or all nodes, who has @target. The probe's source is @sender if that is allowed.
 * With IPOIB_FLAG_COPY in @flags, only standard nodes take notice.
 */
void ipoib_agent_solicit(struct ipoib_segment *seg, struct ipoib_peer *peer,
			 const struct in6_addr *sender, const struct in6_addr *target, u8 flags)
{
	struct ipoib_macs macs = { seg->eth->agent_mac };
	u8 frame[IPOIB_COMPOSE_MAX] __aligned(4);
	struct ipoib_asker asker;
	bool has_source;

	/* The peer may only seem silent because balance-alb has it send to another port. */
	has_source = !(peer && READ_ONCE(seg->eth->balanced)) &&
		     find_local_source(seg, sender, target, &asker);
	if (peer)
		macs.dest = ipoib_peer_station(peer)->mac;
	if (has_source)
		macs.source = asker.mac;
	ipoib_count(seg->port, tx_probes);
	ipoib_agent_send(seg, peer, frame,
			 ipoib_compose_solicit(frame, &macs, has_source ? &asker : NULL, target),
			 flags);
}

/* Asks all nodes who has @ip. */
void ipoib_agent_ask_fabric(struct ipoib_segment *seg, const struct in6_addr *ip)
{
	if (ipoib_probe_start(seg->gw->probes, IPOIB_PROBE_FABRIC, ip, NULL))
		ipoib_agent_solicit(seg, NULL, NULL, ip, 0);
}

/* Asks for @target, which @peer has, because the answer shows whether it takes connections. */
void ipoib_agent_ask_abilities(struct ipoib_peer *peer, const struct in6_addr *sender,
			       const struct in6_addr *target)
{
	struct ipoib_segment *seg = ipoib_peer_segment(peer);

	/* The answer to a unicast NS need not hold a hardware address. */
	if (ipoib_probe_start(seg->gw->probes, IPOIB_PROBE_ABILITIES, target, NULL))
		ipoib_agent_solicit(seg, ipoib_ip_is_v4(target) ? peer : NULL, sender, target, 0);
}

/* Of the addresses that standard peers have claimed lately, finds the closest to @target. */
struct ipoib_binding *ipoib_agent_peer_source(struct ipoib_segment *seg,
					      const struct in6_addr *target)
{
	struct ipoib_station *suspect = ipoib_binding_owner(seg, target), *holder;
	struct ipoib_binding *binding, *best = NULL;
	u32 distance, least = U32_MAX;
	struct in6_addr ip;
	unsigned int i;

	for (i = 0; i < IPOIB_NR_PEER_SOURCES && ipoib_ip_is_v4(target); i++) {
		ipv6_addr_set_v4mapped(READ_ONCE(seg->gw->peer_sources[i]), &ip);
		distance = ntohl(ip.s6_addr32[3] ^ target->s6_addr32[3]);
		binding = ipoib_binding_find(seg, &ip);
		holder = ipoib_binding_holder(seg, binding);

		/* An address at the peer that last had @target may be the moved guest's own. */
		if (holder && holder != suspect && READ_ONCE(holder->synthetic) &&
		    distance < least) {
			least = distance;
			best = binding;
		}
	}
	return best;
}

/* Asks a guest with a peer's address as the source. We see the answer on its way to that peer. */
static void ask_as_peer(struct ipoib_segment *seg, const u8 *mac, const struct in6_addr *ip)
{
	struct ipoib_binding *source = ipoib_agent_peer_source(seg, ip);
	struct ipoib_station *holder = ipoib_binding_holder(seg, source);
	struct ipoib_peer *peer = ipoib_station_peer(holder);
	struct ipoib_asker asker;

	if (!peer)
		return;
	asker.ip = source->key.ip;
	ether_addr_copy(asker.mac, holder->mac);
	if (ipoib_binding_just_claimed(source))
		ask_as(seg, mac, &asker, ip);
	else if (ipoib_probe_start(seg->gw->probes, IPOIB_PROBE_SOURCE, &asker.ip, mac))
		ipoib_agent_solicit(seg, peer, NULL, &asker.ip, 0);
}

static void ask(struct ipoib_segment *seg, const u8 *mac, const struct in6_addr *ip, bool again)
{
	if (!ipoib_setting(seg->eth, promiscuous) && !ipoib_is_port_mac(seg, mac))
		return;
	ask_as(seg, mac, NULL, ip);
	if (again)
		ask_as_peer(seg, mac, ip);
}

/* The probe is charged to the guest at @cause, if there is one. */
static void ask_guests(struct ipoib_segment *seg, const struct in6_addr *ip, const u8 *cause)
{
	if (ipoib_setting(seg->eth, promiscuous) &&
	    ipoib_probe_start(seg->gw->probes, IPOIB_PROBE_SEARCH, ip, cause))
		ask_as(seg, NULL, NULL, ip);
}

/* Asks all guests who has @ip. */
void ipoib_agent_ask_guests(struct ipoib_segment *seg, const struct in6_addr *ip)
{
	ask_guests(seg, ip, NULL);
}

/* Repeats a fresh claim to @ip to the guest at @mac. Returns false if there is none. */
static bool relay_claim(struct ipoib_segment *seg, const u8 *mac, const struct in6_addr *ip)
{
	struct ipoib_binding *binding = ipoib_binding_find(seg, ip);
	struct ipoib_station *holder = ipoib_binding_holder(seg, binding);
	struct ipoib_macs macs = { seg->eth->agent_mac, mac };
	u8 frame[IPOIB_COMPOSE_MAX] __aligned(4);
	enum ipoib_role role;

	if (!holder || !ipoib_binding_just_claimed(binding))
		return false;
	role = READ_ONCE(binding->role);
	if (!role && !ipoib_ip_is_v4(ip))
		return false;

	if (!ether_addr_equal(holder->mac, mac))
		ipoib_deliver_copy(seg, frame, ipoib_compose_advert(frame, &macs, ip, holder->mac,
								    role == IPOIB_ROLE_ROUTER));
	return true;
}

/*
 * The guest at @mac, which sends from @sender, may have a MAC for @ip that held only on
 * another host. We correct its cache, so that its frames take the bridge's own way.
 */
void ipoib_agent_refresh_cache(struct ipoib_segment *seg, const u8 *mac,
			       const struct in6_addr *sender, const struct in6_addr *ip)
{
	struct ipoib_station *holder = ipoib_binding_claimant(seg, ip);
	struct ipoib_peer *peer = ipoib_station_peer(holder);

	if ((holder && ether_addr_equal(holder->mac, mac)) || relay_claim(seg, mac, ip))
		return;

	ipoib_probe_start(seg->gw->probes, IPOIB_PROBE_RELAY, ip, mac);
	if (ipoib_station_is_here(holder)) {
		ask(seg, holder->mac, ip, true);
		return;
	}
	if (ipoib_probe_start(seg->gw->probes, IPOIB_PROBE_FABRIC, ip, mac))
		ipoib_agent_solicit(seg, NULL, sender, ip,
				    peer && ipoib_peer_is_extended(peer) ? 0 : IPOIB_FLAG_COPY);
	if (!peer && ipoib_has_standard_peers(seg))
		ask_guests(seg, ip, mac);
}

/* Asks standard nodes who has @ip, and repeats the answer to the guest at @mac. */
void ipoib_agent_proxy_request(struct ipoib_segment *seg, const u8 *mac, const struct in6_addr *ip)
{
	if (relay_claim(seg, mac, ip) ||
	    !ipoib_probe_start(seg->gw->probes, IPOIB_PROBE_PROXY, ip, mac))
		return;
	ipoib_probe_start(seg->gw->probes, IPOIB_PROBE_RELAY, ip, mac);
	ipoib_agent_solicit(seg, NULL, NULL, ip, IPOIB_FLAG_COPY);
}

static void announce(struct ipoib_segment *seg, const struct ipoib_binding *binding,
		     const struct ipoib_station *owner)
{
	bool router = READ_ONCE(binding->role) == IPOIB_ROLE_ROUTER;
	u8 frame[IPOIB_COMPOSE_MAX] __aligned(4);
	struct ipoib_macs macs = { owner->mac };

	if (READ_ONCE(seg->eth->standby))
		return;

	/* A MAC that has not sent from here must not move here in any node's switch. */
	ipoib_count(seg->port, tx_announcements);
	ipoib_agent_send(seg, NULL, frame,
			 ipoib_compose_advert(frame, &macs, &binding->key.ip, owner->mac, router),
			 READ_ONCE(owner->heard) ? IPOIB_FLAG_LEARN : IPOIB_FLAG_COPY);
}

static bool try_binding(struct ipoib_segment *seg, const struct ipoib_probe *probe)
{
	struct ipoib_binding *binding = ipoib_binding_find(seg, &probe->ip);
	enum ipoib_binding_action action;
	struct ipoib_station *owner;

	if (!binding)
		return false;
	action = ipoib_binding_try(seg, binding, probe);

	/* The binding may have changed hands since that call. */
	owner = rcu_dereference(binding->owner);
	if (action == IPOIB_ACTION_NONE || !owner || !ipoib_station_is_local(owner))
		return false;
	if (action == IPOIB_ACTION_ANNOUNCE) {
		announce(seg, binding, owner);
		return false;
	}
	ask(seg, owner->mac, &probe->ip, action == IPOIB_ACTION_ASK_AGAIN);
	return true;
}

/* Makes one try of @probe. See struct ipoib_probe_ops. */
bool ipoib_agent_act(struct ipoib_segment *seg, const struct ipoib_probe *probe)
{
	if (!ipoib_link_is_up(seg->link))
		return false;

	switch (probe->reason) {
	case IPOIB_PROBE_VERIFY:
	case IPOIB_PROBE_AGEING:
		return try_binding(seg, probe);
	case IPOIB_PROBE_SEARCH:
		ask_as_peer(seg, seg->port->dev->broadcast, &probe->ip);
		return true;
	case IPOIB_PROBE_HINT:
		ask(seg, probe->mac, &probe->ip, probe->try > 1);
		return true;
	case IPOIB_PROBE_TAKEOVER:
		if (probe->try > 1)
			ask(seg, probe->mac, &probe->ip, probe->try > 2);
		return true;
	case IPOIB_PROBE_RELAY:
		return !relay_claim(seg, probe->mac, &probe->ip);
	case IPOIB_PROBE_UNRESOLVED:
		/* A frame that has to wait again starts the next probe. */
		ipoib_waitq_resume(&seg->gw->unresolved);
		return false;
	default:
		return false;
	}
}
