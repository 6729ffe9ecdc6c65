// SPDX-License-Identifier: GPL-2.0

#include "../../wire/ndisc.c"
#include "unit.h"

#define NS_ETH	"60000000 0020 3a ff" IP6_1 IP6_2 "87 00 ec69 00000000" IP6_2 "0101" MAC_A
#define NS_WIRE	"60000000 0030 3a ff" IP6_1 IP6_2 "87 00 a691 00000000" IP6_2 "0103 0000" HWADDR

#define ICMP_HEADER	"60000000 0000 3a ff" IP6_1 IP6_2
#define ANY		"00000000000000000000000000000000"
#define MAPPED		"00000000000000000000ffff" IP4_1
#define ALL_NODES	"ff020000000000000000000000000001"

static int parse_sealed(struct kunit *test, struct ipoib_nd *nd, const char *hex)
{
	struct bytes pkt = from_hex(test, hex);

	seal_ip6(pkt.data, pkt.len);
	return ipoib_nd_parse(nd, pkt.data, pkt.len, ETH_ALEN);
}

static void solicitation_takes_the_wire_form(struct kunit *test)
{
	struct bytes pkt = from_hex(test, NS_ETH "ffff");
	u8 *out = new_buffer(test);
	struct ipoib_nd nd;
	int len;

	KUNIT_ASSERT_EQ(test, ipoib_nd_parse(&nd, pkt.data, pkt.len, ETH_ALEN), 0);
	expect_hex(test, &nd.target, sizeof(nd.target), IP6_2);
	expect_hex(test, nd.source_addr, ETH_ALEN, MAC_A);
	KUNIT_EXPECT_NULL(test, nd.target_addr);

	len = ipoib_nd_rewrite(out, BUFFER_LEN, &nd, from_hex(test, HWADDR).data, NULL);
	expect_hex(test, out, len, NS_WIRE);
}

static void solicitation_takes_the_ethernet_form(struct kunit *test)
{
	struct bytes pkt = from_hex(test, NS_WIRE);
	u8 *out = new_buffer(test);
	struct ipoib_nd nd;

	KUNIT_ASSERT_EQ(test, ipoib_nd_parse(&nd, pkt.data, pkt.len, IPOIB_HWADDR_LEN), 0);
	expect_hex(test, nd.source_addr, IPOIB_HWADDR_LEN, HWADDR);
	expect_hex(test, out, ipoib_nd_rewrite(out, BUFFER_LEN, &nd, mac_a, NULL), NS_ETH);
}

static void repeated_option_is_left_out_and_others_stay(struct kunit *test)
{
	u8 *out = new_buffer(test);
	struct ipoib_nd nd;
	int len;

	KUNIT_ASSERT_EQ(test, parse_sealed(test, &nd, ICMP_HEADER "85000000 00000000 0101" MAC_A
					   "0e01 112233445566 0101" MAC_B), 0);
	expect_hex(test, nd.source_addr, ETH_ALEN, MAC_A);

	len = ipoib_nd_rewrite(out, BUFFER_LEN, &nd, from_hex(test, HWADDR).data, NULL);
	expect_hex(test, out + 48, len - 48, "0103 0000" HWADDR "0e01 112233445566");
}

static void routers_are_recognised(struct kunit *test)
{
	static const struct {
		const char *hex;
		bool router;
	} cases[] = {
		{ ICMP_HEADER "86000000 00000000 0000000000000000", true },
		{ ICMP_HEADER "88000000 80000000" IP6_1, true },
		{ ICMP_HEADER "88000000 60000000" IP6_1, false },
		{ ICMP_HEADER "87000000 80000000" IP6_1, false },
	};
	struct ipoib_nd nd;
	int i;

	for (i = 0; i < ARRAY_SIZE(cases); i++) {
		KUNIT_ASSERT_EQ(test, parse_sealed(test, &nd, cases[i].hex), 0);
		KUNIT_EXPECT_EQ_MSG(test, nd.router, cases[i].router, "case %d", i);
	}
}

static void what_a_host_must_discard_is_refused(struct kunit *test)
{
	static const char *const cases[][2] = {
		{ "hop limit", "60000000 0000 3a fe" IP6_1 IP6_2 "87000000 00000000" IP6_2 },
		{ "code", ICMP_HEADER "87010000 00000000" IP6_2 },
		{ "echo", ICMP_HEADER "80000000 00000000" IP6_2 },
		{ "short redirect", ICMP_HEADER "89000000 00000000" IP6_2 },
		{ "group target", ICMP_HEADER "87000000 00000000" ALL_NODES },
		{ "mapped target", ICMP_HEADER "88000000 00000000" MAPPED },
		{ "no target", ICMP_HEADER "88000000 00000000" ANY },
		{ "mapped source", "60000000 0000 3a ff" MAPPED IP6_2 "85000000 00000000" },
		{ "from ::", "60000000 0000 3a ff" ANY IP6_2 "85000000 00000000 0101" MAC_A },
		{ "empty option", ICMP_HEADER "85000000 00000000 0e00 000000000000" },
		{ "cut option", ICMP_HEADER "85000000 00000000 0e02 000000000000" },
		{ "other form", ICMP_HEADER "85000000 00000000 0103 0000" HWADDR },
		{ "fragment", "60000000 0000 2c ff" IP6_1 IP6_2
			      "3a000000 00000001 85000000 00000000" },
	};
	struct bytes pkt = from_hex(test, NS_ETH);
	struct ipoib_nd nd;
	int i;

	for (i = 0; i < ARRAY_SIZE(cases); i++)
		KUNIT_EXPECT_EQ_MSG(test, parse_sealed(test, &nd, cases[i][1]), -EINVAL,
				    "%s", cases[i][0]);

	pkt.data[pkt.len - 1] ^= 1;
	KUNIT_EXPECT_EQ(test, ipoib_nd_parse(&nd, pkt.data, pkt.len, ETH_ALEN), -EINVAL);
}

static void longest_packet_cannot_grow(struct kunit *test)
{
	size_t len = IP6_LEN + 65528, room = len + IPOIB_ND_GROWTH, at;
	struct bytes head = from_hex(test, NS_ETH);
	u8 *pkt = kunit_kzalloc(test, len + room, GFP_KERNEL);
	struct ipoib_nd nd;

	KUNIT_ASSERT_NOT_NULL(test, pkt);
	memcpy(pkt, head.data, head.len);
	for (at = head.len; at < len; at += 8)
		put16(pkt + at, 0x0e01);
	seal_ip6(pkt, len);

	KUNIT_ASSERT_EQ(test, ipoib_nd_parse(&nd, pkt, len, ETH_ALEN), 0);
	KUNIT_EXPECT_EQ(test, ipoib_nd_rewrite(pkt + len, room, &nd, head.data, NULL), -EMSGSIZE);
}

static struct kunit_case ndisc_cases[] = {
	KUNIT_CASE(solicitation_takes_the_wire_form),
	KUNIT_CASE(solicitation_takes_the_ethernet_form),
	KUNIT_CASE(repeated_option_is_left_out_and_others_stay),
	KUNIT_CASE(routers_are_recognised),
	KUNIT_CASE(what_a_host_must_discard_is_refused),
	KUNIT_CASE(longest_packet_cannot_grow),
	{}
};

static struct kunit_suite ndisc_suite = {
	.name = "ipoib_ndisc",
	.test_cases = ndisc_cases,
};

kunit_test_suite(ndisc_suite);
