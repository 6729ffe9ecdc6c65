// SPDX-License-Identifier: GPL-2.0
/* Takes a frame to the standard peer or the group that it is for, or keeps it until we know. */
#include "core/send.h"
#include "eth/frame.h"
#include "eth/gateway/private.h"
#include "eth/share.h"
#include "eth/switch/switch.h"

static bool is_copy(const struct sk_buff *skb)
{
	return ipoib_cb(skb)->tx.flags & IPOIB_FLAG_COPY;
}

/* Whether @skb is the copy of a frame that @peer has had. */
static bool has_the_frame(const struct ipoib_peer *peer, const struct sk_buff *skb)
{
	return peer && is_copy(skb) && ipoib_peer_is_extended(peer);
}

static void route_multicast(struct ipoib_segment *seg, struct sk_buff *skb,
			    const struct ipoib_packet *pkt)
{
	ipoib_cb(skb)->tx.to_many = true;
	if (ipoib_packet_is_ip(pkt))
		ipoib_send_to_ip_group(seg, skb, pkt);
	else
		ipoib_drop(seg->port, skb, tx_drop_unsupported);
}

static void refresh_cache(struct ipoib_segment *seg, const struct sk_buff *skb,
			  const struct ipoib_packet *pkt)
{
	const u8 *guest = skb_eth_hdr(skb)->h_source;

	if (ipoib_probe_start(seg->gw->probes, IPOIB_PROBE_STALE_CACHE, &pkt->dst, guest))
		ipoib_agent_refresh_cache(seg, guest, &pkt->src, &pkt->dst);
}

/* A copy does not count as dropped if an extended node may have had use for the flooded frame. */
static void give_up(struct ipoib_segment *seg, struct sk_buff *skb)
{
	if (is_copy(skb) && READ_ONCE(seg->link->extension_heard))
		consume_skb(skb);
	else
		ipoib_drop(seg->port, skb, tx_drop_unresolved);
}

/* An older frame makes room, because an answer comes soon or not at all. */
static bool wait_for_answer(struct ipoib_segment *seg, struct sk_buff *skb)
{
	struct sk_buff *victim;

	ipoib_cb(skb)->tx.holder = ipoib_mac_holder(seg, skb_eth_hdr(skb)->h_source);
	victim = ipoib_waitq_evict(&seg->gw->unresolved, skb);
	if (victim)
		give_up(seg, victim);
	return !ipoib_waitq_add(&seg->gw->unresolved, skb);
}

/*
 * The sender has a MAC in its cache that we do not know, and will not ask again. So we keep the
 * frame and ask for it. Returns false if @skb cannot wait any longer.
 */
static bool hold_unresolved(struct ipoib_segment *seg, struct sk_buff *skb,
			    const struct ipoib_packet *pkt)
{
	struct ipoib_probes *probes = seg->gw->probes;
	u8 guest[ETH_ALEN] __aligned(2);
	bool held;

	if (ipoib_wait_expired(skb))
		return false;

	/* Once the frame is in the queue, another CPU may free it. */
	ether_addr_copy(guest, skb_eth_hdr(skb)->h_source);
	ipoib_cb(skb)->tx.in_xmit = false;
	/* A stream that is only being flooded must not use up the room to wait. */
	held = !(is_copy(skb) && skb_is_gso(skb)) && wait_for_answer(seg, skb);
	if (held)
		ipoib_probe_start(probes, IPOIB_PROBE_UNRESOLVED, &in6addr_any, guest);

	if (ipoib_probe_start(probes, IPOIB_PROBE_FABRIC, &pkt->dst, guest))
		ipoib_agent_solicit(seg, NULL, &pkt->src, &pkt->dst, IPOIB_FLAG_COPY);
	return held;
}

/* An IP packet for a MAC that we do not know. That may yet turn out to be a peer's. */
static void route_unknown(struct ipoib_segment *seg, struct sk_buff *skb,
			  const struct ipoib_packet *pkt)
{
	struct ipoib_station *owner = ipoib_binding_owner(seg, &pkt->dst);
	struct ipoib_peer *peer = ipoib_station_peer(owner);

	if (ipoib_has_standard_peers(seg))
		refresh_cache(seg, skb, pkt);

	if (has_the_frame(peer, skb)) {
		consume_skb(skb);
	} else if (peer && !ipoib_is_bridged(skb)) {
		ipoib_cb(skb)->tx.by_ip = true;
		ipoib_cb(skb)->deadline = 0;
		ipoib_send_to_peer(peer, skb, pkt);
	} else if (ipoib_station_is_here(owner)) {
		ipoib_discard_local(seg, skb);
	} else if (peer || !hold_unresolved(seg, skb, pkt)) {
		give_up(seg, skb);
	}
}

/*
 * The peer will choose the guest by the IP address. Where its guests are known by their own
 * MACs, that would lead past a filter on them, so we allow it only while caches catch up.
 */
