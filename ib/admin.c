// SPDX-License-Identifier: GPL-2.0
/* Makes and configures interfaces in the two ways that stock's tools know: rtnetlink and sysfs. */
#include <linux/rtnetlink.h>
#include <net/rtnetlink.h>

#include "ib/ib.h"

#define MAX_CHILDREN 1024

static struct rtnl_link_ops link_ops;
static const struct attribute_group parent_group, child_group;

static struct net_device *dev_of(const struct ipoib_ib *ib)
{
	return ib->iface.port.dev;
}

static u16 pkey_of(const struct ipoib_ib *ib)
{
	return ipoib_link_wanted_pkey(ib->link);
}

/* Stock raises its MTU on leaving datagram mode, and set-ups count on that. */
static void set_mode(struct ipoib_iface *iface, bool connected)
{
	bool raise = connected && !iface->settings.connected;

	ipoib_iface_set_connected(iface, connected);
	if (raise)
		dev_set_mtu(iface->port.dev, IPOIB_MAX_MTU);
}

static void set_umcast(struct ipoib_ib *ib, bool umcast)
{
	WRITE_ONCE(ib->settings.umcast, umcast);
}

/* ---- Children ---- */

static unsigned int count_children(const struct ipoib_ib *parent)
{
	const struct ipoib_ib *child;
	unsigned int count = 0;

	list_for_each_entry(child, &parent->children, child_node)
		count++;
	return count;
}

static int add_child(struct ipoib_ib *parent, struct net_device *dev, u16 pkey,
		     struct netlink_ext_ack *extack)
{
	struct ipoib_port *port = &parent->iface.port;
	struct ipoib_ib *ib = netdev_priv(dev);

	/* Partitions part tenants, so the root of a user namespace may not choose them. */
	if (!capable(CAP_NET_ADMIN))
		return -EPERM;
	if (parent->parent) {
		NL_SET_ERR_MSG(extack, "A child interface can have no children");
		return -EINVAL;
	}
	if (!(pkey & ~IPOIB_PKEY_FULL)) {
		NL_SET_ERR_MSG(extack, "No partition has the P_Key 0 or 0x8000");
		return -EINVAL;
	}
	if (count_children(parent) >= MAX_CHILDREN) {
		NL_SET_ERR_MSG(extack, "A port has at most " __stringify(MAX_CHILDREN) " children");
		return -ENOSPC;
	}

	ib->parent = parent;
	ib->iface.notify = parent->iface.notify;
	dev->ethtool_ops = port->dev->ethtool_ops;
	dev->sysfs_groups[0] = &child_group;
	return ipoib_ib_add(dev, port->ibdev, port->num, pkey);
}

/* ---- rtnetlink ---- */

static const struct nla_policy policy[IFLA_IPOIB_MAX + 1] = {
	[IFLA_IPOIB_PKEY] = { .type = NLA_U16 },
	[IFLA_IPOIB_MODE] = NLA_POLICY_MAX(NLA_U16, IPOIB_MODE_CONNECTED),
	[IFLA_IPOIB_UMCAST] = { .type = NLA_U16 },
};

/* As with stock, the driver chooses the number of queues, whatever was asked for. */
static int link_validate(struct nlattr *tb[], struct nlattr *data[], struct netlink_ext_ack *extack)
{
	tb[IFLA_NUM_TX_QUEUES] = NULL;
	tb[IFLA_NUM_RX_QUEUES] = NULL;
	return 0;
}

/* A P_Key here is ignored, since network managers repeat it with every change. */
static int link_change(struct net_device *dev, struct nlattr *tb[], struct nlattr *data[],
		       struct netlink_ext_ack *extack)
{
	struct ipoib_ib *ib = netdev_priv(dev);

	if (data && data[IFLA_IPOIB_MODE])
		set_mode(&ib->iface, nla_get_u16(data[IFLA_IPOIB_MODE]) == IPOIB_MODE_CONNECTED);
	if (data && data[IFLA_IPOIB_UMCAST])
		set_umcast(ib, nla_get_u16(data[IFLA_IPOIB_UMCAST]));
	return 0;
}

static int link_new(IPOIB_NEWLINK_PARAMETERS, struct netlink_ext_ack *extack)
{
	struct nlattr **tb = IPOIB_NEWLINK_TB, **data = IPOIB_NEWLINK_DATA;
	const struct nlattr *pkey = data ? data[IFLA_IPOIB_PKEY] : NULL;
	struct net_device *lower;
	struct ipoib_ib *parent;
	int err;

	if (!tb[IFLA_LINK]) {
		NL_SET_ERR_MSG(extack, "A child interface needs a parent");
		return -EINVAL;
	}
	lower = __dev_get_by_index(IPOIB_NEWLINK_NET, nla_get_u32(tb[IFLA_LINK]));
	parent = lower ? ipoib_ib_of(lower) : NULL;
	if (!parent)
		return -ENODEV;

	err = add_child(parent, dev, pkey ? nla_get_u16(pkey) : pkey_of(parent), extack);
	if (err)
		return err;
	link_change(dev, tb, data, extack);
	if (tb[IFLA_MTU])
		dev_set_mtu(dev, nla_get_u32(tb[IFLA_MTU]));
	return 0;
}

