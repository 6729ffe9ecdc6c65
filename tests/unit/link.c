// SPDX-License-Identifier: GPL-2.0

#include "../../wire/addr.c"
#include "../../eth/station.c"
#include "../../core/table.c"
#include "link.h"

/* The driver's own would define its tracepoints a second time. */
void ipoib_stats_drop(struct ipoib_port *port, struct sk_buff *skb, enum ipoib_counter why)
{
	this_cpu_inc(port->stats->count[why]);
	kfree_skb(skb);
}

u64 test_link_counter(struct kunit *test, enum ipoib_counter counter)
{
	const struct ipoib_link *link = test->priv;
	u64 sum = 0;
	int cpu;

	for_each_possible_cpu(cpu)
		sum += per_cpu_ptr(link->port->stats, cpu)->count[counter];
	return sum;
}

/* The tables call upward and sideways, where there is nobody. */

void ipoib_group_listen(struct ipoib_link *link, const struct in6_addr *ip, unsigned long time)
{
}

static void ignore_event(struct ipoib_link *link, enum ipoib_cmd cmd, enum ipoib_event event,
			 const void *object)
{
}

static void ignore_work(struct ipoib_work *work)
{
}

static const struct ipoib_upcalls upcalls = { .notify = ignore_event };

int test_link_create(struct kunit *test)
{
	struct ipoib_link *link = kunit_kzalloc(test, sizeof(*link), GFP_KERNEL);
	struct ipoib_port *port = kunit_kzalloc(test, sizeof(*port), GFP_KERNEL);

	KUNIT_ASSERT_TRUE(test, link && port);
	port->dev = alloc_etherdev(0);
	port->stats = alloc_percpu(struct ipoib_stats);
	port->wq = alloc_ordered_workqueue("ipoib_test", 0);
	KUNIT_ASSERT_TRUE(test, port->dev && port->stats && port->wq);

	eth_hw_addr_random(port->dev);
	port->up = &upcalls;
	port->settings.learning = true;
	port->settings.max_bindings = IPOIB_DEFAULT_BINDINGS;
	port->settings.ageing = 300;

	link->port = port;
	spin_lock_init(&link->lock);
	ipoib_work_init(&link->agent.work, link->port->wq, ignore_work);
	KUNIT_ASSERT_EQ(test, ipoib_stations_init(link), 0);
	KUNIT_ASSERT_EQ(test, ipoib_bindings_init(link), 0);

	test->priv = link;
	return 0;
}

void test_link_destroy(struct kunit *test)
{
	struct ipoib_link *link = test->priv;

	if (!link)
		return;

	ipoib_reasm_expire(link, true);
	ipoib_bindings_fini(link);
	KUNIT_EXPECT_EQ(test, link->bindings.nr_static, 0);
	KUNIT_EXPECT_NULL(test, link->bindings.greediest);
	KUNIT_EXPECT_TRUE(test, bitmap_empty(link->bindings.lengths, IPOIB_HOST_PREFIX));
	ipoib_stations_fini(link);
	KUNIT_EXPECT_EQ(test, link->stations.nr_remote, 0);

	destroy_workqueue(link->port->wq);
	free_percpu(link->port->stats);
	free_netdev(link->port->dev);
}
