// SPDX-License-Identifier: GPL-2.0
/* The module: one Ethernet interface for each InfiniBand or RoCE port. */
#include <linux/module.h>

#include "eth/bond.h"
#include "fabric/fabric.h"
#include "eth/netdev.h"
#include "ctl/netlink.h"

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

static const struct ipoib_fabric *fabric_of(struct ib_device *ibdev, u32 num)
{
	if (*ports && ports_list(dev_name(&ibdev->dev), num) <= 0)
		return NULL;
	if (!rdma_cap_ib_cm(ibdev, num) || rdma_cap_opa_mad(ibdev, num))
		return NULL;
	if (!rdma_protocol_ib(ibdev, num) && !rdma_protocol_roce_udp_encap(ibdev, num))
		return NULL;

	if (!ibdev->ops.attach_mcast) {
		ibdev_notice(ibdev, "ipoib_eth: no interface for port %u: the adapter has no multicast\n",
			     num);
		return NULL;
	}
	return rdma_protocol_ib(ibdev, num) ? &ipoib_fabric_ib : &ipoib_fabric_roce;
}

static struct ib_client client;

static int add_device(struct ib_device *ibdev)
{
	struct list_head *list = kmalloc(sizeof(*list), GFP_KERNEL);
	const struct ipoib_fabric *fabric;
	struct ipoib_port *port;
	u32 num;

	if (!list)
		return -ENOMEM;
	INIT_LIST_HEAD(list);

	rdma_for_each_port(ibdev, num) {
		fabric = fabric_of(ibdev, num);
		if (!fabric)
			continue;
		port = ipoib_netdev_create(ibdev, num, fabric, ifname);
		if (IS_ERR(port))
			ibdev_err(ibdev, "ipoib_eth: no interface for port %u: %pe\n", num, port);
		else
			list_add(&port->node, list);
	}
	ib_set_client_data(ibdev, &client, list);
	return 0;
}

static void remove_device(struct ib_device *ibdev, void *data)
{
	struct ipoib_port *port, *next;
	struct list_head *list = data;

	list_for_each_entry_safe(port, next, list, node)
		ipoib_netdev_destroy(port);
	kfree(list);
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
	int err = check_parameters() ?: ipoib_netlink_init();

	if (err)
		return err;
	err = ipoib_bond_init();
	if (err)
		goto netlink;
	err = ipoib_fabric_roce_init();
	if (err)
		goto bond;

	ipoib_fabric_ib_init();
	err = ib_register_client(&client);
	if (!err)
		return 0;

	ipoib_fabric_ib_exit();
	ipoib_fabric_roce_exit();
bond:
	ipoib_bond_exit();
netlink:
	ipoib_netlink_exit();
	return err;
}

static void __exit ipoib_exit(void)
{
	ib_unregister_client(&client);
	ipoib_fabric_ib_exit();
	ipoib_fabric_roce_exit();
	ipoib_bond_exit();
	ipoib_netlink_exit();
}

module_init(ipoib_init);
module_exit(ipoib_exit);

MODULE_DESCRIPTION("Ethernet interfaces that speak IP over InfiniBand");
MODULE_LICENSE("GPL");
