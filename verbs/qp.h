/* SPDX-License-Identifier: GPL-2.0 */
/* A QP, and the rings that are its two halves. */
#ifndef _IPOIB_QP_H
#define _IPOIB_QP_H

#include "verbs/port.h"

/* Our headers, the linear area, and the page fragments. */
#define IPOIB_SQ_MAX_SGE	(MAX_SKB_FRAGS + 2)
#define IPOIB_SQ_BACKLOG	256

/* Bytes that the connections which have fallen behind share. One alone may have half. */
#define IPOIB_BEHIND_BUDGET	SZ_8M

/* A ring is large, so its allocation fails rather than call the OOM killer. */
#define IPOIB_GFP_RING		(GFP_KERNEL | __GFP_RETRY_MAYFAIL | __GFP_NOWARN)

/* A receive ring up to this size is the last resort, and is tried however short memory is. */
#define IPOIB_RQ_SMALL		16

/* What pace.c knows of a connection. */
struct ipoib_sq_pace {
	struct list_head node;		/* in its queue's list, while it is @watched */
	bool watched;
	bool was_idle;			/* since the last round */
	u8 silent_rounds;
	u32 credit;			/* bytes by which the port may yet fall short */
	int probation;			/* how long after it was @late it stays behind */
	unsigned long late;
};

/* What a send queue has got done. */
struct ipoib_sq_output {
	u64 bytes;			/* of the sends that have completed */
	u64 busy;			/* bit n: it awaited a completion n ticks ago */
};

/* The sending half of a QP. It refuses packets unless it has been opened. */
struct ipoib_sq {
	spinlock_t lock;		/* all below */
	bool open;
	bool signal_next;
	struct ipoib_tx_ring *ring;
	unsigned int room;		/* slots that may be in use */
	unsigned int head;
	unsigned int tail;
	unsigned int unsignalled;	/* slots since the last signalled one */
	unsigned int awaited;		/* completions */
	unsigned long progress;		/* when the wait for the next one began */
	struct ipoib_sq_output output;	/* as of then */
	struct sk_buff_head backlog;	/* what the ring had no room for */
	unsigned int held;		/* the memory of the packets here and in the ring */
	unsigned long completed;	/* when a send last did, or 0 */
	u64 idle_post_ns;		/* when the oldest was posted, if the QP was idle; or 0 */

	/* Unless it is @behind, its bytes count against @txq, which a full ring stops. */
	struct netdev_queue *txq;
	bool behind;
	bool stopped;
	unsigned int wake_after;	/* packets of the backlog, which other queues may add to */
	unsigned int bql_done;
	struct ipoib_sq_pace pace;

	u64 packets;
	u64 bytes;
	u64 drops;
};

void ipoib_sq_init(struct ipoib_sq *sq);
int ipoib_sq_alloc(struct ipoib_sq *sq, unsigned int size, unsigned int ready);
void ipoib_sq_free(struct ipoib_sq *sq);
void ipoib_sq_trim(struct ipoib_sq *sq);
void ipoib_sq_catch_up(struct ipoib_sq *sq);
void ipoib_sq_collect(struct ipoib_sq *sq);
void ipoib_sq_pause(struct ipoib_sq *sq);
void ipoib_sq_open(struct ipoib_sq *sq);
void ipoib_sq_release(struct ipoib_sq *sq);
void ipoib_sq_close(struct ipoib_sq *sq);
void ipoib_sq_settle(struct ipoib_sq *sq);
bool ipoib_sq_admits(struct ipoib_sq *sq, const struct sk_buff *skb);
void ipoib_sq_send(struct ipoib_sq *sq, struct sk_buff *skb);
void ipoib_sq_ring_for(struct ipoib_queue *queue);
bool ipoib_sq_stalled(struct ipoib_sq *sq, unsigned long timeout);
struct ipoib_sq_output ipoib_sq_take_output(struct ipoib_sq *sq);

/* In the poll, under the ring's lock. */
void ipoib_sq_fall_behind(struct ipoib_sq *sq);
void ipoib_sq_rejoin(struct ipoib_sq *sq);
void ipoib_sq_resume(struct ipoib_sq *sq);

/* Ends ndo_start_xmit, under RCU. If its queue has stopped, no more of the burst will come. */
static inline void ipoib_xmit_done(struct ipoib_port *port, unsigned int index, bool more)
{
	if (unlikely(READ_ONCE(port->queues[index].doorbell_pending)) &&
	    (!more || netif_xmit_stopped(netdev_get_tx_queue(port->dev, index))))
		ipoib_sq_ring_for(&port->queues[index]);
}

/*
 * A ring of receive buffers, for one QP or shared by the connections of one
 * queue. Once it is posted, only that queue's poll touches it.
 */
struct ipoib_rq {
	struct ipoib_port *port;
	struct ib_qp *qp;		/* or */
	struct ib_srq *srq;
	struct page_pool *pools[2];	/* for a buffer's first piece, and for the others */
	unsigned int later_size;	/* of those; the first is a page */
	struct ib_recv_wr *idle;	/* buffers to post again */
	unsigned int size;
	unsigned int skip;		/* the GRH's space before each message */
	unsigned int nr_pieces;		/* in each buffer */
	unsigned int capacity;		/* of each, in bytes */
	bool mapped;			/* the pools map their pages */
	bool tied;			/* to the NAPI that polls it */

