/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _IPOIB_LAYOUT_H
#define _IPOIB_LAYOUT_H

#include <linux/if_vlan.h>

#include "wire/cb.h"
#include "wire/ext.h"

/* Room for a part's headers, or for a whole small packet. */
#define IPOIB_PART_HEAD		256

/* The most parts of one packet: 64 KiB of TCP at a datagram size of 1024. */
#define IPOIB_MAX_PARTS		80

/* One message: headers that we write, then a range of the buffer. */
struct ipoib_part {
	unsigned int head_len;
	unsigned int offset;
	unsigned int len;
};

/* What a message needs beside the packet. */
static inline unsigned int ipoib_layout_overhead(const struct sk_buff *skb)
{
	if (!ipoib_cb(skb)->tx.extended)
		return IPOIB_ENCAP_LEN + (ipoib_cb(skb)->tx.as_packet ? IPOIB_PACKET_OVERHEAD : 0);
	return IPOIB_ENCAP_LEN + IPOIB_EXT_OVERHEAD +
	       (skb_vlan_tag_present(skb) ? sizeof(struct ipoib_ext_tag) : 0);
}

/* The length of the packet as one message. */
static inline unsigned int ipoib_layout_len(const struct sk_buff *skb)
{
	return ipoib_layout_overhead(skb) + skb->len - ipoib_cb(skb)->tx.offset;
}

void ipoib_layout_part(struct ipoib_part *part, void *head, const struct sk_buff *skb,
		       unsigned int index, u16 id);

#endif
