// SPDX-License-Identifier: GPL-2.0
/* The Ethernet face's part in core/announce.c: each of the host's addresses, until it is seen. */
#include "core/announce.h"
#include "eth/announce.h"
#include "eth/gateway/gateway.h"
#include "eth/host.h"
#include "eth/switch/switch.h"

/* For this long after link-up, the host may well get further addresses. */
#define CONFIGURE_TIME	(3 * HZ)
#define MAX_DEVICES	8

struct unannounced {
	struct ipoib_link *link;
	struct net_device *devices[MAX_DEVICES];	/* held */
	unsigned int count;
};

static bool is_unannounced(struct ipoib_link *link, const struct in6_addr *ip)
{
	return ipoib_ip_is_host(ip) &&
	       !ipoib_claimed_since(ipoib_segment(link), ip, link->announce.started);
}

static bool note_if_unannounced(struct net_device *dev, const void *arg)
{
	struct unannounced *found = (struct unannounced *)arg;

	/* A port's own link-local address is out of use: its bridge or bond takes the answers. */
	if (!ipoib_is_enslaved(dev) && ipoib_count_addresses(found->link, dev, is_unannounced)) {
		dev_hold(dev);
		found->devices[found->count++] = dev;
	}
	return found->count == MAX_DEVICES;
}

/* Takes a packet that tx.c has kept. */
void ipoib_repeat_dad(struct ipoib_waitq *queue, struct sk_buff *skb)
{
	if (ipoib_wait_expired(skb)) {
		consume_skb(skb);
		return;
	}
	ipoib_cb_clear(skb);
	ipoib_tx_resend(container_of(queue, struct ipoib_segment, early_dad), skb);
}

void ipoib_forget_dad(struct ipoib_segment *seg)
{
	struct sk_buff *skb;

	while ((skb = ipoib_waitq_take(&seg->early_dad)))
		consume_skb(skb);
}

bool ipoib_eth_announce(struct ipoib_link *link, bool repeat)
{
	struct ipoib_segment *seg = ipoib_segment(link);
	struct unannounced found = { link };
	unsigned int i;

	if (READ_ONCE(seg->eth->standby)) {
		ipoib_forget_dad(seg);
		return false;
	}
	if (repeat) {
		ipoib_switch_start(seg);
		ipoib_bindings_verify(seg);
	}
	if (!link->announce.repeat_due)
		ipoib_waitq_resume(&seg->early_dad);

	ipoib_datapath_enter();
	ipoib_host_find(seg, 0, note_if_unannounced, &found);
	ipoib_datapath_exit();
	for (i = 0; i < found.count; i++)
		ipoib_notify_peers(found.devices[i]);
	return found.count || ipoib_recent(&link->announce.started, CONFIGURE_TIME);
}
