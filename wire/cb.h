/* SPDX-License-Identifier: GPL-2.0 */
/* What a packet carries in skb->cb while the driver has it. */
#ifndef _IPOIB_CB_H
#define _IPOIB_CB_H

#include <linux/skbuff.h>

#include "wire/addr.h"

/* What the completion said. */
struct ipoib_rx_cb {
	struct ipoib_addr from;		/* the GID only with @has_gid */
	struct napi_struct *napi;	/* NULL outside the poll */
	u16 lid;			/* 0: none */
	bool has_gid;
	bool multicast;
	bool follows;			/* another on its connection, in the same jiffy */
	bool anonymous;			/* the subnet could not name the sender */
};

/* As far as the completion can tell. */
static inline bool ipoib_rx_is_from(const struct ipoib_rx_cb *rx, const struct ipoib_addr *addr)
{
	return rx->has_gid ? ipoib_addr_equal(&rx->from, addr) : rx->from.qpn == addr->qpn;
}

enum ipoib_tx_method {
	IPOIB_TX_WHOLE,
	IPOIB_TX_SPLIT,			/* into link-level pieces */
	IPOIB_TX_SEGMENT,		/* into TCP segments, by us */
	IPOIB_TX_LSO,			/* into TCP segments, by the adapter */
	IPOIB_TX_SLICE,			/* into large TCP packets that are still offloaded */
};

/* A packet to send starts with its face's own header, which only an extended message carries. */
struct ipoib_tx_cb {
	u8 in_xmit:1;			/* its transmit queue is locked */
	u8 ud_only:1;			/* and in the standard form, unless @extended is set */
	u8 by_ip:1;			/* sets IPOIB_FRAME_BY_IP */
	u8 to_many:1;			/* so no error may be sent about it */
	u8 extended:1;
	u8 only_whole:1;		/* a standard message would lose some of it */
	u8 flooded:1;			/* counted in tx_flooded, and not in tx_extended */
	u8 flags_in_encap:1;		/* even a standard message shows @flags */
	u8 as_packet:1;			/* of the kind IPOIB_EXT_PACKET */
	u8 more:1;			/* another follows at once, so the doorbell may wait */
	u8 admitted:1;			/* no full send queue refuses it */
	u8 queue:4;			/* the transmit queue, with @in_xmit */
	u8 flags;			/* IPOIB_FLAG_* */
	u8 offset;			/* these two are the parsed packet's */
	__be16 proto;
	u16 holder;			/* whose it is, for ipoib_waitq_evict() */

	/* The plan, made once the way is chosen. */
	u8 method;
	u8 gso_type;			/* for the message to name */
	u16 parts;			/* work requests */
	u16 step;			/* payload of a piece or a segment */
	u16 hdr_len;			/* IP and TCP headers, if it is segmented */
	u32 qpn;
	u32 bql_bytes;
	bool borrows_ah;		/* it has no reference of its own */
	struct ipoib_ah *ah;		/* UD only */
};

struct ipoib_cb {
	unsigned long deadline;		/* 0 until it first waits */
	union {
		struct ipoib_rx_cb rx;
		struct ipoib_tx_cb tx;
	};
};

static inline struct ipoib_cb *ipoib_cb(const struct sk_buff *skb)
{
	BUILD_BUG_ON(sizeof(struct ipoib_cb) > sizeof(skb->cb));
	return (struct ipoib_cb *)skb->cb;
}

static inline void ipoib_cb_clear(struct sk_buff *skb)
{
	memset(ipoib_cb(skb), 0, sizeof(struct ipoib_cb));
}

/* For a packet that ndo_start_xmit has just been given. */
static inline void ipoib_cb_start_xmit(struct sk_buff *skb, bool more)
{
	ipoib_cb_clear(skb);
	ipoib_cb(skb)->tx.in_xmit = true;
	ipoib_cb(skb)->tx.more = more;
	ipoib_cb(skb)->tx.queue = skb_get_queue_mapping(skb);
}

#endif
