/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The gateway's state, and the calls between its files. Only this folder and ipoib_mac_fixup.c
 * include it. Callers are under RCU with bottom halves off, unless a comment says otherwise.
 */
#ifndef _IPOIB_GATEWAY_PRIVATE_H
#define _IPOIB_GATEWAY_PRIVATE_H

#include "core/wait.h"
#include "eth/gateway/binding.h"
#include "eth/gateway/gateway.h"
#include "eth/gateway/probe.h"

#define IPOIB_NR_PEER_SOURCES	16
#define IPOIB_NR_ASKED		64

struct ipoib_bindings {
	struct ipoib_table table;
	unsigned int nr_static;
	unsigned int nr_strict;
	unsigned int nr_prefixes[IPOIB_HOST_PREFIX];
	DECLARE_BITMAP(lengths, IPOIB_HOST_PREFIX);	/* that are in use */
	unsigned long age_cursor;
	unsigned long backlog_cursor;
};

/* An address without a binding, for which a standard peer has asked. */
struct ipoib_asked {
	struct in6_addr ip;
	unsigned long when;
};

struct ipoib_gateway {
	struct ipoib_segment *seg;
	struct ipoib_bindings *bindings;
	struct ipoib_probes *probes;
	struct ipoib_dhcp_table *dhcp;
	unsigned long migrated;		/* when a guest last moved here, or 0 */
	struct ipoib_waitq unresolved;	/* frames for addresses that we are asking for */

	/* These change under the segment's lock, as the bindings and the DHCP table do. */
	struct list_head routers;	/* peers, the latest to be used first */
	__be32 local_source;		/* the address that was last claimed on this host */
	__be32 peer_sources[IPOIB_NR_PEER_SOURCES];	/* the same for standard peers, by subnet */
	struct ipoib_asked asked[IPOIB_NR_ASKED];	/* by a hash of the address */

	/* Limits on what packets can make us send, beside those of the probes. */
	struct ratelimit_state notice_limit;	/* bulk notices, and probes after a handover */
	struct ratelimit_state arrival_limit;	/* move notices, and probes after a lease */
	struct ratelimit_state backlog_limit;	/* the move notices that were put off */

	/* The worker's. */
	struct ipoib_work querier;
	unsigned long query_interval;
	unsigned int discovery_time;	/* seconds for which we have looked for standard nodes */
};

/* ---- ipoib_mac_fixup.c ---- */

/* These may sleep. */
struct ipoib_bindings *ipoib_bindings_create(void);
void ipoib_bindings_destroy(struct ipoib_bindings *bindings);

/* These are under the segment's lock. */
struct ipoib_station *ipoib_owner_of(struct ipoib_segment *seg,
				     const struct ipoib_binding *binding);
unsigned int ipoib_bindings_learnt(const struct ipoib_segment *seg);
void ipoib_binding_remove(struct ipoib_segment *seg, struct ipoib_binding *binding);
struct ipoib_binding *ipoib_binding_create(struct ipoib_segment *seg,
					   const struct ipoib_prefix *key);
void ipoib_binding_adopt(struct ipoib_segment *seg, struct ipoib_binding *binding,
			 struct ipoib_station *owner);
void ipoib_binding_notify(struct ipoib_segment *seg, struct ipoib_binding *binding,
			  enum ipoib_event event);

struct ipoib_binding *ipoib_prefix_find(struct ipoib_segment *seg, const struct in6_addr *ip,
					unsigned int below);
struct ipoib_binding *ipoib_strict_find(struct ipoib_segment *seg, const struct in6_addr *ip);

/* The driver repeats a claim only for this long. */
static inline bool ipoib_binding_just_claimed(const struct ipoib_binding *binding)
{
	return binding && READ_ONCE(binding->state) != IPOIB_BINDING_VERIFYING &&
	       ipoib_recent(&binding->claimed, 2 * HZ);
}

/* ---- policy.c ---- */

struct ipoib_station *ipoib_binding_claimant(struct ipoib_segment *seg, const struct in6_addr *ip);
bool ipoib_may_claim(struct ipoib_segment *seg, u16 vlan, const struct in6_addr *ip, const u8 *mac);
const struct in6_addr *ipoib_claim_refused(struct ipoib_segment *seg, u16 vlan,
					   const struct ipoib_packet *pkt,
					   const struct ipoib_claim *claim, const u8 *mac,
					   const u8 *source);
