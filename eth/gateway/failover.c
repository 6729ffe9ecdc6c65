// SPDX-License-Identifier: GPL-2.0
/*
 * A bridge announces nothing after its bond has failed over, and the backup port has seen no
 * guest. So the backup port takes the guests from the other port, asks them, and announces them.
 */
#include "eth/gateway/private.h"

/*
 * The bond sends through its new port before it tells us. So the old port may just have heard a
 * guest from there, and take it for remote.
 */
static bool is_guest(const struct ipoib_segment *active, const struct ipoib_station *station)
{
	const struct ipoib_peer *peer = rcu_dereference(station->peer);

	if (!READ_ONCE(station->heard))
		return false;
	return !peer || (ipoib_addr_equal(&peer->addr, &active->link->local.addr) &&
			 !ipoib_older(&station->seen, HZ));
}

/* Extended nodes follow a MAC even if it has no address that we know. */
static void inherit_mac(void *object, void *context)
{
	struct ipoib_segment *active = context;
	struct ipoib_station *station = object;
	bool arrived;

	if (!is_guest(active, station) || !ipoib_link_is_extended(active->link))
		return;
	station = ipoib_station_local(active, station->mac, station->vlan, 0, &arrived);
	if (!IS_ERR_OR_NULL(station))
		ipoib_migrate_defer_notice(active, station);
}

static void inherit_binding(void *object, void *context)
{
	struct ipoib_segment *active = context;
	struct ipoib_binding *binding = object;
	struct ipoib_station *owner = rcu_dereference(binding->owner);
	bool arrived;

	if (!owner || ipoib_binding_is_guess(binding) || binding->key.len != IPOIB_HOST_PREFIX)
		return;

	if (is_guest(active, owner))
		owner = ipoib_station_local(active, owner->mac, 0, 0, &arrived);
	else if (READ_ONCE(owner->synthetic) && !ipoib_binding_find(active, &binding->key.ip))
		/* Some guests answer only a probe whose source is a neighbour's address. */
		owner = ipoib_station_find(active, owner->mac, 0);
	else
		return;
	if (!IS_ERR_OR_NULL(owner))
		ipoib_binding_inherit(active, binding, owner);
}

/* Guests have our MACs for the peers in their caches. Each peer has one such MAC. */
static void inherit_peer(void *object, void *link)
{
	struct ipoib_station *station = object;
	struct ipoib_peer *peer = ipoib_station_peer(station);

	if (peer && READ_ONCE(station->synthetic))
		ipoib_peer_copy(link, peer);
}

/* Under RTNL. @active belongs to the bond's new active port, and @old to the former one. */
void ipoib_gateway_inherit(struct ipoib_segment *active, struct ipoib_segment *old)
{
	ipoib_stations_walk(old, inherit_peer, active->link);
	ipoib_table_walk(&old->gw->bindings->table, NULL, NULL, inherit_binding, active);
	ipoib_stations_walk(old, inherit_mac, active);
	ipoib_bindings_flush(old, false);
}
