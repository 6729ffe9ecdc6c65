// SPDX-License-Identifier: GPL-2.0
/*
 * What the driver says on its own account. Toward guests it has a MAC of its
 * own, so that a bridge brings the answers back to us.
 */
#include "eth/agent.h"
#include "wire/compose.h"
#include "eth/learn.h"
#include "ipoib_neigh.h"
#include "eth/rx.h"
#include "eth/tx.h"

#define BURST_PER_SECOND	256
#define TASKS_PER_JIFFY		128
#define QUICK_ANSWER_MS		500
#define SLOW_ANSWER_MS		10000

static const struct in6_addr all_v4_groups = { .s6_addr32[2] = cpu_to_be32(0xffff) };

bool ipoib_agent_may_speak(struct ipoib_link *link)
{
	return __ratelimit(&link->agent.limit);
}

/* Not for one address twice within @gap. A race costs one question too many or too few. */
bool ipoib_agent_may_ask(struct ipoib_link *link, const struct in6_addr *ip, unsigned long gap)
{
	u32 hash = jhash2((__force const u32 *)ip->s6_addr32, 4, 0);
	typeof(link->agent.recent[0]) *recent = &link->agent.recent[hash % IPOIB_AGENT_RECENT];

	if (!ipoib_ip_is_host(ip) ||
	    (READ_ONCE(recent->hash) == hash && !ipoib_older(&recent->when, gap)) ||
	    !ipoib_agent_may_speak(link))
		return false;

	WRITE_ONCE(recent->hash, hash);
	WRITE_ONCE(recent->when, jiffies);
	return true;
}

/* Asks the guest at @mac, or all of them, who has @ip. */
void ipoib_agent_ask(struct ipoib_link *link, const u8 *mac, const struct in6_addr *ip)
{
	struct ipoib_macs macs = { link->port->agent_mac, mac };
	u8 frame[IPOIB_COMPOSE_MAX] __aligned(4);

	ipoib_rx_inject(link, frame, ipoib_compose_solicit(frame, &macs, NULL, ip));
}

static void query(struct ipoib_link *link, const u8 *mac, const struct in6_addr *group,
		  unsigned int max_delay_ms)
{
	struct ipoib_macs macs = { link->port->agent_mac, mac };
	u8 frame[IPOIB_COMPOSE_MAX] __aligned(4);

	ipoib_rx_inject(link, frame, ipoib_compose_query(frame, &macs, group, max_delay_ms));
}

/* Asks the guest at @mac, or all, whether it listens to @group, or to which groups. */
void ipoib_agent_query(struct ipoib_link *link, const u8 *mac, const struct in6_addr *group)
{
	query(link, mac, group ?: &all_v4_groups, QUICK_ANSWER_MS);
	if (!group)
		query(link, mac, &in6addr_any, QUICK_ANSWER_MS);
}

/* Tells the guest at @mac that @ip is a local neighbour of its. */
void ipoib_agent_correct(struct ipoib_link *link, const u8 *mac, const struct in6_addr *ip)
{
	struct ipoib_binding *binding = ipoib_binding_find(link, ip);
	struct ipoib_station *owner = binding ? rcu_dereference(binding->owner) : NULL;
	struct ipoib_macs macs = { link->port->agent_mac, mac };
	u8 frame[IPOIB_COMPOSE_MAX] __aligned(4);
	enum ipoib_role role;

	if (!ipoib_agent_may_ask(link, ip, HZ / 10))
		return;

	role = binding ? READ_ONCE(binding->role) : IPOIB_ROLE_UNKNOWN;
	if (!owner || !ipoib_station_is_local(owner) || (!role && !ipoib_ip_is_v4(ip)))
		ipoib_agent_ask(link, NULL, ip);
	else
		ipoib_rx_inject(link, frame, ipoib_compose_advert(frame, &macs, ip, owner->mac,
								  role == IPOIB_ROLE_ROUTER));
}

/*
 * Asks the peer at @mac, or all, who has @target. It asks in the name of @sender
 * if that is a local guest, whose ARP cache the answer then mends as well.
 */
void ipoib_agent_solicit(struct ipoib_link *link, const u8 *mac, const struct in6_addr *sender,
			 const struct in6_addr *target)
{
	struct ipoib_station *guest = sender ? ipoib_binding_owner(link, sender) : NULL;
	struct ipoib_macs macs = { link->port->agent_mac, mac };
	u8 frame[IPOIB_COMPOSE_MAX] __aligned(4);

	if (guest && ipoib_station_is_local(guest) &&
	    ipoib_ip_is_v4(sender) == ipoib_ip_is_v4(target))
		macs.source = guest->mac;
	else
		sender = NULL;

	ipoib_count(link->port, tx_probes);
	ipoib_tx_inject(link, frame, ipoib_compose_solicit(frame, &macs, sender, target));
}

