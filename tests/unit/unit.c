// SPDX-License-Identifier: GPL-2.0
/* Helpers for the tests, and the properties checked on seeded inputs. */

#include <linux/inet.h>
#include <linux/module.h>

#include "property.h"
#include "unit.h"

#define ROUNDS		40
#define MUTATIONS	40

static unsigned int seed = 1;
module_param(seed, uint, 0444);
MODULE_PARM_DESC(seed, "Seed of the property tests");

const u8 mac_a[ETH_ALEN] __aligned(2) = { 2, 0, 0, 0, 0, 0xa };
const u8 mac_b[ETH_ALEN] __aligned(2) = { 2, 0, 0, 0, 0, 0xb };

u8 *new_buffer(struct kunit *test)
{
	u8 *buf = kunit_kzalloc(test, BUFFER_LEN, GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, buf);
	return buf;
}

struct bytes from_hex(struct kunit *test, const char *hex)
{
	struct bytes bytes = { new_buffer(test) };

	for (hex = skip_spaces(hex); *hex; hex = skip_spaces(hex + 2))
		KUNIT_ASSERT_EQ(test, hex2bin(bytes.data + bytes.len++, hex, 1), 0);
	return bytes;
}

void expect_hex(struct kunit *test, const void *data, size_t len, const char *hex)
{
	struct bytes expected = from_hex(test, hex);

	KUNIT_ASSERT_EQ(test, len, expected.len);
	KUNIT_EXPECT_MEMEQ(test, data, expected.data, len);
}

struct in6_addr *ip_of(struct kunit *test, const char *text)
{
	struct in6_addr *ip = kunit_kzalloc(test, sizeof(*ip), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, ip);
	if (strchr(text, ':'))
		KUNIT_ASSERT_TRUE(test, in6_pton(text, -1, ip->s6_addr, -1, NULL));
	else
		ipv6_addr_set_v4mapped(in_aton(text), ip);
	return ip;
}

static const struct property *const properties[] = {
	&property_arp, &property_ndisc, &property_dhcp, &property_igmp,
	&property_ext, &property_too_big, &property_cm_data,
};

static void describe(const struct property *const *property, char *text)
{
	snprintf(text, KUNIT_PARAM_DESC_SIZE, "%s, seed %u", (*property)->name, seed);
}

KUNIT_ARRAY_PARAM(property, properties, describe);

static const struct property *property_of(struct kunit *test)
{
	return *(const struct property *const *)test->param_value;
}

static void holds_for_valid_packets(struct kunit *test)
{
	const struct property *property = property_of(test);
	struct dice dice = { seed };
	u8 *input = new_buffer(test);
	int round;

	for (round = 0; round < ROUNDS * 10; round++) {
		size_t len = property_generate(property, &dice, input);

		KUNIT_ASSERT_TRUE_MSG(test, property_check(test, property, input, len),
				      "round %d", round);
	}
}

static void holds_for_every_truncation(struct kunit *test)
{
	const struct property *property = property_of(test);
	struct dice dice = { seed };
	u8 *input = new_buffer(test);
	int round;

	for (round = 0; round < ROUNDS / 10; round++) {
		size_t len = property_generate(property, &dice, input);

		/* The headers claim the whole length, and then the shorter one. */
		while (--len) {
			input[0] &= ~INPUT_SEAL;
			property_check(test, property, input, len);
			input[0] |= INPUT_SEAL;
			property_check(test, property, input, len);
		}
		cond_resched();
	}
}

static void holds_for_damaged_packets(struct kunit *test)
{
	const struct property *property = property_of(test);
	struct dice dice = { seed };
	u8 *input = new_buffer(test);
	int round, i;

	for (round = 0; round < ROUNDS; round++) {
		size_t len = property_generate(property, &dice, input);

		for (i = 0; i < MUTATIONS; i++) {
			u8 *victim = input + roll(&dice, len), old = *victim;

			*victim = roll(&dice, 2) ? roll(&dice, 256) : old ^ BIT(roll(&dice, 8));
			property_check(test, property, input, len);
			if (roll(&dice, 8))
				*victim = old;
		}
		cond_resched();
	}
}

static struct kunit_case property_cases[] = {
	KUNIT_CASE_PARAM(holds_for_valid_packets, property_gen_params),
	KUNIT_CASE_PARAM(holds_for_every_truncation, property_gen_params),
	KUNIT_CASE_PARAM(holds_for_damaged_packets, property_gen_params),
	{}
};

static struct kunit_suite property_suite = {
	.name = "ipoib_properties",
	.test_cases = property_cases,
};

kunit_test_suite(property_suite);

MODULE_DESCRIPTION("Unit tests of ipoib_eth");
MODULE_LICENSE("GPL");
