// SPDX-License-Identifier: GPL-2.0
/*
 * Neighbour discovery (RFC 4861). Its address options are 8 bytes long on
 * Ethernet and 24 on IPoIB (RFC 4391), and the address ends the option in both.
 */

#include <net/ndisc.h>

#include "wire/inet.h"
#include "wire/ndisc.h"

#define ND_OPTION_UNIT	8
#define ND_HOP_LIMIT	255

/* The length of a message without its options, or 0 if it is not ND. */
static size_t nd_fixed_len(u8 type)
{
	switch (type) {
	case NDISC_ROUTER_SOLICITATION:
		return sizeof(struct rs_msg);
	case NDISC_ROUTER_ADVERTISEMENT:
		return sizeof(struct ra_msg);
	case NDISC_NEIGHBOUR_SOLICITATION:
	case NDISC_NEIGHBOUR_ADVERTISEMENT:
		return sizeof(struct nd_msg);
	case NDISC_REDIRECT:
		return sizeof(struct rd_msg);
	default:
		return 0;
	}
}

static size_t nd_addr_option_len(size_t addr_len)
{
	return ALIGN(sizeof(struct nd_opt_hdr) + addr_len, ND_OPTION_UNIT);
}

/* The length of the option at @offset, or 0 if it is empty or cut short. */
static size_t nd_option_len(const struct ipoib_nd *nd, size_t offset)
{
	const struct nd_opt_hdr *opt = (const void *)nd->pkt + offset;
	size_t len;

	if (nd->len - offset < sizeof(*opt))
		return 0;

	len = opt->nd_opt_len * ND_OPTION_UNIT;
	return len <= nd->len - offset ? len : 0;
}

static int nd_parse_options(struct ipoib_nd *nd)
{
	size_t offset, len;
	const u8 **addr;

	for (offset = nd->options_offset; offset < nd->len; offset += len) {
		len = nd_option_len(nd, offset);
		if (!len)
			return -EINVAL;

		if (nd->pkt[offset] == ND_OPT_SOURCE_LL_ADDR)
			addr = &nd->source_addr;
		else if (nd->pkt[offset] == ND_OPT_TARGET_LL_ADDR)
			addr = &nd->target_addr;
		else
			continue;

		if (len != nd_addr_option_len(nd->addr_len))
			return -EINVAL;
		if (!*addr)
			*addr = nd->pkt + offset + len - nd->addr_len;
	}
	return 0;
}

/* The tables keep IPv4 addresses in mapped form, so ND must not name one. */
static bool nd_may_name(const struct in6_addr *ip)
{
	return !ipv6_addr_is_multicast(ip) && !ipv6_addr_v4mapped(ip);
}

int ipoib_nd_parse(struct ipoib_nd *nd, const void *pkt, size_t len, size_t addr_len)
{
	struct ipoib_inet6 ip;
	struct icmp6hdr icmp;
	size_t fixed_len;

	if (!ipoib_inet6_parse(&ip, pkt, len) || ip.fragment || ip.protocol != IPPROTO_ICMPV6 ||
	    ip.hdr.hop_limit != ND_HOP_LIMIT || !nd_may_name(&ip.hdr.saddr) ||
	    ip.len - ip.offset < sizeof(icmp))
		return -EINVAL;

	memcpy(&icmp, pkt + ip.offset, sizeof(icmp));
	fixed_len = nd_fixed_len(icmp.icmp6_type);
	if (!fixed_len || ip.len - ip.offset < fixed_len || icmp.icmp6_code ||
	    ipoib_icmp6_csum(&ip.hdr, pkt + ip.offset, ip.len - ip.offset))
		return -EINVAL;

	*nd = (struct ipoib_nd) {
		.pkt = pkt,
		.len = ip.len,
		.icmp_offset = ip.offset,
		.options_offset = ip.offset + fixed_len,
		.addr_len = addr_len,
		.type = icmp.icmp6_type,
		.router = icmp.icmp6_type == NDISC_ROUTER_ADVERTISEMENT ||
			  (icmp.icmp6_type == NDISC_NEIGHBOUR_ADVERTISEMENT && icmp.icmp6_router),
	};

	if (nd->type != NDISC_ROUTER_SOLICITATION && nd->type != NDISC_ROUTER_ADVERTISEMENT) {
		memcpy(&nd->target, pkt + ip.offset + sizeof(icmp), sizeof(nd->target));
		if (!nd_may_name(&nd->target) || ipv6_addr_any(&nd->target))
			return -EINVAL;
	}

	if (nd_parse_options(nd))
		return -EINVAL;

	/* A sender without an IP address has nothing to bind its own to. */
	return nd->source_addr && ipv6_addr_any(&ip.hdr.saddr) ? -EINVAL : 0;
}

static void nd_write_addr_option(u8 *out, u8 type, const void *addr, size_t addr_len)
{
	size_t len = nd_addr_option_len(addr_len);

	memset(out, 0, len);
	out[0] = type;
	out[1] = len / ND_OPTION_UNIT;
	memcpy(out + len - addr_len, addr, addr_len);
}

static void nd_seal(void *pkt, size_t icmp_offset, size_t len)
{
	__sum16 *check = pkt + icmp_offset + offsetof(struct icmp6hdr, icmp6_cksum);
	struct ipv6hdr hdr;

	memcpy(&hdr, pkt, sizeof(hdr));
	hdr.payload_len = htons(len - sizeof(hdr));
	memcpy(pkt, &hdr, sizeof(hdr));

	*check = 0;
	*check = ipoib_icmp6_csum(&hdr, pkt + icmp_offset, len - icmp_offset);
}

int ipoib_nd_rewrite(void *out, size_t room, const struct ipoib_nd *nd,
		     const void *source_addr, const void *target_addr)
{
	size_t addr_len = nd->addr_len == ETH_ALEN ? IPOIB_HWADDR_LEN : ETH_ALEN;
	size_t used = nd->options_offset;
	size_t offset, len;
	const void **addr;

	room = min_t(size_t, room, sizeof(struct ipv6hdr) + U16_MAX);
	if (room < used)
		return -EMSGSIZE;
	memcpy(out, nd->pkt, used);

	for (offset = nd->options_offset; (len = nd_option_len(nd, offset)); offset += len) {
		u8 type = nd->pkt[offset];

		if (type != ND_OPT_SOURCE_LL_ADDR && type != ND_OPT_TARGET_LL_ADDR) {
			if (room - used < len)
				return -EMSGSIZE;
			memcpy(out + used, nd->pkt + offset, len);
			used += len;
			continue;
		}

		addr = type == ND_OPT_SOURCE_LL_ADDR ? &source_addr : &target_addr;
		if (!*addr)
			continue;
		if (room - used < nd_addr_option_len(addr_len))
			return -EMSGSIZE;
		nd_write_addr_option(out + used, type, *addr, addr_len);
		used += nd_addr_option_len(addr_len);
		*addr = NULL;
	}

	nd_seal(out, nd->icmp_offset, used);
	return used;
}
