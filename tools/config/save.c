// SPDX-License-Identifier: GPL-2.0
/* Prints the running configuration as a settings file. */

#include <stdio.h>
#include <string.h>

#include "cli/commands.h"
#include "config/guest.h"
#include "config/settings.h"
#include "config/vlan.h"
#include "kernel/iface.h"
#include "lib/text.h"

/* A heading is a pattern, in a file where # starts a comment. */
static void print_heading(const char *name)
{
	putchar('[');
	for (size_t len; *name; name += len ?: 1) {
		len = *name == '#' ? 0 : text_printable(name);
		if (strchr("*?[],\\", *name))
			putchar('\\');
		printf("%.*s", (int)len ?: 1, len ? name : "?");
	}
	puts("]");
}

static enum status save_mappings(struct scope scope)
{
	uint16_t pkeys[MAX_VLAN + 1];
	struct mapping mapping;

	if (vlan_read_table(scope.ifindex, pkeys))
		return STATUS_FAILED;
	for (unsigned int vlan = 0; vlan_next_mapping(pkeys, &vlan, &mapping);) {
		if (mapping.last != mapping.first)
			printf("vlan %u-%u pkey own\n", mapping.first, mapping.last);
		else if (mapping.first)
			printf("vlan %u pkey 0x%04x\n", mapping.first, mapping.pkey);
		else
			printf("set pkey 0x%04x\n", mapping.pkey);
	}
	return STATUS_OK;
}

static void print_binding(const struct record *record, const char *option)
{
	struct guestfile_entry entry = guest_of_record(record);
	char text[BINDING_TEXT_LEN];

	printf("guest add %s", binding_format(&entry.binding, text));
	if (entry.vlan)
		printf(" --vlan %u", entry.vlan);
	puts(entry.strict ? " --strict" : option);
}

static bool is_learnt_here(const struct record *record)
{
	return !guest_is_static(record) && record_attr(record, IPOIB_A_LOCAL) &&
	       record_attr(record, IPOIB_A_MAC);
}

static enum status save_bindings(struct scope scope, unsigned int limit, bool hints)
{
	struct records bindings;
	size_t statics = 0;

	if (driver_dump(IPOIB_CMD_BINDING_GET, scope, &bindings))
		return STATUS_FAILED;
	for (size_t i = 0; i < bindings.count; i++)
		statics += guest_is_static(bindings.at[i]);

	/*
	 * max-bindings may have been lowered below the number of bindings, so raise it while they
	 * are added.
	 */
	if (statics > limit)
		printf("set max-bindings %u\n", MAX_BINDINGS);
	for (size_t i = 0; i < bindings.count; i++)
		if (guest_is_static(bindings.at[i]))
			print_binding(bindings.at[i], "");
	if (statics > limit)
		printf("set max-bindings %u\n", limit);

	for (size_t i = 0; hints && i < bindings.count; i++)
		if (is_learnt_here(bindings.at[i]))
			print_binding(bindings.at[i], " --hint");
	records_free(&bindings);
	return STATUS_OK;
}

static enum status save_port(const struct record *port, bool hints)
{
	struct scope scope = { record_uint(port, IPOIB_A_IFINDEX), ANY_VLAN };

	print_heading(iface_name(scope.ifindex));
	return settings_save(port) ?: save_mappings(scope) ?:
	       save_bindings(scope, record_uint(port, IPOIB_A_MAX_BINDINGS), hints);
}

enum status cmd_save(struct args *args)
{
	struct records ports;
	enum status status;

	status = args_list_ports(args, &ports);
	if (status)
		return status;
	for (size_t i = 0; i < ports.count && !status; i++) {
		if (i)
			putchar('\n');
		status = save_port(ports.at[i], args->options & OPT_HINT);
	}
	if (!ports.count)
		status = fail("there is no ipoib_eth interface in this network namespace");
	records_free(&ports);
	return status;
}
