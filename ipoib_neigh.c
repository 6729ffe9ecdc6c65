// SPDX-License-Identifier: GPL-2.0
/* The table of peers: who is in it, who makes room, and whom the worker must look at. */
#include "core/path.h"
#include "core/send.h"

#define MAX_OVERHEARD		1024
#define NEWCOMER_TIME		HZ
#define EVICTION_BACKLOG	1024	/* peers over the limit, until the worker has run */
#define WORK_BATCH		64

/* A packet that is routed does not name its next hop, so a forgotten router is hard to find. */
#define ROUTER_AGEING		(24UL * 60 * 60 * HZ)
#define MAX_ROUTERS		2048

static unsigned int max_peers = 65536;
module_param(max_peers, ipoib_limit, 0644);
MODULE_PARM_DESC(max_peers, "Peers that a link knows");

struct ipoib_peers {
	struct ipoib_table table;
	struct rhltable by_gid;
	struct ipoib_link *link;

	/* Under the link's lock. */
	struct ipoib_table *overheard;	/* those of @table that have the lower limit */
	struct list_head retry;		/* their path query has failed, and packets wait */

	/* The worker's. */
	unsigned long retried;
	unsigned long age_cursor;
};

/* Every packet needs these two, so they replace rhashtable's generic ones and are inlined. */
static __always_inline u32 addr_hash(const void *addr, u32 len, u32 seed)
{
	return jhash2(addr, IPOIB_ADDR_KEY_LEN / sizeof(u32), seed);
}

static __always_inline int addr_differs(struct rhashtable_compare_arg *arg, const void *peer)
{
	return !ipoib_addr_equal(&((const struct ipoib_peer *)peer)->addr, arg->key);
}

static const struct rhashtable_params by_addr =
	IPOIB_TABLE_PARAMS(struct ipoib_peer, addr, IPOIB_ADDR_KEY_LEN,
			   .hashfn = addr_hash, .obj_cmpfn = addr_differs);

static const struct rhashtable_params by_gid = {
	.head_offset = offsetof(struct ipoib_peer, gid_hash),
	.key_offset = offsetof(struct ipoib_peer, addr.gid),
	.key_len = sizeof(union ib_gid),
	.automatic_shrinking = true,
};

/* The peers at @gid, one for each QPN. @previous is NULL for the first. */
struct ipoib_peer *ipoib_peer_next_at(struct ipoib_link *link, const union ib_gid *gid,
				      struct ipoib_peer *previous)
{
	struct rhlist_head *next = previous ? rcu_dereference(previous->gid_hash.next) :
					      rhltable_lookup(&link->peers->by_gid, gid, by_gid);

	return next ? container_of(next, struct ipoib_peer, gid_hash) : NULL;
}

static void promote_locked(struct ipoib_peer *peer)
{
	if (!peer->overheard || peer->entry.gone)
		return;
	WRITE_ONCE(peer->overheard, false);
	ipoib_table_unlink(peer->link->peers->overheard, &peer->overheard_entry);
}

/* Unicast has passed between it and us, so it no longer counts as overheard. */
void ipoib_peer_promote(struct ipoib_peer *peer)
{
	spin_lock_bh(&peer->link->lock);
	promote_locked(peer);
	spin_unlock_bh(&peer->link->lock);
}

static bool is_spoken_to(const struct ipoib_peer *peer)
{
	return rcu_access_pointer(peer->ah) || READ_ONCE(peer->stale) ||
	       ipoib_waitq_len(&peer->waiting);
}

static void peer_converge(struct ipoib_peer *peer)
{
	struct ipoib_link *link = peer->link;

	ipoib_path_converge(peer);

	if (rcu_access_pointer(peer->ah)) {
		ipoib_waitq_resume(&peer->waiting);
	} else if (ipoib_waitq_len(&peer->waiting) && !peer->query) {
		spin_lock_bh(&link->lock);
		if (list_empty(&peer->due))
			list_add_tail(&peer->due, &link->peers->retry);
		spin_unlock_bh(&link->lock);
	}
}

static struct ipoib_peer *take_due(struct ipoib_link *link)
{
	struct ipoib_peer *peer;

	spin_lock_bh(&link->lock);
	peer = list_first_entry_or_null(&link->due_peers, struct ipoib_peer, due);
	if (peer) {
		list_del_init(&peer->due);
		if (is_spoken_to(peer))
			promote_locked(peer);
	}
	spin_unlock_bh(&link->lock);
	return peer;
}

