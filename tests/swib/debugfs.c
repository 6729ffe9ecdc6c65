// SPDX-License-Identifier: GPL-2.0
/* The controls under /sys/kernel/debug/swib. Documentation/test-subnet.md lists them. */
#include <linux/debugfs.h>

#include "swib.h"

#define MAX_COMMAND 128

const char *const swib_counter_names[SWIB_COUNTERS] = {
	[SWIB_PDS] = "pds",
	[SWIB_CQS] = "cqs",
	[SWIB_SRQS] = "srqs",
	[SWIB_QPS] = "qps",
	[SWIB_RC_QPS] = "rc_qps",
	[SWIB_AHS] = "ahs",
	[SWIB_MRS] = "mrs",
	[SWIB_ENGINES] = "engines",
	[SWIB_GROUPS] = "groups",
	[SWIB_TX_UD] = "tx_ud",
	[SWIB_TX_RC] = "tx_rc",
	[SWIB_TX_MAD] = "tx_mad",
	[SWIB_TX_PATH_QUERIES] = "tx_path_queries",
	[SWIB_TX_JOINS] = "tx_joins",
	[SWIB_TX_LSO] = "tx_lso",
	[SWIB_TX_CSUM] = "tx_csum",
	[SWIB_RX_UD] = "rx_ud",
	[SWIB_RX_RC] = "rx_rc",
	[SWIB_ENGINE_TX] = "engine_tx",
	[SWIB_ENGINE_RX] = "engine_rx",
	[SWIB_SENDS] = "sends",
	[SWIB_SEND_PIECES] = "send_pieces",
	[SWIB_INLINE_SENDS] = "inline_sends",
	[SWIB_MAPPINGS] = "mappings",
	[SWIB_BYTES_READ] = "bytes_read",
	[SWIB_BYTES_WRITTEN] = "bytes_written",
	[SWIB_CABLE_BYTES] = "cable_bytes",
	[SWIB_LONGEST_UD] = "longest_ud",
	[SWIB_LONGEST_RC] = "longest_rc",
	[SWIB_INTERRUPTS] = "interrupts",
	[SWIB_DOORBELLS] = "doorbells",
	[SWIB_SRQ_LIMITS] = "srq_limits",
	[SWIB_VECTORS] = "vectors",
	[SWIB_MODERATIONS] = "moderations",
	[SWIB_RC_LIDS] = "rc_lids",
	[SWIB_TAILS] = "tails",
	[SWIB_NONZERO_TAILS] = "nonzero_tails",
	[SWIB_WORKER_IO_VERBS] = "worker_io_verbs",
	[SWIB_NO_ROUTE] = "no_route",
	[SWIB_NO_QP] = "no_qp",
	[SWIB_NO_RECV] = "no_recv",
	[SWIB_SHORT_RECV] = "short_recv",
	[SWIB_PKEY_DROPS] = "pkey_drops",
	[SWIB_QKEY_DROPS] = "qkey_drops",
	[SWIB_GID_DROPS] = "gid_drops",
	[SWIB_MTU_DROPS] = "mtu_drops",
	[SWIB_RNR_NAKS] = "rnr_naks",
	[SWIB_RNR_WAITS] = "rnr_waits",
	[SWIB_LONGEST_RNR_WAIT] = "longest_rnr_wait",
	[SWIB_RC_TIMEOUTS] = "rc_timeouts",
	[SWIB_GROUPS_REFUSED] = "groups_refused",
	[SWIB_FAULTS] = "faults",
	[SWIB_OVERSIZE_UD] = "oversize_ud",
	[SWIB_SQ_OVERFLOW] = "sq_overflow",
	[SWIB_RQ_OVERFLOW] = "rq_overflow",
	[SWIB_CQ_OVERFLOW] = "cq_overflow",
	[SWIB_BAD_TRANSITION] = "bad_transition",
	[SWIB_BAD_STATE] = "bad_state",
	[SWIB_BAD_ATTRIBUTE] = "bad_attribute",
	[SWIB_BAD_SGE] = "bad_sge",
	[SWIB_BAD_LKEY] = "bad_lkey",
	[SWIB_BAD_RKEY] = "bad_rkey",
	[SWIB_BAD_OPCODE] = "bad_opcode",
	[SWIB_BAD_AH] = "bad_ah",
	[SWIB_BAD_OFFLOAD] = "bad_offload",
	[SWIB_BAD_ATTACH] = "bad_attach",
	[SWIB_BAD_CONTEXT] = "bad_context",
	[SWIB_BUSY_DESTROY] = "busy_destroy",
	[SWIB_ENGINE_NO_LOCK] = "engine_no_lock",
	[SWIB_ENGINE_STOPPED] = "engine_stopped",
	[SWIB_ENGINE_DOORBELL] = "engine_doorbell",
	[SWIB_ENGINE_PARENT] = "engine_parent",
	[SWIB_ENGINE_MTU] = "engine_mtu",
	[SWIB_ENGINE_NO_RTNL] = "engine_no_rtnl",
};

