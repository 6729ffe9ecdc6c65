// SPDX-License-Identifier: GPL-2.0
/* Receive: Linux gets each packet as it came. We only note who sent it. */
#include "core/recv.h"
#include "core/send.h"
#include "core/sender.h"
#include "ib/ib.h"
#include "ipoib_inet.h"
#include "verbs/engine.h"
#include "wire/claim.h"
#include "wire/compose.h"

/* Takes a standard message. */
static void hand_up(struct ipoib_port *port, struct sk_buff *skb)
{
	if (unlikely(!netif_running(port->dev))) {
		ipoib_drop(port, skb, rx_drop_link_down);
		return;
	}

	/* GRO compares whole link headers, so what the wire did not carry must not vary. */
	skb->protocol = ipoib_message_type(skb);
	memset(skb_push(skb, IPOIB_HWADDR_LEN), 0, IPOIB_HWADDR_LEN);
	skb_reset_mac_header(skb);
	__skb_pull(skb, sizeof(struct ipoib_ib_header));
	ipoib_hand_up(port, skb);
}

/* What ARP or ND says of its sender. */
struct sender {
	struct ipoib_claim claim;
	struct ipoib_hwaddr hw;
	struct ipoib_addr addr;
};

/*
 * What we cannot read is for Linux to judge, and so is a claim in our own name. The answer to
 * a unicast solicitation leaves out the hardware address, since we have that already.
 */
static bool read_claim(struct ipoib_link *link, struct sk_buff *skb, const struct ipoib_packet *pkt,
		       struct sender *sender)
{
	struct ipoib_claim *claim = &sender->claim;

	if (skb_linearize(skb) ||
	    ipoib_claim_parse(claim, pkt, skb->data + pkt->offset, IPOIB_HWADDR_LEN))
		return false;
	if (claim->lladdr)
		memcpy(&sender->hw, claim->lladdr, sizeof(sender->hw));
	else if (claim->request || !ipoib_ib_known_hwaddr(link->owner, &claim->ip, &sender->hw))
		return false;
	return ipoib_addr_from_wire(&sender->addr, &sender->hw) &&
	       !ipoib_addr_equal(&sender->addr, &link->local.addr);
}

static void believe_claim(struct ipoib_peer *peer, const struct sk_buff *skb,
			  const struct ipoib_packet *pkt, const struct sender *sender)
{
	/* Linux's copy of the flags may be older than ours. */
	if (sender->claim.lladdr) {
		ipoib_peer_set_abilities(peer, sender->hw.flags & IPOIB_HWADDR_RC, false);
		ipoib_peer_note(peer, IPOIB_PEER_HWADDR_KNOWN);
	}
	ipoib_sender_read_trailer(peer, skb, pkt);
	if (!ipv6_addr_any(&sender->claim.ip))
		ipoib_ib_peer(peer)->ip = sender->claim.ip;
}

/* ---- By verbs. The first three return false if @skb has been dropped or put aside. ---- */

static bool note_sender(struct ipoib_link *link, struct sk_buff *skb, bool data)
{
	struct ipoib_peer *peer;
	bool anonymous = false;

	if (ipoib_cb(skb)->rx.follows)
		return true;
	peer = ipoib_sender(link, skb, &anonymous);
	if (likely(peer && data))
		ipoib_sender_note_transport(peer, &ipoib_cb(skb)->rx);
	return peer || anonymous;
}

static bool note_claim(struct ipoib_link *link, struct sk_buff *skb, const struct ipoib_packet *pkt)
{
	const struct ipoib_rx_cb *rx = &ipoib_cb(skb)->rx;
	struct ipoib_peer *peer;
	struct sender sender;

	if (!read_claim(link, skb, pkt, &sender) || !ipoib_rx_is_from(rx, &sender.addr))
		return rx->multicast || note_sender(link, skb, false);

	peer = ipoib_sender_named(link, skb, &sender.addr);
	if (peer)
		believe_claim(peer, skb, pkt, &sender);
	return peer;
}

static bool note_other(struct ipoib_link *link, struct sk_buff *skb)
{
	bool multicast = ipoib_cb(skb)->rx.multicast;
	struct ipoib_packet pkt;

	ipoib_packet_parse(&pkt, skb, IPOIB_ENCAP_LEN, ipoib_message_type(skb));
	if (multicast && ipoib_packet_is_ip(&pkt) && ipoib_ip_is_group(&pkt.dst))
		skb->pkt_type = PACKET_MULTICAST;
	else if (multicast)
		skb->pkt_type = PACKET_BROADCAST;

	if (pkt.class == IPOIB_CLASS_ARP || pkt.class == IPOIB_CLASS_ND)
		return note_claim(link, skb, &pkt);
	return multicast || note_sender(link, skb, true);
}

