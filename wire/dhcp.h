/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _IPOIB_DHCP_H
#define _IPOIB_DHCP_H

#include "wire/wire.h"

/* A rewrite grows a packet by no more than this. */
#define IPOIB_DHCP_GROWTH	32

#define IPOIB_DHCP_SLOTS	128	/* in each direction */
#define IPOIB_DHCP_PER_SENDER	32
#define IPOIB_DHCP_LIFETIME	60	/* seconds */

/* What a request looked like on its Ethernet side. */
struct ipoib_dhcp_request {
	__be32 xid;
	u32 id_hash;			/* of the identifier that the server saw, or 0 */
	u32 seen;			/* seconds */
	u32 serial;
	u8 sender[ETH_ALEN];
	u8 chaddr[ETH_ALEN];
	u8 used:1,
	   our_id:1,			/* on the wire, it has the identifier that we make */
	   broadcast:1,
	   has_address:1,
	   relayed:1;
};

/* The requests seen lately, so that replies can be put back into their form. */
struct ipoib_dhcp_table {
	struct ipoib_dhcp_request sent[IPOIB_DHCP_SLOTS];
	struct ipoib_dhcp_request received[IPOIB_DHCP_SLOTS];
	u32 serial;
};

struct ipoib_dhcp_msg {
	/* In: an unfragmented IPv4 packet for UDP port 67 or 68, checksum done. */
	const void *pkt;
	size_t len;
	u32 now;			/* seconds */
	/* In: the frame's source; from the wire, the best guess at it. */
	const u8 *sender_mac;
	bool sender_is_true;		/* from the wire: it came in a trailer */

	/* Out, to the wire: only a broadcast can reach the client. */
	bool broadcast;
	/* Out, to the wire: the address that the sender is about to take, or 0. */
	__be32 lease;
	/* Out, from the wire: a reply for this client alone, or all zeros. */
	u8 client_mac[ETH_ALEN];
};

/*
 * Both write the packet to @out, changed or not, without any bytes that follow
 * it, and return its length, -EINVAL or -EMSGSIZE. The caller serializes use
 * of @table, which starts as all zeros.
 */
int ipoib_dhcp_to_wire(struct ipoib_dhcp_table *table, struct ipoib_dhcp_msg *msg,
		       void *out, size_t room);
int ipoib_dhcp_from_wire(struct ipoib_dhcp_table *table, struct ipoib_dhcp_msg *msg,
			 void *out, size_t room);

#endif
