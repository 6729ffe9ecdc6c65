/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _IPOIB_SQ_H
#define _IPOIB_SQ_H

#include <linux/netdevice.h>
#include <rdma/ib_verbs.h>

/* Our headers, the linear area, and the page fragments. */
#define IPOIB_SQ_MAX_SGE	(MAX_SKB_FRAGS + 2)
#define IPOIB_SQ_BACKLOG	256

struct ipoib_tx_ring;

/* The sending half of a QP. It refuses packets unless it has been opened. */
struct ipoib_sq {
	spinlock_t lock;		/* all below */
	bool open;
	bool signal_next;
	struct ipoib_tx_ring *ring;
	unsigned int head;
	unsigned int tail;
	unsigned int unsignalled;	/* slots since the last signalled one */
	unsigned int awaited;		/* completions */
	unsigned long progress;
	struct sk_buff_head backlog;	/* what the ring had no room for */

	/* Only UD pushes back, since one slow peer must not stop a shared queue. */
	struct netdev_queue *txq;
	bool stopped;
	unsigned int bql_done;

	u64 packets;
	u64 bytes;
	u64 drops;
};

void ipoib_sq_init(struct ipoib_sq *sq);
int ipoib_sq_alloc(struct ipoib_sq *sq, unsigned int size);
void ipoib_sq_free(struct ipoib_sq *sq);
void ipoib_sq_open(struct ipoib_sq *sq);
void ipoib_sq_close(struct ipoib_sq *sq);
void ipoib_sq_settle(struct ipoib_sq *sq);
void ipoib_sq_send(struct ipoib_sq *sq, struct sk_buff *skb);
bool ipoib_sq_stalled(struct ipoib_sq *sq, unsigned long timeout);

#endif
