// SPDX-License-Identifier: GPL-2.0
/* Receive: from an IPoIB message to an Ethernet frame. */
#include <linux/tcp.h>

#include "core/recv.h"
#include "core/sender.h"
#include "eth/frame.h"
#include "eth/gateway.h"

#define FRAME_HLEN	(IPOIB_ENCAP_LEN + sizeof(struct ipoib_ext_frame))
#define CHECK_LEN	128

/* A bridge would drop it without a word. */
static noinline void too_big_for_guest(struct ipoib_segment *seg, struct sk_buff *skb,
				       unsigned int mtu)
{
	bool multicast = is_multicast_ether_addr(skb->data);
	struct sk_buff_head fragments;
	struct ipoib_packet pkt;
	struct sk_buff *error;

	ipoib_frame_parse(&pkt, skb);
	if (!ipoib_may_fragment(skb, &pkt, multicast)) {
		/* The host itself may want it, and nobody expects an answer. */
		if (multicast) {
			ipoib_deliver(seg, skb);
			return;
		}
		error = ipoib_too_big_error(seg, skb, &pkt, mtu);
		if (error)
			ipoib_tx_resend(seg, error);
		ipoib_drop(seg->port, skb, rx_drop_too_big);
	} else if ((skb->ip_summed == CHECKSUM_PARTIAL && skb_checksum_help(skb)) ||
		   ipoib_fragment(skb, &pkt, mtu, &fragments)) {
		ipoib_drop(seg->port, skb, rx_drop_too_big);
	} else {
		ipoib_count(seg->port, rx_fragmented);
		consume_skb(skb);
		while ((skb = __skb_dequeue(&fragments)))
			ipoib_deliver(seg, skb);
	}
}

static void count(struct ipoib_port *port, const struct sk_buff *skb)
{
	ipoib_count_add(port, rx_bytes, skb->len);
	if (is_multicast_ether_addr(skb->data))
		ipoib_count(port, rx_multicast);
}

static void accept_frame(struct ipoib_segment *seg, struct sk_buff *skb,
			 const struct ipoib_packet *pkt)
{
	struct ipoib_port *port = seg->port;
	unsigned int mtu = READ_ONCE(port->dev->mtu);

	count(port, skb);
	if (unlikely(pkt->len > mtu) && !skb_is_gso(skb) && ipoib_setting(seg->eth, promiscuous) &&
	    !ether_addr_equal(skb->data, port->dev->dev_addr))
		too_big_for_guest(seg, skb, mtu);
	else
		ipoib_deliver(seg, skb);
}

/* Returns who has the packet's source address, if that is behind @peer. */
static struct ipoib_station *learn_source(struct ipoib_peer *peer, const struct ipoib_packet *pkt,
					  struct ipoib_station *sender)
{
	struct ipoib_binding *binding = ipoib_binding_find(ipoib_peer_segment(peer), &pkt->src);
	struct ipoib_station *owner = binding ? rcu_dereference(binding->owner) : NULL;
	bool behind = owner && rcu_access_pointer(owner->peer) == peer;

	if (likely(behind && (owner == sender || !READ_ONCE(owner->derived)))) {
		ipoib_touch(&binding->seen);
		return owner;
	}
	if ((!binding || behind) && pkt->first_hop && !ipoib_peer_is_contending(peer))
		ipoib_binding_learn(ipoib_peer_segment(peer), &pkt->src, sender, IPOIB_SAW_DATA,
				    IPOIB_ROLE_UNKNOWN);
	return sender;
}

static void rx_data(struct ipoib_segment *seg, struct sk_buff *skb, const struct ipoib_packet *pkt)
{
	const u8 *source = seg->eth->agent_mac;
	bool ip = ipoib_packet_is_ip(pkt);
	struct ipoib_peer *peer;
	bool anonymous = false;
	struct ethhdr *eth;

	peer = ipoib_sender(seg->link, skb, &anonymous);
	if (!peer && !anonymous)
		return;
	if (peer && !ipoib_cb(skb)->rx.multicast)
		ipoib_sender_note_transport(peer, &ipoib_cb(skb)->rx);
	if (peer && ip)
		source = learn_source(peer, pkt, ipoib_peer_station(peer))->mac;
	else if (peer)
		source = ipoib_peer_station(peer)->mac;

	eth = skb_push(skb, ETH_HLEN - IPOIB_ENCAP_LEN);
	eth->h_proto = pkt->proto;
	ether_addr_copy(eth->h_source, source);
	ipoib_restore_dest(seg, ip ? &pkt->dst : NULL, ipoib_cb(skb)->rx.multicast, eth->h_dest);
	if (unlikely(skb->len > ETH_HLEN + pkt->len) && pskb_trim(skb, ETH_HLEN + pkt->len))
		ipoib_drop(seg->port, skb, rx_drop_no_memory);
	else
		accept_frame(seg, skb, pkt);
}

