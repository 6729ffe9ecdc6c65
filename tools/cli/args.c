// SPDX-License-Identifier: GPL-2.0
/* Options, and the optional interface name that starts most commands. */

#include <getopt.h>
#include <net/if.h>
#include <stdlib.h>

#include "cli/args.h"
#include "kernel/iface.h"

#define DEFAULT_TIMEOUT_MS	5000
#define DEFAULT_INTERVAL_MS	1000
#define MAX_SECONDS		3600
#define DEFAULT_LIMIT		100
#define MAX_LIMIT		10000

/* getopt_long() returns a word as 1 and errors as characters; our bits lie above those. */
#define WORD		1
#define OPTION_SHIFT	8

static const struct option options[] = {
	{ "json", no_argument, NULL, OPT_JSON << OPTION_SHIFT },
	{ "help", no_argument, NULL, OPT_HELP << OPTION_SHIFT },
	{ "version", no_argument, NULL, OPT_VERSION << OPTION_SHIFT },
	{ "vlan", required_argument, NULL, OPT_VLAN << OPTION_SHIFT },
	{ "all", no_argument, NULL, OPT_ALL << OPTION_SHIFT },
	{ "check", no_argument, NULL, OPT_CHECK << OPTION_SHIFT },
	{ "timeout", required_argument, NULL, OPT_TIMEOUT << OPTION_SHIFT },
	{ "gid", no_argument, NULL, OPT_GID << OPTION_SHIFT },
	{ "ip", no_argument, NULL, OPT_IP << OPTION_SHIFT },
	{ "syslog", no_argument, NULL, OPT_SYSLOG << OPTION_SHIFT },
	{ "strict", no_argument, NULL, OPT_STRICT << OPTION_SHIFT },
	{ "hint", no_argument, NULL, OPT_HINT << OPTION_SHIFT },
	{ "ip-column", required_argument, NULL, OPT_IP_COLUMN << OPTION_SHIFT },
	{ "mac-column", required_argument, NULL, OPT_MAC_COLUMN << OPTION_SHIFT },
	{ "vlan-column", required_argument, NULL, OPT_VLAN_COLUMN << OPTION_SHIFT },
	{ "replace", no_argument, NULL, OPT_REPLACE << OPTION_SHIFT },
	{ "interval", required_argument, NULL, OPT_INTERVAL << OPTION_SHIFT },
	{ "count", required_argument, NULL, OPT_COUNT << OPTION_SHIFT },
	{ "traffic", no_argument, NULL, OPT_TRAFFIC << OPTION_SHIFT },
	{ "limit", required_argument, NULL, OPT_LIMIT << OPTION_SHIFT },
	{ "output", required_argument, NULL, OPT_OUTPUT << OPTION_SHIFT },
	{}
};

static enum status parse_seconds(const char *name, const char *value, double least,
				 unsigned int *ms)
{
	char *end;
	double seconds = strtod(value, &end);

	if (end == value || *end || !(seconds >= least && seconds <= MAX_SECONDS))
		return misuse("--%s takes %g to %d seconds, not '%s'", name, least, MAX_SECONDS,
			      value);
	*ms = seconds * 1000;
	return STATUS_OK;
}

static enum status set_option(struct args *args, enum option_bit option, const char *value)
{
	unsigned int vlan;

	args->options |= option;
	switch (option) {
	case OPT_VLAN:
		if (!parse_number(value, 0, MAX_VLAN, &vlan))
			return misuse("--vlan takes 0 to %d, not '%s'", MAX_VLAN, value);
		args->scope.vlan = vlan;
		break;
	case OPT_TIMEOUT:
		return parse_seconds("timeout", value, 0, &args->timeout_ms);
	case OPT_INTERVAL:
		return parse_seconds("interval", value, 0.1, &args->interval_ms);
	case OPT_COUNT:
		if (!parse_number(value, 1, INT_MAX, &args->rounds))
			return misuse("--count takes 1 to %d, not '%s'", INT_MAX, value);
		break;
	case OPT_LIMIT:
		if (!parse_number(value, 1, MAX_LIMIT, &args->limit))
			return misuse("--limit takes 1 to %d, not '%s'", MAX_LIMIT, value);
		break;
	case OPT_OUTPUT:
		args->output = value;
		break;
	case OPT_IP_COLUMN:
		args->column[COLUMN_IP] = value;
		break;
	case OPT_MAC_COLUMN:
		args->column[COLUMN_MAC] = value;
		break;
	case OPT_VLAN_COLUMN:
		args->column[COLUMN_VLAN] = value;
		break;
	default:
		break;
	}
	return STATUS_OK;
}

/* As with argv, @words[0] is skipped. The words that are not options move to the front. */
enum status args_parse(struct args *args, char **words, int count)
{
	enum status status = STATUS_OK;
	int found;

	*args = (struct args){
		.words = words,
		.timeout_ms = DEFAULT_TIMEOUT_MS,
		.interval_ms = DEFAULT_INTERVAL_MS,
		.limit = DEFAULT_LIMIT,
		.scope.vlan = ANY_VLAN,
	};
	optind = 0;
	while (!status && (found = getopt_long(count, words, "-:jh", options, NULL)) != -1) {
		if (found == WORD)
			words[args->count++] = optarg;
		else if (found == 'j' || found == 'h')
			status = set_option(args, found == 'j' ? OPT_JSON : OPT_HELP, NULL);
		else if (found == ':')
			status = misuse("%s needs a value", words[optind - 1]);
		else if (found == '?' && optopt && !(optopt >> OPTION_SHIFT))
			status = misuse("unknown option '-%c': try --help", optopt);
		else if (found == '?')
			status = misuse("unknown option '%s': try --help", words[optind - 1]);
		else
			status = set_option(args, found >> OPTION_SHIFT, optarg);
	}
	while (optind < count)
		words[args->count++] = words[optind++];
	return status;
}

enum status args_allow(const struct args *args, unsigned int allowed)
{
	for (const struct option *option = options; option->name; option++)
		if (args->options & ~allowed & (option->val >> OPTION_SHIFT))
			return misuse("--%s does not go with this command", option->name);
	return STATUS_OK;
}

char *args_take(struct args *args)
{
	if (!args->count)
		return NULL;
	args->count--;
	return *args->words++;
}

/*
 * Takes the next word as the interface if one has that name, or if the caller knows that it must
 * be one.
 */
void args_take_iface(struct args *args, bool surely)
{
	if (args->count && !args->in_file && (surely || if_nametoindex(args->words[0])))
		args->iface = args_take(args);
}

/* For a command whose only word is the interface, and which covers them all without it. */
enum status args_for_listing(struct args *args)
{
	args_take_iface(args, true);
	if (args->count)
		return misuse("unexpected '%s': try --help", args->words[0]);
	return args->iface ? iface_by_name(args->iface, &args->scope) : STATUS_OK;
}

/* The same, and it fills @ports with those interfaces. They need freeing only on success. */
enum status args_list_ports(struct args *args, struct records *ports)
{
	return args_for_listing(args) ?: driver_dump(IPOIB_CMD_PORT_GET, args->scope, ports);
}

/* Chooses the one interface that a change applies to. */
enum status args_for_change(struct args *args)
{
	if (args->count)
		return misuse("unexpected '%s': try --help", args->words[0]);
	if (args->in_file)
		return STATUS_OK;
	return args->iface ? iface_by_name(args->iface, &args->scope) : iface_only(&args->scope);
}
