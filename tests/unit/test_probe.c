// SPDX-License-Identifier: GPL-2.0
/* What the agent sends, and when. Guests are numbers here, and each has its own bridge port. */

#include "../../eth/gateway/ask.c"
#include "../../eth/gateway/migrate.c"
#include "../../eth/gateway/probe.c"
#include "../../eth/gateway/transmit.c"
#include "link.h"

#define GUEST(n)	((const u8 [ETH_ALEN]) { 2, [5] = (n) })
#define TENTH		(HZ / 10)
#define QUIET		1
#define NOISY		2

/* Frames so far. Those for a guest are counted by the last byte of its MAC. */
static struct {
	unsigned int requests[256];
	unsigned int adverts[256];
	unsigned int group_queries;
	unsigned int fabric_requests;
	unsigned int announcements;
} sent;

static bool is_advert(const void *frame, unsigned int len)
{
	struct ipoib_arp arp;

	return !ipoib_arp_parse_eth(&arp, frame + ETH_HLEN, len - ETH_HLEN) &&
	       arp.sender_ip == arp.target_ip;
}

void ipoib_deliver_copy(struct ipoib_segment *seg, const void *frame, unsigned int len)
{
	const struct ethhdr *eth = frame;

	(is_advert(frame, len) ? sent.adverts : sent.requests)[eth->h_dest[5]]++;
}

void ipoib_agent_send(struct ipoib_segment *seg, struct ipoib_peer *peer, const void *frame,
		      unsigned int len, u8 flags)
{
	if (is_advert(frame, len))
		sent.announcements++;
	else
		sent.fabric_requests++;
}

void ipoib_agent_query(struct ipoib_segment *seg, const u8 *mac, const struct in6_addr *group)
{
	sent.group_queries++;
}

static int probe_test_init(struct kunit *test)
{
	int err = test_link_create(test);
	struct ipoib_segment *seg = test->priv;

	seg->link->state = IPOIB_LINK_UP;
	seg->eth->settings.promiscuous = true;
	seg->eth->settings.max_bindings = IPOIB_MAX_BINDINGS;
	eth_broadcast_addr(seg->port->dev->broadcast);
	return err;
}

static struct ipoib_probes *probes_of(struct kunit *test)
{
	return ((struct ipoib_segment *)test->priv)->gw->probes;
}

/* Address number @i of 198.18.0.0/15. */
static struct in6_addr address(unsigned int i)
{
	struct in6_addr ip;

	ipv6_addr_set_v4mapped(htonl(0xc6120000 + i), &ip);
	return ip;
}

static struct ipoib_station *guest(struct kunit *test, u8 n)
{
	bool arrived;

	return ipoib_station_local(test->priv, GUEST(n), 0, n, &arrived);
}

static void guest_claims(struct kunit *test, u8 n, unsigned int i)
{
	struct in6_addr ip = address(i);

	ipoib_datapath_enter();
	ipoib_binding_claim(test->priv, &ip, guest(test, n), IPOIB_ROLE_UNKNOWN, jiffies);
	ipoib_datapath_exit();
}

static void hint(struct kunit *test, u8 n, unsigned int i)
{
	struct in6_addr ip = address(i);

	ipoib_datapath_enter();
	ipoib_binding_hint(test->priv, &ip, guest(test, n), true);
	ipoib_datapath_exit();
}

static bool guest_causes(struct kunit *test, u8 n, enum ipoib_probe_reason reason, unsigned int i)
{
	struct in6_addr ip = address(i);
	bool started;

	ipoib_datapath_enter();
	started = ipoib_probe_start(probes_of(test), reason, &ip, guest(test, n)->mac);
	ipoib_datapath_exit();
	return started;
}

