// SPDX-License-Identifier: GPL-2.0
/* From an IP address to the interface of ours that has it, or to the peer that does. */
#include "ib/ib.h"
#include "ipoib_inet.h"

/* Returns a reference to Linux's entry for @ip, if that has a hardware address. */
static struct neighbour *find_resolved(struct ipoib_ib *ib, const struct in6_addr *ip,
				       struct ipoib_hwaddr *hw)
{
	struct net_device *dev = ipoib_ib_holder(ib);
	struct neighbour *neighbour = ipoib_find_neighbour(dev, ip, false);
	char address[MAX_ADDR_LEN];

	if (!neighbour)
		return NULL;
	neigh_ha_snapshot(address, neighbour, dev);
	memcpy(hw, address, sizeof(*hw));
	if (READ_ONCE(neighbour->nud_state) & NUD_VALID)
		return neighbour;
	neigh_release(neighbour);
	return NULL;
}

bool ipoib_ib_known_hwaddr(struct ipoib_ib *ib, const struct in6_addr *ip,
			   struct ipoib_hwaddr *hw)
{
	struct neighbour *neighbour = find_resolved(ib, ip, hw);

	if (neighbour)
		neigh_release(neighbour);
	return neighbour;
}

static struct neighbour *neighbour_of(struct ipoib_peer *peer, const struct in6_addr *ip)
{
	struct neighbour *neighbour;
	struct ipoib_hwaddr hw;
	struct ipoib_addr addr;

	neighbour = find_resolved(peer->link->owner, ip, &hw);
	if (!neighbour ||
	    (ipoib_addr_from_wire(&addr, &hw) && ipoib_addr_equal(&addr, &peer->addr)))
		return neighbour;
	neigh_release(neighbour);
	return NULL;
}

/*
 * Stock comes back from a restart with a new QPN and says nothing, and Linux would take most
 * of a minute to wonder. So we have it ask a silent peer, and then forget it and ask everybody.
 * It also asks a peer that it has remembered for longer than we have, since only the answer
 * shows whether that is one of ours. A permanent entry stays as it is.
 *
 * Our own nodes announce a restart. A silent one is more likely too busy to receive the
 * question, so it gets all of Linux's tries before traffic to it stops.
 */
void ipoib_ib_peer_used(struct ipoib_peer *peer, const struct ipoib_packet *pkt, u8 unanswered)
{
	bool lost = unanswered == IPOIB_PEER_LOST &&
		    !ipoib_peer_has(peer, IPOIB_PEER_OURS_CONNECTED);
	struct in6_addr claimed = ipoib_ib_peer(peer)->ip;
	bool known = !ipv6_addr_any(&claimed);
	struct neighbour *neighbour;

	if (known && unanswered < IPOIB_PEER_SILENT)
		return;

	/* A packet for a router does not have its address. */
	neighbour = neighbour_of(peer, &pkt->dst) ?: neighbour_of(peer, &claimed);
	if (!neighbour)
		return;

	/* The engine hides who sends to us, but TCP tells Linux when a neighbour answers. */
	if (known && peer->link->ud.by_engine &&
	    !ipoib_older(&neighbour->confirmed, IPOIB_PEER_CHECK_TIME))
		ipoib_peer_heard(peer);
	else
		neigh_update(neighbour, NULL, lost ? NUD_FAILED : NUD_PROBE, 0, 0);
	neigh_release(neighbour);
}

/* NULL while Linux does not know the address. It has then been made to ask. */
struct ipoib_peer *ipoib_ib_find_peer(struct ipoib_ib *ib, const struct in6_addr *ip)
{
	struct net_device *dev = ipoib_ib_holder(ib);
	struct neighbour *neighbour = ipoib_find_neighbour(dev, ip, true);
	struct ipoib_peer *peer = NULL;
	char hw[MAX_ADDR_LEN];

	if (!neighbour)
		return NULL;
	if (!neigh_event_send(neighbour, NULL)) {
		neigh_ha_snapshot(hw, neighbour, dev);
		peer = ipoib_ib_peer_at(ib->link, (const void *)hw);
	}
	neigh_release(neighbour);
	return peer;
}

struct search {
	u16 pkey;
	const union ib_gid *gid;	/* NULL: any */
	struct in6_addr ip;
	struct net_device *best;
	bool exact;			/* @best has the address */
};

static void consider(struct search *search, const struct ipoib_ib *ib)
{
	const struct ipoib_hwaddr *own = (const void *)ib->iface.port.dev->dev_addr;
	struct net_device *holder = ipoib_ib_holder(ib);

	if (search->exact || !netif_running(holder) ||
	    ipoib_link_wanted_pkey(ib->link) != (search->pkey | IPOIB_PKEY_FULL) ||
	    (search->gid && memcmp(own->gid, search->gid, sizeof(own->gid))))
		return;

	search->exact = ipoib_device_has_ip(holder, &search->ip);
	if (search->exact || !search->best)
		search->best = holder;
}

/*
 * The device that a request of RDMA CM has come by, or NULL. Children may share a
 * partition, and then only the IP address tells. The host may also have that on another
 * device, such as lo: RDMA CM then checks the first of ours against its routes.
 */
struct net_device *ipoib_ib_find_device(struct ipoib_ib *parent, u16 pkey, const union ib_gid *gid,
					const struct sockaddr *addr)
{
	struct search search = { pkey, gid };
	struct ipoib_ib *child;

	if (addr && addr->sa_family == AF_INET6)
		search.ip = ((const struct sockaddr_in6 *)addr)->sin6_addr;
	else if (addr && addr->sa_family == AF_INET)
		ipv6_addr_set_v4mapped(((const struct sockaddr_in *)addr)->sin_addr.s_addr,
				       &search.ip);

	consider(&search, parent);
	list_for_each_entry_rcu(child, &parent->children, child_node)
		consider(&search, child);
	return search.best;
}
