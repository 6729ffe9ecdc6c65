// SPDX-License-Identifier: GPL-2.0
/* The slots of a send ring: their memory, a packet's DMA mappings, and its work requests. */
#include "verbs/ah.h"
#include "verbs/ring.h"

static struct tx_chunk *chunk_alloc(struct ipoib_sq *sq, gfp_t gfp)
{
	struct ib_device *ibdev = sq_qp(sq)->port->ibdev;
	struct tx_chunk *chunk = kzalloc_node(sizeof(*chunk), gfp, ibdev_to_node(ibdev));
	struct page *page = alloc_pages_node(ibdev_to_node(ibdev), gfp, 0);
	void *heads = page ? page_address(page) : NULL;
	unsigned int i;

	if (!chunk || !heads)
		goto fail;
	chunk->heads = heads;
	chunk->heads_dma = ib_dma_map_single(ibdev, heads, PAGE_SIZE, DMA_TO_DEVICE);
	if (ib_dma_mapping_error(ibdev, chunk->heads_dma))
		goto fail;

	for (i = 0; i < CHUNK_SLOTS; i++)
		chunk->slots[i].cqe.done = sq->ring->done;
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
		*chunk = chunk_alloc(sq, gfp);
		if (!*chunk)
			return false;
		sq->ring->missing--;
	}
	return true;
}

/* How many of its first bytes need no mapping: they go into the ring beside our headers. */
static unsigned int copied_len(const struct sk_buff *skb)
{
	const struct ipoib_tx_cb *tx = &ipoib_cb(skb)->tx;
	bool fits;

	if (is_small(skb))
		return skb->len;
	if (tx->method == IPOIB_TX_WHOLE)
		fits = ipoib_layout_len(skb) - skb->data_len <= IPOIB_PART_HEAD;
	else
		fits = tx->method != IPOIB_TX_SPLIT && skb_headlen(skb) == tx->offset + tx->hdr_len;
	return fits ? skb_headlen(skb) : 0;
}

void ipoib_slot_unmap(struct ib_device *ibdev, struct tx_slot *slot)
{
	while (slot->nr_maps) {
		const struct tx_map *map = &slot->maps[--slot->nr_maps];

		if (slot->nr_maps)
			ib_dma_unmap_page(ibdev, map->addr, map->len, DMA_TO_DEVICE);
		else if (!slot->copied)
			ib_dma_unmap_single(ibdev, map->addr, map->len, DMA_TO_DEVICE);
	}
}

static bool slot_map(struct ib_device *ibdev, struct tx_slot *slot, struct sk_buff *skb)
{
	const struct skb_shared_info *info = skb_shinfo(skb);
	struct tx_map *map = slot->maps;
	unsigned int i;

	map->len = skb_headlen(skb);
	if (!slot->copied) {
		map->addr = ib_dma_map_single(ibdev, skb->data, map->len, DMA_TO_DEVICE);
		if (ib_dma_mapping_error(ibdev, map->addr))
			return false;
	}
	slot->nr_maps = 1;

	for (i = 0; i < info->nr_frags; i++) {
		const skb_frag_t *frag = &info->frags[i];

		map++;
		map->len = skb_frag_size(frag);
		map->addr = ib_dma_map_page(ibdev, skb_frag_page(frag), skb_frag_off(frag),
					    map->len, DMA_TO_DEVICE);
		if (ib_dma_mapping_error(ibdev, map->addr)) {
			ipoib_slot_unmap(ibdev, slot);
			return false;
		}
		slot->nr_maps++;
	}
	return true;
}

/* Makes the slots for @skb, and maps it. Returns the last of them, or NULL. */
struct tx_slot *ipoib_ring_prepare(struct ipoib_sq *sq, struct sk_buff *skb)
{
	unsigned int parts = ipoib_cb(skb)->tx.parts;
	struct tx_slot *last;

	if (unlikely(sq->ring->missing) && !sq_grow(sq, parts, GFP_ATOMIC | __GFP_NOWARN))
		return NULL;
	last = sq_slot(sq, sq->head + parts - 1);
	last->copied = copied_len(skb);
	return is_small(skb) || slot_map(sq_qp(sq)->port->ibdev, last, skb) ? last : NULL;
}

/* Where the previous part of a packet ended. */
struct cursor {
	const struct tx_map *map;
	unsigned int start;		/* of @map in the frame */
	unsigned int copied;		/* the frame's first bytes, which are not mapped */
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

/* Fills @ud with part @index of @skb, which starts at the head. */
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

