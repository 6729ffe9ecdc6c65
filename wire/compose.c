// SPDX-License-Identifier: GPL-2.0
/*
 * The packets that the driver writes itself. Headers are built on the stack and
 * copied into place, since a frame may be only 2-byte aligned.
 */

#include <linux/etherdevice.h>
#include <linux/icmp.h>
#include <linux/if_arp.h>
#include <linux/igmp.h>
#include <net/addrconf.h>
#include <net/if_inet6.h>
#include <net/mld.h>
#include <net/ndisc.h>

#include "ipoib_arp.h"
#include "wire/compose.h"
#include "wire/inet.h"

#define QUERY_ROBUSTNESS	2
#define QUERY_INTERVAL		125	/* seconds */
/* Larger response codes are floating-point numbers. */
#define IGMP_MAX_DELAY		127	/* tenths of a second */
#define MLD_MAX_DELAY		32767	/* milliseconds */

#define ND_HOP_LIMIT		255
#define ERROR_HOP_LIMIT		64
#define ICMP_ERROR_MAX		576

/* IGMP, ICMP and ICMPv6 all keep their checksum here. */
#define CHECKSUM_OFFSET		2

/* An NS or an NA with one address option. */
struct neighbour_msg {
	struct icmp6hdr icmp;
	struct in6_addr target;
	struct nd_opt_hdr option;
	u8 mac[ETH_ALEN];
};

struct router_advert {
	u8 type;
	u8 interval;
	__sum16 check;
	__be16 query_interval;
	__be16 robustness;
};

struct message {
	const void *head;
	size_t head_len;
	const void *quote;
	size_t quote_len;
	u8 hop_limit;
	bool router_alert;
};

static const u8 router_alert4[] = { IPOPT_RA, 4, 0, 0 };
static const u8 router_alert6[] = {
	IPPROTO_ICMPV6, 0, IPV6_TLV_ROUTERALERT, 2, 0, 0, IPV6_TLV_PADN, 0
};

static const struct in6_addr all_nodes = { .s6_addr = { 0xff, 0x02, [15] = 0x01 } };
static const struct in6_addr all_snoopers = { .s6_addr = { 0xff, 0x02, [15] = 0x6a } };
static const struct in6_addr last_link_local = {
	.s6_addr = { 0xfe, 0x80, [8] = 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff }
};

/* Leaves a broadcast destination if @macs names none. */
static void *put_ethernet(struct ethhdr *eth, const struct ipoib_macs *macs, u16 type)
{
	if (macs->dest)
		memcpy(eth->h_dest, macs->dest, ETH_ALEN);
	else
		eth_broadcast_addr(eth->h_dest);
	memcpy(eth->h_source, macs->source, ETH_ALEN);
	eth->h_proto = htons(type);
	return eth + 1;
}

static size_t put_message(void *out, const struct message *msg)
{
	memcpy(out, msg->head, msg->head_len);
	if (msg->quote)
		memcpy(out + msg->head_len, msg->quote, msg->quote_len);
	return msg->head_len + msg->quote_len;
}

static size_t compose_ipv4(void *out, const struct ipoib_macs *macs, __be32 source, __be32 dest,
			   u8 protocol, const struct message *msg)
{
	size_t offset = sizeof(struct iphdr) + (msg->router_alert ? sizeof(router_alert4) : 0);
	void *pkt = put_ethernet(out, macs, ETH_P_IP);
	size_t len = put_message(pkt + offset, msg);
	struct iphdr hdr = {
		.version = 4,
		.ihl = offset / 4,
		.tos = IPTOS_PREC_INTERNETCONTROL,
		.tot_len = htons(offset + len),
		.frag_off = htons(IP_DF),
		.ttl = msg->hop_limit,
		.protocol = protocol,
	};

	if (!macs->dest && ipv4_is_multicast(dest))
		ip_eth_mc_map(dest, out);

	hdr.saddr = source;
	hdr.daddr = dest;
	memcpy(pkt, &hdr, sizeof(hdr));
	if (msg->router_alert)
		memcpy(pkt + sizeof(hdr), router_alert4, sizeof(router_alert4));

	*(__sum16 *)(pkt + offsetof(struct iphdr, check)) = ip_compute_csum(pkt, offset);
	*(__sum16 *)(pkt + offset + CHECKSUM_OFFSET) = ip_compute_csum(pkt + offset, len);
	return ETH_HLEN + offset + len;
}

