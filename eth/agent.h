/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _IPOIB_AGENT_H
#define _IPOIB_AGENT_H

#include <linux/in6.h>
#include <linux/ratelimit.h>

#include "ipoib_work.h"

#define IPOIB_AGENT_RECENT 64

/* A listener is forgotten after it has missed two queries. */
#define IPOIB_QUERY_INTERVAL	(125 * HZ)
#define IPOIB_LISTEN_TIME	(2 * IPOIB_QUERY_INTERVAL + 10 * HZ)

struct ipoib_link;
struct ipoib_peer;

struct ipoib_agent {
	struct ipoib_work work;	/* for the bindings that are marked */
	struct ipoib_work querier;
	unsigned long query_interval;
	struct ratelimit_state limit;	/* on the questions that packets can cause */
	struct ratelimit_state error_limit;	/* and apart, so they cannot starve it */
	struct {
		u32 hash;
		unsigned long when;
	} recent[IPOIB_AGENT_RECENT];	/* addresses lately asked for */
};

/* The worker's. */
void ipoib_agent_init(struct ipoib_link *link);
void ipoib_agent_start(struct ipoib_link *link);
void ipoib_agent_stop(struct ipoib_link *link);

/* The rest belong to the packet paths. */
bool ipoib_agent_may_speak(struct ipoib_link *link);
bool ipoib_agent_may_ask(struct ipoib_link *link, const struct in6_addr *ip, unsigned long gap);

/* To this host and its guests. */
void ipoib_agent_ask(struct ipoib_link *link, const u8 *mac, const struct in6_addr *ip);
void ipoib_agent_query(struct ipoib_link *link, const u8 *mac, const struct in6_addr *group);
void ipoib_agent_correct(struct ipoib_link *link, const u8 *mac, const struct in6_addr *ip);

/* To the fabric. */
void ipoib_agent_solicit(struct ipoib_link *link, const u8 *mac, const struct in6_addr *sender,
			 const struct in6_addr *target);
void ipoib_agent_probe_peer(struct ipoib_peer *peer);

#endif
