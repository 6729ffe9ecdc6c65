/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The gateway does what the standard wire needs because it has no MACs. It learns which guest
 * has which address, rewrites ARP, ND and DHCP, and has an agent that probes and announces.
 *
 * This is all that the rest of the driver may call, beside the binding table in
 * ipoib_mac_fixup.h. Callers are under RCU with bottom halves off, unless a comment says otherwise.
 */
#ifndef _IPOIB_GATEWAY_H
#define _IPOIB_GATEWAY_H

#include "eth/peer.h"
#include "ipoib_mac_fixup.h"
#include "wire/claim.h"

/* ---- Life cycle and events. These may sleep. ---- */

int ipoib_gateway_create(struct ipoib_segment *seg);
void ipoib_gateway_destroy(struct ipoib_segment *seg);
void ipoib_gateway_link_changed(struct ipoib_segment *seg);
void ipoib_gateway_tick(struct ipoib_segment *seg);
void ipoib_gateway_converge(struct ipoib_segment *seg, bool fresh, unsigned long events);
void ipoib_gateway_inherit(struct ipoib_segment *seg, struct ipoib_segment *old);
void ipoib_bindings_verify(struct ipoib_segment *seg);
void ipoib_static_verify(struct ipoib_static *line);

/* ---- Who has an address ---- */

/* Where a packet that has no destination MAC goes. */
struct ipoib_delivery {
	struct ipoib_station *guest;	/* NULL: to the host */
	const struct in6_addr *router;	/* a via address on the way, that nobody has claimed */
	bool search;			/* the guests should be asked for the address */
	bool barred;			/* a strict binding's router is not here */
	bool unknown;			/* nobody is known to have the address */
	bool on_link;			/* and the address is in the host's own subnet */
};

bool ipoib_claimed_since(struct ipoib_segment *seg, const struct in6_addr *ip, unsigned long when);
struct ipoib_station *ipoib_binding_owner(struct ipoib_segment *seg, const struct in6_addr *ip);
struct ipoib_delivery ipoib_delivery_of(struct ipoib_segment *seg, const struct in6_addr *source,
					const struct in6_addr *ip, const struct ipoib_peer *from);
void ipoib_binding_guess(struct ipoib_segment *seg, const struct in6_addr *ip,
			 struct ipoib_station *sender);
void ipoib_binding_hint(struct ipoib_segment *seg, const struct in6_addr *ip,
			struct ipoib_station *guest, bool urgent);

/* A binding, as the administrator is shown it. Its pointers last until RCU is left. */
struct ipoib_binding_view {
	struct ipoib_prefix key;
	const u8 *mac;			/* of its owner, or NULL */
	const struct in6_addr *via;	/* or NULL */
	const struct ipoib_peer *peer;	/* NULL: the address is on this host */
	unsigned long seen;
	bool is_static;
	bool strict;
	bool claimed;
};

struct ipoib_binding_view ipoib_binding_view(struct ipoib_segment *seg,
					     const struct ipoib_binding *binding);

/* ---- Transmit ---- */

int ipoib_snoop(struct ipoib_segment *seg, struct sk_buff *skb, struct ipoib_packet *pkt);
void ipoib_gateway_xmit(struct ipoib_segment *seg, struct sk_buff *skb,
			const struct ipoib_packet *pkt, struct ipoib_station *station);
void ipoib_gateway_note_router(struct ipoib_peer *peer);

/* ---- Receive ---- */

/* ARP, ND or DHCP from the fabric. It points into the linear message. */
struct ipoib_control {
	const struct ipoib_packet *pkt;
	const u8 *data;
	const struct ipoib_ext_trailer *trailer;	/* or NULL */
	u8 flags;			/* the trailer's, or 0 */
	const struct ipoib_hwaddr *hw;	/* the address that it gives for its sender, or NULL */
	struct ipoib_addr addr;		/* the same */
	struct ipoib_claim claim;	/* all zeros for DHCP */
};

bool ipoib_restore_dest(struct ipoib_segment *seg, const struct ipoib_peer *from,
			const struct ipoib_packet *pkt, bool multicast, u8 *dest);
int ipoib_control_parse(struct ipoib_control *ctl, const struct ipoib_segment *seg,
			const struct sk_buff *skb, const struct ipoib_packet *pkt);
struct sk_buff *ipoib_control_from_wire(const struct ipoib_control *ctl, struct ipoib_peer *peer,
					struct sk_buff *skb);
void ipoib_snoop_remote(struct ipoib_peer *peer, struct ipoib_station *source,
			const struct ethhdr *eth, const struct ipoib_packet *pkt,
			unsigned long when);
void ipoib_migrate_departed(struct ipoib_peer *peer, const u8 *mac);
void ipoib_migrate_handed_over(struct ipoib_segment *seg, const struct ipoib_ext_move *move,
			       unsigned int nr_ips);

/* ---- The agent ---- */

/* A listener is forgotten after it has missed two queries. */
#define IPOIB_QUERY_INTERVAL	(125 * HZ)
#define IPOIB_LISTEN_TIME	(2 * IPOIB_QUERY_INTERVAL + 10 * HZ)

bool ipoib_agent_may_speak(struct ipoib_segment *seg);
void ipoib_agent_solicit(struct ipoib_segment *seg, struct ipoib_peer *peer,
			 const struct in6_addr *sender, const struct in6_addr *target, u8 flags);

/* These send nothing if the same has just been asked, so a caller may repeat them freely. */
void ipoib_agent_ask_guests(struct ipoib_segment *seg, const struct in6_addr *ip);
void ipoib_agent_ask_fabric(struct ipoib_segment *seg, const struct in6_addr *ip);
void ipoib_agent_ask_abilities(struct ipoib_peer *peer, const struct in6_addr *sender,
			       const struct in6_addr *target);

#endif