void ipoib_ib_receive(struct ipoib_link *link, struct sk_buff *skb)
{
	__be16 type = ipoib_message_type(skb);
	bool plain = type == htons(ETH_P_IP) && !ipoib_cb(skb)->rx.multicast;
	struct ipoib_port *port = link->port;

	if (unlikely(type == htons(IPOIB_EXT_ETHERTYPE))) {
		ipoib_drop(port, skb, rx_drop_unsupported);
		return;
	}
	if (plain ? !note_sender(link, skb, true) : !note_other(link, skb))
		return;

	ipoib_count_received(port, skb);
	if (unlikely(skb->pkt_type == PACKET_MULTICAST))
		ipoib_count(port, rx_multicast);
	hand_up(port, skb);
}

/* ---- By the engine, which does not say who sent a packet. Only ARP and ND do. ---- */

static noinline void note_engine_claim(struct ipoib_ib *ib, struct sk_buff *skb)
{
	bool to_us = skb->pkt_type == PACKET_HOST;
	struct ipoib_link *link = ib->link;
	struct ipoib_packet pkt;
	struct ipoib_peer *peer;
	struct sender sender;

	ipoib_packet_parse(&pkt, skb, 0, skb->protocol);
	if (!ipoib_packet_has_claim(&pkt) || !read_claim(link, skb, &pkt, &sender))
		return;
	peer = to_us ? ipoib_peer_get(link, &sender.addr) : ipoib_peer_overhear(link, &sender.addr);
	if (!peer)
		return;
	believe_claim(peer, skb, &pkt, &sender);

	/* No LID shows that a peer has moved. If it has to ask for us, our path may be old. */
	if (to_us)
		ipoib_peer_heard(peer);
	else if (ipoib_claim_resolves(&sender.claim) &&
		 ipoib_device_has_ip(ipoib_ib_holder(ib), &sender.claim.target))
		ipoib_peer_doubt_path(peer);
}

static bool may_be_claim(const struct sk_buff *skb)
{
	if (skb->protocol != htons(ETH_P_IPV6))
		return skb->protocol == htons(ETH_P_ARP);
	return skb_headlen(skb) < sizeof(struct ipv6hdr) || ipv6_hdr(skb)->hop_limit == U8_MAX;
}

/* The rx_handler of the engine's device, after GRO. It leaves no packet to that device. */
rx_handler_result_t ipoib_ib_receive_from_engine(struct sk_buff **pskb)
{
	struct ipoib_port *port = rcu_dereference((*pskb)->dev->rx_handler_data);
	struct ipoib_ib *ib = container_of(port, struct ipoib_ib, iface.port);
	struct sk_buff *skb = skb_share_check(*pskb, GFP_ATOMIC);

	if (unlikely(!skb)) {
		ipoib_drop(port, NULL, rx_drop_no_memory);
		return RX_HANDLER_CONSUMED;
	}
	/* An interface has its link for as long as it runs. */
	if (unlikely(!netif_running(port->dev) || !ipoib_link_is_up(ib->link) ||
		     !ib->link->ud.by_engine)) {
		if (skb->protocol == htons(IPOIB_EXT_ETHERTYPE)) {
			complete(&ipoib_engine_of(skb->dev)->echo);
			consume_skb(skb);
		} else {
			ipoib_drop(port, skb, rx_drop_link_down);
		}
		return RX_HANDLER_CONSUMED;
	}

	if (unlikely(skb->protocol == htons(IPOIB_EXT_ETHERTYPE))) {
		ipoib_drop(port, skb, rx_drop_unsupported);
		return RX_HANDLER_CONSUMED;
	}
	if (unlikely(may_be_claim(skb)))
		note_engine_claim(ib, skb);

	ipoib_count_add(port, rx_ud_packets, skb_shinfo(skb)->gso_segs ?: 1);
	ipoib_count_add(port, rx_bytes, skb->len + IPOIB_ENCAP_LEN);
	if (unlikely(skb->pkt_type == PACKET_MULTICAST))
		ipoib_count(port, rx_multicast);

	/* The engine may have more queues than we do. The mapping is the queue plus 1. */
	if (unlikely(skb->queue_mapping > port->dev->real_num_rx_queues))
		skb_record_rx_queue(skb, skb_get_rx_queue(skb) % port->dev->real_num_rx_queues);
	skb->dev = port->dev;
	*pskb = skb;
	return RX_HANDLER_ANOTHER;
}

/* The error seems to come from the far end, so it also reaches a forwarded packet's sender. */
void ipoib_ib_too_big(struct ipoib_link *link, const struct sk_buff *skb,
		      const struct ipoib_packet *pkt, unsigned int mtu)
{
	static const u8 no_mac[ETH_ALEN] __aligned(2);
	const struct ipoib_macs macs = { no_mac, no_mac };
	struct ipoib_ib *ib = link->owner;
	struct ipoib_encap *encap;
	struct sk_buff *error;

	error = ipoib_too_big_frame(link->port, &ib->error_limit, &macs, skb, pkt, mtu);
	if (!error)
		return;

	encap = skb_pull(error, ETH_HLEN - IPOIB_ENCAP_LEN);
	*encap = (struct ipoib_encap){ pkt->proto };
	hand_up(link->port, error);
}
