/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _IPOIB_LEARN_H
#define _IPOIB_LEARN_H

#include "ipoib_mac_fixup.h"

/* Marks the bindings for which the agent has something to do. */
#define IPOIB_BINDING_TODO	XA_MARK_1

/* An NA that denied that a router is one would cost its hosts their route. */
enum ipoib_role {
	IPOIB_ROLE_UNKNOWN,
	IPOIB_ROLE_HOST,
	IPOIB_ROLE_ROUTER,
};

/* How we came to know of a binding. */
enum ipoib_evidence {
	IPOIB_SAW_DATA,			/* the source of an IP packet */
	IPOIB_SAW_CLAIM,		/* ARP or ND that needs no announcing */
	IPOIB_SAW_QUIET_CLAIM,		/* ARP or ND that most of the fabric will not see */
};

/* Under RCU, with bottom halves off. */
void ipoib_binding_learn(struct ipoib_link *link, const struct in6_addr *ip,
			 struct ipoib_station *owner, enum ipoib_evidence evidence,
			 enum ipoib_role role);
void ipoib_bindings_confirm(struct ipoib_link *link, struct ipoib_station *owner);

/* These may sleep. */
void ipoib_bindings_announce(struct ipoib_link *link);
void ipoib_bindings_age(struct ipoib_link *link);

#endif
