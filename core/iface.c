// SPDX-License-Identifier: GPL-2.0
/*
 * An interface's worker: events record what changed, and it makes everything
 * agree again. It takes RTNL, so whoever holds that never waits for it.
 */
#include <linux/rtnetlink.h>

#include "core/announce.h"
#include "core/big_tcp.h"
#include "core/link.h"

#define DEFAULT_AGEING		300
#define DEFAULT_IDLE_TIMEOUT	60

/* Idle timeouts for which an SRQ outlasts its connections, so that it is seldom made anew. */
#define SRQ_KEEP		5UL

/* Our own watchdog acts long before the stack's. */
#define STACK_WATCHDOG		(15 * HZ)

static unsigned int mtu_for(const struct ipoib_iface *iface, enum ib_mtu mtu)
{
	return max_t(int, ib_mtu_enum_to_int(mtu) - IPOIB_ENCAP_LEN, iface->face->least_mtu);
}

static unsigned int mtu_limit(const struct ipoib_iface *iface)
{
	return iface->settings.connected ? IPOIB_MAX_MTU : iface->fabric_mtu;
}

/* The user's MTU if the mode allows it, and otherwise the fabric's. */
static void update_mtu(struct ipoib_iface *iface)
{
	struct net_device *dev = iface->port.dev;
	unsigned int mtu = iface->user_mtu ?: iface->fabric_mtu;

	ASSERT_RTNL();

	dev->max_mtu = max(mtu_limit(iface), iface->face->least_max_mtu);
	iface->own_mtu = min(mtu, mtu_limit(iface));
	dev_set_mtu(dev, iface->own_mtu);
	iface->own_mtu = 0;
}

void ipoib_iface_set_connected(struct ipoib_iface *iface, bool connected)
{
	if (iface->settings.connected == connected)
		return;
	WRITE_ONCE(iface->settings.connected, connected);
	update_mtu(iface);
	ipoib_iface_kick(iface, IPOIB_IFACE_MODE_CHANGED);
}

int ipoib_iface_change_mtu(struct net_device *dev, int mtu)
{
	struct ipoib_iface *iface = netdev_priv(dev);

	if (mtu != iface->own_mtu)
		iface->user_mtu = mtu;
	WRITE_ONCE(dev->mtu, min_t(unsigned int, mtu, mtu_limit(iface)));
	return 0;
}

ssize_t ipoib_mode_show(struct device *d, struct device_attribute *attr, char *buf)
{
	struct ipoib_iface *iface = netdev_priv(to_net_dev(d));

	return sysfs_emit(buf, "%s\n", ipoib_setting(iface, connected) ? "connected" : "datagram");
}

ssize_t ipoib_mode_store(struct device *d, const char *buf, size_t len,
			 void (*set)(struct ipoib_iface *iface, bool connected))
{
	struct net_device *dev = to_net_dev(d);
	bool connected = sysfs_streq(buf, "connected");

	if (!connected && !sysfs_streq(buf, "datagram")) {
		netdev_info(dev, "the mode must be connected or datagram\n");
		return -EINVAL;
	}

	/* Whoever holds RTNL may be removing this file, and so waiting for us. */
	if (!rtnl_trylock())
		return restart_syscall();
	if (dev->reg_state == NETREG_REGISTERED)
		set(netdev_priv(dev), connected);
	rtnl_unlock();
	return len;
}

/* Stops every link and, if the interface is up, starts it again. So it also opens and stops. */
int ipoib_iface_restart(struct net_device *dev)
{
	ASSERT_RTNL();

	netif_carrier_off(dev);
	ipoib_iface_kick(netdev_priv(dev), IPOIB_IFACE_RESTART);
	return 0;
}

void ipoib_iface_tx_timeout(struct net_device *dev, unsigned int queue)
{
	struct ipoib_iface *iface = netdev_priv(dev);

	ipoib_count(&iface->port, watchdog_resets);
	ipoib_iface_kick(iface, IPOIB_IFACE_RESTART);
}

