// SPDX-License-Identifier: GPL-2.0
/* Tells what a packet is, for both directions alike. */
#include <linux/icmpv6.h>
#include <linux/tcp.h>
#include <linux/udp.h>
#include <net/ip.h>
#include <net/ipv6.h>
#include <net/ndisc.h>

#include "wire/ext.h"
#include "wire/packet.h"

static bool is_initial_ttl(u8 ttl)
{
	return ttl == 64 || ttl == 128 || ttl == 255;
}

/* A broken transport header is for the end hosts to judge: it only stops offloads. */
static void parse_tcp(struct ipoib_packet *pkt, const struct sk_buff *skb, unsigned int offset,
		      unsigned int ip_len)
{
	const struct tcphdr *tcp;
	struct tcphdr copy;

	tcp = skb_header_pointer(skb, offset + ip_len, sizeof(copy), &copy);
	if (!tcp || tcp->doff * 4 < sizeof(*tcp) || ip_len + tcp->doff * 4 > pkt->len)
		return;
	pkt->transport = IPPROTO_TCP;
	pkt->hdr_len = ip_len + tcp->doff * 4;
}

static void parse_udp(struct ipoib_packet *pkt, unsigned int ip_len)
{
	if (ip_len + sizeof(struct udphdr) > pkt->len)
		return;
	pkt->transport = IPPROTO_UDP;
	pkt->hdr_len = ip_len + sizeof(struct udphdr);
}

/* BIG TCP has no room for its length, and says 0. */
static bool is_big_tcp(const struct ipoib_packet *pkt, const struct sk_buff *skb)
{
	return pkt->len > U16_MAX && skb_is_gso(skb) && skb_is_gso_tcp(skb);
}

static int parse_ipv4(struct ipoib_packet *pkt, const struct sk_buff *skb, unsigned int offset)
{
	const struct udphdr *udp;
	const struct iphdr *ip;
	unsigned int ip_len, len;
	struct udphdr udp_copy;
	struct iphdr copy;

	ip = skb_header_pointer(skb, offset, sizeof(copy), &copy);
	if (!ip || ip->version != 4)
		return -EINVAL;
	ip_len = ip->ihl * 4;
	len = ntohs(ip->tot_len) ?: is_big_tcp(pkt, skb) ? pkt->len : 0;
	if (ip_len < sizeof(*ip) || len < ip_len || len > pkt->len)
		return -EINVAL;

	pkt->len = len;
	pkt->first_hop = is_initial_ttl(ip->ttl);
	ipv6_addr_set_v4mapped(ip->saddr, &pkt->src);
	ipv6_addr_set_v4mapped(ip->daddr, &pkt->dst);
	if (ip_is_fragment(ip))
		return 0;

	switch (ip->protocol) {
	case IPPROTO_TCP:
		if (ip_len == sizeof(*ip))
			parse_tcp(pkt, skb, offset, ip_len);
		break;
	case IPPROTO_UDP:
		if (ip_len == sizeof(*ip))
			parse_udp(pkt, ip_len);
		udp = skb_header_pointer(skb, offset + ip_len, sizeof(udp_copy), &udp_copy);
		if (ip_len + sizeof(*udp) <= pkt->len && ipoib_is_dhcp_port(udp->dest) &&
		    ipoib_is_dhcp_port(udp->source))
			pkt->class = IPOIB_CLASS_DHCP;
		break;
	case IPPROTO_IGMP:
		pkt->class = IPOIB_CLASS_REPORT;
		break;
	}
	return 0;
}

static void parse_icmpv6(struct ipoib_packet *pkt, const struct sk_buff *skb, unsigned int offset,
			 const struct ipv6hdr *ip)
{
	u8 next = ip->nexthdr;
	__be16 fragment;
	const u8 *type;
	int start;
	u8 copy;

	start = ipv6_skip_exthdr(skb, offset + sizeof(struct ipv6hdr), &next, &fragment);
	if (start < 0 || next != IPPROTO_ICMPV6 || fragment || start >= offset + pkt->len)
		return;

	type = skb_header_pointer(skb, start, sizeof(copy), &copy);
	switch (type ? *type : 0) {
	case NDISC_ROUTER_SOLICITATION ... NDISC_REDIRECT:
		/* One that a router has forwarded is only data: no host will believe it. */
		if (ip->hop_limit == U8_MAX)
			pkt->class = IPOIB_CLASS_ND;
		break;
	case ICMPV6_MGM_QUERY:
	case ICMPV6_MGM_REPORT:
	case ICMPV6_MGM_REDUCTION:
	case ICMPV6_MLD2_REPORT:
		pkt->class = IPOIB_CLASS_REPORT;
		break;
	}
}

