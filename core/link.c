// SPDX-License-Identifier: GPL-2.0
/* One link's life: from the port's state and the user's wishes to carrying traffic. */
#include <rdma/ib_cache.h>

#include "core/mcast.h"
#include "core/pool.h"
#include "core/recv.h"
#include "core/sender.h"
#include "ipoib_trace.h"

#define MOVING_TIME	(3 * HZ)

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
	[IPOIB_REASON_UNMAPPED] = "the VLAN is not mapped to it",
};

/* A link goes forward one state at a time, and from anywhere back down. */
static void link_set_state(struct ipoib_link *link, enum ipoib_link_state state)
{
	WARN_ON_ONCE(state != IPOIB_LINK_DOWN && state != link->state + 1);

	/* Whoever sees it up also sees its address and attributes. */
	smp_store_release(&link->state, state);
	trace_ipoib_link_state(link->port->dev, link->id, state_names[state]);
}

static void link_set_reason(struct ipoib_link *link, enum ipoib_reason reason)
{
	struct net_device *dev = link->port->dev;
	const char *words = reason_words[reason];
	u16 pkey = ipoib_link_wanted_pkey(link);

	if (reason != link->reason) {
		WRITE_ONCE(link->reason, reason);
		rcu_read_lock();
		link->iface->notify(link, IPOIB_CMD_LINK_GET, IPOIB_EVENT_CHANGE, NULL);
		rcu_read_unlock();
	}
	if (reason == link->logged || reason == IPOIB_REASON_JOINING)
		return;
	link->logged = reason;

	if (words && (!link->id || net_ratelimit()))
		netdev_info(dev, "%sP_Key 0x%04x: %s\n", link->label, pkey, words);
}

/* With IPOIB_PKEY_FULL. */
u16 ipoib_link_wanted_pkey(const struct ipoib_link *link)
{
	const struct ipoib_fabric *fabric = &link->iface->fabric;

	return (READ_ONCE(link->pkey) ?: fabric->ops->default_pkey(fabric)) | IPOIB_PKEY_FULL;
}

/* With @briefly only the port is gone, and may well come back as it was. */
static void link_stop(struct ipoib_link *link, bool briefly)
{
	link_set_state(link, IPOIB_LINK_DOWN);
	link->restart = false;

	/* From here on, only the worker adds to the tables or sends. */
	synchronize_net();

	/* Packets still arrive, and soft-RoCE can hang on those for a QP that has failed. */
	if (READ_ONCE(link->ud.qp.failed))
		ipoib_ud_halt(link);

	link->iface->face->link_changed(link);
	ipoib_unknown_lids_stop(link);
	ipoib_reasm_expire(link, true);
	ipoib_peers_stop(link);
	if (briefly && link->iface->fabric.ops->has_lasting_gids)
		ipoib_cm_pause(link);
	else
		ipoib_cm_stop(link);
	ipoib_groups_stop(link);
	ipoib_ud_stop(link);

	rdma_put_gid_attr(link->local.gid_attr);
	link->local.gid_attr = NULL;
}

static bool same_name(const struct ipoib_local *a, const struct ipoib_local *b)
{
	return ipoib_gid_equal(&a->addr.gid, &b->addr.gid) && a->pkey == b->pkey;
}

static bool same_address(const struct ipoib_local *a, const struct ipoib_local *b)
{
	return same_name(a, b) && a->pkey_index == b->pkey_index && a->lid == b->lid &&
	       a->lmc == b->lmc;
}

static int link_start(struct ipoib_link *link, const struct ipoib_local *local)
{
	u32 qpn = link->local.addr.qpn;
	int err;

	/* Connections that were kept lead to where we were. */
	if (!same_address(local, &link->local))
		ipoib_cm_stop(link);

	/* On another network, nobody that we knew can be reached. */
	if (local->pkey != link->local.pkey ||
	    local->addr.gid.global.subnet_prefix != link->local.addr.gid.global.subnet_prefix)
		ipoib_peers_flush(link);

	link->local = *local;
	rdma_hold_gid_attr(local->gid_attr);
	link->started = jiffies;
	link_set_state(link, IPOIB_LINK_JOINING);
	link->iface->face->link_changed(link);

	err = ipoib_ud_start(link);
	if (!err) {
		link->local.addr.qpn = ipoib_ud_qpn(link);
		if (link->local.addr.qpn != qpn)
			ipoib_cm_stop(link);
		err = ipoib_cm_start(link) ?: ipoib_groups_start(link);
	}
	if (err)
		link_stop(link, false);
	return err;
}

