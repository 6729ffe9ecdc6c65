/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _IPOIB_NEIGH_H
#define _IPOIB_NEIGH_H

#include "wire/cb.h"
#include "core/link.h"

#define IPOIB_MAX_PEERS		4096
#define IPOIB_PEERS_PER_GID	64

/* Another IPoIB interface. The packet paths create peers; only the worker removes them. */
struct ipoib_peer {
	struct ipoib_entry entry;
	struct ipoib_addr addr;
	struct ipoib_link *link;
	struct ipoib_station __rcu *station;	/* the MAC that we gave it */
	struct ipoib_ah __rcu *ah;
	struct ipoib_conn __rcu *established;	/* @conn, while it can carry packets */
	bool introduced;		/* we have seen its hardware address */
	bool cm;			/* it accepts connections */
	bool extended;
	bool sends_datagrams;		/* it has sent us unicast data by UD */
	bool connects;			/* it has opened a connection to us */
	bool routes;			/* it has been a next hop */
	unsigned long heard;
	unsigned long used;		/* to within a second */
	u8 unanswered;			/* times that it was used since it was heard */

	/* Under the link's lock. */
	struct rhash_head lid_hash;
	u64 lid_key;			/* 0 if it is not in that table */
	struct list_head stations;
	struct in6_addr ip;		/* the last that it claimed, or :: */
	struct in6_addr conn_ip;	/* the source of the packet that wants a connection */
	struct sk_buff_head waiting;	/* to be sent */
	struct sk_buff_head held;	/* received while its MAC is in doubt */
	bool want_conn;
	bool stale;			/* the path must be asked for again */
	bool contending;		/* it may be the successor of a peer at its GID */

	/* The worker's. */
	struct ipoib_work work;
	struct ipoib_path_query *query;
	struct sa_path_rec path;
	unsigned long path_time;	/* when it was looked up */
	struct ipoib_backoff path_backoff;
	struct ipoib_conn *conn;
	struct ipoib_backoff conn_backoff;
	unsigned long created;
	unsigned int rounds;		/* of probes to the others at its GID */
};

static inline const u8 *ipoib_peer_mac(const struct ipoib_peer *peer)
{
	return rcu_dereference(peer->station)->mac;
}

static inline struct in6_addr ipoib_peer_ip(struct ipoib_peer *peer)
{
	struct in6_addr ip;

	spin_lock(&peer->link->lock);
	ip = peer->ip;
	spin_unlock(&peer->link->lock);
	return ip;
}

static inline void ipoib_peer_set_ip(struct ipoib_peer *peer, const struct in6_addr *ip)
{
	if (ipv6_addr_any(ip))
		return;
	spin_lock(&peer->link->lock);
	peer->ip = *ip;
	spin_unlock(&peer->link->lock);
}

static inline bool ipoib_peer_is_extended(const struct ipoib_peer *peer)
{
	return READ_ONCE(peer->extended) && ipoib_setting(peer->link->port, extension);
}

static inline void ipoib_peer_heard(struct ipoib_peer *peer)
{
	ipoib_touch(&peer->heard);
	if (READ_ONCE(peer->unanswered))
		WRITE_ONCE(peer->unanswered, 0);
}

int ipoib_peers_init(struct ipoib_link *link);
void ipoib_peers_fini(struct ipoib_link *link);

/* Under RCU, with bottom halves off. */
struct ipoib_peer *ipoib_peer_find_lid(struct ipoib_link *link, u16 lid, u32 qpn);
void ipoib_peer_connected(struct ipoib_link *link, const struct ipoib_addr *addr);
struct ipoib_peer *ipoib_peer_get(struct ipoib_link *link, const struct ipoib_addr *addr);
void ipoib_peer_set_lid(struct ipoib_peer *peer, u16 lid);
void ipoib_peer_set_abilities(struct ipoib_peer *peer, bool cm, bool extended);
void ipoib_peer_want_path(struct ipoib_peer *peer);
void ipoib_peer_doubt_path(struct ipoib_peer *peer);
void ipoib_peer_kick(struct ipoib_peer *peer);
bool ipoib_peer_wait(struct ipoib_peer *peer, struct sk_buff_head *queue, struct sk_buff *skb);

/* The worker's. */
void ipoib_peers_tick(struct ipoib_link *link);
void ipoib_peers_refresh(struct ipoib_link *link);
void ipoib_peers_stop(struct ipoib_link *link);
void ipoib_peers_flush(struct ipoib_link *link);

#endif
