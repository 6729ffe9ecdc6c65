// SPDX-License-Identifier: GPL-2.0
/* Peers: their table, and for each its path and the connection that we open on it. */
#include "core/send.h"
#include "core/wait.h"
#include "ipoib_neigh.h"
#include "verbs/ah.h"

#define MAX_PEERS		4096

#define PATH_BACKOFF_MIN	(HZ / 10)
#define PATH_BACKOFF_MAX	(4 * HZ)
#define CONN_BACKOFF_MIN	HZ
#define CONN_BACKOFF_MAX	(32 * HZ)

/* A stale path that nobody uses can wait until somebody does. */
#define IN_USE_TIME		(5 * HZ)

/* A packet for a router does not say how to find it again. */
#define ROUTER_AGEING		(24UL * 60 * 60 * HZ)

struct ipoib_peers {
	struct ipoib_table table;
	struct rhashtable by_lid;
};

static const struct rhashtable_params by_addr =
	IPOIB_TABLE_PARAMS(struct ipoib_peer, addr, IPOIB_ADDR_KEY_LEN);

static const struct rhashtable_params by_lid = {
	.head_offset = offsetof(struct ipoib_peer, lid_hash),
	.key_offset = offsetof(struct ipoib_peer, lid_key),
	.key_len = sizeof(u64),
	.automatic_shrinking = true,
};

static u64 lid_key(u16 lid, u32 qpn)
{
	return lid ? (u64)lid << 32 | qpn : 0;
}

struct ipoib_peer *ipoib_peer_find_lid(struct ipoib_link *link, u16 lid, u32 qpn)
{
	u64 key = lid_key(lid, qpn);

	return rhashtable_lookup(&link->peers->by_lid, &key, by_lid);
}

static void forget_lid(struct ipoib_peer *peer)
{
	if (peer->lid_key)
		rhashtable_remove_fast(&peer->link->peers->by_lid, &peer->lid_hash, by_lid);
	WRITE_ONCE(peer->lid_key, 0);
}

static void kick_locked(struct ipoib_peer *peer)
{
	lockdep_assert_held(&peer->link->lock);

	if (!peer->entry.gone)
		ipoib_work_now(&peer->work);
}

/* Has the path looked up although no packet needs it. */
void ipoib_peer_want_path(struct ipoib_peer *peer)
{
	WRITE_ONCE(peer->used, jiffies);
	if (!rcu_access_pointer(peer->ah))
		WRITE_ONCE(peer->stale, true);
	ipoib_peer_kick(peer);
}

/* The subnet manager has moved it, so the path that we have leads elsewhere. */
static void lose_lid(struct ipoib_peer *peer)
{
	if (!peer || !peer->lid_key)
		return;
	forget_lid(peer);
	WRITE_ONCE(peer->stale, true);
	ipoib_backoff_reset(&peer->path_backoff);
}

/* Datagrams without a GRH from this base LID and the peer's QPN are the peer's. */
void ipoib_peer_set_lid(struct ipoib_peer *peer, u16 lid)
{
	u64 key = lid_key(lid, peer->addr.qpn);
	struct ipoib_link *link = peer->link;

	if (!key || key == READ_ONCE(peer->lid_key))
		return;

	spin_lock(&link->lock);
	if (!peer->entry.gone) {
		if (peer->lid_key)
			kick_locked(peer);
		lose_lid(peer);
		/* No query for the LID's old owner yet: the two could evict each other for ever. */
		lose_lid(ipoib_peer_find_lid(link, lid, peer->addr.qpn));
		WRITE_ONCE(peer->lid_key, key);
		if (rhashtable_insert_fast(&link->peers->by_lid, &peer->lid_hash, by_lid))
			WRITE_ONCE(peer->lid_key, 0);
	}
	spin_unlock(&link->lock);
}

static void notify(struct ipoib_peer *peer, enum ipoib_event event)
{
	rcu_read_lock();
	peer->link->iface->notify(peer->link, IPOIB_CMD_PEER_GET, event, peer);
	rcu_read_unlock();
}

