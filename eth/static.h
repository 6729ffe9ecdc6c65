/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _IPOIB_STATIC_H
#define _IPOIB_STATIC_H

#include "ipoib_mac_fixup.h"

/* One line of the administrator's. */
struct ipoib_static {
	struct ipoib_prefix key;
	struct ipoib_link *link;
	u8 mac[ETH_ALEN] __aligned(2);
	struct ipoib_via *via;		/* instead; the commit takes it */
	struct ipoib_station *station;
	struct ipoib_binding *binding;
};

/* These may sleep. */
int ipoib_static_reserve(struct ipoib_static *line);
void ipoib_static_commit(struct ipoib_static *line);
void ipoib_static_cancel(struct ipoib_static *line);

#endif