static void rx_control(struct ipoib_segment *seg, struct sk_buff *skb,
		       const struct ipoib_packet *pkt)
{
	struct ipoib_control ctl;
	struct ipoib_peer *peer;
	bool cm;

	if (skb_linearize(skb)) {
		ipoib_drop(seg->port, skb, rx_drop_no_memory);
		return;
	}
	if (ipoib_control_parse(&ctl, seg, skb, pkt)) {
		ipoib_drop(seg->port, skb, rx_drop_malformed);
		return;
	}

	peer = ctl.hw ? ipoib_sender_named(seg->link, skb, &ctl.addr) :
			ipoib_sender(seg->link, skb, NULL);
	if (!peer)
		return;
	cm = ctl.hw ? ctl.hw->flags & IPOIB_HWADDR_RC : READ_ONCE(peer->cm);
	ipoib_peer_set_abilities(peer, cm, ctl.trailer);
	ipoib_peer_set_ip(peer, &ctl.ip);
	if (ctl.hw)
		WRITE_ONCE(peer->introduced, true);

	if (!ctl.trailer && ipoib_peer_hold(peer, skb))
		return;

	skb = ipoib_control_from_wire(&ctl, peer, skb);
	if (skb) {
		count(seg->port, skb);
		ipoib_deliver(seg, skb);
	}
}

/* @hdr_len is that of a frame that is to be segmented. Returns false if it does not add up. */
static bool apply_offloads(struct ipoib_port *port, struct sk_buff *skb,
			   const struct ipoib_ext_frame *frame, unsigned int hdr_len)
{
	unsigned int start = ntohs(frame->csum_start), offset = ntohs(frame->csum_offset);
	struct skb_shared_info *info;
	int mss;

	if (!(frame->flags & IPOIB_FRAME_CSUM))
		return true;
	if (!pskb_may_pull(skb, max(hdr_len, start + offset + 2)) ||
	    !skb_partial_csum_set(skb, start, offset))
		return false;
	if (!hdr_len)
		return true;

	/* Whoever cuts it up later keeps to our MTU, whatever the sender's was. */
	mss = READ_ONCE(port->dev->mtu) + ETH_HLEN - hdr_len;
	info = skb_shinfo(skb);
	info->gso_size = min_t(int, ntohs(frame->gso_size), max(mss, IPOIB_GSO_MIN_SIZE));
	info->gso_segs = DIV_ROUND_UP(skb->len - hdr_len, info->gso_size);
	info->gso_type = SKB_GSO_DODGY |
			 (frame->gso_type == IPOIB_GSO_TCPV4 ? SKB_GSO_TCPV4 : SKB_GSO_TCPV6);
	if (tcp_hdr(skb)->cwr)
		info->gso_type |= SKB_GSO_TCP_ECN;
	ipoib_count(port, rx_offloaded);
	return true;
}

static struct ipoib_peer *identify_extended(struct ipoib_segment *seg, struct sk_buff *skb)
{
	struct ipoib_peer *peer = ipoib_sender(seg->link, skb, NULL);

	if (peer && unlikely(!READ_ONCE(peer->extended)))
		ipoib_peer_set_abilities(peer, READ_ONCE(peer->cm), true);
	return peer;
}

/* Most frames need one look-up: the source address leads to the MAC, and that to the peer. */
static bool is_from_known_source(struct ipoib_segment *seg, const struct ipoib_rx_cb *rx,
				 const struct ipoib_packet *pkt, const u8 *mac)
{
	struct ipoib_binding *binding;
	struct ipoib_station *owner;
	struct ipoib_peer *peer;

	/* A LID is news that ipoib_sender() must record. */
	if (!rx->has_gid || rx->lid || !ipoib_packet_is_ip(pkt))
		return false;

	binding = ipoib_binding_find(seg, &pkt->src);
	owner = binding ? rcu_dereference(binding->owner) : NULL;
	peer = owner ? rcu_dereference(owner->peer) : NULL;
	if (!peer || !ipoib_addr_equal(&peer->addr, &rx->from) || !READ_ONCE(peer->extended) ||
	    !ether_addr_equal_unaligned(mac, owner->mac) ||
	    ether_addr_equal_unaligned(mac, seg->port->dev->dev_addr))
		return false;

	ipoib_touch(&binding->seen);
	ipoib_touch(&owner->seen);
	ipoib_peer_heard(peer);
	return true;
}

/* Returns false if @skb has been dropped or put aside. */
static bool learn_frame_source(struct ipoib_segment *seg, struct sk_buff *skb,
			       const struct ipoib_packet *pkt, const u8 *mac)
{
	struct ipoib_peer *peer = identify_extended(seg, skb);
	struct ipoib_station *sender;

	if (!peer)
		return false;

	sender = ipoib_station_remote(seg, mac, peer, false);
	if (IS_ERR(sender)) {
		ipoib_drop(seg->port, skb, rx_drop_local_source);
		return false;
	}
	if (sender && ipoib_packet_is_ip(pkt))
		learn_source(peer, pkt, sender);
	return true;
}

