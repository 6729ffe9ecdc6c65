// SPDX-License-Identifier: GPL-2.0
/* The container behind the tables that are searched by key. */
#include <linux/random.h>
#include <linux/slab.h>

#include "core/table.h"

#define MAX_LIMIT	BIT(20)

static int limit_set(const char *text, const struct kernel_param *param)
{
	return param_set_uint_minmax(text, param, 1, MAX_LIMIT);
}

const struct kernel_param_ops param_ops_ipoib_limit = { .set = limit_set, .get = param_get_uint };

/* Allocates a structure of @size bytes that starts with a table. */
void *ipoib_table_create(size_t size, const struct rhashtable_params *params)
{
	struct ipoib_table *table = kzalloc(size, GFP_KERNEL);

	if (!table || rhashtable_init(&table->hash, params)) {
		kfree(table);
		return NULL;
	}
	xa_init_flags(&table->all, XA_FLAGS_ALLOC);
	return table;
}

void ipoib_table_destroy(struct ipoib_table *table)
{
	WARN_ON(table->count);
	rhashtable_destroy(&table->hash);
	xa_destroy(&table->all);
	kfree(table);
}

int ipoib_table_add(struct ipoib_table *table, struct ipoib_entry *entry)
{
	int err;

	err = xa_alloc(&table->all, &entry->id, NULL, xa_limit_31b, GFP_ATOMIC | __GFP_NOWARN);
	if (err)
		return err;

	err = rhashtable_insert_fast(&table->hash, &entry->hash, table->hash.p);
	if (err) {
		xa_erase(&table->all, entry->id);
		return err;
	}
	xa_store(&table->all, entry->id, entry, GFP_ATOMIC);
	table->span = max(table->count ? table->span : 0, entry->id + 1);
	WRITE_ONCE(table->count, table->count + 1);
	return 0;
}

/* Readers may have the object until a grace period has passed. */
void ipoib_table_unlink(struct ipoib_table *table, struct ipoib_entry *entry)
{
	WRITE_ONCE(entry->gone, true);
	rhashtable_remove_fast(&table->hash, &entry->hash, table->hash.p);
	xa_erase(&table->all, entry->id);
	WRITE_ONCE(table->count, table->count - 1);
}

void ipoib_table_del(struct ipoib_table *table, struct ipoib_entry *entry)
{
	ipoib_table_unlink(table, entry);
	kfree_rcu(entry, rcu);
}

/* The next object of a walk that can resume; NULL at the end, and then it starts again. */
void *ipoib_table_next(struct ipoib_table *table, unsigned long *cursor)
{
	void *object = xa_find(&table->all, cursor, ULONG_MAX, XA_PRESENT);

	*cursor = object ? *cursor + 1 : 0;
	return object;
}

/* A random object, or NULL. Numbers are reused from the lowest, so gaps bias it little. */
void *ipoib_table_draw(struct ipoib_table *table)
{
	unsigned long from = reciprocal_scale(get_random_u32(), table->span), id = from;
	void *object = xa_find(&table->all, &id, ULONG_MAX, XA_PRESENT);

	/* The table has shrunk. */
	if (!object)
		table->span = from;
	return object;
}
