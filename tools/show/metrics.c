// SPDX-License-Identifier: GPL-2.0
/* Prometheus's text format. */

#include <errno.h>
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/field.h"
#include "kernel/iface.h"
#include "lib/text.h"
#include "show/diagnosis.h"
#include "show/tables.h"
#include "show/totals.h"

#define PREFIX		"ipoib_eth_"
#define MAX_COUNTERS	65536

/* One interface's part of "ethtool -S". */
struct counters {
	unsigned int ifindex;
	struct ethtool_gstrings *names;
	struct ethtool_stats *values;
};

struct gauge {
	const char *name;
	enum ipoib_attr attr;
	const char *help;
};

static const struct field info_fields[] = {
	{ "device", IPOIB_A_DEVICE, FIELD_STRING },
	{ "port", IPOIB_A_PORT, FIELD_NUMBER },
	{ "fabric", IPOIB_A_FABRIC, FIELD_STRING },
	{ "face", IPOIB_A_FACE, FIELD_STRING },
	{ "mode", IPOIB_A_MODE, FIELD_ENUM, WORDS("datagram", "connected") },
	{ "provider", IPOIB_A_PROVIDER, FIELD_STRING },
	{ "firmware", IPOIB_A_FIRMWARE, FIELD_STRING },
	{}
};

static const struct gauge port_gauges[] = {
	{ "learning", IPOIB_A_LEARNING, "Whether guests' addresses are learnt." },
	{ "extension", IPOIB_A_EXTENSION, "Whether the extension is on." },
	{ "max_bindings", IPOIB_A_MAX_BINDINGS, "The limit on each VLAN's bindings." },
	{}
};

static const struct gauge link_gauges[] = {
	{ "peers", IPOIB_A_PEER_COUNT, "Known nodes of the fabric." },
	{ "bindings", IPOIB_A_BINDING_COUNT, "Static and learnt bindings." },
	{ "groups", IPOIB_A_GROUP_COUNT, "Multicast groups." },
	{ "connections", IPOIB_A_CONN_COUNT, "Reliable connections, in both directions." },
	{}
};

static void describe(const char *name, const char *type, const char *help)
{
	printf("# HELP " PREFIX "%s %s\n# TYPE " PREFIX "%s %s\n", name, help, name, type);
}

static void put_label(char before, const char *name, const char *value)
{
	char shown[4 * FIELD_TEXT_LEN + 1];

	printf("%c%s=\"", before, name);
	for (const char *c = text_escape(value, shown, sizeof(shown)); *c; c++) {
		if (*c == '"' || *c == '\\')
			putchar('\\');
		putchar(*c);
	}
	putchar('"');
}

static void start_sample(const char *name, unsigned int ifindex)
{
	printf(PREFIX "%s", name);
	put_label('{', "interface", iface_name(ifindex));
}

static void start_sample_of(const char *name, const struct record *record)
{
	start_sample(name, record_uint(record, IPOIB_A_IFINDEX));
	if (record->cmd == IPOIB_CMD_LINK_GET)
		printf(",vlan=\"%u\"", (unsigned int)record_uint(record, IPOIB_A_VLAN));
}

static void put_labels(const struct field *field, const struct record *record)
{
	char text[FIELD_TEXT_LEN];

	for (; field->name; field++)
		if (field_format(field, record, text))
			put_label(',', field->name, text);
}

static void end_sample(unsigned long long value)
{
	printf("} %llu\n", value);
}

static void print_gauges(const struct gauge *gauge, const struct records *records)
{
	for (; gauge->name; gauge++) {
		describe(gauge->name, "gauge", gauge->help);
		for (size_t i = 0; i < records->count; i++) {
			if (!record_attr(records->at[i], gauge->attr))
				continue;
			start_sample_of(gauge->name, records->at[i]);
			end_sample(record_uint(records->at[i], gauge->attr));
		}
	}
}

