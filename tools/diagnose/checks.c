// SPDX-License-Identifier: GPL-2.0
/* The checks of the self-test, and what each outcome means to an administrator. */

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "cli/field.h"
#include "diagnose/checks.h"
#include "diagnose/probe.h"
#include "diagnose/source.h"
#include "kernel/iface.h"
#include "kernel/retry.h"
#include "kernel/rtnl.h"
#include "show/diagnosis.h"

#define passed(...)		conclude(GRADE_PASS, NULL, __VA_ARGS__)
#define failed(remedy, ...)	conclude(GRADE_FAIL, remedy, __VA_ARGS__)
#define skipped(...)		conclude(GRADE_SKIP, NULL, __VA_ARGS__)

#define SEE_STATUS	"see \"ipoibctl status\" and the kernel log"

enum check_id {
	CHECK_PORT,
	CHECK_JOINS,
	CHECK_ADDRESS,
	CHECK_PATH,
	CHECK_UD,
	CHECK_UD_LARGEST,
	CHECK_ENGINE,
	CHECK_RC,
	CHECK_RC_LARGEST,
	CHECK_MULTICAST,
	CHECK_COUNT
};

#define AFTER(id) (1U << CHECK_##id)

struct run {
	struct prober prober;
	bool has_peer;
	char peer[INET6_ADDRSTRLEN];
	enum grade grades[CHECK_COUNT];
	enum ipoib_engine_state engine;
	bool is_active_port;
};

struct check {
	const char *name;
	struct verdict (*run)(struct run *run, const struct check *check);
	unsigned int after;	/* the checks that must have passed */
	bool needs_peer;

	/* Of a check that sends an echo request */
	enum ipoib_way way;
	bool largest;
	const char *remedy;	/* if it goes unanswered */
};

static const struct ip all_nodes = { 16, { 0xff, 0x02, [15] = 1 } };

static __printf(3, 4) struct verdict conclude(enum grade grade, const char *remedy,
					      const char *fmt, ...)
{
	struct verdict verdict = { grade, remedy };
	va_list args;

	va_start(args, fmt);
	vsnprintf(verdict.reason, sizeof(verdict.reason), fmt, args);
	va_end(args);
	return verdict;
}

static struct verdict refused(int err, const struct refusal *refusal)
{
	return failed(SEE_STATUS, "%s", refusal->text[0] ? refusal->text : strerror(-err));
}

static const char *address_text(const struct record *record, enum ipoib_attr attr,
				char text[FIELD_TEXT_LEN])
{
	field_format(&(struct field){ .attr = attr, .kind = FIELD_ADDRESS }, record, text);
	return text;
}

struct link_state {
	unsigned int reason, warnings, pkey, mtu, engine, rail_role;
};

/* The driver does not list a VLAN that no device or setting uses. */
static enum status read_link(struct scope scope, struct link_state *link)
{
	struct records links;

	*link = (struct link_state){ IPOIB_REASON_UNUSED };
	if (driver_dump(IPOIB_CMD_LINK_GET, scope, &links))
		return STATUS_FAILED;
	if (links.count) {
		link->reason = record_uint(links.at[0], IPOIB_A_REASON);
		link->warnings = record_uint(links.at[0], IPOIB_A_WARNINGS);
		link->pkey = record_uint(links.at[0], IPOIB_A_PKEY);
		link->mtu = record_uint(links.at[0], IPOIB_A_MTU);
		link->engine = record_uint(links.at[0], IPOIB_A_ENGINE);
		link->rail_role = record_uint(links.at[0], IPOIB_A_RAIL_ROLE);
	}
	records_free(&links);
	return STATUS_OK;
}

static struct verdict check_port(struct run *run, const struct check *check)
{
	struct retry retry = retry_start(run->prober.timeout_ms);
	const struct diagnosis *state;
	struct link_state link;

	do {
		if (read_link(run->prober.scope, &link))
			return failed(SEE_STATUS, "the link's state cannot be read");
	} while (link.reason == IPOIB_REASON_JOINING && retry_pause(&retry));

	run->engine = link.engine;
	run->is_active_port = link.rail_role == IPOIB_RAIL_ACTIVE;
	state = diagnose_reason(link.reason);
	if (link.reason != IPOIB_REASON_NONE)
		return failed(state->remedy, "down (%s): %s", state->name, state->cause);
	return passed("up, with P_Key 0x%04x and datagrams of %u bytes%s", link.pkey, link.mtu,
		      link.warnings ? "; \"ipoibctl status\" has a warning" : "");
}

