/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _IPOIB_STRANGER_H
#define _IPOIB_STRANGER_H

#include <linux/skbuff.h>

#include "ipoib_work.h"

#define IPOIB_MAX_STRANGERS 16

struct ipoib_link;

/* A sender that we know only by its LID and QPN. */
struct ipoib_stranger {
	u16 lid;			/* 0: the slot is free */
	u32 qpn;
	unsigned long failed;		/* when, or 0 */
	struct sk_buff_head held;
	struct ipoib_path_query *query;	/* the worker's */
};

struct ipoib_strangers {
	struct ipoib_stranger slots[IPOIB_MAX_STRANGERS];
	struct ipoib_work work;
};

void ipoib_strangers_init(struct ipoib_link *link);
void ipoib_strangers_stop(struct ipoib_link *link);
bool ipoib_stranger_hold(struct ipoib_link *link, struct sk_buff *skb);

#endif
