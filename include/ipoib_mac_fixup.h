/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _IPOIB_MAC_FIXUP_H
#define _IPOIB_MAC_FIXUP_H

#include "wire/addr.h"
#include "eth/station.h"
#include "uapi/ipoib_eth.h"

#define IPOIB_DEFAULT_BINDINGS	65536
#define IPOIB_MAX_BINDINGS	1048576
#define IPOIB_HOST_PREFIX	128
#define IPOIB_V4_PREFIX		96	/* added to the length of an IPv4 prefix */

struct ipoib_prefix {
	struct in6_addr ip;
	u32 len;
};

/* Whose an address or a prefix is. */
struct ipoib_binding {
	struct ipoib_entry entry;
	struct ipoib_prefix key;
	struct ipoib_station __rcu *owner;	/* NULL with @via, or while only reserved */
	struct ipoib_via __rcu *via;
	struct list_head node;		/* in its owner's list, if it was learnt */
	unsigned long seen;
	unsigned long moved;		/* when it last changed hands, or 0 */
	u8 former[ETH_ALEN] __aligned(2);	/* and from whose */
	bool is_static;
	bool reserved;			/* about to become static */
	bool unannounced;		/* tell the fabric once the owner has answered */
	bool ask;			/* for the agent: ask the owner */
	bool announce;			/* for the agent: tell the fabric */
	u8 asked;			/* times since it was last seen */
	u8 reminded;			/* times while unannounced */
	u8 role;
};

struct ipoib_via {
	struct in6_addr ip;
	struct rcu_head rcu;
};

struct ipoib_bindings {
	struct ipoib_table table;
	unsigned int nr_static;
	unsigned int nr_prefixes[IPOIB_HOST_PREFIX];
	DECLARE_BITMAP(lengths, IPOIB_HOST_PREFIX);	/* that are in use */
	struct ipoib_station *greediest;
	unsigned long migrated;		/* when a guest last arrived, or 0 */
	unsigned long age_cursor;
	unsigned long evict_cursor;
};

int ipoib_bindings_init(struct ipoib_link *link);
void ipoib_bindings_fini(struct ipoib_link *link);

/* Under RCU, with bottom halves off. */
struct ipoib_binding *ipoib_binding_find_prefix(struct ipoib_link *link,
						const struct ipoib_prefix *key);
struct ipoib_binding *ipoib_binding_find(struct ipoib_link *link, const struct in6_addr *ip);
struct ipoib_station *ipoib_binding_owner(struct ipoib_link *link, const struct in6_addr *ip);
struct ipoib_station *ipoib_binding_guest(struct ipoib_link *link, const struct in6_addr *ip);
bool ipoib_binding_allows(struct ipoib_link *link, const struct in6_addr *ip, const u8 *mac);

/* Under the link's lock. */
struct ipoib_station *ipoib_owner_of(struct ipoib_link *link, const struct ipoib_binding *binding);
struct ipoib_binding *ipoib_binding_create(struct ipoib_link *link, const struct ipoib_prefix *key);
void ipoib_binding_remove(struct ipoib_link *link, struct ipoib_binding *binding);
void ipoib_binding_adopt(struct ipoib_link *link, struct ipoib_binding *binding,
			 struct ipoib_station *owner);
void ipoib_binding_disown(struct ipoib_link *link, struct ipoib_binding *binding);
void ipoib_binding_set_via(struct ipoib_link *link, struct ipoib_binding *binding,
			   struct ipoib_via *via);
void ipoib_binding_notify(struct ipoib_link *link, struct ipoib_binding *binding,
			  enum ipoib_event event);
void ipoib_bindings_note_greed(struct ipoib_bindings *bindings, struct ipoib_station *owner);
void ipoib_bindings_forget(struct ipoib_link *link, struct ipoib_station *owner);

/* These may sleep. */
void ipoib_bindings_flush(struct ipoib_link *link, bool statics);
int ipoib_binding_delete(struct ipoib_link *link, const struct ipoib_prefix *key);

#endif
