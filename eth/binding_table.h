/* SPDX-License-Identifier: GPL-2.0 */
/* Private to ipoib_mac_fixup.c, which keeps the table, and eth/learn.c, which fills it. */
#ifndef _IPOIB_BINDING_TABLE_H
#define _IPOIB_BINDING_TABLE_H

#include "ipoib_mac_fixup.h"

struct ipoib_bindings {
	struct ipoib_table table;
	unsigned int nr_static;
	unsigned int nr_prefixes[IPOIB_HOST_PREFIX];
	DECLARE_BITMAP(lengths, IPOIB_HOST_PREFIX);	/* that are in use */
	struct ipoib_station *greediest;
	unsigned long age_cursor;
	unsigned long evict_cursor;
};

/* Under the segment's lock. */
struct ipoib_station *ipoib_owner_of(struct ipoib_segment *seg,
				     const struct ipoib_binding *binding);
struct ipoib_binding *ipoib_binding_create(struct ipoib_segment *seg,
					   const struct ipoib_prefix *key);
void ipoib_binding_remove(struct ipoib_segment *seg, struct ipoib_binding *binding);
void ipoib_binding_adopt(struct ipoib_segment *seg, struct ipoib_binding *binding,
			 struct ipoib_station *owner);
void ipoib_binding_disown(struct ipoib_segment *seg, struct ipoib_binding *binding);
void ipoib_binding_notify(struct ipoib_segment *seg, struct ipoib_binding *binding,
			  enum ipoib_event event);
void ipoib_bindings_note_greed(struct ipoib_bindings *bindings, struct ipoib_station *owner);

#endif
