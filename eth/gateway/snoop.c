// SPDX-License-Identifier: GPL-2.0
/* Learns this host's MACs, addresses and groups from the frames that it sends. */
#include <net/addrconf.h>

#include "core/mcast.h"
#include "eth/frame.h"
#include "eth/gateway/private.h"
#include "eth/share.h"
#include "eth/switch/switch.h"
#include "wire/igmp.h"

#define LEAVE_TIME	(2 * HZ)
#define DAD_TIME	(10 * HZ)

/* Sets @mac to the MAC that is said to have the address. That is usually the frame's source. */
static int read_claim(struct ipoib_claim *claim, u8 *mac, const struct ethhdr *eth,
		      const struct ipoib_packet *pkt)
{
	if (ipoib_claim_parse(claim, pkt, eth + 1, ETH_ALEN))
		return -EBADMSG;
	memcpy(mac, claim->lladdr ?: eth->h_source, ETH_ALEN);
	return 0;
}

/* In a carried @vlan we learn only MACs, but the rules about claims hold there too. */
static int snoop_claim(struct ipoib_segment *seg, u16 vlan, const struct ethhdr *eth,
		       const struct ipoib_packet *pkt, struct ipoib_station *source)
{
	struct ipoib_station *owner = source;
	u8 mac[ETH_ALEN] __aligned(2);
	const struct in6_addr *refused;
	struct ipoib_claim claim;
	struct in6_addr group;

	if (read_claim(&claim, mac, eth, pkt))
		return -EBADMSG;

	/* To detect a duplicate, the guest must hear others who try the same address. */
	if (!vlan && pkt->class == IPOIB_CLASS_ND && claim.request && ipv6_addr_any(&pkt->src)) {
		addrconf_addr_solict_mult(&claim.target, &group);
		ipoib_group_listen(seg->link, &group, DAD_TIME, ipoib_group_holder(seg, source));
	}

	refused = ipoib_claim_refused(seg, vlan, pkt, &claim, mac, eth->h_source);
	if (refused) {
		ipoib_count(seg->port, binding_conflicts);
		ipoib_incident_refused(seg->eth, vlan ?: seg->vid, eth->h_source, refused);
		return -EPERM;
	}
	if (vlan || ipv6_addr_any(&claim.ip))
		return 0;

	/* Naming another MAC does not bring that one here from behind a peer. */
	if (is_valid_ether_addr(mac) && !ether_addr_equal(mac, eth->h_source)) {
		owner = ipoib_station_named(seg, mac);
		if (!owner || !ipoib_station_is_local(owner))
			owner = source;
		else
			ipoib_touch(&owner->seen);
	}

	if (owner)
		ipoib_binding_claim(seg, &claim.ip, owner, claim.role, jiffies);
	else
		ipoib_count(seg->port, bindings_refused);
	return 0;
}

/* The gateway watches ARP and ND that the switch has brought from @source, behind @peer. */
void ipoib_snoop_remote(struct ipoib_peer *peer, struct ipoib_station *source,
			const struct ethhdr *eth, const struct ipoib_packet *pkt,
			unsigned long when)
{
	struct ipoib_segment *seg = ipoib_peer_segment(peer);
	u8 mac[ETH_ALEN] __aligned(2);
	struct ipoib_station *named;
	struct ipoib_claim claim;

	if (read_claim(&claim, mac, eth, pkt) || ipv6_addr_any(&claim.ip))
		return;
	named = ipoib_station_find(seg, mac, 0);
	if (named && rcu_access_pointer(named->peer) == peer)
		source = named;
	ipoib_peer_set_ip(peer, &claim.ip);
	ipoib_binding_claim(seg, &claim.ip, source, claim.role, when);
}

struct reporter {
	struct ipoib_segment *seg;
	u16 holder;
};

static void snoop_report(void *ctx, const struct in6_addr *group, bool join)
{
	const struct reporter *reporter = ctx;
	struct ipoib_segment *seg = reporter->seg;

	if (!ipoib_ip_is_group(group))
		return;
	if (join)
		ipoib_bulk_listen(seg, group, reporter->holder);
	else if (ipoib_group_doubt(seg->link, group, LEAVE_TIME))
		ipoib_agent_query(seg, NULL, group);
}

/*
 * A routing guest forwards any number of source addresses, so we learn only from packets whose
 * TTL shows that they have passed no router.
 */
static void snoop_data(struct ipoib_segment *seg, const struct ipoib_packet *pkt,
		       struct ipoib_station *source)
{
	if (ipoib_station_moved_here(source, IPOIB_MIGRANT_TIME))
		ipoib_migrate_sent_from(seg, source, pkt);
	if (!pkt->first_hop)
		return;

	if (source)
		ipoib_binding_guess(seg, &pkt->src, source);
	else if (ipoib_ip_is_host(&pkt->src) && ipoib_setting(seg->eth, learning))
		ipoib_count(seg->port, bindings_refused);
}

