// SPDX-License-Identifier: GPL-2.0
/* Stations are numbers here: the last byte of a MAC. */

#include "../../eth/gateway/learn.c"
#include "../../eth/gateway/policy.c"
#include "../../eth/gateway/verify.c"
#include "../../ipoib_mac_fixup.c"
#include "eth/switch/state.h"
#include "link.h"

#define NOBODY		0
#define STATION(n)	((const u8 [ETH_ALEN]) { 2, [5] = (n) })

static struct ipoib_segment *segment_of(struct kunit *test)
{
	return test->priv;
}

static struct ipoib_peer *new_peer(struct kunit *test)
{
	size_t size = sizeof(struct ipoib_peer) + sizeof(struct ipoib_eth_peer);
	struct ipoib_peer *peer = kunit_kzalloc(test, size, GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, peer);
	peer->link = segment_of(test)->link;
	INIT_LIST_HEAD(&ipoib_eth_peer(peer)->stations);
	return peer;
}

enum evidence { DATA, HINT, CLAIM };

/* With no @peer, station @n is local. */
static void see(struct kunit *test, const struct in6_addr *ip, u8 n, struct ipoib_peer *peer,
		enum evidence evidence)
{
	struct ipoib_segment *seg = segment_of(test);
	struct ipoib_station *station;
	bool arrived;

	ipoib_datapath_enter();
	station = peer ? ipoib_station_remote(seg, STATION(n), 0, peer) :
			 ipoib_station_local(seg, STATION(n), 0, 0, &arrived);
	if (IS_ERR_OR_NULL(station))
		station = NULL;
	else if (evidence == DATA)
		ipoib_binding_guess(seg, ip, station);
	else if (evidence == HINT)
		ipoib_binding_hint(seg, ip, station, true);
	else
		ipoib_binding_claim(seg, ip, station, IPOIB_ROLE_HOST, jiffies);
	ipoib_datapath_exit();
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, station);
}

static void claim(struct kunit *test, const char *ip, u8 n, struct ipoib_peer *peer)
{
	see(test, ip_of(test, ip), n, peer, CLAIM);
}

/* Addresses 2001:db8::@n:1 to 2001:db8::@n:@count */
static void claim_many(struct kunit *test, u8 n, struct ipoib_peer *peer, u16 count)
{
	struct in6_addr *ip = ip_of(test, "2001:db8::");
	u16 i;

	for (i = 1; i <= count; i++) {
		ip->s6_addr32[3] = htonl(n << 16 | i);
		see(test, ip, n, peer, CLAIM);
	}
}

/* @len is in the address's own family. With @via, @n is not used. */
static struct ipoib_static line_for(struct kunit *test, const char *ip, unsigned int len, u8 n,
				    const char *via)
{
	struct ipoib_static line = { .key = { *ip_of(test, ip), len }, .seg = segment_of(test) };

	if (ipoib_ip_is_v4(&line.key.ip))
		line.key.len += IPOIB_V4_PREFIX;
	memcpy(line.mac, STATION(n), ETH_ALEN);
	if (via) {
		line.via = kzalloc(sizeof(*line.via), GFP_KERNEL);
		KUNIT_ASSERT_NOT_NULL(test, line.via);
		line.via->ip = *ip_of(test, via);
	}
	return line;
}

static void add_static(struct kunit *test, const char *ip, unsigned int len, u8 n, const char *via)
{
	struct ipoib_static line = line_for(test, ip, len, n, via);

	KUNIT_ASSERT_EQ(test, ipoib_static_reserve(&line), 0);
	ipoib_static_commit(&line);
}

static int look_up(struct kunit *test, const char *text,
		   struct ipoib_station *(*fn)(struct ipoib_segment *, const struct in6_addr *))
{
	struct in6_addr *ip = ip_of(test, text);
	struct ipoib_station *station;
	int n;

	ipoib_datapath_enter();
	station = fn(segment_of(test), ip);
	n = station ? station->mac[5] : NOBODY;
	ipoib_datapath_exit();
	return n;
}

static struct ipoib_station *recipient(struct ipoib_segment *seg, const struct in6_addr *ip)
{
	return ipoib_delivery_of(seg, NULL, ip, NULL).guest;
}

static int guest_for(struct kunit *test, const char *ip)
{
	return look_up(test, ip, recipient);
}

static int holder_of(struct kunit *test, const char *ip)
{
	return look_up(test, ip, ipoib_binding_owner);
}

