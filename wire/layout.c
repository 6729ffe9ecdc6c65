// SPDX-License-Identifier: GPL-2.0
/*
 * Lays a packet out as messages, following the plan in its control block. The
 * buffer itself is never written to, so it may be a clone.
 */
#include <linux/tcp.h>
#include <net/ip.h>
#include <net/ip6_checksum.h>
#include <net/tcp.h>

#include "wire/layout.h"

static void *put_encap(void *at, __be16 type, u8 flags)
{
	struct ipoib_encap *encap = at;

	encap->type = type;
	encap->reserved = flags ? htons(IPOIB_FLAGS_MAGIC | flags) : 0;
	return encap + 1;
}

static void *put_tag(struct ipoib_ext_tag *tag, const struct sk_buff *skb)
{
	tag->hdr.version = IPOIB_EXT_VERSION;
	tag->hdr.kind = skb->vlan_proto == htons(ETH_P_8021Q) ? IPOIB_EXT_CTAG : IPOIB_EXT_STAG;
	tag->tci = htons(skb_vlan_tag_get(skb));
	return tag + 1;
}

/* On the wire, @hlen bytes lie between @frame and the packet. */
static void describe_offloads(struct ipoib_ext_frame *frame, const struct sk_buff *skb,
			      unsigned int hlen, u8 gso_type)
{
	const struct ipoib_tx_cb *tx = &ipoib_cb(skb)->tx;

	frame->flags |= IPOIB_FRAME_CSUM;
	frame->csum_start = htons(skb_checksum_start_offset(skb) - tx->offset + hlen);
	frame->csum_offset = htons(skb->csum_offset);
	if (gso_type) {
		frame->gso_type = gso_type;
		frame->gso_size = htons(skb_shinfo(skb)->gso_size);
	}
}

static void *put_packet_headers(void *at, const struct sk_buff *skb, u8 gso_type)
{
	struct ipoib_ext_frame *frame = put_encap(at, htons(IPOIB_EXT_ETHERTYPE), 0);
	__be16 *type = (__be16 *)(frame + 1);

	*frame = (struct ipoib_ext_frame){ .hdr = { IPOIB_EXT_VERSION, IPOIB_EXT_PACKET } };
	describe_offloads(frame, skb, IPOIB_PACKET_HLEN, gso_type);
	*type = ipoib_cb(skb)->tx.proto;
	return type + 1;
}

/* Writes all that precedes the packet, and returns where that goes. */
static void *put_link_headers(void *at, const struct sk_buff *skb, u8 gso_type)
{
	const struct ipoib_tx_cb *tx = &ipoib_cb(skb)->tx;
	struct ipoib_ext_frame *frame;

	if (tx->as_packet)
		return put_packet_headers(at, skb, gso_type);
	if (!tx->extended)
		return put_encap(at, tx->proto, tx->flags_in_encap ? tx->flags : 0);

	at = put_encap(at, htons(IPOIB_EXT_ETHERTYPE), tx->flags);
	frame = skb_vlan_tag_present(skb) ? put_tag(at, skb) : at;
	*frame = (struct ipoib_ext_frame) {
		.hdr = { IPOIB_EXT_VERSION, IPOIB_EXT_FRAME },
		.flags = tx->by_ip ? IPOIB_FRAME_BY_IP : 0,
	};
	if (skb->ip_summed == CHECKSUM_PARTIAL &&
	    (tx->method == IPOIB_TX_WHOLE || tx->method == IPOIB_TX_SLICE))
		describe_offloads(frame, skb, ETH_HLEN, gso_type);

	at = frame + 1;
	memcpy(at, skb->data, ETH_HLEN);
	return at + ETH_HLEN;
}

