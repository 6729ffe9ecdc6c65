// SPDX-License-Identifier: GPL-2.0
/* The table of peers: who they are, which MAC each gets, and when they go. */
#include "ipoib_neigh.h"
#include "core/path.h"
#include "core/wait.h"

#define PATH_TRUST_TIME		HZ
#define CONTEST_ROUNDS		4
#define CONTEST_ROUND_TIME	(HZ / 4)

/* A packet for a router does not say how to find it again. */
#define ROUTER_AGEING		(24UL * 60 * 60 * HZ)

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

	return rhashtable_lookup(&link->peers_by_lid, &key, by_lid);
}

static void forget_lid(struct ipoib_peer *peer)
{
	if (peer->lid_key)
		rhashtable_remove_fast(&peer->link->peers_by_lid, &peer->lid_hash, by_lid);
	WRITE_ONCE(peer->lid_key, 0);
}

static void kick_locked(struct ipoib_peer *peer)
{
	lockdep_assert_held(&peer->link->lock);

	if (!peer->entry.gone)
		ipoib_work_now(&peer->work);
}

void ipoib_peer_kick(struct ipoib_peer *peer)
{
	spin_lock_bh(&peer->link->lock);
	kick_locked(peer);
	spin_unlock_bh(&peer->link->lock);
}

/* Has the path looked up although no packet needs it. */
void ipoib_peer_want_path(struct ipoib_peer *peer)
{
	WRITE_ONCE(peer->used, jiffies);
	if (!rcu_access_pointer(peer->ah))
		WRITE_ONCE(peer->stale, true);
	ipoib_peer_kick(peer);
}

/* The path may have changed with no event to say so. It serves until there is a new one. */
void ipoib_peer_doubt_path(struct ipoib_peer *peer)
{
	if (!rcu_access_pointer(peer->ah) || READ_ONCE(peer->stale) ||
	    !ipoib_older(&peer->path_time, PATH_TRUST_TIME))
		return;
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
		/* That one asks when it is next used, or two could trade the LID without end. */
		lose_lid(ipoib_peer_find_lid(link, lid, peer->addr.qpn));
		WRITE_ONCE(peer->lid_key, key);
		if (rhashtable_insert_fast(&link->peers_by_lid, &peer->lid_hash, by_lid))
			WRITE_ONCE(peer->lid_key, 0);
	}
	spin_unlock(&link->lock);
}

/* Adds @skb to one of the peer's queues. Returns false if there is no room. */
bool ipoib_peer_wait(struct ipoib_peer *peer, struct sk_buff_head *queue, struct sk_buff *skb)
{
	bool added;

	spin_lock(&peer->link->lock);
	added = !peer->entry.gone && ipoib_wait_add(peer->link, queue, skb);
	if (added)
		ipoib_work_after(&peer->work, 0);
	spin_unlock(&peer->link->lock);
	return added;
}

