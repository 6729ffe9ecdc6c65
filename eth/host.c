// SPDX-License-Identifier: GPL-2.0
/* The host's own devices, addresses and networks, which no guest or prefix may take. */
#include <linux/if_arp.h>
#include <linux/inetdevice.h>
#include <net/addrconf.h>
#include <net/ip6_route.h>
#include <net/nexthop.h>
#include <net/rtnetlink.h>

#include "eth/host.h"
#include "eth/switch/station.h"
#include "eth/vlan.h"
#include "ipoib_inet.h"

/* Tries @dev, then the bond or bridge that it is in, and so on. */
static struct net_device *find_upward(struct net_device *dev, ipoib_device_test *test,
				      const void *arg)
{
	while (dev && !test(dev, arg))
		dev = netdev_master_upper_dev_get_rcu(dev);
	return dev;
}

/* Open vSwitch's internal ports, of all namespaces. A host has few, among thousands of taps. */
static DEFINE_XARRAY_ALLOC(ovs_ports);

static int track_ovs_port(struct notifier_block *block, unsigned long event, void *info)
{
	struct net_device *dev = netdev_notifier_info_to_dev(info), *port;
	unsigned long index;
	u32 id;

	if (!netif_is_ovs_master(dev))
		return NOTIFY_DONE;
	if (event == NETDEV_REGISTER)
		return notifier_from_errno(xa_alloc(&ovs_ports, &id, dev, xa_limit_31b,
						    GFP_KERNEL));
	if (event == NETDEV_UNREGISTER)
		xa_for_each(&ovs_ports, index, port)
			if (port == dev)
				xa_erase(&ovs_ports, index);
	return NOTIFY_DONE;
}

struct notifier_block ipoib_ovs_notifier = { .notifier_call = track_ovs_port };

/* Only its frames can tell which of those ports leads here. */
static struct net_device *find_in_ovs(struct ipoib_segment *seg, u16 vlan, ipoib_device_test *test,
				      const void *arg)
{
	struct net_device *dev;
	unsigned long index;

	xa_for_each(&ovs_ports, index, dev)
		if (net_eq(dev_net(dev), dev_net(seg->port->dev)) &&
		    ipoib_station_is_here(ipoib_station_find(seg, dev->dev_addr, vlan)) &&
		    test(dev, arg))
			return dev;
	return NULL;
}

/* The first device that passes @test, of those by which the host is in @seg or its @vlan. */
struct net_device *ipoib_host_find(struct ipoib_segment *seg, u16 vlan, ipoib_device_test *test,
				   const void *arg)
{
	struct net_device *dev = seg->port->dev, *found = NULL;
	u16 vid = vlan ?: seg->vid;

	if (!vid)
		found = find_upward(dev, test, arg);
	for (; vid && vid < VLAN_N_VID && dev && !found; dev = netdev_master_upper_dev_get_rcu(dev))
		found = find_upward(__vlan_find_dev_deep_rcu(dev, htons(ETH_P_8021Q), vid), test,
				    arg);
	if (!found && ipoib_is_under_ovs(seg->eth))
		found = find_in_ovs(seg, vlan, test, arg);
	return found;
}

static bool has_address(struct net_device *dev, const void *ip)
{
	return ipoib_device_has_ip(dev, ip);
}

/* The device on which the host has @ip. One on another link is no concern of the guests. */
struct net_device *ipoib_host_device(struct ipoib_segment *seg, u16 vlan, const struct in6_addr *ip)
{
	return ipoib_host_find(seg, vlan, has_address, ip);
}

static __be32 address_beside(struct net_device *dev, const struct in6_addr *target)
{
	struct in_device *in_dev = __in_dev_get_rcu(dev);
	const struct in_ifaddr *ifa;

	if (in_dev && netif_running(dev) && !(dev->flags & IFF_NOARP))
		in_dev_for_each_ifa_rcu(ifa, in_dev)
			if (inet_ifa_match(target->s6_addr32[3], ifa) &&
			    ifa->ifa_local != target->s6_addr32[3])
				return ifa->ifa_local;
	return 0;
}

static bool is_beside(struct net_device *dev, const void *target)
{
	return address_beside(dev, target);
}

