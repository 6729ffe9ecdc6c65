// SPDX-License-Identifier: GPL-2.0
/*
 * The subnet management agent: the attributes of nodes and ports, and the events
 * that changing them raises. Each handler turns a request into its reply in place
 * and returns the status.
 */
#include <linux/delay.h>

#include "swib.h"

#define PKEYS_PER_BLOCK		32
#define CLIENT_REREGISTER	0x80
#define SWITCH_NODE		15
#define VL0_ONLY		0x10

static void port_event(struct swib_port *port, enum ib_event_type type)
{
	struct ib_event event = { .element.port_num = port->num, .event = type };

	if (!port->adapter || !port->adapter->registered)
		return;
	event.device = &port->adapter->ib;
	ib_dispatch_event(&event);
}

static void port_set_state(struct swib_port *port, enum ib_port_state state)
{
	bool was_active = swib_port_state(port) == IB_PORT_ACTIVE;
	bool active = state == IB_PORT_ACTIVE;

	port->info.linkspeed_portstate = (port->info.linkspeed_portstate & 0xf0) | state;
	if (active != was_active)
		port_event(port, was_active ? IB_EVENT_PORT_ERR : IB_EVENT_PORT_ACTIVE);
}

void swib_port_set_peer(struct swib_port *port, struct swib_port *peer)
{
	u8 physical = peer ? IB_PORT_PHYS_STATE_LINK_UP : IB_PORT_PHYS_STATE_POLLING;

	port->peer = peer;
	port->info.portphysstate_linkdown = physical << 4 | IB_PORT_PHYS_STATE_POLLING;
	port_set_state(port, peer ? IB_PORT_INIT : IB_PORT_DOWN);
}

/* Every link is 4x QDR with one data lane. */
void swib_port_init(struct swib_port *port, struct swib_adapter *adapter, u8 num, enum ib_mtu mtu)
{
	u8 speeds = IB_SPEED_SDR | IB_SPEED_DDR | IB_SPEED_QDR;

	port->adapter = adapter;
	port->num = num;
	port->guid_unset = adapter && adapter->variant.no_guid;
	port->pkeys[0] = cpu_to_be16(IB_DEFAULT_PKEY_FULL);
	port->info = (struct ib_port_info){
		.gid_prefix = cpu_to_be64(0xfe80ULL << 48),
		.cap_mask = cpu_to_be32(adapter ? IB_PORT_CLIENT_REG_SUP : IB_PORT_TRAP_SUP),
		.link_width_enabled = IB_WIDTH_1X | IB_WIDTH_4X,
		.link_width_supported = IB_WIDTH_1X | IB_WIDTH_4X,
		.link_width_active = IB_WIDTH_4X,
		.linkspeed_portstate = speeds << 4,
		.linkspeedactive_enabled = IB_SPEED_QDR << 4 | speeds,
		.neighbormtu_mastersmsl = mtu << 4,
		.vlcap_inittype = VL0_ONLY,
		.inittypereply_mtucap = mtu,
		.operationalvl_pei_peo_fpi_fpo = VL0_ONLY,
		.guid_cap = adapter ? 2 : 1,
		.resv_resptimevalue = 16,
	};
	swib_port_set_peer(port, NULL);
}

static bool port_may_enter(const struct swib_port *port, enum ib_port_state state)
{
	return state == IB_PORT_NOP || state == IB_PORT_DOWN ||
	       (state >= IB_PORT_ARMED && state <= IB_PORT_ACTIVE &&
		state == swib_port_state(port) + 1);
}

