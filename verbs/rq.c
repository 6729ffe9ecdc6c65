// SPDX-License-Identifier: GPL-2.0
/* Receive rings: pages in, socket buffers out. */
#include "ipoib_compat.h"
#include "verbs/qp.h"
#include "wire/cb.h"
#include "wire/ext.h"
#include "wire/packet.h"

#define MAX_PAGES	DIV_ROUND_UP(IPOIB_EXT_MAX_MESSAGE, PAGE_SIZE)
#define RECYCLE_PAGES	2048U

/* A socket is charged for whole pages, so a message that would waste most of one is copied. */
#define COPY_MAX	(PAGE_SIZE / 8)

/* Leaves room for a face's header, and aligns the IP header of either form. */
#define HEADROOM	(16 - NET_IP_ALIGN)

struct ipoib_rx_buf {
	struct ib_cqe cqe;
	struct ib_recv_wr wr;
	struct page *pages[MAX_PAGES];
	struct ib_sge sge[];
};

static void buf_set_page(struct ipoib_rq *rq, struct ipoib_rx_buf *buf, unsigned int i,
			 struct page *page)
{
	buf->pages[i] = page;
	if (rq->mapped)
		buf->sge[i].addr = page_pool_get_dma_addr(page);
	else
		buf->sge[i].addr = ib_dma_map_page(rq->port->ibdev, page, 0, PAGE_SIZE,
						   DMA_FROM_DEVICE);
}

static void buf_make_idle(struct ipoib_rq *rq, struct ipoib_rx_buf *buf)
{
	buf->wr.next = rq->idle;
	rq->idle = &buf->wr;
}

/*
 * Moves the bytes from @start to @end into @skb, page by page. Each is replaced
 * first, so that running out of memory costs a packet and never a buffer.
 */
static bool buf_give_pages(struct ipoib_rq *rq, struct ipoib_rx_buf *buf, struct sk_buff *skb,
			   unsigned int start, unsigned int end)
{
	unsigned int i;

	skb_mark_for_recycle(skb);
	for (i = 0; start < end; i++) {
		unsigned int offset = offset_in_page(start);
		unsigned int len = min_t(unsigned int, PAGE_SIZE - offset, end - start);
		struct page *fresh = page_pool_dev_alloc_pages(rq->pool);

		if (!fresh)
			return false;
		if (i)
			ib_dma_sync_single_for_cpu(rq->port->ibdev, buf->sge[i].addr, len,
						   DMA_FROM_DEVICE);
		skb_add_rx_frag(skb, i, buf->pages[i], offset, len, PAGE_SIZE);
		buf_set_page(rq, buf, i, fresh);
		start += len;
	}
	return true;
}

static void buf_receive(struct ipoib_qp *qp, struct ipoib_rx_buf *buf, const struct ib_wc *wc)
{
	struct ipoib_rq *rq = qp->rq;
	unsigned int first = min_t(unsigned int, wc->byte_len, PAGE_SIZE);
	unsigned int len = wc->byte_len - rq->skip, head = len;
	bool copy = len <= COPY_MAX;
	const u8 *data = page_address(buf->pages[0]);
	struct ib_device *ibdev = rq->port->ibdev;
	union rdma_network_hdr grh;
	struct sk_buff *skb;
	bool ok = true;

	skb = napi_alloc_skb(&qp->queue->napi, HEADROOM + (copy ? len : IPOIB_HEAD_MAX));
	if (!skb) {
		ipoib_drop(rq->port, NULL, rx_drop_no_memory);
		return;
	}
	skb_reserve(skb, HEADROOM);
	skb_record_rx_queue(skb, qp->queue->index);
	ipoib_cb(skb)->rx.napi = &qp->queue->napi;

	ib_dma_sync_single_for_cpu(ibdev, buf->sge[0].addr, first, DMA_FROM_DEVICE);
	if (rq->skip)
		memcpy(&grh, data, sizeof(grh));
	if (!copy)
		head = ipoib_packet_head_len(data + rq->skip);
	__skb_put_data(skb, data + rq->skip, head);
	if (head < len)
		ok = buf_give_pages(rq, buf, skb, rq->skip + head, wc->byte_len);
	if (!skb_shinfo(skb)->nr_frags)
		ib_dma_sync_single_for_device(ibdev, buf->sge[0].addr, first, DMA_FROM_DEVICE);

	if (ok)
		qp->ops->receive(qp, skb, wc, &grh);
	else
		ipoib_drop(rq->port, skb, rx_drop_no_memory);
}

