/* SPDX-License-Identifier: GPL-2.0 */
/* Where a unicast frame goes. The transmit path and "ipoibctl trace" both ask here. */
#ifndef _IPOIB_ROUTE_H
#define _IPOIB_ROUTE_H

#include "eth/switch/station.h"

enum ipoib_route_kind {
	IPOIB_ROUTE_SWITCH,		/* to an extended peer, as it is */
	IPOIB_ROUTE_GATEWAY,		/* to a peer that finds the guest by its IP address */
	IPOIB_ROUTE_LOCAL,		/* nowhere, since the MAC is on this host */
	IPOIB_ROUTE_QUIET,		/* it was, but may have left: a switch floods it */
	IPOIB_ROUTE_UNKNOWN,		/* a switch floods it, and the gateway asks for the IP */
};

struct ipoib_route {
	enum ipoib_route_kind kind;
	struct ipoib_station *station;	/* or NULL */
	struct ipoib_peer *peer;	/* that the station is behind, or NULL */
};

/* A bridge sends us a frame for its own guest only if it has lost track of it. It knows best. */
static inline bool ipoib_bridge_may_lose(const struct ipoib_segment *seg,
					 const struct ipoib_station *station)
{
	return netif_is_bridge_port(seg->port->dev) && station && ipoib_older(&station->seen, HZ) &&
	       (station->vlan || !ipoib_is_own_mac(seg, station->mac)) &&
	       ipoib_link_is_extended(seg->link);
}

/* Under RCU, with bottom halves off. @vlan is a carried one, or 0. */
static inline struct ipoib_route ipoib_route_of(struct ipoib_segment *seg, const u8 *mac, u16 vlan)
{
	struct ipoib_route to = { IPOIB_ROUTE_UNKNOWN, ipoib_station_find(seg, mac, vlan) };
	bool heard = to.station && READ_ONCE(to.station->heard);

	to.peer = ipoib_station_peer(to.station);
	if (to.peer && !vlan &&
	    (READ_ONCE(to.station->synthetic) || !ipoib_peer_is_extended(to.peer)))
		to.kind = IPOIB_ROUTE_GATEWAY;
	else if (likely(to.peer && heard && ipoib_peer_is_extended(to.peer)))
		to.kind = IPOIB_ROUTE_SWITCH;
	else if ((heard && !to.peer) || (!vlan && ipoib_is_own_mac(seg, mac)))
		to.kind = ipoib_bridge_may_lose(seg, to.station) ? IPOIB_ROUTE_QUIET :
								   IPOIB_ROUTE_LOCAL;
	return to;
}

#endif
