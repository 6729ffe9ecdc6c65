/* SPDX-License-Identifier: GPL-2.0 */
#ifndef DRIVER_H
#define DRIVER_H

#include <uapi/ipoib_eth.h>

#include "kernel/netlink.h"
#include "lib/addr.h"
#include "lib/util.h"

#define ANY_VLAN	(-1)
#define MAX_VLAN	4094

/* What a request is about. */
struct scope {
	unsigned int ifindex;	/* 0: every interface */
	int vlan;		/* or ANY_VLAN */
};

/* A node of the fabric. */
struct node {
	struct ip gid;
	uint32_t qpn;
};

/* One answer or event, with its attributes indexed. */
struct record {
	uint16_t offset[IPOIB_A_MAX + 1];
	enum ipoib_cmd cmd;
	uint32_t msg[];
};

struct records {
	struct record **at;
	size_t count;
};

const struct nlattr *record_attr(const struct record *record, enum ipoib_attr type);
uint64_t record_uint(const struct record *record, enum ipoib_attr type);
const char *record_string(const struct record *record, enum ipoib_attr type);
bool record_ip(const struct record *record, enum ipoib_attr type, struct ip *ip);
bool record_mac(const struct record *record, enum ipoib_attr type, uint8_t mac[MAC_LEN]);
struct node record_node(const struct record *record);
struct node node_of_hwaddr(const uint8_t hwaddr[HWADDR_LEN]);
int node_compare(const struct node *a, const struct node *b);
bool record_is_in(const struct record *record, struct scope scope);
void records_keep(struct records *records, bool (*wanted)(const struct record *record));
void records_move(struct records *to, struct records *from);
void records_free(struct records *records);

struct nlmsghdr *driver_request(void *buffer, enum ipoib_cmd cmd, struct scope scope);
struct nlmsghdr *driver_request_ip(void *buffer, enum ipoib_cmd cmd, struct scope scope,
				   const struct ip *ip);
int driver_try(struct nlmsghdr *request, struct records *answers, struct refusal *refusal);
enum status driver_explain(int err, const struct refusal *refusal);
enum status driver_change(struct nlmsghdr *request);
enum status driver_dump(enum ipoib_cmd cmd, struct scope scope, struct records *records);
enum status driver_trace(struct scope scope, const struct ip *ip, const uint8_t *mac,
			 struct records *answers);
enum status driver_monitor(void (*handler)(const struct record *event, void *context),
			   void *context);

#endif
