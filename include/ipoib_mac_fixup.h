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

/* Whether a local address still has to be announced. */
enum ipoib_binding_state {
	IPOIB_BINDING_SETTLED,
	IPOIB_BINDING_VERIFYING,	/* announce it once its owner has claimed it again */
	IPOIB_BINDING_TO_ANNOUNCE,	/* its owner has just claimed it */
};

/* Says which MAC has an address or a prefix. Unless it is static or claimed, it is only a guess. */
struct ipoib_binding {
	struct ipoib_entry entry;
	struct ipoib_prefix key;
	bool is_static;
	bool reserved;			/* about to become static */
	bool strict;			/* static, and it wins over all that it covers */
	bool away;			/* static, and last claimed by the peer at @former */
	struct ipoib_station __rcu *owner;	/* NULL with @via, or while only reserved */
	struct ipoib_via __rcu *via;
	struct list_head node;		/* in one of its owner's lists */
	unsigned long seen;
	unsigned long claimed;		/* when ARP or ND last claimed it, or 0 */
	unsigned long moved;		/* when its owner last changed, or 0 */
	u8 former[ETH_ALEN] __aligned(2);	/* the owner before that */
	u8 state;			/* enum ipoib_binding_state */
	u8 ageing_probes;		/* since it was last seen */
	u8 role;
	bool by_host;			/* the last claim was the host's own */
	bool on_link;			/* a standard peer has asked for it */
	u32 unrouted;			/* when the host was last found not to route it, or 0 */
};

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

static inline bool ipoib_binding_is_guess(const struct ipoib_binding *binding)
{
	return !READ_ONCE(binding->claimed) && !READ_ONCE(binding->is_static);
}

/* Under RCU, with bottom halves off. */
struct ipoib_binding *ipoib_binding_find(struct ipoib_segment *seg, const struct in6_addr *ip);
struct ipoib_binding *ipoib_binding_next(struct ipoib_segment *seg, unsigned long *cursor);
unsigned int ipoib_bindings_count(const struct ipoib_segment *seg, bool only_static);

/* Under the segment's lock. */
struct ipoib_station *ipoib_owner_of(struct ipoib_segment *seg,
				     const struct ipoib_binding *binding);
unsigned int ipoib_bindings_learnt(const struct ipoib_segment *seg);
void ipoib_binding_remove(struct ipoib_segment *seg, struct ipoib_binding *binding);
void ipoib_bindings_drop_station(struct ipoib_segment *seg, struct ipoib_station *station);

/* These may sleep. */
int ipoib_static_reserve(struct ipoib_static *line);
void ipoib_static_commit(struct ipoib_static *line);
void ipoib_static_cancel(struct ipoib_static *line);
void ipoib_bindings_flush(struct ipoib_segment *seg, bool statics);
int ipoib_binding_delete(struct ipoib_segment *seg, const struct ipoib_prefix *key);

#endif
