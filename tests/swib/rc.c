// SPDX-License-Identifier: GPL-2.0
/* Reliable connections. A message arrives whole or not at all, and is answered at once. */
#include "swib.h"

#define RNR_RETRY_FOREVER 7

/* After this long a sender asks again, since the receiver's pace may have changed. */
#define LONGEST_PACE_WAIT (100 * NSEC_PER_MSEC)

static u32 next_psn(const struct swib_packet *packet)
{
	return (packet->psn + (DIV_ROUND_UP(packet->len, packet->rc_mtu) ?: 1)) & SWIB_24_BITS;
}

/* The encoding runs 10, 20, 30, 40, 60, 80, 120 us and so on, with 0 standing for 32. */
static u64 rnr_delay_ns(u8 code)
{
	unsigned int step = code ?: 32;

	if (step == 1)
		return 10 * NSEC_PER_USEC;
	return ((step & 1 ? 30ULL : 20ULL) << (step / 2 - 1)) * NSEC_PER_USEC;
}

enum hrtimer_restart swib_rc_timer(struct hrtimer *timer)
{
	struct swib_qp *qp = container_of(timer, struct swib_qp, timer);
	unsigned long flags;

	spin_lock_irqsave(&swib_lock, flags);
	if (qp->waiting) {
		qp->waiting = false;
		swib_schedule(qp);
	}
	spin_unlock_irqrestore(&swib_lock, flags);
	return HRTIMER_NORESTART;
}

/* Finds the QP that will take @packet and whose answer will reach @qp. */
static struct swib_qp *find_responder(struct swib_qp *qp, const struct swib_packet *packet)
{
	struct swib_port *port = swib_switch_route(qp->port, packet->dlid);
	struct swib_qp *peer;
	u64 *counters;

	if (!port) {
		qp->port->adapter->counters[SWIB_NO_ROUTE]++;
		return NULL;
	}
	counters = port->adapter->counters;
	peer = xa_load(&port->adapter->qps, packet->dqpn);
	if (!peer || peer->ib.qp_type != IB_QPT_RC || !swib_qp_receives(peer) ||
	    peer->port != port || peer->av.dlid != packet->slid || peer->dqpn != packet->sqpn ||
	    peer->rq_psn != packet->psn)
		counters[SWIB_NO_QP]++;
	else if (!swib_pkeys_match(be16_to_cpu(port->pkeys[peer->pkey_index]), packet->pkey))
		counters[SWIB_PKEY_DROPS]++;
	else if (peer->mtu != qp->mtu && packet->len > min(peer->mtu, qp->mtu))
		counters[SWIB_MTU_DROPS]++;
	else
		return peer;
	return NULL;
}

static void wait_for_timeout(struct swib_qp *qp, struct swib_send *send)
{
	qp->port->adapter->counters[SWIB_RC_TIMEOUTS]++;
	/* The last attempt fails only when its own time has run out too. */
	if (qp->timeouts++ == qp->retry_cnt)
		send->status = IB_WC_RETRY_EXC_ERR;
	qp->waiting = true;
	if (qp->timeout)
		hrtimer_start(&qp->timer, 4096ULL << qp->timeout, HRTIMER_MODE_REL);
}

static void wait_for_receiver(struct swib_qp *qp, const struct swib_qp *peer)
{
	u64 delay = rnr_delay_ns(peer->min_rnr_timer);
	u64 *counters = qp->port->adapter->counters;

	peer->port->adapter->counters[SWIB_RNR_NAKS]++;
	if (qp->rnr_retry != RNR_RETRY_FOREVER && qp->rnr_naks++ == qp->rnr_retry) {
		swib_send_complete(qp, IB_WC_RNR_RETRY_EXC_ERR);
		return;
	}
	counters[SWIB_RNR_WAITS]++;
	counters[SWIB_LONGEST_RNR_WAIT] = max(counters[SWIB_LONGEST_RNR_WAIT],
					      div_u64(delay, NSEC_PER_USEC));
	qp->waiting = true;
	hrtimer_start(&qp->timer, delay, HRTIMER_MODE_REL);
}

/* Returns true if a receiver that takes @kbits is not ready at @arrival. @qp then waits. */
static bool wait_for_pace(struct swib_qp *qp, u32 kbits, s64 arrival)
{
	s64 early;

	if (!kbits)
		return false;
	early = qp->taken_at + div_u64(8ULL * NSEC_PER_MSEC * qp->taken_len, kbits) - arrival;
	if (early <= 0)
		return false;
	qp->port->adapter->counters[SWIB_RNR_WAITS]++;
	qp->waiting = true;
	hrtimer_start(&qp->timer, min_t(s64, early, LONGEST_PACE_WAIT), HRTIMER_MODE_REL);
	return true;
}

