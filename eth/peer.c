// SPDX-License-Identifier: GPL-2.0
/* Which MAC each peer gets, and when we ask whether it is still there. */
#include "core/recv.h"
#include "eth/gateway/gateway.h"
#include "eth/switch/switch.h"

#define PEERS_PER_GID		64
#define PROBE_ROUNDS		4
#define PROBE_GAP		(HZ / 4)
#define ANSWER_TIME		(HZ / 10)	/* that a live peer needs to answer a probe */

/*
 * A new QPN at a known GID is either a restarted driver, which should keep its MAC, or a
 * second interface, which needs its own. Only the old QPN can tell, so it is probed.
 */
struct ipoib_qpn_change {
	struct ipoib_peer *peer;	/* the new one */
	struct list_head node;		/* among the segment's, under its lock */
	struct ipoib_waitq held;	/* what the peer sends until its MAC is chosen */
	unsigned long started;
	unsigned int rounds;		/* of probes */
	struct rcu_head rcu;
};

static struct in6_addr ipoib_peer_ip(struct ipoib_peer *peer)
{
	struct ipoib_segment *seg = ipoib_peer_segment(peer);
	struct in6_addr ip;

	spin_lock(&seg->lock);
	ip = ipoib_eth_peer(peer)->ip;
	spin_unlock(&seg->lock);
	return ip;
}

void ipoib_peer_set_ip(struct ipoib_peer *peer, const struct in6_addr *ip)
{
	struct ipoib_segment *seg = ipoib_peer_segment(peer);

	if (ipv6_addr_any(ip))
		return;
	spin_lock(&seg->lock);
	ipoib_eth_peer(peer)->ip = *ip;
	spin_unlock(&seg->lock);
}

/* Gives @link a peer that another port of its bond has met, or returns NULL. */
struct ipoib_peer *ipoib_peer_copy(struct ipoib_link *link, struct ipoib_peer *model)
{
	struct ipoib_peer *peer;
	struct in6_addr ip;

	if (!ipoib_link_is_up(link) || link->iface->fabric.ops != model->link->iface->fabric.ops ||
	    ipoib_addr_equal(&model->addr, &link->local.addr))
		return NULL;

	peer = ipoib_peer_get(link, &model->addr);
	if (!peer)
		return NULL;
	ipoib_peer_set_abilities(peer, ipoib_peer_has(model, IPOIB_PEER_ACCEPTS_CONNS),
				 ipoib_peer_has(model, IPOIB_PEER_EXTENDED));
	ip = ipoib_peer_ip(model);
	ipoib_peer_set_ip(peer, &ip);
	return peer;
}

/* The MAC of interface number @index at @gid. */
static void peer_mac_at(const struct ipoib_segment *seg, u8 *mac, const union ib_gid *gid, u8 index)
{
	u8 skip = seg->eth->iface.fabric.ops->id_offset;

	ipoib_mac_derive(mac, IPOIB_MAC_PEER, index, gid->raw + skip, sizeof(*gid) - skip);
}

/* Gives it the first of its GID's MACs that no other peer has. */
static bool assign_mac(struct ipoib_segment *seg, struct ipoib_peer *peer)
{
	struct ipoib_station *station;
	u8 mac[ETH_ALEN];
	unsigned int i;

	for (i = 0; i < PEERS_PER_GID; i++) {
		peer_mac_at(seg, mac, &peer->addr.gid, i);
		station = ipoib_station_find(seg, mac, 0);
		if (station && (station->synthetic || station->pins))
			continue;

		/* Whoever else used this MAC was looping it back, or forging it. */
		if (station)
			ipoib_bindings_drop_station(seg, station);
		station = ipoib_station_create(seg, mac, 0, peer, true);
		if (!station)
			return false;
		station->synthetic = true;
		rcu_assign_pointer(ipoib_eth_peer(peer)->station, station);
		return true;
	}
	return false;
}

static bool are_siblings(const struct ipoib_peer *a, const struct ipoib_peer *b)
{
	return a != b && ipoib_gid_equal(&a->addr.gid, &b->addr.gid);
}

bool ipoib_eth_peer_add(struct ipoib_peer *peer)
{
	struct ipoib_segment *seg = ipoib_peer_segment(peer);
	struct ipoib_eth_peer *self = ipoib_eth_peer(peer);
	struct ipoib_qpn_change *change = NULL;
	bool named;

	if (ipoib_peer_next_at(peer->link, &peer->addr.gid, NULL)) {
		change = kzalloc(sizeof(*change), GFP_ATOMIC | __GFP_NOWARN);
		if (!change)
			return false;
		change->peer = peer;
		change->started = peer->heard;
		ipoib_waitq_init(&change->held, &peer->link->waits, ipoib_recv_resume);
	}

	self->created = peer->heard;
	self->qpn_change = change;
	INIT_LIST_HEAD(&self->stations);
	INIT_LIST_HEAD(&self->router);

	spin_lock(&seg->lock);
	named = assign_mac(seg, peer);
	if (named && change) {
		list_add_tail(&change->node, &seg->qpn_changes);
		ipoib_work_now(&seg->qpn_change_work);
	}
	spin_unlock(&seg->lock);
	if (!named)
		kfree(change);
	return named;
}