/* Sets @ip to the host's address in the IPv4 subnet of @target, and returns its device. */
struct net_device *ipoib_host_neighbour(struct ipoib_segment *seg, const struct in6_addr *target,
					struct in6_addr *ip)
{
	struct net_device *dev = ipoib_host_find(seg, 0, is_beside, target);
	__be32 address = dev ? address_beside(dev, target) : 0;

	ipv6_addr_set_v4mapped(address, ip);
	return address ? dev : NULL;
}

static bool has_mac(struct net_device *dev, const void *mac)
{
	return ether_addr_equal_unaligned(dev->dev_addr, mac);
}

/* Whether it is that of the interface, or of a bond or bridge above it. */
bool ipoib_is_uplink_mac(const struct ipoib_eth *eth, const u8 *mac)
{
	return find_upward(eth->iface.port.dev, has_mac, mac);
}

/* A master takes the frames of its port. Where there is none, macvlan or ipvlan does. */
static bool has_stacked_guests(struct net_device *dev, const void *unused)
{
	return rcu_access_pointer(dev->rx_handler) && !ipoib_is_enslaved(dev);
}

/* Whether guests send through the interface, or a device above it, as the host does. */
bool ipoib_uplink_is_shared(const struct ipoib_eth *eth)
{
	return find_upward(eth->iface.port.dev, has_stacked_guests, NULL);
}

/*
 * Whether @mac is that of @dev or of a device beside it: by default, Linux answers for an
 * address from every device that hears the question. A macvtap has its guest's MAC.
 */
bool ipoib_is_host_mac(const struct net_device *dev, const u8 *mac)
{
	if (ether_addr_equal_unaligned(dev->dev_addr, mac))
		return true;
	dev = dev_getbyhwaddr_rcu(dev_net(dev), ARPHRD_ETHER, mac);
	return dev && !(dev->rtnl_link_ops && !strcmp(dev->rtnl_link_ops->kind, "macvtap"));
}

static bool is_any(struct net_device *dev, const void *unused)
{
	return true;
}

static bool is_device(struct net_device *dev, const void *wanted)
{
	return dev == wanted;
}

/* Whether the host has an address there, of the family of @ip, by which peers could route. */
static bool is_addressed(struct net_device *dev, const void *ip)
{
	struct in_device *in_dev = __in_dev_get_rcu(dev);
	struct inet6_dev *in6_dev = ipoib_in6_dev(dev);

	if (ipoib_is_enslaved(dev))
		return false;
	if (ipoib_ip_is_v4(ip))
		return in_dev && rcu_access_pointer(in_dev->ifa_list);
	return in6_dev && !list_empty(&in6_dev->addr_list);
}

static bool forwards(struct net_device *dev, const void *ip)
{
	struct in_device *in_dev = __in_dev_get_rcu(dev);
	struct inet6_dev *in6_dev = ipoib_in6_dev(dev);

	if (ipoib_ip_is_v4(ip))
		return in_dev && IN_DEV_FORWARD(in_dev);
	return in6_dev && ipoib_ipv6_forwards(in6_dev);
}

/* What the host would do with a packet. */
struct route {
	struct net_device *dev;		/* NULL: it goes nowhere */
	struct in6_addr gateway;	/* or :: */
	bool own;
	bool specific;			/* there is a route, and it is not the default one */
};

static void route4(struct route *route, struct net_device *in, int iif, __be32 source, __be32 dest)
{
	struct flowi4 flow = { .flowi4_iif = iif, .saddr = source, .daddr = dest };
	const struct fib_nh_common *hop;
	struct fib_result result;

	if (fib_lookup(dev_net(in), &flow, &result, FIB_LOOKUP_NOREF))
		return;
	route->specific = result.prefixlen;
	route->own = result.type == RTN_LOCAL;
	if (result.type != RTN_UNICAST)
		return;

	hop = FIB_RES_NHC(result);
	route->dev = hop->nhc_dev;
	if (hop->nhc_gw_family == AF_INET)
		ipv6_addr_set_v4mapped(hop->nhc_gw.ipv4, &route->gateway);
	else if (hop->nhc_gw_family)
		route->gateway = hop->nhc_gw.ipv6;
}

