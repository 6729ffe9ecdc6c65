/* SPDX-License-Identifier: GPL-2.0 */
/* libFuzzer has no header for C. */
#ifndef _FUZZ_LIBFUZZER_H
#define _FUZZ_LIBFUZZER_H

#include <stddef.h>

/* It calls these. */
int fuzz_one(const unsigned char *input, size_t len) __asm__("LLVMFuzzerTestOneInput");
size_t fuzz_next_input(unsigned char *input, size_t len, size_t room,
		       unsigned int seed) __asm__("LLVMFuzzerCustomMutator");

size_t libfuzzer_mutate(unsigned char *input, size_t len, size_t room) __asm__("LLVMFuzzerMutate");

#endif
