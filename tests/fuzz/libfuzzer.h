/* SPDX-License-Identifier: GPL-2.0 */
/* libFuzzer has no header for C. */
#ifndef _FUZZ_LIBFUZZER_H
#define _FUZZ_LIBFUZZER_H

int LLVMFuzzerTestOneInput(const u8 *input, size_t len);
size_t LLVMFuzzerCustomMutator(u8 *input, size_t len, size_t room, unsigned int seed);
size_t LLVMFuzzerMutate(u8 *input, size_t len, size_t room);

#endif