static void rx_frame(struct ipoib_segment *seg, struct sk_buff *skb)
{
	unsigned int len = skb->len - IPOIB_ENCAP_LEN, avail = min_t(unsigned int, len, CHECK_LEN);
	u8 copy[CHECK_LEN] __aligned(4);
	struct ipoib_port *port = seg->port;
	struct ipoib_ext_frame frame;
	struct ipoib_packet pkt;
	struct ethhdr *eth;
	int hdr_len;

	hdr_len = ipoib_ext_check_frame(skb_header_pointer(skb, IPOIB_ENCAP_LEN, avail, copy),
					avail, len);
	if (hdr_len < 0) {
		ipoib_stats_drop(port, skb, hdr_len == -EBADMSG ? IPOIB_C_rx_drop_bad_offload :
								  IPOIB_C_rx_drop_malformed);
		return;
	}

	/* Every message has its first bytes in the linear area. */
	memcpy(&frame, skb->data + IPOIB_ENCAP_LEN, sizeof(frame));
	eth = (void *)skb->data + FRAME_HLEN;
	if (ipoib_packet_parse(&pkt, skb, FRAME_HLEN + ETH_HLEN, eth->h_proto)) {
		ipoib_drop(port, skb, rx_drop_malformed);
		return;
	}
	if (unlikely(skb->len != FRAME_HLEN + ETH_HLEN + pkt.len)) {
		/* The sender cuts off padding, and fragments would take it for payload. */
		ipoib_drop(port, skb, rx_drop_malformed);
		return;
	}
	if (!seg->vid && eth_type_vlan(pkt.proto)) {
		ipoib_drop(port, skb, rx_drop_unsupported);
		return;
	}

	if (!is_from_known_source(seg, &ipoib_cb(skb)->rx, &pkt, eth->h_source) &&
	    !learn_frame_source(seg, skb, &pkt, eth->h_source))
		return;

	__skb_pull(skb, FRAME_HLEN);
	if (frame.flags & IPOIB_FRAME_BY_IP)
		ipoib_restore_dest(seg, ipoib_packet_is_ip(&pkt) ? &pkt.dst : NULL, false,
				   eth->h_dest);

	/* The adapter's verdict was not about what is inside. */
	skb->ip_summed = CHECKSUM_NONE;
	if (!apply_offloads(port, skb, &frame, hdr_len)) {
		ipoib_drop(port, skb, rx_drop_bad_offload);
		return;
	}
	ipoib_count(port, rx_extended);
	accept_frame(seg, skb, &pkt);
}

static void rx_move(struct ipoib_segment *seg, struct sk_buff *skb)
{
	const struct ipoib_ext_move *move;
	struct ipoib_peer *peer;
	int nr_ips;

	if (skb_linearize(skb)) {
		ipoib_drop(seg->port, skb, rx_drop_no_memory);
		return;
	}
	move = (void *)skb->data + IPOIB_ENCAP_LEN;
	nr_ips = ipoib_ext_check_move(move, skb->len - IPOIB_ENCAP_LEN);
	if (nr_ips < 0) {
		ipoib_drop(seg->port, skb, rx_drop_malformed);
		return;
	}

	peer = identify_extended(seg, skb);
	if (!peer)
		return;
	if (move->hdr.kind == IPOIB_EXT_CLAIM)
		ipoib_migrate_claimed(peer, move->mac);
	else
		ipoib_migrate_handed_over(seg, move, nr_ips);
	consume_skb(skb);
}

static void rx_extended(struct ipoib_segment *seg, struct sk_buff *skb)
{
	int kind = ipoib_message_kind(skb);

	/* A piece gets here only from inside another. */
	if (kind == -EINVAL || kind == IPOIB_EXT_PIECE)
		ipoib_drop(seg->port, skb, rx_drop_malformed);
	else if (kind < 0 || !ipoib_setting(seg->link->iface, extension))
		ipoib_drop(seg->port, skb, rx_drop_unsupported);
	else if (kind == IPOIB_EXT_FRAME)
		rx_frame(seg, skb);
	else
		rx_move(seg, skb);
}

static void rx_standard(struct ipoib_segment *seg, struct sk_buff *skb)
{
	__be16 type = ipoib_message_type(skb);
	struct ipoib_packet pkt;

	if (ipoib_packet_parse(&pkt, skb, IPOIB_ENCAP_LEN, type))
		ipoib_drop(seg->port, skb, rx_drop_malformed);
	else if (unlikely(ipoib_packet_is_control(&pkt)))
		rx_control(seg, skb, &pkt);
	else if (unlikely(!eth_proto_is_802_3(type) || eth_type_vlan(type)))
		/* A tag would carry the packet into another partition. */
		ipoib_drop(seg->port, skb, rx_drop_unsupported);
	else
		rx_data(seg, skb, &pkt);
}

void ipoib_rx(struct ipoib_link *link, struct sk_buff *skb)
{
	if (ipoib_message_type(skb) == htons(IPOIB_EXT_ETHERTYPE))
		rx_extended(ipoib_segment(link), skb);
	else
		rx_standard(ipoib_segment(link), skb);
}
