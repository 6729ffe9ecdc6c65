// SPDX-License-Identifier: GPL-2.0
/* The driver's generic netlink family. */

#include <errno.h>
#include <linux/genetlink.h>
#include <stdlib.h>
#include <string.h>

#include "kernel/driver.h"

#define MONITOR_BUFFER	(4 << 20)

static struct {
	struct mnl_socket *sock;
	uint16_t id;
	uint32_t event_group;
} family;

const struct nlattr *record_attr(const struct record *record, enum ipoib_attr type)
{
	if (!record->offset[type])
		return NULL;
	return (const void *)((const char *)record->msg + record->offset[type]);
}

uint64_t record_uint(const struct record *record, enum ipoib_attr type)
{
	return netlink_uint(record_attr(record, type));
}

const char *record_string(const struct record *record, enum ipoib_attr type)
{
	return netlink_string(record_attr(record, type));
}

/* This also reads GIDs, which are written as IPv6 addresses. */
bool record_ip(const struct record *record, enum ipoib_attr type, struct ip *ip)
{
	const struct nlattr *attr = record_attr(record, type);
	uint16_t len = attr ? mnl_attr_get_payload_len(attr) : 0;

	if (len != 4 && len != 16)
		return false;
	*ip = (struct ip){ .len = len };
	memcpy(ip->bytes, mnl_attr_get_payload(attr), len);
	return true;
}

bool record_mac(const struct record *record, enum ipoib_attr type, uint8_t mac[MAC_LEN])
{
	const struct nlattr *attr = record_attr(record, type);

	if (!attr || mnl_attr_get_payload_len(attr) != MAC_LEN)
		return false;
	memcpy(mac, mnl_attr_get_payload(attr), MAC_LEN);
	return true;
}

/* Its GID has the length 0 if @record names none. */
struct node record_node(const struct record *record)
{
	struct node node = { .qpn = record_uint(record, IPOIB_A_QPN) };

	record_ip(record, IPOIB_A_GID, &node.gid);
	return node;
}

struct node node_of_hwaddr(const uint8_t hwaddr[HWADDR_LEN])
{
	struct node node = { { 16 }, hwaddr[1] << 16 | hwaddr[2] << 8 | hwaddr[3] };

	memcpy(node.gid.bytes, hwaddr + 4, node.gid.len);
	return node;
}

int node_compare(const struct node *a, const struct node *b)
{
	return memcmp(&a->gid, &b->gid, sizeof(a->gid)) ?: (int)a->qpn - (int)b->qpn;
}

bool record_is_in(const struct record *record, struct scope scope)
{
	if (scope.ifindex && record_uint(record, IPOIB_A_IFINDEX) != scope.ifindex)
		return false;
	return scope.vlan == ANY_VLAN || record->cmd == IPOIB_CMD_PORT_GET ||
	       (int)record_uint(record, IPOIB_A_VLAN) == scope.vlan;
}

static struct record *record_create(const struct nlmsghdr *msg)
{
	struct record *record = xrealloc(NULL, sizeof(*record) + msg->nlmsg_len);
	const struct genlmsghdr *header = mnl_nlmsg_get_payload(msg);
	const struct nlattr *attr;

	*record = (struct record){ .cmd = header->cmd };
	memcpy(record->msg, msg, msg->nlmsg_len);
	mnl_attr_for_each(attr, msg, GENL_HDRLEN)
		if (mnl_attr_get_type(attr) <= IPOIB_A_MAX)
			record->offset[mnl_attr_get_type(attr)] = (char *)attr - (char *)msg;
	return record;
}

static void records_append(const struct nlmsghdr *msg, void *context)
{
	struct records *records = context;

	records->at = array_grow(records->at, records->count, sizeof(*records->at));
	records->at[records->count++] = record_create(msg);
}

void records_keep(struct records *records, bool (*wanted)(const struct record *record))
{
	size_t kept = 0;

	for (size_t i = 0; i < records->count; i++) {
		if (wanted(records->at[i]))
			records->at[kept++] = records->at[i];
		else
			free(records->at[i]);
	}
	records->count = kept;
}

