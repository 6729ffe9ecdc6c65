// SPDX-License-Identifier: GPL-2.0
/*
 * The driver announces an address only when its guest has just claimed it, and forgets a local
 * one only when its guest no longer answers. This file decides which bindings are probed.
 */
#include <net/addrconf.h>

#include "core/mcast.h"
#include "eth/gateway/private.h"
#include "eth/share.h"

/* Marks the bindings whose probe has found no room in the table of probes. */
#define BACKLOG			XA_MARK_1

#define LAST_TRY_IF_ABSENT	3
#define MAX_AGEING_PROBES		3
#define SOLICITED_GROUP_HOLD	(30 * HZ)

static struct ipoib_table *table_of(struct ipoib_segment *seg)
{
	return &seg->gw->bindings->table;
}

static bool is_local_address(struct ipoib_segment *seg, const struct ipoib_binding *binding)
{
	struct ipoib_station *owner = ipoib_owner_of(seg, binding);

	return owner && ipoib_station_is_local(owner) && binding->key.len == IPOIB_HOST_PREFIX;
}

/* Most of a site's static bindings are for guests on other hosts. */
static bool is_absent(struct ipoib_segment *seg, const struct ipoib_binding *binding)
{
	return binding->is_static && !ipoib_station_is_here(ipoib_owner_of(seg, binding));
}

static void start_probe(struct ipoib_segment *seg, struct ipoib_binding *binding,
			enum ipoib_probe_reason reason)
{
	const u8 *guest = ipoib_owner_of(seg, binding)->mac;

	if (!ipoib_probe_start(seg->gw->probes, reason, &binding->key.ip, guest)) {
		xa_set_mark(&table_of(seg)->all, binding->entry.id, BACKLOG);
		ipoib_probes_note_backlog(seg->gw->probes, true);
	} else if (reason == IPOIB_PROBE_VERIFY) {
		xa_clear_mark(&table_of(seg)->all, binding->entry.id, BACKLOG);
	}
}

/* Returns false if the table of probes is full. */
static bool start_late_probe(struct ipoib_segment *seg, struct ipoib_binding *binding)
{
	bool settled = binding->state == IPOIB_BINDING_SETTLED;

	if (!is_local_address(seg, binding) || (settled && !binding->ageing_probes))
		return true;
	return ipoib_probe_start_from_backlog(seg->gw->probes,
					      settled ? IPOIB_PROBE_AGEING : IPOIB_PROBE_VERIFY,
					      &binding->key.ip, ipoib_owner_of(seg, binding)->mac);
}

/* See struct ipoib_probe_ops. The cursor goes round, so every binding gets its turn. */
int ipoib_bindings_feed(struct ipoib_segment *seg)
{
	unsigned long *cursor = &seg->gw->bindings->backlog_cursor;
	struct xarray *all = &table_of(seg)->all;
	struct ipoib_binding *binding;
	int err = -ENOENT;

	/* When the link comes up, all are probed afresh. */
	if (!ipoib_link_is_up(seg->link))
		return err;

	spin_lock(&seg->lock);
	binding = xa_find(all, cursor, ULONG_MAX, BACKLOG);
	if (!binding) {
		*cursor = 0;
		binding = xa_find(all, cursor, ULONG_MAX, BACKLOG);
	}
	if (binding)
		err = start_late_probe(seg, binding) ? 0 : -EAGAIN;
	if (!err)
		xa_clear_mark(all, (*cursor)++, BACKLOG);
	spin_unlock(&seg->lock);
	return err;
}

/* Unless it is @urgent, the guest is left alone for as long as no standard peer is known. */
void ipoib_binding_verify(struct ipoib_segment *seg, struct ipoib_binding *binding, bool urgent)
{
	if (!is_local_address(seg, binding))
		return;

	WRITE_ONCE(binding->state, IPOIB_BINDING_VERIFYING);
	if (urgent || ipoib_has_standard_peers(seg))
		start_probe(seg, binding, IPOIB_PROBE_VERIFY);
}

/*
 * A local guest has just claimed the address. A neighbour advertisement must also say whether
 * the guest is a router, so unless we know that, we ask the guest first.
 */
void ipoib_binding_announce(struct ipoib_segment *seg, struct ipoib_binding *binding)
{
	if (!binding->role && !ipoib_ip_is_v4(&binding->key.ip)) {
		ipoib_binding_verify(seg, binding, false);
	} else if (is_local_address(seg, binding)) {
		WRITE_ONCE(binding->state, IPOIB_BINDING_TO_ANNOUNCE);
		start_probe(seg, binding, IPOIB_PROBE_VERIFY);
	}
}

static enum ipoib_binding_action try_locked(struct ipoib_segment *seg,
					    struct ipoib_binding *binding,
					    const struct ipoib_probe *probe)
{
	if (!is_local_address(seg, binding))
		return IPOIB_ACTION_NONE;
	if (probe->reason == IPOIB_PROBE_AGEING && binding->ageing_probes)
		return binding->ageing_probes > 1 ? IPOIB_ACTION_ASK_AGAIN : IPOIB_ACTION_ASK;
	if (probe->reason == IPOIB_PROBE_AGEING || binding->state == IPOIB_BINDING_SETTLED)
		return IPOIB_ACTION_NONE;

	if (ipoib_binding_just_claimed(binding)) {
		WRITE_ONCE(binding->state, IPOIB_BINDING_SETTLED);
		xa_clear_mark(&table_of(seg)->all, binding->entry.id, BACKLOG);
		return IPOIB_ACTION_ANNOUNCE;
	}

	/* A claim that has grown old in the backlog must be made again. */
	WRITE_ONCE(binding->state, IPOIB_BINDING_VERIFYING);
	if (probe->try > LAST_TRY_IF_ABSENT && is_absent(seg, binding))
		return IPOIB_ACTION_NONE;
	return probe->try ? IPOIB_ACTION_ASK_AGAIN : IPOIB_ACTION_ASK;
}

