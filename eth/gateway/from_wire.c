// SPDX-License-Identifier: GPL-2.0
/* Gives standard packets their Ethernet form: a destination MAC, and ARP, ND and DHCP whole. */
#include <linux/if_arp.h>
#include <net/ndisc.h>

#include "eth/gateway/private.h"
#include "wire/compose.h"
#include "wire/dhcp.h"

/* A bond's secondary port gets only what is for the host, and must give that its own MAC. */
static bool restores(const struct ipoib_segment *seg)
{
	return ipoib_setting(seg->eth, restore) && !ipoib_is_secondary(seg->eth);
}

/* The destination MAC of @pkt, which need not be IP. Returns false if it must be dropped. */
bool ipoib_restore_dest(struct ipoib_segment *seg, const struct ipoib_peer *from,
			const struct ipoib_packet *pkt, bool multicast, u8 *dest)
{
	const struct in6_addr *ip = ipoib_packet_is_ip(pkt) ? &pkt->dst : NULL;
	struct ipoib_delivery to = {};

	if (ip && ipoib_ip_is_group(ip)) {
		ipoib_ip_group_mac(dest, ip);
		return true;
	}
	if (multicast) {
		eth_broadcast_addr(dest);
		return true;
	}

	if (ip && restores(seg))
		to = ipoib_delivery_of(seg, &pkt->src, ip, from);
	if (unlikely(to.search) && ipoib_has_standard_peers(seg))
		ipoib_agent_ask_guests(seg, ip);
	if (unlikely(to.router) && ipoib_has_standard_peers(seg))
		ipoib_agent_ask_guests(seg, to.router);
	if (to.barred && to.router)
		ipoib_agent_ask_fabric(seg, to.router);
	if (unlikely(to.unknown) && ipoib_ip_is_host(ip)) {
		ipoib_count(seg->port, rx_unknown_address);
		if (!to.on_link)
			ipoib_incident_unknown(seg->eth, seg->vid, ip);
	}
	ipoib_station_note_addressed(to.guest);
	ether_addr_copy(dest, to.guest ? to.guest->mac : seg->port->dev->dev_addr);
	return !to.barred;
}

/* Returns 0 or -EINVAL. */
int ipoib_control_parse(struct ipoib_control *ctl, const struct ipoib_segment *seg,
			const struct sk_buff *skb, const struct ipoib_packet *pkt)
{
	unsigned int len = pkt->len, avail = skb->len - IPOIB_ENCAP_LEN;
	const struct ipoib_rx_cb *rx = &ipoib_cb(skb)->rx;

	*ctl = (struct ipoib_control){ .pkt = pkt, .data = skb->data + IPOIB_ENCAP_LEN };
	if (ipoib_packet_has_claim(pkt) &&
	    ipoib_claim_parse(&ctl->claim, pkt, ctl->data, IPOIB_HWADDR_LEN))
		return -EINVAL;
	ctl->hw = ctl->claim.lladdr;

	if (pkt->class == IPOIB_CLASS_ARP) {
		len = IPOIB_ARP_WIRE_LEN;
	} else if (ctl->hw && ctl->claim.nd.type != NDISC_NEIGHBOUR_ADVERTISEMENT) {
		/* dnsmasq leaves out the option's padding. The completion knows the source. */
		if (!ipoib_addr_from_wire(&ctl->addr, ctl->hw) || !ipoib_rx_is_from(rx, &ctl->addr))
			ctl->hw = NULL;
	}

	if (ctl->hw && (!ipoib_addr_from_wire(&ctl->addr, ctl->hw) ||
			ipoib_addr_equal(&ctl->addr, &seg->link->local.addr)))
		return -EINVAL;
	if (ipoib_link_is_extended(seg->link))
		ctl->trailer = ipoib_ext_trailer_parse(ctl->data + len, avail - len);
	if (ctl->trailer)
		ctl->flags = ctl->trailer->flags;
	return 0;
}

