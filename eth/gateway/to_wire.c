// SPDX-License-Identifier: GPL-2.0
/*
 * Gives ARP, ND and DHCP their IPoIB form. The result is always a new buffer,
 * so nothing that a guest put after its packet can pass for our trailer.
 */
#include <linux/if_arp.h>
#include <net/ndisc.h>

#include "core/send.h"
#include "eth/frame.h"
#include "eth/gateway/private.h"
#include "eth/switch/switch.h"
#include "wire/dhcp.h"

/* No packet grows by more. */
#define GROWTH	IPOIB_ND_GROWTH
static_assert(IPOIB_DHCP_GROWTH <= GROWTH && IPOIB_ARP_WIRE_LEN - IPOIB_ARP_ETH_LEN <= GROWTH);

/* The hardware address of @peer, or without one, our own. */
static void hwaddr_of(const struct ipoib_segment *seg, const struct ipoib_peer *peer,
		      struct ipoib_hwaddr *hw)
{
	if (peer)
		ipoib_addr_to_wire(hw, &peer->addr, ipoib_peer_has(peer, IPOIB_PEER_ACCEPTS_CONNS));
	else
		ipoib_addr_to_wire(hw, &seg->link->local.addr,
				   ipoib_setting(seg->link->iface, connected));
}

/* The three writers put the packet at the tail of @out, and return its length or an error. */

static int write_arp(struct ipoib_segment *seg, struct ipoib_arp *arp,
		     const struct ipoib_peer *peer, struct sk_buff *out)
{
	hwaddr_of(seg, NULL, &arp->sender_hw);
	if (arp->op == ARPOP_REPLY && arp->sender_ip == arp->target_ip)
		arp->target_hw = arp->sender_hw;
	else if (arp->op == ARPOP_REPLY && peer)
		hwaddr_of(seg, peer, &arp->target_hw);

	ipoib_arp_write_wire(skb_tail_pointer(out), arp);
	return IPOIB_ARP_WIRE_LEN;
}

/* A Redirect names a third party. If we do not know it, the option is left out. */
static const void *redirect_target(struct ipoib_segment *seg, const u8 *mac,
				   struct ipoib_hwaddr *hw)
{
	struct ipoib_station *station = ipoib_station_find(seg, mac, 0);
	struct ipoib_peer *peer = ipoib_station_peer(station);

	hwaddr_of(seg, peer, hw);
	return peer || ipoib_station_is_here(station) ? hw : NULL;
}

static int write_nd(struct ipoib_segment *seg, const struct ipoib_nd *nd, struct sk_buff *out,
		    unsigned int room)
{
	struct ipoib_hwaddr own, third;
	const void *target = &own;

	hwaddr_of(seg, NULL, &own);
	if (nd->type == NDISC_REDIRECT && nd->target_addr)
		target = redirect_target(seg, nd->target_addr, &third);
	return ipoib_nd_rewrite(skb_tail_pointer(out), room, nd, &own, target);
}

/*
 * A guest may start to use its lease without claiming it, while peers still send that address to
 * the host of its last holder.
 */
static void note_lease(struct ipoib_segment *seg, const u8 *mac, __be32 lease)
{
	struct ipoib_station *guest = ipoib_station_find(seg, mac, 0);
	struct in6_addr ip;

	ipv6_addr_set_v4mapped(lease, &ip);
	if (ipoib_station_is_here(guest) && __ratelimit(&seg->gw->arrival_limit))
		ipoib_binding_hint(seg, &ip, guest, false);
}

static int write_dhcp(struct ipoib_segment *seg, const struct ethhdr *eth, unsigned int len,
		      struct sk_buff *out)
{
	struct ipoib_dhcp_msg msg = {
		.pkt = eth + 1,
		.len = len,
		.now = ktime_get_seconds(),
		.sender_mac = eth->h_source,
	};
	int result;

	spin_lock(&seg->lock);
	result = ipoib_dhcp_to_wire(seg->gw->dhcp, &msg, skb_tail_pointer(out), len + GROWTH);
	spin_unlock(&seg->lock);

	if (msg.lease)
		note_lease(seg, msg.sender_mac, msg.lease);
	if (msg.broadcast) {
		eth_broadcast_addr(skb_eth_hdr(out)->h_dest);
		ipoib_cb(out)->tx.flags |= IPOIB_FLAG_COPY;
	}
	return result;
}

/* @named is the MAC that the packet gives for its sender, or NULL. */
static void put_trailer(struct ipoib_segment *seg, const struct ethhdr *eth, const u8 *named,
			struct sk_buff *out)
{
	struct ipoib_station *dest = ipoib_station_find(seg, eth->h_dest, 0);
	static const u8 unknown[ETH_ALEN];

	if (!named || named[0] & 1 || ether_addr_equal_unaligned(named, unknown))
		named = eth->h_source;
	ipoib_ext_trailer_write(skb_put(out, IPOIB_TRAILER_LEN), eth->h_source,
				dest && !READ_ONCE(dest->synthetic) ? dest->mac : unknown, named,
				ipoib_cb(out)->tx.flags);
}

/* Takes the frame, and returns NULL if it has dropped it. */
struct sk_buff *ipoib_control_to_wire(struct ipoib_segment *seg, struct sk_buff *skb,
				      const struct ipoib_packet *pkt, const struct ipoib_peer *peer)
{
	const struct ethhdr *eth = skb_eth_hdr(skb);
	unsigned int room = pkt->len + GROWTH;
	struct ipoib_claim claim = {};
	struct sk_buff *out;
	int len;

	out = ipoib_frame_alloc(seg, ETH_HLEN + room + IPOIB_TRAILER_LEN);
	if (!out) {
		consume_skb(skb);
		return NULL;
	}
	skb_put_data(out, eth, ETH_HLEN);
	ipoib_cb(out)->tx.ud_only = true;
	ipoib_cb(out)->tx.flags = ipoib_cb(skb)->tx.flags | READ_ONCE(seg->link->flags);

	if (pkt->class == IPOIB_CLASS_DHCP)
		len = write_dhcp(seg, eth, pkt->len, out);
	else if (ipoib_claim_parse(&claim, pkt, eth + 1, ETH_ALEN))
		len = -EINVAL;
	else if (pkt->class == IPOIB_CLASS_ARP)
		len = write_arp(seg, &claim.arp, peer, out);
	else
		len = write_nd(seg, &claim.nd, out, room);
	if (len < 0) {
		consume_skb(out);
		ipoib_drop(seg->port, skb, tx_drop_malformed);
		return NULL;
	}

	skb_put(out, len);
	if (ipoib_cb(out)->tx.flags & IPOIB_FLAG_EXTENDED)
		put_trailer(seg, eth, claim.lladdr, out);
	consume_skb(skb);
	return out;
}

/* Rewrites it, and sends it to @peer, or else to the packet's group or to all. */
void ipoib_control_send(struct ipoib_segment *seg, struct sk_buff *skb,
			const struct ipoib_packet *pkt, struct ipoib_peer *peer)
{
	const struct in6_addr *ip = ipoib_packet_is_ip(pkt) ? &pkt->dst : NULL;

	skb = ipoib_control_to_wire(seg, skb, pkt, peer);
	if (skb && peer)
		ipoib_send_to_peer(peer, skb, pkt);
	else if (skb)
		ipoib_send_to_group(seg->link, ipoib_group_for(seg, skb, ip), skb, pkt);
}
