// SPDX-License-Identifier: GPL-2.0
/*
 * Which MAC or binding makes room in a full table, and on whose share a group, a probe or a
 * waiting frame counts.
 *
 * The victim is taken from the bridge port or peer that holds the most entries. If a flood
 * comes from the same port or peer as real guests, it is one that never carried traffic.
 */
#include "core/mcast.h"
#include "eth/host.h"
#include "eth/share.h"

#define MADE_UP		2	/* the highest value of doubt_of() */
#define NR_GROUP_SHARES	((IPOIB_GROUP_HOLDERS - 2) / 2)

/* Counts within a factor of two rank the same. */
static unsigned int magnitude(unsigned int count)
{
	return fls(count / IPOIB_MODEST);
}

/* How likely the MAC is made up, from 0 to 2. Such a MAC sends once, and nobody answers it. */
static unsigned int doubt_of(const struct ipoib_station *station)
{
	return !READ_ONCE(station->addressed) + !ipoib_station_has_lived(station);
}

/*
 * Scores a MAC, or a binding of which @owner has so many @addresses. @held is the size of its
 * share of that table. These count in this order, each in a byte of the rank: @held, @addresses,
 * the doubt about @owner, and @guessed. An entry that looks like a real guest's is not called
 * useless, so it goes only after a longer search.
 */
u64 ipoib_share_score(const struct ipoib_station *owner, unsigned int held, unsigned int addresses,
		      bool guessed, unsigned long seen)
{
	unsigned int doubt = doubt_of(owner);
	u32 rank = magnitude(held) << 24 | magnitude(addresses) << 16 | doubt << 8 | guessed;

	return ipoib_score(rank, seen, magnitude(addresses) || doubt == MADE_UP);
}

/*
 * On whose share the groups of a local @station count: its bridge port's, or else its own
 * once it has lived a while. All newer MACs have one share, since one guest may make them up.
 */
u16 ipoib_group_holder(const struct ipoib_segment *seg, const struct ipoib_station *station)
{
	if (station && ipoib_is_uplink_mac(seg->eth, station->mac))
		return IPOIB_GROUP_LIKE_HOST;
	if (station && READ_ONCE(station->port))
		return 1 + READ_ONCE(station->port) % NR_GROUP_SHARES;
	if (station && ipoib_station_has_lived(station))
		return 1 + NR_GROUP_SHARES + station->entry.id % NR_GROUP_SHARES;
	return IPOIB_GROUP_HOLDERS - 1;
}

/* The same by its MAC. With NULL, it is for what the fabric causes. */
u16 ipoib_mac_holder(struct ipoib_segment *seg, const u8 *mac)
{
	return ipoib_group_holder(seg, mac ? ipoib_station_find(seg, mac, 0) : NULL);
}

/* For what the host's stack asks for. Guests on macvlan and ipvlan ask through it too. */
u16 ipoib_host_holder(const struct ipoib_segment *seg)
{
	return ipoib_uplink_is_shared(seg->eth) ? IPOIB_GROUP_LIKE_HOST : IPOIB_GROUP_HOST;
}

/* For a frame from @station. One that came in by another device may have a forged MAC. */
u16 ipoib_frame_holder(const struct ipoib_segment *seg, const struct sk_buff *skb,
		       const struct ipoib_station *station)
{
	u16 holder = ipoib_group_holder(seg, station);

	return holder == IPOIB_GROUP_LIKE_HOST && !skb->skb_iif ? ipoib_host_holder(seg) : holder;
}
