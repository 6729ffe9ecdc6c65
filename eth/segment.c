// SPDX-License-Identifier: GPL-2.0
/* The life of one VLAN's tables, beside that of its link. */
#include "core/announce.h"
#include "core/mcast.h"
#include "core/wait.h"
#include "eth/announce.h"
#include "eth/gateway/gateway.h"
#include "eth/share.h"
#include "eth/switch/switch.h"

/* This keeps the host's own groups even if its firewall drops our queries. */
bool ipoib_segment_listens(struct ipoib_link *link, const struct in6_addr *group)
{
	struct net_device *dev = link->port->dev;
	u8 mac[ETH_ALEN] __aligned(2);
	struct netdev_hw_addr *addr;
	bool found = false;

	ipoib_ip_group_mac(mac, group);
	netif_addr_lock_bh(dev);
	netdev_for_each_mc_addr(addr, dev)
		found |= ether_addr_equal_unaligned(addr->addr, mac);
	netif_addr_unlock_bh(dev);
	return found;
}

/* Some multicast MACs can mean only one group, so no report is needed. */
static bool group_of_mac(struct in6_addr *ip, const u8 *mac)
{
	static const u8 local_v4[] = { 0x01, 0x00, 0x5e, 0x00, 0x00 };
	static const u8 solicited[] = { 0x33, 0x33, 0xff };

	if (!memcmp(mac, local_v4, sizeof(local_v4))) {
		ipv6_addr_set_v4mapped(htonl(INADDR_UNSPEC_GROUP | mac[5]), ip);
		return true;
	}
	ipv6_addr_set(ip, htonl(0xff020000), 0, htonl(1), 0);
	memcpy(&ip->s6_addr[12], mac + 2, 4);
	return !memcmp(mac, solicited, sizeof(solicited));
}

static void join_host_groups(struct ipoib_segment *seg)
{
	struct net_device *dev = seg->port->dev;
	struct netdev_hw_addr *addr;
	struct in6_addr ip;

	/* The list does not say which VLAN an entry is for. */
	if (seg->vid)
		return;

	ipoib_datapath_enter();
	netif_addr_lock(dev);
	netdev_for_each_mc_addr(addr, dev)
		if (group_of_mac(&ip, addr->addr))
			ipoib_group_listen(seg->link, &ip, 0, ipoib_host_holder(seg));
	netif_addr_unlock(dev);
	ipoib_datapath_exit();
}

void ipoib_segment_link_changed(struct ipoib_link *link)
{
	struct ipoib_segment *seg = ipoib_segment(link);

	ipoib_gateway_link_changed(seg);
	if (link->state == IPOIB_LINK_DOWN) {
		ipoib_qpn_changes_stop(seg);
		ipoib_forget_dad(seg);
	} else {
		seg->fresh = true;
	}
}

void ipoib_segment_converge(struct ipoib_segment *seg, enum ipoib_reason barred,
			    unsigned long events)
{
	if (events & BIT(IPOIB_ETH_NO_GUESTS))
		ipoib_stations_doubt_guests(seg);
	if (!ipoib_link_converge(seg->link, barred, events))
		return;

	if (seg->fresh || events & BIT(IPOIB_ETH_RX_MODE))
		join_host_groups(seg);
	ipoib_gateway_converge(seg, seg->fresh, events);
	if (seg->fresh || events & BIT(IPOIB_ETH_ANNOUNCE))
		ipoib_announce_start(seg->link,
				     seg->fresh && seg->eth->iface.fabric.ops->has_partitions);
	if (seg->fresh) {
		ipoib_switch_start(seg);
		ipoib_work_now(&seg->qpn_change_work);
		WRITE_ONCE(seg->eth->dropped.noted[seg->vid], 0);
	}
	seg->fresh = false;
}

void ipoib_segment_tick(struct ipoib_link *link)
{
	struct ipoib_segment *seg = ipoib_segment(link);

	ipoib_gateway_tick(seg);
	ipoib_stations_age(seg);
	if (ipoib_link_is_up(link))
		join_host_groups(seg);
}

/* Its link is down. If that has ever run, this is the worker. */
void ipoib_segment_destroy(struct ipoib_segment *seg)
{
	/* Bindings refer to stations, and stations to peers. */
	if (seg->gw)
		ipoib_bindings_flush(seg, true);
	if (seg->link)
		ipoib_link_destroy(seg->link);
	ipoib_gateway_destroy(seg);
	ipoib_switch_destroy(seg);
	ipoib_work_cancel(&seg->qpn_change_work);
	kfree(seg);
}

/* Finds or creates it. May sleep. */
struct ipoib_segment *ipoib_segment_get(struct ipoib_eth *eth, u16 vid)
{
	struct ipoib_segment *seg = ipoib_segment_find(eth, vid);

	if (seg)
		return seg;
	seg = kzalloc(sizeof(*seg), GFP_KERNEL);
	if (!seg)
		return NULL;

	seg->eth = eth;
	seg->port = &eth->iface.port;
	seg->vid = vid;
	spin_lock_init(&seg->lock);
	INIT_LIST_HEAD(&seg->qpn_changes);
	ipoib_limit_init(&seg->error_limit);
	ipoib_work_init(&seg->qpn_change_work, seg->port->wq, ipoib_qpn_changes_work);

	seg->link = ipoib_link_create(&eth->iface, vid, seg);
	seg->sw = ipoib_switch_create();
	if (!seg->link || !seg->sw || ipoib_gateway_create(seg))
		goto destroy;

	ipoib_waitq_init(&seg->early_dad, &seg->link->waits, ipoib_repeat_dad);
	seg->link->pkey = vid;
	if (vid)
		snprintf(seg->link->label, sizeof(seg->link->label), "VLAN %u, ", vid);
	if (!xa_insert(&eth->iface.links, vid, seg->link, GFP_KERNEL))
		return seg;
destroy:
	ipoib_segment_destroy(seg);
	return ipoib_segment_find(eth, vid);
}
