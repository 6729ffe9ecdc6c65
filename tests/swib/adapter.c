// SPDX-License-Identifier: GPL-2.0
/* An adapter as the RDMA core sees it: attributes, protection domains, address handles. */
#include <linux/debugfs.h>
#include <linux/platform_device.h>

#include "swib.h"

static int swib_query_device(struct ib_device *ib, struct ib_device_attr *attr,
			     struct ib_udata *udata)
{
	const struct swib_variant *variant = &to_adapter(ib)->variant;

	attr->sys_image_guid = ib->node_guid;
	attr->vendor_id = variant->identity.vendor;
	attr->vendor_part_id = variant->identity.part;
	attr->device_cap_flags = IB_DEVICE_RC_RNR_NAK_GEN | IB_DEVICE_PORT_ACTIVE_EVENT |
				 IB_DEVICE_MEM_MGT_EXTENSIONS;
	attr->kernel_cap_flags |= IBK_LOCAL_DMA_LKEY;
	attr->max_pd = 32768;
	attr->max_ah = INT_MAX;
	attr->max_qp = 65536;
	attr->max_qp_wr = SWIB_MAX_WR;
	attr->max_qp_rd_atom = 16;
	attr->max_qp_init_rd_atom = 16;
	attr->max_send_sge = variant->send_sge;
	attr->max_recv_sge = variant->recv_sge;
	attr->max_sge_rd = variant->send_sge;
	attr->max_mr = SWIB_24_BITS;
	attr->max_mr_size = U64_MAX;
	attr->page_size_cap = PAGE_MASK;
	attr->max_fast_reg_page_list_len = SWIB_MR_PAGES;
	attr->max_cq = 65536;
	attr->max_cqe = SWIB_MAX_CQE;
	attr->max_mcast_grp = variant->groups;
	attr->max_mcast_qp_attach = variant->no_attach ? 0 : attr->max_qp;
	attr->max_total_mcast_qp_attach = variant->groups;
	attr->max_pkeys = SWIB_PKEYS;
	attr->local_ca_ack_delay = 15;
	if (variant->srq) {
		attr->max_srq = 65536;
		attr->max_srq_wr = SWIB_MAX_WR;
		attr->max_srq_sge = variant->srq_sge;
	}
	if (variant->offload) {
		attr->device_cap_flags |= IB_DEVICE_UD_IP_CSUM;
		attr->kernel_cap_flags |= IBK_UD_TSO;
	}
	if (variant->is_vf)
		attr->kernel_cap_flags |= IBK_VIRTUAL_FUNCTION;
	if (variant->blocks_loopback)
		attr->kernel_cap_flags |= IBK_BLOCK_MULTICAST_LOOPBACK;
	if (!variant->no_moderation) {
		attr->cq_caps.max_cq_moderation_count = U16_MAX;
		attr->cq_caps.max_cq_moderation_period = U16_MAX;
	}
	return 0;
}

static void swib_get_dev_fw_str(struct ib_device *ib, char *text)
{
	strscpy(text, to_adapter(ib)->variant.identity.firmware, IB_FW_VERSION_NAME_MAX);
}

static struct swib_port *port_of(struct ib_device *ib, u32 num)
{
	return &to_adapter(ib)->ports[num - 1];
}

/* The second is for an alias GUID, which a virtual function cannot have. */
static int gid_count(struct ib_device *ib)
{
	return to_adapter(ib)->variant.is_vf ? 1 : 2;
}

static int swib_query_port(struct ib_device *ib, ipoib_port_num_t num, struct ib_port_attr *attr)
{
	const struct swib_port *port = port_of(ib, num);
	const struct ib_port_info *info = &port->info;
	int err = swib_sleeping_verb(to_adapter(ib), SWIB_QUERY_PORT);
	unsigned long flags;

	if (err)
		return err;

	spin_lock_irqsave(&swib_lock, flags);
	attr->state = swib_port_state(port);
	attr->phys_state = info->portphysstate_linkdown >> 4;
	attr->lid = be16_to_cpu(info->lid);
	attr->lmc = swib_port_lmc(port);
	attr->sm_lid = be16_to_cpu(info->sm_lid);
	attr->sm_sl = info->neighbormtu_mastersmsl & 0xf;
	attr->subnet_timeout = info->clientrereg_resv_subnetto & 0x1f;
	attr->port_cap_flags = be32_to_cpu(info->cap_mask);
	attr->max_mtu = info->inittypereply_mtucap & 0xf;
	attr->active_mtu = swib_port_mtu(port);
	attr->active_width = info->link_width_active;
	attr->active_speed = info->linkspeedactive_enabled >> 4;
	attr->max_vl_num = info->vlcap_inittype >> 4;
	attr->max_msg_sz = SZ_1G;
	attr->gid_tbl_len = gid_count(ib);
	attr->pkey_tbl_len = SWIB_PKEYS;
	spin_unlock_irqrestore(&swib_lock, flags);
	return 0;
}

