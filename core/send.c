// SPDX-License-Identifier: GPL-2.0
/* Send: chooses the transport to a peer or a group, and fits the packet to it. */
#include <net/dst_metadata.h>
#include <net/gso.h>

#include "core/pool.h"
#include "core/send.h"
#include "verbs/engine.h"
#include "wire/compose.h"
#include "wire/layout.h"

/* So many packets, with no longer gap between them, earn a connection if one is spare. */
#define CONVERSATION_PACKETS	4
#define CONVERSATION_GAP	(10 * HZ)

/* Of one large send: 64 KiB in the smallest segments that Linux's TCP makes. */
#define MAX_SEGMENTS		8192

/* The QP that a packet takes, and what the other end accepts on it. */
struct way {
	struct ipoib_link *link;
	struct ipoib_qp *qp;
	struct ipoib_ah *ah;		/* NULL on a connection */
	u32 qpn;
	unsigned int max_message;
	unsigned int split_mtu;		/* 0: the other end cannot reassemble */
	unsigned int max_packet;	/* of a message of the kind PACKET; 0: it takes none */
	bool more_gso;			/* it takes that of UDP and of tunnels */
	struct ipoib_engine *engine;	/* if set, in place of @qp */
};

static void send_on(const struct way *way, struct sk_buff *skb, const struct ipoib_packet *pkt);

static void note_packet(const struct ipoib_link *link, struct sk_buff *skb,
			const struct ipoib_packet *pkt)
{
	ipoib_cb(skb)->tx.flags |= READ_ONCE(link->flags);
	ipoib_cb(skb)->tx.offset = pkt->offset;
	ipoib_cb(skb)->tx.proto = pkt->proto;
}

static int parse_again(struct ipoib_packet *pkt, const struct sk_buff *skb)
{
	return ipoib_packet_parse(pkt, skb, ipoib_cb(skb)->tx.offset, ipoib_cb(skb)->tx.proto);
}

/* Copies a packet that has more pieces than the adapter can gather. False if that fails. */
static bool fit_gather_list(const struct way *way, struct sk_buff *skb)
{
	if (likely((way->engine || skb_shinfo(skb)->nr_frags + 2 <= way->qp->max_sge) &&
		   !skb_has_frag_list(skb)))
		return true;
	return !skb_linearize(skb);
}

static void post(const struct way *way, struct sk_buff *skb, enum ipoib_tx_method method,
		 unsigned int parts)
{
	struct ipoib_tx_cb *tx = &ipoib_cb(skb)->tx;
	struct ipoib_port *port = way->link->port;

	if (!fit_gather_list(way, skb)) {
		ipoib_drop(port, skb, tx_drop_no_memory);
		return;
	}
	skb_dst_drop(skb);
	if (way->engine) {
		__skb_pull(skb, tx->offset - IPOIB_ENCAP_LEN);
		ipoib_engine_send(way->engine, skb, way->ah, way->qpn);
		return;
	}

	tx->method = method;
	tx->parts = parts;
	tx->ah = way->ah;
	tx->borrows_ah = true;
	tx->qpn = way->qpn;
	ipoib_sq_send(&way->qp->sq, skb);
}

static void send_derived(const struct way *way, struct sk_buff *skb)
{
	struct ipoib_packet pkt;

	/* The sender's checksum may have landed in the headers. */
	if (parse_again(&pkt, skb) || ipoib_packet_is_control(&pkt))
		ipoib_drop(way->link->port, skb, tx_drop_malformed);
	else
		send_on(way, skb, &pkt);
}

/* The longest packet that fits one message. */
static unsigned int room(const struct way *way, const struct sk_buff *skb)
{
	return way->max_message - ipoib_layout_overhead(skb);
}

static bool takes_offloads(const struct way *way, const struct sk_buff *skb)
{
	return !way->ah && ipoib_cb(skb)->tx.extended;
}

/* Where frames are not taken, offloads may still be. Returns whether @skb is to go so. */
static bool choose_packet_message(const struct way *way, struct sk_buff *skb,
				  const struct ipoib_packet *pkt)
{
	if (IPOIB_ENCAP_LEN + IPOIB_PACKET_OVERHEAD + pkt->len > way->max_packet ||
	    skb->len != pkt->offset + pkt->len || !ipoib_checksum_is_plain(skb, pkt))
		return false;
	ipoib_cb(skb)->tx.as_packet = true;
	return true;
}

