/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SWIB_COMPAT_H
#define SWIB_COMPAT_H

#include <linux/hex.h>
#include <linux/hrtimer.h>
#include <linux/netdevice.h>

#if !IPOIB_HAS_CREATE_CQ_BUNDLE
#define SWIB_CREATE_CQ_DATA struct ib_udata
#else
#define SWIB_CREATE_CQ_DATA struct uverbs_attr_bundle
#endif

/* A negative number becomes one that is out of every range. */
#if !IPOIB_HAS_MATCH_UINT
#define match_uint(text, value) match_int(text, (int *)(value))
#endif

#if !IPOIB_HAS_REG_MR_DMAH
#define SWIB_REG_MR_DATA struct ib_udata *udata
#else
#define SWIB_REG_MR_DATA struct ib_dmah *dmah, struct ib_udata *udata
#endif

#if !IPOIB_HAS_KERNEL_CAP_FLAGS && !defined(IBK_VIRTUAL_FUNCTION)
#define IBK_VIRTUAL_FUNCTION IB_DEVICE_VIRTUAL_FUNCTION
#endif

/* The engine */

#if !IPOIB_HAS_DEV_ADDR_MOD && !defined(dev_addr_mod)
#define dev_addr_mod(dev, offset, bytes, len) memcpy((dev)->dev_addr + (offset), bytes, len)
#endif

#if !IPOIB_HAS_OWN_TS_INFO && !defined(kernel_ethtool_ts_info)
#define kernel_ethtool_ts_info ethtool_ts_info
#endif

/* Headers cannot show when mlx5 and stock left the ioctl. This member came at about that time. */
#define SWIB_STAMPS_BY_NDO IPOIB_HAS_RING_COUNT

/* Where a device can ask for it, mlx5 has all its operations called under the device's own lock. */
#if IPOIB_HAS_INSTANCE_LOCK
#define swib_request_instance_lock(dev) ((dev)->request_ops_lock = true)
#define swib_instance_is_locked(dev) mutex_is_locked(&(dev)->lock)
#define swib_lock_instance netdev_lock
#define swib_unlock_instance netdev_unlock
#define swib_napi_add netif_napi_add_locked
#define swib_napi_del netif_napi_del_locked
#define swib_napi_enable napi_enable_locked
#define swib_napi_disable napi_disable_locked
#else
#define swib_request_instance_lock(...) do {} while (0)
#define swib_instance_is_locked(...) true
#define swib_lock_instance(...) do {} while (0)
#define swib_unlock_instance(...) do {} while (0)
#define swib_napi_add netif_napi_add
#define swib_napi_del netif_napi_del
#define swib_napi_enable napi_enable
#define swib_napi_disable napi_disable
#endif

#ifdef PP_FLAG_PAGE_FRAG
#define SWIB_POOL_FRAGMENTS PP_FLAG_PAGE_FRAG
#else
#define SWIB_POOL_FRAGMENTS 0
#endif

/* Where pages cannot be shared and do not come back, each piece is a page that leaves the pool. */
#if IPOIB_HAS_PAGE_POOL_FRAGS && IPOIB_HAS_SKB_RECYCLING
#define swib_pool_take page_pool_dev_alloc_frag
#define swib_pool_let_go(...) do {} while (0)
#else
#define swib_pool_take(pool, ...) page_pool_dev_alloc_pages(pool)
#define swib_pool_let_go page_pool_release_page
#endif

#endif
