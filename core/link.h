/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _IPOIB_LINK_H
#define _IPOIB_LINK_H

#include <linux/ratelimit.h>

#include "eth/agent.h"
#include "ipoib_cm.h"
#include "wire/dhcp.h"
#include "fabric/fabric.h"
#include "ipoib_mac_fixup.h"
#include "core/mcast.h"
#include "core/iface.h"
#include "core/reasm.h"
#include "eth/resolve.h"
#include "eth/station.h"
#include "core/sender.h"
#include "core/table.h"
#include "ipoib_ud.h"

enum ipoib_link_state {
	IPOIB_LINK_DOWN,
	IPOIB_LINK_JOINING,		/* the QP runs; the broadcast group is not yet ours */
	IPOIB_LINK_UP,
};

/* Something that "ipoibctl status" reports for a while. */
struct ipoib_alarm {
	unsigned long until;
	struct in6_addr ip;
};

#define IPOIB_ALARM_TIME	(60 * HZ)
#define IPOIB_NR_ALARMS		(IPOIB_WARN_BINDINGS_FULL + 1)

/*
 * One partition, or one VLAN. The packet paths run under RCU and only while it
 * is up, and everything down to @ud is constant for as long as they do.
 */
struct ipoib_link {
	struct ipoib_port *port;
	u16 vid;
	enum ipoib_link_state state;
	struct ipoib_local local;
	struct ipoib_group_attr attr;
	unsigned int max_datagram;	/* with the encapsulation */
	u8 alias[ETH_ALEN] __aligned(2);	/* the MAC that standard-wire peers give us */
	struct ipoib_ud ud;
	struct ipoib_cm cm;

	u16 mapped_pkey;		/* set by the user, or 0 */
	enum ipoib_reason reason;
	bool extension_heard;
	struct ipoib_addr bond_twin;	/* the other port of our last failover; under RTNL */

	/* The worker's. */
	enum ipoib_reason logged;
	unsigned long started;
	bool restart;
	u8 rank;

	spinlock_t lock;		/* changes to all below */
	struct ipoib_table peers;
	struct rhashtable peers_by_lid;
	struct ipoib_stations stations;
	struct ipoib_bindings bindings;
	struct ipoib_groups groups;
	struct ipoib_strangers strangers;
	struct ipoib_reasm reasm;
	struct ipoib_agent agent;
	struct ipoib_resolver resolver;
	unsigned int waiting_bytes;
	struct ipoib_alarm alarms[IPOIB_NR_ALARMS];
	struct ipoib_dhcp_table dhcp;
};

static inline bool ipoib_link_is_up(const struct ipoib_link *link)
{
	/* Pairs with link_set_state(). */
	return smp_load_acquire(&link->state) == IPOIB_LINK_UP;
}

/* A port answers to 2^LMC addresses, and may send from any of them. */
static inline u16 ipoib_link_base_lid(const struct ipoib_link *link, u32 lid)
{
	return lid & ~(BIT(link->local.lmc) - 1);
}

/* The MAC of interface number @index at @gid. */
static inline void ipoib_link_peer_mac(const struct ipoib_link *link, u8 *mac,
				       const union ib_gid *gid, u8 index)
{
	u8 skip = link->port->fabric->id_offset;

	ipoib_mac_derive(mac, IPOIB_MAC_PEER, index, gid->raw + skip, sizeof(*gid) - skip);
}

static inline void ipoib_link_alarm(struct ipoib_link *link, enum ipoib_warning warning,
				    const struct in6_addr *ip)
{
	WRITE_ONCE(link->alarms[warning].until, (jiffies + IPOIB_ALARM_TIME) | 1);
	if (ip)
		link->alarms[warning].ip = *ip;
}

static inline struct ipoib_request ipoib_link_request(struct ipoib_link *link,
						      struct ipoib_work *work)
{
	return (struct ipoib_request){ .link = link, .work = work };
}

struct ipoib_link *ipoib_link_get(struct ipoib_port *port, u16 vid);
void ipoib_link_destroy(struct ipoib_link *link);
u16 ipoib_link_wanted_pkey(const struct ipoib_link *link);
void ipoib_link_converge(struct ipoib_link *link, enum ipoib_reason barred, unsigned long events);
void ipoib_link_tick(struct ipoib_link *link);

#endif