static void silent_guest_is_asked_at_doubling_times_for_51_seconds(struct kunit *test)
{
	unsigned int asked = 1, elapsed = 0, tenths;

	hint(test, QUIET, 1);
	test_run_work();
	for (tenths = 1; tenths <= 512; tenths *= 2) {
		test_clock_advance(tenths * TENTH - 1 - elapsed);
		KUNIT_EXPECT_EQ(test, sent.requests[QUIET], asked);
		test_clock_advance(1);
		KUNIT_EXPECT_EQ(test, sent.requests[QUIET], ++asked);
		elapsed = tenths * TENTH;
	}
	KUNIT_EXPECT_EQ(test, probes_of(test)->count, 0);
	KUNIT_EXPECT_EQ(test, sent.announcements, 0);

	guest_claims(test, QUIET, 1);
	test_run_work();
	KUNIT_EXPECT_EQ(test, sent.announcements, 1);
}

static void answer_is_announced_at_once_and_ends_the_probe(struct kunit *test)
{
	hint(test, QUIET, 1);
	test_clock_advance(3 * TENTH);
	guest_claims(test, QUIET, 1);
	test_run_work();
	KUNIT_EXPECT_EQ(test, sent.announcements, 1);
	KUNIT_EXPECT_EQ(test, probes_of(test)->count, 0);

	test_clock_advance(60 * HZ);
	KUNIT_EXPECT_EQ(test, sent.requests[QUIET], 3);
	KUNIT_EXPECT_EQ(test, sent.announcements, 1);
}

static void static_guest_of_another_host_is_asked_four_times(struct kunit *test)
{
	struct ipoib_static line = { { address(1), IPOIB_HOST_PREFIX }, test->priv };

	ether_addr_copy(line.mac, GUEST(9));
	KUNIT_ASSERT_EQ(test, ipoib_static_reserve(&line), 0);
	ipoib_static_commit(&line);
	ipoib_static_verify(&line);
	test_clock_advance(HZ);
	KUNIT_EXPECT_EQ(test, sent.requests[9], 4);
	KUNIT_EXPECT_EQ(test, probes_of(test)->count, 0);
}

static void nothing_is_sent_while_the_link_is_down(struct kunit *test)
{
	struct ipoib_segment *seg = test->priv;

	seg->link->state = IPOIB_LINK_DOWN;
	hint(test, QUIET, 1);
	test_clock_advance(HZ);
	KUNIT_EXPECT_EQ(test, sent.requests[QUIET], 0);

	seg->link->state = IPOIB_LINK_UP;
	ipoib_bindings_verify(seg);
	test_run_work();
	KUNIT_EXPECT_EQ(test, sent.requests[QUIET], 1);
}

static void address_is_asked_for_only_once_in_its_gap(struct kunit *test)
{
	KUNIT_EXPECT_TRUE(test, guest_causes(test, QUIET, IPOIB_PROBE_FABRIC, 1));
	test_clock_advance(HZ / 2 - 1);
	KUNIT_EXPECT_FALSE(test, guest_causes(test, NOISY, IPOIB_PROBE_FABRIC, 1));
	KUNIT_EXPECT_TRUE(test, guest_causes(test, QUIET, IPOIB_PROBE_FABRIC, 2));
	KUNIT_EXPECT_TRUE(test, guest_causes(test, QUIET, IPOIB_PROBE_MIGRANT, 1));
	test_clock_advance(1);
	KUNIT_EXPECT_TRUE(test, guest_causes(test, QUIET, IPOIB_PROBE_FABRIC, 1));
}

static void claim_ends_a_search_but_not_its_gap(struct kunit *test)
{
	KUNIT_EXPECT_TRUE(test, guest_causes(test, QUIET, IPOIB_PROBE_SEARCH, 1));
	guest_claims(test, QUIET, 1);
	test_clock_advance(2 * HZ - 1);
	KUNIT_EXPECT_FALSE(test, guest_causes(test, QUIET, IPOIB_PROBE_SEARCH, 1));
	test_clock_advance(1);
	KUNIT_EXPECT_TRUE(test, guest_causes(test, QUIET, IPOIB_PROBE_SEARCH, 1));
}