static bool adapter_can_help(const struct way *way, const struct sk_buff *skb,
			     const struct ipoib_packet *pkt)
{
	/* With this flag, the engine would look for a tunnel's inner headers. */
	if (way->engine)
		return !skb->encapsulation;
	return way->ah && way->link->ud.tx_offloads && !ipoib_cb(skb)->tx.extended &&
	       pkt->proto == htons(ETH_P_IP);
}

static bool is_plain_tso(struct sk_buff *skb, const struct ipoib_packet *pkt)
{
	return pkt->transport == IPPROTO_TCP && ipoib_checksum_is_plain(skb, pkt) &&
	       ipoib_gso_is_plain_tcp(skb) &&
	       !skb_is_gso_v6(skb) == (pkt->proto == htons(ETH_P_IP)) &&
	       skb_shinfo(skb)->gso_size >= IPOIB_GSO_MIN_SIZE && pkt->len > pkt->hdr_len &&
	       pskb_may_pull(skb, pkt->offset + pkt->hdr_len);
}

/*
 * The send queue takes all of the segments or none, since they may outnumber its places.
 * A checksum in an odd place is done before send_derived() looks at the headers again.
 */
static void send_by_software_gso(const struct way *way, struct sk_buff *skb,
				 const struct ipoib_packet *pkt)
{
	struct ipoib_cb cb = *ipoib_cb(skb);
	struct sk_buff *segments, *next;

	if (pkt->len > MAX_SEGMENTS * skb_shinfo(skb)->gso_size) {
		ipoib_drop(way->link->port, skb, tx_drop_malformed);
		return;
	}
	cb.tx.admitted = way->engine ? ipoib_engine_admits(way->engine, skb) :
				       ipoib_sq_admits(&way->qp->sq, skb);
	if (!cb.tx.admitted) {
		ipoib_drop(way->link->port, skb, tx_drop_queue_full);
		return;
	}

	segments = ipoib_gso_segment(skb, pkt);
	if (IS_ERR_OR_NULL(segments)) {
		ipoib_drop(way->link->port, skb, tx_drop_malformed);
		return;
	}
	consume_skb(skb);

	skb_list_walk_safe(segments, skb, next) {
		skb_mark_not_on_list(skb);
		*ipoib_cb(skb) = cb;
		ipoib_cb(skb)->tx.more |= !!next;
		send_derived(way, skb);
	}
}

/* The longest packet that may leave its segmentation to the other end. */
static unsigned int offload_room(const struct way *way, const struct sk_buff *skb)
{
	if (takes_offloads(way, skb))
		return room(way, skb);
	return max_t(int, way->max_packet - IPOIB_ENCAP_LEN - IPOIB_PACKET_OVERHEAD, 0);
}

static void post_offloaded(const struct way *way, struct sk_buff *skb, u8 gso_type,
			   unsigned int slices)
{
	ipoib_cb(skb)->tx.as_packet = !takes_offloads(way, skb);
	ipoib_cb(skb)->tx.gso_type = gso_type;
	ipoib_count_add(way->link->port, tx_offloaded, slices);
	post(way, skb, slices > 1 ? IPOIB_TX_SLICE : IPOIB_TX_WHOLE, slices);
}

/* In how many offloaded messages the other end takes this TCP packet, or 0 if in none. */
static unsigned int plan_slices(const struct way *way, struct sk_buff *skb,
				const struct ipoib_packet *pkt)
{
	unsigned int max = min_t(unsigned int, offload_room(way, skb), U16_MAX);
	unsigned int mss = skb_shinfo(skb)->gso_size, step, slices;

	if (likely(pkt->len <= max))
		return 1;
	if (max < pkt->hdr_len + mss || skb_has_frag_list(skb))
		return 0;

	step = rounddown(max - pkt->hdr_len, mss);
	slices = DIV_ROUND_UP(pkt->len - pkt->hdr_len, step);
	ipoib_cb(skb)->tx.step = step;
	return slices <= IPOIB_MAX_PARTS ? slices : 0;
}

