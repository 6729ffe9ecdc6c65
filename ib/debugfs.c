// SPDX-License-Identifier: GPL-2.0
/* Stock's lists of groups and paths: ipoib/NAME_mcg and ipoib/NAME_path in debugfs. */
#include <linux/debugfs.h>
#include <linux/seq_file.h>

#include "core/mcast.h"
#include "ib/ib.h"

static struct dentry *folder;

/* The position in a file is the cursor of its table, so a long list is read in linear time. */
static void *object_at(struct seq_file *file, loff_t *pos, bool groups)
{
	unsigned long cursor = *pos;
	void *object;

	if (groups)
		object = ipoib_group_next(file->private, &cursor);
	else
		object = ipoib_peer_next(file->private, &cursor);
	if (object)
		*pos = cursor - 1;
	return object;
}

static void stop(struct seq_file *file, void *object) __releases(RCU)
{
	rcu_read_unlock();
}

static const char *yes_no(bool yes)
{
	return yes ? "yes" : "no";
}

/* Without leading zeros, and without "::". */
static void show_gid(struct seq_file *file, const union ib_gid *gid)
{
	unsigned int i;

	for (i = 0; i < sizeof(gid->raw); i += 2)
		seq_printf(file, "%s%x", i ? ":" : "GID: ", gid->raw[i] << 8 | gid->raw[i + 1]);
	seq_putc(file, '\n');
}

static void *first_group(struct seq_file *file, loff_t *pos) __acquires(RCU)
{
	rcu_read_lock();
	return object_at(file, pos, true);
}

static void *next_group(struct seq_file *file, void *group, loff_t *pos)
{
	++*pos;
	return object_at(file, pos, true);
}

static int show_group(struct seq_file *file, void *object)
{
	const struct ipoib_group *group = object;

	show_gid(file, &group->mgid);
	seq_printf(file, "  created: %10ld\n", group->created);
	seq_printf(file, "  queuelen: %9u\n", ipoib_waitq_len(&group->waiting));
	seq_printf(file, "  complete: %9s\n", yes_no(rcu_access_pointer(group->ah)));
	seq_printf(file, "  send_only: %8s\n\n", yes_no(!READ_ONCE(group->join.member)));
	return 0;
}

static void *first_path(struct seq_file *file, loff_t *pos) __acquires(RCU)
{
	rcu_read_lock();
	return object_at(file, pos, false);
}

static void *next_path(struct seq_file *file, void *peer, loff_t *pos)
{
	++*pos;
	return object_at(file, pos, false);
}

static int show_path(struct seq_file *file, void *object)
{
	const struct ipoib_peer *peer = object;
	bool complete = rcu_access_pointer(peer->ah);
	struct sa_path_rec path = peer->path;
	int mbits;

	show_gid(file, &peer->addr.gid);
	seq_printf(file, "  complete: %6s\n", yes_no(complete));
	if (complete) {
		mbits = ib_rate_to_mbps(path.rate);
		seq_printf(file, "  DLID:     0x%04x\n", be32_to_cpu(sa_path_get_dlid(&path)));
		seq_printf(file, "  SL: %12u\n", path.sl);
		seq_printf(file, "  rate: %8d.%d Gb/sec\n", mbits / 1000, mbits % 1000);
	}
	seq_putc(file, '\n');
	return 0;
}

static const struct seq_operations groups_sops = {
	.start = first_group,
	.next = next_group,
	.stop = stop,
	.show = show_group,
};

DEFINE_SEQ_ATTRIBUTE(groups);

static const struct seq_operations paths_sops = {
	.start = first_path,
	.next = next_path,
	.stop = stop,
	.show = show_path,
};

DEFINE_SEQ_ATTRIBUTE(paths);

/* Interfaces in different namespaces may have one name. The first of them gets the file. */
static struct dentry *add_file(struct ipoib_ib *ib, const char *suffix,
			       const struct file_operations *fops)
{
	char name[IFNAMSIZ + sizeof("_path")];
	struct dentry *taken;

	snprintf(name, sizeof(name), "%s_%s", ib->iface.port.dev->name, suffix);
	taken = debugfs_lookup(name, folder);
	if (!taken)
		return debugfs_create_file(name, 0444, folder, ib->link, fops);
	dput(taken);
	return NULL;
}

/* A removal waits for readers, and the link outlives its device's registration. */
static int device_event(struct notifier_block *nb, unsigned long event, void *data)
{
	struct ipoib_ib *ib = ipoib_ib_of(netdev_notifier_info_to_dev(data));

	if (ib && (event == NETDEV_UNREGISTER || event == NETDEV_CHANGENAME)) {
		debugfs_remove(ib->groups_file);
		debugfs_remove(ib->paths_file);
		ib->groups_file = NULL;
		ib->paths_file = NULL;
	}
	if (ib && (event == NETDEV_REGISTER || event == NETDEV_CHANGENAME)) {
		ib->groups_file = add_file(ib, "mcg", &groups_fops);
		ib->paths_file = add_file(ib, "path", &paths_fops);
	}
	return NOTIFY_DONE;
}

static struct notifier_block notifier = { .notifier_call = device_event };

int ipoib_ib_debugfs_start(void)
{
	int err;

	folder = debugfs_create_dir("ipoib", NULL);
	err = register_netdevice_notifier(&notifier);
	if (err)
		debugfs_remove(folder);
	return err;
}

void ipoib_ib_debugfs_stop(void)
{
	unregister_netdevice_notifier(&notifier);
	debugfs_remove(folder);
}