/* The last is evicted first. */
enum { RANK_IN_USE, RANK_ROUTER, RANK_NEW, RANK_IDLE };

static u64 peer_score(const void *object, void *context)
{
	const struct ipoib_peer *peer = object;
	bool lately = !ipoib_older(&peer->used, IPOIB_PEER_IN_USE);
	u32 rank = RANK_IDLE;

	if (peer->overheard)
		return 0;

	if (lately && is_spoken_to(peer))
		rank = RANK_IN_USE;
	else if (READ_ONCE(peer->routes))
		rank = RANK_ROUTER;
	else if (lately || !ipoib_older(&peer->heard, IPOIB_PEER_IN_USE))
		rank = RANK_NEW;
	return ipoib_score(rank, READ_ONCE(peer->used), rank == RANK_IDLE);
}

static struct ipoib_peer *overheard_peer(const struct ipoib_entry *entry)
{
	return entry ? container_of(entry, struct ipoib_peer, overheard_entry) : NULL;
}

static u64 overheard_score(const void *entry, void *context)
{
	return ipoib_score(0, READ_ONCE(overheard_peer(entry)->used), true);
}

static bool is_crowded(const struct ipoib_peers *peers)
{
	return peers->table.count > READ_ONCE(max_peers) || peers->overheard->count > MAX_OVERHEARD;
}

/* An overheard peer goes first, unless it is so new that we may be about to answer it. */
static struct ipoib_peer *least_useful(struct ipoib_peers *peers)
{
	struct ipoib_peer *peer;

	lockdep_assert_held(&peers->link->lock);

	for (;;) {
		if (!is_crowded(peers))
			return NULL;
		peer = overheard_peer(ipoib_table_victim(peers->overheard, overheard_score, NULL));
		if (!peer || !is_spoken_to(peer))
			break;
		promote_locked(peer);
	}

	if (peer && (ipoib_older(&peer->used, NEWCOMER_TIME) ||
		     peers->overheard->count > min_t(u32, READ_ONCE(max_peers) / 4, MAX_OVERHEARD)))
		return peer;
	return ipoib_table_victim(&peers->table, peer_score, NULL) ?: peer;
}

static bool evict_one(struct ipoib_link *link)
{
	unsigned int limit = READ_ONCE(max_peers);
	struct ipoib_peer *peer;

	spin_lock_bh(&link->lock);
	peer = least_useful(link->peers);
	spin_unlock_bh(&link->lock);
	if (!peer)
		return false;

	if (ipoib_peers_count(link) > limit) {
		ipoib_link_at_limit(link, IPOIB_LIMIT_PEERS, "max_peers", limit);
		ipoib_count(link->port, peers_evicted);
	}
	ipoib_peer_destroy(peer);
	return true;
}

/* A batch at a time, so that the worker's other items get their turn. */
static void peers_work(struct ipoib_work *work)
{
	struct ipoib_link *link = container_of(work, struct ipoib_link, peer_work);
	struct ipoib_peers *peers = link->peers;
	bool up = ipoib_link_is_up(link);
	unsigned int seen, evicted;
	struct ipoib_peer *peer;

	if (!ipoib_recent(&peers->retried, IPOIB_REQUEST_RETRY)) {
		ipoib_stamp(&peers->retried);
		spin_lock_bh(&link->lock);
		list_splice_tail_init(&peers->retry, &link->due_peers);
		spin_unlock_bh(&link->lock);
	}

	for (seen = 0; seen < WORK_BATCH && (peer = take_due(link)); seen++)
		if (up)
			peer_converge(peer);
	for (evicted = 0; evicted < WORK_BATCH && evict_one(link); evicted++)
		;

	if (seen == WORK_BATCH || evicted == WORK_BATCH)
		ipoib_work_now(work);
	else if (!list_empty(&peers->retry))
		ipoib_work_after(work, IPOIB_REQUEST_RETRY);
}

