/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _IPOIB_STATION_H
#define _IPOIB_STATION_H

#include "core/table.h"
#include "eth/eth.h"
#include "ipoib_neigh.h"

/* How long after a guest has moved its neighbours and it may have each other's old MACs. */
#define IPOIB_MIGRANT_TIME (120 * HZ)

/* What a local MAC's first frames have shown. */
enum ipoib_origin {
	IPOIB_ORIGIN_UNKNOWN,
	IPOIB_ORIGIN_BOOTED,		/* it started here, and finds its neighbours by itself */
	IPOIB_ORIGIN_MOVED,		/* it came with a neighbour table from elsewhere */
};

/* What the MACs behind one peer, or one port of the bridge, hold. Under the segment's lock. */
struct ipoib_share {
	unsigned int macs;
	unsigned int addresses;
};

/* A MAC, and where it is: on this host, or behind a peer. It just fits 128 bytes. */
struct ipoib_station {
	struct ipoib_entry entry;
	u8 mac[ETH_ALEN] __aligned(4);	/* with the next, the key */
	u16 vlan;			/* a carried one, where it has no bindings; or 0 */
	struct ipoib_peer __rcu *peer;	/* NULL: local */
	bool synthetic;			/* the MAC that we gave the peer itself */
	bool heard;			/* it has sent from there; it was not only named */
	bool left;			/* it was here, and we have not handed it over */
	bool move_notice_due;		/* the fabric has still to be told that it is here */
	bool awaits_handover;		/* its old host has not yet answered our move notice */
	bool exempt;			/* from the limit: it is a peer's own, or static */
	bool addressed;			/* a packet has been for it */
	u8 port;			/* stands for the bridge port of a local one, or 0 */
	u8 origin;			/* enum ipoib_origin */
	u8 last_host[ETH_ALEN] __aligned(2);	/* the standard peer that last had its statics */
	u32 arrived;			/* when it turned up here: the low bits of jiffies */
	unsigned long created;
	unsigned long seen;
	struct list_head node;		/* in its peer's list */
	struct list_head bindings;	/* static addresses, and then the learnt, oldest first */
	unsigned int nr_learnt;
	unsigned int pins;		/* static bindings; it outlives them */
};

/* Under RCU. NULL if it is local, or if there is no @station. */
static inline struct ipoib_peer *ipoib_station_peer(const struct ipoib_station *station)
{
	return station ? rcu_dereference(station->peer) : NULL;
}

static inline bool ipoib_station_is_local(const struct ipoib_station *station)
{
	return !rcu_access_pointer(station->peer);
}

/* A static binding or a hint makes a local station before anybody knows where it is. */
static inline bool ipoib_station_is_here(const struct ipoib_station *station)
{
	return station && ipoib_station_is_local(station) && READ_ONCE(station->heard);
}

static inline bool ipoib_station_moved_here(const struct ipoib_station *station, u32 time)
{
	return ipoib_station_is_here(station) && READ_ONCE(station->origin) == IPOIB_ORIGIN_MOVED &&
	       (u32)jiffies - READ_ONCE(station->arrived) < time;
}

static inline bool ipoib_station_has_lived(const struct ipoib_station *station)
{
	return time_after(READ_ONCE(station->seen), station->created + HZ);
}

static inline void ipoib_station_note_addressed(struct ipoib_station *station)
{
	if (station && unlikely(!READ_ONCE(station->addressed)))
		WRITE_ONCE(station->addressed, true);
}

/* Under RCU, with bottom halves off. */
struct ipoib_station *ipoib_station_find(struct ipoib_segment *seg, const u8 *mac, u16 vlan);
struct ipoib_station *ipoib_station_local(struct ipoib_segment *seg, const u8 *mac, u16 vlan,
					  int ifindex, bool *arrived);
struct ipoib_station *ipoib_station_named(struct ipoib_segment *seg, const u8 *mac);
struct ipoib_station *ipoib_station_remote(struct ipoib_segment *seg, const u8 *mac, u16 vlan,
					   struct ipoib_peer *peer);
bool ipoib_station_is_in_crowd(struct ipoib_segment *seg, const struct ipoib_station *station);
void ipoib_station_set_notice_due(struct ipoib_segment *seg, struct ipoib_station *station,
				  bool due);
struct ipoib_station *ipoib_station_first_notice_due(struct ipoib_segment *seg);

/* Under the segment's lock. */
struct ipoib_station *ipoib_station_create(struct ipoib_segment *seg, const u8 *mac, u16 vlan,
					   struct ipoib_peer *peer, bool exempt);
void ipoib_station_move(struct ipoib_segment *seg, struct ipoib_station *station,
			struct ipoib_peer *peer);
void ipoib_station_set_port(struct ipoib_segment *seg, struct ipoib_station *station, int ifindex);
void ipoib_station_pin(struct ipoib_segment *seg, struct ipoib_station *station);
void ipoib_station_unpin(struct ipoib_segment *seg, struct ipoib_station *station);
struct ipoib_share *ipoib_station_share(struct ipoib_segment *seg,
					const struct ipoib_station *station);
void ipoib_station_remove(struct ipoib_segment *seg, struct ipoib_station *station);

/* These may sleep. */
struct ipoib_switch *ipoib_switch_create(void);
void ipoib_stations_walk(struct ipoib_segment *seg, ipoib_visit_fn *visit, void *context);
void ipoib_stations_doubt_guests(struct ipoib_segment *seg);
void ipoib_stations_age(struct ipoib_segment *seg);
void ipoib_switch_destroy(struct ipoib_segment *seg);

#endif
