// SPDX-License-Identifier: GPL-2.0
/* Prints how fast the host's time-stamp counter runs, in kHz. */

#include <limits.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>
#include <x86intrin.h>

#define TRIES		100
#define INTERVAL_US	50000

struct moment {
	long ns;
	long ticks;
};

static long clock_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC_RAW, &now);
	return now.tv_sec * 1000000000L + now.tv_nsec;
}

/* The quickest of many tries is one that the scheduler did not interrupt. */
static struct moment read_both_clocks(void)
{
	long quickest = LONG_MAX;
	struct moment best = {};

	for (int i = 0; i < TRIES; i++) {
		long start = clock_ns();
		long ticks = __rdtsc();
		long took = clock_ns() - start;

		if (took < quickest) {
			quickest = took;
			best.ns = start;
			best.ticks = ticks;
		}
	}
	return best;
}

int main(void)
{
	struct moment first, last;

	first = read_both_clocks();
	usleep(INTERVAL_US);
	last = read_both_clocks();
	printf("%.0f\n", 1e6 * (last.ticks - first.ticks) / (last.ns - first.ns));
	return 0;
}
