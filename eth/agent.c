// SPDX-License-Identifier: GPL-2.0
/*
 * What the driver says on its own account. Toward guests it has a MAC of its
 * own, so that a bridge brings the answers back to us.
 */
#include "core/mcast.h"
#include "eth/frame.h"
#include "eth/gateway.h"
#include "eth/switch.h"
#include "wire/compose.h"

#define RECENT			64
#define ERRANDS_PER_JIFFY	128
#define QUICK_ANSWER_MS		500
#define SLOW_ANSWER_MS		10000
#define CENSUS_ROUNDS		2

struct ipoib_agent {
	struct ipoib_segment *seg;
	struct ipoib_work querier;
	unsigned long query_interval;
	unsigned int census;		/* seconds for which it has run */
	struct ratelimit_state limit;	/* on the questions that packets can cause */
	struct {
		u32 hash;
		unsigned long when;
	} recent[RECENT];		/* addresses lately asked for */
};

static const struct in6_addr all_v4_groups = { .s6_addr32[2] = cpu_to_be32(0xffff) };

bool ipoib_agent_may_speak(struct ipoib_segment *seg)
{
	return __ratelimit(&seg->agent->limit);
}

/* Not for one address twice within @gap. A race costs one question too many or too few. */
bool ipoib_agent_may_ask(struct ipoib_segment *seg, const struct in6_addr *ip, unsigned long gap)
{
	u32 hash = jhash2((__force const u32 *)ip->s6_addr32, 4, 0);
	typeof(seg->agent->recent[0]) *recent = &seg->agent->recent[hash % RECENT];

	if (!ipoib_ip_is_host(ip) ||
	    (READ_ONCE(recent->hash) == hash && !ipoib_older(&recent->when, gap)) ||
	    !ipoib_agent_may_speak(seg))
		return false;

	WRITE_ONCE(recent->hash, hash);
	WRITE_ONCE(recent->when, jiffies);
	return true;
}

/* Asks the guest at @mac, or all of them, who has @ip. */
void ipoib_agent_ask(struct ipoib_segment *seg, const u8 *mac, const struct in6_addr *ip)
{
	struct ipoib_macs macs = { seg->eth->agent_mac, mac };
	u8 frame[IPOIB_COMPOSE_MAX] __aligned(4);

	if (ipoib_has_standard_peers(seg) ||
	    (mac && ether_addr_equal(mac, seg->port->dev->dev_addr)))
		ipoib_deliver_copy(seg, frame, ipoib_compose_solicit(frame, &macs, NULL, ip));
}

static void query(struct ipoib_segment *seg, const u8 *mac, const struct in6_addr *group,
		  unsigned int max_delay_ms)
{
	struct ipoib_macs macs = { seg->eth->agent_mac, mac };
	u8 frame[IPOIB_COMPOSE_MAX] __aligned(4);

	/* A bridge that heard a querier would stop flooding multicast. It snoops no broadcast. */
	if (!mac)
		macs.dest = seg->port->dev->broadcast;
	ipoib_deliver_copy(seg, frame, ipoib_compose_query(frame, &macs, group, max_delay_ms));
}

/* Asks the guest at @mac, or all, whether it listens to @group, or to which groups. */
void ipoib_agent_query(struct ipoib_segment *seg, const u8 *mac, const struct in6_addr *group)
{
	query(seg, mac, group ?: &all_v4_groups, QUICK_ANSWER_MS);
	if (!group)
		query(seg, mac, &in6addr_any, QUICK_ANSWER_MS);
}

/* Tells the guest at @mac that @ip is a local neighbour of its. */
void ipoib_agent_correct(struct ipoib_segment *seg, const u8 *mac, const struct in6_addr *ip)
{
	struct ipoib_binding *binding = ipoib_binding_find(seg, ip);
	struct ipoib_station *owner = binding ? rcu_dereference(binding->owner) : NULL;
	struct ipoib_macs macs = { seg->eth->agent_mac, mac };
	u8 frame[IPOIB_COMPOSE_MAX] __aligned(4);
	enum ipoib_role role;

	if (!ipoib_agent_may_ask(seg, ip, HZ / 10))
		return;

	role = binding ? READ_ONCE(binding->role) : IPOIB_ROLE_UNKNOWN;
	if (!owner || !ipoib_station_is_local(owner) || (!role && !ipoib_ip_is_v4(ip)))
		ipoib_agent_ask(seg, NULL, ip);
	else
		ipoib_deliver_copy(seg, frame, ipoib_compose_advert(frame, &macs, ip, owner->mac,
								    role == IPOIB_ROLE_ROUTER));
}

