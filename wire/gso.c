// SPDX-License-Identifier: GPL-2.0
/* Between a socket buffer's segmentation state and what a message says of it. */
#include <linux/if_vlan.h>
#include <linux/tcp.h>
#include <linux/udp.h>
#include <net/gso.h>
#include <net/ip.h>
#include <net/ip6_checksum.h>

#include "wire/gso.h"
#include "wire/offload.h"

#define JUMBO_LEN	8
#define UDP_HEADER	8U
#define TCP_LONGEST	60U

/* For ndo_features_check. A group gets whole datagrams, since each needs its trailer. */
netdev_features_t ipoib_gso_features(struct sk_buff *skb, netdev_features_t features, bool to_many)
{
	if (!skb_is_gso(skb))
		features &= ~NETIF_F_FRAGLIST;
	else if (to_many && !ipoib_gso_is_plain_tcp(skb))
		features &= ~NETIF_F_GSO_MASK;
	return vlan_features_check(skb, features);
}

/* Linux gives BIG TCP over IPv6 a header for its length, which no segment may have. */
int ipoib_gso_drop_jumbo(struct sk_buff *skb, unsigned int offset, __be16 proto)
{
	unsigned int end = offset + sizeof(struct ipv6hdr);
	struct ipv6hdr *ip;
	const u8 *jumbo;

	if (proto != htons(ETH_P_IPV6) || !skb_is_gso(skb))
		return 0;
	if (!pskb_may_pull(skb, end + JUMBO_LEN) || skb_cow_head(skb, 0))
		return -ENOMEM;

	ip = (void *)skb->data + offset;
	jumbo = skb->data + end;
	if (ip->payload_len || ip->nexthdr != NEXTHDR_HOP || jumbo[1] || jumbo[2] != IPV6_TLV_JUMBO)
		return 0;

	ip->nexthdr = jumbo[0];
	memmove(skb->data + JUMBO_LEN, skb->data, end);
	__skb_pull(skb, JUMBO_LEN);
	skb_reset_mac_header(skb);
	return 0;
}

/* Linux is asked for segments of 64 KiB, and each then becomes a large send of its own. */
static struct sk_buff *cut_big_tcp(struct sk_buff *skb, const struct ipoib_packet *pkt)
{
	unsigned int mss = skb_shinfo(skb)->gso_size, type = skb_shinfo(skb)->gso_type;
	unsigned int most = (U16_MAX - pkt->hdr_len) / mss, skipped_ids = 0;
	struct sk_buff *slices, *slice;

	if (skb_unclone(skb, GFP_ATOMIC))
		return ERR_PTR(-ENOMEM);
	skb_shinfo(skb)->gso_size = most * mss;
	slices = skb_gso_segment(skb, NETIF_F_SG | NETIF_F_HW_CSUM);
	if (IS_ERR(slices))
		return slices;

	for (slice = slices; slice; slice = slice->next, skipped_ids += most - 1) {
		unsigned int segs = DIV_ROUND_UP(slice->len - pkt->offset - pkt->hdr_len, mss);

		if (pkt->proto == htons(ETH_P_IP) && !(type & SKB_GSO_TCP_FIXEDID)) {
			be16_add_cpu(&ip_hdr(slice)->id, skipped_ids);
			ip_send_check(ip_hdr(slice));
		}
		if (segs > 1) {
			skb_shinfo(slice)->gso_type = type;
			skb_shinfo(slice)->gso_size = mss;
			skb_shinfo(slice)->gso_segs = segs;
		}
	}
	return slices;
}

/*
 * Returns the segments of a large send, or for BIG TCP the large sends of at most 64 KiB that
 * an adapter takes. Only a checksum in its usual place is left undone. The caller frees @skb.
 */
struct sk_buff *ipoib_gso_segment(struct sk_buff *skb, const struct ipoib_packet *pkt)
{
	bool plain = ipoib_checksum_is_plain(skb, pkt);
	struct sk_buff *segments, *segment;

	/* Linux can cut a GRO list only at its members' own size. */
	if (plain && ipoib_gso_is_big(skb, pkt) && !skb_has_frag_list(skb))
		return cut_big_tcp(skb, pkt);

	segments = skb_gso_segment(skb, NETIF_F_SG | (plain ? NETIF_F_HW_CSUM : 0));
	for (segment = segments; !IS_ERR_OR_NULL(segment); segment = segment->next)
		skb_gso_reset(segment);
	return segments;
}

/* Makes one ordinary large packet of a GRO list, whose members kept their own headers. */
int ipoib_gso_merge_list(struct sk_buff *skb, const struct ipoib_packet *pkt)
{
	bool tcp = pkt->transport == IPPROTO_TCP, v6 = pkt->proto == htons(ETH_P_IPV6);
	unsigned int ip_len = v6 ? sizeof(struct ipv6hdr) : sizeof(struct iphdr);
	unsigned int check = tcp ? offsetof(struct tcphdr, check) : offsetof(struct udphdr, check);
	unsigned int len = pkt->len - ip_len;
	__sum16 sum;

	if (!pkt->transport || skb->encapsulation || skb_unclone(skb, GFP_ATOMIC) ||
	    skb_linearize(skb))
		return -EINVAL;

	skb_shinfo(skb)->gso_type &= ~SKB_GSO_FRAGLIST;
	if (v6)
		sum = csum_ipv6_magic(&pkt->src, &pkt->dst, len, pkt->transport, 0);
	else
		sum = csum_tcpudp_magic(pkt->src.s6_addr32[3], pkt->dst.s6_addr32[3], len,
					pkt->transport, 0);
	*(__sum16 *)(skb->data + pkt->offset + ip_len + check) = ~sum;
	skb_partial_csum_set(skb, pkt->offset + ip_len, check);
	return 0;
}