	ipoib_layout_part(&part, head, skb, index, sq->packets);
	if (part.offset < at->copied) {
		unsigned int len = at->copied - part.offset;

		skb_copy_bits(skb, part.offset, head + part.head_len, len);
		part.head_len += len;
		part.offset += len;
		part.len -= len;
	}

	wr->wr_cqe = &slot->cqe;
	wr->opcode = IB_WR_SEND;
	wr->send_flags = slot->signalled ? IB_SEND_SIGNALED : 0;
	wr->num_sge = 0;
	if (tx->method == IPOIB_TX_LSO) {
		wr->opcode = IB_WR_LSO;
		ud->header = head;
		ud->hlen = part.head_len;
		ud->mss = tx->step;
	} else if (!part.len && part.head_len <= sq_qp(sq)->max_inline) {
		/* The bytes go into the request, so the adapter need not fetch them. */
		wr->send_flags |= IB_SEND_INLINE;
		wr_add(wr, (uintptr_t)head, part.head_len, lkey);
	} else {
		ib_dma_sync_single_for_device(port->ibdev, head_dma, part.head_len, DMA_TO_DEVICE);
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

/* Some may be posted, so the slots stay taken until the QP is reset. */
static noinline void sq_lose(struct ipoib_sq *sq, unsigned int first, unsigned int end)
{
	for (; first != end; first++) {
		struct tx_slot *slot = sq_slot(sq, first);

		sq->awaited -= slot->signalled;
		slot->signalled = false;
		slot->lost = slot->last;
	}
	sq->open = false;
	ipoib_qp_fail(sq_qp(sq));
}

/* The doorbell, for the chain that ends before slot @end. */
static bool sq_ring_to(struct ipoib_sq *sq, unsigned int end)
{
	struct ipoib_tx_ring *ring = sq->ring;
	unsigned int n = ring->chained;

	ring->chained = 0;
	ring->wr[n - 1].wr.next = NULL;
	if (likely(!ib_post_send(sq_qp(sq)->ib, &ring->wr->wr, NULL)))
		return true;
	sq_lose(sq, end - n, end);
	return false;
}

void ipoib_ring_doorbell(struct ipoib_sq *sq)
{
	if (sq->ring && sq->ring->chained)
		sq_ring_to(sq, sq->head);
}

/* Posts the parts of @skb from the head on. With @more, the last may wait for a later doorbell. */
bool ipoib_ring_post(struct ipoib_sq *sq, const struct sk_buff *skb, const struct tx_slot *last,
		     bool more)
{
	struct cursor at = { .map = last->maps, .copied = last->copied };
	unsigned int i, parts = ipoib_cb(skb)->tx.parts;
	struct ipoib_tx_ring *ring = sq->ring;

	for (i = 1; i <= parts; i++) {
		struct ib_ud_wr *ud = &ring->wr[ring->chained++];

		sq_fill(sq, ud, skb, i - 1, &at);
		if (ring->chained < CHAIN && (i < parts || more)) {
			ud->wr.next = &ud[1].wr;
		} else if (unlikely(!sq_ring_to(sq, sq->head + i))) {
			sq_lose(sq, sq->head + i, sq->head + parts);
			return false;
		}
	}
	return true;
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

/* The first @ready slots exist from the start, and the others once they are needed. */
int ipoib_ring_create(struct ipoib_sq *sq, unsigned int size, unsigned int ready,
		      void (*done)(struct ib_cq *cq, struct ib_wc *wc))
{
	unsigned int i, chunks = DIV_ROUND_UP(size, CHUNK_SLOTS);
	struct ipoib_tx_ring *ring;

	ring = kvzalloc(struct_size(ring, chunks, chunks), GFP_KERNEL);
	if (!ring)
		return -ENOMEM;
	ring->size = size;
	ring->missing = chunks;
	ring->done = done;
	for (i = 0; i < CHAIN; i++)
		ring->wr[i].wr.sg_list = ring->sge[i];
	sq->ring = ring;
	return sq_grow(sq, ready, IPOIB_GFP_RING) ? 0 : -ENOMEM;
}

/* The adapter has let go, and no slot holds a packet. */
void ipoib_ring_destroy(struct ipoib_tx_ring *ring, struct ib_device *ibdev)
{
	unsigned int i;

	for (i = 0; i < DIV_ROUND_UP(ring->size, CHUNK_SLOTS); i++)
		chunk_free(ibdev, ring->chunks[i]);
	kvfree(ring);
}
