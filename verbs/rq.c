// SPDX-License-Identifier: GPL-2.0
/* Receive rings: pages in, socket buffers out. */
#include <net/page_pool/helpers.h>

#include "verbs/qp.h"
#include "wire/cb.h"
#include "wire/ext.h"
#include "wire/packet.h"

#define MAX_PAGES	DIV_ROUND_UP(IPOIB_EXT_MAX_MESSAGE, PAGE_SIZE)
#define RECYCLE_PAGES	2048U
#define RECYCLE_BOUNCED	128U	/* a recycled page stays mapped */

/*
 * Every piece costs the driver, the adapter and the stack, so a long buffer has
 * larger ones. Where memory is too fragmented for them, its ring has single pages.
 */
#define LARGE_PIECE	max_t(unsigned int, SZ_16K, PAGE_SIZE)
#define GFP_LARGE_PIECE	(GFP_KERNEL | __GFP_NORETRY | __GFP_NOWARN)

/*
 * A socket is charged for whole pieces, so what would waste much of one is copied. TCP sizes
 * its buffer by the charge and loses nothing, so a standard peer's stream is spared that cost.
 */
#define COPY_MAX	(PAGE_SIZE / 8 * 5)
#define COPY_MAX_TCP	(PAGE_SIZE / 8)

/* Leaves room for a face's header, and aligns the IP header of either form. */
#define HEADROOM	(16 - NET_IP_ALIGN)

struct ipoib_rx_buf {
	struct ib_cqe cqe;
	struct ib_recv_wr wr;
	unsigned long completed;	/* when it last did */
	struct page **pieces;		/* they follow @sge */
	struct ib_sge sge[];
};

static void buf_set_piece(struct ipoib_rq *rq, struct ipoib_rx_buf *buf, unsigned int i,
			  struct page *page)
{
	buf->pieces[i] = page;
	if (rq->mapped)
		buf->sge[i].addr = page_pool_get_dma_addr(page);
	else
		buf->sge[i].addr = ib_dma_map_page(rq->port->ibdev, page, 0, buf->sge[i].length,
						   DMA_FROM_DEVICE);
}

static void buf_make_idle(struct ipoib_rq *rq, struct ipoib_rx_buf *buf)
{
	buf->wr.next = rq->idle;
	rq->idle = &buf->wr;
}

/* For a large piece that is far from full, or that memory is too fragmented to replace. */
static noinline bool buf_copy_piece(struct ipoib_rq *rq, struct ipoib_rx_buf *buf, unsigned int i,
				    struct sk_buff *skb, unsigned int len)
{
	unsigned int done, n;
	struct page *page;
	void *copy;

	for (done = 0; done < len; done += n) {
		n = min_t(unsigned int, len - done, PAGE_SIZE);
		copy = napi_alloc_frag(n);
		if (!copy)
			break;
		memcpy(copy, page_address(buf->pieces[i]) + done, n);
		page = virt_to_head_page(copy);
		skb_add_rx_frag(skb, skb_shinfo(skb)->nr_frags, page, copy - page_address(page), n,
				SKB_DATA_ALIGN(n));
	}
	ib_dma_sync_single_for_device(rq->port->ibdev, buf->sge[i].addr, len, DMA_FROM_DEVICE);
	return done == len;
}

/*
 * Moves @left bytes from @offset on into @skb, piece by piece. Each is replaced
 * first, so that running out of memory costs a packet and never a buffer.
 */
static bool buf_give_pieces(struct ipoib_rq *rq, struct ipoib_rx_buf *buf, struct sk_buff *skb,
			    unsigned int offset, unsigned int left)
{
	unsigned int i, len;

	skb_mark_for_recycle(skb);
	for (i = 0; left; i++, offset = 0, left -= len) {
		const struct ib_sge *sge = &buf->sge[i];
		struct page *fresh = NULL;

		len = min(sge->length - offset, left);
		if (sge->length == PAGE_SIZE || len > sge->length / 8 * 5)
			fresh = page_pool_dev_alloc_pages(rq->pools[!!i]);
		if (i)
			ib_dma_sync_single_for_cpu(rq->port->ibdev, sge->addr, len,
						   DMA_FROM_DEVICE);
		if (likely(fresh)) {
			skb_add_rx_frag(skb, skb_shinfo(skb)->nr_frags, buf->pieces[i], offset, len,
					sge->length);
			ipoib_page_leaves_driver(rq->pools[!!i], buf->pieces[i]);
			buf_set_piece(rq, buf, i, fresh);
		} else if (!i || !buf_copy_piece(rq, buf, i, skb, len)) {
			return false;
		}
	}
	return true;
}

