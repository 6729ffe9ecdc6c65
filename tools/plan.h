/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PLAN_H
#define PLAN_H

#include "driver.h"
#include "guestfile.h"

/* A failed export leaves such a file. */
#define EMPTY_FILE "the file is empty; if --replace is to take that at its word, put a comment in it"

/* What a settings file asks of one interface. */
struct plan {
	bool check;				/* nothing will be applied */
	bool replace;
	bool given[IPOIB_A_MAX + 1];		/* settings */
	unsigned int value[IPOIB_A_MAX + 1];
	uint16_t pkey[MAX_VLAN + 1];
	struct guestfile_entry *bindings;
	size_t count;
};

void plan_add_binding(struct plan *plan, const struct guestfile_entry *entry);
bool plan_protects(const struct plan *plan);
enum status plan_protect(const struct plan *plan, unsigned int ifindex);
enum status plan_prune(struct plan *plan, unsigned int ifindex);

#endif
