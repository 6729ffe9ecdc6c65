// SPDX-License-Identifier: GPL-2.0
/*
 * Everything that the gateway asks by ARP or neighbour discovery is a record in this table, and
 * one work item makes the tries as they fall due. A record ends when its action says so, when
 * its tries are used up, or when a claim answers it. What a try sends is decided in ask.c.
 *
 * Each record is charged to the share of the guest that caused it, so that a guest which
 * causes thousands delays or loses only its own. The probes of bindings are never lost: what
 * the share has no room for stays in a backlog, which gets the spare part of each batch.
 */
#include <linux/jhash.h>
#include <linux/random.h>

#include "core/mcast.h"
#include "eth/gateway/probe.h"
#include "eth/share.h"

#define RETRY_TIME	(HZ / 10)	/* until try 1; each later try doubles the total */
#define NR_TRIES	11		/* the last is after 51 s, which outlasts spanning tree */

/* This pace overflows neither our send ring nor the peers' receive rings. */
#define BATCH		128
#define BATCH_TIME	(HZ / 100)

/* Beyond MAX_PROBES, a share gets a record only while it has fewer than SHARE_PROBES. */
#define MAX_PROBES	65536
#define NR_SHARES	(IPOIB_GROUP_HOLDERS + 1)
#define SHARE_PROBES	64

/* Each second, for each reason. The reserve is for shares that have caused few in that second. */
#define RATE		256
#define RATE_RESERVE	64
#define SHARE_RATE	16

#define NR_BUCKETS	512

enum probe_kind {
	PROBE_OF_BINDING,	/* begins with try 0, and starting it again restarts it */
	PROBE_OF_GUEST,		/* each guest has its own record for an address */
	PROBE_OF_ADDRESS,
};

static const struct probe_rule {
	enum probe_kind kind;
	u8 last_try;
	bool ends_on_claim;
	unsigned int gap;	/* between two starts for one address; with it, RATE applies too */
} rules[IPOIB_NR_PROBE_REASONS] = {
	[IPOIB_PROBE_VERIFY]		= { PROBE_OF_BINDING, NR_TRIES - 1 },
	[IPOIB_PROBE_AGEING]		= { PROBE_OF_BINDING },
	[IPOIB_PROBE_SEARCH]		= { PROBE_OF_ADDRESS, 2, true, .gap = 2 * HZ },
	[IPOIB_PROBE_HINT]		= { PROBE_OF_GUEST, 8, true },
	[IPOIB_PROBE_TAKEOVER]		= { PROBE_OF_GUEST, 4, true },
	[IPOIB_PROBE_RELAY]		= { PROBE_OF_GUEST, 5 },
	[IPOIB_PROBE_UNRESOLVED]	= { PROBE_OF_ADDRESS, 1 },
	[IPOIB_PROBE_FABRIC]		= { PROBE_OF_ADDRESS, .gap = HZ / 2 },
	[IPOIB_PROBE_ABILITIES]		= { PROBE_OF_ADDRESS, .gap = 5 * HZ },
	[IPOIB_PROBE_MIGRANT]		= { PROBE_OF_ADDRESS, .gap = HZ },
	[IPOIB_PROBE_STALE_CACHE]	= { PROBE_OF_ADDRESS, .gap = RETRY_TIME },
	[IPOIB_PROBE_PROXY]		= { PROBE_OF_ADDRESS, .gap = RETRY_TIME },
	[IPOIB_PROBE_SOURCE]		= { PROBE_OF_ADDRESS, .gap = HZ / 2 },
};

/* The try of a record that has no more to make, and only waits for its gap to pass. */
#define FINISHED	NR_TRIES

struct ipoib_probes {
	struct ipoib_segment *seg;
	const struct ipoib_probe_ops *ops;
	struct ipoib_work work;
	u32 seed;

	spinlock_t lock;		/* for all below; readers of the buckets may use RCU */
	struct hlist_head buckets[NR_BUCKETS];
	unsigned int count;
	unsigned int share_count[NR_SHARES];
	bool backlog;			/* it may have items */

	/*
	 * There is a queue for each try, and then one for the finished records of each reason.
	 * All records in a queue wait equally long, so each queue is sorted by its due times.
	 */
	struct list_head queues[FINISHED + IPOIB_NR_PROBE_REASONS];

	unsigned long batch_start;
	unsigned int batch_left;

	unsigned long second_start;
	u16 reason_rate[IPOIB_NR_PROBE_REASONS];
	u16 share_rate[NR_SHARES];
};

