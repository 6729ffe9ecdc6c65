// SPDX-License-Identifier: GPL-2.0
/* What an adapter's driver must know of the kernel, beyond what ours does. */
#include <linux/parser.h>

#include "../../compat/probes.c"

PROBE(CORE_ALLOCATES_QP, MEMBER(ib_device_ops, size_ib_qp))
PROBE(DEV_ADDR_MOD, dev_addr_mod)
PROBE(INSTANCE_LOCK, MEMBER(net_device, request_ops_lock))
PROBE(OWN_TS_INFO, sizeof(struct kernel_ethtool_ts_info))
PROBE(POOL_OF_NAPI, MEMBER(page_pool_params, napi))
PROBE(RING_COUNT, MEMBER(ethtool_ops, get_rx_ring_count))
PROBE(MATCH_UINT, match_uint)
PROBE(REG_MR_DMAH, MEMBER(ib_device_ops, reg_user_mr)(NULL, 0, 0, 0, 0, NULL, NULL))
PROBE(CREATE_CQ_BUNDLE, IS(*MEMBER(ib_device_ops, create_cq),
			   int (struct ib_cq *, const struct ib_cq_init_attr *,
				struct uverbs_attr_bundle *)))
