// SPDX-License-Identifier: GPL-2.0
/* The way to one peer: its path, and the connection that we open on it. */
#include "verbs/ah.h"
#include "ipoib_neigh.h"
#include "core/path.h"

#define PATH_BACKOFF_MIN	(HZ / 10)
#define PATH_BACKOFF_MAX	(4 * HZ)
#define CONN_BACKOFF_MIN	HZ
#define CONN_BACKOFF_MAX	(32 * HZ)

/* A stale path that nobody uses can wait until somebody does. */
#define IN_USE_TIME		(5 * HZ)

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

	if (port->fabric->has_lids) {
		if (peer->conn && sa_path_get_dlid(path) != sa_path_get_dlid(&peer->path))
			ipoib_cm_close(peer->conn);
		if (sa_path_get_dlid(path) != sa_path_get_dlid(&peer->path))
			ipoib_backoff_reset(&peer->conn_backoff);

		ipoib_path_enter();
		ipoib_peer_set_lid(peer, ipoib_link_base_lid(link, rdma_ah_get_dlid(&attr)));
		ipoib_path_exit();
	}

	peer->path = *path;
	WRITE_ONCE(peer->path_time, jiffies);
	WRITE_ONCE(peer->stale, false);
	ipoib_backoff_reset(&peer->path_backoff);
	ipoib_ah_replace(&peer->ah, ah);
	return 0;
}

static void query_end(struct ipoib_peer *peer)
{
	peer->link->port->fabric->end_query(peer->query);
	kfree(peer->query);
	peer->query = NULL;
}

static int query_start(struct ipoib_peer *peer)
{
	struct ipoib_path_query *query;
	int err;

	query = kzalloc(sizeof(*query), GFP_KERNEL);
	if (!query)
		return -ENOMEM;
	query->req = ipoib_link_request(peer->link, &peer->work);
	query->gid = peer->addr.gid;

	err = peer->link->port->fabric->query_path(query);
	if (err)
		kfree(query);
	else
		peer->query = query;
	return err;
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
		ipoib_path_enter();
		ipoib_peer_set_abilities(peer, READ_ONCE(peer->cm), conn->extended);
		ipoib_path_exit();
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

void ipoib_path_converge(struct ipoib_peer *peer)
{
	bool connect = ipoib_setting(peer->link->port, connected) && READ_ONCE(peer->cm);
	int err = 0;

	if (peer->query && ipoib_request_take(&peer->query->req)) {
		err = peer->query->req.status ?: path_apply(peer, &peer->query->path);
		query_end(peer);
	} else if (!peer->query && path_is_wanted(peer)) {
		err = query_start(peer);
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

void ipoib_path_stop(struct ipoib_peer *peer)
{
	if (peer->query)
		query_end(peer);
	if (peer->conn)
		ipoib_cm_close(peer->conn);
	ipoib_ah_replace(&peer->ah, NULL);
	ipoib_backoff_reset(&peer->path_backoff);
	ipoib_backoff_reset(&peer->conn_backoff);
	WRITE_ONCE(peer->want_conn, false);
}