/* Many kernels zero every new page, so a recycled one is far cheaper. */
static struct sk_buff *skb_for(struct ipoib_queue *queue, unsigned int len)
{
	unsigned int size = SKB_DATA_ALIGN(NET_SKB_PAD + NET_IP_ALIGN + len) +
			    SKB_DATA_ALIGN(sizeof(struct skb_shared_info));
	struct page *page = NULL;
	struct sk_buff *skb;
	unsigned int offset;

	if (likely(queue->heads))
		page = page_pool_dev_alloc_frag(queue->heads, &offset, size);
	/* This one may use the reserves, on which swapping over the network depends. */
	if (unlikely(!page))
		return napi_alloc_skb(&queue->napi, len);

	skb = napi_build_skb(page_address(page) + offset, size);
	if (unlikely(!skb)) {
		page_pool_put_full_page(queue->heads, page, false);
		return NULL;
	}
	skb_mark_for_recycle(skb);
	skb_reserve(skb, NET_SKB_PAD + NET_IP_ALIGN);
	skb->dev = queue->port->dev;
	return skb;
}

static bool is_copied(const u8 *msg, unsigned int len)
{
	__be16 type = ((const struct ipoib_encap *)msg)->type;
	const void *ip = msg + IPOIB_ENCAP_LEN;

	if (len <= COPY_MAX_TCP || len > COPY_MAX)
		return len <= COPY_MAX_TCP;
	if (type == htons(ETH_P_IP))
		return ((const struct iphdr *)ip)->protocol != IPPROTO_TCP;
	return type != htons(ETH_P_IPV6) || ((const struct ipv6hdr *)ip)->nexthdr != IPPROTO_TCP;
}

/* For a datagram that the queue's run would take. It has at most two pieces. */
static bool buf_sums_up(struct ipoib_qp *qp, struct ipoib_rx_buf *buf, const struct ib_wc *wc)
{
	unsigned int first = min_t(unsigned int, wc->byte_len, PAGE_SIZE);
	const struct ipoib_merge *run = &qp->queue->run;
	unsigned int skip = qp->rq->skip, rest = wc->byte_len - first;
	const u8 *msg = page_address(buf->pieces[0]) + skip;
	struct ib_device *ibdev = qp->port->ibdev;
	__wsum sum;

	if (wc->wc_flags & IB_WC_IP_CSUM_OK && ibdev->attrs.device_cap_flags & IB_DEVICE_UD_IP_CSUM)
		return true;

	sum = csum_partial(msg + run->tcp, first - skip - run->tcp, 0);
	if (rest) {
		ib_dma_sync_single_for_cpu(ibdev, buf->sge[1].addr, rest, DMA_FROM_DEVICE);
		sum = csum_partial(page_address(buf->pieces[1]), rest, sum);
		ib_dma_sync_single_for_device(ibdev, buf->sge[1].addr, rest, DMA_FROM_DEVICE);
	}
	return ipoib_merge_sums_up(run, msg, wc->byte_len - skip, sum);
}

/* Only a datagram without a GRH is known to be unicast, and names its sender in @wc alone. */
static bool buf_starts_run(struct ipoib_qp *qp, struct ipoib_rx_buf *buf, const struct ib_wc *wc)
{
	const u8 *msg = page_address(buf->pieces[0]) + qp->rq->skip;
	const struct net_device *dev = qp->port->dev;
	unsigned int len = wc->byte_len - qp->rq->skip;
	struct ipoib_queue *queue = qp->queue;

	if (qp->type != IB_QPT_UD || queue->lone || wc->wc_flags & IB_WC_GRH ||
	    !(dev->features & NETIF_F_GRO_HW) || netif_elide_gro(dev) ||
	    len > READ_ONCE(dev->mtu) + IPOIB_ENCAP_LEN ||
	    !ipoib_merge_start(&queue->run, msg, len) || !buf_sums_up(qp, buf, wc))
		return false;
	ipoib_merge_add(&queue->run, msg, len);
	return true;
}