/*
 * Appends @from to @to. The array is then sized exactly, so only this function may grow it
 * further.
 */
void records_move(struct records *to, struct records *from)
{
	if (from->count)
		to->at = xrealloc(to->at, (to->count + from->count) * sizeof(*to->at));
	while (from->count)
		to->at[to->count++] = from->at[--from->count];
	records_free(from);
}

void records_free(struct records *records)
{
	while (records->count)
		free(records->at[--records->count]);
	free(records->at);
	records->at = NULL;
}

static int compare_numbers(const struct record *a, const struct record *b, enum ipoib_attr type)
{
	uint64_t left = record_uint(a, type), right = record_uint(b, type);

	return (left > right) - (left < right);
}

static int compare_addresses(const struct record *a, const struct record *b, enum ipoib_attr type)
{
	struct ip left = {}, right = {};

	record_ip(a, type, &left);
	record_ip(b, type, &right);
	return memcmp(&left, &right, sizeof(left));
}

static int compare_records(const void *left, const void *right)
{
	const struct record *a = *(struct record *const *)left, *b = *(struct record *const *)right;

	return compare_numbers(a, b, IPOIB_A_IFINDEX) ?: compare_numbers(a, b, IPOIB_A_VLAN) ?:
	       compare_addresses(a, b, IPOIB_A_IP) ?: compare_addresses(a, b, IPOIB_A_GID);
}

static struct nlmsghdr *put_header(void *buffer, uint16_t id, uint8_t cmd)
{
	struct nlmsghdr *msg = netlink_request(buffer, id, 0);
	struct genlmsghdr *header = mnl_nlmsg_put_extra_header(msg, sizeof(*header));

	header->cmd = cmd;
	header->version = IPOIB_GENL_VERSION;
	return msg;
}

static void read_family(const struct nlmsghdr *msg, void *context)
{
	const struct nlattr *groups = netlink_find(msg, GENL_HDRLEN, CTRL_ATTR_MCAST_GROUPS);
	const struct nlattr *group;

	family.id = netlink_uint(netlink_find(msg, GENL_HDRLEN, CTRL_ATTR_FAMILY_ID));
	if (!groups)
		return;
	mnl_attr_for_each_nested(group, groups) {
		const struct nlattr *name = netlink_find_nested(group, CTRL_ATTR_MCAST_GRP_NAME);
		const struct nlattr *id = netlink_find_nested(group, CTRL_ATTR_MCAST_GRP_ID);

		if (!strcmp(netlink_string(name), IPOIB_GENL_EVENTS))
			family.event_group = netlink_uint(id);
	}
}

/* Without the driver no command can do anything, so this exits if it fails. */
static void driver_connect(void)
{
	uint32_t buffer[NETLINK_REQUEST_WORDS] = {};
	struct nlmsghdr *request;
	int err;

	if (family.sock)
		return;
	request = put_header(buffer, GENL_ID_CTRL, CTRL_CMD_GETFAMILY);
	mnl_attr_put_strz(request, CTRL_ATTR_FAMILY_NAME, IPOIB_GENL_NAME);
	err = netlink_open(NETLINK_GENERIC, &family.sock) ?:
	      netlink_talk(family.sock, request, read_family, NULL, NULL);
	if (err == -ENOENT)
		exit(fail("the driver is not loaded: run \"modprobe ipoib_eth\""));
	if (err)
		exit(fail("generic netlink: %s", strerror(-err)));
}

struct nlmsghdr *driver_request(void *buffer, enum ipoib_cmd cmd, struct scope scope)
{
	struct nlmsghdr *request = put_header(buffer, 0, cmd);

	if (scope.ifindex)
		mnl_attr_put_u32(request, IPOIB_A_IFINDEX, scope.ifindex);
	if (scope.vlan != ANY_VLAN)
		mnl_attr_put_u16(request, IPOIB_A_VLAN, scope.vlan);
	return request;
}

