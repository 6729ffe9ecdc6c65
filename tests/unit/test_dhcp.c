// SPDX-License-Identifier: GPL-2.0

#include "../../wire/dhcp.c"
#include "unit.h"

#define DISCOVER	"350101 "
#define OFFER		"350102 "
#define NAK		"350106 "
#define OUR_ID		"3d0f ff 49624574 0003 0001 "
#define OTHER_ID	"3d03 00 6162 "
#define BOOTP_AT	(IP4_LEN + UDP_LEN)

struct dhcp_node {
	struct ipoib_dhcp_table table;
	struct ipoib_dhcp_msg msg;
};

static const u8 no_mac[ETH_ALEN];

static int dhcp_test_init(struct kunit *test)
{
	struct dhcp_node *node = kunit_kzalloc(test, sizeof(*node), GFP_KERNEL);

	if (!node)
		return -ENOMEM;
	node->msg.sender_mac = mac_b;
	test->priv = node;
	return 0;
}

static struct ipoib_dhcp_msg *msg_of(struct kunit *test)
{
	return &((struct dhcp_node *)test->priv)->msg;
}

/* With no @mac, in IPoIB's form. */
static struct bytes request(struct kunit *test, u32 xid, const u8 *mac, const char *options)
{
	struct bytes pkt = from_hex(test, options);
	u8 *out = new_buffer(test);

	pkt.len = put_dhcp(out, xid, mac ?: no_mac, pkt.data, pkt.len, 300);
	pkt.data = out;
	if (!mac)
		put16(out + BOOTP_AT + BP_HTYPE, 0x2000);
	seal_ip4(out, pkt.len);
	return pkt;
}

static struct bytes reply(struct kunit *test, u32 xid, const u8 *mac, const char *options)
{
	struct bytes pkt = request(test, xid, mac, options);

	make_dhcp_reply(pkt.data, pkt.len, 68);
	return pkt;
}

static struct bytes with(struct kunit *test, struct bytes pkt, size_t offset, const char *hex)
{
	struct bytes value = from_hex(test, hex);

	memcpy(pkt.data + BOOTP_AT + offset, value.data, value.len);
	pkt.len = max(pkt.len, BOOTP_AT + offset + value.len);
	seal_ip4(pkt.data, pkt.len);
	return pkt;
}

static struct bytes pass(struct kunit *test, struct bytes pkt, bool outward)
{
	struct dhcp_node *node = test->priv;
	u8 *out = new_buffer(test);
	int len;

	node->msg.pkt = pkt.data;
	node->msg.len = pkt.len;
	len = outward ? ipoib_dhcp_to_wire(&node->table, &node->msg, out, BUFFER_LEN) :
			ipoib_dhcp_from_wire(&node->table, &node->msg, out, BUFFER_LEN);
	KUNIT_ASSERT_GT(test, len, 0);
	return (struct bytes) { out, len };
}

static struct bytes to_wire(struct kunit *test, struct bytes pkt)
{
	return pass(test, pkt, true);
}

static struct bytes from_wire(struct kunit *test, struct bytes pkt)
{
	return pass(test, pkt, false);
}

static struct bytes flagged(struct kunit *test, struct bytes pkt)
{
	return with(test, pkt, BP_FLAGS, "8000");
}

static void expect_same(struct kunit *test, struct bytes got, struct bytes expected)
{
	KUNIT_ASSERT_EQ(test, got.len, expected.len);
	KUNIT_EXPECT_MEMEQ(test, got.data, expected.data, got.len);
}

/* The client that a reply from the wire is for, or all zeros. */
static const u8 *client_of(struct kunit *test, u32 xid, const char *options)
{
	from_wire(test, reply(test, xid, NULL, options));
	return msg_of(test)->client_mac;
}

static void request_gets_an_identifier_and_the_broadcast_flag(struct kunit *test)
{
	expect_same(test, to_wire(test, request(test, 1, mac_a, DISCOVER "ff")),
		    flagged(test, request(test, 1, NULL, DISCOVER OUR_ID MAC_A "ff")));
}

static void only_a_clients_own_request_names_its_lease(struct kunit *test)
{
	struct bytes taking = request(test, 1, mac_a, "350103 3204c0000207 ff");

	to_wire(test, taking);
	KUNIT_EXPECT_EQ(test, ntohl(msg_of(test)->lease), 0xc0000207);
	to_wire(test, request(test, 2, mac_a, DISCOVER "3204c0000207 ff"));
	KUNIT_EXPECT_EQ(test, ntohl(msg_of(test)->lease), 0);
	to_wire(test, with(test, taking, BP_GIADDR, "c0000201"));
	KUNIT_EXPECT_EQ(test, ntohl(msg_of(test)->lease), 0);
}

static void renewal_loses_the_broadcast_flag_and_keeps_its_identifier(struct kunit *test)
{
	struct bytes renewal = flagged(test, request(test, 1, mac_a, OTHER_ID "ff"));

	expect_same(test, to_wire(test, with(test, renewal, BP_CIADDR, IP4_1)),
		    with(test, request(test, 1, NULL, OTHER_ID "ff"), BP_CIADDR, IP4_1));

	/* It came by way of a router, whose MAC the frame had. */
	expect_hex(test, client_of(test, 1, "ff"), ETH_ALEN, MAC_B);
}

