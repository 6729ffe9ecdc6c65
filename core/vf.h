/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _IPOIB_VF_H
#define _IPOIB_VF_H

#include <linux/netdevice.h>

int ipoib_vf_get_config(struct net_device *dev, int vf, struct ifla_vf_info *info);
int ipoib_vf_get_stats(struct net_device *dev, int vf, struct ifla_vf_stats *stats);
int ipoib_vf_get_guid(struct net_device *dev, int vf, struct ifla_vf_guid *node_guid,
		      struct ifla_vf_guid *port_guid);
int ipoib_vf_set_guid(struct net_device *dev, int vf, u64 guid, int type);
int ipoib_vf_set_link_state(struct net_device *dev, int vf, int state);

/* For a face's net_device_ops. Linux lets only an InfiniBand interface set a GUID. */
#define IPOIB_VF_OPS					\
	.ndo_get_vf_config = ipoib_vf_get_config,	\
	.ndo_get_vf_stats = ipoib_vf_get_stats,		\
	.ndo_get_vf_guid = ipoib_vf_get_guid,		\
	.ndo_set_vf_guid = ipoib_vf_set_guid,		\
	.ndo_set_vf_link_state = ipoib_vf_set_link_state

#endif
