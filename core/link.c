// SPDX-License-Identifier: GPL-2.0
/* One link's life: from the port's state and the user's wishes to carrying traffic. */
#include <rdma/ib_cache.h>

#include "eth/learn.h"
#include "core/link.h"
#include "ipoib_neigh.h"
#include "ipoib_trace.h"

#define WATCHDOG_TIME (3 * HZ)

static const char *const state_names[] = {
	[IPOIB_LINK_DOWN] = "down",
	[IPOIB_LINK_JOINING] = "joining",
	[IPOIB_LINK_UP] = "up",
};

/* Those that need no word have none. */
static const char *const reason_words[] = {
	[IPOIB_REASON_NONE] = "link is up",
	[IPOIB_REASON_PORT_DOWN] = "the port is down",
	[IPOIB_REASON_NO_SM] = "no subnet manager answers",
	[IPOIB_REASON_NO_PKEY] = "the P_Key is not in the port's table",
	[IPOIB_REASON_PKEY_IN_USE] = "another VLAN has this P_Key",
	[IPOIB_REASON_NO_GID] = "the port has no usable GID",
	[IPOIB_REASON_JOIN_REFUSED] = "the join of the broadcast group was refused",
	[IPOIB_REASON_NO_RESOURCES] = "out of memory or adapter resources; retrying",
	[IPOIB_REASON_TOO_MANY_LINKS] = "too many VLANs are running",
};

/* A link goes forward one state at a time, and from anywhere back down. */
static void link_set_state(struct ipoib_link *link, enum ipoib_link_state state)
{
	WARN_ON_ONCE(state != IPOIB_LINK_DOWN && state != link->state + 1);

	/* Whoever sees it up also sees its address and attributes. */
	smp_store_release(&link->state, state);
	trace_ipoib_link_state(link->port->dev, link->vid, state_names[state]);
}

static void link_set_reason(struct ipoib_link *link, enum ipoib_reason reason)
{
	struct net_device *dev = link->port->dev;
	const char *words = reason_words[reason];
	u16 pkey = ipoib_link_wanted_pkey(link);

	WRITE_ONCE(link->reason, reason);
	if (reason == link->logged || reason == IPOIB_REASON_JOINING)
		return;
	link->logged = reason;

	if (words && !link->vid)
		netdev_info(dev, "P_Key 0x%04x: %s\n", pkey, words);
	else if (words && net_ratelimit())
		netdev_info(dev, "VLAN %u, P_Key 0x%04x: %s\n", link->vid, pkey, words);
}

/* With IPOIB_PKEY_FULL. An untagged link follows the first entry of the port's table. */
u16 ipoib_link_wanted_pkey(const struct ipoib_link *link)
{
	u16 pkey = READ_ONCE(link->mapped_pkey) ?: link->vid;
	const struct ipoib_port *port = link->port;

	if (!pkey && !port->fabric->has_lids)
		pkey = IPOIB_PKEY_DEFAULT;
	else if (!pkey)
		ib_get_cached_pkey(port->ibdev, port->num, 0, &pkey);
	return pkey | IPOIB_PKEY_FULL;
}

static void link_stop(struct ipoib_link *link)
{
	link_set_state(link, IPOIB_LINK_DOWN);
	link->restart = false;

	/* From here on, only the worker adds to the tables or sends. */
	synchronize_net();

	ipoib_agent_stop(link);
	ipoib_resolver_stop(link);
	ipoib_strangers_stop(link);
	ipoib_reasm_expire(link, true);
	ipoib_peers_stop(link);
	ipoib_cm_stop(link);
	ipoib_groups_stop(link);
	ipoib_ud_stop(link);

	rdma_put_gid_attr(link->local.gid_attr);
	link->local.gid_attr = NULL;
}

static bool is_ipv4_gid(const struct ipoib_local *local)
{
	return ipoib_ip_is_v4((const struct in6_addr *)&local->addr.gid);
}

