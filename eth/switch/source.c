// SPDX-License-Identifier: GPL-2.0
/* Learns where each MAC is from the frames that it sends, as a switch does. */
#include "eth/peer.h"
#include "eth/share.h"
#include "eth/switch/state.h"
#include "ipoib_mac_fixup.h"

static unsigned int max_macs = 131072;
module_param(max_macs, ipoib_limit, 0644);
MODULE_PARM_DESC(max_macs, "MACs that a link learns");

static u64 station_score(const void *object, void *seg)
{
	const struct ipoib_station *station = object;

	if (station->exempt || ipoib_is_port_mac(seg, station->mac))
		return 0;
	return ipoib_share_score(station, ipoib_station_share(seg, station)->macs, 0, false,
				 READ_ONCE(station->seen));
}

/* Under the segment's lock. In a full table, it evicts another MAC or fails. */
static struct ipoib_station *learn_new(struct ipoib_segment *seg, const u8 *mac, u16 vlan,
				       struct ipoib_peer *peer)
{
	unsigned int limit = READ_ONCE(max_macs);
	struct ipoib_station *victim;

	if (seg->sw->table.count - seg->sw->nr_exempt >= limit) {
		ipoib_link_at_limit(seg->link, IPOIB_LIMIT_MACS, "max_macs", limit);
		victim = ipoib_table_victim(&seg->sw->table, station_score, seg);
		if (!victim)
			return NULL;
		ipoib_count(seg->port, macs_evicted);
		ipoib_bindings_drop_station(seg, victim);
	}
	return ipoib_station_create(seg, mac, vlan, peer, false);
}

static struct ipoib_station *note_heard(struct ipoib_station *station)
{
	if (unlikely(!READ_ONCE(station->heard)))
		WRITE_ONCE(station->heard, true);
	ipoib_touch(&station->seen);
	return station;
}

/*
 * A frame from @mac came down from this host, or its @ifindex. Sets @arrived if that is news.
 * Returns -ELOOP for a MAC that only we can have sent up, or NULL if there is no room.
 */
struct ipoib_station *ipoib_station_local(struct ipoib_segment *seg, const u8 *mac, u16 vlan,
					  int ifindex, bool *arrived)
{
	struct ipoib_station *station = ipoib_station_find(seg, mac, vlan);

	if (unlikely(!ipoib_station_is_here(station))) {
		if (station && READ_ONCE(station->synthetic))
			return ERR_PTR(-ELOOP);

		spin_lock(&seg->lock);
		station = ipoib_station_find(seg, mac, vlan);
		if (!station)
			station = learn_new(seg, mac, vlan, NULL);
		else if (station->synthetic)
			station = NULL;
		else if (!ipoib_station_is_local(station))
			ipoib_station_move(seg, station, NULL);
		if (station)
			ipoib_station_set_port(seg, station, ifindex);
		spin_unlock(&seg->lock);

		if (!station)
			return NULL;
	}
	*arrived = !READ_ONCE(station->heard);
	if (*arrived) {
		WRITE_ONCE(station->origin, IPOIB_ORIGIN_UNKNOWN);
		WRITE_ONCE(station->arrived, jiffies);
	}
	return note_heard(station);
}

/* A guest has named @mac, which is taken to be here unless it is known. May return NULL. */
struct ipoib_station *ipoib_station_named(struct ipoib_segment *seg, const u8 *mac)
{
	struct ipoib_station *station;

	spin_lock(&seg->lock);
	station = ipoib_station_find(seg, mac, 0) ?: learn_new(seg, mac, 0, NULL);
	spin_unlock(&seg->lock);
	return station;
}

/*
 * @peer sent a frame from @mac, or says that it has it. Returns -EADDRINUSE
 * if it cannot have it, or NULL if there is no room.
 */
struct ipoib_station *ipoib_station_remote(struct ipoib_segment *seg, const u8 *mac, u16 vlan,
					   struct ipoib_peer *peer)
{
	struct ipoib_station *station = ipoib_station_find(seg, mac, vlan);

	if (unlikely(ipoib_is_port_mac(seg, mac)))
		return ERR_PTR(-EADDRINUSE);

	if (unlikely(!station || rcu_access_pointer(station->peer) != peer)) {
		if (ether_addr_equal_unaligned(mac, seg->eth->agent_mac))
			return ERR_PTR(-EADDRINUSE);

		spin_lock(&seg->lock);
		station = ipoib_station_find(seg, mac, vlan);
		if (ipoib_eth_peer(peer)->gone)
			station = NULL;
		else if (!station)
			station = learn_new(seg, mac, vlan, peer);
		else if (!station->synthetic)
			ipoib_station_move(seg, station, peer);
		else
			station = ERR_PTR(-EADDRINUSE);
		spin_unlock(&seg->lock);

		if (IS_ERR_OR_NULL(station))
			return station;
	}
	return note_heard(station);
}
