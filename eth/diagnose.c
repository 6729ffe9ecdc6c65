// SPDX-License-Identifier: GPL-2.0
/* Finds the set-ups that carry traffic, but not as the administrator meant. */
#include <linux/if_arp.h>
#include <linux/inetdevice.h>
#include <net/bonding.h>

#include "eth/vlan.h"

#define BPDU_TIME (20 * HZ)

static struct net_device *switch_of(struct net_device *dev)
{
	struct net_device *master = netdev_master_upper_dev_get_rcu(dev);

	return master && netif_is_bridge_master(master) ? master : NULL;
}

/* Only the switch notes one, and a blocked port sends none. */
static bool runs_spanning_tree(const struct ipoib_eth *eth)
{
	return ipoib_recent(&eth->bpdu_seen, BPDU_TIME);
}

/* For two of our ports that have one @master, and so are probably on one link twice. */
static u32 diagnose_pair(const struct ipoib_eth *eth, const struct ipoib_eth *other,
			 struct net_device *master)
{
	if (ipoib_link_wanted_pkey(other->untagged->link) !=
	    ipoib_link_wanted_pkey(eth->untagged->link))
		return 0;
	if (netif_is_bridge_master(master) && !runs_spanning_tree(eth) &&
	    !runs_spanning_tree(other))
		return BIT(IPOIB_WARN_BRIDGE_LOOP);

	/* The other modes need a switch that takes the ports for one. */
	if (netif_is_bond_master(master) && !bond_uses_primary(netdev_priv(master)))
		return BIT(IPOIB_WARN_BOND_MODE);
	return 0;
}

static bool answers_any_arp(const struct net_device *dev)
{
	struct in_device *in_dev = __in_dev_get_rcu(dev);

	return in_dev && !IN_DEV_ARP_IGNORE(in_dev);
}

/* By default, each interface answers for the addresses of all. */
static bool shares_arp(const struct ipoib_eth *eth, struct net_device *other)
{
	const struct ipoib_hwaddr *hw = (const void *)other->dev_addr;
	const struct ipoib_link *link = eth->untagged->link;
	struct net_device *dev = link->port->dev;

	return other->type == ARPHRD_INFINIBAND && other->addr_len == sizeof(*hw) &&
	       netif_running(other) && ipoib_link_is_up(link) &&
	       !memcmp(hw->gid, &link->local.addr.gid, sizeof(hw->gid)) &&
	       (answers_any_arp(other) || answers_any_arp(switch_of(dev) ?: dev));
}

u32 ipoib_diagnose_eth(struct ipoib_eth *eth)
{
	struct net_device *dev = eth->iface.port.dev, *other;
	struct net_device *master = netdev_master_upper_dev_get_rcu(dev);
	struct ipoib_incident incident;
	unsigned long cursor = 0;
	u32 warnings = 0;

	while (ipoib_incident_next(eth, &cursor, &incident))
		warnings |= BIT(incident.warning);

	for_each_netdev_rcu(dev_net(dev), other) {
		if (master && other != dev && ipoib_eth_of(other) &&
		    netdev_master_upper_dev_get_rcu(other) == master)
			warnings |= diagnose_pair(eth, netdev_priv(other), master);
		if (shares_arp(eth, other))
			warnings |= BIT(IPOIB_WARN_ARP_FLUX);
	}

	if (ipoib_link_is_up(eth->untagged->link) && READ_ONCE(eth->iface.fabric.ipv4_fallback))
		warnings |= BIT(IPOIB_WARN_IPV4_GID);
	return warnings;
}

u32 ipoib_diagnose_vlan(const struct ipoib_eth *eth, u16 vid)
{
	return ipoib_vid_is_recent(&eth->dropped, vid) ? BIT(IPOIB_WARN_VLAN_DROPS) : 0;
}
