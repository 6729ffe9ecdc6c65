/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _TEST_UNIT_H
#define _TEST_UNIT_H

#include "packets.h"

/* For packets written in hexadecimal, where spaces may stand between bytes. */
#define MAC_A	"02000000000a "
#define MAC_B	"02000000000b "
#define IP4_1	"c0000201 "
#define IP4_2	"c0000202 "
#define IP6_1	"20010db8000000000000000000000001 "
#define IP6_2	"20010db8000000000000000000000002 "
#define HWADDR	"80 000048 fe80000000000000 0002c90300000001 "

#define BUFFER_LEN	2048

struct bytes {
	u8 *data;
	size_t len;
};

extern const u8 mac_a[ETH_ALEN], mac_b[ETH_ALEN];

/* These buffers hold BUFFER_LEN bytes and last until the test ends. */
u8 *new_buffer(struct kunit *test);
struct bytes from_hex(struct kunit *test, const char *hex);

void expect_hex(struct kunit *test, const void *data, size_t len, const char *hex);

/* An IPv4 address comes out mapped. */
struct in6_addr *ip_of(struct kunit *test, const char *text);

#endif
