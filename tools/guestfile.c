// SPDX-License-Identifier: GPL-2.0
/* The file of static bindings, as editors and spreadsheets save it. No I/O. */

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "guestfile.h"
#include "util.h"

#define MAX_FIELDS	8
#define SEPARATORS	" \t\f\v,;|\"'"

struct parser {
	struct guestfile *file;
	size_t capacity;
	unsigned int line;
	/* A line that is a title if a header row follows, and otherwise the error. */
	bool title_pending;
};

static __printf(2, 3) int reject(struct parser *p, const char *fmt, ...)
{
	struct guestfile *file = p->file;
	va_list args;

	if (p->title_pending)
		return -EINVAL;
	file->error_line = p->line;
	va_start(args, fmt);
	vsnprintf(file->error, sizeof(file->error), fmt, args);
	va_end(args);
	for (char *c = file->error; *c; c++)
		if (*c < ' ' || *c > '~')
			*c = '?';
	return -EINVAL;
}

static bool is_blank(unsigned int c)
{
	/* No-break spaces, the byte order mark, and DOS's end of file */
	return c == 0xa0 || c == 0x202f || c == 0x200b || c == 0xfeff || c == 0x1a;
}

/* The next character of UTF-8 or Latin-1; exact only for ASCII and the blanks. */
static unsigned int next_utf8(const uint8_t **pos, const uint8_t *end)
{
	const uint8_t *s = *pos;

	if (end - s >= 3 && s[0] >> 4 == 0xe && s[1] >> 6 == 2 && s[2] >> 6 == 2 && s[0] != 0xe0) {
		*pos += 3;
		return (s[0] & 0xf) << 12 | (s[1] & 0x3f) << 6 | (s[2] & 0x3f);
	}
	if (end - s >= 2 && s[0] == 0xc2 && s[1] == 0xa0)
		++*pos;
	return *(*pos)++;
}

/* A copy in ASCII with LF line ends. What no address can hold becomes '?'. */
static char *normalise(const uint8_t *pos, size_t len)
{
	bool little = len >= 2 && pos[0] == 0xff && pos[1] == 0xfe;
	bool big = len >= 2 && pos[0] == 0xfe && pos[1] == 0xff;
	char *text = malloc(len + 1), *out = text;
	const uint8_t *end = pos + len;
	unsigned int c, previous = 0;

	if (!text)
		return NULL;
	for (; pos < end; previous = c) {
		if ((little || big) && end - pos >= 2) {
			c = pos[little] << 8 | pos[big];
			pos += 2;
		} else {
			c = next_utf8(&pos, end);
		}

		if (c == '\r')
			*out++ = '\n';
		else if (is_blank(c))
			*out++ = ' ';
		else if (!c || c > '~')
			*out++ = '?';
		else if (c != '\n' || previous != '\r')
			*out++ = (char)c;
	}
	*out = '\0';
	return text;
}

static bool is_mac(const char *field)
{
	uint8_t mac[MAC_LEN];

	return mac_parse(field, mac);
}

/* True also for a mistyped one, which must never pass as a heading. */
static bool resembles_address(const char *field)
{
	size_t marks = 0;

	for (const char *c = field; *c; c++)
		marks += *c == '.' || *c == ':' || *c == '-';
	return is_mac(field) || strstr(field, "::") || (marks >= 3 && strpbrk(field, "0123456789"));
}

static bool names_column(const char *field)
{
	static const char *const starts[] = {
		"ip", "mac", "addr", "adres", "prefix", "ether", "hw", "sep=",
	};

	for (size_t i = 0; i < ARRAY_SIZE(starts); i++)
		if (!strncasecmp(field, starts[i], strlen(starts[i])))
			return true;
	return false;
}

static bool any_field(char **fields, size_t count, bool (*test)(const char *))
{
	while (count--)
		if (test(fields[count]))
			return true;
	return false;
}

