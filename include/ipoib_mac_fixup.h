/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _IPOIB_MAC_FIXUP_H
#define _IPOIB_MAC_FIXUP_H

#include "eth/switch/station.h"

#define IPOIB_DEFAULT_BINDINGS	65536
#define IPOIB_MAX_BINDINGS	1048576
#define IPOIB_HOST_PREFIX	128
#define IPOIB_V4_PREFIX		96	/* added to the length of an IPv4 prefix */

struct ipoib_prefix {
	struct in6_addr ip;
	u32 len;
};

struct ipoib_binding;

struct ipoib_via {
	struct in6_addr ip;
	struct rcu_head rcu;
};

/* A static binding that the administrator is adding. */
struct ipoib_static {
	struct ipoib_prefix key;
	struct ipoib_segment *seg;
	u8 mac[ETH_ALEN] __aligned(2);
	bool strict;
	struct ipoib_via *via;		/* in place of @mac; the commit takes it over */
	struct ipoib_station *station;
	struct ipoib_binding *binding;
};

/* Under RCU, with bottom halves off. */
struct ipoib_binding *ipoib_binding_next(struct ipoib_segment *seg, unsigned long *cursor);
unsigned int ipoib_bindings_count(const struct ipoib_segment *seg, bool only_static);

/* Under the segment's lock. */
void ipoib_bindings_drop_station(struct ipoib_segment *seg, struct ipoib_station *station);

/* These may sleep. */
int ipoib_static_reserve(struct ipoib_static *line);
void ipoib_static_commit(struct ipoib_static *line);
void ipoib_static_cancel(struct ipoib_static *line);
void ipoib_bindings_flush(struct ipoib_segment *seg, bool statics);
int ipoib_binding_delete(struct ipoib_segment *seg, const struct ipoib_prefix *key);

#endif
