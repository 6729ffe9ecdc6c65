// SPDX-License-Identifier: GPL-2.0
/* How many connections a link may have, and which one makes room for a newcomer. */
#include <linux/hashtable.h>
#include <linux/jhash.h>

#include "core/pool.h"

#define MAX_CONNS_NO_SRQ	64U	/* each way */
#define MAX_UNCONFIRMED		512
#define SPARE_CONNS		16

/* Beyond a limit: requests that the worker has yet to see, and connections that drain. */
#define MIN_BACKLOG		16U
#define MAX_BACKLOG		512U
/* The most such requests, however much room there is. More could not be answered in time. */
#define MAX_IN_TRANSIT		2048U

/* A standard peer opens one for each form of our hardware address that it knows. */
#define INBOUND_PER_PEER	2

static unsigned int max_connections = 512;
module_param(max_connections, ipoib_limit, 0644);
MODULE_PARM_DESC(max_connections, "Connections that a link opens");

static unsigned int max_accepted = 16384;
module_param(max_accepted, ipoib_limit, 0644);
MODULE_PARM_DESC(max_accepted, "Connections that a link accepts");

/* A connection is in a pool from its first step until it closes. */
struct ipoib_pools {
	struct list_head node;		/* in all_pools */
	const struct ib_device *ibdev;
	struct ipoib_table *conns[2];	/* by direction; 1 is outbound */
	struct ipoib_table *unconfirmed;	/* inbound, and without the peer's RTU */
	DECLARE_HASHTABLE(by_peer, 8);
	u32 seed;
};

/* Those of every link, since the links of one adapter share its QPs. */
static LIST_HEAD(all_pools);
static DEFINE_SPINLOCK(all_pools_lock);

static unsigned int pooled(const struct ipoib_pools *pools, bool outbound)
{
	return READ_ONCE(pools->conns[outbound]->count);
}

/*
 * The adapter has other users, so all of our links together leave them half of it. Each
 * direction of a link may still have a few, since stock in connected mode needs them.
 */
static unsigned int adapter_limit(const struct ipoib_pools *pools, bool outbound)
{
	int half = min(pools->ibdev->attrs.max_qp, pools->ibdev->attrs.max_cq) / 2, left = half;
	const struct ipoib_pools *other;

	spin_lock(&all_pools_lock);
	list_for_each_entry(other, &all_pools, node) {
		if (other == pools)
			left -= pooled(pools, !outbound);
		else if (other->ibdev == pools->ibdev)
			left -= pooled(other, false) + pooled(other, true);
	}
	spin_unlock(&all_pools_lock);
	return max(left, clamp(half / 8, 1, SPARE_CONNS));
}

static unsigned int conn_limit(const struct ipoib_link *link, bool outbound)
{
	unsigned int limit = outbound ? READ_ONCE(max_connections) : READ_ONCE(max_accepted);

	limit = min(limit, adapter_limit(link->pools, outbound));
	return ipoib_has_srq(link->port) ? limit : min(limit, MAX_CONNS_NO_SRQ);
}

/* While few are open, a peer need not be busy to get one. */
bool ipoib_conn_is_spare(const struct ipoib_link *link)
{
	return pooled(link->pools, true) < min_t(u32, READ_ONCE(max_connections), SPARE_CONNS);
}

/* Lanes leave half of the places to peers that have no connection at all. */
bool ipoib_pool_has_room_for_lane(const struct ipoib_link *link, bool outbound)
{
	return pooled(link->pools, outbound) < conn_limit(link, outbound) / 2;
}

/* How many may exist, in any state, while @closing of them wait to be freed. */
unsigned int ipoib_pool_ceiling(const struct ipoib_link *link, bool outbound, unsigned int closing)
{
	unsigned int limit = conn_limit(link, outbound), used = pooled(link->pools, outbound);
	/* The limit may have been lowered, and then each newcomer takes an old one's place. */
	unsigned int room = max(limit, used) - used + clamp(limit, MIN_BACKLOG, MAX_BACKLOG);

	return used + min(room, MAX_IN_TRANSIT + closing);
}

static u32 peer_hash(const struct ipoib_pools *pools, const struct ipoib_addr *peer)
{
	return jhash(peer, IPOIB_ADDR_KEY_LEN, pools->seed);
}

