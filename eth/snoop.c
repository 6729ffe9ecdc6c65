// SPDX-License-Identifier: GPL-2.0
/* Learns this host's MACs, addresses and groups from the frames that it sends. */
#include <linux/if_arp.h>
#include <net/addrconf.h>
#include <net/ndisc.h>

#include "core/mcast.h"
#include "eth/gateway.h"
#include "wire/igmp.h"

#define LEAVE_TIME	(2 * HZ)
#define DAD_TIME	(10 * HZ)

/* @mac says that it has @ip. It is usually the frame's @source, but need not be. */
static int claim(struct ipoib_segment *seg, struct ipoib_station *source, const u8 *mac,
		 const struct in6_addr *ip, enum ipoib_evidence evidence, enum ipoib_role role)
{
	struct ipoib_station *owner = source;
	u8 aligned[ETH_ALEN] __aligned(2);
	bool arrived;

	if (!ipoib_ip_is_host(ip))
		return 0;
	if (!ipoib_binding_allows(seg, ip, mac) ||
	    (!ipoib_setting(seg->eth, learning) &&
	     !(source && ipoib_binding_allows(seg, ip, source->mac)))) {
		ipoib_count(seg->port, binding_conflicts);
		return -EPERM;
	}

	/* Naming another MAC does not bring that one here from behind a peer. */
	memcpy(aligned, mac, ETH_ALEN);
	if (is_valid_ether_addr(aligned) && !(source && ether_addr_equal(aligned, source->mac))) {
		owner = ipoib_station_find(seg, aligned) ?:
			ipoib_station_local(seg, aligned, &arrived);
		if (IS_ERR_OR_NULL(owner) || !ipoib_station_is_local(owner))
			owner = source;
	}

	if (owner)
		ipoib_binding_learn(seg, ip, owner, evidence, role);
	else
		ipoib_count(seg->port, bindings_refused);
	return 0;
}

static bool is_for_agent(const struct ipoib_segment *seg, const struct sk_buff *skb)
{
	return ether_addr_equal(skb_eth_hdr(skb)->h_dest, seg->eth->agent_mac);
}

/* A reply is announced only if we asked for it: it may be a proxy's, for one asker alone. */
static int snoop_arp(struct ipoib_segment *seg, const struct sk_buff *skb,
		     struct ipoib_station *source)
{
	struct ipoib_arp arp;
	struct in6_addr ip;
	bool quiet;

	if (ipoib_arp_parse_eth(&arp, skb->data + ETH_HLEN, skb->len - ETH_HLEN))
		return -EINVAL;

	quiet = is_for_agent(seg, skb) ||
		(arp.op == ARPOP_REQUEST && !is_multicast_ether_addr(skb->data));
	ipv6_addr_set_v4mapped(arp.sender_ip, &ip);
	return claim(seg, source, arp.sender_mac, &ip,
		     quiet ? IPOIB_SAW_QUIET_CLAIM : IPOIB_SAW_CLAIM, IPOIB_ROLE_UNKNOWN);
}

static int snoop_nd(struct ipoib_segment *seg, const struct sk_buff *skb,
		    const struct ipoib_packet *pkt, struct ipoib_station *source)
{
	const u8 *mac = skb_eth_hdr(skb)->h_source;
	struct in6_addr group;
	struct ipoib_nd nd;

	if (ipoib_nd_parse(&nd, skb->data + ETH_HLEN, pkt->len, ETH_ALEN))
		return -EINVAL;

	if (nd.type == NDISC_NEIGHBOUR_ADVERTISEMENT)
		return claim(seg, source, nd.target_addr ?: mac, &nd.target,
			     is_for_agent(seg, skb) ? IPOIB_SAW_QUIET_CLAIM : IPOIB_SAW_CLAIM,
			     nd.router ? IPOIB_ROLE_ROUTER : IPOIB_ROLE_HOST);

	/* To detect a duplicate, it must hear anybody else who tries the same address. */
	if (nd.type == NDISC_NEIGHBOUR_SOLICITATION && ipv6_addr_any(&pkt->src)) {
		addrconf_addr_solict_mult(&nd.target, &group);
		ipoib_group_listen(seg->link, &group, DAD_TIME);
	}
	return claim(seg, source, nd.source_addr ?: mac, &pkt->src,
		     nd.router ? IPOIB_SAW_CLAIM : IPOIB_SAW_QUIET_CLAIM,
		     nd.router ? IPOIB_ROLE_ROUTER : IPOIB_ROLE_UNKNOWN);
}

