/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _IPOIB_MERGE_H
#define _IPOIB_MERGE_H

#include <linux/skbuff.h>

#include "wire/wire.h"

/* A run of TCP segments. Each is a standard message, and starts at its encapsulation. */
struct ipoib_merge {
	u32 next_seq;
	u16 tcp;			/* where that header starts in a message */
	u16 headers;			/* and where the payload does */
	u16 mss;
	u16 segs;
	bool v6;
	bool pushed;
	bool ended;			/* no segment can follow the last */
};

bool ipoib_merge_start(struct ipoib_merge *run, const u8 *msg, unsigned int len);
bool ipoib_merge_follows(const struct ipoib_merge *run, const u8 *first, const u8 *msg,
			 unsigned int len);
bool ipoib_merge_sums_up(const struct ipoib_merge *run, const u8 *msg, unsigned int len,
			 __wsum sum);
void ipoib_merge_add(struct ipoib_merge *run, const u8 *msg, unsigned int len);
void ipoib_merge_finish(const struct ipoib_merge *run, struct sk_buff *skb);

#endif
