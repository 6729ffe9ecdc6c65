/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _IPOIB_LAYOUT_H
#define _IPOIB_LAYOUT_H

#include <linux/skbuff.h>

/* Room for a part's headers, or for a whole small packet. */
#define IPOIB_PART_HEAD		256

/* The most parts of one packet: 64 KiB of TCP at a datagram size of 1024. */
#define IPOIB_MAX_PARTS		80

/* One message: headers that we write, then a range of the frame. */
struct ipoib_part {
	unsigned int head_len;
	unsigned int offset;
	unsigned int len;
};

unsigned int ipoib_layout_overhead(const struct sk_buff *skb);
void ipoib_layout_part(struct ipoib_part *part, void *head, const struct sk_buff *skb,
		       unsigned int index, u16 id);

#endif
