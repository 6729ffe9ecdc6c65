// SPDX-License-Identifier: GPL-2.0
/* The module: the interfaces of each InfiniBand or RoCE port. */
#include <linux/module.h>

#include "core/bond.h"
#include "ctl/ctl.h"
#include "eth/host.h"
#include "eth/eth.h"
#include "ib/ib.h"
#include "ipoib_standin.h"

enum faces { FACE_ETHERNET, FACE_INFINIBAND, FACE_BOTH };

static const char *const face_names[] = {
	[FACE_ETHERNET] = "ethernet",
	[FACE_INFINIBAND] = "infiniband",
	[FACE_BOTH] = "both",
};

static enum faces faces;

/* Neither face= nor ifname= was given. */
static bool by_default;

static char *face;
module_param(face, charp, 0444);
MODULE_PARM_DESC(face, "Interfaces of an InfiniBand port: ethernet (default), infiniband or both");

static bool follow_ib_ipoib;
module_param(follow_ib_ipoib, bool, 0444);
MODULE_PARM_DESC(follow_ib_ipoib, "Have the InfiniBand face only while our ib_ipoib is loaded");

static char *ifname;
module_param(ifname, charp, 0444);
MODULE_PARM_DESC(ifname, "Names of Ethernet interfaces (default: ib%d, or eib%d with face=)");

static char *ports = "";
module_param(ports, charp, 0444);
MODULE_PARM_DESC(ports, "Ports to serve, such as rxe0/1,0000:3b:00.0/1 (default: all)");

/* A device answers to its name, to its bus address, and to its node GUID as sysfs spells it. */
static bool device_is_called(const struct ib_device *ibdev, const char *name)
{
	const __be16 *words = (const __be16 *)&ibdev->node_guid;
	char guid[sizeof("0000:0000:0000:0000")];

	snprintf(guid, sizeof(guid), "%04x:%04x:%04x:%04x",
		 ntohs(words[0]), ntohs(words[1]), ntohs(words[2]), ntohs(words[3]));
	return !strcmp(name, dev_name(&ibdev->dev)) || !strcasecmp(name, guid) ||
	       (ibdev->dev.parent && !strcasecmp(name, dev_name(ibdev->dev.parent)));
}

/* Returns 1 if ports= has this port, 0 if it does not, or -EINVAL. No port has the number 0. */
static int ports_list(const struct ib_device *ibdev, u32 num)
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
		found |= n == num && device_is_called(ibdev, item);
		at += len;
	} while (*at++);
	return found;
}

static bool is_served(const struct ipoib_iface *iface, u32 num)
{
	while (iface && iface->port.num != num)
		iface = iface->sibling;
	return iface;
}

/* Each face is a client of the RDMA core, so that one can come and go without the other. */
static struct ib_client ethernet_client, infiniband_client;
static bool has_ethernet_client;

/* Returns NULL if the port is not to have this client's face. */
static struct ipoib_iface *create_iface(struct ib_client *client, struct ib_device *ibdev, u32 num)
{
	const struct ipoib_fabric_ops *fabric;
	const char *obstacle;

	if (*ports && ports_list(ibdev, num) <= 0)
		obstacle = "ports= does not list it";
	else
		obstacle = ipoib_fabric_obstacle(ibdev, num);
	if (obstacle) {
		/* One client is enough to give the reason. */
		if (client == &ethernet_client)
			ibdev_notice(ibdev, "ipoib_eth: no interface for port %u: %s\n",
				     num, obstacle);
		return NULL;
	}

	fabric = ipoib_fabric_of(ibdev, num);
	if (client == &infiniband_client) {
		if (fabric != &ipoib_fabric_ib)
			return NULL;
		return ipoib_ib_create(ibdev, num, &ipoib_ethtool_ops, ipoib_report_event);
	}
	if (fabric == &ipoib_fabric_ib && faces == FACE_INFINIBAND)
		return NULL;
	return ipoib_eth_create(ibdev, num, fabric, ifname, &ipoib_ethtool_ops, ipoib_report_event);
}

/*
 * Adds to the list of interfaces at @last. udev renames a device just after it has appeared,
 * so this runs again then. A port that is served stays so under any name.
 */