/*
 * TCP does not mind smaller segments than it asked for. Linux can cut a GRO list only at its
 * members' own size. Returns false if @skb has been dropped.
 */
static bool fit_segments(const struct way *way, struct sk_buff *skb, const struct ipoib_packet *pkt)
{
	int mss = room(way, skb) - pkt->hdr_len;

	if (likely(skb_shinfo(skb)->gso_size <= mss) || mss < IPOIB_GSO_MIN_SIZE)
		return true;
	if (skb_unclone(skb, GFP_ATOMIC | __GFP_NOWARN) ||
	    (skb_has_frag_list(skb) && skb_linearize(skb))) {
		ipoib_drop(way->link->port, skb, tx_drop_no_memory);
		return false;
	}
	skb_shinfo(skb)->gso_size = mss;
	skb_shinfo(skb)->gso_segs = DIV_ROUND_UP(pkt->len - pkt->hdr_len, mss);
	return true;
}

static void send_tcp(const struct way *way, struct sk_buff *skb, const struct ipoib_packet *pkt)
{
	unsigned int max = room(way, skb), slices = plan_slices(way, skb, pkt), parts;
	struct ipoib_tx_cb *tx = &ipoib_cb(skb)->tx;

	tx->hdr_len = pkt->hdr_len;
	/* A copy needs one large block of memory, and the stack's segments need none. */
	if ((!slices && (max < pkt->hdr_len + IPOIB_GSO_MIN_SIZE || skb_has_frag_list(skb) ||
			 ipoib_gso_is_big(skb, pkt))) ||
	    !fit_gather_list(way, skb)) {
		if (fit_segments(way, skb, pkt))
			send_by_software_gso(way, skb, pkt);
		return;
	}

	if (slices) {
		bool several = pkt->len - pkt->hdr_len > skb_shinfo(skb)->gso_size;
		u8 type = ipoib_gso_type(false, skb_is_gso_v6(skb), false);

		post_offloaded(way, skb, several ? type : IPOIB_GSO_NONE, slices);
		return;
	}

	tx->step = min_t(unsigned int, skb_shinfo(skb)->gso_size, max - pkt->hdr_len);
	parts = DIV_ROUND_UP(pkt->len - pkt->hdr_len, tx->step);

	/* The verbs do not say what an adapter does with CWR. */
	if (adapter_can_help(way, skb, pkt) && pkt->len <= U16_MAX &&
	    !(skb_shinfo(skb)->gso_type & SKB_GSO_TCP_ECN))
		post(way, skb, IPOIB_TX_LSO, 1);
	else if (parts <= IPOIB_MAX_PARTS)
		post(way, skb, IPOIB_TX_SEGMENT, parts);
	else if (fit_segments(way, skb, pkt))
		send_by_software_gso(way, skb, pkt);
}

/* The engine reads the segments' size from the packet. Like stock's, it gets no CWR. */
static void send_tcp_by_engine(const struct way *way, struct sk_buff *skb,
			       const struct ipoib_packet *pkt)
{
	if (!fit_segments(way, skb, pkt))
		return;

	skb_set_transport_header(skb, skb_checksum_start_offset(skb));
	if (pkt->len > U16_MAX || skb_shinfo(skb)->gso_type & SKB_GSO_TCP_ECN ||
	    skb->encapsulation || skb_has_frag_list(skb))
		send_by_software_gso(way, skb, pkt);
	else
		post(way, skb, IPOIB_TX_LSO, 1);
}

static void send_gso(const struct way *way, struct sk_buff *skb, const struct ipoib_packet *pkt)
{
	bool whole = way->more_gso && pkt->len <= offload_room(way, skb);
	u8 type = IPOIB_GSO_NONE;

	if (unlikely(skb_shinfo(skb)->gso_type & SKB_GSO_FRAGLIST))
		whole = whole && !ipoib_gso_merge_list(skb, pkt);
	if (likely(is_plain_tso(skb, pkt))) {
		if (way->engine)
			send_tcp_by_engine(way, skb, pkt);
		else
			send_tcp(way, skb, pkt);
		return;
	}

	if (whole && !ipoib_gso_is_plain_tcp(skb) && fit_gather_list(way, skb))
		type = ipoib_gso_describe(skb, pkt);
	if (type)
		post_offloaded(way, skb, type, 1);
	else
		send_by_software_gso(way, skb, pkt);
}

