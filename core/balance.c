// SPDX-License-Identifier: GPL-2.0
/*
 * Which flows should change rails. Flows on a full cable get equal shares of it, so one moves
 * if its share elsewhere would be clearly larger. That needs no nominal speeds, and so also
 * suits cables that others use, and those whose bottleneck is far away.
 */
#include <linux/bitops.h>
#include <linux/kernel.h>

#include "core/balance.h"

/* A move must gain a quarter, or flows would go to and fro with every error of measurement. */
#define GAIN_NUMERATOR		5
#define GAIN_DENOMINATOR	4

/*
 * A rail that has not been full is taken to be like @from, unless its bursts show it to be faster.
 * The active port is taken to be better, so that a lone flow ends up where it would be without
 * rails unless that proves worse.
 */
static u64 likely_capacity(const struct ipoib_rail_load *from, const struct ipoib_rail_load *to,
			   bool to_active)
{
	u64 guess = max_t(u64, to->busy_rate, (u64)from->rate << to_active);

	if (to->full)
		return to->rate;
	return max_t(u64, to->rate, to->capacity ?: guess);
}

/* How many of @from's flows would each gain by a move. */
static unsigned int flows_to_move(const struct ipoib_rail_load *from,
				  const struct ipoib_rail_load *to, bool to_active)
{
	u32 share = from->rate / from->flows;
	u64 capacity = likely_capacity(from, to, to_active);
	unsigned int rivals = to->flows, most = from->flows, n = 0;

	/* On a cable with room, something else limits flows, and small ones hardly count. */
	if (!to->full)
		rivals = min(rivals, DIV_ROUND_CLOSEST(to->rate, share));

	/* Its flows may not want more. They only spread out to a rail that has none. */
	if (!from->full)
		most = rivals ? 0 : from->flows / 2;

	while (n < most && capacity * (from->flows - n) * GAIN_DENOMINATOR >=
			   (u64)from->rate * (rivals + n + 1) * GAIN_NUMERATOR)
		n++;
	return n;
}

/* Among the @rails whose bits are set, relieves the one whose flows get the least. */
struct ipoib_move ipoib_choose_move(const struct ipoib_rail_load *loads, unsigned long rails)
{
	struct ipoib_move best = {};
	unsigned int from, to, flows;
	u32 share, least = U32_MAX;

	for_each_set_bit(from, &rails, BITS_PER_LONG) {
		if (!loads[from].flows || loads[from].rate < IPOIB_BALANCE_MIN_RATE)
			continue;
		share = loads[from].rate / loads[from].flows;

		for_each_set_bit(to, &rails, BITS_PER_LONG) {
			flows = to == from ? 0 : flows_to_move(&loads[from], &loads[to], !to);
			if (flows && (share < least || (share == least && flows > best.flows))) {
				best = (struct ipoib_move){ from, to, flows };
				least = share;
			}
		}
	}
	return best;
}
