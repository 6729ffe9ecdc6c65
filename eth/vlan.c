// SPDX-License-Identifier: GPL-2.0
/* Which VLANs have a link, and which of those may run. */
#include <linux/rtnetlink.h>
#include <rdma/ib_cache.h>

#include "core/link.h"
#include "eth/vlan.h"

/* Who gets a P_Key that two links want. */
enum rank {
	RANK_UNTAGGED,
	RANK_MAPPED,
	RANK_DEFAULT,
	NR_RANKS
};

static enum rank link_rank(const struct ipoib_link *link)
{
	if (!link->vid)
		return RANK_UNTAGGED;
	return READ_ONCE(link->mapped_pkey) ? RANK_MAPPED : RANK_DEFAULT;
}

/*
 * A bridge registers VID 1 and never says that it is untagged. Open vSwitch and
 * bridges that do not filter register nothing.
 */
static bool vid_is_asked_for(const struct ipoib_port *port, u16 vid)
{
	return vid > 1 && vid < VLAN_VID_MASK &&
	       (test_bit(vid, port->vids) || ipoib_setting(port, promiscuous));
}

static void link_make(struct ipoib_port *port, u16 vid)
{
	if (!ipoib_link_get(port, vid))
		port->unsettled = true;
}

static void make_for_pkeys(struct ipoib_port *port)
{
	u16 pkey;
	int i;

	for (i = 0; i < port->attr.pkey_tbl_len; i++)
		if (!ib_get_cached_pkey(port->ibdev, port->num, i, &pkey) &&
		    vid_is_asked_for(port, pkey & ~IPOIB_PKEY_FULL))
			link_make(port, pkey & ~IPOIB_PKEY_FULL);
}

/* Any guest can send any tag, so this way has a limit. */
static void make_for_tags(struct ipoib_port *port)
{
	unsigned int vid;

	for_each_set_bit(vid, port->vids_used, VLAN_N_VID) {
		clear_bit(vid, port->vids_used);
		if (vid_is_asked_for(port, vid) &&
		    atomic_read(&port->nr_links) < IPOIB_MAX_RUNNING_LINKS)
			link_make(port, vid);
	}
}

/* A VLAN device gets a link even without a P_Key, so that its status can say so. */
static void make_for_devices(struct ipoib_port *port)
{
	unsigned int vid;
	bool found;

	/* The device is listed only later in the section that registers its VID. */
	rtnl_lock();
	for_each_set_bit(vid, port->vids, VLAN_N_VID) {
		rcu_read_lock();
		found = __vlan_find_dev_deep_rcu(port->dev, htons(ETH_P_8021Q), vid);
		rcu_read_unlock();
		if (found)
			link_make(port, vid);
	}
	rtnl_unlock();
}

static enum ipoib_reason link_admit(struct ipoib_link *link, unsigned int running)
{
	unsigned long *taken = link->port->pkeys_taken;

	if (link_rank(link) == RANK_DEFAULT && !vid_is_asked_for(link->port, link->vid))
		return IPOIB_REASON_UNUSED;
	if (__test_and_set_bit(ipoib_link_wanted_pkey(link) & ~IPOIB_PKEY_FULL, taken))
		return IPOIB_REASON_PKEY_IN_USE;
	return running < IPOIB_MAX_RUNNING_LINKS ? IPOIB_REASON_NONE : IPOIB_REASON_TOO_MANY_LINKS;
}

void ipoib_vlan_converge(struct ipoib_port *port, enum ipoib_reason barred, unsigned long events)
{
	unsigned int running = 0;
	struct ipoib_link *link;
	unsigned long vid;
	enum rank rank;

	if (!barred) {
		if (events & (BIT(IPOIB_PORT_VLANS) | BIT(IPOIB_PORT_RESTART)))
			make_for_devices(port);
		if (port->fabric->has_lids)
			make_for_pkeys(port);
		make_for_tags(port);
	}

	bitmap_zero(port->pkeys_taken, IPOIB_NR_PKEYS);

	/* Each gets one turn, even if the user maps it anew while we are here. */
	xa_for_each(&port->links, vid, link)
		link->rank = link_rank(link);

	for (rank = 0; rank < NR_RANKS; rank++) {
		xa_for_each(&port->links, vid, link) {
			if (link->rank != rank)
				continue;
			ipoib_link_converge(link, barred ?: link_admit(link, running), events);
			running += link->state != IPOIB_LINK_DOWN;
		}
	}
}
