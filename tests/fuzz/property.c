// SPDX-License-Identifier: GPL-2.0
/* Gives libFuzzer one of the unit tests' properties: the one that PROPERTY names. */

#include "libfuzzer.h"
#include "property.h"

int fuzz_one(const u8 *input, size_t len)
{
	property_check(NULL, &PROPERTY, input, len);
	return 0;
}

/* A valid packet now and then takes the place of a stored corpus. */
size_t fuzz_next_input(u8 *input, size_t len, size_t room, unsigned int seed)
{
	struct dice dice = { seed };

	if (room >= PROPERTY_INPUT_MAX && !roll(&dice, 64))
		return property_generate(&PROPERTY, &dice, input);
	return libfuzzer_mutate(input, len, room);
}
