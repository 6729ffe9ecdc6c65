// SPDX-License-Identifier: GPL-2.0
/* Stations are numbers here: the last byte of a MAC. */

#include "../../eth/learn.c"
#include "../../ipoib_mac_fixup.c"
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

/* With no @peer, station @n is local. */
static void see(struct kunit *test, const struct in6_addr *ip, u8 n, struct ipoib_peer *peer,
		enum ipoib_evidence evidence)
{
	struct ipoib_segment *seg = segment_of(test);
	struct ipoib_station *station;
	bool arrived;

	ipoib_datapath_enter();
	station = peer ? ipoib_station_remote(seg, STATION(n), 0, peer, true) :
			 ipoib_station_local(seg, STATION(n), 0, &arrived);
	if (!IS_ERR_OR_NULL(station))
		ipoib_binding_learn(seg, ip, station, evidence, IPOIB_ROLE_HOST);
	ipoib_datapath_exit();
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, station);
}

static void claim(struct kunit *test, const char *ip, u8 n, struct ipoib_peer *peer)
{
	see(test, ip_of(test, ip), n, peer, IPOIB_SAW_CLAIM);
}

/* Addresses 2001:db8::@n:1 to 2001:db8::@n:@count */
static void claim_many(struct kunit *test, u8 n, struct ipoib_peer *peer, u16 count)
{
	struct in6_addr *ip = ip_of(test, "2001:db8::");
	u16 i;

	for (i = 1; i <= count; i++) {
		ip->s6_addr32[3] = htonl(n << 16 | i);
		see(test, ip, n, peer, IPOIB_SAW_CLAIM);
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

static int guest_for(struct kunit *test, const char *ip)
{
	return look_up(test, ip, ipoib_binding_guest);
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
	allowed = ipoib_binding_allows(segment_of(test), ip, STATION(n));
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
	KUNIT_EXPECT_EQ(test, segment_of(test)->bindings->table.count, 1);
	KUNIT_EXPECT_EQ(test, segment_of(test)->bindings->nr_static, 0);
}

static void data_moves_a_binding_only_to_this_host(struct kunit *test)
{
	struct in6_addr *ip = ip_of(test, "192.0.2.1");

	claim(test, "192.0.2.1", 1, new_peer(test));
	see(test, ip, 2, new_peer(test), IPOIB_SAW_DATA);
	KUNIT_EXPECT_EQ(test, holder_of(test, "192.0.2.1"), 1);

	see(test, ip, 3, NULL, IPOIB_SAW_DATA);
	KUNIT_EXPECT_EQ(test, holder_of(test, "192.0.2.1"), 3);
	KUNIT_EXPECT_EQ(test, test_link_counter(test, IPOIB_C_migrations), 1);
}

static void only_host_addresses_are_learnt(struct kunit *test)
{
	static const char *const others[] = {
		"0.0.0.0", "127.0.0.1", "233.252.0.1", "255.255.255.255", "::", "::1", "ff02::1",
	};
	int i;

	for (i = 0; i < ARRAY_SIZE(others); i++)
		claim(test, others[i], 1, NULL);
	KUNIT_EXPECT_EQ(test, segment_of(test)->bindings->table.count, 0);
}

static void without_learning_a_guest_has_only_its_static_addresses(struct kunit *test)
{
	segment_of(test)->eth->settings.learning = false;
	add_static(test, "192.0.2.0", 28, 1, NULL);
	claim(test, "192.0.2.20", 1, NULL);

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
	KUNIT_EXPECT_EQ(test, held_by(test, 2), 30);
	KUNIT_EXPECT_EQ(test, held_by(test, 3), 30);
}

static void local_guest_finds_room_among_modest_peers(struct kunit *test)
{
	struct ipoib_peer *peer = new_peer(test);
	u8 n;

	segment_of(test)->eth->settings.max_bindings = 16;
	for (n = 1; n <= 17; n++)
		claim_many(test, n, peer, 1);
	KUNIT_EXPECT_EQ(test, held_by(test, 17), 0);

	claim(test, "192.0.2.1", 100, NULL);
	KUNIT_EXPECT_EQ(test, guest_for(test, "192.0.2.1"), 100);
	KUNIT_EXPECT_EQ(test, segment_of(test)->bindings->table.count, 16);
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
	xa_for_each(&seg->bindings->table.all, id, binding)
		binding->seen -= 301 * HZ;

	for (i = 0; i < MAX_ASKS; i++)
		ipoib_bindings_age(seg);
	KUNIT_EXPECT_EQ(test, holder_of(test, "192.0.2.1"), 1);
	KUNIT_EXPECT_EQ(test, holder_of(test, "192.0.2.2"), NOBODY);
	KUNIT_EXPECT_TRUE(test, xa_marked(&seg->bindings->table.all, IPOIB_BINDING_TODO));

	ipoib_bindings_age(seg);
	KUNIT_EXPECT_EQ(test, holder_of(test, "192.0.2.1"), NOBODY);
	KUNIT_EXPECT_EQ(test, holder_of(test, "192.0.2.3"), 3);
}

static struct kunit_case bindings_cases[] = {
	KUNIT_CASE(longest_prefix_wins),
	KUNIT_CASE(default_route_serves_only_its_family),
	KUNIT_CASE(via_follows_its_address_while_that_is_local),
	KUNIT_CASE(static_replaces_learnt_and_is_never_overridden),
	KUNIT_CASE(cancelled_lines_leave_the_table_as_it_was),
	KUNIT_CASE(data_moves_a_binding_only_to_this_host),
	KUNIT_CASE(only_host_addresses_are_learnt),
	KUNIT_CASE(without_learning_a_guest_has_only_its_static_addresses),
	KUNIT_CASE(flood_stops_at_the_limit_and_displaces_nobody),
	KUNIT_CASE(newcomer_takes_its_room_from_the_greediest),
	KUNIT_CASE(local_guest_finds_room_among_modest_peers),
	KUNIT_CASE(silent_guest_is_asked_before_it_ages_out),
	{}
};

static struct kunit_suite bindings_suite = {
	.name = "ipoib_bindings",
	.init = test_link_create,
	.exit = test_link_destroy,
	.test_cases = bindings_cases,
};

kunit_test_suite(bindings_suite);
