// SPDX-License-Identifier: GPL-2.0
/* Send queues: which packets may enter the ring or wait for it, and what they count against. */
#include <linux/delay.h>
#include <net/sock.h>
#include <net/tcp_states.h>

#include "verbs/ah.h"
#include "verbs/pace.h"
#include "verbs/ring.h"

#define SIGNAL_EVERY	32
#define SPARING_SENDS	8	/* under way at once, while slow peers have spent the budget */
#define CATCH_UP_TIME	msecs_to_jiffies(20)

/* Or a packet could wait for slots that no completion will free. */
static_assert(IPOIB_MAX_PARTS + SIGNAL_EVERY <= IPOIB_MIN_RING);

static bool sq_has_room(struct ipoib_sq *sq, const struct sk_buff *skb)
{
	return sq->head - sq->tail + ipoib_cb(skb)->tx.parts <= sq->room;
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

/* Its history of busy ticks, brought up to @now. */
static u64 sq_busy_ticks(const struct ipoib_sq *sq, unsigned long now)
{
	unsigned long ticks = now - sq->progress;

	if (ticks >= BITS_PER_LONG_LONG)
		return sq->awaited ? U64_MAX : 0;
	return sq->output.busy << ticks | (sq->awaited ? BIT_ULL(ticks) - 1 : 0);
}

/* Before it begins to await a completion, and before it takes one. */
static void sq_note_progress(struct ipoib_sq *sq)
{
	unsigned long now = jiffies;

	if (unlikely(now != sq->progress)) {
		sq->output.busy = sq_busy_ticks(sq, now);
		sq->progress = now;
	}
}

/*
 * A small packet is copied, and the caller frees it. Nobody then waits for its completion,
 * so most of those sends have none. Returns false if @skb has been dropped.
 */
static bool sq_post(struct ipoib_sq *sq, struct sk_buff *skb, bool more)
{
	const struct ipoib_tx_cb *tx = &ipoib_cb(skb)->tx;
	struct tx_slot *last = ipoib_ring_prepare(sq, skb);
	bool copy = is_small(skb);

	if (unlikely(!last)) {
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
		if (!sq->awaited) {
			sq_note_progress(sq);
			if (ipoib_pace_wants_proof(sq_qp(sq)))
				sq->idle_post_ns = ktime_get_ns();
			if (unconnected_socket(skb))
				ipoib_pace_note_socket(sq_qp(sq), skb->sk);
		}
		sq->awaited++;
	}

	if (ipoib_ring_post(sq, skb, last, more))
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
	ipoib_ring_doorbell(sq);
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
		ipoib_slot_unmap(port->ibdev, slot);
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
	ipoib_ring_doorbell(sq);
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
	ipoib_slot_unmap(qp->port->ibdev, slot);

	spin_lock(&sq->lock);
	if (sq->idle_post_ns && slot->last && !failed)
		ipoib_pace_prove(qp, slot->len, ktime_get_ns() - sq->idle_post_ns);
	sq->idle_post_ns = 0;
	sq_note_progress(sq);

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
	sq->output.bytes += done;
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
	ipoib_ring_doorbell(sq);
	sq->signal_next = true;
	stalled = sq->awaited && time_is_before_jiffies(sq->progress + timeout);
	spin_unlock_bh(&sq->lock);
	return stalled;
}

/* The bytes are those since the last call. */
struct ipoib_sq_output ipoib_sq_take_output(struct ipoib_sq *sq)
{
	struct ipoib_sq_output output;

	spin_lock_bh(&sq->lock);
	output.bytes = sq->output.bytes;
	output.busy = sq_busy_ticks(sq, jiffies);
	sq->output.bytes = 0;
	spin_unlock_bh(&sq->lock);
	return output;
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
	ipoib_ring_doorbell(sq);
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

int ipoib_sq_alloc(struct ipoib_sq *sq, unsigned int size, unsigned int ready)
{
	int err = ipoib_ring_create(sq, size, ready, slot_done);

	if (err)
		ipoib_sq_free(sq);
	return err;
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

	ipoib_ring_destroy(ring, port->ibdev);
}
