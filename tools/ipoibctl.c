// SPDX-License-Identifier: GPL-2.0
/* ipoibctl shows and configures ipoib_eth interfaces. This file picks the command. */

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "cli/commands.h"

#define OPT_COMMON (OPT_JSON | OPT_VLAN)
#define OPT_ADDING (OPT_COMMON | OPT_STRICT | OPT_HINT)
#define OPT_COLUMNS (OPT_IP_COLUMN | OPT_MAC_COLUMN | OPT_VLAN_COLUMN)

struct command {
	const char *name;
	const char *verb;	/* a second word, or NULL */
	enum status (*run)(struct args *args);
	unsigned int options;
	bool in_file;		/* the settings file may use it */
	const char *usage;
	const char *help;
};

static const struct command commands[] = {
	{ "status", NULL, cmd_status, OPT_COMMON, false, "[IFACE]",
	  "Say whether each link works, and if not, why and what to do." },
	{ "selftest", NULL, cmd_selftest, OPT_COMMON | OPT_TIMEOUT, false,
	  "[IFACE] [PEER_ADDRESS] [--timeout SECONDS]",
	  "Check the port, the joins, multicast, and UD and RC to a peer." },
	{ "peers", NULL, cmd_peers, OPT_COMMON, false, "[IFACE]",
	  "List the known nodes of the fabric." },
	{ "groups", NULL, cmd_groups, OPT_COMMON, false, "[IFACE]",
	  "List the multicast groups." },
	{ "connections", NULL, cmd_connections, OPT_COMMON, false, "[IFACE]",
	  "List the reliable connections." },
	{ "guest", "list", cmd_guest_list, OPT_COMMON | OPT_ALL, false, "[IFACE] [--all]",
	  "List local and static bindings; with --all, also those behind peers." },
	{ "guest", "add", cmd_guest_add, OPT_ADDING, true,
	  "[IFACE] IP[/LEN] {MAC | via IP} [--strict | --hint]",
	  "Bind an address or a prefix. \"default\" is 0.0.0.0/0.\n"
	  "        --strict   win over learnt addresses and longer prefixes\n"
	  "        --hint     bind nothing, but ask that MAC whether it has the address" },
	{ "guest", "del", cmd_guest_del, OPT_COMMON, false, "[IFACE] IP[/LEN]",
	  "Remove a binding." },
	{ "guest", "flush", cmd_guest_flush, OPT_COMMON | OPT_ALL, false, "[IFACE] [--all]",
	  "Remove the learnt bindings; with --all, also the static ones." },
	{ "guest", "load", cmd_guest_load, OPT_ADDING | OPT_COLUMNS | OPT_CHECK, true,
	  "[IFACE] FILE [--strict | --hint] [--check]",
	  "Add the bindings of a list, a table, /etc/ethers or dnsmasq's hosts, all or none.\n"
	  "        --check    only print them\n"
	  "        --ip-column, --mac-column, --vlan-column HEADING|NUMBER\n"
	  "                   choose among a table's columns" },
	{ "set", NULL, cmd_set, OPT_JSON, true, "[IFACE] [KEY VALUE]...",
	  "Show or change the settings:\n"
	  "        mode connected|datagram   extension on|off     learning on|off\n"
	  "        restore on|off            max-bindings N       ageing SECONDS\n"
	  "        idle-timeout SECONDS      pkey 0xNNNN|default\n"
	  "        rails auto|off            vlans auto|partition|carried\n"
	  "      and on RoCE:\n"
	  "        service-level 0-7         traffic-class 0-255\n"
	  "        gid auto|ipv6|ipv4        gid-interface NAME|auto" },
	{ "vlan", NULL, cmd_vlan, OPT_COMMON, true,
	  "[IFACE] [VID[-LAST] pkey {0xNNNN | own | default}]",
	  "List the VLANs, or map one to a partition, or each of a range to its own number." },
	{ "resolve", NULL, cmd_resolve, OPT_COMMON | OPT_TIMEOUT | OPT_GID | OPT_IP, false,
	  "[IFACE] {IP | GID} [--ip | --gid] [--timeout SECONDS]",
	  "Give the RDMA address and path of an IP, or the IPs behind a GID." },
	{ "trace", NULL, cmd_trace, OPT_COMMON, false, "[IFACE] {IP | MAC}",
	  "Say what would happen to a packet for that address, and why. Sends nothing." },
	{ "monitor", NULL, cmd_monitor, OPT_COMMON, false, "[IFACE]",
	  "Print link, peer, guest and connection events, and refused claims, as they happen." },
	{ "top", NULL, cmd_top, OPT_COMMON | OPT_INTERVAL | OPT_COUNT, false,
	  "[IFACE] [--interval SECONDS] [--count N]", "Show live rates by peer and by guest." },
	{ "metrics", NULL, cmd_metrics, OPT_OUTPUT | OPT_TRAFFIC | OPT_MEASURING, false,
	  "[IFACE] [--output FILE] [--traffic [--limit N] [--interval SECONDS] [--count N]]",
	  "Print the state and the counters in Prometheus's text format.\n"
	  "        --output   replace FILE with them; with --traffic, after every interval\n"
	  "        --traffic  also count the traffic of the busiest peers and guests" },
	{ "save", NULL, cmd_save, OPT_HINT, false, "[IFACE] [--hint]",
	  "Print the settings and the static bindings as a settings file.\n"
	  "        --hint     also print a hint for each address that was learnt here" },
	{ "apply", NULL, cmd_apply, OPT_JSON | OPT_CHECK | OPT_SYSLOG | OPT_REPLACE, false,
	  "IFACE [FILE] [--check] [--replace]",
	  "Apply the settings file, by default " SETTINGS_FILE ".\n"
	  "        --replace  also undo what the file does not have" },
	{}
};

