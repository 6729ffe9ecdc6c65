// SPDX-License-Identifier: GPL-2.0
/*
 * A guest that has moved may send nothing but one frame without an IP address.
 * The new host claims its MAC, the old host hands over its addresses, and the
 * new host asks the guest about each before it announces it.
 */
#include "eth/gateway.h"
#include "eth/switch.h"

#define MAX_ROUTERS	16
#define CLAIM_RETRY	(HZ / 10)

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

static bool is_host(const struct ipoib_segment *seg, const struct ipoib_station *station)
{
	return ether_addr_equal(station->mac, seg->port->dev->dev_addr);
}

static void claim(struct ipoib_segment *seg, struct ipoib_station *station)
{
	if (station->vlan) {
		ipoib_notice_send(seg, NULL, IPOIB_EXT_CLAIM_TAGGED, station->vlan, station->mac,
				  ETH_ALEN);
		return;
	}

	/* The guest knows its groups better than the old host, which only knew everybody's. */
	if (!is_host(seg, station) &&
	    (ipoib_has_standard_peers(seg) || ipoib_recent(&seg->bulk_heard, IPOIB_BULK_TIME)))
		ipoib_agent_query(seg, station->mac, NULL);
	if (!ipoib_setting(seg->link->iface, extension))
		return;
	WRITE_ONCE(station->claimed, true);
	ipoib_message_send(seg, NULL, move_alloc(seg, IPOIB_EXT_CLAIM, station->mac, 0));
}

/*
 * A MAC has turned up on this host, from another one or from nowhere. One switch
 * would know that on all its ports, so all nodes are told, unless a frame that
 * is @flooded tells them and there are no addresses to hand over.
 */
void ipoib_migrate_arrived(struct ipoib_segment *seg, struct ipoib_station *station, bool flooded)
{
	ipoib_bindings_confirm(seg, station);
	if ((station->vlan || is_host(seg, station)) && (flooded || !ipoib_link_is_v2(seg->link)))
		return;

	if (__ratelimit(&seg->claim_limit)) {
		claim(seg, station);
	} else {
		ipoib_station_set_unclaimed(seg, station, true);
		ipoib_work_after(&seg->claims, CLAIM_RETRY);
	}
}

/* Sends those that the limit has put off, unless they are no longer true. */
void ipoib_migrate_send_claims(struct ipoib_work *work)
{
	struct ipoib_segment *seg = container_of(work, struct ipoib_segment, claims);
	struct ipoib_station *station;
	bool due, more;

	do {
		ipoib_datapath_enter();
		station = ipoib_station_first_unclaimed(seg);
		due = station && ipoib_station_is_local(station) && ipoib_link_is_up(seg->link) &&
		      !READ_ONCE(seg->eth->standby);
		more = station && (!due || __ratelimit(&seg->claim_limit));
		if (more)
			ipoib_station_set_unclaimed(seg, station, false);
		if (more && due)
			claim(seg, station);
		ipoib_datapath_exit();
		cond_resched();
	} while (more);

	if (station)
		ipoib_work_after(work, CLAIM_RETRY);
}

static struct sk_buff *list_addresses(struct ipoib_segment *seg, struct ipoib_station *station)
{
	unsigned int n = min_t(unsigned int, READ_ONCE(station->nr_learnt), IPOIB_HANDOVER_MAX);
	struct ipoib_binding *binding;
	struct sk_buff *skb;

	skb = n ? move_alloc(seg, IPOIB_EXT_HANDOVER, station->mac, n) : NULL;
	if (!skb)
		return NULL;

	spin_lock(&seg->lock);
	list_for_each_entry(binding, &station->bindings, node) {
		if (!n--)
			break;
		skb_put_data(skb, &binding->key.ip, sizeof(binding->key.ip));
	}
	spin_unlock(&seg->lock);
	return skb;
}

/* The guest's packets name its gateway by a MAC alone, which the new host may not know. */
static struct sk_buff *list_routers(struct ipoib_segment *seg, const u8 *mac)
{
	struct sk_buff *skb = NULL;
	struct ipoib_peer *peer;
	unsigned int n = 0;
	struct in6_addr ip;
	unsigned long i = 0;

	while ((peer = ipoib_peer_next(seg->link, &i))) {
		if (!READ_ONCE(peer->routes))
			continue;
		skb = skb ?: move_alloc(seg, IPOIB_EXT_ROUTERS, mac, MAX_ROUTERS);
		if (!skb || n++ == MAX_ROUTERS)
			break;
		ip = ipoib_peer_ip(peer);
		skb_put_data(skb, &ip, sizeof(ip));
	}
	return skb;
}

void ipoib_migrate_claimed(struct ipoib_peer *peer, const u8 *mac)
{
	struct ipoib_segment *seg = ipoib_peer_segment(peer);
	struct ipoib_station *station = ipoib_station_remote(seg, mac, 0, peer, true);

	if (IS_ERR_OR_NULL(station) || !READ_ONCE(station->left))
		return;
	WRITE_ONCE(station->left, false);
	if (!ipoib_has_standard_peers(seg))
		return;

	ipoib_message_send(seg, peer, list_addresses(seg, station));
	ipoib_message_send(seg, peer, list_routers(seg, mac));
}

void ipoib_migrate_handed_over(struct ipoib_segment *seg, const struct ipoib_ext_move *move,
			       unsigned int nr_ips)
{
	struct ipoib_station *station = ipoib_station_find(seg, move->mac, 0);
	struct in6_addr ip;
	bool awaited;

	if (!station || !ipoib_station_is_local(station))
		return;

	/* The old host would not have sent it otherwise. */
	ipoib_note_standard_peers(seg);

	/* It comes only once, so the limit on questions must not cost us this one. */
	awaited = move->hdr.kind == IPOIB_EXT_HANDOVER && READ_ONCE(station->claimed);
	if (awaited)
		WRITE_ONCE(station->claimed, false);

	while (nr_ips--) {
		memcpy(&ip, move->ips[nr_ips], sizeof(ip));
		if (move->hdr.kind == IPOIB_EXT_ROUTERS) {
			if (!ipoib_binding_find(seg, &ip) && ipoib_agent_may_ask(seg, &ip, HZ))
				ipoib_agent_solicit(seg, NULL, NULL, &ip, IPOIB_V2_COPY);
		} else if (ipoib_ip_is_host(&ip) && (awaited || ipoib_agent_may_speak(seg))) {
			ipoib_agent_ask(seg, station->mac, &ip);
		}
	}
}