/* A send-only join may fail just because the group has no listener. */
static bool is_listened_to(const struct record *group)
{
	return !record_attr(group, IPOIB_A_SEND_ONLY);
}

static bool is_not_joined(const struct record *group)
{
	return record_uint(group, IPOIB_A_STATE) != IPOIB_GROUP_JOINED;
}

static struct verdict judge_joins(struct scope scope)
{
	const struct diagnosis *full = diagnose_warning(IPOIB_WARN_GROUPS_EXHAUSTED);
	char mgid[FIELD_TEXT_LEN];
	struct link_state link;
	struct verdict verdict;
	struct records groups;
	size_t wanted;

	if (read_link(scope, &link) || driver_dump(IPOIB_CMD_GROUP_GET, scope, &groups))
		return failed(SEE_STATUS, "the groups cannot be read");
	records_keep(&groups, is_listened_to);
	wanted = groups.count;
	records_keep(&groups, is_not_joined);

	if (link.warnings & 1U << IPOIB_WARN_GROUPS_EXHAUSTED)
		verdict = failed(full->remedy, "%s", full->cause);
	else if (groups.count)
		verdict = failed("see \"ipoibctl groups\", and the subnet manager's log",
				 "%zu of %zu groups are not joined, such as %s", groups.count,
				 wanted, address_text(groups.at[0], IPOIB_A_GID, mgid));
	else if (!wanted)
		verdict = failed(SEE_STATUS, "no group is joined");
	else
		verdict = passed("all %zu groups are joined", wanted);
	records_free(&groups);
	return verdict;
}

static struct verdict check_joins(struct run *run, const struct check *check)
{
	struct retry retry = retry_start(run->prober.timeout_ms);
	struct verdict verdict;

	do {
		verdict = judge_joins(run->prober.scope);
	} while (verdict.grade != GRADE_PASS && retry_pause(&retry));
	return verdict;
}

/* Without a peer, a host need not have an address: it may only bridge. */
static struct verdict check_address(struct run *run, const struct check *check)
{
	const char *remedy = "give the interface, or its bridge, an address in the peer's subnet";
	enum grade grade = run->has_peer ? GRADE_FAIL : GRADE_SKIP;
	struct prober *prober = &run->prober;
	struct retry retry = retry_start(prober->timeout_ms);
	bool v6 = prober->to.len == 16;
	char text[INET6_ADDRSTRLEN];
	struct source source;
	int err;

	/* A new IPv6 address cannot be used until it is known to be unique. */
	do {
		err = source_find(prober->scope, &prober->to, &source);
	} while (err == -EADDRNOTAVAIL && retry_pause(&retry));
	if (err == -ENODEV)
		return conclude(grade, remedy, "this host has no IPv%d address on the link",
				v6 ? 6 : 4);
	if (err)
		return conclude(grade, remedy, "no address of %s can send to %s: %s",
				iface_name(source.ifindex), run->peer, strerror(-err));

	prober->from = source.ip;
	prober->ifindex = source.ifindex;
	prober->fd = echo_open(v6);
	if (prober->fd < 0)
		return failed("allow ipoibctl raw sockets", "cannot listen for replies: %s",
			      strerror(-prober->fd));
	return passed("%s on %s", ip_format(&source.ip, text), iface_name(source.ifindex));
}

static bool peer_is_known(const struct prober *prober)
{
	struct records bindings;
	bool known = false;
	struct ip ip;

	if (iface_known_addresses(prober->scope, &bindings))
		return false;
	for (size_t i = 0; i < bindings.count; i++)
		known |= record_ip(bindings.at[i], IPOIB_A_IP, &ip) &&
			 !memcmp(&ip, &prober->to, sizeof(ip));
	records_free(&bindings);
	return known;
}

static struct verdict describe_path(const struct run *run, const struct record *path)
{
	char gid[FIELD_TEXT_LEN];

	return passed("%s is at GID %s, LID %u, service level %u", run->peer,
		      address_text(path, IPOIB_A_GID, gid),
		      (unsigned int)record_uint(path, IPOIB_A_LID),
		      (unsigned int)record_uint(path, IPOIB_A_SL));
}

static struct verdict check_path(struct run *run, const struct check *check)
{
	const struct prober *prober = &run->prober;
	struct retry retry = retry_start(prober->timeout_ms);
	uint32_t buffer[NETLINK_REQUEST_WORDS] = {};
	struct records answers = {};
	struct nlmsghdr *request;
	struct refusal refusal;
	struct verdict verdict;
	int err;