/* In the poll: passes on the datagrams that have been merged, as if they were the first. */
void ipoib_rq_end_run(struct ipoib_qp *qp)
{
	struct ipoib_queue *queue = qp->queue;
	unsigned int others = queue->run.segs - 1;
	static const union rdma_network_hdr no_grh;
	struct sk_buff *skb = queue->merged;
	struct ib_wc wc = *queue->merged_wc;

	queue->merged = NULL;
	ipoib_merge_finish(&queue->run, skb);
	ipoib_count_add(qp->port, rx_merged, others);
	ipoib_count_add(qp->port, rx_ud_packets, others);
	ipoib_count_add(qp->port, rx_bytes, others * queue->run.headers);
	WRITE_ONCE(queue->rx_packets, queue->rx_packets + others);
	WRITE_ONCE(queue->rx_bytes, queue->rx_bytes + others * queue->run.headers);

	wc.wc_flags &= ~IB_WC_IP_CSUM_OK;
	qp->ops->receive(qp, skb, &wc, &no_grh);
}

/* Returns false if the datagram is not the next of the queue's run. */
static bool buf_continues_run(struct ipoib_qp *qp, struct ipoib_rx_buf *buf, const struct ib_wc *wc)
{
	const u8 *msg = page_address(buf->pieces[0]) + qp->rq->skip;
	unsigned int len = wc->byte_len - qp->rq->skip;
	struct ipoib_queue *queue = qp->queue;
	struct ipoib_merge *run = &queue->run;
	struct sk_buff *skb = queue->merged;

	if (wc->slid != queue->merged_wc->slid || wc->src_qp != queue->merged_wc->src_qp ||
	    wc->wc_flags & IB_WC_GRH || skb_shinfo(skb)->nr_frags + 2 > MAX_SKB_FRAGS ||
	    !ipoib_merge_follows(run, skb->data, msg, len) || !buf_sums_up(qp, buf, wc))
		return false;

	ipoib_merge_add(run, msg, len);
	queue->moderation.rx_bytes += len;
	if (unlikely(!buf_give_pieces(qp->rq, buf, skb, qp->rq->skip + run->headers,
				      len - run->headers))) {
		ib_dma_sync_single_for_device(qp->port->ibdev, buf->sge[0].addr, PAGE_SIZE,
					      DMA_FROM_DEVICE);
		queue->merged = NULL;
		ipoib_drop(qp->port, skb, rx_drop_no_memory);
	} else if (run->ended) {
		ipoib_rq_end_run(qp);
	}
	return true;
}

static void buf_receive(struct ipoib_qp *qp, struct ipoib_rx_buf *buf, const struct ib_wc *wc)
{
	struct ipoib_rq *rq = qp->rq;
	unsigned int first = min_t(unsigned int, wc->byte_len, PAGE_SIZE);
	unsigned int len = wc->byte_len - rq->skip, head = len;
	const u8 *data = page_address(buf->pieces[0]);
	struct ib_device *ibdev = rq->port->ibdev;
	union rdma_network_hdr grh;
	struct sk_buff *skb;
	bool copy, runs, ok = true;

	ib_dma_sync_single_for_cpu(ibdev, buf->sge[0].addr, first, DMA_FROM_DEVICE);
	if (qp->queue->merged) {
		if (buf_continues_run(qp, buf, wc))
			return;
		ipoib_rq_end_run(qp);
	}
	copy = is_copied(data + rq->skip, len);
	runs = !copy && buf_starts_run(qp, buf, wc);
	skb = skb_for(qp->queue, HEADROOM + (copy ? len : IPOIB_HEAD_MAX));
	if (!skb) {
		ib_dma_sync_single_for_device(ibdev, buf->sge[0].addr, first, DMA_FROM_DEVICE);
		ipoib_drop(rq->port, NULL, rx_drop_no_memory);
		return;
	}
	skb_reserve(skb, HEADROOM);
	ipoib_cb(skb)->rx.napi = &qp->queue->napi;

	if (rq->skip)
		memcpy(&grh, data, sizeof(grh));
	if (!copy)
		head = ipoib_packet_head_len(data + rq->skip);
	__skb_put_data(skb, data + rq->skip, head);
	if (head < len)
		ok = buf_give_pieces(rq, buf, skb, rq->skip + head, len - head);
	if (!skb_shinfo(skb)->nr_frags)
		ib_dma_sync_single_for_device(ibdev, buf->sge[0].addr, first, DMA_FROM_DEVICE);

	if (unlikely(!ok)) {
		ipoib_drop(rq->port, skb, rx_drop_no_memory);
		return;
	}
	WRITE_ONCE(qp->queue->rx_packets, qp->queue->rx_packets + 1);
	qp->queue->moderation.rx_bytes += len;
	if (runs) {
		qp->queue->merged = skb;
		qp->queue->merged_wc = wc;
	} else {
		qp->ops->receive(qp, skb, wc, &grh);
	}
}