static bool may_claim(struct kunit *test, const char *text, u8 n)
{
	struct in6_addr *ip = ip_of(test, text);
	bool allowed;

	ipoib_datapath_enter();
	allowed = ipoib_may_claim(segment_of(test), 0, ip, STATION(n));
	ipoib_datapath_exit();
	return allowed;
}

static unsigned int held_by(struct kunit *test, u8 n)
{
	struct ipoib_station *station;
	unsigned int count;

	ipoib_datapath_enter();
	station = ipoib_station_find(segment_of(test), STATION(n), 0);
	count = station ? station->nr_learnt : 0;
	ipoib_datapath_exit();
	return count;
}

/* What the bindings' probes have called for, and how much of that the test has read. */
static struct {
	enum ipoib_binding_action list[8];
	unsigned int count, read;
} actions;

static bool record_action(struct ipoib_segment *seg, const struct ipoib_probe *probe)
{
	struct ipoib_binding *binding = ipoib_binding_find(seg, &probe->ip);

	if (probe->reason == IPOIB_PROBE_VERIFY || probe->reason == IPOIB_PROBE_AGEING)
		actions.list[actions.count++] = ipoib_binding_try(seg, binding, probe);
	return false;
}

static int bindings_test_init(struct kunit *test)
{
	static const struct ipoib_probe_ops ops = { record_action, ipoib_bindings_feed };
	int err = test_link_create(test);
	struct ipoib_segment *seg = segment_of(test);

	ipoib_probes_destroy(seg->gw->probes);
	seg->gw->probes = ipoib_probes_create(seg, &ops);
	return err;
}

static enum ipoib_binding_action next_action(void)
{
	test_run_work();
	return actions.read < actions.count ? actions.list[actions.read++] : IPOIB_ACTION_NONE;
}

static void longest_prefix_wins(struct kunit *test)
{
	struct ipoib_static half = line_for(test, "192.0.2.128", 25, NOBODY, NULL);

	add_static(test, "192.0.2.128", 25, 3, NULL);
	add_static(test, "0.0.0.0", 0, 1, NULL);
	add_static(test, "192.0.2.0", 24, 2, NULL);
	claim(test, "192.0.2.200", 4, NULL);

	KUNIT_EXPECT_EQ(test, guest_for(test, "198.51.100.1"), 1);
	KUNIT_EXPECT_EQ(test, guest_for(test, "192.0.2.127"), 2);
	KUNIT_EXPECT_EQ(test, guest_for(test, "192.0.2.128"), 3);
	KUNIT_EXPECT_EQ(test, guest_for(test, "192.0.2.200"), 4);

	KUNIT_EXPECT_EQ(test, ipoib_binding_delete(segment_of(test), &half.key), 0);
	KUNIT_EXPECT_EQ(test, guest_for(test, "192.0.2.128"), 2);
}

static void default_route_serves_only_its_family(struct kunit *test)
{
	add_static(test, "::", 0, 6, NULL);
	KUNIT_EXPECT_EQ(test, guest_for(test, "192.0.2.1"), NOBODY);

	add_static(test, "0.0.0.0", 0, 4, NULL);
	KUNIT_EXPECT_EQ(test, guest_for(test, "192.0.2.1"), 4);
	KUNIT_EXPECT_EQ(test, guest_for(test, "2001:db8::1"), 6);
}

static void via_follows_its_address_while_that_is_local(struct kunit *test)
{
	add_static(test, "198.51.100.0", 24, NOBODY, "192.0.2.1");
	KUNIT_EXPECT_EQ(test, guest_for(test, "198.51.100.7"), NOBODY);
	claim(test, "192.0.2.1", 1, NULL);
	KUNIT_EXPECT_EQ(test, guest_for(test, "198.51.100.7"), 1);
	claim(test, "192.0.2.1", 2, NULL);
	KUNIT_EXPECT_EQ(test, guest_for(test, "198.51.100.7"), 2);
	claim(test, "192.0.2.1", 3, new_peer(test));
	KUNIT_EXPECT_EQ(test, guest_for(test, "198.51.100.7"), NOBODY);
}

static void static_replaces_learnt_and_is_never_overridden(struct kunit *test)
{
	claim(test, "192.0.2.1", 1, NULL);
	add_static(test, "192.0.2.1", 32, 2, NULL);
	KUNIT_EXPECT_EQ(test, held_by(test, 1), 0);

	claim(test, "192.0.2.1", 1, NULL);
	claim(test, "192.0.2.1", 3, new_peer(test));
	ipoib_bindings_flush(segment_of(test), false);
	KUNIT_EXPECT_EQ(test, guest_for(test, "192.0.2.1"), 2);
	KUNIT_EXPECT_EQ(test, test_link_counter(test, IPOIB_C_binding_conflicts), 2);
	KUNIT_EXPECT_FALSE(test, may_claim(test, "192.0.2.1", 1));
	KUNIT_EXPECT_TRUE(test, may_claim(test, "192.0.2.1", 2));
}