/* An Ethernet frame that tells the sender of @skb the MTU, or NULL if none is due. */
struct sk_buff *ipoib_too_big_frame(struct ipoib_port *port, struct ratelimit_state *limit,
				    const struct ipoib_macs *macs, const struct sk_buff *skb,
				    const struct ipoib_packet *pkt, unsigned int mtu)
{
	unsigned int len = min_t(unsigned int, pkt->len, IPV6_MIN_MTU);
	struct sk_buff *error;
	void *quote;

	if (!ipoib_packet_is_ip(pkt) || !__ratelimit(limit))
		return NULL;

	/* The far end of the buffer holds the quotation while the error is written. */
	error = __netdev_alloc_skb_ip_align(port->dev, IPOIB_COMPOSE_ERROR_MAX + len,
					    GFP_ATOMIC | __GFP_NOWARN);
	if (!error) {
		ipoib_drop(port, NULL, tx_drop_no_memory);
		return NULL;
	}
	quote = error->data + IPOIB_COMPOSE_ERROR_MAX;
	skb_copy_bits(skb, pkt->offset, quote, len);

	skb_put(error, ipoib_compose_too_big(error->data, macs, quote, len, mtu));
	if (error->len)
		return error;
	consume_skb(error);
	return NULL;
}

/* The host's firewall may drop the error that we send, so its route is told as well. */
static void lower_route_mtu(struct sk_buff *skb, unsigned int mtu)
{
	struct net_device *dev = skb->dev;

	/* IPv4 looks the route up again by this device, and it may be one above ours. */
	skb->dev = skb_dst(skb)->dev;
	skb_dst_update_pmtu_no_confirm(skb, mtu);
	skb->dev = dev;
}

static void send_too_big(const struct way *way, struct sk_buff *skb, const struct ipoib_packet *pkt)
{
	unsigned int mtu = max(room(way, skb), way->split_mtu);
	const struct ipoib_tx_cb *tx = &ipoib_cb(skb)->tx;
	struct ipoib_link *link = way->link;
	struct sk_buff_head fragments;

	if (tx->ud_only) {
		ipoib_drop(link->port, skb, tx_drop_too_big);
	} else if (!ipoib_may_fragment(skb, pkt, tx->to_many)) {
		if (skb_valid_dst(skb) && ipoib_packet_is_ip(pkt))
			lower_route_mtu(skb, mtu);
		link->iface->face->too_big(link, skb, pkt, mtu);
		ipoib_drop(link->port, skb, tx_drop_too_big);
	} else if (ipoib_fragment(skb, pkt, mtu, &fragments)) {
		ipoib_drop(link->port, skb, tx_drop_too_big);
	} else {
		ipoib_count(link->port, tx_fragmented);
		consume_skb(skb);
		while ((skb = __skb_dequeue(&fragments)))
			send_derived(way, skb);
	}
}

static void send_split(const struct way *way, struct sk_buff *skb)
{
	unsigned int step = way->max_message - IPOIB_ENCAP_LEN - sizeof(struct ipoib_ext_piece);

	ipoib_cb(skb)->tx.step = step;
	ipoib_count(way->link->port, tx_split);
	post(way, skb, IPOIB_TX_SPLIT, DIV_ROUND_UP(ipoib_layout_len(skb), step));
}

static void send_on(const struct way *way, struct sk_buff *skb, const struct ipoib_packet *pkt)
{
	unsigned int len = skb->len - pkt->offset;
	bool fits = len <= room(way, skb);

	if (skb_is_gso(skb)) {
		send_gso(way, skb, pkt);
		return;
	}

	if (skb->ip_summed == CHECKSUM_PARTIAL && choose_packet_message(way, skb, pkt))
		post(way, skb, IPOIB_TX_WHOLE, 1);
	else if (skb->ip_summed == CHECKSUM_PARTIAL &&
		 !(fits && (takes_offloads(way, skb) || adapter_can_help(way, skb, pkt)) &&
		   ipoib_checksum_is_plain(skb, pkt)) &&
		 skb_checksum_help(skb))
		ipoib_drop(way->link->port, skb, tx_drop_malformed);
	else if (likely(fits))
		post(way, skb, IPOIB_TX_WHOLE, 1);
	else if (len <= way->split_mtu)
		send_split(way, skb);
	else
		send_too_big(way, skb, pkt);
}

