/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TAP_H
#define TAP_H

#include "kernel/driver.h"

/* A MAC, an InfiniBand hardware address or an IP address, as its length says; or none. */
struct endpoint {
	uint8_t len;
	uint8_t bytes[HWADDR_LEN];	/* zero beyond len */
};

/* What a sampled packet says. */
struct sample {
	bool outgoing;
	uint16_t vlan;
	struct endpoint near, far;	/* on this host's side, and on the fabric's */
	unsigned int len;
};

struct tap {
	int fd;
	bool ethernet;
	unsigned int one_in;	/* one packet in this many is sampled */
	unsigned long taken;	/* since they were last weighed */
	int64_t weighed_ms;
};

/* Returns 0 or a negative errno, and prints nothing. */
int tap_open(struct tap *tap, unsigned int ifindex, bool ethernet);
bool tap_read(struct tap *tap, int64_t deadline_ms, struct sample *sample);
double tap_weigh(struct tap *tap);

#endif
