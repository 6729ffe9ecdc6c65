// SPDX-License-Identifier: GPL-2.0
/* Which QPs are attached to which groups. Each attachment counts against the limit. */
#include <linux/jhash.h>

#include "swib.h"

struct attachment {
	struct hlist_node node;
	union ib_gid mgid;
	u16 mlid;
	struct swib_qp *qp;
};

static u32 mgid_hash(const union ib_gid *mgid)
{
	return jhash(mgid, sizeof(*mgid), 0);
}

static struct attachment *find(struct swib_qp *qp, const union ib_gid *mgid, u16 mlid)
{
	struct swib_adapter *adapter = to_adapter(qp->ib.device);
	u32 hash = mgid_hash(mgid);
	struct attachment *entry;

	hash_for_each_possible(adapter->groups, entry, node, hash)
		if (entry->qp == qp && entry->mlid == mlid &&
		    !memcmp(&entry->mgid, mgid, sizeof(*mgid)))
			return entry;
	return NULL;
}

static bool is_blocked(const struct swib_qp *qp, const struct swib_packet *packet)
{
	return qp->blocks_loopback && packet->sqpn == qp->ib.qp_num &&
	       swib_port_has_lid(qp->port, packet->slid);
}

void swib_mcast_receive(struct swib_port *port, const struct swib_packet *packet)
{
	const union ib_gid *mgid = &packet->grh.dgid;
	u32 hash = mgid_hash(mgid);
	struct attachment *entry;

	/* Like mlx4 and mlx5, steer by MGID alone: the MLID only gets a packet to the port. */
	hash_for_each_possible(port->adapter->groups, entry, node, hash)
		if (entry->qp->port == port && !memcmp(&entry->mgid, mgid, sizeof(*mgid)) &&
		    !is_blocked(entry->qp, packet))
			swib_ud_receive_on(entry->qp, packet);
}

static int swib_attach_mcast(struct ib_qp *qp, union ib_gid *mgid, u16 mlid)
{
	struct swib_adapter *adapter = to_adapter(qp->device);
	int err = swib_sleeping_verb(adapter, SWIB_ATTACH_MCAST);
	struct attachment *entry;

	if (err)
		return err;
	entry = kmalloc(sizeof(*entry), GFP_KERNEL);
	if (!entry)
		return -ENOMEM;
	*entry = (struct attachment){ .mgid = *mgid, .mlid = mlid, .qp = to_qp(qp) };

	spin_lock_irq(&swib_lock);
	if (find(to_qp(qp), mgid, mlid)) {
		/* The core would count it twice, and the QP could never be destroyed. */
		err = swib_violation(adapter, SWIB_BAD_ATTACH);
	} else if (adapter->counters[SWIB_GROUPS] >= adapter->variant.groups) {
		adapter->counters[SWIB_GROUPS_REFUSED]++;
		err = -ENOMEM;
	} else {
		hash_add(adapter->groups, &entry->node, mgid_hash(mgid));
		adapter->counters[SWIB_GROUPS]++;
	}
	spin_unlock_irq(&swib_lock);
	if (err)
		kfree(entry);
	return err;
}

static int swib_detach_mcast(struct ib_qp *qp, union ib_gid *mgid, u16 mlid)
{
	struct swib_adapter *adapter = to_adapter(qp->device);
	struct attachment *entry;
	int err = 0;

	swib_may_sleep(adapter);
	spin_lock_irq(&swib_lock);
	entry = find(to_qp(qp), mgid, mlid);
	if (entry) {
		hash_del(&entry->node);
		adapter->counters[SWIB_GROUPS]--;
	} else {
		err = swib_violation(adapter, SWIB_BAD_ATTACH);
	}
	spin_unlock_irq(&swib_lock);
	kfree(entry);
	return err;
}

/* Detaches @qp from everything. Returns whether it was attached to anything. */
bool swib_mcast_forget(struct swib_qp *qp)
{
	struct swib_adapter *adapter = to_adapter(qp->ib.device);
	u64 before = adapter->counters[SWIB_GROUPS];
	struct attachment *entry;
	struct hlist_node *next;
	int bucket;

	hash_for_each_safe(adapter->groups, bucket, next, entry, node) {
		if (entry->qp != qp)
			continue;
		hash_del(&entry->node);
		kfree(entry);
		adapter->counters[SWIB_GROUPS]--;
	}
	return adapter->counters[SWIB_GROUPS] != before;
}

/* For leaked attachments, when nothing can reach the adapter any more. */
void swib_mcast_free(struct swib_adapter *adapter)
{
	struct attachment *entry;
	struct hlist_node *next;
	int bucket;

	hash_for_each_safe(adapter->groups, bucket, next, entry, node)
		kfree(entry);
}

const struct ib_device_ops swib_mcast_ops = {
	.attach_mcast = swib_attach_mcast,
	.detach_mcast = swib_detach_mcast,
};
