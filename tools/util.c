// SPDX-License-Identifier: GPL-2.0
/* Error messages, memory, files and numbers. */

#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <syslog.h>

#include "util.h"

static char place[256];
static bool use_syslog;

void complain(const char *fmt, ...)
{
	char text[1024];
	va_list args;

	va_start(args, fmt);
	vsnprintf(text, sizeof(text), fmt, args);
	va_end(args);
	fprintf(stderr, "ipoibctl: %s%s\n", place, text);
	if (use_syslog)
		syslog(LOG_DAEMON | LOG_ERR, "%s%s", place, text);
}

/* Later complaints start with this place, until @file is NULL. */
void complain_about(const char *file, unsigned int line)
{
	place[0] = '\0';
	if (file)
		snprintf(place, sizeof(place), "%.200s: line %u: ", file, line);
}

void complain_to_syslog(void)
{
	use_syslog = true;
}

void *xrealloc(void *old, size_t size)
{
	void *memory = realloc(old, size);

	if (!memory)
		exit(fail("out of memory"));
	return memory;
}

/* "-" is the standard input. The caller frees @text, which ends with a NUL. */
enum status read_file(const char *path, size_t limit, char **text, size_t *len)
{
	FILE *file = strcmp(path, "-") ? fopen(path, "re") : stdin;
	enum status status = STATUS_OK;

	if (!file)
		return fail("%s: %s", path, strerror(errno));
	*text = xrealloc(NULL, limit + 1);
	*len = fread(*text, 1, limit + 1, file);
	if (ferror(file))
		status = fail("%s: %s", path, strerror(errno));
	else if (*len > limit)
		status = fail("%s: larger than %zu MiB", path, limit >> 20);
	if (file != stdin)
		fclose(file);

	if (status)
		free(*text);
	else
		(*text)[*len] = '\0';
	return status;
}

/* Decimal, or hexadecimal after 0x. Never octal: VLAN 010 is VLAN 10. */
bool parse_number(const char *text, unsigned int min, unsigned int max, unsigned int *value)
{
	unsigned long long number;
	char *end;

	if (!isdigit((unsigned char)*text))
		return false;
	number = strtoull(text, &end, strncasecmp(text, "0x", 2) ? 10 : 16);
	*value = number;
	return !*end && number >= min && number <= max;
}
