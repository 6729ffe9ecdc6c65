// SPDX-License-Identifier: GPL-2.0
/*
 * Transmit: from an Ethernet frame to the peer or group that it is for. The
 * switch takes it to extended nodes by its MAC alone. The gateway takes it to
 * standard ones, and where both kinds must get it, has a copy to do that with.
 */
#include "core/send.h"
#include "core/xmit.h"
#include "eth/frame.h"
#include "eth/gateway/gateway.h"
#include "eth/route.h"
#include "eth/switch/switch.h"

/* ---- The switch ---- */

static bool needs_copy(const struct ipoib_segment *seg, const struct sk_buff *skb,
		       const struct ipoib_packet *pkt)
{
	if (ipoib_frame_vlan(skb) || pkt->broken ||
	    (!ipoib_packet_is_ip(pkt) && pkt->class != IPOIB_CLASS_ARP))
		return false;
	/* It would only cause an error, which helps nobody unless a standard node listens. */
	return pkt->proto != htons(ETH_P_IPV6) || ipoib_has_standard_peers(seg) ||
	       !ipoib_cb(skb)->tx.to_many || pkt->len <= ipoib_group_mtu(seg->link, 0);
}

static void flood(struct ipoib_segment *seg, struct sk_buff *skb, const struct ipoib_packet *pkt,
		  struct ipoib_station *station)
{
	struct sk_buff *copy = NULL;

	if (needs_copy(seg, skb, pkt)) {
		copy = skb_clone(skb, GFP_ATOMIC | __GFP_NOWARN);
		if (!copy)
			ipoib_drop(seg->port, NULL, tx_drop_no_memory);
	}

	ipoib_switch_flood(seg, skb, pkt);
	if (copy) {
		ipoib_cb(copy)->tx.flags |= IPOIB_FLAG_COPY;
		ipoib_gateway_xmit(seg, copy, pkt, station);
	}
}

static void switch_multicast(struct ipoib_segment *seg, struct sk_buff *skb,
			     const struct ipoib_packet *pkt)
{
	static const u8 spanning_tree[ETH_ALEN] __aligned(2) = { 0x01, 0x80, 0xc2 };

	ipoib_cb(skb)->tx.to_many = true;
	if (ether_addr_equal(skb->data, spanning_tree))
		ipoib_stamp(&seg->eth->bpdu_seen);
	if (!ipoib_frame_vlan(skb))
		ipoib_bulk_look_for_router(seg, pkt);

	if (ipoib_bulk_needs_no_flood(seg, skb, pkt))
		ipoib_send_to_ip_group(seg, skb, pkt);
	else
		flood(seg, skb, pkt, NULL);
}

static void switch_unicast(struct ipoib_segment *seg, struct sk_buff *skb,
			   const struct ipoib_packet *pkt)
{
	struct ipoib_route to = ipoib_route_of(seg, skb->data, ipoib_frame_vlan(skb));

	if (to.peer)
		ipoib_station_note_addressed(to.station);
	if (likely(to.kind == IPOIB_ROUTE_SWITCH))
		ipoib_switch_send(to.peer, skb, pkt);
	else if (to.kind == IPOIB_ROUTE_GATEWAY)
		ipoib_gateway_xmit(seg, skb, pkt, to.station);
	else if (to.kind == IPOIB_ROUTE_LOCAL)
		ipoib_discard_local(seg, skb);
	else
		flood(seg, skb, pkt, to.station);
}

static void route(struct ipoib_segment *seg, struct sk_buff *skb, const struct ipoib_packet *pkt)
{
	if (!ipoib_link_is_extended(seg->link) && ipoib_frame_vlan(skb))
		ipoib_drop(seg->port, skb, tx_drop_no_vlan);
	else if (!ipoib_link_is_extended(seg->link))
		ipoib_gateway_xmit(seg, skb, pkt, ipoib_station_find(seg, skb->data, 0));
	else if (is_multicast_ether_addr(skb->data))
		switch_multicast(seg, skb, pkt);
	else
		switch_unicast(seg, skb, pkt);
}

/* ---- From the stack ---- */

/* NULL unless its link is up. */
static struct ipoib_segment *segment_of(struct ipoib_eth *eth, u16 vlan)
{
	struct ipoib_segment *seg = eth->untagged;

	if (vlan && !(ipoib_vlan_is_carried(eth, vlan) && ipoib_link_is_extended(seg->link)))
		seg = ipoib_segment_find(eth, vlan);
	return seg && ipoib_link_is_up(seg->link) ? seg : NULL;
}

/* Moves a tag that is in the frame to where the stack puts its own. */
static int lift_tag(struct ipoib_eth *eth, struct sk_buff *skb)
{
	__be16 proto = skb_eth_hdr(skb)->h_proto;
	u16 tci;
	int err;

	if (likely(skb_vlan_tag_present(skb) || !eth_type_vlan(proto)) ||
	    (proto != htons(ETH_P_8021Q) && !ipoib_may_carry(eth)))
		return 0;

	skb_reset_mac_header(skb);
	skb->mac_len = ETH_HLEN;
	err = __skb_vlan_pop(skb, &tci);
	if (!err)
		__vlan_hwaccel_put_tag(skb, proto, tci);
	return err;
}

