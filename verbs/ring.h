/* SPDX-License-Identifier: GPL-2.0 */
/* What sq.c uses of ring.c, under the send queue's lock. */
#ifndef _IPOIB_RING_H
#define _IPOIB_RING_H

#include "verbs/qp.h"
#include "wire/layout.h"

#define CHAIN		16	/* work requests per doorbell */
#define CHUNK_SLOTS	(PAGE_SIZE / IPOIB_PART_HEAD)

/* Packed, so that a chunk fits a page. */
struct tx_map {
	u64 addr;
	u32 len;
} __packed __aligned(4);

/* One work request. The last slot of a packet holds what the packet needs. */
struct tx_slot {
	struct ib_cqe cqe;
	struct ipoib_ah *ah;		/* NULL if a later slot has taken it over */
	struct sk_buff *skb;		/* NULL if it was copied */
	u32 len;			/* of the packet */
	bool last:1;
	bool lost:1;
	bool signalled:1;
	u8 nr_maps;
	u16 copied;			/* its first bytes; if any, @maps[0] has only a length */
	struct tx_map maps[MAX_SKB_FRAGS + 1];
};

/* The slots whose headers share a page. A connection has only the chunks that it is using. */
struct tx_chunk {
	void *heads;
	u64 heads_dma;
	struct tx_slot slots[CHUNK_SLOTS];
};

/* A ring grows in the packet path, where a block of two pages may not be had. */
#ifndef __CHECKER__	/* sparse does not pack struct tx_map as the compiler does */
static_assert(MAX_SKB_FRAGS > 17 || sizeof(struct tx_chunk) <= PAGE_SIZE);
#endif

struct ipoib_tx_ring {
	unsigned int size;		/* a power of two */
	unsigned int missing;		/* chunks */
	unsigned int trimmed_at;	/* the head, then */
	unsigned int chained;		/* the last slots, which the adapter has not been given */
	void (*done)(struct ib_cq *cq, struct ib_wc *wc);
	struct ib_ud_wr wr[CHAIN];
	struct ib_sge sge[CHAIN][IPOIB_SQ_MAX_SGE];
	struct tx_chunk *chunks[];
};

static inline struct ipoib_qp *sq_qp(struct ipoib_sq *sq)
{
	return container_of(sq, struct ipoib_qp, sq);
}

static inline unsigned int sq_place(const struct ipoib_sq *sq, unsigned int index)
{
	return index & (sq->ring->size - 1);
}

static inline struct tx_chunk **sq_chunk(struct ipoib_sq *sq, unsigned int index)
{
	return &sq->ring->chunks[sq_place(sq, index) / CHUNK_SLOTS];
}

static inline struct tx_slot *sq_slot(struct ipoib_sq *sq, unsigned int index)
{
	return &(*sq_chunk(sq, index))->slots[sq_place(sq, index) % CHUNK_SLOTS];
}

/* It is copied into the ring whole. */
static inline bool is_small(const struct sk_buff *skb)
{
	return ipoib_cb(skb)->tx.method == IPOIB_TX_WHOLE &&
	       ipoib_layout_len(skb) <= IPOIB_PART_HEAD;
}

int ipoib_ring_create(struct ipoib_sq *sq, unsigned int size, unsigned int ready,
		      void (*done)(struct ib_cq *cq, struct ib_wc *wc));
void ipoib_ring_destroy(struct ipoib_tx_ring *ring, struct ib_device *ibdev);
struct tx_slot *ipoib_ring_prepare(struct ipoib_sq *sq, struct sk_buff *skb);
bool ipoib_ring_post(struct ipoib_sq *sq, const struct sk_buff *skb, const struct tx_slot *last,
		     bool more);
void ipoib_ring_doorbell(struct ipoib_sq *sq);
void ipoib_slot_unmap(struct ib_device *ibdev, struct tx_slot *slot);

#endif