static void moved_guest_is_asked_only_if_nobody_else_answers(struct kunit *test)
{
	guest_causes(test, QUIET, IPOIB_PROBE_TAKEOVER, 1);
	guest_causes(test, NOISY, IPOIB_PROBE_TAKEOVER, 2);
	test_clock_advance(2 * TENTH - 1);
	KUNIT_EXPECT_EQ(test, sent.requests[NOISY], 0);

	guest_claims(test, 3, 1);
	test_clock_advance(10 * HZ);
	KUNIT_EXPECT_EQ(test, sent.requests[QUIET], 0);
	KUNIT_EXPECT_EQ(test, sent.requests[NOISY], 3);
}

static void claim_is_relayed_once_to_each_guest_that_waits(struct kunit *test)
{
	guest_causes(test, QUIET, IPOIB_PROBE_RELAY, 1);
	guest_causes(test, NOISY, IPOIB_PROBE_RELAY, 1);
	test_clock_advance(HZ);
	guest_claims(test, 3, 1);
	test_run_work();
	KUNIT_EXPECT_EQ(test, sent.adverts[QUIET], 1);
	KUNIT_EXPECT_EQ(test, sent.adverts[NOISY], 1);

	guest_claims(test, 3, 1);
	test_clock_advance(HZ);
	KUNIT_EXPECT_EQ(test, sent.adverts[QUIET], 1);
}

static void scanning_guest_leaves_others_their_probes(struct kunit *test)
{
	unsigned int i, started = 0;

	for (i = 0; i < 4 * RATE; i++)
		started += guest_causes(test, NOISY, IPOIB_PROBE_FABRIC, i);
	KUNIT_EXPECT_EQ(test, started, RATE);
	KUNIT_EXPECT_TRUE(test, guest_causes(test, QUIET, IPOIB_PROBE_FABRIC, i));
	KUNIT_EXPECT_TRUE(test, guest_causes(test, NOISY, IPOIB_PROBE_MIGRANT, i));

	test_clock_advance(HZ);
	KUNIT_EXPECT_TRUE(test, guest_causes(test, NOISY, IPOIB_PROBE_FABRIC, i));
}

static void full_table_still_takes_a_modest_guest(struct kunit *test)
{
	unsigned int i;

	for (i = 0; i < MAX_PROBES; i++)
		guest_causes(test, NOISY, IPOIB_PROBE_RELAY, i);
	KUNIT_EXPECT_FALSE(test, guest_causes(test, NOISY, IPOIB_PROBE_RELAY, i));
	KUNIT_EXPECT_EQ(test, probes_of(test)->count, MAX_PROBES);

	hint(test, QUIET, i);
	test_run_work();
	KUNIT_EXPECT_EQ(test, sent.requests[QUIET], 1);
}

static void link_up_paces_a_crowd_and_asks_the_others_first(struct kunit *test)
{
	const unsigned int crowd = 8 * BATCH;
	unsigned int i;

	for (i = 0; i <= crowd; i++)
		guest_claims(test, i < crowd ? NOISY : QUIET, i);
	ipoib_bindings_verify(test->priv);
	KUNIT_EXPECT_EQ(test, probes_of(test)->count, SHARE_PROBES + 1);

	test_run_work();
	KUNIT_EXPECT_EQ(test, sent.requests[QUIET], 1);
	KUNIT_EXPECT_EQ(test, sent.requests[NOISY], BATCH - 1);
	test_clock_advance(8 * BATCH_TIME);
	KUNIT_EXPECT_EQ(test, sent.requests[NOISY], crowd);

	for (i = 0; i <= crowd; i++)
		guest_claims(test, i < crowd ? NOISY : QUIET, i);
	test_clock_advance(HZ);
	KUNIT_EXPECT_EQ(test, sent.announcements, crowd + 1);
	KUNIT_EXPECT_EQ(test, probes_of(test)->count, 0);
}

