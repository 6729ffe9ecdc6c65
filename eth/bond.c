// SPDX-License-Identifier: GPL-2.0
/* Bonding: which port is the active or primary one, and which port it has taken over from. */
#include <linux/rtnetlink.h>
#include <net/bonding.h>

#include "eth/gateway/gateway.h"

/* Ports that have been active in a bond, the latest first. Under RTNL. */
static LIST_HEAD(former_active);

static void inherit(struct ipoib_eth *eth, struct ipoib_eth *old)
{
	struct ipoib_segment *seg, *active;
	struct ipoib_link *link;
	unsigned long vid;

	xa_for_each(&old->iface.links, vid, link) {
		seg = ipoib_segment(link);
		if (vid && !ipoib_bindings_count(seg, false))
			continue;
		active = ipoib_segment_get(eth, vid);
		if (!active)
			continue;

		/*
		 * Neither port may hear the other announce a guest. The new one would lose the
		 * guest again, and the old one would give up addresses not yet inherited.
		 */
		active->bond_partner = seg->link->local.addr;
		seg->bond_partner = active->link->local.addr;
		ipoib_gateway_inherit(active, seg);
	}
}

static void become_active(struct ipoib_eth *eth, struct net_device *bond)
{
	struct ipoib_eth *old;

	list_for_each_entry(old, &former_active, bond_node) {
		if (old->bond_ifindex != bond->ifindex ||
		    !net_eq(dev_net(old->iface.port.dev), dev_net(bond)))
			continue;
		if (old == eth)
			break;
		/* balance-tlb raises no event for the port that it leaves. */
		if (old->balanced)
			WRITE_ONCE(old->standby, true);
		inherit(eth, old);
		break;
	}

	eth->bond_ifindex = bond->ifindex;
	list_move(&eth->bond_node, &former_active);
	ipoib_iface_kick(&eth->iface, IPOIB_ETH_ANNOUNCE);
	ipoib_iface_kick(&eth->iface, IPOIB_ETH_NEW_GUESTS);
}

static void become_single(struct ipoib_eth *eth)
{
	struct ipoib_link *link;
	unsigned long vid;

	WRITE_ONCE(eth->standby, false);
	WRITE_ONCE(eth->balanced, false);
	xa_for_each(&eth->iface.links, vid, link)
		WRITE_ONCE(ipoib_segment(link)->bond_partner.qpn, 0);
}

/* All ports of such a bond send. A port gets an event for its MAC when it becomes primary. */
static void follow_balanced(struct ipoib_eth *eth, struct bonding *bond)
{
	struct slave *primary = rtnl_dereference(bond->curr_active_slave);
	bool was_primary = eth->balanced && !eth->standby;
	struct ipoib_link *link;
	unsigned long vid;

	WRITE_ONCE(eth->standby, !primary || primary->dev != eth->iface.port.dev);
	WRITE_ONCE(eth->balanced, true);
	if (eth->standby || was_primary)
		return;

	/* Another port gets the MAC that this one had. */
	xa_for_each(&eth->iface.links, vid, link)
		ipoib_stations_doubt_guests(ipoib_segment(link));
	become_active(eth, bond->dev);
}

static int bond_event(struct notifier_block *nb, unsigned long event, void *data)
{
	struct net_device *dev = netdev_notifier_info_to_dev(data);
	struct netdev_notifier_changelowerstate_info *change = data;
	struct ipoib_eth *eth = ipoib_eth_of(dev);
	const struct netdev_lag_lower_state_info *state;
	struct net_device *bond;

	/* A bond closes a port that it releases. Once reopened, its guests are not the bond's. */
	if (eth && (event == NETDEV_UNREGISTER || (event == NETDEV_UP && !netif_is_lag_port(dev))))
		list_del_init(&eth->bond_node);
	if (!eth || (event != NETDEV_CHANGELOWERSTATE && event != NETDEV_CHANGEUPPER &&
		     event != NETDEV_CHANGEADDR))
		return NOTIFY_DONE;

	bond = netdev_master_upper_dev_get(dev);
	if (!bond || !netif_is_lag_master(bond)) {
		become_single(eth);
	} else if (netif_is_bond_master(bond) && bond_is_lb(netdev_priv(bond))) {
		follow_balanced(eth, netdev_priv(bond));
	} else if (event == NETDEV_CHANGELOWERSTATE) {
		state = change->lower_state_info;
		WRITE_ONCE(eth->standby, !state->tx_enabled);
		if (state->tx_enabled && state->link_up)
			become_active(eth, bond);
	}
	return NOTIFY_DONE;
}

/*
 * It runs after the bond's own notifier, because a port that leaves must stay listed until
 * another has taken over from it.
 */
struct notifier_block ipoib_bond_notifier = { .notifier_call = bond_event, .priority = -1 };
