// SPDX-License-Identifier: GPL-2.0
/* Where each MAC is, as a switch would know it. */
#include "eth/peer.h"

/* Plain frames from the fabric take a MAC over only once its guest has been this quiet. */
#define LOCAL_HOLD	(3 * HZ)
#define AGE_BATCH	4096
#define MAX_STATIONS	65536	/* local, and as many remote */
#define KEY_LEN		(ETH_ALEN + sizeof(u16))
#define UNCLAIMED	XA_MARK_1

struct ipoib_stations {
	struct ipoib_table table;
	unsigned int nr_remote;
	unsigned long cursor;
};

static __always_inline int mac_differs(struct rhashtable_compare_arg *arg, const void *object)
{
	const struct ipoib_station *station = object;

	return !ether_addr_equal(station->mac, arg->key) ||
	       station->vlan != ((const u16 *)arg->key)[ETH_ALEN / 2];
}

static const struct rhashtable_params by_mac =
	IPOIB_TABLE_PARAMS(struct ipoib_station, mac, KEY_LEN, .obj_cmpfn = mac_differs);

struct ipoib_stations *ipoib_stations_create(void)
{
	return ipoib_table_create(sizeof(struct ipoib_stations), &by_mac);
}

struct ipoib_station *ipoib_station_find(struct ipoib_segment *seg, const u8 *mac, u16 vlan)
{
	u16 key[KEY_LEN / 2] __aligned(4) = { [ETH_ALEN / 2] = vlan };

	memcpy(key, mac, ETH_ALEN);
	return rhashtable_lookup(&seg->stations->table.hash, key, by_mac);
}

struct ipoib_station *ipoib_station_next(struct ipoib_segment *seg, unsigned long *cursor)
{
	return ipoib_table_next(&seg->stations->table, cursor);
}

/* Its bindings go along. */
void ipoib_station_move(struct ipoib_segment *seg, struct ipoib_station *station,
			struct ipoib_peer *peer)
{
	lockdep_assert_held(&seg->lock);

	seg->stations->nr_remote += !!peer - !ipoib_station_is_local(station);
	WRITE_ONCE(station->left, peer && (station->left ||
					   (station->heard && ipoib_station_is_local(station))));
	WRITE_ONCE(station->heard, false);
	list_del_init(&station->node);
	if (peer)
		list_add(&station->node, &ipoib_eth_peer(peer)->stations);
	else
		station->derived = false;
	rcu_assign_pointer(station->peer, peer);
}

/* With @always, the limit does not apply: the caller has one of its own. */
struct ipoib_station *ipoib_station_create(struct ipoib_segment *seg, const u8 *mac, u16 vlan,
					   struct ipoib_peer *peer, bool always)
{
	struct ipoib_stations *stations = seg->stations;
	unsigned int used = stations->nr_remote;
	struct ipoib_station *station = NULL;

	lockdep_assert_held(&seg->lock);

	if (!peer)
		used = stations->table.count - used;
	if (always || used < MAX_STATIONS)
		station = kzalloc(sizeof(*station), GFP_ATOMIC | __GFP_NOWARN);
	if (!station)
		return NULL;

	memcpy(station->mac, mac, ETH_ALEN);
	station->vlan = vlan;
	INIT_LIST_HEAD(&station->node);
	INIT_LIST_HEAD(&station->bindings);
	station->seen = jiffies - LOCAL_HOLD - 1;
	ipoib_station_move(seg, station, peer);
	if (!ipoib_table_add(&stations->table, &station->entry))
		return station;

	ipoib_station_move(seg, station, NULL);
	kfree(station);
	return NULL;
}

/* It has no learnt bindings. One that static bindings name stays, as a local one. */
void ipoib_station_remove(struct ipoib_segment *seg, struct ipoib_station *station)
{
	if (station->pins) {
		ipoib_station_move(seg, station, NULL);
		return;
	}

	/* A reader must not take it for a local one, so it keeps pointing at its peer. */
	seg->stations->nr_remote -= !ipoib_station_is_local(station);
	list_del(&station->node);
	ipoib_table_del(&seg->stations->table, &station->entry);
}

static struct ipoib_station *note_heard(struct ipoib_station *station)
{
	if (unlikely(!READ_ONCE(station->heard)))
		WRITE_ONCE(station->heard, true);
	ipoib_touch(&station->seen);
	return station;
}

/*
 * A frame from @mac came down from this host. Sets @arrived if that is news.
 * Returns -ELOOP for a MAC that only we can have sent up, or NULL at the limit.
 */
struct ipoib_station *ipoib_station_local(struct ipoib_segment *seg, const u8 *mac, u16 vlan,
					  bool *arrived)
{
	struct ipoib_station *station = ipoib_station_find(seg, mac, vlan);

	if (unlikely(!station || !ipoib_station_is_local(station))) {
		if (station && READ_ONCE(station->derived))
			return ERR_PTR(-ELOOP);

		spin_lock(&seg->lock);
		station = ipoib_station_find(seg, mac, vlan);
		if (!station)
			station = ipoib_station_create(seg, mac, vlan, NULL, false);
		else if (!station->derived)
			ipoib_station_move(seg, station, NULL);
		else
			station = NULL;
		spin_unlock(&seg->lock);

		if (!station)
			return NULL;
	}
	*arrived = !READ_ONCE(station->heard);
	return note_heard(station);
}

