/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _IPOIB_MIGRATE_H
#define _IPOIB_MIGRATE_H

#include "ipoib_neigh.h"

void ipoib_migrate_arrived(struct ipoib_link *link, struct ipoib_station *station);
void ipoib_migrate_claimed(struct ipoib_peer *peer, const u8 *mac);
void ipoib_migrate_handed_over(struct ipoib_link *link, const struct ipoib_ext_move *move,
			       unsigned int nr_ips);

#endif
