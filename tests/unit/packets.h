/* SPDX-License-Identifier: GPL-2.0 */
/* Builds test packets, with checksum code that shares nothing with the driver's. */
#ifndef _TEST_PACKETS_H
#define _TEST_PACKETS_H

#include <kunit/test.h>
#include <linux/etherdevice.h>
#include <linux/slab.h>

#include "wire/inet.h"

#define IP4_LEN		20
#define IP6_LEN		40
#define UDP_LEN		8

/* Offsets in a BOOTP message */
enum {
	BP_OP = 0,
	BP_HTYPE = 1,
	BP_HLEN = 2,
	BP_XID = 4,
	BP_FLAGS = 10,
	BP_CIADDR = 12,
	BP_GIADDR = 24,
	BP_CHADDR = 28,
	BP_SNAME = 44,
	BP_FILE = 108,
	BP_COOKIE = 236,
	BP_OPTIONS = 240,
};

/* The same seed gives the same rolls on every machine. */
struct dice {
	u64 state;
};

u32 roll(struct dice *dice, u32 sides);
void roll_bytes(struct dice *dice, u8 *out, size_t len);
void roll_mac(struct dice *dice, u8 *mac);

static inline unsigned int get16(const u8 *at)
{
	return at[0] << 8 | at[1];
}

static inline void put16(u8 *at, unsigned int value)
{
	at[0] = value >> 8;
	at[1] = value & 0xff;
}

static inline size_t ip4_header_len(const u8 *pkt)
{
	return (pkt[0] & 0xf) * 4;
}

/*
 * A buffer that is only 2-byte aligned and ends where its allocation does, so
 * that the sanitizers see a wide access or one past the end. @data may be NULL.
 */
u8 *tight_alloc(struct kunit *test, const void *data, size_t len);
void tight_free(u8 *buf);

/* What a checksum is off by: zero if it is right. */
u16 sum_error(const u8 *data, size_t len);
u16 udp4_error(const u8 *pkt, size_t len);
u16 icmp6_error(const u8 *pkt, size_t offset, size_t len);

/* Write a header between two documentation addresses, and return its length. */
size_t put_ip4(u8 *pkt, u8 protocol, bool router_alert);
size_t put_ip6(u8 *pkt, u8 protocol, bool router_alert);

/* Set the lengths and checksums of a packet of @len bytes, as far as it has them. */
void seal_ip4(u8 *pkt, size_t len);
void seal_ip6(u8 *pkt, size_t len);

/* A request as an Ethernet client sends it, padded to @min_len of BOOTP. */
size_t put_dhcp(u8 *pkt, u32 xid, const u8 *mac, const u8 *options, size_t options_len,
		size_t min_len);

/* Turns a request into the reply that a server would send to @port. */
void make_dhcp_reply(u8 *pkt, size_t len, unsigned int port);

static inline u8 *bootp_of(u8 *pkt)
{
	return pkt + ip4_header_len(pkt) + UDP_LEN;
}

#endif
