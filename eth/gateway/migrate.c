// SPDX-License-Identifier: GPL-2.0
/*
 * A guest that has moved may send nothing but one frame without an IP address. So the new host
 * sends a move notice for its MAC, and the old host answers by handing over its addresses. The
 * new host asks the guest about each address before it announces that.
 */
#include "eth/gateway/private.h"
#include "eth/switch/switch.h"
#include "wire/compose.h"

#define MAX_ROUTERS		31
#define ROUTER_ADDRESSES	8

static struct sk_buff *move_alloc(struct ipoib_segment *seg, enum ipoib_ext_kind kind,
				  const u8 *mac, unsigned int nr_ips)
{
	struct ipoib_ext_move *move;
	struct sk_buff *skb;

	skb = ipoib_message_alloc(seg, struct_size(move, ips, nr_ips));
	if (!skb)
		return NULL;
	move = skb_put(skb, sizeof(*move));
	move->hdr = (struct ipoib_ext_hdr){ IPOIB_EXT_VERSION, kind };
	memcpy(move->mac, mac, ETH_ALEN);
	return skb;
}

static void send_move_notice(struct ipoib_segment *seg, struct ipoib_station *station)
{
	if (station->vlan) {
		ipoib_notice_send(seg, NULL, IPOIB_EXT_MOVE_TAGGED, station->vlan, station->mac,
				  ETH_ALEN);
		return;
	}

	/*
	 * The old host cannot hand over the guest's groups, because it only knew those of all
	 * its guests together.
	 */
	if (!ipoib_is_port_mac(seg, station->mac) &&
	    (ipoib_has_standard_peers(seg) || ipoib_bulk_is_in_use(seg)))
		ipoib_agent_query(seg, station->mac, NULL);
	if (!ipoib_link_is_extended(seg->link))
		return;
	WRITE_ONCE(station->awaits_handover, true);
	ipoib_message_send(seg, NULL, move_alloc(seg, IPOIB_EXT_MOVE, station->mac, 0));
}

/* Leaves the move notice for @station in the backlog. */
void ipoib_migrate_defer_notice(struct ipoib_segment *seg, struct ipoib_station *station)
{
	ipoib_station_set_notice_due(seg, station, true);
	ipoib_probes_note_backlog(seg->gw->probes, false);
}

/*
 * A MAC has turned up on this host, from another one or from nowhere. All nodes must learn that,
 * as all ports of one switch would. The notice is needless if the frame is @flooded and there
 * are no addresses to hand over.
 */
void ipoib_migrate_arrived(struct ipoib_segment *seg, struct ipoib_station *station, bool flooded)
{
	ipoib_bindings_confirm(seg, station);
	if ((station->vlan || ipoib_is_port_mac(seg, station->mac)) &&
	    (flooded || !ipoib_link_is_extended(seg->link)))
		return;

	if (!ipoib_station_is_in_crowd(seg, station) && __ratelimit(&seg->gw->arrival_limit))
		send_move_notice(seg, station);
	else
		ipoib_migrate_defer_notice(seg, station);
}

/*
 * A MAC whose move notice is in the backlog has sent again. The MACs of a flood each send only
 * once, so this one may overtake them.
 */
void ipoib_migrate_heard_again(struct ipoib_segment *seg, struct ipoib_station *station)
{
	if (ipoib_station_has_lived(station) && __ratelimit(&seg->gw->arrival_limit)) {
		ipoib_station_set_notice_due(seg, station, false);
		send_move_notice(seg, station);
	}
}

