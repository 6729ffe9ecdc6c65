/* SPDX-License-Identifier: GPL-2.0 */
/* Under RCU, with bottom halves off. The face fills in the flags of the control block. */
#ifndef _IPOIB_SEND_H
#define _IPOIB_SEND_H

#include "core/lane.h"
#include "core/mcast.h"
#include "ipoib_neigh.h"

struct ipoib_macs;

void ipoib_send_to_peer(struct ipoib_peer *peer, struct sk_buff *skb,
			const struct ipoib_packet *pkt);
void ipoib_send_to_group(struct ipoib_link *link, struct ipoib_group *group, struct sk_buff *skb,
			 const struct ipoib_packet *pkt);
void ipoib_send_on_conn(struct ipoib_conn *conn, struct sk_buff *skb,
			const struct ipoib_packet *pkt);
unsigned int ipoib_group_mtu(const struct ipoib_link *link, unsigned int extra);
void ipoib_want_connection(struct ipoib_peer *peer, const struct ipoib_packet *pkt);
struct sk_buff *ipoib_too_big_frame(struct ipoib_port *port, struct ratelimit_state *limit,
				    const struct ipoib_macs *macs, const struct sk_buff *skb,
				    const struct ipoib_packet *pkt, unsigned int mtu);

/*
 * The engine carries single datagrams for less than a connection does. So only TCP leaves it,
 * unless the others are sent in bulk, as by a tunnel, or may be too large for a datagram.
 */
static inline bool ipoib_engine_keeps_datagrams(const struct ipoib_peer *peer)
{
	return !READ_ONCE(peer->bulk_datagrams) && ipoib_mtu_fits_datagram(peer->link);
}

/*
 * The handle by which a packet that fits a datagram may go straight to the engine, or NULL if
 * ipoib_send_to_peer() might do anything else.
 */
static inline struct ipoib_ah *ipoib_engine_shortcut(struct ipoib_peer *peer, bool tcp)
{
	if (ipoib_older(&peer->used, IPOIB_PEER_CHECK_TIME) || READ_ONCE(peer->want_conn) ||
	    (rcu_access_pointer(peer->established) && (tcp || !ipoib_engine_keeps_datagrams(peer))))
		return NULL;
	return rcu_dereference(peer->ah);
}

/* The callbacks of a peer's and a group's wait queue. */
void ipoib_send_resume_peer(struct ipoib_waitq *queue, struct sk_buff *skb);
void ipoib_send_resume_group(struct ipoib_waitq *queue, struct sk_buff *skb);

/* The transmit queue of the QP that @skb will likely take: to @peer, or else to a group. */
static inline unsigned int ipoib_send_queue(struct ipoib_link *link, struct ipoib_peer *peer,
					    struct sk_buff *skb)
{
	struct ipoib_conn *conn = peer ? rcu_dereference(peer->established) : NULL;

	if (conn && conn->lanes)
		return ipoib_lane_queue(conn, skb);
	return (conn ? &conn->qp : &link->ud.qp)->queue->index;
}

#endif