static void route_synthetic(struct ipoib_peer *peer, struct sk_buff *skb,
			    const struct ipoib_packet *pkt)
{
	unsigned long *in_use = &ipoib_eth_peer(peer)->mac_in_use;
	struct ipoib_segment *seg = ipoib_peer_segment(peer);
	bool extended = ipoib_peer_is_extended(peer);

	if (!extended && unlikely(!ipoib_recent(in_use, HZ)))
		ipoib_stamp(in_use);
	if (ipoib_packet_is_ip(pkt) &&
	    (extended || (ipoib_recent(&seg->gw->migrated, IPOIB_MIGRANT_TIME) &&
			  ipoib_migrate_is_stale(seg, skb_eth_hdr(skb), pkt, peer))))
		refresh_cache(seg, skb, pkt);

	ipoib_cb(skb)->tx.by_ip = true;
	if (extended && ipoib_is_bridged(skb) && !ipoib_recent(in_use, IPOIB_MIGRANT_TIME))
		ipoib_drop(seg->port, skb, tx_drop_unresolved);
	else
		ipoib_send_to_peer(peer, skb, pkt);
}

static void route_unicast(struct ipoib_segment *seg, struct sk_buff *skb,
			  const struct ipoib_packet *pkt, struct ipoib_station *station)
{
	const u8 *dest = skb_eth_hdr(skb)->h_dest;
	struct ipoib_peer *peer = ipoib_station_peer(station);

	if (has_the_frame(peer, skb))
		consume_skb(skb);
	else if (likely(peer && READ_ONCE(station->synthetic)))
		route_synthetic(peer, skb, pkt);
	else if (peer)
		ipoib_send_to_peer(peer, skb, pkt);
	else if (ipoib_station_is_here(station) || ipoib_is_own_mac(seg, dest))
		ipoib_discard_local(seg, skb);
	else if (!ipoib_packet_is_ip(pkt))
		ipoib_drop(seg->port, skb, tx_drop_unsupported);
	else
		route_unknown(seg, skb, pkt);
}

static bool is_unicast_reply(const struct sk_buff *skb, const struct ipoib_packet *pkt)
{
	struct ipoib_claim claim;

	return !is_multicast_ether_addr(skb->data) &&
	       !ipoib_claim_parse(&claim, pkt, skb->data + ETH_HLEN, ETH_ALEN) && !claim.request;
}

/* A request for a MAC that we do not know is broadcast, which finds it. */
static void route_arp(struct ipoib_segment *seg, struct sk_buff *skb,
		      const struct ipoib_packet *pkt, struct ipoib_station *station)
{
	struct ipoib_peer *peer = ipoib_station_peer(station);

	if (ipoib_station_is_here(station) || ipoib_is_own_mac(seg, skb->data))
		ipoib_discard_local(seg, skb);
	else if (has_the_frame(peer, skb))
		consume_skb(skb);
	else if (!peer && ipoib_is_bridged(skb) && is_unicast_reply(skb, pkt))
		give_up(seg, skb);
	else
		ipoib_control_send(seg, skb, pkt, peer);
}

/* Returns whether the agent asks in the guest's place, and so has taken @skb. */
static bool proxy_request(struct ipoib_segment *seg, struct sk_buff *skb,
			  const struct ipoib_packet *pkt)
{
	struct in6_addr target;

	if (ipoib_cb(skb)->tx.ud_only || !ipoib_onlink_needs_proxy(seg, skb, pkt, &target))
		return false;
	ipoib_agent_proxy_request(seg, skb_eth_hdr(skb)->h_source, &target);
	consume_skb(skb);
	return true;
}

/* @station has the destination MAC, if any does. */
void ipoib_gateway_xmit(struct ipoib_segment *seg, struct sk_buff *skb,
			const struct ipoib_packet *pkt, struct ipoib_station *station)
{
	if (unlikely(pkt->broken)) {
		ipoib_drop(seg->port, skb, tx_drop_malformed);
		return;
	}
	if (unlikely(!seg->vid && eth_type_vlan(pkt->proto))) {
		ipoib_drop(seg->port, skb, tx_drop_unsupported);
		return;
	}

	/*
	 * Padding could pass for our trailer, so we cut it off. A frame that has waited may
	 * already have a true trailer.
	 */
	__vlan_hwaccel_clear_tag(skb);
	if (!ipoib_cb(skb)->tx.ud_only && pskb_trim(skb, ETH_HLEN + pkt->len)) {
		ipoib_drop(seg->port, skb, tx_drop_no_memory);
		return;
	}

	if (unlikely(ipoib_packet_is_control(pkt))) {
		if (proxy_request(seg, skb, pkt))
			return;
		if (pkt->class == IPOIB_CLASS_ARP) {
			route_arp(seg, skb, pkt, station);
			return;
		}
		if (!ipoib_cb(skb)->tx.ud_only)
			skb = ipoib_control_to_wire(seg, skb, pkt, NULL);
		if (!skb)
			return;
	}

	if (is_multicast_ether_addr(skb_eth_hdr(skb)->h_dest))
		route_multicast(seg, skb, pkt);
	else
		route_unicast(seg, skb, pkt, station);
}

/* For a frame that has waited for its destination. */
void ipoib_unresolved_resume(struct ipoib_waitq *queue, struct sk_buff *skb)
{
	struct ipoib_segment *seg = container_of(queue, struct ipoib_gateway, unresolved)->seg;
	struct ipoib_packet pkt;

	ipoib_frame_parse(&pkt, skb);
	ipoib_gateway_xmit(seg, skb, &pkt, ipoib_station_find(seg, skb->data, 0));
}