static void print_ports(const struct records *ports, const struct records *links)
{
	describe("info", "gauge", "The interface's port and mode.");
	for (size_t i = 0; i < ports->count; i++) {
		start_sample_of("info", ports->at[i]);
		put_labels(info_fields, ports->at[i]);
		end_sample(1);
	}
	print_gauges(port_gauges, ports);

	describe("warning", "gauge", "Whether ipoibctl status gives this warning, on any VLAN.");
	for (size_t i = 0; i < ports->count; i++) {
		struct scope scope = { record_uint(ports->at[i], IPOIB_A_IFINDEX), ANY_VLAN };
		uint32_t warnings = record_uint(ports->at[i], IPOIB_A_WARNINGS);

		for (size_t j = 0; j < links->count; j++)
			if (record_is_in(links->at[j], scope))
				warnings |= record_uint(links->at[j], IPOIB_A_WARNINGS);
		for (unsigned int bit = 0; bit < diagnose_warning_count(); bit++) {
			if (!diagnose_knows_warning(bit))
				continue;
			start_sample("warning", scope.ifindex);
			put_label(',', "warning", diagnose_warning(bit)->name);
			end_sample(warnings >> bit & 1);
		}
	}
}

static void print_links(const struct records *links)
{
	describe("link_up", "gauge", "Whether the VLAN carries traffic; 0 is the untagged one.");
	for (size_t i = 0; i < links->count; i++) {
		start_sample_of("link_up", links->at[i]);
		end_sample(!record_uint(links->at[i], IPOIB_A_REASON));
	}

	describe("link_down_reason", "gauge", "Why the VLAN carries no traffic, while that is so.");
	for (size_t i = 0; i < links->count; i++) {
		unsigned int reason = record_uint(links->at[i], IPOIB_A_REASON);

		if (!reason)
			continue;
		start_sample_of("link_down_reason", links->at[i]);
		put_label(',', "reason", diagnose_reason(reason)->name);
		end_sample(1);
	}

	describe("engine", "gauge", "Whether the card's engine carries the datagrams, or why not.");
	for (size_t i = 0; i < links->count; i++) {
		unsigned int state = record_uint(links->at[i], IPOIB_A_ENGINE);

		if (state == IPOIB_ENGINE_ABSENT)
			continue;
		start_sample_of("engine", links->at[i]);
		put_label(',', "state", diagnose_engine(state)->name);
		end_sample(state == IPOIB_ENGINE_IN_USE);
	}

	describe("rail", "gauge", "Whether a port of an active-backup bond can carry flows.");
	for (size_t i = 0; i < links->count; i++) {
		unsigned int role = record_uint(links->at[i], IPOIB_A_RAIL_ROLE);

		if (role == IPOIB_RAIL_NONE)
			continue;
		start_sample_of("rail", links->at[i]);
		put_label(',', "role", diagnose_rail_role(role)->name);
		put_labels(rail_fields, links->at[i]);
		end_sample(role == IPOIB_RAIL_ACTIVE || role == IPOIB_RAIL_READY);
	}

	describe("limit_reached", "gauge", "Whether a table was full within the last minute.");
	for (size_t i = 0; i < links->count; i++) {
		if (!record_attr(links->at[i], IPOIB_A_LIMITS))
			continue;
		for (unsigned int limit = 0; limit < __IPOIB_LIMIT_MAX; limit++) {
			start_sample_of("limit_reached", links->at[i]);
			put_label(',', "limit", diagnose_limit(limit));
			end_sample(record_uint(links->at[i], IPOIB_A_LIMITS) >> limit & 1);
		}
	}
	print_gauges(link_gauges, links);
}

/* The ioctl takes no buffer size, so the buffers have room for MAX_COUNTERS. */
static enum status read_counters(struct counters *counters, unsigned int ifindex)
{
	int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	struct ifreq names = {}, values;
	enum status status = STATUS_OK;

	counters->ifindex = ifindex;
	counters->names = xrealloc(NULL, sizeof(*counters->names) + MAX_COUNTERS * ETH_GSTRING_LEN);
	counters->values = xrealloc(NULL, sizeof(*counters->values) + MAX_COUNTERS * sizeof(__u64));
	*counters->names = (struct ethtool_gstrings){ ETHTOOL_GSTRINGS, ETH_SS_STATS };
	*counters->values = (struct ethtool_stats){ ETHTOOL_GSTATS };