static void dropped_station_keeps_its_static_addresses_alone(struct kunit *test)
{
	struct ipoib_segment *seg = segment_of(test);

	claim(test, "192.0.2.1", 1, NULL);
	add_static(test, "192.0.2.2", 32, 1, NULL);
	claim(test, "192.0.2.3", 1, NULL);
	add_static(test, "192.0.2.4", 32, 1, NULL);
	claim(test, "192.0.2.5", 1, NULL);
	add_static(test, "192.0.2.5", 32, 1, NULL);

	ipoib_datapath_enter();
	spin_lock(&seg->lock);
	ipoib_bindings_drop_station(seg, ipoib_station_find(seg, STATION(1), 0));
	spin_unlock(&seg->lock);
	ipoib_datapath_exit();

	KUNIT_EXPECT_EQ(test, held_by(test, 1), 0);
	KUNIT_EXPECT_EQ(test, seg->gw->bindings->table.count, 3);
	KUNIT_EXPECT_EQ(test, seg->gw->bindings->nr_static, 3);
}

static void cancelled_lines_leave_the_table_as_it_was(struct kunit *test)
{
	struct ipoib_static lines[] = {
		line_for(test, "192.0.2.1", 32, 2, NULL),
		line_for(test, "198.51.100.0", 24, NOBODY, "192.0.2.1"),
		line_for(test, "198.51.100.0", 24, 2, NULL),
		line_for(test, "203.0.113.1", 32, 2, NULL),
	};
	int i;

	segment_of(test)->eth->settings.max_bindings = 2;
	claim(test, "192.0.2.1", 1, NULL);
	for (i = 0; i < ARRAY_SIZE(lines); i++)
		KUNIT_EXPECT_EQ(test, ipoib_static_reserve(&lines[i]), i < 3 ? 0 : -ENOSPC);
	for (i = 0; i < ARRAY_SIZE(lines); i++)
		ipoib_static_cancel(&lines[i]);

	KUNIT_EXPECT_EQ(test, guest_for(test, "192.0.2.1"), 1);
	KUNIT_EXPECT_EQ(test, segment_of(test)->gw->bindings->table.count, 1);
	KUNIT_EXPECT_EQ(test, segment_of(test)->gw->bindings->nr_static, 0);
	KUNIT_EXPECT_EQ(test,
			segment_of(test)->sw->table.count - segment_of(test)->sw->nr_exempt, 1);
	rcu_read_lock();
	KUNIT_EXPECT_NULL(test, ipoib_station_find(segment_of(test), STATION(2), 0));
	rcu_read_unlock();
}

static void data_never_moves_a_claim_and_is_never_announced(struct kunit *test)
{
	claim(test, "192.0.2.1", 1, new_peer(test));
	claim(test, "192.0.2.2", 2, NULL);
	see(test, ip_of(test, "192.0.2.1"), 3, NULL, DATA);
	see(test, ip_of(test, "192.0.2.2"), 3, NULL, DATA);
	see(test, ip_of(test, "192.0.2.3"), 3, NULL, DATA);
	KUNIT_EXPECT_EQ(test, holder_of(test, "192.0.2.1"), 1);
	KUNIT_EXPECT_EQ(test, guest_for(test, "192.0.2.2"), 2);
	KUNIT_EXPECT_EQ(test, guest_for(test, "192.0.2.3"), 3);
	KUNIT_EXPECT_EQ(test, next_action(), IPOIB_ACTION_NONE);

	/* At link-up, only the guest that has claimed its address is asked. */
	ipoib_bindings_verify(segment_of(test));
	KUNIT_EXPECT_EQ(test, next_action(), IPOIB_ACTION_ASK);
	KUNIT_EXPECT_EQ(test, next_action(), IPOIB_ACTION_NONE);
	claim(test, "192.0.2.2", 2, NULL);
	KUNIT_EXPECT_EQ(test, next_action(), IPOIB_ACTION_ANNOUNCE);
}

