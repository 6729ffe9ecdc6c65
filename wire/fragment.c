// SPDX-License-Identifier: GPL-2.0
/*
 * What a router does with a packet that is too big, done for a frame in either
 * direction. Bridged frames have no route, which the stack's own helpers need.
 */
#include <net/ip.h>

#include "wire/compose.h"
#include "wire/fragment.h"
#include "eth/tx.h"

#define HEADROOM	(NET_SKB_PAD + NET_IP_ALIGN + ETH_HLEN)
#define MAX_IP_HLEN	60

/* No error may be sent about a broadcast or a group, so those are cut regardless. */
bool ipoib_oversize_may_fragment(const struct sk_buff *skb, const struct ipoib_packet *pkt)
{
	const struct iphdr *ip;
	struct iphdr copy;

	if (pkt->proto != htons(ETH_P_IP))
		return false;
	ip = skb_header_pointer(skb, ETH_HLEN, sizeof(copy), &copy);
	return !(ip->frag_off & htons(IP_DF)) || is_multicast_ether_addr(skb->data);
}

/* Leaves frames in @fragments. The caller frees @skb, whose checksum must be complete. */
int ipoib_oversize_fragment(struct sk_buff *skb, unsigned int mtu, struct sk_buff_head *fragments)
{
	struct ip_frag_state state;
	struct sk_buff *fragment;
	unsigned int ip_len;

	__skb_queue_head_init(fragments);
	if (skb_ensure_writable(skb, min_t(unsigned int, skb->len, ETH_HLEN + MAX_IP_HLEN)))
		return -ENOMEM;

	skb_reset_mac_header(skb);
	skb_set_network_header(skb, ETH_HLEN);
	ip_len = ip_hdrlen(skb);
	if (ip_len < sizeof(struct iphdr) || mtu < ip_len + 8 || skb->len - ETH_HLEN <= ip_len)
		return -EMSGSIZE;

	/* The fragments must not be charged to a socket whose destructor they lack. */
	skb_orphan(skb);
	__skb_pull(skb, ETH_HLEN);
	ip_frag_init(skb, ip_len, HEADROOM, mtu - ip_len, false, &state);
	while (state.left) {
		fragment = ip_frag_next(skb, &state);
		if (IS_ERR(fragment)) {
			__skb_queue_purge(fragments);
			return PTR_ERR(fragment);
		}
		memcpy(skb_push(fragment, ETH_HLEN), skb_mac_header(skb), ETH_HLEN);
		memcpy(fragment->cb, skb->cb, sizeof(skb->cb));
		skb_copy_queue_mapping(fragment, skb);
		__skb_queue_tail(fragments, fragment);
	}
	return 0;
}

/* A frame that tells the sender of @skb the MTU, or NULL if none is due. */
struct sk_buff *ipoib_oversize_error(struct ipoib_link *link, const struct sk_buff *skb,
				     const struct ipoib_packet *pkt, unsigned int mtu)
{
	unsigned int len = min_t(unsigned int, pkt->len, IPV6_MIN_MTU);
	const struct ethhdr *eth = (const struct ethhdr *)skb->data;
	struct ipoib_macs macs = { eth->h_dest, eth->h_source };
	struct sk_buff *error;
	void *quote;

	if (!ipoib_packet_is_ip(pkt) || !__ratelimit(&link->agent.error_limit))
		return NULL;
	if (is_multicast_ether_addr(eth->h_dest))
		macs.source = link->port->agent_mac;

	/* The far end of the buffer holds the quotation while the error is written. */
	error = ipoib_tx_alloc(link, IPOIB_COMPOSE_ERROR_MAX + len);
	if (!error)
		return NULL;
	quote = error->data + IPOIB_COMPOSE_ERROR_MAX;
	skb_copy_bits(skb, ETH_HLEN, quote, len);

	skb_put(error, ipoib_compose_too_big(error->data, &macs, quote, len, mtu));
	if (error->len)
		return error;
	consume_skb(error);
	return NULL;
}
