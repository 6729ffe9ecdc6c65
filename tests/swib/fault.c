// SPDX-License-Identifier: GPL-2.0
/* Things going wrong: faults that a test asks for, and rules that a consumer breaks. */
#include <linux/delay.h>

#include "swib.h"

#define MCMEMBER_JOIN_STATE	48	/* offset in the record */
#define JOIN_SEND_ONLY_FULL	8
#define SA_REQUEST_INVALID	0x0200

/* Totals, which outlive the adapters. */
u64 swib_violations, swib_leaks;

static const char *const verb_names[] = {
	[SWIB_ALLOC_PD] = "alloc_pd",
	[SWIB_CREATE_CQ] = "create_cq",
	[SWIB_MODIFY_CQ] = "modify_cq",
	[SWIB_CREATE_SRQ] = "create_srq",
	[SWIB_CREATE_QP] = "create_qp",
	[SWIB_MODIFY_QP] = "modify_qp",
	[SWIB_CREATE_AH] = "create_ah",
	[SWIB_ATTACH_MCAST] = "attach_mcast",
	[SWIB_ANY_VERB] = "any",
	[SWIB_QUERY_PORT] = "query_port",
	[SWIB_POST_SEND] = "post_send",
	[SWIB_POST_RECV] = "post_recv",
	[SWIB_POST_SRQ_RECV] = "post_srq_recv",
	[SWIB_POST_MAD] = "post_mad",
	[SWIB_ENGINE_ALLOC] = "engine_alloc",
	[SWIB_ENGINE_INIT] = "engine_init",
	[SWIB_ENGINE_OPEN] = "engine_open",
	[SWIB_ENGINE_RESIZE] = "engine_mtu",
};

/* Returns the error that most verbs give for it. */
int swib_violation(struct swib_adapter *adapter, enum swib_counter kind)
{
	lockdep_assert_held(&swib_lock);
	swib_violations++;
	if (!adapter->counters[kind]++)
		pr_err("swib%u: violation: %s, in %ps\n", adapter->index,
		       swib_counter_names[kind], (void *)_RET_IP_);
	return -EINVAL;
}

/* Kernels without might_sleep()'s checks still show the worst cases. */
void swib_check_context(struct swib_adapter *adapter)
{
	unsigned long flags;

	if (!preempt_count() && !irqs_disabled()) {
		might_sleep();
		return;
	}
	spin_lock_irqsave(&swib_lock, flags);
	swib_violation(adapter, SWIB_BAD_CONTEXT);
	spin_unlock_irqrestore(&swib_lock, flags);
}

/* A real verb allocates, and reclaim may then wait for I/O that needs this very worker. */
void swib_may_sleep(struct swib_adapter *adapter)
{
	unsigned long flags;

	swib_check_context(adapter);
	if (!current_work() || current->flags & PF_MEMALLOC_NOIO)
		return;
	spin_lock_irqsave(&swib_lock, flags);
	adapter->counters[SWIB_WORKER_IO_VERBS]++;
	spin_unlock_irqrestore(&swib_lock, flags);
}

/* A verb for which a real adapter's driver waits for the firmware. */
void swib_command(struct swib_adapter *adapter)
{
	u32 usecs = READ_ONCE(adapter->faults.command_us);

	swib_may_sleep(adapter);
	if (usecs)
		usleep_range(usecs, usecs + 1);
}

int swib_sleeping_verb(struct swib_adapter *adapter, enum swib_verb verb)
{
	unsigned long flags;
	bool fail;

	swib_command(adapter);
	spin_lock_irqsave(&swib_lock, flags);
	fail = swib_fault_verb(adapter, verb);
	spin_unlock_irqrestore(&swib_lock, flags);
	return fail ? -ENOMEM : 0;
}

/* Called without the lock. */
void swib_count_object(struct swib_adapter *adapter, enum swib_counter kind, int change)
{
	spin_lock_irq(&swib_lock);
	adapter->counters[kind] += change;
	spin_unlock_irq(&swib_lock);
}

