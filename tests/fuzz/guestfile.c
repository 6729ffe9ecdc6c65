// SPDX-License-Identifier: GPL-2.0
/* The guest file: a refusal is printable, and accepted bindings survive a round trip. */

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "guestfile.h"
#include "libfuzzer.h"

static void print_binding(FILE *stream, const struct binding *binding)
{
	char text[INET6_ADDRSTRLEN];

	fprintf(stream, "%s/%u ", ip_format(&binding->ip, text), binding->prefix_len);
	if (binding->via.len)
		fprintf(stream, "via %s\n", ip_format(&binding->via, text));
	else
		fprintf(stream, "%s\n", mac_format(binding->mac, text));
}

static void check_round_trip(const struct guestfile *file)
{
	struct guestfile again;
	FILE *stream;
	char *text;
	size_t len;

	stream = open_memstream(&text, &len);
	assert(stream);
	for (size_t i = 0; i < file->count; i++)
		print_binding(stream, &file->entries[i].binding);
	fclose(stream);

	assert(!guestfile_parse(text, len, &again));
	assert(again.count == file->count);
	for (size_t i = 0; i < file->count; i++)
		assert(!memcmp(&again.entries[i].binding, &file->entries[i].binding,
			       sizeof(struct binding)));

	guestfile_free(&again);
	free(text);
}

int fuzz_one(const unsigned char *input, size_t len)
{
	struct guestfile file;

	if (guestfile_parse((const char *)input, len, &file)) {
		assert(!file.count && !file.entries && file.error[0] && file.error_line <= len + 1);
		for (const char *c = file.error; *c; c++)
			assert(*c >= ' ' && *c <= '~');
		return 0;
	}

	assert(!file.error[0]);
	check_round_trip(&file);
	guestfile_free(&file);
	return 0;
}
