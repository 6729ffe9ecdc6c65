// SPDX-License-Identifier: GPL-2.0
/* The ways in which a frame, or a message of the driver's, goes to our own nodes. */
#include "core/mcast.h"
#include "core/send.h"
#include "eth/frame.h"
#include "eth/share.h"
#include "eth/switch/switch.h"

struct sk_buff *ipoib_message_alloc(struct ipoib_segment *seg, unsigned int len)
{
	struct sk_buff *skb = ipoib_frame_alloc(seg, ETH_HLEN + len);

	if (!skb)
		return NULL;
	((struct ethhdr *)skb_put_zero(skb, ETH_HLEN))->h_proto = htons(IPOIB_EXT_ETHERTYPE);
	ipoib_cb(skb)->tx.ud_only = true;
	ipoib_cb(skb)->tx.flags_in_encap = true;
	return skb;
}

void ipoib_message_send(struct ipoib_segment *seg, struct ipoib_peer *peer, struct sk_buff *skb)
{
	const struct ipoib_ext_hdr *hdr;
	struct ipoib_packet pkt;
	u16 which;

	if (!skb)
		return;
	hdr = (void *)skb->data + ETH_HLEN;
	which = hdr->kind == IPOIB_EXT_MOVE ? IPOIB_FLOOD_OTHER : IPOIB_FLOOD_IP;
	ipoib_frame_parse(&pkt, skb);
	if (peer)
		ipoib_send_to_peer(peer, skb, &pkt);
	else
		ipoib_send_to_group(seg->link, ipoib_face_group(seg->link, which), skb, &pkt);
}

void ipoib_notice_send(struct ipoib_segment *seg, struct ipoib_peer *peer, enum ipoib_ext_kind kind,
		       u16 value, const void *addr, size_t len)
{
	struct ipoib_ext_notice notice = { { IPOIB_EXT_VERSION, kind }, htons(value) };
	struct sk_buff *skb;

	if (!ipoib_link_is_extended(seg->link) || !ipoib_link_is_up(seg->link))
		return;
	memcpy(notice.addr, addr, len);
	skb = ipoib_message_alloc(seg, sizeof(notice));
	if (skb)
		skb_put_data(skb, &notice, sizeof(notice));
	ipoib_message_send(seg, peer, skb);
}

/* Tells @peer our GID, which a datagram need not. With @ask, it answers in kind. */
void ipoib_switch_hello(struct ipoib_peer *peer, bool ask)
{
	const union ib_gid *gid = &peer->link->local.addr.gid;

	ipoib_notice_send(ipoib_peer_segment(peer), peer, IPOIB_EXT_HELLO,
			  ask ? IPOIB_HELLO_ASK : IPOIB_HELLO_PLAIN, gid, sizeof(*gid));
}

/* Peers may still have connections to our former self, which would take seconds to fail. */
void ipoib_switch_start(struct ipoib_segment *seg)
{
	const union ib_gid *gid = &seg->link->local.addr.gid;

	if (ipoib_conns_count(seg->link))
		return;
	ipoib_datapath_enter();
	ipoib_notice_send(seg, NULL, IPOIB_EXT_HELLO, IPOIB_HELLO_STARTED, gid, sizeof(*gid));
	ipoib_datapath_exit();
}

void ipoib_switch_send(struct ipoib_peer *peer, struct sk_buff *skb, const struct ipoib_packet *pkt)
{
	struct ipoib_tx_cb *tx = &ipoib_cb(skb)->tx;

	tx->only_whole = pkt->class != IPOIB_CLASS_DATA || skb_vlan_tag_present(skb) ||
			 skb->len != ETH_HLEN + pkt->len;

	/* It may be the first that the peer hears of us, and it is not worth a connection. */
	if (unlikely(ipoib_packet_is_control(pkt)) && skb->len <= IPOIB_SPLIT_MTU) {
		tx->ud_only = true;
		tx->extended = true;
		if (!rcu_access_pointer(peer->established))
			ipoib_switch_hello(peer, false);
	}
	ipoib_send_to_peer(peer, skb, pkt);
}

