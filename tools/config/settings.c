// SPDX-License-Identifier: GPL-2.0
/* An interface's settings. */

#include <assert.h>
#include <net/if.h>
#include <stdio.h>
#include <string.h>

#include "cli/commands.h"
#include "cli/field.h"
#include "config/plan.h"
#include "config/settings.h"
#include "config/vlan.h"
#include "kernel/iface.h"
#include "lib/json.h"

#define DAY 86400

struct setting {
	struct field field;
	unsigned int initial;	/* the driver's default */
	unsigned int min, max;	/* of a number */
};

static const struct setting settings[] = {
	{ { "mode", IPOIB_A_MODE, FIELD_ENUM, WORDS("datagram", "connected") }, 1 },
	{ { "extension", IPOIB_A_EXTENSION, FIELD_SWITCH, WORDS("off", "on") }, 1 },
	{ { "learning", IPOIB_A_LEARNING, FIELD_SWITCH, WORDS("off", "on") }, 1 },
	{ { "restore", IPOIB_A_RESTORE, FIELD_SWITCH, WORDS("off", "on") }, 1 },
	{ { "max-bindings", IPOIB_A_MAX_BINDINGS, FIELD_NUMBER }, 65536, 1, MAX_BINDINGS },
	{ { "ageing", IPOIB_A_AGEING, FIELD_NUMBER }, 300, 1, DAY },
	{ { "idle-timeout", IPOIB_A_IDLE_TIMEOUT, FIELD_NUMBER }, 60, 1, DAY },
	{ { "vlans", IPOIB_A_VLANS, FIELD_ENUM, WORDS("auto", "partition", "carried") } },
	{ { "rails", IPOIB_A_RAILS, FIELD_ENUM, WORDS("off", "auto") }, 1 },
	{ { "service-level", IPOIB_A_SERVICE_LEVEL, FIELD_NUMBER }, 0, 0, 7 },
	{ { "gid", IPOIB_A_GID_FAMILY, FIELD_ENUM, WORDS("auto", "ipv6", "ipv4") } },
	{ { "traffic-class", IPOIB_A_TRAFFIC_CLASS, FIELD_NUMBER }, 0, 0, 255 },
	{ { "gid-interface", IPOIB_A_GID_INTERFACE, FIELD_STRING, WORDS("auto") } },
};

/* The headers, the scope and every setting, none of which is longer than an interface's name. */
static_assert(MNL_NLMSG_HDRLEN + 32 + ARRAY_SIZE(settings) * (MNL_ATTR_HDRLEN + IF_NAMESIZE) <=
	      NETLINK_REQUEST_WORDS * sizeof(uint32_t), "the settings do not fit in a request");

static const struct field pkey_field = { "pkey", IPOIB_A_PKEY, FIELD_PKEY };

union value {
	unsigned int number;
	const char *name;
};

/* What one "set" asks for. The P_Key is a request of its own. */
struct changes {
	bool given[ARRAY_SIZE(settings)];
	union value value[ARRAY_SIZE(settings)];
	bool any_setting, pkey_given;
	struct mapping untagged;
};

/* Prints the settings into an open JSON object. Their keys have underscores, like all others. */
void settings_print_json(const struct record *port)
{
	char key[FIELD_TEXT_LEN];

	for (size_t i = 0; i < ARRAY_SIZE(settings); i++) {
		snprintf(key, sizeof(key), "%s", settings[i].field.name);
		for (char *c = key; (c = strchr(c, '-'));)
			*c = '_';
		field_print_json(key, &settings[i].field, port);
	}
}

static void print_setting(const struct field *field, const struct record *record)
{
	char text[FIELD_TEXT_LEN];

	if (field_format(field, record, text))
		printf("  %-14s %s\n", field->name, text);
}

static enum status show_port(const struct record *port, bool json)
{
	struct scope untagged = { record_uint(port, IPOIB_A_IFINDEX), 0 };
	struct records links;

	if (driver_dump(IPOIB_CMD_LINK_GET, untagged, &links))
		return STATUS_FAILED;
	if (json) {
		json_open(NULL, '{');
		json_put_string("interface", iface_name(untagged.ifindex));
		settings_print_json(port);
		if (links.count)
			field_print_json("pkey", &pkey_field, links.at[0]);
		json_close();
	} else {
		printf("%s:\n", iface_name(untagged.ifindex));
		for (size_t i = 0; i < ARRAY_SIZE(settings); i++)
			print_setting(&settings[i].field, port);
		if (links.count)
			print_setting(&pkey_field, links.at[0]);
	}
	records_free(&links);
	return STATUS_OK;
}

static enum status show_settings(struct args *args)
{
	bool json = args->options & OPT_JSON;
	struct records ports;
	enum status status;

	status = args_list_ports(args, &ports);
	if (status)
		return status;
	if (json)
		json_open(NULL, '[');
	for (size_t i = 0; i < ports.count && !status; i++)
		status = show_port(ports.at[i], json);
	if (json)
		json_close();
	records_free(&ports);
	return status;
}