static void buf_done(struct ib_cq *cq, struct ib_wc *wc)
{
	struct ipoib_rx_buf *buf = container_of(wc->wr_cqe, struct ipoib_rx_buf, cqe);
	struct ipoib_qp *qp = cq->cq_context;
	struct ipoib_rq *rq = qp->rq;

	if (unlikely(wc->status != IB_WC_SUCCESS)) {
		ipoib_log_failure(qp, "receive", wc);
		if (wc->status != IB_WC_WR_FLUSH_ERR)
			ipoib_drop(rq->port, NULL, rx_drop_error);
		ipoib_qp_fail(qp);
	} else if (unlikely(READ_ONCE(qp->closed))) {
		ipoib_drop(rq->port, NULL, rx_drop_link_down);
	} else if (unlikely(wc->opcode != IB_WC_RECV || wc->byte_len < rq->skip ||
			    wc->byte_len > rq->capacity)) {
		ipoib_drop(rq->port, NULL, rx_drop_error);
	} else {
		buf_receive(qp, buf, wc);
	}

	/* A failed QP would only flush its own buffers again. */
	if (!rq->srq && (READ_ONCE(qp->closed) || READ_ONCE(qp->failed)))
		return;

	WRITE_ONCE(buf->completed, jiffies);
	if (rq->srq && unlikely(!READ_ONCE(rq->spare))) {
		/* Pairs with the exchange in ipoib_rq_post_spare(). */
		smp_store_release(&rq->spare, &buf->wr);
	} else {
		buf_make_idle(rq, buf);
	}
}

/* From the worker, for an SRQ. */
void ipoib_rq_post_spare(struct ipoib_rq *rq)
{
	struct ib_recv_wr *wr = xchg(&rq->spare, NULL);

	if (!wr)
		return;
	wr->next = NULL;
	/* If this fails and the poll has kept another meanwhile, the ring is one short. */
	if (ib_post_srq_recv(rq->srq, wr, NULL))
		cmpxchg(&rq->spare, NULL, wr);
}

/* The buffers that have not completed since @time. */
unsigned int ipoib_rq_count_older(const struct ipoib_rq *rq, unsigned long time)
{
	unsigned int i, count = 0;

	for (i = 0; i < rq->size; i++)
		count += time_before(READ_ONCE(rq->bufs[i]->completed), time);
	return count;
}

/* Posts the idle buffers in one call. Any that fail stay idle, for the next poll. */
int ipoib_rq_post(struct ipoib_rq *rq)
{
	const struct ib_recv_wr *bad = rq->idle;
	struct ib_recv_wr *wr = rq->idle;
	int err;

	if (!wr)
		return 0;

	if (rq->srq)
		err = ib_post_srq_recv(rq->srq, wr, &bad);
	else
		err = ib_post_recv(rq->qp, wr, &bad);

	WRITE_ONCE(rq->idle, err ? (struct ib_recv_wr *)bad : NULL);
	return err;
}

