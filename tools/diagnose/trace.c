// SPDX-License-Identifier: GPL-2.0
/* Gathers what decides the fate of a packet for one address. It sends nothing. */

#include <net/if.h>
#include <stdlib.h>
#include <string.h>

#include "cli/commands.h"
#include "config/guest.h"
#include "diagnose/trace.h"
#include "kernel/iface.h"
#include "kernel/rtnl.h"

#define HWADDR_CM 0x80	/* in the first byte */

static enum status gather(struct trace *trace, enum ipoib_cmd cmd, struct records *records,
			  bool (*concerns)(const struct trace *trace, const struct record *record))
{
	struct scope scope = trace->scope;
	size_t kept = 0;

	/* A carried VLAN has the untagged link's peers. */
	if (trace->carried && cmd != IPOIB_CMD_BINDING_GET)
		scope.vlan = 0;
	/* Those on rails are listed under the backup ports. */
	if (cmd == IPOIB_CMD_CONN_GET)
		scope.ifindex = 0;
	if (driver_dump(cmd, scope, records))
		return STATUS_FAILED;
	for (size_t i = 0; i < records->count; i++) {
		if (!concerns || concerns(trace, records->at[i]))
			records->at[kept++] = records->at[i];
		else
			free(records->at[i]);
	}
	records->count = kept;
	return STATUS_OK;
}

static bool is_its_binding(const struct trace *trace, const struct record *record)
{
	struct binding binding = guest_of_record(record).binding;

	if (!trace->ip.len)
		return !binding.via.len && !memcmp(binding.mac, trace->mac, MAC_LEN);
	return binding_covers(&binding, &trace->ip);
}

static bool is_its_group(const struct trace *trace, const struct record *record)
{
	struct ip group = {};

	record_ip(record, IPOIB_A_IP, &group);
	/* An MGID does not hold the IPv6 group's scope, so the comparison ignores it. */
	if (!trace->ethernet && group.len == 16)
		group.bytes[1] = trace->ip.bytes[1];
	return group.len && !memcmp(&group, &trace->ip, sizeof(group));
}

static bool is_its_node(const struct trace *trace, const struct record *record)
{
	struct node node = record_node(record);

	return !node_compare(&node, &trace->node);
}

static bool is_its_connection(const struct trace *trace, const struct record *record)
{
	struct ip gid;

	if (!record_ip(record, IPOIB_A_ACTIVE_GID, &gid))
		return record_uint(record, IPOIB_A_IFINDEX) == trace->scope.ifindex &&
		       is_its_node(trace, record);
	return record_uint(record, IPOIB_A_ACTIVE) == trace->scope.ifindex &&
	       !memcmp(&gid, &trace->node.gid, sizeof(gid));
}

/* The device whose neighbour table this host would use. Sets the next hop, if there is one. */
static unsigned int follow_route(struct trace *trace, const struct rtnl_route *route,
				 unsigned int otherwise)
{
	if (!route->ifindex || !iface_receives_from(route->ifindex, trace->scope))
		return otherwise;
	trace->next_hop = route->gateway;
	return route->ifindex;
}

static const struct ip *hop_of(const struct trace *trace)
{
	return trace->next_hop.len ? &trace->next_hop : &trace->ip;
}

static enum status ask_driver(struct trace *trace, const struct ip *ip, const uint8_t *mac)
{
	const struct record *answer;

	if (driver_trace(trace->scope, ip, mac, &trace->answers))
		return STATUS_FAILED;
	answer = trace->answers.at[trace->answers.count - 1];
	trace->fate = record_uint(answer, IPOIB_A_FATE);
	trace->carried = record_attr(answer, IPOIB_A_CARRIED);
	trace->has_mac |= record_mac(answer, IPOIB_A_MAC, trace->mac);
	trace->node = record_node(answer);
	return STATUS_OK;
}

/* If the driver knows no MAC for the address, the host's neighbour table may have one. */
static enum status follow_ethernet(struct trace *trace, unsigned int named)
{
	struct rtnl_neighbour neighbour;
	struct rtnl_route route;
	unsigned int device;

	if (ask_driver(trace, &trace->ip, trace->has_mac ? trace->mac : NULL))
		return STATUS_FAILED;
	if (trace->fate != IPOIB_FATE_UNKNOWN)
		return STATUS_OK;

	route = rtnl_get_route(&trace->ip, 0);
	device = follow_route(trace, &route, named);
	if (route.is_broadcast && device == route.ifindex)
		trace->fate = IPOIB_FATE_MULTICAST;
	else if (trace->next_hop.len && ask_driver(trace, &trace->next_hop, NULL))
		return STATUS_FAILED;