static void add_ports(struct ib_client *client, struct ib_device *ibdev, struct ipoib_iface *last)
{
	struct ipoib_iface *iface;
	u32 num;

	rdma_for_each_port(ibdev, num) {
		iface = is_served(last, num) ? NULL : create_iface(client, ibdev, num);
		if (IS_ERR(iface)) {
			ibdev_err(ibdev, "ipoib_eth: no interface for port %u: %pe\n", num, iface);
		} else if (iface) {
			iface->sibling = last;
			last = iface;
		}
	}
	ib_set_client_data(ibdev, client, last);
}

static void add_ethernet_ports(struct ib_device *ibdev, void *data)
{
	add_ports(&ethernet_client, ibdev, data);
}

static void add_infiniband_ports(struct ib_device *ibdev, void *data)
{
	add_ports(&infiniband_client, ibdev, data);
}

static int add_ethernet_device(struct ib_device *ibdev)
{
	add_ethernet_ports(ibdev, NULL);
	return 0;
}

static int add_infiniband_device(struct ib_device *ibdev)
{
	add_infiniband_ports(ibdev, NULL);
	return 0;
}

static void remove_device(struct ib_device *ibdev, void *data)
{
	struct ipoib_iface *iface, *next;

	for (iface = data; iface; iface = next) {
		next = iface->sibling;
		if (ipoib_ib_of(iface->port.dev))
			ipoib_ib_destroy(iface);
		else
			ipoib_eth_destroy(iface);
	}
}

/* RDMA CM asks this about each request that arrives. Returns a reference, or NULL. */
static struct net_device *find_device(struct ib_device *ibdev, ipoib_port_num_t num, u16 pkey,
				      const union ib_gid *gid, const struct sockaddr *addr,
				      void *data)
{
	struct net_device *dev = NULL;
	struct ipoib_iface *iface;

	rcu_read_lock();
	for (iface = data; iface; iface = iface->sibling)
		if (iface->port.num == num)
			dev = ipoib_ib_find_device(netdev_priv(iface->port.dev), pkey, gid, addr);
	dev_hold(dev);
	rcu_read_unlock();
	return dev;
}

static struct ib_client ethernet_client = {
	.name = KBUILD_MODNAME,
	.add = add_ethernet_device,
	.remove = remove_device,
	.rename = add_ethernet_ports,
};

static struct ib_client infiniband_client = {
	.name = "ipoib",
	.add = add_infiniband_device,
	.remove = remove_device,
	.rename = add_infiniband_ports,
	.get_net_dev_by_params = find_device,
};

static int start_ethernet(void)
{
	int err = ib_register_client(&ethernet_client);

	has_ethernet_client = !err;
	return err;
}

static void stop_ethernet(void)
{
	if (has_ethernet_client)
		ib_unregister_client(&ethernet_client);
}

static int start_infiniband(void)
{
	int err = ipoib_ib_register();

	if (err)
		return err;
	err = ib_register_client(&infiniband_client);
	if (err)
		ipoib_ib_unregister();
	return err;
}

static void stop_infiniband(void)
{
	ib_unregister_client(&infiniband_client);
	ipoib_ib_unregister();
}

/* Whether the InfiniBand face lasts as long as this module, and not as long as ib_ipoib. */
static bool infiniband_is_fixed(void)
{
	return faces != FACE_ETHERNET && !follow_ib_ipoib;
}

/* ---- For ib_ipoib. Only one module has that name, so these calls come one at a time. ---- */

static bool ethernet_is_in_use(void)
{
	struct net_device *dev;
	bool used = false;
	struct net *net;

	rcu_read_lock();
	for_each_net_rcu(net)
		for_each_netdev_rcu(net, dev)
			used |= ipoib_eth_of(dev) && (netif_running(dev) || net != &init_net ||
						      netdev_master_upper_dev_get_rcu(dev));
	rcu_read_unlock();
	return used;
}

/*
 * An initramfs may lack the options that ipoib-switch wrote. modprobe has then just loaded this
 * module without any, and Ethernet interfaces have the names that stock's users expect.
 */
static int give_up_stocks_names(void)
{
	stop_ethernet();
	by_default = false;
	faces = FACE_INFINIBAND;
	follow_ib_ipoib = true;
	kernel_param_lock(THIS_MODULE);
	face = "infiniband";
	ifname = "eib%d";
	kernel_param_unlock(THIS_MODULE);
	return start_ethernet();
}

/* As this module's own parameters were given. */
static struct ipoib_standin_options own_options;

