// SPDX-License-Identifier: GPL-2.0
/* Send rings: planned packets in, work requests out. */
#include <linux/delay.h>
#include <net/sock.h>
#include <net/tcp_states.h>

#include "verbs/ah.h"
#include "verbs/pace.h"
#include "wire/layout.h"

#define CHAIN		16	/* work requests per doorbell */
#define SIGNAL_EVERY	32
#define SPARING_SENDS	8	/* under way at once, while slow peers have spent the budget */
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
	struct ipoib_ah *ah;		/* NULL if a later slot has taken it over */
	struct sk_buff *skb;		/* NULL if it was copied */
	u32 len;			/* of the packet */
	bool last;
	bool lost;
	bool signalled;
	bool linear_mapped;		/* or else the first of @maps has only a length */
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
	unsigned int chained;		/* the last slots, which the adapter has not been given */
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

static void sq_hold(struct ipoib_sq *sq, int bytes)
{
	sq->held += bytes;
	if (unlikely(sq->behind))
		atomic_add(bytes, &sq_qp(sq)->port->behind_bytes);
}

/* Only the poll may tell BQL, so it is noted for ipoib_sq_resume(). */
static void sq_uncharge(struct ipoib_sq *sq, struct sk_buff *skb)
{
	sq->bql_done += ipoib_cb(skb)->tx.bql_bytes;
	ipoib_cb(skb)->tx.bql_bytes = 0;
}

static void sq_refuse(struct ipoib_sq *sq, struct sk_buff *skb, enum ipoib_counter why)
{
	sq->drops++;
	if (!ipoib_cb(skb)->tx.borrows_ah)
		ipoib_ah_put(ipoib_cb(skb)->tx.ah);
	ipoib_stats_drop(sq_qp(sq)->port, skb, why);
}

/* For a packet that it had taken. */
static void sq_drop(struct ipoib_sq *sq, struct sk_buff *skb, enum ipoib_counter why)
{
	sq_hold(sq, -skb->truesize);
	sq_uncharge(sq, skb);
	sq_refuse(sq, skb, why);
}

static void slot_unmap(struct ib_device *ibdev, struct tx_slot *slot)
{
	while (slot->nr_maps) {
		const struct tx_map *map = &slot->maps[--slot->nr_maps];

		if (slot->nr_maps)
			ib_dma_unmap_page(ibdev, map->addr, map->len, DMA_TO_DEVICE);
		else if (slot->linear_mapped)
			ib_dma_unmap_single(ibdev, map->addr, map->len, DMA_TO_DEVICE);
	}
}