/* The longest standard packet that a group gets whole, with @extra bytes of the extension's. */
unsigned int ipoib_group_mtu(const struct ipoib_link *link, unsigned int extra)
{
	return max_t(unsigned int, link->max_datagram - IPOIB_ENCAP_LEN - extra,
		     link->iface->fabric.ops->split_mtu);
}

static void way_by_ud(struct way *way, struct ipoib_link *link, const struct sk_buff *skb,
		      struct ipoib_ah *ah, u32 qpn)
{
	unsigned int split_mtu = link->iface->fabric.ops->split_mtu;
	const struct ipoib_tx_cb *tx = &ipoib_cb(skb)->tx;

	/* Only our own nodes get these, or are on such a fabric, and they all reassemble. */
	if (tx->extended ||
	    (tx->ud_only && (split_mtu || tx->proto == htons(IPOIB_EXT_ETHERTYPE))))
		split_mtu = IPOIB_SPLIT_MTU;
	*way = (struct way){ link, &link->ud.qp, ah, qpn, link->max_datagram, split_mtu };
	if (link->ud.by_engine)
		way->engine = link->ud.engine;
}

static bool is_too_big(const struct way *way, const struct sk_buff *skb)
{
	unsigned int mtu = max(room(way, skb), way->split_mtu);

	if (skb_is_gso(skb))
		return !ipoib_gso_is_plain_tcp(skb) && !skb_gso_validate_network_len(skb, mtu);
	return skb->len - ipoib_cb(skb)->tx.offset > mtu;
}

/* A standard peer does not say that it has restarted, and Linux may take a minute to notice. */
static noinline void check_peer(struct ipoib_peer *peer, const struct ipoib_packet *pkt, bool data)
{
	u8 most = rcu_access_pointer(peer->established) ? IPOIB_PEER_SILENT - 1 : IPOIB_PEER_LOST;
	u8 unanswered = min_t(u8, READ_ONCE(peer->unanswered) + 1, most);

	if (ipoib_older(&peer->used, CONVERSATION_GAP)) {
		WRITE_ONCE(peer->packets, 0);
		WRITE_ONCE(peer->bulk_datagrams, false);
	}
	WRITE_ONCE(peer->used, jiffies);
	if (READ_ONCE(peer->stale))
		ipoib_peer_kick(peer);
	if (!data)
		return;

	WRITE_ONCE(peer->unanswered, unanswered);
	if (unanswered == IPOIB_PEER_LOST)
		ipoib_peer_doubt_path(peer);
	if (peer->link->iface->face->peer_used)
		peer->link->iface->face->peer_used(peer, pkt, unanswered);
}

static bool prefers_datagrams(struct ipoib_peer *peer, const struct sk_buff *skb,
			      const struct ipoib_packet *pkt)
{
	if (peer->link->ud.by_engine && pkt->transport != IPPROTO_TCP) {
		if (skb_is_gso(skb) && !READ_ONCE(peer->bulk_datagrams))
			WRITE_ONCE(peer->bulk_datagrams, true);
		if (ipoib_engine_keeps_datagrams(peer))
			return true;
	}
	return !ipoib_cb(skb)->tx.extended && ipoib_peer_prefers_datagrams(peer);
}

static void ask_for_connection(struct ipoib_peer *peer, const struct ipoib_packet *pkt, bool needed)
{
	if (READ_ONCE(peer->want_conn) || !ipoib_backoff_over(&peer->conn_backoff))
		return;

	spin_lock(&peer->link->lock);
	peer->conn_ip = ipoib_packet_is_ip(pkt) ? pkt->src : in6addr_any;
	peer->needs_conn = needed;
	WRITE_ONCE(peer->want_conn, true);
	ipoib_peer_kick_locked(peer);
	spin_unlock(&peer->link->lock);
}