/* Sends the frame to all extended nodes. */
void ipoib_switch_flood(struct ipoib_segment *seg, struct sk_buff *skb,
			const struct ipoib_packet *pkt)
{
	u16 which = IPOIB_FLOOD_OTHER;

	if (skb_vlan_tag_present(skb) || pkt->proto == htons(ETH_P_IP) ||
	    pkt->proto == htons(ETH_P_IPV6) || pkt->proto == htons(ETH_P_ARP))
		which = IPOIB_FLOOD_IP;

	ipoib_cb(skb)->tx.extended = true;
	ipoib_cb(skb)->tx.flooded = which == IPOIB_FLOOD_IP;
	ipoib_send_to_group(seg->link, ipoib_face_group(seg->link, which), skb, pkt);
}

bool ipoib_trailer_fits(const struct ipoib_segment *seg, const struct sk_buff *skb,
			const struct ipoib_packet *pkt)
{
	return !skb_is_gso(skb) && pkt->len <= ipoib_group_mtu(seg->link, IPOIB_TRAILER_LEN);
}

static struct sk_buff *add_trailer(struct ipoib_segment *seg, struct sk_buff *skb)
{
	struct sk_buff *out = skb_copy_expand(skb, 0, IPOIB_TRAILER_LEN, GFP_ATOMIC | __GFP_NOWARN);
	u8 flags = ipoib_cb(skb)->tx.flags | READ_ONCE(seg->link->flags);
	const struct ethhdr *eth = skb_eth_hdr(skb);

	if (!out || (out->ip_summed == CHECKSUM_PARTIAL && skb_checksum_help(out))) {
		consume_skb(out);
		ipoib_drop(seg->port, skb, tx_drop_no_memory);
		return NULL;
	}
	ipoib_ext_trailer_write(skb_put(out, IPOIB_TRAILER_LEN), eth->h_source, eth->h_dest,
				eth->h_source, flags);
	ipoib_cb(out)->tx.ud_only = true;

	/* Or nothing would slow its socket down. */
	if (skb->sk && skb->destructor == sock_wfree)
		skb_set_owner_w(out, skb->sk);
	consume_skb(skb);
	return out;
}

/* The group of @ip, on the share of whoever sent @skb. With no @ip, that of all nodes. */
struct ipoib_group *ipoib_group_for(struct ipoib_segment *seg, const struct sk_buff *skb,
				    const struct in6_addr *ip)
{
	struct ipoib_station *source = ipoib_station_find(seg, skb_eth_hdr(skb)->h_source, 0);

	return ipoib_group_get(seg->link, ip, ipoib_frame_holder(seg, skb, source));
}

/*
 * Sends a packet in the standard form, to the group of its address: a multicast
 * MAC has too few of its bits. A trailer tells our nodes its source MAC, or that
 * it is a copy. Where none fits, a copy has the flag in its encapsulation.
 */
void ipoib_send_to_ip_group(struct ipoib_segment *seg, struct sk_buff *skb,
			    const struct ipoib_packet *pkt)
{
	struct ipoib_tx_cb *tx = &ipoib_cb(skb)->tx;

	if (ipoib_link_is_extended(seg->link) && !tx->ud_only) {
		if (ipoib_trailer_fits(seg, skb, pkt))
			skb = add_trailer(seg, skb);
		else
			tx->flags_in_encap = !!(tx->flags & IPOIB_FLAG_COPY);
	}
	if (skb)
		ipoib_send_to_group(seg->link, ipoib_group_for(seg, skb, &pkt->dst), skb, pkt);
}

/* A standard node is in the partition, so the gateway has work to do. */
void ipoib_note_standard_peers(struct ipoib_segment *seg)
{
	if (!ipoib_link_is_extended(seg->link) || READ_ONCE(seg->standard_heard))
		return;
	ipoib_stamp(&seg->standard_heard);
	ipoib_iface_kick(&seg->eth->iface, IPOIB_ETH_NEW_GUESTS);
}
