// SPDX-License-Identifier: GPL-2.0
/* Sends an echo request one chosen way, until it is answered. */

#include <errno.h>
#include <unistd.h>

#include "diagnose/probe.h"
#include "kernel/retry.h"

/* The peer may lose its first reply while it learns the path MTU, so the second try comes soon. */
#define FIRST_WAIT_MS	250

static struct nlmsghdr *probe_request(void *buffer, const struct prober *prober, enum ipoib_way way)
{
	struct nlmsghdr *request;

	request = driver_request_ip(buffer, IPOIB_CMD_PROBE, prober->scope, &prober->to);
	mnl_attr_put_u8(request, IPOIB_A_WAY, way);
	if (prober->rail)
		mnl_attr_put_u8(request, IPOIB_A_RAIL, prober->rail);
	return request;
}

/* The request is empty and sends nothing: the kernel checks the privilege before the attributes. */
enum status probe_check_access(struct scope scope)
{
	uint32_t buffer[NETLINK_REQUEST_WORDS] = {};
	int err = driver_try(driver_request(buffer, IPOIB_CMD_PROBE, scope), NULL, NULL);
	int fd = echo_open(false);

	if (fd >= 0)
		close(fd);
	if (err == -EPERM || fd == -EPERM)
		return fail("selftest needs CAP_NET_ADMIN and CAP_NET_RAW: run it as root");
	return STATUS_OK;
}

static int ask_largest(const struct prober *prober, enum ipoib_way way, struct retry *retry,
		       struct probe_result *result)
{
	uint32_t buffer[NETLINK_REQUEST_WORDS] = {};
	struct records answers = {};
	int err;

	err = retry_request(retry, probe_request(buffer, prober, way), &answers, &result->refusal);
	if (!err)
		result->len = MIN(record_uint(answers.at[0], IPOIB_A_MTU), ECHO_MAX_LEN);
	records_free(&answers);
	return !err && result->len < ECHO_MIN_LEN ? -EMSGSIZE : err;
}

/* Every try is the same packet, so a late reply counts too. */
static void exchange(const struct prober *prober, enum ipoib_way way, struct retry *retry,
		     struct probe_result *result)
{
	uint32_t buffer[NETLINK_REQUEST_WORDS + MNL_ALIGN(ECHO_MAX_LEN) / sizeof(uint32_t)] = {};
	struct nlmsghdr *request = probe_request(buffer, prober, way);
	unsigned int wait_ms = FIRST_WAIT_MS;
	struct echo echo;

	echo_compose(&echo, &prober->from, &prober->to, result->len);
	mnl_attr_put(request, IPOIB_A_PACKET, echo.len, echo.packet);
	do {
		result->err = retry_request(retry, request, NULL, &result->refusal);
		if (result->err)
			return;
		result->sent++;
		result->outcome = echo_wait(prober->fd, &echo, MIN(wait_ms, retry_left_ms(retry)),
					    &result->sender);
		wait_ms *= 2;
	} while (result->outcome == ECHO_SILENCE && retry_left_ms(retry));
}

struct probe_result probe_run(const struct prober *prober, enum ipoib_way way, bool largest)
{
	struct retry retry = retry_start(prober->timeout_ms);
	struct probe_result result = { .len = ECHO_MIN_LEN };

	if (largest)
		result.err = ask_largest(prober, way, &retry, &result);
	if (!result.err)
		exchange(prober, way, &retry, &result);
	return result;
}

static bool is_on_fabric(struct scope scope, const struct ip *ip)
{
	uint32_t buffer[NETLINK_REQUEST_WORDS] = {};

	return !driver_try(driver_request_ip(buffer, IPOIB_CMD_RESOLVE, scope, ip), NULL, NULL);
}

/* This host's own guests answer too, and prove nothing about the fabric. */
static bool node_answers(const struct prober *prober, const struct echo *echo, unsigned int wait_ms,
			 struct ip *sender)
{
	struct retry wait = retry_start(wait_ms);

	do {
		if (echo_wait(prober->fd, echo, retry_left_ms(&wait), sender) == ECHO_ANSWERED &&
		    is_on_fabric(prober->scope, sender))
			return true;
	} while (retry_left_ms(&wait));
	return false;
}

/* For a prober whose destination is an IPv6 group. Any other node may answer. */
struct probe_result probe_group(const struct prober *prober)
{
	struct retry retry = retry_start(prober->timeout_ms);
	struct probe_result result = { .len = ECHO_MIN_LEN };
	unsigned int wait_ms = FIRST_WAIT_MS;
	struct echo echo;

	echo_compose(&echo, &prober->from, &prober->to, result.len);
	do {
		result.err = echo_send_to_group(prober->fd, &echo, prober->ifindex);
		if (result.err)
			break;
		result.sent++;
		wait_ms = MIN(wait_ms, retry_left_ms(&retry));
		if (node_answers(prober, &echo, wait_ms, &result.sender))
			result.outcome = ECHO_ANSWERED;
		wait_ms *= 2;
	} while (result.outcome == ECHO_SILENCE && retry_left_ms(&retry));
	return result;
}
