/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _IPOIB_NEIGH_H
#define _IPOIB_NEIGH_H

#include "core/table.h"
#include "ipoib_cm.h"
#include "verbs/ah.h"

/* How often we check, while we send to a peer, whether anything has come from it. */
#define IPOIB_PEER_CHECK_TIME	(3 * HZ / 4)

/* Values of peer->unanswered. A connection that works keeps it below both. */
#define IPOIB_PEER_SILENT	2
#define IPOIB_PEER_LOST		3

/* A peer that is sent so many bytes in a second gets a connection. */
#define IPOIB_PEER_BUSY		SZ_64K

/* What a peer has shown of itself. */
enum ipoib_ability {
	IPOIB_PEER_HWADDR_KNOWN = BIT(0),	/* we have seen its hardware address */
	IPOIB_PEER_ACCEPTS_CONNS = BIT(1),
	IPOIB_PEER_EXTENDED = BIT(2),		/* it takes Ethernet frames */
	IPOIB_PEER_OURS_CONNECTED = BIT(3),	/* it runs this driver, and connects to its like */
	IPOIB_PEER_OPENS_CONNS = BIT(4),	/* it has opened a connection to us */
	IPOIB_PEER_SENDS_DATAGRAMS = BIT(5),	/* it has sent us unicast data by UD */
};

/* How to ask for a peer's path. */
enum ipoib_ask_by {
	IPOIB_ASK_BY_GID,
	IPOIB_ASK_BY_LID,		/* its packets name another LID than the answer by GID */
	IPOIB_ASK_BY_GID_AGAIN,		/* that LID was not the peer's, so believe the answer */
};

/*
 * Another IPoIB interface. The packet paths create peers; only the worker removes them.
 * With the face's data it fits 512 bytes, and the next size costs twice as much.
 */
struct ipoib_peer {
	struct ipoib_entry entry;
	struct ipoib_addr addr;
	struct ipoib_link *link;
	struct ipoib_ah __rcu *ah;
	struct ipoib_conn __rcu *established;	/* @conn, while it can carry packets */
	unsigned long heard;
	unsigned long used;		/* to within a second */
	struct ipoib_waitq waiting;	/* for a path or a connection */
	struct ipoib_rate load;		/* bytes by datagram that a connection could take */
	u8 abilities;			/* enum ipoib_ability; only ipoib_peer_change() sets it */
	bool routes;			/* it has been a next hop, so it is kept longer */
	bool stale;			/* the path must be asked for again */
	u8 unanswered;			/* checks since anything came from it */
	bool overheard;			/* we know it only from its multicast */
	u8 packets;			/* counts the first few of a conversation */
	bool bulk_datagrams;		/* it has lately been sent large packets that are not TCP */
	u8 ask_by;			/* the worker's: enum ipoib_ask_by */

	/* Under the link's lock. */
	bool want_conn;
	bool needs_conn;		/* however little it is sent */
	bool restarted;			/* since @conn was established */
	struct list_head due;		/* for the worker to look at, now or at a retry */
	struct ipoib_entry overheard_entry;
	struct rhlist_head gid_hash;
	struct rhash_head lid_hash;
	u64 lid_key;			/* 0 if it is not in that table */
	struct in6_addr conn_ip;	/* the source of the packet that wants a connection */

	/* The worker's. */
	struct ipoib_path_query *query;
	struct sa_path_rec path;
	unsigned long path_time;	/* when it was looked up */
	struct ipoib_backoff path_backoff;
	struct ipoib_conn *conn;
	struct ipoib_backoff conn_backoff;

	unsigned long face_data[];
};

void ipoib_peer_change(struct ipoib_peer *peer, u8 mask, u8 abilities);

static inline bool ipoib_peer_has(const struct ipoib_peer *peer, enum ipoib_ability ability)
{
	return READ_ONCE(peer->abilities) & ability;
}

/* Gives the bits in @mask the values in @abilities. It takes the link's lock if that is news. */
static inline void ipoib_peer_update(struct ipoib_peer *peer, u8 mask, u8 abilities)
{
	if (unlikely((READ_ONCE(peer->abilities) & mask) != abilities))
		ipoib_peer_change(peer, mask, abilities);
}

static inline void ipoib_peer_note(struct ipoib_peer *peer, enum ipoib_ability ability)
{
	ipoib_peer_update(peer, ability, ability);
}

static inline void ipoib_peer_set_abilities(struct ipoib_peer *peer, bool accepts_conns,
					    bool extended)
{
	ipoib_peer_update(peer, IPOIB_PEER_ACCEPTS_CONNS | IPOIB_PEER_EXTENDED,
			  (accepts_conns ? IPOIB_PEER_ACCEPTS_CONNS : 0) |
			  (extended ? IPOIB_PEER_EXTENDED : 0));
}

