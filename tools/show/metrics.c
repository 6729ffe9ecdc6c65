// SPDX-License-Identifier: GPL-2.0
/* Prometheus's text format. No series is for one peer or guest, of which there may be 48,000. */

#include <errno.h>
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/field.h"
#include "kernel/iface.h"
#include "lib/text.h"
#include "show/diagnosis.h"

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
	char text[FIELD_TEXT_LEN];

	describe("info", "gauge", "The interface's port and mode.");
	for (size_t i = 0; i < ports->count; i++) {
		start_sample_of("info", ports->at[i]);
		for (const struct field *field = info_fields; field->name; field++)
			if (field_format(field, ports->at[i], text))
				put_label(',', field->name, text);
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

/* Every interface has the same counters, in the same order. */
static void print_counters(const struct counters *all, size_t count)
{
	char metric[ETH_GSTRING_LEN + sizeof("_total")];

	describe("drops_total", "counter", "Packets that the driver dropped.");
	for (size_t i = 0; i < count; i++)
		print_drops(&all[i]);

	for (size_t n = 0; count && n < all->names->len; n++) {
		const char *name = counter_name(all, n);

		if (is_drop(name))
			continue;
		snprintf(metric, sizeof(metric), "%.*s_total", ETH_GSTRING_LEN, name);
		describe(metric, "counter", "The counter of this name in ethtool -S.");
		for (size_t i = 0; i < count; i++) {
			if (n >= all[i].names->len || strcmp(counter_name(&all[i], n), name))
				continue;
			start_sample(metric, all[i].ifindex);
			end_sample(all[i].values->data[n]);
		}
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

enum status cmd_metrics(struct args *args)
{
	struct records ports, links;
	enum status status;

	status = args_list_ports(args, &ports);
	if (status)
		return status;
	status = driver_dump(IPOIB_CMD_LINK_GET, args->scope, &links);
	if (!status) {
		status = print_metrics(&ports, &links);
		records_free(&links);
	}
	records_free(&ports);
	return status;
}
