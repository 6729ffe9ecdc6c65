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
	struct ipoib_addr peer;

	/*
	 * Whose packets it carries. These are @link and @peer, but for a rail they are the active
	 * ports. An inbound rail holds the device of @home. An outbound one may outlive @home, so
	 * only a sender that has found it among the lanes may follow that pointer.
	 */
	struct ipoib_link *home;
	struct ipoib_addr origin;
	int home_ifindex;

	struct in6_addr ip;		/* what the REQ carried, or :: */
	bool outbound;
	bool offered;			/* we offered the extension for it */
	bool extended;
	bool bonded;			/* both nodes are, so the receiver answers on it */
	u8 lane;			/* its number; 0 for a first connection */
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
	/* Optional, until then: @fences or @rails_named may have news, or our bond has changed. */
	void (*answered)(struct ipoib_conn *conn);
	void *owner;
	bool broken;
	bool congested;			/* the peer had no buffer for a send */
	bool timed_out;			/* a send got no acknowledgment */

	struct ib_cm_id *id;
	struct ipoib_cm_data remote;	/* from the REQ or the REP */
	unsigned long events;		/* that the worker has yet to act on */
	DECLARE_BITMAP(fences, IPOIB_LANE_NUMBERS);	/* that have arrived, by their lanes */
	u8 fence_serials[IPOIB_LANE_NUMBERS];	/* of the latest for each lane */
	struct ipoib_ext_rails *rails_named;	/* the peer's latest, until it is taken */
	u32 rails_hash;			/* of those that we have named; 0 before that */
	struct ipoib_rail_ticket ticket;	/* a rail's */
	bool fence_acked;
	unsigned long opened;
	struct ipoib_work work;
	struct ipoib_entry pooled;
	struct ipoib_entry unconfirmed;
	struct list_head waiting;	/* for its turn to be accepted, or to be flushed */
	struct hlist_node by_peer;
	u64 bytes_at_tick;
};

static inline unsigned int ipoib_conn_rail(const struct ipoib_conn *conn)
{
	return ipoib_rail_of(conn->lane);
}

static inline unsigned int ipoib_conn_lane(const struct ipoib_conn *conn)
{
	return ipoib_index_of(conn->lane);
}

/* On one rail, with one peer. */
static inline unsigned int ipoib_max_lanes(const struct ipoib_port *port)
{
	return min_t(unsigned int, ipoib_setting(port, queues), IPOIB_MAX_LANES);
}

/* All that a lane takes from its first connection, which another worker may own. */
struct ipoib_lane_request {
	struct ipoib_link *home;
	struct ipoib_addr peer;
	struct ipoib_addr origin;
	struct ipoib_rail_ticket ticket;
	struct in6_addr ip;
	int home_ifindex;
	unsigned int max_message;
	unsigned int first_queue;
	u32 load;
	u8 lane;
	bool extended;
	bool bonded;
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

/* Under RCU, with bottom halves off. */
void ipoib_cm_send_fence(struct ipoib_conn *conn, u8 lane, u8 serial);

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
void ipoib_lane_request_init(struct ipoib_lane_request *request, const struct ipoib_conn *first,
			     u8 lane);
struct ipoib_conn *ipoib_cm_connect_lane(struct ipoib_link *link,
					 const struct ipoib_lane_request *request,
					 struct sa_path_rec *path);
void ipoib_cm_name_rails(struct ipoib_conn *conn);
void ipoib_cm_close(struct ipoib_conn *conn);
void ipoib_cm_fail(struct ipoib_conn *conn);
void ipoib_cm_close_all(struct ipoib_link *link, const struct ipoib_addr *peer);

/* core/upkeep.c; the worker's. */
void ipoib_cm_tick(struct ipoib_link *link);
void ipoib_cm_renegotiate(struct ipoib_link *link);
void ipoib_rails_converge(struct ipoib_link *link, unsigned long events);

#endif
