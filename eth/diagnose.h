/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _IPOIB_DIAGNOSE_H
#define _IPOIB_DIAGNOSE_H

#include "core/link.h"

/* Under RCU. Both return bits numbered by enum ipoib_warning. */
u32 ipoib_diagnose_port(const struct ipoib_port *port);
u32 ipoib_diagnose_link(const struct ipoib_link *link, struct in6_addr *ip);

#endif
