// SPDX-License-Identifier: GPL-2.0
/* Where each MAC is, as a switch would know it. */
#include "eth/peer.h"
#include "eth/switch/state.h"

#define CROWD		1024	/* MACs or addresses of one share */
#define KEY_LEN		(ETH_ALEN + sizeof(u16))
#define NOTICE_DUE	XA_MARK_1

static __always_inline int mac_differs(struct rhashtable_compare_arg *arg, const void *object)
{
	const struct ipoib_station *station = object;

	return !ether_addr_equal(station->mac, arg->key) ||
	       station->vlan != ((const u16 *)arg->key)[ETH_ALEN / 2];
}

static const struct rhashtable_params by_mac =
	IPOIB_TABLE_PARAMS(struct ipoib_station, mac, KEY_LEN, .obj_cmpfn = mac_differs);

struct ipoib_switch *ipoib_switch_create(void)
{
	return ipoib_table_create(sizeof(struct ipoib_switch), &by_mac);
}

struct ipoib_station *ipoib_station_find(struct ipoib_segment *seg, const u8 *mac, u16 vlan)
{
	u16 key[KEY_LEN / 2] __aligned(4) = { [ETH_ALEN / 2] = vlan };

	memcpy(key, mac, ETH_ALEN);
	return rhashtable_lookup(&seg->sw->table.hash, key, by_mac);
}

void ipoib_stations_walk(struct ipoib_segment *seg, ipoib_visit_fn *visit, void *context)
{
	ipoib_table_walk(&seg->sw->table, NULL, NULL, visit, context);
}

struct ipoib_share *ipoib_station_share(struct ipoib_segment *seg,
					const struct ipoib_station *station)
{
	struct ipoib_peer *peer = rcu_dereference_check(station->peer, lockdep_is_held(&seg->lock));

	if (peer)
		return &ipoib_eth_peer(peer)->share;
	return &seg->sw->ports[READ_ONCE(station->port)];
}

/* What the driver does for a newcomer has a rate limit, which a crowd must not use up. */
bool ipoib_station_is_in_crowd(struct ipoib_segment *seg, const struct ipoib_station *station)
{
	const struct ipoib_share *share = ipoib_station_share(seg, station);

	return READ_ONCE(share->macs) > CROWD || READ_ONCE(share->addresses) > CROWD;
}

/* Adds it to its share, or with a @sign of -1 takes it out. */
static void charge(struct ipoib_segment *seg, const struct ipoib_station *station, int sign)
{
	struct ipoib_share *share = ipoib_station_share(seg, station);

	WRITE_ONCE(share->macs, share->macs + sign * !station->exempt);
	WRITE_ONCE(share->addresses, share->addresses + sign * station->nr_learnt);
	seg->sw->nr_exempt += sign * station->exempt;
}

static void set_exempt(struct ipoib_segment *seg, struct ipoib_station *station, bool exempt)
{
	charge(seg, station, -1);
	station->exempt = exempt;
	charge(seg, station, 1);
}

/* @ifindex is that of the bridge port from which its frames come, or 0. */
void ipoib_station_set_port(struct ipoib_segment *seg, struct ipoib_station *station, int ifindex)
{
	charge(seg, station, -1);
	WRITE_ONCE(station->port, ifindex ? 1 + ifindex % (IPOIB_SWITCH_PORTS - 1) : 0);
	charge(seg, station, 1);
}

/* Its bindings go along. */
void ipoib_station_move(struct ipoib_segment *seg, struct ipoib_station *station,
			struct ipoib_peer *peer)
{
	lockdep_assert_held(&seg->lock);

	charge(seg, station, -1);
	WRITE_ONCE(station->left, peer && (station->left ||
					   (station->heard && ipoib_station_is_local(station))));
	WRITE_ONCE(station->heard, false);
	list_del_init(&station->node);
	if (peer)
		list_add(&station->node, &ipoib_eth_peer(peer)->stations);
	else
		station->synthetic = false;
	rcu_assign_pointer(station->peer, peer);
	charge(seg, station, 1);
}