static int parse_binding(struct parser *p, char **fields, size_t count, struct binding *binding)
{
	bool via = count >= 2 && !strcasecmp(fields[1], "via");
	const char *prefix = fields[0], *target, *wrong;
	size_t wanted = via ? 3 : 2;

	if (count < wanted)
		return reject(p, "'%.60s' is not enough: a line needs an IP address and a MAC",
			      fields[0]);
	target = fields[wanted - 1];
	if (!via && !is_mac(target) && (is_mac(prefix) || !binding_parse_prefix(target, binding))) {
		prefix = fields[1];
		target = fields[0];
	}

	wrong = binding_parse_prefix(prefix, binding);
	if (wrong)
		return reject(p, "'%.60s' %s", prefix, wrong);
	wrong = via ? binding_parse_via(target, binding) : binding_parse_mac(target, binding);
	if (wrong)
		return reject(p, "'%.60s' %s", target, wrong);
	if (count > wanted)
		return reject(p, "'%.60s' is one field too many: put remarks after a #",
			      fields[wanted]);
	return 0;
}

static int append(struct parser *p, const struct binding *binding)
{
	struct guestfile *file = p->file;

	if (file->count == p->capacity) {
		void *grown;

		p->capacity = 2 * p->capacity + 64;
		grown = reallocarray(file->entries, p->capacity, sizeof(*file->entries));
		if (!grown)
			return -ENOMEM;
		file->entries = grown;
	}
	file->entries[file->count++] = (struct guestfile_entry){ *binding, p->line };
	return 0;
}

static int parse_line(struct parser *p, char *line)
{
	struct binding binding = {};
	char *fields[MAX_FIELDS];
	size_t count = 0;
	int err;

	line[strcspn(line, "#")] = '\0';
	while (line && count < MAX_FIELDS) {
		fields[count] = strsep(&line, SEPARATORS);
		count += !!*fields[count];
	}
	if (!count)
		return 0;

	err = parse_binding(p, fields, count, &binding);
	if (!err)
		return p->title_pending ? -EINVAL : append(p, &binding);
	if (p->file->count || any_field(fields, count, resembles_address))
		return err;
	p->title_pending = !any_field(fields, count, names_column);
	return 0;
}

static int compare_prefixes(const struct binding *a, const struct binding *b)
{
	return memcmp(&a->ip, &b->ip, sizeof(a->ip)) ?: a->prefix_len - b->prefix_len;
}

static int compare_entries(const void *left, const void *right)
{
	const struct guestfile_entry *a = left, *b = right;

	return compare_prefixes(&a->binding, &b->binding) ?: (int)a->line - (int)b->line;
}

/* A repeated line is harmless. Two answers for one prefix are a mistake. */
static int merge_duplicates(struct parser *p)
{
	struct guestfile *file = p->file;
	struct guestfile_entry *kept = file->entries;
	char text[INET6_ADDRSTRLEN];

	if (!file->count)
		return 0;
	qsort(file->entries, file->count, sizeof(*kept), compare_entries);
	for (size_t i = 1; i < file->count; i++) {
		const struct guestfile_entry *entry = &file->entries[i];

		if (compare_prefixes(&kept->binding, &entry->binding)) {
			*++kept = *entry;
		} else if (memcmp(&kept->binding, &entry->binding, sizeof(entry->binding))) {
			p->line = entry->line;
			return reject(p, "%s is bound differently on line %u",
				      ip_format(&entry->binding.ip, text), kept->line);
		}
	}
	file->count = kept - file->entries + 1;
	return 0;
}

static int parse_text(struct parser *p, char *text)
{
	while (text) {
		int err;

		p->line++;
		err = parse_line(p, strsep(&text, "\n"));
		if (err)
			return err;
	}
	return p->title_pending ? -EINVAL : merge_duplicates(p);
}

int guestfile_parse(const char *buf, size_t len, struct guestfile *out)
{
	struct parser parser = { .file = out };
	char *text;
	int err;

	*out = (struct guestfile){};
	if (len > GUESTFILE_MAX_BYTES) {
		reject(&parser, "larger than %d MiB", GUESTFILE_MAX_BYTES >> 20);
		return -EFBIG;
	}

	text = normalise((const uint8_t *)buf, len);
	err = text ? parse_text(&parser, text) : -ENOMEM;
	free(text);
	if (err == -ENOMEM)
		reject(&parser, "out of memory");
	if (err) {
		guestfile_free(out);
		return err;
	}
	out->error_line = 0;
	out->error[0] = '\0';
	return 0;
}

void guestfile_free(struct guestfile *file)
{
	free(file->entries);
	file->entries = NULL;
	file->count = 0;
}