static void identifier_goes_before_the_relay_option_and_needs_no_end(struct kunit *test)
{
	expect_same(test, to_wire(test, request(test, 1, mac_a, DISCOVER "5202 0100")),
		    flagged(test, request(test, 1, NULL, DISCOVER OUR_ID MAC_A "5202 0100")));
}

static void full_packet_grows_and_shrinks_back(struct kunit *test)
{
	struct bytes sent = flagged(test, request(test, 1, mac_a, "0c50"));
	struct bytes wire = to_wire(test, with(test, sent, BP_OPTIONS + 0x52, "ff"));

	sent.len = BOOTP_AT + BP_OPTIONS + 0x53;
	KUNIT_EXPECT_EQ(test, wire.len, sent.len + 17);
	expect_same(test, from_wire(test, wire), sent);
}

static void reply_is_restored_whether_or_not_it_echoes(struct kunit *test)
{
	static const char *const replies[] = { OFFER OUR_ID MAC_A "ff", OFFER "ff" };
	int i;

	to_wire(test, request(test, 1, mac_a, DISCOVER "ff"));
	for (i = 0; i < ARRAY_SIZE(replies); i++) {
		expect_same(test, from_wire(test, flagged(test, reply(test, 1, NULL, replies[i]))),
			    reply(test, 1, mac_a, OFFER "ff"));
		expect_hex(test, msg_of(test)->client_mac, ETH_ALEN, MAC_A);
	}
}

static void echo_tells_apart_clients_with_one_xid(struct kunit *test)
{
	to_wire(test, request(test, 1, mac_a, OTHER_ID "ff"));
	to_wire(test, request(test, 1, mac_b, "ff"));

	expect_same(test, from_wire(test, reply(test, 1, NULL, OTHER_ID "ff")),
		    reply(test, 1, mac_a, OTHER_ID "ff"));
	expect_hex(test, client_of(test, 1, OUR_ID MAC_B "ff"), ETH_ALEN, MAC_B);
	expect_hex(test, client_of(test, 1, "3d02 0063 ff"), ETH_ALEN, "000000000000");
}

static void our_identifier_is_enough_even_in_an_overloaded_field(struct kunit *test)
{
	struct bytes wire = reply(test, 1, NULL, "340101 ff");

	expect_same(test, from_wire(test, with(test, wire, BP_FILE, OUR_ID MAC_A "ff")),
		    with(test, reply(test, 1, mac_a, "340101 ff"), BP_FILE + 17, "ff"));
	expect_hex(test, msg_of(test)->client_mac, ETH_ALEN, MAC_A);
}

static void server_sees_the_best_known_mac(struct kunit *test)
{
	static const struct {
		const char *options;
		bool sender_is_true;
		const char *giaddr;
		const char *chaddr;
	} cases[] = {
		{ OUR_ID MAC_A "ff", true, "", MAC_A },
		{ "3d07 01" MAC_A "ff", true, "", MAC_B },
		{ "3d07 01" MAC_A "ff", true, IP4_1, MAC_A },
		{ "3d07 01" MAC_A "ff", false, "", MAC_A },
		{ "3d07 01 ffffffffffff ff", false, "", MAC_B },
		{ OTHER_ID "ff", false, "", MAC_B },
	};
	int i;

	for (i = 0; i < ARRAY_SIZE(cases); i++) {
		struct bytes pkt = request(test, i, NULL, cases[i].options);
		bool relayed = *cases[i].giaddr;
		u8 *bootp;

		msg_of(test)->sender_is_true = cases[i].sender_is_true;
		bootp = bootp_of(from_wire(test, with(test, pkt, BP_GIADDR, cases[i].giaddr)).data);
		expect_hex(test, bootp, 3, "01 01 06");
		expect_hex(test, bootp + BP_CHADDR, ETH_ALEN, cases[i].chaddr);
		expect_hex(test, bootp + BP_FLAGS, 2, relayed ? "0000" : "8000");
	}
}

static void servers_reply_is_turned_back(struct kunit *test)
{
	from_wire(test, request(test, 1, NULL, DISCOVER OUR_ID MAC_A "ff"));
	expect_same(test, to_wire(test, reply(test, 1, mac_a, OFFER "ff")),
		    reply(test, 1, NULL, OFFER OUR_ID MAC_A "ff"));
}

static void reply_to_a_relay_ignores_the_broadcast_that_it_relayed(struct kunit *test)
{
	struct bytes pkt = with(test, reply(test, 1, mac_a, OFFER "ff"), BP_GIADDR, IP4_1);

	from_wire(test, request(test, 1, NULL, DISCOVER OUR_ID MAC_A "ff"));
	make_dhcp_reply(pkt.data, pkt.len, 67);
	expect_same(test, to_wire(test, pkt), pkt);
	KUNIT_EXPECT_FALSE(test, msg_of(test)->broadcast);
}

