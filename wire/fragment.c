// SPDX-License-Identifier: GPL-2.0
/* Cuts up an IPv4 packet that has no route, which the stack's own helpers would need. */
#include <linux/if_vlan.h>
#include <net/ip.h>

#include "wire/packet.h"

#define HEADROOM	(NET_SKB_PAD + NET_IP_ALIGN)
#define MAX_IP_HLEN	60

/* No error may be sent about a broadcast or a group, so those are cut regardless. */
bool ipoib_may_fragment(const struct sk_buff *skb, const struct ipoib_packet *pkt, bool to_many)
{
	const struct iphdr *ip;
	struct iphdr copy;

	if (pkt->proto != htons(ETH_P_IP) || pkt->broken)
		return false;
	ip = skb_header_pointer(skb, pkt->offset, sizeof(copy), &copy);
	return !(ip->frag_off & htons(IP_DF)) || to_many;
}

/* Each fragment gets the link header. The caller frees @skb, whose checksum must be complete. */
int ipoib_fragment(struct sk_buff *skb, const struct ipoib_packet *pkt, unsigned int mtu,
		   struct sk_buff_head *fragments)
{
	unsigned int ip_len, offset = pkt->offset;
	struct ip_frag_state state;
	struct sk_buff *fragment;

	__skb_queue_head_init(fragments);
	if (pskb_trim(skb, offset + pkt->len) ||
	    skb_ensure_writable(skb, min_t(unsigned int, skb->len, offset + MAX_IP_HLEN)))
		return -ENOMEM;

	skb_reset_mac_header(skb);
	skb_set_network_header(skb, offset);
	ip_len = ip_hdrlen(skb);
	if (ip_len < sizeof(struct iphdr) || mtu < ip_len + 8 || skb->len - offset <= ip_len)
		return -EMSGSIZE;

	/* The fragments must not be charged to a socket whose destructor they lack. */
	skb_orphan(skb);
	__skb_pull(skb, offset);
	ip_frag_init(skb, ip_len, HEADROOM + offset, mtu - ip_len, false, &state);
	while (state.left) {
		fragment = ip_frag_next(skb, &state);
		if (IS_ERR(fragment)) {
			__skb_queue_purge(fragments);
			return PTR_ERR(fragment);
		}
		memcpy(skb_push(fragment, offset), skb_mac_header(skb), offset);
		memcpy(fragment->cb, skb->cb, sizeof(skb->cb));
		__vlan_hwaccel_copy_tag(fragment, skb);
		skb_copy_queue_mapping(fragment, skb);
		__skb_queue_tail(fragments, fragment);
	}
	return 0;
}
