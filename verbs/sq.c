// SPDX-License-Identifier: GPL-2.0
/* Send rings: planned packets in, work requests out. */
#include <linux/delay.h>

#include "verbs/ah.h"
#include "verbs/qp.h"
#include "wire/layout.h"

#define CHAIN		16	/* work requests per doorbell */
#define SIGNAL_EVERY	32
#define CHUNK_SLOTS	(PAGE_SIZE / IPOIB_PART_HEAD)
#define CATCH_UP_TIME	msecs_to_jiffies(20)

/* Or a packet could wait for slots that no completion will free. */
static_assert(IPOIB_MAX_PARTS + SIGNAL_EVERY <= IPOIB_MIN_RING);

/* Packed, so that a chunk fits a page. */
struct tx_map {
	u64 addr;
	u32 len;
} __packed __aligned(4);

/* One work request. The last slot of a packet holds what the packet needs. */
struct tx_slot {
	struct ib_cqe cqe;
	struct ipoib_ah *ah;
	struct sk_buff *skb;		/* NULL if it was copied */
	bool last;
	bool lost;
	bool signalled;
	u8 nr_maps;
	struct tx_map maps[MAX_SKB_FRAGS + 1];
};

/* The slots whose headers share a page. A connection has only the chunks that it is using. */
struct tx_chunk {
	void *heads;
	u64 heads_dma;
	struct tx_slot slots[CHUNK_SLOTS];
};

struct ipoib_tx_ring {
	unsigned int size;		/* a power of two */
	unsigned int missing;		/* chunks */
	unsigned int trimmed_at;	/* the head, then */
	struct ib_ud_wr wr[CHAIN];
	struct ib_sge sge[CHAIN][IPOIB_SQ_MAX_SGE];
	struct tx_chunk *chunks[];
};

static struct ipoib_qp *sq_qp(struct ipoib_sq *sq)
{
	return container_of(sq, struct ipoib_qp, sq);
}

static unsigned int sq_place(const struct ipoib_sq *sq, unsigned int index)
{
	return index & (sq->ring->size - 1);
}

static struct tx_chunk **sq_chunk(struct ipoib_sq *sq, unsigned int index)
{
	return &sq->ring->chunks[sq_place(sq, index) / CHUNK_SLOTS];
}

static struct tx_slot *sq_slot(struct ipoib_sq *sq, unsigned int index)
{
	return &(*sq_chunk(sq, index))->slots[sq_place(sq, index) % CHUNK_SLOTS];
}

static void slot_done(struct ib_cq *cq, struct ib_wc *wc);

static struct tx_chunk *chunk_alloc(struct ib_device *ibdev, gfp_t gfp)
{
	struct tx_chunk *chunk = kzalloc(sizeof(*chunk), gfp);
	void *heads = (void *)__get_free_page(gfp);
	unsigned int i;

	if (!chunk || !heads)
		goto fail;
	chunk->heads = heads;
	chunk->heads_dma = ib_dma_map_single(ibdev, heads, PAGE_SIZE, DMA_TO_DEVICE);
	if (ib_dma_mapping_error(ibdev, chunk->heads_dma))
		goto fail;

	for (i = 0; i < CHUNK_SLOTS; i++)
		chunk->slots[i].cqe.done = slot_done;
	return chunk;
fail:
	free_page((unsigned long)heads);
	kfree(chunk);
	return NULL;
}

static void chunk_free(struct ib_device *ibdev, struct tx_chunk *chunk)
{
	if (!chunk)
		return;
	ib_dma_unmap_single(ibdev, chunk->heads_dma, PAGE_SIZE, DMA_TO_DEVICE);
	free_page((unsigned long)chunk->heads);
	kfree(chunk);
}

/* Makes sure that the next @slots exist. */
static noinline bool sq_grow(struct ipoib_sq *sq, unsigned int slots, gfp_t gfp)
{
	unsigned int i;

	for (i = 0; i < slots; i++) {
		struct tx_chunk **chunk = sq_chunk(sq, sq->head + i);

		if (*chunk)
			continue;
		*chunk = chunk_alloc(sq_qp(sq)->port->ibdev, gfp);
		if (!*chunk)
			return false;
		sq->ring->missing--;
	}
	return true;
}

static bool sq_has_room(struct ipoib_sq *sq, const struct sk_buff *skb)
{
	return sq->head - sq->tail + ipoib_cb(skb)->tx.parts <= sq->room;
}

