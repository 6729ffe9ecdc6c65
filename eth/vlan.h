/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A VLAN has a partition, or is dropped, or is carried: its frames then cross the untagged link
 * with a tag. Only the administrator's settings give it a partition. The fabric's state and
 * a frame's tag never do, so a private VLAN stays private when its P_Key is missing.
 */
#ifndef _IPOIB_VLAN_H
#define _IPOIB_VLAN_H

#include "eth/eth.h"

/* Beside a VID, in what ipoib_frame_vlan() returns. */
#define IPOIB_VLAN_8021AD	0x1000

static inline bool ipoib_may_carry(const struct ipoib_eth *eth)
{
	return ipoib_setting(&eth->iface, extension) &&
	       ipoib_setting(eth, vlans) != IPOIB_VLANS_PARTITION;
}

/* Whether 0x8000 + @vlan is not its P_Key. A bridge registers VID 1 for its untagged frames. */
static inline bool ipoib_vlan_has_no_default(u16 vlan)
{
	return vlan == 1 || vlan >= VLAN_VID_MASK;
}

static inline bool ipoib_is_under_ovs(const struct ipoib_eth *eth)
{
	struct net_device *dev = eth->iface.port.dev;

	/* Only the packet paths ask, and they are under RCU. */
	if (netif_is_lag_port(dev))
		dev = netdev_master_upper_dev_get_rcu(dev) ?: dev;
	return netif_is_ovs_port(dev);
}

/* Where the port has its P_Key, the user may have meant that partition, so we do not guess. */
static inline bool ipoib_vlan_is_carried(const struct ipoib_eth *eth, u16 vlan)
{
	/* Open vSwitch goes by the VID alone. */
	if (unlikely(vlan & IPOIB_VLAN_8021AD) && ipoib_is_under_ovs(eth))
		vlan &= VLAN_VID_MASK;

	if (!vlan || !ipoib_may_carry(eth) ||
	    (vlan < VLAN_N_VID && test_bit(vlan, eth->vids_mapped)))
		return false;
	return ipoib_vlan_has_no_default(vlan) ||
	       ipoib_setting(eth, vlans) == IPOIB_VLANS_CARRIED ||
	       !test_bit(vlan, eth->vids_with_pkey);
}

/* Why the settings give @vid no link of its own, if they do not. */
static inline enum ipoib_reason ipoib_vlan_barred(const struct ipoib_eth *eth, u16 vid)
{
	if (!vid || test_bit(vid, eth->vids_mapped))
		return IPOIB_REASON_NONE;
	if (ipoib_vlan_has_no_default(vid) || ipoib_vlan_is_carried(eth, vid))
		return IPOIB_REASON_UNUSED;
	if (!ipoib_may_carry(eth) && test_bit(vid, eth->vids))
		return IPOIB_REASON_NONE;
	return test_bit(vid, eth->vids_with_pkey) ? IPOIB_REASON_UNMAPPED : IPOIB_REASON_UNUSED;
}

bool ipoib_vlan_has_device(const struct ipoib_eth *eth, u16 vid);

/* Linux strips VID 0, and most bridges VID 1. The next tag then names the VLAN. */
static inline bool ipoib_tag_may_vanish(u16 vlan)
{
	return vlan <= 1;
}

static inline u16 ipoib_vlan_of_tag(__be16 proto, u16 tci)
{
	u16 vid = tci & VLAN_VID_MASK;

	return vid && proto != htons(ETH_P_8021Q) ? vid | IPOIB_VLAN_8021AD : vid;
}

/* The VLAN that the frame's tag names, or 0. */
static inline u16 ipoib_frame_vlan(const struct sk_buff *skb)
{
	return skb_vlan_tag_present(skb) ? ipoib_vlan_of_tag(skb->vlan_proto, skb->vlan_tci) : 0;
}

/* Returns true once a minute. Otherwise it only reads, since every tagged frame comes here. */
static inline bool ipoib_vid_note(struct ipoib_recent_vids *vids, u16 vlan)
{
	if (vlan >= VLAN_N_VID || likely(ipoib_recent(&vids->noted[vlan], IPOIB_ALARM_TIME)))
		return false;
	ipoib_stamp(&vids->noted[vlan]);
	return true;
}

static inline bool ipoib_vid_is_recent(const struct ipoib_recent_vids *vids, u16 vid)
{
	return ipoib_recent(&vids->noted[vid], 2 * IPOIB_ALARM_TIME);
}

#endif
