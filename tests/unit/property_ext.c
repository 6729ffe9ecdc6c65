// SPDX-License-Identifier: GPL-2.0
/* The extension: what passes a check is safe to act on. CM private data survives a round trip. */

#include "wire/offload.h"
#include "property.h"

#define READABLE	256

/* TCP or UDP, with the offloads of @msg to match. Returns the length, from @ip on. */
static size_t roll_transport(struct dice *dice, u8 *msg, u8 *ip, bool ipv6, bool segments)
{
	bool tcp = roll(dice, 2);
	u8 protocol = tcp ? IPPROTO_TCP : IPPROTO_UDP;
	size_t start = ipv6 ? put_ip6(ip, protocol, false) : put_ip4(ip, protocol, false);
	size_t len = start + 130 + roll(dice, 100);

	roll_bytes(dice, ip + start, len - start);
	ip[start + 12] = (5 + roll(dice, 11)) << 4;
	put16(ip + start + 2, 5300);
	put16(ip + start + 4, len - start);
	seal_ip4(ip, len);
	seal_ip6(ip, len);

	msg[3] = segments ? ipoib_gso_type(!tcp, ipv6, false) : 0;
	put16(msg + 4, IPOIB_GSO_MIN_SIZE + roll(dice, 20));
	put16(msg + 6, ip + start - msg - sizeof(struct ipoib_ext_frame));
	put16(msg + 8, tcp ? 16 : 6);
	return len;
}

/* The same inside UDP, GRE or IP. */
static size_t roll_tunnel(struct dice *dice, u8 *msg, u8 *ip, bool ipv6)
{
	unsigned int kind = roll(dice, 3), gap = kind ? 12 + 2 * roll(dice, 12) : 0;
	bool inner6 = roll(dice, 2);
	u8 protocols[] = { inner6 ? IPPROTO_IPV6 : IPPROTO_IPIP, IPPROTO_GRE, IPPROTO_UDP };
	size_t len, start = (ipv6 ? put_ip6 : put_ip4)(ip, protocols[kind], false);

	roll_bytes(dice, ip + start, gap);
	len = start + gap + roll_transport(dice, msg, ip + start + gap, inner6, true);
	if (kind) {
		put16(ip + start, roll(dice, 2) << 15 | roll(dice, 2) << 13);
		put16(ip + start + 4, len - start);
	}
	put16(ip + (ipv6 ? 4 : 2), ipv6 ? len - IP6_LEN : len);
	msg[3] |= IPOIB_GSO_TUNNEL;
	return len;
}

static size_t roll_frame(struct dice *dice, u8 *msg)
{
	u8 *eth = msg + sizeof(struct ipoib_ext_frame), *ip = eth + ETH_HLEN;
	bool ipv6 = roll(dice, 2), segments;

	roll_mac(dice, eth);
	roll_mac(dice, eth + ETH_ALEN);
	put16(eth + 12, ipv6 ? ETH_P_IPV6 : ETH_P_IP);
	msg[2] = roll(dice, 4);
	segments = msg[2] & IPOIB_FRAME_CSUM && roll(dice, 4);

	if (segments && roll(dice, 2))
		return IPOIB_EXT_OVERHEAD + roll_tunnel(dice, msg, ip, ipv6);
	return IPOIB_EXT_OVERHEAD + roll_transport(dice, msg, ip, ipv6, segments);
}

/* A frame with the same offloads, less its MACs. */
static size_t roll_packet(struct dice *dice, u8 *msg)
{
	size_t len = roll_frame(dice, msg) - 2 * ETH_ALEN;
	u8 *type = msg + sizeof(struct ipoib_ext_frame);

	memmove(type, type + 2 * ETH_ALEN, len - sizeof(struct ipoib_ext_frame));
	msg[2] = IPOIB_FRAME_CSUM;
	put16(msg + 6, get16(msg + 6) - 2 * ETH_ALEN);
	return len;
}

static size_t ext_generate(struct dice *dice, u8 *msg, u8 flags)
{
	unsigned int count = roll(dice, 12), offset = roll(dice, 4000);

	roll_bytes(dice, msg, 256);
	if (flags & INPUT_OTHER) {
		memcpy(msg, "IbEt\1", 5);
		msg[5] |= IPOIB_FLAG_EXTENDED;
		roll_mac(dice, msg + 6);
		roll_mac(dice, msg + 18);
		return 24 + count;
	}

	msg[0] = IPOIB_EXT_VERSION;
	msg[1] = 1 + roll(dice, IPOIB_EXT_RAILS);
	switch (msg[1]) {
	case IPOIB_EXT_FENCE:
		msg[2] %= 128;
		return 4;
	case IPOIB_EXT_RAILS:
		return 152 + count;
	case IPOIB_EXT_PIECE:
		put16(msg + 4, offset);
		put16(msg + 6, offset + 4 + count + roll(dice, 2) * 1000);
		return 8 + 4 + count;
	case IPOIB_EXT_FRAME:
		return roll_frame(dice, msg);
	case IPOIB_EXT_PACKET:
		return roll_packet(dice, msg);
	case IPOIB_EXT_CTAG:
	case IPOIB_EXT_STAG:
		msg[4] = IPOIB_EXT_VERSION;
		msg[5] = IPOIB_EXT_FRAME;
		return 4 + roll_frame(dice, msg + 4);
	case IPOIB_EXT_HELLO ... IPOIB_EXT_RESERVED_12:
	case IPOIB_EXT_RESERVED_15:
		put16(msg + 2, roll(dice, 2) << 12 | (1 + roll(dice, 0xfff)));
		roll_mac(dice, msg + 4);
		return 20 + count;
	default:
		roll_mac(dice, msg + 2);
		return 8 + 16 * count;
	}
}