	request = driver_request_ip(buffer, IPOIB_CMD_RESOLVE, prober->scope, &prober->to);
	err = retry_request(&retry, request, &answers, &refusal);
	if (!err)
		verdict = describe_path(run, answers.at[0]);
	else if (err == -EADDRINUSE)
		verdict = failed("name an address of another node", "%s is a guest of this host",
				 run->peer);
	else if (err != -EAGAIN)
		verdict = refused(err, &refusal);
	else if (peer_is_known(prober))
		verdict = failed("check that the peer's port is up, and the manager with sminfo",
				 "%s is known, but no path to it was found", run->peer);
	else
		verdict = failed("check the address, and that the peer is up in this partition",
				 "%s does not answer %s", run->peer,
				 prober->to.len == 4 ? "ARP" : "neighbour discovery");
	records_free(&answers);
	return verdict;
}

static struct verdict check_echo(struct run *run, const struct check *check)
{
	struct probe_result result = probe_run(&run->prober, check->way, check->largest);

	if (result.outcome == ECHO_ANSWERED)
		return passed("%s echoed %zu bytes", run->peer, result.len);
	if (result.outcome == ECHO_TOO_BIG)
		return skipped("%s is behind a bridge whose MTU is under %zu bytes: try IPv4",
			       run->peer, result.len);
	if (result.err == -EOPNOTSUPP)
		return skipped("this node or the peer is in datagram mode");
	if (result.err && result.err != -EAGAIN)
		return refused(result.err, &result.refusal);
	if (!result.sent && check->way == IPOIB_WAY_CONNECTION)
		return failed("see \"ipoibctl connections\", and the kernel log of both nodes",
			      "no connection to %s could be opened", run->peer);
	if (!result.sent)
		return failed(SEE_STATUS, "the driver did not become ready to send");
	return failed(check->remedy, "%s did not echo %zu bytes, sent %u time%s", run->peer,
		      result.len, result.sent, result.sent == 1 ? "" : "s");
}

/* The checks of datagrams have gone through the engine if it is in use. */
static struct verdict check_engine(struct run *run, const struct check *check)
{
	const struct diagnosis *state = diagnose_engine(run->engine);

	if (state->remedy)
		return failed(state->remedy, "datagrams go %s", state->cause);
	if (run->engine != IPOIB_ENGINE_IN_USE)
		return skipped("datagrams go %s", state->cause);
	if (run->grades[CHECK_UD] == GRADE_FAIL || run->grades[CHECK_UD_LARGEST] == GRADE_FAIL)
		return failed("to rule the engine out, load the module with engine=off",
			      "datagrams go %s, and some were not echoed", state->cause);
	if (run->grades[CHECK_UD] == GRADE_SKIP)
		return skipped("datagrams go %s, but ud was skipped", state->cause);
	return passed("the echoed datagrams went %s", state->cause);
}

static struct verdict check_multicast(struct run *run, const struct check *check)
{
	char sender[INET6_ADDRSTRLEN];
	struct probe_result result;

	if (run->has_peer)
		return check_echo(run, check);
	result = probe_group(&run->prober);
	if (result.outcome == ECHO_ANSWERED)
		return passed("%s answered a ping to %s", ip_format(&result.sender, sender),
			      run->peer);
	if (result.err)
		return skipped("this host cannot ping %s: %s", run->peer, strerror(-result.err));
	return skipped("no other node answered %s, and there may be none: name a peer", run->peer);
}

static const struct check checks[CHECK_COUNT] = {
	[CHECK_PORT] = { "port", check_port },
	[CHECK_JOINS] = { "joins", check_joins, AFTER(PORT) },
	[CHECK_ADDRESS] = { "address", check_address, AFTER(PORT) },
	[CHECK_PATH] = { "path", check_path, AFTER(PORT), true },
	[CHECK_UD] = {
		"ud", check_echo, AFTER(ADDRESS) | AFTER(PATH), true, IPOIB_WAY_DATAGRAM, false,
		"check that the peer is up and that no firewall drops pings; see the kernel log",
	},
	[CHECK_UD_LARGEST] = {
		"ud-largest", check_echo, AFTER(UD), true, IPOIB_WAY_DATAGRAM, true,
		"check the MTU of every port on the way, and that no firewall drops fragments",
	},
	[CHECK_ENGINE] = { "engine", check_engine, AFTER(PORT) },
	[CHECK_RC] = {
		"rc", check_echo, AFTER(ADDRESS) | AFTER(PATH), true, IPOIB_WAY_CONNECTION, false,
		"see both kernel logs; if ud passed, datagrams will do: see \"mode\" in ipoibctl(8)",
	},
	[CHECK_RC_LARGEST] = {
		"rc-largest", check_echo, AFTER(RC), true, IPOIB_WAY_CONNECTION, true,
		"see the kernel log of both nodes, and check that no firewall drops fragments",
	},
	[CHECK_MULTICAST] = {
		"multicast", check_multicast, AFTER(ADDRESS) | AFTER(PATH), false,
		IPOIB_WAY_BROADCAST, false,
		"check the subnet manager's multicast routes; on RoCE, the switch's snooping",
	},
};

