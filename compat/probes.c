// SPDX-License-Identifier: GPL-2.0
/*
 * Questions to the kernel's headers. Its version says too little, because distributions and
 * OFED bring new interfaces to old kernels.
 *
 * PROBE(NAME, expression) defines IPOIB_HAS_NAME as 1 if the expression compiles, and else as 0.
 * NEED(name, expression) stops the build with a message unless it does.
 *
 * Warnings are off, so a call of an undeclared function compiles: name it without calling it.
 * A probe ends with the first line that ends with a parenthesis.
 */
#include <generated/utsrelease.h>
#include <linux/dim.h>
#include <linux/ethtool.h>
#include <linux/hrtimer.h>
#include <linux/net_tstamp.h>
#include <linux/netdevice.h>
#include <net/netdev_lock.h>
#include <net/genetlink.h>
#include <net/ip_fib.h>
#include <net/netdev_queues.h>
#include <net/page_pool/helpers.h>
#include <net/rtnetlink.h>
#include <rdma/ib_cm.h>
#include <rdma/ib_sa.h>

#define PROBE(name, ...)	void probe_##name(void) { (void)(__VA_ARGS__); }
#define NEED			PROBE

#define MEMBER(type, ...)	(((struct type *)0)->__VA_ARGS__)
#define TRUE(condition)		sizeof(char[(condition) ? 1 : -1])
#define IS(value, type)		TRUE(__builtin_types_compatible_p(typeof(value), type))

NEED(CONFIG_INET, TRUE(IS_ENABLED(CONFIG_INET)))
NEED(CONFIG_INFINIBAND, TRUE(IS_ENABLED(CONFIG_INFINIBAND)))
NEED(CONFIG_PAGE_POOL, TRUE(IS_ENABLED(CONFIG_PAGE_POOL)))
NEED(ib_uses_virt_dma, ib_uses_virt_dma)
NEED(page_pool_put_full_page, page_pool_put_full_page)

PROBE(CHECKED_BIG_TCP, netif_get_gso_max_size, MEMBER(net_device, tcx_ingress))
PROBE(DIM_BY_POINTER, net_dim(NULL, (struct dim_sample *)0))
PROBE(FIB_NH_COMMON, MEMBER(fib_result, nhc))
PROBE(FORCE_FORWARDING, MEMBER(ipv6_devconf, force_forwarding))
PROBE(GRO_BITMASK, MEMBER(napi_struct, gro_bitmask), MEMBER(napi_struct, rx_count))
PROBE(GRO_IPV4_MAX_SIZE, MEMBER(net_device, gro_ipv4_max_size))
PROBE(GRO_MAX_SIZE, MEMBER(net_device, gro_max_size))
/* OFED hides the header of this structure, so its cards have only the ioctl. */
PROBE(HWTSTAMP_LOWER, generic_hwtstamp_set_lower, sizeof(struct kernel_hwtstamp_config))
PROBE(ETH_IOCTL, MEMBER(net_device_ops, ndo_eth_ioctl))
PROBE(HRTIMER_SETUP, hrtimer_setup)
PROBE(GRO_NODE, MEMBER(napi_struct, gro.bitmask))
PROBE(KERNEL_CAP_FLAGS, MEMBER(ib_device_attr, kernel_cap_flags))
PROBE(KERNEL_COALESCE, MEMBER(ethtool_ops, get_coalesce)(NULL, NULL, NULL, NULL))
PROBE(KERNEL_RINGPARAM, MEMBER(ethtool_ops, get_ringparam)(NULL, NULL, NULL, NULL))
PROBE(KERNEL_TS_INFO, sizeof(struct kernel_ethtool_ts_info))
PROBE(LISTEN_WITHOUT_MASK, ib_cm_listen(NULL, 0))
PROBE(NAPI_BUILD_SKB, napi_build_skb)
PROBE(NAPI_WITHOUT_WEIGHT, netif_napi_add(NULL, NULL, NULL))
PROBE(NET_COOKIE, IS(MEMBER(net, net_cookie), u64))
PROBE(NEWLINK_PARAMS, sizeof(struct rtnl_newlink_params))
PROBE(NLA_STRSCPY, nla_strscpy)
PROBE(OPS_LOCK, netdev_lock_ops)
PROBE(PAGE_POOL_FRAGS, page_pool_dev_alloc_frag)
PROBE(PAGE_POOL_NAPI, MEMBER(page_pool, p.napi))
PROBE(QUEUE_NAPI, netif_queue_set_napi)
PROBE(QUEUE_STATS, MEMBER(net_device, stat_ops), sizeof(struct netdev_stat_ops))
PROBE(SELECT_QUEUE_WITHOUT_FALLBACK, MEMBER(net_device_ops, ndo_select_queue)(NULL, NULL, NULL))
PROBE(SKB_RECYCLING, skb_mark_for_recycle, skb_mark_for_recycle(NULL))
PROBE(TSO_MAX_SIZE, netif_set_tso_max_size)
PROBE(WIDE_PORT_NUMBERS, IS(MEMBER(ib_qp, port), u32))

/* A callback of the wrong type is only a warning, so compare the whole function. */
#define PATH_QUERY(...)									\
	int (struct ib_sa_client *, struct ib_device *, u32, struct sa_path_rec *,	\
	     ib_sa_comp_mask, unsigned long, gfp_t,					\
	     void (*)(int, struct sa_path_rec *, __VA_ARGS__), void *, struct ib_sa_query **)

PROBE(PATH_COUNT, IS(ib_sa_path_rec_get, PATH_QUERY(int, void *)))
PROBE(UNSIGNED_PATH_COUNT, IS(ib_sa_path_rec_get, PATH_QUERY(unsigned int, void *)))

/* Its failure shows that the compiler came this far. */
PROBE(NEVER, ipoib_never_declared)
