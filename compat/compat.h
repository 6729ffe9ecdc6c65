/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Makes an older kernel look like the newest. Kbuild includes this first in every file, and
 * probes.c decides each case. A header that an older kernel lacks has a stand-in in include/.
 */
#if !defined(_IPOIB_COMPAT_H) && !defined(IPOIB_PROBING)
#define _IPOIB_COMPAT_H

#include <linux/dim.h>
#include <linux/netdevice.h>
#include <net/page_pool/helpers.h>

#include "ipoib_features.h"

/* The core kernel */

#if !IPOIB_HAS_HRTIMER_SETUP
#define hrtimer_setup ipoib_hrtimer_setup
static inline void hrtimer_setup(struct hrtimer *timer,
				 enum hrtimer_restart (*fn)(struct hrtimer *),
				 clockid_t clock, enum hrtimer_mode mode)
{
	hrtimer_init(timer, clock, mode);
	timer->function = fn;
}
#endif

#if !IPOIB_HAS_DIM_BY_POINTER
#define ipoib_net_dim(dim, sample) net_dim(dim, *(sample))
#else
#define ipoib_net_dim net_dim
#endif

/* Network devices */

#if !IPOIB_HAS_NAPI_WITHOUT_WEIGHT
#define netif_napi_add(dev, napi, poll) netif_napi_add(dev, napi, poll, NAPI_POLL_WEIGHT)
#endif

/* There is no BIG TCP, so the stack's own limit of 64 KiB stays. */
#if !IPOIB_HAS_TSO_MAX_SIZE
#undef netif_set_tso_max_size
#define netif_set_tso_max_size(...) do {} while (0)
#endif

static inline void ipoib_copy_gro_sizes(struct net_device *to, const struct net_device *from)
{
#if IPOIB_HAS_GRO_MAX_SIZE
	WRITE_ONCE(to->gro_max_size, READ_ONCE(from->gro_max_size));
#endif
#if IPOIB_HAS_GRO_IPV4_MAX_SIZE
	WRITE_ONCE(to->gro_ipv4_max_size, READ_ONCE(from->gro_ipv4_max_size));
#endif
}

/* Before 6.15, no driver's operations need more than RTNL. */
#if !IPOIB_HAS_OPS_LOCK
static inline void netdev_lock_ops(struct net_device *dev) {}
static inline void netdev_unlock_ops(struct net_device *dev) {}
#endif

#if !IPOIB_HAS_ETH_IOCTL
#define ndo_eth_ioctl ndo_do_ioctl
#endif

#if !IPOIB_HAS_QUEUE_NAPI
#define netif_queue_set_napi(...) do {} while (0)
#endif

/* If we cannot tell, every packet goes through GRO, which keeps them in order. */
static inline bool ipoib_gro_is_empty(const struct napi_struct *napi)
{
#if IPOIB_HAS_GRO_NODE
	return !napi->gro.bitmask && !napi->gro.rx_count;
#elif IPOIB_HAS_GRO_BITMASK
	return !napi->gro_bitmask && !napi->rx_count;
#else
	return false;
#endif
}

#if IPOIB_HAS_SELECT_QUEUE_WITHOUT_FALLBACK
#define IPOIB_SELECT_QUEUE_REST(...) struct net_device *__VA_ARGS__
#else
#define IPOIB_SELECT_QUEUE_REST(...) \
	struct net_device *__VA_ARGS__, select_queue_fallback_t fallback
#endif

/* The newlink operation's parameters, and how to get at them. The namespace is the parent's. */
#if IPOIB_HAS_NEWLINK_PARAMS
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

/* On older kernels, ethtool's user gets the error without our message. */
#if IPOIB_HAS_KERNEL_RINGPARAM
#define IPOIB_RING_PARAMETERS struct ethtool_ringparam *ring, \
	struct kernel_ethtool_ringparam *kernel, struct netlink_ext_ack *ack
#define IPOIB_RING_EXTACK ack
#define IPOIB_RING_CALL(op, dev) op(dev, ring, kernel, ack)
#else
#define IPOIB_RING_PARAMETERS struct ethtool_ringparam *ring
#define IPOIB_RING_EXTACK NULL
#define IPOIB_RING_CALL(op, dev) op(dev, ring)
#endif

#if IPOIB_HAS_KERNEL_COALESCE
#define IPOIB_COALESCE_PARAMETERS struct ethtool_coalesce *coalesce, \
	struct kernel_ethtool_coalesce *kernel, struct netlink_ext_ack *ack
#define IPOIB_COALESCE_EXTACK ack
#define IPOIB_COALESCE_CALL(op, dev) op(dev, coalesce, kernel, ack)
#else
#define IPOIB_COALESCE_PARAMETERS struct ethtool_coalesce *coalesce
#define IPOIB_COALESCE_EXTACK NULL
#define IPOIB_COALESCE_CALL(op, dev) op(dev, coalesce)
#endif