static bool is_small(const struct sk_buff *skb)
{
	return ipoib_cb(skb)->tx.method == IPOIB_TX_WHOLE &&
	       ipoib_layout_len(skb) <= IPOIB_PART_HEAD;
}

static void sq_drop(struct ipoib_sq *sq, struct sk_buff *skb, enum ipoib_counter why)
{
	sq->drops++;
	sq->bql_done += ipoib_cb(skb)->tx.bql_bytes;
	ipoib_ah_put(ipoib_cb(skb)->tx.ah);
	ipoib_stats_drop(sq_qp(sq)->port, skb, why);
}

static void slot_unmap(struct ib_device *ibdev, struct tx_slot *slot)
{
	while (slot->nr_maps) {
		const struct tx_map *map = &slot->maps[--slot->nr_maps];

		if (slot->nr_maps)
			ib_dma_unmap_page(ibdev, map->addr, map->len, DMA_TO_DEVICE);
		else
			ib_dma_unmap_single(ibdev, map->addr, map->len, DMA_TO_DEVICE);
	}
}

static bool slot_map(struct ib_device *ibdev, struct tx_slot *slot, struct sk_buff *skb)
{
	const struct skb_shared_info *info = skb_shinfo(skb);
	unsigned int i;

	for (i = 0; i <= info->nr_frags; i++) {
		struct tx_map *map = &slot->maps[i];

		if (i) {
			const skb_frag_t *frag = &info->frags[i - 1];

			map->len = skb_frag_size(frag);
			map->addr = ib_dma_map_page(ibdev, skb_frag_page(frag), skb_frag_off(frag),
						    map->len, DMA_TO_DEVICE);
		} else {
			map->len = skb_headlen(skb);
			map->addr = ib_dma_map_single(ibdev, skb->data, map->len, DMA_TO_DEVICE);
		}
		if (ib_dma_mapping_error(ibdev, map->addr)) {
			slot_unmap(ibdev, slot);
			return false;
		}
		slot->nr_maps++;
	}
	return true;
}

/* Where the previous part of a packet ended. */
struct cursor {
	const struct tx_map *map;
	unsigned int start;		/* of @map in the frame */
};

static void wr_add(struct ib_send_wr *wr, u64 addr, u32 len, u32 lkey)
{
	wr->sg_list[wr->num_sge++] = (struct ib_sge){ addr, len, lkey };
}

static void wr_add_range(struct ib_send_wr *wr, struct cursor *at, struct ipoib_part *part,
			 u32 lkey)
{
	while (part->len) {
		unsigned int skip, len;

		while (part->offset >= at->start + at->map->len)
			at->start += at->map++->len;

		skip = part->offset - at->start;
		len = min(at->map->len - skip, part->len);
		wr_add(wr, at->map->addr + skip, len, lkey);
		part->offset += len;
		part->len -= len;
	}
}

/* Fills @ud with part @index of @skb. Without a cursor, the packet is copied. */
static void sq_fill(struct ipoib_sq *sq, struct ib_ud_wr *ud, const struct sk_buff *skb,
		    unsigned int index, struct cursor *at)
{
	const struct ipoib_tx_cb *tx = &ipoib_cb(skb)->tx;
	unsigned int nth = sq_place(sq, sq->head + index) % CHUNK_SLOTS;
	struct tx_chunk *chunk = *sq_chunk(sq, sq->head + index);
	u64 head_dma = chunk->heads_dma + nth * IPOIB_PART_HEAD;
	void *head = chunk->heads + nth * IPOIB_PART_HEAD;
	struct tx_slot *slot = &chunk->slots[nth];
	struct ipoib_port *port = sq_qp(sq)->port;
	u32 lkey = port->pd->local_dma_lkey;
	struct ib_send_wr *wr = &ud->wr;
	struct ipoib_part part;

	ib_dma_sync_single_for_cpu(port->ibdev, head_dma, IPOIB_PART_HEAD, DMA_TO_DEVICE);
	ipoib_layout_part(&part, head, skb, index, sq->packets);
	if (!at) {
		skb_copy_bits(skb, part.offset, head + part.head_len, part.len);
		part.head_len += part.len;
		part.len = 0;
	}
	ib_dma_sync_single_for_device(port->ibdev, head_dma, IPOIB_PART_HEAD, DMA_TO_DEVICE);

	wr->wr_cqe = &slot->cqe;
	wr->send_flags = slot->signalled ? IB_SEND_SIGNALED : 0;
	wr->num_sge = 0;
	if (tx->method == IPOIB_TX_LSO) {
		wr->opcode = IB_WR_LSO;
		ud->header = head;
		ud->hlen = part.head_len;
		ud->mss = tx->step;
	} else {
		wr->opcode = IB_WR_SEND;
		wr_add(wr, head_dma, part.head_len, lkey);
	}
	wr_add_range(wr, at, &part, lkey);

	if (tx->ah) {
		ud->ah = tx->ah->ib;
		ud->remote_qpn = tx->qpn;
		ud->remote_qkey = sq_qp(sq)->qkey;
		if (skb->ip_summed == CHECKSUM_PARTIAL && tx->method != IPOIB_TX_SEGMENT)
			wr->send_flags |= IB_SEND_IP_CSUM;
	}
}

