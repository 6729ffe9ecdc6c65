/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _IPOIB_PORT_H
#define _IPOIB_PORT_H

#include <linux/dim.h>
#include <linux/irq_work.h>
#include <linux/netdevice.h>
#include <rdma/ib_verbs.h>

#include "ipoib_time.h"
#include "ipoib_work.h"
#include "verbs/stats.h"
#include "wire/merge.h"

#define IPOIB_MIN_RING		128
#define IPOIB_MAX_RING		4096
#define IPOIB_POLL_BATCH	16
#define IPOIB_RECENT_QPS	4

/* One queue's part in adaptive interrupt moderation. */
struct ipoib_moderation {
	/* The poll's. */
	u16 events;
	u32 completions;
	u32 rx_bytes;
	u32 tx_bytes;			/* but not of small packets, which complete in bunches */
	u8 step;			/* of DIM's, from 0 for no delay */
	bool has_room;			/* the work would take a @candidate */
	struct ipoib_qp *candidate;
	unsigned long sampled;
	struct dim dim;
	struct dim_sample last;
	u32 last_tx_bytes;

	struct ipoib_work work;
	struct ipoib_qp *slowed[4];	/* under the port's qps_lock */
};

/* One queue's rounds of pace.c. */
struct ipoib_pace {
	struct hrtimer timer;
	struct list_head watched;	/* connections; with the next, under the queue's lock */
	bool armed;
	bool due;
	unsigned long own_total;	/* its tx_done at the last round */
	unsigned long port_total;	/* the sum of every queue's */
};

/* The speed that a recent send has shown the cable to have at least. */
struct ipoib_proven_speed {
	u32 round_bytes;		/* in the time of one round */
	unsigned long when;
	const void *by;			/* its QP, which may be gone */
	unsigned long wanted;		/* when a round last met a connection with no pause */
};

/*
 * A socket that is not connected, and that has lately sent on an idle QP. The pointers are
 * only compared, so a race or a collision can at worst make a round misjudge one socket.
 */
struct ipoib_recent_socket {
	const struct sock *sk;
	const void *qp;
	unsigned long used;
	unsigned long changed;		/* when it last changed QPs, or 0 */
};

#define IPOIB_RECENT_SOCKET_BITS 6

enum ipoib_queue_sync {
	IPOIB_SYNC_NONE,
	IPOIB_SYNC_ASKED,
	IPOIB_SYNC_FLUSHED,
};

/*
 * One NAPI context and completion vector. Every QP has its own CQ, sized so
 * that it cannot overflow, and the queue polls those of its QPs that are ready.
 */
struct ipoib_queue {
	/* Every sender reads these, so they share their cache line with nothing that changes. */
	struct ipoib_port *port;
	unsigned int index;

	struct napi_struct napi ____cacheline_aligned;
	spinlock_t lock;		/* @ready, and each QP's place in it */
	struct list_head ready;
	struct irq_work wake;
	struct completion done;		/* what the worker has asked of the poll */
	enum ipoib_queue_sync sync;
	struct page_pool *heads;	/* for the linear areas of what it receives */
	struct ib_wc wc[IPOIB_POLL_BATCH];
	bool lone;			/* @wc holds a single completion */
	struct ipoib_merge run;		/* of the datagrams in @merged */
	struct sk_buff *merged;		/* it waits only until @wc has been gone through */
	const struct ib_wc *merged_wc;	/* of the first */
	bool spinning;			/* the last poll left @recent unarmed */
	u8 next_recent;
	struct ipoib_qp *recent[IPOIB_RECENT_QPS];	/* they have last had completions */
	unsigned long rx_packets;	/* these two are the share of the interface's */
	unsigned long rx_bytes;
	unsigned int bql_done;		/* bytes that this poll has yet to report */
	unsigned long tx_done;		/* bytes */
	struct ipoib_moderation moderation;
	struct ipoib_pace pace;

	/* The ring whose doorbell waits for a burst's end. Under this transmit queue's lock. */
	struct ipoib_sq *doorbell_pending ____cacheline_aligned;

