// SPDX-License-Identifier: GPL-2.0
/* Changing the bindings. */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "commands.h"
#include "guestfile.h"
#include "json.h"

/* The nest, two IPv6 addresses, the prefix length and the VLAN. */
#define MAX_ENTRY_SIZE (5 * MNL_ATTR_HDRLEN + 2 * 16 + 2 * 4)

#define BAD_HINT "--hint takes only whole addresses, each with a MAC"

static void put_prefix(struct nlmsghdr *request, const struct binding *binding)
{
	mnl_attr_put(request, IPOIB_A_IP, binding->ip.len, binding->ip.bytes);
	mnl_attr_put_u8(request, IPOIB_A_PREFIX_LEN, binding->prefix_len);
}

static void put_entry(struct nlmsghdr *request, const struct binding *binding, int vlan)
{
	struct nlattr *entry = mnl_attr_nest_start(request, IPOIB_A_ENTRY);

	put_prefix(request, binding);
	if (vlan != ANY_VLAN)
		mnl_attr_put_u16(request, IPOIB_A_VLAN, vlan);
	if (binding->via.len)
		mnl_attr_put(request, IPOIB_A_VIA, binding->via.len, binding->via.bytes);
	else
		mnl_attr_put(request, IPOIB_A_MAC, MAC_LEN, binding->mac);
	mnl_attr_nest_end(request, entry);
}

static struct nlmsghdr *start_adding(void *buffer, const struct args *args)
{
	struct nlmsghdr *request = driver_request(buffer, IPOIB_CMD_BINDING_ADD,
						  (struct scope){ args->scope.ifindex, ANY_VLAN });

	if (args->options & OPT_STRICT)
		mnl_attr_put(request, IPOIB_A_STRICT, 0, "");
	if (args->options & OPT_HINT)
		mnl_attr_put(request, IPOIB_A_HINT, 0, "");
	return request;
}

static enum status check_options(const struct args *args)
{
	if (args->options & OPT_STRICT && args->options & OPT_HINT)
		return misuse("--hint binds nothing, so it does not go with --strict");
	return STATUS_OK;
}

/* An older driver would only say "Unknown attribute type". */
static enum status check_driver(const struct args *args)
{
	if (args->options & OPT_STRICT && !driver_knows(IPOIB_A_STRICT))
		return fail("the loaded driver is too old for --strict: run ipoib-reload");
	if (args->options & OPT_HINT && !driver_knows(IPOIB_A_HINT))
		return fail("the loaded driver is too old for --hint: run ipoib-reload");
	return STATUS_OK;
}

static bool is_bad_hint(const struct args *args, const struct binding *binding)
{
	return args->options & OPT_HINT &&
	       (binding->via.len || binding->prefix_len != 8 * binding->ip.len);
}

static enum status take_part(struct args *args, struct binding *binding,
			     const char *(*parse)(const char *text, struct binding *binding))
{
	const char *word = args_take(args), *wrong = parse(word, binding);

	return wrong ? misuse("'%s' %s", word, wrong) : STATUS_OK;
}

enum status cmd_guest_add(struct args *args)
{
	bool via = args->count >= 2 && !strcmp(args->words[args->count - 2], "via");
	uint32_t buffer[NETLINK_REQUEST_WORDS] = {};
	struct binding binding = {};
	struct nlmsghdr *request;
	int wanted = via ? 3 : 2;
	enum status status;

	args_take_iface(args, args->count > wanted);
	if (args->count != wanted)
		return misuse("guest add takes IP[/LEN] MAC, or IP/LEN via IP");
	status = take_part(args, &binding, binding_parse_prefix);
	if (via)
		args_take(args);
	status = status ?: take_part(args, &binding, via ? binding_parse_via : binding_parse_mac) ?:
		 check_options(args);
	if (!status && is_bad_hint(args, &binding))
		status = misuse(BAD_HINT);
	status = status ?: args_for_change(args);
	if (status || args->dry_run)
		return status;

	request = start_adding(buffer, args);
	put_entry(request, &binding, args->scope.vlan);
	return check_driver(args) ?: driver_change(request);
}

enum status cmd_guest_del(struct args *args)
{
	uint32_t buffer[NETLINK_REQUEST_WORDS] = {};
	struct binding binding = {};
	struct nlmsghdr *request;
	enum status status;

	args_take_iface(args, args->count > 1);
	if (args->count != 1)
		return misuse("guest del takes IP[/LEN]");
	status = take_part(args, &binding, binding_parse_prefix) ?: args_for_change(args);
	if (status)
		return status;

