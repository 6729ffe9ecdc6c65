/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _IPOIB_REASM_H
#define _IPOIB_REASM_H

#include "wire/addr.h"

#define IPOIB_REASM_SLOTS 64

struct ipoib_link;

/* A sender posts a message's pieces together, so it needs one slot at a time. */
struct ipoib_reasm_slot {
	struct sk_buff *skb;		/* its control block says whose it is */
	u16 id;
	u16 total;
	unsigned long started;
};

struct ipoib_reasm {
	struct ipoib_reasm_slot slots[IPOIB_REASM_SLOTS];
};

struct sk_buff *ipoib_reasm_add(struct ipoib_link *link, struct sk_buff *skb);
void ipoib_reasm_expire(struct ipoib_link *link, bool all);

#endif
