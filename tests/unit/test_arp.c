// SPDX-License-Identifier: GPL-2.0

#include "../../ipoib_arp.c"
#include "unit.h"

#define NO_HWADDR	"00 000000 0000000000000000 0000000000000000 "

static void request_takes_the_wire_form(struct kunit *test)
{
	struct bytes eth = from_hex(test, "0001 0800 06 04 0001" MAC_A IP4_1 "000000000000" IP4_2);
	struct ipoib_arp arp = {};
	u8 *out = new_buffer(test);

	KUNIT_ASSERT_EQ(test, ipoib_arp_parse_eth(&arp, eth.data, eth.len), 0);
	KUNIT_EXPECT_MEMEQ(test, arp.sender_mac, mac_a, ETH_ALEN);

	memcpy(&arp.sender_hw, from_hex(test, HWADDR).data, IPOIB_HWADDR_LEN);
	ipoib_arp_write_wire(out, &arp);
	expect_hex(test, out, IPOIB_ARP_WIRE_LEN,
		   "0020 0800 14 04 0001" HWADDR IP4_1 NO_HWADDR IP4_2);
}

static void reply_takes_the_ethernet_form(struct kunit *test)
{
	struct bytes wire = from_hex(test, "0020 0800 14 04 0002" NO_HWADDR IP4_2 HWADDR IP4_1);
	struct ipoib_arp arp = {};
	u8 *out = new_buffer(test);

	KUNIT_ASSERT_EQ(test, ipoib_arp_parse_wire(&arp, wire.data, wire.len), 0);
	expect_hex(test, &arp.target_hw, IPOIB_HWADDR_LEN, HWADDR);

	ether_addr_copy(arp.sender_mac, mac_b);
	ether_addr_copy(arp.target_mac, mac_a);
	ipoib_arp_write_eth(out, &arp);
	expect_hex(test, out, IPOIB_ARP_ETH_LEN, "0001 0800 06 04 0002" MAC_B IP4_2 MAC_A IP4_1);
}

static void other_headers_are_refused(struct kunit *test)
{
	static const char *const headers[] = {
		"0020 0800 06 04 0001", "0001 0800 14 04 0001",
		"0001 86dd 06 04 0001", "0020 86dd 14 04 0001",
		"0001 0800 06 10 0001", "0020 0800 14 10 0001",
		"0001 0800 06 04 0003", "0020 0800 14 04 0000",
	};
	struct ipoib_arp arp;
	int i;

	for (i = 0; i < ARRAY_SIZE(headers); i++) {
		u8 *pkt = from_hex(test, headers[i]).data;

		KUNIT_EXPECT_EQ_MSG(test, ipoib_arp_parse_eth(&arp, pkt, 64), -EINVAL, "%d", i);
		KUNIT_EXPECT_EQ_MSG(test, ipoib_arp_parse_wire(&arp, pkt, 64), -EINVAL, "%d", i);
	}
}

static struct kunit_case arp_cases[] = {
	KUNIT_CASE(request_takes_the_wire_form),
	KUNIT_CASE(reply_takes_the_ethernet_form),
	KUNIT_CASE(other_headers_are_refused),
	{}
};

static struct kunit_suite arp_suite = {
	.name = "ipoib_arp",
	.test_cases = arp_cases,
};

kunit_test_suite(arp_suite);