/* On a link without the extension, all that an arrival causes is a query for its groups. */
static void arrivals_beyond_the_limit_are_dealt_with_later(struct kunit *test)
{
	u8 mac[ETH_ALEN] __aligned(2) = { 2 };
	unsigned int i;
	bool arrived;

	ipoib_datapath_enter();
	for (i = 0; i < 700; i++) {
		put_unaligned_be16(i, mac + 4);
		ipoib_migrate_arrived(test->priv,
				      ipoib_station_local(test->priv, mac, 0, 1, &arrived), false);
	}
	ipoib_datapath_exit();
	KUNIT_EXPECT_EQ(test, sent.group_queries, 256);

	test_clock_advance(HZ / 2);
	KUNIT_EXPECT_EQ(test, sent.group_queries, 512);
	test_clock_advance(HZ);
	KUNIT_EXPECT_EQ(test, sent.group_queries, 700);
	KUNIT_EXPECT_FALSE(test, probes_of(test)->backlog);
}

static void claims_that_cannot_be_relayed_do_not_keep_a_probe_alive(struct kunit *test)
{
	struct in6_addr *ip = ip_of(test, "2001:db8::1");
	unsigned int i;

	ipoib_datapath_enter();
	ipoib_probe_start(probes_of(test), IPOIB_PROBE_RELAY, ip, GUEST(NOISY));
	ipoib_datapath_exit();

	/* A solicitation does not say whether its sender is a router. */
	for (i = 0; i < 8; i++) {
		ipoib_datapath_enter();
		ipoib_binding_claim(test->priv, ip, guest(test, NOISY), IPOIB_ROLE_UNKNOWN,
				    jiffies);
		ipoib_datapath_exit();
		test_clock_advance(3 * TENTH);
	}
	KUNIT_EXPECT_EQ(test, probes_of(test)->count, 0);
}

/* Each of these guests stays within its share, but together they could fill every batch. */
static void restart_probes(struct kunit *test, unsigned int batches)
{
	unsigned int i;

	while (batches--) {
		for (i = 0; i < 2 * BATCH; i++)
			hint(test, 100 + i % 8, 1000 + i);
		test_clock_advance(BATCH_TIME);
	}
}

static void restarted_probes_leave_room_for_retries(struct kunit *test)
{
	hint(test, QUIET, 1);
	test_run_work();
	restart_probes(test, 3 * TENTH / BATCH_TIME);
	KUNIT_EXPECT_GE(test, sent.requests[QUIET], 2);
}

static void restarted_probes_leave_room_for_the_backlog(struct kunit *test)
{
	ipoib_datapath_enter();
	ipoib_migrate_defer_notice(test->priv, guest(test, QUIET));
	ipoib_datapath_exit();
	restart_probes(test, 2);
	KUNIT_EXPECT_EQ(test, sent.group_queries, 1);
}

static void guest_beyond_its_share_restarts_its_probes_behind_others(struct kunit *test)
{
	unsigned int i;

	for (i = 0; i < 4 * BATCH; i++)
		hint(test, NOISY, i);
	test_clock_advance(8 * BATCH_TIME);

	for (i = 0; i < 4 * BATCH; i++)
		hint(test, NOISY, i);
	hint(test, QUIET, i);
	test_run_work();
	KUNIT_EXPECT_EQ(test, sent.requests[QUIET], 1);
}

static void binding_does_not_wait_behind_move_notices(struct kunit *test)
{
	u8 mac[ETH_ALEN] __aligned(2) = { 2, 1 };
	unsigned int i;
	bool arrived;

	ipoib_datapath_enter();
	for (i = 0; i < 300; i++) {
		put_unaligned_be16(i, mac + 4);
		ipoib_migrate_defer_notice(test->priv,
					   ipoib_station_local(test->priv, mac, 0, 9, &arrived));
	}
	ipoib_datapath_exit();
	test_clock_advance(TENTH / 2);
	KUNIT_ASSERT_EQ(test, sent.group_queries, 256);

	/* These make no try for a while, so only the backlog can wake the worker. */
	for (i = 0; i < SHARE_PROBES; i++)
		guest_causes(test, NOISY, IPOIB_PROBE_ABILITIES, i);
	test_run_work();
	hint(test, NOISY, 1);
	test_run_work();
	KUNIT_EXPECT_EQ(test, sent.requests[NOISY], 1);
}

