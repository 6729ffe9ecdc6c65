/* SPDX-License-Identifier: GPL-2.0 */
/* libFuzzer has no header for C. */
#ifndef _FUZZ_LIBFUZZER_H
#define _FUZZ_LIBFUZZER_H

#include <stddef.h>
#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *input, size_t len);
size_t LLVMFuzzerCustomMutator(uint8_t *input, size_t len, size_t room, unsigned int seed);
size_t LLVMFuzzerMutate(uint8_t *input, size_t len, size_t room);

#endif
