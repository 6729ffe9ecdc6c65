/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _IPOIB_OFFLOAD_H
#define _IPOIB_OFFLOAD_H

#include "wire/ext.h"

/* From the first IP header to the payload. With the longest link headers, that makes 256. */
#define IPOIB_OFFLOAD_HEADERS	224

/* The most datagrams that Linux lets one send have. */
#define IPOIB_UDP_SEGMENTS	128

/* What a packet's own headers say. Offsets count from its first IP header. */
struct ipoib_offload {
	u8 protocol;			/* TCP or UDP */
	bool v6;			/* the IP header just before that */
	u16 transport;
	u16 headers;			/* where the payload starts */

	/* Only with a @tunnel, which is the protocol after the first IP header. */
	u8 tunnel;
	bool summed;			/* the tunnel's header has a checksum */
	bool bridged;			/* it is followed by an Ethernet header */
	u16 outer_transport;
	u16 inner_ip;
};

/* A packet whose first @avail bytes can be read. On the wire it follows @hlen bytes. */
struct ipoib_offload_packet {
	__be16 proto;
	const void *ip;
	size_t hlen;
	size_t avail;
	size_t len;
};

bool ipoib_offload_read(struct ipoib_offload *offload, const struct ipoib_ext_frame *frame,
			const struct ipoib_offload_packet *pkt);

#endif
