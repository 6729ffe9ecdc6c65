// SPDX-License-Identifier: GPL-2.0
/* Who sent a message. For a datagram without a GRH, the subnet administrator may have to say. */
#include "core/recv.h"
#include "core/sender.h"
#include "ipoib_arp.h"

#define MAX_UNKNOWN_LIDS	16
#define RETRY_TIME		(5 * HZ)

/* A sender that we know only by its LID and QPN. */
struct unknown_lid {
	u16 lid;			/* 0: the slot is free */
	u32 qpn;
	unsigned long failed;		/* when, or 0 */
	struct ipoib_waitq held;
	struct ipoib_path_query *query;	/* the worker's */
};

struct ipoib_unknown_lids {
	struct ipoib_link *link;
	struct ipoib_work work;
	struct unknown_lid slots[MAX_UNKNOWN_LIDS];
};

static struct unknown_lid *find_slot(struct ipoib_link *link, const struct ipoib_rx_cb *rx)
{
	struct unknown_lid *slot, *spare = NULL;
	unsigned int i;

	for (i = 0; i < MAX_UNKNOWN_LIDS; i++) {
		slot = &link->unknown_lids->slots[i];
		if (slot->failed && ipoib_older(&slot->failed, RETRY_TIME)) {
			slot->failed = 0;
			slot->lid = 0;
		}
		if (!slot->lid)
			spare = slot;
		else if (slot->lid == rx->lid && slot->qpn == rx->from.qpn)
			return slot->failed ? NULL : slot;
	}

	if (spare) {
		spare->qpn = rx->from.qpn;
		spare->lid = rx->lid;
		ipoib_work_now(&link->unknown_lids->work);
	}
	return spare;
}

/* Returns false if @skb cannot wait for its sender's name. */
static bool hold(struct ipoib_link *link, struct sk_buff *skb)
{
	struct ipoib_rx_cb *rx = &ipoib_cb(skb)->rx;
	struct unknown_lid *slot;
	bool held;

	if (!rx->lid || rx->anonymous)
		return false;

	spin_lock(&link->lock);
	slot = find_slot(link, rx);
	held = slot && !ipoib_waitq_add(&slot->held, skb);
	spin_unlock(&link->lock);
	return held;
}

static struct ipoib_peer *peer_of(struct ipoib_link *link, const struct ipoib_rx_cb *rx,
				  const struct ipoib_addr *addr)
{
	return rx->multicast ? ipoib_peer_overhear(link, addr) : ipoib_peer_get(link, addr);
}

/*
 * The peer that sent @skb. If that is not known, @skb has been put aside or
 * dropped, unless the caller gave @anonymous and that has been set.
 */
struct ipoib_peer *ipoib_sender(struct ipoib_link *link, struct sk_buff *skb, bool *anonymous)
{
	struct ipoib_rx_cb *rx = &ipoib_cb(skb)->rx;
	struct napi_struct *napi = rx->napi;
	struct ipoib_peer *peer;

	if (rx->has_gid) {
		peer = peer_of(link, rx, &rx->from);
		if (peer && rx->lid)
			ipoib_peer_set_lid(peer, rx->lid);
	} else {
		peer = ipoib_peer_find_lid(link, rx->lid, rx->from.qpn);
		if (peer && unlikely(READ_ONCE(peer->overheard)))
			ipoib_peer_promote(peer);
	}
	if (likely(peer)) {
		ipoib_peer_heard(peer);
		return peer;
	}

