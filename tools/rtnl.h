/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RTNL_H
#define RTNL_H

#include "addr.h"

struct rtnl_device {
	unsigned int master;
	unsigned int lower;	/* a VLAN's or macvlan's parent, or a bond's active port */
	bool is_port;		/* its master takes what it receives */
	bool is_vlan;
	int vlan;
};

struct rtnl_device rtnl_get_device(unsigned int ifindex);
unsigned int rtnl_get_route(const struct ip *ip);

#endif
