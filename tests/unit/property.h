/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What must hold of a parser for any input. KUnit checks it on seeded inputs in
 * the kernel, and libFuzzer on inputs of its own choice in a program.
 */
#ifndef _TEST_PROPERTY_H
#define _TEST_PROPERTY_H

#include "packets.h"

#define PROPERTY_INPUT_MAX	2048

/* Bits of an input's first byte. The packet follows it. */
#define INPUT_SEAL		0x01	/* mend lengths and checksums first */
#define INPUT_OTHER		0x02	/* the parser's other form or family */

struct property {
	const char *name;
	/* Writes a packet that must be accepted, and returns its length. */
	size_t (*generate)(struct dice *dice, u8 *pkt, u8 flags);
	/* Returns whether the packet was accepted. It is in a tight buffer. */
	bool (*check)(struct kunit *test, u8 *pkt, size_t len, u8 flags);
};

extern const struct property property_arp, property_ndisc, property_dhcp, property_igmp,
			     property_ext, property_too_big, property_cm_data;

#define must(condition)		KUNIT_ASSERT_TRUE(test, condition)

static inline size_t property_generate(const struct property *property, struct dice *dice,
				       u8 *input)
{
	input[0] = roll(dice, 256);
	return 1 + property->generate(dice, input + 1, input[0]);
}

static inline bool property_check(struct kunit *test, const struct property *property,
				  const u8 *input, size_t len)
{
	bool accepted;
	u8 *pkt;

	if (!len)
		return false;

	pkt = tight_alloc(test, input + 1, len - 1);
	accepted = property->check(test, pkt, len - 1, input[0]);
	tight_free(pkt);
	return accepted;
}

#endif
