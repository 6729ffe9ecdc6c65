// SPDX-License-Identifier: GPL-2.0
/* The host's own devices, addresses and networks, which no guest or prefix may take. */
#include <linux/if_arp.h>
#include <linux/inetdevice.h>
#include <net/addrconf.h>
#include <net/ip6_route.h>
#include <net/nexthop.h>
#include <net/rtnetlink.h>

#include "eth/host.h"
#include "eth/station.h"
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

/* Only its frames can tell which of Open vSwitch's internal ports leads here. */
static struct net_device *find_in_ovs(struct ipoib_segment *seg, u16 vlan, ipoib_device_test *test,
				      const void *arg)
{
	struct net_device *dev;

	for_each_netdev_rcu(dev_net(seg->port->dev), dev)
		if (netif_is_ovs_master(dev) &&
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

static enum ipoib_host_route classify(struct ipoib_segment *seg, const struct net_device *dev,
				      bool gateway)
{
	if (ipoib_host_find(seg, 0, is_device, dev))
		return gateway ? IPOIB_HOST_UNRELATED : IPOIB_HOST_ON_LINK;
	return IPOIB_HOST_ROUTED;
}

static enum ipoib_host_route route4(struct ipoib_segment *seg, __be32 ip)
{
	struct flowi4 flow = { .daddr = ip };
	struct fib_result result;

	if (fib_lookup(dev_net(seg->port->dev), &flow, &result, FIB_LOOKUP_NOREF) ||
	    !result.prefixlen)
		return IPOIB_HOST_UNRELATED;
	if (result.type != RTN_UNICAST)
		return result.type == RTN_LOCAL ? IPOIB_HOST_OWN : IPOIB_HOST_ROUTED;
	return classify(seg, FIB_RES_DEV(result), FIB_RES_NHC(result)->nhc_gw_family);
}

static enum ipoib_host_route route6(struct ipoib_segment *seg, const struct in6_addr *ip)
{
	enum ipoib_host_route route = IPOIB_HOST_UNRELATED;
	struct rt6_info *rt;

	if (ipv6_addr_type(ip) & IPV6_ADDR_LINKLOCAL)
		return IPOIB_HOST_ON_LINK;
	rt = ipv6_mod_enabled() ? rt6_lookup(dev_net(seg->port->dev), ip, NULL, 0, NULL, 0) : NULL;
	if (rt && rt->rt6i_flags & (RTF_LOCAL | RTF_ANYCAST))
		route = IPOIB_HOST_OWN;
	else if (rt && rt->rt6i_dst.plen)
		route = classify(seg, rt->dst.dev, rt->rt6i_flags & RTF_GATEWAY);
	ip6_rt_put(rt);
	return route;
}

enum ipoib_host_route ipoib_host_route(struct ipoib_segment *seg, const struct in6_addr *ip)
{
	/* A tenant's VLAN may use any addresses. */
	if (!ipoib_host_find(seg, 0, is_any, NULL))
		return IPOIB_HOST_UNRELATED;
	return ipoib_ip_is_v4(ip) ? route4(seg, ip->s6_addr32[3]) : route6(seg, ip);
}