static void client_without_a_usable_address_gets_a_broadcast(struct kunit *test)
{
	to_wire(test, reply(test, 1, mac_a, OFFER "ff"));
	KUNIT_EXPECT_TRUE(test, msg_of(test)->broadcast);
	to_wire(test, with(test, reply(test, 1, mac_a, OFFER "ff"), BP_CIADDR, IP4_1));
	KUNIT_EXPECT_FALSE(test, msg_of(test)->broadcast);
	to_wire(test, with(test, reply(test, 1, mac_a, NAK "ff"), BP_CIADDR, IP4_1));
	KUNIT_EXPECT_TRUE(test, msg_of(test)->broadcast);
}

static void everything_else_is_copied(struct kunit *test)
{
	const struct bytes cases[] = {
		with(test, request(test, 1, mac_a, "ff"), BP_GIADDR, IP4_1),
		with(test, flagged(test, request(test, 2, mac_a, "ff")), BP_COOKIE, "00"),
		flagged(test, request(test, 3, mac_a, "0cff")),
		with(test, request(test, 4, mac_a, "ff"), BP_OP, "03"),
		reply(test, 5, mac_a, "ff"),
		reply(test, 6, NULL, OTHER_ID "ff"),
	};
	int i;

	for (i = 0; i < ARRAY_SIZE(cases); i++) {
		expect_same(test, to_wire(test, cases[i]), cases[i]);
		expect_same(test, from_wire(test, cases[i]), cases[i]);
	}
}

static void absent_or_wrong_checksum_stays_so(struct kunit *test)
{
	struct bytes pkt = request(test, 1, mac_a, DISCOVER "ff"), wire;

	pkt.data[IP4_LEN + 7] ^= 1;
	wire = to_wire(test, pkt);
	KUNIT_EXPECT_NE(test, udp4_error(wire.data, wire.len), 0);

	put16(pkt.data + IP4_LEN + 6, 0);
	KUNIT_EXPECT_EQ(test, get16(to_wire(test, pkt).data + IP4_LEN + 6), 0);
}

static void request_is_forgotten_in_time(struct kunit *test)
{
	msg_of(test)->now = U32_MAX - 1;
	to_wire(test, request(test, 1, mac_a, "ff"));

	msg_of(test)->now += IPOIB_DHCP_LIFETIME;
	expect_hex(test, client_of(test, 1, "ff"), ETH_ALEN, MAC_A);
	msg_of(test)->now++;
	expect_hex(test, client_of(test, 1, "ff"), ETH_ALEN, "000000000000");
}

static void flood_from_one_sender_pushes_out_nobody_else(struct kunit *test)
{
	u8 mac[ETH_ALEN] __aligned(2) = { 2, 1 };
	int i;

	msg_of(test)->sender_mac = mac;
	for (i = 0; i < IPOIB_DHCP_SLOTS - 1; i++) {
		mac[5] = i;
		to_wire(test, request(test, i, mac, "ff"));
	}

	msg_of(test)->sender_mac = mac_b;
	for (i = 0; i < 2 * IPOIB_DHCP_SLOTS; i++) {
		mac[5] = i;
		to_wire(test, request(test, 1000 + i, mac, "ff"));
	}

	for (i = 0; i < IPOIB_DHCP_SLOTS - 1; i++) {
		mac[5] = i;
		KUNIT_EXPECT_TRUE(test, ether_addr_equal(client_of(test, i, "ff"), mac));
	}
}

static struct kunit_case dhcp_cases[] = {
	KUNIT_CASE(request_gets_an_identifier_and_the_broadcast_flag),
	KUNIT_CASE(only_a_clients_own_request_names_its_lease),
	KUNIT_CASE(renewal_loses_the_broadcast_flag_and_keeps_its_identifier),
	KUNIT_CASE(identifier_goes_before_the_relay_option_and_needs_no_end),
	KUNIT_CASE(full_packet_grows_and_shrinks_back),
	KUNIT_CASE(reply_is_restored_whether_or_not_it_echoes),
	KUNIT_CASE(echo_tells_apart_clients_with_one_xid),
	KUNIT_CASE(our_identifier_is_enough_even_in_an_overloaded_field),
	KUNIT_CASE(server_sees_the_best_known_mac),
	KUNIT_CASE(servers_reply_is_turned_back),
	KUNIT_CASE(reply_to_a_relay_ignores_the_broadcast_that_it_relayed),
	KUNIT_CASE(client_without_a_usable_address_gets_a_broadcast),
	KUNIT_CASE(everything_else_is_copied),
	KUNIT_CASE(absent_or_wrong_checksum_stays_so),
	KUNIT_CASE(request_is_forgotten_in_time),
	KUNIT_CASE(flood_from_one_sender_pushes_out_nobody_else),
	{}
};

static struct kunit_suite dhcp_suite = {
	.name = "ipoib_dhcp",
	.init = dhcp_test_init,
	.test_cases = dhcp_cases,
};

kunit_test_suite(dhcp_suite);