static struct dentry *root;

static int read_command(char *command, const char __user *from, size_t len)
{
	if (len >= MAX_COMMAND)
		return -E2BIG;
	if (copy_from_user(command, from, len))
		return -EFAULT;
	command[len] = '\0';
	return 0;
}

static ssize_t add_write(struct file *file, const char __user *from, size_t len, loff_t *pos)
{
	char command[MAX_COMMAND];
	int err = read_command(command, from, len) ?: swib_add(strim(command));

	return err ?: (ssize_t)len;
}

static const struct file_operations add_fops = {
	.owner = THIS_MODULE,
	.write = add_write,
};

static int remove_set(void *unused, u64 index)
{
	return swib_remove(min_t(u64, index, SWIB_MAX_ADAPTERS));
}
DEFINE_DEBUGFS_ATTRIBUTE(remove_fops, NULL, remove_set, "%llu\n");

/* "VERB NTH [COUNT]" */
static ssize_t fail_write(struct file *file, const char __user *from, size_t len, loff_t *pos)
{
	char command[MAX_COMMAND], verb[16];
	int err = read_command(command, from, len);
	u32 nth, count = 1;

	if (err)
		return err;
	if (sscanf(command, "%15s %u %u", verb, &nth, &count) < 2)
		return -EINVAL;
	spin_lock_irq(&swib_lock);
	err = swib_fault_arm(file->private_data, verb, nth, count);
	spin_unlock_irq(&swib_lock);
	return err ?: (ssize_t)len;
}

static const struct file_operations fail_fops = {
	.owner = THIS_MODULE,
	.open = simple_open,
	.write = fail_write,
};

static int stall_set(void *data, u64 on)
{
	struct swib_adapter *adapter = data;
	struct swib_qp *qp;
	unsigned long qpn;

	spin_lock_irq(&swib_lock);
	xa_for_each(&adapter->qps, qpn, qp) {
		if (qp->state != IB_QPS_RTS)
			continue;
		if (qp->engine) {
			swib_engine_stall(qp->engine, on);
			continue;
		}
		qp->stalled = on;
		swib_schedule(qp);
	}
	spin_unlock_irq(&swib_lock);
	return 0;
}
DEFINE_DEBUGFS_ATTRIBUTE(stall_fops, NULL, stall_set, "%llu\n");

static int withhold_set(void *data, u64 on)
{
	struct swib_adapter *adapter = data;
	struct swib_cq *cq;

	spin_lock_irq(&swib_lock);
	adapter->faults.withhold = on;
	list_for_each_entry(cq, &adapter->cqs, node)
		swib_cq_release(cq);
	spin_unlock_irq(&swib_lock);
	return 0;
}
DEFINE_DEBUGFS_ATTRIBUTE(withhold_fops, NULL, withhold_set, "%llu\n");

static int fail_ud_recv_set(void *data, u64 on)
{
	struct swib_adapter *adapter = data;
	struct swib_qp *qp;
	unsigned long qpn;

	spin_lock_irq(&swib_lock);
	xa_for_each(&adapter->qps, qpn, qp)
		if (on && qp->ib.qp_type == IB_QPT_UD && !qp->engine)
			swib_rq_spoil(qp->rq);
	spin_unlock_irq(&swib_lock);
	return 0;
}
DEFINE_DEBUGFS_ATTRIBUTE(fail_ud_recv_fops, NULL, fail_ud_recv_set, "%llu\n");

static int cut_crowd_set(void *data, u64 how)
{
	struct swib_adapter *adapter = data;
	struct swib_qp *qp;
	unsigned long qpn;

	spin_lock_irq(&swib_lock);
	xa_for_each(&adapter->qps, qpn, qp)
		if (how && swib_qp_receives(qp) && swib_crowd_has(qp->av.dlid))
			swib_recv_half(qp, how > 1);
	spin_unlock_irq(&swib_lock);
	return 0;
}
DEFINE_DEBUGFS_ATTRIBUTE(cut_crowd_fops, NULL, cut_crowd_set, "%llu\n");

static int mbits_set(void *adapter, u64 mbits)
{
	if (mbits > U32_MAX)
		return -ERANGE;
	spin_lock_irq(&swib_lock);
	swib_cable_set_speed(adapter, mbits);
	spin_unlock_irq(&swib_lock);
	return 0;
}
DEFINE_DEBUGFS_ATTRIBUTE(mbits_fops, NULL, mbits_set, "%llu\n");

