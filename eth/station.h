/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _IPOIB_STATION_H
#define _IPOIB_STATION_H

#include "core/table.h"
#include "eth/eth.h"

/* A MAC, and where it is: on this host, or behind a peer. */
struct ipoib_station {
	struct ipoib_entry entry;
	u8 mac[ETH_ALEN] __aligned(4);	/* with the next, the key */
	u16 vlan;			/* a carried one, where it has no bindings; or 0 */
	struct ipoib_peer __rcu *peer;	/* NULL: local */
	bool derived;			/* the MAC that we gave the peer itself */
	bool heard;			/* it has sent from there; it was not only named */
	bool left;			/* it was here, and we have not handed it over */
	bool claimed;			/* by us, and its old host has not yet answered */
	unsigned long seen;
	struct list_head node;		/* in its peer's list */
	struct list_head bindings;	/* the learnt ones, oldest first */
	unsigned int nr_learnt;
	unsigned int pins;		/* static bindings; it outlives them */
};

static inline bool ipoib_station_is_local(const struct ipoib_station *station)
{
	return !rcu_access_pointer(station->peer);
}

/* Under RCU, with bottom halves off. */
struct ipoib_station *ipoib_station_find(struct ipoib_segment *seg, const u8 *mac, u16 vlan);
struct ipoib_station *ipoib_station_next(struct ipoib_segment *seg, unsigned long *cursor);
struct ipoib_station *ipoib_station_local(struct ipoib_segment *seg, const u8 *mac, u16 vlan,
					  bool *arrived);
struct ipoib_station *ipoib_station_named(struct ipoib_segment *seg, const u8 *mac);
struct ipoib_station *ipoib_station_remote(struct ipoib_segment *seg, const u8 *mac, u16 vlan,
					   struct ipoib_peer *peer, bool claim);
void ipoib_station_set_unclaimed(struct ipoib_segment *seg, struct ipoib_station *station,
				 bool unclaimed);
struct ipoib_station *ipoib_station_first_unclaimed(struct ipoib_segment *seg);

/* Under the segment's lock. */
struct ipoib_station *ipoib_station_create(struct ipoib_segment *seg, const u8 *mac, u16 vlan,
					   struct ipoib_peer *peer, bool always);
void ipoib_station_move(struct ipoib_segment *seg, struct ipoib_station *station,
			struct ipoib_peer *peer);
void ipoib_station_remove(struct ipoib_segment *seg, struct ipoib_station *station);

/* These may sleep. */
struct ipoib_stations *ipoib_stations_create(void);
void ipoib_stations_doubt_guests(struct ipoib_segment *seg);
void ipoib_stations_age(struct ipoib_segment *seg);
void ipoib_stations_destroy(struct ipoib_segment *seg);

#endif