/* No InfiniBand interface exists, so nothing reads these now. */
static void use_options(const struct ipoib_standin_options *options)
{
	ipoib_ib_tx_size = options->send_queue_size ?: own_options.send_queue_size;
	ipoib_ib_rx_size = options->recv_queue_size ?: own_options.recv_queue_size;
	ipoib_ib_use_engine = !options->no_engine && !own_options.no_engine;
}

int ipoib_eth_standin_attach(const struct ipoib_standin_options *options)
{
	int err = 0;

	if (infiniband_is_fixed())
		return 0;

	use_options(options);
	if (by_default && !ethernet_is_in_use())
		err = give_up_stocks_names();
	err = err ?: start_infiniband();
	if (err)
		use_options(&own_options);
	return err;
}
EXPORT_SYMBOL_GPL(ipoib_eth_standin_attach);

void ipoib_eth_standin_detach(void)
{
	if (infiniband_is_fixed())
		return;

	stop_infiniband();
	use_options(&own_options);
}
EXPORT_SYMBOL_GPL(ipoib_eth_standin_detach);

/* ---- Loading and unloading ---- */

static int __init check_parameters(void)
{
	const char *percent;
	int index;

	by_default = !face && !ifname;
	face = face ?: "ethernet";
	index = sysfs_match_string(face_names, face);
	if (index < 0) {
		pr_err("ipoib_eth: face= must be ethernet, infiniband or both\n");
		return -EINVAL;
	}
	faces = index;
	own_options = (struct ipoib_standin_options){ ipoib_ib_tx_size, ipoib_ib_rx_size,
						      !ipoib_ib_use_engine };

	/* The InfiniBand face has the names, and the numbers, that stock would have. */
	if (!ifname)
		ifname = faces == FACE_ETHERNET ? "ib%d" : "eib%d";
	percent = strchr(ifname, '%');
	if (!dev_valid_name(ifname) ||
	    (percent && (percent[1] != 'd' || strchr(percent + 1, '%')))) {
		pr_err("ipoib_eth: ifname= must be an interface name, with at most one %%d\n");
		return -EINVAL;
	}
	if (*ports && ports_list(NULL, 0) < 0) {
		pr_err("ipoib_eth: ports= must be a list such as mlx5_0/1,rxe0/1\n");
		return -EINVAL;
	}
	return 0;
}

/* Both faces have rails. */
static int rails_event(struct notifier_block *nb, unsigned long event, void *data)
{
	struct net_device *dev = netdev_notifier_info_to_dev(data);

	if (ipoib_eth_of(dev) || ipoib_ib_of(dev))
		ipoib_bond_event(netdev_priv(dev), event, data);
	return NOTIFY_DONE;
}

static struct notifier_block rails_notifier = { .notifier_call = rails_event };

static struct notifier_block *const notifiers[] = {
	&ipoib_ovs_notifier, &ipoib_bond_notifier, &ipoib_fabric_notifier, &rails_notifier,
};

static void unregister_notifiers(unsigned int count)
{
	while (count--)
		unregister_netdevice_notifier(notifiers[count]);
}

static int __init ipoib_init(void)
{
	unsigned int count;
	int err;

	ipoib_report_init(&ipoib_genl_family);
	err = check_parameters() ?: genl_register_family(&ipoib_genl_family);
	if (err)
		return err;
	for (count = 0; count < ARRAY_SIZE(notifiers); count++) {
		err = register_netdevice_notifier(notifiers[count]);
		if (err)
			goto undo;
	}
	err = infiniband_is_fixed() ? start_infiniband() : 0;
	if (err)
		goto undo;
	err = start_ethernet();
	if (!err)
		return 0;

	if (infiniband_is_fixed())
		stop_infiniband();
undo:
	unregister_notifiers(count);
	genl_unregister_family(&ipoib_genl_family);
	return err;
}

static void __exit ipoib_exit(void)
{
	stop_ethernet();
	if (infiniband_is_fixed())
		stop_infiniband();
	unregister_notifiers(ARRAY_SIZE(notifiers));
	genl_unregister_family(&ipoib_genl_family);
}

module_init(ipoib_init);
module_exit(ipoib_exit);

MODULE_DESCRIPTION("IP over InfiniBand, on Ethernet and InfiniBand interfaces");
MODULE_LICENSE("GPL");
MODULE_VERSION(IPOIB_VERSION);
