// SPDX-License-Identifier: GPL-2.0
/*
 * Active-backup bonding. A bridge announces nothing after a failover, and the
 * backup port has seen no guest, so it inherits them and announces them itself.
 */
#include <linux/rtnetlink.h>

#include "eth/bond.h"
#include "eth/learn.h"
#include "ipoib_neigh.h"
#include "eth/netdev.h"

/* Ports that have been active in a bond, the latest first. Under RTNL. */
static LIST_HEAD(veterans);

static void inherit_guest(struct ipoib_link *heir, struct ipoib_binding *binding)
{
	struct ipoib_station *owner = rcu_dereference(binding->owner);
	bool arrived;

	if (!owner || !ipoib_station_is_local(owner) || binding->key.len != IPOIB_HOST_PREFIX)
		return;

	owner = ipoib_station_local(heir, owner->mac, &arrived);
	if (!IS_ERR_OR_NULL(owner))
		ipoib_binding_learn(heir, &binding->key.ip, owner, IPOIB_SAW_DATA,
				    READ_ONCE(binding->role));
}

/* The guests have our MACs for the peers in their ARP caches. */
static void inherit_peer(struct ipoib_link *heir, struct ipoib_peer *peer)
{
	struct ipoib_peer *copy;
	struct in6_addr ip;

	if (!ipoib_link_is_up(heir) || heir->port->fabric != peer->link->port->fabric ||
	    ipoib_addr_equal(&peer->addr, &heir->local.addr))
		return;

	copy = ipoib_peer_get(heir, &peer->addr);
	if (!copy)
		return;
	ipoib_peer_set_abilities(copy, READ_ONCE(peer->cm), READ_ONCE(peer->extended));
	ip = ipoib_peer_ip(peer);
	ipoib_peer_set_ip(copy, &ip);
}

static void inherit_link(struct ipoib_link *heir, struct ipoib_link *link)
{
	unsigned long cursor = 0;
	void *object;

	/*
	 * Neither may hear the other announce a guest. The heir would lose it
	 * again, and the old port would give up addresses not yet inherited.
	 */
	heir->bond_twin = link->local.addr;
	link->bond_twin = heir->local.addr;

	do {
		ipoib_path_enter();
		object = ipoib_table_next(&link->peers, &cursor);
		if (object)
			inherit_peer(heir, object);
		ipoib_path_exit();
	} while (object);

	do {
		ipoib_path_enter();
		object = ipoib_table_next(&link->bindings.table, &cursor);
		if (object)
			inherit_guest(heir, object);
		ipoib_path_exit();
		cond_resched();
	} while (object);

	ipoib_bindings_flush(link, false);
}

static void inherit(struct ipoib_port *port, struct ipoib_port *old)
{
	struct ipoib_link *link, *heir;
	unsigned long vid;

	xa_for_each(&old->links, vid, link) {
		heir = READ_ONCE(link->bindings.table.count) ? ipoib_link_get(port, vid) : NULL;
		if (heir)
			inherit_link(heir, link);
	}
}

static void become_active(struct ipoib_port *port, struct net_device *bond)
{
	struct ipoib_port *old;

	list_for_each_entry(old, &veterans, bond_node) {
		if (old->bond_ifindex != bond->ifindex || !net_eq(dev_net(old->dev), dev_net(bond)))
			continue;
		if (old != port)
			inherit(port, old);
		break;
	}

	port->bond_ifindex = bond->ifindex;
	list_move(&port->bond_node, &veterans);
	ipoib_port_kick(port, IPOIB_PORT_NEW_MODE);
	ipoib_port_kick(port, IPOIB_PORT_NEW_GUESTS);
}

static void become_single(struct ipoib_port *port)
{
	struct ipoib_link *link;
	unsigned long vid;

	WRITE_ONCE(port->standby, false);
	xa_for_each(&port->links, vid, link)
		WRITE_ONCE(link->bond_twin.qpn, 0);
}

static int bond_event(struct notifier_block *nb, unsigned long event, void *data)
{
	struct net_device *dev = netdev_notifier_info_to_dev(data);
	struct netdev_notifier_changelowerstate_info *change = data;
	struct ipoib_port *port = ipoib_netdev_port(dev);
	const struct netdev_lag_lower_state_info *state;
	struct net_device *bond;

	if (!port || (event != NETDEV_CHANGELOWERSTATE && event != NETDEV_CHANGEUPPER))
		return NOTIFY_DONE;

	bond = netdev_master_upper_dev_get(dev);
	if (!bond || !netif_is_lag_master(bond)) {
		become_single(port);
	} else if (event == NETDEV_CHANGELOWERSTATE) {
		state = change->lower_state_info;
		WRITE_ONCE(port->standby, !state->tx_enabled);
		if (state->tx_enabled && state->link_up)
			become_active(port, bond);
	}
	return NOTIFY_DONE;
}

static struct notifier_block bond_notifier = { .notifier_call = bond_event };

/* Only after it is unregistered, since that is when its successor takes over. */
void ipoib_bond_forget(struct ipoib_port *port)
{
	rtnl_lock();
	list_del_init(&port->bond_node);
	rtnl_unlock();
}

int ipoib_bond_init(void)
{
	return register_netdevice_notifier(&bond_notifier);
}

void ipoib_bond_exit(void)
{
	unregister_netdevice_notifier(&bond_notifier);
}
