// SPDX-License-Identifier: GPL-2.0
/* Transmit: the link header names the peer or the group. */
#include <linux/tcp.h>
#include <linux/udp.h>

#include "core/send.h"
#include "core/xmit.h"
#include "ib/ib.h"
#include "ipoib_arp.h"
#include "verbs/engine.h"

#define HLEN sizeof(struct ipoib_ib_header)

static bool is_multicast(const struct ipoib_hwaddr *hw)
{
	return hw->gid[0] == 0xff;
}

/* Finds or makes the peer. NULL if there can be none. */
struct ipoib_peer *ipoib_ib_peer_at(struct ipoib_link *link, const struct ipoib_hwaddr *hw)
{
	struct ipoib_peer *peer;
	struct ipoib_addr addr;

	if (unlikely(!ipoib_addr_from_wire(&addr, hw)))
		return NULL;
	peer = ipoib_peer_get(link, &addr);

	/* Linux may remember it for longer than we do, or have a permanent entry. */
	if (peer && unlikely(!ipoib_peer_has(peer, IPOIB_PEER_HWADDR_KNOWN))) {
		ipoib_peer_set_abilities(peer, hw->flags & IPOIB_HWADDR_RC, false);
		ipoib_peer_note(peer, IPOIB_PEER_HWADDR_KNOWN);
	}
	return peer;
}

static bool takes_trailer(const struct ipoib_link *link, const struct ipoib_packet *pkt)
{
	if (!ipoib_setting(link->iface, extension) ||
	    pkt->len > ipoib_group_mtu(link, sizeof(struct ipoib_short_trailer)))
		return false;
	return pkt->class == IPOIB_CLASS_ARP ? pkt->len == IPOIB_ARP_WIRE_LEN :
					       pkt->class == IPOIB_CLASS_ND;
}

/* Tells our own nodes what a hardware address cannot. Without memory, it goes unsaid. */
static struct sk_buff *add_trailer(struct ipoib_ib *ib, struct sk_buff *skb)
{
	u8 flags = ipoib_link_connects_to_ours(ib->link) ? IPOIB_FLAG_CONNECTED : 0;
	size_t len = sizeof(struct ipoib_short_trailer);
	struct sk_buff *out;

	if (ipoib_recent(&ib->link->announce.started, HZ) && !ipoib_conns_count(ib->link))
		flags |= IPOIB_FLAG_STARTED;

	out = skb_copy_expand(skb, 0, len, GFP_ATOMIC | __GFP_NOWARN);
	if (!out)
		return skb;
	ipoib_short_trailer_write(skb_put(out, len), flags);
	consume_skb(skb);
	return out;
}

/*
 * Parses it, and trims all that follows the packet: from a raw socket, that could pass for a
 * trailer and take a guest's MAC. Returns the counter to drop it by, or 0.
 */
static enum ipoib_counter prepare(struct sk_buff *skb, struct ipoib_packet *pkt)
{
	enum ipoib_counter why;
	__be16 type;

	if (unlikely(skb->len <= HLEN || !pskb_may_pull(skb, HLEN)))
		return IPOIB_C_tx_drop_malformed;
	type = ((const struct ipoib_ib_header *)skb->data)->encap.type;
	if (unlikely(type == htons(IPOIB_EXT_ETHERTYPE)))
		return IPOIB_C_tx_drop_unsupported;
	why = ipoib_xmit_parse(skb, pkt, HLEN, type);
	if (unlikely(why))
		return why;

	if (unlikely(pkt->broken || (skb_is_gso(skb) && pkt->class != IPOIB_CLASS_DATA)))
		return IPOIB_C_tx_drop_malformed;
	if (unlikely(pkt->class == IPOIB_CLASS_ARP))
		pkt->len = min_t(unsigned int, pkt->len, IPOIB_ARP_WIRE_LEN);
	return pskb_trim(skb, HLEN + pkt->len) ? IPOIB_C_tx_drop_no_memory : 0;
}

static void send_to_group(struct ipoib_link *link, struct sk_buff *skb,
			  const struct ipoib_packet *pkt, const struct ipoib_hwaddr *dest)
{
	struct in6_addr ip;
	bool to_all = !ipoib_ib_group_ip(&ip, dest);

	ipoib_cb(skb)->tx.to_many = true;
	ipoib_send_to_group(link, ipoib_group_get(link, to_all ? NULL : &ip, IPOIB_GROUP_HOST), skb,
			    pkt);
}

