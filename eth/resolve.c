// SPDX-License-Identifier: GPL-2.0
/*
 * Packets for a MAC and an IP address that we know nothing of. The sender's ARP
 * cache is older than our tables, so we do the ARP that it will not.
 */
#include "wire/cb.h"
#include "core/link.h"
#include "wire/packet.h"
#include "eth/resolve.h"
#include "eth/tx.h"
#include "core/wait.h"

#define ASK_GAP (HZ / 2)

/* Returns false if @skb cannot wait any longer. */
bool ipoib_resolver_hold(struct ipoib_link *link, struct sk_buff *skb,
			 const struct ipoib_packet *pkt)
{
	struct ipoib_resolver *resolver = &link->resolver;
	bool held;

	if (ipoib_wait_expired(skb))
		return false;

	ipoib_cb(skb)->tx.in_xmit = false;
	spin_lock(&link->lock);
	held = ipoib_wait_add(link, &resolver->waiting, skb);
	spin_unlock(&link->lock);
	ipoib_work_after(&resolver->work, IPOIB_WAIT_POLL);

	if (ipoib_agent_may_ask(link, &pkt->dst, ASK_GAP))
		ipoib_agent_solicit(link, NULL, &pkt->src, &pkt->dst);
	return held;
}

/* We have learnt of an address on the fabric. */
void ipoib_resolver_wake(struct ipoib_link *link)
{
	if (!skb_queue_empty_lockless(&link->resolver.waiting))
		ipoib_work_now(&link->resolver.work);
}

static void resolver_work(struct ipoib_work *work)
{
	struct ipoib_link *link = container_of(work, struct ipoib_link, resolver.work);
	struct sk_buff_head taken;
	struct sk_buff *skb;

	ipoib_path_enter();
	ipoib_wait_take(link, &link->resolver.waiting, &taken);
	while ((skb = __skb_dequeue(&taken)))
		ipoib_tx_resend(link, skb);
	ipoib_path_exit();
}

void ipoib_resolver_init(struct ipoib_link *link)
{
	__skb_queue_head_init(&link->resolver.waiting);
	ipoib_work_init(&link->resolver.work, link->port->wq, resolver_work);
}

void ipoib_resolver_stop(struct ipoib_link *link)
{
	ipoib_work_cancel(&link->resolver.work);
	ipoib_wait_purge(link, &link->resolver.waiting, IPOIB_C_tx_drop_link_down);
}
