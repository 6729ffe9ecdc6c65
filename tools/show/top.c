// SPDX-License-Identifier: GPL-2.0
/* Shows live rates by peer and by guest. */

#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "cli/commands.h"
#include "kernel/iface.h"
#include "lib/json.h"
#include "show/rates.h"

#define CLEAR_SCREEN	"\033[H\033[J"
#define OTHER_LINES	6	/* on a screen, beside the rows */

static void print_rate_json(const struct rate *rate)
{
	const struct traffic *traffic = &rate->traffic;
	char text[INET6_ADDRSTRLEN];

	json_open(NULL, '{');
	json_put_number("vlan", rate->vlan);
	if (rate->party == PARTY_GUEST) {
		json_put_string("mac", mac_format(rate->end.bytes, text));
	} else if (rate->node.gid.len) {
		json_put_string("gid", ip_format(&rate->node.gid, text));
		json_put_number("qpn", rate->node.qpn);
		json_put_number("connections", rate->connections);
	}
	if (rate->ip.len)
		json_put_string("ip", ip_format(&rate->ip, text));
	json_put_number("tx_bytes", traffic->bytes[SENT] + 0.5);
	json_put_number("rx_bytes", traffic->bytes[RECEIVED] + 0.5);
	json_put_number("tx_packets", traffic->packets[SENT] + 0.5);
	json_put_number("rx_packets", traffic->packets[RECEIVED] + 0.5);
	json_close();
}

static void print_json(const struct meter *meter, const char *time)
{
	json_open(NULL, '{');
	json_put_string("time", time);
	json_put_string("interface", iface_name(meter->scope.ifindex));
	json_put_string("source", meter->tapped ? "frames" : "connections");
	for (enum party party = PARTY_PEER; party <= PARTY_GUEST; party++) {
		json_open(party == PARTY_PEER ? "peers" : "guests", '[');
		for (size_t i = 0; i < meter->count; i++)
			if (meter->rates[i]->party == party)
				print_rate_json(meter->rates[i]);
		json_close();
	}
	json_close();
}

static void print_amount(double value)
{
	const char *unit = " kMGT";

	for (; value >= 999.95 && unit[1]; unit++)
		value /= 1000;
	printf(" %7.1f%c", value, *unit);
}

static void print_rate(const struct meter *meter, const struct rate *rate)
{
	char name[INET6_ADDRSTRLEN + sizeof(" 0xffffffff")], text[INET6_ADDRSTRLEN];

	if (rate->party == PARTY_GUEST)
		mac_format(rate->end.bytes, name);
	else if (rate->node.gid.len)
		snprintf(name, sizeof(name), "%s 0x%06x", ip_format(&rate->node.gid, text),
			 rate->node.qpn);
	else
		snprintf(name, sizeof(name), "multicast and %s",
			 meter->ethernet ? "floods" : "unknown");
	printf("%-34s %4u", name, rate->vlan);
	print_amount(8 * rate->traffic.bytes[SENT]);
	print_amount(8 * rate->traffic.bytes[RECEIVED]);
	print_amount(rate->traffic.packets[SENT]);
	print_amount(rate->traffic.packets[RECEIVED]);
	if (rate->party == PARTY_PEER)
		printf(" %5u", rate->connections);
	printf(" %s\n", rate->ip.len ? ip_format(&rate->ip, text) : "-");
}

static void print_table(const struct meter *meter, enum party party, size_t rows)
{
	printf("\n%-34s VLAN TX_BIT/S RX_BIT/S TX_PKT/S RX_PKT/S %s\n",
	       party == PARTY_PEER ? "PEER" : "GUEST", party == PARTY_PEER ? "CONNS IP" : "IP");
	for (size_t i = 0; i < meter->count && rows; i++) {
		if (meter->rates[i]->party != party)
			continue;
		print_rate(meter, meter->rates[i]);
		rows--;
	}
}

/* A terminal gets as many of the busiest rows as fit. A file or a pipe gets all rows. */
static void print_text(const struct meter *meter, const char *time)
{
	bool guests = meter->tapped && meter->ethernet;
	struct winsize screen = {};
	size_t rows = SIZE_MAX;

	if (!ioctl(STDOUT_FILENO, TIOCGWINSZ, &screen) && screen.ws_row) {
		fputs(CLEAR_SCREEN, stdout);
		rows = MAX((screen.ws_row - OTHER_LINES) / (1 + guests), 1);
	}
	printf("%s %s%s\n", iface_name(meter->scope.ifindex), time,
	       meter->tapped ? "" : ", connections only");
	print_table(meter, PARTY_PEER, rows);
	if (guests)
		print_table(meter, PARTY_GUEST, rows);
	if (rows == SIZE_MAX)
		putchar('\n');
}

enum status cmd_top(struct args *args)
{
	char time[TIME_TEXT_LEN];
	struct meter meter;
	enum status status;

	args_take_iface(args, true);
	status = args_for_change(args);
	if (status)
		return status;
	status = meter_start(&meter, args->scope);

	for (unsigned int round = 0; !status && (!args->rounds || round < args->rounds); round++) {
		status = meter_run(&meter, args->interval_ms);
		if (!status && args->options & OPT_JSON)
			print_json(&meter, time_format(time));
		else if (!status)
			print_text(&meter, time_format(time));
		flush_output();
	}
	meter_stop(&meter);
	return status;
}
