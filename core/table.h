/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _IPOIB_TABLE_H
#define _IPOIB_TABLE_H

#include <linux/rhashtable.h>
#include <linux/xarray.h>

/*
 * Objects found by key under RCU, and walked in an order that additions and
 * removals do not disturb, so that a walk can pause. Changes are made under the
 * link's lock.
 */
struct ipoib_table {
	struct rhashtable hash;
	struct xarray all;
	unsigned int count;
};

/* The first member of each object. */
struct ipoib_entry {
	struct rhash_head hash;
	struct rcu_head rcu;
	u32 id;
	bool gone;			/* out of the table, and freed after a grace period */
};

#define IPOIB_TABLE_PARAMS(type, key, len, ...) {		\
	.head_offset = offsetof(struct ipoib_entry, hash),	\
	.key_offset = offsetof(type, key),			\
	.key_len = (len),					\
	.automatic_shrinking = true,				\
	__VA_ARGS__						\
}

int ipoib_table_init(struct ipoib_table *table, const struct rhashtable_params *params);
void ipoib_table_fini(struct ipoib_table *table);
int ipoib_table_add(struct ipoib_table *table, struct ipoib_entry *entry);
void ipoib_table_del(struct ipoib_table *table, struct ipoib_entry *entry);
void *ipoib_table_next(struct ipoib_table *table, unsigned long *cursor);

/* Notes a use, without dirtying a shared cache line for every packet. */
static inline void ipoib_touch(unsigned long *stamp)
{
	unsigned long now = jiffies;

	if (READ_ONCE(*stamp) != now)
		WRITE_ONCE(*stamp, now);
}

static inline bool ipoib_older(const unsigned long *stamp, unsigned long age)
{
	return time_is_before_jiffies(READ_ONCE(*stamp) + age);
}

/* When to try again what has failed. All zeros: now. */
struct ipoib_backoff {
	unsigned long since;
	unsigned int delay;
};

static inline void ipoib_backoff_fail(struct ipoib_backoff *b, unsigned int min, unsigned int max)
{
	WRITE_ONCE(b->since, jiffies);
	WRITE_ONCE(b->delay, clamp(READ_ONCE(b->delay) * 2, min, max));
}

static inline void ipoib_backoff_reset(struct ipoib_backoff *b)
{
	WRITE_ONCE(b->delay, 0);
}

static inline bool ipoib_backoff_over(const struct ipoib_backoff *b)
{
	return jiffies - READ_ONCE(b->since) >= READ_ONCE(b->delay);
}

#endif
