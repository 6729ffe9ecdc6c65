// SPDX-License-Identifier: GPL-2.0
/* The container behind every table: look-up by key, walks, and the choice of a victim. */
#include <linux/random.h>
#include <linux/slab.h>

#include "core/table.h"
#include "ipoib_work.h"

#define MAX_LIMIT	BIT(20)
#define BATCH		4096	/* objects that one step of a walk or of a sweep looks at */
#define FEW_DRAWS	16
#define MANY_DRAWS	128

static int limit_set(const char *text, const struct kernel_param *param)
{
	return param_set_uint_minmax(text, param, 1, MAX_LIMIT);
}

const struct kernel_param_ops param_ops_ipoib_limit = { .set = limit_set, .get = param_get_uint };

/* Allocates a structure of @size bytes that starts with a table. Without @params it has no key. */
void *ipoib_table_create(size_t size, const struct rhashtable_params *params)
{
	struct ipoib_table *table = kzalloc(size, GFP_KERNEL);

	if (!table || (params && rhashtable_init(&table->hash, params))) {
		kfree(table);
		return NULL;
	}
	table->keyed = params;
	xa_init_flags(&table->all, XA_FLAGS_ALLOC);
	return table;
}

void ipoib_table_destroy(struct ipoib_table *table)
{
	WARN_ON(table->count);
	if (table->keyed)
		rhashtable_destroy(&table->hash);
	xa_destroy(&table->all);
	kfree(table);
}

static int insert(struct ipoib_table *table, struct ipoib_entry *entry)
{
	int err;

	err = xa_alloc(&table->all, &entry->id, NULL, xa_limit_31b, GFP_ATOMIC | __GFP_NOWARN);
	if (err)
		return err;

	if (table->keyed)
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

/* Packet paths change some tables, so all are changed with bottom halves off. */
int ipoib_table_add(struct ipoib_table *table, struct ipoib_entry *entry)
{
	int err;

	local_bh_disable();
	err = insert(table, entry);
	local_bh_enable();
	return err;
}

/* Readers may have the object until a grace period has passed. */
void ipoib_table_unlink(struct ipoib_table *table, struct ipoib_entry *entry)
{
	local_bh_disable();
	WRITE_ONCE(entry->gone, true);
	if (table->keyed)
		rhashtable_remove_fast(&table->hash, &entry->hash, table->hash.p);
	xa_erase(&table->all, entry->id);
	WRITE_ONCE(table->count, table->count - 1);
	local_bh_enable();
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

static void *visit_next(struct ipoib_table *table, unsigned long *cursor, ipoib_visit_fn *visit,
			void *context)
{
	void *object = ipoib_table_next(table, cursor);

	if (object)
		visit(object, context);
	return object;
}

/*
 * Calls @visit for every object, and it may remove its object. With a @cursor the walk covers
 * only the next batch, and the next call goes on from there. The caller must be able to sleep.
 *
 * The table says what keeps an object alive during its visit. If only the worker removes
 * objects, the caller must be the worker, and a visit may sleep. In any other table a visit
 * runs under RCU with bottom halves off, and holds @lock if there is one.
 */
void ipoib_table_walk(struct ipoib_table *table, unsigned long *cursor, spinlock_t *lock,
		      ipoib_visit_fn *visit, void *context)
{
	unsigned int left = cursor ? BATCH : UINT_MAX;
	unsigned long start = 0;
	void *object;

	cursor = cursor ?: &start;
	do {
		if (table->worker_removes) {
			object = visit_next(table, cursor, visit, context);
		} else if (lock) {
			ipoib_datapath_enter();
			spin_lock(lock);
			object = visit_next(table, cursor, visit, context);
			spin_unlock(lock);
			ipoib_datapath_exit();
		} else {
			ipoib_datapath_enter();
			object = visit_next(table, cursor, visit, context);
			ipoib_datapath_exit();
		}
		cond_resched();
	} while (object && --left);
}

/* A random object, or NULL. Numbers are reused from the lowest, so gaps bias it little. */
static void *draw(struct ipoib_table *table)
{
	unsigned long from = reciprocal_scale(get_random_u32(), table->span), id = from;
	void *object = xa_find(&table->all, &id, ULONG_MAX, XA_PRESENT);

	/* The table has shrunk. */
	if (!object)
		table->span = from;
	return object;
}

struct search {
	ipoib_score_fn *score;
	void *context;
	void *victim;
	u64 worst;
};

static void consider(struct search *search, void *object)
{
	u64 score = object ? search->score(object, search->context) : 0;

	if (score > search->worst) {
		search->victim = object;
		search->worst = score;
	}
}

/*
 * The object to evict: the one with the highest score, in a large table of a few that are
 * drawn at random. The caller serializes this with changes to the table.
 *
 * The draws can miss the only objects that may go. A sweep in order then takes the first
 * that it meets. It covers one batch and goes on at the next call, so in a table larger
 * than that, NULL does not prove that every object must stay.
 */
void *ipoib_table_victim(struct ipoib_table *table, ipoib_score_fn *score, void *context)
{
	struct search search = { score, context };
	unsigned long id;
	unsigned int n;
	void *object;

	if (table->count <= MANY_DRAWS) {
		xa_for_each(&table->all, id, object)
			consider(&search, object);
		return search.victim;
	}

	for (n = 0; n < (search.worst & IPOIB_SCORE_USELESS ? FEW_DRAWS : MANY_DRAWS); n++)
		consider(&search, draw(table));

	/* Passing the end of the table takes one more step. */
	for (n = min_t(unsigned int, table->count, BATCH) + 1; n && !search.victim; n--)
		consider(&search, ipoib_table_next(table, &table->sweep));
	return search.victim;
}