	neighbour = rtnl_get_neighbour(device, hop_of(trace));
	trace->by_neighbour = trace->fate == IPOIB_FATE_UNKNOWN && neighbour.len == MAC_LEN;
	return trace->by_neighbour ? ask_driver(trace, NULL, neighbour.address) : STATUS_OK;
}

/*
 * On the InfiniBand face Linux resolves the address, and the driver sends to the hardware address
 * that it is given.
 */
static void follow_infiniband(struct trace *trace, unsigned int named)
{
	struct rtnl_route route = rtnl_get_route(&trace->ip, 0);
	unsigned int device = follow_route(trace, &route, named);
	struct rtnl_neighbour neighbour = rtnl_get_neighbour(device, hop_of(trace));
	const uint8_t *hw = neighbour.address;

	if (!trace->links.count || record_uint(trace->links.at[0], IPOIB_A_REASON)) {
		trace->fate = IPOIB_FATE_DOWN;
	} else if (route.is_local) {
		trace->fate = IPOIB_FATE_LOCAL;
	} else if (route.is_broadcast || !ip_is_unicast(&trace->ip)) {
		trace->fate = IPOIB_FATE_MULTICAST;
	} else if (neighbour.len != HWADDR_LEN) {
		trace->fate = IPOIB_FATE_UNKNOWN;
	} else {
		trace->fate = IPOIB_FATE_PEER;
		trace->node = node_of_hwaddr(hw);
		trace->node_has_cm = hw[0] & HWADDR_CM;
	}
}

static enum status read_port(struct trace *trace)
{
	struct records ports;

	if (driver_dump(IPOIB_CMD_PORT_GET, trace->scope, &ports))
		return STATUS_FAILED;
	trace->ethernet = ports.count && port_has_guests(ports.at[0]);
	trace->connected = ports.count && record_uint(ports.at[0], IPOIB_A_MODE);
	records_free(&ports);
	if (!trace->ethernet && (trace->has_mac || trace->scope.vlan))
		return fail("MACs and VLANs need the Ethernet face, not the InfiniBand face");
	return STATUS_OK;
}

static enum status follow(struct trace *trace, unsigned int named)
{
	if (read_port(trace) || (trace->ethernet && follow_ethernet(trace, named)) ||
	    gather(trace, IPOIB_CMD_LINK_GET, &trace->links, NULL))
		return STATUS_FAILED;
	if (!trace->ethernet)
		follow_infiniband(trace, named);

	if (trace->fate == IPOIB_FATE_MULTICAST)
		return gather(trace, IPOIB_CMD_GROUP_GET, &trace->groups, is_its_group);
	if (trace->node.gid.len &&
	    (gather(trace, IPOIB_CMD_PEER_GET, &trace->peers, is_its_node) ||
	     gather(trace, IPOIB_CMD_CONN_GET, &trace->connections, is_its_connection)))
		return STATUS_FAILED;
	if (trace->peers.count) {
		trace->node_has_cm = record_attr(trace->peers.at[0], IPOIB_A_CM);
		/* The InfiniBand face connects to its like in either mode. */
		trace->connected |= !!record_attr(trace->peers.at[0], IPOIB_A_MAY_CONNECT);
	}
	return gather(trace, IPOIB_CMD_BINDING_GET, &trace->bindings, is_its_binding);
}

enum status cmd_trace(struct args *args)
{
	struct trace trace = {};
	enum status status;
	const char *word;

	args_take_iface(args, args->count > 1);
	if (args->count != 1)
		return misuse("trace takes one IP address or one MAC");
	word = args_take(args);
	trace.has_mac = mac_parse(word, trace.mac);
	if (!trace.has_mac && !ip_parse(word, &trace.ip))
		return misuse("'%s' is not an IP address or a MAC", word);

	if (trace.has_mac && !args->iface)
		status = iface_only(&args->scope);
	else
		status = iface_toward(args->iface, &trace.ip, &args->scope);
	trace.scope = (struct scope){ args->scope.ifindex, MAX(args->scope.vlan, 0) };
	status = status ?: follow(&trace, args->iface ? if_nametoindex(args->iface) :
						       trace.scope.ifindex);
	if (!status)
		trace_explain(&trace, args->options & OPT_JSON);

	records_free(&trace.answers);
	records_free(&trace.links);
	records_free(&trace.bindings);
	records_free(&trace.groups);
	records_free(&trace.peers);
	records_free(&trace.connections);
	return status;
}
