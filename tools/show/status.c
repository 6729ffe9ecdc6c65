// SPDX-License-Identifier: GPL-2.0
/* The state of each interface and its links, with causes and remedies. */

#include <linux/const.h>
#include <stdio.h>

#include "cli/commands.h"
#include "cli/field.h"
#include "config/settings.h"
#include "kernel/iface.h"
#include "kernel/rtnl.h"
#include "lib/json.h"
#include "show/diagnosis.h"
#include "show/incident.h"
#include "show/tables.h"

#define REMEDY_LEN	256
#define WARNING_BITS	32
#define INCIDENT_BITS	(_BITUL(IPOIB_WARN_CLAIM_REFUSED) | _BITUL(IPOIB_WARN_UNKNOWN_ADDRESS))

static const struct field port_fields[] = {
	{ "device", IPOIB_A_DEVICE, FIELD_STRING },
	{ "port", IPOIB_A_PORT, FIELD_NUMBER },
	{ "fabric", IPOIB_A_FABRIC, FIELD_STRING },
	{ "mode", IPOIB_A_MODE, FIELD_ENUM, WORDS("datagram", "connected") },
	{ "face", IPOIB_A_FACE, FIELD_STRING },
	{}
};

static const struct field partition_fields[] = {
	{ "vlan", IPOIB_A_VLAN, FIELD_NUMBER },
	{ "pkey", IPOIB_A_PKEY, FIELD_PKEY },
	{}
};

static const struct field address_fields[] = {
	{ "gid", IPOIB_A_GID, FIELD_ADDRESS },
	{ "lid", IPOIB_A_LID, FIELD_NUMBER },
	{ "qpn", IPOIB_A_QPN, FIELD_QPN },
	{ "mtu", IPOIB_A_MTU, FIELD_NUMBER },
	{}
};

static const struct field count_fields[] = {
	{ "peers", IPOIB_A_PEER_COUNT, FIELD_NUMBER },
	{ "bindings", IPOIB_A_BINDING_COUNT, FIELD_NUMBER },
	{ "groups", IPOIB_A_GROUP_COUNT, FIELD_NUMBER },
	{ "connections", IPOIB_A_CONN_COUNT, FIELD_NUMBER },
	{}
};

static const struct field ip_field = { "ip", IPOIB_A_IP, FIELD_ADDRESS };
static const struct field engine_field = { "engine_device", IPOIB_A_ENGINE_DEVICE, FIELD_STRING };

static bool is_at_limit(const struct record *link, enum ipoib_limit limit)
{
	return record_uint(link, IPOIB_A_LIMITS) >> limit & 1;
}

static bool link_is_up(const struct record *link)
{
	return record_uint(link, IPOIB_A_REASON) == IPOIB_REASON_NONE;
}

static bool is_carried(const struct record *link)
{
	return record_attr(link, IPOIB_A_CARRIED);
}

/* The first link is the untagged one, or the only one asked about. */
static bool port_is_up(const struct records *links)
{
	return links->count && link_is_up(links->at[0]);
}

/* NULL for a link that is up. */
static const char *remedy_for(const struct record *link, char text[REMEDY_LEN])
{
	unsigned int reason = record_uint(link, IPOIB_A_REASON);

	if (reason != IPOIB_REASON_UNMAPPED)
		return diagnose_reason(reason)->remedy;
	snprintf(text, REMEDY_LEN, "%s: ipoibctl vlan %s %u pkey 0x%04x",
		 diagnose_reason(reason)->remedy,
		 iface_shell_name(record_uint(link, IPOIB_A_IFINDEX)),
		 (unsigned int)record_uint(link, IPOIB_A_VLAN),
		 (unsigned int)record_uint(link, IPOIB_A_PKEY));
	return text;
}

static void print_warnings_json(const struct record *record)
{
	uint32_t warnings = record_uint(record, IPOIB_A_WARNINGS);

	json_open("warnings", '[');
	for (unsigned int bit = 0; bit < WARNING_BITS; bit++)
		if (warnings >> bit & 1)
			json_put_string(NULL, diagnose_warning(bit)->name);
	json_close();
}

static void print_link_json(const struct record *link)
{
	const struct diagnosis *state = diagnose_reason(record_uint(link, IPOIB_A_REASON));
	char remedy[REMEDY_LEN];

	json_open(NULL, '{');
	fields_print_json(partition_fields, link);
	json_put_bool("carried", is_carried(link));
	json_put_bool("up", link_is_up(link));
	json_put_string("reason", state->name);
	json_put_string("cause", state->cause);
	if (state->remedy)
		json_put_string("remedy", remedy_for(link, remedy));
	print_warnings_json(link);
	json_open("limits_reached", '[');
	for (unsigned int i = 0; i < __IPOIB_LIMIT_MAX; i++)
		if (is_at_limit(link, i))
			json_put_string(NULL, diagnose_limit(i));
	json_close();
	field_print_json("contested_ip", &ip_field, link);
	fields_print_json(address_fields, link);
	fields_print_json(count_fields, link);
	if (record_attr(link, IPOIB_A_ENGINE)) {
		state = diagnose_engine(record_uint(link, IPOIB_A_ENGINE));
		json_put_string("engine", state->name);
		json_put_string("datagrams", state->cause);
		field_print_json(engine_field.name, &engine_field, link);
	}
	if (record_attr(link, IPOIB_A_RAIL_ROLE))
		json_put_string("rail_role",
				diagnose_rail_role(record_uint(link, IPOIB_A_RAIL_ROLE))->name);
	fields_print_json(rail_fields, link);
	json_close();
}

