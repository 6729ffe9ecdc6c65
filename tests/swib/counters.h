/* SPDX-License-Identifier: GPL-2.0 */
/* Each adapter's counters. Documentation/test-subnet.md explains them. */
#ifndef SWIB_COUNTERS_H
#define SWIB_COUNTERS_H

#define SWIB_FOR_EACH_COUNTER(X)		\
	/* Live objects */			\
	X(PDS, pds)				\
	X(CQS, cqs)				\
	X(SRQS, srqs)				\
	X(QPS, qps)				\
	X(RC_QPS, rc_qps)			\
	X(AHS, ahs)				\
	X(GROUPS, groups)			\
	/* Traffic */				\
	X(TX_UD, tx_ud)				\
	X(TX_RC, tx_rc)				\
	X(TX_MAD, tx_mad)			\
	X(TX_PATH_QUERIES, tx_path_queries)	\
	X(TX_JOINS, tx_joins)			\
	X(TX_LSO, tx_lso)			\
	X(TX_CSUM, tx_csum)			\
	X(RX_UD, rx_ud)				\
	X(RX_RC, rx_rc)				\
	X(LONGEST_UD, longest_ud)		\
	X(LONGEST_RC, longest_rc)		\
	X(INTERRUPTS, interrupts)		\
	/* Losses that a fabric can have */	\
	X(NO_ROUTE, no_route)			\
	X(NO_QP, no_qp)				\
	X(NO_RECV, no_recv)			\
	X(SHORT_RECV, short_recv)		\
	X(PKEY_DROPS, pkey_drops)		\
	X(QKEY_DROPS, qkey_drops)		\
	X(GID_DROPS, gid_drops)			\
	X(MTU_DROPS, mtu_drops)			\
	X(RNR_NAKS, rnr_naks)			\
	X(RC_TIMEOUTS, rc_timeouts)		\
	X(GROUPS_REFUSED, groups_refused)	\
	X(FAULTS, faults)			\
	/* Violations: a consumer's bugs */	\
	X(OVERSIZE_UD, oversize_ud)		\
	X(SQ_OVERFLOW, sq_overflow)		\
	X(RQ_OVERFLOW, rq_overflow)		\
	X(CQ_OVERFLOW, cq_overflow)		\
	X(BAD_TRANSITION, bad_transition)	\
	X(BAD_STATE, bad_state)			\
	X(BAD_ATTRIBUTE, bad_attribute)		\
	X(BAD_SGE, bad_sge)			\
	X(BAD_LKEY, bad_lkey)			\
	X(BAD_OPCODE, bad_opcode)		\
	X(BAD_AH, bad_ah)			\
	X(BAD_OFFLOAD, bad_offload)		\
	X(BAD_ATTACH, bad_attach)		\
	X(BAD_CONTEXT, bad_context)		\
	X(BUSY_DESTROY, busy_destroy)

#define SWIB_COUNTER_ID(id, name) SWIB_##id,

enum swib_counter {
	SWIB_FOR_EACH_COUNTER(SWIB_COUNTER_ID)
	SWIB_COUNTERS,
	SWIB_LAST_OBJECT = SWIB_GROUPS,
};

#endif