/* A guest has named @mac, which is taken to be here unless it is known. NULL at the limit. */
struct ipoib_station *ipoib_station_named(struct ipoib_segment *seg, const u8 *mac)
{
	struct ipoib_station *station;

	spin_lock(&seg->lock);
	station = ipoib_station_find(seg, mac, 0) ?: ipoib_station_create(seg, mac, 0, NULL, false);
	spin_unlock(&seg->lock);
	return station;
}

static bool may_take(const struct ipoib_station *station, bool claim)
{
	if (READ_ONCE(station->derived))
		return false;
	return claim || !ipoib_station_is_local(station) || ipoib_older(&station->seen, LOCAL_HOLD);
}

/*
 * @peer sent a frame from @mac, or with @claim, says that it has it. Returns
 * -EADDRINUSE if it cannot have it, or NULL at the limit.
 */
struct ipoib_station *ipoib_station_remote(struct ipoib_segment *seg, const u8 *mac, u16 vlan,
					   struct ipoib_peer *peer, bool claim)
{
	struct ipoib_station *station = ipoib_station_find(seg, mac, vlan);

	if (unlikely(ether_addr_equal_unaligned(mac, seg->port->dev->dev_addr)))
		return ERR_PTR(-EADDRINUSE);

	if (unlikely(!station || rcu_access_pointer(station->peer) != peer)) {
		if (ether_addr_equal_unaligned(mac, seg->eth->agent_mac))
			return ERR_PTR(-EADDRINUSE);

		spin_lock(&seg->lock);
		station = ipoib_station_find(seg, mac, vlan);
		if (ipoib_eth_peer(peer)->gone)
			station = NULL;
		else if (!station)
			station = ipoib_station_create(seg, mac, vlan, peer, false);
		else if (may_take(station, claim))
			ipoib_station_move(seg, station, peer);
		else
			station = ERR_PTR(-EADDRINUSE);
		spin_unlock(&seg->lock);

		if (IS_ERR_OR_NULL(station))
			return station;
	}
	return note_heard(station);
}

/* Notes whether the fabric has still to be told that this MAC is here. */
void ipoib_station_set_unclaimed(struct ipoib_segment *seg, struct ipoib_station *station,
				 bool unclaimed)
{
	struct xarray *all = &seg->stations->table.all;

	spin_lock(&seg->lock);
	if (!station->entry.gone)
		(unclaimed ? xa_set_mark : xa_clear_mark)(all, station->entry.id, UNCLAIMED);
	spin_unlock(&seg->lock);
}

struct ipoib_station *ipoib_station_first_unclaimed(struct ipoib_segment *seg)
{
	unsigned long id = 0;

	return xa_find(&seg->stations->table.all, &id, ULONG_MAX, UNCLAIMED);
}

/* Until each is heard again, no MAC but the host's counts as being here. */
void ipoib_stations_doubt_guests(struct ipoib_segment *seg)
{
	struct ipoib_station *station;
	unsigned long cursor = 0;

	do {
		rcu_read_lock();
		station = ipoib_station_next(seg, &cursor);
		if (station && ipoib_station_is_local(station) &&
		    !ether_addr_equal(station->mac, seg->port->dev->dev_addr))
			WRITE_ONCE(station->heard, false);
		rcu_read_unlock();
		cond_resched();
	} while (station);
}

void ipoib_stations_age(struct ipoib_segment *seg)
{
	unsigned long ageing = ipoib_setting(seg->link->iface, ageing) * HZ;
	struct ipoib_stations *stations = seg->stations;
	struct ipoib_station *station;
	unsigned int n = AGE_BATCH;

	do {
		spin_lock_bh(&seg->lock);
		station = ipoib_table_next(&stations->table, &stations->cursor);
		if (station && !station->derived && !station->nr_learnt &&
		    ipoib_older(&station->seen, ageing)) {
			WRITE_ONCE(station->heard, false);
			if (!station->pins)
				ipoib_station_remove(seg, station);
		}
		spin_unlock_bh(&seg->lock);
	} while (station && --n);
}

/* The peers and the bindings have gone. */
void ipoib_stations_destroy(struct ipoib_segment *seg)
{
	struct ipoib_station *station;
	unsigned long i;

	if (!seg->stations)
		return;
	xa_for_each(&seg->stations->table.all, i, station) {
		spin_lock_bh(&seg->lock);
		ipoib_station_remove(seg, station);
		spin_unlock_bh(&seg->lock);
		cond_resched();
	}
	WARN_ON(seg->stations->nr_remote);
	ipoib_table_destroy(&seg->stations->table);
}
