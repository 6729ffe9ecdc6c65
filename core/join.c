// SPDX-License-Identifier: GPL-2.0
/* Our membership of one group: the join, the attachment and the address handle. */
#include "verbs/ah.h"
#include "core/join.h"
#include "core/link.h"

#define BACKOFF_MIN		(HZ / 10)
#define BACKOFF_MAX		(16 * HZ)
#define BACKOFF_MAX_BROADCAST	(2 * HZ)

static void group_detach(struct ipoib_group *group)
{
	if (group->attached)
		ib_detach_mcast(group->link->ud.qp.ib, &group->mgid, group->mlid);
	group->attached = false;
}

static int group_attach(struct ipoib_group *group)
{
	struct ipoib_link *link = group->link;
	int err;

	if (group->attached)
		return 0;

	err = ib_attach_mcast(link->ud.qp.ib, &group->mgid, group->mlid);
	if (err) {
		ipoib_count(link->port, groups_refused);
		ipoib_link_alarm(link, IPOIB_WARN_GROUPS_EXHAUSTED, NULL);
		return -ENOSPC;
	}
	group->attached = true;
	return 0;
}

static int group_make_ah(struct ipoib_group *group, const struct ipoib_group_attr *attr)
{
	struct ipoib_port *port = group->link->port;
	struct rdma_ah_attr av = { .type = rdma_ah_find_type(port->ibdev, port->num) };
	struct ipoib_ah *ah;

	rdma_ah_set_port_num(&av, port->num);
	rdma_ah_set_dlid(&av, attr->mlid);
	rdma_ah_set_sl(&av, attr->sl);
	rdma_ah_set_static_rate(&av, attr->rate);
	rdma_ah_set_grh(&av, &group->mgid, attr->flow_label, group->link->local.gid_attr->index,
			attr->hop_limit, attr->traffic_class);
	av.grh.sgid_attr = group->link->local.gid_attr;
	if (rdma_ah_retrieve_dmac(&av))
		ipoib_ip_group_mac(rdma_ah_retrieve_dmac(&av), (struct in6_addr *)&group->mgid);

	ah = ipoib_ah_create(port, &av);
	if (IS_ERR(ah))
		return PTR_ERR(ah);
	ipoib_ah_replace(&group->ah, ah);
	return 0;
}

static bool same_link_attr(const struct ipoib_group_attr *a, const struct ipoib_group_attr *b)
{
	return a->qkey == b->qkey && a->mtu == b->mtu && a->sl == b->sl && a->rate == b->rate &&
	       a->flow_label == b->flow_label && a->traffic_class == b->traffic_class &&
	       a->hop_limit == b->hop_limit;
}

/* The broadcast group defines the link, which cannot change while it is up. */
static int link_adopt(struct ipoib_link *link, const struct ipoib_group_attr *attr)
{
	if (link->state == IPOIB_LINK_UP) {
		link->restart |= !same_link_attr(attr, &link->attr);
		return 0;
	}
	link->attr = *attr;
	link->max_datagram = ib_mtu_enum_to_int(attr->mtu);
	return ipoib_ud_set_qkey(link, attr->qkey);
}

static int group_joined(struct ipoib_group *group)
{
	const struct ipoib_group_attr *attr = &group->join.attr;
	int err = 0;

	if (attr->mlid != group->mlid)
		group_detach(group);
	group->mlid = attr->mlid;

	if (group->join.broadcast)
		err = link_adopt(group->link, attr);
	err = err ?: group_make_ah(group, attr);
	if (!err && group->join.member)
		err = group_attach(group);
	return err;
}

static void group_leave(struct ipoib_group *group)
{
	if (group->joining)
		group->link->port->fabric->leave(&group->join);
	group->joining = false;
}

/* The old attachment and handle stay: the switches forward even while no SM answers. */
static void group_failed(struct ipoib_group *group, int err)
{
	struct ipoib_port *port = group->link->port;
	struct ipoib_join *join = &group->join;

	group_leave(group);
	if (err == -ENETRESET) {
		WRITE_ONCE(group->state, IPOIB_GROUP_JOINING);
		ipoib_backoff_reset(&group->backoff);
		return;
	}

	ipoib_count(port, join_failures);
	WRITE_ONCE(group->state, IPOIB_GROUP_FAILED);
	group->error = err;
	join->refused = err == -EINVAL && !join->refused;
	ipoib_backoff_fail(&group->backoff, BACKOFF_MIN,
			   join->broadcast ? BACKOFF_MAX_BROADCAST : BACKOFF_MAX);

	/* Once, when it has lasted a while. The link speaks for the broadcast group. */
	if (group->backoff.delay != 8 * BACKOFF_MIN || !join->member || join->broadcast)
		return;
	if (err == -EINVAL)
		ipoib_link_alarm(group->link, IPOIB_WARN_GROUPS_EXHAUSTED, NULL);
	if (net_ratelimit())
		netdev_warn(port->dev, "cannot join group %pI6c: %s\n", group->mgid.raw,
			    err == -ENOSPC ? "the adapter has no room for more groups" :
			    err == -EINVAL ? "refused" : "no answer");
}

/* Moves toward membership, or with !@member toward being able to send. */
void ipoib_join_converge(struct ipoib_group *group, bool member)
{
	struct ipoib_link *link = group->link;
	struct ipoib_join *join = &group->join;
	int err;

	if (member != join->member) {
		ipoib_join_stop(group);
		WRITE_ONCE(join->member, member);
	}

	if (group->joining && ipoib_request_take(&join->req)) {
		err = READ_ONCE(join->req.status) ?: group_joined(group);
		if (err) {
			group_failed(group, err);
		} else {
			WRITE_ONCE(group->state, IPOIB_GROUP_JOINED);
			ipoib_backoff_reset(&group->backoff);
		}
		if (join->broadcast)
			ipoib_port_kick(link->port, IPOIB_PORT_LOOK);
	}

	if (!group->joining && ipoib_backoff_over(&group->backoff)) {
		join->req = ipoib_link_request(link, &group->work);
		join->mgid = group->mgid;
		err = link->port->fabric->join(join);
		if (err)
			group_failed(group, err);
		else
			group->joining = true;
	}

	if (!group->joining)
		ipoib_work_after(&group->work, group->backoff.delay);
}

void ipoib_join_stop(struct ipoib_group *group)
{
	group_detach(group);
	group_leave(group);
	ipoib_ah_replace(&group->ah, NULL);
	ipoib_backoff_reset(&group->backoff);
	WRITE_ONCE(group->state, IPOIB_GROUP_JOINING);
}