#if !IPOIB_HAS_KERNEL_TS_INFO && !defined(kernel_ethtool_ts_info)
#define kernel_ethtool_ts_info ethtool_ts_info
#endif

/* The network stack */

/*
 * Names a namespace without holding it. Older kernels leave the cookie 0 until BPF asks for it.
 * There, the inode number tells living namespaces apart, and the random salt of the hash
 * tables tells a namespace from a dead one that had its number.
 */
static inline u64 ipoib_net_cookie(const struct net *net)
{
#if IPOIB_HAS_NET_COOKIE
	return net->net_cookie;
#else
	return (u64)net->hash_mix << 32 | net->ns.inum;
#endif
}

#if !IPOIB_HAS_NLA_STRSCPY && !defined(nla_strscpy)
#define nla_strscpy nla_strlcpy
#endif

/* An IPv4 route's gateway can only be IPv4. */
#if !IPOIB_HAS_FIB_NH_COMMON
#include <net/ip_fib.h>

struct fib_nh_common {
	struct net_device *nhc_dev;
	u8 nhc_gw_family;
	union {
		__be32 ipv4;
		struct in6_addr ipv6;
	} nhc_gw;
};

static inline struct fib_nh_common *ipoib_next_hop(struct fib_result *result,
						   struct fib_nh_common *hop)
{
	hop->nhc_dev = FIB_RES_DEV(*result);
	hop->nhc_gw.ipv4 = FIB_RES_GW(*result);
	hop->nhc_gw_family = hop->nhc_gw.ipv4 ? AF_INET : 0;
	return hop;
}

#define FIB_RES_NHC(result) ipoib_next_hop(&(result), &(struct fib_nh_common){})
#endif

/* A device can forward IPv6 although the host as a whole does not. */
#if IPOIB_HAS_FORCE_FORWARDING
#define ipoib_forces_forwarding(cnf) READ_ONCE((cnf)->force_forwarding)
#else
#define ipoib_forces_forwarding(...) false
#endif

/* Page pools */

#ifdef PP_FLAG_PAGE_FRAG
#define IPOIB_PP_FRAGMENTS PP_FLAG_PAGE_FRAG
#else
#define IPOIB_PP_FRAGMENTS 0
#endif

/*
 * Call this for each page of a pool that goes into a socket buffer. Where the stack cannot
 * bring the page back, it must leave the pool now, or its DMA mapping would never be undone.
 */
static inline void ipoib_page_leaves_driver(struct page_pool *pool, struct page *page)
{
#if !IPOIB_HAS_SKB_RECYCLING
	page_pool_release_page(pool, page);
#endif
}

/* For a pool that is already filled. Returns whether the kernel makes use of @napi. */
static inline bool ipoib_pool_set_napi(struct page_pool *pool, struct napi_struct *napi)
{
#if IPOIB_HAS_PAGE_POOL_NAPI
	WRITE_ONCE(pool->p.napi, napi);
#endif
	return IPOIB_HAS_PAGE_POOL_NAPI && napi;
}

#if !IPOIB_HAS_SKB_RECYCLING
#define skb_mark_for_recycle(skb) ((void)(skb))
#endif

/* The caller takes this for a shortage, and turns to napi_alloc_skb(). */
#if !IPOIB_HAS_PAGE_POOL_FRAGS || !IPOIB_HAS_SKB_RECYCLING
#define page_pool_dev_alloc_frag(...) NULL
#endif

#if !IPOIB_HAS_NAPI_BUILD_SKB
#define napi_build_skb build_skb
#endif

/* RDMA, which follows OFED's release where that is used */

#if !IPOIB_HAS_KERNEL_CAP_FLAGS
#define kernel_cap_flags device_cap_flags
#define IBK_BLOCK_MULTICAST_LOOPBACK IB_DEVICE_BLOCK_MULTICAST_LOOPBACK
#define IBK_LOCAL_DMA_LKEY IB_DEVICE_LOCAL_DMA_LKEY
#define IBK_UD_TSO IB_DEVICE_UD_TSO
#endif

/* As the core passes it to a callback. */
#if IPOIB_HAS_WIDE_PORT_NUMBERS
#define ipoib_port_num_t u32
#else
#define ipoib_port_num_t u8
#endif

/* A mask of 0 matches the whole service ID. */
#if !IPOIB_HAS_LISTEN_WITHOUT_MASK
#include <rdma/ib_cm.h>
#define ib_cm_listen(id, service) ib_cm_listen(id, service, 0)
#endif

/* The last parameters of a path query's callback. */
#if IPOIB_HAS_UNSIGNED_PATH_COUNT
#define IPOIB_PATH_CONTEXT unsigned int count, void *context
#elif IPOIB_HAS_PATH_COUNT
#define IPOIB_PATH_CONTEXT int count, void *context
#else
#define IPOIB_PATH_CONTEXT void *context
#endif

#endif