static bool is_unconfirmed(const struct ipoib_conn *conn)
{
	return !conn->outbound && conn->state == IPOIB_CONN_CONNECTING;
}

int ipoib_pool_enter(struct ipoib_conn *conn)
{
	struct ipoib_pools *pools = conn->link->pools;
	int err;

	err = ipoib_table_add(pools->conns[conn->outbound], &conn->pooled);
	if (err)
		return err;
	err = conn->outbound ? 0 : ipoib_table_add(pools->unconfirmed, &conn->unconfirmed);
	if (err)
		ipoib_table_unlink(pools->conns[false], &conn->pooled);
	else
		hash_add(pools->by_peer, &conn->by_peer, peer_hash(pools, &conn->peer));
	return err;
}

/* Before its state changes to @state. */
void ipoib_pool_update(struct ipoib_conn *conn, enum ipoib_conn_state state)
{
	struct ipoib_pools *pools = conn->link->pools;

	if (!hash_hashed(&conn->by_peer))
		return;
	if (is_unconfirmed(conn))
		ipoib_table_unlink(pools->unconfirmed, &conn->unconfirmed);
	if (state == IPOIB_CONN_CLOSING) {
		hash_del(&conn->by_peer);
		ipoib_table_unlink(pools->conns[conn->outbound], &conn->pooled);
	}
}

/* Any that is with @peer. */
struct ipoib_conn *ipoib_pool_find(struct ipoib_link *link, const struct ipoib_addr *peer)
{
	struct ipoib_conn *conn;

	hash_for_each_possible(link->pools->by_peer, conn, by_peer, peer_hash(link->pools, peer))
		if (ipoib_addr_equal(&conn->peer, peer))
			return conn;
	return NULL;
}

/* The newest with @peer that has this direction and lane. */
struct ipoib_conn *ipoib_pool_lane(struct ipoib_link *link, const struct ipoib_addr *peer,
				   bool outbound, u8 lane)
{
	struct ipoib_conn *conn;

	hash_for_each_possible(link->pools->by_peer, conn, by_peer, peer_hash(link->pools, peer))
		if (conn->outbound == outbound && conn->lane == lane &&
		    ipoib_addr_equal(&conn->peer, peer))
			return conn;
	return NULL;
}

/* Every second, for one that we send on. A first connection takes its lanes along when evicted. */
void ipoib_pool_weigh(struct ipoib_conn *conn)
{
	u64 total = READ_ONCE(conn->qp.sq.bytes), bytes = total - conn->bytes_at_tick;
	struct ipoib_conn *first = NULL;

	conn->bytes_at_tick = total;
	ipoib_rate_add(&conn->load, bytes);
	if (conn->lane && !ipoib_conn_rail(conn))
		first = ipoib_pool_lane(conn->link, &conn->peer, true, 0);
	if (first)
		ipoib_rate_add(&first->load, bytes);
}

/* If the peer that asks for @conn has too many, the idlest of them, which it has forgotten. */
struct ipoib_conn *ipoib_pool_superseded(const struct ipoib_conn *conn)
{
	struct ipoib_pools *pools = conn->link->pools;
	struct ipoib_conn *other, *oldest = NULL;
	unsigned int n = 0;

	hash_for_each_possible(pools->by_peer, other, by_peer, peer_hash(pools, &conn->peer)) {
		if (other->outbound || other->lane || !ipoib_addr_equal(&other->peer, &conn->peer))
			continue;
		if (!oldest || time_before(READ_ONCE(other->used), READ_ONCE(oldest->used)))
			oldest = other;
		n++;
	}
	return n >= INBOUND_PER_PEER ? oldest : NULL;
}

/* The connection that carries the least is evicted first. Inbound ones all count as empty. */
static u64 conn_score(const void *entry, void *context)
{
	const struct ipoib_conn *conn = container_of(entry, struct ipoib_conn, pooled);
	u32 load = ipoib_rate_read(&conn->load);

	if (is_unconfirmed(conn))
		return 0;
	return ipoib_score(U32_MAX - load, READ_ONCE(conn->used),
			   !load && ipoib_older(&conn->used, IPOIB_IN_USE_TIME));
}