static void send_to_fabric(struct ipoib_segment *seg, struct ipoib_peer *peer, const void *frame,
			   unsigned int len, u8 flags)
{
	struct sk_buff *skb = ipoib_frame_alloc(seg, len);
	struct ipoib_packet pkt;

	if (!skb)
		return;
	skb_put_data(skb, frame, len);
	ipoib_frame_parse(&pkt, skb);
	ipoib_cb(skb)->tx.flags = flags;
	if (ipoib_packet_is_control(&pkt))
		ipoib_control_send(seg, skb, &pkt, peer);
	else
		ipoib_send_to_ip_group(seg, skb, &pkt);
}

/*
 * Asks @peer, or all, who has @target. It asks in the name of @sender
 * if that is a local guest, whose ARP cache the answer then mends as well.
 * With IPOIB_V2_COPY in @flags, only standard nodes take notice.
 */
void ipoib_agent_solicit(struct ipoib_segment *seg, struct ipoib_peer *peer,
			 const struct in6_addr *sender, const struct in6_addr *target, u8 flags)
{
	struct ipoib_station *guest = sender ? ipoib_binding_owner(seg, sender) : NULL;
	const u8 *mac = peer ? ipoib_peer_station(peer)->mac : NULL;
	struct ipoib_macs macs = { seg->eth->agent_mac, mac };
	u8 frame[IPOIB_COMPOSE_MAX] __aligned(4);

	if (guest && ipoib_station_is_local(guest) &&
	    ipoib_ip_is_v4(sender) == ipoib_ip_is_v4(target))
		macs.source = guest->mac;
	else
		sender = NULL;

	ipoib_count(seg->port, tx_probes);
	send_to_fabric(seg, peer, frame, ipoib_compose_solicit(frame, &macs, sender, target),
		       flags);
}

static void announce(struct ipoib_segment *seg, const struct ipoib_binding *binding,
		     const struct ipoib_station *owner)
{
	bool router = READ_ONCE(binding->role) == IPOIB_ROLE_ROUTER;
	u8 frame[IPOIB_COMPOSE_MAX] __aligned(4);
	struct ipoib_macs macs = { owner->mac };

	/* The backup port of a bond would draw the guest's traffic to where it is dropped. */
	if (READ_ONCE(seg->eth->standby))
		return;

	/* A MAC that has not sent from here must not move here in any node's switch. */
	ipoib_count(seg->port, tx_announcements);
	send_to_fabric(seg, NULL, frame,
		       ipoib_compose_advert(frame, &macs, &binding->key.ip, owner->mac, router),
		       READ_ONCE(owner->heard) ? IPOIB_V2_NEWS : IPOIB_V2_COPY);
}

/* Returns false if there was nothing to do. */
static bool run_errand(struct ipoib_segment *seg)
{
	struct ipoib_binding *binding;
	struct ipoib_station *owner;
	bool ask, tell;

	binding = ipoib_binding_take_errand(seg, &ask, &tell);
	owner = binding ? rcu_dereference(binding->owner) : NULL;
	if (owner && ipoib_station_is_local(owner)) {
		if (ask)
			ipoib_agent_ask(seg, owner->mac, &binding->key.ip);
		if (tell)
			announce(seg, binding, owner);
	}
	return binding;
}

/* Paced, so that thousands of guests overflow neither our ring nor the peers'. */
void ipoib_agent_run_errands(struct ipoib_work *work)
{
	struct ipoib_segment *seg = container_of(work, struct ipoib_segment, errands);
	unsigned int n = 0;

	if (!ipoib_link_is_up(seg->link))
		return;

	ipoib_datapath_enter();
	while (n < ERRANDS_PER_JIFFY && run_errand(seg))
		n++;
	ipoib_datapath_exit();

	if (n == ERRANDS_PER_JIFFY)
		ipoib_work_after(&seg->errands, 1);
}

