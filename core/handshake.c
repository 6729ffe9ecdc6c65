// SPDX-License-Identifier: GPL-2.0
/* The messages that open and end a connection, and the states that they take its QP through. */
#include "core/handshake.h"

/* Times on the wire are 4.096 us << n. */
#define CM_RESPONSE_TIMEOUT	18	/* 1.1 s */
#define CM_RETRIES		15	/* as stock, since the peer may have a crowd to serve */
#define MAX_ACK_TIMEOUT		16	/* 0.27 s, so a dead peer shows in about 2 s */
#define BONDED_ACK_TIMEOUT	14	/* in 0.5 s, since the peer has another port */
#define SEND_RETRIES		6	/* rxe takes 7 to mean without end */
#define STOCK_SEND_RETRIES	3	/* a switch may hold a packet for 1 s */
#define RNR_RETRIES		7	/* without end; the watchdog bounds it */
#define RNR_TIMER		IB_RNR_TIMER_000_64
#define PSN_MASK		0xffffff

/*
 * Soft-RoCE loses its management QP, and with it every user's connections to come,
 * if it cannot send a message. So ib_cm gets none while the port is down or has
 * lost our address, which the worker may not have heard yet.
 */
static int conn_check_port(const struct ipoib_conn *conn)
{
	const struct ipoib_fabric_ops *ops = conn->link->iface->fabric.ops;

	return !ops->can_send || ops->can_send(&conn->link->local) ? 0 : -ENETDOWN;
}

/*
 * Has ib_cm take it that the peer has been told, so that destroying @id sends
 * nothing. No call does that, and to keep @id until the port is back is no help:
 * ib_cm would go on repeating a request, and an IPv4 GID never returns to its index.
 *
 * ib_cm's own changes may cross this one. Each then leaves a state that it can end.
 */
static void skip_disconnect_message(struct ib_cm_id *id)
{
	enum ib_cm_state state;

	do {
		state = READ_ONCE(id->state);
	} while (state != IB_CM_IDLE && state != IB_CM_TIMEWAIT &&
		 cmpxchg(&id->state, state, IB_CM_DREQ_SENT) != state);
}

static int conn_modify(struct ipoib_conn *conn, enum ib_qp_state state, u32 psn)
{
	struct ib_qp_attr attr = { .qp_state = state };
	int mask, err;

	err = ib_cm_init_qp_attr(conn->id, &attr, &mask);
	if (err)
		return err;

	/* The peer may only send: no RDMA, whatever its REQ asked for. */
	attr.qp_access_flags = 0;
	attr.max_dest_rd_atomic = 0;
	attr.max_rd_atomic = 0;
	attr.min_rnr_timer = RNR_TIMER;
	attr.timeout = min_t(u8, attr.timeout ?: U8_MAX,
			     conn->bonded ? BONDED_ACK_TIMEOUT : MAX_ACK_TIMEOUT);
	if (!conn->outbound)
		attr.rq_psn = psn;

	if (!conn->remote.ours) {
		/* The receiver sets the pause before a retry, and stock's is 655 ms. */
		attr.rnr_retry = 0;
		/* It does not say that it has restarted, so only a timeout tells. */
		attr.retry_cnt = min_t(u8, attr.retry_cnt, STOCK_SEND_RETRIES);
	}
	mask &= ~(IB_QP_ALT_PATH | IB_QP_PATH_MIG_STATE);
	return ib_modify_qp(conn->qp.ib, &attr, mask);
}

static int conn_ready_qp(struct ipoib_conn *conn, u32 psn)
{
	return conn_modify(conn, IB_QPS_INIT, psn) ?:
	       ipoib_rc_start(&conn->qp) ?:
	       conn_modify(conn, IB_QPS_RTR, psn) ?:
	       conn_modify(conn, IB_QPS_RTS, psn);
}