/* Says what this try of @probe must send. An answer after the last try is still announced. */
enum ipoib_binding_action ipoib_binding_try(struct ipoib_segment *seg,
					    struct ipoib_binding *binding,
					    const struct ipoib_probe *probe)
{
	enum ipoib_binding_action action;

	spin_lock(&seg->lock);
	action = try_locked(seg, binding, probe);
	spin_unlock(&seg->lock);
	return action;
}

/* Neighbour discovery must reach a guest even if we missed its MLD report. */
void ipoib_binding_hold_group(struct ipoib_segment *seg, const struct in6_addr *ip)
{
	struct in6_addr group;

	if (ipoib_ip_is_v4(ip))
		return;
	addrconf_addr_solict_mult(ip, &group);
	ipoib_group_listen(seg->link, &group, SOLICITED_GROUP_HOLD,
			   ipoib_group_holder(seg, ipoib_binding_owner(seg, ip)));
}

static void verify_unless_guess(struct ipoib_segment *seg, struct ipoib_binding *binding,
				bool urgent)
{
	if (!ipoib_binding_is_guess(binding) || binding->state == IPOIB_BINDING_VERIFYING)
		ipoib_binding_verify(seg, binding, urgent);
}

/* @owner has moved here. It may have given up some of the addresses that we knew. */
void ipoib_bindings_confirm(struct ipoib_segment *seg, struct ipoib_station *owner)
{
	struct ipoib_binding *binding;

	spin_lock(&seg->lock);
	list_for_each_entry(binding, &owner->bindings, node)
		verify_unless_guess(seg, binding, false);
	if (owner->nr_learnt)
		ipoib_count(seg->port, migrations);
	spin_unlock(&seg->lock);
}

/* Its guest may be here and idle, while the peers still have the address of a former driver. */
void ipoib_static_verify(struct ipoib_static *line)
{
	ipoib_datapath_enter();
	spin_lock(&line->seg->lock);
	if (!line->binding->claimed)
		ipoib_binding_verify(line->seg, line->binding, true);
	spin_unlock(&line->seg->lock);
	ipoib_datapath_exit();
}

struct visit {
	struct ipoib_segment *seg;
	void (*fn)(struct ipoib_segment *seg, struct ipoib_binding *binding);
};

/* Every walk also renews the group, whose lock comes before the segment's. */
static void visit_binding(void *object, void *context)
{
	const struct visit *visit = context;
	struct ipoib_segment *seg = visit->seg;
	struct ipoib_binding *binding = object;
	bool here;

	spin_lock(&seg->lock);
	if (!binding->entry.gone)
		visit->fn(seg, binding);
	here = is_local_address(seg, binding) && !is_absent(seg, binding);
	spin_unlock(&seg->lock);
	if (here)
		ipoib_binding_hold_group(seg, &binding->key.ip);
}

static void verify_now(struct ipoib_segment *seg, struct ipoib_binding *binding)
{
	verify_unless_guess(seg, binding, true);
}

/* Our address on the fabric may have changed. */
void ipoib_bindings_verify(struct ipoib_segment *seg)
{
	ipoib_table_walk(table_of(seg), NULL, NULL, visit_binding,
			 &(struct visit){ seg, verify_now });
}

static void verify_again(struct ipoib_segment *seg, struct ipoib_binding *binding)
{
	if (binding->state == IPOIB_BINDING_VERIFYING)
		ipoib_binding_verify(seg, binding, binding->is_static || !binding->claimed);
}

/* Guests that could not hear us may hear us now, or the first standard peer has turned up. */
void ipoib_bindings_ask_again(struct ipoib_segment *seg)
{
	ipoib_table_walk(table_of(seg), NULL, NULL, visit_binding,
			 &(struct visit){ seg, verify_again });
}

/* A local guest is asked first, so that it stays reachable however quiet it is. */
static void age(struct ipoib_segment *seg, struct ipoib_binding *binding)
{
	struct ipoib_station *owner = ipoib_owner_of(seg, binding);
	bool local = is_local_address(seg, binding), unwanted;

	if (!owner || binding->is_static)
		return;

	unwanted = ipoib_bindings_learnt(seg) > ipoib_setting(seg->eth, max_bindings) ||
		   (local && !ipoib_may_claim(seg, 0, &binding->key.ip, owner->mac));
	if (!unwanted && !ipoib_older(&binding->seen, ipoib_setting(seg->link->iface, ageing) * HZ))
		binding->ageing_probes = 0;
	else if (unwanted || !local || !binding->claimed ||
		 binding->ageing_probes++ >= MAX_AGEING_PROBES)
		ipoib_binding_remove(seg, binding);
	else if (ipoib_has_standard_peers(seg) || ipoib_is_port_mac(seg, owner->mac))
		start_probe(seg, binding, IPOIB_PROBE_AGEING);
}

/* A large table gets more batches in each tick, so that a round ends before the groups expire. */
void ipoib_bindings_age(struct ipoib_segment *seg)
{
	unsigned int batches = 1 + ipoib_bindings_count(seg, false) / IPOIB_DEFAULT_BINDINGS;

	while (batches--)
		ipoib_table_walk(table_of(seg), &seg->gw->bindings->age_cursor, NULL, visit_binding,
				 &(struct visit){ seg, age });
}
