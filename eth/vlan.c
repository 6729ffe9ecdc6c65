// SPDX-License-Identifier: GPL-2.0
/* Which VLANs have a segment, and which of those may run. */
#include <linux/rtnetlink.h>
#include <rdma/ib_cache.h>

#include "eth/vlan.h"

#define IDLE_TIME (10 * HZ)

/* Who gets a P_Key that two links want, or the last link that may run. */
enum rank {
	RANK_UNTAGGED,
	RANK_MAPPED,
	RANK_DEFAULT,
	RANK_TAG,			/* nothing but a frame has asked for it */
	NR_RANKS
};

static enum rank rank_of(const struct ipoib_segment *seg)
{
	if (!seg->vid)
		return RANK_UNTAGGED;
	if (test_bit(seg->vid, seg->eth->vids_mapped))
		return RANK_MAPPED;
	if (test_bit(seg->vid, seg->eth->vids) || seg->eth->iface.fabric.ops->has_partitions)
		return RANK_DEFAULT;
	return RANK_TAG;
}

static void make(struct ipoib_eth *eth, u16 vid)
{
	if (!ipoib_vlan_is_carried(eth, vid) && !ipoib_segment_get(eth, vid))
		eth->iface.unsettled = true;
}

static void read_pkeys(struct ipoib_eth *eth, bool make_segments)
{
	const struct ipoib_fabric *fabric = &eth->iface.fabric;
	u16 pkey, vid;
	int i;

	for (i = 0; i < fabric->attr.pkey_tbl_len; i++) {
		if (ib_get_cached_pkey(fabric->ibdev, fabric->num, i, &pkey))
			continue;
		vid = pkey & ~IPOIB_PKEY_FULL;
		if (vid < VLAN_N_VID)
			set_bit(vid, eth->pkeys_seen);
		if (make_segments && ipoib_vid_is_asked_for(eth, vid))
			make(eth, vid);
	}
}

static bool is_unused(const struct ipoib_segment *seg)
{
	enum rank rank = rank_of(seg);

	return rank >= RANK_DEFAULT &&
	       (!ipoib_vid_is_asked_for(seg->eth, seg->vid) ||
		ipoib_vlan_is_carried(seg->eth, seg->vid) || (rank == RANK_TAG && seg->retired));
}

/* Any guest can send any tag. So at the limit, the idlest link that a tag made gives way. */
static bool make_room_for_tag(struct ipoib_eth *eth, u16 tag)
{
	struct ipoib_segment *seg, *idlest = NULL;
	struct ipoib_link *link;
	unsigned int wanted = 0;
	unsigned long vid;

	xa_for_each(&eth->iface.links, vid, link) {
		seg = ipoib_segment(link);
		if (vid == tag || is_unused(seg))
			continue;
		wanted++;
		if (rank_of(seg) == RANK_TAG && ipoib_older(&seg->used, IDLE_TIME) &&
		    (!idlest || time_before(READ_ONCE(seg->used), READ_ONCE(idlest->used))))
			idlest = seg;
	}
	if (wanted < IPOIB_MAX_RUNNING_LINKS)
		return true;

	if (idlest)
		WRITE_ONCE(idlest->retired, true);
	else
		ipoib_stamp(&eth->links_full);
	return idlest;
}

static void make_for_tags(struct ipoib_eth *eth)
{
	struct ipoib_segment *seg;
	unsigned int vid;

	for_each_set_bit(vid, eth->vids_used, VLAN_N_VID) {
		clear_bit(vid, eth->vids_used);
		if (!ipoib_vid_is_asked_for(eth, vid) || ipoib_recent(&eth->links_full, HZ) ||
		    !make_room_for_tag(eth, vid))
			continue;
		make(eth, vid);
		seg = ipoib_segment_find(eth, vid);
		if (seg) {
			ipoib_touch(&seg->used);
			WRITE_ONCE(seg->retired, false);
		}
	}
}

/* A VLAN device gets one even without a P_Key, so that its status can say so. */
static void make_for_devices(struct ipoib_eth *eth)
{
	unsigned int vid;
	bool found;

	/* The device is listed only later in the section that registers its VID. */
	rtnl_lock();
	for_each_set_bit(vid, eth->vids, VLAN_N_VID) {
		if (ipoib_vlan_is_carried(eth, vid))
			continue;
		rcu_read_lock();
		found = __vlan_find_dev_deep_rcu(eth->iface.port.dev, htons(ETH_P_8021Q), vid);
		rcu_read_unlock();
		if (found)
			make(eth, vid);
	}
	rtnl_unlock();
}

static enum ipoib_reason admit(struct ipoib_segment *seg, unsigned int running)
{
	u16 pkey = ipoib_link_wanted_pkey(seg->link) & ~IPOIB_PKEY_FULL;

	if (is_unused(seg))
		return IPOIB_REASON_UNUSED;
	if (__test_and_set_bit(pkey, seg->eth->pkeys_taken))
		return IPOIB_REASON_PKEY_IN_USE;
	return running < IPOIB_MAX_RUNNING_LINKS ? IPOIB_REASON_NONE : IPOIB_REASON_TOO_MANY_LINKS;
}

void ipoib_vlan_converge(struct ipoib_iface *iface, enum ipoib_reason barred, unsigned long events)
{
	struct ipoib_eth *eth = container_of(iface, struct ipoib_eth, iface);
	unsigned int running = 0;
	struct ipoib_segment *seg;
	struct ipoib_link *link;
	unsigned long vid;
	enum rank rank;

	if (iface->fabric.ops->has_partitions && !(events & BIT(IPOIB_IFACE_REMOVE)))
		read_pkeys(eth, !barred);
	if (!barred) {
		if (events & (BIT(IPOIB_ETH_VLANS) | BIT(IPOIB_IFACE_RETRY) |
			      BIT(IPOIB_IFACE_RESTART)))
			make_for_devices(eth);
		make_for_tags(eth);
	}

	bitmap_zero(eth->pkeys_taken, IPOIB_NR_PKEYS);

	/* Each gets one turn, even if the user maps it anew while we are here. */
	xa_for_each(&iface->links, vid, link)
		ipoib_segment(link)->rank = rank_of(ipoib_segment(link));

	for (rank = 0; rank < NR_RANKS; rank++) {
		xa_for_each(&iface->links, vid, link) {
			seg = ipoib_segment(link);
			if (seg->rank != rank)
				continue;
			ipoib_segment_converge(seg, barred ?: admit(seg, running), events);
			running += link->state != IPOIB_LINK_DOWN;
		}
	}

	if (events & BIT(IPOIB_IFACE_REMOVE))
		xa_for_each(&iface->links, vid, link)
			ipoib_segment_destroy(ipoib_segment(xa_erase(&iface->links, vid)));
}
