// SPDX-License-Identifier: GPL-2.0
/*
 * A physical function's view of its virtual ones: their settings, and nothing behind them.
 * rtnetlink asks the bus of an interface's parent how many there are, so they have a bus.
 */
#include <linux/if_link.h>
#include <linux/platform_device.h>

#include "swib.h"

static int count_functions(struct device *dev)
{
	const struct swib_adapter *adapter = dev_get_drvdata(dev);

	return adapter->variant.vfs;
}

typeof(platform_bus_type) swib_sriov_bus = {
	.name = "swib",
	.num_vf = count_functions,
};

static void release_function(struct device *dev)
{
	kfree(dev);
}

/* Returns the physical function, for device_unregister(). */
struct device *swib_sriov_add(struct swib_adapter *adapter)
{
	struct device *dev = kzalloc(sizeof(*dev), GFP_KERNEL);
	int err;

	if (!dev)
		return ERR_PTR(-ENOMEM);
	device_initialize(dev);
	dev->bus = &swib_sriov_bus;
	dev->parent = &adapter->pdev->dev;
	dev->release = release_function;
	dev_set_drvdata(dev, adapter);
	err = dev_set_name(dev, "pf%u", adapter->index) ?: device_add(dev);
	if (!err)
		return dev;
	put_device(dev);
	return ERR_PTR(err);
}

static struct swib_function *find_function(struct ib_device *ib, int vf)
{
	struct swib_adapter *adapter = to_adapter(ib);

	swib_command(adapter);
	return (u32)vf < adapter->variant.vfs ? &adapter->functions[vf] : NULL;
}

static int swib_get_vf_config(struct ib_device *ib, int vf, ipoib_port_num_t port,
			      struct ifla_vf_info *info)
{
	const struct swib_function *function = find_function(ib, vf);

	if (!function)
		return -EINVAL;
	memset(info, 0, sizeof(*info));
	info->linkstate = function->link_state;
	return 0;
}

static int swib_set_vf_link_state(struct ib_device *ib, int vf, ipoib_port_num_t port, int state)
{
	struct swib_function *function = find_function(ib, vf);

	if (!function || (u32)state > IFLA_VF_LINK_STATE_DISABLE)
		return -EINVAL;
	function->link_state = state;
	return 0;
}

/* No traffic flows, so each figure is one by which a test can tell it from the others. */
static int swib_get_vf_stats(struct ib_device *ib, int vf, ipoib_port_num_t port,
			     struct ifla_vf_stats *stats)
{
	u64 base = 100 * (vf + 1);

	if (!find_function(ib, vf))
		return -EINVAL;
	stats->rx_packets = base + 1;
	stats->tx_packets = base + 2;
	stats->rx_bytes = base + 3;
	stats->tx_bytes = base + 4;
	stats->multicast = base + 5;
	return 0;
}

static int swib_set_vf_guid(struct ib_device *ib, int vf, ipoib_port_num_t port, u64 guid, int type)
{
	struct swib_function *function = find_function(ib, vf);

	if (function && type == IFLA_VF_IB_NODE_GUID)
		function->node_guid = guid;
	else if (function && type == IFLA_VF_IB_PORT_GUID)
		function->port_guid = guid;
	else
		return -EINVAL;
	return 0;
}

static int swib_get_vf_guid(struct ib_device *ib, int vf, ipoib_port_num_t port,
			    struct ifla_vf_guid *node_guid, struct ifla_vf_guid *port_guid)
{
	const struct swib_function *function = find_function(ib, vf);

	if (!function)
		return -EINVAL;
	node_guid->guid = function->node_guid;
	port_guid->guid = function->port_guid;
	return 0;
}

const struct ib_device_ops swib_sriov_ops = {
	.get_vf_config = swib_get_vf_config,
	.set_vf_link_state = swib_set_vf_link_state,
	.get_vf_stats = swib_get_vf_stats,
	.set_vf_guid = swib_set_vf_guid,
	.get_vf_guid = swib_get_vf_guid,
};
