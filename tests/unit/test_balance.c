// SPDX-License-Identifier: GPL-2.0

#include "../../core/balance.c"
#include "unit.h"

#define NR_RAILS	4
#define MAX_MOVES	8

/*
 * Flows that take all they can, on cables of these @speeds; 0 ends them. Makes moves until
 * there is none to make, and leaves the outcome in @flows.
 */
static void settle(struct kunit *test, const u32 *speeds, u16 *flows)
{
	struct ipoib_rail_load loads[NR_RAILS] = {};
	unsigned long rails = 0;
	struct ipoib_move move;
	unsigned int i, moves;

	for (moves = 0; moves <= MAX_MOVES; moves++) {
		for (i = 0; i < NR_RAILS && speeds[i]; i++) {
			rails |= BIT(i);
			loads[i].flows = flows[i];
			loads[i].full = flows[i];
			loads[i].rate = flows[i] ? speeds[i] : 0;
			loads[i].capacity = loads[i].rate ?: loads[i].capacity;
		}
		move = ipoib_choose_move(loads, rails);
		if (!move.flows)
			return;
		KUNIT_ASSERT_TRUE(test, move.flows <= flows[move.from] && rails & BIT(move.to));
		flows[move.from] -= move.flows;
		flows[move.to] += move.flows;
	}
	KUNIT_ASSERT_TRUE(test, !"the flows come to rest");
}

static void flows_on_one_of_equal_cables_fill_all(struct kunit *test)
{
	static const u32 speeds[NR_RAILS] = { 10000, 10000, 10000, 10000 };
	unsigned int start, count, i;

	for (start = 0; start < NR_RAILS; start++) {
		for (count = NR_RAILS; count <= 256; count *= 2) {
			u16 flows[NR_RAILS] = {};

			flows[start] = count;
			settle(test, speeds, flows);
			for (i = 0; i < NR_RAILS; i++)
				KUNIT_EXPECT_TRUE(test, flows[i] >= DIV_ROUND_UP(count, 6));
		}
	}
}

static void faster_cable_gets_more_flows(struct kunit *test)
{
	u16 flows[NR_RAILS] = { 10, 10 };

	settle(test, (u32[NR_RAILS]) { 10000, 40000 }, flows);
	KUNIT_EXPECT_TRUE(test, flows[0] >= 3 && flows[0] <= 5);
}

static void odd_flow_does_not_wander(struct kunit *test)
{
	u16 flows[NR_RAILS] = { 2, 1 };

	settle(test, (u32[NR_RAILS]) { 10000, 11000 }, flows);
	KUNIT_EXPECT_EQ(test, flows[0], 2);
}

static void lone_flow_leaves_a_slow_backup_but_not_a_fast_one(struct kunit *test)
{
	u16 flows[NR_RAILS] = { 0, 1 };

	settle(test, (u32[NR_RAILS]) { 10000, 40000 }, flows);
	KUNIT_EXPECT_EQ(test, flows[1], 1);
	settle(test, (u32[NR_RAILS]) { 40000, 10000 }, flows);
	KUNIT_EXPECT_EQ(test, flows[0], 1);
}

static void small_flows_do_not_keep_large_ones_away(struct kunit *test)
{
	struct ipoib_rail_load loads[] = { { 10000, 10000, 8, true }, { 100, 0, 20 } };
	struct ipoib_move move = ipoib_choose_move(loads, 3);

	KUNIT_EXPECT_TRUE(test, move.to == 1 && move.flows == 4);
	KUNIT_EXPECT_EQ(test, ipoib_choose_move(loads, 1).flows, 0);
}

static void flows_that_have_room_stay(struct kunit *test)
{
	struct ipoib_rail_load uneven[] = { { 9000, 0, 6 }, { 3000, 50000, 2 } };
	struct ipoib_rail_load lone[] = { { 0, 50000 }, { 9000, 0, 1 } };

	KUNIT_EXPECT_EQ(test, ipoib_choose_move(uneven, 3).flows, 0);
	KUNIT_EXPECT_EQ(test, ipoib_choose_move(lone, 3).flows, 0);
}

/* All have the rate that the slow cable allows, so only its bursts show the other to be fast. */
static void flows_in_step_leave_the_slow_cable(struct kunit *test)
{
	struct ipoib_rail_load loads[] = {
		{ .rate = 10000, .flows = 6, .full = true, .busy_rate = 10000 },
		{ .rate = 10000, .flows = 6, .busy_rate = 30000 },
	};
	struct ipoib_move move = ipoib_choose_move(loads, 3);

	KUNIT_EXPECT_TRUE(test, move.to == 1 && move.flows == 3);
}

static void rail_that_only_drains_has_nothing_to_move(struct kunit *test)
{
	struct ipoib_rail_load loads[] = { { 0 }, { .rate = 10000, .full = true } };

	KUNIT_EXPECT_EQ(test, ipoib_choose_move(loads, 3).flows, 0);
}

static struct kunit_case balance_cases[] = {
	KUNIT_CASE(flows_on_one_of_equal_cables_fill_all),
	KUNIT_CASE(faster_cable_gets_more_flows),
	KUNIT_CASE(odd_flow_does_not_wander),
	KUNIT_CASE(lone_flow_leaves_a_slow_backup_but_not_a_fast_one),
	KUNIT_CASE(small_flows_do_not_keep_large_ones_away),
	KUNIT_CASE(flows_that_have_room_stay),
	KUNIT_CASE(flows_in_step_leave_the_slow_cable),
	KUNIT_CASE(rail_that_only_drains_has_nothing_to_move),
	{}
};

static struct kunit_suite balance_suite = {
	.name = "ipoib_balance",
	.test_cases = balance_cases,
};

kunit_test_suite(balance_suite);