static void route6(struct route *route, struct net_device *in, int iif,
		   const struct in6_addr *source, const struct in6_addr *dest)
{
	struct flowi6 flow = { .flowi6_iif = iif, .saddr = *source, .daddr = *dest };
	struct rt6_info *rt;

	if (ipv6_addr_type(dest) & IPV6_ADDR_LINKLOCAL) {
		*route = (struct route){ in, .specific = true };
		return;
	}
	if (!ipoib_in6_dev(in))
		return;

	rt = (struct rt6_info *)ip6_route_lookup(dev_net(in), &flow, NULL, RT6_LOOKUP_F_HAS_SADDR);
	if (!rt->dst.error) {
		route->specific = rt->rt6i_dst.plen;
		route->own = rt->rt6i_flags & (RTF_LOCAL | RTF_ANYCAST);
		route->dev = route->own ? NULL : rt->dst.dev;
		if (rt->rt6i_flags & RTF_GATEWAY)
			route->gateway = rt->rt6i_gateway;
	}
	ip6_rt_put(rt);
}

/*
 * For a packet from @source that came by @seg, or without one, for the host's own packet in
 * the same VRF. A VLAN in which the host has no device has no routes.
 */
static struct route find_route(struct ipoib_segment *seg, const struct in6_addr *source,
			       const struct in6_addr *dest)
{
	struct net_device *in = ipoib_host_find(seg, 0, is_addressed, dest) ?:
				ipoib_host_find(seg, 0, is_any, NULL);
	struct route route = {};
	int iif;

	if (!in)
		return route;
	iif = source || netif_is_l3_slave(in) ? in->ifindex : LOOPBACK_IFINDEX;
	source = source ?: &in6addr_any;
	if (ipoib_ip_is_v4(dest))
		route4(&route, in, iif, source->s6_addr32[3], dest->s6_addr32[3]);
	else
		route6(&route, in, iif, source, dest);
	return route;
}

static bool leads_here(struct ipoib_segment *seg, const struct route *route)
{
	return route->dev && ipoib_host_find(seg, 0, is_device, route->dev);
}

enum ipoib_host_route ipoib_host_route(struct ipoib_segment *seg, const struct in6_addr *ip)
{
	struct route route = find_route(seg, NULL, ip);

	if (!route.specific)
		return IPOIB_HOST_UNRELATED;
	if (route.own)
		return IPOIB_HOST_OWN;
	if (!leads_here(seg, &route))
		return IPOIB_HOST_ROUTED;
	return ipv6_addr_any(&route.gateway) ? IPOIB_HOST_ON_LINK : IPOIB_HOST_UNRELATED;
}

/*
 * Whether the host would pass such a packet on, or has @dest on another link. A packet without
 * a route counts too, since a firewall's mark or its address translation may give it one.
 */
bool ipoib_host_would_route(struct ipoib_segment *seg, const struct in6_addr *source,
			    const struct in6_addr *dest)
{
	struct route route = find_route(seg, source, dest);

	if (route.own)
		return !ipoib_host_device(seg, 0, dest);
	return ipoib_host_find(seg, 0, forwards, dest) &&
	       !(leads_here(seg, &route) && ipv6_addr_any(&route.gateway));
}

/*
 * Whether a peer can have chosen the host as the router from @source, or from any neighbour if
 * that is NULL, to @dest. It cannot if the host would send to both by one next hop, as it does
 * for a tenant's network that it knows nothing of. Nor can it if the host takes no part here.
 */
bool ipoib_host_is_between(struct ipoib_segment *seg, const struct in6_addr *source,
			   const struct in6_addr *dest)
{
	bool addressed = ipoib_host_find(seg, 0, is_addressed, dest);
	struct route onward, back;

	if (!source)
		return addressed;
	onward = find_route(seg, source, dest);
	back = find_route(seg, NULL, source);
	if (onward.dev == back.dev && onward.own == back.own &&
	    ipv6_addr_equal(&onward.gateway, &back.gateway))
		return false;
	if (leads_here(seg, &back))
		return true;

	/* A filtering bridge may give our untagged frames to one of its VLAN devices. */
	if (back.dev && netdev_has_upper_dev_all_rcu(seg->port->dev, back.dev))
		return onward.dev != back.dev || !ipv6_addr_any(&onward.gateway);
	return addressed;
}
