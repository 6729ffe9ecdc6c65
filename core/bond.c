// SPDX-License-Identifier: GPL-2.0
/*
 * Which backup ports of an active-backup bond can be rails of the active one.
 *
 * A backup's link serves the active port's link that has the same P_Key, which is called its
 * home. An interface leaves the list below before it is unregistered, and its links last until
 * after that. So the list's lock keeps every member's links alive. As on the packet paths, a
 * link that is seen to be up stays usable until the end of the RCU section.
 */
#include <linux/siphash.h>

#include "core/bond.h"

static LIST_HEAD(members);
static DEFINE_SPINLOCK(members_lock);

static bool same_bond(const struct ipoib_iface *a, const struct ipoib_iface *b)
{
	return a->bond.dev == b->bond.dev;
}

static void kick_members(const struct ipoib_iface *iface)
{
	struct ipoib_iface *other;

	list_for_each_entry(other, &members, bond.node)
		if (same_bond(other, iface))
			ipoib_iface_kick(other, IPOIB_IFACE_RAILS);
}

/* A port keeps its place while others come and go, so that their rails are not disturbed. */
static void join(struct ipoib_iface *iface, const struct net_device *bond)
{
	struct ipoib_iface *other;
	unsigned long taken = 0;

	WRITE_ONCE(iface->bond.dev, bond);
	list_for_each_entry(other, &members, bond.node)
		if (same_bond(other, iface) && other->bond.place < IPOIB_MAX_RAILS)
			taken |= BIT(other->bond.place);
	iface->bond.place = ffz(taken);
	iface->bond.active = false;
	iface->bond.link_up = true;
	list_add_tail(&iface->bond.node, &members);
}

static bool is_active_backup(const struct netdev_notifier_changeupper_info *change)
{
	const struct netdev_lag_upper_info *lag = change->upper_info;

	return change->linking && netif_is_lag_master(change->upper_dev) && lag &&
	       lag->tx_type == NETDEV_LAG_TX_TYPE_ACTIVEBACKUP;
}

void ipoib_bond_event(struct ipoib_iface *iface, unsigned long event, void *data)
{
	const struct netdev_notifier_changelowerstate_info *lower = data;
	const struct netdev_notifier_changeupper_info *upper = data;
	const struct netdev_lag_lower_state_info *state;

	spin_lock_bh(&members_lock);
	if (!iface->bond.dev) {
		if (event == NETDEV_CHANGEUPPER && is_active_backup(upper))
			join(iface, upper->upper_dev);
	} else if (event == NETDEV_CHANGELOWERSTATE) {
		state = lower->lower_state_info;
		iface->bond.active = state->tx_enabled;
		iface->bond.link_up = state->link_up;
		kick_members(iface);
	} else if (event == NETDEV_UNREGISTER ||
		   (event == NETDEV_CHANGEUPPER && !upper->linking &&
		    upper->upper_dev == iface->bond.dev)) {
		kick_members(iface);
		list_del(&iface->bond.node);
		WRITE_ONCE(iface->bond.dev, NULL);
	}
	spin_unlock_bh(&members_lock);
}

static bool allows_rails(const struct ipoib_link *link)
{
	return ipoib_setting(link->iface, rails) && ipoib_setting(link->iface, extension) &&
	       ipoib_link_connects_to_ours(link);
}

/* NULL unless there is exactly one. */
static struct ipoib_iface *active_member(const struct ipoib_iface *iface)
{
	struct ipoib_iface *other, *active = NULL;

	list_for_each_entry(other, &members, bond.node) {
		if (!same_bond(other, iface) || !other->bond.active)
			continue;
		if (active)
			return NULL;
		active = other;
	}
	return active;
}

static struct ipoib_link *running_link(struct ipoib_iface *iface, u16 pkey)
{
	struct ipoib_link *link;
	unsigned long id;

	xa_for_each(&iface->links, id, link)
		if (ipoib_link_is_up(link) && link->local.pkey == pkey)
			return link;
	return NULL;
}

/* Sets @home only if the role is READY. */
static enum ipoib_rail_role role_of(const struct ipoib_link *link, struct ipoib_link **home)
{
	const struct ipoib_iface *iface = link->iface;
	struct ipoib_link *match = NULL;
	struct ipoib_iface *active;

	lockdep_assert_held(&members_lock);

	*home = NULL;
	if (!iface->bond.dev)
		return IPOIB_RAIL_NONE;
	active = active_member(iface);
	if (active == iface)
		return IPOIB_RAIL_ACTIVE;
	if (!allows_rails(link))
		return IPOIB_RAIL_OFF;
	if (!iface->bond.link_up || !ipoib_link_is_up(link))
		return IPOIB_RAIL_DOWN;