static void *lay_piece(struct ipoib_part *part, void *at, const struct sk_buff *skb,
		       unsigned int index, u16 id)
{
	unsigned int overhead = ipoib_layout_overhead(skb), total = ipoib_layout_len(skb);
	unsigned int step = ipoib_cb(skb)->tx.step, start = index * step;
	struct ipoib_ext_piece *piece = put_encap(at, htons(IPOIB_EXT_ETHERTYPE), 0);

	*piece = (struct ipoib_ext_piece) {
		.hdr = { IPOIB_EXT_VERSION, IPOIB_EXT_PIECE },
		.id = htons(id),
		.offset = htons(start),
		.total = htons(total),
	};
	part->len = min(step, total - start);
	if (index) {
		part->offset += start - overhead;
		return piece + 1;
	}
	part->len -= overhead;
	return put_link_headers(piece + 1, skb, IPOIB_GSO_NONE);
}

/* Turns a copy of the packet's headers at @net into those of one segment or slice. */
static void finish_segment(void *net, const struct ipoib_part *part, const struct sk_buff *skb,
			   unsigned int index)
{
	const struct ipoib_tx_cb *tx = &ipoib_cb(skb)->tx;
	bool v6 = skb_is_gso_v6(skb);
	unsigned int ip_len = v6 ? sizeof(struct ipv6hdr) : sizeof(struct iphdr);
	unsigned int tcp_len = tx->hdr_len - ip_len, len = tcp_len + part->len;
	bool slice = tx->method == IPOIB_TX_SLICE;
	struct tcphdr *tcp = net + ip_len;
	unsigned int before = index;
	__wsum sum = 0;

	be32_add_cpu(&tcp->seq, index * tx->step);
	if (index)
		tcp->cwr = 0;
	if (index + 1 < tx->parts)
		tcp_flag_word(tcp) &= ~(TCP_FLAG_FIN | TCP_FLAG_PSH);
	tcp->check = 0;
	if (slice)
		before *= DIV_ROUND_UP(tx->step, skb_shinfo(skb)->gso_size);
	else
		sum = skb_checksum(skb, part->offset, part->len, csum_partial(tcp, tcp_len, 0));

	if (v6) {
		struct ipv6hdr *ip = net;

		ip->payload_len = htons(len);
		tcp->check = tcp_v6_check(len, &ip->saddr, &ip->daddr, sum);
	} else {
		struct iphdr *ip = net;

		ip->tot_len = htons(ip_len + len);
		be16_add_cpu(&ip->id, before);
		ip->check = 0;
		ip->check = ip_fast_csum(ip, sizeof(*ip) / 4);
		tcp->check = tcp_v4_check(len, ip->saddr, ip->daddr, sum);
	}
	if (slice)
		tcp->check = ~tcp->check;
}

static void *lay_segment(struct ipoib_part *part, void *at, const struct sk_buff *skb,
			 unsigned int index)
{
	const struct ipoib_tx_cb *tx = &ipoib_cb(skb)->tx;
	void *net;

	part->offset += tx->hdr_len + index * tx->step;
	part->len = skb->len - part->offset;
	if (tx->method != IPOIB_TX_LSO)
		part->len = min_t(unsigned int, part->len, tx->step);

	net = put_link_headers(at, skb, part->len > skb_shinfo(skb)->gso_size ? tx->gso_type : 0);
	memcpy(net, skb->data + tx->offset, tx->hdr_len);
	if (tx->method != IPOIB_TX_LSO)
		finish_segment(net, part, skb, index);
	return net + tx->hdr_len;
}

/* Writes the headers of message @index to @head. The pieces of one packet share @id. */
void ipoib_layout_part(struct ipoib_part *part, void *head, const struct sk_buff *skb,
		       unsigned int index, u16 id)
{
	void *end;

	part->offset = ipoib_cb(skb)->tx.offset;

	switch (ipoib_cb(skb)->tx.method) {
	case IPOIB_TX_WHOLE:
		part->len = skb->len - part->offset;
		end = put_link_headers(head, skb, ipoib_cb(skb)->tx.gso_type);
		break;
	case IPOIB_TX_SPLIT:
		end = lay_piece(part, head, skb, index, id);
		break;
	default:
		end = lay_segment(part, head, skb, index);
	}
	part->head_len = end - head;
}