static struct hlist_head *bucket_of(struct ipoib_probes *probes, const struct in6_addr *ip)
{
	u32 hash = jhash2((__force const u32 *)ip->s6_addr32, 4, probes->seed);

	return &probes->buckets[hash % NR_BUCKETS];
}

static struct ipoib_probe *find_probe(struct ipoib_probes *probes, enum ipoib_probe_reason reason,
				      const struct in6_addr *ip, const u8 *guest)
{
	struct ipoib_probe *probe;

	hlist_for_each_entry_rcu(probe, bucket_of(probes, ip), hash)
		if (probe->reason == reason && ipv6_addr_equal(&probe->ip, ip) &&
		    (rules[reason].kind != PROBE_OF_GUEST || ether_addr_equal(probe->mac, guest)))
			return probe;
	return NULL;
}

static bool second_is_over(const struct ipoib_probes *probes)
{
	return jiffies - READ_ONCE(probes->second_start) >= HZ;
}

static bool is_too_fast(const struct ipoib_probes *probes, enum ipoib_probe_reason reason,
			u16 share)
{
	unsigned int rate = RATE;

	if (READ_ONCE(probes->share_rate[share]) < SHARE_RATE)
		rate += RATE_RESERVE;
	return !second_is_over(probes) && READ_ONCE(probes->reason_rate[reason]) >= rate;
}

static void count_rate(struct ipoib_probes *probes, enum ipoib_probe_reason reason, u16 share)
{
	if (second_is_over(probes)) {
		memset(probes->reason_rate, 0, sizeof(probes->reason_rate));
		memset(probes->share_rate, 0, sizeof(probes->share_rate));
		WRITE_ONCE(probes->second_start, jiffies);
	}
	WRITE_ONCE(probes->reason_rate[reason], probes->reason_rate[reason] + 1);
	WRITE_ONCE(probes->share_rate[share], probes->share_rate[share] + 1);
}

static bool is_too_soon(const struct ipoib_probe *probe)
{
	return probe && jiffies - READ_ONCE(probe->started) < rules[probe->reason].gap;
}

/* Returns whether @probe is the first of its queue, which the work's timer does not yet cover. */
static bool enqueue(struct ipoib_probes *probes, struct ipoib_probe *probe, unsigned int try)
{
	struct list_head *queue = &probes->queues[try];

	probe->try = try;
	probe->due = jiffies;
	if (try == FINISHED) {
		queue += probe->reason;
		probe->due += rules[probe->reason].gap;
	} else if (try) {
		probe->due += RETRY_TIME << (try > 1 ? try - 2 : 0);
	}
	list_move_tail(&probe->node, queue);
	return list_is_singular(queue);
}

static struct ipoib_probe *probe_create(struct ipoib_probes *probes, enum ipoib_probe_reason reason,
					const struct in6_addr *ip, const u8 *guest, u16 share)
{
	struct ipoib_probe *probe = kzalloc(sizeof(*probe), GFP_ATOMIC | __GFP_NOWARN);

	if (!probe)
		return NULL;
	probe->ip = *ip;
	if (rules[reason].kind == PROBE_OF_GUEST)
		ether_addr_copy(probe->mac, guest);
	probe->reason = reason;
	probe->share = share;
	probe->started = jiffies;
	INIT_LIST_HEAD(&probe->node);
	hlist_add_head_rcu(&probe->hash, bucket_of(probes, ip));
	probes->count++;
	probes->share_count[share]++;
	return probe;
}

/* Only the worker does this, so a record outlives its action. */
static void probe_destroy(struct ipoib_probes *probes, struct ipoib_probe *probe)
{
	hlist_del_rcu(&probe->hash);
	list_del(&probe->node);
	probes->count--;
	probes->share_count[probe->share]--;
	kfree_rcu(probe, rcu);
}

static bool start_locked(struct ipoib_probes *probes, enum ipoib_probe_reason reason,
			 const struct in6_addr *ip, const u8 *guest, u16 share, bool from_backlog)
{
	struct ipoib_probe *probe = find_probe(probes, reason, ip, guest);
	const struct probe_rule *rule = &rules[reason];
	bool of_binding = rule->kind == PROBE_OF_BINDING;
	unsigned int try = rule->last_try ? 1 : FINISHED;

	if (rule->gap && (is_too_soon(probe) || is_too_fast(probes, reason, share)))
		return false;
	/* It is under way, and keeps its schedule. */
	if (probe && !of_binding && !list_empty(&probe->node) && probe->try != FINISHED)
		return false;

	if (probes->share_count[share] >= SHARE_PROBES &&
	    ((of_binding && !from_backlog) || (!probe && probes->count >= MAX_PROBES)))
		return false;
	probe = probe ?: probe_create(probes, reason, ip, guest, share);
	if (!probe)
		return false;

	if (rule->gap)
		count_rate(probes, reason, share);
	WRITE_ONCE(probe->started, jiffies);
	if (enqueue(probes, probe, of_binding ? 0 : try))
		ipoib_work_now(&probes->work);
	return true;
}