static int snoop_reports(struct ipoib_segment *seg, const struct sk_buff *skb,
			 const struct ipoib_packet *pkt, const struct ipoib_station *source)
{
	struct reporter reporter = { seg, ipoib_frame_holder(seg, skb, source) };
	const struct ethhdr *eth = skb_eth_hdr(skb);
	int err = pkt->proto == htons(ETH_P_IP) ?
		  ipoib_igmp_parse(eth + 1, pkt->len, snoop_report, &reporter) :
		  ipoib_mld_parse(eth + 1, pkt->len, snoop_report, &reporter);

	return err ? -EBADMSG : 0;
}

/* Returns the station, NULL at the limit, or an error of ipoib_snoop(). */
static struct ipoib_station *learn_source(struct ipoib_segment *seg, const struct sk_buff *skb,
					  u16 vlan)
{
	const struct ethhdr *eth = skb_eth_hdr(skb);
	struct ipoib_station *source;
	bool arrived = false;

	if (!is_valid_ether_addr(eth->h_source))
		return ERR_PTR(-EINVAL);
	if (ether_addr_equal(eth->h_source, seg->eth->agent_mac))
		return ERR_PTR(-ELOOP);
	if (!ipoib_may_send_from(seg, vlan, eth->h_source))
		return ERR_PTR(-EPERM);

	source = ipoib_station_local(seg, eth->h_source, vlan, skb->skb_iif, &arrived);
	if (arrived)
		ipoib_migrate_arrived(seg, source, is_multicast_ether_addr(eth->h_dest));
	else if (!IS_ERR_OR_NULL(source) && unlikely(READ_ONCE(source->move_notice_due)))
		ipoib_migrate_heard_again(seg, source);
	return source;
}

/*
 * If the far end strips the outer tag, the frame enters the inner tag's VLAN, where claims may
 * be checked.
 */
static bool inner_tags_may_pass(struct ipoib_segment *seg, const struct sk_buff *skb, u16 vlan)
{
	int inner = ipoib_inner_vlan(skb, 2 * ETH_ALEN);

	if (inner <= 0)
		return ipoib_may_pass_unread(seg, vlan);
	return seg->vid || !ipoib_tag_may_vanish(vlan) || ipoib_may_pass_unread(seg, inner);
}

static int snoop_payload(struct ipoib_segment *seg, u16 vlan, const struct sk_buff *skb,
			 const struct ipoib_packet *pkt, struct ipoib_station *source)
{
	const struct ethhdr *eth = skb_eth_hdr(skb);

	if (source && !vlan)
		ipoib_migrate_watch(seg, source, eth, pkt);
	if (ipoib_packet_has_claim(pkt))
		return snoop_claim(seg, vlan, eth, pkt, source);
	if (vlan)
		return 0;
	if (pkt->class == IPOIB_CLASS_REPORT)
		return snoop_reports(seg, skb, pkt, source);
	if (ipoib_packet_is_ip(pkt))
		snoop_data(seg, pkt, source);
	return 0;
}

static noinline int snoop_frame(struct ipoib_segment *seg, struct sk_buff *skb,
				struct ipoib_packet *pkt)
{
	u16 vlan = ipoib_frame_vlan(skb);
	struct ipoib_station *source;
	int err;

	if ((pkt->broken && !ipoib_may_pass_unread(seg, vlan)) ||
	    (eth_type_vlan(pkt->proto) && !inner_tags_may_pass(seg, skb, vlan)))
		return -EINVAL;

	source = learn_source(seg, skb, vlan);
	if (IS_ERR(source))
		return PTR_ERR(source);

	if (unlikely(ipoib_cb(skb)->tx.flags & IPOIB_FLAG_BALANCED))
		return 0;

	err = snoop_payload(seg, vlan, skb, pkt, source);
	if (err != -EBADMSG)
		return err;
	ipoib_packet_set_broken(pkt, skb);
	return ipoib_may_pass_unread(seg, vlan) ? 0 : -EINVAL;
}

/*
 * All but plain data must be linear, with its checksum done. Returns -EINVAL for
 * a malformed frame, -EPERM for a false claim, and -ELOOP for one of our own.
 * A malformed frame that may pass is marked as broken.
 */
int ipoib_snoop(struct ipoib_segment *seg, struct sk_buff *skb, struct ipoib_packet *pkt)
{
	struct ipoib_binding *binding;
	struct ipoib_station *owner;

	if (unlikely(pkt->class != IPOIB_CLASS_DATA || ipoib_frame_vlan(skb)))
		return snoop_frame(seg, skb, pkt);

	/* Most frames need one look-up: the source address leads to the MAC. */
	binding = ipoib_binding_find(seg, &pkt->src);
	owner = binding ? rcu_dereference(binding->owner) : NULL;
	if (unlikely(!ipoib_station_is_here(owner) || !READ_ONCE(owner->origin) ||
		     !ether_addr_equal(owner->mac, skb_eth_hdr(skb)->h_source)))
		return snoop_frame(seg, skb, pkt);

	ipoib_touch(&binding->seen);
	ipoib_touch(&owner->seen);
	return 0;
}
