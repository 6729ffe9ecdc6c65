// SPDX-License-Identifier: GPL-2.0
/* A trace, in words or as JSON. */

#include <stdio.h>

#include "diagnose/trace.h"
#include "kernel/iface.h"
#include "lib/json.h"
#include "show/diagnosis.h"
#include "show/tables.h"

#define LABEL "%-10s"

struct outcome {
	const char *name;
	const char *words;
	const char *drop;	/* the counter, if the packet is or may be dropped */
};

static const struct outcome fates[] = {
	[IPOIB_FATE_DOWN] = { "down", "dropped: the link is down", "tx_drop_link_down" },
	[IPOIB_FATE_PEER] = { "peer", "sent to the peer" },
	[IPOIB_FATE_PEER_UNBRIDGED] = {
		"peer-unbridged",
		"sent to the peer, but dropped if a guest sends it: this MAC is only a stand-in",
		"tx_drop_unresolved",
	},
	[IPOIB_FATE_LOCAL] = { "local", "kept from the fabric: it is on this host" },
	[IPOIB_FATE_MULTICAST] = { "multicast", "sent by datagram to all who listen" },
	[IPOIB_FATE_FLOOD] = {
		"flood", "flooded to all ipoib_eth nodes: no node is known to have this MAC",
	},
	[IPOIB_FATE_UNRESOLVED] = {
		"unresolved",
		"held while the fabric is asked, then dropped: no peer is known to have this MAC",
		"tx_drop_unresolved",
	},
	[IPOIB_FATE_UNKNOWN] = {
		"unknown", "held by its sender, which asks by ARP or ND: no owner is known yet",
	},
};

static const struct outcome quiet_guest = {
	"local", "kept from the fabric by the bridge, or flooded if that has forgotten this guest",
};

static const struct outcome no_vlan = {
	"down", "dropped: this VLAN has no link that is up", "tx_drop_no_vlan",
};

static const struct outcome no_path = {
	"no-path", "held while the path is asked for, and dropped after 2 s", "tx_drop_no_path",
};

static const struct outcome arrivals[] = {
	[IPOIB_ARRIVAL_HOST] = { "host", "given to this host" },
	[IPOIB_ARRIVAL_GUEST] = { "guest", "given to the guest" },
	[IPOIB_ARRIVAL_UNKNOWN] = { "unknown", "given to this host: nobody has the address" },
	[IPOIB_ARRIVAL_UNRESTORED] = { "unrestored", "given to this host: restore is off" },
	[IPOIB_ARRIVAL_BARRED] = {
		"barred", "dropped: the router of a strict binding is not on this host",
		"rx_drop_no_router",
	},
};

static const struct outcome unknown_outcome = { "other", "beyond what this ipoibctl knows" };

static const struct outcome by_connection = { "connection", "on a connection" };
static const struct outcome we_refuse = { "datagram", "by datagram: this end is in that mode" };
static const struct outcome peer_refuses = { "datagram", "by datagram: the peer is in that mode" };
static const struct outcome peer_prefers = { "datagram", "by datagram: the peer sends only those" };
static const struct outcome too_little = {
	"datagram", "by datagram, until the traffic would gain by a connection",
};

static const struct field guest_field = { "guest", IPOIB_A_GUEST, FIELD_MAC };

static bool has_path(const struct trace *trace)
{
	return trace->peers.count && record_attr(trace->peers.at[0], IPOIB_A_LID);
}

static bool can_send(const struct record *connection)
{
	return record_attr(connection, IPOIB_A_OUTBOUND) &&
	       record_uint(connection, IPOIB_A_STATE) == IPOIB_CONN_ESTABLISHED;
}

static const struct record *open_connection(const struct trace *trace)
{
	for (size_t i = 0; i < trace->connections.count; i++)
		if (can_send(trace->connections.at[i]))
			return trace->connections.at[i];
	return NULL;
}

static unsigned int count_lanes(const struct trace *trace)
{
	unsigned int count = 0;

	for (size_t i = 0; i < trace->connections.count; i++)
		count += can_send(trace->connections.at[i]);
	return count;
}

