/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _IPOIB_TABLE_H
#define _IPOIB_TABLE_H

#include <linux/jiffies.h>
#include <linux/moduleparam.h>
#include <linux/rhashtable.h>
#include <linux/xarray.h>

/*
 * Objects found by key under RCU, and walked in an order that additions and
 * removals do not disturb, so that a walk can pause. The owner serializes changes.
 */
struct ipoib_table {
	struct rhashtable hash;
	struct xarray all;
	unsigned int count;
	u32 span;			/* every number is below it */
	unsigned long sweep;		/* where the search for a rare victim goes on */
	bool keyed;
	bool worker_removes;		/* and nobody else does, so a visit may sleep */
};

/* An object has one for each table that it is in. Walks and searches give its address. */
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

/* The type of a module parameter that bounds a table of each link. It may change at any time. */
#define param_check_ipoib_limit param_check_uint
extern const struct kernel_param_ops param_ops_ipoib_limit;

typedef void ipoib_visit_fn(void *object, void *context);

/* Returns ipoib_score(), or 0 for an object that must stay. */
typedef u64 ipoib_score_fn(const void *object, void *context);

/* A group or a connection that was used so lately is not taken from its user. */
#define IPOIB_IN_USE_TIME	(2 * HZ)

#define IPOIB_SCORE_USELESS	BIT(0)

/*
 * The object with the highest @rank is evicted, and among equals the one that was @used
 * longest ago. @useless says that a longer search for a worse object would not pay.
 */
static inline u64 ipoib_score(u32 rank, unsigned long used, bool useless)
{
	u64 idle = clamp_t(long, jiffies - used, 0, S32_MAX - 1) + 1;

	return (u64)rank << 32 | idle << 1 | (useless ? IPOIB_SCORE_USELESS : 0);
}

void *ipoib_table_create(size_t size, const struct rhashtable_params *params);
void ipoib_table_destroy(struct ipoib_table *table);
int ipoib_table_add(struct ipoib_table *table, struct ipoib_entry *entry);
void ipoib_table_unlink(struct ipoib_table *table, struct ipoib_entry *entry);
void ipoib_table_del(struct ipoib_table *table, struct ipoib_entry *entry);
void *ipoib_table_next(struct ipoib_table *table, unsigned long *cursor);
void ipoib_table_walk(struct ipoib_table *table, unsigned long *cursor, spinlock_t *lock,
		      ipoib_visit_fn *visit, void *context);
void *ipoib_table_victim(struct ipoib_table *table, ipoib_score_fn *score, void *context);

#endif