/* To a MAC that nobody has. Its buffer counts as @size bytes. */
static void guest_sends(struct kunit *test, u8 n, unsigned int size)
{
	struct ipoib_packet pkt = { IPOIB_CLASS_DATA, htons(ETH_P_IP), .dst = address(n) };
	struct sk_buff *skb = alloc_skb(ETH_HLEN, GFP_KERNEL);
	struct ethhdr *eth = skb_put_zero(skb, ETH_HLEN);

	skb->truesize = size;
	ipoib_datapath_enter();
	ether_addr_copy(eth->h_source, guest(test, n)->mac);
	ether_addr_copy(eth->h_dest, GUEST(99));
	ipoib_gateway_xmit(test->priv, skb, &pkt, NULL);
	ipoib_datapath_exit();
}

static void expect_flood_to_displace_only_itself(struct kunit *test, unsigned int size)
{
	struct ipoib_segment *seg = test->priv;
	unsigned int i, quiet = 0;
	struct sk_buff *skb;

	ipoib_waits_init(&seg->link->waits, seg->port);
	for (i = 0; i < 1000; i++) {
		if (i % 200 == 0)
			guest_sends(test, QUIET, size);
		guest_sends(test, NOISY, size);
	}
	KUNIT_EXPECT_EQ(test, test_link_counter(test, IPOIB_C_tx_drop_unresolved),
			1005 - ipoib_waitq_len(&seg->gw->unresolved));

	while ((skb = ipoib_waitq_take(&seg->gw->unresolved))) {
		quiet += skb_eth_hdr(skb)->h_source[5] == QUIET;
		kfree_skb(skb);
	}
	KUNIT_EXPECT_EQ(test, quiet, 5);
	ipoib_work_cancel(&seg->link->waits.work);
}

static void flood_of_small_frames_leaves_the_others_waiting(struct kunit *test)
{
	expect_flood_to_displace_only_itself(test, SZ_1K);
}

static void flood_of_large_frames_leaves_room_for_the_others(struct kunit *test)
{
	expect_flood_to_displace_only_itself(test, SZ_128K);
}

static struct kunit_case probe_cases[] = {
	KUNIT_CASE(silent_guest_is_asked_at_doubling_times_for_51_seconds),
	KUNIT_CASE(answer_is_announced_at_once_and_ends_the_probe),
	KUNIT_CASE(static_guest_of_another_host_is_asked_four_times),
	KUNIT_CASE(nothing_is_sent_while_the_link_is_down),
	KUNIT_CASE(address_is_asked_for_only_once_in_its_gap),
	KUNIT_CASE(claim_ends_a_search_but_not_its_gap),
	KUNIT_CASE(moved_guest_is_asked_only_if_nobody_else_answers),
	KUNIT_CASE(claim_is_relayed_once_to_each_guest_that_waits),
	KUNIT_CASE(scanning_guest_leaves_others_their_probes),
	KUNIT_CASE(full_table_still_takes_a_modest_guest),
	KUNIT_CASE(link_up_paces_a_crowd_and_asks_the_others_first),
	KUNIT_CASE(arrivals_beyond_the_limit_are_dealt_with_later),
	KUNIT_CASE(claims_that_cannot_be_relayed_do_not_keep_a_probe_alive),
	KUNIT_CASE(restarted_probes_leave_room_for_retries),
	KUNIT_CASE(restarted_probes_leave_room_for_the_backlog),
	KUNIT_CASE(guest_beyond_its_share_restarts_its_probes_behind_others),
	KUNIT_CASE(flood_of_small_frames_leaves_the_others_waiting),
	KUNIT_CASE(flood_of_large_frames_leaves_room_for_the_others),
	KUNIT_CASE(binding_does_not_wait_behind_move_notices),
	{}
};

static struct kunit_suite probe_suite = {
	.name = "ipoib_probe",
	.init = probe_test_init,
	.exit = test_link_destroy,
	.test_cases = probe_cases,
};

kunit_test_suite(probe_suite);