void ipoib_peer_set_abilities(struct ipoib_peer *peer, bool cm, bool extended)
{
	if (extended && !READ_ONCE(peer->link->extension_heard))
		WRITE_ONCE(peer->link->extension_heard, true);
	if (cm == READ_ONCE(peer->cm) && extended == READ_ONCE(peer->extended))
		return;

	spin_lock(&peer->link->lock);
	WRITE_ONCE(peer->cm, cm);
	WRITE_ONCE(peer->extended, extended);
	ipoib_backoff_reset(&peer->conn_backoff);
	if (!peer->entry.gone)
		notify(peer, IPOIB_EVENT_CHANGE);
	kick_locked(peer);
	spin_unlock(&peer->link->lock);
}

static void path_failed(struct ipoib_peer *peer, int err)
{
	struct ipoib_port *port = peer->link->port;

	ipoib_count(port, path_failures);
	ipoib_backoff_fail(&peer->path_backoff, PATH_BACKOFF_MIN, PATH_BACKOFF_MAX);
	WRITE_ONCE(peer->stale, true);

	/* Once for each outage, when it has lasted a while. */
	if (peer->path_backoff.delay == 8 * PATH_BACKOFF_MIN && net_ratelimit())
		netdev_warn(port->dev, "no path to %pI6c: %pe\n", peer->addr.gid.raw, ERR_PTR(err));
}

static int path_apply(struct ipoib_peer *peer, struct sa_path_rec *path)
{
	struct ipoib_link *link = peer->link;
	struct ipoib_port *port = link->port;
	struct rdma_ah_attr attr;
	struct ipoib_ah *ah;
	int err;

	err = ib_init_ah_attr_from_path(port->ibdev, port->num, path, &attr, link->local.gid_attr);
	if (err)
		return err;
	ah = ipoib_ah_create(port, &attr);
	rdma_destroy_ah_attr(&attr);
	if (IS_ERR(ah))
		return PTR_ERR(ah);

	/* It has moved, so a connection leads elsewhere, and a new one may well work. */
	if (sa_path_get_dlid(path) != sa_path_get_dlid(&peer->path)) {
		if (peer->conn)
			ipoib_cm_close(peer->conn);
		ipoib_backoff_reset(&peer->conn_backoff);
	}

	ipoib_datapath_enter();
	ipoib_peer_set_lid(peer, ipoib_base_lid(&link->local, rdma_ah_get_dlid(&attr)));
	ipoib_datapath_exit();

	peer->path = *path;
	WRITE_ONCE(peer->path_time, jiffies);
	WRITE_ONCE(peer->stale, false);
	ipoib_backoff_reset(&peer->path_backoff);
	ipoib_ah_replace(&peer->ah, ah);
	return 0;
}

static bool path_is_wanted(const struct ipoib_peer *peer)
{
	if (!ipoib_backoff_over(&peer->path_backoff))
		return false;
	if (!skb_queue_empty_lockless(&peer->waiting) && !rcu_access_pointer(peer->ah))
		return true;
	return READ_ONCE(peer->stale) && !ipoib_older(&peer->used, IN_USE_TIME);
}

static void conn_changed(struct ipoib_conn *conn)
{
	struct ipoib_peer *peer = conn->owner;

	WRITE_ONCE(peer->want_conn, false);
	if (conn->state == IPOIB_CONN_ESTABLISHED) {
		ipoib_backoff_reset(&peer->conn_backoff);
		rcu_assign_pointer(peer->established, conn);

		/* Its REP is the latest word on what it speaks. */
		ipoib_datapath_enter();
		ipoib_peer_set_abilities(peer, READ_ONCE(peer->cm), conn->extended);
		ipoib_datapath_exit();
	} else {
		RCU_INIT_POINTER(peer->established, NULL);
		peer->conn = NULL;
		if (conn->broken) {
			ipoib_backoff_fail(&peer->conn_backoff, CONN_BACKOFF_MIN, CONN_BACKOFF_MAX);
			WRITE_ONCE(peer->stale, true);
		}
	}
	ipoib_peer_kick(peer);
}