/* Its MAC, and the addresses behind that, pass to its successor if it has one. */
void ipoib_eth_peer_del(struct ipoib_peer *peer)
{
	struct ipoib_segment *seg = ipoib_peer_segment(peer);
	struct ipoib_eth_peer *self = ipoib_eth_peer(peer);
	struct ipoib_station *station, *next;

	spin_lock(&seg->lock);
	self->gone = true;
	if (self->qpn_change)
		list_del(&self->qpn_change->node);
	list_del_init(&self->router);
	if (self->successor) {
		station = ipoib_peer_station(self->successor);
		ipoib_station_move(seg, ipoib_peer_station(peer), self->successor);
		rcu_assign_pointer(ipoib_eth_peer(self->successor)->station,
				   ipoib_peer_station(peer));
		ipoib_bindings_drop_station(seg, station);
		seg->eth->iface.notify(seg->link, IPOIB_CMD_PEER_GET, IPOIB_EVENT_CHANGE,
				       self->successor);
	} else {
		/* Last, since a reader can get to it from any of the others. */
		list_move_tail(&ipoib_peer_station(peer)->node, &self->stations);
	}
	list_for_each_entry_safe(station, next, &self->stations, node)
		ipoib_bindings_drop_station(seg, station);
	spin_unlock(&seg->lock);

	if (self->qpn_change) {
		ipoib_waitq_close(&self->qpn_change->held);
		ipoib_waitq_purge(&self->qpn_change->held, IPOIB_C_rx_drop_no_peer);
		kfree_rcu(self->qpn_change, rcu);
	}
}

/* As when a switch's port goes down: frames for its MACs are flooded until they are heard again. */
static void doubt_stations(struct ipoib_segment *seg, struct ipoib_peer *peer)
{
	struct ipoib_station *station;

	spin_lock(&seg->lock);
	list_for_each_entry(station, &ipoib_eth_peer(peer)->stations, node)
		WRITE_ONCE(station->heard, false);
	spin_unlock(&seg->lock);
}

/* Its driver answers for itself. If that has gone, a standard one may have its address now. */
static void check_extended_peer(struct ipoib_segment *seg, struct ipoib_peer *peer, bool lost)
{
	struct in6_addr ip = ipoib_peer_ip(peer);

	ipoib_switch_hello(peer, true);
	if (!lost)
		return;
	doubt_stations(seg, peer);
	if (!ipv6_addr_any(&ip))
		ipoib_agent_solicit(seg, NULL, NULL, &ip, 0);
}

/*
 * When sending goes unanswered we ask the peer, and then everybody. We also ask
 * one that we know only from its data, which does not say if it takes connections.
 */
void ipoib_eth_peer_used(struct ipoib_peer *peer, const struct ipoib_packet *pkt, u8 unanswered)
{
	bool silent = unanswered >= IPOIB_PEER_SILENT, lost = unanswered == IPOIB_PEER_LOST;
	struct ipoib_segment *seg = ipoib_peer_segment(peer);
	struct ipoib_station *owner;
	struct in6_addr target;

	if (ipoib_peer_is_extended(peer)) {
		if (silent)
			check_extended_peer(seg, peer, lost);
		return;
	}
	if (!ipoib_packet_is_ip(pkt))
		return;

	target = pkt->dst;
	owner = ipoib_binding_owner(seg, &target);
	if (!owner || rcu_access_pointer(owner->peer) != peer) {
		WRITE_ONCE(peer->routes, true);
		ipoib_gateway_note_router(peer);
		target = ipoib_peer_ip(peer);
	}

	if (silent && !ipv6_addr_any(&target))
		ipoib_agent_solicit(seg, lost ? NULL : peer, &pkt->src, &target, 0);
	else if (!ipoib_peer_has(peer, IPOIB_PEER_HWADDR_KNOWN))
		ipoib_agent_ask_abilities(peer, &pkt->src, &target);
}

/* Holds back its packets until we know which MAC it gets. Returns whether it took @skb. */
bool ipoib_peer_hold(struct ipoib_peer *peer, struct sk_buff *skb)
{
	struct ipoib_segment *seg = ipoib_peer_segment(peer);
	struct ipoib_eth_peer *self = ipoib_eth_peer(peer);
	bool taken;

	spin_lock(&seg->lock);
	taken = self->qpn_change;
	if (taken) {
		ipoib_cb(skb)->rx.napi = NULL;
		if (ipoib_waitq_add(&self->qpn_change->held, skb))
			ipoib_drop(seg->port, skb, rx_drop_no_peer);
	}
	spin_unlock(&seg->lock);
	return taken;
}

