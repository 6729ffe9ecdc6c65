/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _IPOIB_RQ_H
#define _IPOIB_RQ_H

#include <rdma/ib_verbs.h>

struct ipoib_port;
struct ipoib_rx_buf;

/*
 * A ring of receive buffers, for one QP or shared by the connections of one
 * queue. Once it is posted, only that queue's poll touches it.
 */
struct ipoib_rq {
	struct ipoib_port *port;
	struct ib_qp *qp;		/* or */
	struct ib_srq *srq;
	struct page_pool *pool;
	struct ib_recv_wr *idle;	/* buffers to post again */
	unsigned int posted;
	unsigned int size;
	unsigned int skip;		/* the GRH's space before each message */
	unsigned int nr_pages;		/* in each buffer */
	bool mapped;			/* the pool maps its pages */
	struct ipoib_rx_buf *bufs[];
};

struct ipoib_rq *ipoib_rq_create(struct ipoib_port *port, unsigned int size, unsigned int skip,
				 unsigned int max_message);
void ipoib_rq_destroy(struct ipoib_rq *rq);
int ipoib_rq_post(struct ipoib_rq *rq);

#endif