static void hint_is_announced_only_once_it_is_claimed(struct kunit *test)
{
	see(test, ip_of(test, "192.0.2.1"), 1, NULL, HINT);
	KUNIT_EXPECT_EQ(test, next_action(), IPOIB_ACTION_ASK);
	KUNIT_EXPECT_EQ(test, next_action(), IPOIB_ACTION_NONE);
	claim(test, "192.0.2.1", 1, NULL);
	KUNIT_EXPECT_EQ(test, next_action(), IPOIB_ACTION_ANNOUNCE);

	see(test, ip_of(test, "192.0.2.1"), 2, NULL, HINT);
	KUNIT_EXPECT_EQ(test, guest_for(test, "192.0.2.1"), 1);
}

static void prefix_beats_a_guess_and_a_strict_one_a_claim(struct kunit *test)
{
	struct ipoib_static strict = line_for(test, "192.0.0.0", 16, NOBODY, "198.51.100.1");

	add_static(test, "192.0.2.0", 24, 1, NULL);
	see(test, ip_of(test, "192.0.2.2"), 2, NULL, DATA);
	claim(test, "192.0.2.3", 3, NULL);
	KUNIT_EXPECT_EQ(test, guest_for(test, "192.0.2.2"), 1);
	KUNIT_EXPECT_EQ(test, guest_for(test, "192.0.2.3"), 3);

	strict.strict = true;
	KUNIT_ASSERT_EQ(test, ipoib_static_reserve(&strict), 0);
	ipoib_static_commit(&strict);
	see(test, ip_of(test, "198.51.100.1"), 5, NULL, DATA);
	KUNIT_EXPECT_EQ(test, guest_for(test, "192.0.2.3"), NOBODY);
	claim(test, "198.51.100.1", 4, NULL);
	KUNIT_EXPECT_EQ(test, guest_for(test, "192.0.2.3"), 4);
}

static void listed_guest_may_have_only_a_free_link_local_address(struct kunit *test)
{
	segment_of(test)->eth->settings.learning = false;
	add_static(test, "192.0.2.1", 32, 1, NULL);
	add_static(test, "192.0.2.2", 32, 2, NULL);
	claim(test, "fe80::2", 2, NULL);

	KUNIT_EXPECT_TRUE(test, may_claim(test, "fe80::ff:fe00:1", 1));
	KUNIT_EXPECT_TRUE(test, may_claim(test, "fe80::1", 1));
	KUNIT_EXPECT_FALSE(test, may_claim(test, "fe80::ff:fe00:2", 1));
	KUNIT_EXPECT_FALSE(test, may_claim(test, "fe80::2", 1));
	KUNIT_EXPECT_FALSE(test, may_claim(test, "fe80::3", 3));
}

static void only_host_addresses_are_learnt(struct kunit *test)
{
	static const char *const others[] = {
		"0.0.0.0", "127.0.0.1", "233.252.0.1", "255.255.255.255", "::", "::1", "ff02::1",
	};
	int i;

	for (i = 0; i < ARRAY_SIZE(others); i++)
		claim(test, others[i], 1, NULL);
	KUNIT_EXPECT_EQ(test, segment_of(test)->gw->bindings->table.count, 0);
}

static void without_learning_a_guest_has_only_its_static_addresses(struct kunit *test)
{
	segment_of(test)->eth->settings.learning = false;
	add_static(test, "192.0.2.0", 28, 1, NULL);
	see(test, ip_of(test, "192.0.2.20"), 1, NULL, DATA);

	KUNIT_EXPECT_EQ(test, holder_of(test, "192.0.2.20"), NOBODY);
	KUNIT_EXPECT_TRUE(test, may_claim(test, "192.0.2.5", 1));
	KUNIT_EXPECT_FALSE(test, may_claim(test, "192.0.2.5", 2));
	KUNIT_EXPECT_FALSE(test, may_claim(test, "192.0.2.20", 1));
}

static void flood_stops_at_the_limit_and_displaces_nobody(struct kunit *test)
{
	segment_of(test)->eth->settings.max_bindings = 64;
	claim_many(test, 1, NULL, 4);
	claim_many(test, 2, new_peer(test), 4);
	claim_many(test, 3, new_peer(test), 200);

	KUNIT_EXPECT_EQ(test, held_by(test, 1), 4);
	KUNIT_EXPECT_EQ(test, held_by(test, 2), 4);
	KUNIT_EXPECT_EQ(test, held_by(test, 3), 56);
	KUNIT_EXPECT_EQ(test, test_link_counter(test, IPOIB_C_bindings_refused), 144);
}