static void buf_done(struct ib_cq *cq, struct ib_wc *wc)
{
	struct ipoib_rx_buf *buf = container_of(wc->wr_cqe, struct ipoib_rx_buf, cqe);
	struct ipoib_qp *qp = cq->cq_context;
	struct ipoib_rq *rq = qp->rq;

	WRITE_ONCE(rq->posted, rq->posted - 1);

	if (unlikely(wc->status != IB_WC_SUCCESS)) {
		ipoib_log_failure(qp, "receive", wc);
		if (wc->status != IB_WC_WR_FLUSH_ERR)
			ipoib_drop(rq->port, NULL, rx_drop_error);
		ipoib_qp_fail(qp);
	} else if (unlikely(READ_ONCE(qp->flushing))) {
		ipoib_drop(rq->port, NULL, rx_drop_link_down);
	} else if (unlikely(wc->opcode != IB_WC_RECV || wc->byte_len < rq->skip ||
			    wc->byte_len > rq->nr_pages * PAGE_SIZE)) {
		ipoib_drop(rq->port, NULL, rx_drop_error);
	} else {
		buf_receive(qp, buf, wc);
	}

	/* A failed QP would only flush its own buffers again. */
	if (rq->srq || !(READ_ONCE(qp->flushing) || READ_ONCE(qp->failed)))
		buf_make_idle(rq, buf);
}

/* Posts the idle buffers in one call. Any that fail stay idle, for the next poll. */
int ipoib_rq_post(struct ipoib_rq *rq)
{
	const struct ib_recv_wr *bad = rq->idle;
	struct ib_recv_wr *wr = rq->idle;
	unsigned int n = 0;
	int err;

	if (!wr)
		return 0;

	if (rq->srq)
		err = ib_post_srq_recv(rq->srq, wr, &bad);
	else
		err = ib_post_recv(rq->qp, wr, &bad);

	for (; wr && !(err && wr == bad); wr = wr->next)
		n++;
	WRITE_ONCE(rq->idle, wr);
	WRITE_ONCE(rq->posted, rq->posted + n);
	return err;
}

static int rq_add_buf(struct ipoib_rq *rq, unsigned int index)
{
	struct ipoib_rx_buf *buf;
	unsigned int i;

	buf = kzalloc(struct_size(buf, sge, rq->nr_pages), IPOIB_GFP_RING);
	if (!buf)
		return -ENOMEM;
	rq->bufs[index] = buf;

	for (i = 0; i < rq->nr_pages; i++) {
		struct page *page = page_pool_alloc_pages(rq->pool, IPOIB_GFP_RING);

		if (!page)
			return -ENOMEM;
		buf_set_page(rq, buf, i, page);
		buf->sge[i].length = PAGE_SIZE;
		buf->sge[i].lkey = rq->port->pd->local_dma_lkey;
	}

	buf->cqe.done = buf_done;
	buf->wr.wr_cqe = &buf->cqe;
	buf->wr.sg_list = buf->sge;
	buf->wr.num_sge = rq->nr_pages;
	buf_make_idle(rq, buf);
	return 0;
}

/* What a ring of @size buffers takes, each of @buffer bytes. */
u64 ipoib_rq_pages(unsigned int size, unsigned int buffer)
{
	return (u64)size * DIV_ROUND_UP(buffer, PAGE_SIZE);
}

/* Rings that took the last page would leave the next allocation to call the OOM killer. */
bool ipoib_rings_fit(u64 pages)
{
	return pages <= si_mem_available() / 2;
}

/* The caller sets the QP or the SRQ, and posts the ring. */
struct ipoib_rq *ipoib_rq_create(struct ipoib_port *port, unsigned int size, unsigned int skip,
				 unsigned int max_message)
{
	struct page_pool_params params = { .nid = NUMA_NO_NODE };
	struct page_pool *pool;
	struct ipoib_rq *rq;
	unsigned int i;

	BUILD_BUG_ON(MAX_PAGES > MAX_SKB_FRAGS || COPY_MAX < IPOIB_HEAD_MAX);

	if (!ipoib_rings_fit(ipoib_rq_pages(size, skip + max_message)))
		return NULL;
	rq = kvzalloc(struct_size(rq, bufs, size), GFP_KERNEL);
	if (!rq)
		return NULL;
	rq->port = port;
	rq->size = size;
	rq->skip = skip;
	rq->nr_pages = DIV_ROUND_UP(skip + max_message, PAGE_SIZE);

	/* Software adapters have no DMA device. */
	rq->mapped = !ib_uses_virt_dma(port->ibdev);
	if (rq->mapped) {
		params.flags = PP_FLAG_DMA_MAP | PP_FLAG_DMA_SYNC_DEV;
		params.dev = port->ibdev->dma_device;
		params.dma_dir = DMA_FROM_DEVICE;
		params.max_len = PAGE_SIZE;
	}
	params.pool_size = min(size * rq->nr_pages, RECYCLE_PAGES);
	pool = page_pool_create(&params);
	if (IS_ERR(pool)) {
		kvfree(rq);
		return NULL;
	}
	rq->pool = pool;

	for (i = 0; i < size; i++) {
		if (rq_add_buf(rq, i)) {
			ipoib_rq_destroy(rq);
			return NULL;
		}
	}
	return rq;
}

/* The adapter must have let go: the QP or SRQ is reset or destroyed. */
void ipoib_rq_destroy(struct ipoib_rq *rq)
{
	unsigned int i, j;

	for (i = 0; i < rq->size && rq->bufs[i]; i++) {
		struct ipoib_rx_buf *buf = rq->bufs[i];

		for (j = 0; j < rq->nr_pages && buf->pages[j]; j++)
			page_pool_put_full_page(rq->pool, buf->pages[j], false);
		kfree(buf);
	}
	page_pool_destroy(rq->pool);
	kvfree(rq);
}
