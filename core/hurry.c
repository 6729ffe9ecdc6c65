// SPDX-License-Identifier: GPL-2.0
/*
 * Linux forgets its neighbours when the carrier goes, and asks for each only once a second.
 * Its last request may have come just too early: before the link was up, or before the subnet
 * manager had told the switches of the groups. So we have it ask again, while nobody answers.
 */
#include <net/neighbour.h>

#include "core/hurry.h"
#include "ipoib_inet.h"

/* The wait doubles, so the last of four rounds comes after 0.75 s. */
#define FIRST_WAIT	(HZ / 20)
#define ROUNDS		4
#define MAX_REQUESTS	64		/* in a round, for each of ARP and ND */

struct unanswered {
	struct net_device *dev;
	struct neighbour *neighbours[MAX_REQUESTS];
	unsigned int count;
};

static void note_if_unanswered(struct neighbour *neighbour, void *arg)
{
	struct unanswered *found = arg;

	if (READ_ONCE(neighbour->nud_state) == NUD_INCOMPLETE && found->count < MAX_REQUESTS &&
	    neighbour->ops->solicit &&
	    (neighbour->dev == found->dev ||
	     netdev_has_upper_dev_all_rcu(found->dev, neighbour->dev)))
		found->neighbours[found->count++] = neigh_clone(neighbour);
}

/* The table is locked during the walk, and sending may need it. */
static void ask_again(struct net_device *dev, struct neigh_table *table)
{
	struct unanswered found = { dev };
	struct neighbour *neighbour;

	neigh_for_each(table, note_if_unanswered, &found);
	while (found.count) {
		neighbour = found.neighbours[--found.count];
		neighbour->ops->solicit(neighbour, NULL);
		neigh_release(neighbour);
	}
}

void ipoib_hurry_work(struct ipoib_work *work)
{
	struct ipoib_iface *iface = container_of(work, struct ipoib_iface, hurry);
	struct net_device *dev = iface->port.dev;
	struct in_device *in_dev;
	struct inet6_dev *in6_dev;

	if (!netif_carrier_ok(dev))
		return;

	ipoib_datapath_enter();
	in_dev = __in_dev_get_rcu(dev);
	if (in_dev)
		ask_again(dev, in_dev->arp_parms->tbl);
	in6_dev = __in6_dev_get(dev);
	if (in6_dev)
		ask_again(dev, in6_dev->nd_parms->tbl);
	ipoib_datapath_exit();

	if (++iface->hurried < ROUNDS)
		ipoib_work_after(work, FIRST_WAIT << iface->hurried);
}

/* One of its links has come up. */
void ipoib_hurry_start(struct ipoib_iface *iface)
{
	iface->hurried = 0;
	ipoib_work_cancel(&iface->hurry);
	ipoib_work_after(&iface->hurry, FIRST_WAIT);
}
