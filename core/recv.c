// SPDX-License-Identifier: GPL-2.0
/*
 * Receive: discards our own multicast, puts link-level pieces together, unwraps
 * offloaded packets, and gives the face whole messages. Pieces must come in
 * order, as on one path they do.
 */
#include "core/recv.h"

#define REASM_SLOTS	64
#define REASM_TIME	HZ
#define PIECE_HLEN	(IPOIB_ENCAP_LEN + sizeof(struct ipoib_ext_piece))

/* A sender posts a message's pieces together, so it needs one slot for each queue. */
struct ipoib_reasm_slot {
	struct sk_buff *skb;		/* its control block says whose it is */
	u16 id;
	u16 total;
	unsigned long started;
};

struct ipoib_reasm {
	spinlock_t lock;		/* all below */
	struct ipoib_reasm_slot *last;	/* that took a piece */
	struct ipoib_reasm_slot slots[REASM_SLOTS];
};

struct ipoib_reasm *ipoib_reasm_create(void)
{
	struct ipoib_reasm *reasm = kzalloc(sizeof(*reasm), GFP_KERNEL);

	if (reasm) {
		spin_lock_init(&reasm->lock);
		reasm->last = reasm->slots;
	}
	return reasm;
}

static bool same_sender(const struct sk_buff *a, const struct sk_buff *b)
{
	const struct ipoib_rx_cb *x = &ipoib_cb(a)->rx, *y = &ipoib_cb(b)->rx;

	return x->lid == y->lid && x->multicast == y->multicast &&
	       ipoib_addr_equal(&x->from, &y->from);
}

static void slot_abandon(struct ipoib_link *link, struct ipoib_reasm_slot *slot)
{
	if (slot->skb)
		ipoib_drop(link->port, slot->skb, rx_drop_reassembly);
	slot->skb = NULL;
}

/* The sender's slot, or else a free one, or else the oldest. */
static struct ipoib_reasm_slot *slot_for(struct ipoib_link *link, const struct sk_buff *skb)
{
	struct ipoib_reasm_slot *slot, *best = link->reasm->slots;

	for (slot = best; slot < link->reasm->slots + REASM_SLOTS; slot++) {
		if (slot->skb && same_sender(slot->skb, skb))
			return slot;
		if (best->skb && (!slot->skb || time_before(slot->started, best->started)))
			best = slot;
	}
	return best;
}

static void slot_start(struct ipoib_link *link, struct ipoib_reasm_slot *slot,
		       const struct sk_buff *skb, const struct ipoib_ext_piece *piece)
{
	slot_abandon(link, slot);
	slot->id = ntohs(piece->id);
	slot->total = ntohs(piece->total);
	slot->started = jiffies;
	slot->skb = __netdev_alloc_skb(link->port->dev, slot->total, GFP_ATOMIC | __GFP_NOWARN);
	if (slot->skb)
		*ipoib_cb(slot->skb) = *ipoib_cb(skb);
}

/* Takes a checked piece, and returns the message if that completes it. */
static struct sk_buff *reasm_add(struct ipoib_link *link, struct sk_buff *skb)
{
	const struct ipoib_ext_piece *piece = (void *)skb->data + IPOIB_ENCAP_LEN;
	unsigned int len = skb->len - PIECE_HLEN;
	struct ipoib_reasm_slot *slot;
	struct sk_buff *whole = NULL;

	spin_lock(&link->reasm->lock);
	slot = link->reasm->last;
	if (!slot->skb || !same_sender(slot->skb, skb))
		slot = slot_for(link, skb);
	link->reasm->last = slot;
	if (!piece->offset)
		slot_start(link, slot, skb, piece);

	if (!slot->skb || !same_sender(slot->skb, skb) || slot->id != ntohs(piece->id) ||
	    slot->total != ntohs(piece->total) || slot->skb->len != ntohs(piece->offset)) {
		spin_unlock(&link->reasm->lock);
		ipoib_drop(link->port, skb, rx_drop_reassembly);
		return NULL;
	}

	skb_copy_bits(skb, PIECE_HLEN, skb_put(slot->skb, len), len);
	if (slot->skb->len == slot->total) {
		swap(whole, slot->skb);
		/* The first piece may have come by another lane, whose poll this is not. */
		ipoib_cb(whole)->rx.napi = ipoib_cb(skb)->rx.napi;
		ipoib_count(link->port, rx_reassembled);
	}
	spin_unlock(&link->reasm->lock);

	consume_skb(skb);
	return whole;
}

