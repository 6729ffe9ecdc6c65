/* SPDX-License-Identifier: GPL-2.0 */
/*
 * As much of the kernel as the rewriters use, for a program. The build includes
 * this first and puts empty files in place of the kernel's private headers.
 */
#ifndef _FUZZ_KERNEL_H
#define _FUZZ_KERNEL_H

#include <arpa/inet.h>
#include <assert.h>
#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <linux/icmpv6.h>
#include <linux/if_ether.h>
#include <linux/igmp.h>
#include <linux/ip.h>
#include <linux/ipv6.h>

#define u8			uint8_t
#define u16			uint16_t
#define u32			uint32_t
#define u64			uint64_t
#define s32			int32_t
#define U16_MAX			UINT16_MAX

#define ARRAY_SIZE(array)	(sizeof(array) / sizeof(*(array)))
#define ALIGN(x, unit)		align_up(x, unit)
#define min(a, b)		min_size(a, b)
#define max(a, b)		max_size(a, b)
#define min_t(type, a, b)	((type)min_size(a, b))
#define max_t(type, a, b)	((type)max_size(a, b))
#define clamp_t(type, x, lo, hi) min_t(type, max_size(x, lo), hi)

static inline size_t min_size(size_t a, size_t b)
{
	return a < b ? a : b;
}

static inline size_t max_size(size_t a, size_t b)
{
	return a > b ? a : b;
}

static inline size_t align_up(size_t x, size_t unit)
{
	return (x + unit - 1) / unit * unit;
}

static inline const void *memchr_inv(const void *start, int value, size_t len)
{
	for (const u8 *at = start; len; at++, len--)
		if (*at != value)
			return at;
	return NULL;
}

/* Any hash will do. */
static inline u32 jhash(const void *key, u32 len, u32 hash)
{
	for (const u8 *at = key; len; len--)
		hash = hash * 31 + *at++;
	return hash;
}

/* KUnit and memory */

struct kunit;

#define KUNIT_ASSERT_TRUE(test, condition)	((void)(test), assert(condition))
#define kmalloc(size, flags)			((void)(flags), malloc(size))
#define kcalloc(count, size, flags)		((void)(flags), calloc(count, size))
#define kfree					free
#define GFP_KERNEL				0

/* Checksums */

#define CSUM_MANGLED_0		0xffff

static inline __wsum csum_add(__wsum a, __wsum b)
{
	return a + b + (a + b < a);
}

static inline __wsum csum_sub(__wsum a, __wsum b)
{
	return csum_add(a, ~b);
}

static inline __sum16 csum_fold(__wsum sum)
{
	sum = (sum >> 16) + (u16)sum;
	return ~(sum + (sum >> 16));
}

static inline __wsum csum_partial(const void *data, size_t len, __wsum sum)
{
	u32 word;

	for (; len >= sizeof(word); data += sizeof(word), len -= sizeof(word)) {
		memcpy(&word, data, sizeof(word));
		sum = csum_add(sum, word);
	}
	word = 0;
	memcpy(&word, data, len);
	return csum_add(sum, word);
}

static inline __sum16 ip_compute_csum(const void *data, size_t len)
{
	return csum_fold(csum_partial(data, len, 0));
}

static inline __wsum csum_tcpudp_nofold(__be32 source, __be32 dest, u32 len, u8 protocol,
					__wsum sum)
{
	return csum_add(csum_add(source, dest), csum_add(htonl(len + protocol), sum));
}

static inline __sum16 csum_ipv6_magic(const struct in6_addr *source, const struct in6_addr *dest,
				      u32 len, u8 protocol, __wsum sum)
{
	sum = csum_partial(source, sizeof(*source), csum_partial(dest, sizeof(*dest), sum));
	return csum_fold(csum_add(sum, htonl(len + protocol)));
}

static inline void csum_replace_by_diff(__sum16 *check, __wsum diff)
{
	*check = csum_fold(csum_add(diff, ~(__wsum)*check));
}

static inline void csum_replace2(__sum16 *check, __be16 from, __be16 to)
{
	csum_replace_by_diff(check, csum_sub(to, from));
}

/* Ethernet. The kernel reads MACs in 16-bit words, so UBSan is shown the same. */

#define GSO_BY_FRAGS		0xffff
#define eth_zero_addr(mac)	memset(mac, 0, ETH_ALEN)
#define eth_broadcast_addr(mac)	memset(mac, 0xff, ETH_ALEN)

