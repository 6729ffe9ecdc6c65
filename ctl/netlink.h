/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _IPOIB_NETLINK_H
#define _IPOIB_NETLINK_H

#include <net/genetlink.h>

extern struct genl_family ipoib_genl_family;

int ipoib_netlink_init(void);
void ipoib_netlink_exit(void);

#endif