void ipoib_reasm_expire(struct ipoib_link *link, bool all)
{
	struct ipoib_reasm_slot *slot;

	spin_lock_bh(&link->reasm->lock);
	for (slot = link->reasm->slots; slot < link->reasm->slots + REASM_SLOTS; slot++)
		if (all || ipoib_older(&slot->started, REASM_TIME))
			slot_abandon(link, slot);
	spin_unlock_bh(&link->reasm->lock);
}

/* Returns the message that this piece completes, if any. */
static struct sk_buff *reassemble(struct ipoib_link *link, struct sk_buff *skb)
{
	const void *piece = skb->data + IPOIB_ENCAP_LEN;

	if (ipoib_ext_check_piece(piece, skb->len - IPOIB_ENCAP_LEN)) {
		ipoib_drop(link->port, skb, rx_drop_malformed);
		return NULL;
	}
	return reasm_add(link, skb);
}

/*
 * @skb starts at the link header that @frame described, of @hlen bytes. @hdr_len is what
 * the check of @frame returned. Returns false if it does not add up.
 */
bool ipoib_recv_offloads(struct ipoib_port *port, struct sk_buff *skb,
			 const struct ipoib_ext_frame *frame, unsigned int hlen,
			 unsigned int hdr_len)
{
	unsigned int start = ntohs(frame->csum_start), offset = ntohs(frame->csum_offset);

	/* The adapter's verdict was not about what is inside. */
	skb->ip_summed = CHECKSUM_NONE;
	if (!(frame->flags & IPOIB_FRAME_CSUM))
		return true;
	if (!pskb_may_pull(skb, max(hdr_len, start + offset + 2)) ||
	    !skb_partial_csum_set(skb, start, offset))
		return false;
	if (!hdr_len)
		return true;
	if (!ipoib_gso_restore(skb, frame, hlen, hdr_len, READ_ONCE(port->dev->mtu)))
		return false;
	ipoib_count(port, rx_offloaded);
	return true;
}

/* Makes a standard message of one of the kind PACKET. Returns the counter to drop it by, or 0. */
static enum ipoib_counter unwrap(struct ipoib_link *link, struct sk_buff *skb)
{
	const struct ipoib_ext_frame *frame = (void *)skb->data + IPOIB_ENCAP_LEN;
	struct ipoib_ext_frame header;
	struct ipoib_encap encap = {};
	int hdr_len;

	if (!ipoib_setting(link->iface, extension) || ipoib_cb(skb)->rx.multicast)
		return IPOIB_C_rx_drop_unsupported;

	hdr_len = ipoib_ext_check_packet(frame, skb_headlen(skb) - IPOIB_ENCAP_LEN,
					 skb->len - IPOIB_ENCAP_LEN);
	if (hdr_len == -EINVAL)
		return IPOIB_C_rx_drop_malformed;
	if (hdr_len < 0)
		return IPOIB_C_rx_drop_bad_offload;

	header = *frame;
	encap.type = *(const __be16 *)(frame + 1);
	__skb_pull(skb, IPOIB_ENCAP_LEN + sizeof(header));
	if (!ipoib_recv_offloads(link->port, skb, &header, IPOIB_PACKET_HLEN, hdr_len))
		return IPOIB_C_rx_drop_bad_offload;
	memcpy(__skb_push(skb, IPOIB_ENCAP_LEN - IPOIB_PACKET_HLEN), &encap, sizeof(encap));
	return 0;
}

static bool is_our_own(const struct ipoib_link *link, const struct ipoib_rx_cb *rx)
{
	if (!rx->has_gid)
		return rx->from.qpn == link->local.addr.qpn && rx->lid == link->local.lid;
	return ipoib_addr_equal(&rx->from, &link->local.addr);
}

/* Takes a message that has at least its link-level headers in the linear area. */
void ipoib_recv(struct ipoib_link *link, struct sk_buff *skb)
{
	enum ipoib_counter why = 0;
	int kind = 0;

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

	if (ipoib_message_type(skb) == htons(IPOIB_EXT_ETHERTYPE))
		kind = ipoib_message_kind(skb);
	if (unlikely(kind == IPOIB_EXT_PIECE)) {
		skb = reassemble(link, skb);
		if (!skb)
			return;
	} else if (kind == IPOIB_EXT_PACKET) {
		why = unwrap(link, skb);
	}

	if (unlikely(why))
		ipoib_stats_drop(link->port, skb, why);
	else
		link->iface->face->receive(link, skb);
}

/* The callback of a wait queue that holds received messages. */
void ipoib_recv_resume(struct ipoib_waitq *queue, struct sk_buff *skb)
{
	ipoib_recv(container_of(queue->waits, struct ipoib_link, waits), skb);
}
