// SPDX-License-Identifier: GPL-2.0
/* The module, and adapters coming and going. */
#include <linux/module.h>
#include <linux/parser.h>

#include "swib.h"

static DEFINE_MUTEX(adapters_mutex);
static struct swib_adapter *adapters[SWIB_MAX_ADAPTERS];

enum {
	OPT_PORTS, OPT_SGE, OPT_VECTORS, OPT_GROUPS, OPT_MTU,
	OPT_NOSRQ, OPT_OFFLOAD, OPT_DMA, OPT_BOUNCE, OPT_PLAIN, OPT_UNKNOWN,
};

static const match_table_t options = {
	{ OPT_PORTS, "ports=%u" },
	{ OPT_SGE, "sge=%u" },
	{ OPT_VECTORS, "vectors=%u" },
	{ OPT_GROUPS, "groups=%u" },
	{ OPT_MTU, "mtu=%u" },
	{ OPT_NOSRQ, "nosrq" },
	{ OPT_OFFLOAD, "offload" },
	{ OPT_DMA, "dma" },
	{ OPT_BOUNCE, "bounce" },
	{ OPT_PLAIN, "plain" },
	{ OPT_UNKNOWN, NULL },
};

static int parse_number(substring_t *text, u32 *value, u32 min, u32 max)
{
	return match_uint(text, value) || *value < min || *value > max ? -EINVAL : 0;
}

static int parse_option(char *option, struct swib_variant *variant)
{
	substring_t args[MAX_OPT_ARGS];

	switch (match_token(option, options, args)) {
	case OPT_PORTS:
		return parse_number(args, &variant->ports, 1, SWIB_MAX_PORTS);
	case OPT_SGE:
		/* The kernel's MAD layer needs two. */
		return parse_number(args, &variant->sge, 2, SWIB_MAX_SGE);
	case OPT_VECTORS:
		return parse_number(args, &variant->vectors, 1, 64);
	case OPT_GROUPS:
		return parse_number(args, &variant->groups, 0, 65536);
	case OPT_MTU:
		if (parse_number(args, &variant->mtu, 256, SWIB_MAX_MTU))
			return -EINVAL;
		return is_power_of_2(variant->mtu) ? 0 : -EINVAL;
	case OPT_NOSRQ:
		variant->srq = false;
		return 0;
	case OPT_OFFLOAD:
		variant->offload = true;
		return 0;
	case OPT_BOUNCE:
		variant->bounce = true;
		fallthrough;
	case OPT_DMA:
		variant->dma = true;
		return 0;
	case OPT_PLAIN:
		return 0;
	}
	return -EINVAL;
}

/* The description is "INDEX[,OPTION]...". */
int swib_add(char *description)
{
	struct swib_variant variant = {
		.ports = 1,
		.sge = SWIB_MAX_SGE,
		.vectors = 1,
		.groups = 8192,
		.mtu = SWIB_MAX_MTU,
		.srq = true,
	};
	struct swib_adapter *adapter;
	char *option;
	u32 index;

	if (kstrtou32(strsep(&description, ","), 10, &index) || index >= SWIB_MAX_ADAPTERS)
		return -EINVAL;
	while ((option = strsep(&description, ",")))
		if (parse_option(option, &variant))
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
	swib_engine_stop();
	swib_capture_exit();
}

module_init(swib_init);
module_exit(swib_exit);
MODULE_DESCRIPTION("Software InfiniBand subnet for tests");
MODULE_LICENSE("GPL");
