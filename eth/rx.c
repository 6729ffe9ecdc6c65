// SPDX-License-Identifier: GPL-2.0
/* Receive: from an IPoIB message to an Ethernet frame. */
#include <linux/if_vlan.h>
#include <linux/tcp.h>

#include "eth/from_wire.h"
#include "eth/learn.h"
#include "eth/migrate.h"
#include "wire/fragment.h"
#include "eth/rx.h"
#include "eth/tx.h"

#define FRAME_HLEN	(IPOIB_ENCAP_LEN + sizeof(struct ipoib_ext_frame))
#define CHECK_LEN	128
#define SEARCH_GAP	(2 * HZ)

void ipoib_rx_deliver(struct ipoib_link *link, struct sk_buff *skb)
{
	struct napi_struct *napi = ipoib_cb(skb)->rx.napi;
	struct ipoib_port *port = link->port;

	if (unlikely(!netif_running(port->dev))) {
		ipoib_drop(port, skb, rx_drop_link_down);
		return;
	}

	skb->protocol = eth_type_trans(skb, port->dev);
	if (link->vid)
		__vlan_hwaccel_put_tag(skb, htons(ETH_P_8021Q), link->vid);
	if (napi)
		ipoib_queue_hand_up(napi, skb);
	else
		netif_rx(skb);
}

void ipoib_rx_inject(struct ipoib_link *link, const void *frame, unsigned int len)
{
	struct sk_buff *skb = ipoib_tx_alloc(link, len);

	if (!skb)
		return;
	skb_put_data(skb, frame, len);
	ipoib_rx_deliver(link, skb);
}

/* A bridge would drop it without a word. */
static noinline void too_big_for_guest(struct ipoib_link *link, struct sk_buff *skb,
				       const struct ipoib_packet *pkt, unsigned int mtu)
{
	struct sk_buff_head fragments;
	struct sk_buff *error;

	if (!ipoib_oversize_may_fragment(skb, pkt)) {
		/* The host itself may want it, and nobody expects an answer. */
		if (is_multicast_ether_addr(skb->data)) {
			ipoib_rx_deliver(link, skb);
			return;
		}
		error = ipoib_oversize_error(link, skb, pkt, mtu);
		if (error)
			ipoib_tx_resend(link, error);
		ipoib_drop(link->port, skb, rx_drop_too_big);
	} else if ((skb->ip_summed == CHECKSUM_PARTIAL && skb_checksum_help(skb)) ||
		   ipoib_oversize_fragment(skb, mtu, &fragments)) {
		ipoib_drop(link->port, skb, rx_drop_too_big);
	} else {
		ipoib_count(link->port, rx_fragmented);
		consume_skb(skb);
		while ((skb = __skb_dequeue(&fragments)))
			ipoib_rx_deliver(link, skb);
	}
}

static void count(struct ipoib_port *port, const struct sk_buff *skb)
{
	ipoib_count_add(port, rx_bytes, skb->len);
	if (is_multicast_ether_addr(skb->data))
		ipoib_count(port, rx_multicast);
}

static void accept_frame(struct ipoib_link *link, struct sk_buff *skb,
			 const struct ipoib_packet *pkt)
{
	struct ipoib_port *port = link->port;
	unsigned int mtu = READ_ONCE(port->dev->mtu);

	count(port, skb);
	if (unlikely(pkt->len > mtu) && !skb_is_gso(skb) && ipoib_setting(port, promiscuous) &&
	    !ether_addr_equal(skb->data, port->dev->dev_addr))
		too_big_for_guest(link, skb, pkt, mtu);
	else
		ipoib_rx_deliver(link, skb);
}

/* The destination MAC of a packet for @ip, or of one that is not IP. */
void ipoib_rx_restore_dest(struct ipoib_link *link, const struct in6_addr *ip, bool multicast,
			   u8 *dest)
{
	struct ipoib_port *port = link->port;
	struct ipoib_station *guest = NULL;

	if (ip && ipoib_ip_is_group(ip)) {
		ipoib_ip_group_mac(dest, ip);
		return;
	}
	if (multicast) {
		eth_broadcast_addr(dest);
		return;
	}

	if (ip && ipoib_setting(port, restore)) {
		guest = ipoib_binding_guest(link, ip);
		if (unlikely(!guest) && ipoib_setting(port, promiscuous) &&
		    ipoib_setting(port, learning) && ipoib_agent_may_ask(link, ip, SEARCH_GAP))
			ipoib_agent_ask(link, NULL, ip);
	}
	ether_addr_copy(dest, guest ? guest->mac : port->dev->dev_addr);
}

