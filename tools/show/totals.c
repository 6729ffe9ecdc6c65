// SPDX-License-Identifier: GPL-2.0
/*
 * Adds a meter's rounds up into counters that never fall. There may be 48,000 peers, so only the
 * busiest have their own, and the rest share one. Each packet is counted exactly once.
 */

#include <stdlib.h>

#include "show/totals.h"

/* A party's load has about halved after so long without traffic. */
#define MEMORY_MS 60000.0

static void note_rate(struct totals *totals, size_t known, const struct rate *rate)
{
	double seconds = totals->meter.elapsed_ms / 1000.0;
	struct total *total;

	if (rate->party == PARTY_PEER && !rate->node.gid.len) {
		traffic_add(&totals->others[PARTY_PEER], &rate->traffic, seconds);
		return;
	}
	total = bsearch(rate, totals->at, known, sizeof(*total), rate_compare_parties);
	if (!total) {
		total = &totals->at[totals->count++];
		*total = (struct total){ { rate->party, rate->vlan, rate->node, rate->end } };
	}
	rate_offer_ip(&total->party, &rate->ip);
	traffic_add(&total->latest, &rate->traffic, seconds);
	total->load += traffic_load(&total->latest);
}

static int compare_loads(const void *left, const void *right)
{
	const struct total *a = left, *b = right;

	return (a->load < b->load) - (a->load > b->load) ?: rate_compare_parties(a, b);
}

static void keep_busiest(struct totals *totals)
{
	size_t kept[PARTY_GUEST + 1] = {}, count = 0;

	qsort(totals->at, totals->count, sizeof(*totals->at), compare_loads);
	for (size_t i = 0; i < totals->count; i++) {
		struct total total = totals->at[i];
		enum party party = total.party.party;

		if (kept[party]++ >= totals->limit) {
			traffic_add(&totals->others[party], &total.latest, 1);
			continue;
		}
		traffic_add(&total.party.traffic, &total.latest, 1);
		total.latest = (struct traffic){};
		total.load *= MEMORY_MS / (MEMORY_MS + totals->meter.elapsed_ms);
		totals->at[count++] = total;
	}
	totals->count = count;
	qsort(totals->at, count, sizeof(*totals->at), rate_compare_parties);
}

enum status totals_run(struct totals *totals, unsigned int interval_ms)
{
	struct meter *meter = &totals->meter;
	size_t known = totals->count;

	if (meter_run(meter, interval_ms))
		return STATUS_FAILED;
	totals->at = xrealloc(totals->at, (known + meter->count + 1) * sizeof(*totals->at));
	for (size_t i = 0; i < meter->count; i++)
		note_rate(totals, known, meter->rates[i]);
	keep_busiest(totals);
	return STATUS_OK;
}

/* @totals must be stopped, also after a failure. */
enum status totals_start(struct totals *totals, struct scope scope, unsigned int limit)
{
	*totals = (struct totals){ .limit = limit };
	if (meter_start(&totals->meter, scope))
		return STATUS_FAILED;
	return totals->meter.tapped ? STATUS_OK : fail("--traffic must count every packet");
}

void totals_stop(struct totals *totals)
{
	meter_stop(&totals->meter);
	free(totals->at);
}