static void notify(struct ipoib_peer *peer, enum ipoib_event event)
{
	rcu_read_lock();
	peer->link->port->up->notify(peer->link, IPOIB_CMD_PEER_GET, event, peer);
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

static struct ipoib_station *station_of(struct ipoib_peer *peer)
{
	return rcu_dereference_protected(peer->station, lockdep_is_held(&peer->link->lock));
}

/* Gives it the first of its GID's MACs that no other peer has. */
static bool peer_name(struct ipoib_peer *peer)
{
	struct ipoib_link *link = peer->link;
	struct ipoib_station *station;
	u8 mac[ETH_ALEN];
	unsigned int i;

	for (i = 0; i < IPOIB_PEERS_PER_GID; i++) {
		ipoib_link_peer_mac(link, mac, &peer->addr.gid, i);
		station = ipoib_station_find(link, mac);
		if (station && (station->derived || station->pins))
			continue;

		/* Whoever else used this MAC was looping it back, or forging it. */
		if (station)
			ipoib_station_remove(link, station);
		station = ipoib_station_create(link, mac, peer, true);
		if (!station)
			return false;
		station->derived = true;
		rcu_assign_pointer(peer->station, station);
		return true;
	}
	return false;
}

static bool are_siblings(const struct ipoib_peer *a, const struct ipoib_peer *b)
{
	return a != b && ipoib_gid_equal(&a->addr.gid, &b->addr.gid);
}

static void peer_work(struct ipoib_work *work);

static struct ipoib_peer *peer_create(struct ipoib_link *link, const struct ipoib_addr *addr)
{
	struct ipoib_peer *peer, *other;
	unsigned long i;

	if (link->peers.count >= IPOIB_MAX_PEERS)
		return NULL;
	peer = kzalloc(sizeof(*peer), GFP_ATOMIC | __GFP_NOWARN);
	if (!peer)
		return NULL;

	peer->addr = *addr;
	peer->link = link;
	peer->created = jiffies;
	peer->heard = peer->created;
	peer->used = peer->created;
	INIT_LIST_HEAD(&peer->stations);
	__skb_queue_head_init(&peer->waiting);
	__skb_queue_head_init(&peer->held);
	ipoib_work_init(&peer->work, link->port->wq, peer_work);
	xa_for_each(&link->peers.all, i, other)
		peer->contending |= are_siblings(peer, other);

	if (!peer_name(peer)) {
		kfree(peer);
		return NULL;
	}
	if (ipoib_table_add(&link->peers, &peer->entry)) {
		/* Its station has already made it visible. */
		peer->entry.gone = true;
		ipoib_station_remove(link, station_of(peer));
		kfree_rcu(peer, entry.rcu);
		return NULL;
	}

	notify(peer, IPOIB_EVENT_NEW);
	if (peer->contending)
		kick_locked(peer);
	return peer;
}

/* Finds or creates it. Returns NULL at the limit. */
struct ipoib_peer *ipoib_peer_get(struct ipoib_link *link, const struct ipoib_addr *addr)
{
	struct ipoib_peer *peer = rhashtable_lookup(&link->peers.hash, addr, by_addr);

	if (likely(peer))
		return peer;

	spin_lock(&link->lock);
	peer = rhashtable_lookup(&link->peers.hash, addr, by_addr) ?: peer_create(link, addr);
	spin_unlock(&link->lock);
	if (!peer)
		ipoib_count(link->port, peers_refused);
	return peer;
}

/* For the worker, which alone frees peers. */
void ipoib_peer_connected(struct ipoib_link *link, const struct ipoib_addr *addr)
{
	struct ipoib_peer *peer = rhashtable_lookup_fast(&link->peers.hash, addr, by_addr);

	if (peer)
		WRITE_ONCE(peer->connects, true);
}

/* Its MAC, and the addresses behind that, pass to @heir if there is one. */
static void peer_destroy(struct ipoib_peer *peer, struct ipoib_peer *heir)
{
	struct ipoib_station *station, *next;
	struct ipoib_link *link = peer->link;

	ipoib_path_stop(peer);

	ipoib_path_enter();
	spin_lock(&link->lock);
	notify(peer, IPOIB_EVENT_DEL);
	if (heir) {
		station = station_of(heir);
		ipoib_station_move(link, station_of(peer), heir);
		rcu_assign_pointer(heir->station, station_of(peer));
		ipoib_station_remove(link, station);
		notify(heir, IPOIB_EVENT_CHANGE);
	}
	list_for_each_entry_safe(station, next, &peer->stations, node)
		ipoib_station_remove(link, station);
	forget_lid(peer);
	ipoib_table_del(&link->peers, &peer->entry);
	spin_unlock(&link->lock);

	/* It is gone, so nobody adds to its queues or its work; RCU keeps it for us. */
	ipoib_work_cancel(&peer->work);
	ipoib_wait_purge(link, &peer->waiting, IPOIB_C_tx_drop_no_path);
	ipoib_wait_purge(link, &peer->held, IPOIB_C_rx_drop_no_peer);
	ipoib_path_exit();
}

static bool is_silent_sibling(const struct ipoib_peer *peer, const struct ipoib_peer *other)
{
	return are_siblings(peer, other) && time_before_eq(other->created, peer->created) &&
	       !READ_ONCE(other->contending) &&
	       time_before_eq(READ_ONCE(other->heard), peer->created);
}

static void succeed_silent_sibling(struct ipoib_peer *peer)
{
	struct ipoib_peer *other, *last = NULL;
	struct ipoib_link *link = peer->link;
	unsigned long i;

	/* The heir is to the one that had its address, or else to the eldest. */
	xa_for_each(&link->peers.all, i, other)
		if (is_silent_sibling(peer, other) &&
		    (!last || ipv6_addr_equal(&other->ip, &peer->ip) ||
		     (!ipv6_addr_equal(&last->ip, &peer->ip) &&
		      time_before(other->created, last->created))))
			last = other;
	if (!last)
		return;

	ipoib_cm_close_all(link, &last->addr);
	peer_destroy(last, peer);
}

/*
 * A new QPN at a known GID is either a restarted driver, which should keep its
 * MAC, or a second interface, which needs its own. Only the old QPN can tell.
 */
static void peer_contend(struct ipoib_peer *peer)
{
	unsigned int due = (jiffies - peer->created) / CONTEST_ROUND_TIME + 1;
	struct ipoib_link *link = peer->link;
	bool probe = peer->rounds < due, silent = false;
	struct ipoib_peer *other;
	unsigned long i;

	ipoib_path_enter();
	xa_for_each(&link->peers.all, i, other) {
		if (!is_silent_sibling(peer, other))
			continue;
		silent = true;
		if (probe && peer->rounds < CONTEST_ROUNDS)
			link->port->up->probe_peer(other);
	}
	ipoib_path_exit();

	peer->rounds += probe;
	if (silent && peer->rounds <= CONTEST_ROUNDS)
		return;

	succeed_silent_sibling(peer);
	WRITE_ONCE(peer->contending, false);
}

static void peer_release(struct ipoib_peer *peer)
{
	struct ipoib_link *link = peer->link;
	struct sk_buff_head taken;
	struct sk_buff *skb;

	ipoib_path_enter();
	if (!peer->contending) {
		ipoib_wait_take(link, &peer->held, &taken);
		while ((skb = __skb_dequeue(&taken)))
			link->port->up->receive(link, skb);
	}
	ipoib_wait_take(link, &peer->waiting, &taken);
	while ((skb = __skb_dequeue(&taken)))
		link->port->up->send_to_peer(peer, skb);
	ipoib_path_exit();
}

static void peer_work(struct ipoib_work *work)
{
	struct ipoib_peer *peer = container_of(work, struct ipoib_peer, work);

	if (!ipoib_link_is_up(peer->link))
		return;

	if (peer->contending)
		peer_contend(peer);
	ipoib_path_converge(peer);

	/* Armed first, so that packets that must wait again do not run us at once. */
	if (peer->contending || !skb_queue_empty_lockless(&peer->waiting))
		ipoib_work_after(&peer->work, IPOIB_WAIT_POLL);
	peer_release(peer);
}

void ipoib_peers_tick(struct ipoib_link *link)
{
	unsigned long ageing = ipoib_setting(link->port, ageing) * HZ;
	struct ipoib_peer *peer;
	unsigned long i;

	xa_for_each(&link->peers.all, i, peer) {
		/* Any node can pose as routers, but must not keep newcomers out for a day. */
		bool keep = READ_ONCE(peer->routes) && link->peers.count < IPOIB_MAX_PEERS / 2;
		unsigned long age = keep ? ROUTER_AGEING : ageing;

		if (ipoib_older(&peer->heard, age) && ipoib_older(&peer->used, ageing))
			peer_destroy(peer, NULL);
	}
}

/* The subnet manager has changed. Each old path serves until it has given a new one. */
void ipoib_peers_refresh(struct ipoib_link *link)
{
	struct ipoib_peer *peer;
	unsigned long i;

	xa_for_each(&link->peers.all, i, peer) {
		WRITE_ONCE(peer->stale, true);
		ipoib_backoff_reset(&peer->path_backoff);
		ipoib_peer_kick(peer);
	}
}

/* The peers stay, since guests have their MACs in their ARP caches. */
void ipoib_peers_stop(struct ipoib_link *link)
{
	struct ipoib_peer *peer;
	unsigned long i;

	xa_for_each(&link->peers.all, i, peer) {
		ipoib_path_stop(peer);
		ipoib_wait_purge(link, &peer->waiting, IPOIB_C_tx_drop_link_down);
		ipoib_wait_purge(link, &peer->held, IPOIB_C_rx_drop_link_down);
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

	xa_for_each(&link->peers.all, i, peer) {
		peer_destroy(peer, NULL);
		cond_resched();
	}
}

int ipoib_peers_init(struct ipoib_link *link)
{
	int err = ipoib_table_init(&link->peers, &by_addr);

	if (err)
		return err;
	err = rhashtable_init(&link->peers_by_lid, &by_lid);
	if (err)
		ipoib_table_fini(&link->peers);
	return err;
}

void ipoib_peers_fini(struct ipoib_link *link)
{
	rhashtable_destroy(&link->peers_by_lid);
	ipoib_table_fini(&link->peers);
}