void ipoib_agent_probe_peer(struct ipoib_peer *peer)
{
	struct in6_addr ip = ipoib_peer_ip(peer);

	if (!ipv6_addr_any(&ip))
		ipoib_agent_solicit(peer->link, ipoib_peer_mac(peer), NULL, &ip);
}

static void announce(struct ipoib_link *link, const struct ipoib_binding *binding, const u8 *mac)
{
	bool router = READ_ONCE(binding->role) == IPOIB_ROLE_ROUTER;
	u8 frame[IPOIB_COMPOSE_MAX] __aligned(4);
	struct ipoib_macs macs = { mac };

	/* The backup port of a bond would draw the guest's traffic to where it is dropped. */
	if (READ_ONCE(link->port->standby))
		return;

	ipoib_count(link->port, tx_announcements);
	ipoib_tx_inject(link, frame,
			ipoib_compose_advert(frame, &macs, &binding->key.ip, mac, router));
}

/* Returns false if there was nothing to do. */
static bool do_one_task(struct ipoib_link *link)
{
	struct xarray *all = &link->bindings.table.all;
	struct ipoib_binding *binding;
	struct ipoib_station *owner;
	bool ask = false, tell = false;
	unsigned long id = 0;

	spin_lock(&link->lock);
	binding = xa_find(all, &id, ULONG_MAX, IPOIB_BINDING_TODO);
	if (binding) {
		xa_clear_mark(all, id, IPOIB_BINDING_TODO);
		swap(ask, binding->ask);
		swap(tell, binding->announce);
	}
	spin_unlock(&link->lock);

	owner = binding ? rcu_dereference(binding->owner) : NULL;
	if (owner && ipoib_station_is_local(owner)) {
		if (ask)
			ipoib_agent_ask(link, owner->mac, &binding->key.ip);
		if (tell)
			announce(link, binding, owner->mac);
	}
	return binding;
}

/* Paced, so that thousands of guests overflow neither our ring nor the peers'. */
static void agent_work(struct ipoib_work *work)
{
	struct ipoib_link *link = container_of(work, struct ipoib_link, agent.work);
	unsigned int n = 0;

	if (!ipoib_link_is_up(link))
		return;

	ipoib_path_enter();
	while (n < TASKS_PER_JIFFY && do_one_task(link))
		n++;
	ipoib_path_exit();

	if (n == TASKS_PER_JIFFY)
		ipoib_work_after(&link->agent.work, 1);
}

/*
 * A bridge that hears a querier stops flooding multicast. So we first say that
 * we are a multicast router, which gets all of it, and we never stop.
 */
static void querier_work(struct ipoib_work *work)
{
	struct ipoib_link *link = container_of(work, struct ipoib_link, agent.querier);
	struct ipoib_agent *agent = &link->agent;
	bool steady = agent->query_interval == IPOIB_QUERY_INTERVAL;
	bool guests = ipoib_setting(link->port, promiscuous);
	u8 frame[IPOIB_COMPOSE_MAX] __aligned(4);
	int v6;

	ipoib_path_enter();
	for (v6 = 0; v6 < 2; v6++) {
		if (guests)
			ipoib_rx_inject(link, frame,
					ipoib_compose_mrd(frame, link->port->agent_mac, v6));
		query(link, NULL, v6 ? &in6addr_any : &all_v4_groups,
		      steady ? SLOW_ANSWER_MS : QUICK_ANSWER_MS);
	}
	ipoib_path_exit();

	/* Often at first, since the bridge may not be forwarding yet. */
	if (guests || agent->query_interval == HZ)
		ipoib_work_after(&agent->querier, agent->query_interval);
	agent->query_interval = min_t(unsigned long, agent->query_interval * 2,
				      IPOIB_QUERY_INTERVAL);
}

static void limit_init(struct ratelimit_state *limit)
{
	ratelimit_state_init(limit, HZ, BURST_PER_SECOND);
	ratelimit_set_flags(limit, RATELIMIT_MSG_ON_RELEASE);
}

void ipoib_agent_init(struct ipoib_link *link)
{
	struct ipoib_agent *agent = &link->agent;

	ipoib_work_init(&agent->work, link->port->wq, agent_work);
	ipoib_work_init(&agent->querier, link->port->wq, querier_work);
	limit_init(&agent->limit);
	limit_init(&agent->error_limit);
}

/* Finds out afresh who is listening. */
void ipoib_agent_start(struct ipoib_link *link)
{
	link->agent.query_interval = HZ;
	ipoib_work_now(&link->agent.querier);
	ipoib_work_now(&link->agent.work);
}

void ipoib_agent_stop(struct ipoib_link *link)
{
	ipoib_work_cancel(&link->agent.querier);
}