/* Only a guest that has a neighbour table sends to one MAC without asking for it first. */
static enum ipoib_origin origin_of(const struct ipoib_segment *seg, const struct ethhdr *eth,
				   const struct ipoib_packet *pkt)
{
	bool flooded = is_multicast_ether_addr(eth->h_dest);
	struct ipoib_claim claim;

	if (ipoib_is_port_mac(seg, eth->h_source))
		return IPOIB_ORIGIN_BOOTED;
	if (pkt->proto == htons(ETH_P_RARP))
		return IPOIB_ORIGIN_MOVED;
	if (ether_addr_equal(eth->h_dest, seg->eth->agent_mac))
		return IPOIB_ORIGIN_UNKNOWN;

	if (ipoib_claim_parse(&claim, pkt, eth + 1, ETH_ALEN)) {
		if (!flooded)
			return IPOIB_ORIGIN_MOVED;
		return pkt->class == IPOIB_CLASS_DHCP ? IPOIB_ORIGIN_BOOTED : IPOIB_ORIGIN_UNKNOWN;
	}

	/* A guest announces itself both when it has booted and when it has moved. */
	if (pkt->class == IPOIB_CLASS_ARP ? claim.arp.sender_ip == claim.arp.target_ip :
					    flooded && !claim.request)
		return IPOIB_ORIGIN_UNKNOWN;
	return claim.request && !flooded ? IPOIB_ORIGIN_MOVED : IPOIB_ORIGIN_BOOTED;
}

/* Looks at the frames of a local @station until they show whether it has moved here. */
void ipoib_migrate_watch(struct ipoib_segment *seg, struct ipoib_station *station,
			 const struct ethhdr *eth, const struct ipoib_packet *pkt)
{
	enum ipoib_origin origin = READ_ONCE(station->origin);
	bool rarp = pkt->proto == htons(ETH_P_RARP);
	struct in6_addr ip;

	/* A guest that comes back is still known here if nothing told us that it had left. */
	if (origin && !(rarp && !ipoib_station_moved_here(station, IPOIB_MIGRANT_TIME)))
		return;

	origin = origin_of(seg, eth, pkt);
	WRITE_ONCE(station->origin, origin);
	if (origin != IPOIB_ORIGIN_MOVED)
		return;
	WRITE_ONCE(station->arrived, jiffies);
	ipoib_stamp(&seg->gw->migrated);

	/*
	 * Without the extension no host hands over addresses, so we try the link-local address
	 * that the MAC suggests.
	 */
	ipoib_compose_link_local(&ip, station->mac);
	if (rarp && !ipoib_link_is_extended(seg->link) &&
	    ipoib_probe_start(seg->gw->probes, IPOIB_PROBE_MIGRANT, &ip, station->mac))
		ipoib_probe_start(seg->gw->probes, IPOIB_PROBE_TAKEOVER, &ip, station->mac);
}

/*
 * @migrant has sent from an address that it has not claimed here, so we ask it. If a standard
 * peer has claimed the address, we first check that the peer no longer answers for it.
 */
void ipoib_migrate_sent_from(struct ipoib_segment *seg, struct ipoib_station *migrant,
			     const struct ipoib_packet *pkt)
{
	struct ipoib_binding *binding = ipoib_binding_find(seg, &pkt->src);
	struct ipoib_station *holder = ipoib_binding_holder(seg, binding);
	struct ipoib_peer *peer = ipoib_station_peer(holder);
	struct ipoib_probes *probes = seg->gw->probes;

	if (!ipoib_has_standard_peers(seg) || (binding && READ_ONCE(binding->is_static)) ||
	    ipoib_station_is_in_crowd(seg, migrant))
		return;

	if (binding && !ipoib_binding_is_guess(binding)) {
		if (!peer || !READ_ONCE(holder->synthetic) ||
		    !ipoib_probe_start(probes, IPOIB_PROBE_MIGRANT, &pkt->src, migrant->mac))
			return;
		ipoib_probe_start(probes, IPOIB_PROBE_TAKEOVER, &pkt->src, migrant->mac);
		ipoib_agent_solicit(seg, peer, NULL, &pkt->src, 0);
	} else if (pkt->first_hop &&
		   (holder != migrant || READ_ONCE(binding->state) != IPOIB_BINDING_VERIFYING) &&
		   ipoib_probe_start(probes, IPOIB_PROBE_MIGRANT, &pkt->src, migrant->mac)) {
		ipoib_binding_hint(seg, &pkt->src, migrant, false);
	}
}