static bool is_station(const u8 *mac)
{
	return !(mac[0] & 1) && memchr_inv(mac, 0, ETH_ALEN);
}

/* Its link header has @hlen bytes, and the check has found @headers. */
static void check_offloads(struct kunit *test, const u8 *msg, size_t len, size_t hlen, int headers)
{
	const u8 *link = msg + sizeof(struct ipoib_ext_frame);
	size_t start = get16(msg + 6);
	size_t outer = get16(link + hlen - 2) == ETH_P_IP ? IP4_LEN : IP6_LEN;
	u8 type = msg[3] & ~IPOIB_GSO_TUNNEL;
	bool v6 = type == IPOIB_GSO_TCPV6 || type == IPOIB_GSO_UDPV6;
	size_t inner = v6 ? IP6_LEN : IP4_LEN;

	must(!headers == (msg[3] == IPOIB_GSO_NONE));
	len -= sizeof(struct ipoib_ext_frame);

	if (msg[2] & IPOIB_FRAME_CSUM) {
		must(msg[3] & IPOIB_GSO_TUNNEL ? start >= hlen + outer + inner :
						 start == hlen + outer);
		must(start + get16(msg + 8) + 2 <= len);
	}
	if (!headers)
		return;

	must(msg[2] & IPOIB_FRAME_CSUM && type >= IPOIB_GSO_TCPV4 && type <= IPOIB_GSO_UDPV6);
	must(link[start - inner] >> 4 == (v6 ? 6 : 4));
	must(headers < len && headers <= hlen + IPOIB_OFFLOAD_HEADERS);
	must(get16(msg + 4) >= IPOIB_GSO_MIN_SIZE && get16(msg + 4) != 0xffff);
	if (type <= IPOIB_GSO_TCPV6) {
		must(get16(msg + 8) == 16 && headers >= start + 20);
		must(headers == start + (link[start + 12] >> 4) * 4);
	} else {
		must(get16(msg + 8) == 6 && headers == start + 8);
		must(start + get16(link + start + 4) == len);
		must(len - headers <= get16(msg + 4) * IPOIB_UDP_SEGMENTS);
	}
}

static bool check_frame(struct kunit *test, const u8 *msg, size_t avail, size_t len)
{
	int headers = ipoib_ext_check_frame((const void *)msg, avail, len);

	if (headers < 0)
		return false;

	must(len >= IPOIB_EXT_OVERHEAD);
	must(is_station(msg + sizeof(struct ipoib_ext_frame) + ETH_ALEN));
	check_offloads(test, msg, len, ETH_HLEN, headers);
	return true;
}

static bool check_packet(struct kunit *test, const u8 *msg, size_t avail, size_t len)
{
	int headers = ipoib_ext_check_packet((const void *)msg, avail, len);

	if (headers < 0)
		return false;

	must(len >= IPOIB_PACKET_OVERHEAD && msg[2] == IPOIB_FRAME_CSUM);
	check_offloads(test, msg, len, IPOIB_PACKET_HLEN, headers);
	return true;
}

