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

#define IPOIB_MAX_MTU		65520
#define IPOIB_SERVICE_ID	0x1000000000000000ULL

#endif