static const struct outcome *transport_of(const struct trace *trace)
{
	bool prefers = trace->peers.count && record_attr(trace->peers.at[0], IPOIB_A_PREFERS_UD);

	if (open_connection(trace) && !prefers)
		return &by_connection;
	if (!trace->connected)
		return &we_refuse;
	if (!trace->node_has_cm)
		return &peer_refuses;
	return prefers ? &peer_prefers : &too_little;
}

static bool is_tcp_only(const struct trace *trace)
{
	return transport_of(trace) == &by_connection && trace->peers.count &&
	       record_attr(trace->peers.at[0], IPOIB_A_TCP_ONLY);
}

static const char *wire_of(const struct trace *trace)
{
	const struct record *way = open_connection(trace);

	if (!way && trace->peers.count)
		way = trace->peers.at[0];
	return way && record_attr(way, IPOIB_A_EXTENDED) ? "extended" : "standard";
}

static const struct outcome *fate_of(const struct trace *trace)
{
	if (trace->fate == IPOIB_FATE_DOWN && trace->scope.vlan)
		return &no_vlan;
	if (trace->fate == IPOIB_FATE_PEER && !has_path(trace) &&
	    transport_of(trace) != &by_connection)
		return &no_path;
	for (size_t i = 0; i < trace->answers.count; i++)
		if (trace->fate == IPOIB_FATE_LOCAL &&
		    record_attr(trace->answers.at[i], IPOIB_A_QUIET))
			return &quiet_guest;
	return trace->fate < ARRAY_SIZE(fates) ? &fates[trace->fate] : &unknown_outcome;
}

/* Returns NULL if the address does not decide where an arriving packet goes. */
static const struct outcome *arrival_of(const struct trace *trace)
{
	unsigned int arrival;

	if (!trace->answers.count || !record_attr(trace->answers.at[0], IPOIB_A_ARRIVAL) ||
	    trace->fate == IPOIB_FATE_MULTICAST)
		return NULL;
	arrival = record_uint(trace->answers.at[0], IPOIB_A_ARRIVAL);
	/* A peer's address is on another node, so no packet for it arrives here. */
	if (arrival == IPOIB_ARRIVAL_HOST && trace->node.gid.len)
		return NULL;
	return arrival < ARRAY_SIZE(arrivals) ? &arrivals[arrival] : &unknown_outcome;
}

static const struct diagnosis *link_state(const struct trace *trace)
{
	if (!trace->links.count)
		return diagnose_reason(IPOIB_REASON_UNUSED);
	return diagnose_reason(record_uint(trace->links.at[0], IPOIB_A_REASON));
}

static void open_outcome(const char *key, const struct outcome *outcome)
{
	json_open(key, '{');
	json_put_string("result", outcome->name);
	json_put_string("cause", outcome->words);
	if (outcome->drop)
		json_put_string("drop", outcome->drop);
}

static void explain_json(const struct trace *trace)
{
	char text[INET6_ADDRSTRLEN];

	json_open(NULL, '{');
	json_put_string("interface", iface_name(trace->scope.ifindex));
	json_put_number("vlan", trace->scope.vlan);
	json_put_bool("carried", trace->carried);
	json_put_string("link", link_state(trace)->name);
	if (trace->ip.len)
		json_put_string("ip", ip_format(&trace->ip, text));
	if (trace->next_hop.len)
		json_put_string("next_hop", ip_format(&trace->next_hop, text));
	if (trace->has_mac)
		json_put_string("mac", mac_format(trace->mac, text));
	fields_print_array("bindings", guest_fields, &trace->bindings);
	fields_print_array("groups", group_fields, &trace->groups);
	fields_print_array("peers", peer_fields, &trace->peers);
	fields_print_array("connections", connection_fields, &trace->connections);

	open_outcome("leaving", fate_of(trace));
	if (trace->node.gid.len) {
		json_put_string("gid", ip_format(&trace->node.gid, text));
		json_put_number("qpn", trace->node.qpn);
		json_put_string("wire", wire_of(trace));
		json_put_string("transport", transport_of(trace)->name);
		if (transport_of(trace) == &by_connection)
			json_put_number("lanes", count_lanes(trace));
		if (is_tcp_only(trace))
			json_put_bool("tcp_only", true);
	}
	json_close();
	if (arrival_of(trace)) {
		open_outcome("arriving", arrival_of(trace));
		field_print_json("guest", &guest_field, trace->answers.at[0]);
		json_close();
	}
	json_close();
}

