/* SPDX-License-Identifier: GPL-2.0 */
/* A binding's members, which are the gateway's. The receive path uses the functions here. */
#ifndef _IPOIB_BINDING_H
#define _IPOIB_BINDING_H

#include "ipoib_mac_fixup.h"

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

/* Under RCU, with bottom halves off. */
struct ipoib_binding *ipoib_binding_find(struct ipoib_segment *seg, const struct in6_addr *ip);

static inline bool ipoib_binding_is_guess(const struct ipoib_binding *binding)
{
	return !READ_ONCE(binding->claimed) && !READ_ONCE(binding->is_static);
}

static inline struct ipoib_station *ipoib_binding_station(const struct ipoib_binding *binding)
{
	return binding ? rcu_dereference(binding->owner) : NULL;
}

/* A packet has come from the address. */
static inline void ipoib_binding_heard(struct ipoib_binding *binding)
{
	ipoib_touch(&binding->seen);
}

/*
 * The MAC that has the address now. While the guest of a static binding is behind a standard
 * peer, that is the MAC that we gave the peer.
 */
static inline struct ipoib_station *ipoib_binding_holder(struct ipoib_segment *seg,
							 const struct ipoib_binding *binding)
{
	if (!binding)
		return NULL;
	return unlikely(READ_ONCE(binding->away)) ? ipoib_station_find(seg, binding->former, 0) :
						    rcu_dereference(binding->owner);
}

#endif
