// SPDX-License-Identifier: GPL-2.0
/*
 * Gives ARP, ND and DHCP their IPoIB form. The result is always a new buffer,
 * so nothing that a guest put after its packet can pass for our trailer. Each
 * function takes the frame, and returns NULL if it has dropped it.
 */
#include <linux/if_arp.h>
#include <net/ndisc.h>

#include "core/send.h"
#include "eth/frame.h"
#include "eth/gateway/private.h"
#include "eth/switch/switch.h"
#include "wire/dhcp.h"

static struct sk_buff *begin(struct ipoib_segment *seg, struct sk_buff *skb, unsigned int room)
{
	struct sk_buff *out;

	out = ipoib_frame_alloc(seg, ETH_HLEN + room + IPOIB_TRAILER_LEN);
	if (!out) {
		consume_skb(skb);
		return NULL;
	}
	skb_put_data(out, skb->data, ETH_HLEN);
	ipoib_cb(out)->tx.ud_only = true;
	ipoib_cb(out)->tx.flags = ipoib_cb(skb)->tx.flags | READ_ONCE(seg->link->flags);
	return out;
}

/* The rewriter has put @len bytes after the Ethernet header of @out, or has failed. */
static struct sk_buff *finish(struct ipoib_segment *seg, struct sk_buff *skb, struct sk_buff *out,
			      int len, const u8 *claimed)
{
	const struct ethhdr *eth = skb_eth_hdr(skb);
	u8 flags = ipoib_cb(out)->tx.flags;
	static const u8 unknown[ETH_ALEN];
	struct ipoib_station *dest;

	if (len < 0) {
		consume_skb(out);
		ipoib_drop(seg->port, skb, tx_drop_malformed);
		return NULL;
	}
	skb_put(out, len);

	if (flags & IPOIB_FLAG_EXTENDED) {
		dest = ipoib_station_find(seg, eth->h_dest, 0);
		if (!claimed || claimed[0] & 1 || ether_addr_equal_unaligned(claimed, unknown))
			claimed = eth->h_source;
		ipoib_ext_trailer_write(skb_put(out, IPOIB_TRAILER_LEN), eth->h_source,
					dest && !READ_ONCE(dest->derived) ? dest->mac : unknown,
					claimed, flags);
	}
	consume_skb(skb);
	return out;
}

static void own_hwaddr(const struct ipoib_segment *seg, struct ipoib_hwaddr *hw)
{
	ipoib_addr_to_wire(hw, &seg->link->local.addr, ipoib_setting(seg->link->iface, connected));
}

static struct sk_buff *arp_to_wire(struct ipoib_segment *seg, struct sk_buff *skb, unsigned int len,
				   const struct ipoib_peer *peer)
{
	struct sk_buff *out = begin(seg, skb, IPOIB_ARP_WIRE_LEN);
	struct ipoib_arp arp;

	if (!out)
		return NULL;
	if (ipoib_arp_parse_eth(&arp, skb->data + ETH_HLEN, len))
		return finish(seg, skb, out, -EINVAL, NULL);

	own_hwaddr(seg, &arp.sender_hw);
	memset(&arp.target_hw, 0, sizeof(arp.target_hw));
	if (arp.op == ARPOP_REPLY && arp.sender_ip == arp.target_ip)
		arp.target_hw = arp.sender_hw;
	else if (arp.op == ARPOP_REPLY && peer)
		ipoib_addr_to_wire(&arp.target_hw, &peer->addr,
				   ipoib_peer_has(peer, IPOIB_PEER_ACCEPTS_CONNS));

	ipoib_arp_write_wire(skb_tail_pointer(out), &arp);
	return finish(seg, skb, out, IPOIB_ARP_WIRE_LEN, arp.sender_mac);
}

/* A Redirect names a third party. If we do not know it, the option is left out. */
static const void *redirect_target(struct ipoib_segment *seg, const u8 *mac,
				   struct ipoib_hwaddr *hw)
{
	struct ipoib_station *station = ipoib_station_find(seg, mac, 0);
	struct ipoib_peer *peer = ipoib_station_peer(station);

	if (peer)
		ipoib_addr_to_wire(hw, &peer->addr,
				   ipoib_peer_has(peer, IPOIB_PEER_ACCEPTS_CONNS));
	else if (ipoib_station_is_here(station))
		own_hwaddr(seg, hw);
	else
		return NULL;
	return hw;
}

static struct sk_buff *nd_to_wire(struct ipoib_segment *seg, struct sk_buff *skb, unsigned int len)
{
	struct sk_buff *out = begin(seg, skb, len + IPOIB_ND_GROWTH);
	struct ipoib_hwaddr own, third;
	const void *target = &own;
	struct ipoib_nd nd;
	int result;

	if (!out)
		return NULL;
	if (ipoib_nd_parse(&nd, skb->data + ETH_HLEN, len, ETH_ALEN))
		return finish(seg, skb, out, -EINVAL, NULL);

	own_hwaddr(seg, &own);
	if (nd.type == NDISC_REDIRECT && nd.target_addr)
		target = redirect_target(seg, nd.target_addr, &third);

	result = ipoib_nd_rewrite(skb_tail_pointer(out), len + IPOIB_ND_GROWTH, &nd, &own, target);
	return finish(seg, skb, out, result,
		      nd.type == NDISC_NEIGHBOUR_ADVERTISEMENT ? nd.target_addr : nd.source_addr);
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

static struct sk_buff *dhcp_to_wire(struct ipoib_segment *seg, struct sk_buff *skb,
				    unsigned int len)
{
	struct sk_buff *out = begin(seg, skb, len + IPOIB_DHCP_GROWTH);
	struct ipoib_dhcp_msg msg = { .len = len, .now = ktime_get_seconds() };
	int result;

	if (!out)
		return NULL;

	msg.pkt = skb->data + ETH_HLEN;
	msg.sender_mac = skb_eth_hdr(skb)->h_source;
	spin_lock(&seg->lock);
	result = ipoib_dhcp_to_wire(seg->gw->dhcp, &msg, skb_tail_pointer(out),
				    len + IPOIB_DHCP_GROWTH);
	spin_unlock(&seg->lock);

	if (msg.lease)
		note_lease(seg, msg.sender_mac, msg.lease);
	if (msg.broadcast) {
		eth_broadcast_addr(skb_eth_hdr(out)->h_dest);
		ipoib_cb(out)->tx.flags |= IPOIB_FLAG_COPY;
	}
	return finish(seg, skb, out, result, NULL);
}

struct sk_buff *ipoib_control_to_wire(struct ipoib_segment *seg, struct sk_buff *skb,
				      const struct ipoib_packet *pkt, const struct ipoib_peer *peer)
{
	if (pkt->class == IPOIB_CLASS_ARP)
		return arp_to_wire(seg, skb, pkt->len, peer);
	if (pkt->class == IPOIB_CLASS_ND)
		return nd_to_wire(seg, skb, pkt->len);
	return dhcp_to_wire(seg, skb, pkt->len);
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
