/* SPDX-License-Identifier: GPL-2.0 */
/* The only place that tests the kernel's version. */
#ifndef _IPOIB_COMPAT_H
#define _IPOIB_COMPAT_H

#include <linux/dim.h>
#include <linux/netdevice.h>
#include <linux/version.h>

#define IPOIB_SINCE(major, minor, patch) \
	(KERNEL_VERSION(LINUX_VERSION_MAJOR, LINUX_VERSION_PATCHLEVEL, LINUX_VERSION_SUBLEVEL) >= \
	 KERNEL_VERSION(major, minor, patch))

#if !defined(LINUX_VERSION_MAJOR) || !IPOIB_SINCE(6, 1, 0)
#error "ipoib_eth needs Linux 6.1 or later, and these are the headers of an older kernel"
#endif

#if IPOIB_SINCE(6, 3, 0)
#define ipoib_path_count_t unsigned int
#else
#define ipoib_path_count_t int
#endif

#if IPOIB_SINCE(6, 4, 10)
#include <net/gso.h>
#endif

#if IPOIB_SINCE(6, 6, 0)
#include <net/page_pool/helpers.h>
#else
#include <net/page_pool.h>
#endif

#if IPOIB_SINCE(6, 7, 0)
#define IPOIB_PP_FRAGMENTS 0
#else
#define IPOIB_PP_FRAGMENTS PP_FLAG_PAGE_FRAG
#endif

/* The newlink operation's parameters, and how to get at them. The namespace is the parent's. */
#if IPOIB_SINCE(6, 15, 0)
#define IPOIB_NEWLINK_PARAMETERS struct net_device *dev, struct rtnl_newlink_params *params
#define IPOIB_NEWLINK_TB (params->tb)
#define IPOIB_NEWLINK_DATA (params->data)
#define IPOIB_NEWLINK_NET rtnl_newlink_link_net(params)
#else
#define IPOIB_NEWLINK_PARAMETERS \
	struct net *net, struct net_device *dev, struct nlattr **old_tb, struct nlattr **old_data
#define IPOIB_NEWLINK_TB old_tb
#define IPOIB_NEWLINK_DATA old_data
#define IPOIB_NEWLINK_NET net
#endif

#if IPOIB_SINCE(6, 2, 0)
#define ipoib_timer_stop timer_delete_sync
#else
#define ipoib_timer_stop del_timer_sync
#endif

#define IPOIB_HAS_QUEUE_STATS IPOIB_SINCE(6, 9, 0)
#if IPOIB_HAS_QUEUE_STATS
#include <net/netdev_queues.h>
#endif

#if IPOIB_SINCE(6, 13, 0)
#define ipoib_net_dim(dim, sample) net_dim(dim, sample)
#else
#define ipoib_net_dim(dim, sample) net_dim(dim, *(sample))
#endif

static inline bool ipoib_gro_is_empty(const struct napi_struct *napi)
{
#if IPOIB_SINCE(6, 15, 0)
	return !napi->gro.bitmask && !napi->gro.rx_count;
#else
	return !napi->gro_bitmask && !napi->rx_count;
#endif
}

#endif