/* Returns who has the packet's source address, if that is behind @peer. */
static struct ipoib_station *learn_source(struct ipoib_peer *peer, const struct ipoib_packet *pkt,
					  struct ipoib_station *sender)
{
	struct ipoib_binding *binding = ipoib_binding_find(peer->link, &pkt->src);
	struct ipoib_station *owner = binding ? rcu_dereference(binding->owner) : NULL;
	bool behind = owner && rcu_access_pointer(owner->peer) == peer;

	if (likely(behind && (owner == sender || !READ_ONCE(owner->derived)))) {
		ipoib_touch(&binding->seen);
		return owner;
	}
	if ((!binding || behind) && pkt->first_hop && !READ_ONCE(peer->contending))
		ipoib_binding_learn(peer->link, &pkt->src, sender, IPOIB_SAW_DATA,
				    IPOIB_ROLE_UNKNOWN);
	return sender;
}

/*
 * The peer that the completion names. If there is none, @skb has been dropped
 * or put aside, unless it may be and is @anonymous.
 */
static struct ipoib_peer *identify(struct ipoib_link *link, struct sk_buff *skb, bool *anonymous)
{
	struct ipoib_rx_cb *rx = &ipoib_cb(skb)->rx;
	struct napi_struct *napi = rx->napi;
	struct ipoib_peer *peer;

	if (rx->has_gid) {
		peer = ipoib_peer_get(link, &rx->from);
		if (peer && rx->lid)
			ipoib_peer_set_lid(peer, rx->lid);
	} else {
		peer = ipoib_peer_find_lid(link, rx->lid, rx->from.qpn);
	}
	if (likely(peer)) {
		ipoib_peer_heard(peer);
		return peer;
	}

	if (!rx->has_gid) {
		rx->napi = NULL;
		if (ipoib_stranger_hold(link, skb))
			return NULL;
		rx->napi = napi;
		ipoib_count(link->port, rx_unknown_sender);
		if (anonymous) {
			*anonymous = true;
			return NULL;
		}
	}
	ipoib_drop(link->port, skb, rx_drop_no_peer);
	return NULL;
}

/* On InfiniBand, only a datagram names its sender's LID. */
static void note_transport(struct ipoib_peer *peer, const struct ipoib_rx_cb *rx)
{
	bool *habit = rx->lid ? &peer->sends_datagrams : &peer->connects;

	if (unlikely(!READ_ONCE(*habit)) && !rx->multicast)
		WRITE_ONCE(*habit, true);
}

static void rx_data(struct ipoib_link *link, struct sk_buff *skb, const struct ipoib_packet *pkt)
{
	const u8 *source = link->port->agent_mac;
	bool ip = ipoib_packet_is_ip(pkt);
	struct ipoib_peer *peer;
	bool anonymous = false;
	struct ethhdr *eth;

	peer = identify(link, skb, &anonymous);
	if (!peer && !anonymous)
		return;
	if (peer)
		note_transport(peer, &ipoib_cb(skb)->rx);
	if (peer && ip)
		source = learn_source(peer, pkt, rcu_dereference(peer->station))->mac;
	else if (peer)
		source = ipoib_peer_mac(peer);

	eth = skb_push(skb, ETH_HLEN - IPOIB_ENCAP_LEN);
	eth->h_proto = pkt->proto;
	ether_addr_copy(eth->h_source, source);
	ipoib_rx_restore_dest(link, ip ? &pkt->dst : NULL, ipoib_cb(skb)->rx.multicast,
			      eth->h_dest);
	if (unlikely(skb->len > ETH_HLEN + pkt->len) && pskb_trim(skb, ETH_HLEN + pkt->len))
		ipoib_drop(link->port, skb, rx_drop_no_memory);
	else
		accept_frame(link, skb, pkt);
}

/* The peer that ARP or ND names. That is nearly always its sender, introducing itself. */
static struct ipoib_peer *introduce(struct ipoib_link *link, struct sk_buff *skb,
				    const struct ipoib_control *ctl)
{
	struct ipoib_peer *peer = ipoib_peer_get(link, &ctl->addr);
	const struct ipoib_rx_cb *rx = &ipoib_cb(skb)->rx;

	if (!peer) {
		ipoib_drop(link->port, skb, rx_drop_no_peer);
		return NULL;
	}
	if (ipoib_rx_is_from(rx, &ctl->addr)) {
		ipoib_peer_set_lid(peer, rx->lid);
		ipoib_peer_heard(peer);

		/* It may ask everybody because our answers go astray, and no LID tells. */
		if (rx->multicast && !rx->lid)
			ipoib_peer_doubt_path(peer);
	}
	return peer;
}

