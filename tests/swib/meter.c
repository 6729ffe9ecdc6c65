// SPDX-License-Identifier: GPL-2.0
/*
 * The benchmark's meter. It divides one CPU's clock cycles, which under QEMU's -icount are
 * instructions, between two hosts: A has the adapters of even number, and B the others.
 *
 * A process's time goes to the account that it has joined. Softirqs and kernel threads work for
 * the host whose adapter was last used, or for "both" if there is none. Nobody pays for the
 * adapters' own work, idle time, timer interrupts, other processes, or the meter itself.
 */
#include <linux/debugfs.h>
#include <linux/sort.h>
#include <linux/timex.h>
#include <linux/tracepoint.h>

#include <asm/irq_regs.h>

#include "swib.h"

#define PROFILE_PERIOD_NS	9973	/* a prime, to keep out of step with the traffic */
#define PROFILE_SAMPLES		SZ_128K

enum { HOST_A, HOST_B, BOTH, NOBODY, ACCOUNTS };

/* An open file, through which a process has joined an account. */
struct member {
	struct list_head node;
	const struct task_struct *task;
	u32 account;
};

bool swib_metering;
u32 swib_meter_host;

static LIST_HEAD(members);
static u64 totals[ACCOUNTS];
static cycles_t last;
static u32 task_account, pauses;
static bool in_kernel_thread, serving_softirq;

static struct hrtimer profile_timer;
static bool profiling;
static u32 interrupted_account, nr_samples;
static unsigned long samples[PROFILE_SAMPLES];

static u32 payer(void)
{
	if (pauses)
		return NOBODY;
	return serving_softirq || in_kernel_thread ? swib_meter_host : task_account;
}

/* Charges the time since the last event, and then does @change for free. */
#define SETTLE(change) do {				\
	cycles_t now = get_cycles();			\
	unsigned long flags;				\
							\
	local_irq_save(flags);				\
	totals[payer()] += max(now, last) - last;	\
	change;						\
	last = get_cycles();				\
	local_irq_restore(flags);			\
} while (0)

void __swib_meter_pause(int change)
{
	SETTLE(pauses += change);
}

static void follow(const struct task_struct *task)
{
	const struct member *member;

	in_kernel_thread = task->flags & PF_KTHREAD && !is_idle_task(task);
	task_account = NOBODY;
	swib_meter_host = BOTH;
	list_for_each_entry(member, &members, node) {
		if (member->task == task) {
			task_account = member->account;
			swib_meter_host = member->account;
		}
	}
}

/* These leave out the tracepoints' last arguments, which vary between kernels. */

static void on_switch(void *data, bool preempt, struct task_struct *from, struct task_struct *to)
{
	SETTLE(follow(to));
}

static void on_softirq(void *entering)
{
	SETTLE(serving_softirq = entering);
}

static void on_poll(void *data)
{
	SETTLE();
}

static void on_timer(void *entering)
{
	SETTLE(interrupted_account = payer(); pauses += entering ? 1 : -1);
}

static const struct probe {
	const char *name;
	void *function, *data;
} probes[] = {
	{ "sched_switch", on_switch },
	{ "softirq_entry", on_softirq, &members },
	{ "softirq_exit", on_softirq },
	{ "napi_poll", on_poll },
	{ "local_timer_entry", on_timer, &members },
	{ "local_timer_exit", on_timer },
};

static void hook(struct tracepoint *point, void *on)
{
	const struct probe *probe;

	for (probe = probes; probe < probes + ARRAY_SIZE(probes); probe++) {
		if (strcmp(point->name, probe->name))
			continue;
		if (on)
			tracepoint_probe_register(point, probe->function, probe->data);
		else
			tracepoint_probe_unregister(point, probe->function, probe->data);
	}
}

static enum hrtimer_restart take_sample(struct hrtimer *timer)
{
	if (interrupted_account != NOBODY && nr_samples < PROFILE_SAMPLES && get_irq_regs())
		samples[nr_samples++] = user_mode(get_irq_regs()) ? 0 :
					instruction_pointer(get_irq_regs());
	hrtimer_forward_now(timer, PROFILE_PERIOD_NS);
	return HRTIMER_RESTART;
}