static void snoop_report(void *ctx, const struct in6_addr *group, bool join)
{
	struct ipoib_segment *seg = ctx;

	if (!ipoib_ip_is_group(group))
		return;
	if (join)
		ipoib_group_listen(seg->link, group, IPOIB_LISTEN_TIME);
	else if (ipoib_group_doubt(seg->link, group, LEAVE_TIME))
		ipoib_agent_query(seg, NULL, group);
}

/* A router forwards the whole Internet's sources, but none with its TTL untouched. */
static void snoop_data(struct ipoib_segment *seg, const struct ipoib_packet *pkt,
		       struct ipoib_station *source, struct ipoib_station *owner)
{
	if (!source) {
		if (pkt->first_hop && ipoib_ip_is_host(&pkt->src) &&
		    ipoib_setting(seg->eth, learning))
			ipoib_count(seg->port, bindings_refused);
	} else if (pkt->first_hop) {
		ipoib_binding_learn(seg, &pkt->src, source, IPOIB_SAW_DATA, IPOIB_ROLE_UNKNOWN);
	} else if (owner && !ipoib_station_is_local(owner) &&
		   ipoib_agent_may_ask(seg, &pkt->src, 10 * HZ)) {
		ipoib_agent_ask(seg, source->mac, &pkt->src);
	}
}

/*
 * All but plain data must be linear, with its checksum done. Returns -EINVAL for
 * a malformed frame, -EPERM for a false claim, and -ELOOP for one of our own.
 */
int ipoib_snoop(struct ipoib_segment *seg, struct sk_buff *skb, const struct ipoib_packet *pkt)
{
	const u8 *mac = skb_eth_hdr(skb)->h_source;
	struct ipoib_station *source, *owner = NULL;
	bool arrived = false;

	if (likely(pkt->class == IPOIB_CLASS_DATA)) {
		struct ipoib_binding *binding = ipoib_binding_find(seg, &pkt->src);

		owner = binding ? rcu_dereference(binding->owner) : NULL;
		if (likely(owner && ipoib_station_is_local(owner) &&
			   ether_addr_equal(owner->mac, mac))) {
			ipoib_touch(&binding->seen);
			ipoib_touch(&owner->seen);
			return 0;
		}
	}

	if (!is_valid_ether_addr(mac))
		return -EINVAL;
	if (ether_addr_equal(mac, seg->eth->agent_mac))
		return -ELOOP;

	/* A MAC that came here would bring its learnt addresses along. */
	source = ipoib_setting(seg->eth, learning) ? NULL : ipoib_station_find(seg, mac);
	if (source && !ipoib_station_is_local(source) && !READ_ONCE(source->derived) &&
	    !READ_ONCE(source->pins))
		return -EPERM;

	source = ipoib_station_local(seg, mac, &arrived);
	if (IS_ERR(source))
		return PTR_ERR(source);
	if (arrived)
		ipoib_migrate_arrived(seg, source);

	switch (pkt->class) {
	case IPOIB_CLASS_ARP:
		return snoop_arp(seg, skb, source);
	case IPOIB_CLASS_ND:
		return snoop_nd(seg, skb, pkt, source);
	case IPOIB_CLASS_REPORT:
		if (pkt->proto == htons(ETH_P_IP))
			return ipoib_igmp_parse(skb->data + ETH_HLEN, pkt->len, snoop_report, seg);
		return ipoib_mld_parse(skb->data + ETH_HLEN, pkt->len, snoop_report, seg);
	case IPOIB_CLASS_OTHER:
		return 0;
	default:
		snoop_data(seg, pkt, source, owner);
		return 0;
	}
}
