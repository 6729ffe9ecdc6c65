/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the standard wire needs because it has no MACs: learning addresses,
 * rewriting ARP, ND and DHCP, and an agent that asks and announces. All under
 * RCU with bottom halves off, unless it says otherwise.
 */
#ifndef _IPOIB_GATEWAY_H
#define _IPOIB_GATEWAY_H

#include "eth/peer.h"
#include "ipoib_arp.h"
#include "ipoib_mac_fixup.h"
#include "wire/ndisc.h"

/* ---- learn.c ---- */

/* An NA that denied that a router is one would cost its hosts their route. */
enum ipoib_role {
	IPOIB_ROLE_UNKNOWN,
	IPOIB_ROLE_HOST,
	IPOIB_ROLE_ROUTER,
};

/* How we came to know of a binding. */
enum ipoib_evidence {
	IPOIB_SAW_DATA,			/* the source of an IP packet */
	IPOIB_SAW_CLAIM,		/* ARP or ND that needs no announcing */
	IPOIB_SAW_QUIET_CLAIM,		/* ARP or ND that most of the fabric will not see */
};

void ipoib_binding_learn(struct ipoib_segment *seg, const struct in6_addr *ip,
			 struct ipoib_station *owner, enum ipoib_evidence evidence,
			 enum ipoib_role role);
void ipoib_binding_learn_remote(struct ipoib_segment *seg, const struct in6_addr *ip,
				struct ipoib_station *owner, enum ipoib_role role);
void ipoib_bindings_confirm(struct ipoib_segment *seg, struct ipoib_station *owner);
struct ipoib_binding *ipoib_binding_take_errand(struct ipoib_segment *seg, bool *ask, bool *tell);

/* These may sleep. */
void ipoib_bindings_announce(struct ipoib_segment *seg);
void ipoib_bindings_age(struct ipoib_segment *seg);

/* ---- to_wire.c ---- */

/* For ARP, ND and DHCP, in a linear frame. With no @peer, ARP is to be broadcast. */
struct sk_buff *ipoib_control_to_wire(struct ipoib_segment *seg, struct sk_buff *skb,
				      const struct ipoib_packet *pkt,
				      const struct ipoib_peer *peer);
void ipoib_control_send(struct ipoib_segment *seg, struct sk_buff *skb,
			const struct ipoib_packet *pkt, struct ipoib_peer *peer);

/* ---- agent.c ---- */

/* A listener is forgotten after it has missed two queries. */
#define IPOIB_QUERY_INTERVAL	(125 * HZ)
#define IPOIB_LISTEN_TIME	(2 * IPOIB_QUERY_INTERVAL + 10 * HZ)

/* The worker's. */
struct ipoib_agent *ipoib_agent_create(struct ipoib_segment *seg);
void ipoib_agent_run_errands(struct ipoib_work *work);
void ipoib_agent_start(struct ipoib_segment *seg);
void ipoib_agent_tick(struct ipoib_segment *seg);
void ipoib_agent_stop(struct ipoib_segment *seg);

bool ipoib_agent_may_speak(struct ipoib_segment *seg);
bool ipoib_agent_may_ask(struct ipoib_segment *seg, const struct in6_addr *ip, unsigned long gap);

/* To this host and its guests. */
void ipoib_agent_ask(struct ipoib_segment *seg, const u8 *mac, const struct in6_addr *ip);
void ipoib_agent_query(struct ipoib_segment *seg, const u8 *mac, const struct in6_addr *group);
void ipoib_agent_correct(struct ipoib_segment *seg, const u8 *mac, const struct in6_addr *ip);

/* To the fabric. */
void ipoib_agent_solicit(struct ipoib_segment *seg, struct ipoib_peer *peer,
			 const struct in6_addr *sender, const struct in6_addr *target, u8 flags);

/* ---- from_wire.c ---- */

/* ARP, ND or DHCP from the fabric. It points into the linear message. */
struct ipoib_control {
	const struct ipoib_packet *pkt;
	const u8 *data;
	const struct ipoib_ext_trailer *trailer;	/* or NULL */
	u8 flags;			/* its flags, if both ends speak version 2 */
	const struct ipoib_hwaddr *hw;	/* the address that it gives for @ip, or NULL */
	struct ipoib_addr addr;		/* the same */
	struct in6_addr ip;		/* what its sender claims, or :: */
	union {
		struct ipoib_arp arp;
		struct ipoib_nd nd;
	};
};

void ipoib_restore_dest(struct ipoib_segment *seg, const struct in6_addr *ip, bool multicast,
			u8 *dest);
int ipoib_control_parse(struct ipoib_control *ctl, const struct ipoib_segment *seg,
			const struct sk_buff *skb, const struct ipoib_packet *pkt);
struct sk_buff *ipoib_control_from_wire(const struct ipoib_control *ctl, struct ipoib_peer *peer,
					struct sk_buff *skb);

/* ---- migrate.c ---- */

void ipoib_migrate_arrived(struct ipoib_segment *seg, struct ipoib_station *station, bool flooded);
void ipoib_migrate_send_claims(struct ipoib_work *work);
void ipoib_migrate_claimed(struct ipoib_peer *peer, const u8 *mac);
void ipoib_migrate_handed_over(struct ipoib_segment *seg, const struct ipoib_ext_move *move,
			       unsigned int nr_ips);

/* ---- snoop.c ---- */

int ipoib_snoop(struct ipoib_segment *seg, struct sk_buff *skb, struct ipoib_packet *pkt);
void ipoib_snoop_remote(struct ipoib_peer *peer, struct ipoib_station *source,
			const struct ethhdr *eth, const struct ipoib_packet *pkt);

#endif
