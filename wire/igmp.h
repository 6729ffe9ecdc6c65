/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _IPOIB_IGMP_H
#define _IPOIB_IGMP_H

#include "wire/wire.h"

/* @group is IPv4-mapped for IGMP. A leave means "may have no listener left". */
typedef void (*ipoib_report_fn)(void *ctx, const struct in6_addr *group, bool join);

/*
 * Calls @fn for each group in an IGMP (v1 to v3) or MLD (v1, v2) report or
 * leave; @pkt starts at the IP header. Returns 0, also for other messages, or
 * -EINVAL without having called @fn.
 */
int ipoib_igmp_parse(const void *pkt, size_t len, ipoib_report_fn fn, void *ctx);
int ipoib_mld_parse(const void *pkt, size_t len, ipoib_report_fn fn, void *ctx);

#endif