	snprintf(names.ifr_name, sizeof(names.ifr_name), "%s", iface_name(ifindex));
	values = names;
	names.ifr_data = (void *)counters->names;
	values.ifr_data = (void *)counters->values;
	if (fd < 0 || ioctl(fd, SIOCETHTOOL, &names) || ioctl(fd, SIOCETHTOOL, &values))
		status = fail("%s: cannot read the counters: %s", iface_name(ifindex),
			      strerror(errno));
	else if (counters->names->len != counters->values->n_stats)
		status = fail("%s changed while it was read: try again", iface_name(ifindex));
	if (fd >= 0)
		close(fd);
	return status;
}

static const char *counter_name(const struct counters *counters, size_t i)
{
	return (const char *)counters->names->data + i * ETH_GSTRING_LEN;
}

static bool is_drop(const char *name)
{
	return !strncmp(name, "rx_drop_", 8) || !strncmp(name, "tx_drop_", 8);
}

static void print_drops(const struct counters *counters)
{
	for (size_t i = 0; i < counters->names->len; i++) {
		const char *name = counter_name(counters, i);

		if (!is_drop(name))
			continue;
		start_sample("drops_total", counters->ifindex);
		put_label(',', "direction", *name == 'r' ? "rx" : "tx");
		put_label(',', "reason", name + strlen("rx_drop_"));
		end_sample(counters->values->data[i]);
	}
}

/* Returns the index of the first counter of this name, or -1. */
static int find_counter(const struct counters *counters, const char *name)
{
	for (unsigned int n = 0; n < counters->names->len; n++)
		if (!strncmp(counter_name(counters, n), name, ETH_GSTRING_LEN))
			return n;
	return -1;
}

static void print_counter(const struct counters *all, size_t count, const char *name)
{
	char metric[ETH_GSTRING_LEN + sizeof("_total")];

	snprintf(metric, sizeof(metric), "%.*s_total", ETH_GSTRING_LEN, name);
	describe(metric, "counter", "The counter of this name in ethtool -S.");
	for (size_t i = 0; i < count; i++) {
		int n = find_counter(&all[i], name);

		if (n < 0)
			continue;
		start_sample(metric, all[i].ifindex);
		end_sample(all[i].values->data[n]);
	}
}

/* The faces have different counters, and all samples of a name must stand together. */
static void print_counters(const struct counters *all, size_t count)
{
	describe("drops_total", "counter", "Packets that the driver dropped.");
	for (size_t i = 0; i < count; i++)
		print_drops(&all[i]);

	for (size_t i = 0; i < count; i++) {
		for (int n = 0; n < (int)all[i].names->len; n++) {
			const char *name = counter_name(&all[i], n);
			size_t first = 0;

			while (find_counter(&all[first], name) < 0)
				first++;
			if (first == i && find_counter(&all[i], name) == n && !is_drop(name))
				print_counter(all, count, name);
		}
	}
}

static void put_party(const struct total *total)
{
	const struct rate *party = &total->party;
	char text[INET6_ADDRSTRLEN];

	printf(",vlan=\"%u\"", party->vlan);
	if (party->party == PARTY_GUEST) {
		put_label(',', "mac", mac_format(party->end.bytes, text));
	} else {
		put_label(',', "gid", ip_format(&party->node.gid, text));
		printf(",qpn=\"0x%06x\"", party->node.qpn);
	}
	if (party->ip.len)
		put_label(',', "ip", ip_format(&party->ip, text));
}

