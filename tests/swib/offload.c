// SPDX-License-Identifier: GPL-2.0
/*
 * Checksum and segmentation offload for IPoIB datagrams. Like hardware, it finds
 * the headers by parsing, knows only plain TCP and UDP, and never writes to the
 * sender's buffers.
 */
#include <net/ip.h>
#include <net/ip6_checksum.h>
#include <net/tcp.h>

#include "swib.h"

/* A private copy of a packet's headers. */
struct headers {
	u8 bytes[SWIB_MAX_HEADER] __aligned(4);
	struct iphdr *ip4;
	struct ipv6hdr *ip6;
	u8 protocol;
	u32 l4_offset, len;
};

static bool parse_network(struct headers *h, u32 available)
{
	__be16 type = *(__be16 *)h->bytes;
	void *l3 = h->bytes + SWIB_ENCAP_LEN;

	h->ip4 = NULL;
	h->ip6 = NULL;
	if (available >= SWIB_ENCAP_LEN + sizeof(*h->ip4) && type == htons(ETH_P_IP)) {
		h->ip4 = l3;
		h->protocol = h->ip4->protocol;
		h->l4_offset = SWIB_ENCAP_LEN + h->ip4->ihl * 4;
		return h->ip4->ihl >= 5 && !ip_is_fragment(h->ip4);
	}
	if (available >= SWIB_ENCAP_LEN + sizeof(*h->ip6) && type == htons(ETH_P_IPV6)) {
		h->ip6 = l3;
		h->protocol = h->ip6->nexthdr;
		h->l4_offset = SWIB_ENCAP_LEN + sizeof(*h->ip6);
		return true;
	}
	return false;
}

static bool parse(struct headers *h, u32 available)
{
	const struct tcphdr *tcp;

	if (!parse_network(h, available))
		return false;
	if (h->protocol == IPPROTO_UDP) {
		h->len = h->l4_offset + sizeof(struct udphdr);
		return h->len <= available;
	}
	if (h->protocol != IPPROTO_TCP || h->l4_offset + sizeof(*tcp) > available)
		return false;
	tcp = (void *)h->bytes + h->l4_offset;
	h->len = h->l4_offset + tcp->doff * 4;
	return tcp->doff >= 5 && h->len <= available;
}

static u32 claimed_len(const struct headers *h)
{
	return h->ip4 ? SWIB_ENCAP_LEN + ntohs(h->ip4->tot_len) :
			h->l4_offset + ntohs(h->ip6->payload_len);
}

/* Copies out the headers and leaves @payload just behind them. */
static bool pull(struct headers *h, const struct swib_packet *packet, struct swib_cursor *payload)
{
	u32 available = min_t(u32, packet->len, SWIB_MAX_HEADER);
	struct swib_cursor start = { packet->vec };

	*payload = start;
	swib_cursor_read(&start, h->bytes, available);
	if (!parse(h, available) || claimed_len(h) < h->len || claimed_len(h) > packet->len)
		return false;
	swib_cursor_read(payload, h->bytes, h->len);
	return true;
}

static void skip(struct swib_cursor *cursor, size_t len)
{
	while (len) {
		size_t step = len;

		swib_cursor_take(cursor, &step);
		len -= step;
	}
}

/* Adds the next @len bytes to @sum, which is of an even number of them. */
static __wsum add_up(struct swib_cursor cursor, u32 len, __wsum sum)
{
	size_t done, step;

	for (done = 0; done < len; done += step) {
		const void *piece;

		step = len - done;
		piece = swib_cursor_take(&cursor, &step);
		sum = csum_block_add(sum, csum_partial(piece, step, 0), done);
	}
	return sum;
}

static __sum16 l4_checksum(const struct headers *h, struct swib_cursor payload, u32 payload_len)
{
	u32 header_len = h->len - h->l4_offset, l4_len = header_len + payload_len;
	__wsum sum = csum_partial(h->bytes + h->l4_offset, header_len, 0);

	sum = add_up(payload, payload_len, sum);
	if (h->ip4)
		return csum_tcpudp_magic(h->ip4->saddr, h->ip4->daddr, l4_len, h->protocol, sum);
	return csum_ipv6_magic(&h->ip6->saddr, &h->ip6->daddr, l4_len, h->protocol, sum);
}

bool swib_offload_verify(const struct swib_packet *packet)
{
	struct swib_cursor payload;
	struct headers h;

	return pull(&h, packet, &payload) && !(h.ip4 && ip_fast_csum(h.ip4, h.ip4->ihl)) &&
	       !l4_checksum(&h, payload, claimed_len(&h) - h.len);
}

static void add_to_flow(struct swib_flow *flow, const void *bytes, u32 len)
{
	memcpy(flow->bytes + flow->len, bytes, len);
	flow->len += len;
}

