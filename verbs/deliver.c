// SPDX-License-Identifier: GPL-2.0
/* The last step of receiving, for both faces: a finished packet goes to the stack. */
#include <linux/if_vlan.h>
#include <linux/jhash.h>
#include <net/busy_poll.h>
#include <net/gso.h>
#include <net/ip.h>
#include <net/ipv6.h>

#include "verbs/port.h"
#include "wire/cb.h"

/* NULL for a packet that has waited, or that the driver has made. */
static struct ipoib_queue *queue_of(const struct sk_buff *skb)
{
	struct napi_struct *napi = ipoib_cb(skb)->rx.napi;

	return napi ? container_of(napi, struct ipoib_queue, napi) : NULL;
}

/* @skb has the link header that the face counts. */
void ipoib_count_received(struct ipoib_port *port, const struct sk_buff *skb)
{
	struct ipoib_queue *queue = queue_of(skb);

	ipoib_count_add(port, rx_bytes, skb->len);
	if (likely(queue && queue->port == port))
		WRITE_ONCE(queue->rx_bytes, queue->rx_bytes + skb->len);
}

/* Without a hash, GRO keeps all flows in one list of eight. Linux hashes the rarer packets. */
static void set_hash(const struct ipoib_port *port, struct sk_buff *skb)
{
	const struct ipv6hdr *ip6 = (const void *)skb->data;
	const struct iphdr *ip = (const void *)skb->data;
	unsigned int len = skb_headlen(skb);
	const u32 *ports;
	u32 from, to;
	u8 protocol;

	if (skb->protocol == htons(ETH_P_IP) && len >= sizeof(*ip) + sizeof(*ports) &&
	    ip->ihl * 4 == sizeof(*ip) && !ip_is_fragment(ip)) {
		protocol = ip->protocol;
		from = (__force u32)ip->saddr;
		to = (__force u32)ip->daddr;
		ports = (const u32 *)(ip + 1);
	} else if (skb->protocol == htons(ETH_P_IPV6) && len >= sizeof(*ip6) + sizeof(*ports)) {
		protocol = ip6->nexthdr;
		from = ipv6_addr_hash(&ip6->saddr);
		to = ipv6_addr_hash(&ip6->daddr);
		ports = (const u32 *)(ip6 + 1);
	} else {
		return;
	}
	if (protocol == IPPROTO_TCP || protocol == IPPROTO_UDP)
		skb_set_hash(skb, jhash_3words(from, to, *ports, port->hash_seed) ?: 1,
			     PKT_HASH_TYPE_L4);
}

/* It is small, or a large send that is too short to be one of BIG TCP's full slices. */
static bool is_complete(const struct sk_buff *skb)
{
	return !skb_is_nonlinear(skb) || (skb_is_gso(skb) && skb->len < SZ_32K + SZ_16K);
}

/* A complete frame that came alone has nothing to merge with, so GRO would only delay it. */
static void give(struct ipoib_queue *queue, struct sk_buff *skb)
{
	if (unlikely(!queue)) {
		netif_rx(skb);
	} else if (queue->lone && is_complete(skb) && ipoib_gro_is_empty(&queue->napi)) {
		skb_mark_napi_id(skb, &queue->napi);
		netif_receive_skb(skb);
	} else {
		napi_gro_receive(&queue->napi, skb);
	}
}

/* Without rx-gro-hw, a peer's larger MTU does not count. An inner VLAN tag may exceed ours. */
static void give_within_mtu(struct ipoib_port *port, struct ipoib_queue *queue, struct sk_buff *skb)
{
	if (skb->len > READ_ONCE(port->dev->mtu) + (eth_type_vlan(skb->protocol) ? VLAN_HLEN : 0))
		ipoib_drop(port, skb, rx_drop_too_big);
	else
		give(queue, skb);
}

/* Gives the frames that a cable would have brought. */
static noinline void give_segments(struct ipoib_port *port, struct ipoib_queue *queue,
				   struct sk_buff *skb)
{
	unsigned int hlen = skb->data - skb_mac_header(skb);
	struct sk_buff *segments, *next;

	skb_reset_network_header(skb);
	__skb_push(skb, hlen);
	segments = __skb_gso_segment(skb, NETIF_F_SG | NETIF_F_HW_CSUM, false);
	if (IS_ERR_OR_NULL(segments)) {
		ipoib_drop(port, skb, rx_drop_no_memory);
		return;
	}
	consume_skb(skb);

	skb_list_walk_safe(segments, skb, next) {
		skb_mark_not_on_list(skb);
		__skb_pull(skb, hlen);
		give_within_mtu(port, queue, skb);
	}
}

/* @skb has its protocol and its link header set, and starts behind that. */
void ipoib_hand_up(struct ipoib_port *port, struct sk_buff *skb)
{
	netdev_features_t features = port->dev->features;
	struct ipoib_queue *queue = queue_of(skb);

	if (likely(queue && queue->index < ipoib_setting(port, queues)))
		skb_record_rx_queue(skb, queue->index);
	if (features & NETIF_F_RXHASH)
		set_hash(port, skb);

	if (likely(features & NETIF_F_GRO_HW)) {
		give(queue, skb);
	} else if (skb_is_gso(skb) && skb_shinfo(skb)->gso_segs > 1) {
		give_segments(port, queue, skb);
	} else {
		skb_gso_reset(skb);
		give_within_mtu(port, queue, skb);
	}
}