/* The MAC that the sender named, or where it named none, the one that we gave it. */
static struct ipoib_station *station_for(struct ipoib_peer *peer, const u8 *mac)
{
	return (mac ? ipoib_station_remote(ipoib_peer_segment(peer), mac, 0, peer) : NULL) ?:
	       ipoib_peer_station(peer);
}

/* A packet that only names a MAC does not move it, so the MAC must already be behind @peer. */
static struct ipoib_station *station_named(const struct ipoib_control *ctl,
					   struct ipoib_peer *peer)
{
	const u8 *mac = ctl->trailer->claimed;
	struct ipoib_station *station = ipoib_station_find(ipoib_peer_segment(peer), mac, 0);

	return station && rcu_access_pointer(station->peer) == peer ? station : NULL;
}

/* A request for an address that we do not know is flooded, so that a quiet guest is found. */
static void choose_dest(const struct ipoib_control *ctl, struct ipoib_peer *peer,
			const struct in6_addr *ip, bool multicast, u8 *dest)
{
	struct ipoib_segment *seg = ipoib_peer_segment(peer);
	struct ipoib_port *port = seg->port;
	struct ipoib_station *owner;

	if (ctl->trailer && !multicast) {
		memcpy(dest, ctl->trailer->dest, ETH_ALEN);
		if (is_valid_ether_addr(dest))
			return;
	}
	if (multicast || ctl->pkt->class == IPOIB_CLASS_DHCP ||
	    (ctl->pkt->class == IPOIB_CLASS_ND && ipoib_ip_is_group(ip))) {
		ipoib_restore_dest(seg, peer, ctl->pkt, multicast, dest);
		return;
	}

	owner = ipoib_binding_claimant(seg, ip);
	if (restores(seg) && owner && ipoib_station_is_local(owner))
		ether_addr_copy(dest, owner->mac);
	else if (restores(seg) && ipoib_setting(seg->eth, promiscuous))
		eth_broadcast_addr(dest);
	else
		ether_addr_copy(dest, port->dev->dev_addr);
}

static int write_arp(const struct ipoib_control *ctl, struct ethhdr *eth, const u8 *claimed)
{
	struct ipoib_arp arp = ctl->claim.arp;

	memcpy(arp.sender_mac, claimed, ETH_ALEN);
	if (arp.op == ARPOP_REQUEST)
		memset(arp.target_mac, 0, ETH_ALEN);
	else
		memcpy(arp.target_mac, arp.sender_ip == arp.target_ip ? claimed : eth->h_dest,
		       ETH_ALEN);
	ipoib_arp_write_eth(eth + 1, &arp);
	return IPOIB_ARP_ETH_LEN;
}

/* For a Redirect. Without the option, the host asks for the target itself. */
static const u8 *known_mac(struct ipoib_segment *seg, const struct in6_addr *ip)
{
	struct ipoib_station *owner = ipoib_binding_claimant(seg, ip);

	return owner ? owner->mac : NULL;
}

static int write_nd(const struct ipoib_control *ctl, struct ipoib_segment *seg, struct ethhdr *eth,
		    unsigned int room, const u8 *claimed)
{
	const struct ipoib_nd *nd = &ctl->claim.nd;
	const u8 *target = nd->type == NDISC_REDIRECT ? known_mac(seg, &nd->target) : claimed;

	return ipoib_nd_rewrite(eth + 1, room, nd, claimed, target);
}

static int write_dhcp(const struct ipoib_control *ctl, struct ipoib_segment *seg,
		      struct ethhdr *eth, unsigned int room)
{
	struct ipoib_dhcp_msg msg = {
		.pkt = ctl->data,
		.len = ctl->pkt->len,
		.now = ktime_get_seconds(),
		.sender_mac = eth->h_source,
		.sender_is_true = ctl->trailer,
	};
	int len;