/* Unless it is @exempt, the caller has made room. */
struct ipoib_station *ipoib_station_create(struct ipoib_segment *seg, const u8 *mac, u16 vlan,
					   struct ipoib_peer *peer, bool exempt)
{
	struct ipoib_station *station = kzalloc(sizeof(*station), GFP_ATOMIC | __GFP_NOWARN);

	if (!station)
		return NULL;

	memcpy(station->mac, mac, ETH_ALEN);
	station->vlan = vlan;
	station->exempt = exempt;
	INIT_LIST_HEAD(&station->node);
	INIT_LIST_HEAD(&station->bindings);
	station->created = jiffies;
	station->seen = jiffies;
	charge(seg, station, 1);
	ipoib_station_move(seg, station, peer);
	if (!ipoib_table_add(&seg->sw->table, &station->entry))
		return station;

	charge(seg, station, -1);
	list_del(&station->node);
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
	charge(seg, station, -1);
	list_del(&station->node);
	ipoib_table_del(&seg->sw->table, &station->entry);
}

/* A static binding names it. */
void ipoib_station_pin(struct ipoib_segment *seg, struct ipoib_station *station)
{
	station->pins++;
	set_exempt(seg, station, true);
}

/* One that only static bindings had made goes with the last of them. */
void ipoib_station_unpin(struct ipoib_segment *seg, struct ipoib_station *station)
{
	if (--station->pins || station->synthetic)
		return;
	set_exempt(seg, station, false);
	if (!station->heard && !station->nr_learnt)
		ipoib_station_remove(seg, station);
}

void ipoib_station_set_notice_due(struct ipoib_segment *seg, struct ipoib_station *station,
				  bool due)
{
	struct xarray *all = &seg->sw->table.all;

	spin_lock(&seg->lock);
	WRITE_ONCE(station->move_notice_due, due);
	if (!station->entry.gone)
		(due ? xa_set_mark : xa_clear_mark)(all, station->entry.id, NOTICE_DUE);
	spin_unlock(&seg->lock);
}

struct ipoib_station *ipoib_station_first_notice_due(struct ipoib_segment *seg)
{
	unsigned long id = 0;

	return xa_find(&seg->sw->table.all, &id, ULONG_MAX, NOTICE_DUE);
}

static void doubt_guest(void *object, void *context)
{
	struct ipoib_station *station = object;
	struct ipoib_segment *seg = context;

	if (ipoib_station_is_local(station) && !ipoib_is_port_mac(seg, station->mac))
		WRITE_ONCE(station->heard, false);
}

/* Until each is heard again, no MAC but the host's counts as being here. */
void ipoib_stations_doubt_guests(struct ipoib_segment *seg)
{
	ipoib_stations_walk(seg, doubt_guest, seg);
}

static void age_station(void *object, void *context)
{
	struct ipoib_station *station = object;
	struct ipoib_segment *seg = context;

	if (station->synthetic || station->nr_learnt ||
	    !ipoib_older(&station->seen, ipoib_setting(seg->link->iface, ageing) * HZ))
		return;
	WRITE_ONCE(station->heard, false);
	if (!station->pins)
		ipoib_station_remove(seg, station);
}

void ipoib_stations_age(struct ipoib_segment *seg)
{
	ipoib_table_walk(&seg->sw->table, &seg->sw->age_cursor, &seg->lock, age_station, seg);
}

static void remove_station(void *station, void *seg)
{
	ipoib_station_remove(seg, station);
}

/* The peers and the bindings have gone. */
void ipoib_switch_destroy(struct ipoib_segment *seg)
{
	if (!seg->sw)
		return;
	ipoib_table_walk(&seg->sw->table, NULL, &seg->lock, remove_station, seg);
	WARN_ON(seg->sw->nr_exempt || memchr_inv(seg->sw->ports, 0, sizeof(seg->sw->ports)));
	ipoib_table_destroy(&seg->sw->table);
}
