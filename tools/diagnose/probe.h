/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PROBE_H
#define PROBE_H

#include "diagnose/echo.h"
#include "kernel/driver.h"

/* What stays the same from one probe to the next. */
struct prober {
	struct scope scope;
	struct ip from, to;
	unsigned int ifindex;	/* of the device that has the source address */
	int fd;			/* from echo_open() */
	unsigned int timeout_ms;
	unsigned int rail;	/* for a connection; 0 is the active port */
};

struct probe_result {
	enum echo_outcome outcome;
	struct ip sender;	/* of the answer */
	size_t len;		/* of the IP packet */
	unsigned int sent;
	int err;		/* of the last try to send */
	struct refusal refusal;
};

enum status probe_check_access(struct scope scope);
struct probe_result probe_run(const struct prober *prober, enum ipoib_way way, bool largest);
struct probe_result probe_group(const struct prober *prober);

#endif
