/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _IPOIB_NDISC_H
#define _IPOIB_NDISC_H

#include "wire/wire.h"

/* A rewrite grows a packet by no more than this. */
#define IPOIB_ND_GROWTH		32

/* RS, RA, NS, NA or Redirect. The addresses point into the parsed packet. */
struct ipoib_nd {
	const u8 *pkt;
	size_t len;			/* by the IPv6 header */
	size_t icmp_offset;
	size_t options_offset;
	size_t addr_len;		/* ETH_ALEN or IPOIB_HWADDR_LEN */
	u8 type;
	bool router;			/* an RA, or an NA that says so */
	struct in6_addr target;		/* NS, NA and Redirect */
	const u8 *source_addr;		/* the first such option, or NULL */
	const u8 *target_addr;
};

/*
 * @pkt starts at the IPv6 header and may have bytes after its payload.
 * Returns 0, or -EINVAL for what a host must discard: a bad length, option,
 * hop limit, code or checksum, a fragment, a multicast or IPv4-mapped source or
 * target, the target ::, or a source address option from ::.
 */
int ipoib_nd_parse(struct ipoib_nd *nd, const void *pkt, size_t len, size_t addr_len);

/*
 * Writes the packet in the other form, with these addresses in its address
 * options. An option is left out if its address is NULL or it is a repeat.
 * Returns the length, or -EMSGSIZE.
 */
int ipoib_nd_rewrite(void *out, size_t room, const struct ipoib_nd *nd,
		     const void *source_addr, const void *target_addr);

#endif
