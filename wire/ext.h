/* SPDX-License-Identifier: GPL-2.0 */
/* What ipoib_eth nodes say only to each other. See Documentation/wire-format.md. */
#ifndef _IPOIB_EXT_H
#define _IPOIB_EXT_H

#include "wire/wire.h"

#define IPOIB_EXT_ETHERTYPE	0x88b6
#define IPOIB_EXT_MAGIC		0x49624574	/* "IbEt" */
#define IPOIB_EXT_VERSION	1

/* The signatures of two groups. All extended nodes are in both, and no standard node is. */
#define IPOIB_FLOOD_IP		0xe72b	/* IP, ARP, tagged frames and notices */
#define IPOIB_FLOOD_OTHER	0xe71b	/* other untagged frames, and move notices */

/* The flags of either trailer. In an encapsulation they follow IPOIB_FLAGS_MAGIC. */
#define IPOIB_FLAG_EXTENDED	0x01	/* the sender takes frames */
#define IPOIB_FLAG_CONNECTED	0x02	/* the sender is in connected mode */
#define IPOIB_FLAG_COPY		0x04	/* for standard nodes; ours discard it */
#define IPOIB_FLAG_LEARN	0x08	/* our nodes learn from it, and then discard it */
#define IPOIB_FLAG_STARTED	0x10	/* the sender holds no connection */
#define IPOIB_FLAG_BALANCED	0x20	/* a bond chose the source MAC, so bind no address to it */
#define IPOIB_FLAGS_MAGIC	0x4900

enum ipoib_ext_kind {
	IPOIB_EXT_PIECE = 1,
	IPOIB_EXT_FRAME,
	IPOIB_EXT_MOVE,
	IPOIB_EXT_HANDOVER,
	IPOIB_EXT_ROUTERS,
	IPOIB_EXT_CTAG,
	IPOIB_EXT_STAG,
	IPOIB_EXT_HELLO,		/* this and the next four are notices */
	IPOIB_EXT_MOVE_TAGGED,
	IPOIB_EXT_BULK_HEARD,
	IPOIB_EXT_BULK_MISSED,
	IPOIB_EXT_RESERVED_12,		/* a notice that is discarded unread */
	IPOIB_EXT_PACKET,
	IPOIB_EXT_FENCE,
	IPOIB_EXT_RESERVED_15,		/* the same */
	IPOIB_EXT_NR_KINDS
};

/* It is known only on a connection between bonded nodes, so ipoib_ext_kind() refuses it. */
#define IPOIB_EXT_RAILS		16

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
/* These three only where the receiver has said IPOIB_CM_MORE_GSO. */
#define IPOIB_GSO_UDPV4		3
#define IPOIB_GSO_UDPV6		4
#define IPOIB_GSO_TUNNEL	0x80	/* the rest is about the packet inside */
#define IPOIB_GSO_MIN_SIZE	48

static inline u8 ipoib_gso_type(bool udp, bool v6, bool tunnel)
{
	return ((udp ? IPOIB_GSO_UDPV4 : IPOIB_GSO_TCPV4) + v6) | (tunnel ? IPOIB_GSO_TUNNEL : 0);
}

/*
 * Followed by an Ethernet frame, from whose first byte csum_start counts. In a
 * message of the kind PACKET, that frame has no MACs and starts with its type.
 */
struct ipoib_ext_frame {
	struct ipoib_ext_hdr hdr;
	u8 flags;
	u8 gso_type;
	__be16 gso_size;
	__be16 csum_start;
	__be16 csum_offset;
};

/* An 802.1Q or 802.1ad tag, followed by an ipoib_ext_frame without it. */
struct ipoib_ext_tag {
	struct ipoib_ext_hdr hdr;
	__be16 tci;
};

/* What its two fields mean depends on its kind. */
struct ipoib_ext_notice {
	struct ipoib_ext_hdr hdr;
	__be16 value;
	u8 addr[16];
};

/* A lane's number holds its rail, where 0 is the active port, and its index on that rail. */
#define IPOIB_MAX_RAILS		8
#define IPOIB_MAX_LANES		16
#define IPOIB_LANE_NUMBERS	(IPOIB_MAX_RAILS * IPOIB_MAX_LANES)

static inline unsigned int ipoib_lane_number(unsigned int rail, unsigned int index)
{
	return rail * IPOIB_MAX_LANES + index;
}

static inline unsigned int ipoib_rail_of(unsigned int number)
{
	return number / IPOIB_MAX_LANES;
}

static inline unsigned int ipoib_index_of(unsigned int number)
{
	return number % IPOIB_MAX_LANES;
}

/* The flows that go to @lane have sent their last packet on this connection. */
struct ipoib_ext_fence {
	struct ipoib_ext_hdr hdr;
	u8 lane;
	u8 serial;			/* between bonded nodes, tells a new fence from a repeat */
};

#define IPOIB_TOKEN_LEN		8

/* From the receiver of a first connection: its backup ports, and what to show them. */
struct ipoib_ext_rails {
	struct ipoib_ext_hdr hdr;
	__be16 reserved;
	u8 token[IPOIB_TOKEN_LEN];
	struct ipoib_hwaddr ports[IPOIB_MAX_RAILS - 1];	/* from rail 1 on; all zeros: none */
};

/* Follows the private data of a rail's REQ. */
struct ipoib_rail_ticket {
	u8 token[IPOIB_TOKEN_LEN];
	struct ipoib_hwaddr origin;	/* the port that has the first connection */
};