static int link_start(struct ipoib_link *link, const struct ipoib_local *local)
{
	struct ipoib_port *port = link->port;
	int err;

	/* On another network, nobody that we knew can be reached. */
	if (local->pkey != link->local.pkey ||
	    local->addr.gid.global.subnet_prefix != link->local.addr.gid.global.subnet_prefix)
		ipoib_peers_flush(link);
	if (!link->vid && is_ipv4_gid(local) && !is_ipv4_gid(&link->local) &&
	    ipoib_setting(port, gid_family) == IPOIB_GID_AUTO)
		netdev_info(port->dev, "IPv6 is off on the Ethernet port: using the IPv4 GID %pI6c\n",
			    local->addr.gid.raw);

	link->local = *local;
	rdma_hold_gid_attr(local->gid_attr);
	ipoib_link_peer_mac(link, link->alias, &local->addr.gid, 0);
	link->started = jiffies;
	link_set_state(link, IPOIB_LINK_JOINING);

	err = ipoib_ud_start(link);
	if (!err) {
		link->local.addr.qpn = link->ud.qp.ib->qp_num;
		err = ipoib_cm_start(link) ?: ipoib_groups_start(link);
	}
	if (err)
		link_stop(link);
	return err;
}

/* By value: the core replaces a GID's entry whenever a subnet manager starts. */
static bool same_place(const struct ipoib_local *a, const struct ipoib_local *b)
{
	return ipoib_gid_equal(&a->addr.gid, &b->addr.gid) &&
	       a->gid_attr->index == b->gid_attr->index && a->ifindex == b->ifindex &&
	       a->pkey == b->pkey && a->pkey_index == b->pkey_index &&
	       a->lid == b->lid && a->lmc == b->lmc && a->sl == b->sl &&
	       a->traffic_class == b->traffic_class && a->mtu == b->mtu && a->by_name == b->by_name;
}

static enum ipoib_reason broadcast_trouble(const struct ipoib_link *link)
{
	const struct ipoib_group *group = link->groups.broadcast;

	if (group->state == IPOIB_GROUP_JOINED)
		return IPOIB_REASON_NONE;
	if (group->state == IPOIB_GROUP_JOINING || group->error == -EAGAIN)
		return IPOIB_REASON_JOINING;
	if (group->error == -ETIMEDOUT)
		return IPOIB_REASON_NO_SM;
	return group->error == -EINVAL ? IPOIB_REASON_JOIN_REFUSED : IPOIB_REASON_NO_RESOURCES;
}

static bool must_stop(const struct ipoib_link *link, const struct ipoib_local *local,
		      unsigned long events)
{
	if (link->restart || events & BIT(IPOIB_PORT_RESTART) || READ_ONCE(link->ud.qp.failed) ||
	    !same_place(local, &link->local))
		return true;

	/* A silent subnet manager is no reason: the switches still forward. */
	return link->state == IPOIB_LINK_UP && broadcast_trouble(link) == IPOIB_REASON_JOIN_REFUSED;
}

static void link_handle_events(struct ipoib_link *link, unsigned long events)
{
	if (events & BIT(IPOIB_PORT_NEW_SM))
		ipoib_peers_refresh(link);
	if (events & BIT(IPOIB_PORT_NEW_MODE))
		ipoib_cm_renegotiate(link);
	if (events & (BIT(IPOIB_PORT_NEW_MODE) | BIT(IPOIB_PORT_RX_MODE)))
		ipoib_groups_sync(link);
	if (events & BIT(IPOIB_PORT_NEW_MODE))
		ipoib_bindings_announce(link);
	if (events & BIT(IPOIB_PORT_NEW_GUESTS))
		ipoib_agent_start(link);
}

static enum ipoib_reason link_advance(struct ipoib_link *link, const struct ipoib_local *local,
				      unsigned long events)
{
	enum ipoib_reason reason;

	if (link->state != IPOIB_LINK_DOWN)
		ipoib_ud_resume(link);
	if (link->state != IPOIB_LINK_DOWN && must_stop(link, local, events)) {
		bool relapse = READ_ONCE(link->ud.qp.failed) && !ipoib_older(&link->started, HZ);

		link_stop(link);
		if (relapse)
			return IPOIB_REASON_NO_RESOURCES;
	}
	if (link->state == IPOIB_LINK_DOWN && link_start(link, local))
		return IPOIB_REASON_NO_RESOURCES;

	if (events & BIT(IPOIB_PORT_NEW_SM))
		ipoib_groups_retry(link);

	if (link->state == IPOIB_LINK_JOINING) {
		reason = broadcast_trouble(link);
		if (reason)
			return reason;
		link_set_state(link, IPOIB_LINK_UP);
		events = BIT(IPOIB_PORT_NEW_MODE) | BIT(IPOIB_PORT_NEW_GUESTS);
	}
	link_handle_events(link, events);
	return IPOIB_REASON_NONE;
}

