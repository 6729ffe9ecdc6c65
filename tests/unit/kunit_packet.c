// SPDX-License-Identifier: GPL-2.0

#include "../../wire/gso.c"
#include "../../wire/offload.c"
#include "../../wire/packet.c"
#include "unit.h"

#define V4(fragment, protocol)	"0800 45000000 0000" fragment "40" protocol "0000" IP4_1 IP4_2
#define V6(next)		"86dd 60000000 0000" next "ff" IP6_1 IP6_2
#define TCP(words)		"00010002 00000000 00000000" words "10ffff 00000000"
#define MAPPED			"00000000000000000000ffff" IP4_1

static const struct sample {
	const char *name;
	const char *hex;		/* from the EtherType on; the lengths are filled in */
	int class;			/* or the error */
	u8 hdr_len;			/* 0: no transport header to offload */
} samples[] = {
	{ "ARP", "0806 0001 0800 06 04 0001", IPOIB_CLASS_ARP },
	{ "LLDP", "88cc 0000", IPOIB_CLASS_OTHER },
	{ "TCP", V4("4000", "06") TCP("60") "01010101 ff", IPOIB_CLASS_DATA, 44 },
	{ "TCP with a cut header", V4("4000", "06") TCP("60"), IPOIB_CLASS_DATA },
	{ "TCP with a short header", V4("4000", "06") TCP("40"), IPOIB_CLASS_DATA },
	{ "UDP", V4("0000", "11") "00440035 00000000", IPOIB_CLASS_DATA, 28 },
	{ "DHCP", V4("0000", "11") "00440043 00000000 01", IPOIB_CLASS_DHCP, 28 },
	{ "DHCP after options",
	  "0800 46000000 00000000 40110000" IP4_1 IP4_2 "01010101 00430043 00000000",
	  IPOIB_CLASS_DHCP },
	{ "fragment of DHCP", V4("2000", "11") "00440043 00000000", IPOIB_CLASS_DATA },
	{ "IGMP", V4("0000", "02") "16000000 e9fc0001", IPOIB_CLASS_REPORT },
	{ "short IPv4 header", "0800 44000014 00000000 40110000" IP4_1 IP4_2, -EINVAL },
	{ "TCP over IPv6", V6("06") TCP("50"), IPOIB_CLASS_DATA, 60 },
	{ "echo", V6("3a") "80000000 00000000", IPOIB_CLASS_DATA },
	{ "RS", V6("3a") "85000000 00000000", IPOIB_CLASS_ND },
	{ "RS that a router has forwarded",
	  "86dd 60000000 0000 3a fe" IP6_1 IP6_2 "85000000 00000000", IPOIB_CLASS_DATA },
	{ "Redirect after options", V6("3c") "3a000104 00000000 89000000", IPOIB_CLASS_ND },
	{ "later fragment", V6("2c") "3a000008 00000001 87000000", IPOIB_CLASS_DATA },
	{ "MLD", V6("00") "3a000502 00000100 8f000000 00000000", IPOIB_CLASS_REPORT },
	{ "mapped source", "86dd 60000000 0000 3b ff" MAPPED IP6_2, -EINVAL },
};

/*
 * Parses @len bytes of a frame, of which @head are linear and the rest are in
 * two page fragments that part at @cut. Stale bytes follow each of the three.
 */
static int parse_split(struct kunit *test, struct ipoib_packet *pkt, const u8 *frame, size_t head,
		       size_t cut, size_t len)
{
	struct sk_buff *skb = alloc_skb(len, GFP_KERNEL);
	const size_t bounds[] = { head, cut, len };
	int i, err;

	KUNIT_ASSERT_NOT_NULL(test, skb);
	memset(skb->data, 0x43, len);
	skb_put_data(skb, frame, head);

	for (i = 0; i < 2; i++) {
		size_t size = bounds[i + 1] - bounds[i];
		struct page *page;

		if (!size)
			continue;
		page = alloc_page(GFP_KERNEL);
		KUNIT_ASSERT_NOT_NULL(test, page);
		memset(page_address(page), 0x43, 2 * len);
		memcpy(page_address(page), frame + bounds[i], size);
		skb_add_rx_frag(skb, skb_shinfo(skb)->nr_frags, page, 0, size, PAGE_SIZE);
	}

	memset(pkt, 0, sizeof(*pkt));
	err = ipoib_packet_parse(pkt, skb, ETH_HLEN, skb_eth_hdr(skb)->h_proto);
	kfree_skb(skb);
	return err;
}

static struct bytes frame_of(struct kunit *test, const struct sample *sample)
{
	struct bytes frame = from_hex(test, sample->hex);

	memmove(frame.data + 2 * ETH_ALEN, frame.data, frame.len);
	frame.len += 2 * ETH_ALEN;
	seal_ip4(frame.data + ETH_HLEN, frame.len - ETH_HLEN);
	seal_ip6(frame.data + ETH_HLEN, frame.len - ETH_HLEN);
	return frame;
}