/* Linux's name for it, when its first IP header is of type @proto. */
static unsigned int stack_type(const struct ipoib_offload *offload, __be16 proto)
{
	unsigned int type = offload->v6 ? SKB_GSO_TCPV6 : SKB_GSO_TCPV4;

	if (offload->protocol == IPPROTO_UDP)
		type = SKB_GSO_UDP_L4;

	switch (offload->tunnel) {
	case 0:
		return type;
	case IPPROTO_UDP:
		return type | (offload->summed ? SKB_GSO_UDP_TUNNEL_CSUM : SKB_GSO_UDP_TUNNEL);
	case IPPROTO_GRE:
		return type | (offload->summed ? SKB_GSO_GRE_CSUM : SKB_GSO_GRE);
	default:
		return type | (proto == htons(ETH_P_IP) ? SKB_GSO_IPXIP4 : SKB_GSO_IPXIP6);
	}
}

static bool read_headers(struct ipoib_offload *offload, const struct ipoib_ext_frame *frame,
			 const struct sk_buff *skb, unsigned int offset, __be16 proto)
{
	const struct ipoib_offload_packet pkt = {
		proto, skb->data + offset, offset, skb_headlen(skb) - offset, skb->len - offset
	};

	return ipoib_offload_read(offload, frame, &pkt);
}

/* The type of segmentation for a message, or IPOIB_GSO_NONE if none would restore @skb. */
u8 ipoib_gso_describe(struct sk_buff *skb, const struct ipoib_packet *pkt)
{
	unsigned int type = skb_shinfo(skb)->gso_type & ~(SKB_GSO_DODGY | SKB_GSO_TCP_ECN);
	unsigned int start = skb_checksum_start_offset(skb);
	bool udp = type & SKB_GSO_UDP_L4, v6 = pkt->proto == htons(ETH_P_IPV6);
	struct ipoib_offload offload;
	struct ipoib_ext_frame frame;

	if (skb->ip_summed != CHECKSUM_PARTIAL || start > pkt->offset + IPOIB_OFFLOAD_HEADERS ||
	    !pskb_may_pull(skb, min(start + (udp ? UDP_HEADER : TCP_LONGEST), skb->len)))
		return IPOIB_GSO_NONE;
	if (skb->encapsulation)
		v6 = start - skb_inner_network_offset(skb) == sizeof(struct ipv6hdr);

	frame = (struct ipoib_ext_frame) {
		.gso_type = ipoib_gso_type(udp, v6, skb->encapsulation),
		.gso_size = htons(skb_shinfo(skb)->gso_size),
		.csum_start = htons(start),
		.csum_offset = htons(skb->csum_offset),
	};
	if (!read_headers(&offload, &frame, skb, pkt->offset, pkt->proto) ||
	    stack_type(&offload, pkt->proto) != type)
		return IPOIB_GSO_NONE;
	return frame.gso_type;
}

static void restore_tunnel(struct sk_buff *skb, const struct ipoib_offload *offload,
			   unsigned int hlen)
{
	unsigned int inner = hlen + offload->inner_ip;

	skb->encapsulation = 1;
	skb_set_transport_header(skb, hlen + offload->outer_transport);
	skb_set_inner_mac_header(skb, offload->bridged ? inner - ETH_HLEN : inner);
	skb_set_inner_network_header(skb, inner);
	skb_set_inner_transport_header(skb, hlen + offload->transport);
	if (offload->bridged)
		skb_set_inner_protocol(skb, htons(ETH_P_TEB));
	else
		skb_set_inner_protocol(skb, htons(offload->v6 ? ETH_P_IPV6 : ETH_P_IP));
}

/*
 * @skb starts with a link header of @hlen bytes that ends in the type, and its first
 * @hdr_len bytes are linear. @frame has been checked.
 */
bool ipoib_gso_restore(struct sk_buff *skb, const struct ipoib_ext_frame *frame, unsigned int hlen,
		       unsigned int hdr_len, unsigned int mtu)
{
	__be16 proto = *(__be16 *)(skb->data + hlen - sizeof(proto));
	struct skb_shared_info *info = skb_shinfo(skb);
	int size = ntohs(frame->gso_size);
	struct ipoib_offload offload = {
		.protocol = IPPROTO_TCP,
		.v6 = frame->gso_type == IPOIB_GSO_TCPV6,
		.transport = ntohs(frame->csum_start) - hlen,
	};

	/* Of plain TCP, the check has shown all that is needed. */
	if (frame->gso_type != IPOIB_GSO_TCPV4 && !offload.v6 &&
	    !read_headers(&offload, frame, skb, hlen, proto))
		return false;

	info->gso_type = stack_type(&offload, proto) | SKB_GSO_DODGY;
	if (offload.protocol == IPPROTO_TCP) {
		/* Whoever cuts it up later keeps to our MTU, whatever the sender's was. */
		size = min(size, max_t(int, mtu + hlen - hdr_len, IPOIB_GSO_MIN_SIZE));
		if (((struct tcphdr *)(skb->data + hlen + offload.transport))->cwr)
			info->gso_type |= SKB_GSO_TCP_ECN;
	}
	info->gso_size = size;
	info->gso_segs = DIV_ROUND_UP(skb->len - hdr_len, size);
	/*
	 * All that the stack would check has been. GRO may then join the slices of BIG TCP, but
	 * not a packet with linear payload: older kernels crash when they cut the result up again.
	 */
	if (offload.protocol == IPPROTO_TCP && !offload.tunnel && info->gso_segs > 1 &&
	    skb_headlen(skb) <= hdr_len)
		info->gso_type &= ~SKB_GSO_DODGY;
	if (offload.tunnel)
		restore_tunnel(skb, &offload, hlen);
	return true;
}