static int swib_modify_port(struct ib_device *ib, ipoib_port_num_t num, int mask,
			    struct ib_port_modify *change)
{
	struct ib_port_info *info = &port_of(ib, num)->info;

	spin_lock_irq(&swib_lock);
	info->cap_mask |= cpu_to_be32(change->set_port_cap_mask);
	info->cap_mask &= ~cpu_to_be32(change->clr_port_cap_mask);
	spin_unlock_irq(&swib_lock);
	return 0;
}

static int swib_get_port_immutable(struct ib_device *ib, ipoib_port_num_t num,
				   struct ib_port_immutable *immutable)
{
	immutable->gid_tbl_len = gid_count(ib);
	immutable->pkey_tbl_len = SWIB_PKEYS;
	immutable->core_cap_flags = RDMA_CORE_PORT_IBA_IB;
	if (to_adapter(ib)->variant.needs_grh)
		immutable->core_cap_flags |= RDMA_CORE_CAP_IB_GRH_REQUIRED;
	immutable->max_mad_size = IB_MGMT_MAD_SIZE;
	return 0;
}

static int swib_query_gid(struct ib_device *ib, ipoib_port_num_t num, int index, union ib_gid *gid)
{
	if (index >= gid_count(ib))
		return -EINVAL;
	swib_port_gid(port_of(ib, num), gid);
	if (index)
		gid->global.interface_id = READ_ONCE(port_of(ib, num)->alias_guid);
	else if (READ_ONCE(port_of(ib, num)->guid_unset))
		gid->global.interface_id = 0;
	return 0;
}

static int swib_query_pkey(struct ib_device *ib, ipoib_port_num_t num, u16 index, u16 *pkey)
{
	/* Not held against a worker: the core's own calls this after every join. */
	swib_check_context(to_adapter(ib));
	if (index >= SWIB_PKEYS)
		return -EINVAL;
	*pkey = be16_to_cpu(READ_ONCE(port_of(ib, num)->pkeys[index]));
	return 0;
}

static int swib_alloc_pd(struct ib_pd *pd, struct ib_udata *udata)
{
	struct swib_adapter *adapter = to_adapter(pd->device);
	int err = swib_sleeping_verb(adapter, SWIB_ALLOC_PD);

	if (!err)
		swib_count_object(adapter, SWIB_PDS, 1);
	return err;
}

static int swib_dealloc_pd(struct ib_pd *pd, struct ib_udata *udata)
{
	struct swib_adapter *adapter = to_adapter(pd->device);

	swib_may_sleep(adapter);
	spin_lock_irq(&swib_lock);
	if (atomic_read(&pd->usecnt))
		swib_violation(adapter, SWIB_BUSY_DESTROY);
	adapter->counters[SWIB_PDS]--;
	spin_unlock_irq(&swib_lock);
	return 0;
}

int swib_av_init(struct swib_adapter *adapter, struct swib_av *av,
		 const struct rdma_ah_attr *attr)
{
	const struct ib_global_route *grh = rdma_ah_read_grh(attr);

	if (attr->type != RDMA_AH_ATTR_TYPE_IB || rdma_ah_get_sl(attr) > 15)
		return swib_violation(adapter, SWIB_BAD_AH);

	av->port = rdma_ah_get_port_num(attr);
	av->dlid = rdma_ah_get_dlid(attr);
	av->sl = rdma_ah_get_sl(attr);
	av->path_bits = rdma_ah_get_path_bits(attr);
	av->has_grh = rdma_ah_get_ah_flags(attr) & IB_AH_GRH;
	av->dgid = grh->dgid;
	av->hop_limit = grh->hop_limit;
	av->sgid_index = grh->sgid_index;
	av->class_flow = cpu_to_be32(grh->traffic_class << 20 |
				     (grh->flow_label & IB_GRH_FLOWLABEL_MASK));
	return 0;
}

static int swib_create_ah(struct ib_ah *ah, struct rdma_ah_init_attr *attr,
			  struct ib_udata *udata)
{
	struct swib_adapter *adapter = to_adapter(ah->device);
	unsigned long flags;
	int err = -ENOMEM;

	if (attr->flags & RDMA_CREATE_AH_SLEEPABLE)
		swib_may_sleep(adapter);