/* The interface need not exist yet, so only the kernel's rules for names apply. */
static enum status parse_name(const struct field *field, const char *text, const char **name)
{
	if (strlen(text) >= IF_NAMESIZE)
		return misuse("%s takes a name of at most %d bytes, not '%s'", field->name,
			      IF_NAMESIZE - 1, text);
	if (!*text || !strcmp(text, ".") || !strcmp(text, "..") || strpbrk(text, "/: \t\n\v\f\r"))
		return misuse("%s takes an interface's name or %s, not '%s'", field->name,
			      field->words[0], text);
	*name = strcmp(text, field->words[0]) ? text : "";
	return STATUS_OK;
}

static enum status parse_value(const struct setting *setting, const char *text, unsigned int *value)
{
	const char *const *words = setting->field.words;
	char choices[FIELD_TEXT_LEN];
	size_t len = 0;

	if (!words) {
		if (parse_number(text, setting->min, setting->max, value))
			return STATUS_OK;
		return misuse("%s takes %u to %u, not '%s'", setting->field.name, setting->min,
			      setting->max, text);
	}
	for (*value = 0; words[*value]; ++*value) {
		if (!strcmp(words[*value], text))
			return STATUS_OK;
		len += snprintf(choices + len, sizeof(choices) - len, "%s%s", len ? " or " : "",
				words[*value]);
	}
	return misuse("%s takes %s, not '%s'", setting->field.name, choices, text);
}

static const struct setting *find_setting(const char *key)
{
	for (size_t i = 0; i < ARRAY_SIZE(settings); i++)
		if (!strcmp(settings[i].field.name, key))
			return &settings[i];
	return NULL;
}

static bool is_key(const char *word)
{
	return find_setting(word) || !strcmp(word, pkey_field.name);
}

static enum status take_change(struct args *args, struct changes *changes)
{
	const char *key = args_take(args), *value = args_take(args);
	const struct setting *setting = find_setting(key);
	union value *parsed;

	if (!is_key(key))
		return misuse("unknown setting '%s': try \"set --help\"", key);
	if (!value)
		return misuse("%s needs a value", key);
	if (!setting) {
		changes->pkey_given = true;
		return vlan_parse_pkey(value, &changes->untagged);
	}
	changes->any_setting = true;
	changes->given[setting - settings] = true;
	parsed = &changes->value[setting - settings];
	if (setting->field.kind == FIELD_STRING)
		return parse_name(&setting->field, value, &parsed->name);
	return parse_value(setting, value, &parsed->number);
}

static enum status send_settings(struct scope scope, const struct changes *changes)
{
	uint32_t buffer[NETLINK_REQUEST_WORDS] = {};
	struct nlmsghdr *request = driver_request(buffer, IPOIB_CMD_PORT_SET, scope);

	for (size_t i = 0; i < ARRAY_SIZE(settings); i++) {
		if (!changes->given[i])
			continue;
		if (settings[i].field.kind == FIELD_STRING)
			mnl_attr_put_strz(request, settings[i].field.attr, changes->value[i].name);
		else if (settings[i].max > UINT8_MAX)
			mnl_attr_put_u32(request, settings[i].field.attr, changes->value[i].number);
		else
			mnl_attr_put_u8(request, settings[i].field.attr, changes->value[i].number);
	}
	return driver_change(request);
}

/* Two requests: if the second is refused, the first is undone. */
static enum status send_pkey_and_settings(struct scope scope, const struct changes *changes)
{
	struct mapping old = {};
	struct records links;

	if (driver_dump(IPOIB_CMD_LINK_GET, (struct scope){ scope.ifindex, 0 }, &links))
		return STATUS_FAILED;
	if (links.count && record_attr(links.at[0], IPOIB_A_MAPPED))
		old.pkey = record_uint(links.at[0], IPOIB_A_PKEY);
	records_free(&links);

	if (vlan_send(scope.ifindex, &changes->untagged))
		return STATUS_FAILED;
	if (!changes->any_setting || !send_settings(scope, changes))
		return STATUS_OK;
	vlan_send(scope.ifindex, &old);
	return STATUS_FAILED;
}

static void note_changes(struct plan *plan, const struct changes *changes)
{
	for (size_t i = 0; i < ARRAY_SIZE(settings); i++)
		if (changes->given[i])
			plan_set(plan, settings[i].field.attr,
				 settings[i].field.kind == FIELD_STRING ? 0 :
				 changes->value[i].number);
	if (changes->pkey_given)
		vlan_plan(plan, &changes->untagged);
}

/*
 * Drops the settings that a later line overrides, because even a brief wrong value affects
 * guests. max-bindings stays, since it applies to the lines in between.
 */