static int count_mappings_set(void *adapter, u64 on)
{
	return swib_count_mappings(adapter, on);
}
DEFINE_DEBUGFS_ATTRIBUTE(count_mappings_fops, NULL, count_mappings_set, "%llu\n");

static int vector_bytes_show(struct seq_file *file, void *unused)
{
	const struct swib_adapter *adapter = file->private;
	u32 i;

	for (i = 0; i < adapter->variant.vectors; i++)
		seq_printf(file, "%llu %llu\n", adapter->vectors[i].sent,
			   adapter->vectors[i].received);
	return 0;
}
DEFINE_SHOW_ATTRIBUTE(vector_bytes);

static int link_set(void *port, u64 up)
{
	spin_lock_irq(&swib_lock);
	swib_switch_set_link(port, up);
	spin_unlock_irq(&swib_lock);
	return 0;
}
DEFINE_DEBUGFS_ATTRIBUTE(link_fops, NULL, link_set, "%llu\n");

static void add_port(struct swib_port *port, struct dentry *parent)
{
	char name[sizeof("port255")];
	struct dentry *dir;

	snprintf(name, sizeof(name), "port%u", port->num);
	dir = debugfs_create_dir(name, parent);
	debugfs_create_file_unsafe("link", 0200, dir, port, &link_fops);
	debugfs_create_file("inject", 0200, dir, port, &swib_inject_fops);
}

void swib_debugfs_add(struct swib_adapter *adapter)
{
	struct dentry *dir = debugfs_create_dir(adapter->ib.node_desc, root);
	struct dentry *counters = debugfs_create_dir("counters", dir);
	struct swib_faults *faults = &adapter->faults;
	u32 i;

	adapter->debugfs = dir;
	for (i = 0; i < SWIB_COUNTERS; i++)
		debugfs_create_u64(swib_counter_names[i], i <= SWIB_LAST_OBJECT ? 0400 : 0600,
				   counters, &adapter->counters[i]);
	for (i = 0; i < adapter->variant.ports; i++)
		add_port(&adapter->ports[i], dir);

	debugfs_create_file_unsafe("mbits", 0200, dir, adapter, &mbits_fops);
	debugfs_create_file_unsafe("count_mappings", 0200, dir, adapter, &count_mappings_fops);
	debugfs_create_file("vector_bytes", 0400, dir, adapter, &vector_bytes_fops);
	debugfs_create_u32("take_kbits", 0600, dir, &faults->take_kbits);
	debugfs_create_file("fail", 0200, dir, adapter, &fail_fops);
	debugfs_create_file_unsafe("stall", 0200, dir, adapter, &stall_fops);
	debugfs_create_file_unsafe("withhold", 0200, dir, adapter, &withhold_fops);
	debugfs_create_file_unsafe("fail_ud_recv", 0200, dir, adapter, &fail_ud_recv_fops);
	debugfs_create_u32("fail_ud_send", 0600, dir, &faults->fail_ud_send);
	debugfs_create_file_unsafe("cut_crowd", 0200, dir, adapter, &cut_crowd_fops);
	debugfs_create_u32("command_time", 0600, dir, &faults->command_us);
	debugfs_create_u32("hold_interrupts", 0600, dir, &faults->hold_ms);
	debugfs_create_u32("stall_smp", 0600, dir, &faults->stall_smp_ms);
	debugfs_create_u32("lose_ud", 0600, dir, &faults->lose_ud);
	debugfs_create_u32("lose_engine", 0600, dir, &faults->lose_engine);
	debugfs_create_u32("lose_rc", 0600, dir, &faults->lose_rc);
	debugfs_create_u32("lose_sa", 0600, dir, &faults->lose_sa);
	debugfs_create_u32("lose_cm", 0600, dir, &faults->lose_cm);
	debugfs_create_bool("refuse_send_only", 0600, dir, &faults->refuse_send_only);
}

void swib_debugfs_init(void)
{
	root = debugfs_create_dir("swib", NULL);
	debugfs_create_file("add", 0200, root, NULL, &add_fops);
	debugfs_create_file_unsafe("remove", 0200, root, NULL, &remove_fops);
	debugfs_create_u64("violations", 0600, root, &swib_violations);
	debugfs_create_u64("leaks", 0600, root, &swib_leaks);
	swib_capture_init(root);
	swib_crowd_init(root);
	swib_meter_init(root);
}

void swib_debugfs_exit(void)
{
	debugfs_remove(root);
}
