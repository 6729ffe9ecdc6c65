/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TOTALS_H
#define TOTALS_H

#include "show/rates.h"

/* A peer or a guest that has its own series. */
struct total {
	struct rate party;	/* its traffic is all that it has had since it got the series */
	struct traffic latest;	/* of this round, and not yet added to that */
	double load;		/* bytes, of which the older ones count for less */
};

struct totals {
	struct meter meter;
	unsigned int limit;	/* of the peers, and of the guests */
	struct total *at;	/* sorted by party */
	size_t count;
	struct traffic others[PARTY_GUEST + 1];
};

enum status totals_start(struct totals *totals, struct scope scope, unsigned int limit);
enum status totals_run(struct totals *totals, unsigned int interval_ms);
void totals_stop(struct totals *totals);

#endif