static bool slow_receiver_takes(struct swib_qp *qp, u32 kbits, u32 len)
{
	s64 now = ktime_get_ns();

	if (wait_for_pace(qp, kbits, now))
		return false;
	qp->taken_at = now;
	qp->taken_len = len;
	return true;
}

/*
 * A receiver refuses a message at its first packet, so the rest never uses the cable.
 * Returns true if it does so with @send, which would be whole at @arrival.
 */
bool swib_rc_refused(struct swib_qp *qp, const struct swib_send *send, s64 arrival)
{
	struct swib_port *port = swib_switch_route(qp->port, qp->av.dlid);
	struct swib_qp *peer = port ? xa_load(&port->adapter->qps, qp->dqpn) : NULL;

	if (swib_crowd_accepts(qp->av.dlid))
		return wait_for_pace(qp, READ_ONCE(swib_crowd_kbits), arrival);
	if (!peer || !swib_qp_receives(peer) || peer->dqpn != qp->ib.qp_num ||
	    send->opcode != IB_WC_SEND)
		return false;
	if (wait_for_pace(qp, READ_ONCE(port->adapter->faults.take_kbits), arrival))
		return true;
	if (peer->rq->next != peer->rq->head)
		return false;
	wait_for_receiver(qp, peer);
	return true;
}

static void send_to_crowd(struct swib_qp *qp, const struct swib_packet *packet)
{
	if (!slow_receiver_takes(qp, READ_ONCE(swib_crowd_kbits), packet->len))
		return;
	swib_crowd_count(packet);
	swib_send_complete(qp, IB_WC_SUCCESS);
}

static void transmit(struct swib_qp *qp, struct swib_send *send)
{
	struct swib_adapter *adapter = qp->port->adapter;
	struct swib_packet packet = {
		.pkey = be16_to_cpu(qp->port->pkeys[qp->pkey_index]),
		.solicited = send->flags & IB_SEND_SOLICITED,
		.dqpn = qp->dqpn,
		.rc_mtu = qp->mtu,
		.invalidate = send->invalidates ? &send->key : NULL,
		.vec = send->vec,
		.len = send->len,
	};
	bool is_send = send->opcode == IB_WC_SEND;
	struct swib_qp *peer = NULL;
	enum ib_wc_status status;
	u32 kbits;

	swib_packet_address(&packet, qp, &qp->av);
	adapter->counters[SWIB_TX_RC]++;
	if (packet.len > adapter->counters[SWIB_LONGEST_RC])
		adapter->counters[SWIB_LONGEST_RC] = packet.len;
	if (is_send)
		swib_capture(&packet);

	if (!swib_fault_lose(adapter, &adapter->faults.lose_rc))
		peer = find_responder(qp, &packet);
	if (!peer) {
		if (swib_crowd_accepts(packet.dlid))
			send_to_crowd(qp, &packet);
		else
			wait_for_timeout(qp, send);
		return;
	}
	kbits = READ_ONCE(peer->port->adapter->faults.take_kbits);
	if (unlikely(kbits) && is_send && !slow_receiver_takes(qp, kbits, packet.len))
		return;
	if (peer->state == IB_QPS_RTR && !peer->established) {
		peer->established = true;
		swib_qp_event(peer, IB_EVENT_COMM_EST);
	}

	status = is_send ? swib_recv_packet(peer, &packet, peer->pkey_index) :
			   swib_mr_access(peer, send);
	if (status == IB_WC_RNR_RETRY_EXC_ERR) {
		wait_for_receiver(qp, peer);
		return;
	}
	peer->port->adapter->counters[SWIB_RX_RC] += !status;
	peer->port->adapter->counters[SWIB_RC_LIDS] |=
		BIT_ULL(packet.dlid & swib_port_path_mask(peer->port) & 63);
	qp->sq_psn = next_psn(&packet);
	peer->rq_psn = qp->sq_psn;
	qp->timeouts = 0;
	qp->rnr_naks = 0;
	swib_send_complete(qp, status);
}

unsigned int swib_rc_send(struct swib_qp *qp, struct swib_send *send)
{
	if (send->opcode == IB_WC_REG_MR)
		swib_send_complete(qp, swib_mr_register(qp, send->key, send->access));
	else if (send->opcode == IB_WC_LOCAL_INV)
		swib_send_complete(qp, swib_mr_invalidate(qp, send->key) ? 0 : IB_WC_MW_BIND_ERR);
	else
		transmit(qp, send);
	return 1;
}
