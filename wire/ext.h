/* SPDX-License-Identifier: GPL-2.0 */
/* What ipoib_eth nodes say only to each other. See Documentation/wire-format.md. */
#ifndef _IPOIB_EXT_H
#define _IPOIB_EXT_H

#include "wire/wire.h"

#define IPOIB_EXT_ETHERTYPE	0x88b6
#define IPOIB_EXT_MAGIC		0x49624574	/* "IbEt" */
#define IPOIB_EXT_VERSION	1

enum ipoib_ext_kind {
	IPOIB_EXT_PIECE = 1,
	IPOIB_EXT_FRAME,
	IPOIB_EXT_CLAIM,
	IPOIB_EXT_HANDOVER,
	IPOIB_EXT_ROUTERS,
};

/* Starts every message of our EtherType, after the encapsulation. */
struct ipoib_ext_hdr {
	u8 version;
	u8 kind;
};

/* Followed by part of a message, whose encapsulation is in the first piece. */
struct ipoib_ext_piece {
	struct ipoib_ext_hdr hdr;
	__be16 id;
	__be16 offset;
	__be16 total;
};

/* The longest message that may be split: a 9216-byte packet and its headers. */
#define IPOIB_SPLIT_MTU		9216
#define IPOIB_SPLIT_MAX		(IPOIB_SPLIT_MTU + 64)

#define IPOIB_FRAME_CSUM	0x01	/* the checksum is left undone */
#define IPOIB_FRAME_BY_IP	0x02	/* the destination MAC is to be restored */

#define IPOIB_GSO_NONE		0
#define IPOIB_GSO_TCPV4		1
#define IPOIB_GSO_TCPV6		2
#define IPOIB_GSO_MIN_SIZE	48

/* Followed by an Ethernet frame, from whose first byte csum_start counts. */
struct ipoib_ext_frame {
	struct ipoib_ext_hdr hdr;
	u8 flags;
	u8 gso_type;
	__be16 gso_size;
	__be16 csum_start;
	__be16 csum_offset;
};

#define IPOIB_EXT_OVERHEAD	(sizeof(struct ipoib_ext_frame) + ETH_HLEN)
#define IPOIB_EXT_MAX_MESSAGE	(IPOIB_ENCAP_LEN + IPOIB_EXT_OVERHEAD + 65536 + 40)

/*
 * CLAIM: this MAC is now behind the sender. HANDOVER: it had these addresses.
 * ROUTERS: it may have these for next hops.
 */
struct ipoib_ext_move {
	struct ipoib_ext_hdr hdr;
	u8 mac[ETH_ALEN];
	u8 ips[][16];			/* IPv6 or IPv4-mapped */
};

#define IPOIB_HANDOVER_MAX	256

/* Follows an ARP, ND or DHCP packet, where standard nodes do not look. */
struct ipoib_ext_trailer {
	__be32 magic;
	u8 version;
	u8 reserved;
	u8 source[ETH_ALEN];
	u8 dest[ETH_ALEN];		/* all zeros: not known */
	u8 claimed[ETH_ALEN];		/* the MAC that the rewrite replaced */
} __packed;

/* As it is sent: two more bytes, which receivers ignore, make it sum to zero. */
#define IPOIB_TRAILER_LEN	(sizeof(struct ipoib_ext_trailer) + sizeof(__sum16))

/* The private data of a REQ or a REP. */
struct ipoib_cm_data {
	u32 qpn;
	u32 max_message;		/* for a standard sender */
	u32 ext_max_message;		/* 0: the extension is not offered */
	struct in6_addr ip;		/* IPv4-mapped, or :: for none */
	bool ours;			/* as parsed: ipoib_eth wrote it */
};

#define IPOIB_CM_DATA_LEN	36

void ipoib_cm_data_write(void *out, const struct ipoib_cm_data *data);

/* Returns 0, or -EINVAL for a QPN that cannot be or a size under 68 + 4. */
int ipoib_cm_data_parse(struct ipoib_cm_data *data, const void *buf, size_t len);

void ipoib_ext_trailer_write(void *out, const u8 *source, const u8 *dest, const u8 *claimed);

/* @tail is what follows the packet. NULL unless it is a valid trailer of our version. */
const struct ipoib_ext_trailer *ipoib_ext_trailer_parse(const void *tail, size_t len);

/*
 * Each takes a message of @len bytes, from its ipoib_ext_hdr on, of which the
 * first @avail can be read: all of it, or at least 128 bytes.
 */

/* Returns the kind, -EINVAL if it is short, or -EPROTONOSUPPORT. */
int ipoib_ext_kind(const void *msg, size_t len);

/* Returns 0 or -EINVAL. */
int ipoib_ext_check_piece(const struct ipoib_ext_piece *piece, size_t len);

/* Returns the number of addresses, or -EINVAL. */
int ipoib_ext_check_move(const struct ipoib_ext_move *move, size_t len);

/*
 * Returns -EINVAL for a short frame or a bad source MAC, and -EBADMSG for
 * offload state that does not describe the frame. Otherwise, for a segmentation
 * offload, the length of the frame's Ethernet, IP and TCP headers, or else 0.
 * Offloads are for TCP and UDP directly after a 20- or 40-byte IP header.
 */
int ipoib_ext_check_frame(const struct ipoib_ext_frame *frame, size_t avail, size_t len);

#endif
