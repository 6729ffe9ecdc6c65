/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ADDR_H
#define ADDR_H

#include <netinet/in.h>
#include <stdbool.h>
#include <stdint.h>

#define MAC_LEN		6
#define HWADDR_LEN	20	/* RFC 4391: flags, a QPN of three bytes, and a GID */
#define MAC_TEXT_LEN	sizeof("00:00:00:00:00:00")

struct ip {
	uint8_t len;		/* 4 or 16; 0 for no address */
	uint8_t bytes[16];	/* zero beyond len */
};

/* A prefix and its owner: a MAC, or whichever guest has the address in via. */
struct binding {
	struct ip ip;
	uint8_t prefix_len;
	uint8_t mac[MAC_LEN];
	struct ip via;
};

bool ip_parse(const char *text, struct ip *ip);
const char *ip_format(const struct ip *ip, char text[INET6_ADDRSTRLEN]);
struct ip ip_from_socket(const struct sockaddr *name);
bool ip_is_link_local(const struct ip *ip);
bool ip_is_unicast(const struct ip *ip);
bool mac_parse(const char *text, uint8_t mac[MAC_LEN]);
const char *mac_format(const uint8_t mac[MAC_LEN], char text[MAC_TEXT_LEN]);

#define BINDING_TEXT_LEN (2 * INET6_ADDRSTRLEN + sizeof("/128 via "))

const char *binding_format(const struct binding *binding, char text[BINDING_TEXT_LEN]);
bool binding_covers(const struct binding *binding, const struct ip *ip);

/*
 * These return NULL on success, and otherwise an error message that is to follow the quoted text.
 */
const char *binding_parse_prefix(const char *text, struct binding *binding);
const char *binding_parse_mac(const char *text, struct binding *binding);
const char *binding_parse_via(const char *text, struct binding *binding);

#endif