	spin_lock(&seg->lock);
	len = ipoib_dhcp_from_wire(seg->gw->dhcp, &msg, eth + 1, room);
	spin_unlock(&seg->lock);

	/* Only the wire needed it broadcast; the other guests have no use for it. */
	if (len >= 0 && memchr_inv(msg.client_mac, 0, ETH_ALEN))
		memcpy(eth->h_dest, msg.client_mac, ETH_ALEN);
	return len;
}

static bool is_for_agent(const struct ipoib_segment *seg, const struct in6_addr *ip, const u8 *dest)
{
	struct in6_addr own;

	ipoib_compose_link_local(&own, seg->eth->agent_mac);
	return ether_addr_equal(dest, seg->eth->agent_mac) || ipv6_addr_equal(ip, &own) ||
	       ipoib_ip_is_nobody(ip);
}

/* Takes the message, and returns the frame to hand up, if there is one. */
struct sk_buff *ipoib_control_from_wire(const struct ipoib_control *ctl, struct ipoib_peer *peer,
					struct sk_buff *skb)
{
	const struct ipoib_ext_trailer *trailer = ctl->trailer;
	unsigned int room = ctl->pkt->len + IPOIB_DHCP_GROWTH;
	struct ipoib_station *source, *claimed;
	struct ipoib_segment *seg = ipoib_peer_segment(peer);
	struct in6_addr target;
	struct sk_buff *out;
	struct ethhdr *eth;
	int len;

	source = station_for(peer, trailer ? trailer->source : NULL);
	if (IS_ERR(source)) {
		ipoib_drop(seg->port, skb, rx_drop_local_source);
		return NULL;
	}
	claimed = trailer ? station_named(ctl, peer) ?: source : source;
	if (!ipoib_binding_claim(seg, &ctl->claim.ip, claimed, ctl->claim.role,
				 ipoib_wait_start(skb))) {
		ipoib_drop(seg->port, skb, rx_drop_overtaken);
		return NULL;
	}
	if (READ_ONCE(claimed->synthetic))
		ipoib_stamp(&ipoib_eth_peer(peer)->mac_in_use);
	/* Duplicate detection and announcements do not show what a peer takes to be on link. */
	if (!trailer && ipoib_claim_resolves(&ctl->claim))
		ipoib_onlink_note(seg, &ctl->claim.target);
	if (ctl->flags & IPOIB_FLAG_LEARN) {
		ipoib_count(seg->port, rx_copies);
		consume_skb(skb);
		return NULL;
	}

	out = __netdev_alloc_skb_ip_align(seg->port->dev, ETH_HLEN + room,
					  GFP_ATOMIC | __GFP_NOWARN);
	if (!out) {
		ipoib_drop(seg->port, skb, rx_drop_no_memory);
		return NULL;
	}
	*ipoib_cb(out) = *ipoib_cb(skb);

	target = ctl->pkt->class == IPOIB_CLASS_ARP ? ctl->claim.target : ctl->pkt->dst;
	eth = skb_put(out, ETH_HLEN);
	eth->h_proto = ctl->pkt->proto;
	ether_addr_copy(eth->h_source, source->mac);
	choose_dest(ctl, peer, &target, ipoib_cb(skb)->rx.multicast, eth->h_dest);

	if (ctl->pkt->class == IPOIB_CLASS_ARP)
		len = write_arp(ctl, eth, claimed->mac);
	else if (ctl->pkt->class == IPOIB_CLASS_ND)
		len = write_nd(ctl, seg, eth, room, claimed->mac);
	else
		len = write_dhcp(ctl, seg, eth, room);

	if (len < 0)
		ipoib_drop(seg->port, skb, rx_drop_malformed);
	else
		consume_skb(skb);

	if (len < 0 || is_for_agent(seg, &target, eth->h_dest)) {
		consume_skb(out);
		return NULL;
	}
	skb_put(out, len);
	return out;
}