static void rx_control(struct ipoib_link *link, struct sk_buff *skb, const struct ipoib_packet *pkt)
{
	struct ipoib_control ctl;
	struct ipoib_peer *peer;
	bool cm;

	if (skb_linearize(skb)) {
		ipoib_drop(link->port, skb, rx_drop_no_memory);
		return;
	}
	if (ipoib_control_parse(&ctl, link, skb, pkt)) {
		ipoib_drop(link->port, skb, rx_drop_malformed);
		return;
	}

	peer = ctl.hw ? introduce(link, skb, &ctl) : identify(link, skb, NULL);
	if (!peer)
		return;
	cm = ctl.hw ? ctl.hw->flags & IPOIB_HWADDR_RC : READ_ONCE(peer->cm);
	ipoib_peer_set_abilities(peer, cm, ctl.trailer);
	ipoib_peer_set_ip(peer, &ctl.ip);
	if (ctl.hw)
		WRITE_ONCE(peer->introduced, true);

	/* Nobody may learn its MAC until we know which one it gets. */
	if (READ_ONCE(peer->contending) && !ctl.trailer) {
		ipoib_cb(skb)->rx.napi = NULL;
		if (!ipoib_peer_wait(peer, &peer->held, skb))
			ipoib_drop(link->port, skb, rx_drop_no_peer);
		return;
	}

	skb = ipoib_control_from_wire(&ctl, peer, skb);
	if (skb) {
		count(link->port, skb);
		ipoib_rx_deliver(link, skb);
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

static struct ipoib_peer *identify_extended(struct ipoib_link *link, struct sk_buff *skb)
{
	struct ipoib_peer *peer = identify(link, skb, NULL);

	if (peer && unlikely(!READ_ONCE(peer->extended)))
		ipoib_peer_set_abilities(peer, READ_ONCE(peer->cm), true);
	return peer;
}

/* Most frames need one look-up: the source address leads to the MAC, and that to the peer. */
static bool is_from_known_source(struct ipoib_link *link, const struct ipoib_rx_cb *rx,
				 const struct ipoib_packet *pkt, const u8 *mac)
{
	struct ipoib_binding *binding;
	struct ipoib_station *owner;
	struct ipoib_peer *peer;

	/* A LID is news that identify() must record. */
	if (!rx->has_gid || rx->lid || !ipoib_packet_is_ip(pkt))
		return false;

	binding = ipoib_binding_find(link, &pkt->src);
	owner = binding ? rcu_dereference(binding->owner) : NULL;
	peer = owner ? rcu_dereference(owner->peer) : NULL;
	if (!peer || !ipoib_addr_equal(&peer->addr, &rx->from) || !READ_ONCE(peer->extended) ||
	    !ether_addr_equal_unaligned(mac, owner->mac) ||
	    ether_addr_equal_unaligned(mac, link->port->dev->dev_addr))
		return false;

	ipoib_touch(&binding->seen);
	ipoib_touch(&owner->seen);
	ipoib_peer_heard(peer);
	return true;
}

/* Returns false if @skb has been dropped or put aside. */
static bool learn_frame_source(struct ipoib_link *link, struct sk_buff *skb,
			       const struct ipoib_packet *pkt, const u8 *mac)
{
	struct ipoib_peer *peer = identify_extended(link, skb);
	struct ipoib_station *sender;

	if (!peer)
		return false;

	sender = ipoib_station_remote(link, mac, peer, false);
	if (IS_ERR(sender)) {
		ipoib_drop(link->port, skb, rx_drop_local_source);
		return false;
	}
	if (sender && ipoib_packet_is_ip(pkt))
		learn_source(peer, pkt, sender);
	return true;
}

static void rx_frame(struct ipoib_link *link, struct sk_buff *skb)
{
	unsigned int len = skb->len - IPOIB_ENCAP_LEN, avail = min_t(unsigned int, len, CHECK_LEN);
	u8 copy[CHECK_LEN] __aligned(4);
	struct ipoib_port *port = link->port;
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
	if (!link->vid && eth_type_vlan(pkt.proto)) {
		ipoib_drop(port, skb, rx_drop_unsupported);
		return;
	}

	if (!is_from_known_source(link, &ipoib_cb(skb)->rx, &pkt, eth->h_source) &&
	    !learn_frame_source(link, skb, &pkt, eth->h_source))
		return;

	__skb_pull(skb, FRAME_HLEN);
	if (frame.flags & IPOIB_FRAME_BY_IP)
		ipoib_rx_restore_dest(link, ipoib_packet_is_ip(&pkt) ? &pkt.dst : NULL, false,
				      eth->h_dest);

	/* The adapter's verdict was not about what is inside. */
	skb->ip_summed = CHECKSUM_NONE;
	if (!apply_offloads(port, skb, &frame, hdr_len)) {
		ipoib_drop(port, skb, rx_drop_bad_offload);
		return;
	}
	ipoib_count(port, rx_extended);
	accept_frame(link, skb, &pkt);
}

static void rx_move(struct ipoib_link *link, struct sk_buff *skb)
{
	const struct ipoib_ext_move *move;
	struct ipoib_peer *peer;
	int nr_ips;

	if (skb_linearize(skb)) {
		ipoib_drop(link->port, skb, rx_drop_no_memory);
		return;
	}
	move = (void *)skb->data + IPOIB_ENCAP_LEN;
	nr_ips = ipoib_ext_check_move(move, skb->len - IPOIB_ENCAP_LEN);
	if (nr_ips < 0) {
		ipoib_drop(link->port, skb, rx_drop_malformed);
		return;
	}

	peer = identify_extended(link, skb);
	if (!peer)
		return;
	if (move->hdr.kind == IPOIB_EXT_CLAIM)
		ipoib_migrate_claimed(peer, move->mac);
	else
		ipoib_migrate_handed_over(link, move, nr_ips);
	consume_skb(skb);
}

static __be16 message_type(const struct sk_buff *skb)
{
	return ((const struct ipoib_encap *)skb->data)->type;
}

static int message_kind(const struct sk_buff *skb)
{
	return ipoib_ext_kind(skb->data + IPOIB_ENCAP_LEN, skb->len - IPOIB_ENCAP_LEN);
}

static void rx_extended(struct ipoib_link *link, struct sk_buff *skb)
{
	int kind = message_kind(skb);

	/* A piece gets here only from inside another. */
	if (kind == -EINVAL || kind == IPOIB_EXT_PIECE)
		ipoib_drop(link->port, skb, rx_drop_malformed);
	else if (kind < 0 || !ipoib_setting(link->port, extension))
		ipoib_drop(link->port, skb, rx_drop_unsupported);
	else if (kind == IPOIB_EXT_FRAME)
		rx_frame(link, skb);
	else
		rx_move(link, skb);
}

static void rx_standard(struct ipoib_link *link, struct sk_buff *skb)
{
	__be16 type = message_type(skb);
	struct ipoib_packet pkt;

	if (ipoib_packet_parse(&pkt, skb, IPOIB_ENCAP_LEN, type))
		ipoib_drop(link->port, skb, rx_drop_malformed);
	else if (unlikely(ipoib_packet_is_control(&pkt)))
		rx_control(link, skb, &pkt);
	else if (unlikely(!eth_proto_is_802_3(type) || eth_type_vlan(type)))
		/* A tag would carry the packet into another partition. */
		ipoib_drop(link->port, skb, rx_drop_unsupported);
	else
		rx_data(link, skb, &pkt);
}

/* Returns the message that @skb is or completes, if any. */
static struct sk_buff *reassemble(struct ipoib_link *link, struct sk_buff *skb)
{
	const void *piece = skb->data + IPOIB_ENCAP_LEN;

	if (likely(message_type(skb) != htons(IPOIB_EXT_ETHERTYPE) ||
		   message_kind(skb) != IPOIB_EXT_PIECE))
		return skb;

	if (ipoib_ext_check_piece(piece, skb->len - IPOIB_ENCAP_LEN)) {
		ipoib_drop(link->port, skb, rx_drop_malformed);
		return NULL;
	}
	return ipoib_reasm_add(link, skb);
}

static bool is_our_own(const struct ipoib_link *link, const struct ipoib_rx_cb *rx)
{
	if (!rx->has_gid)
		return rx->from.qpn == link->local.addr.qpn && rx->lid == link->local.lid;
	return ipoib_addr_equal(&rx->from, &link->local.addr) ||
	       (rx->multicast && ipoib_addr_equal(&rx->from, &link->bond_twin));
}

/* Takes a message that has at least its link-level headers in the linear area. */
void ipoib_rx(struct ipoib_link *link, struct sk_buff *skb)
{
	if (unlikely(!ipoib_link_is_up(link))) {
		ipoib_drop(link->port, skb, rx_drop_link_down);
		return;
	}
	if (is_our_own(link, &ipoib_cb(skb)->rx)) {
		ipoib_count(link->port, rx_looped);
		consume_skb(skb);
		return;
	}
	if (unlikely(skb->len <= IPOIB_ENCAP_LEN)) {
		ipoib_drop(link->port, skb, rx_drop_short);
		return;
	}

	skb = reassemble(link, skb);
	if (!skb)
		return;
	if (message_type(skb) == htons(IPOIB_EXT_ETHERTYPE))
		rx_extended(link, skb);
	else
		rx_standard(link, skb);
}