static int meter_open(struct inode *inode, struct file *file)
{
	struct member *member;

	if (num_online_cpus() > 1)
		return -EOPNOTSUPP;
	member = kzalloc(sizeof(*member), GFP_KERNEL);
	if (!member)
		return -ENOMEM;
	file->private_data = member;
	SETTLE(list_add(&member->node, &members));
	return 0;
}

static int meter_release(struct inode *inode, struct file *file)
{
	struct member *member = file->private_data;

	SETTLE(list_del(&member->node));
	kfree(member);
	hrtimer_cancel(&profile_timer);
	return 0;
}

static void start(void)
{
	if (!swib_metering)
		for_each_kernel_tracepoint(hook, &members);
	if (profiling)
		hrtimer_start(&profile_timer, PROFILE_PERIOD_NS, HRTIMER_MODE_REL);
	SETTLE(swib_metering = true; pauses = 0; serving_softirq = false; follow(current);
	       memset(totals, 0, sizeof(totals)));
}

/* "a", "b" or "-" joins a host's account or nobody's. "0" starts a count. */
static ssize_t meter_write(struct file *file, const char __user *from, size_t len, loff_t *pos)
{
	struct member *member = file->private_data;
	char command;

	if (!len || get_user(command, from))
		return -EFAULT;
	if (command == '0') {
		start();
		return len;
	}
	if (command != 'a' && command != 'b' && command != '-')
		return -EINVAL;
	SETTLE(member->task = current; member->account = command == '-' ? NOBODY : command - 'a';
	       follow(current));
	return len;
}

/* Gives what A, B and both have spent since the start, and stops the profile. */
static ssize_t meter_read(struct file *file, char __user *to, size_t len, loff_t *pos)
{
	u64 spent[ACCOUNTS];
	char text[64];

	SETTLE(memcpy(spent, totals, sizeof(spent)));
	hrtimer_cancel(&profile_timer);
	return simple_read_from_buffer(to, len, pos, text,
				       scnprintf(text, sizeof(text), "%llu %llu %llu\n",
						 spent[HOST_A], spent[HOST_B], spent[BOTH]));
}

static const struct file_operations meter_fops = {
	.owner = THIS_MODULE,
	.open = meter_open,
	.release = meter_release,
	.write = meter_write,
	.read = meter_read,
	.llseek = default_llseek,
};

static int compare(const void *a, const void *b)
{
	unsigned long x = *(const unsigned long *)a, y = *(const unsigned long *)b;

	return (x > y) - (x < y);
}

/* A line for each address that was sampled: how often, and its function. */
static int profile_show(struct seq_file *file, void *unused)
{
	u32 first = 0, i;

	sort(samples, nr_samples, sizeof(*samples), compare, NULL);
	for (i = 1; i <= nr_samples; i++) {
		if (i < nr_samples && samples[i] == samples[first])
			continue;
		if (samples[first])
			seq_printf(file, "%u %ps\n", i - first, (void *)samples[first]);
		else
			seq_printf(file, "%u (user space)\n", i - first);
		first = i;
	}
	return 0;
}

static int profile_open(struct inode *inode, struct file *file)
{
	return single_open_size(file, profile_show, NULL, SZ_1M);
}

/* Any write forgets the samples, and has the counts from now on profiled. */
static ssize_t profile_write(struct file *file, const char __user *from, size_t len, loff_t *pos)
{
	profiling = true;
	nr_samples = 0;
	return len;
}

static const struct file_operations profile_fops = {
	.owner = THIS_MODULE,
	.open = profile_open,
	.release = single_release,
	.read = seq_read,
	.write = profile_write,
	.llseek = seq_lseek,
};

void swib_meter_init(struct dentry *root)
{
	hrtimer_setup(&profile_timer, take_sample, CLOCK_MONOTONIC, HRTIMER_MODE_REL);
	debugfs_create_file("meter", 0600, root, NULL, &meter_fops);
	debugfs_create_file("profile", 0600, root, NULL, &profile_fops);
}

void swib_meter_exit(void)
{
	if (!swib_metering)
		return;
	for_each_kernel_tracepoint(hook, NULL);
	tracepoint_synchronize_unregister();
}
