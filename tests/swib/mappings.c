// SPDX-License-Identifier: GPL-2.0
/* An adapter does not see DMA mappings being made, so they are counted at Linux's tracepoint. */
#include <linux/platform_device.h>
#include <linux/tracepoint.h>

#include "swib.h"

/* The tracepoint has more arguments, which vary between kernels. */
static void count(void *data, struct device *dev)
{
	struct swib_adapter *adapter = data;

	if (dev == &adapter->pdev->dev)
		adapter->counters[SWIB_MAPPINGS]++;
}

static void find(struct tracepoint *point, void *found)
{
	if (!strcmp(point->name, "dma_map_page") || !strcmp(point->name, "dma_map_phys"))
		*(struct tracepoint **)found = point;
}

/* Called without the lock. It is off by default, as it adds to the cost of every mapping. */
int swib_count_mappings(struct swib_adapter *adapter, bool on)
{
	struct tracepoint *point = NULL;
	int err;

	if (on == adapter->counts_mappings)
		return 0;
	for_each_kernel_tracepoint(find, &point);
	if (!point)
		return -EOPNOTSUPP;
	if (on) {
		err = tracepoint_probe_register(point, count, adapter);
	} else {
		err = tracepoint_probe_unregister(point, count, adapter);
		tracepoint_synchronize_unregister();
	}
	if (!err)
		adapter->counts_mappings = on;
	return err;
}
