// SPDX-License-Identifier: GPL-2.0
/* Receive: from an IPoIB message to an Ethernet frame. */
#include <linux/udp.h>
#include <net/gso.h>

#include "core/recv.h"
#include "core/sender.h"
#include "core/wait.h"
#include "eth/frame.h"
#include "eth/gateway/binding.h"
#include "eth/gateway/gateway.h"
#include "eth/switch/switch.h"

/* This soon after the first standard node is heard, reports answer the agent and not a guest. */
#define DISCOVERY_TIME	(3 * HZ)

/* An error has the frame's destination for its source, which would draw that MAC here. */
static bool may_answer_for(struct ipoib_segment *seg, const struct sk_buff *skb)
{
	struct ipoib_station *station;

	if (!ipoib_cb(skb)->rx.multicast)
		return true;
	station = ipoib_station_find(seg, skb->data, ipoib_frame_vlan(skb));
	return station && ipoib_station_is_local(station) && READ_ONCE(station->heard) &&
	       !READ_ONCE(seg->eth->standby);
}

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
		if (multicast || !may_answer_for(seg, skb)) {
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

/* Datagrams cannot be made smaller, so each gets what it would have got alone. */
static noinline void large_send_for_guest(struct ipoib_segment *seg, struct sk_buff *skb,
					  const struct ipoib_packet *pkt, unsigned int mtu)
{
	struct ipoib_cb cb = *ipoib_cb(skb);
	struct sk_buff *segments, *next;

	if (skb_checksum_start_offset(skb) - ETH_HLEN + sizeof(struct udphdr) +
	    skb_shinfo(skb)->gso_size <= mtu) {
		ipoib_deliver(seg, skb);
		return;
	}

	skb->dev = seg->port->dev;
	skb->protocol = pkt->proto;
	skb_set_network_header(skb, ETH_HLEN);
	segments = __skb_gso_segment(skb, 0, false);
	if (IS_ERR_OR_NULL(segments)) {
		ipoib_drop(seg->port, skb, rx_drop_too_big);
		return;
	}
	consume_skb(skb);

	skb_list_walk_safe(segments, skb, next) {
		skb_mark_not_on_list(skb);
		*ipoib_cb(skb) = cb;
		if (skb->len > ETH_HLEN + mtu)
			too_big_for_guest(seg, skb, mtu);
		else
			ipoib_deliver(seg, skb);
	}
}

static void count(struct ipoib_port *port, const struct sk_buff *skb)
{
	ipoib_count_received(port, skb);
	if (is_multicast_ether_addr(skb->data))
		ipoib_count(port, rx_multicast);
}

static void discard_copy(struct ipoib_segment *seg, struct sk_buff *skb)
{
	ipoib_count(seg->port, rx_copies);
	consume_skb(skb);
}

/* Neither port of a bond may learn from the other, or each would lose its guests to it. */
static bool is_from_partner(const struct ipoib_segment *seg, const struct sk_buff *skb)
{
	const struct ipoib_rx_cb *rx = &ipoib_cb(skb)->rx;

	return unlikely(rx->multicast) &&
	       (ipoib_addr_equal(&rx->from, &seg->bond_partner) ||
		(READ_ONCE(seg->eth->balanced) && ipoib_is_sibling(seg, &rx->from)));
}

/* @peer has sent a trailer or a message with these @flags. */
static void note_extended(struct ipoib_peer *peer, u8 flags)
{
	ipoib_peer_set_abilities(peer, flags & IPOIB_FLAG_CONNECTED, true);
	ipoib_peer_note(peer, IPOIB_PEER_HWADDR_KNOWN);
}

static bool host_takes_any_size(const struct ipoib_segment *seg, const struct sk_buff *skb)
{
	const struct net_device *dev = seg->port->dev;

	return dev->features & NETIF_F_GRO_HW &&
	       (!ipoib_setting(seg->eth, promiscuous) ||
		ether_addr_equal(skb->data, dev->dev_addr));
}

static void accept_frame(struct ipoib_segment *seg, struct sk_buff *skb,
			 const struct ipoib_packet *pkt)
{
	struct ipoib_port *port = seg->port;
	unsigned int mtu = READ_ONCE(port->dev->mtu);

	count(port, skb);
	/* The MTU may or may not count an inner tag, so that is for the bridge to judge. */
	if (likely(pkt->len <= mtu) || (skb_is_gso(skb) && skb_is_gso_tcp(skb)) ||
	    eth_type_vlan(pkt->proto) || host_takes_any_size(seg, skb))
		ipoib_deliver(seg, skb);
	else if (skb_is_gso(skb))
		large_send_for_guest(seg, skb, pkt, mtu);
	else
		too_big_for_guest(seg, skb, mtu);
}

/* Returns who has the packet's source address, if that is behind @peer. */
static struct ipoib_station *learn_source(struct ipoib_peer *peer, const struct ipoib_packet *pkt,
					  struct ipoib_station *sender)
{
	struct ipoib_binding *binding = ipoib_binding_find(ipoib_peer_segment(peer), &pkt->src);
	struct ipoib_station *owner = ipoib_binding_holder(ipoib_peer_segment(peer), binding);
	bool behind = owner && rcu_access_pointer(owner->peer) == peer;

	if (likely(behind && (owner == sender || !READ_ONCE(owner->synthetic)))) {
		ipoib_binding_heard(binding);
		return owner;
	}
	if ((!binding || behind) && pkt->first_hop && !ipoib_peer_qpn_change_pending(peer))
		ipoib_binding_guess(ipoib_peer_segment(peer), &pkt->src, sender);
	return sender;
}

/* The source MAC of a packet from @peer. @trailer may be NULL. */
static const u8 *data_source(struct ipoib_peer *peer, const struct ipoib_packet *pkt,
			     const struct ipoib_ext_trailer *trailer)
{
	struct ipoib_station *sender = ipoib_peer_station(peer);

	if (unlikely(trailer)) {
		note_extended(peer, trailer->flags);
		ipoib_station_remote(ipoib_peer_segment(peer), trailer->source, 0, peer);
		return trailer->source;
	}
	return (ipoib_packet_is_ip(pkt) ? learn_source(peer, pkt, sender) : sender)->mac;
}

static void rx_data(struct ipoib_segment *seg, struct sk_buff *skb, const struct ipoib_packet *pkt,
		    const struct ipoib_ext_trailer *trailer)
{
	const struct ipoib_rx_cb *rx = &ipoib_cb(skb)->rx;
	struct ipoib_peer *peer;
	bool anonymous = false;
	struct ethhdr *eth;
	const u8 *source;

	peer = ipoib_sender(seg->link, skb, &anonymous);
	if (!peer && !anonymous)
		return;
	if (peer && !rx->multicast)
		ipoib_sender_note_transport(peer, rx);
	source = peer ? data_source(peer, pkt, trailer) : seg->eth->agent_mac;
	if (peer && rx->multicast && !ipoib_peer_is_extended(peer))
		ipoib_note_standard_peers(seg);
	else if (peer && rx->multicast && pkt->class == IPOIB_CLASS_DATA)
		ipoib_bulk_received(seg, &pkt->dst, false);

	eth = skb_push(skb, ETH_HLEN - IPOIB_ENCAP_LEN);
	eth->h_proto = pkt->proto;
	memcpy(eth->h_source, source, ETH_ALEN);
	if (!ipoib_restore_dest(seg, peer, pkt, rx->multicast, eth->h_dest))
		ipoib_drop(seg->port, skb, rx_drop_no_router);
	else if (unlikely(skb->len > ETH_HLEN + pkt->len) && pskb_trim(skb, ETH_HLEN + pkt->len))
		ipoib_drop(seg->port, skb, rx_drop_no_memory);
	else
		accept_frame(seg, skb, pkt);
}

/* IGMPv3 and MLDv2 send them to groups of their own, which end alike. */
static bool is_membership_report(const struct ipoib_packet *pkt)
{
	return pkt->class == IPOIB_CLASS_REPORT && pkt->dst.s6_addr[15] == 0x16;
}

/* IP for a group or for all. An extended sender may have flooded the frame as well. */
static void rx_group_data(struct ipoib_segment *seg, struct sk_buff *skb,
			  const struct ipoib_packet *pkt)
{
	u8 flags = ipoib_message_flags(seg->link, skb);
	struct ipoib_ext_trailer trailer;
	bool has_trailer;

	has_trailer = !skb_copy_bits(skb, IPOIB_ENCAP_LEN + pkt->len, &trailer, sizeof(trailer)) &&
		      ipoib_ext_trailer_parse(&trailer, sizeof(trailer));
	if (has_trailer)
		flags = trailer.flags;

	if (flags & IPOIB_FLAG_COPY && pkt->class == IPOIB_CLASS_DATA)
		ipoib_bulk_received(seg, &pkt->dst, true);
	if (!flags && pkt->class == IPOIB_CLASS_REPORT)
		ipoib_note_standard_peers(seg);

	if (flags & IPOIB_FLAG_COPY ||
	    (is_membership_report(pkt) && ipoib_recent(&seg->standard_heard, DISCOVERY_TIME)))
		discard_copy(seg, skb);
	else
		rx_data(seg, skb, pkt, has_trailer ? &trailer : NULL);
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

	if (ctl.flags & IPOIB_FLAG_COPY) {
		discard_copy(seg, skb);
		return;
	}

	peer = ctl.hw ? ipoib_sender_named(seg->link, skb, &ctl.addr) :
			ipoib_sender(seg->link, skb, NULL);
	if (!peer)
		return;
	if (ctl.trailer) {
		note_extended(peer, ctl.flags);
	} else {
		cm = ctl.hw ? ctl.hw->flags & IPOIB_HWADDR_RC :
			      ipoib_peer_has(peer, IPOIB_PEER_ACCEPTS_CONNS);
		ipoib_peer_set_abilities(peer, cm, false);
		ipoib_note_standard_peers(seg);
	}
	ipoib_peer_set_ip(peer, &ctl.claim.ip);
	if (pkt->class != IPOIB_CLASS_DHCP)
		ipoib_sender_read_trailer(peer, skb, pkt);
	if (ctl.hw)
		ipoib_peer_note(peer, IPOIB_PEER_HWADDR_KNOWN);

	if (!ctl.trailer && ipoib_peer_hold(peer, skb))
		return;

	skb = ipoib_control_from_wire(&ctl, peer, skb);
	if (skb) {
		count(seg->port, skb);
		ipoib_deliver(seg, skb);
	}
}

static struct ipoib_peer *identify_extended(struct ipoib_segment *seg, struct sk_buff *skb,
					    u8 flags)
{
	struct ipoib_peer *peer = ipoib_sender(seg->link, skb, NULL);

	if (peer)
		note_extended(peer, flags);
	return peer;
}

/* A frame's message, as far as it has been read. */
struct frame {
	u8 flags;			/* of its encapsulation */
	__be16 tag_proto;		/* 0: it has no tag */
	u16 tci;
	u16 vlan;			/* that the tag names, or 0 */
	unsigned int start;		/* of its Ethernet header */
	struct ipoib_packet pkt;
};

static struct ethhdr *frame_eth(const struct frame *frame, const struct sk_buff *skb)
{
	return (void *)skb->data + frame->start;
}

/* Most frames need one look-up: the source address leads to the MAC, and that to the peer. */
static bool is_from_known_source(struct ipoib_segment *seg, const struct sk_buff *skb,
				 const struct frame *frame)
{
	const struct ipoib_rx_cb *rx = &ipoib_cb(skb)->rx;
	const u8 *mac = frame_eth(frame, skb)->h_source;
	struct ipoib_binding *binding;
	struct ipoib_station *owner;
	struct ipoib_peer *peer;

	/* A LID is news that ipoib_sender() must record. */
	if (!rx->has_gid || rx->lid || frame->pkt.class != IPOIB_CLASS_DATA || frame->vlan)
		return false;

	binding = ipoib_binding_find(seg, &frame->pkt.src);
	owner = ipoib_binding_station(binding);
	peer = owner ? rcu_dereference(owner->peer) : NULL;
	if (!peer || !ipoib_addr_equal(&peer->addr, &rx->from) ||
	    !ipoib_peer_has(peer, IPOIB_PEER_EXTENDED) ||
	    ipoib_peer_has(peer, IPOIB_PEER_ACCEPTS_CONNS) !=
	    !!(frame->flags & IPOIB_FLAG_CONNECTED) ||
	    !READ_ONCE(owner->heard) || !ether_addr_equal_unaligned(mac, owner->mac) ||
	    ether_addr_equal_unaligned(mac, seg->port->dev->dev_addr))
		return false;

	ipoib_binding_heard(binding);
	ipoib_touch(&owner->seen);
	ipoib_peer_heard(peer);
	return true;
}

/* Returns false if @skb has been dropped or put aside. A switch refuses no source. */
static bool learn_frame_source(struct ipoib_segment *seg, struct sk_buff *skb,
			       const struct frame *frame)
{
	struct ipoib_peer *peer = identify_extended(seg, skb, frame->flags);
	const struct ethhdr *eth = frame_eth(frame, skb);
	struct ipoib_station *sender;

	if (!peer)
		return false;

	if (unlikely(ipoib_packet_is_control(&frame->pkt)))
		ipoib_sender_note_resolution(peer, &ipoib_cb(skb)->rx);

	sender = ipoib_station_remote(seg, eth->h_source, frame->vlan, peer);
	if (IS_ERR_OR_NULL(sender) || frame->vlan || frame->flags & IPOIB_FLAG_BALANCED)
		return true;

	if (ipoib_packet_is_ip(&frame->pkt) && frame->pkt.class != IPOIB_CLASS_ND)
		learn_source(peer, &frame->pkt, sender);
	else
		ipoib_snoop_remote(peer, sender, eth, &frame->pkt, ipoib_wait_start(skb));
	return true;
}

/* Returns the counter to drop it by, or 0. A carried frame must never enter a partition's VLAN. */
static enum ipoib_counter check_tags(struct ipoib_segment *seg, const struct sk_buff *skb,
				     const struct frame *frame)
{
	struct ipoib_eth *eth = seg->eth;
	u16 vlan = frame->vlan;

	if (seg->vid)
		return vlan ? IPOIB_C_rx_drop_unsupported : 0;

	if (unlikely(eth_type_vlan(frame->pkt.proto)) && ipoib_tag_may_vanish(vlan) &&
	    !ipoib_inner_tags_are_carried(eth, skb, frame->start + 2 * ETH_ALEN))
		return IPOIB_C_rx_drop_not_carried;
	if (likely(!vlan))
		return 0;

	if (likely(ipoib_vlan_is_carried(eth, vlan))) {
		ipoib_vid_note(&eth->carried, vlan);
		return 0;
	}
	ipoib_incident_vlan_drop(eth, vlan);
	return IPOIB_C_rx_drop_not_carried;
}

static bool restore_frame_dest(struct ipoib_segment *seg, struct sk_buff *skb,
			       const struct ipoib_packet *pkt)
{
	struct ethhdr *eth = (struct ethhdr *)skb->data;
	struct ipoib_station *source = ipoib_station_find(seg, eth->h_source, 0);

	return ipoib_restore_dest(seg, source ? rcu_dereference(source->peer) : NULL, pkt, false,
				  eth->h_dest);
}

/* Its struct ipoib_ext_frame is at @offset. */
static void rx_frame(struct ipoib_segment *seg, struct sk_buff *skb, struct frame *frame,
		     unsigned int offset)
{
	struct ipoib_packet *pkt = &frame->pkt;
	struct ipoib_port *port = seg->port;
	struct ipoib_ext_frame header;
	enum ipoib_counter why;
	int hdr_len;

	hdr_len = ipoib_ext_check_frame((void *)skb->data + offset, skb_headlen(skb) - offset,
					skb->len - offset);
	if (hdr_len < 0) {
		ipoib_stats_drop(port, skb, hdr_len == -EBADMSG ? IPOIB_C_rx_drop_bad_offload :
								  IPOIB_C_rx_drop_malformed);
		return;
	}

	memcpy(&header, skb->data + offset, sizeof(header));
	frame->start = offset + sizeof(header);
	/* A switch passes a malformed packet too. */
	ipoib_packet_parse(pkt, skb, frame->start + ETH_HLEN, frame_eth(frame, skb)->h_proto);
	if (unlikely(ipoib_packet_is_control(pkt)) && skb_linearize(skb))
		why = IPOIB_C_rx_drop_no_memory;
	else
		why = check_tags(seg, skb, frame);
	if (unlikely(why)) {
		ipoib_stats_drop(port, skb, why);
		return;
	}
	if (!is_from_known_source(seg, skb, frame) && !is_from_partner(seg, skb) &&
	    !learn_frame_source(seg, skb, frame))
		return;

	__skb_pull(skb, frame->start);
	if (unlikely(pkt->class != IPOIB_CLASS_DATA) &&
	    ether_addr_equal(skb->data, seg->eth->agent_mac)) {
		consume_skb(skb);
		return;
	}
	if (header.flags & IPOIB_FRAME_BY_IP && !frame->vlan &&
	    !restore_frame_dest(seg, skb, pkt)) {
		ipoib_drop(port, skb, rx_drop_no_router);
		return;
	}
	if (frame->tag_proto)
		__vlan_hwaccel_put_tag(skb, frame->tag_proto, frame->tci);

	if (!ipoib_recv_offloads(port, skb, &header, ETH_HLEN, hdr_len)) {
		ipoib_drop(port, skb, rx_drop_bad_offload);
		return;
	}
	ipoib_count(port, rx_extended);
	accept_frame(seg, skb, pkt);
}

static void rx_tagged(struct ipoib_segment *seg, struct sk_buff *skb, struct frame *frame)
{
	const struct ipoib_ext_tag *tag = (void *)skb->data + IPOIB_ENCAP_LEN;

	if (ipoib_ext_check_tag(tag, skb->len - IPOIB_ENCAP_LEN)) {
		ipoib_drop(seg->port, skb, rx_drop_malformed);
		return;
	}
	frame->tag_proto = htons(tag->hdr.kind == IPOIB_EXT_CTAG ? ETH_P_8021Q : ETH_P_8021AD);
	frame->tci = ntohs(tag->tci);
	frame->vlan = ipoib_vlan_of_tag(frame->tag_proto, frame->tci);
	rx_frame(seg, skb, frame, IPOIB_ENCAP_LEN + sizeof(*tag));
}

static void rx_move(struct ipoib_segment *seg, struct sk_buff *skb, u8 flags)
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

	peer = identify_extended(seg, skb, flags);
	if (!peer)
		return;
	if (move->hdr.kind == IPOIB_EXT_MOVE)
		ipoib_migrate_departed(peer, move->mac);
	else
		ipoib_migrate_handed_over(seg, move, nr_ips);
	consume_skb(skb);
}