/* A port's own interface lasts as long as the port. */
static void link_delete(struct net_device *dev, struct list_head *head)
{
	if (ipoib_ib_of(dev)->parent)
		unregister_netdevice_queue(dev, head);
}

static size_t link_info_size(const struct net_device *dev)
{
	return IFLA_IPOIB_MAX * nla_total_size(sizeof(u16));
}

static int link_info(struct sk_buff *skb, const struct net_device *dev)
{
	const struct ipoib_ib *ib = netdev_priv(dev);
	bool connected = ipoib_setting(&ib->iface, connected);
	u16 mode = connected ? IPOIB_MODE_CONNECTED : IPOIB_MODE_DATAGRAM;

	return nla_put_u16(skb, IFLA_IPOIB_PKEY, pkey_of(ib)) ?:
	       nla_put_u16(skb, IFLA_IPOIB_MODE, mode) ?:
	       nla_put_u16(skb, IFLA_IPOIB_UMCAST, ipoib_setting(ib, umcast));
}

static struct net *link_net(const struct net_device *dev)
{
	const struct ipoib_ib *ib = netdev_priv(dev);

	return dev_net(dev_of(ib->parent ?: ib));
}

static unsigned int link_queues(void)
{
	return min_t(unsigned int, num_possible_cpus(), IPOIB_MAX_QUEUES);
}

static struct rtnl_link_ops link_ops __read_mostly = {
	.kind = "ipoib",
	.priv_size = sizeof(struct ipoib_ib),
	.netns_refund = true,
	.maxtype = IFLA_IPOIB_MAX,
	.policy = policy,
	.setup = ipoib_ib_setup,
	.validate = link_validate,
	.newlink = link_new,
	.changelink = link_change,
	.dellink = link_delete,
	.get_size = link_info_size,
	.fill_info = link_info,
	.get_link_net = link_net,
	.get_num_tx_queues = link_queues,
	.get_num_rx_queues = link_queues,
};

static struct net_device *alloc_device(const char *name, unsigned int queues)
{
	struct net_device *dev = alloc_netdev_mqs(sizeof(struct ipoib_ib), name, NET_NAME_UNKNOWN,
						  ipoib_ib_setup, queues, queues);

	if (dev)
		dev->rtnl_link_ops = &link_ops;
	return dev;
}

/* ---- sysfs ---- */

static struct ipoib_ib *ib_of(struct device *d)
{
	return netdev_priv(to_net_dev(d));
}

static ssize_t mode_store(struct device *d, struct device_attribute *attr, const char *buf,
			  size_t len)
{
	return ipoib_mode_store(d, buf, len, set_mode);
}

static struct device_attribute dev_attr_mode = __ATTR(mode, 0644, ipoib_mode_show, mode_store);

static ssize_t pkey_show(struct device *d, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "0x%04x\n", pkey_of(ib_of(d)));
}
static DEVICE_ATTR_RO(pkey);

static ssize_t umcast_show(struct device *d, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%d\n", ipoib_setting(ib_of(d), umcast));
}

static ssize_t umcast_store(struct device *d, struct device_attribute *attr, const char *buf,
			    size_t len)
{
	unsigned int value;
	int err = kstrtouint(buf, 0, &value);

	if (!err)
		set_umcast(ib_of(d), value);
	return err ?: len;
}
static DEVICE_ATTR_RW(umcast);

static ssize_t parent_show(struct device *d, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%s\n", dev_of(ib_of(d)->parent)->name);
}
static DEVICE_ATTR_RO(parent);

/* A P_Key is all that these files know a child by, so only one of theirs may have it. */
static struct ipoib_ib *find_sysfs_child(const struct ipoib_ib *parent, u16 pkey)
{
	struct ipoib_ib *child;

	list_for_each_entry(child, &parent->children, child_node)
		if (child->from_sysfs && pkey_of(child) == (pkey | IPOIB_PKEY_FULL))
			return child;
	return NULL;
}

static int create_child(struct ipoib_ib *parent, u16 pkey)
{
	struct net_device *dev;
	char name[IFNAMSIZ];
	int err;

	if ((pkey | IPOIB_PKEY_FULL) == pkey_of(parent) || find_sysfs_child(parent, pkey))
		return -ENOTUNIQ;

	snprintf(name, sizeof(name), "%.10s.%04x", dev_of(parent)->name, pkey);
	dev = alloc_device(name, link_queues());
	if (!dev)
		return -ENOMEM;
	ipoib_ib_of(dev)->from_sysfs = true;
	dev_net_set(dev, dev_net(dev_of(parent)));
	err = add_child(parent, dev, pkey, NULL);
	if (err)
		free_netdev(dev);
	return err;
}