static u16 port_info_set(struct swib_port *port, const struct ib_port_info *new)
{
	enum ib_port_state state = new->linkspeed_portstate & 0xf;
	enum ib_mtu mtu = new->neighbormtu_mastersmsl >> 4;
	struct ib_port_info *info = &port->info;
	const struct ib_port_info old = *info;

	if (!port_may_enter(port, state))
		return IB_MGMT_MAD_STATUS_INVALID_ATTRIB_VALUE;
	if (mtu < IB_MTU_256 || mtu > (info->inittypereply_mtucap & 0xf))
		mtu = swib_port_mtu(port);

	info->gid_prefix = new->gid_prefix;
	info->lid = new->lid;
	info->sm_lid = new->sm_lid;
	info->mkey_lease_period = new->mkey_lease_period;
	info->mkeyprot_resv_lmc = new->mkeyprot_resv_lmc;
	info->neighbormtu_mastersmsl = mtu << 4 | (new->neighbormtu_mastersmsl & 0xf);
	info->vlstallcnt_hoqlife = new->vlstallcnt_hoqlife;
	info->localphyerrors_overrunerrors = new->localphyerrors_overrunerrors;
	info->clientrereg_resv_subnetto = new->clientrereg_resv_subnetto & ~CLIENT_REREGISTER;

	if (info->gid_prefix != old.gid_prefix || (port->guid_unset && info->lid)) {
		WRITE_ONCE(port->guid_unset, port->guid_unset && !info->lid);
		port_event(port, IB_EVENT_GID_CHANGE);
	}
	if (info->lid != old.lid || info->mkeyprot_resv_lmc != old.mkeyprot_resv_lmc)
		port_event(port, IB_EVENT_LID_CHANGE);
	if (info->sm_lid != old.sm_lid)
		port_event(port, IB_EVENT_SM_CHANGE);
	if (new->clientrereg_resv_subnetto & CLIENT_REREGISTER)
		port_event(port, IB_EVENT_CLIENT_REREGISTER);

	if (state == IB_PORT_DOWN && port->peer) {
		/* The link trains again at once. */
		struct swib_port *end = port->adapter ? port : port->peer;

		if (end->adapter) {
			swib_switch_set_link(end, false);
			swib_switch_set_link(end, true);
		}
	} else if (state >= IB_PORT_ARMED) {
		port_set_state(port, state);
	}
	return 0;
}

/* @arrival is the number of the port by which the request entered the node. */
u16 swib_sma_port_info(struct swib_port *port, u8 arrival, struct ib_smp *smp)
{
	struct ib_port_info info;
	u16 status = 0;

	if (smp->method == IB_MGMT_METHOD_SET) {
		memcpy(&info, smp->data, sizeof(info));
		status = port_info_set(port, &info);
	}
	info = port->info;
	info.local_port_num = arrival;
	memset(smp->data, 0, sizeof(smp->data));
	memcpy(smp->data, &info, sizeof(info));
	return status;
}

static u16 pkey_table(struct swib_port *port, struct ib_smp *smp)
{
	u32 block = be32_to_cpu(smp->attr_mod) & 0xffff;
	__be16 *pkeys;

	if (block >= SWIB_PKEYS / PKEYS_PER_BLOCK)
		return IB_MGMT_MAD_STATUS_INVALID_ATTRIB_VALUE;
	pkeys = &port->pkeys[block * PKEYS_PER_BLOCK];
	if (smp->method == IB_MGMT_METHOD_SET && memcmp(pkeys, smp->data, sizeof(smp->data))) {
		memcpy(pkeys, smp->data, sizeof(smp->data));
		port_event(port, IB_EVENT_PKEY_CHANGE);
	}
	memcpy(smp->data, pkeys, sizeof(smp->data));
	return 0;
}

/* The first GUID is fixed. An adapter's port takes a second one from the subnet manager. */
static u16 guid_table(struct swib_port *port, __be64 own, struct ib_smp *smp)
{
	__be64 guids[2];

	memcpy(guids, smp->data, sizeof(guids));
	if (smp->method == IB_MGMT_METHOD_SET && port->adapter && guids[1] != port->alias_guid) {
		WRITE_ONCE(port->alias_guid, guids[1]);
		port_event(port, IB_EVENT_GID_CHANGE);
	}
	guids[0] = own;
	guids[1] = port->alias_guid;
	memset(smp->data, 0, sizeof(smp->data));
	memcpy(smp->data, guids, sizeof(guids));
	return 0;
}

