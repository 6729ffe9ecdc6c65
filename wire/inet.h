/* SPDX-License-Identifier: GPL-2.0 */
/*
 * IP headers in untrusted flat buffers. They are copied out, because a buffer
 * may be only 2-byte aligned, and so that what was checked is what is used.
 */
#ifndef _IPOIB_INET_H
#define _IPOIB_INET_H

#include <linux/ip.h>
#include <linux/ipv6.h>
#include <net/checksum.h>
#include <net/ip.h>
#include <net/ip6_checksum.h>
#include <net/ipv6.h>

struct ipoib_inet4 {
	struct iphdr hdr;
	size_t offset;			/* of the payload */
	size_t len;			/* by the header */
};

struct ipoib_inet6 {
	struct ipv6hdr hdr;
	size_t offset;			/* of what follows the extension headers */
	size_t len;			/* by the header */
	u8 protocol;			/* NEXTHDR_FRAGMENT in a later fragment */
	bool fragment;
};

/* True if the first @len bytes of a packet hold all its IP headers. */
static inline bool ipoib_inet4_peek(struct ipoib_inet4 *ip, const void *pkt, size_t len)
{
	if (len < sizeof(ip->hdr))
		return false;

	memcpy(&ip->hdr, pkt, sizeof(ip->hdr));
	ip->offset = ip->hdr.ihl * 4;
	ip->len = ntohs(ip->hdr.tot_len);
	return ip->hdr.version == 4 && ip->offset >= sizeof(ip->hdr) && ip->offset <= len;
}

static inline bool ipoib_inet6_peek(struct ipoib_inet6 *ip, const void *pkt, size_t len)
{
	if (len < sizeof(ip->hdr))
		return false;

	memcpy(&ip->hdr, pkt, sizeof(ip->hdr));
	ip->offset = sizeof(ip->hdr);
	ip->len = sizeof(ip->hdr) + ntohs(ip->hdr.payload_len);
	ip->protocol = ip->hdr.nexthdr;
	ip->fragment = false;
	if (ip->hdr.version != 6)
		return false;

	while (ip->protocol == NEXTHDR_HOP || ip->protocol == NEXTHDR_ROUTING ||
	       ip->protocol == NEXTHDR_DEST || ip->protocol == NEXTHDR_FRAGMENT) {
		const struct ipv6_opt_hdr *ext = pkt + ip->offset;
		struct frag_hdr frag;

		/* No extension header is shorter than a fragment's. */
		if (len - ip->offset < sizeof(frag))
			return false;

		if (ip->protocol == NEXTHDR_FRAGMENT) {
			memcpy(&frag, ext, sizeof(frag));
			ip->fragment = true;
			ip->offset += sizeof(frag);
			if (frag.frag_off & htons(IP6_OFFSET))
				break;
		} else {
			ip->offset += ipv6_optlen(ext);
			if (ip->offset > len)
				return false;
		}
		ip->protocol = ext->nexthdr;
	}
	return true;
}

/* True if @len bytes hold the whole packet. More may follow it. */
static inline bool ipoib_inet4_parse(struct ipoib_inet4 *ip, const void *pkt, size_t len)
{
	return ipoib_inet4_peek(ip, pkt, len) && ip->offset <= ip->len && ip->len <= len;
}

static inline bool ipoib_inet6_parse(struct ipoib_inet6 *ip, const void *pkt, size_t len)
{
	return ipoib_inet6_peek(ip, pkt, len) && ip->offset <= ip->len && ip->len <= len;
}

/* Zero if the message's checksum is right; the value for it if it is zero. */
static inline __sum16 ipoib_icmp6_csum(const struct ipv6hdr *hdr, const void *msg, size_t len)
{
	return csum_ipv6_magic(&hdr->saddr, &hdr->daddr, len, IPPROTO_ICMPV6,
			       csum_partial(msg, len, 0));
}

#endif