/* By value: the core replaces a GID's entry whenever a subnet manager starts. */
static bool same_place(const struct ipoib_local *a, const struct ipoib_local *b)
{
	return same_address(a, b) && a->gid_attr->index == b->gid_attr->index &&
	       a->ifindex == b->ifindex && a->sl == b->sl &&
	       a->traffic_class == b->traffic_class && a->mtu == b->mtu && a->by_name == b->by_name;
}

static bool must_stop(const struct ipoib_link *link, const struct ipoib_local *local,
		      unsigned long events)
{
	if (link->restart || events & BIT(IPOIB_IFACE_RESTART) || READ_ONCE(link->ud.qp.failed) ||
	    !same_place(local, &link->local))
		return true;

	/* A silent subnet manager is no reason: the switches still forward. */
	return link->state == IPOIB_LINK_UP &&
	       ipoib_broadcast_trouble(link) == IPOIB_REASON_JOIN_REFUSED;
}

/* An extended node discards standard copies, so it must get the frames that they are copies of. */
static void update_flags(struct ipoib_link *link)
{
	bool was_extended = ipoib_link_is_extended(link);
	u8 flags = IPOIB_FLAG_EXTENDED;

	if (ipoib_setting(link->iface, connected))
		flags |= IPOIB_FLAG_CONNECTED;
	WRITE_ONCE(link->flags, ipoib_hears_face_groups(link) ? flags : 0);
	if (was_extended && !ipoib_link_is_extended(link))
		ipoib_cm_renegotiate(link);
}

static enum ipoib_reason link_advance(struct ipoib_link *link, const struct ipoib_local *local,
				      unsigned long events)
{
	enum ipoib_reason reason;
	int err;

	if (link->state != IPOIB_LINK_DOWN)
		ipoib_ud_resume(link);
	if (link->state != IPOIB_LINK_DOWN && must_stop(link, local, events)) {
		bool relapse = READ_ONCE(link->ud.qp.failed) && !ipoib_older(&link->started, HZ);

		if (link->state == IPOIB_LINK_UP && local->lid != link->local.lid &&
		    same_name(local, &link->local))
			ipoib_stamp(&link->moved);
		link_stop(link, false);
		if (relapse)
			return IPOIB_REASON_NO_RESOURCES;
	}
	if (link->state != IPOIB_LINK_DOWN && events & BIT(IPOIB_IFACE_PORT_LOST))
		link_stop(link, true);
	if (link->state == IPOIB_LINK_DOWN && link_start(link, local))
		return IPOIB_REASON_NO_RESOURCES;

	if (events & BIT(IPOIB_IFACE_NEW_SM))
		ipoib_groups_retry(link);

	if (link->state == IPOIB_LINK_JOINING) {
		reason = ipoib_broadcast_trouble(link);
		if (reason)
			return reason;
		err = ipoib_ud_adopt(link);
		if (err)
			return err == -EAGAIN ? IPOIB_REASON_JOINING : IPOIB_REASON_NO_RESOURCES;

		/* The stack's first packets, which look for duplicates, need these too. */
		ipoib_groups_sync(link);
		if (ipoib_face_groups_are_joining(link))
			return IPOIB_REASON_JOINING;
		update_flags(link);
		link_set_state(link, IPOIB_LINK_UP);
		events = BIT(IPOIB_IFACE_MODE_CHANGED);
	}

	if (events & BIT(IPOIB_IFACE_NEW_SM))
		ipoib_peers_refresh(link);
	if (events & BIT(IPOIB_IFACE_MODE_CHANGED)) {
		ipoib_cm_renegotiate(link);
		ipoib_groups_sync(link);
	}
	update_flags(link);
	return IPOIB_REASON_NONE;
}

