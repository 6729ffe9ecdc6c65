/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _IPOIB_BOND_H
#define _IPOIB_BOND_H

#include "core/link.h"
#include "wire/ext.h"

static inline bool ipoib_is_bonded(const struct ipoib_iface *iface)
{
	return READ_ONCE(iface->bond.dev);
}

/* For a notifier of network devices. */
void ipoib_bond_event(struct ipoib_iface *iface, unsigned long event, void *data);

/* Any context but a hard interrupt. The number and the index are 0 unless the role is READY. */
enum ipoib_rail_role ipoib_rail_role(const struct ipoib_link *link, u8 *rail, int *active_ifindex);

/* Under RCU. */
void ipoib_bond_rails(const struct ipoib_link *home, struct ipoib_link *rails[IPOIB_MAX_RAILS]);

/* The worker's. */
void ipoib_bond_converge(struct ipoib_link *link);
void ipoib_bond_name_rails(const struct ipoib_link *home, const struct ipoib_addr *peer,
			   struct ipoib_ext_rails *message);
struct ipoib_link *ipoib_bond_admit(const struct ipoib_link *link, const struct ipoib_addr *origin,
				    const u8 *token);
bool ipoib_bond_serves(const struct ipoib_link *link, const struct ipoib_link *home);

#endif
