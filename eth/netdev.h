/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _IPOIB_NETDEV_H
#define _IPOIB_NETDEV_H

#include "core/iface.h"

/* Returns NULL unless @dev is one of ours. */
struct ipoib_port *ipoib_netdev_port(const struct net_device *dev);

struct ipoib_port *ipoib_netdev_create(struct ib_device *ibdev, u32 num,
				       const struct ipoib_fabric *fabric, const char *name);
void ipoib_netdev_destroy(struct ipoib_port *port);

#endif
