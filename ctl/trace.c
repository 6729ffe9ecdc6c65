// SPDX-License-Identifier: GPL-2.0
/* What the Ethernet face would do with a packet, without sending or asking anything. */
#include "ctl/ctl.h"
#include "eth/gateway/gateway.h"
#include "eth/host.h"
#include "eth/peer.h"
#include "eth/route.h"
#include "eth/vlan.h"

static enum ipoib_fate fate_at_peer(struct ipoib_peer *peer, const struct ipoib_station *station)
{
	if (READ_ONCE(station->synthetic) && ipoib_peer_is_extended(peer) &&
	    !ipoib_recent(&ipoib_eth_peer(peer)->mac_in_use, IPOIB_MIGRANT_TIME))
		return IPOIB_FATE_PEER_UNBRIDGED;
	return IPOIB_FATE_PEER;
}

static enum ipoib_fate fate_of_mac(struct ipoib_segment *seg, const u8 *mac,
				   const struct ipoib_route *route)
{
	if (is_multicast_ether_addr(mac))
		return IPOIB_FATE_MULTICAST;
	if (route->kind == IPOIB_ROUTE_LOCAL || route->kind == IPOIB_ROUTE_QUIET)
		return IPOIB_FATE_LOCAL;
	if (route->kind != IPOIB_ROUTE_UNKNOWN)
		return fate_at_peer(route->peer, route->station);
	return ipoib_link_is_extended(seg->link) ? IPOIB_FATE_FLOOD : IPOIB_FATE_UNRESOLVED;
}

/* These return nonzero if the message is full. */

/* @tag is a carried VLAN, or 0. */
static int put_mac_fate(struct sk_buff *skb, struct ipoib_segment *seg, u16 tag, const u8 *mac)
{
	struct ipoib_route route = ipoib_route_of(seg, mac, tag);
	bool to_peer = route.kind == IPOIB_ROUTE_SWITCH || route.kind == IPOIB_ROUTE_GATEWAY;
	struct ipoib_peer *peer = to_peer ? route.peer : NULL;

	return nla_put_u8(skb, IPOIB_A_FATE, fate_of_mac(seg, mac, &route)) ||
	       (route.kind == IPOIB_ROUTE_QUIET && nla_put_flag(skb, IPOIB_A_QUIET)) ||
	       nla_put(skb, IPOIB_A_MAC, ETH_ALEN, mac) ||
	       (peer && (nla_put(skb, IPOIB_A_GID, sizeof(peer->addr.gid), &peer->addr.gid) ||
			 nla_put_u32(skb, IPOIB_A_QPN, peer->addr.qpn)));
}

static int put_arrival(struct sk_buff *skb, struct ipoib_segment *seg, const struct in6_addr *ip)
{
	enum ipoib_arrival arrival = IPOIB_ARRIVAL_HOST;
	struct ipoib_delivery to;

	if (!ipoib_setting(seg->eth, restore))
		return nla_put_u8(skb, IPOIB_A_ARRIVAL, IPOIB_ARRIVAL_UNRESTORED);

	to = ipoib_delivery_of(seg, NULL, ip, NULL);
	if (to.barred)
		arrival = IPOIB_ARRIVAL_BARRED;
	else if (to.guest && !ipoib_is_uplink_mac(seg->eth, to.guest->mac))
		arrival = IPOIB_ARRIVAL_GUEST;
	else if (to.unknown)
		arrival = IPOIB_ARRIVAL_UNKNOWN;
	return nla_put_u8(skb, IPOIB_A_ARRIVAL, arrival) ||
	       (arrival == IPOIB_ARRIVAL_GUEST &&
		nla_put(skb, IPOIB_A_GUEST, ETH_ALEN, to.guest->mac));
}

static int put_ip_fate(struct sk_buff *skb, struct ipoib_segment *seg, u16 tag,
		       const struct in6_addr *ip)
{
	struct ipoib_station *owner = tag ? NULL : ipoib_binding_owner(seg, ip);

	if (!ipoib_ip_is_host(ip))
		return nla_put_u8(skb, IPOIB_A_FATE, IPOIB_FATE_MULTICAST);
	if (!tag && put_arrival(skb, seg, ip))
		return -EMSGSIZE;
	if (ipoib_host_device(seg, tag, ip))
		return nla_put_u8(skb, IPOIB_A_FATE, IPOIB_FATE_LOCAL);
	return owner ? put_mac_fate(skb, seg, 0, owner->mac) :
		       nla_put_u8(skb, IPOIB_A_FATE, IPOIB_FATE_UNKNOWN);
}

/* Under RCU, with bottom halves off. It is for @ip if @mac is NULL. */
int ipoib_trace_packet(struct sk_buff *skb, struct ipoib_eth *eth, u16 vid, const u8 *mac,
		       const struct in6_addr *ip)
{
	bool carried = ipoib_vlan_is_carried(eth, vid);
	struct ipoib_segment *seg = carried ? eth->untagged : ipoib_segment_find(eth, vid);
	u16 tag = carried ? vid : 0;

	if (nla_put_u32(skb, IPOIB_A_IFINDEX, eth->iface.port.dev->ifindex) ||
	    nla_put_u16(skb, IPOIB_A_VLAN, vid) || (carried && nla_put_flag(skb, IPOIB_A_CARRIED)))
		return -EMSGSIZE;
	if (!seg || !ipoib_link_is_up(seg->link))
		return nla_put_u8(skb, IPOIB_A_FATE, IPOIB_FATE_DOWN);
	if (mac ? put_mac_fate(skb, seg, tag, mac) : put_ip_fate(skb, seg, tag, ip))
		return -EMSGSIZE;
	return 0;
}