bool ipoib_may_send_from(struct ipoib_segment *seg, u16 vlan, const u8 *mac);
bool ipoib_may_pass_unread(struct ipoib_segment *seg, u16 vlan);
void ipoib_onlink_note(struct ipoib_segment *seg, const struct in6_addr *ip);
bool ipoib_onlink_was_noted(struct ipoib_segment *seg, const struct in6_addr *ip);
bool ipoib_onlink_in_doubt(struct ipoib_segment *seg, const struct ipoib_binding *binding,
			   const struct in6_addr *source);
bool ipoib_onlink_needs_proxy(struct ipoib_segment *seg, const struct sk_buff *skb,
			      const struct ipoib_packet *pkt, struct in6_addr *target);

/* ---- verify.c ---- */

/* What one try of a binding's probe sends. */
enum ipoib_binding_action {
	IPOIB_ACTION_NONE,
	IPOIB_ACTION_ASK,
	IPOIB_ACTION_ASK_AGAIN,
	IPOIB_ACTION_ANNOUNCE,
};

/* These two are under the segment's lock. */
void ipoib_binding_verify(struct ipoib_segment *seg, struct ipoib_binding *binding, bool urgent);
void ipoib_binding_announce(struct ipoib_segment *seg, struct ipoib_binding *binding);

void ipoib_binding_hold_group(struct ipoib_segment *seg, const struct in6_addr *ip);
void ipoib_bindings_confirm(struct ipoib_segment *seg, struct ipoib_station *owner);
enum ipoib_binding_action ipoib_binding_try(struct ipoib_segment *seg,
					    struct ipoib_binding *binding,
					    const struct ipoib_probe *probe);
int ipoib_bindings_feed(struct ipoib_segment *seg);

/* These may sleep. */
void ipoib_bindings_ask_again(struct ipoib_segment *seg);
void ipoib_bindings_age(struct ipoib_segment *seg);

/* ---- learn.c ---- */

bool ipoib_binding_claim(struct ipoib_segment *seg, const struct in6_addr *ip,
			 struct ipoib_station *claimant, enum ipoib_role role, unsigned long when);
void ipoib_binding_inherit(struct ipoib_segment *seg, const struct ipoib_binding *model,
			   struct ipoib_station *owner);

/* ---- to_wire.c ---- */

/* For ARP, ND and DHCP, in a linear frame. With no @peer, ARP is to be broadcast. */
struct sk_buff *ipoib_control_to_wire(struct ipoib_segment *seg, struct sk_buff *skb,
				      const struct ipoib_packet *pkt,
				      const struct ipoib_peer *peer);
void ipoib_control_send(struct ipoib_segment *seg, struct sk_buff *skb,
			const struct ipoib_packet *pkt, struct ipoib_peer *peer);

/* ---- agent.c ---- */

void ipoib_agent_query(struct ipoib_segment *seg, const u8 *mac, const struct in6_addr *group);
void ipoib_agent_send(struct ipoib_segment *seg, struct ipoib_peer *peer, const void *frame,
		      unsigned int len, u8 flags);

/* The worker's. */
void ipoib_querier_work(struct ipoib_work *work);
void ipoib_agent_discover(struct ipoib_segment *seg);

/* ---- ask.c ---- */

void ipoib_agent_refresh_cache(struct ipoib_segment *seg, const u8 *mac,
			       const struct in6_addr *sender, const struct in6_addr *ip);
void ipoib_agent_proxy_request(struct ipoib_segment *seg, const u8 *mac, const struct in6_addr *ip);
struct ipoib_binding *ipoib_agent_peer_source(struct ipoib_segment *seg,
					      const struct in6_addr *target);
bool ipoib_agent_act(struct ipoib_segment *seg, const struct ipoib_probe *probe);

/* ---- migrate.c ---- */

void ipoib_migrate_arrived(struct ipoib_segment *seg, struct ipoib_station *station, bool flooded);
void ipoib_migrate_defer_notice(struct ipoib_segment *seg, struct ipoib_station *station);
void ipoib_migrate_heard_again(struct ipoib_segment *seg, struct ipoib_station *station);
void ipoib_migrate_watch(struct ipoib_segment *seg, struct ipoib_station *station,
			 const struct ethhdr *eth, const struct ipoib_packet *pkt);
void ipoib_migrate_sent_from(struct ipoib_segment *seg, struct ipoib_station *migrant,
			     const struct ipoib_packet *pkt);
bool ipoib_migrate_is_stale(struct ipoib_segment *seg, const struct ethhdr *eth,
			    const struct ipoib_packet *pkt, const struct ipoib_peer *peer);
int ipoib_migrate_feed(struct ipoib_segment *seg);

/* ---- transmit.c ---- */

void ipoib_unresolved_resume(struct ipoib_waitq *queue, struct sk_buff *skb);

#endif