/* Has a connection opened for the sender of @pkt, if both ends allow it. */
void ipoib_want_connection(struct ipoib_peer *peer, const struct ipoib_packet *pkt)
{
	if (ipoib_peer_may_connect(peer))
		ask_for_connection(peer, pkt, true);
}

/* A packet that has waited was counted when it first came. */
static void note_datagram(struct ipoib_peer *peer, const struct way *way, const struct sk_buff *skb)
{
	if (ipoib_cb(skb)->deadline)
		return;
	ipoib_rate_add(&peer->load, skb->len);
	if (!way->engine)
		WRITE_ONCE(peer->packets, min(READ_ONCE(peer->packets) + 1, CONVERSATION_PACKETS));
}

/* @skb would have gone by a connection, and @way is what it has instead. */
static void earn_connection(struct ipoib_peer *peer, const struct way *way,
			    const struct sk_buff *skb, const struct ipoib_packet *pkt)
{
	bool needed = is_too_big(way, skb);

	if (needed || ipoib_rate_read(&peer->load) >= IPOIB_PEER_BUSY ||
	    (READ_ONCE(peer->packets) == CONVERSATION_PACKETS && ipoib_conn_is_spare(peer->link)))
		ask_for_connection(peer, pkt, needed);
}

void ipoib_send_on_conn(struct ipoib_conn *conn, struct sk_buff *skb,
			const struct ipoib_packet *pkt)
{
	struct way way = {
		conn->home, &conn->qp,
		.max_message = conn->max_message,
		.max_packet = conn->max_packet,
		.more_gso = conn->remote.abilities & IPOIB_CM_MORE_GSO,
	};

	note_packet(conn->home, skb, pkt);
	ipoib_cb(skb)->tx.extended = conn->extended;
	ipoib_touch(&conn->used);
	send_on(&way, skb, pkt);
}

/* @skb waits for a connection if the peer @had_path, and otherwise for the path. */
static void wait_for_peer(struct ipoib_peer *peer, struct sk_buff *skb, bool had_path)
{
	int err;

	ipoib_cb(skb)->tx.in_xmit = false;
	err = ipoib_waitq_add(&peer->waiting, skb);
	if (err == -ETIMEDOUT)
		ipoib_drop(peer->link->port, skb, tx_drop_no_path);
	else if (err)
		ipoib_drop(peer->link->port, skb, tx_drop_queue_full);

	/* The attempt to connect may have ended since the caller looked. */
	if (!err && (!had_path || !READ_ONCE(peer->want_conn)))
		ipoib_peer_kick(peer);
}

void ipoib_send_to_peer(struct ipoib_peer *peer, struct sk_buff *skb,
			const struct ipoib_packet *pkt)
{
	struct ipoib_tx_cb *tx = &ipoib_cb(skb)->tx;
	struct ipoib_link *link = peer->link;
	struct ipoib_conn *conn = NULL;
	bool earns = false;
	struct way way;

	if (unlikely(ipoib_older(&peer->used, IPOIB_PEER_CHECK_TIME)))
		check_peer(peer, pkt, !tx->ud_only);

	if (!tx->ud_only) {
		conn = rcu_dereference(peer->established);
		tx->extended = conn ? conn->extended : ipoib_peer_is_extended(peer);
		if (!tx->extended && (tx->only_whole || !ipoib_packet_is_ip(pkt))) {
			ipoib_drop(link->port, skb, tx_drop_unsupported);
			return;
		}
		if (!prefers_datagrams(peer, skb, pkt)) {
			if (conn) {
				if (conn->lanes)
					conn = ipoib_lane_choose(conn, skb);
				ipoib_send_on_conn(conn, skb, pkt);
				return;
			}
			earns = ipoib_peer_may_connect(peer);
		}
	}

	note_packet(link, skb, pkt);
	way_by_ud(&way, link, skb, rcu_dereference(peer->ah), peer->addr.qpn);
	/* Nothing carries single datagrams better than the engine does. */
	if (earns && (!way.engine || skb->len > pkt->offset + room(&way, skb))) {
		note_datagram(peer, &way, skb);
		earn_connection(peer, &way, skb, pkt);
	}

	/* Once one packet waits for the connection, all do, to stay in order. */
	if (!way.ah ||
	    (!tx->ud_only && READ_ONCE(peer->want_conn) && !ipoib_wait_expired(skb) &&
	     (is_too_big(&way, skb) || ipoib_waitq_len(&peer->waiting))))
		wait_for_peer(peer, skb, way.ah);
	else
		send_on(&way, skb, pkt);
}