static bool slot_map(struct ib_device *ibdev, struct tx_slot *slot, struct sk_buff *skb,
		     bool linear)
{
	const struct skb_shared_info *info = skb_shinfo(skb);
	struct tx_map *map = slot->maps;
	unsigned int i;

	slot->linear_mapped = linear;
	map->len = skb_headlen(skb);
	if (linear) {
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

static void sq_ring(struct ipoib_sq *sq)
{
	if (sq->ring && sq->ring->chained)
		sq_ring_to(sq, sq->head);
}

/* With @more, the last of them may wait for a later doorbell. */
static bool sq_post_parts(struct ipoib_sq *sq, const struct sk_buff *skb, struct cursor *at,
			  bool more)
{
	unsigned int i, parts = ipoib_cb(skb)->tx.parts;
	struct ipoib_tx_ring *ring = sq->ring;

	for (i = 1; i <= parts; i++) {
		struct ib_ud_wr *ud = &ring->wr[ring->chained++];

		sq_fill(sq, ud, skb, i - 1, at);
		if (ring->chained < CHAIN && (i < parts || more)) {
			ud->wr.next = &ud[1].wr;
		} else if (unlikely(!sq_ring_to(sq, sq->head + i))) {
			sq_lose(sq, sq->head + i, sq->head + parts);
			return false;
		}
	}
	return true;
}

static void sq_count(struct ipoib_sq *sq, const struct sk_buff *skb)
{
	const struct ipoib_tx_cb *tx = &ipoib_cb(skb)->tx;
	unsigned int n = tx->method == IPOIB_TX_SPLIT ? 1 : tx->parts;
	unsigned int queue = sq_qp(sq)->queue->index;
	struct ipoib_port *port = sq_qp(sq)->port;

	sq->packets += n;
	sq->bytes += skb->len;
	this_cpu_add(port->stats->tx[queue].packets, n);
	this_cpu_add(port->stats->tx[queue].bytes, skb->len);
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

/* A socket that is not connected may have packets for other peers too. */
static const struct sock *unconnected_socket(const struct sk_buff *skb)
{
	return skb->sk && READ_ONCE(skb->sk->sk_state) == TCP_CLOSE ? skb->sk : NULL;
}

/*
 * A small packet is copied, and the caller frees it. Nobody then waits for its completion,
 * so most of those sends have none. Returns false if @skb has been dropped.
 */
static bool sq_post(struct ipoib_sq *sq, struct sk_buff *skb, bool more)
{
	const struct ipoib_tx_cb *tx = &ipoib_cb(skb)->tx;
	struct cursor at = { .copied = copied_len(skb) };
	bool copy = is_small(skb);
	struct tx_slot *last;

	if (unlikely(sq->ring->missing) && !sq_grow(sq, tx->parts, GFP_ATOMIC | __GFP_NOWARN)) {
		sq_drop(sq, skb, IPOIB_C_tx_drop_no_memory);
		return false;
	}
	last = sq_slot(sq, sq->head + tx->parts - 1);
	at.map = last->maps;

	if (!copy && !slot_map(sq_qp(sq)->port->ibdev, last, skb, !at.copied)) {
		sq_drop(sq, skb, IPOIB_C_tx_drop_no_memory);
		return false;
	}
	last->last = true;
	last->len = skb->len;
	if (tx->ah && tx->borrows_ah)
		sq_slot(sq, sq->head - 1)->ah = NULL;
	last->ah = tx->ah;
	last->skb = copy ? NULL : skb;

	if (!copy || sq->signal_next || ++sq->unsignalled == SIGNAL_EVERY) {
		last->signalled = true;
		sq->signal_next = false;
		sq->unsignalled = 0;
		if (!sq->awaited++) {
			sq->progress = jiffies;
			if (ipoib_pace_wants_proof(sq_qp(sq)))
				sq->idle_post_ns = ktime_get_ns();
			if (unconnected_socket(skb))
				ipoib_pace_note_socket(sq_qp(sq), skb->sk);
		}
	}

	if (sq_post_parts(sq, skb, &at, more))
		sq_count(sq, skb);

	sq->head += tx->parts;
	if (copy)
		sq_hold(sq, -skb->truesize);
	return true;
}

/* What is left of the budget, and negative once each has only the one packet that it may have. */
static int budget_left(struct ipoib_sq *sq)
{
	return IPOIB_BEHIND_BUDGET - atomic_read(&sq_qp(sq)->port->behind_bytes);
}

/*
 * One that is behind may hold as much as is left of the budget. So equally slow peers get
 * equal parts, and one more part stays free for the next.
 */
static bool sq_may_wait(struct ipoib_sq *sq, const struct sk_buff *skb)
{
	if (ipoib_cb(skb)->tx.admitted && (!sq->behind || budget_left(sq) > 0))
		return true;
	if (unlikely(sq->behind))
		return !sq->held || (int)sq->held < budget_left(sq);
	/* Packets of another transmit queue cannot be stopped, as before their lane is open. */
	return skb_queue_len(&sq->backlog) < IPOIB_SQ_BACKLOG ||
	       (sq_qp(sq)->type == IB_QPT_RC && sq->held < IPOIB_BEHIND_BUDGET / 2);
}

/* Nothing can be taken back from a ring. Without budget, a connection must first show it moves. */
static bool sq_may_post(struct ipoib_sq *sq, const struct sk_buff *skb)
{
	return sq_has_room(sq, skb) &&
	       (likely(budget_left(sq) > 0) || !sq->awaited ||
		(sq->awaited < SPARING_SENDS && ipoib_recent(&sq->completed, 2)));
}

static void release_shared_socket(struct sk_buff *skb)
{
	if (unconnected_socket(skb))
		skb_orphan(skb);
}

/* That of the last packet that it holds, unless it is connected. Under the lock. */
const struct sock *ipoib_sq_newest_socket(struct ipoib_sq *sq)
{
	const struct sk_buff *skb = skb_peek_tail(&sq->backlog);

	if (!skb && sq->head != sq->tail)
		skb = sq_slot(sq, sq->head - 1)->skb;
	return skb ? unconnected_socket(skb) : NULL;
}

/* The slot that holds the next packet of the ring from *@index on, or NULL. */
static struct tx_slot *sq_next_packet(struct ipoib_sq *sq, unsigned int *index)
{
	while (*index != sq->head) {
		struct tx_slot *slot = sq_slot(sq, (*index)++);

		if (slot->last && slot->skb)
			return slot;
	}
	return NULL;
}

/*
 * From now on it holds up nobody else. Its packets no longer count against the transmit
 * queue or against sockets that serve other peers, and those beyond its budget are dropped.
 */
void ipoib_sq_fall_behind(struct ipoib_sq *sq)
{
	unsigned int i = sq->tail;
	struct tx_slot *slot;
	struct sk_buff *skb;

	sq->behind = true;
	atomic_add(sq->held, &sq_qp(sq)->port->behind_bytes);

	while ((skb = skb_peek_tail(&sq->backlog)) && sq->held > skb->truesize &&
	       !sq_may_wait(sq, skb))
		sq_drop(sq, __skb_dequeue_tail(&sq->backlog), IPOIB_C_tx_drop_queue_full);

	skb_queue_walk(&sq->backlog, skb) {
		sq_uncharge(sq, skb);
		release_shared_socket(skb);
	}
	while ((slot = sq_next_packet(sq, &i))) {
		sq_uncharge(sq, slot->skb);
		release_shared_socket(slot->skb);
	}
}

void ipoib_sq_rejoin(struct ipoib_sq *sq)
{
	atomic_sub(sq->held, &sq_qp(sq)->port->behind_bytes);
	sq->behind = false;
}

/* Whether it would take @skb now. If so, the caller may admit all that it makes of it. */
bool ipoib_sq_admits(struct ipoib_sq *sq, const struct sk_buff *skb)
{
	bool admits;

	spin_lock(&sq->lock);
	admits = sq_may_wait(sq, skb);
	spin_unlock(&sq->lock);
	return admits;
}

/* Rings the doorbell that the transmit queue's burst has put off. */
void ipoib_sq_ring_for(struct ipoib_queue *queue)
{
	struct ipoib_sq *sq = xchg(&queue->doorbell_pending, NULL);

	if (!sq)
		return;
	spin_lock(&sq->lock);
	sq_ring(sq);
	spin_unlock(&sq->lock);
}

/* A transmit queue can owe one doorbell. Returns the queue, which may then owe that of @sq. */
static struct ipoib_queue *sq_burst(struct ipoib_sq *sq, const struct sk_buff *skb)
{
	struct ipoib_queue *queue = &sq_qp(sq)->port->queues[ipoib_cb(skb)->tx.queue];

	if (READ_ONCE(queue->doorbell_pending) != sq)
		ipoib_sq_ring_for(queue);
	return queue;
}

/*
 * Sends in a row to one address handle share a reference, which the newest of them holds.
 * Returns false if the handle is on its way out.
 */
static bool sq_hold_ah(struct ipoib_sq *sq, struct ipoib_tx_cb *tx, bool posts_now)
{
	if (!tx->ah || !tx->borrows_ah ||
	    (posts_now && sq->head != sq->tail && sq_slot(sq, sq->head - 1)->ah == tx->ah))
		return true;
	tx->borrows_ah = !ipoib_ah_get(tx->ah);
	return !tx->borrows_ah;
}

/* Takes @skb, planned. Under RCU, with bottom halves off. */
void ipoib_sq_send(struct ipoib_sq *sq, struct sk_buff *skb)
{
	struct ipoib_tx_cb *tx = &ipoib_cb(skb)->tx;
	struct ipoib_queue *burst = tx->more && tx->in_xmit ? sq_burst(sq, skb) : NULL;
	bool small = is_small(skb), copied = false, paced, charged, posts_now;

	spin_lock(&sq->lock);
	if (unlikely(sq->behind) && !ipoib_sq_is_busy(sq) && ipoib_pace_may_rejoin(sq))
		ipoib_sq_rejoin(sq);
	if (unlikely(!sq->open || !sq_may_wait(sq, skb))) {
		sq_refuse(sq, skb,
			  sq->open ? IPOIB_C_tx_drop_queue_full : IPOIB_C_tx_drop_link_down);
		goto unlock;
	}
	posts_now = skb_queue_empty(&sq->backlog) && sq_may_post(sq, skb);
	if (unlikely(!sq_hold_ah(sq, tx, posts_now))) {
		sq_refuse(sq, skb, IPOIB_C_tx_drop_no_path);
		goto unlock;
	}

	tx->bql_bytes = 0;
	sq_hold(sq, skb->truesize);
	if (unlikely(sq->behind))
		release_shared_socket(skb);
	/* One that is only collecting waits for us, and not for the cable or the peer. */
	paced = !sq->behind && sq->room;
	charged = paced && tx->in_xmit && tx->queue == sq_qp(sq)->queue->index;

	if (likely(posts_now)) {
		if (burst)
			WRITE_ONCE(burst->doorbell_pending, sq);
		if (unlikely(!sq_post(sq, skb, burst)))
			goto unlock;
		copied = small;
	} else {
		__skb_queue_tail(&sq->backlog, skb);
		if (charged) {
			netif_tx_stop_queue(sq->txq);
			sq->stopped = true;
			sq->wake_after = skb_queue_len(&sq->backlog);
			ipoib_count(sq_qp(sq)->port, tx_queue_stops);
		}
	}

	/* Not earlier, since only the poll could tell BQL of a drop. The lock keeps @skb. */
	if (charged && !small) {
		tx->bql_bytes = skb->len;
		netdev_tx_sent_queue(sq->txq, skb->len);
	}
	if (paced && !copied)
		ipoib_pace_watch(sq_qp(sq));
unlock:
	spin_unlock(&sq->lock);
	if (copied)
		consume_skb(skb);
}

/* Returns the packet that has been sent, if there is one for the caller to free. */
static struct sk_buff *sq_release_tail(struct ipoib_sq *sq, bool lost)
{
	struct tx_slot *slot = sq_slot(sq, sq->tail++);
	struct ipoib_port *port = sq_qp(sq)->port;
	struct sk_buff *skb = slot->skb;

	if (!slot->last)
		return NULL;

	sq->awaited -= slot->signalled;
	ipoib_ah_put(slot->ah);
	if (skb) {
		slot_unmap(port->ibdev, slot);
		sq_hold(sq, -skb->truesize);
		sq_uncharge(sq, skb);
	}
	if (unlikely(lost || slot->lost)) {
		sq->drops++;
		ipoib_drop(port, skb, tx_drop_error);
		skb = NULL;
	}
	slot->last = false;
	slot->lost = false;
	slot->signalled = false;
	return skb;
}

static void sq_post_backlog(struct ipoib_sq *sq)
{
	struct sk_buff *skb;

	if (likely(skb_queue_empty(&sq->backlog)))
		return;
	while (sq->open && (skb = skb_peek(&sq->backlog)) && sq_may_post(sq, skb)) {
		__skb_unlink(skb, &sq->backlog);
		if (sq_post(sq, skb, true) && is_small(skb))
			consume_skb(skb);
		sq->wake_after -= !!sq->wake_after;
	}
	sq_ring(sq);
}

/* Posts what has waited, and tells the transmit queue what no longer counts against it. */
void ipoib_sq_resume(struct ipoib_sq *sq)
{
	sq_post_backlog(sq);

	sq_qp(sq)->queue->bql_done += sq->bql_done;
	sq->bql_done = 0;
	if (sq->stopped && (!sq->wake_after || sq->behind || !sq->open)) {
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
	struct sk_buff *skb, *next, *sent = NULL;
	unsigned int done = 0;

	/* Senders leave a posted slot's mappings alone, so they need not wait for this. */
	slot_unmap(qp->port->ibdev, slot);

	spin_lock(&sq->lock);
	if (sq->idle_post_ns && slot->last && !failed)
		ipoib_pace_prove(qp, slot->len, ktime_get_ns() - sq->idle_post_ns);
	sq->idle_post_ns = 0;

	/* Sends complete in order, and those that were silent have succeeded. */
	while (sq->tail != sq->head) {
		const struct tx_slot *tail = sq_slot(sq, sq->tail);
		bool reached = tail == slot;

		done += tail->last ? tail->len : 0;
		if (reached && tail->last && tail->skb)
			qp->queue->moderation.tx_bytes += tail->len;
		skb = sq_release_tail(sq, reached && failed);
		if (skb) {
			skb->next = sent;
			sent = skb;
		}
		if (reached)
			break;
	}
	sq->progress = jiffies;
	ipoib_stamp(&sq->completed);
	WRITE_ONCE(qp->queue->tx_done, qp->queue->tx_done + done);
	if (unlikely(failed)) {
		ipoib_log_failure(qp, "send", wc);
		if (!qp->ops->send_failed(qp, wc->status)) {
			sq->open = false;
			ipoib_qp_fail(qp);
		}
	}
	ipoib_sq_resume(sq);

	sq->pace.silent_rounds = 0;
	if (ipoib_sq_is_busy(sq))
		ipoib_pace_watch(qp);
	else
		sq->pace.was_idle = true;
	spin_unlock(&sq->lock);

	skb_list_walk_safe(sent, skb, next) {
		skb_mark_not_on_list(skb);
		napi_consume_skb(skb, 1);
	}
}

/* The QP is no longer polled. Reports to BQL what no completion will. */
void ipoib_sq_settle(struct ipoib_sq *sq)
{
	struct tx_slot *slot;
	unsigned int i;

	spin_lock(&sq->lock);
	i = sq->tail;
	while ((slot = sq_next_packet(sq, &i))) {
		sq_uncharge(sq, slot->skb);
		slot->lost = true;
	}
	ipoib_sq_resume(sq);
	spin_unlock(&sq->lock);
}

/* Call every second or so. It also makes sure that a trickle of sends gets a completion. */
bool ipoib_sq_stalled(struct ipoib_sq *sq, unsigned long timeout)
{
	bool stalled;

	spin_lock_bh(&sq->lock);
	sq_ring(sq);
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

/* It posts nothing more until ipoib_sq_release(). One that is closed stays so. */
void ipoib_sq_pause(struct ipoib_sq *sq)
{
	spin_lock_bh(&sq->lock);
	sq->room = 0;
	spin_unlock_bh(&sq->lock);
}

static void sq_start_posting(struct ipoib_sq *sq)
{
	sq->room = sq->ring->size;
	sq_post_backlog(sq);
	if (ipoib_sq_is_busy(sq))
		ipoib_pace_watch(sq_qp(sq));
}

void ipoib_sq_open(struct ipoib_sq *sq)
{
	spin_lock_bh(&sq->lock);
	sq->open = true;
	sq_start_posting(sq);
	spin_unlock_bh(&sq->lock);
}

/* Opens it only if it is still collecting. */
void ipoib_sq_release(struct ipoib_sq *sq)
{
	spin_lock_bh(&sq->lock);
	if (sq->open && !sq->room)
		sq_start_posting(sq);
	spin_unlock_bh(&sq->lock);
}

void ipoib_sq_close(struct ipoib_sq *sq)
{
	struct sk_buff *skb;

	spin_lock_bh(&sq->lock);
	sq_ring(sq);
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
	struct ipoib_port *port = sq_qp(sq)->port;
	struct ipoib_tx_ring *ring = sq->ring;
	unsigned int i;

	if (!ring)
		return;

	/* A burst that the stack cut short may have left us there. */
	for (i = 0; i < port->dev->num_tx_queues; i++)
		cmpxchg(&port->queues[i].doorbell_pending, sq, NULL);

	spin_lock_bh(&sq->lock);
	while (sq->tail != sq->head)
		consume_skb(sq_release_tail(sq, false));
	sq->unsignalled = 0;
	sq->ring = NULL;
	spin_unlock_bh(&sq->lock);

	for (i = 0; i < DIV_ROUND_UP(ring->size, CHUNK_SLOTS); i++)
		chunk_free(port->ibdev, ring->chunks[i]);
	kvfree(ring);
}