static void drop_overridden(const struct plan *plan, struct changes *changes)
{
	changes->any_setting = false;
	for (size_t i = 0; i < ARRAY_SIZE(settings); i++) {
		enum ipoib_attr attr = settings[i].field.attr;

		if (plan->setting_line[attr] > plan->line && attr != IPOIB_A_MAX_BINDINGS)
			changes->given[i] = false;
		changes->any_setting |= changes->given[i];
	}
	if (plan->pkey_line[0] > plan->line)
		changes->pkey_given = false;
}

/*
 * Adds to @plan the settings that isolate guests among the @words of a malformed line. @words
 * ends with NULL.
 */
void settings_plan_protections(struct plan *plan, char *const *words, const char *iface)
{
	bool is_set = !strcmp(words[0], "set"), knows_vlan = is_set;
	struct mapping mapping = {};
	size_t count = 0;

	if (!words[1] || (!is_set && strcmp(words[0], "vlan")))
		return;
	if (!is_set)
		knows_vlan = vlan_parse_range(words[1], &mapping);
	while (words[++count])
		knows_vlan &= !!strncmp(words[count], "--vl", strlen("--vl"));
	/* As on the command line, an unpaired word at the start names an interface. */
	if (is_set && !(count % 2) && !is_key(words[1]) && *words[1] != '-' &&
	    strcmp(words[1], iface))
		return;

	for (size_t i = 1; i + 1 < count; i++) {
		const char *key = words[i], *value = words[i + 1];

		if (!strcmp(key, "learning") && !strcmp(value, "off"))
			plan_set(plan, IPOIB_A_LEARNING, 0);
		else if (!strcmp(key, "vlans") && !strcmp(value, "partition"))
			plan_set(plan, IPOIB_A_VLANS, IPOIB_VLANS_PARTITION);
		else if (!strcmp(key, pkey_field.name) && knows_vlan &&
			 vlan_is_pkey(value, &mapping))
			vlan_plan(plan, &mapping);
	}
}

/* Sends one numeric setting. */
enum status settings_send(unsigned int ifindex, enum ipoib_attr attr, unsigned int value)
{
	struct changes changes = {};

	for (size_t i = 0; i < ARRAY_SIZE(settings); i++) {
		changes.given[i] = settings[i].field.attr == attr;
		changes.value[i].number = value;
	}
	return send_settings((struct scope){ ifindex, ANY_VLAN }, &changes);
}

/* The InfiniBand face starts in datagram mode, as stock does. */
static unsigned int default_of(const struct setting *setting, const struct record *port)
{
	return setting->field.attr == IPOIB_A_MODE && !port_has_guests(port) ? 0 : setting->initial;
}

/* Gives @port the default of each setting that @plan lacks. */
enum status settings_reset(const struct plan *plan, const struct record *port)
{
	struct scope scope = { record_uint(port, IPOIB_A_IFINDEX), ANY_VLAN };
	struct changes changes = {};

	for (size_t i = 0; i < ARRAY_SIZE(settings); i++) {
		enum ipoib_attr attr = settings[i].field.attr;

		if (!record_attr(port, attr) || plan->setting_line[attr])
			continue;
		if (settings[i].field.kind == FIELD_STRING) {
			changes.given[i] = *record_string(port, attr);
			changes.value[i].name = "";
		} else {
			changes.value[i].number = default_of(&settings[i], port);
			changes.given[i] = record_uint(port, attr) != changes.value[i].number;
		}
		changes.any_setting |= changes.given[i];
	}
	return changes.any_setting ? send_settings(scope, &changes) : STATUS_OK;
}

/* Prints the settings as lines of the settings file. */
enum status settings_save(const struct record *port)
{
	char text[FIELD_TEXT_LEN];

	for (size_t i = 0; i < ARRAY_SIZE(settings); i++) {
		const struct field *field = &settings[i].field;

		if (!field_format(field, port, text))
			continue;
		if (strchr(text, '#'))
			return fail("%s '%s' cannot be saved: # starts a comment", field->name,
				    text);
		printf("set %s%s %s\n", *text == '-' ? "-- " : "", field->name, text);
	}
	return STATUS_OK;
}

enum status cmd_set(struct args *args)
{
	enum status status = STATUS_OK;
	struct changes changes = {};

	if (args->count && !is_key(args->words[0]))
		args_take_iface(args, args->count % 2);
	if (!args->count)
		return args->in_file ? misuse("set needs a KEY and a VALUE") : show_settings(args);

	while (args->count && !status)
		status = take_change(args, &changes);
	status = status ?: args_for_change(args);
	if (status)
		return status;
	if (args->scope.vlan != ANY_VLAN)
		return misuse("settings belong to %s, not to one of its VLANs",
			      iface_name(args->scope.ifindex));
	if (args->dry_run) {
		note_changes(args->plan, &changes);
		return STATUS_OK;
	}
	if (args->plan)
		drop_overridden(args->plan, &changes);
	if (changes.pkey_given)
		return send_pkey_and_settings(args->scope, &changes);
	return changes.any_setting ? send_settings(args->scope, &changes) : STATUS_OK;
}
