// SPDX-License-Identifier: GPL-2.0
/* Puts link-level pieces together. They must come in order, as datagrams on one path do. */
#include "wire/cb.h"
#include "wire/ext.h"
#include "core/link.h"
#include "core/reasm.h"

#define REASM_TIME	HZ
#define PIECE_HLEN	(IPOIB_ENCAP_LEN + sizeof(struct ipoib_ext_piece))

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
	struct ipoib_reasm_slot *slot, *best = link->reasm.slots;

	for (slot = best; slot < link->reasm.slots + IPOIB_REASM_SLOTS; slot++) {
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
struct sk_buff *ipoib_reasm_add(struct ipoib_link *link, struct sk_buff *skb)
{
	const struct ipoib_ext_piece *piece = (void *)skb->data + IPOIB_ENCAP_LEN;
	unsigned int len = skb->len - PIECE_HLEN;
	struct ipoib_reasm_slot *slot;
	struct sk_buff *whole = NULL;

	spin_lock(&link->lock);
	slot = slot_for(link, skb);
	if (!piece->offset)
		slot_start(link, slot, skb, piece);

	if (!slot->skb || !same_sender(slot->skb, skb) || slot->id != ntohs(piece->id) ||
	    slot->total != ntohs(piece->total) || slot->skb->len != ntohs(piece->offset)) {
		spin_unlock(&link->lock);
		ipoib_drop(link->port, skb, rx_drop_reassembly);
		return NULL;
	}

	skb_copy_bits(skb, PIECE_HLEN, skb_put(slot->skb, len), len);
	if (slot->skb->len == slot->total) {
		swap(whole, slot->skb);
		ipoib_cb(whole)->rx.napi = ipoib_cb(skb)->rx.napi;
		ipoib_count(link->port, rx_reassembled);
	}
	spin_unlock(&link->lock);

	consume_skb(skb);
	return whole;
}

void ipoib_reasm_expire(struct ipoib_link *link, bool all)
{
	struct ipoib_reasm_slot *slot;

	spin_lock_bh(&link->lock);
	for (slot = link->reasm.slots; slot < link->reasm.slots + IPOIB_REASM_SLOTS; slot++)
		if (all || ipoib_older(&slot->started, REASM_TIME))
			slot_abandon(link, slot);
	spin_unlock_bh(&link->lock);
}