static void print_traffic(const struct totals *totals, enum party party, bool bytes)
{
	const char *whose = party == PARTY_PEER ? "peer" : "guest";
	char name[sizeof("guest_packets_total")];

	snprintf(name, sizeof(name), "%s_%s_total", whose, bytes ? "bytes" : "packets");
	describe(name, "counter", "Estimated from samples. tx is toward the fabric.");
	for (size_t i = 0; i <= totals->count; i++) {
		const struct total *total = i < totals->count ? &totals->at[i] : NULL;
		const struct traffic *sum = total ? &total->party.traffic : &totals->others[party];

		if (total && total->party.party != party)
			continue;
		for (int way = 0; way < NR_DIRECTIONS; way++) {
			start_sample(name, totals->meter.scope.ifindex);
			if (total)
				put_party(total);
			else
				put_label(',', party == PARTY_PEER ? "gid" : "mac", "other");
			put_label(',', "direction", way == SENT ? "tx" : "rx");
			end_sample((bytes ? sum->bytes[way] : sum->packets[way]) + 0.5);
		}
	}
}

static void print_totals(const struct totals *totals)
{
	for (enum party party = PARTY_PEER; party <= PARTY_GUEST; party++) {
		if (party == PARTY_GUEST && !totals->meter.ethernet)
			continue;
		print_traffic(totals, party, true);
		print_traffic(totals, party, false);
	}
}

/* Nothing is printed until all has been read, so a failure leaves no partial output. */
static enum status print_metrics(const struct records *ports, const struct records *links)
{
	struct counters *all = xrealloc(NULL, (ports->count + 1) * sizeof(*all));
	enum status status = STATUS_OK;
	size_t count;

	for (count = 0; count < ports->count && !status; count++)
		status = read_counters(&all[count], record_uint(ports->at[count], IPOIB_A_IFINDEX));
	if (!status) {
		print_ports(ports, links);
		print_links(links);
		print_counters(all, count);
	}
	while (count--) {
		free(all[count].names);
		free(all[count].values);
	}
	free(all);
	return status;
}

/* @totals may be NULL. */
static enum status report(struct scope scope, const struct totals *totals)
{
	struct records ports, links;
	enum status status;

	if (driver_dump(IPOIB_CMD_PORT_GET, scope, &ports))
		return STATUS_FAILED;
	status = driver_dump(IPOIB_CMD_LINK_GET, scope, &links);
	if (!status) {
		status = print_metrics(&ports, &links);
		records_free(&links);
	}
	if (!status && totals)
		print_totals(totals);
	records_free(&ports);
	return status;
}

/* The file is replaced at once, so that a collector never reads half of it. */
static enum status report_to_file(const char *path, struct scope scope, const struct totals *totals)
{
	enum status status;
	struct stat old;
	char *draft;
	int fd;

	if (!lstat(path, &old) && !S_ISREG(old.st_mode))
		return fail("%s is not a regular file", path);
	if (asprintf(&draft, "%s.XXXXXX", path) < 0)
		return fail("out of memory");
	fd = mkstemp(draft);
	if (fd < 0 || fchmod(fd, 0644) || dup2(fd, STDOUT_FILENO) < 0)
		status = fail("%s: %s", path, strerror(errno));
	else
		status = report(scope, totals);
	if (!status && (fflush(stdout) || ferror(stdout) || rename(draft, path)))
		status = fail("%s: %s", path, strerror(errno));
	if (status && fd >= 0)
		unlink(draft);
	if (fd > STDOUT_FILENO)
		close(fd);
	free(draft);
	return status;
}

/* A file is written after each round, without an end. The standard output gets one report. */
static enum status measure(const struct args *args)
{
	unsigned int rounds = args->rounds ?: !args->output;
	struct totals totals;
	enum status status;

	status = totals_start(&totals, args->scope, args->limit);
	for (unsigned int round = 0; !status && (!rounds || round < rounds); round++) {
		status = totals_run(&totals, args->interval_ms);
		if (!status && args->output)
			status = report_to_file(args->output, args->scope, &totals);
	}
	if (!status && !args->output)
		status = report(args->scope, &totals);
	totals_stop(&totals);
	return status;
}

enum status cmd_metrics(struct args *args)
{
	if (args->options & OPT_TRAFFIC) {
		args_take_iface(args, true);
		return args_for_change(args) ?: measure(args);
	}
	if (args->options & OPT_MEASURING)
		return misuse("--interval, --count and --limit need --traffic");
	return args_for_listing(args) ?:
	       args->output ? report_to_file(args->output, args->scope, NULL) :
			      report(args->scope, NULL);
}