static int peer_insert(struct ipoib_peers *peers, struct ipoib_peer *peer)
{
	int err = rhltable_insert(&peers->by_gid, &peer->gid_hash, by_gid);
	bool was_crowded = is_crowded(peers);

	if (err)
		return err;
	err = ipoib_table_add(&peers->table, &peer->entry);
	if (err) {
		rhltable_remove(&peers->by_gid, &peer->gid_hash, by_gid);
		return err;
	}

	/* Without the memory for this, it counts as any other peer. */
	if (peer->overheard && ipoib_table_add(peers->overheard, &peer->overheard_entry))
		WRITE_ONCE(peer->overheard, false);

	/* The work may be waiting for a retry. Once it runs, it evicts until there is room. */
	if (was_crowded)
		ipoib_work_after(&peers->link->peer_work, 0);
	else if (is_crowded(peers))
		ipoib_work_now(&peers->link->peer_work);
	return 0;
}

static struct ipoib_peer *peer_create(struct ipoib_link *link, const struct ipoib_addr *addr,
				      bool overheard)
{
	const struct ipoib_face *face = link->iface->face;
	struct ipoib_peer *peer;

	/* If the worker falls behind, those that we only overhear are refused first. */
	if (link->peers->table.count >= READ_ONCE(max_peers) + (EVICTION_BACKLOG >> overheard))
		return NULL;
	peer = kzalloc(sizeof(*peer) + face->peer_size, GFP_ATOMIC | __GFP_NOWARN);
	if (!peer)
		return NULL;

	peer->addr = *addr;
	peer->link = link;
	peer->overheard = overheard;
	peer->heard = jiffies;
	peer->used = peer->heard;
	ipoib_waitq_init(&peer->waiting, &link->waits, ipoib_send_resume_peer);
	INIT_LIST_HEAD(&peer->due);

	if (face->peer_add && !face->peer_add(peer)) {
		kfree(peer);
		return NULL;
	}
	if (peer_insert(link->peers, peer)) {
		/* The face has already made it visible. */
		peer->entry.gone = true;
		if (face->peer_del)
			face->peer_del(peer);
		kfree_rcu(peer, entry.rcu);
		return NULL;
	}
	ipoib_peer_notify(peer, IPOIB_EVENT_NEW);
	return peer;
}

struct ipoib_peer *ipoib_peer_find(struct ipoib_link *link, const struct ipoib_addr *addr)
{
	return rhashtable_lookup(&link->peers->table.hash, addr, by_addr);
}

static struct ipoib_peer *peer_get(struct ipoib_link *link, const struct ipoib_addr *addr,
				   bool overheard)
{
	struct ipoib_peer *peer = ipoib_peer_find(link, addr);

	if (likely(peer && (overheard || !READ_ONCE(peer->overheard))))
		return peer;

	spin_lock(&link->lock);
	peer = ipoib_peer_find(link, addr) ?: peer_create(link, addr, overheard);
	if (peer && !overheard)
		promote_locked(peer);
	spin_unlock(&link->lock);
	if (!peer)
		ipoib_count(link->port, peers_refused);
	return peer;
}

/* Finds or creates it. Returns NULL if newcomers outrun the worker that makes room for them. */
struct ipoib_peer *ipoib_peer_get(struct ipoib_link *link, const struct ipoib_addr *addr)
{
	return peer_get(link, addr, false);
}

/* The same for the sender of a multicast. Such peers have a lower limit, until we send to them. */
struct ipoib_peer *ipoib_peer_overhear(struct ipoib_link *link, const struct ipoib_addr *addr)
{
	return peer_get(link, addr, true);
}

struct ipoib_peer *ipoib_peer_next(struct ipoib_link *link, unsigned long *cursor)
{
	return ipoib_table_next(&link->peers->table, cursor);
}

unsigned int ipoib_peers_count(const struct ipoib_link *link)
{
	return READ_ONCE(link->peers->table.count);
}

void ipoib_peer_conn_accepted(struct ipoib_conn *conn)
{
	struct ipoib_peer *peer;

	peer = rhashtable_lookup_fast(&conn->link->peers->table.hash, &conn->peer, by_addr);
	if (peer)
		ipoib_peer_note(peer, IPOIB_PEER_OPENS_CONNS);
}