static size_t compose_icmp6(void *out, const struct ipoib_macs *macs,
			    const struct in6_addr *source, const struct in6_addr *dest,
			    const struct message *msg)
{
	size_t offset = sizeof(struct ipv6hdr) + (msg->router_alert ? sizeof(router_alert6) : 0);
	void *pkt = put_ethernet(out, macs, ETH_P_IPV6);
	size_t len = put_message(pkt + offset, msg);
	struct ipv6hdr hdr = {
		.version = 6,
		.payload_len = htons(offset + len - sizeof(hdr)),
		.nexthdr = msg->router_alert ? NEXTHDR_HOP : IPPROTO_ICMPV6,
		.hop_limit = msg->hop_limit,
	};

	if (!macs->dest && ipv6_addr_is_multicast(dest))
		ipv6_eth_mc_map(dest, out);

	hdr.saddr = *source;
	hdr.daddr = *dest;
	memcpy(pkt, &hdr, sizeof(hdr));
	if (msg->router_alert)
		memcpy(pkt + sizeof(hdr), router_alert6, sizeof(router_alert6));

	*(__sum16 *)(pkt + offset + CHECKSUM_OFFSET) = ipoib_icmp6_csum(&hdr, pkt + offset, len);
	return ETH_HLEN + offset + len;
}

static size_t compose_arp(void *out, const struct ipoib_macs *macs, const u8 *sender_mac,
			  __be32 sender_ip, __be32 target_ip)
{
	struct ipoib_arp arp = {
		.op = ARPOP_REQUEST,
		.sender_ip = sender_ip,
		.target_ip = target_ip,
	};

	memcpy(arp.sender_mac, sender_mac, ETH_ALEN);
	ipoib_arp_write_eth(put_ethernet(out, macs, ETH_P_ARP), &arp);
	return ETH_HLEN + IPOIB_ARP_ETH_LEN;
}

void ipoib_compose_link_local(struct in6_addr *ip, const u8 *mac)
{
	ipv6_addr_set(ip, htonl(0xfe800000), 0, 0, 0);
	addrconf_addr_eui48(ip->s6_addr + 8, mac);
}

size_t ipoib_compose_solicit(void *out, const struct ipoib_macs *macs,
			     const struct ipoib_asker *asker, const struct in6_addr *target)
{
	struct neighbour_msg ns = {
		.icmp.icmp6_type = NDISC_NEIGHBOUR_SOLICITATION,
		.target = *target,
		.option = { ND_OPT_SOURCE_LL_ADDR, 1 },
	};
	struct message msg = { .head = &ns, .head_len = sizeof(ns), .hop_limit = ND_HOP_LIMIT };
	const u8 *mac = asker ? asker->mac : macs->source;
	struct in6_addr source, dest = *target;

	if (ipv6_addr_v4mapped(target))
		return compose_arp(out, macs, mac,
				   asker ? asker->ip.s6_addr32[3] : htonl(IPOIB_NOBODY_V4),
				   target->s6_addr32[3]);

	if (asker)
		source = asker->ip;
	else
		ipoib_compose_link_local(&source, mac);

	/* Some stacks, iPXE for one, drop a packet for a group that has a unicast MAC. */
	if (!macs->dest)
		addrconf_addr_solict_mult(target, &dest);

	memcpy(ns.mac, mac, ETH_ALEN);
	return compose_icmp6(out, macs, &source, &dest, &msg);
}

size_t ipoib_compose_advert(void *out, const struct ipoib_macs *macs,
			    const struct in6_addr *ip, const u8 *mac, bool router)
{
	struct neighbour_msg na = {
		.icmp.icmp6_type = NDISC_NEIGHBOUR_ADVERTISEMENT,
		.target = *ip,
		.option = { ND_OPT_TARGET_LL_ADDR, 1 },
	};
	struct message msg = { .head = &na, .head_len = sizeof(na), .hop_limit = ND_HOP_LIMIT };

	if (ipv6_addr_v4mapped(ip))
		return compose_arp(out, macs, mac, ip->s6_addr32[3], ip->s6_addr32[3]);

	na.icmp.icmp6_router = router;
	na.icmp.icmp6_override = 1;
	memcpy(na.mac, mac, ETH_ALEN);
	return compose_icmp6(out, macs, ip, &all_nodes, &msg);
}

/* Every message about groups stays on the link and carries a router alert. */
static struct message group_message(const void *head, size_t len)
{
	return (struct message) {
		.head = head,
		.head_len = len,
		.hop_limit = 1,
		.router_alert = true,
	};
}

static size_t compose_igmp_query(void *out, const struct ipoib_macs *macs, __be32 group,
				 unsigned int max_delay_ms)
{
	struct igmpv3_query query = {
		.type = IGMP_HOST_MEMBERSHIP_QUERY,
		.code = clamp_t(unsigned int, max_delay_ms / 100, 1, IGMP_MAX_DELAY),
		.group = group,
		.qrv = QUERY_ROBUSTNESS,
		.qqic = QUERY_INTERVAL,
	};
	struct message msg = group_message(&query, sizeof(query));

	return compose_ipv4(out, macs, 0, group ?: IGMP_ALL_HOSTS, IPPROTO_IGMP, &msg);
}

static size_t compose_mld_query(void *out, const struct ipoib_macs *macs,
				const struct in6_addr *group, unsigned int max_delay_ms)
{
	u16 delay = clamp_t(unsigned int, max_delay_ms, 1, MLD_MAX_DELAY);
	struct mld2_query query = {
		.mld2q_mca = *group,
		.mld2q_qrv = QUERY_ROBUSTNESS,
		.mld2q_qqic = QUERY_INTERVAL,
	};
	struct message msg = group_message(&query, sizeof(query));

	query.mld2q_type = ICMPV6_MGM_QUERY;
	query.mld2q_mrc = htons(delay);
	return compose_icmp6(out, macs, &last_link_local,
			     ipv6_addr_any(group) ? &all_nodes : group, &msg);
}

