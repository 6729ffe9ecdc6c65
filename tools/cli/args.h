/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ARGS_H
#define ARGS_H

#include "guestfile/guestfile.h"
#include "kernel/driver.h"

enum option_bit {
	OPT_JSON = 1 << 0,
	OPT_HELP = 1 << 1,
	OPT_VERSION = 1 << 2,
	OPT_VLAN = 1 << 3,
	OPT_ALL = 1 << 4,
	OPT_CHECK = 1 << 5,
	OPT_TIMEOUT = 1 << 6,
	OPT_GID = 1 << 7,
	OPT_IP = 1 << 8,
	OPT_SYSLOG = 1 << 9,
	OPT_STRICT = 1 << 10,
	OPT_HINT = 1 << 11,
	OPT_IP_COLUMN = 1 << 12,
	OPT_MAC_COLUMN = 1 << 13,
	OPT_VLAN_COLUMN = 1 << 14,
	OPT_REPLACE = 1 << 15,
	OPT_INTERVAL = 1 << 16,
	OPT_COUNT = 1 << 17,
	OPT_TRAFFIC = 1 << 18,
	OPT_LIMIT = 1 << 19,
	OPT_OUTPUT = 1 << 20,
};

/* The options of metrics that need --traffic. */
#define OPT_MEASURING (OPT_INTERVAL | OPT_COUNT | OPT_LIMIT)

/* A command line, or a line of the settings file. */
struct args {
	char **words;		/* those not yet taken */
	int count;
	unsigned int options;
	unsigned int timeout_ms;
	unsigned int interval_ms;
	unsigned int rounds;	/* 0: no end */
	unsigned int limit;	/* of the peers, and of the guests, that have their own series */
	const char *output;
	const char *column[NR_CHOICES];
	const char *iface;	/* NULL until one is named */
	struct scope scope;
	bool in_file;		/* the interface is given, and no word names it */
	bool dry_run;		/* check the words, and ask nothing of the driver */
	struct plan *plan;	/* in a file: notes what each good line asks for */
};

enum status args_parse(struct args *args, char **words, int count);
enum status args_allow(const struct args *args, unsigned int options);
char *args_take(struct args *args);
void args_take_iface(struct args *args, bool surely);
enum status args_for_listing(struct args *args);
enum status args_list_ports(struct args *args, struct records *ports);
enum status args_for_change(struct args *args);

#endif
