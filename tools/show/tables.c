// SPDX-License-Identifier: GPL-2.0
/* The driver's tables: listing them, and following their changes. */

#include <stdio.h>

#include "cli/commands.h"
#include "cli/field.h"
#include "kernel/iface.h"
#include "lib/json.h"
#include "show/diagnosis.h"
#include "show/incident.h"
#include "show/tables.h"

const struct field peer_fields[] = {
	{ "interface", IPOIB_A_IFINDEX, FIELD_INTERFACE },
	{ "vlan", IPOIB_A_VLAN, FIELD_NUMBER },
	{ "gid", IPOIB_A_GID, FIELD_ADDRESS },
	{ "qpn", IPOIB_A_QPN, FIELD_QPN },
	{ "mac", IPOIB_A_MAC, FIELD_MAC },
	{ "cm", IPOIB_A_CM, FIELD_FLAG },
	{ "extended", IPOIB_A_EXTENDED, FIELD_FLAG },
	{ "age", IPOIB_A_AGE, FIELD_NUMBER },
	{ "ip", IPOIB_A_IP, FIELD_ADDRESS },
	{ "lid", IPOIB_A_LID, FIELD_NUMBER },
	{ "sl", IPOIB_A_SL, FIELD_NUMBER },
	{ "pkey", IPOIB_A_PKEY, FIELD_PKEY },
	{ "mtu", IPOIB_A_MTU, FIELD_NUMBER },
	{}
};

const struct field group_fields[] = {
	{ "interface", IPOIB_A_IFINDEX, FIELD_INTERFACE },
	{ "vlan", IPOIB_A_VLAN, FIELD_NUMBER },
	{ "mgid", IPOIB_A_GID, FIELD_ADDRESS },
	{ "ip", IPOIB_A_IP, FIELD_ADDRESS },
	{ "mlid", IPOIB_A_LID, FIELD_NUMBER },
	{ "state", IPOIB_A_STATE, FIELD_ENUM, WORDS("joining", "joined", "failed") },
	{ "send_only", IPOIB_A_SEND_ONLY, FIELD_FLAG },
	{}
};

const struct field connection_fields[] = {
	{ "interface", IPOIB_A_IFINDEX, FIELD_INTERFACE },
	{ "vlan", IPOIB_A_VLAN, FIELD_NUMBER },
	{ "gid", IPOIB_A_GID, FIELD_ADDRESS },
	{ "qpn", IPOIB_A_QPN, FIELD_QPN },
	{ "direction", IPOIB_A_OUTBOUND, FIELD_FLAG, WORDS("in", "out") },
	{ "state", IPOIB_A_STATE, FIELD_ENUM, WORDS("connecting", "established", "closing") },
	{ "extended", IPOIB_A_EXTENDED, FIELD_FLAG },
	{ "mtu", IPOIB_A_MTU, FIELD_NUMBER },
	{ "packets", IPOIB_A_PACKETS, FIELD_NUMBER },
	{ "bytes", IPOIB_A_BYTES, FIELD_NUMBER },
	{ "drops", IPOIB_A_DROPS, FIELD_NUMBER },
	{ "queue", IPOIB_A_QUEUE, FIELD_NUMBER },
	{ "lane", IPOIB_A_LANE, FIELD_NUMBER },
	{ "age", IPOIB_A_AGE, FIELD_NUMBER },
	{ "ip", IPOIB_A_IP, FIELD_ADDRESS },
	{ "rail", IPOIB_A_RAIL, FIELD_NUMBER },
	{ "active", IPOIB_A_ACTIVE, FIELD_INTERFACE },
	{}
};

/* Of a link that serves as a rail. */
const struct field rail_fields[] = {
	{ "rail", IPOIB_A_RAIL, FIELD_NUMBER },
	{ "active", IPOIB_A_ACTIVE, FIELD_INTERFACE },
	{}
};

const struct field guest_fields[] = {
	{ "interface", IPOIB_A_IFINDEX, FIELD_INTERFACE },
	{ "vlan", IPOIB_A_VLAN, FIELD_NUMBER },
	{ "ip", IPOIB_A_IP, FIELD_ADDRESS },
	{ "prefix_len", IPOIB_A_PREFIX_LEN, FIELD_NUMBER },
	{ "mac", IPOIB_A_MAC, FIELD_MAC },
	{ "via", IPOIB_A_VIA, FIELD_ADDRESS },
	{ "static", IPOIB_A_STATIC, FIELD_FLAG },
	{ "local", IPOIB_A_LOCAL, FIELD_FLAG },
	{ "age", IPOIB_A_AGE, FIELD_NUMBER },
	{ "gid", IPOIB_A_GID, FIELD_ADDRESS },
	{ "qpn", IPOIB_A_QPN, FIELD_QPN },
	{ "claimed", IPOIB_A_CLAIMED, FIELD_FLAG },
	{ "strict", IPOIB_A_STRICT, FIELD_FLAG },
	{}
};