/* The MTU comes first, so that the stack's first packets already have the right one. */
static void update_netdev(struct ipoib_iface *iface)
{
	unsigned int mtu = iface->fabric_mtu;
	struct net_device *dev = iface->port.dev;
	struct ipoib_link *link;
	bool carrier = false, moving = false;
	unsigned long id;

	xa_for_each(&iface->links, id, link) {
		if (link->state == IPOIB_LINK_UP && !carrier)
			mtu = mtu_for(iface, link->attr.mtu);
		carrier |= link->state == IPOIB_LINK_UP;
		moving |= ipoib_link_is_moving(link);

		/* The end of these raises no event. */
		iface->unsettled |= link->reason == IPOIB_REASON_PORT_DOWN ||
				   link->reason == IPOIB_REASON_NO_GID ||
				   link->reason == IPOIB_REASON_NO_RESOURCES;
	}

	/*
	 * Without carrier Linux would forget its neighbours, and stock may hear no broadcast
	 * for 2 s after a new subnet manager has started. A bridge would begin its tree anew.
	 */
	iface->unsettled |= moving;
	if (!carrier && moving)
		return;
	if (mtu == iface->fabric_mtu && carrier == netif_carrier_ok(dev))
		return;

	rtnl_lock();
	if (netif_running(dev)) {
		iface->fabric_mtu = mtu;
		update_mtu(iface);
		/* A restart that is still to come would take the carrier away again. */
		if (carrier && !test_bit(IPOIB_IFACE_RESTART, &iface->events) &&
		    !test_bit(IPOIB_IFACE_PORT_LOST, &iface->events))
			netif_carrier_on(dev);
		else
			netif_carrier_off(dev);
	}
	rtnl_unlock();
}

static void iface_work(struct ipoib_work *work)
{
	struct ipoib_iface *iface = container_of(work, struct ipoib_iface, work);
	enum ipoib_reason barred = IPOIB_REASON_NONE;
	unsigned long events = xchg(&iface->events, 0);

	if (!netif_running(iface->port.dev))
		barred = IPOIB_REASON_ADMIN_DOWN;
	else if (ipoib_fabric_refresh(&iface->fabric))
		barred = IPOIB_REASON_PORT_DOWN;

	ipoib_srqs_converge(&iface->port, barred != IPOIB_REASON_ADMIN_DOWN);
	ipoib_big_tcp_update(iface);
	iface->unsettled = false;
	iface->face->converge(iface, barred, events);
	update_netdev(iface);
}

/* Returns when the worker has seen all that was changed before. */
void ipoib_iface_settle(struct ipoib_iface *iface)
{
	ipoib_iface_kick(iface, IPOIB_IFACE_LOOK);
	flush_delayed_work(&iface->work.dwork);
}

static void iface_tick(struct ipoib_work *work)
{
	struct ipoib_iface *iface = container_of(work, struct ipoib_iface, tick);
	struct ipoib_link *link;
	unsigned long id;

	ipoib_srqs_tick(&iface->port, SRQ_KEEP * ipoib_setting(iface, idle_timeout) * HZ);
	ipoib_srqs_converge(&iface->port, netif_running(iface->port.dev));
	ipoib_big_tcp_update(iface);
	xa_for_each(&iface->links, id, link)
		ipoib_link_tick(link);
	if (iface->unsettled)
		ipoib_iface_kick(iface, IPOIB_IFACE_RETRY);
	ipoib_work_after(&iface->tick, HZ);
}