static bool may_be_neighbours(const struct in6_addr *a, const struct in6_addr *b)
{
	return ipv6_prefix_equal(a, b, ipoib_ip_is_v4(a) ? IPOIB_V4_PREFIX + 16 : 64);
}

/* Whether, soon after a move, a frame for the MAC that we gave @peer may be meant for another. */
bool ipoib_migrate_is_stale(struct ipoib_segment *seg, const struct ethhdr *eth,
			    const struct ipoib_packet *pkt, const struct ipoib_peer *peer)
{
	struct ipoib_binding *binding = ipoib_binding_find(seg, &pkt->dst);
	struct ipoib_station *holder = ipoib_binding_holder(seg, binding);
	struct ipoib_peer *other = ipoib_station_peer(holder);

	/*
	 * The destination is a guest here. Unless it has moved here, it updates its neighbours'
	 * caches itself, if the bridge lets it.
	 */
	if (holder && !other)
		return ether_addr_equal(binding->former, eth->h_dest) &&
		       ipoib_station_moved_here(holder, IPOIB_MIGRANT_TIME);

	/*
	 * The MACs that we give to the interfaces of one port depend on the order in which we
	 * met them, and so may differ from those that the guest's last host gave.
	 */
	if (other)
		return other != peer && ipoib_gid_equal(&other->addr.gid, &peer->addr.gid);
	return may_be_neighbours(&pkt->src, &pkt->dst) &&
	       ipoib_station_moved_here(ipoib_station_find(seg, eth->h_source, 0),
					IPOIB_MIGRANT_TIME);
}

/*
 * Sends one move notice from the backlog, unless the MAC has left again. The result is that of
 * the feed operation in struct ipoib_probe_ops.
 */
int ipoib_migrate_feed(struct ipoib_segment *seg)
{
	struct ipoib_station *station = ipoib_station_first_notice_due(seg);
	bool due;

	if (!station)
		return -ENOENT;
	due = ipoib_station_is_local(station) && ipoib_link_is_up(seg->link) &&
	      !READ_ONCE(seg->eth->standby);
	if (due && !__ratelimit(&seg->gw->backlog_limit))
		return -EAGAIN;

	ipoib_station_set_notice_due(seg, station, false);
	if (due)
		send_move_notice(seg, station);
	return 0;
}

/* A packet has been sent to @peer for an address that is not its own. */
void ipoib_gateway_note_router(struct ipoib_peer *peer)
{
	struct ipoib_segment *seg = ipoib_peer_segment(peer);

	spin_lock(&seg->lock);
	if (!ipoib_eth_peer(peer)->gone)
		list_move(&ipoib_eth_peer(peer)->router, &seg->gw->routers);
	spin_unlock(&seg->lock);
}

static unsigned int count_addresses(const struct sk_buff *skb)
{
	return (skb->len - ETH_HLEN - sizeof(struct ipoib_ext_move)) / sizeof(struct in6_addr);
}

static void put_address(struct sk_buff *skb, const struct ipoib_binding *binding)
{
	if (binding && count_addresses(skb) < IPOIB_HANDOVER_MAX &&
	    !ipoib_binding_is_guess(binding) && binding->key.len == IPOIB_HOST_PREFIX)
		skb_put_data(skb, &binding->key.ip, sizeof(binding->key.ip));
}

/* Under the segment's lock. */
static void put_addresses(struct sk_buff *skb, struct list_head *list, unsigned int most)
{
	struct ipoib_binding *binding;

	list_for_each_entry(binding, list, node) {
		if (!most--)
			break;
		put_address(skb, binding);
	}
}

static void send_unless_empty(struct ipoib_peer *peer, struct sk_buff *skb)
{
	if (count_addresses(skb))
		ipoib_message_send(ipoib_peer_segment(peer), peer, skb);
	else
		consume_skb(skb);
}