	if (!rx->has_gid) {
		rx->napi = NULL;
		if (hold(link, skb))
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

/* The peer whose hardware address ARP or ND gives. That is nearly always the packet's sender. */
struct ipoib_peer *ipoib_sender_named(struct ipoib_link *link, struct sk_buff *skb,
				      const struct ipoib_addr *addr)
{
	const struct ipoib_rx_cb *rx = &ipoib_cb(skb)->rx;
	struct ipoib_peer *peer = peer_of(link, rx, addr);

	if (!peer) {
		ipoib_drop(link->port, skb, rx_drop_no_peer);
		return NULL;
	}
	if (ipoib_rx_is_from(rx, addr)) {
		ipoib_peer_set_lid(peer, rx->lid);
		ipoib_peer_heard(peer);
		ipoib_sender_note_resolution(peer, rx);
	}
	return peer;
}

/* Reads the short trailer that our nodes put after ARP and ND. @skb is linear and checked. */
void ipoib_sender_read_trailer(struct ipoib_peer *peer, const struct sk_buff *skb,
			       const struct ipoib_packet *pkt)
{
	unsigned int end = pkt->offset +
			   (pkt->class == IPOIB_CLASS_ARP ? IPOIB_ARP_WIRE_LEN : pkt->len);
	u8 flags = 0;

	if (ipoib_setting(peer->link->iface, extension))
		flags = ipoib_trailer_flags(skb->data + end, skb->len - end);
	ipoib_peer_update(peer, IPOIB_PEER_OURS_CONNECTED,
			  flags & IPOIB_FLAG_CONNECTED ? IPOIB_PEER_OURS_CONNECTED : 0);
	if (flags & IPOIB_FLAG_STARTED)
		ipoib_peer_restarted(peer);
}

static void receive_again(struct ipoib_waitq *queue, struct sk_buff *skb)
{
	ipoib_cb(skb)->rx.anonymous = true;
	ipoib_recv_resume(queue, skb);
}

/* Releases the packets of @slot. With no @gid, their sender stays anonymous for a while. */
static void finish_lookup(struct ipoib_link *link, struct unknown_lid *slot,
			  const union ib_gid *gid)
{
	struct ipoib_peer *peer = NULL;

	ipoib_datapath_enter();
	if (gid) {
		struct ipoib_addr addr = { *gid, slot->qpn };

		peer = ipoib_peer_get(link, &addr);
	}
	if (peer)
		ipoib_peer_set_lid(peer, slot->lid);

	spin_lock(&link->lock);
	if (peer)
		slot->lid = 0;
	else
		slot->failed = jiffies | 1;
	spin_unlock(&link->lock);
	ipoib_datapath_exit();

	ipoib_waitq_resume(&slot->held);
}

static void lid_answered(struct ipoib_path_query *query, int status)
{
	struct ipoib_link *link = container_of(query->req.window, struct ipoib_link, window);
	struct unknown_lid *slot = query->owner;

	finish_lookup(link, slot, status ? NULL : &query->path.dgid);
	ipoib_query_end(&slot->query);
}

static const struct ipoib_query_ops query_ops = { .done = lid_answered };

/* Asks about each LID that a packet path has put into a slot. */
static void unknown_lids_work(struct ipoib_work *work)
{
	struct ipoib_link *link = container_of(work, struct ipoib_unknown_lids, work)->link;
	unsigned int i;

	for (i = 0; i < MAX_UNKNOWN_LIDS; i++) {
		struct unknown_lid *slot = &link->unknown_lids->slots[i];
		bool open;

		spin_lock_bh(&link->lock);
		open = slot->lid && !slot->failed;
		spin_unlock_bh(&link->lock);
		if (!open || slot->query)
			continue;

		slot->query = ipoib_query_create(&link->window, &query_ops, slot);
		if (slot->query) {
			slot->query->lid = slot->lid;
			ipoib_request_submit(&slot->query->req, IPOIB_PRIORITY_AT_ONCE);
		} else {
			finish_lookup(link, slot, NULL);
		}
	}
}

struct ipoib_unknown_lids *ipoib_unknown_lids_create(struct ipoib_link *link)
{
	struct ipoib_unknown_lids *lids = kzalloc(sizeof(*lids), GFP_KERNEL);
	unsigned int i;

	if (!lids)
		return NULL;
	lids->link = link;
	ipoib_work_init(&lids->work, link->port->wq, unknown_lids_work);
	for (i = 0; i < MAX_UNKNOWN_LIDS; i++)
		ipoib_waitq_init(&lids->slots[i].held, &link->waits, receive_again);
	return lids;
}

void ipoib_unknown_lids_stop(struct ipoib_link *link)
{
	unsigned int i;

	for (i = 0; i < MAX_UNKNOWN_LIDS; i++) {
		struct unknown_lid *slot = &link->unknown_lids->slots[i];

		ipoib_query_end(&slot->query);
		ipoib_waitq_purge(&slot->held, IPOIB_C_rx_drop_link_down);
		slot->lid = 0;
		slot->failed = 0;
	}
	ipoib_work_cancel(&link->unknown_lids->work);
}