static const struct field link_fields[] = {
	{ "interface", IPOIB_A_IFINDEX, FIELD_INTERFACE },
	{ "vlan", IPOIB_A_VLAN, FIELD_NUMBER },
	{ "pkey", IPOIB_A_PKEY, FIELD_PKEY },
	{}
};

static const struct field event_field = {
	"event", IPOIB_A_EVENT, FIELD_ENUM, WORDS("new", "change", "del")
};

static const struct {
	const char *object;
	const struct field *fields;
} tables[] = {
	[IPOIB_CMD_LINK_GET] = { "link", link_fields },
	[IPOIB_CMD_PEER_GET] = { "peer", peer_fields },
	[IPOIB_CMD_GROUP_GET] = { "group", group_fields },
	[IPOIB_CMD_BINDING_GET] = { "guest", guest_fields },
	[IPOIB_CMD_CONN_GET] = { "connection", connection_fields },
	[IPOIB_CMD_INCIDENT_GET] = { "incident" },
};

static enum status list(struct args *args, enum ipoib_cmd cmd,
			bool (*wanted)(const struct record *record))
{
	struct records records;
	enum status status;

	status = args_for_listing(args);
	if (!status && cmd == IPOIB_CMD_BINDING_GET)
		status = iface_check_guests(args->scope);
	status = status ?: driver_dump(cmd, args->scope, &records);
	if (status)
		return status;
	if (wanted)
		records_keep(&records, wanted);
	fields_print_list(tables[cmd].fields, &records, args->options & OPT_JSON);
	records_free(&records);
	return STATUS_OK;
}

enum status cmd_peers(struct args *args)
{
	return list(args, IPOIB_CMD_PEER_GET, NULL);
}

enum status cmd_groups(struct args *args)
{
	return list(args, IPOIB_CMD_GROUP_GET, NULL);
}

enum status cmd_connections(struct args *args)
{
	return list(args, IPOIB_CMD_CONN_GET, NULL);
}

static bool is_local_or_static(const struct record *binding)
{
	return record_attr(binding, IPOIB_A_LOCAL) || record_attr(binding, IPOIB_A_STATIC);
}

enum status cmd_guest_list(struct args *args)
{
	return list(args, IPOIB_CMD_BINDING_GET,
		    args->options & OPT_ALL ? NULL : is_local_or_static);
}

static void print_event_json(const struct record *event, const char *what, const char *time)
{
	unsigned int reason = record_uint(event, IPOIB_A_REASON);

	json_open(NULL, '{');
	json_put_string("event", what);
	json_put_string("object", tables[event->cmd].object);
	if (event->cmd == IPOIB_CMD_INCIDENT_GET)
		incident_print_json(event);
	else
		fields_print_json(tables[event->cmd].fields, event);
	if (event->cmd == IPOIB_CMD_LINK_GET) {
		json_put_bool("up", !reason);
		json_put_string("reason", diagnose_reason(reason)->name);
	}
	json_put_string("time", time);
	json_close();
}

static void print_event_line(const struct record *event, const char *what, const char *time)
{
	bool remote = event->cmd == IPOIB_CMD_BINDING_GET && !is_local_or_static(event);
	unsigned int reason = record_uint(event, IPOIB_A_REASON);

	printf("%s ", time);
	if (event->cmd == IPOIB_CMD_INCIDENT_GET) {
		incident_print(event);
		printf(" interface %s\n", iface_name(record_uint(event, IPOIB_A_IFINDEX)));
		return;
	}
	printf("%s %s", what, remote ? "remote-address" : tables[event->cmd].object);
	fields_print_line(tables[event->cmd].fields, event);
	if (event->cmd == IPOIB_CMD_LINK_GET && reason)
		printf(": down (%s)", diagnose_reason(reason)->name);
	else if (event->cmd == IPOIB_CMD_LINK_GET)
		fputs(": up", stdout);
	putchar('\n');
}

static void print_event(const struct record *event, void *context)
{
	char what[FIELD_TEXT_LEN], time[TIME_TEXT_LEN];
	const struct args *args = context;

	if (event->cmd >= ARRAY_SIZE(tables) || !tables[event->cmd].object ||
	    !record_is_in(event, args->scope))
		return;

	field_format(&event_field, event, what);
	if (args->options & OPT_JSON)
		print_event_json(event, what, time_format(time));
	else
		print_event_line(event, what, time_format(time));
	flush_output();
}

enum status cmd_monitor(struct args *args)
{
	return args_for_listing(args) ?: driver_monitor(print_event, args);
}