static void conn_write_data(const struct ipoib_conn *conn, void *out)
{
	unsigned int max = ipoib_rc_max_message(conn->qp.port);
	struct ipoib_cm_data data = {
		.qpn = conn->link->local.addr.qpn,
		.max_message = min_t(u32, max, IPOIB_MAX_MTU + IPOIB_ENCAP_LEN),
		.ext_max_message = conn->extended ? max : 0,
		.packet_max_message = conn->offered ? max : 0,
		.abilities = conn->offered ? IPOIB_CM_MORE_GSO : 0,
		.lanes = conn->offered ? ipoib_max_lanes(conn->qp.port) : 0,
		.lane = conn->lane,
		.lmc = conn->link->local.lmc,
	};

	if (conn->bonded)
		data.abilities |= IPOIB_CM_BONDED;
	if (conn->outbound)
		data.ip = conn->ip;
	ipoib_cm_data_write(out, &data);
}

/* Makes the QP and sends the REQ. @handler gets the events that follow. */
int ipoib_handshake_request(struct ipoib_conn *conn, struct sa_path_rec *path,
			    ib_cm_handler handler)
{
	struct ipoib_port *port = conn->qp.port;
	u8 data[IPOIB_CM_DATA_LEN + sizeof(conn->ticket)] = {};
	struct ib_cm_req_param req = {
		.primary_path = path,
		.ppath_sgid_attr = conn->link->local.gid_attr,
		.service_id = cpu_to_be64(IPOIB_SERVICE_ID | conn->peer.qpn),
		.qp_type = IB_QPT_RC,
		.starting_psn = get_random_u32() & PSN_MASK,
		.private_data = data,
		.private_data_len = sizeof(data),
		.remote_cm_response_timeout = CM_RESPONSE_TIMEOUT,
		.local_cm_response_timeout = CM_RESPONSE_TIMEOUT,
		.max_cm_retries = CM_RETRIES,
		.retry_count = SEND_RETRIES,
		.rnr_retry_count = RNR_RETRIES,
		.srq = ipoib_has_srq(port),
	};
	struct ib_cm_id *id;
	int err;

	err = ipoib_rc_create(&conn->qp, true);
	if (err)
		return err;

	id = ib_create_cm_id(port->ibdev, handler, conn);
	if (IS_ERR(id))
		return PTR_ERR(id);
	conn->id = id;

	req.qp_num = conn->qp.ib->qp_num;
	conn_write_data(conn, data);
	if (ipoib_conn_rail(conn))
		memcpy(data + IPOIB_CM_DATA_LEN, &conn->ticket, sizeof(conn->ticket));
	return conn_check_port(conn) ?: ib_send_cm_req(id, &req);
}

/* Makes the QP and sends the REP. */
int ipoib_handshake_reply(struct ipoib_conn *conn)
{
	u8 data[IPOIB_CM_DATA_LEN];
	struct ib_cm_rep_param rep = {
		.starting_psn = get_random_u32() & PSN_MASK,
		.private_data = data,
		.private_data_len = sizeof(data),
		.rnr_retry_count = RNR_RETRIES,
		.srq = ipoib_has_srq(conn->qp.port),
	};
	int err;

	conn->qp.answers = conn->bonded;
	err = ipoib_rc_create(&conn->qp, false) ?: conn_ready_qp(conn, rep.starting_psn);
	if (err)
		return err;

	if (conn->bonded)
		ipoib_sq_open(&conn->qp.sq);
	rep.qp_num = conn->qp.ib->qp_num;
	conn_write_data(conn, data);
	return conn_check_port(conn) ?: ib_send_cm_rep(conn->id, &rep);
}

/* Readies the QP and sends the RTU. */
int ipoib_handshake_confirm(struct ipoib_conn *conn)
{
	u8 data[IPOIB_CM_DATA_LEN];

	conn_write_data(conn, data);
	return conn_ready_qp(conn, 0) ?: conn_check_port(conn) ?:
	       ib_send_cm_rtu(conn->id, data, sizeof(data));
}

/* Sends the REJ, DREQ or DREP that is due, and waits for the handler. */
void ipoib_handshake_end(struct ipoib_conn *conn)
{
	if (!conn->id)
		return;
	if (ipoib_is_soft_roce(conn->qp.port) && conn_check_port(conn))
		skip_disconnect_message(conn->id);
	ib_destroy_cm_id(conn->id);
}