/* Whether frames for it take the switch, and not the gateway. */
static inline bool ipoib_peer_is_extended(const struct ipoib_peer *peer)
{
	return ipoib_peer_has(peer, IPOIB_PEER_EXTENDED) && ipoib_link_is_extended(peer->link);
}

static inline bool ipoib_peer_may_connect(const struct ipoib_peer *peer)
{
	if (!ipoib_peer_has(peer, IPOIB_PEER_ACCEPTS_CONNS))
		return false;
	if (ipoib_peer_has(peer, IPOIB_PEER_OURS_CONNECTED))
		return ipoib_link_connects_to_ours(peer->link);
	return ipoib_setting(peer->link->iface, connected);
}

/*
 * Stock accepts connections in datagram mode too, but receives datagrams more
 * cheaply. It shows that mode by opening no connection of its own.
 */
static inline bool ipoib_peer_prefers_datagrams(const struct ipoib_peer *peer)
{
	u8 signs = IPOIB_PEER_SENDS_DATAGRAMS | IPOIB_PEER_OPENS_CONNS | IPOIB_PEER_OURS_CONNECTED;

	return (READ_ONCE(peer->abilities) & signs) == IPOIB_PEER_SENDS_DATAGRAMS &&
	       ipoib_mtu_fits_datagram(peer->link);
}

static inline void ipoib_peer_heard(struct ipoib_peer *peer)
{
	ipoib_touch(&peer->heard);
	if (READ_ONCE(peer->unanswered))
		WRITE_ONCE(peer->unanswered, 0);
}

static inline void ipoib_peer_kick_locked(struct ipoib_peer *peer)
{
	lockdep_assert_held(&peer->link->lock);

	if (peer->entry.gone)
		return;
	/* With peers that are due, the work is queued or running already. */
	if (list_empty(&peer->link->due_peers))
		ipoib_work_now(&peer->link->peer_work);
	list_move_tail(&peer->due, &peer->link->due_peers);
}

/* Has the worker look at its path, its connection and its waiting packets. */
static inline void ipoib_peer_kick(struct ipoib_peer *peer)
{
	spin_lock_bh(&peer->link->lock);
	ipoib_peer_kick_locked(peer);
	spin_unlock_bh(&peer->link->lock);
}

/* Has the path looked up again, in case it has changed. The old one is used until the answer. */
static inline void ipoib_peer_doubt_path(struct ipoib_peer *peer)
{
	if (!rcu_access_pointer(peer->ah) || READ_ONCE(peer->stale) ||
	    !ipoib_older(&peer->path_time, HZ))
		return;
	WRITE_ONCE(peer->stale, true);
	ipoib_peer_kick(peer);
}

/* Under RCU, with bottom halves off. */
struct ipoib_peer *ipoib_peer_find_lid(struct ipoib_link *link, u16 lid, u32 qpn);
struct ipoib_peer *ipoib_peer_get(struct ipoib_link *link, const struct ipoib_addr *addr);
struct ipoib_peer *ipoib_peer_overhear(struct ipoib_link *link, const struct ipoib_addr *addr);
struct ipoib_peer *ipoib_peer_next_at(struct ipoib_link *link, const union ib_gid *gid,
				      struct ipoib_peer *previous);
void ipoib_peer_promote(struct ipoib_peer *peer);
void ipoib_peer_set_lid(struct ipoib_peer *peer, u16 lid);
void ipoib_peer_restarted(struct ipoib_peer *peer);
void ipoib_peer_want_path(struct ipoib_peer *peer);

/* Under RCU. */
struct ipoib_peer *ipoib_peer_find(struct ipoib_link *link, const struct ipoib_addr *addr);

/* Under RCU, or in the worker. */
struct ipoib_peer *ipoib_peer_next(struct ipoib_link *link, unsigned long *cursor);
unsigned int ipoib_peers_count(const struct ipoib_link *link);

/* The worker's. */
void ipoib_peer_destroy(struct ipoib_peer *peer);
void ipoib_peer_conn_accepted(struct ipoib_conn *conn);
struct ipoib_peers *ipoib_peers_create(struct ipoib_link *link);
void ipoib_peers_destroy(struct ipoib_link *link);
void ipoib_peers_tick(struct ipoib_link *link);
void ipoib_peers_refresh(struct ipoib_link *link);
void ipoib_peers_stop(struct ipoib_link *link);
void ipoib_peers_flush(struct ipoib_link *link);

#endif