/* Brings the link as far up as the fabric allows, or down if @barred. True if it is up. */
bool ipoib_link_converge(struct ipoib_link *link, enum ipoib_reason barred, unsigned long events)
{
	struct ipoib_local local = { .pkey = ipoib_link_wanted_pkey(link) };
	struct ipoib_fabric *fabric = &link->iface->fabric;
	enum ipoib_reason reason = barred ?: fabric->ops->locate(fabric, &link->local, &local);
	bool restart = events & BIT(IPOIB_IFACE_RESTART);
	bool briefly = !restart && (reason == IPOIB_REASON_PORT_DOWN ||
				    reason == IPOIB_REASON_NO_SM);

	/* An engine that was given up gets another chance. */
	if (restart && link->ud.engine)
		WRITE_ONCE(link->ud.engine_state, IPOIB_ENGINE_IN_USE);

	/* What an earlier stop has kept. */
	if (link->state == IPOIB_LINK_DOWN && (restart || (reason && !briefly)))
		ipoib_cm_stop(link);

	if (!reason) {
		reason = link_advance(link, &local, events);
		rdma_put_gid_attr(local.gid_attr);
	} else if (link->state != IPOIB_LINK_DOWN) {
		link_stop(link, briefly);
	}

	/* A further link that is not served holds nothing in the adapter. */
	if (link->id && link->state == IPOIB_LINK_DOWN && reason != IPOIB_REASON_ADMIN_DOWN &&
	    reason != IPOIB_REASON_PORT_DOWN && reason != IPOIB_REASON_NO_SM)
		ipoib_qp_destroy(&link->ud.qp);
	link_set_reason(link, reason);
	ipoib_rails_converge(link, events);
	return !reason;
}

/* It was up, and will be again in a moment, with a new LID and the same neighbours. */
bool ipoib_link_is_moving(const struct ipoib_link *link)
{
	return link->reason == IPOIB_REASON_JOINING && ipoib_recent(&link->moved, MOVING_TIME);
}

void ipoib_link_tick(struct ipoib_link *link)
{
	struct ipoib_port *port = link->port;

	link->iface->face->tick(link);
	ipoib_peers_tick(link);
	ipoib_cm_tick(link);
	if (link->state == IPOIB_LINK_DOWN)
		return;

	ipoib_groups_tick(link);
	ipoib_reasm_expire(link, false);
	if (link->state == IPOIB_LINK_UP)
		ipoib_groups_sync(link);

	if (ipoib_ud_tick(link)) {
		if (net_ratelimit())
			netdev_warn(port->dev, "sends do not complete; resetting\n");
		ipoib_count(port, watchdog_resets);
		link->restart = true;
		ipoib_iface_kick(link->iface, IPOIB_IFACE_LOOK);
	}
}

/* The link is down. If it has ever run, this is the worker. */
void ipoib_link_destroy(struct ipoib_link *link)
{
	ipoib_peers_destroy(link);
	/* It may have kept some while its port was down. */
	if (link->conns) {
		ipoib_cm_stop(link);
		ipoib_conns_destroy(link->conns);
	}
	ipoib_groups_destroy(link->groups);
	ipoib_work_cancel(&link->waits.work);
	ipoib_work_cancel(&link->window.work);
	ipoib_pools_destroy(link->pools);
	kfree(link->unknown_lids);
	kfree(link->reasm);
	ipoib_qp_destroy(&link->ud.qp);
	kfree(link);
}

struct ipoib_link *ipoib_link_create(struct ipoib_iface *iface, u16 id, void *owner)
{
	struct ipoib_link *link = kzalloc(sizeof(*link), GFP_KERNEL);

	if (!link)
		return NULL;

	link->iface = iface;
	link->port = &iface->port;
	link->id = id;
	link->owner = owner;
	link->reason = IPOIB_REASON_ADMIN_DOWN;
	link->logged = link->reason;
	spin_lock_init(&link->lock);
	ipoib_waits_init(&link->waits, link->port);
	link->window = (struct ipoib_window){ &iface->fabric, &link->local, &link->attr };
	ipoib_window_init(&link->window, link->port->wq, iface->fabric.ops->window);
	ipoib_ud_init(link);

	link->peers = ipoib_peers_create(link);
	link->groups = ipoib_groups_create();
	link->conns = ipoib_conns_create(link->port, ipoib_peer_conn_accepted);
	link->pools = ipoib_pools_create(link->port->ibdev);
	link->unknown_lids = ipoib_unknown_lids_create(link);
	link->reasm = ipoib_reasm_create();
	if (link->peers && link->groups && link->conns && link->pools && link->unknown_lids &&
	    link->reasm)
		return link;

	ipoib_link_destroy(link);
	return NULL;
}