static void newcomer_takes_its_room_from_the_greediest(struct kunit *test)
{
	segment_of(test)->eth->settings.max_bindings = 64;
	claim_many(test, 1, NULL, 4);
	claim_many(test, 2, NULL, 200);
	claim_many(test, 3, NULL, 200);

	KUNIT_EXPECT_EQ(test, held_by(test, 1), 4);
	KUNIT_EXPECT_GE(test, held_by(test, 2), 15);
	KUNIT_EXPECT_GE(test, held_by(test, 3), 15);
}

static void newcomer_finds_room_in_a_table_that_has_shrunk(struct kunit *test)
{
	struct ipoib_segment *seg = segment_of(test);

	claim_many(test, 1, NULL, 8);
	seg->eth->settings.max_bindings = 8192;
	claim_many(test, 2, NULL, 8000);
	spin_lock_bh(&seg->lock);
	rcu_read_lock();
	ipoib_bindings_drop_station(seg, ipoib_station_find(seg, STATION(2), 0));
	rcu_read_unlock();
	spin_unlock_bh(&seg->lock);

	seg->eth->settings.max_bindings = 8;
	claim_many(test, 3, NULL, 16);
	KUNIT_EXPECT_EQ(test, test_link_counter(test, IPOIB_C_bindings_refused), 0);
}

static void newcomer_finds_room_among_the_modest(struct kunit *test)
{
	struct ipoib_peer *peer = new_peer(test);
	u8 n;

	segment_of(test)->eth->settings.max_bindings = 16;
	for (n = 1; n <= 17; n++)
		claim_many(test, n, peer, 1);
	KUNIT_EXPECT_EQ(test, held_by(test, 17), 1);

	claim(test, "192.0.2.1", 100, NULL);
	KUNIT_EXPECT_EQ(test, guest_for(test, "192.0.2.1"), 100);
	KUNIT_EXPECT_EQ(test, segment_of(test)->gw->bindings->table.count, 16);
}

static void silent_guest_is_asked_before_it_ages_out(struct kunit *test)
{
	struct ipoib_segment *seg = segment_of(test);
	struct ipoib_binding *binding;
	unsigned long id;
	int i;

	claim(test, "192.0.2.1", 1, NULL);
	claim(test, "192.0.2.2", 2, new_peer(test));
	add_static(test, "192.0.2.3", 32, 3, NULL);
	xa_for_each(&seg->gw->bindings->table.all, id, binding)
		binding->seen -= 301 * HZ;

	for (i = 0; i < MAX_AGEING_PROBES; i++)
		ipoib_bindings_age(seg);
	KUNIT_EXPECT_EQ(test, holder_of(test, "192.0.2.1"), 1);
	KUNIT_EXPECT_EQ(test, holder_of(test, "192.0.2.2"), NOBODY);
	KUNIT_EXPECT_EQ(test, next_action(), IPOIB_ACTION_ASK_AGAIN);

	ipoib_bindings_age(seg);
	KUNIT_EXPECT_EQ(test, holder_of(test, "192.0.2.1"), NOBODY);
	KUNIT_EXPECT_EQ(test, holder_of(test, "192.0.2.3"), 3);
}

static struct kunit_case bindings_cases[] = {
	KUNIT_CASE(longest_prefix_wins),
	KUNIT_CASE(default_route_serves_only_its_family),
	KUNIT_CASE(via_follows_its_address_while_that_is_local),
	KUNIT_CASE(static_replaces_learnt_and_is_never_overridden),
	KUNIT_CASE(dropped_station_keeps_its_static_addresses_alone),
	KUNIT_CASE(cancelled_lines_leave_the_table_as_it_was),
	KUNIT_CASE(data_never_moves_a_claim_and_is_never_announced),
	KUNIT_CASE(hint_is_announced_only_once_it_is_claimed),
	KUNIT_CASE(prefix_beats_a_guess_and_a_strict_one_a_claim),
	KUNIT_CASE(listed_guest_may_have_only_a_free_link_local_address),
	KUNIT_CASE(only_host_addresses_are_learnt),
	KUNIT_CASE(without_learning_a_guest_has_only_its_static_addresses),
	KUNIT_CASE(flood_stops_at_the_limit_and_displaces_nobody),
	KUNIT_CASE(newcomer_takes_its_room_from_the_greediest),
	KUNIT_CASE(newcomer_finds_room_in_a_table_that_has_shrunk),
	KUNIT_CASE(newcomer_finds_room_among_the_modest),
	KUNIT_CASE(silent_guest_is_asked_before_it_ages_out),
	{}
};

static struct kunit_suite bindings_suite = {
	.name = "ipoib_bindings",
	.init = bindings_test_init,
	.exit = test_link_destroy,
	.test_cases = bindings_cases,
};

kunit_test_suite(bindings_suite);