/* Brings the link as far up as the fabric allows, or down if it is @barred. */
void ipoib_link_converge(struct ipoib_link *link, enum ipoib_reason barred, unsigned long events)
{
	struct ipoib_local local = { .pkey = ipoib_link_wanted_pkey(link) };
	enum ipoib_reason reason = barred ?: link->port->fabric->locate(link, &local);

	if (!reason) {
		reason = link_advance(link, &local, events);
		rdma_put_gid_attr(local.gid_attr);
	} else if (link->state != IPOIB_LINK_DOWN) {
		link_stop(link);
	}

	/* A VLAN that is not served holds nothing in the adapter. */
	if (link->vid && link->state == IPOIB_LINK_DOWN && reason != IPOIB_REASON_ADMIN_DOWN &&
	    reason != IPOIB_REASON_PORT_DOWN && reason != IPOIB_REASON_NO_SM)
		ipoib_qp_destroy(&link->ud.qp);
	link_set_reason(link, reason);
}

void ipoib_link_tick(struct ipoib_link *link)
{
	struct ipoib_port *port = link->port;

	ipoib_bindings_age(link);
	ipoib_stations_age(link);
	ipoib_peers_tick(link);
	if (link->state == IPOIB_LINK_DOWN)
		return;

	ipoib_cm_tick(link);
	ipoib_groups_tick(link);
	ipoib_reasm_expire(link, false);
	ipoib_qp_tick(&link->ud.qp);
	if (link->state == IPOIB_LINK_UP)
		ipoib_groups_sync(link);

	if (ipoib_sq_stalled(&link->ud.qp.sq, WATCHDOG_TIME)) {
		if (net_ratelimit())
			netdev_warn(port->dev, "sends do not complete; resetting\n");
		ipoib_count(port, watchdog_resets);
		link->restart = true;
		ipoib_port_kick(port, IPOIB_PORT_LOOK);
	}
}

static struct ipoib_link *link_create(struct ipoib_port *port, u16 vid)
{
	struct ipoib_link *link = kvzalloc(sizeof(*link), GFP_KERNEL);

	if (!link)
		return NULL;

	link->port = port;
	link->vid = vid;
	link->reason = IPOIB_REASON_ADMIN_DOWN;
	link->logged = link->reason;
	spin_lock_init(&link->lock);
	ipoib_ud_init(link);
	ipoib_cm_init(link);
	ipoib_strangers_init(link);
	ipoib_agent_init(link);
	ipoib_resolver_init(link);

	if (ipoib_stations_init(link))
		goto free;
	if (ipoib_bindings_init(link))
		goto stations;
	if (ipoib_peers_init(link))
		goto bindings;
	if (!ipoib_groups_init(link))
		return link;

	ipoib_peers_fini(link);
bindings:
	ipoib_bindings_fini(link);
stations:
	ipoib_stations_fini(link);
free:
	kvfree(link);
	return NULL;
}

/* The link is down, and nothing else runs on its port's workqueue. */
void ipoib_link_destroy(struct ipoib_link *link)
{
	ipoib_peers_flush(link);
	ipoib_bindings_fini(link);
	ipoib_stations_fini(link);
	ipoib_peers_fini(link);
	ipoib_table_fini(&link->groups.table);
	xa_destroy(&link->cm.conns);
	ipoib_qp_destroy(&link->ud.qp);
	ipoib_work_cancel(&link->agent.work);
	kvfree(link);
}

/* Finds or creates it. May sleep. */
struct ipoib_link *ipoib_link_get(struct ipoib_port *port, u16 vid)
{
	struct ipoib_link *link = xa_load(&port->links, vid);

	if (link)
		return link;

	link = link_create(port, vid);
	if (!link)
		return NULL;
	if (xa_insert(&port->links, vid, link, GFP_KERNEL)) {
		ipoib_link_destroy(link);
		return xa_load(&port->links, vid);
	}
	atomic_inc(&port->nr_links);
	return link;
}
