/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GUESTFILE_H
#define GUESTFILE_H

#include <stddef.h>

#include "addr.h"

#define GUESTFILE_MAX_BYTES	(64 << 20)

struct guestfile_entry {
	struct binding binding;
	unsigned int line;
};

struct guestfile {
	struct guestfile_entry *entries;	/* sorted by prefix, each prefix once */
	size_t count;
	unsigned int error_line;		/* 0: the file as a whole */
	char error[192];			/* printable ASCII */
};

/* Returns 0, or -EINVAL, -EFBIG or -ENOMEM with error set and no entries. */
int guestfile_parse(const char *buf, size_t len, struct guestfile *out);
void guestfile_free(struct guestfile *file);

#endif