/*
 * If a bridge has a querier of its own, it prunes groups that only standard nodes
 * listen to. So we also say that we are a multicast router, which gets them all.
 */
static void querier_work(struct ipoib_work *work)
{
	struct ipoib_agent *agent = container_of(work, struct ipoib_agent, querier);
	struct ipoib_segment *seg = agent->seg;
	bool steady = agent->query_interval == IPOIB_QUERY_INTERVAL;
	bool guests = ipoib_setting(seg->eth, promiscuous);
	u8 frame[IPOIB_COMPOSE_MAX] __aligned(4);
	int v6;

	ipoib_datapath_enter();
	for (v6 = 0; v6 < 2; v6++) {
		if (guests && ipoib_has_standard_peers(seg))
			ipoib_deliver_copy(seg, frame,
					   ipoib_compose_mrd(frame, seg->eth->agent_mac, v6));
		query(seg, NULL, v6 ? &in6addr_any : &all_v4_groups,
		      steady ? SLOW_ANSWER_MS : QUICK_ANSWER_MS);
	}
	ipoib_datapath_exit();

	/* Often at first, since the bridge may not be forwarding yet. */
	if (guests || agent->query_interval == HZ)
		ipoib_work_after(&agent->querier, agent->query_interval);
	agent->query_interval = min_t(unsigned long, agent->query_interval * 2,
				      IPOIB_QUERY_INTERVAL);
}

struct ipoib_agent *ipoib_agent_create(struct ipoib_segment *seg)
{
	struct ipoib_agent *agent = kzalloc(sizeof(*agent), GFP_KERNEL);

	if (agent) {
		agent->seg = seg;
		ipoib_work_init(&agent->querier, seg->port->wq, querier_work);
		ipoib_limit_init(&agent->limit);
	}
	return agent;
}

/* Finds out afresh who is listening. */
void ipoib_agent_start(struct ipoib_segment *seg)
{
	seg->agent->query_interval = HZ;
	ipoib_work_now(&seg->agent->querier);
	ipoib_work_now(&seg->errands);
}

static bool must_know_of_standard_peers(const struct ipoib_segment *seg)
{
	const struct ipoib_eth *eth = seg->eth;
	bool guests = ipoib_setting(eth, promiscuous);

	if (guests && !READ_ONCE(seg->standard_heard))
		return true;
	return !seg->vid && !eth->iface.fabric.ops->has_partitions && !READ_ONCE(eth->own_links) &&
	       ipoib_setting(eth, vlans) == IPOIB_VLANS_AUTO &&
	       (guests || !bitmap_empty(eth->vids, VLAN_N_VID));
}

/*
 * The census. A standard node may send nothing that we hear, so until one has,
 * we listen to membership reports, and at first also ask the fabric for them.
 */
void ipoib_agent_tick(struct ipoib_segment *seg)
{
	static const struct in6_addr reports[] = {
		{ .s6_addr = { [10] = 0xff, 0xff, 224, 0, 0, 22 } },
		{ .s6_addr = { 0xff, 0x02, [15] = 0x16 } },
	};
	struct ipoib_macs macs = { seg->eth->agent_mac };
	struct ipoib_agent *agent = seg->agent;
	u8 frame[IPOIB_COMPOSE_MAX] __aligned(4);
	size_t len;
	int v6;

	if (!ipoib_link_is_v2(seg->link) || !must_know_of_standard_peers(seg)) {
		agent->census = 0;
		return;
	}

	ipoib_datapath_enter();
	for (v6 = 0; v6 < 2; v6++) {
		ipoib_group_listen(seg->link, &reports[v6], 2 * HZ);
		if (!agent->census || agent->census > CENSUS_ROUNDS)
			continue;
		len = ipoib_compose_query(frame, &macs, v6 ? &in6addr_any : &all_v4_groups,
					  QUICK_ANSWER_MS);
		send_to_fabric(seg, NULL, frame, len, IPOIB_V2_COPY);
	}
	ipoib_datapath_exit();
	agent->census++;
}

void ipoib_agent_stop(struct ipoib_segment *seg)
{
	seg->agent->census = 0;
	ipoib_work_cancel(&seg->agent->querier);
}