static void iface_event(struct ib_event_handler *handler, struct ib_event *event)
{
	struct ipoib_iface *iface = container_of(handler, struct ipoib_iface, ib_events);

	if (event->event != IB_EVENT_DEVICE_FATAL && event->element.port_num != iface->port.num)
		return;

	switch (event->event) {
	case IB_EVENT_DEVICE_FATAL:
		ipoib_iface_kick(iface, IPOIB_IFACE_RESTART);
		break;
	case IB_EVENT_PORT_ERR:
		ipoib_iface_kick(iface, IPOIB_IFACE_PORT_LOST);
		break;
	case IB_EVENT_PORT_ACTIVE:
	case IB_EVENT_LID_CHANGE:
	case IB_EVENT_SM_CHANGE:
	case IB_EVENT_CLIENT_REREGISTER:
		ipoib_iface_kick(iface, IPOIB_IFACE_NEW_SM);
		break;
	case IB_EVENT_PKEY_CHANGE:
	case IB_EVENT_GID_CHANGE:
		ipoib_iface_kick(iface, IPOIB_IFACE_LOOK);
		break;
	default:
		break;
	}
}

/* Leaves @dev ready to be registered. */
int ipoib_iface_init(struct net_device *dev, struct ib_device *ibdev, u32 num,
		     const struct ipoib_fabric_ops *fabric)
{
	struct ipoib_iface *iface = netdev_priv(dev);
	int err;

	BUILD_BUG_ON(offsetof(struct ipoib_iface, port));

	err = ipoib_port_init(&iface->port, dev, ibdev, num, fabric->worker_flags);
	if (err)
		return err;

	iface->settings.connected = true;
	iface->settings.rails = true;
	iface->settings.ageing = DEFAULT_AGEING;
	iface->settings.idle_timeout = DEFAULT_IDLE_TIMEOUT;
	xa_init(&iface->links);
	ipoib_work_init(&iface->work, iface->port.wq, iface_work);
	ipoib_work_init(&iface->tick, iface->port.wq, iface_tick);
	ipoib_work_init(&iface->announce, iface->port.wq, ipoib_announce_work);

	iface->fabric = (struct ipoib_fabric){ fabric, ibdev, num, &iface->work, .dev = dev };
	err = ipoib_fabric_open(&iface->fabric);
	if (err) {
		ipoib_port_fini(&iface->port);
		return err;
	}

	iface->fabric_mtu = mtu_for(iface, iface->fabric.first_mtu);
	SET_NETDEV_DEV(dev, iface->fabric.parent);
	dev->dev_port = num - 1;
	dev->mtu = iface->fabric_mtu;
	dev->max_mtu = IPOIB_MAX_MTU;
	dev->hw_enc_features = IPOIB_OFFLOADS | NETIF_F_HIGHDMA;
	dev->hw_features |= NETIF_F_GRO_HW | NETIF_F_RXHASH;
	dev->features |= NETIF_F_GRO_HW | NETIF_F_RXHASH;
	ipoib_big_tcp_init(iface);
	dev->watchdog_timeo = STACK_WATCHDOG;
	/* The transmit path takes locks that an interrupt's printk could find held. */
	dev->priv_flags |= IFF_DISABLE_NETPOLL;
	/* A packet that is too big for its peer lowers the MTU of its route. */
	netif_keep_dst(dev);
	netif_carrier_off(dev);
	return 0;
}

void ipoib_iface_start(struct ipoib_iface *iface)
{
	INIT_IB_EVENT_HANDLER(&iface->ib_events, iface->port.ibdev, iface_event);
	ib_register_event_handler(&iface->ib_events);
	ipoib_work_after(&iface->tick, HZ);
}

/* The device is not registered. */
void ipoib_iface_stop(struct ipoib_iface *iface)
{
	ib_unregister_event_handler(&iface->ib_events);
	cancel_delayed_work_sync(&iface->tick.dwork);

	/* The worker does it, since only it may remove what has work of its own. */
	set_bit(IPOIB_IFACE_REMOVE, &iface->events);
	ipoib_iface_settle(iface);
	cancel_delayed_work_sync(&iface->announce.dwork);
}

/* It has been stopped, or was never started, and has no link. */
void ipoib_iface_fini(struct ipoib_iface *iface)
{
	iface->fabric.ops->close(&iface->fabric);
	ipoib_port_fini(&iface->port);
	xa_destroy(&iface->links);
}