void swib_offload_classify(const struct swib_packet *packet, struct swib_flow *flow)
{
	u32 available = min_t(u32, packet->len, SWIB_MAX_HEADER), end = packet->len;
	struct swib_cursor start = { packet->vec }, rest = start;
	struct headers h;

	*flow = (struct swib_flow){};
	swib_cursor_read(&start, h.bytes, available);
	flow->has_ports = parse(&h, available);
	if (h.ip4)
		add_to_flow(flow, &h.ip4->saddr, 2 * sizeof(h.ip4->saddr));
	else if (h.ip6)
		add_to_flow(flow, &h.ip6->saddr, 2 * sizeof(h.ip6->saddr));
	if (flow->has_ports)
		add_to_flow(flow, h.bytes + h.l4_offset, 2 * sizeof(__be16));

	if (flow->len)
		end = min(end, claimed_len(&h));
	if (end > SWIB_ENCAP_LEN) {
		skip(&rest, SWIB_ENCAP_LEN);
		flow->sum = add_up(rest, end - SWIB_ENCAP_LEN, 0);
	}
}

/*
 * mlx5 leaves what follows the IP packet out of its sum, and stock passes that sum
 * on as if it were of everything. The two agree only if those bytes sum to zero.
 */
void swib_offload_sum_tail(struct swib_adapter *adapter, const struct swib_packet *packet)
{
	u32 available = min_t(u32, packet->len, SWIB_MAX_HEADER);
	struct swib_cursor start = { packet->vec }, rest = start;
	struct headers h;
	__wsum sum;

	swib_cursor_read(&start, h.bytes, available);
	if (!parse_network(&h, available) || claimed_len(&h) >= packet->len)
		return;
	skip(&rest, claimed_len(&h));
	sum = add_up(rest, packet->len - claimed_len(&h), 0);
	adapter->counters[SWIB_TAILS]++;
	/* Ones' complement has two zeros. */
	adapter->counters[SWIB_NONZERO_TAILS] += sum && csum_fold(sum);
}

/* Sends the headers, with their checksums filled in, and the next @len bytes of @payload. */
static void transmit(struct swib_qp *qp, const struct swib_send *send, struct swib_packet *packet,
		     struct headers *h, struct swib_cursor *payload, u32 len)
{
	void *l4 = h->bytes + h->l4_offset;
	bool udp = h->protocol == IPPROTO_UDP;
	__sum16 *check = udp ? &((struct udphdr *)l4)->check : &((struct tcphdr *)l4)->check;
	struct kvec vec[SWIB_MAX_SGE + 1], *piece = vec;

	if (send->flags & IB_SEND_IP_CSUM) {
		if (h->ip4)
			ip_send_check(h->ip4);
		*check = 0;
		*check = l4_checksum(h, *payload, claimed_len(h) - h->len);
		if (udp && !*check)
			*check = CSUM_MANGLED_0;
		packet->csum_ok = true;
	}

	packet->vec = vec;
	packet->len = h->len + len;
	*piece = (struct kvec){ h->bytes, h->len };
	while (len) {
		piece++;
		piece->iov_len = len;
		piece->iov_base = swib_cursor_take(payload, &piece->iov_len);
		len -= piece->iov_len;
	}
	swib_packet_address(packet, qp, &send->av);
	swib_ud_transmit(qp->port, packet);
	packet->vec = NULL;
}

static unsigned int segment(struct swib_qp *qp, const struct swib_send *send,
			    struct swib_packet *packet, struct headers *h)
{
	struct tcphdr *tcp = (void *)h->bytes + h->l4_offset;
	struct swib_cursor payload = { send->vec };
	bool fin = tcp->fin, psh = tcp->psh;
	unsigned int segments = 0;
	u32 left = send->len;

	do {
		u32 len = min_t(u32, left, send->mss);

		left -= len;
		tcp->fin = fin && !left;
		tcp->psh = psh && !left;
		if (h->ip4)
			h->ip4->tot_len = htons(h->len - SWIB_ENCAP_LEN + len);
		else
			h->ip6->payload_len = htons(h->len - h->l4_offset + len);
		transmit(qp, send, packet, h, &payload, len);
		segments++;

		tcp->cwr = 0;
		be32_add_cpu(&tcp->seq, len);
		if (h->ip4)
			be16_add_cpu(&h->ip4->id, 1);
	} while (left);
	return segments;
}

unsigned int swib_offload_send(struct swib_qp *qp, struct swib_send *send,
			       struct swib_packet *packet)
{
	struct swib_adapter *adapter = qp->port->adapter;
	struct swib_cursor payload;
	struct headers h;

	if (send->mss) {
		memcpy(h.bytes, swib_send_header(&qp->sq, send), send->header_len);
		if (parse(&h, send->header_len) && h.protocol == IPPROTO_TCP &&
		    h.len == send->header_len) {
			adapter->counters[SWIB_TX_LSO]++;
			return segment(qp, send, packet, &h);
		}
	} else if (pull(&h, packet, &payload)) {
		adapter->counters[SWIB_TX_CSUM]++;
		transmit(qp, send, packet, &h, &payload, packet->len - h.len);
		return 1;
	}
	swib_violation(adapter, SWIB_BAD_OFFLOAD);
	return 1;
}