static int sq_post_parts(struct ipoib_sq *sq, const struct sk_buff *skb, struct cursor *at)
{
	unsigned int i, parts = ipoib_cb(skb)->tx.parts;
	struct ib_ud_wr *chain = sq->ring->wr;
	int err = 0;

	for (i = 0; i < parts && !err; i++) {
		struct ib_ud_wr *ud = &chain[i % CHAIN];

		sq_fill(sq, ud, skb, i, at);
		if (i + 1 < parts && (i + 1) % CHAIN) {
			ud->wr.next = &ud[1].wr;
		} else {
			ud->wr.next = NULL;
			err = ib_post_send(sq_qp(sq)->ib, &chain->wr, NULL);
		}
	}
	return err;
}

static void sq_count(struct ipoib_sq *sq, const struct sk_buff *skb)
{
	const struct ipoib_tx_cb *tx = &ipoib_cb(skb)->tx;
	unsigned int n = tx->method == IPOIB_TX_SEGMENT ? tx->parts : 1;
	struct ipoib_port *port = sq_qp(sq)->port;

	sq->packets += n;
	sq->bytes += skb->len;
	ipoib_count_add(port, tx_bytes, skb->len);
	if (tx->ah)
		ipoib_count_add(port, tx_ud_packets, n);
	else
		ipoib_count_add(port, tx_rc_packets, n);
	if (tx->extended && tx->flooded)
		ipoib_count_add(port, tx_flooded, n);
	else if (tx->extended)
		ipoib_count_add(port, tx_extended, n);
}

/*
 * A small packet is copied and freed at once. Nobody then waits for its
 * completion, so most of those sends have none. Returns whether the ring keeps @skb.
 */
static bool sq_post(struct ipoib_sq *sq, struct sk_buff *skb)
{
	const struct ipoib_tx_cb *tx = &ipoib_cb(skb)->tx;
	bool copy = is_small(skb);
	struct tx_slot *last;
	struct cursor at;

	if (unlikely(sq->ring->missing) && !sq_grow(sq, tx->parts, GFP_ATOMIC | __GFP_NOWARN)) {
		sq_drop(sq, skb, IPOIB_C_tx_drop_no_memory);
		return false;
	}
	last = sq_slot(sq, sq->head + tx->parts - 1);
	at = (struct cursor){ last->maps };

	if (!copy && !slot_map(sq_qp(sq)->port->ibdev, last, skb)) {
		sq_drop(sq, skb, IPOIB_C_tx_drop_no_memory);
		return false;
	}
	last->last = true;
	last->ah = tx->ah;
	last->skb = copy ? NULL : skb;

	if (!copy || sq->signal_next || ++sq->unsignalled == SIGNAL_EVERY) {
		last->signalled = true;
		sq->signal_next = false;
		sq->unsignalled = 0;
		if (!sq->awaited++)
			sq->progress = jiffies;
	}

	/* Some parts may be posted, so the slots stay taken until the QP is reset. */
	if (sq_post_parts(sq, skb, copy ? NULL : &at)) {
		sq->open = false;
		sq->awaited -= last->signalled;
		last->signalled = false;
		last->lost = true;
		ipoib_qp_fail(sq_qp(sq));
	} else {
		sq_count(sq, skb);
	}

	sq->head += tx->parts;
	if (copy)
		consume_skb(skb);
	return !copy;
}