/* Saves asking the subnet who has the LID. Returns false if @skb has been dropped. */
static bool take_name(struct ipoib_segment *seg, struct sk_buff *skb,
		      const struct ipoib_ext_notice *hello)
{
	struct ipoib_addr addr = { .qpn = ipoib_cb(skb)->rx.from.qpn };

	memcpy(addr.gid.raw, hello->addr, sizeof(addr.gid));
	if (!ipoib_addr_is_valid(&addr) || ipoib_addr_equal(&addr, &seg->link->local.addr)) {
		ipoib_drop(seg->port, skb, rx_drop_malformed);
		return false;
	}
	return ipoib_cb(skb)->rx.has_gid || ipoib_sender_named(seg->link, skb, &addr);
}

static void rx_notice(struct ipoib_segment *seg, struct sk_buff *skb, u8 flags)
{
	const struct ipoib_ext_notice *notice = (void *)skb->data + IPOIB_ENCAP_LEN;
	struct ipoib_peer *peer;

	if (ipoib_ext_check_notice(notice, skb->len - IPOIB_ENCAP_LEN)) {
		ipoib_drop(seg->port, skb, rx_drop_malformed);
		return;
	}
	if (notice->hdr.kind == IPOIB_EXT_HELLO && !take_name(seg, skb, notice))
		return;
	peer = identify_extended(seg, skb, flags);
	if (!peer)
		return;

	switch (notice->hdr.kind) {
	case IPOIB_EXT_HELLO:
		if (notice->value == htons(IPOIB_HELLO_ASK))
			ipoib_switch_hello(peer, false);
		else if (notice->value == htons(IPOIB_HELLO_STARTED))
			ipoib_peer_restarted(peer);
		break;
	case IPOIB_EXT_MOVE_TAGGED:
		if (!seg->vid && ipoib_vlan_is_carried(seg->eth, ntohs(notice->value)))
			ipoib_station_remote(seg, notice->addr, ntohs(notice->value), peer);
		break;
	case IPOIB_EXT_BULK_HEARD:
	case IPOIB_EXT_BULK_MISSED:
		ipoib_bulk_notice(seg, notice);
		break;
	}
	consume_skb(skb);
}

