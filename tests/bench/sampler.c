// SPDX-License-Identifier: GPL-2.0
/*
 * Samples the first CPU's instruction pointer until SIGTERM, and then prints the
 * samples. It stands in for "perf record", which needs minutes to start in a guest.
 */
#include <err.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define PERIOD_NS	50021		/* a prime, to keep out of step with the traffic */
#define RING_BYTES	(4 << 20)	/* sampling stops when it is full */

struct sample {
	struct perf_event_header header;
	unsigned long long ip;
};

int main(void)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = PERIOD_NS,
		.sample_type = PERF_SAMPLE_IP,
		.exclude_idle = 1,
	};
	struct perf_event_mmap_page *ring;
	const struct sample *sample;
	size_t at, end;
	int event, caught;
	sigset_t term;

	sigemptyset(&term);
	sigaddset(&term, SIGTERM);
	sigprocmask(SIG_BLOCK, &term, NULL);

	event = syscall(SYS_perf_event_open, &attr, -1, 0, -1, 0);
	if (event < 0)
		err(1, "perf_event_open");
	ring = mmap(NULL, getpagesize() + RING_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, event, 0);
	if (ring == MAP_FAILED)
		err(1, "mmap");
	sigwait(&term, &caught);

	end = __atomic_load_n(&ring->data_head, __ATOMIC_ACQUIRE);
	for (at = 0; at < end; at += sample->header.size) {
		sample = (void *)ring + ring->data_offset + at;
		if (sample->header.type == PERF_RECORD_SAMPLE)
			printf("%llx\n", sample->ip);
	}
	return 0;
}
