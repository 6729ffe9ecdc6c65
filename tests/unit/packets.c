// SPDX-License-Identifier: GPL-2.0

#include "packets.h"

#define MISALIGNMENT	2

u32 roll(struct dice *dice, u32 sides)
{
	dice->state = dice->state * 6364136223846793005ULL + 1442695040888963407ULL;
	return (dice->state >> 32) * sides >> 32;
}

void roll_bytes(struct dice *dice, u8 *out, size_t len)
{
	while (len--)
		*out++ = roll(dice, 256);
}

void roll_mac(struct dice *dice, u8 *mac)
{
	roll_bytes(dice, mac, ETH_ALEN);
	mac[0] = (mac[0] & 0xfe) | 0x02;
}

u8 *tight_alloc(struct kunit *test, const void *data, size_t len)
{
	u8 *buf = kmalloc(MISALIGNMENT + len, GFP_KERNEL);

	KUNIT_ASSERT_TRUE(test, buf);
	if (data)
		memcpy(buf + MISALIGNMENT, data, len);
	else
		memset(buf + MISALIGNMENT, 0xa5, len);
	return buf + MISALIGNMENT;
}

void tight_free(u8 *buf)
{
	kfree(buf - MISALIGNMENT);
}

static u32 add_words(u32 sum, const u8 *data, size_t len)
{
	for (; len > 1; data += 2, len -= 2)
		sum += get16(data);
	return len ? sum + (data[0] << 8) : sum;
}

static u16 error_of(u32 sum)
{
	return (0xffff - sum % 0xffff) % 0xffff;
}

u16 sum_error(const u8 *data, size_t len)
{
	return error_of(add_words(0, data, len));
}

u16 udp4_error(const u8 *pkt, size_t len)
{
	size_t offset = ip4_header_len(pkt);
	u32 pseudo = add_words(IPPROTO_UDP + len - offset, pkt + 12, 8);

	return error_of(add_words(pseudo, pkt + offset, len - offset));
}

u16 icmp6_error(const u8 *pkt, size_t offset, size_t len)
{
	u32 pseudo = add_words(IPPROTO_ICMPV6 + len - offset, pkt + 8, 32);

	return error_of(add_words(pseudo, pkt + offset, len - offset));
}

size_t put_ip4(u8 *pkt, u8 protocol, bool router_alert)
{
	const u8 header[] = {
		router_alert ? 0x46 : 0x45, 0, 0, 0, 0, 0, 0, 0, 64, protocol, 0, 0,
		192, 0, 2, 1,
		192, 0, 2, 2,
		0x94, 4, 0, 0,
	};

	memcpy(pkt, header, ip4_header_len(header));
	return ip4_header_len(header);
}

size_t put_ip6(u8 *pkt, u8 protocol, bool router_alert)
{
	const u8 header[] = {
		0x60, 0, 0, 0, 0, 0, router_alert ? 0 : protocol, 255,
		0x20, 0x01, 0x0d, 0xb8, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1,
		0x20, 0x01, 0x0d, 0xb8, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 2,
		protocol, 0, 5, 2, 0, 0, 1, 0,
	};
	size_t len = router_alert ? sizeof(header) : IP6_LEN;

	memcpy(pkt, header, len);
	return len;
}

void seal_ip4(u8 *pkt, size_t len)
{
	struct ipoib_inet4 ip;
	u8 *payload;

	if (!ipoib_inet4_peek(&ip, pkt, len))
		return;

	put16(pkt + 2, len);
	put16(pkt + 10, 0);
	put16(pkt + 10, sum_error(pkt, ip.offset));
	if (len - ip.offset < 8)
		return;

	payload = pkt + ip.offset;
	if (ip.hdr.protocol == IPPROTO_UDP) {
		put16(payload + 4, len - ip.offset);
		put16(payload + 6, 0);
		put16(payload + 6, udp4_error(pkt, len) ?: 0xffff);
	} else if (ip.hdr.protocol != IPPROTO_TCP) {
		put16(payload + 2, 0);
		put16(payload + 2, sum_error(payload, len - ip.offset));
	}
}

void seal_ip6(u8 *pkt, size_t len)
{
	struct ipoib_inet6 ip;

	if (!ipoib_inet6_peek(&ip, pkt, len))
		return;

	put16(pkt + 4, len - IP6_LEN);
	if (ip.protocol == IPPROTO_ICMPV6 && len - ip.offset >= 4) {
		put16(pkt + ip.offset + 2, 0);
		put16(pkt + ip.offset + 2, icmp6_error(pkt, ip.offset, len));
	}
}

size_t put_dhcp(u8 *pkt, u32 xid, const u8 *mac, const u8 *options, size_t options_len,
		size_t min_len)
{
	size_t len = IP4_LEN + UDP_LEN + max_t(size_t, BP_OPTIONS + options_len, min_len);
	u8 *bootp = pkt + IP4_LEN + UDP_LEN;

	memset(pkt, 0, len);
	put_ip4(pkt, IPPROTO_UDP, false);
	put16(pkt + IP4_LEN, 68);
	put16(pkt + IP4_LEN + 2, 67);

	bootp[BP_OP] = 1;
	bootp[BP_HTYPE] = 1;
	bootp[BP_HLEN] = ETH_ALEN;
	put16(bootp + BP_XID, xid >> 16);
	put16(bootp + BP_XID + 2, xid);
	memcpy(bootp + BP_CHADDR, mac, ETH_ALEN);
	put16(bootp + BP_COOKIE, 0x6382);
	put16(bootp + BP_COOKIE + 2, 0x5363);
	memcpy(bootp + BP_OPTIONS, options, options_len);

	seal_ip4(pkt, len);
	return len;
}

void make_dhcp_reply(u8 *pkt, size_t len, unsigned int port)
{
	u8 *udp = pkt + ip4_header_len(pkt);

	put16(udp, 67);
	put16(udp + 2, port);
	bootp_of(pkt)[BP_OP] = 2;
	seal_ip4(pkt, len);
}