	spin_lock_irqsave(&swib_lock, flags);
	if (!swib_fault_verb(adapter, SWIB_CREATE_AH))
		err = swib_av_init(adapter, &to_ah(ah)->av, attr->ah_attr);
	if (!err)
		adapter->counters[SWIB_AHS]++;
	spin_unlock_irqrestore(&swib_lock, flags);
	return err;
}

static int swib_query_ah(struct ib_ah *ah, struct rdma_ah_attr *attr)
{
	struct swib_av *av = &to_ah(ah)->av;
	u32 class_flow = be32_to_cpu(av->class_flow);

	*attr = (struct rdma_ah_attr){ .type = ah->type };
	rdma_ah_set_port_num(attr, av->port);
	rdma_ah_set_dlid(attr, av->dlid);
	rdma_ah_set_sl(attr, av->sl);
	rdma_ah_set_path_bits(attr, av->path_bits);
	if (av->has_grh)
		rdma_ah_set_grh(attr, &av->dgid, class_flow & IB_GRH_FLOWLABEL_MASK, 0,
				av->hop_limit, class_flow >> 20);
	return 0;
}

static int swib_destroy_ah(struct ib_ah *ah, u32 destroy_flags)
{
	struct swib_adapter *adapter = to_adapter(ah->device);
	unsigned long flags, qpn;
	struct swib_qp *qp;

	if (destroy_flags & RDMA_DESTROY_AH_SLEEPABLE)
		swib_may_sleep(adapter);

	spin_lock_irqsave(&swib_lock, flags);
	xa_for_each(&adapter->qps, qpn, qp)
		if (swib_sq_uses_ah(qp, ah))
			swib_violation(adapter, SWIB_BUSY_DESTROY);
	to_ah(ah)->av.port = 0;
	adapter->counters[SWIB_AHS]--;
	spin_unlock_irqrestore(&swib_lock, flags);
	return 0;
}

/* There are no user verbs, but only a device with this one may change its namespace. */
static void swib_disassociate_ucontext(struct ib_ucontext *context)
{
}

static const struct ib_device_ops swib_adapter_ops = {
	.owner = THIS_MODULE,
	.disassociate_ucontext = swib_disassociate_ucontext,
	.query_device = swib_query_device,
	.get_dev_fw_str = swib_get_dev_fw_str,
	.query_port = swib_query_port,
	.modify_port = swib_modify_port,
	.get_port_immutable = swib_get_port_immutable,
	.query_gid = swib_query_gid,
	.query_pkey = swib_query_pkey,
	.alloc_pd = swib_alloc_pd,
	.dealloc_pd = swib_dealloc_pd,
	.create_ah = swib_create_ah,
	.query_ah = swib_query_ah,
	.destroy_ah = swib_destroy_ah,
	INIT_RDMA_OBJ_SIZE(ib_pd, swib_pd, ib),
	INIT_RDMA_OBJ_SIZE(ib_ah, swib_ah, ib),
};

static void adapter_init(struct swib_adapter *adapter)
{
	const struct swib_variant *variant = &adapter->variant;
	struct ib_device *ib = &adapter->ib;
	u32 i;

	xa_init_flags(&adapter->qps, XA_FLAGS_ALLOC);
	xa_init_flags(&adapter->mrs, XA_FLAGS_ALLOC1);
	/*
	 * ib_cm tells connections apart by node GUID and QPN, in one table for the
	 * whole guest. So adapters without a GUID must differ in their QPNs.
	 */
	if (variant->no_guid)
		adapter->next_qpn = (adapter->index + 1) << 16;
	INIT_LIST_HEAD(&adapter->cqs);
	hrtimer_setup(&adapter->hold_timer, swib_cq_hold_over, CLOCK_MONOTONIC, HRTIMER_MODE_REL);
	for (i = 0; i < variant->ports; i++) {
		swib_port_init(&adapter->ports[i], adapter, i + 1,
			       ib_mtu_int_to_enum(variant->mtu));
		swib_cable_init(&adapter->ports[i].cable);
	}

	ib->node_type = RDMA_NODE_IB_CA;
	ib->node_guid = variant->no_guid ? 0 : SWIB_GUID(adapter->index, 0);
	ib->phys_port_cnt = variant->ports;
	ib->num_comp_vectors = variant->vectors;
	ib->local_dma_lkey = SWIB_LKEY;
	snprintf(ib->node_desc, sizeof(ib->node_desc), "swib%u", adapter->index);

	ib->ops.driver_id = variant->identity.driver;
	ib_set_device_ops(ib, &swib_adapter_ops);
	ib_set_device_ops(ib, &swib_cq_ops);
	ib_set_device_ops(ib, &swib_memory_ops);
	ib_set_device_ops(ib, &swib_qp_ops);
	ib_set_device_ops(ib, &swib_send_ops);
	ib_set_device_ops(ib, &swib_recv_ops);
	ib_set_device_ops(ib, &swib_sma_ops);
	if (variant->srq)
		ib_set_device_ops(ib, &swib_srq_ops);
	if (!variant->no_attach)
		ib_set_device_ops(ib, &swib_mcast_ops);
	if (!variant->no_moderation)
		ib_set_device_ops(ib, &swib_moderation_ops);
	if (variant->engine_users)
		ib_set_device_ops(ib, &swib_engine_ops);
	if (variant->vfs)
		ib_set_device_ops(ib, &swib_sriov_ops);
}

