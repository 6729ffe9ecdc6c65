/* SPDX-License-Identifier: GPL-2.0 */
/* Private to the files that read a guest file. Their functions return 0 or a negative errno. */
#ifndef READER_H
#define READER_H

#include "guestfile.h"
#include "row.h"
#include "util.h"

#define NO_COLUMN (-1)

extern const struct choice {
	const char *option, *noun;
} column_choices[NR_CHOICES];

/* A part of the file's text. */
struct span {
	const char *text;
	size_t len;
};

/* A host name, to be looked up once the whole file is known to be good. */
struct named_entry {
	struct guestfile_entry entry;
	char *name;
	bool optional;
	bool by_commas;
};

struct reader {
	const struct guestfile_options *options;
	struct guestfile *file;
	size_t capacity;
	struct named_entry *named;
	size_t nr_named;
	unsigned int line;
	struct row words, cells;	/* of the current row */
	bool is_dnsmasqs;		/* it has had a line that only dnsmasq's files have */

	/* header.c's and table.c's */
	struct span heading;		/* the header row, if there is one */
	struct span candidate;		/* a comment or title that is the header if the rows fit */
	unsigned int vlan_named_on;	/* a line above the rows that may head a column of VLANs */
	struct row header;		/* the same, split as the current row is */
	unsigned int meaning[ROW_MAX_CELLS];	/* of each heading: bits by enum column */
	int column[NR_COLUMNS];		/* the only one with that meaning, or the one in use */
	unsigned int used_on[NR_COLUMNS];	/* the line that first had a value there */
	char interface[32];
};

/* entries.c */
__printf(2, 3) int reject(struct reader *r, const char *fmt, ...);
int reject_if(struct reader *r, const char *cell, const char *wrong);
int skip_line(struct reader *r);
struct guestfile_entry entry_start(const struct reader *r);
int entry_add(struct reader *r, const struct guestfile_entry *entry);
int entry_add_host(struct reader *r, struct guestfile_entry *entry, const char *host,
		   bool optional);
int entries_finish(struct reader *r);

/* heading.c */
unsigned int heading_meaning(const char *heading);
bool heading_is(const char *heading, const char *choice);
bool may_be_heading(const char *word);
bool is_vlan_heading(const char *heading);
bool is_label_heading(const char *heading);

/* header.c */
int header_read(struct reader *r);
bool header_fits(const struct reader *r);
int header_check_fit(struct reader *r);
bool header_means(const struct reader *r, int column, enum column what);
unsigned int header_count(const struct reader *r, enum column what, int *last);

/* table.c */
int table_read_row(struct reader *r, struct span row);

/* dnsmasq.c */
bool dnsmasq_is_host(const struct row *words);
bool dnsmasq_is_partial_host(const struct row *words, struct span row);
bool dnsmasq_is_option(const struct row *words);
int dnsmasq_read_host(struct reader *r);

#endif
