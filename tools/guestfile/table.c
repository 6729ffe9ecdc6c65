// SPDX-License-Identifier: GPL-2.0
/*
 * A row with more in it than a binding. The address and the MAC are known by their looks,
 * since headings come in every language. A header only keeps that from going wrong.
 */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "reader.h"

#define MAX_VID	4094
#define LISTING	(1U << COLUMN_GID | 1U << COLUMN_VIA)

static const struct {
	const char *option, *noun;
} choices[NR_CHOICES] = {
	[COLUMN_IP] = { "--ip-column", "address" },
	[COLUMN_MAC] = { "--mac-column", "MAC" },
	[COLUMN_VLAN] = { "--vlan-column", "VLAN" },
};

static bool is_via(const char *cell)
{
	return !strcasecmp(cell, "via");
}

static bool is_value(const char *cell)
{
	return resembles_mac(cell) || resembles_ip(cell);
}

/* The first separator that gives the most of a binding cells of their own. */
static void split(struct reader *r, struct span row)
{
	static const char separators[] = { ',', ';', '\t', '|', ROW_WORDS };
	const char *remark = memchr(row.text, '#', row.len);
	int best = 0, best_score = -1;

	/* In a table, "Rack #3" is text. */
	if (remark && !r->heading.len && strchr(" \t", remark[-1]) && row_any(&r->words, is_mac))
		row.len = remark - row.text;
	for (size_t i = 0; i < sizeof(separators) && best_score < 2; i++) {
		int score;

		if (separators[i] != ROW_WORDS && !memchr(row.text, separators[i], row.len))
			continue;
		row_split(&r->cells, row.text, row.len, separators[i]);
		score = row_any(&r->cells, resembles_ip) +
			(row_any(&r->cells, resembles_mac) || row_any(&r->cells, is_via));
		if (score > best_score) {
			best = i;
			best_score = score;
		}
	}
	if (r->cells.separator != separators[best])
		row_split(&r->cells, row.text, row.len, separators[best]);
}

static bool means(const struct reader *r, int column, enum column what)
{
	return (size_t)column < r->header.count && r->meaning[column] >> what & 1;
}

static unsigned int count_headings(const struct reader *r, enum column what, int *last)
{
	unsigned int count = 0;

	for (size_t i = 0; i < r->header.count; i++) {
		if (means(r, i, what)) {
			*last = i;
			count++;
		}
	}
	return count;
}

static unsigned int chosen_number(const struct reader *r, enum column what)
{
	const char *choice = r->options->column[what];

	return choice && !choice[strspn(choice, "0123456789")] ?
	       MIN(strtoul(choice, NULL, 10), ROW_MAX_CELLS + 1) : 0;
}

static int choose_column(struct reader *r, enum column what)
{
	const char *choice = r->options->column[what];
	unsigned int found = 0;

	r->column[what] = (int)chosen_number(r, what) - 1;
	if (r->column[what] != NO_COLUMN || (what == COLUMN_VLAN && !strcmp(choice, "none")))
		return 0;
	for (size_t i = 0; i < r->header.count; i++) {
		if (heading_is(r->header.cell[i], choice)) {
			r->column[what] = i;
			found++;
		}
	}
	if (found == 1)
		return 0;
	return reject(r, "%s heading above is '%.60s': give %s the column's number, from 1",
		      found ? "more than one" : "no", choice, choices[what].option);
}

static int read_header(struct reader *r)
{
	unsigned int all = 0;
	int err = 0;

	row_split(&r->header, r->heading.text, r->heading.len, r->cells.separator);
	if (r->header.count < 2)
		r->header.count = 0;
	for (size_t i = 0; i < r->header.count; i++) {
		r->meaning[i] = heading_meaning(r->header.cell[i]);
		all |= r->meaning[i];
	}
	for (int what = 0; what < NR_COLUMNS && !err; what++) {
		if (count_headings(r, what, &r->column[what]) != 1)
			r->column[what] = NO_COLUMN;
		/* These mean something only in the output of "guest list". */
		if (what >= COLUMN_STATIC && (all & LISTING) != LISTING)
			r->column[what] = NO_COLUMN;
		r->used_on[what] = 0;
		if (what < NR_CHOICES && r->options->column[what])
			err = choose_column(r, what);
	}
	return err;
}

/* Where blanks or tabs only line the columns up, an empty cell leaves no trace. */
static bool fits_header(const struct reader *r)
{
	if (!r->header.count || r->cells.count == r->header.count)
		return r->header.count;
	if (r->cells.separator == '\t')
		return r->cells.count < r->header.count &&
		       !memmem(r->heading.text, r->heading.len, "\t\t", 2);
	return r->cells.separator != ROW_WORDS;
}