static bool check_message(struct kunit *test, const u8 *msg, size_t avail, size_t len)
{
	int count;

	switch (ipoib_ext_kind(msg, len)) {
	case IPOIB_EXT_PIECE:
		if (ipoib_ext_check_piece((const void *)msg, len))
			return false;
		must(len > 8 && get16(msg + 4) + len - 8 <= get16(msg + 6));
		must(get16(msg + 6) >= IPOIB_ENCAP_LEN && get16(msg + 6) <= IPOIB_SPLIT_MAX);
		return true;
	case IPOIB_EXT_FRAME:
		return check_frame(test, msg, avail, len);
	case IPOIB_EXT_PACKET:
		return check_packet(test, msg, avail, len);
	case IPOIB_EXT_MOVE:
	case IPOIB_EXT_HANDOVER:
	case IPOIB_EXT_ROUTERS:
		count = ipoib_ext_check_move((const void *)msg, len);
		if (count < 0)
			return false;
		must(count <= IPOIB_HANDOVER_MAX && len == 8 + 16 * count && is_station(msg + 2));
		return true;
	case IPOIB_EXT_CTAG:
	case IPOIB_EXT_STAG:
		if (ipoib_ext_check_tag((const void *)msg, len))
			return false;
		must(len >= 6 && msg[4] == IPOIB_EXT_VERSION && msg[5] == IPOIB_EXT_FRAME);
		return check_frame(test, msg + 4, avail - 4, len - 4);
	case IPOIB_EXT_HELLO ... IPOIB_EXT_RESERVED_12:
	case IPOIB_EXT_RESERVED_15:
		if (ipoib_ext_check_notice((const void *)msg, len))
			return false;
		must(len >= 20);
		must(msg[1] != IPOIB_EXT_MOVE_TAGGED ||
		     (is_station(msg + 4) && get16(msg + 2) % 4096 && get16(msg + 2) < 2 * 4096));
		return true;
	case IPOIB_EXT_FENCE:
		if (ipoib_ext_check_fence((const void *)msg, len))
			return false;
		must(len == 4 && ipoib_rail_of(msg[2]) < IPOIB_MAX_RAILS);
		must(ipoib_lane_number(ipoib_rail_of(msg[2]), ipoib_index_of(msg[2])) == msg[2]);
		return true;
	default:
		must(ipoib_ext_kind(msg, len) < 0 && ipoib_ext_check_fence((const void *)msg, len));
		if (ipoib_ext_check_rails((const void *)msg, len))
			return false;
		must(len >= 12 + 7 * 20 && msg[0] == 1 && msg[1] == 16);
		return true;
	}
}

static bool check_trailer(struct kunit *test, const u8 *tail, size_t len)
{
	const struct ipoib_ext_trailer *trailer = ipoib_ext_trailer_parse(tail, len);
	u8 again[IPOIB_TRAILER_LEN] __aligned(2);

	ipoib_short_trailer_write(again, ipoib_trailer_flags(tail, len));
	must(!ip_compute_csum(again, sizeof(struct ipoib_short_trailer)));
	must(!again[5] || !memcmp(again, tail, 6));
	if (!trailer)
		return false;

	must(again[5] == trailer->flags);
	must(is_station(trailer->source) && is_station(trailer->claimed));
	ipoib_ext_trailer_write(again, trailer->source, trailer->dest, trailer->claimed,
				trailer->flags);
	must(!ip_compute_csum(again, sizeof(again)));
	must(!memcmp(again, tail, 24));
	return true;
}

static bool ext_check(struct kunit *test, u8 *msg, size_t len, u8 flags)
{
	size_t avail = min_t(size_t, len, READABLE);
	bool accepted;
	u8 *head;

	if (flags & INPUT_OTHER) {
		if (len)
			check_trailer(test, msg + 1, len - 1);
		return check_trailer(test, msg, len);
	}

	head = tight_alloc(test, msg, avail);
	accepted = check_message(test, head, avail, len);
	must(accepted == check_message(test, msg, len, len));

	/* The rest is never read, so its last bytes can stand for a length of up to 128 KiB. */
	if (len > READABLE)
		check_message(test, head, avail, len + get16(msg + len - 2) * (1 + (flags >> 7)));

	tight_free(head);
	return accepted;
}

const struct property property_ext = { "ext", ext_generate, ext_check };

static size_t cm_data_generate(struct dice *dice, u8 *buf, u8 flags)
{
	size_t len = 8 + roll(dice, 85);

	roll_bytes(dice, buf, 92);
	buf[2] = 0x04;
	buf[6] |= 0x01;
	buf[18] |= 0x01;
	if (flags & INPUT_OTHER)
		memcpy(buf + 8, "IbEt\1", 5);
	return len;
}

static bool cm_data_check(struct kunit *test, u8 *buf, size_t len, u8 flags)
{
	struct ipoib_cm_data data, again;
	u8 *out;

	if (ipoib_cm_data_parse(&data, buf, len))
		return false;

	must(data.qpn > 1 && data.qpn < 0xffffff && data.max_message >= 72);
	must(!data.ext_max_message || data.ext_max_message >= 72 + IPOIB_EXT_OVERHEAD);

	out = tight_alloc(test, NULL, IPOIB_CM_DATA_LEN);
	ipoib_cm_data_write(out, &data);
	must(!out[0] && !memcmp(out + 1, buf + 1, 7));
	if (len >= IPOIB_CM_DATA_LEN && !memcmp(buf + 8, "IbEt\1", 5))
		must(!memcmp(out + 8, buf + 8, min_t(size_t, len, IPOIB_CM_DATA_LEN) - 8));
	else
		must(!data.ext_max_message && !data.packet_max_message && ipv6_addr_any(&data.ip));

	must(!ipoib_cm_data_parse(&again, out, IPOIB_CM_DATA_LEN));
	must(data.ours == (len >= IPOIB_CM_DATA_LEN && !memcmp(buf + 8, "IbEt\1", 5)));
	must(again.ours && !memcmp(&again, &data, offsetof(struct ipoib_cm_data, ours)));
	tight_free(out);
	return true;
}

const struct property property_cm_data = { "cm_data", cm_data_generate, cm_data_check };
