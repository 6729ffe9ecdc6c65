// SPDX-License-Identifier: GPL-2.0
/*
 * Checks that the work which a message leaves undone suits the packet's own headers.
 * A sender asks the same question, so it never sends what the receiver would refuse.
 */
#include <linux/tcp.h>
#include <linux/udp.h>

#include "wire/inet.h"
#include "wire/offload.h"

#define GRE_HLEN	4
#define GRE_SUMMED	0x8000
#define GRE_KEYED	0x2000

/* An IP header with no options. Offsets are as in struct ipoib_offload. */
struct layer {
	size_t transport;
	size_t end;
	u8 protocol;
};

static size_t ip_header_len(bool v6)
{
	return v6 ? sizeof(struct ipv6hdr) : sizeof(struct iphdr);
}

static u16 word_at(const struct ipoib_offload_packet *pkt, size_t offset)
{
	const u8 *at = pkt->ip + offset;

	return at[0] << 8 | at[1];
}

static bool read_ip(struct layer *layer, const struct ipoib_offload_packet *pkt, size_t offset,
		    bool v6)
{
	struct ipv6hdr ip6;
	struct iphdr ip4;

	layer->transport = offset + ip_header_len(v6);
	if (layer->transport > pkt->avail)
		return false;

	if (v6) {
		memcpy(&ip6, pkt->ip + offset, sizeof(ip6));
		layer->end = layer->transport + ntohs(ip6.payload_len);
		layer->protocol = ip6.nexthdr;
		return ip6.version == 6;
	}
	memcpy(&ip4, pkt->ip + offset, sizeof(ip4));
	layer->end = offset + ntohs(ip4.tot_len);
	layer->protocol = ip4.protocol;
	return ip4.version == 4 && ip4.ihl * 4 == sizeof(ip4) && !ip_is_fragment(&ip4);
}

static bool udp_fills(const struct ipoib_offload_packet *pkt, size_t udp)
{
	return udp + word_at(pkt, udp + offsetof(struct udphdr, len)) == pkt->len;
}

/* Our own parser would take the whole for one DHCP message. */
static bool is_dhcp(const struct ipoib_offload_packet *pkt, size_t udp)
{
	return ipoib_is_dhcp_port(htons(word_at(pkt, udp))) &&
	       ipoib_is_dhcp_port(htons(word_at(pkt, udp + 2)));
}

/* All up to the inner IP header is repeated in each segment, whatever it means. */
static bool read_tunnel(struct ipoib_offload *offload, const struct ipoib_offload_packet *pkt,
			const struct layer *outer)
{
	size_t start = outer->transport, room = offload->inner_ip - start, own;
	u16 flags;

	offload->tunnel = outer->protocol;
	offload->outer_transport = start;

	switch (outer->protocol) {
	case IPPROTO_UDP:
		own = sizeof(struct udphdr);
		if (room < own || !udp_fills(pkt, start) || is_dhcp(pkt, start))
			return false;
		offload->summed = word_at(pkt, start + offsetof(struct udphdr, check));
		break;
	case IPPROTO_GRE:
		flags = word_at(pkt, start);
		own = GRE_HLEN + (flags & GRE_SUMMED ? 4 : 0) + (flags & GRE_KEYED ? 4 : 0);
		if (room < own || flags & ~(GRE_SUMMED | GRE_KEYED))
			return false;
		offload->summed = flags & GRE_SUMMED;
		break;
	default:
		return !room && outer->protocol == (offload->v6 ? IPPROTO_IPV6 : IPPROTO_IPIP);
	}

	offload->bridged = room >= own + ETH_HLEN &&
			   word_at(pkt, offload->inner_ip - 2) ==
			   (offload->v6 ? ETH_P_IPV6 : ETH_P_IP);
	return true;
}

static bool read_transport(struct ipoib_offload *offload, const struct ipoib_ext_frame *frame,
			   const struct ipoib_offload_packet *pkt, const struct layer *ip)
{
	struct tcphdr tcp;

	offload->protocol = ip->protocol;
	offload->transport = ip->transport;

	if (ip->protocol == IPPROTO_UDP) {
		offload->headers = ip->transport + sizeof(struct udphdr);
		return frame->csum_offset == htons(offsetof(struct udphdr, check)) &&
		       offload->headers <= ip->end;
	}

	if (ip->protocol != IPPROTO_TCP || pkt->avail < ip->transport + sizeof(tcp))
		return false;
	memcpy(&tcp, pkt->ip + ip->transport, sizeof(tcp));
	offload->headers = ip->transport + tcp.doff * 4;
	return frame->csum_offset == htons(offsetof(struct tcphdr, check)) &&
	       tcp.doff * 4 >= sizeof(tcp) && offload->headers <= ip->end;
}

static bool can_be_cut(const struct ipoib_offload *offload, const struct ipoib_ext_frame *frame,
		       const struct ipoib_offload_packet *pkt)
{
	size_t size = ntohs(frame->gso_size), payload = pkt->len - offload->headers;
	bool udp = offload->protocol == IPPROTO_UDP;

	/* To the stack, the largest size is not a size but GSO_BY_FRAGS. */
	if (frame->gso_type != ipoib_gso_type(udp, offload->v6, offload->tunnel) || !payload ||
	    size < IPOIB_GSO_MIN_SIZE || size == GSO_BY_FRAGS)
		return false;
	if (!udp && !offload->tunnel)
		return true;

	if (payload <= size || offload->headers > min_t(size_t, pkt->avail, IPOIB_OFFLOAD_HEADERS))
		return false;
	return !udp || (udp_fills(pkt, offload->transport) && !is_dhcp(pkt, offload->transport) &&
			payload <= size * IPOIB_UDP_SEGMENTS);
}

/* @frame says that the checksum is left undone. Returns whether all that it says is sound. */
bool ipoib_offload_read(struct ipoib_offload *offload, const struct ipoib_ext_frame *frame,
			const struct ipoib_offload_packet *pkt)
{
	size_t start = ntohs(frame->csum_start);
	u8 type = frame->gso_type & ~IPOIB_GSO_TUNNEL;
	struct layer ip, outer;

	*offload = (struct ipoib_offload){ .v6 = pkt->proto == htons(ETH_P_IPV6) };
	if ((!offload->v6 && pkt->proto != htons(ETH_P_IP)) ||
	    !read_ip(&ip, pkt, 0, offload->v6) || ip.end > pkt->len)
		return false;

	if (frame->gso_type & IPOIB_GSO_TUNNEL) {
		outer = ip;
		offload->v6 = type == IPOIB_GSO_TCPV6 || type == IPOIB_GSO_UDPV6;
		if (start < pkt->hlen + outer.transport + ip_header_len(offload->v6))
			return false;
		offload->inner_ip = start - pkt->hlen - ip_header_len(offload->v6);
		if (!read_ip(&ip, pkt, offload->inner_ip, offload->v6) || outer.end != pkt->len ||
		    !read_tunnel(offload, pkt, &outer))
			return false;
	}

	if (start != pkt->hlen + ip.transport || !read_transport(offload, frame, pkt, &ip))
		return false;
	return frame->gso_type == IPOIB_GSO_NONE ||
	       (ip.end == pkt->len && can_be_cut(offload, frame, pkt));
}