static struct verdict run_check(struct run *run, const struct check *check)
{
	if (check->needs_peer && !run->has_peer)
		return skipped("no peer address was given");
	for (unsigned int id = 0; id < CHECK_COUNT; id++) {
		if (!(check->after >> id & 1) || (checks[id].needs_peer && !run->has_peer))
			continue;
		if (run->grades[id] != GRADE_PASS)
			return skipped("%s %s", checks[id].name,
				       run->grades[id] == GRADE_FAIL ? "failed" : "was skipped");
	}
	return check->run(run, check);
}

/* @link is that of a backup port. */
static struct verdict check_rail(const struct run *run, const struct record *link)
{
	const struct diagnosis *role = diagnose_rail_role(record_uint(link, IPOIB_A_RAIL_ROLE));
	struct prober prober = run->prober;
	struct probe_result result;
	char name[FIELD_TEXT_LEN];

	snprintf(name, sizeof(name), "%s", iface_name(record_uint(link, IPOIB_A_IFINDEX)));
	prober.rail = record_uint(link, IPOIB_A_RAIL);
	if (!prober.rail)
		return conclude(role->remedy ? GRADE_FAIL : GRADE_SKIP, role->remedy, "%s is %s",
				name, role->cause);
	if (run->grades[CHECK_RC] != GRADE_PASS)
		return skipped("%s is rail %u, but rc did not pass", name, prober.rail);

	result = probe_run(&prober, IPOIB_WAY_CONNECTION,
			   run->grades[CHECK_RC_LARGEST] == GRADE_PASS);
	if (result.outcome == ECHO_ANSWERED)
		return passed("%s echoed %zu bytes sent by %s, which is rail %u", run->peer,
			      result.len, name, prober.rail);
	if (result.err == -ENXIO)
		return skipped("%s is rail %u, and %s has no port for it", name, prober.rail,
			       run->peer);
	if (result.err && result.err != -EAGAIN)
		return refused(result.err, &result.refusal);
	return failed("check that the two backup ports are on one fabric, or \"set rails off\"",
		      "%s %s by %s, which is rail %u", run->peer,
		      result.sent ? "did not echo what was sent" : "could not be connected to",
		      name, prober.rail);
}

/* Gives a verdict for each other port of the active-backup bond whose active port is tested. */
static void check_rails(const struct run *run, verdict_handler *handler, void *context)
{
	struct scope scope = run->prober.scope;
	unsigned int bond = rtnl_get_device(scope.ifindex).master;
	struct records links;

	if (!run->is_active_port ||
	    driver_dump(IPOIB_CMD_LINK_GET, (struct scope){ 0, scope.vlan }, &links))
		return;
	for (size_t i = 0; i < links.count; i++) {
		unsigned int port = record_uint(links.at[i], IPOIB_A_IFINDEX);
		struct verdict verdict;

		if (port == scope.ifindex || !record_attr(links.at[i], IPOIB_A_RAIL_ROLE) ||
		    rtnl_get_device(port).master != bond)
			continue;
		verdict = check_rail(run, links.at[i]);
		handler("rail", &verdict, context);
	}
	records_free(&links);
}

void checks_run(struct scope scope, const struct ip *peer, unsigned int timeout_ms,
		verdict_handler *handler, void *context)
{
	struct run run = {
		.prober.scope = scope,
		.prober.to = peer->len ? *peer : all_nodes,
		.prober.fd = -1,
		.prober.timeout_ms = timeout_ms,
		.has_peer = peer->len,
	};

	ip_format(&run.prober.to, run.peer);
	for (unsigned int id = 0; id < CHECK_COUNT; id++) {
		struct verdict verdict;

		if (id == CHECK_ENGINE && run.engine == IPOIB_ENGINE_ABSENT)
			continue;
		verdict = run_check(&run, &checks[id]);
		run.grades[id] = verdict.grade;
		handler(checks[id].name, &verdict, context);
	}
	check_rails(&run, handler, context);
	if (run.prober.fd >= 0)
		close(run.prober.fd);
}