/* The values of a hello. */
enum ipoib_hello {
	IPOIB_HELLO_PLAIN,
	IPOIB_HELLO_ASK,		/* for one back */
	IPOIB_HELLO_STARTED,		/* the sender holds no connection */
};

#define IPOIB_EXT_OVERHEAD	(sizeof(struct ipoib_ext_frame) + ETH_HLEN)
#define IPOIB_PACKET_HLEN	sizeof(__be16)
#define IPOIB_PACKET_OVERHEAD	(sizeof(struct ipoib_ext_frame) + IPOIB_PACKET_HLEN)
#define IPOIB_EXT_MAX_MESSAGE	(IPOIB_ENCAP_LEN + IPOIB_EXT_OVERHEAD + 65536 + 40)

/*
 * MOVE: this MAC is now behind the sender. HANDOVER: it had these addresses.
 * ROUTERS: it may have these for next hops.
 */
struct ipoib_ext_move {
	struct ipoib_ext_hdr hdr;
	u8 mac[ETH_ALEN];
	u8 ips[][16];			/* IPv6 or IPv4-mapped */
};

#define IPOIB_HANDOVER_MAX	256

/* Follows ARP, ND, DHCP or a packet for a group, where standard nodes do not look. */
struct ipoib_ext_trailer {
	__be32 magic;
	u8 version;
	u8 flags;
	u8 source[ETH_ALEN];
	u8 dest[ETH_ALEN];		/* all zeros: not known */
	u8 claimed[ETH_ALEN];		/* the MAC that the rewrite replaced */
} __packed;

/* As it is sent: two more bytes, which receivers ignore, make it sum to zero. */
#define IPOIB_TRAILER_LEN	(sizeof(struct ipoib_ext_trailer) + sizeof(__sum16))

/* What a node without MACs sends in a trailer's place. It is how every trailer starts. */
struct ipoib_short_trailer {
	__be32 magic;
	u8 version;
	u8 flags;
	__sum16 balance;
} __packed;

/* The private data of a REQ or a REP. */
struct ipoib_cm_data {
	u32 qpn;
	u32 max_message;		/* for a standard sender */
	u32 ext_max_message;		/* 0: frames are not offered */
	struct in6_addr ip;		/* IPv4-mapped, or :: for none */
	u32 packet_max_message;		/* 0: the kind PACKET is not */
	u8 abilities;
	u8 lanes;			/* that it can have with one peer; 0 counts as 1 */
	u8 lane;			/* which of them this is */
	u8 lmc;				/* of its port */
	bool ours;			/* as parsed: ipoib_eth wrote it */
};

#define IPOIB_CM_MORE_GSO	0x01
#define IPOIB_CM_BONDED		0x02	/* in a REP: so was the REQ */

#define IPOIB_CM_DATA_LEN	40

void ipoib_cm_data_write(void *out, const struct ipoib_cm_data *data);

/* Returns 0, or -EINVAL for a QPN that cannot be or a size under 68 + 4. */
int ipoib_cm_data_parse(struct ipoib_cm_data *data, const void *buf, size_t len);

void ipoib_ext_trailer_write(void *out, const u8 *source, const u8 *dest, const u8 *claimed,
			     u8 flags);

/* @tail is what follows the packet. NULL unless it is a valid trailer. */
const struct ipoib_ext_trailer *ipoib_ext_trailer_parse(const void *tail, size_t len);

void ipoib_short_trailer_write(void *out, u8 flags);

/* The flags of the trailer, short or not, at @tail, or 0. */
u8 ipoib_trailer_flags(const void *tail, size_t len);

/* The flags in @encap, or 0 if it has none. */
static inline u8 ipoib_ext_flags(const struct ipoib_encap *encap)
{
	u16 word = ntohs(encap->reserved);

	if ((word & 0xff00) != IPOIB_FLAGS_MAGIC || !(word & IPOIB_FLAG_EXTENDED))
		return 0;
	return word & 0xff;
}

/*
 * Each takes a message of @len bytes, from its ipoib_ext_hdr on, of which the
 * first @avail can be read: all of it, or as many as ipoib_packet_head_len() says.
 */

/* Returns the kind, -EINVAL if it is short, or -EPROTONOSUPPORT. */
int ipoib_ext_kind(const void *msg, size_t len);

/* These return 0 or -EINVAL. */
int ipoib_ext_check_piece(const struct ipoib_ext_piece *piece, size_t len);
int ipoib_ext_check_tag(const struct ipoib_ext_tag *tag, size_t len);
int ipoib_ext_check_fence(const struct ipoib_ext_fence *fence, size_t len);
int ipoib_ext_check_rails(const struct ipoib_ext_rails *rails, size_t len);
int ipoib_ext_check_notice(const struct ipoib_ext_notice *notice, size_t len);

/* Returns the number of addresses, or -EINVAL. */
int ipoib_ext_check_move(const struct ipoib_ext_move *move, size_t len);

/*
 * Returns -EINVAL for a short frame or a bad source MAC, and -EBADMSG for
 * offload state that does not describe the frame. Otherwise, for a segmentation
 * offload, the length of all the frame's headers, or else 0.
 */
int ipoib_ext_check_frame(const struct ipoib_ext_frame *frame, size_t avail, size_t len);

/* The same for the kind PACKET, whose checksum is always left undone. */
int ipoib_ext_check_packet(const struct ipoib_ext_frame *frame, size_t avail, size_t len);

#endif
