/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RTNL_H
#define RTNL_H

#include "lib/addr.h"

struct rtnl_device {
	unsigned int master;
	unsigned int lower;	/* a VLAN's or macvlan's parent, or a bond's active port */
	unsigned int bond_mode;
	bool is_port;		/* its master takes what it receives */
	bool is_vlan;
	int vlan;
};

struct rtnl_route {
	unsigned int ifindex;	/* 0: there is none */
	struct ip gateway;
	bool is_local;
	bool is_broadcast;
};

struct rtnl_neighbour {
	size_t len;		/* 0: it is not resolved */
	uint8_t address[32];
};

struct rtnl_device rtnl_get_device(unsigned int ifindex);
struct rtnl_route rtnl_get_route(const struct ip *ip, unsigned int ifindex);
struct rtnl_neighbour rtnl_get_neighbour(unsigned int ifindex, const struct ip *ip);

#endif