struct nlmsghdr *driver_request_ip(void *buffer, enum ipoib_cmd cmd, struct scope scope,
				   const struct ip *ip)
{
	struct nlmsghdr *request = driver_request(buffer, cmd, scope);

	mnl_attr_put(request, IPOIB_A_IP, ip->len, ip->bytes);
	return request;
}

/* Returns 0 or a negative errno for driver_explain(). @answers may be NULL. */
int driver_try(struct nlmsghdr *request, struct records *answers, struct refusal *refusal)
{
	driver_connect();
	request->nlmsg_type = family.id;
	return netlink_talk(family.sock, request, answers ? records_append : NULL, answers,
			    refusal);
}

enum status driver_explain(int err, const struct refusal *refusal)
{
	if (!err)
		return STATUS_OK;
	if (refusal->text[0])
		return fail("%s", refusal->text);
	if (err == -EPERM)
		return fail("%s: this needs CAP_NET_ADMIN", strerror(EPERM));
	return fail("%s", strerror(-err));
}

enum status driver_change(struct nlmsghdr *request)
{
	struct refusal refusal;

	return driver_explain(driver_try(request, NULL, &refusal), &refusal);
}

/* Fills @records with what lies in @scope, sorted. They need freeing only on success. */
enum status driver_dump(enum ipoib_cmd cmd, struct scope scope, struct records *records)
{
	uint32_t buffer[NETLINK_REQUEST_WORDS] = {};
	struct nlmsghdr *request;
	struct refusal refusal;
	size_t kept = 0;
	int err;

	*records = (struct records){};
	request = driver_request(buffer, cmd, scope);
	request->nlmsg_flags |= NLM_F_DUMP;
	err = driver_try(request, records, &refusal);
	if (err) {
		records_free(records);
		return driver_explain(err, &refusal);
	}

	for (size_t i = 0; i < records->count; i++) {
		if (record_is_in(records->at[i], scope))
			records->at[kept++] = records->at[i];
		else
			free(records->at[i]);
	}
	records->count = kept;
	if (kept)
		qsort(records->at, kept, sizeof(*records->at), compare_records);
	return STATUS_OK;
}

/* Traces @mac, or @ip if @mac is NULL. On success it has added one record to @answers. */
enum status driver_trace(struct scope scope, const struct ip *ip, const uint8_t *mac,
			 struct records *answers)
{
	uint32_t buffer[NETLINK_REQUEST_WORDS] = {};
	struct nlmsghdr *request = driver_request(buffer, IPOIB_CMD_TRACE, scope);
	size_t before = answers->count;
	struct refusal refusal;
	int err;

	if (mac)
		mnl_attr_put(request, IPOIB_A_MAC, MAC_LEN, mac);
	else
		mnl_attr_put(request, IPOIB_A_IP, ip->len, ip->bytes);
	err = driver_try(request, answers, &refusal);
	return driver_explain(!err && answers->count == before ? -ENODATA : err, &refusal);
}

struct listener {
	void (*handler)(const struct record *event, void *context);
	void *context;
};

static void pass_event(const struct nlmsghdr *msg, void *context)
{
	struct record *event = record_create(msg);
	struct listener *listener = context;

	listener->handler(event, listener->context);
	free(event);
}

enum status driver_monitor(void (*handler)(const struct record *event, void *context),
			   void *context)
{
	struct listener listener = { handler, context };
	int size = MONITOR_BUFFER, err, fd;

	driver_connect();
	fd = mnl_socket_get_fd(family.sock);
	if (setsockopt(fd, SOL_SOCKET, SO_RCVBUFFORCE, &size, sizeof(size)))
		setsockopt(fd, SOL_SOCKET, SO_RCVBUF, &size, sizeof(size));
	if (mnl_socket_setsockopt(family.sock, NETLINK_ADD_MEMBERSHIP, &family.event_group,
				  sizeof(family.event_group)))
		return fail("cannot subscribe to events: %s", strerror(errno));

	while ((err = netlink_listen(family.sock, pass_event, &listener)) == -ENOBUFS)
		complain("events came too fast, and some were lost");
	return fail("cannot read events: %s", strerror(-err));
}
