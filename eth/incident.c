// SPDX-License-Identifier: GPL-2.0
/* Remembers a few incidents of each kind for a minute, and reports each new one. */
#include "eth/gateway/gateway.h"
#include "eth/vlan.h"

#define SHELL_SPECIALS "!\"#$&'()*;<>?[\\]`{|}~"

static bool is_same(const struct ipoib_incident *a, const struct ipoib_incident *b)
{
	return a->vlan == b->vlan && ether_addr_equal(a->mac, b->mac) &&
	       a->prefix_len == b->prefix_len && ipv6_prefix_equal(&a->ip, &b->ip, a->prefix_len);
}

static bool is_current(const struct ipoib_incident *incident)
{
	return ipoib_recent(&incident->seen, IPOIB_ALARM_TIME);
}

/* Its own slot or the oldest. None is given up within a second, which limits the events. */
static struct ipoib_incident *find_slot(struct ipoib_incident *slots,
					const struct ipoib_incident *news)
{
	struct ipoib_incident *slot, *oldest = slots;

	for (slot = slots; slot < slots + IPOIB_INCIDENTS_OF_A_KIND; slot++) {
		if (is_current(slot) && is_same(slot, news))
			return slot;
		if (is_current(oldest) &&
		    (!is_current(slot) || time_before(slot->seen, oldest->seen)))
			oldest = slot;
	}
	if (ipoib_recent(&oldest->seen, HZ))
		return NULL;
	oldest->packets = 0;
	return oldest;
}

static void record(struct ipoib_eth *eth, struct ipoib_incident *slots, struct ipoib_incident *news)
{
	struct ipoib_incident *slot;

	ipoib_stamp(&news->seen);
	spin_lock(&eth->incidents.lock);
	slot = find_slot(slots, news);
	if (slot) {
		news->packets = slot->packets + 1;
		*slot = *news;
	}
	spin_unlock(&eth->incidents.lock);

	if (news->packets == 1)
		eth->iface.notify(eth->untagged->link, IPOIB_CMD_INCIDENT_GET, IPOIB_EVENT_NEW,
				  news);
}

void ipoib_incident_refused(struct ipoib_eth *eth, u16 vlan, const u8 *mac,
			    const struct in6_addr *ip)
{
	struct ipoib_incident news = { *ip, IPOIB_HOST_PREFIX, IPOIB_WARN_CLAIM_REFUSED, vlan };

	ether_addr_copy(news.mac, mac);
	record(eth, eth->incidents.slots, &news);
}

/* We cannot know the length of the missing prefix, so we suggest the usual one. */
void ipoib_incident_unknown(struct ipoib_eth *eth, u16 vlan, const struct in6_addr *ip)
{
	struct ipoib_incident news = { *ip, ipoib_ip_is_v4(ip) ? IPOIB_V4_PREFIX + 24 : 64,
				       IPOIB_WARN_UNKNOWN_ADDRESS, vlan };

	record(eth, eth->incidents.slots + IPOIB_INCIDENTS_OF_A_KIND, &news);
}

/* A search has found the guest, or the administrator has added the prefix. */
static bool is_solved(struct ipoib_eth *eth, const struct ipoib_incident *incident)
{
	struct ipoib_segment *seg = ipoib_segment_find(eth, incident->vlan);

	return incident->warning == IPOIB_WARN_UNKNOWN_ADDRESS &&
	       !(seg && ipoib_delivery_of(seg, NULL, &incident->ip, NULL).unknown);
}

bool ipoib_incident_next(struct ipoib_eth *eth, unsigned long *cursor, struct ipoib_incident *copy)
{
	bool found = false;

	local_bh_disable();
	while (!found && *cursor < ARRAY_SIZE(eth->incidents.slots)) {
		spin_lock(&eth->incidents.lock);
		*copy = eth->incidents.slots[(*cursor)++];
		spin_unlock(&eth->incidents.lock);
		found = is_current(copy) && !is_solved(eth, copy);
	}
	local_bh_enable();
	return found;
}

/* A frame of @vlan was dropped. Where a mapping would help, the log says so once a minute. */
void ipoib_incident_vlan_drop(struct ipoib_eth *eth, u16 vlan)
{
	struct net_device *dev = eth->iface.port.dev;

	if (ipoib_vid_note(&eth->dropped, vlan) &&
	    ipoib_vlan_barred(eth, vlan) == IPOIB_REASON_UNMAPPED && net_ratelimit())
		netdev_info(dev, "VLAN %u is dropped; to put it on its partition, run and save: ipoibctl vlan %s %u pkey 0x%04x\n",
			    vlan, strpbrk(dev->name, SHELL_SPECIALS) ? "IFACE" : dev->name, vlan,
			    vlan | IPOIB_PKEY_FULL);
}
