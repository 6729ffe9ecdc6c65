// SPDX-License-Identifier: GPL-2.0

#include "../../wire/merge.c"
#include "link.h"

#define MSS	1000
#define OPTIONS	12

struct segment {
	u8 bytes[2 * MSS];
	unsigned int len;
	struct tcphdr *tcp;
};

/* Number @n of a run, with no checksums. */
static void make(struct segment *s, bool v6, unsigned int n, unsigned int payload)
{
	unsigned int tcp_len = sizeof(struct tcphdr) + OPTIONS + payload;
	void *ip = s->bytes + IPOIB_ENCAP_LEN;

	memset(s, 0, sizeof(*s));
	*(__be16 *)s->bytes = htons(v6 ? ETH_P_IPV6 : ETH_P_IP);
	if (v6)
		*(struct ipv6hdr *)ip = (struct ipv6hdr) {
			.version = 6, .payload_len = htons(tcp_len), .nexthdr = IPPROTO_TCP
		};
	else
		*(struct iphdr *)ip = (struct iphdr) {
			.version = 4, .ihl = 5, .tot_len = htons(sizeof(struct iphdr) + tcp_len),
			.id = htons(U16_MAX + n), .protocol = IPPROTO_TCP
		};
	s->tcp = ip + (v6 ? sizeof(struct ipv6hdr) : sizeof(struct iphdr));
	*s->tcp = (struct tcphdr) {
		.seq = htonl(n * MSS - 1), .doff = (sizeof(struct tcphdr) + OPTIONS) / 4, .ack = 1
	};
	s->len = (u8 *)s->tcp - s->bytes + tcp_len;
}

static void start(struct kunit *test, struct ipoib_merge *run, struct segment *first, bool v6)
{
	make(first, v6, 0, MSS);
	KUNIT_ASSERT_TRUE(test, ipoib_merge_start(run, first->bytes, first->len));
	ipoib_merge_add(run, first->bytes, first->len);
}

/* Only the checksums and PSH may differ, or cutting the packet up would give other segments. */
static void any_other_header_bit_ends_the_run(struct kunit *test)
{
	struct segment first, next;
	struct ipoib_merge run;
	unsigned int bit, taken;
	int v6;

	for (v6 = 0; v6 < 2; v6++) {
		start(test, &run, &first, v6);
		for (bit = 0, taken = 0; bit < run.headers * 8; bit++) {
			make(&next, v6, 1, MSS);
			next.bytes[bit / 8] ^= BIT(bit % 8);
			taken += ipoib_merge_follows(&run, first.bytes, next.bytes, next.len);
		}
		KUNIT_EXPECT_EQ(test, taken, (v6 ? 16 : 32) + 1);
	}
}

static void short_segment_is_the_last_and_a_long_one_is_refused(struct kunit *test)
{
	struct segment first, next;
	struct ipoib_merge run;

	start(test, &run, &first, false);
	make(&next, false, 1, MSS + 1);
	KUNIT_EXPECT_FALSE(test, ipoib_merge_follows(&run, first.bytes, next.bytes, next.len));
	make(&next, false, 1, 0);
	KUNIT_EXPECT_FALSE(test, ipoib_merge_follows(&run, first.bytes, next.bytes, next.len));
	make(&next, false, 1, MSS - 1);
	KUNIT_EXPECT_TRUE(test, ipoib_merge_follows(&run, first.bytes, next.bytes, next.len));
	KUNIT_EXPECT_FALSE(test, run.ended);
	ipoib_merge_add(&run, next.bytes, next.len);
	KUNIT_EXPECT_TRUE(test, run.ended);
}

static void run_stays_within_64_kib(struct kunit *test)
{
	struct segment first, next;
	struct ipoib_merge run;

	start(test, &run, &first, true);
	for (;;) {
		make(&next, true, run.segs, MSS);
		if (!ipoib_merge_follows(&run, first.bytes, next.bytes, next.len))
			break;
		ipoib_merge_add(&run, next.bytes, next.len);
	}
	KUNIT_EXPECT_EQ(test, run.segs, 65);
}

static struct kunit_case merge_cases[] = {
	KUNIT_CASE(any_other_header_bit_ends_the_run),
	KUNIT_CASE(short_segment_is_the_last_and_a_long_one_is_refused),
	KUNIT_CASE(run_stays_within_64_kib),
	{}
};

static struct kunit_suite merge_suite = {
	.name = "ipoib_merge",
	.test_cases = merge_cases,
};

kunit_test_suite(merge_suite);