/* @peer is the one that the link header names, or NULL if nobody has looked. */
static noinline void xmit_any(struct net_device *dev, struct ipoib_peer *peer, struct sk_buff *skb)
{
	struct ipoib_ib *ib = netdev_priv(dev);
	struct ipoib_link *link = ib->link;
	const struct ipoib_hwaddr *dest;
	struct ipoib_packet pkt;
	enum ipoib_counter why;

	why = likely(ipoib_link_is_up(link)) ? prepare(skb, &pkt) : IPOIB_C_tx_drop_link_down;
	if (unlikely(why)) {
		ipoib_stats_drop(link->port, skb, why);
		return;
	}

	if (unlikely(!ipoib_packet_is_ip(&pkt) || ipoib_packet_is_control(&pkt))) {
		ipoib_cb(skb)->tx.ud_only = true;
		if (takes_trailer(link, &pkt))
			skb = add_trailer(ib, skb);
	} else if (unlikely(skb_shinfo(skb)->tx_flags & SKBTX_HW_TSTAMP)) {
		/* A connection's packets get no hardware time stamps, which PTP needs. */
		ipoib_cb(skb)->tx.ud_only = link->ud.by_engine && pkt.transport == IPPROTO_UDP &&
					    pkt.len + IPOIB_ENCAP_LEN <= link->max_datagram;
	}

	dest = (const void *)skb->data;
	if (unlikely(is_multicast(dest))) {
		send_to_group(link, skb, &pkt, dest);
		return;
	}
	if (!peer || READ_ONCE(peer->overheard) || !ipoib_peer_has(peer, IPOIB_PEER_HWADDR_KNOWN))
		peer = ipoib_ib_peer_at(link, dest);
	if (likely(peer))
		ipoib_send_to_peer(peer, skb, &pkt);
	else
		ipoib_drop(link->port, skb, tx_drop_no_path);
}

/*
 * IPPROTO_TCP or IPPROTO_UDP if @skb is one such packet with a plain IP header and nothing after
 * it, whose checksum is left for its usual place. Otherwise 0.
 */
static u8 plain_transport(const struct sk_buff *skb)
{
	const struct ipoib_ib_header *hdr = (const void *)skb->data;
	unsigned int ip_len = skb_checksum_start_offset(skb) - HLEN;
	const struct ipv6hdr *ip6 = (const void *)(hdr + 1);
	const struct iphdr *ip = (const void *)(hdr + 1);
	u8 protocol = 0;

	if (skb->ip_summed != CHECKSUM_PARTIAL || skb->encapsulation || skb_is_gso(skb) ||
	    skb_checksum_start_offset(skb) + skb->csum_offset + sizeof(__sum16) > skb_headlen(skb))
		return 0;
	if (ip_len == sizeof(*ip) && hdr->encap.type == htons(ETH_P_IP) && ip->ihl == 5 &&
	    ntohs(ip->tot_len) == skb->len - HLEN)
		protocol = ip->protocol;
	else if (ip_len == sizeof(*ip6) && hdr->encap.type == htons(ETH_P_IPV6) &&
		 ntohs(ip6->payload_len) == skb->len - HLEN - sizeof(*ip6))
		protocol = ip6->nexthdr;

	if (protocol == IPPROTO_UDP)
		return skb->csum_offset == offsetof(struct udphdr, check) ? protocol : 0;
	return protocol == IPPROTO_TCP && skb->csum_offset == offsetof(struct tcphdr, check) ?
	       protocol : 0;
}

/* Most packets that the engine takes need no parsing and no fitting, as they need none in stock. */
static void xmit(struct net_device *dev, struct sk_buff *skb)
{
	struct ipoib_link *link = ((struct ipoib_ib *)netdev_priv(dev))->link;
	struct ipoib_peer *peer = NULL;
	struct ipoib_ah *ah = NULL;
	struct ipoib_addr addr;
	u8 transport = 0;

	if (ipoib_link_is_up(link) && link->ud.by_engine &&
	    skb->len <= IPOIB_HWADDR_LEN + link->max_datagram)
		transport = plain_transport(skb);
	if (transport && ipoib_addr_from_wire(&addr, (const void *)skb->data))
		peer = ipoib_peer_find(link, &addr);
	if (peer)
		ah = ipoib_engine_shortcut(peer, transport == IPPROTO_TCP);
	if (!ah) {
		xmit_any(dev, peer, skb);
		return;
	}

	skb_dst_drop(skb);
	__skb_pull(skb, IPOIB_HWADDR_LEN);
	ipoib_engine_send(link->ud.engine, skb, ah, addr.qpn);
}

netdev_tx_t ipoib_ib_xmit(struct sk_buff *skb, struct net_device *dev)
{
	return ipoib_xmit(skb, dev, xmit);
}

netdev_features_t ipoib_ib_features(struct sk_buff *skb, struct net_device *dev,
				    netdev_features_t features)
{
	return ipoib_gso_features(skb, features,
				  skb_headlen(skb) < HLEN || is_multicast((const void *)skb->data));
}

/* A wrong guess only costs time. */
u16 ipoib_ib_select_queue(struct net_device *dev, struct sk_buff *skb,
			  IPOIB_SELECT_QUEUE_REST(sb_dev))
{
	struct ipoib_link *link = ((struct ipoib_ib *)netdev_priv(dev))->link;
	struct ipoib_peer *peer = NULL;
	unsigned int index = 0;
	struct ipoib_addr addr;

	rcu_read_lock();
	if (ipoib_link_is_up(link) && skb_headlen(skb) >= HLEN) {
		if (ipoib_conns_count(link) && ipoib_addr_from_wire(&addr, (const void *)skb->data))
			peer = ipoib_peer_find(link, &addr);
		if (link->ud.by_engine && !(peer && rcu_access_pointer(peer->established)))
			index = ipoib_engine_pick_queue(link->ud.engine, skb);
		else
			index = ipoib_send_queue(link, peer, skb);
	}
	rcu_read_unlock();
	return index < dev->real_num_tx_queues ? index : 0;
}
