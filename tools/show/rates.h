/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RATES_H
#define RATES_H

#include "show/tap.h"

enum direction {
	SENT,
	RECEIVED,
	NR_DIRECTIONS
};

struct traffic {
	double packets[NR_DIRECTIONS];
	double bytes[NR_DIRECTIONS];
};

enum party {
	PARTY_PEER,
	PARTY_GUEST,
	PARTY_FAR_END,		/* only until its peer has been found */
};

/* One party's traffic in a second, as this host sees it. */
struct rate {
	enum party party;
	uint16_t vlan;
	struct node node;	/* a peer's; none for multicast, floods and unknown senders */
	struct endpoint end;	/* a guest's MAC, or what a sample said of the far end */

	struct ip ip;
	unsigned int connections;
	struct traffic traffic;
	struct traffic sampled;	/* and not yet weighed */
};

struct meter {
	struct scope scope;
	bool ethernet;
	bool tapped;		/* otherwise it has only the connections' counters */
	struct tap tap;
	struct records before;	/* the connections when the round began */
	int64_t began_ms;
	int64_t elapsed_ms;	/* in the last round */
	void *tree;

	/* The last round's: peers, then guests, each with the busiest first. */
	struct rate **rates;
	size_t count;
};

int rate_compare_parties(const void *left, const void *right);
void rate_offer_ip(struct rate *rate, const struct ip *ip);
void traffic_add(struct traffic *to, const struct traffic *from, double weight);
double traffic_load(const struct traffic *traffic);

enum status meter_start(struct meter *meter, struct scope scope);
enum status meter_run(struct meter *meter, unsigned int interval_ms);
void meter_stop(struct meter *meter);

#endif