static void print_port_json(const struct record *port, const struct records *links,
			    const struct records *incidents)
{
	json_open(NULL, '{');
	json_put_string("interface", iface_name(record_uint(port, IPOIB_A_IFINDEX)));
	fields_print_json(port_fields, port);
	json_put_bool("up", port_is_up(links));
	json_open("settings", '{');
	settings_print_json(port);
	json_close();
	print_warnings_json(port);
	json_open("links", '[');
	for (size_t i = 0; i < links->count; i++)
		print_link_json(links->at[i]);
	json_close();
	json_open("incidents", '[');
	for (size_t i = 0; i < incidents->count; i++) {
		json_open(NULL, '{');
		incident_print_json(incidents->at[i]);
		json_close();
	}
	json_close();
	json_close();
}

static void print_bond_mode(unsigned int port)
{
	static const char *const modes[] = {
		"balance-rr", "active-backup", "balance-xor", "broadcast", "802.3ad",
	};
	unsigned int bond = rtnl_get_device(port).master, mode = rtnl_get_device(bond).bond_mode;

	if (bond && mode < ARRAY_SIZE(modes))
		printf(" (%s is in mode %s)", iface_name(bond), modes[mode]);
}

static void print_warnings(const struct record *record, uint32_t warnings, const char *indent)
{
	char ip[FIELD_TEXT_LEN];

	for (unsigned int bit = 0; bit < WARNING_BITS; bit++) {
		if (!(warnings >> bit & 1))
			continue;
		printf("%swarning: %s", indent, diagnose_warning(bit)->cause);
		if ((bit == IPOIB_WARN_DUPLICATE_IP || bit == IPOIB_WARN_ARP_FLUX) &&
		    field_format(&ip_field, record, ip))
			printf(" (%s)", ip);
		if (bit == IPOIB_WARN_BOND_MODE)
			print_bond_mode(record_uint(record, IPOIB_A_IFINDEX));
		printf("\n%sremedy: %s\n", indent, diagnose_warning(bit)->remedy);
	}
}

/*
 * True for a carried VLAN, and for one of a mapped range that is not yet running. There may be
 * thousands of either.
 */
static bool has_no_link(const struct record *link)
{
	return is_carried(link) ||
	       (record_attr(link, IPOIB_A_MAPPED) && !record_attr(link, IPOIB_A_PEER_COUNT));
}

static bool continues_run(const struct record *previous, const struct record *link)
{
	return has_no_link(link) && is_carried(link) == is_carried(previous) &&
	       record_uint(link, IPOIB_A_REASON) == record_uint(previous, IPOIB_A_REASON) &&
	       !record_uint(previous, IPOIB_A_WARNINGS) && !record_uint(link, IPOIB_A_WARNINGS) &&
	       record_uint(link, IPOIB_A_VLAN) == record_uint(previous, IPOIB_A_VLAN) + 1;
}

/* Prints consecutive VLANs without a link on one line. Returns the index of the last one. */
static size_t print_run(const struct records *links, size_t first)
{
	const struct record *link = links->at[first];
	size_t last = first;

	while (last + 1 < links->count && continues_run(links->at[last], links->at[last + 1]))
		last++;
	printf("  vlan %u", (unsigned int)record_uint(link, IPOIB_A_VLAN));
	if (last > first)
		printf("-%u", (unsigned int)record_uint(links->at[last], IPOIB_A_VLAN));
	fputs(is_carried(link) ? " carried: " : " mapped: ", stdout);
	if (link_is_up(link))
		puts("up");
	else
		printf("down (%s)\n", diagnose_reason(record_uint(link, IPOIB_A_REASON))->name);
	print_warnings(link, record_uint(link, IPOIB_A_WARNINGS), "    ");
	return last;
}

static void print_engine(const struct record *link)
{
	unsigned int state = record_uint(link, IPOIB_A_ENGINE);

	if (!record_attr(link, IPOIB_A_ENGINE))
		return;
	printf("    datagrams %s", diagnose_engine(state)->cause);
	if (state == IPOIB_ENGINE_IN_USE)
		printf(" (%s)", record_string(link, IPOIB_A_ENGINE_DEVICE));
	putchar('\n');
}