static int check_fit(struct reader *r)
{
	bool needed = false;

	if (!r->header.count || fits_header(r))
		return 0;
	for (int what = 0; what <= COLUMN_STRICT; what++)
		if (what < NR_CHOICES && chosen_number(r, what))
			continue;
		else if (what == COLUMN_IP || what == COLUMN_MAC)
			needed |= !!r->options->column[what];
		else if (what != COLUMN_NAME)
			needed |= r->column[what] != NO_COLUMN;
	if (!needed)
		return 0;
	return reject(r, "%zu fields under %zu headings: separate the columns with commas",
		      r->cells.count, r->header.count);
}

static const char *cell_of(const struct reader *r, enum column what)
{
	return row_cell(&r->cells, r->column[what]);
}

static bool may_hold(const struct reader *r, int column, enum column what)
{
	const char *cell = r->cells.cell[column];
	int any;

	if (what == COLUMN_IP)
		return resembles_ip(cell) && column != r->column[COLUMN_VIA] &&
		       column != r->column[COLUMN_GID] &&
		       !(column && is_via(r->cells.cell[column - 1]));
	if (!fits_header(r) || !count_headings(r, what, &any) || means(r, column, what))
		return resembles_mac(cell);
	/* A serial number may have twelve digits too. */
	return is_mac(cell) && strpbrk(cell, ":-.");
}

/* One row's gateway or BMC must not stand in for the address that it lacks. */
static int check_place(struct reader *r, enum column what, int column)
{
	const char *cell = r->cells.cell[column];
	int any;

	if (!fits_header(r))
		return 0;
	if (count_headings(r, what, &any) && !means(r, column, what))
		return reject(r, "'%.60s' is under '%.60s', not '%.60s': choose a column with %s",
			      cell, row_cell(&r->header, column), r->header.cell[any],
			      choices[what].option);
	if (r->used_on[what] && r->column[what] != column)
		return reject(r, "'%.60s' is not in the column of line %u's %s: choose one with %s",
			      cell, r->used_on[what], choices[what].noun, choices[what].option);
	r->column[what] = column;
	r->used_on[what] = r->used_on[what] ?: r->line;
	return 0;
}

/* Sets @value to the row's address or MAC, or to what stands where that should be. */
static int find(struct reader *r, enum column what, const char **value)
{
	int found = NO_COLUMN;

	*value = fits_header(r) || r->options->column[what] ? cell_of(r, what) : "";
	if (r->options->column[what])
		return 0;

	for (size_t i = 0; i < r->cells.count; i++) {
		if (!may_hold(r, i, what))
			continue;
		if (found != NO_COLUMN)
			return reject(r, "'%.60s' or '%.60s' may be the %s: give %s %d or %zu",
				      r->cells.cell[found], r->cells.cell[i], choices[what].noun,
				      choices[what].option, found + 1, i + 1);
		found = i;
	}
	if (found == NO_COLUMN)
		return 0;
	*value = r->cells.cell[found];
	return check_place(r, what, found);
}

/* What stands beside @known in a row of two, as in ethers(5). */
static const char *other_cell(const struct reader *r, const char *known)
{
	const char *other = NULL;

	for (size_t i = 0; i < r->cells.count; i++) {
		if (r->cells.cell[i] == known || strchr("#", *r->cells.cell[i]))
			continue;
		if (other)
			return "";
		other = r->cells.cell[i];
	}
	return other ?: "";
}

/* For a row without an address. In a table that has addresses, a name is only a label. */
static const char *find_name(const struct reader *r, const char *mac)
{
	int any;

	if (r->options->column[COLUMN_IP])
		return "";
	if (!fits_header(r))
		return other_cell(r, mac);
	if (r->used_on[COLUMN_IP] && r->header.count > 2)
		return "";
	if (count_headings(r, COLUMN_IP, &any))
		return "";
	return r->column[COLUMN_NAME] == NO_COLUMN ? other_cell(r, mac) : cell_of(r, COLUMN_NAME);
}

static const char *find_via(const struct reader *r, const char *mac)
{
	for (size_t i = 1; i + 1 < r->cells.count; i++)
		if (is_via(r->cells.cell[i]) && (!*mac || resembles_ip(r->cells.cell[i + 1])))
			return r->cells.cell[i + 1];
	return cell_of(r, COLUMN_VIA);
}

