// SPDX-License-Identifier: GPL-2.0
/* A port's worker: events record what changed, and it makes everything agree again. */
#include <linux/rtnetlink.h>

#include "core/link.h"
#include "core/iface.h"
#include "eth/vlan.h"

static unsigned int mtu_for(enum ib_mtu mtu)
{
	return max(ib_mtu_enum_to_int(mtu) - IPOIB_ENCAP_LEN, ETH_DATA_LEN);
}

static int port_speed(const struct ib_port_attr *attr)
{
	/* Mb/s of one lane, by the bit in enum ib_port_speed. */
	static const int lane[] = { 2500, 5000, 10000, 10000, 14000, 25000, 50000, 100000, 200000 };
	int width = ib_width_enum_to_int(attr->active_width), bit = ffs(attr->active_speed);

	if (width < 0 || !bit || bit > ARRAY_SIZE(lane))
		return SPEED_UNKNOWN;
	return width * lane[bit - 1];
}

/* The user's MTU if the mode allows it, and otherwise the fabric's. */
void ipoib_port_update_mtu(struct ipoib_port *port)
{
	struct net_device *dev = port->dev;
	unsigned int mtu = port->user_mtu ?: port->fabric_mtu;

	ASSERT_RTNL();

	dev->max_mtu = port->settings.connected ? IPOIB_MAX_MTU : port->fabric_mtu;
	port->own_mtu = min(mtu, dev->max_mtu);
	dev_set_mtu(dev, port->own_mtu);
	port->own_mtu = 0;
}

void ipoib_port_set_connected(struct ipoib_port *port, bool connected)
{
	if (port->settings.connected == connected)
		return;
	WRITE_ONCE(port->settings.connected, connected);
	ipoib_port_update_mtu(port);
	ipoib_port_kick(port, IPOIB_PORT_NEW_MODE);
}

/* Stops every link and, if the interface is up, starts it again. */
void ipoib_port_restart(struct ipoib_port *port)
{
	ASSERT_RTNL();

	netif_carrier_off(port->dev);
	ipoib_port_kick(port, IPOIB_PORT_RESTART);
}

/* The MTU comes first, so that the stack's first packets already have the right one. */
static void port_update_netdev(struct ipoib_port *port)
{
	unsigned int mtu = port->fabric_mtu;
	struct net_device *dev = port->dev;
	struct ipoib_link *link;
	bool carrier = false;
	unsigned long vid;

	xa_for_each(&port->links, vid, link) {
		if (link->state == IPOIB_LINK_UP && !carrier)
			mtu = mtu_for(link->attr.mtu);
		carrier |= link->state == IPOIB_LINK_UP;

		/* The end of these raises no event. */
		port->unsettled |= link->reason == IPOIB_REASON_PORT_DOWN ||
				   link->reason == IPOIB_REASON_NO_GID ||
				   link->reason == IPOIB_REASON_NO_RESOURCES;
	}
	if (mtu == port->fabric_mtu && carrier == netif_carrier_ok(dev))
		return;

	rtnl_lock();
	if (netif_running(dev)) {
		port->fabric_mtu = mtu;
		ipoib_port_update_mtu(port);
		/* A restart that is still to come would take the carrier away again. */
		if (carrier && !test_bit(IPOIB_PORT_RESTART, &port->events))
			netif_carrier_on(dev);
		else
			netif_carrier_off(dev);
	}
	rtnl_unlock();
}

static void port_destroy_links(struct ipoib_port *port)
{
	struct ipoib_link *link;
	unsigned long vid;

	xa_for_each(&port->links, vid, link)
		ipoib_link_destroy(link);
	xa_destroy(&port->links);
}

static void port_work(struct ipoib_work *work)
{
	struct ipoib_port *port = container_of(work, struct ipoib_port, work);
	enum ipoib_reason barred = IPOIB_REASON_NONE;
	unsigned long events = xchg(&port->events, 0);
	struct ib_port_attr attr;

	if (!netif_running(port->dev)) {
		barred = IPOIB_REASON_ADMIN_DOWN;
	} else if (ib_query_port(port->ibdev, port->num, &attr)) {
		barred = IPOIB_REASON_PORT_DOWN;
	} else {
		port->attr = attr;
		WRITE_ONCE(port->speed, port_speed(&attr));
	}

	port->unsettled = false;
	ipoib_vlan_converge(port, barred, events);
	port_update_netdev(port);

	if (events & BIT(IPOIB_PORT_REMOVE))
		port_destroy_links(port);
}

