// SPDX-License-Identifier: GPL-2.0
/* Memory regions, as kernel consumers register them, and a peer's reads and writes there. */
#include "swib.h"

#define KEY_SHIFT 8

/* Kernel clients are offered only adapters that have these two verbs. */
static struct ib_mr *swib_get_dma_mr(struct ib_pd *pd, int access)
{
	return ERR_PTR(-EOPNOTSUPP);
}

static struct ib_mr *swib_reg_user_mr(struct ib_pd *pd, u64 start, u64 len, u64 iova,
				      int access, SWIB_REG_MR_DATA)
{
	return ERR_PTR(-EOPNOTSUPP);
}

static struct ib_mr *swib_alloc_mr(struct ib_pd *pd, enum ib_mr_type type, u32 max_pages)
{
	struct swib_adapter *adapter = to_adapter(pd->device);
	struct swib_mr *mr;

	swib_may_sleep(adapter);
	if (type != IB_MR_TYPE_MEM_REG || max_pages > SWIB_MR_PAGES)
		return ERR_PTR(-EINVAL);
	mr = kzalloc(struct_size(mr, pages, max_pages), GFP_KERNEL);
	if (!mr || xa_alloc(&adapter->mrs, &mr->index, mr, XA_LIMIT(1, SWIB_24_BITS), GFP_KERNEL)) {
		kfree(mr);
		return ERR_PTR(-ENOMEM);
	}

	mr->max_pages = max_pages;
	mr->ib.lkey = mr->index << KEY_SHIFT;
	mr->ib.rkey = mr->ib.lkey;
	swib_count_object(adapter, SWIB_MRS, 1);
	return &mr->ib;
}

static int swib_dereg_mr(struct ib_mr *ib, struct ib_udata *udata)
{
	struct swib_adapter *adapter = to_adapter(ib->device);

	swib_may_sleep(adapter);
	xa_erase(&adapter->mrs, to_mr(ib)->index);
	/* This takes the lock, and so waits for an access that has found it. */
	swib_count_object(adapter, SWIB_MRS, -1);
	kfree(to_mr(ib));
	return 0;
}

static int add_page(struct ib_mr *ib, u64 addr)
{
	struct swib_mr *mr = to_mr(ib);

	if (mr->nr_pages == mr->max_pages)
		return -ENOMEM;
	mr->pages[mr->nr_pages++] = addr;
	return 0;
}

static int swib_map_mr_sg(struct ib_mr *ib, struct scatterlist *sg, int count, unsigned int *offset)
{
	to_mr(ib)->nr_pages = 0;
	return ib_sg_to_pages(ib, sg, count, offset, add_page);
}

const struct ib_device_ops swib_memory_ops = {
	.get_dma_mr = swib_get_dma_mr,
	.reg_user_mr = swib_reg_user_mr,
	.alloc_mr = swib_alloc_mr,
	.dereg_mr = swib_dereg_mr,
	.map_mr_sg = swib_map_mr_sg,
};

static struct swib_mr *find_mr(const struct swib_qp *qp, u32 key)
{
	struct swib_mr *mr = xa_load(&qp->port->adapter->mrs, key >> KEY_SHIFT);

	return mr && mr->ib.pd == qp->ib.pd ? mr : NULL;
}

enum ib_wc_status swib_mr_register(struct swib_qp *qp, u32 key, u32 access)
{
	struct swib_mr *mr = find_mr(qp, key);

	if (!mr || mr->valid) {
		swib_violation(qp->port->adapter, SWIB_BAD_RKEY);
		return IB_WC_MW_BIND_ERR;
	}
	mr->valid = true;
	mr->key = key;
	mr->access = access;
	return IB_WC_SUCCESS;
}

/* Returns false if @key is not the region's. One that is not in use may be invalidated again. */
bool swib_mr_invalidate(struct swib_qp *qp, u32 key)
{
	struct swib_mr *mr = find_mr(qp, key);

	if (!mr || (mr->valid && mr->key != key)) {
		swib_violation(qp->port->adapter, SWIB_BAD_RKEY);
		return false;
	}
	mr->valid = false;
	return true;
}

static bool mr_allows(const struct swib_mr *mr, const struct swib_send *send, u32 right)
{
	u64 offset = send->remote_addr - mr->ib.iova;

	return mr->valid && mr->key == send->key && mr->access & right &&
	       offset <= mr->ib.length && send->len <= mr->ib.length - offset;
}

/* Carries out an RDMA read or write that has reached @peer. Returns the sender's status. */
enum ib_wc_status swib_mr_access(struct swib_qp *peer, const struct swib_send *send)
{
	bool read = send->opcode == IB_WC_RDMA_READ;
	u32 right = read ? IB_ACCESS_REMOTE_READ : IB_ACCESS_REMOTE_WRITE;
	struct swib_adapter *adapter = peer->port->adapter;
	struct swib_mr *mr = find_mr(peer, send->key);
	struct swib_cursor local = { send->vec };
	u64 at, end;

	if (!send->len)
		return IB_WC_SUCCESS;
	if (!(peer->access & right) || !mr || !mr_allows(mr, send, right)) {
		swib_violation(adapter, SWIB_BAD_RKEY);
		swib_qp_event(peer, IB_EVENT_QP_ACCESS_ERR);
		swib_qp_fail(peer);
		return IB_WC_REM_ACCESS_ERR;
	}

	at = send->remote_addr - ALIGN_DOWN(mr->ib.iova, mr->ib.page_size);
	for (end = at + send->len; at < end;) {
		u32 offset = at % mr->ib.page_size;
		const struct kvec piece = {
			swib_bus_to_virt(adapter, mr->pages[at / mr->ib.page_size] + offset),
			min_t(u64, mr->ib.page_size - offset, end - at)
		};
		struct swib_cursor remote = { &piece };

		if (read)
			swib_cursor_copy(&local, &remote, piece.iov_len);
		else
			swib_cursor_copy(&remote, &local, piece.iov_len);
		at += piece.iov_len;
	}
	adapter->counters[read ? SWIB_BYTES_READ : SWIB_BYTES_WRITTEN] += send->len;
	return IB_WC_SUCCESS;
}