static void class_is_the_same_wherever_the_frame_is_split(struct kunit *test)
{
	const struct sample *sample;
	struct ipoib_packet pkt;
	size_t at;

	for (sample = samples; sample < samples + ARRAY_SIZE(samples); sample++) {
		struct bytes frame = frame_of(test, sample);

		for (at = 2 * ETH_HLEN; at <= 2 * frame.len + 1; at++) {
			/* The linear area ends at each offset, and so does the first fragment. */
			size_t cut = at / 2, head = at % 2 ? cut : ETH_HLEN;
			int err = parse_split(test, &pkt, frame.data, head, cut, frame.len);

			KUNIT_ASSERT_EQ_MSG(test, err ?: (int)pkt.class, sample->class,
					    "%s, cut at %zu", sample->name, cut);
			KUNIT_ASSERT_EQ_MSG(test, pkt.transport ? pkt.hdr_len : 0, sample->hdr_len,
					    "%s, cut at %zu", sample->name, cut);
		}
	}
}

static void truncated_ip_is_refused_and_padding_is_not_counted(struct kunit *test)
{
	const struct sample *sample;
	struct ipoib_packet pkt;
	size_t len;

	for (sample = samples; sample < samples + ARRAY_SIZE(samples); sample++) {
		struct bytes frame = frame_of(test, sample);

		if (sample->class < IPOIB_CLASS_DATA)
			continue;

		for (len = ETH_HLEN; len < frame.len; len++) {
			int err = parse_split(test, &pkt, frame.data, ETH_HLEN, len, len);

			KUNIT_ASSERT_EQ_MSG(test, err, -EINVAL, "%s, %zu bytes", sample->name, len);
		}

		KUNIT_ASSERT_EQ(test, parse_split(test, &pkt, frame.data, len, len, len + 20), 0);
		KUNIT_EXPECT_EQ(test, pkt.len, len - ETH_HLEN);
	}
}

static void ports_in_the_padding_do_not_make_it_dhcp(struct kunit *test)
{
	struct bytes frame = from_hex(test, MAC_B MAC_A V4("0000", "11") "00440043 00000000");
	struct ipoib_packet pkt;
	size_t len = frame.len;

	seal_ip4(frame.data + ETH_HLEN, IP4_LEN);
	KUNIT_ASSERT_EQ(test, parse_split(test, &pkt, frame.data, len, len, len), 0);
	KUNIT_EXPECT_EQ(test, pkt.class, IPOIB_CLASS_DATA);
}

static void linear_area_holds_the_link_headers_whatever_the_rest_says(struct kunit *test)
{
	u8 *msg = tight_alloc(test, NULL, IPOIB_HEAD_MAX);
	struct dice dice = { 1 };
	int round;

	for (round = 0; round < 1000; round++) {
		size_t link = IPOIB_ENCAP_LEN + (round & 1 ? IPOIB_EXT_OVERHEAD : 0), head;
		unsigned int type = round & 2 ? ETH_P_IP : ETH_P_IPV6;

		roll_bytes(&dice, msg, IPOIB_HEAD_MAX);
		put16(msg + link - 2, type);
		put16(msg, round & 1 ? IPOIB_EXT_ETHERTYPE : type);
		msg[link + 6] = IPPROTO_TCP;
		msg[link + 9] = IPPROTO_TCP;

		head = ipoib_packet_head_len(msg);
		KUNIT_EXPECT_TRUE_MSG(test, head >= link && head <= IPOIB_HEAD_MAX, "%zu", head);
	}
	tight_free(msg);
}

/* Returns the type of a received large send, of whose payload @linear bytes are not in pages. */
static unsigned int restored_type(struct kunit *test, unsigned int linear)
{
	unsigned int hdr_len = ETH_HLEN + sizeof(struct iphdr) + sizeof(struct tcphdr), type;
	struct sk_buff *skb = alloc_skb(hdr_len + linear, GFP_KERNEL);
	struct page *page = alloc_page(GFP_KERNEL);
	struct ipoib_ext_frame frame = {
		.gso_type = IPOIB_GSO_TCPV4,
		.gso_size = htons(1000),
		.csum_start = htons(ETH_HLEN + sizeof(struct iphdr)),
	};

	KUNIT_ASSERT_TRUE(test, skb && page);
	skb_put_zero(skb, hdr_len + linear);
	skb_add_rx_frag(skb, 0, page, 0, 3000, PAGE_SIZE);
	KUNIT_EXPECT_TRUE(test, ipoib_gso_restore(skb, &frame, ETH_HLEN, hdr_len, ETH_DATA_LEN));
	type = skb_shinfo(skb)->gso_type;
	kfree_skb(skb);
	return type;
}

static void gro_may_join_only_large_sends_without_linear_payload(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, restored_type(test, 0), SKB_GSO_TCPV4);
	KUNIT_EXPECT_EQ(test, restored_type(test, 2000), SKB_GSO_TCPV4 | SKB_GSO_DODGY);
}

static struct kunit_case packet_cases[] = {
	KUNIT_CASE(class_is_the_same_wherever_the_frame_is_split),
	KUNIT_CASE(truncated_ip_is_refused_and_padding_is_not_counted),
	KUNIT_CASE(ports_in_the_padding_do_not_make_it_dhcp),
	KUNIT_CASE(linear_area_holds_the_link_headers_whatever_the_rest_says),
	KUNIT_CASE(gro_may_join_only_large_sends_without_linear_payload),
	{}
};

static struct kunit_suite packet_suite = {
	.name = "ipoib_packet",
	.test_cases = packet_cases,
};

kunit_test_suite(packet_suite);