static bool start(struct ipoib_probes *probes, enum ipoib_probe_reason reason,
		  const struct in6_addr *ip, const u8 *guest, bool from_backlog)
{
	bool limited = rules[reason].gap, started;
	u16 share;

	/* Every packet of a stream may come here, so the usual refusals take no lock. */
	if (limited && (!ipoib_ip_is_host(ip) ||
			is_too_soon(find_probe(probes, reason, ip, guest))))
		return false;
	share = ipoib_mac_holder(probes->seg, guest);
	if (limited && is_too_fast(probes, reason, share))
		return false;

	spin_lock(&probes->lock);
	started = start_locked(probes, reason, ip, guest, share, from_backlog);
	spin_unlock(&probes->lock);
	return started;
}

/*
 * Starts a probe for @ip on account of the MAC @guest, or with NULL, of nobody here. Returns
 * false if it is under way, if it would come too soon, or if there is no room. The caller
 * then sends nothing, or for a binding, puts it into the backlog.
 */
bool ipoib_probe_start(struct ipoib_probes *probes, enum ipoib_probe_reason reason,
		       const struct in6_addr *ip, const u8 *guest)
{
	return start(probes, reason, ip, guest, false);
}

/* The same, for the feed operation. It may exceed the guest's share. */
bool ipoib_probe_start_from_backlog(struct ipoib_probes *probes, enum ipoib_probe_reason reason,
				    const struct in6_addr *ip, const u8 *guest)
{
	return start(probes, reason, ip, guest, true);
}

/*
 * The caller has added an item to the backlog. If older items are waiting for their rate
 * limit, the worker is woken only for an @urgent one, to which that limit does not apply.
 */
void ipoib_probes_note_backlog(struct ipoib_probes *probes, bool urgent)
{
	spin_lock(&probes->lock);
	if (!probes->backlog || (urgent && probes->batch_left))
		ipoib_work_now(&probes->work);
	probes->backlog = true;
	spin_unlock(&probes->lock);
}

/* The next try is made early. It still counts, so no stream of claims keeps a record alive. */
static bool try_now(struct ipoib_probes *probes, struct ipoib_probe *probe)
{
	probe->due = jiffies;
	list_move_tail(&probe->node, &probes->queues[0]);
	return list_is_singular(&probes->queues[0]);
}

/* A packet that arrived at @when has claimed @ip. */
void ipoib_probes_note_claim(struct ipoib_probes *probes, const struct in6_addr *ip,
			     unsigned long when)
{
	struct ipoib_probe *probe;
	bool wake = false;

	spin_lock(&probes->lock);
	hlist_for_each_entry(probe, bucket_of(probes, ip), hash) {
		if (!ipv6_addr_equal(&probe->ip, ip) || probe->try == FINISHED)
			continue;
		if (probe->reason == IPOIB_PROBE_RELAY)
			wake |= try_now(probes, probe);
		else if (rules[probe->reason].ends_on_claim && time_after_eq(when, probe->started))
			wake |= enqueue(probes, probe, FINISHED);
	}
	if (wake)
		ipoib_work_now(&probes->work);
	spin_unlock(&probes->lock);
}

static struct ipoib_probe *first_if_due(struct list_head *queue)
{
	struct ipoib_probe *probe = list_first_entry_or_null(queue, struct ipoib_probe, node);

	return probe && time_after_eq(jiffies, probe->due) ? probe : NULL;
}

/* The due record with the fewest tries, or else the one that has been due @longest. */
static struct ipoib_probe *next_due(struct ipoib_probes *probes, bool longest)
{
	struct ipoib_probe *probe, *best = NULL;
	unsigned int try;

	for (try = 0; try < NR_TRIES && (longest || !best); try++) {
		probe = first_if_due(&probes->queues[try]);
		if (probe && (!best || time_before(probe->due, best->due)))
			best = probe;
	}
	return best;
}