static void adapter_set_links(struct swib_adapter *adapter, bool up)
{
	u32 i;

	for (i = 0; i < adapter->variant.ports; i++)
		swib_switch_set_link(&adapter->ports[i], up);
}

struct swib_adapter *swib_adapter_create(u32 index, const struct swib_variant *variant)
{
	const struct platform_device_info parent = {
		.name = "swib",
		.id = index,
		.dma_mask = variant->bounce ? U32_MAX : U64_MAX,
	};
	struct swib_adapter *adapter = ib_alloc_device(swib_adapter, ib);
	int err;

	if (!adapter)
		return ERR_PTR(-ENOMEM);
	adapter->index = index;
	adapter->variant = *variant;
	adapter->pdev = platform_device_register_full(&parent);
	err = PTR_ERR_OR_ZERO(adapter->pdev);
	if (err)
		goto free_adapter;
	/* As a card's driver does. Linux then skips the syncs that the device does not need. */
	err = dma_set_mask(&adapter->pdev->dev, parent.dma_mask);
	if (err)
		goto remove_parent;

	adapter->ib.dev.parent = variant->vfs ? swib_sriov_add(adapter) : &adapter->pdev->dev;
	err = PTR_ERR_OR_ZERO(adapter->ib.dev.parent);
	if (err)
		goto remove_parent;

	adapter_init(adapter);
	err = ib_register_device(&adapter->ib, adapter->ib.node_desc,
				 variant->dma ? &adapter->pdev->dev : NULL);
	if (err)
		goto remove_function;

	spin_lock_irq(&swib_lock);
	adapter->registered = true;
	adapter_set_links(adapter, true);
	spin_unlock_irq(&swib_lock);
	swib_debugfs_add(adapter);
	return adapter;

remove_function:
	if (variant->vfs)
		device_unregister(adapter->ib.dev.parent);
remove_parent:
	platform_device_unregister(adapter->pdev);
free_adapter:
	ib_dealloc_device(&adapter->ib);
	return ERR_PTR(err);
}

/* Leaked objects stay allocated, but must not run once the adapter is gone. */
static void adapter_report_leaks(struct swib_adapter *adapter)
{
	struct swib_qp *qp;
	struct swib_cq *cq;
	unsigned long qpn;
	int kind;

	for (kind = 0; kind <= SWIB_LAST_OBJECT; kind++) {
		if (!adapter->counters[kind])
			continue;
		pr_err("swib%u: leak: %llu %s\n", adapter->index, adapter->counters[kind],
		       swib_counter_names[kind]);
		swib_leaks += adapter->counters[kind];
	}
	xa_for_each(&adapter->qps, qpn, qp)
		if (!qp->engine)
			swib_qp_quiesce(qp);
	list_for_each_entry(cq, &adapter->cqs, node)
		swib_cq_quiesce(cq);
	swib_mcast_free(adapter);
	xa_destroy(&adapter->qps);
	xa_destroy(&adapter->mrs);
}

/* The links outlive the clients, which may still want to say goodbye. */
void swib_adapter_destroy(struct swib_adapter *adapter)
{
	u32 i;

	debugfs_remove(adapter->debugfs);
	spin_lock_irq(&swib_lock);
	adapter->registered = false;
	spin_unlock_irq(&swib_lock);

	ib_unregister_device(&adapter->ib);

	spin_lock_irq(&swib_lock);
	adapter_set_links(adapter, false);
	swib_cable_set_speed(adapter, 0);
	spin_unlock_irq(&swib_lock);
	for (i = 0; i < adapter->variant.ports; i++)
		hrtimer_cancel(&adapter->ports[i].cable.timer);
	hrtimer_cancel(&adapter->hold_timer);
	adapter_report_leaks(adapter);
	swib_count_mappings(adapter, false);
	if (adapter->variant.vfs)
		device_unregister(adapter->ib.dev.parent);
	platform_device_unregister(adapter->pdev);
	ib_dealloc_device(&adapter->ib);
}
