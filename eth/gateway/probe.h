/* SPDX-License-Identifier: GPL-2.0 */
/* The table of the gateway's open probes. probe.c has the timing of each reason. */
#ifndef _IPOIB_PROBE_H
#define _IPOIB_PROBE_H

#include "eth/eth.h"

enum ipoib_probe_reason {
	/* These two belong to the binding of the address. */
	IPOIB_PROBE_VERIFY,		/* ask the binding's guest, and announce its answer */
	IPOIB_PROBE_AGEING,		/* ask the binding's guest before the binding expires */

	/* The worker repeats these until the address is claimed, or their tries are used up. */
	IPOIB_PROBE_SEARCH,		/* ask all guests */
	IPOIB_PROBE_HINT,		/* ask a guest about an address that another has claimed */
	IPOIB_PROBE_TAKEOVER,		/* the same, after the fabric has had time to object */
	IPOIB_PROBE_RELAY,		/* wait for a claim, and repeat it to a guest */
	IPOIB_PROBE_UNRESOLVED,		/* try again to send the frames that wait for an address */

	/* The caller sends these, once. The record only keeps it from doing so too often. */
	IPOIB_PROBE_FABRIC,		/* which peer has the address */
	IPOIB_PROBE_ABILITIES,		/* whether the peer that has it takes connections */
	IPOIB_PROBE_MIGRANT,		/* whether a moved guest that sends from it has it */
	IPOIB_PROBE_STALE_CACHE,	/* its MAC, for a guest that has the wrong one */
	IPOIB_PROBE_PROXY,		/* its MAC, for a guest that may not ask by itself */
	IPOIB_PROBE_SOURCE,		/* a fresh claim, to use it as the source of probes */

	IPOIB_NR_PROBE_REASONS
};

struct ipoib_probe {
	struct hlist_node hash;
	struct list_head node;		/* in one of the queues; in none during its action */
	struct rcu_head rcu;
	struct in6_addr ip;
	u8 mac[ETH_ALEN] __aligned(2);	/* the guest's, if each guest has a record of its own */
	u16 share;			/* to which it is charged */
	u8 reason;
	u8 try;				/* 0 is at once, 1 at 0.1 s, 2 at 0.2 s, 3 at 0.4 s */
	unsigned long started;
	unsigned long due;
};

/* The worker calls these under RCU, with bottom halves off and no lock held. */
struct ipoib_probe_ops {
	/* Makes one try. Returns false if the probe needs no more. */
	bool (*act)(struct ipoib_segment *seg, const struct ipoib_probe *probe);

	/*
	 * Takes one item from the backlog. Returns 0, -EAGAIN if that must wait, or -ENOENT if
	 * the backlog is empty.
	 */
	int (*feed)(struct ipoib_segment *seg);
};

struct ipoib_probes;

struct ipoib_probes *ipoib_probes_create(struct ipoib_segment *seg,
					 const struct ipoib_probe_ops *ops);
void ipoib_probes_destroy(struct ipoib_probes *probes);

/* Under RCU, with bottom halves off. The segment's lock may be held. */
bool ipoib_probe_start(struct ipoib_probes *probes, enum ipoib_probe_reason reason,
		       const struct in6_addr *ip, const u8 *guest);
bool ipoib_probe_start_from_backlog(struct ipoib_probes *probes, enum ipoib_probe_reason reason,
				    const struct in6_addr *ip, const u8 *guest);
void ipoib_probes_note_backlog(struct ipoib_probes *probes, bool urgent);
void ipoib_probes_note_claim(struct ipoib_probes *probes, const struct in6_addr *ip,
			     unsigned long when);

#endif