static int read_vlan(struct reader *r, struct guestfile_entry *entry)
{
	const char *cell = cell_of(r, COLUMN_VLAN);
	char *end;
	double vlan = strtod(cell, &end);

	if (!*cell)
		return 0;
	/* A spreadsheet may write 5 as 5.0. */
	if (*end || !(vlan >= 0 && vlan <= MAX_VID) || vlan != (int)vlan)
		return reject_if(r, cell, "is not a VLAN from 0 to 4094: see --vlan-column");
	if (r->options->vlan != GUESTFILE_NO_VLAN && entry->vlan != vlan)
		return reject(r, "VLAN %g is not VLAN %u: to override it, add --vlan-column none",
			      vlan, entry->vlan);
	entry->vlan = vlan;
	return 0;
}

static int read_details(struct reader *r, struct guestfile_entry *entry)
{
	const char *interface = cell_of(r, COLUMN_INTERFACE), *strict = cell_of(r, COLUMN_STRICT);
	int err = read_vlan(r, entry);

	if (err)
		return err;
	if (!r->interface[0])
		snprintf(r->interface, sizeof(r->interface), "%s", interface);
	if (strncmp(r->interface, interface, sizeof(r->interface) - 1))
		return reject(r, "'%.60s' is a second interface: list only one", interface);

	entry->strict = !strcasecmp(strict, "yes");
	if (*strict && !entry->strict && strcasecmp(strict, "no"))
		return reject_if(r, strict, "does not say whether it is strict: write yes or no");
	r->file->has_details |= entry->vlan || entry->strict;
	return 0;
}

static int add_row(struct reader *r, const char *host, const char *mac, const char *via)
{
	const char *len = cell_of(r, COLUMN_PREFIX_LEN);
	struct guestfile_entry entry = entry_start(r);
	char prefix[INET6_ADDRSTRLEN + sizeof("/128")];
	int err;

	if (*mac && *via)
		return reject(r, "'%.60s' leads both to a MAC and via '%.60s'", host, via);
	err = *via ? reject_if(r, via, binding_parse_via(via, &entry.binding)) :
		     reject_if(r, mac, binding_parse_mac(mac, &entry.binding));
	if (*len && (size_t)snprintf(prefix, sizeof(prefix), "%s/%s", host, len) >= sizeof(prefix))
		return reject_if(r, host, "is not an IP address");
	return err ?: read_details(r, &entry) ?:
	       entry_add_host(r, &entry, *len ? prefix : host, false);
}

/* A title, or under a header such a row as the totals or the units. */
static bool binds_nothing(const struct reader *r, const char *mac)
{
	if (row_any(&r->words, resembles_mac) || row_any(&r->cells, is_value))
		return false;
	if (r->header.count)
		return !strpbrk(mac, "0123456789");
	return !r->file->count && !r->nr_named && !row_any(&r->words, resembles_address);
}

int table_read_row(struct reader *r, struct span row)
{
	const char *host, *mac, *via;
	int err = 0;

	split(r, row);
	if (r->cells.too_long)
		return reject(r, "a row has at most %d columns and %d bytes", ROW_MAX_CELLS,
			      ROW_MAX_BYTES);
	/* A row of one word has no separator to read the header by. */
	if (r->cells.count == 1 && !row_any(&r->words, resembles_address) &&
	    (r->heading.len || (!r->file->count && !r->nr_named)))
		return skip_line(r);

	if (r->header.separator != r->cells.separator)
		err = read_header(r);
	err = err ?: find(r, COLUMN_MAC, &mac);
	if (!err && binds_nothing(r, mac))
		return skip_line(r);
	err = err ?: check_fit(r) ?: find(r, COLUMN_IP, &host);
	if (err)
		return err;

	/* "guest list --all" also has what was learnt about other nodes. */
	if (!strcmp(cell_of(r, COLUMN_STATIC), "no") && !strcmp(cell_of(r, COLUMN_LOCAL), "no"))
		return skip_line(r);

	via = find_via(r, mac);
	if (*host && !*mac && !*via && !fits_header(r))
		mac = other_cell(r, host);
	if (!*host && (*mac || *via))
		host = *via && !fits_header(r) ? r->cells.cell[0] : find_name(r, mac);
	if (!*host && *mac && r->words.count > 1)
		return reject(r, "'%.60s' has no IP address: for a column of host names, give %s",
			      mac, choices[COLUMN_IP].option);
	if (!*host || (!*mac && !*via))
		return reject(r, "'%.60s' is not enough: a line needs an IP address and a MAC",
			      *host ? host : r->words.cell[0]);
	return add_row(r, host, mac, via);
}
