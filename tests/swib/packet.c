// SPDX-License-Identifier: GPL-2.0
/* Scatter lists and packet headers, shared by both transports. */
#include <linux/io.h>
#include <rdma/ib_pack.h>

#include "swib.h"

#define GRH_NEXT_HEADER_BTH 0x1b

/* The guests have no IOMMU, so a DMA address is a physical one. */
void *swib_bus_to_virt(const struct swib_adapter *adapter, u64 addr)
{
	return adapter->variant.dma ? phys_to_virt(addr) : (void *)(unsigned long)addr;
}

/* Returns -EACCES for a wrong key, which hardware reports only in the completion. */
int swib_vec_from_sges(struct swib_adapter *adapter, struct kvec *vec,
		       const struct ib_sge *sges, u32 count, u32 *len)
{
	u32 total = 0, wrong_key = 0, i;

	for (i = 0; i < count; i++) {
		/* To an adapter, a length of zero means 2 GiB. */
		if (unlikely(!sges[i].length || sges[i].length > SZ_32M))
			return swib_violation(adapter, SWIB_BAD_SGE);
		wrong_key |= sges[i].lkey ^ SWIB_LKEY;
		vec[i].iov_base = swib_bus_to_virt(adapter, sges[i].addr);
		vec[i].iov_len = sges[i].length;
		total += sges[i].length;
	}
	*len = total;
	if (likely(!wrong_key))
		return 0;
	swib_violation(adapter, SWIB_BAD_LKEY);
	return -EACCES;
}

/* Steps over the next contiguous piece, of at most @len bytes, and returns it. */
void *swib_cursor_take(struct swib_cursor *cursor, size_t *len)
{
	void *piece;

	if (cursor->offset == cursor->vec->iov_len) {
		cursor->vec++;
		cursor->offset = 0;
	}
	piece = cursor->vec->iov_base + cursor->offset;
	*len = min(*len, cursor->vec->iov_len - cursor->offset);
	cursor->offset += *len;
	return piece;
}

void swib_cursor_read(struct swib_cursor *from, void *to, size_t len)
{
	while (len) {
		size_t step = len;
		const void *piece = swib_cursor_take(from, &step);

		memcpy(to, piece, step);
		to += step;
		len -= step;
	}
}

void swib_cursor_copy(struct swib_cursor *to, struct swib_cursor *from, size_t len)
{
	while (len) {
		size_t step = len;
		void *piece = swib_cursor_take(to, &step);

		swib_cursor_read(from, piece, step);
		len -= step;
	}
}

void swib_packet_set_grh(struct swib_packet *packet, const union ib_gid *sgid,
			 const struct swib_av *av)
{
	packet->has_grh = true;
	packet->grh.version_tclass_flow = cpu_to_be32(6 << 28) | av->class_flow;
	packet->grh.paylen = cpu_to_be16(IB_BTH_BYTES + IB_DETH_BYTES + ALIGN(packet->len, 4) +
					 IB_ICRC_BYTES);
	packet->grh.next_hdr = GRH_NEXT_HEADER_BTH;
	packet->grh.hop_limit = av->hop_limit;
	packet->grh.sgid = *sgid;
	packet->grh.dgid = av->dgid;
}

void swib_packet_address(struct swib_packet *packet, const struct swib_qp *qp,
			 const struct swib_av *av)
{
	const struct swib_port *port = qp->port;
	union ib_gid sgid;

	packet->slid = be16_to_cpu(port->info.lid) | (av->path_bits & swib_port_path_mask(port));
	packet->dlid = av->dlid;
	packet->sl = av->sl;
	packet->sqpn = qp->ib.qp_num;
	packet->psn = qp->sq_psn;
	if (av->has_grh) {
		swib_port_gid(port, &sgid);
		if (av->sgid_index)
			sgid.global.interface_id = port->alias_guid;
		swib_packet_set_grh(packet, &sgid, av);
	}
}