static inline bool is_valid_ether_addr(const u8 *mac)
{
	const u16 *words = (const void *)mac;

	return (words[0] | words[1] | words[2]) && !(mac[0] & 1);
}

static inline bool ether_addr_equal(const u8 *mac1, const u8 *mac2)
{
	const u16 *a = (const void *)mac1, *b = (const void *)mac2;

	return a[0] == b[0] && a[1] == b[1] && a[2] == b[2];
}

/* IPv4 */

#define IP_DF			0x4000
#define IP_OFFSET		0x1fff
#define ip_is_fragment(hdr)	(ntohs((hdr)->frag_off) & 0x3fff)
#define ipv4_is_loopback(ip)	(ntohl(ip) >> 24 == 127)
#define ipv4_is_multicast(ip)	(ntohl(ip) >> 28 == 0xe)
#define ipv4_is_lbcast(ip)	((ip) == INADDR_BROADCAST)

static inline void ip_eth_mc_map(__be32 group, u8 *mac)
{
	u32 ip = ntohl(group);
	const u8 mapped[] = { 0x01, 0x00, 0x5e, (ip >> 16) & 0x7f, ip >> 8, ip };

	memcpy(mac, mapped, ETH_ALEN);
}

/* IPv6 */

#define NEXTHDR_HOP		IPPROTO_HOPOPTS
#define NEXTHDR_ROUTING		IPPROTO_ROUTING
#define NEXTHDR_FRAGMENT	IPPROTO_FRAGMENT
#define NEXTHDR_DEST		IPPROTO_DSTOPTS
#define IP6_OFFSET		0xfff8
#define ipv6_optlen(ext)	(8 + 8 * (ext)->hdrlen)
#define ipv6_addr_any		IN6_IS_ADDR_UNSPECIFIED
#define ipv6_addr_loopback	IN6_IS_ADDR_LOOPBACK
#define ipv6_addr_is_multicast	IN6_IS_ADDR_MULTICAST
#define ipv6_addr_v4mapped	IN6_IS_ADDR_V4MAPPED

struct frag_hdr {
	u8 nexthdr;
	u8 reserved;
	__be16 frag_off;
	__be32 id;
};

static inline void ipv6_addr_set(struct in6_addr *ip, __be32 a, __be32 b, __be32 c, __be32 d)
{
	*ip = (struct in6_addr) { .s6_addr32 = { a, b, c, d } };
}

static inline void ipv6_addr_set_v4mapped(__be32 ip4, struct in6_addr *ip)
{
	ipv6_addr_set(ip, 0, 0, htonl(0xffff), ip4);
}

static inline void ipv6_eth_mc_map(const struct in6_addr *group, u8 *mac)
{
	memset(mac, 0x33, 2);
	memcpy(mac + 2, group->s6_addr + 12, 4);
}

static inline void addrconf_addr_solict_mult(const struct in6_addr *ip, struct in6_addr *group)
{
	ipv6_addr_set(group, htonl(0xff020000), 0, htonl(1), ip->s6_addr32[3]);
	group->s6_addr[12] = 0xff;
}

static inline void addrconf_addr_eui48(u8 *eui, const u8 *mac)
{
	const u8 id[] = { mac[0] ^ 2, mac[1], mac[2], 0xff, 0xfe, mac[3], mac[4], mac[5] };

	memcpy(eui, id, sizeof(id));
}

/* Neighbour discovery and MLD */

enum {
	ND_OPT_SOURCE_LL_ADDR = 1,
	ND_OPT_TARGET_LL_ADDR,
	NDISC_ROUTER_SOLICITATION = 133,
	NDISC_ROUTER_ADVERTISEMENT,
	NDISC_NEIGHBOUR_SOLICITATION,
	NDISC_NEIGHBOUR_ADVERTISEMENT,
	NDISC_REDIRECT,
};

struct nd_opt_hdr {
	u8 nd_opt_type;
	u8 nd_opt_len;
};

/* Only the sizes of these are used. */
struct rs_msg { u8 bytes[8]; };
struct ra_msg { u8 bytes[16]; };
struct nd_msg { u8 bytes[24]; };
struct rd_msg { u8 bytes[40]; };

struct mld2_query {
	u8 mld2q_type;
	u8 code;
	__sum16 check;
	__be16 mld2q_mrc;
	__be16 reserved;
	struct in6_addr mld2q_mca;
	u8 mld2q_qrv;
	u8 mld2q_qqic;
	__be16 sources;
};

#endif