void ipoib_peer_destroy(struct ipoib_peer *peer)
{
	struct ipoib_link *link = peer->link;

	ipoib_path_stop(peer);

	ipoib_datapath_enter();
	spin_lock(&link->lock);
	ipoib_peer_notify(peer, IPOIB_EVENT_DEL);

	/* The peer and the face's objects lead to each other, so it is hidden first, freed last. */
	ipoib_peer_forget_lid(peer);
	list_del(&peer->due);
	if (peer->overheard)
		ipoib_table_unlink(link->peers->overheard, &peer->overheard_entry);
	rhltable_remove(&link->peers->by_gid, &peer->gid_hash, by_gid);
	ipoib_table_unlink(&link->peers->table, &peer->entry);
	if (link->iface->face->peer_del)
		link->iface->face->peer_del(peer);
	spin_unlock(&link->lock);

	ipoib_waitq_close(&peer->waiting);
	ipoib_waitq_purge(&peer->waiting, IPOIB_C_tx_drop_no_path);
	ipoib_datapath_exit();
	kfree_rcu(peer, entry.rcu);
}

/* A visit may sleep. */
static void walk_peers(struct ipoib_link *link, ipoib_visit_fn *visit, void *context)
{
	ipoib_table_walk(&link->peers->table, NULL, NULL, visit, context);
}

static void age_peer(void *object, void *context)
{
	struct ipoib_peer *peer = object;
	unsigned long ageing = ipoib_setting(peer->link->iface, ageing) * HZ;
	/* Any node can pose as many routers, but must not hold our memory for a day. */
	bool keep = READ_ONCE(peer->routes) && ipoib_peers_count(peer->link) < MAX_ROUTERS;

	if (ipoib_older(&peer->heard, keep ? ROUTER_AGEING : ageing) &&
	    ipoib_older(&peer->used, ageing))
		ipoib_peer_destroy(peer);
}

void ipoib_peers_tick(struct ipoib_link *link)
{
	ipoib_table_walk(&link->peers->table, &link->peers->age_cursor, NULL, age_peer, NULL);

	/* The limit may have been lowered. */
	if (ipoib_peers_count(link) > READ_ONCE(max_peers))
		ipoib_work_after(&link->peer_work, 0);
}

static void refresh_peer(void *peer, void *context)
{
	ipoib_path_refresh(peer);
}

/* The subnet manager has changed. */
void ipoib_peers_refresh(struct ipoib_link *link)
{
	walk_peers(link, refresh_peer, NULL);
}

static void stop_peer(void *object, void *context)
{
	struct ipoib_peer *peer = object;

	ipoib_path_stop(peer);
	ipoib_waitq_purge(&peer->waiting, IPOIB_C_tx_drop_link_down);
	spin_lock_bh(&peer->link->lock);
	ipoib_peer_forget_lid(peer);
	spin_unlock_bh(&peer->link->lock);
}

/* The peers stay, since the stack's neighbour tables still name them. */
void ipoib_peers_stop(struct ipoib_link *link)
{
	walk_peers(link, stop_peer, NULL);
	ipoib_lanes_leave(link);
}

static void flush_peer(void *peer, void *context)
{
	ipoib_peer_destroy(peer);
}

void ipoib_peers_flush(struct ipoib_link *link)
{
	walk_peers(link, flush_peer, NULL);
}

struct ipoib_peers *ipoib_peers_create(struct ipoib_link *link)
{
	struct ipoib_peers *peers = ipoib_table_create(sizeof(*peers), &by_addr);

	if (!peers)
		return NULL;
	peers->overheard = ipoib_table_create(sizeof(*peers->overheard), NULL);
	if (!peers->overheard)
		goto destroy_table;
	if (ipoib_lids_init(&link->peers_by_lid))
		goto destroy_overheard;
	if (rhltable_init(&peers->by_gid, &by_gid))
		goto destroy_lids;

	peers->table.worker_removes = true;
	peers->link = link;
	INIT_LIST_HEAD(&peers->retry);
	INIT_LIST_HEAD(&link->due_peers);
	ipoib_work_init(&link->peer_work, link->port->wq, peers_work);
	return peers;

destroy_lids:
	rhashtable_destroy(&link->peers_by_lid);
destroy_overheard:
	ipoib_table_destroy(peers->overheard);
destroy_table:
	ipoib_table_destroy(&peers->table);
	return NULL;
}

void ipoib_peers_destroy(struct ipoib_link *link)
{
	if (!link->peers)
		return;
	ipoib_peers_flush(link);
	ipoib_work_cancel(&link->peer_work);
	rhltable_destroy(&link->peers->by_gid);
	rhashtable_destroy(&link->peers_by_lid);
	ipoib_table_destroy(link->peers->overheard);
	ipoib_table_destroy(&link->peers->table);
}
