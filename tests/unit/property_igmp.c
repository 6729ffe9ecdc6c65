// SPDX-License-Identifier: GPL-2.0
/* IGMP and MLD: only groups are reported, and none from a packet that is refused. */

#include "wire/igmp.h"
#include "property.h"

struct listener {
	struct kunit *test;
	bool mld;
	size_t calls;
};

static size_t roll_group(struct dice *dice, u8 *out, size_t addr_len)
{
	roll_bytes(dice, out, addr_len);
	out[0] = addr_len == 4 ? 239 : 0xff;
	return addr_len;
}

static size_t igmp_generate(struct dice *dice, u8 *pkt, u8 flags)
{
	static const u8 types[2][3] = { { 0x16, 0x17, 0x22 }, { 131, 132, 143 } };
	bool mld = flags & INPUT_OTHER;
	size_t len = mld ? put_ip6(pkt, IPPROTO_ICMPV6, true) : put_ip4(pkt, IPPROTO_IGMP, true);
	unsigned int kind = roll(dice, 3), records = 1 + roll(dice, 4);
	size_t addr_len = mld ? 16 : 4;

	memset(pkt + len, 0, 8);
	pkt[len] = types[mld][kind];
	if (kind < 2) {
		len += mld ? 8 : 4;
		len += roll_group(dice, pkt + len, addr_len);
	} else {
		put16(pkt + len + 6, records);
		for (len += 8; records; records--) {
			unsigned int sources = 1 + roll(dice, 3), aux_words = roll(dice, 2);
			size_t rest = sources * addr_len + aux_words * 4;

			pkt[len] = 1 + roll(dice, 6);
			pkt[len + 1] = aux_words;
			put16(pkt + len + 2, sources);
			len += 4 + roll_group(dice, pkt + len + 4, addr_len);
			roll_bytes(dice, pkt + len, rest);
			len += rest;
		}
	}

	seal_ip4(pkt, len);
	seal_ip6(pkt, len);
	return len;
}

static void hear(void *ctx, const struct in6_addr *group, bool join)
{
	struct listener *listener = ctx;
	struct kunit *test = listener->test;

	if (listener->mld)
		must(group->s6_addr[0] == 0xff);
	else
		must(ipv6_addr_v4mapped(group) && group->s6_addr[12] >> 4 == 0xe);
	listener->calls++;
}

static bool igmp_check(struct kunit *test, u8 *pkt, size_t len, u8 flags)
{
	struct listener listener = { test, flags & INPUT_OTHER };
	int err;

	if (flags & INPUT_SEAL) {
		seal_ip4(pkt, len);
		seal_ip6(pkt, len);
	}

	err = listener.mld ? ipoib_mld_parse(pkt, len, hear, &listener) :
			     ipoib_igmp_parse(pkt, len, hear, &listener);
	must(!err || (err == -EINVAL && !listener.calls));
	must(listener.calls <= len / 8);
	return listener.calls;
}

const struct property property_igmp = { "igmp", igmp_generate, igmp_check };
