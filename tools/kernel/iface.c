// SPDX-License-Identifier: GPL-2.0
/* Finds the driver's interface that a name or a route stands for. */

#include <net/if.h>
#include <stdio.h>
#include <string.h>

#include "kernel/iface.h"
#include "kernel/rtnl.h"

/* The kernel's own limit on stacked devices. */
#define MAX_DEPTH 8

const char *iface_name(unsigned int ifindex)
{
	static char name[IF_NAMESIZE];
	static unsigned int cached;

	if (ifindex != cached && !if_indextoname(ifindex, name))
		snprintf(name, sizeof(name), "if%u", ifindex);
	cached = ifindex;
	return name;
}

/*
 * Quotes the name for a command that the user may paste into a shell. A name can have any
 * character but a space, : and /.
 */
const char *iface_shell_name(unsigned int ifindex)
{
	static char quoted[4 * IF_NAMESIZE + 2];
	const char *name = iface_name(ifindex);
	char *end = quoted;

	if (!strpbrk(name, "!\"#$&'()*;<>?[\\]`{|}~"))
		return name;
	*end++ = '\'';
	for (; *name; name++)
		end += *name == '\'' ? sprintf(end, "'\\''") : sprintf(end, "%c", *name);
	sprintf(end, "'");
	return quoted;
}

static bool is_ours(const struct records *ports, unsigned int ifindex)
{
	for (size_t i = 0; i < ports->count; i++)
		if (record_uint(ports->at[i], IPOIB_A_IFINDEX) == ifindex)
			return true;
	return false;
}

static bool descend(const struct records *ports, unsigned int ifindex, struct scope *scope,
		    unsigned int depth);

static bool descend_bridge(const struct records *ports, unsigned int bridge, struct scope *scope,
			   unsigned int depth)
{
	struct if_nameindex *all = if_nameindex();
	bool found = false;

	if (!all)
		return false;
	for (const struct if_nameindex *each = all; each->if_index && !found; each++)
		found = rtnl_get_device(each->if_index).master == bridge &&
			descend(ports, each->if_index, scope, depth);
	if_freenameindex(all);
	return found;
}

/*
 * Looks for the driver's interface below VLANs, macvlans, bonds and bridges. Of several VLAN
 * tags, the one nearest to the driver counts.
 */
static bool descend(const struct records *ports, unsigned int ifindex, struct scope *scope,
		    unsigned int depth)
{
	struct rtnl_device device;

	if (is_ours(ports, ifindex)) {
		scope->ifindex = ifindex;
		return true;
	}
	if (!ifindex || depth++ == MAX_DEPTH)
		return false;

	device = rtnl_get_device(ifindex);
	if (device.lower ? !descend(ports, device.lower, scope, depth) :
			   !descend_bridge(ports, ifindex, scope, depth))
		return false;
	if (device.is_vlan && scope->vlan == ANY_VLAN)
		scope->vlan = device.vlan;
	return true;
}

static enum status list_ports(struct records *ports)
{
	return driver_dump(IPOIB_CMD_PORT_GET, (struct scope){ 0, ANY_VLAN }, ports);
}

/* One of the driver's interfaces, or a VLAN device on it. */
enum status iface_by_name(const char *name, struct scope *scope)
{
	unsigned int ifindex = if_nametoindex(name);
	enum status status = STATUS_OK;
	struct records ports;
	struct rtnl_device device;

	if (list_ports(&ports))
		return STATUS_FAILED;
	if (!ifindex) {
		status = fail("there is no interface called '%s'", name);
	} else if (is_ours(&ports, ifindex)) {
		scope->ifindex = ifindex;
	} else {
		device = rtnl_get_device(ifindex);
		if (!device.is_vlan || !is_ours(&ports, device.lower))
			status = fail("%s is not an ipoib_eth interface, nor a VLAN on one", name);
		else if (scope->vlan != ANY_VLAN && scope->vlan != device.vlan)
			status = misuse("%s is VLAN %d, not %d", name, device.vlan, scope->vlan);
		else
			*scope = (struct scope){ device.lower, device.vlan };
	}
	records_free(&ports);
	return status;
}

enum status iface_only(struct scope *scope)
{
	enum status status = STATUS_OK;
	struct records ports;

	if (list_ports(&ports))
		return STATUS_FAILED;
	if (ports.count == 1)
		scope->ifindex = record_uint(ports.at[0], IPOIB_A_IFINDEX);
	else if (ports.count)
		status = fail("there are %zu ipoib_eth interfaces: name one", ports.count);
	else
		status = fail("there is no ipoib_eth interface in this network namespace");
	records_free(&ports);
	return status;
}

/* The interface under @name or, if that is NULL, under the route to @ip. */
enum status iface_toward(const char *name, const struct ip *ip, struct scope *scope)
{
	struct records ports;
	bool found;

	if (list_ports(&ports))
		return STATUS_FAILED;
	found = descend(&ports, name ? if_nametoindex(name) : rtnl_get_route(ip, 0).ifindex,
			scope, 0);
	records_free(&ports);
	if (found)
		return STATUS_OK;
	return name ? iface_by_name(name, scope) : iface_only(scope);
}

bool port_has_guests(const struct record *port)
{
	return strcmp(record_string(port, IPOIB_A_FACE), "infiniband");
}

/* Fails if @scope has interfaces, and none of them can have guests. */
enum status iface_check_guests(struct scope scope)
{
	struct records ports;
	bool had_any, has_any;

	scope.vlan = ANY_VLAN;
	if (driver_dump(IPOIB_CMD_PORT_GET, scope, &ports))
		return STATUS_FAILED;
	had_any = ports.count;
	records_keep(&ports, port_has_guests);
	has_any = ports.count;
	records_free(&ports);
	if (had_any && !has_any)
		return fail("Guests need the Ethernet face, and this is the InfiniBand face");
	return STATUS_OK;
}

static bool has_no_mac(const struct record *peer)
{
	return !record_attr(peer, IPOIB_A_MAC);
}

/* Records with an IP and a GID: the bindings, and for the InfiniBand face its peers. */
enum status iface_known_addresses(struct scope scope, struct records *records)
{
	struct records peers;

	if (driver_dump(IPOIB_CMD_PEER_GET, scope, &peers))
		return STATUS_FAILED;
	if (driver_dump(IPOIB_CMD_BINDING_GET, scope, records)) {
		records_free(&peers);
		return STATUS_FAILED;
	}
	records_keep(&peers, has_no_mac);
	records_move(records, &peers);
	return STATUS_OK;
}

/* Whether packets from @link can reach an address of this device. */
bool iface_receives_from(unsigned int ifindex, struct scope link)
{
	struct scope below = { 0, ANY_VLAN };
	struct records ports;
	bool found;

	if (driver_dump(IPOIB_CMD_PORT_GET, link, &ports))
		return false;
	found = descend(&ports, ifindex, &below, 0) && !rtnl_get_device(ifindex).is_port;
	records_free(&ports);
	return found && (below.vlan == ANY_VLAN ? 0 : below.vlan) == link.vlan;
}
