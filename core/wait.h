/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _IPOIB_WAIT_H
#define _IPOIB_WAIT_H

#include "verbs/stats.h"

#define IPOIB_WAIT_PACKETS	128		/* in one queue */
#define IPOIB_WAIT_BYTES	(8 << 20)	/* in all the queues of a link */
#define IPOIB_WAIT_FIRST	2		/* packets of each queue, which may also use: */
#define IPOIB_WAIT_RESERVE	(4 << 20)
#define IPOIB_WAIT_TIME		(2 * HZ)
#define IPOIB_WAIT_POLL		(HZ / 10)	/* how often a busy object is looked at */

struct ipoib_link;

/* A queue is a struct sk_buff_head, under its own lock. */
bool ipoib_wait_add(struct ipoib_link *link, struct sk_buff_head *queue, struct sk_buff *skb);
struct sk_buff *ipoib_wait_take(struct ipoib_link *link, struct sk_buff_head *queue);
void ipoib_wait_replay(struct ipoib_link *link, struct sk_buff_head *queue,
		       void (*again)(void *context, struct sk_buff *skb), void *context);
void ipoib_wait_purge(struct ipoib_link *link, struct sk_buff_head *queue, enum ipoib_counter why);
bool ipoib_wait_expired(const struct sk_buff *skb);
unsigned long ipoib_wait_start(const struct sk_buff *skb);

#endif
