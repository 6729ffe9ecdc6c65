// SPDX-License-Identifier: GPL-2.0
/* Too-big errors: valid, bounded, sent to the packet's source, and never the cause of another. */

#include "wire/compose.h"
#include "property.h"

static size_t too_big_generate(struct dice *dice, u8 *pkt, u8 flags)
{
	size_t len = flags & INPUT_OTHER ? put_ip6(pkt, IPPROTO_UDP, roll(dice, 2)) :
					   put_ip4(pkt, IPPROTO_UDP, roll(dice, 2));
	size_t payload = roll(dice, 1500);

	roll_bytes(dice, pkt + len, payload);
	seal_ip4(pkt, len + payload);
	seal_ip6(pkt, len + payload);
	return len + payload;
}

static void check_error4(struct kunit *test, const u8 *ip, size_t len, const u8 *pkt)
{
	must(len <= 576 && ip[0] == 0x45 && get16(ip + 2) == len && ip[9] == IPPROTO_ICMP);
	must(!sum_error(ip, IP4_LEN) && !sum_error(ip + IP4_LEN, len - IP4_LEN));
	must(!memcmp(ip + 12, pkt + 16, 4) && !memcmp(ip + 16, pkt + 12, 4));
	must(ip[12] >> 4 != 0xe && ip[16] >> 4 != 0xe);
	must(get16(ip + IP4_LEN) == 0x0304 && get16(ip + IP4_LEN + 6) == 1400);
	must(!memcmp(ip + IP4_LEN + 8, pkt, len - IP4_LEN - 8));
}

static void check_error6(struct kunit *test, const u8 *ip, size_t len, const u8 *pkt)
{
	must(len <= 1280 && get16(ip + 4) == len - IP6_LEN && ip[6] == IPPROTO_ICMPV6);
	must(!icmp6_error(ip, IP6_LEN, len));
	must(!memcmp(ip + 24, pkt + 8, 16) && ip[8] != 0xff && ip[24] != 0xff);
	must(get16(ip + IP6_LEN) == 0x0200 && get16(ip + IP6_LEN + 6) == 1400);
	must(!memcmp(ip + IP6_LEN + 8, pkt, len - IP6_LEN - 8));
}

static bool too_big_check(struct kunit *test, u8 *pkt, size_t len, u8 flags)
{
	static const u8 source[ETH_ALEN] = { 2, [5] = 1 }, dest[ETH_ALEN] = { 2, [5] = 2 };
	u8 *out = tight_alloc(test, NULL, IPOIB_COMPOSE_ERROR_MAX);
	u8 *second = tight_alloc(test, NULL, IPOIB_COMPOSE_ERROR_MAX);
	const struct ipoib_macs macs = { source, dest };

	len = ipoib_compose_too_big(out, &macs, pkt, len, 1400);
	if (len) {
		must(!memcmp(out, dest, ETH_ALEN) && !memcmp(out + ETH_ALEN, source, ETH_ALEN));
		must(get16(out + 12) == (pkt[0] >> 4 == 4 ? ETH_P_IP : ETH_P_IPV6));
		if (pkt[0] >> 4 == 4)
			check_error4(test, out + ETH_HLEN, len - ETH_HLEN, pkt);
		else
			check_error6(test, out + ETH_HLEN, len - ETH_HLEN, pkt);
		must(!ipoib_compose_too_big(second, &macs, out + ETH_HLEN, len - ETH_HLEN, 68));
	}

	tight_free(out);
	tight_free(second);
	return len;
}

const struct property property_too_big = { "too_big", too_big_generate, too_big_check };
