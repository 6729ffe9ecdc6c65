// SPDX-License-Identifier: GPL-2.0
/* Writes and checks the extension's headers, and the CM's private data. */

#include <linux/etherdevice.h>

#include "wire/inet.h"
#include "wire/offload.h"

#define QPN_MASK	0xffffff	/* as a QPN, it means multicast */
#define QPN_FIRST	2		/* 0 and 1 are for management */
#define VERSION_SHIFT	24
#define PACKET_MASK	0xffffff
#define MESSAGE_MIN	(IPOIB_ENCAP_LEN + ETH_MIN_MTU)

struct cm_private {
	/* RFC 4755 */
	__be32 qpn;
	__be32 max_message;
	/* Ours */
	__be32 magic;
	__be32 version_packet;		/* a byte, and three for the longest packet message */
	__be32 ext_max_message;
	struct in6_addr ip;
	u8 abilities;
	u8 lanes;
	u8 lane;
	u8 lmc;
};

static_assert(sizeof(struct cm_private) == IPOIB_CM_DATA_LEN);

void ipoib_cm_data_write(void *out, const struct ipoib_cm_data *data)
{
	struct cm_private wire = {
		.qpn = htonl(data->qpn & QPN_MASK),
		.max_message = htonl(data->max_message),
		.magic = htonl(IPOIB_EXT_MAGIC),
		.version_packet = htonl(IPOIB_EXT_VERSION << VERSION_SHIFT |
					data->packet_max_message),
		.ext_max_message = htonl(data->ext_max_message),
		.ip = data->ip,
		.abilities = data->abilities,
		.lanes = data->lanes,
		.lane = data->lane,
		.lmc = data->lmc,
	};

	memcpy(out, &wire, sizeof(wire));
}

int ipoib_cm_data_parse(struct ipoib_cm_data *data, const void *buf, size_t len)
{
	struct cm_private wire = {};

	if (len < offsetof(struct cm_private, magic))
		return -EINVAL;
	memcpy(&wire, buf, min(len, sizeof(wire)));

	*data = (struct ipoib_cm_data) {
		.qpn = ntohl(wire.qpn) & QPN_MASK,
		.max_message = ntohl(wire.max_message),
	};
	if (data->qpn < QPN_FIRST || data->qpn == QPN_MASK || data->max_message < MESSAGE_MIN)
		return -EINVAL;

	if (len < sizeof(wire) || wire.magic != htonl(IPOIB_EXT_MAGIC) ||
	    ntohl(wire.version_packet) >> VERSION_SHIFT != IPOIB_EXT_VERSION)
		return 0;

	data->ours = true;
	data->ext_max_message = ntohl(wire.ext_max_message);
	data->ip = wire.ip;
	data->abilities = wire.abilities;
	data->lanes = wire.lanes;
	data->lane = wire.lane;
	data->lmc = wire.lmc;
	data->packet_max_message = ntohl(wire.version_packet) & PACKET_MASK;
	if (data->ext_max_message && data->ext_max_message < MESSAGE_MIN + IPOIB_EXT_OVERHEAD)
		return -EINVAL;
	return 0;
}

void ipoib_ext_trailer_write(void *out, const u8 *source, const u8 *dest, const u8 *claimed,
			     u8 flags)
{
	struct ipoib_ext_trailer trailer = {
		.magic = htonl(IPOIB_EXT_MAGIC),
		.version = IPOIB_EXT_VERSION,
		.flags = flags,
	};
	__sum16 balance;

	memcpy(trailer.source, source, ETH_ALEN);
	memcpy(trailer.dest, dest, ETH_ALEN);
	memcpy(trailer.claimed, claimed, ETH_ALEN);
	memcpy(out, &trailer, sizeof(trailer));

	/* mlx5 leaves these bytes out of its checksum, and Linux subtracts them all the same. */
	balance = ip_compute_csum(&trailer, sizeof(trailer));
	memcpy(out + sizeof(trailer), &balance, sizeof(balance));
}

/* A trailer is at an odd address if its packet has an odd length. */
static bool is_valid_unaligned(const u8 *mac)
{
	u8 copy[ETH_ALEN] __aligned(2);

	memcpy(copy, mac, ETH_ALEN);
	return is_valid_ether_addr(copy);
}

const struct ipoib_ext_trailer *ipoib_ext_trailer_parse(const void *tail, size_t len)
{
	const struct ipoib_ext_trailer *trailer = tail;

	if (len < sizeof(*trailer) || trailer->magic != htonl(IPOIB_EXT_MAGIC) ||
	    trailer->version != IPOIB_EXT_VERSION || !(trailer->flags & IPOIB_FLAG_EXTENDED) ||
	    !is_valid_unaligned(trailer->source) || !is_valid_unaligned(trailer->claimed))
		return NULL;
	return trailer;
}

void ipoib_short_trailer_write(void *out, u8 flags)
{
	struct ipoib_short_trailer trailer = { htonl(IPOIB_EXT_MAGIC), IPOIB_EXT_VERSION, flags };

	trailer.balance = ip_compute_csum(&trailer, sizeof(trailer));
	memcpy(out, &trailer, sizeof(trailer));
}