static int rq_add_buf(struct ipoib_rq *rq, unsigned int index)
{
	struct ipoib_rx_buf *buf;
	size_t size = struct_size(buf, sge, rq->nr_pieces) + rq->nr_pieces * sizeof(struct page *);
	unsigned int i;

	buf = kzalloc_node(size, IPOIB_GFP_RING, ibdev_to_node(rq->port->ibdev));
	if (!buf)
		return -ENOMEM;
	buf->pieces = (struct page **)&buf->sge[rq->nr_pieces];
	rq->bufs[index] = buf;

	for (i = 0; i < rq->nr_pieces; i++) {
		unsigned int len = i ? rq->later_size : PAGE_SIZE;
		struct page *page;

		page = page_pool_alloc_pages(rq->pools[!!i],
					     len > PAGE_SIZE ? GFP_LARGE_PIECE : IPOIB_GFP_RING);
		if (!page)
			return -ENOMEM;
		buf->sge[i].length = len;
		buf_set_piece(rq, buf, i, page);
		buf->sge[i].lkey = rq->port->pd->local_dma_lkey;
	}

	buf->completed = jiffies - HZ;
	buf->cqe.done = buf_done;
	buf->wr.wr_cqe = &buf->cqe;
	buf->wr.sg_list = buf->sge;
	buf->wr.num_sge = rq->nr_pieces;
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

/* For @count pieces of @size bytes. */
static struct page_pool *pool_create(const struct ipoib_rq *rq, unsigned int size,
				     unsigned int count)
{
	struct page_pool_params params = { .order = get_order(size), .nid = NUMA_NO_NODE };
	unsigned int most = rq->port->bounces ? RECYCLE_BOUNCED : RECYCLE_PAGES;
	struct page_pool *pool;

	if (rq->mapped) {
		params.flags = PP_FLAG_DMA_MAP | PP_FLAG_DMA_SYNC_DEV;
		params.dev = rq->port->ibdev->dma_device;
		params.dma_dir = DMA_FROM_DEVICE;
		params.max_len = size;
	}
	params.pool_size = min(count, most >> params.order);
	pool = page_pool_create(&params);
	return IS_ERR(pool) ? NULL : pool;
}

static bool rq_create_pools(struct ipoib_rq *rq)
{
	if (rq->later_size == PAGE_SIZE) {
		rq->pools[0] = pool_create(rq, PAGE_SIZE, rq->size * rq->nr_pieces);
		rq->pools[1] = rq->pools[0];
	} else {
		rq->pools[0] = pool_create(rq, PAGE_SIZE, RECYCLE_PAGES / 4);
		rq->pools[1] = pool_create(rq, rq->later_size, rq->size * (rq->nr_pieces - 1));
	}
	return rq->pools[0] && rq->pools[1];
}

static struct ipoib_rq *rq_create(struct ipoib_port *port, unsigned int size, unsigned int skip,
				  unsigned int max_message, unsigned int later_size)
{
	unsigned int later = max_t(int, skip + max_message - PAGE_SIZE, 0);
	struct ipoib_rq *rq;
	unsigned int i;

	rq = kvzalloc(struct_size(rq, bufs, size), GFP_KERNEL);
	if (!rq)
		return NULL;
	rq->port = port;
	rq->size = size;
	rq->skip = skip;
	rq->later_size = later_size;
	rq->nr_pieces = 1 + DIV_ROUND_UP(later, rq->later_size);
	rq->capacity = PAGE_ALIGN(skip + max_message);

	/* Software adapters have no DMA device. */
	rq->mapped = !ib_uses_virt_dma(port->ibdev);
	if (!rq_create_pools(rq)) {
		ipoib_rq_destroy(rq);
		return NULL;
	}

	for (i = 0; i < size; i++) {
		if (rq_add_buf(rq, i)) {
			ipoib_rq_destroy(rq);
			return NULL;
		}
	}
	return rq;
}

/* The caller sets the QP or the SRQ, and posts the ring. */
struct ipoib_rq *ipoib_rq_create(struct ipoib_port *port, unsigned int size, unsigned int skip,
				 unsigned int max_message)
{
	struct ipoib_rq *rq = NULL;

	BUILD_BUG_ON(MAX_PAGES > MAX_SKB_FRAGS || COPY_MAX_TCP < IPOIB_HEAD_MAX);

	if (size > IPOIB_RQ_SMALL && !ipoib_rings_fit(ipoib_rq_pages(size, skip + max_message)))
		return NULL;
	if (skip + max_message > PAGE_SIZE + LARGE_PIECE)
		rq = rq_create(port, size, skip, max_message, LARGE_PIECE);
	return rq ?: rq_create(port, size, skip, max_message, PAGE_SIZE);
}

/*
 * From now on only @napi takes pages from the pools, so those that are freed on its CPU can
 * return without a lock. With NULL, that ends once the current softirqs have.
 */
void ipoib_rq_tie(struct ipoib_rq *rq, struct napi_struct *napi)
{
	rq->tied = ipoib_pool_set_napi(rq->pools[0], napi);
	ipoib_pool_set_napi(rq->pools[1], napi);
}

/* The adapter must have let go: the QP or SRQ is reset or destroyed. */
void ipoib_rq_destroy(struct ipoib_rq *rq)
{
	unsigned int i, j;

	if (rq->tied) {
		ipoib_rq_tie(rq, NULL);
		synchronize_rcu_expedited();
	}
	for (i = 0; i < rq->size && rq->bufs[i]; i++) {
		struct ipoib_rx_buf *buf = rq->bufs[i];

		for (j = 0; j < rq->nr_pieces && buf->pieces[j]; j++)
			page_pool_put_full_page(rq->pools[!!j], buf->pieces[j], false);
		kfree(buf);
	}
	if (rq->pools[1] != rq->pools[0])
		page_pool_destroy(rq->pools[1]);
	page_pool_destroy(rq->pools[0]);
	kvfree(rq);
}