	if (active && max(iface->bond.place, active->bond.place) < IPOIB_MAX_RAILS)
		match = running_link(active, link->local.pkey);
	if (!match)
		return IPOIB_RAIL_UNMATCHED;
	if (!allows_rails(match))
		return IPOIB_RAIL_OFF;
	*home = match;
	return IPOIB_RAIL_READY;
}

/* Rail 0 is the active port, so that one and the bond's first port exchange their numbers. */
static u8 rail_number(const struct ipoib_link *link, const struct ipoib_link *home)
{
	return link->iface->bond.place ?: home->iface->bond.place;
}

enum ipoib_rail_role ipoib_rail_role(const struct ipoib_link *link, u8 *rail, int *active_ifindex)
{
	enum ipoib_rail_role role;
	struct ipoib_link *home;

	spin_lock_bh(&members_lock);
	role = role_of(link, &home);
	*rail = home ? rail_number(link, home) : 0;
	*active_ifindex = home ? home->port->dev->ifindex : 0;
	spin_unlock_bh(&members_lock);
	return role;
}

bool ipoib_bond_serves(const struct ipoib_link *link, const struct ipoib_link *home)
{
	struct ipoib_link *now;

	spin_lock_bh(&members_lock);
	role_of(link, &now);
	spin_unlock_bh(&members_lock);
	return now == home;
}

/* Fills in the link that serves @home as each rail, or NULL. */
void ipoib_bond_rails(const struct ipoib_link *home, struct ipoib_link *rails[IPOIB_MAX_RAILS])
{
	struct ipoib_link *link, *served;
	struct ipoib_iface *other;

	memset(rails, 0, IPOIB_MAX_RAILS * sizeof(*rails));

	spin_lock_bh(&members_lock);
	list_for_each_entry(other, &members, bond.node) {
		link = same_bond(other, home->iface) ? running_link(other, home->local.pkey) : NULL;
		if (link && role_of(link, &served) == IPOIB_RAIL_READY && served == home)
			rails[rail_number(link, home)] = link;
	}
	spin_unlock_bh(&members_lock);
}

/* Tells the whole bond when @link becomes able to have rails or to be one, and when it ceases. */
void ipoib_bond_converge(struct ipoib_link *link)
{
	bool able = ipoib_link_is_up(link) && allows_rails(link);

	if (able == link->allows_rails)
		return;
	link->allows_rails = able;

	spin_lock_bh(&members_lock);
	kick_members(link->iface);
	spin_unlock_bh(&members_lock);
}

/*
 * Only @peer is told this token, on its first connection to @home. A backup can work it out
 * again, so it needs no record of what the active port has said to whom.
 */
static u64 token_for(const struct ipoib_link *home, const struct ipoib_addr *peer)
{
	static siphash_key_t secret;
	struct {
		struct ipoib_hwaddr ours, theirs;
		u64 pkey;
	} __aligned(SIPHASH_ALIGNMENT) names = { .pkey = home->local.pkey };

	get_random_once(&secret, sizeof(secret));
	ipoib_addr_to_wire(&names.ours, &home->local.addr, false);
	ipoib_addr_to_wire(&names.theirs, peer, false);
	return siphash(&names, sizeof(names), &secret);
}

void ipoib_bond_name_rails(const struct ipoib_link *home, const struct ipoib_addr *peer,
			   struct ipoib_ext_rails *message)
{
	struct ipoib_link *rails[IPOIB_MAX_RAILS];
	u64 token = token_for(home, peer);
	unsigned int i;

	*message = (struct ipoib_ext_rails){ { IPOIB_EXT_VERSION, IPOIB_EXT_RAILS } };
	memcpy(message->token, &token, sizeof(token));

	rcu_read_lock();
	ipoib_bond_rails(home, rails);
	for (i = 1; i < IPOIB_MAX_RAILS; i++)
		if (rails[i])
			ipoib_addr_to_wire(&message->ports[i - 1], &rails[i]->local.addr, true);
	rcu_read_unlock();
}

/*
 * For a request to @link that claims to be a rail of the peer @origin. Returns the home with a
 * reference to its network device, which keeps the link alive too, or NULL to refuse it.
 */
struct ipoib_link *ipoib_bond_admit(const struct ipoib_link *link, const struct ipoib_addr *origin,
				    const u8 *token)
{
	struct ipoib_link *home;
	u64 shown;

	memcpy(&shown, token, sizeof(shown));

	spin_lock_bh(&members_lock);
	role_of(link, &home);
	if (home && shown == token_for(home, origin))
		dev_hold(home->port->dev);
	else
		home = NULL;
	spin_unlock_bh(&members_lock);
	return home;
}