	request = driver_request(buffer, IPOIB_CMD_BINDING_DEL, args->scope);
	put_prefix(request, &binding);
	return driver_change(request);
}

enum status cmd_guest_flush(struct args *args)
{
	uint32_t buffer[NETLINK_REQUEST_WORDS] = {};
	struct nlmsghdr *request;
	enum status status;

	args_take_iface(args, true);
	status = args_for_change(args);
	if (status)
		return status;

	request = driver_request(buffer, IPOIB_CMD_BINDING_FLUSH, args->scope);
	if (args->options & OPT_ALL)
		mnl_attr_put(request, IPOIB_A_STATIC, 0, "");
	return driver_change(request);
}

static void print_binding(const struct binding *binding, bool json)
{
	char ip[INET6_ADDRSTRLEN], target[INET6_ADDRSTRLEN], len[sizeof("128")];
	bool via = binding->via.len;

	ip_format(&binding->ip, ip);
	snprintf(len, sizeof(len), "%u", binding->prefix_len);
	if (via)
		ip_format(&binding->via, target);
	else
		mac_format(binding->mac, target);

	if (!json) {
		printf("%s/%s %s%s\n", ip, len, via ? "via " : "", target);
		return;
	}
	json_open(NULL, '{');
	json_string("ip", ip);
	json_literal("prefix_len", len);
	json_string(via ? "via" : "mac", target);
	json_close('}');
}

static void print_file(const struct guestfile *file, bool json)
{
	if (json)
		json_open(NULL, '[');
	for (size_t i = 0; i < file->count; i++)
		print_binding(&file->entries[i].binding, json);
	if (json)
		json_close(']');
}

/* The line whose entry holds the attribute that the driver refused, or 0. */
static unsigned int line_at(const struct guestfile *file, const struct nlattr *entry,
			    const void *refused)
{
	for (size_t i = 0; i < file->count && (const void *)entry <= refused; i++) {
		entry = mnl_attr_next(entry);
		if (refused < (const void *)entry)
			return file->entries[i].line;
	}
	return 0;
}

/* In one request, so that the driver can take all or none. */
static enum status send_file(const struct args *args, const struct guestfile *file,
			     const char *path)
{
	size_t size = NETLINK_REQUEST_WORDS * sizeof(uint32_t) + file->count * MAX_ENTRY_SIZE;
	char *buffer = memset(xrealloc(NULL, size), 0, size);
	struct nlmsghdr *request = start_adding(buffer, args);
	const struct nlattr *first = mnl_nlmsg_get_payload_tail(request);
	struct refusal refusal;
	unsigned int line;
	int err;

	for (size_t i = 0; i < file->count; i++)
		put_entry(request, &file->entries[i].binding, args->scope.vlan);
	err = driver_try(request, NULL, &refusal);
	line = line_at(file, first, buffer + refusal.offset);
	free(buffer);
	if (err && line)
		return fail("%s: line %u: %s; nothing was loaded", path, line,
			    refusal.text[0] ? refusal.text : strerror(-err));
	return driver_explain(err, &refusal);
}

static enum status read_guestfile(const struct args *args, const char *path,
				  struct guestfile *file)
{
	size_t len;
	char *text;
	int err;

	if (read_file(path, GUESTFILE_MAX_BYTES, &text, &len))
		return STATUS_FAILED;
	err = guestfile_parse(text, len, file);
	free(text);
	if (err)
		return fail("%s: line %u: %s; nothing was loaded", path, file->error_line,
			    file->error);
	for (size_t i = 0; i < file->count; i++) {
		if (!is_bad_hint(args, &file->entries[i].binding))
			continue;
		complain("%s: line %u: " BAD_HINT "; nothing was loaded", path,
			 file->entries[i].line);
		guestfile_free(file);
		return STATUS_FAILED;
	}
	return STATUS_OK;
}

enum status cmd_guest_load(struct args *args)
{
	struct guestfile file;
	enum status status;
	const char *path;

	if (args->count > 1)
		args_take_iface(args, true);
	if (args->count != 1)
		return misuse("guest load takes one FILE");
	path = args_take(args);
	status = check_options(args) ?: read_guestfile(args, path, &file);
	if (status)
		return status;

	if (args->options & OPT_CHECK)
		print_file(&file, args->options & OPT_JSON);
	else
		status = args_for_change(args);
	if (!status && !(args->options & OPT_CHECK) && !args->dry_run && file.count)
		status = check_driver(args) ?: send_file(args, &file, path);
	guestfile_free(&file);
	return status;
}
