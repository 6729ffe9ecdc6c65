// SPDX-License-Identifier: GPL-2.0
/* Unreliable datagrams, management datagrams among them. */
#include "swib.h"

static bool is_multicast(const struct swib_packet *packet)
{
	return packet->dlid >= SWIB_LID_MULTICAST && packet->dlid != SWIB_LID_PERMISSIVE;
}

/* QP 1 belongs to every partition of its port, any other QP to one. */
static int find_pkey(const struct swib_qp *qp, u16 pkey)
{
	const __be16 *pkeys = qp->port->pkeys;
	int i;

	if (!swib_qp_is_mad(qp))
		return swib_pkeys_match(be16_to_cpu(pkeys[qp->pkey_index]), pkey) ?
		       qp->pkey_index : -ENOENT;
	for (i = 0; i < SWIB_PKEYS; i++)
		if (swib_pkeys_match(be16_to_cpu(pkeys[i]), pkey))
			return i;
	return -ENOENT;
}

void swib_ud_receive_on(struct swib_qp *qp, const struct swib_packet *packet)
{
	u64 *counters = qp->port->adapter->counters;
	bool keyed = qp->ib.qp_type != IB_QPT_SMI;
	int pkey_index = keyed ? find_pkey(qp, packet->pkey) : 0;

	if (!swib_qp_receives(qp))
		counters[SWIB_NO_QP]++;
	else if (pkey_index < 0)
		counters[SWIB_PKEY_DROPS]++;
	else if (keyed && packet->qkey != qp->qkey)
		counters[SWIB_QKEY_DROPS]++;
	else if (qp->engine)
		swib_engine_receive(qp, packet);
	else if (swib_recv_packet(qp, packet, pkey_index) == IB_WC_RNR_RETRY_EXC_ERR)
		counters[SWIB_NO_RECV]++;
	else if (!swib_qp_is_mad(qp))
		counters[SWIB_RX_UD]++;
}

static bool port_has_gid(const struct swib_port *port, const union ib_gid *gid)
{
	union ib_gid own;

	swib_port_gid(port, &own);
	/* Where a GRH is needed, management packets go to this GUID. */
	if (gid->global.interface_id == cpu_to_be64(IB_SA_WELL_KNOWN_GUID) ||
	    (port->alias_guid && gid->global.interface_id == port->alias_guid))
		own.global.interface_id = gid->global.interface_id;
	return gid->global.interface_id == own.global.interface_id &&
	       (gid->global.subnet_prefix == own.global.subnet_prefix ||
		gid->global.subnet_prefix == cpu_to_be64(0xfe80ULL << 48));
}

void swib_ud_receive(struct swib_port *port, const struct swib_packet *packet)
{
	struct swib_adapter *adapter = port->adapter;
	struct swib_qp *qp;

	if (packet->len > ib_mtu_enum_to_int(swib_port_mtu(port))) {
		adapter->counters[SWIB_MTU_DROPS]++;
		return;
	}
	if (is_multicast(packet)) {
		swib_mcast_receive(port, packet);
		return;
	}
	if (packet->has_grh && !port_has_gid(port, &packet->grh.dgid)) {
		adapter->counters[SWIB_GID_DROPS]++;
		return;
	}

	qp = packet->dqpn <= 1 ? port->mad_qp[packet->dqpn] : xa_load(&adapter->qps, packet->dqpn);
	if (qp && qp->port == port && qp->ib.qp_type != IB_QPT_RC)
		swib_ud_receive_on(qp, packet);
	else
		adapter->counters[SWIB_NO_QP]++;
}

void swib_ud_transmit(struct swib_port *from, struct swib_packet *packet)
{
	struct swib_adapter *adapter = from->adapter;
	struct swib_port *to;

	adapter->counters[packet->sqpn <= 1 ? SWIB_TX_MAD : SWIB_TX_UD]++;
	swib_capture(packet);
	if (!packet->sqpn) {
		swib_switch_smp(from, packet);
		return;
	}
	if (packet->sqpn == 1 ? swib_fault_mad(from, packet) :
				swib_fault_lose(adapter, &adapter->faults.lose_ud))
		return;

	if (is_multicast(packet)) {
		if (packet->has_grh && packet->dqpn == SWIB_24_BITS)
			swib_switch_multicast(from, packet);
		else
			swib_violation(adapter, SWIB_BAD_AH);
		return;
	}
	to = packet->dqpn ? swib_switch_route(from, packet->dlid) : NULL;
	if (to) {
		swib_ud_receive(to, packet);
	} else {
		adapter->counters[SWIB_NO_ROUTE]++;
		swib_crowd_receive(packet);
	}
}

unsigned int swib_ud_send(struct swib_qp *qp, struct swib_send *send)
{
	struct swib_packet packet = {
		.pkey = be16_to_cpu(qp->port->pkeys[send->pkey_index]),
		.solicited = send->flags & IB_SEND_SOLICITED,
		.dqpn = send->dqpn,
		.qkey = send->qkey,
		.vec = send->vec,
		.len = send->len,
	};
	struct swib_adapter *adapter = to_adapter(qp->ib.device);
	unsigned int packets = 1;

	if (qp->engine && !swib_engine_may_send(qp, send))
		return 1;
	if (unlikely(adapter->faults.fail_ud_send) && !swib_qp_is_mad(qp) &&
	    swib_fault_lose(adapter, &adapter->faults.fail_ud_send)) {
		swib_send_complete(qp, IB_WC_LOC_QP_OP_ERR);
		return 1;
	}
	swib_packet_address(&packet, qp, &send->av);
	if (send->mss || send->flags & IB_SEND_IP_CSUM)
		packets = swib_offload_send(qp, send, &packet);
	else
		swib_ud_transmit(qp->port, &packet);
	qp->sq_psn = (qp->sq_psn + packets) & SWIB_24_BITS;
	swib_send_complete(qp, IB_WC_SUCCESS);
	return packets;
}
