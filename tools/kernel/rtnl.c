// SPDX-License-Identifier: GPL-2.0
/* Questions about network devices, routes and neighbours. */

#include <linux/rtnetlink.h>
#include <stdlib.h>
#include <string.h>

#include "kernel/netlink.h"
#include "kernel/rtnl.h"
#include "lib/util.h"

static void ask_rtnetlink(struct nlmsghdr *request, netlink_handler *handler, void *context)
{
	static struct mnl_socket *sock;
	int err = sock ? 0 : netlink_open(NETLINK_ROUTE, &sock);

	if (err)
		exit(fail("rtnetlink: %s", strerror(-err)));
	/*
	 * If there is no such route or device, the handler is not called and the result stays
	 * empty.
	 */
	netlink_talk(sock, request, handler, context, NULL);
}

static void read_device(const struct nlmsghdr *msg, void *context)
{
	const size_t header = sizeof(struct ifinfomsg);
	const struct nlattr *info = netlink_find(msg, header, IFLA_LINKINFO);
	const struct nlattr *data = netlink_find_nested(info, IFLA_INFO_DATA);
	const char *kind = netlink_string(netlink_find_nested(info, IFLA_INFO_KIND));
	const char *role = netlink_string(netlink_find_nested(info, IFLA_INFO_SLAVE_KIND));
	struct rtnl_device *device = context;

	device->master = netlink_uint(netlink_find(msg, header, IFLA_MASTER));
	device->is_port = device->master && strcmp(role, "vrf");
	if (!strcmp(kind, "bond")) {
		device->lower = netlink_uint(netlink_find_nested(data, IFLA_BOND_ACTIVE_SLAVE));
		device->bond_mode = netlink_uint(netlink_find_nested(data, IFLA_BOND_MODE));
	} else if (strstr(kind, "vlan") && !netlink_find(msg, header, IFLA_LINK_NETNSID)) {
		device->lower = netlink_uint(netlink_find(msg, header, IFLA_LINK));
	}
	device->is_vlan = !strcmp(kind, "vlan");
	if (device->is_vlan)
		device->vlan = netlink_uint(netlink_find_nested(data, IFLA_VLAN_ID));
}

struct rtnl_device rtnl_get_device(unsigned int ifindex)
{
	uint32_t buffer[NETLINK_REQUEST_WORDS] = {};
	struct nlmsghdr *request = netlink_request(buffer, RTM_GETLINK, 0);
	struct ifinfomsg *header = mnl_nlmsg_put_extra_header(request, sizeof(*header));
	struct rtnl_device device = {};

	header->ifi_index = ifindex;
	ask_rtnetlink(request, read_device, &device);
	return device;
}

/* Returns the length, or 0 if @attr is absent or too long. */
static size_t copy_payload(void *to, size_t size, const struct nlattr *attr)
{
	if (!attr || mnl_attr_get_payload_len(attr) > size)
		return 0;
	memcpy(to, mnl_attr_get_payload(attr), mnl_attr_get_payload_len(attr));
	return mnl_attr_get_payload_len(attr);
}

static void read_route(const struct nlmsghdr *msg, void *context)
{
	const struct rtmsg *header = mnl_nlmsg_get_payload(msg);
	struct rtnl_route *route = context;

	route->ifindex = netlink_uint(netlink_find(msg, sizeof(*header), RTA_OIF));
	route->gateway.len = copy_payload(route->gateway.bytes, sizeof(route->gateway.bytes),
					  netlink_find(msg, sizeof(*header), RTA_GATEWAY));
	route->is_local = header->rtm_type == RTN_LOCAL;
	route->is_broadcast = header->rtm_type == RTN_BROADCAST;
}

/* With an @ifindex, it is the route by that device. */
struct rtnl_route rtnl_get_route(const struct ip *ip, unsigned int ifindex)
{
	uint32_t buffer[NETLINK_REQUEST_WORDS] = {};
	struct nlmsghdr *request = netlink_request(buffer, RTM_GETROUTE, 0);
	struct rtmsg *header = mnl_nlmsg_put_extra_header(request, sizeof(*header));
	struct rtnl_route route = {};

	header->rtm_family = ip->len == 4 ? AF_INET : AF_INET6;
	header->rtm_dst_len = ip->len * 8;
	mnl_attr_put(request, RTA_DST, ip->len, ip->bytes);
	if (ifindex)
		mnl_attr_put_u32(request, RTA_OIF, ifindex);
	ask_rtnetlink(request, read_route, &route);
	return route;
}

static void read_neighbour(const struct nlmsghdr *msg, void *context)
{
	struct rtnl_neighbour *neighbour = context;

	neighbour->len = copy_payload(neighbour->address, sizeof(neighbour->address),
				      netlink_find(msg, sizeof(struct ndmsg), NDA_LLADDR));
}

struct rtnl_neighbour rtnl_get_neighbour(unsigned int ifindex, const struct ip *ip)
{
	uint32_t buffer[NETLINK_REQUEST_WORDS] = {};
	struct nlmsghdr *request = netlink_request(buffer, RTM_GETNEIGH, 0);
	struct ndmsg *header = mnl_nlmsg_put_extra_header(request, sizeof(*header));
	struct rtnl_neighbour neighbour = {};

	header->ndm_family = ip->len == 4 ? AF_INET : AF_INET6;
	header->ndm_ifindex = ifindex;
	mnl_attr_put(request, NDA_DST, ip->len, ip->bytes);
	ask_rtnetlink(request, read_neighbour, &neighbour);
	return neighbour;
}