/* Returns false if @skb cannot wait. Half of the room is left for those that wait for peers. */
static bool wait_for_group(struct ipoib_group *group, struct sk_buff *skb)
{
	if (READ_ONCE(group->link->waits.bytes) > IPOIB_WAIT_BYTES / 2)
		return false;

	ipoib_cb(skb)->tx.in_xmit = false;
	if (ipoib_waitq_add(&group->waiting, skb))
		return false;

	/* The join may have been answered since the caller looked. */
	if (rcu_access_pointer(group->ah))
		ipoib_waitq_wake(&group->waiting);
	return true;
}

static void send_multicast(struct ipoib_link *link, struct ipoib_ah *ah, struct sk_buff *skb,
			   const struct ipoib_packet *pkt)
{
	struct way way;

	way_by_ud(&way, link, skb, ah, IB_MULTICAST_QPN);
	send_on(&way, skb, pkt);
}

/*
 * As a switch floods what its table has no room for. Every node gets the packet, and takes
 * its group from the IP header. A message of the extension must not reach standard nodes.
 */
static void send_by_broadcast(struct ipoib_link *link, const struct ipoib_group *group,
			      struct sk_buff *skb, const struct ipoib_packet *pkt)
{
	struct ipoib_group *all = READ_ONCE(link->broadcast);
	struct ipoib_ah *ah = all ? rcu_dereference(all->ah) : NULL;

	if (!ah || ipoib_cb(skb)->tx.extended || !ipoib_packet_is_ip(pkt) ||
	    (group && ipoib_group_is_refused(group))) {
		ipoib_drop(link->port, skb, tx_drop_no_group);
		return;
	}
	ipoib_count(link->port, tx_group_by_broadcast);
	send_multicast(link, ah, skb, pkt);
}

/* A packet that finds no room to wait must not overtake those that did. */
static void broadcast_waiting(struct ipoib_group *group)
{
	struct ipoib_packet pkt;
	struct sk_buff *skb;

	while ((skb = ipoib_waitq_take(&group->waiting))) {
		parse_again(&pkt, skb);
		send_by_broadcast(group->link, group, skb, &pkt);
	}
}

/* @group is NULL if it could not be had. */
void ipoib_send_to_group(struct ipoib_link *link, struct ipoib_group *group, struct sk_buff *skb,
			 const struct ipoib_packet *pkt)
{
	struct ipoib_ah *ah = group ? rcu_dereference(group->ah) : NULL;

	note_packet(link, skb, pkt);
	if (likely(ah)) {
		send_multicast(link, ah, skb, pkt);
	} else if (!group || !wait_for_group(group, skb)) {
		if (group && !ipoib_wait_expired(skb) && !ipoib_group_is_refused(group))
			broadcast_waiting(group);
		send_by_broadcast(link, group, skb, pkt);
	}
}

void ipoib_send_resume_peer(struct ipoib_waitq *queue, struct sk_buff *skb)
{
	struct ipoib_peer *peer = container_of(queue, struct ipoib_peer, waiting);
	struct ipoib_packet pkt;

	/* The packets behind it may be waiting only to stay in order. */
	if (ipoib_wait_expired(skb) && rcu_access_pointer(peer->ah))
		ipoib_waitq_wake(queue);

	parse_again(&pkt, skb);
	ipoib_send_to_peer(peer, skb, &pkt);
}

void ipoib_send_resume_group(struct ipoib_waitq *queue, struct sk_buff *skb)
{
	struct ipoib_group *group = container_of(queue, struct ipoib_group, waiting);
	struct ipoib_packet pkt;

	parse_again(&pkt, skb);
	ipoib_send_to_group(group->link, group, skb, &pkt);
}
