/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _IPOIB_PEER_H
#define _IPOIB_PEER_H

#include "eth/switch/station.h"
#include "ipoib_neigh.h"

/* What this face knows of a peer. Changes are made under the segment's lock. */
struct ipoib_eth_peer {
	struct list_head stations;	/* all that are behind it */
	struct ipoib_share share;
	struct list_head router;	/* among the segment's, once it has been one */
	struct in6_addr ip;		/* the last that it claimed, or :: */
	struct ipoib_station __rcu *station;	/* the MAC that we gave it */
	unsigned long mac_in_use;	/* when guests last had reason to use that, or 0 */
	struct ipoib_qpn_change *qpn_change;	/* while it may be a restarted peer */
	bool gone;

	/* The worker's. */
	unsigned long created;
	struct ipoib_peer *successor;	/* gets its MAC when it is destroyed */
};

static inline struct ipoib_eth_peer *ipoib_eth_peer(const struct ipoib_peer *peer)
{
	return (struct ipoib_eth_peer *)peer->face_data;
}

static inline struct ipoib_segment *ipoib_peer_segment(const struct ipoib_peer *peer)
{
	return ipoib_segment(peer->link);
}

static inline struct ipoib_station *ipoib_peer_station(const struct ipoib_peer *peer)
{
	return rcu_dereference(ipoib_eth_peer(peer)->station);
}

/* If so, the peer may yet take over the MAC of another at its GID. */
static inline bool ipoib_peer_qpn_change_pending(const struct ipoib_peer *peer)
{
	return READ_ONCE(ipoib_eth_peer(peer)->qpn_change);
}

/* Under RCU, with bottom halves off. */
void ipoib_peer_set_ip(struct ipoib_peer *peer, const struct in6_addr *ip);
struct ipoib_peer *ipoib_peer_copy(struct ipoib_link *link, struct ipoib_peer *model);
bool ipoib_peer_hold(struct ipoib_peer *peer, struct sk_buff *skb);

/* For struct ipoib_face. */
bool ipoib_eth_peer_add(struct ipoib_peer *peer);
void ipoib_eth_peer_del(struct ipoib_peer *peer);
void ipoib_eth_peer_used(struct ipoib_peer *peer, const struct ipoib_packet *pkt, u8 unanswered);

/* The worker's. */
void ipoib_qpn_changes_work(struct ipoib_work *work);
void ipoib_qpn_changes_stop(struct ipoib_segment *seg);

#endif