/* The attributes that adapters and the switch's own port have alike. */
u16 swib_sma_common(struct swib_port *port, u8 arrival, struct ib_smp *smp)
{
	const struct swib_adapter *adapter = port->adapter;
	u32 node = adapter ? adapter->index : SWITCH_NODE;
	const struct ib_node_info info = {
		.base_version = 1,
		.class_version = 1,
		.node_type = adapter ? RDMA_NODE_IB_CA : RDMA_NODE_IB_SWITCH,
		.num_ports = adapter ? adapter->variant.ports : SWIB_SWITCH_PORTS,
		.sys_guid = SWIB_GUID(node, 0),
		.node_guid = SWIB_GUID(node, 0),
		.port_guid = SWIB_GUID(node, port->num),
		.partition_cap = cpu_to_be16(SWIB_PKEYS),
		.local_port_num = arrival,
	};

	if (smp->attr_id == IB_SMP_ATTR_PKEY_TABLE)
		return pkey_table(port, smp);
	if (smp->attr_id == IB_SMP_ATTR_GUID_INFO)
		return guid_table(port, info.port_guid, smp);
	/* With one data lane there is nothing to map or to arbitrate. */
	if (smp->attr_id == IB_SMP_ATTR_SL_TO_VL_TABLE || smp->attr_id == IB_SMP_ATTR_VL_ARB_TABLE)
		return 0;

	memset(smp->data, 0, sizeof(smp->data));
	if (smp->attr_id == IB_SMP_ATTR_NODE_INFO)
		memcpy(smp->data, &info, sizeof(info));
	else if (smp->attr_id == IB_SMP_ATTR_NODE_DESC)
		strscpy(smp->data, adapter ? adapter->ib.node_desc : "switch", sizeof(smp->data));
	else
		return IB_MGMT_MAD_STATUS_UNSUPPORTED_METHOD_ATTRIB;
	return 0;
}

bool swib_sma_is_request(const struct ib_smp *smp)
{
	return (smp->mgmt_class == IB_MGMT_CLASS_SUBN_LID_ROUTED ||
		smp->mgmt_class == IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE) &&
	       (smp->method == IB_MGMT_METHOD_GET || smp->method == IB_MGMT_METHOD_SET);
}

void swib_sma_respond(struct ib_smp *smp, u16 status)
{
	smp->method = IB_MGMT_METHOD_GET_RESP;
	smp->status = cpu_to_be16(status);
	if (smp->mgmt_class == IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE)
		smp->status |= IB_SMP_DIRECTION;
}

static u16 adapter_answer(struct swib_adapter *adapter, u32 arrival, struct ib_smp *smp)
{
	u32 num = be32_to_cpu(smp->attr_mod) & 0xff ?: arrival;

	if (smp->attr_id != IB_SMP_ATTR_PORT_INFO)
		return swib_sma_common(&adapter->ports[arrival - 1], arrival, smp);
	if (num > adapter->variant.ports)
		return IB_MGMT_MAD_STATUS_INVALID_ATTRIB_VALUE;
	return swib_sma_port_info(&adapter->ports[num - 1], arrival, smp);
}

/* A real adapter's driver sleeps here, while its firmware finds the answer. */
static void stall_once(struct swib_adapter *adapter)
{
	u32 ms = xchg(&adapter->faults.stall_smp_ms, 0);

	if (!ms)
		return;
	spin_lock_irq(&swib_lock);
	adapter->counters[SWIB_FAULTS]++;
	spin_unlock_irq(&swib_lock);
	msleep(ms);
}

static int swib_process_mad(struct ib_device *ib, int mad_flags, ipoib_port_num_t port_num,
			    const struct ib_wc *wc, const struct ib_grh *grh,
			    const struct ib_mad *in, struct ib_mad *out, size_t *out_size,
			    u16 *out_pkey_index)
{
	struct ib_smp *smp = (struct ib_smp *)out;
	unsigned long flags;

	/* The rest is for a subnet manager, or another agent, on this port. */
	if (!swib_sma_is_request((const struct ib_smp *)in) ||
	    in->mad_hdr.attr_id == IB_SMP_ATTR_SM_INFO)
		return IB_MAD_RESULT_SUCCESS;

	stall_once(to_adapter(ib));
	*out = *in;
	spin_lock_irqsave(&swib_lock, flags);
	swib_sma_respond(smp, adapter_answer(to_adapter(ib), port_num, smp));
	spin_unlock_irqrestore(&swib_lock, flags);
	return IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_REPLY;
}

const struct ib_device_ops swib_sma_ops = {
	.process_mad = swib_process_mad,
};