/* Sets @ip to the first IPv4 address in the message, or else to the last address. */
static void find_ipv4(const struct sk_buff *skb, struct in6_addr *ip)
{
	const struct ipoib_ext_move *move = (const void *)skb->data + ETH_HLEN;
	unsigned int i;

	for (i = 0; i < count_addresses(skb) && !ipoib_ip_is_v4(ip); i++)
		memcpy(ip, move->ips[i], sizeof(*ip));
}

/*
 * Sets @ip to one of the addresses. It prefers IPv4, since only ARP needs a source in the
 * guest's subnet.
 */
static void hand_over_addresses(struct ipoib_peer *new_host, struct ipoib_station *station,
				struct in6_addr *ip)
{
	struct ipoib_segment *seg = ipoib_peer_segment(new_host);
	struct sk_buff *skb = move_alloc(seg, IPOIB_EXT_HANDOVER, station->mac, IPOIB_HANDOVER_MAX);

	if (!skb)
		return;
	spin_lock(&seg->lock);
	put_addresses(skb, &station->bindings, 4 * IPOIB_HANDOVER_MAX);
	spin_unlock(&seg->lock);
	find_ipv4(skb, ip);
	send_unless_empty(new_host, skb);
}

/*
 * The guest's packets name its router by a MAC alone, which the new host may not know. That host
 * may also need a neighbour of @ip as the source of its probes.
 */
static void hand_over_routers(struct ipoib_peer *new_host, const u8 *mac, const struct in6_addr *ip)
{
	struct ipoib_segment *seg = ipoib_peer_segment(new_host);
	struct sk_buff *skb = move_alloc(seg, IPOIB_EXT_ROUTERS, mac, IPOIB_HANDOVER_MAX);
	struct ipoib_eth_peer *router;
	unsigned int n = 0;

	if (!skb)
		return;
	put_address(skb, ipoib_agent_peer_source(seg, ip));

	spin_lock(&seg->lock);
	list_for_each_entry(router, &seg->gw->routers, router) {
		if (n++ == MAX_ROUTERS)
			break;
		put_addresses(skb, &rcu_dereference(router->station)->bindings, ROUTER_ADDRESSES);
	}
	spin_unlock(&seg->lock);
	send_unless_empty(new_host, skb);
}

void ipoib_migrate_departed(struct ipoib_peer *peer, const u8 *mac)
{
	struct ipoib_segment *seg = ipoib_peer_segment(peer);
	struct ipoib_station *station = ipoib_station_remote(seg, mac, 0, peer);
	struct in6_addr ip = IN6ADDR_ANY_INIT;

	if (IS_ERR_OR_NULL(station) || !READ_ONCE(station->left))
		return;
	WRITE_ONCE(station->left, false);
	if (!ipoib_has_standard_peers(seg))
		return;

	hand_over_addresses(peer, station, &ip);
	hand_over_routers(peer, mac, &ip);
}

void ipoib_migrate_handed_over(struct ipoib_segment *seg, const struct ipoib_ext_move *move,
			       unsigned int nr_ips)
{
	struct ipoib_station *station = ipoib_station_find(seg, move->mac, 0);
	struct in6_addr ip;
	bool awaited;

	if (!station || !ipoib_station_is_local(station))
		return;

	/* The old host hands over only if it has heard a standard node. */
	ipoib_note_standard_peers(seg);

	/* The answer to our move notice comes only once, so the rate limit must not discard it. */
	awaited = move->hdr.kind == IPOIB_EXT_HANDOVER && READ_ONCE(station->awaits_handover);
	if (awaited)
		WRITE_ONCE(station->awaits_handover, false);

	while (nr_ips--) {
		memcpy(&ip, move->ips[nr_ips], sizeof(ip));
		if (!ipoib_ip_is_host(&ip) || !(awaited || ipoib_agent_may_speak(seg)))
			continue;
		if (move->hdr.kind == IPOIB_EXT_ROUTERS)
			ipoib_agent_refresh_cache(seg, station->mac, NULL, &ip);
		else
			ipoib_binding_hint(seg, &ip, station, true);
	}
}