static void conn_open(struct ipoib_peer *peer)
{
	struct in6_addr ip;

	spin_lock_bh(&peer->link->lock);
	ip = peer->conn_ip;
	spin_unlock_bh(&peer->link->lock);

	peer->conn = ipoib_cm_connect(peer->link, &peer->addr, &peer->path, &ip);
	if (peer->conn) {
		peer->conn->changed = conn_changed;
		peer->conn->owner = peer;
	} else {
		ipoib_backoff_fail(&peer->conn_backoff, CONN_BACKOFF_MIN, CONN_BACKOFF_MAX);
		WRITE_ONCE(peer->want_conn, false);
	}
}

/* Another driver may have taken the peer's place since it was negotiated. */
static bool conn_is_outdated(const struct ipoib_peer *peer)
{
	return rcu_access_pointer(peer->established) &&
	       peer->conn->extended != ipoib_peer_is_extended(peer);
}

static void path_converge(struct ipoib_peer *peer)
{
	bool connect = ipoib_setting(peer->link->iface, connected) && READ_ONCE(peer->cm);
	struct ipoib_path_query *query;
	int err = 0;

	if (peer->query && ipoib_request_take(&peer->query->req)) {
		err = peer->query->req.status ?: path_apply(peer, &peer->query->path);
		ipoib_query_end(&peer->query);
	} else if (!peer->query && path_is_wanted(peer)) {
		query = ipoib_query_start(ipoib_link_request(peer->link, &peer->work),
					  &peer->addr.gid, 0);
		err = PTR_ERR_OR_ZERO(query);
		peer->query = err ? NULL : query;
	}
	if (err)
		path_failed(peer, err);

	if (!connect || conn_is_outdated(peer)) {
		WRITE_ONCE(peer->want_conn, false);
		if (peer->conn)
			ipoib_cm_close(peer->conn);
	} else if (READ_ONCE(peer->want_conn) && !peer->conn && rcu_access_pointer(peer->ah)) {
		conn_open(peer);
	}
}

static void path_stop(struct ipoib_peer *peer)
{
	ipoib_query_end(&peer->query);
	if (peer->conn)
		ipoib_cm_close(peer->conn);
	ipoib_ah_replace(&peer->ah, NULL);
	ipoib_backoff_reset(&peer->path_backoff);
	ipoib_backoff_reset(&peer->conn_backoff);
	WRITE_ONCE(peer->want_conn, false);
}

static void peer_work(struct ipoib_work *work)
{
	struct ipoib_peer *peer = container_of(work, struct ipoib_peer, work);

	if (!ipoib_link_is_up(peer->link))
		return;
	path_converge(peer);

	/* Armed first, so that packets that must wait again do not run us at once. */
	if (!skb_queue_empty_lockless(&peer->waiting))
		ipoib_work_after(&peer->work, IPOIB_WAIT_POLL);
	ipoib_wait_replay(peer->link, &peer->waiting, ipoib_send_again_to_peer, peer);
}

static struct ipoib_peer *peer_create(struct ipoib_link *link, const struct ipoib_addr *addr)
{
	const struct ipoib_face *face = link->iface->face;
	struct ipoib_peer *peer;

	if (link->peers->table.count >= MAX_PEERS)
		return NULL;
	peer = kzalloc(sizeof(*peer) + face->peer_size, GFP_ATOMIC | __GFP_NOWARN);
	if (!peer)
		return NULL;

	peer->addr = *addr;
	peer->link = link;
	peer->heard = jiffies;
	peer->used = peer->heard;
	skb_queue_head_init(&peer->waiting);
	ipoib_work_init(&peer->work, link->port->wq, peer_work);

	if (!face->peer_add(peer)) {
		kfree(peer);
		return NULL;
	}
	if (ipoib_table_add(&link->peers->table, &peer->entry)) {
		/* The face has already made it visible. */
		peer->entry.gone = true;
		face->peer_del(peer);
		kfree_rcu(peer, entry.rcu);
		return NULL;
	}
	notify(peer, IPOIB_EVENT_NEW);
	return peer;
}