static struct ipoib_conn *least_useful(struct ipoib_pools *pools, bool outbound)
{
	struct ipoib_entry *entry = ipoib_table_victim(pools->conns[outbound], conn_score, NULL);

	return entry ? container_of(entry, struct ipoib_conn, pooled) : NULL;
}

static u64 unconfirmed_score(const void *entry, void *context)
{
	const struct ipoib_conn *conn = container_of(entry, struct ipoib_conn, unconfirmed);

	return ipoib_score(0, READ_ONCE(conn->used), false);
}

static struct ipoib_conn *oldest_unconfirmed(struct ipoib_pools *pools)
{
	struct ipoib_entry *entry = ipoib_table_victim(pools->unconfirmed, unconfirmed_score, NULL);

	return entry ? container_of(entry, struct ipoib_conn, unconfirmed) : NULL;
}

/* Stock never falls back to datagrams, so it always gets a place. Our own nodes can wait. */
struct ipoib_conn *ipoib_pool_victim_in(const struct ipoib_conn *conn)
{
	unsigned int limit = conn_limit(conn->link, false);
	struct ipoib_pools *pools = conn->link->pools;
	unsigned int unconfirmed = pools->unconfirmed->count;
	struct ipoib_conn *victim;

	if (pooled(pools, false) < limit && unconfirmed < MAX_UNCONFIRMED)
		return NULL;

	victim = oldest_unconfirmed(pools);
	if (pooled(pools, false) < limit) {
		/* Under load, the oldest one's RTU may wait for the worker behind this request. */
		if (READ_ONCE(victim->events))
			return NULL;
	} else {
		ipoib_link_at_limit(conn->link, IPOIB_LIMIT_ACCEPTED, "max_accepted", limit);

		/* Requests that nobody confirms must not drive out those who work. */
		if (!victim || (unconfirmed <= limit / 4 && unconfirmed < MAX_UNCONFIRMED &&
				!ipoib_older(&victim->used, IPOIB_IN_USE_TIME)))
			victim = least_useful(pools, false) ?: victim;
	}
	if (conn->remote.ours && !ipoib_older(&victim->used, IPOIB_IN_USE_TIME))
		return ERR_PTR(-EBUSY);
	return victim;
}

/* For a peer that is sent @load bytes a second. The margin keeps equals from taking turns. */
struct ipoib_conn *ipoib_pool_victim_out(struct ipoib_link *link, u32 load)
{
	unsigned int limit = conn_limit(link, true);
	struct ipoib_conn *victim;

	if (pooled(link->pools, true) < limit)
		return NULL;
	ipoib_link_at_limit(link, IPOIB_LIMIT_CONNECTIONS, "max_connections", limit);

	victim = least_useful(link->pools, true);
	return ipoib_rate_read(&victim->load) < load / 2 ? victim : ERR_PTR(-EBUSY);
}

void ipoib_pools_destroy(struct ipoib_pools *pools)
{
	unsigned int i;

	if (!pools)
		return;
	spin_lock(&all_pools_lock);
	list_del(&pools->node);
	spin_unlock(&all_pools_lock);

	for (i = 0; i < ARRAY_SIZE(pools->conns); i++)
		if (pools->conns[i])
			ipoib_table_destroy(pools->conns[i]);
	if (pools->unconfirmed)
		ipoib_table_destroy(pools->unconfirmed);
	kfree(pools);
}

struct ipoib_pools *ipoib_pools_create(const struct ib_device *ibdev)
{
	struct ipoib_pools *pools = kzalloc(sizeof(*pools), GFP_KERNEL);

	if (!pools)
		return NULL;
	INIT_LIST_HEAD(&pools->node);
	pools->ibdev = ibdev;
	pools->seed = get_random_u32();
	pools->conns[false] = ipoib_table_create(sizeof(struct ipoib_table), NULL);
	pools->conns[true] = ipoib_table_create(sizeof(struct ipoib_table), NULL);
	pools->unconfirmed = ipoib_table_create(sizeof(struct ipoib_table), NULL);
	if (!pools->conns[false] || !pools->conns[true] || !pools->unconfirmed) {
		ipoib_pools_destroy(pools);
		return NULL;
	}

	spin_lock(&all_pools_lock);
	list_add(&pools->node, &all_pools);
	spin_unlock(&all_pools_lock);
	return pools;
}
