// SPDX-License-Identifier: GPL-2.0
/* The module: one Ethernet interface for each InfiniBand or RoCE port. */
#include <linux/module.h>

#include "ctl/ctl.h"
#include "eth/eth.h"

static char *ifname = "ib%d";
module_param(ifname, charp, 0444);
MODULE_PARM_DESC(ifname, "Template for interface names (default: ib%d)");

static char *ports = "";
module_param(ports, charp, 0444);
MODULE_PARM_DESC(ports, "Ports to serve, such as mlx5_0/1,rxe0/1 (default: all)");

/* Returns 1 if ports= has this port, 0 if it does not, or -EINVAL. */
static int ports_list(const char *device, u32 num)
{
	char item[IB_DEVICE_NAME_MAX + 8], *slash;
	const char *at = ports;
	bool found = false;
	size_t len;
	u32 n;

	do {
		len = strcspn(at, ",");
		if (len >= sizeof(item))
			return -EINVAL;
		strscpy(item, at, len + 1);
		slash = strchr(item, '/');
		if (!slash || slash == item || kstrtou32(slash + 1, 10, &n) || !n)
			return -EINVAL;

		*slash = '\0';
		found |= n == num && !strcmp(item, device);
		at += len;
	} while (*at++);
	return found;
}

static struct ib_client client;

static int add_device(struct ib_device *ibdev)
{
	const struct ipoib_fabric_ops *fabric;
	struct ipoib_iface *iface, *last = NULL;
	u32 num;

	rdma_for_each_port(ibdev, num) {
		if (*ports && ports_list(dev_name(&ibdev->dev), num) <= 0)
			continue;
		fabric = ipoib_fabric_of(ibdev, num);
		if (!fabric)
			continue;
		iface = ipoib_eth_create(ibdev, num, fabric, ifname, &ipoib_ethtool_ops,
					 ipoib_report_event);
		if (IS_ERR(iface)) {
			ibdev_err(ibdev, "ipoib_eth: no interface for port %u: %pe\n", num, iface);
			continue;
		}
		iface->sibling = last;
		last = iface;
	}
	ib_set_client_data(ibdev, &client, last);
	return 0;
}

static void remove_device(struct ib_device *ibdev, void *data)
{
	struct ipoib_iface *iface, *next;

	for (iface = data; iface; iface = next) {
		next = iface->sibling;
		ipoib_eth_destroy(iface);
	}
}

static struct ib_client client = {
	.name = KBUILD_MODNAME,
	.add = add_device,
	.remove = remove_device,
};

static int __init check_parameters(void)
{
	const char *percent = strchr(ifname, '%');

	if (!dev_valid_name(ifname) ||
	    (percent && (percent[1] != 'd' || strchr(percent + 1, '%')))) {
		pr_err("ipoib_eth: ifname= must be an interface name, with at most one %%d\n");
		return -EINVAL;
	}
	if (*ports && ports_list("", 0) < 0) {
		pr_err("ipoib_eth: ports= must be a list such as mlx5_0/1,rxe0/1\n");
		return -EINVAL;
	}
	return 0;
}

static int __init ipoib_init(void)
{
	int err;

	ipoib_report_init(&ipoib_genl_family);
	err = check_parameters() ?: genl_register_family(&ipoib_genl_family);
	if (err)
		return err;
	err = register_netdevice_notifier(&ipoib_bond_notifier);
	if (err)
		goto netlink;
	err = register_netdevice_notifier(&ipoib_fabric_notifier);
	if (err)
		goto bond;
	err = ib_register_client(&client);
	if (!err)
		return 0;

	unregister_netdevice_notifier(&ipoib_fabric_notifier);
bond:
	unregister_netdevice_notifier(&ipoib_bond_notifier);
netlink:
	genl_unregister_family(&ipoib_genl_family);
	return err;
}

static void __exit ipoib_exit(void)
{
	ib_unregister_client(&client);
	unregister_netdevice_notifier(&ipoib_fabric_notifier);
	unregister_netdevice_notifier(&ipoib_bond_notifier);
	genl_unregister_family(&ipoib_genl_family);
}

module_init(ipoib_init);
module_exit(ipoib_exit);

MODULE_DESCRIPTION("Ethernet interfaces that speak IP over InfiniBand");
MODULE_LICENSE("GPL");