/* Finds or creates it. Returns NULL at the limit. */
struct ipoib_peer *ipoib_peer_get(struct ipoib_link *link, const struct ipoib_addr *addr)
{
	struct rhashtable *hash = &link->peers->table.hash;
	struct ipoib_peer *peer = rhashtable_lookup(hash, addr, by_addr);

	if (likely(peer))
		return peer;

	spin_lock(&link->lock);
	peer = rhashtable_lookup(hash, addr, by_addr) ?: peer_create(link, addr);
	spin_unlock(&link->lock);
	if (!peer)
		ipoib_count(link->port, peers_refused);
	return peer;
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
		WRITE_ONCE(peer->connects, true);
}

void ipoib_peer_destroy(struct ipoib_peer *peer)
{
	struct ipoib_link *link = peer->link;

	path_stop(peer);

	ipoib_datapath_enter();
	spin_lock(&link->lock);
	notify(peer, IPOIB_EVENT_DEL);

	/* The peer and the face's objects lead to each other, so it is hidden first, freed last. */
	forget_lid(peer);
	ipoib_table_unlink(&link->peers->table, &peer->entry);
	link->iface->face->peer_del(peer);
	spin_unlock(&link->lock);

	/* It is gone, so nobody adds to its queue or its work. */
	ipoib_work_cancel(&peer->work);
	ipoib_wait_purge(link, &peer->waiting, IPOIB_C_tx_drop_no_path);
	ipoib_datapath_exit();
	kfree_rcu(peer, entry.rcu);
}

void ipoib_peers_tick(struct ipoib_link *link)
{
	unsigned long ageing = ipoib_setting(link->iface, ageing) * HZ;
	struct ipoib_peer *peer;
	unsigned long i;

	xa_for_each(&link->peers->table.all, i, peer) {
		/* Any node can pose as routers, but must not keep newcomers out for a day. */
		bool keep = READ_ONCE(peer->routes) && link->peers->table.count < MAX_PEERS / 2;
		unsigned long age = keep ? ROUTER_AGEING : ageing;

		if (ipoib_older(&peer->heard, age) && ipoib_older(&peer->used, ageing))
			ipoib_peer_destroy(peer);
	}
}

/* The subnet manager has changed. Each old path serves until it has given a new one. */
void ipoib_peers_refresh(struct ipoib_link *link)
{
	struct ipoib_peer *peer;
	unsigned long i;

	xa_for_each(&link->peers->table.all, i, peer) {
		WRITE_ONCE(peer->stale, true);
		ipoib_backoff_reset(&peer->path_backoff);
		ipoib_peer_kick(peer);
	}
}

/* The peers stay, since the stack's neighbour tables still name them. */
void ipoib_peers_stop(struct ipoib_link *link)
{
	struct ipoib_peer *peer;
	unsigned long i;

	xa_for_each(&link->peers->table.all, i, peer) {
		path_stop(peer);
		ipoib_wait_purge(link, &peer->waiting, IPOIB_C_tx_drop_link_down);
		spin_lock_bh(&link->lock);
		forget_lid(peer);
		spin_unlock_bh(&link->lock);
		cond_resched();
	}
}

void ipoib_peers_flush(struct ipoib_link *link)
{
	struct ipoib_peer *peer;
	unsigned long i;

	xa_for_each(&link->peers->table.all, i, peer) {
		ipoib_peer_destroy(peer);
		cond_resched();
	}
}

struct ipoib_peers *ipoib_peers_create(void)
{
	struct ipoib_peers *peers = ipoib_table_create(sizeof(*peers), &by_addr);

	if (peers && rhashtable_init(&peers->by_lid, &by_lid)) {
		ipoib_table_destroy(&peers->table);
		return NULL;
	}
	return peers;
}

void ipoib_peers_destroy(struct ipoib_link *link)
{
	if (!link->peers)
		return;
	ipoib_peers_flush(link);
	rhashtable_destroy(&link->peers->by_lid);
	ipoib_table_destroy(&link->peers->table);
}
