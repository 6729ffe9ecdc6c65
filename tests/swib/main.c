// SPDX-License-Identifier: GPL-2.0
/* The module, and adapters coming and going. */
#include <linux/module.h>

#include "swib.h"

static DEFINE_MUTEX(adapters_mutex);
static struct swib_adapter *adapters[SWIB_MAX_ADAPTERS];

/* The description is "INDEX[,OPTION]...". */
int swib_add(char *description)
{
	struct swib_variant variant;
	struct swib_adapter *adapter;
	u32 index;
	int err;

	if (kstrtou32(strsep(&description, ","), 10, &index) || index >= SWIB_MAX_ADAPTERS)
		return -EINVAL;
	swib_variant_init(&variant);
	err = swib_variant_parse(&variant, description);
	if (err)
		return err;
	/* Each port of an mlx5 card is a function of its own. */
	if (variant.engine_users && variant.ports > 1)
		return -EINVAL;

	mutex_lock(&adapters_mutex);
	adapter = adapters[index] ? ERR_PTR(-EEXIST) : swib_adapter_create(index, &variant);
	if (!IS_ERR(adapter))
		adapters[index] = adapter;
	mutex_unlock(&adapters_mutex);
	return PTR_ERR_OR_ZERO(adapter);
}

int swib_remove(u32 index)
{
	int err = -ENODEV;

	mutex_lock(&adapters_mutex);
	if (index < SWIB_MAX_ADAPTERS && adapters[index]) {
		swib_adapter_destroy(adapters[index]);
		adapters[index] = NULL;
		err = 0;
	}
	mutex_unlock(&adapters_mutex);
	return err;
}

static int __init swib_init(void)
{
	int err = bus_register(&swib_sriov_bus);

	if (err)
		return err;
	swib_engine_init_hash();
	swib_switch_init();
	swib_debugfs_init();
	return 0;
}

static void __exit swib_exit(void)
{
	u32 index;

	for (index = 0; index < SWIB_MAX_ADAPTERS; index++)
		swib_remove(index);
	swib_debugfs_exit();
	swib_schedule_stop();
	swib_capture_exit();
	swib_meter_exit();
	bus_unregister(&swib_sriov_bus);
}

module_init(swib_init);
module_exit(swib_exit);
MODULE_DESCRIPTION("Software InfiniBand subnet for tests");
MODULE_LICENSE("GPL");