static int delete_child(struct ipoib_ib *parent, u16 pkey)
{
	struct ipoib_ib *child = find_sysfs_child(parent, pkey);

	if (!child)
		return -ENODEV;
	unregister_netdevice(dev_of(child));
	return 0;
}

static ssize_t change_children(struct device *d, struct device_attribute *attr, const char *buf,
			       size_t len, int (*change)(struct ipoib_ib *parent, u16 pkey))
{
	struct net_device *dev = to_net_dev(d);
	struct kernfs_node *file;
	u16 pkey;
	int err;

	if (!capable(CAP_NET_ADMIN))
		return -EPERM;
	if (kstrtou16(buf, 0, &pkey))
		return -EINVAL;

	/* Whoever removes this file holds RTNL, which we wait for. So it must not wait for us. */
	dev_hold(dev);
	file = sysfs_break_active_protection(&d->kobj, &attr->attr);
	err = -ENODEV;
	if (file) {
		rtnl_lock();
		if (dev->reg_state == NETREG_REGISTERED)
			err = change(netdev_priv(dev), pkey);
		rtnl_unlock();
		sysfs_unbreak_active_protection(file);
	}
	dev_put(dev);
	return err ?: len;
}

static ssize_t create_child_store(struct device *d, struct device_attribute *attr, const char *buf,
				  size_t len)
{
	return change_children(d, attr, buf, len, create_child);
}
static DEVICE_ATTR_WO(create_child);

static ssize_t delete_child_store(struct device *d, struct device_attribute *attr, const char *buf,
				  size_t len)
{
	return change_children(d, attr, buf, len, delete_child);
}
static DEVICE_ATTR_WO(delete_child);

static struct attribute *parent_files[] = {
	&dev_attr_mode.attr, &dev_attr_pkey.attr, &dev_attr_umcast.attr,
	&dev_attr_create_child.attr, &dev_attr_delete_child.attr, NULL
};

static struct attribute *child_files[] = {
	&dev_attr_mode.attr, &dev_attr_pkey.attr, &dev_attr_umcast.attr, &dev_attr_parent.attr, NULL
};

/* A device has room for one group, and older kernels warn of hidden files on a change of owner. */
static const struct attribute_group parent_group = { .attrs = parent_files };
static const struct attribute_group child_group = { .attrs = child_files };

/* ---- For the module ---- */

/* Stock takes any InfiniBand parent for its own, so it must never get a request about ours. */
int ipoib_ib_register(void)
{
	int err = rtnl_link_register(&link_ops);

	if (err == -EEXIST) {
		pr_err("ipoib_eth: the InfiniBand face replaces ib_ipoib, which is loaded; unload it first\n");
		return -EBUSY;
	}
	if (err)
		return err;
	err = ipoib_ib_debugfs_start();
	if (err)
		rtnl_link_unregister(&link_ops);
	return err;
}

void ipoib_ib_unregister(void)
{
	ipoib_ib_debugfs_stop();
	rtnl_link_unregister(&link_ops);
}

struct ipoib_iface *ipoib_ib_create(struct ib_device *ibdev, u32 num,
				    const struct ethtool_ops *ethtool, ipoib_notify_fn *notify)
{
	struct net_device *dev = alloc_device("ib%d", ipoib_max_queues(ibdev));
	struct ipoib_iface *iface;
	int err;

	if (!dev)
		return ERR_PTR(-ENOMEM);
	iface = netdev_priv(dev);
	iface->notify = notify;
	dev->ethtool_ops = ethtool;
	dev->sysfs_groups[0] = &parent_group;
	dev_net_set(dev, ipoib_net_of(ibdev));

	rtnl_lock();
	err = ipoib_ib_add(dev, ibdev, num, 0);
	if (err)
		free_netdev(dev);
	rtnl_unlock();
	return err ? ERR_PTR(err) : iface;
}

/* Children hold their parent, so this returns only when the last of them is gone. */
void ipoib_ib_destroy(struct ipoib_iface *iface)
{
	struct ipoib_ib *ib = container_of(iface, struct ipoib_ib, iface), *child;
	LIST_HEAD(doomed);

	rtnl_lock();
	/* Or it would stop its children in the midst of their removal. */
	dev_close(dev_of(ib));
	list_for_each_entry(child, &ib->children, child_node)
		unregister_netdevice_queue(dev_of(child), &doomed);
	unregister_netdevice_queue(dev_of(ib), &doomed);
	unregister_netdevice_many(&doomed);
	rtnl_unlock();
}