	struct ipoib_rq *srq;		/* the worker's: for its next connection, or NULL */
} ____cacheline_aligned;

void ipoib_queue_init(struct ipoib_port *port, unsigned int index);
void ipoib_queue_fini(struct ipoib_queue *queue);
void ipoib_queue_attach(struct ipoib_qp *qp);
void ipoib_queue_detach(struct ipoib_qp *qp);
void ipoib_queue_sync(struct ipoib_queue *queue);
void ipoib_queue_schedule(struct ipoib_qp *qp);
unsigned int ipoib_queue_vector(const struct ipoib_queue *queue);

/* deliver.c. Bottom halves are off. */
void ipoib_count_received(struct ipoib_port *port, const struct sk_buff *skb);
void ipoib_hand_up(struct ipoib_port *port, struct sk_buff *skb);

/* Each layer keeps its own settings. They are written under RTNL, and read anywhere so. */
#define ipoib_setting(owner, name) READ_ONCE((owner)->settings.name)

/*
 * What one interface holds in one RDMA port. Whatever sleeps runs on @wq, one
 * item at a time; "the worker" in comments is any item there.
 */
struct ipoib_port {
	struct net_device *dev;
	struct ib_device *ibdev;
	struct ib_pd *pd;
	struct workqueue_struct *wq;
	struct ipoib_stats __percpu *stats;
	struct ipoib_queue *queues;	/* dev->num_tx_queues */
	unsigned int next_queue[2];	/* for a connection, by direction */
	struct ipoib_rq *reserve;	/* the SRQ for one that gets no other */
	unsigned int first_vector;	/* of the first queue, before it is cut to the adapter's */
	u32 hash_seed;
	bool bounces;			/* all that it maps takes up scarce bounce buffers */
	u32 num;
	struct {
		u16 queues;
		u16 ud_ring;
		u16 rc_ring;
		u16 tx_ring;
	} settings;

	atomic_t behind_bytes;		/* held by the connections that have fallen behind */
	struct ipoib_proven_speed proven ____cacheline_aligned;
	struct ipoib_recent_socket sockets[1 << IPOIB_RECENT_SOCKET_BITS];

	struct mutex qps_lock;		/* the lists, and the moderation */
	struct list_head qps;
	struct list_head outdated_qps;	/* they have yet to get the values below */
	u16 rx_usecs;
	u16 rx_frames;
	bool adaptive;
};

static inline struct ipoib_queue *ipoib_queue_after(const struct ipoib_queue *queue,
						    unsigned int distance)
{
	return &queue->port->queues[(queue->index + distance) % ipoib_setting(queue->port, queues)];
}

void ipoib_moderation_init(struct ipoib_queue *queue);
void ipoib_moderation_fini(struct ipoib_queue *queue);
void ipoib_moderation_add(struct ipoib_qp *qp, unsigned int size, bool shared);
void ipoib_moderation_del(struct ipoib_qp *qp);
int ipoib_moderation_set(struct ipoib_port *port, u16 frames, u16 usecs, bool adaptive);
void ipoib_moderation_sample(struct ipoib_queue *queue);
void ipoib_moderation_offer(struct ipoib_qp *qp);

static inline bool ipoib_is_soft_roce(const struct ipoib_port *port)
{
	return port->ibdev->ops.driver_id == RDMA_DRIVER_RXE;
}

/* The first namespace, unless the RDMA core is in exclusive mode and the device was moved. */
static inline struct net *ipoib_net_of(const struct ib_device *ibdev)
{
	return read_pnet(&ibdev->coredev.rdma_net);
}

unsigned int ipoib_max_ring(const struct ib_device *ibdev);
unsigned int ipoib_max_queues(const struct ib_device *ibdev);
int ipoib_port_init(struct ipoib_port *port, struct net_device *dev, struct ib_device *ibdev,
		    u32 num, unsigned int worker_flags);
int ipoib_port_set_queues(struct ipoib_port *port, unsigned int count);
void ipoib_port_fini(struct ipoib_port *port);

#endif