	/* An SRQ's. The poll keeps one buffer back, for the worker to post. */
	struct ib_recv_wr *spare;
	unsigned long ran_low;		/* its last limit event, or 0 while the next is awaited */

	/* The same, and the worker's. */
	unsigned int users;		/* its connections, and its queue or port */
	unsigned int served;		/* connections so far, up to @size */
	unsigned int starved;		/* ticks for which most of its buffers have been away */
	unsigned long used;		/* when it last lost a user */

	struct ipoib_rx_buf *bufs[];
};

u64 ipoib_rq_pages(unsigned int size, unsigned int buffer);
bool ipoib_rings_fit(u64 pages);
struct ipoib_rq *ipoib_rq_create(struct ipoib_port *port, unsigned int size, unsigned int skip,
				 unsigned int max_message);
void ipoib_rq_tie(struct ipoib_rq *rq, struct napi_struct *napi);
void ipoib_rq_destroy(struct ipoib_rq *rq);
void ipoib_rq_end_run(struct ipoib_qp *qp);
int ipoib_rq_post(struct ipoib_rq *rq);
void ipoib_rq_post_spare(struct ipoib_rq *rq);
unsigned int ipoib_rq_count_older(const struct ipoib_rq *rq, unsigned long time);

/* An SRQ that has starved for so many ticks is given up, and its connections must close. */
#define IPOIB_SRQ_LOST	4

/* srq.c */
bool ipoib_has_srq(const struct ipoib_port *port);
unsigned int ipoib_rc_max_message(const struct ipoib_port *port);
struct ipoib_rq *ipoib_srq_get(struct ipoib_queue *queue);
struct ipoib_rq *ipoib_srq_get_reserve(struct ipoib_port *port);
void ipoib_srq_put(struct ipoib_rq *rq);
void ipoib_srqs_converge(struct ipoib_port *port, bool up);
void ipoib_srqs_tick(struct ipoib_port *port, unsigned long keep);

struct ipoib_qp_ops {
	/* Takes a message, in the poll. @grh is what came before a datagram. */
	void (*receive)(struct ipoib_qp *qp, struct sk_buff *skb, const struct ib_wc *wc,
			const union rdma_network_hdr *grh);
	/* A send has completed with @status. Returns whether the QP may send again. */
	bool (*send_failed)(struct ipoib_qp *qp, enum ib_wc_status status);
	/* The QP has broken. Any context. */
	void (*failed)(struct ipoib_qp *qp);
};

/*
 * A QP with its CQ and rings, for either transport. The worker takes it through
 * create, ipoib_queue_attach(), close and destroy. A QP with an SRQ is also
 * flushed, after it is closed.
 */
struct ipoib_qp {
	struct ib_qp *ib;
	struct ib_cq *cq;
	struct ipoib_port *port;
	struct ipoib_queue *queue;
	const struct ipoib_qp_ops *ops;
	struct ipoib_rq *rq;
	enum ib_qp_type type;
	u32 qkey;			/* UD */
	unsigned int max_sge;		/* for a send */
	u16 max_inline;
	bool answers;			/* RC: it is inbound, yet needs a small send ring */

	/* What is above is only read. Senders write this, and interrupts what follows. */
	struct ipoib_sq sq ____cacheline_aligned;

	struct list_head ready;		/* in its queue's list, under that lock */
	bool attached;
	bool armed;			/* an interrupt will come for its next completion */
	bool recent;			/* the poll's: it is one of its queue's */
	bool leaving;			/* its next poll is the last */
	bool failed;
	bool closed;			/* it takes no packet, in either direction */
	bool last_wqe;			/* the SRQ has all its buffers back */
	unsigned long flushed_at;
	unsigned long polled;
	u16 usecs;			/* DIM's delay, that it has been given */
	u16 frames;			/* the most completions that wait for that */
	struct list_head node;		/* in its port's list */
};

static inline void ipoib_qp_fail(struct ipoib_qp *qp)
{
	if (READ_ONCE(qp->failed) || READ_ONCE(qp->closed))
		return;
	WRITE_ONCE(qp->failed, true);
	qp->ops->failed(qp);
}

void ipoib_qp_init(struct ipoib_qp *qp, struct ipoib_port *port, const struct ipoib_qp_ops *ops);
int ipoib_qp_create(struct ipoib_qp *qp, struct ib_qp_init_attr *attr, unsigned int receives);
void ipoib_qp_destroy(struct ipoib_qp *qp);
int ipoib_qp_set_qkey(struct ipoib_qp *qp, u32 qkey);
void ipoib_qp_close(struct ipoib_qp *qp);
void ipoib_qp_flush(struct ipoib_qp *qp);
bool ipoib_qp_draining(const struct ipoib_qp *qp);
bool ipoib_qp_reset(struct ipoib_qp *qp);
void ipoib_qp_tick(struct ipoib_qp *qp);

/* rc.c: the QP and rings of a connection. */
int ipoib_rc_create(struct ipoib_qp *qp, bool outbound);
int ipoib_rc_ack_fence(struct ipoib_qp *qp);
int ipoib_rc_start(struct ipoib_qp *qp);
void ipoib_rc_destroy(struct ipoib_qp *qp);

#endif
