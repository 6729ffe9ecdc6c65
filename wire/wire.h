/* SPDX-License-Identifier: GPL-2.0 */
/* The standard wire: RFC 4391 and RFC 4755, as Linux's ib_ipoib speaks them. */
#ifndef _IPOIB_WIRE_H
#define _IPOIB_WIRE_H

#include <linux/if_ether.h>
#include <linux/in6.h>
#include <linux/types.h>

struct ipoib_encap {
	__be16 type;
	__be16 reserved;
};

#define IPOIB_ENCAP_LEN		4

struct ipoib_hwaddr {
	u8 flags;
	u8 qpn[3];
	u8 gid[16];
};

#define IPOIB_HWADDR_LEN	20
#define IPOIB_HWADDR_RC		0x80

/* The second word of an MGID. */
#define IPOIB_SIGNATURE_IPV4	0x401b
#define IPOIB_SIGNATURE_IPV6	0x601b

#define IPOIB_MAX_MTU		65520
#define IPOIB_SERVICE_ID	0x1000000000000000ULL

/*
 * 192.0.0.8, which RFC 7600 sets aside for a sender that has no address. A question
 * from 0.0.0.0 would be a probe, and make a host that is trying the address give it up.
 */
#define IPOIB_NOBODY_V4 0xc0000008

static inline bool ipoib_is_dhcp_port(__be16 port)
{
	return port == htons(67) || port == htons(68);
}

#endif
