// SPDX-License-Identifier: GPL-2.0
/* Neighbour discovery: a rewrite is valid, bounded, and can be undone. */

#include "wire/ndisc.h"
#include "property.h"

static size_t ndisc_generate(struct dice *dice, u8 *pkt, u8 flags)
{
	static const u8 fixed_len[] = { 8, 16, 24, 24, 40 };
	size_t len = put_ip6(pkt, IPPROTO_ICMPV6, !roll(dice, 4));
	unsigned int kind = roll(dice, ARRAY_SIZE(fixed_len));
	unsigned int options = roll(dice, 5);

	roll_bytes(dice, pkt + len, fixed_len[kind]);
	pkt[len] = 133 + kind;
	pkt[len + 1] = 0;
	if (fixed_len[kind] >= 24)
		pkt[len + 8] = 0x20;
	len += fixed_len[kind];

	while (options--) {
		u8 type = 1 + roll(dice, 5);
		u8 units = type > 2 ? 1 + roll(dice, 4) : flags & INPUT_OTHER ? 3 : 1;

		roll_bytes(dice, pkt + len, units * 8);
		pkt[len] = type;
		pkt[len + 1] = units;
		if (type <= 2 && (flags & INPUT_OTHER))
			put16(pkt + len + 2, 0);
		len += units * 8;
	}

	seal_ip6(pkt, len);
	return len;
}

/* No address option is repeated or has a reserved bit set. */
static bool is_canonical(const struct ipoib_nd *nd)
{
	unsigned int seen = 0;
	const u8 *opt;

	for (opt = nd->pkt + nd->options_offset; opt < nd->pkt + nd->len; opt += opt[1] * 8) {
		if (opt[0] != 1 && opt[0] != 2)
			continue;
		if ((seen & opt[0]) || (nd->addr_len != ETH_ALEN && get16(opt + 2)))
			return false;
		seen |= opt[0];
	}
	return true;
}

/* Returns the rewritten packet, parsed into @to. */
static u8 *rewrite(struct kunit *test, struct ipoib_nd *to, const struct ipoib_nd *from,
		   const u8 *source, const u8 *target)
{
	size_t addr_len = ETH_ALEN + IPOIB_HWADDR_LEN - from->addr_len;
	u8 *out = tight_alloc(test, NULL, from->len + IPOIB_ND_GROWTH);
	int len = ipoib_nd_rewrite(out, from->len + IPOIB_ND_GROWTH, from, source, target);

	must(len > 0);
	tight_free(out);

	out = tight_alloc(test, NULL, len - 1);
	must(ipoib_nd_rewrite(out, len - 1, from, source, target) == -EMSGSIZE);
	tight_free(out);

	out = tight_alloc(test, NULL, len);
	must(ipoib_nd_rewrite(out, len, from, source, target) == len);
	must(!icmp6_error(out, from->icmp_offset, len));
	must(!ipoib_nd_parse(to, out, len, addr_len));
	must(to->len == len && to->type == from->type && to->router == from->router);
	must(is_canonical(to));
	must(!!to->source_addr == (source && from->source_addr));
	must(!!to->target_addr == (target && from->target_addr));
	must(!to->source_addr || !memcmp(to->source_addr, source, addr_len));
	must(!to->target_addr || !memcmp(to->target_addr, target, addr_len));
	return out;
}

static bool ndisc_check(struct kunit *test, u8 *pkt, size_t len, u8 flags)
{
	static const u8 source[IPOIB_HWADDR_LEN] = { 2, 1, 1, 1, 1, 1, [19] = 1 };
	static const u8 target[IPOIB_HWADDR_LEN] = { 2, 2, 2, 2, 2, 2, [19] = 2 };
	struct ipoib_nd nd, other, again;
	u8 *there, *back;
	size_t check;

	if (flags & INPUT_SEAL)
		seal_ip6(pkt, len);
	if (ipoib_nd_parse(&nd, pkt, len, flags & INPUT_OTHER ? IPOIB_HWADDR_LEN : ETH_ALEN))
		return false;

	must(nd.len <= len && pkt[7] == 255 && !icmp6_error(pkt, nd.icmp_offset, nd.len));
	must(!ipv6_addr_is_multicast(&nd.target) && !ipv6_addr_v4mapped(&nd.target));

	tight_free(rewrite(test, &other, &nd, NULL, NULL));
	there = rewrite(test, &other, &nd, source, target);
	back = rewrite(test, &again, &other, nd.source_addr, nd.target_addr);

	/* Both checksums are right, but one's complement has two zeros. */
	check = nd.icmp_offset + 2;
	if (is_canonical(&nd))
		must(again.len == nd.len && !memcmp(back, pkt, check) &&
		     !memcmp(back + check + 2, pkt + check + 2, nd.len - check - 2));

	tight_free(there);
	tight_free(back);
	return true;
}

const struct property property_ndisc = { "ndisc", ndisc_generate, ndisc_check };
