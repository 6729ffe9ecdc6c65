/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _IPOIB_CM_H
#define _IPOIB_CM_H

#include <rdma/ib_cm.h>

#include "core/link.h"
#include "core/table.h"
#include "wire/ext.h"

/* The wait after a connection has failed doubles between these. */
#define IPOIB_CONN_RETRY_MIN	HZ
#define IPOIB_CONN_RETRY_MAX	(32 * HZ)

/* An RC connection. Only the worker changes its state or frees it; readers use RCU. */
struct ipoib_conn {
	struct ipoib_entry entry;
	struct ipoib_qp qp;
	struct ipoib_link *link;
	struct ipoib_link *home;	/* whose packets it carries: for a rail, the active port's */
	struct ipoib_addr peer;
	struct in6_addr ip;		/* what the REQ carried, or :: */
	bool outbound;
	bool offered;			/* we offered the extension for it */
	bool extended;
	u8 lane;			/* 0: it is the first with its peer, in its direction */
	struct ipoib_lanes *lanes;	/* of a first one that we opened, if it can have any */
	enum ipoib_conn_state state;
	unsigned int max_message;	/* that may be sent on it */
	unsigned int max_packet;	/* the same for the kind PACKET; 0: none may */
	unsigned long used;
	struct ipoib_rate load;		/* bytes that we send on it and on its lanes */
	u64 rx_packets;
	u64 rx_bytes;

	/*
	 * Tells whoever opened it of each new state. CLOSING is the last,
	 * and @broken then says whether it failed.
	 */
	void (*changed)(struct ipoib_conn *conn);
	void *owner;
	bool broken;
	bool congested;			/* the peer had no buffer for a send */
	bool timed_out;			/* a send got no acknowledgment */

	struct ib_cm_id *id;
	struct ipoib_cm_data remote;	/* from the REQ or the REP */
	unsigned long events;		/* that the worker has yet to act on */
	unsigned long fences;		/* lanes whose fences it has yet to answer */
	bool fence_acked;
	unsigned long opened;
	struct ipoib_work work;
	struct ipoib_entry pooled;
	struct ipoib_entry unconfirmed;
	struct list_head waiting;	/* for its turn to be accepted, or to be flushed */
	struct hlist_node by_peer;
	u64 bytes_at_tick;
};

/* The longest packet that fits one message. */
static inline unsigned int ipoib_conn_mtu(const struct ipoib_conn *conn)
{
	unsigned int overhead = IPOIB_ENCAP_LEN + (conn->extended ? IPOIB_EXT_OVERHEAD : 0);

	return min_t(unsigned int, READ_ONCE(conn->max_message) - overhead, IPOIB_MAX_MTU);
}

static inline bool ipoib_conn_offers_frames(const struct ipoib_conn *conn)
{
	return conn->offered && ipoib_link_is_extended(conn->link);
}

/* Under RCU. */
struct ipoib_conn *ipoib_conn_next(struct ipoib_link *link, unsigned long *cursor);
unsigned int ipoib_conns_count(const struct ipoib_link *link);

/* The worker's. @accepted is told of each inbound connection that is established. */
struct ipoib_conns *ipoib_conns_create(struct ipoib_port *port,
				       void (*accepted)(struct ipoib_conn *conn));
void ipoib_conns_destroy(struct ipoib_conns *conns);
void ipoib_conns_walk(struct ipoib_conns *conns, ipoib_visit_fn *visit);
int ipoib_cm_start(struct ipoib_link *link);
void ipoib_cm_pause(struct ipoib_link *link);
void ipoib_cm_stop(struct ipoib_link *link);
struct ipoib_conn *ipoib_cm_connect(struct ipoib_link *link, const struct ipoib_addr *peer,
				    struct sa_path_rec *path, const struct in6_addr *ip,
				    u32 load);
struct ipoib_conn *ipoib_cm_connect_lane(struct ipoib_conn *first, u8 lane,
					 struct sa_path_rec *path);
void ipoib_cm_close(struct ipoib_conn *conn);
void ipoib_cm_fail(struct ipoib_conn *conn);
void ipoib_cm_close_all(struct ipoib_link *link, const struct ipoib_addr *peer);

/* core/upkeep.c; the worker's. */
void ipoib_cm_tick(struct ipoib_link *link);
void ipoib_cm_renegotiate(struct ipoib_link *link);

#endif