static bool is_command(const char *name)
{
	for (const struct command *c = commands; name && c->name; c++)
		if (!strcmp(c->name, name))
			return true;
	return false;
}

/* For the commands called @name, or for all. */
static void print_help(FILE *out, const char *name)
{
	bool all = !is_command(name);

	fputs("Usage: ipoibctl [--json] [--vlan VID] COMMAND\n\n", out);
	for (const struct command *c = commands; c->name; c++)
		if (all || !strcmp(c->name, name))
			fprintf(out, "  %s%s%s %s\n      %s\n", c->name, c->verb ? " " : "",
				c->verb ?: "", c->usage, c->help);
	fputs("\nIFACE is an ipoib_eth interface or a VLAN device on one. Without it, listings\n"
	      "cover every interface, and changes go to the only one. See ipoibctl(8).\n", out);
}

enum status run_command(struct args *args)
{
	const char *name = args_take(args);

	if (!is_command(name))
		return misuse("unknown command '%s': try --help", name ?: "");
	for (const struct command *c = commands; c->name; c++) {
		if (strcmp(c->name, name))
			continue;
		if (c->verb && strcmp(c->verb, args->count ? args->words[0] : "list"))
			continue;
		if (c->verb)
			args_take(args);
		if (args->in_file && !c->in_file)
			return misuse("only set, vlan, guest add and guest load may stand here");
		return args_allow(args, args->in_file ? c->options & ~(OPT_CHECK | OPT_JSON) :
							c->options) ?: c->run(args);
	}
	return misuse("unknown command '%s %s': try --help", name, args->words[0]);
}

int main(int argc, char **argv)
{
	enum status status;
	struct args args;

	status = args_parse(&args, argv, argc);
	if (status)
		return status;

	if (args.options & OPT_VERSION) {
		puts("ipoibctl " VERSION);
	} else if (args.options & OPT_HELP || (args.count && !strcmp(args.words[0], "help"))) {
		print_help(stdout, args.count ? args.words[0] : NULL);
	} else if (args.count) {
		status = run_command(&args);
	} else {
		print_help(stderr, NULL);
		status = STATUS_USAGE;
	}

	if (fflush(stdout) || ferror(stdout))
		return fail("cannot write the output: %s", strerror(errno));
	return status;
}