static void port_tick(struct ipoib_work *work)
{
	struct ipoib_port *port = container_of(work, struct ipoib_port, tick);
	struct ipoib_link *link;
	unsigned long vid;

	xa_for_each(&port->links, vid, link)
		ipoib_link_tick(link);
	if (port->unsettled)
		ipoib_port_kick(port, IPOIB_PORT_VLANS);
	ipoib_work_after(&port->tick, HZ);
}

static void port_event(struct ib_event_handler *handler, struct ib_event *event)
{
	struct ipoib_port *port = container_of(handler, struct ipoib_port, ib_events);

	if (event->event != IB_EVENT_DEVICE_FATAL && event->element.port_num != port->num)
		return;

	switch (event->event) {
	case IB_EVENT_DEVICE_FATAL:
	case IB_EVENT_PORT_ERR:
		ipoib_port_kick(port, IPOIB_PORT_RESTART);
		break;
	case IB_EVENT_PORT_ACTIVE:
	case IB_EVENT_LID_CHANGE:
	case IB_EVENT_SM_CHANGE:
	case IB_EVENT_CLIENT_REREGISTER:
		ipoib_port_kick(port, IPOIB_PORT_NEW_SM);
		break;
	case IB_EVENT_PKEY_CHANGE:
	case IB_EVENT_GID_CHANGE:
		ipoib_port_kick(port, IPOIB_PORT_LOOK);
		break;
	default:
		break;
	}
}

/* Ready for the interface to be registered. */
int ipoib_port_init(struct ipoib_port *port)
{
	struct ib_device *ibdev = port->ibdev;
	unsigned int i;
	int err;

	err = ib_query_port(ibdev, port->num, &port->attr);
	if (err)
		return err;

	/*
	 * The core does not tell us when the user sets the MTU that we already
	 * have, so on InfiniBand start with one that few would choose.
	 */
	port->fabric_mtu = mtu_for(port->fabric->has_lids ? IB_MTU_4096 : port->attr.active_mtu);
	port->dev->mtu = port->fabric_mtu;
	port->speed = SPEED_UNKNOWN;
	xa_init(&port->links);
	mutex_init(&port->qps_lock);
	INIT_LIST_HEAD(&port->qps);
	INIT_LIST_HEAD(&port->bond_node);

	port->pd = ib_alloc_pd(ibdev, 0);
	if (IS_ERR(port->pd))
		return PTR_ERR(port->pd);

	err = -ENOMEM;
	port->stats = alloc_percpu(struct ipoib_stats);
	if (!port->stats)
		goto free_pd;
	port->wq = alloc_ordered_workqueue("ipoib_eth/%s/%u", 0, dev_name(&ibdev->dev), port->num);
	if (!port->wq)
		goto free_stats;
	ipoib_work_init(&port->work, port->wq, port_work);
	ipoib_work_init(&port->tick, port->wq, port_tick);
	port->untagged = ipoib_link_get(port, 0);
	if (!port->untagged)
		goto free_wq;
	err = port->fabric->watch ? port->fabric->watch(port) : 0;
	if (err)
		goto free_links;

	for (i = 0; i < port->dev->num_tx_queues; i++)
		ipoib_queue_init(port, i);
	INIT_IB_EVENT_HANDLER(&port->ib_events, ibdev, port_event);
	ib_register_event_handler(&port->ib_events);
	ipoib_work_after(&port->tick, HZ);
	return 0;

free_links:
	port_destroy_links(port);
free_wq:
	destroy_workqueue(port->wq);
free_stats:
	free_percpu(port->stats);
free_pd:
	ib_dealloc_pd(port->pd);
	return err;
}

/* The interface is no longer registered, and RTNL, which the worker takes, is free. */
void ipoib_port_fini(struct ipoib_port *port)
{
	unsigned int i;

	ib_unregister_event_handler(&port->ib_events);
	if (port->fabric->unwatch)
		port->fabric->unwatch(port);
	cancel_delayed_work_sync(&port->tick.dwork);

	/* The worker does it, since only it may remove what has work of its own. */
	ipoib_port_kick(port, IPOIB_PORT_REMOVE);
	flush_delayed_work(&port->work.dwork);

	/* Address handles go through RCU and then the workqueue. */
	rcu_barrier();
	destroy_workqueue(port->wq);

	for (i = 0; i < port->dev->num_tx_queues; i++)
		ipoib_queue_fini(&port->queues[i]);
	free_percpu(port->stats);
	ib_dealloc_pd(port->pd);
}
