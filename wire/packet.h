/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _IPOIB_PACKET_H
#define _IPOIB_PACKET_H

#include <linux/in6.h>
#include <linux/skbuff.h>

enum ipoib_class {
	IPOIB_CLASS_OTHER,		/* neither IP nor ARP */
	IPOIB_CLASS_ARP,
	IPOIB_CLASS_DATA,		/* this and the rest are IP */
	IPOIB_CLASS_REPORT,		/* IGMP or MLD, queries too */
	IPOIB_CLASS_ND,
	IPOIB_CLASS_DHCP,
};

/* What the packet paths need to know of a packet. */
struct ipoib_packet {
	enum ipoib_class class;
	__be16 proto;
	u8 offset;			/* of its first byte in the buffer */
	u8 transport;			/* TCP or UDP if it follows a plain IP header, or 0 */
	bool broken;			/* it is of class OTHER only because it is malformed */
	bool first_hop;			/* by its TTL, no router has forwarded it */
	unsigned int hdr_len;		/* of the IP and @transport headers */
	unsigned int len;		/* without any padding */
	struct in6_addr src;
	struct in6_addr dst;
};

static inline bool ipoib_packet_is_ip(const struct ipoib_packet *pkt)
{
	return pkt->class >= IPOIB_CLASS_DATA;
}

/* Whether it holds link-layer addresses, and so is rewritten. */
static inline bool ipoib_packet_is_control(const struct ipoib_packet *pkt)
{
	return pkt->class == IPOIB_CLASS_ARP || pkt->class >= IPOIB_CLASS_ND;
}

static inline void ipoib_packet_set_broken(struct ipoib_packet *pkt, const struct sk_buff *skb)
{
	pkt->class = IPOIB_CLASS_OTHER;
	pkt->broken = true;
	pkt->len = skb->len - pkt->offset;
}

/* Whether a checksum that is left undone will land within the packet. */
static inline bool ipoib_checksum_is_inside(const struct sk_buff *skb,
					    const struct ipoib_packet *pkt)
{
	return skb->ip_summed != CHECKSUM_PARTIAL ||
	       (skb_checksum_start_offset(skb) >= pkt->offset &&
		skb_checksum_start_offset(skb) + skb->csum_offset + sizeof(__sum16) <=
		pkt->offset + pkt->len);
}

int ipoib_packet_parse(struct ipoib_packet *pkt, const struct sk_buff *skb, unsigned int offset,
		       __be16 proto);

bool ipoib_checksum_is_plain(const struct sk_buff *skb, const struct ipoib_packet *pkt);

/* A sender that shares its pages can rewrite them after we have judged the packet. */
static inline bool ipoib_headers_may_change(const struct sk_buff *skb,
					    const struct ipoib_packet *pkt)
{
	return skb_has_shared_frag(skb) &&
	       (!pkt->transport || skb_headlen(skb) < pkt->offset + pkt->hdr_len);
}

/* Written anywhere but in its usual place, it could turn the packet into another kind. */
static inline bool ipoib_checksum_may_change_headers(const struct sk_buff *skb,
						     const struct ipoib_packet *pkt)
{
	return skb->ip_summed == CHECKSUM_PARTIAL && !skb_is_gso(skb) &&
	       !ipoib_checksum_is_plain(skb, pkt);
}

bool ipoib_may_fragment(const struct sk_buff *skb, const struct ipoib_packet *pkt, bool to_many);
int ipoib_fragment(struct sk_buff *skb, const struct ipoib_packet *pkt, unsigned int mtu,
		   struct sk_buff_head *fragments);

/* The least is enough for every link header, and never too much for TCP. */
#define IPOIB_HEAD_MIN 44U
#define IPOIB_HEAD_MAX 256

unsigned int ipoib_packet_head_len(const u8 *msg);

#endif