/* These two drop the lock meanwhile, because the operations may start probes. */

static void make_try(struct ipoib_probes *probes, struct ipoib_probe *probe)
	__must_hold(&probes->lock)
{
	struct ipoib_probe copy = *probe;
	bool more;

	list_del_init(&probe->node);
	spin_unlock(&probes->lock);
	more = probes->ops->act(probes->seg, &copy);
	spin_lock(&probes->lock);

	/* It has been restarted or answered meanwhile. */
	if (!list_empty(&probe->node))
		return;
	more = more && probe->try < rules[probe->reason].last_try;
	enqueue(probes, probe, more ? probe->try + 1 : FINISHED);
}

static bool feed(struct ipoib_probes *probes)
	__must_hold(&probes->lock)
{
	int err;

	if (!probes->backlog)
		return false;
	probes->backlog = false;
	spin_unlock(&probes->lock);
	err = probes->ops->feed(probes->seg);
	spin_lock(&probes->lock);
	if (err != -ENOENT)
		probes->backlog = true;
	return !err;
}

/*
 * Early tries go first, so that a new probe overtakes the retries of thousands that get no
 * answer. But a flood of new probes must not stop the rest. So one turn in four goes to the
 * record that has waited longest, and another takes an item from the backlog.
 */
static void run_batch(struct ipoib_probes *probes)
{
	struct ipoib_probe *probe;
	unsigned int turn;
	bool fed;

	if (jiffies - probes->batch_start >= BATCH_TIME) {
		probes->batch_start = jiffies;
		probes->batch_left = BATCH;
	}
	for (; probes->batch_left; probes->batch_left--) {
		turn = probes->batch_left % 4;
		fed = (turn == 0 || !next_due(probes, false)) && feed(probes);
		probe = next_due(probes, turn == 2);
		if (probe)
			make_try(probes, probe);
		else if (!fed)
			break;
	}
}

static void schedule_next_batch(struct ipoib_probes *probes)
{
	struct ipoib_probe *probe;
	long delay = LONG_MAX;
	unsigned int i;

	/* If the batch was not used up, the backlog is waiting for room. */
	if (probes->backlog)
		delay = probes->batch_left ? RETRY_TIME : 0;
	for (i = 0; i < ARRAY_SIZE(probes->queues); i++) {
		probe = list_first_entry_or_null(&probes->queues[i], struct ipoib_probe, node);
		if (probe)
			delay = min_t(long, delay, probe->due - jiffies);
	}
	if (delay != LONG_MAX)
		ipoib_work_after(&probes->work, max_t(long, delay, BATCH_TIME));
}

static void probes_work(struct ipoib_work *work)
{
	struct ipoib_probes *probes = container_of(work, struct ipoib_probes, work);
	struct ipoib_probe *probe;
	unsigned int i;

	ipoib_datapath_enter();
	spin_lock(&probes->lock);
	run_batch(probes);
	for (i = FINISHED; i < ARRAY_SIZE(probes->queues); i++)
		while ((probe = first_if_due(&probes->queues[i])))
			probe_destroy(probes, probe);
	schedule_next_batch(probes);
	spin_unlock(&probes->lock);
	ipoib_datapath_exit();
}

struct ipoib_probes *ipoib_probes_create(struct ipoib_segment *seg,
					 const struct ipoib_probe_ops *ops)
{
	struct ipoib_probes *probes = kzalloc(sizeof(*probes), GFP_KERNEL);
	unsigned int i;

	if (!probes)
		return NULL;
	probes->seg = seg;
	probes->ops = ops;
	probes->seed = get_random_u32();
	probes->batch_start = jiffies - BATCH_TIME;
	probes->second_start = jiffies;
	spin_lock_init(&probes->lock);
	for (i = 0; i < ARRAY_SIZE(probes->queues); i++)
		INIT_LIST_HEAD(&probes->queues[i]);
	ipoib_work_init(&probes->work, seg->port->wq, probes_work);
	return probes;
}

/* Nobody can start a probe any more. If anybody ever has, the caller is the worker. */
void ipoib_probes_destroy(struct ipoib_probes *probes)
{
	struct ipoib_probe *probe, *next;
	unsigned int i;

	if (!probes)
		return;
	ipoib_work_cancel(&probes->work);
	for (i = 0; i < ARRAY_SIZE(probes->queues); i++)
		list_for_each_entry_safe(probe, next, &probes->queues[i], node)
			probe_destroy(probes, probe);
	kfree(probes);
}