/* Takes @skb, planned, with its reference to an address handle. Bottom halves are off. */
void ipoib_sq_send(struct ipoib_sq *sq, struct sk_buff *skb)
{
	struct ipoib_tx_cb *tx = &ipoib_cb(skb)->tx;
	bool own_txq, charge;

	spin_lock(&sq->lock);
	tx->bql_bytes = 0;
	if (unlikely(!sq->open || skb_queue_len(&sq->backlog) >= IPOIB_SQ_BACKLOG)) {
		sq_drop(sq, skb, sq->open ? IPOIB_C_tx_drop_queue_full : IPOIB_C_tx_drop_link_down);
		goto unlock;
	}

	own_txq = tx->in_xmit && sq->txq == skb_get_tx_queue(sq_qp(sq)->port->dev, skb);
	charge = own_txq && !is_small(skb);

	if (likely(skb_queue_empty(&sq->backlog) && sq_has_room(sq, skb))) {
		charge &= sq_post(sq, skb);
	} else {
		__skb_queue_tail(&sq->backlog, skb);
		if (own_txq) {
			netif_tx_stop_queue(sq->txq);
			sq->stopped = true;
			ipoib_count(sq_qp(sq)->port, tx_queue_stops);
		}
	}

	/* Not earlier, since only the poll could tell BQL of a drop. The lock keeps @skb. */
	if (charge) {
		tx->bql_bytes = skb->len;
		netdev_tx_sent_queue(sq->txq, skb->len);
	}
unlock:
	spin_unlock(&sq->lock);
}

static void sq_release_tail(struct ipoib_sq *sq, bool lost)
{
	struct tx_slot *slot = sq_slot(sq, sq->tail++);
	struct ipoib_port *port = sq_qp(sq)->port;
	struct sk_buff *skb = slot->skb;

	if (!slot->last)
		return;

	sq->awaited -= slot->signalled;
	ipoib_ah_put(slot->ah);
	if (skb) {
		slot_unmap(port->ibdev, slot);
		sq->bql_done += ipoib_cb(skb)->tx.bql_bytes;
	}
	if (unlikely(lost || slot->lost)) {
		sq->drops++;
		ipoib_drop(port, skb, tx_drop_error);
	} else if (skb) {
		napi_consume_skb(skb, 1);
	}
	slot->last = false;
	slot->lost = false;
	slot->signalled = false;
}

static void sq_post_backlog(struct ipoib_sq *sq)
{
	struct sk_buff *skb;

	while (sq->open && (skb = skb_peek(&sq->backlog)) && sq_has_room(sq, skb))
		sq_post(sq, __skb_dequeue(&sq->backlog));
}

static void sq_resume(struct ipoib_sq *sq)
{
	sq_post_backlog(sq);

	if (sq->bql_done) {
		netdev_tx_completed_queue(sq->txq, 1, sq->bql_done);
		sq->bql_done = 0;
	}
	if (sq->stopped && skb_queue_empty(&sq->backlog)) {
		sq->stopped = false;
		netif_tx_wake_queue(sq->txq);
	}
}

static void slot_done(struct ib_cq *cq, struct ib_wc *wc)
{
	struct tx_slot *slot = container_of(wc->wr_cqe, struct tx_slot, cqe);
	struct ipoib_qp *qp = cq->cq_context;
	bool failed = wc->status != IB_WC_SUCCESS;
	struct ipoib_sq *sq = &qp->sq;

	spin_lock(&sq->lock);
	/* Sends complete in order, and those that were silent have succeeded. */
	while (sq->tail != sq->head) {
		bool reached = sq_slot(sq, sq->tail) == slot;

		sq_release_tail(sq, reached && failed);
		if (reached)
			break;
	}
	sq->progress = jiffies;
	if (unlikely(failed)) {
		ipoib_log_failure(qp, "send", wc);
		if (!qp->ops->send_failed(qp, wc->status)) {
			sq->open = false;
			ipoib_qp_fail(qp);
		}
	}
	sq_resume(sq);
	spin_unlock(&sq->lock);
}

/* The QP is no longer polled. Reports to BQL what no completion will. */
void ipoib_sq_settle(struct ipoib_sq *sq)
{
	unsigned int i;

	spin_lock(&sq->lock);
	for (i = sq->tail; i != sq->head; i++) {
		struct tx_slot *slot = sq_slot(sq, i);

		if (!slot->last || !slot->skb)
			continue;
		sq->bql_done += ipoib_cb(slot->skb)->tx.bql_bytes;
		ipoib_cb(slot->skb)->tx.bql_bytes = 0;
		slot->lost = true;
	}
	sq_resume(sq);
	spin_unlock(&sq->lock);
}

/* Call every second or so. It also makes sure that a trickle of sends gets a completion. */
bool ipoib_sq_stalled(struct ipoib_sq *sq, unsigned long timeout)
{
	bool stalled;

	spin_lock_bh(&sq->lock);
	sq->signal_next = true;
	stalled = sq->awaited && time_is_before_jiffies(sq->progress + timeout);
	spin_unlock_bh(&sq->lock);
	return stalled;
}