static void rx_extended(struct ipoib_segment *seg, struct sk_buff *skb)
{
	u8 flags = ipoib_message_flags(seg->link, skb);
	int kind = ipoib_message_kind(skb);
	struct frame frame;

	frame.flags = flags;
	frame.tag_proto = 0;
	frame.vlan = 0;

	/* The core's kinds get here only from where they do not belong. */
	if (kind == -EINVAL || kind == IPOIB_EXT_PIECE || kind == IPOIB_EXT_PACKET ||
	    kind == IPOIB_EXT_FENCE)
		ipoib_drop(seg->port, skb, rx_drop_malformed);
	else if (kind < 0 || !flags)
		ipoib_drop(seg->port, skb, rx_drop_unsupported);
	else if (unlikely(flags & IPOIB_FLAG_COPY))
		discard_copy(seg, skb);
	else if (likely(kind == IPOIB_EXT_FRAME))
		rx_frame(seg, skb, &frame, IPOIB_ENCAP_LEN);
	else if (kind == IPOIB_EXT_CTAG || kind == IPOIB_EXT_STAG)
		rx_tagged(seg, skb, &frame);
	else if (kind == IPOIB_EXT_MOVE || kind == IPOIB_EXT_HANDOVER || kind == IPOIB_EXT_ROUTERS)
		rx_move(seg, skb, flags);
	else
		rx_notice(seg, skb, flags);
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
	else if (ipoib_cb(skb)->rx.multicast && ipoib_packet_is_ip(&pkt) &&
		 ipoib_link_is_extended(seg->link))
		rx_group_data(seg, skb, &pkt);
	else
		rx_data(seg, skb, &pkt, NULL);
}

/* A bond's ARP monitor needs the backup port to get the active one's broadcasts. */
static bool is_switched_frame(const struct ipoib_link *link, const struct sk_buff *skb)
{
	int kind;

	if (ipoib_message_type(skb) != htons(IPOIB_EXT_ETHERTYPE) ||
	    !ipoib_message_flags(link, skb))
		return false;
	kind = ipoib_message_kind(skb);
	return kind == IPOIB_EXT_FRAME || kind == IPOIB_EXT_CTAG || kind == IPOIB_EXT_STAG;
}

void ipoib_rx(struct ipoib_link *link, struct sk_buff *skb)
{
	struct ipoib_segment *seg = ipoib_segment(link);

	if (is_from_partner(seg, skb) && !is_switched_frame(link, skb)) {
		ipoib_count(seg->port, rx_looped);
		consume_skb(skb);
	} else if (ipoib_message_type(skb) == htons(IPOIB_EXT_ETHERTYPE)) {
		rx_extended(seg, skb);
	} else {
		rx_standard(seg, skb);
	}
}
