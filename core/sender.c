// SPDX-License-Identifier: GPL-2.0
/* Asks the subnet administrator who sent a datagram that has no GRH. */
#include "ipoib_neigh.h"
#include "core/sender.h"
#include "core/wait.h"

#define RETRY_TIME (5 * HZ)

static struct ipoib_stranger *find_slot(struct ipoib_link *link, const struct ipoib_rx_cb *rx)
{
	struct ipoib_stranger *slot, *spare = NULL;
	unsigned int i;

	for (i = 0; i < IPOIB_MAX_STRANGERS; i++) {
		slot = &link->strangers.slots[i];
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
		ipoib_work_now(&link->strangers.work);
	}
	return spare;
}

/* Returns false if @skb cannot wait for its sender's name. */
bool ipoib_stranger_hold(struct ipoib_link *link, struct sk_buff *skb)
{
	struct ipoib_rx_cb *rx = &ipoib_cb(skb)->rx;
	struct ipoib_stranger *slot;
	bool held;

	if (!rx->lid || rx->anonymous)
		return false;

	spin_lock(&link->lock);
	slot = find_slot(link, rx);
	held = slot && ipoib_wait_add(link, &slot->held, skb);
	spin_unlock(&link->lock);
	return held;
}

static void end_query(struct ipoib_link *link, struct ipoib_stranger *slot)
{
	if (slot->query)
		link->port->fabric->end_query(slot->query);
	kfree(slot->query);
	slot->query = NULL;
}

/* With no @gid, the sender stays anonymous for a while. */
static void settle(struct ipoib_link *link, struct ipoib_stranger *slot, const union ib_gid *gid)
{
	struct ipoib_peer *peer = NULL;
	struct sk_buff_head taken;
	struct sk_buff *skb;

	ipoib_path_enter();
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

	ipoib_wait_take(link, &slot->held, &taken);
	while ((skb = __skb_dequeue(&taken))) {
		ipoib_cb(skb)->rx.anonymous = true;
		link->port->up->receive(link, skb);
	}
	ipoib_path_exit();
}

static void ask(struct ipoib_link *link, struct ipoib_stranger *slot)
{
	struct ipoib_path_query *query = kzalloc(sizeof(*query), GFP_KERNEL);

	if (query) {
		query->req = ipoib_link_request(link, &link->strangers.work);
		query->lid = slot->lid;
		if (!link->port->fabric->query_path(query)) {
			slot->query = query;
			return;
		}
	}
	kfree(query);
	settle(link, slot, NULL);
}

static void strangers_work(struct ipoib_work *work)
{
	struct ipoib_link *link = container_of(work, struct ipoib_link, strangers.work);
	unsigned int i;

	for (i = 0; i < IPOIB_MAX_STRANGERS; i++) {
		struct ipoib_stranger *slot = &link->strangers.slots[i];
		struct ipoib_path_query *query = slot->query;
		bool open;

		spin_lock_bh(&link->lock);
		open = slot->lid && !slot->failed;
		spin_unlock_bh(&link->lock);

		if (open && !query) {
			ask(link, slot);
		} else if (query && ipoib_request_take(&query->req)) {
			settle(link, slot, query->req.status ? NULL : &query->path.dgid);
			end_query(link, slot);
		}
	}
}

void ipoib_strangers_init(struct ipoib_link *link)
{
	unsigned int i;

	ipoib_work_init(&link->strangers.work, link->port->wq, strangers_work);
	for (i = 0; i < IPOIB_MAX_STRANGERS; i++)
		__skb_queue_head_init(&link->strangers.slots[i].held);
}

void ipoib_strangers_stop(struct ipoib_link *link)
{
	unsigned int i;

	for (i = 0; i < IPOIB_MAX_STRANGERS; i++) {
		struct ipoib_stranger *slot = &link->strangers.slots[i];

		end_query(link, slot);
		ipoib_wait_purge(link, &slot->held, IPOIB_C_rx_drop_link_down);
		slot->lid = 0;
		slot->failed = 0;
	}
	ipoib_work_cancel(&link->strangers.work);
}