u8 ipoib_trailer_flags(const void *tail, size_t len)
{
	const struct ipoib_short_trailer *trailer = tail;

	if (len < sizeof(*trailer) || trailer->magic != htonl(IPOIB_EXT_MAGIC) ||
	    trailer->version != IPOIB_EXT_VERSION)
		return 0;
	return trailer->flags;
}

int ipoib_ext_kind(const void *msg, size_t len)
{
	const struct ipoib_ext_hdr *hdr = msg;

	if (len < sizeof(*hdr))
		return -EINVAL;
	if (hdr->version != IPOIB_EXT_VERSION ||
	    hdr->kind < IPOIB_EXT_PIECE || hdr->kind >= IPOIB_EXT_NR_KINDS)
		return -EPROTONOSUPPORT;
	return hdr->kind;
}

int ipoib_ext_check_piece(const struct ipoib_ext_piece *piece, size_t len)
{
	size_t end;

	if (len <= sizeof(*piece))
		return -EINVAL;

	end = ntohs(piece->offset) + len - sizeof(*piece);
	if (end < IPOIB_ENCAP_LEN || end > ntohs(piece->total) ||
	    ntohs(piece->total) > IPOIB_SPLIT_MAX)
		return -EINVAL;
	return 0;
}

int ipoib_ext_check_tag(const struct ipoib_ext_tag *tag, size_t len)
{
	if (len < sizeof(*tag) || ipoib_ext_kind(tag + 1, len - sizeof(*tag)) != IPOIB_EXT_FRAME)
		return -EINVAL;
	return 0;
}

int ipoib_ext_check_fence(const struct ipoib_ext_fence *fence, size_t len)
{
	if (len != sizeof(*fence) || ipoib_ext_kind(fence, len) != IPOIB_EXT_FENCE)
		return -EINVAL;
	return fence->lane < IPOIB_LANE_NUMBERS ? 0 : -EINVAL;
}

int ipoib_ext_check_rails(const struct ipoib_ext_rails *rails, size_t len)
{
	if (len < sizeof(*rails) || rails->hdr.version != IPOIB_EXT_VERSION)
		return -EINVAL;
	return rails->hdr.kind == IPOIB_EXT_RAILS ? 0 : -EINVAL;
}

int ipoib_ext_check_notice(const struct ipoib_ext_notice *notice, size_t len)
{
	if (len < sizeof(*notice))
		return -EINVAL;
	if (notice->hdr.kind != IPOIB_EXT_MOVE_TAGGED)
		return 0;

	/* A VID, with one more bit for 802.1ad. */
	return ntohs(notice->value) < 0x2000 && ntohs(notice->value) & 0xfff &&
	       is_valid_unaligned(notice->addr) ? 0 : -EINVAL;
}

int ipoib_ext_check_move(const struct ipoib_ext_move *move, size_t len)
{
	if (len < sizeof(*move) || !is_valid_ether_addr(move->mac))
		return -EINVAL;

	len -= sizeof(*move);
	if (len % sizeof(move->ips[0]) || len / sizeof(move->ips[0]) > IPOIB_HANDOVER_MAX)
		return -EINVAL;
	return len / sizeof(move->ips[0]);
}

/* @avail and @len are of what follows @frame: @hlen bytes that end in the type, and a packet. */
static int offload_check(const struct ipoib_ext_frame *frame, size_t hlen, size_t avail, size_t len)
{
	const void *ip = (const void *)(frame + 1) + hlen;
	const struct ipoib_offload_packet pkt = {
		((const __be16 *)ip)[-1], ip, hlen, avail - hlen, len - hlen
	};
	struct ipoib_offload offload;

	if (!ipoib_offload_read(&offload, frame, &pkt))
		return -EBADMSG;
	return frame->gso_type == IPOIB_GSO_NONE ? 0 : hlen + offload.headers;
}

int ipoib_ext_check_frame(const struct ipoib_ext_frame *frame, size_t avail, size_t len)
{
	const struct ethhdr *eth = (const void *)(frame + 1);

	avail = min(avail, len);
	if (avail < IPOIB_EXT_OVERHEAD || !is_valid_ether_addr(eth->h_source))
		return -EINVAL;

	if (frame->flags & ~(IPOIB_FRAME_CSUM | IPOIB_FRAME_BY_IP))
		return -EBADMSG;
	if (!(frame->flags & IPOIB_FRAME_CSUM))
		return frame->gso_type == IPOIB_GSO_NONE ? 0 : -EBADMSG;

	return offload_check(frame, ETH_HLEN, avail - sizeof(*frame), len - sizeof(*frame));
}

int ipoib_ext_check_packet(const struct ipoib_ext_frame *frame, size_t avail, size_t len)
{
	avail = min(avail, len);
	if (avail < IPOIB_PACKET_OVERHEAD)
		return -EINVAL;
	if (frame->flags != IPOIB_FRAME_CSUM)
		return -EBADMSG;

	return offload_check(frame, IPOIB_PACKET_HLEN, avail - sizeof(*frame),
			     len - sizeof(*frame));
}