int swib_fault_arm(struct swib_adapter *adapter, const char *verb, u32 nth, u32 count)
{
	int index = match_string(verb_names, ARRAY_SIZE(verb_names), verb);

	if (index < 0)
		return index;
	adapter->faults.verb = index;
	adapter->faults.calls_to_pass = nth - 1;
	adapter->faults.calls_to_fail = nth ? count : 0;
	return 0;
}

bool __swib_fault_verb(struct swib_adapter *adapter, enum swib_verb verb)
{
	struct swib_faults *faults = &adapter->faults;

	if (faults->verb != verb && !(faults->verb == SWIB_ANY_VERB && verb < SWIB_ANY_VERB))
		return false;
	if (faults->calls_to_pass) {
		faults->calls_to_pass--;
		return false;
	}
	return swib_fault_lose(adapter, &faults->calls_to_fail);
}

bool swib_fault_lose(struct swib_adapter *adapter, u32 *budget)
{
	if (likely(!*budget))
		return false;
	--*budget;
	adapter->counters[SWIB_FAULTS]++;
	return true;
}

/* In the place of the subnet administrator, or of one of the crowd. */
static void answer(struct swib_port *from, const struct swib_packet *request, struct ib_sa_mad *mad)
{
	const struct kvec vec = { mad, sizeof(*mad) };
	const struct swib_packet reply = {
		.slid = request->dlid,
		.dlid = request->slid,
		.pkey = request->pkey | SWIB_PKEY_FULL,
		.sqpn = 1,
		.dqpn = 1,
		.qkey = request->qkey,
		.vec = &vec,
		.len = sizeof(*mad),
	};

	swib_capture(&reply);
	swib_ud_receive(from, &reply);
}

/* Sees every packet from QP 1. Returns true if it is to go no further. */
bool swib_fault_mad(struct swib_port *from, const struct swib_packet *packet)
{
	struct swib_adapter *adapter = from->adapter;
	struct swib_faults *faults = &adapter->faults;
	struct swib_cursor payload = { packet->vec };
	struct ib_sa_mad mad;
	u16 attribute;
	bool join;

	if (packet->len != sizeof(mad))
		return false;
	swib_cursor_read(&payload, &mad, sizeof(mad));
	if (mad.mad_hdr.mgmt_class == IB_MGMT_CLASS_CM) {
		if (swib_fault_lose(adapter, &faults->lose_cm))
			return true;
		if (!swib_crowd_answer_cm(packet, (struct ib_mad *)&mad))
			return false;
		answer(from, packet, &mad);
		return true;
	}
	if (mad.mad_hdr.mgmt_class != IB_MGMT_CLASS_SUBN_ADM)
		return false;

	attribute = be16_to_cpu(mad.mad_hdr.attr_id);
	join = attribute == IB_SA_ATTR_MC_MEMBER_REC && mad.mad_hdr.method == IB_MGMT_METHOD_SET;
	adapter->counters[SWIB_TX_JOINS] += join;
	adapter->counters[SWIB_TX_PATH_QUERIES] += attribute == IB_SA_ATTR_PATH_REC &&
						   !(mad.mad_hdr.method & IB_MGMT_METHOD_RESP);
	if (join && faults->refuse_send_only &&
	    mad.data[MCMEMBER_JOIN_STATE] & JOIN_SEND_ONLY_FULL) {
		mad.mad_hdr.status = cpu_to_be16(SA_REQUEST_INVALID);
		adapter->counters[SWIB_FAULTS]++;
	} else if (swib_fault_lose(adapter, &faults->lose_sa)) {
		return true;
	} else if (!swib_crowd_find_path(packet, &mad)) {
		return swib_vport_amend_path(from, packet, &mad);
	}
	mad.mad_hdr.method = IB_MGMT_METHOD_GET_RESP;
	answer(from, packet, &mad);
	return true;
}
