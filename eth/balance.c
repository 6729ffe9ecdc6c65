// SPDX-License-Identifier: GPL-2.0
/*
 * The packet paths of a port in a balance-tlb or balance-alb bond.
 *
 * Such a bond sends through all of its ports. Its primary port has the bond's MAC, and takes the
 * broadcasts and all that is for guests. A secondary port has a MAC of its own, which the bond
 * writes over the source of each frame that leaves by it. In balance-alb, the bond also names
 * that MAC in some ARP replies, so that the port gets a part of the host's IPv4.
 *
 * So the primary port is the gateway for all of them, and a secondary port only carries data.
 */
#include <linux/if_arp.h>

#include "eth/gateway/gateway.h"
#include "eth/host.h"
#include "eth/vlan.h"

/* The next segment of the same VLAN on another port of the bond, if its link is up. */
static struct ipoib_segment *next_sibling(const struct ipoib_segment *seg, struct list_head **iter)
{
	struct net_device *own = seg->port->dev, *bond = netdev_master_upper_dev_get_rcu(own), *dev;
	struct ipoib_segment *sibling;

	if (!bond)
		return NULL;
	*iter = *iter ?: &bond->adj_list.lower;
	while ((dev = netdev_next_lower_dev_rcu(bond, iter))) {
		if (dev == own || dev->netdev_ops != own->netdev_ops)
			continue;
		sibling = ipoib_segment_find(netdev_priv(dev), seg->vid);
		if (sibling && ipoib_link_is_up(sibling->link))
			return sibling;
	}
	return NULL;
}

bool ipoib_is_sibling(const struct ipoib_segment *seg, const struct ipoib_addr *addr)
{
	struct list_head *iter = NULL;
	struct ipoib_segment *sibling;

	while ((sibling = next_sibling(seg, &iter)))
		if (ipoib_addr_equal(addr, &sibling->link->local.addr))
			return true;
	return false;
}

static struct ipoib_segment *find_primary(const struct ipoib_segment *seg)
{
	struct list_head *iter = NULL;
	struct ipoib_segment *sibling;

	while ((sibling = next_sibling(seg, &iter)))
		if (!READ_ONCE(sibling->eth->standby))
			break;
	return sibling;
}

/*
 * A switch has one MAC table for all of its ports, but each of ours learns only from what it
 * receives. The answers to its frames may all come to another port, so it learns from that.
 */
static void learn_from_siblings(struct ipoib_segment *seg, const u8 *mac, u16 vlan)
{
	struct ipoib_station *own = ipoib_station_find(seg, mac, vlan), *model;
	struct list_head *iter = NULL;
	struct ipoib_segment *sibling;
	struct ipoib_peer *peer;

	/* The MAC that we gave a peer never moves. */
	if (own && READ_ONCE(own->synthetic))
		return;

	while ((sibling = next_sibling(seg, &iter))) {
		model = ipoib_station_find(sibling, mac, vlan);
		peer = ipoib_station_peer(model);
		if (!peer || !(READ_ONCE(model->heard) || READ_ONCE(model->synthetic)) ||
		    (own && !time_after(READ_ONCE(model->seen), READ_ONCE(own->seen))))
			continue;

		peer = ipoib_peer_copy(seg->link, peer);
		if (!peer || READ_ONCE(model->synthetic))
			return;
		own = ipoib_station_remote(seg, mac, vlan, peer);
		/* Otherwise two ports could keep each other's entries alive. */
		if (!IS_ERR_OR_NULL(own))
			WRITE_ONCE(own->seen, READ_ONCE(model->seen));
		return;
	}
}

/* Whether balance-alb tells one neighbour to send to this port what is for the host. */
static bool draws_traffic(struct ipoib_segment *seg, struct ipoib_segment *primary,
			  const struct sk_buff *skb, const struct ipoib_packet *pkt,
			  const struct ipoib_claim *claim)
{
	return pkt->class == IPOIB_CLASS_ARP && claim->arp.op == ARPOP_REPLY &&
	       ipoib_is_port_mac(seg, claim->arp.sender_mac) && !ipoib_is_bridged(skb) &&
	       !ether_addr_equal(skb->data, primary->eth->agent_mac) &&
	       ipoib_host_device(seg, ipoib_frame_vlan(skb), &claim->ip);
}

/* The source MAC that the frame had before the bond replaced it, as far as we can tell. */
static const u8 *former_source(struct ipoib_segment *primary, const struct sk_buff *skb,
			       const struct ipoib_packet *pkt, const struct ipoib_claim *claim)
{
	struct ipoib_station *station = NULL;
	u16 vlan = ipoib_frame_vlan(skb);

	if (claim->lladdr)
		station = ipoib_station_find(primary, claim->lladdr, vlan);
	else if (!vlan)
		station = ipoib_binding_owner(primary, &pkt->src);
	return ipoib_station_is_here(station) ? station->mac : primary->port->dev->dev_addr;
}

/* Returns the segment that is to send the frame of a secondary port, or NULL if it is dropped. */
static struct ipoib_segment *choose_port(struct ipoib_segment *seg, struct ipoib_segment *primary,
					 struct sk_buff *skb, const struct ipoib_packet *pkt)
{
	struct ipoib_claim claim;
	const u8 *source;
	bool claims;

	if (skb_unclone(skb, GFP_ATOMIC)) {
		ipoib_drop(seg->port, skb, tx_drop_no_memory);
		return NULL;
	}
	claims = !ipoib_claim_parse(&claim, pkt, skb->data + ETH_HLEN, ETH_ALEN);
	if (claims && draws_traffic(seg, primary, skb, pkt, &claim)) {
		ipoib_cb(skb)->tx.flags |= IPOIB_FLAG_BALANCED;
		return seg;
	}

	/* Taken for the host's, a guest's claim would escape the rules about guests. */
	source = former_source(primary, skb, pkt, &claim);
	if (claims && ipoib_is_bridged(skb) && ipoib_is_uplink_mac(primary->eth, source)) {
		ipoib_drop(seg->port, skb, tx_drop_not_owner);
		return NULL;
	}

	ether_addr_copy(skb_eth_hdr(skb)->h_source, source);
	if (claims && pkt->class == IPOIB_CLASS_ARP && ipoib_is_port_mac(seg, claim.lladdr)) {
		memcpy(claim.arp.sender_mac, source, ETH_ALEN);
		ipoib_arp_write_eth(skb->data + ETH_HLEN, &claim.arp);
	}
	skb->dev = primary->port->dev;
	ipoib_cb(skb)->tx.in_xmit = false;
	return primary;
}

/*
 * Takes a parsed frame from the bond. Returns the segment that is to learn from it and to send
 * it, or NULL if it has been dropped.
 */
struct ipoib_segment *ipoib_balance(struct ipoib_segment *seg, struct sk_buff *skb,
				    const struct ipoib_packet *pkt)
{
	struct ipoib_segment *primary = ipoib_is_secondary(seg->eth) ? find_primary(seg) : NULL;

	if (primary && pkt->class == IPOIB_CLASS_DATA)
		ipoib_cb(skb)->tx.flags |= IPOIB_FLAG_BALANCED;
	else if (primary && pkt->class != IPOIB_CLASS_OTHER)
		seg = choose_port(seg, primary, skb, pkt);

	if (seg && !is_multicast_ether_addr(skb->data))
		learn_from_siblings(seg, skb->data, ipoib_frame_vlan(skb));
	return seg;
}