static bool is_silent_sibling(const struct ipoib_peer *peer, const struct ipoib_peer *other)
{
	unsigned long created = ipoib_eth_peer(peer)->created;

	return are_siblings(peer, other) && !ipoib_peer_qpn_change_pending(other) &&
	       time_before_eq(ipoib_eth_peer(other)->created, created) &&
	       time_before_eq(READ_ONCE(other->heard), created);
}

/* A peer succeeds the one that had its address, or else the oldest. */
static bool comes_first(const struct ipoib_eth_peer *a, const struct ipoib_eth_peer *b,
			const struct in6_addr *ip)
{
	return ipv6_addr_equal(&a->ip, ip) ||
	       (!ipv6_addr_equal(&b->ip, ip) && time_before(a->created, b->created));
}

static bool round_is_due(const struct ipoib_qpn_change *change)
{
	return change->rounds <= (jiffies - change->started) / PROBE_GAP;
}

/* A peer that was already lost has failed to answer before, and is probed only once more. */
static bool may_still_answer(const struct ipoib_peer *former, const struct ipoib_qpn_change *change)
{
	if (READ_ONCE(former->unanswered) == IPOIB_PEER_LOST && change->rounds)
		return jiffies - change->started < ANSWER_TIME;
	return change->rounds < PROBE_ROUNDS || !round_is_due(change);
}

/* Probes the silent peers at the GID, and ends @change once all have answered or had their time. */
static void qpn_change_step(struct ipoib_segment *seg, struct ipoib_qpn_change *change)
{
	bool due = change->rounds < PROBE_ROUNDS && round_is_due(change);
	struct ipoib_peer *peer = change->peer;
	struct ipoib_eth_peer *self = ipoib_eth_peer(peer);
	struct ipoib_peer *other = NULL, *former = NULL;
	struct in6_addr ip;

	ipoib_datapath_enter();
	while ((other = ipoib_peer_next_at(seg->link, &peer->addr.gid, other))) {
		if (!is_silent_sibling(peer, other))
			continue;
		if (!former ||
		    comes_first(ipoib_eth_peer(other), ipoib_eth_peer(former), &self->ip))
			former = other;
		ip = ipoib_peer_ip(other);
		if (!due)
			continue;
		if (ipoib_peer_is_extended(other))
			ipoib_switch_hello(other, true);
		else if (!ipv6_addr_any(&ip))
			ipoib_agent_solicit(seg, other, NULL, &ip, 0);
	}
	ipoib_datapath_exit();

	if (former && may_still_answer(former, change)) {
		change->rounds += due;
		return;
	}
	if (former) {
		ipoib_cm_close_all(seg->link, &former->addr);
		ipoib_eth_peer(former)->successor = peer;
		ipoib_peer_destroy(former);
	}

	spin_lock_bh(&seg->lock);
	WRITE_ONCE(self->qpn_change, NULL);
	list_del(&change->node);
	spin_unlock_bh(&seg->lock);
	ipoib_waitq_resume(&change->held);
	kfree(change);
}

void ipoib_qpn_changes_work(struct ipoib_work *work)
{
	struct ipoib_segment *seg = container_of(work, struct ipoib_segment, qpn_change_work);
	struct ipoib_qpn_change *change;
	LIST_HEAD(round);

	if (!ipoib_link_is_up(seg->link))
		return;

	/* The link's lock keeps out a peer whose creation may still fail. */
	spin_lock_bh(&seg->link->lock);
	spin_lock(&seg->lock);
	list_splice_init(&seg->qpn_changes, &round);
	spin_unlock(&seg->lock);
	spin_unlock_bh(&seg->link->lock);

	spin_lock_bh(&seg->lock);
	while ((change = list_first_entry_or_null(&round, struct ipoib_qpn_change, node))) {
		list_move_tail(&change->node, &seg->qpn_changes);
		spin_unlock_bh(&seg->lock);
		qpn_change_step(seg, change);
		cond_resched();
		spin_lock_bh(&seg->lock);
	}
	if (!list_empty(&seg->qpn_changes))
		ipoib_work_after(work, ANSWER_TIME);
	spin_unlock_bh(&seg->lock);
}

void ipoib_qpn_changes_stop(struct ipoib_segment *seg)
{
	struct ipoib_qpn_change *change;

	spin_lock_bh(&seg->lock);
	list_for_each_entry(change, &seg->qpn_changes, node)
		ipoib_waitq_purge(&change->held, IPOIB_C_rx_drop_link_down);
	spin_unlock_bh(&seg->lock);
}