static int parse_ipv6(struct ipoib_packet *pkt, const struct sk_buff *skb, unsigned int offset)
{
	const struct ipv6hdr *ip;
	struct ipv6hdr copy;

	ip = skb_header_pointer(skb, offset, sizeof(copy), &copy);
	if (!ip || ip->version != 6 || sizeof(*ip) + ntohs(ip->payload_len) > pkt->len)
		return -EINVAL;

	if (likely(ip->payload_len) || !is_big_tcp(pkt, skb))
		pkt->len = sizeof(*ip) + ntohs(ip->payload_len);
	pkt->first_hop = is_initial_ttl(ip->hop_limit);
	pkt->src = ip->saddr;
	pkt->dst = ip->daddr;

	/* Never valid on a wire, and our tables would take them for IPv4. */
	if (ipv6_addr_v4mapped(&pkt->src) || ipv6_addr_v4mapped(&pkt->dst))
		return -EINVAL;

	if (ip->nexthdr == IPPROTO_TCP)
		parse_tcp(pkt, skb, offset, sizeof(*ip));
	else if (ip->nexthdr == IPPROTO_UDP)
		parse_udp(pkt, sizeof(*ip));
	else
		parse_icmpv6(pkt, skb, offset, ip);
	return 0;
}

/* The packet of type @proto starts at @offset. Returns -EINVAL for a broken IP header. */
int ipoib_packet_parse(struct ipoib_packet *pkt, const struct sk_buff *skb, unsigned int offset,
		       __be16 proto)
{
	int err = 0;

	pkt->class = IPOIB_CLASS_DATA;
	pkt->proto = proto;
	pkt->offset = offset;
	pkt->transport = 0;
	pkt->broken = false;
	pkt->len = skb->len - offset;

	if (proto == htons(ETH_P_IP))
		err = parse_ipv4(pkt, skb, offset);
	else if (proto == htons(ETH_P_IPV6))
		err = parse_ipv6(pkt, skb, offset);
	else
		pkt->class = proto == htons(ETH_P_ARP) ? IPOIB_CLASS_ARP : IPOIB_CLASS_OTHER;

	if (unlikely(err))
		ipoib_packet_set_broken(pkt, skb);
	return err;
}

/* A guest can point its checksum anywhere; only the ordinary place is left to others. */
bool ipoib_checksum_is_plain(const struct sk_buff *skb, const struct ipoib_packet *pkt)
{
	unsigned int ip_len = pkt->proto == htons(ETH_P_IP) ? sizeof(struct iphdr) :
							      sizeof(struct ipv6hdr);

	return pkt->transport && skb->ip_summed == CHECKSUM_PARTIAL &&
	       skb_checksum_start_offset(skb) == pkt->offset + ip_len &&
	       skb->csum_offset == (pkt->transport == IPPROTO_TCP ? offsetof(struct tcphdr, check) :
								    offsetof(struct udphdr, check));
}

/* @frame is still unchecked. If it is false, the message is dropped whatever we say. */
static unsigned int offloaded_head_len(const u8 *msg, const struct ipoib_ext_frame *frame)
{
	unsigned int start = (const u8 *)(frame + 1) - msg + ntohs(frame->csum_start);
	unsigned int len = sizeof(struct udphdr);

	if (frame->csum_offset != htons(offsetof(struct udphdr, check)))
		len = start + sizeof(struct tcphdr) <= IPOIB_HEAD_MAX ?
		      ((const struct tcphdr *)(msg + start))->doff * 4 : 0;
	return clamp_t(unsigned int, start + len, IPOIB_HEAD_MIN, IPOIB_HEAD_MAX);
}

/*
 * How much of a received message, longer than IPOIB_HEAD_MAX, belongs in the
 * linear area. GRO merges cheaply only where that is the headers and no more.
 */
unsigned int ipoib_packet_head_len(const u8 *msg)
{
	__be16 proto = ((const struct ipoib_encap *)msg)->type;
	unsigned int len = IPOIB_ENCAP_LEN;

	if (proto == htons(IPOIB_EXT_ETHERTYPE)) {
		const struct ipoib_ext_frame *frame = (const void *)msg + len;

		if (frame->hdr.kind == IPOIB_EXT_CTAG || frame->hdr.kind == IPOIB_EXT_STAG)
			len += sizeof(struct ipoib_ext_tag);
		frame = (const void *)msg + len;
		if (frame->flags & IPOIB_FRAME_CSUM)
			return offloaded_head_len(msg, frame);
		len += IPOIB_EXT_OVERHEAD;
		proto = *(const __be16 *)(msg + len - sizeof(proto));
	}

	if (proto == htons(ETH_P_IP) &&
	    ((const struct iphdr *)(msg + len))->protocol == IPPROTO_TCP)
		len += ((const struct iphdr *)(msg + len))->ihl * 4;
	else if (proto == htons(ETH_P_IPV6) &&
		 ((const struct ipv6hdr *)(msg + len))->nexthdr == IPPROTO_TCP)
		len += sizeof(struct ipv6hdr);
	else
		return IPOIB_HEAD_MAX / 2;

	return max(len + ((const struct tcphdr *)(msg + len))->doff * 4, IPOIB_HEAD_MIN);
}