/* The partition says which VLAN it is, so only a priority is left to send. */
static void strip_vid(struct sk_buff *skb)
{
	skb->vlan_tci &= ~VLAN_VID_MASK;
	if (!skb->vlan_tci)
		__vlan_hwaccel_clear_tag(skb);
}

/* Parses the frame, and checks its offloads. Returns the counter to drop it by, or 0. */
static enum ipoib_counter prepare(struct ipoib_segment *seg, struct sk_buff *skb,
				  struct ipoib_packet *pkt)
{
	enum ipoib_counter why = ipoib_xmit_parse(skb, pkt, ETH_HLEN, skb_eth_hdr(skb)->h_proto);

	if (unlikely(why))
		return why;

	/* The far end would take a second tag for the first, and so for another partition. */
	if (unlikely(eth_type_vlan(pkt->proto)) && !seg->vid &&
	    ipoib_tag_may_vanish(ipoib_frame_vlan(skb)) &&
	    !ipoib_inner_tags_are_carried(seg->eth, skb, 2 * ETH_ALEN))
		return IPOIB_C_tx_drop_unsupported;
	return 0;
}

static enum ipoib_counter learn(struct ipoib_segment *seg, struct sk_buff *skb,
				struct ipoib_packet *pkt)
{
	switch (ipoib_snoop(seg, skb, pkt)) {
	case 0:
		return 0;
	case -EPERM:
		return IPOIB_C_tx_drop_not_owner;
	case -ELOOP:
		return IPOIB_C_tx_drop_loop;
	default:
		return IPOIB_C_tx_drop_malformed;
	}
}

/* IPv6 looks for a duplicate only once, as soon as there is carrier, which may be too early. */
static void keep_dad(struct ipoib_segment *seg, const struct sk_buff *skb,
		     const struct ipoib_packet *pkt)
{
	struct sk_buff *copy;

	if (pkt->class != IPOIB_CLASS_ND || !ipv6_addr_any(&pkt->src))
		return;
	copy = skb_copy(skb, GFP_ATOMIC | __GFP_NOWARN);
	if (copy && ipoib_waitq_add(&seg->early_dad, copy))
		consume_skb(copy);
}

static void xmit(struct net_device *dev, struct sk_buff *skb)
{
	struct ipoib_eth *eth = netdev_priv(dev);
	struct ipoib_port *port = &eth->iface.port;
	struct ipoib_packet pkt;
	struct ipoib_segment *seg;
	enum ipoib_counter why;
	u16 vlan;

	if (unlikely(!pskb_may_pull(skb, ETH_HLEN) || lift_tag(eth, skb))) {
		ipoib_drop(port, skb, tx_drop_malformed);
		return;
	}

	vlan = ipoib_frame_vlan(skb);
	seg = segment_of(eth, vlan);
	if (unlikely(!seg)) {
		if (vlan && ipoib_link_is_up(eth->untagged->link))
			ipoib_incident_vlan_drop(eth, vlan);
		why = vlan ? IPOIB_C_tx_drop_no_vlan : IPOIB_C_tx_drop_link_down;
		ipoib_stats_drop(port, skb, why);
		return;
	}
	if (seg->vid)
		strip_vid(skb);
	else if (vlan)
		ipoib_vid_note(&eth->carried, vlan);

	why = prepare(seg, skb, &pkt);
	if (unlikely(READ_ONCE(eth->balanced)) && !why) {
		seg = ipoib_balance(seg, skb, &pkt);
		if (!seg)
			return;
	}
	why = why ?: learn(seg, skb, &pkt);
	if (unlikely(why)) {
		ipoib_stats_drop(port, skb, why);
		return;
	}

	/* A bridge's guests do not see our carrier, and may be elsewhere by then. */
	if (unlikely(READ_ONCE(seg->link->announce.repeat_due)) && !ipoib_is_bridged(skb))
		keep_dad(seg, skb, &pkt);
	route(seg, skb, &pkt);
}

netdev_tx_t ipoib_tx_xmit(struct sk_buff *skb, struct net_device *dev)
{
	return ipoib_xmit(skb, dev, xmit);
}

/* A wrong guess only costs time. */
u16 ipoib_tx_select_queue(struct net_device *dev, struct sk_buff *skb,
			  IPOIB_SELECT_QUEUE_REST(sb_dev))
{
	struct ipoib_station *station;
	struct ipoib_segment *seg;
	u16 vlan = ipoib_frame_vlan(skb);
	unsigned int index = 0;

	rcu_read_lock();
	seg = segment_of(netdev_priv(dev), vlan);
	if (seg && skb_headlen(skb) >= ETH_HLEN) {
		station = ipoib_station_find(seg, skb->data, seg->vid ? 0 : vlan);
		index = ipoib_send_queue(seg->link,
					 station ? rcu_dereference(station->peer) : NULL, skb);
	}
	rcu_read_unlock();
	return index < dev->real_num_tx_queues ? index : 0;
}

/* For a frame that the driver has made or kept. */
void ipoib_tx_resend(void *seg, struct sk_buff *skb)
{
	struct ipoib_packet pkt;

	ipoib_frame_parse(&pkt, skb);
	route(seg, skb, &pkt);
}