static void print_rail_role(const struct record *link)
{
	if (!record_attr(link, IPOIB_A_RAIL_ROLE))
		return;
	printf("    bond: %s", diagnose_rail_role(record_uint(link, IPOIB_A_RAIL_ROLE))->cause);
	if (record_attr(link, IPOIB_A_RAIL))
		printf(", as rail %u of %s", (unsigned int)record_uint(link, IPOIB_A_RAIL),
		       iface_name(record_uint(link, IPOIB_A_ACTIVE)));
	putchar('\n');
}

static void print_link(const struct record *link)
{
	const struct diagnosis *state = diagnose_reason(record_uint(link, IPOIB_A_REASON));
	char remedy[REMEDY_LEN];

	putchar(' ');
	fields_print_line(partition_fields, link);
	if (link_is_up(link)) {
		fputs(": up\n   ", stdout);
		fields_print_line(address_fields, link);
		fputs("\n   ", stdout);
		fields_print_line(count_fields, link);
		putchar('\n');
		print_engine(link);
		print_rail_role(link);
	} else {
		printf(": down (%s)\n    cause: %s\n    remedy: %s\n", state->name, state->cause,
		       remedy_for(link, remedy));
	}
	for (unsigned int i = 0; i < __IPOIB_LIMIT_MAX; i++)
		if (is_at_limit(link, i))
			printf("    limit reached: %s; the least useful make room\n",
			       diagnose_limit(i));
	print_warnings(link, record_uint(link, IPOIB_A_WARNINGS), "    ");
}

static void print_incidents(const struct records *incidents, enum ipoib_warning warning)
{
	bool any = false;

	for (size_t i = 0; i < incidents->count; i++) {
		if (record_uint(incidents->at[i], IPOIB_A_WARNING) != warning)
			continue;
		if (!any)
			printf("  warning: %s\n", diagnose_warning(warning)->cause);
		any = true;
		fputs("    ", stdout);
		if (warning == IPOIB_WARN_UNKNOWN_ADDRESS)
			incident_suggest(incidents->at[i]);
		else
			incident_print(incidents->at[i]);
		putchar('\n');
	}
	if (any)
		printf("  remedy: %s\n", diagnose_warning(warning)->remedy);
}

/* Whether the untagged link is up, even if @known holds only another VLAN. */
static bool untagged_is_up(unsigned int ifindex, const struct records *known)
{
	struct records links;
	bool up;

	if (known->count && !record_uint(known->at[0], IPOIB_A_VLAN))
		return port_is_up(known);
	if (driver_dump(IPOIB_CMD_LINK_GET, (struct scope){ ifindex, 0 }, &links))
		return false;
	up = port_is_up(&links);
	records_free(&links);
	return up;
}

static void print_port(const struct record *port, const struct records *links,
		       const struct records *incidents)
{
	unsigned int ifindex = record_uint(port, IPOIB_A_IFINDEX);
	uint32_t warnings = record_uint(port, IPOIB_A_WARNINGS);

	printf("%s: %s,", iface_name(ifindex), untagged_is_up(ifindex, links) ? "up" : "down");
	fields_print_line(port_fields, port);
	putchar('\n');
	for (size_t i = 0; i < links->count; i++) {
		if (has_no_link(links->at[i]))
			i = print_run(links, i);
		else
			print_link(links->at[i]);
		warnings &= ~record_uint(links->at[i], IPOIB_A_WARNINGS);
	}
	print_warnings(port, warnings & ~INCIDENT_BITS, "  ");
	print_incidents(incidents, IPOIB_WARN_CLAIM_REFUSED);
	print_incidents(incidents, IPOIB_WARN_UNKNOWN_ADDRESS);
}

static enum status report_port(const struct args *args, const struct record *port)
{
	struct scope scope = { record_uint(port, IPOIB_A_IFINDEX), args->scope.vlan };
	struct records links, incidents = {};
	bool up;

	if (driver_dump(IPOIB_CMD_LINK_GET, scope, &links))
		return STATUS_FAILED;
	if (record_uint(port, IPOIB_A_WARNINGS) & INCIDENT_BITS &&
	    driver_dump(IPOIB_CMD_INCIDENT_GET, scope, &incidents)) {
		records_free(&links);
		return STATUS_FAILED;
	}
	if (args->options & OPT_JSON)
		print_port_json(port, &links, &incidents);
	else
		print_port(port, &links, &incidents);
	records_free(&incidents);
	if (!links.count)
		complain("%s has no VLAN %d: nothing asks for it, or its P_Key is missing",
			 iface_name(scope.ifindex), scope.vlan);
	up = port_is_up(&links);
	records_free(&links);
	return up ? STATUS_OK : STATUS_FAILED;
}

enum status cmd_status(struct args *args)
{
	struct records ports;
	enum status status;

	status = args_list_ports(args, &ports);
	if (status)
		return status;

	if (args->options & OPT_JSON)
		json_open(NULL, '[');
	for (size_t i = 0; i < ports.count; i++)
		status = report_port(args, ports.at[i]) ?: status;
	if (args->options & OPT_JSON)
		json_close();
	if (!ports.count)
		status = fail("no ipoib_eth interface here: is there a port in \"rdma link\"?");
	records_free(&ports);
	return status;
}