/* Other lines give the interface, the VLAN and the peer. */
static void print_list(const char *label, const struct field *fields, const struct records *records)
{
	char text[FIELD_TEXT_LEN];

	for (size_t i = 0; i < records->count; i++) {
		printf(LABEL, label);
		for (const struct field *field = fields; field->name; field++) {
			if (field->attr == IPOIB_A_IFINDEX || field->attr == IPOIB_A_VLAN ||
			    field->attr == IPOIB_A_QPN ||
			    (field->attr == IPOIB_A_GID && fields != group_fields))
				continue;
			if (field_format(field, records->at[i], text))
				printf(" %s %s", field->name, text);
		}
		putchar('\n');
	}
}

static void print_peer(const struct trace *trace)
{
	static const struct field path_fields[] = {
		{ "lid", IPOIB_A_LID, FIELD_NUMBER },
		{ "sl", IPOIB_A_SL, FIELD_NUMBER },
		{ "pkey", IPOIB_A_PKEY, FIELD_PKEY },
		{ "mtu", IPOIB_A_MTU, FIELD_NUMBER },
		{}
	};
	char gid[INET6_ADDRSTRLEN];

	printf(LABEL " gid %s qpn 0x%06x\n", "peer", ip_format(&trace->node.gid, gid),
	       trace->node.qpn);
	if (has_path(trace))
		print_list("path", path_fields, &trace->peers);
	else
		printf(LABEL " not known yet\n", "path");
	printf(LABEL " %s, %s%s\n", "wire", wire_of(trace), transport_of(trace)->words,
	       is_tcp_only(trace) ? " if it is TCP, and otherwise by the card's engine" : "");
	if (transport_of(trace) == &by_connection)
		printf(LABEL " %u open: %s\n", "lanes", count_lanes(trace),
		       count_lanes(trace) > 1 ? "the flow's hash picks one" :
						"every flow takes it");
	print_list("connection", connection_fields, &trace->connections);
}

static void print_outcome(const char *label, const struct outcome *outcome, const char *guest)
{
	printf(LABEL " %s", label, outcome->words);
	if (guest)
		printf(" %s", guest);
	if (outcome->drop)
		printf(" (%s)", outcome->drop);
	putchar('\n');
}

static void explain_in_words(const struct trace *trace)
{
	const struct diagnosis *state = link_state(trace);
	char text[FIELD_TEXT_LEN];

	printf(LABEL " %s vlan %d%s: ", "link", iface_name(trace->scope.ifindex), trace->scope.vlan,
	       trace->carried ? " carried" : "");
	if (state->remedy)
		printf("down (%s): %s\n", state->name, state->cause);
	else
		puts("up");
	print_list("binding", guest_fields, &trace->bindings);
	print_list("group", group_fields, &trace->groups);
	if (trace->next_hop.len)
		printf(LABEL " via %s, for this host\n", "route",
		       ip_format(&trace->next_hop, text));
	if (trace->has_mac)
		printf(LABEL " %s%s\n", "mac", mac_format(trace->mac, text),
		       trace->by_neighbour ? ", from this host's neighbour table" : "");
	if (trace->node.gid.len)
		print_peer(trace);

	print_outcome("leaving", fate_of(trace), NULL);
	if (trace->carried && trace->fate == IPOIB_FATE_UNKNOWN)
		printf(LABEL " a carried VLAN is switched by MAC alone: trace the MAC\n", "");
	if (arrival_of(trace))
		print_outcome("arriving", arrival_of(trace),
			      field_format(&guest_field, trace->answers.at[0], text) ?
			      text : NULL);
}

void trace_explain(const struct trace *trace, bool json)
{
	if (json)
		explain_json(trace);
	else
		explain_in_words(trace);
}