size_t ipoib_compose_query(void *out, const struct ipoib_macs *macs,
			   const struct in6_addr *group, unsigned int max_delay_ms)
{
	if (ipv6_addr_v4mapped(group))
		return compose_igmp_query(out, macs, group->s6_addr32[3], max_delay_ms);
	return compose_mld_query(out, macs, group, max_delay_ms);
}

size_t ipoib_compose_mrd(void *out, const u8 *source_mac, bool ipv6)
{
	struct router_advert advert = {
		.type = ipv6 ? ICMPV6_MRDISC_ADV : IGMP_MRDISC_ADV,
		.interval = QUERY_INTERVAL,
		.query_interval = htons(QUERY_INTERVAL),
		.robustness = htons(QUERY_ROBUSTNESS),
	};
	struct message msg = group_message(&advert, sizeof(advert));
	struct ipoib_macs macs = { .source = source_mac };

	if (ipv6)
		return compose_icmp6(out, &macs, &last_link_local, &all_snoopers, &msg);
	return compose_ipv4(out, &macs, 0, htonl(INADDR_ALLSNOOPERS_GROUP), IPPROTO_IGMP, &msg);
}

static bool is_host4(__be32 ip)
{
	return ip && !ipv4_is_loopback(ip) && !ipv4_is_multicast(ip) && !ipv4_is_lbcast(ip);
}

static bool is_host6(const struct in6_addr *ip)
{
	return !ipv6_addr_any(ip) && !ipv6_addr_loopback(ip) && !ipv6_addr_is_multicast(ip);
}

static size_t compose_frag_needed(void *out, const struct ipoib_macs *macs,
				  const u8 *pkt, size_t len, unsigned int mtu)
{
	struct icmphdr icmp = { .type = ICMP_DEST_UNREACH, .code = ICMP_FRAG_NEEDED };
	struct message msg = {
		.head = &icmp,
		.head_len = sizeof(icmp),
		.quote = pkt,
		.quote_len = min(len, ICMP_ERROR_MAX - sizeof(struct iphdr) - sizeof(icmp)),
		.hop_limit = ERROR_HOP_LIMIT,
	};
	struct ipoib_inet4 ip;

	if (!ipoib_inet4_peek(&ip, pkt, len) || (ip.hdr.frag_off & htons(IP_OFFSET)) ||
	    !is_host4(ip.hdr.saddr) || !is_host4(ip.hdr.daddr))
		return 0;

	/* Echoes are the only ICMP messages that can be large and are not errors. */
	if (ip.hdr.protocol == IPPROTO_ICMP &&
	    (ip.offset == len || (pkt[ip.offset] != ICMP_ECHO && pkt[ip.offset] != ICMP_ECHOREPLY)))
		return 0;

	mtu = min_t(unsigned int, mtu, U16_MAX);
	icmp.un.frag.mtu = htons(mtu);
	return compose_ipv4(out, macs, ip.hdr.daddr, ip.hdr.saddr, IPPROTO_ICMP, &msg);
}

static size_t compose_packet_too_big(void *out, const struct ipoib_macs *macs,
				     const u8 *pkt, size_t len, unsigned int mtu)
{
	struct icmp6hdr icmp = { .icmp6_type = ICMPV6_PKT_TOOBIG, .icmp6_mtu = htonl(mtu) };
	struct message msg = {
		.head = &icmp,
		.head_len = sizeof(icmp),
		.quote = pkt,
		.quote_len = min(len, IPV6_MIN_MTU - sizeof(struct ipv6hdr) - sizeof(icmp)),
		.hop_limit = ERROR_HOP_LIMIT,
	};
	const struct in6_addr *source;
	struct ipoib_inet6 ip;

	if (!ipoib_inet6_peek(&ip, pkt, len))
		return 0;

	source = ipv6_addr_is_multicast(&ip.hdr.daddr) ? &ip.hdr.saddr : &ip.hdr.daddr;
	if (!is_host6(&ip.hdr.saddr) || !is_host6(source))
		return 0;

	if (ip.protocol == IPPROTO_ICMPV6 &&
	    (ip.offset == len || !(pkt[ip.offset] & ICMPV6_INFOMSG_MASK) ||
	     pkt[ip.offset] == NDISC_REDIRECT))
		return 0;

	return compose_icmp6(out, macs, source, &ip.hdr.saddr, &msg);
}

size_t ipoib_compose_too_big(void *out, const struct ipoib_macs *macs,
			     const void *pkt, size_t len, unsigned int mtu)
{
	/* Each declines the other's IP version. */
	return compose_frag_needed(out, macs, pkt, len, mtu) ?:
	       compose_packet_too_big(out, macs, pkt, len, mtu);
}
