/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _IPOIB_BALANCE_H
#define _IPOIB_BALANCE_H

#include <linux/types.h>

/* What one rail has lately carried to one peer. Rates are in KiB/s. */
struct ipoib_rail_load {
	u32 rate;
	u32 capacity;			/* the rate when it last was full; 0: not known */
	u16 flows;			/* that sent, but for those far smaller than its largest */
	bool full;			/* it was hardly ever idle */
	u32 busy_rate;			/* the rate for the time that it was not idle */
};

/* Below this rate, a rail counts as neither full nor worth relieving. */
#define IPOIB_BALANCE_MIN_RATE	256

struct ipoib_move {
	u8 from;
	u8 to;
	u16 flows;			/* 0: all is best as it is */
};

struct ipoib_move ipoib_choose_move(const struct ipoib_rail_load *loads, unsigned long rails);

#endif