/* Call every second or so. A ring that has not gone round since gives up its empty chunks. */
void ipoib_sq_trim(struct ipoib_sq *sq)
{
	struct ipoib_tx_ring *ring = sq->ring;
	unsigned int i;

	if (!ring)
		return;

	spin_lock_bh(&sq->lock);
	if (sq->open && sq->head - ring->trimmed_at < ring->size) {
		for (i = round_down(sq->head, CHUNK_SLOTS) + CHUNK_SLOTS;
		     i + CHUNK_SLOTS - sq->tail <= ring->size; i += CHUNK_SLOTS) {
			ring->missing += !!*sq_chunk(sq, i);
			chunk_free(sq_qp(sq)->port->ibdev, *sq_chunk(sq, i));
			*sq_chunk(sq, i) = NULL;
		}
	}
	ring->trimmed_at = sq->head;
	spin_unlock_bh(&sq->lock);
}

/* Sleeps, but not for long, until all that it has taken so far is known to have left. */
void ipoib_sq_catch_up(struct ipoib_sq *sq)
{
	unsigned long start = jiffies;
	struct sk_buff *skb;
	unsigned int goal;

	spin_lock_bh(&sq->lock);
	goal = sq->head;
	skb_queue_walk(&sq->backlog, skb)
		goal += ipoib_cb(skb)->tx.parts;

	while (sq->awaited && (int)(goal - sq->tail) > 0 && !ipoib_older(&start, CATCH_UP_TIME)) {
		spin_unlock_bh(&sq->lock);
		usleep_range(50, 100);
		spin_lock_bh(&sq->lock);
	}
	spin_unlock_bh(&sq->lock);
}

/* It takes packets from now on, but keeps them until it is opened. */
void ipoib_sq_collect(struct ipoib_sq *sq)
{
	spin_lock_bh(&sq->lock);
	sq->open = true;
	sq->room = 0;
	spin_unlock_bh(&sq->lock);
}

void ipoib_sq_open(struct ipoib_sq *sq)
{
	spin_lock_bh(&sq->lock);
	sq->open = true;
	sq->room = sq->ring->size;
	sq_post_backlog(sq);
	spin_unlock_bh(&sq->lock);
}

void ipoib_sq_close(struct ipoib_sq *sq)
{
	struct sk_buff *skb;

	spin_lock_bh(&sq->lock);
	sq->open = false;
	while ((skb = __skb_dequeue(&sq->backlog)))
		sq_drop(sq, skb, IPOIB_C_tx_drop_link_down);
	spin_unlock_bh(&sq->lock);
}

void ipoib_sq_init(struct ipoib_sq *sq)
{
	spin_lock_init(&sq->lock);
	__skb_queue_head_init(&sq->backlog);
}

/* The first @ready slots exist from the start, and the others once they are needed. */
int ipoib_sq_alloc(struct ipoib_sq *sq, unsigned int size, unsigned int ready)
{
	unsigned int i, chunks = DIV_ROUND_UP(size, CHUNK_SLOTS);
	struct ipoib_tx_ring *ring;

	ring = kvzalloc(struct_size(ring, chunks, chunks), GFP_KERNEL);
	if (!ring)
		return -ENOMEM;
	ring->size = size;
	ring->missing = chunks;
	for (i = 0; i < CHAIN; i++)
		ring->wr[i].wr.sg_list = ring->sge[i];
	sq->ring = ring;

	if (sq_grow(sq, ready, IPOIB_GFP_RING))
		return 0;
	ipoib_sq_free(sq);
	return -ENOMEM;
}

/* The queue is closed, and the adapter has let go: the QP is reset or destroyed. */
void ipoib_sq_free(struct ipoib_sq *sq)
{
	struct ipoib_tx_ring *ring = sq->ring;
	unsigned int i;

	if (!ring)
		return;

	spin_lock_bh(&sq->lock);
	while (sq->tail != sq->head)
		sq_release_tail(sq, false);
	sq->unsignalled = 0;
	sq->ring = NULL;
	spin_unlock_bh(&sq->lock);

	for (i = 0; i < DIV_ROUND_UP(ring->size, CHUNK_SLOTS); i++)
		chunk_free(sq_qp(sq)->port->ibdev, ring->chunks[i]);
	kvfree(ring);
}
