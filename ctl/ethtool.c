// SPDX-License-Identifier: GPL-2.0
/* What ethtool reads and sets. */
#include <linux/module.h>

#include "core/link.h"
#include "ctl/ctl.h"
#include "ib/ib.h"

#define STOCK_COUNTER(name) { #name, offsetof(struct rtnl_link_stats64, name) }

/* The InfiniBand face lists these first, in stock's order. */
static const struct {
	const char *name;
	size_t offset;
} stock_counters[] = {
	STOCK_COUNTER(rx_packets), STOCK_COUNTER(tx_packets),
	STOCK_COUNTER(rx_bytes), STOCK_COUNTER(tx_bytes),
	STOCK_COUNTER(tx_errors), STOCK_COUNTER(rx_dropped),
	STOCK_COUNTER(tx_dropped), STOCK_COUNTER(multicast),
};

static void get_drvinfo(struct net_device *dev, struct ethtool_drvinfo *info)
{
	struct ipoib_port *port = netdev_priv(dev);
	char firmware[IB_FW_VERSION_NAME_MAX];

	ib_get_device_fw_str(port->ibdev, firmware);
	strscpy(info->fw_version, firmware, sizeof(info->fw_version));
	strscpy(info->version, THIS_MODULE->version, sizeof(info->version));

	/* udev and network managers match interfaces by these two. */
	if (ipoib_ib_of(dev)) {
		strscpy(info->driver, "ib_ipoib", sizeof(info->driver));
		strscpy(info->bus_info, dev_name(port->ibdev->dev.parent ?: &port->ibdev->dev),
			sizeof(info->bus_info));
	} else {
		strscpy(info->driver, KBUILD_MODNAME, sizeof(info->driver));
		snprintf(info->bus_info, sizeof(info->bus_info), "%s/%u",
			 dev_name(&port->ibdev->dev), port->num);
	}
}

/* From what the worker last saw: asking a RoCE port takes RTNL, which we hold. */
static int get_link_ksettings(struct net_device *dev, struct ethtool_link_ksettings *settings)
{
	struct ipoib_iface *iface = netdev_priv(dev);
	bool up = netif_carrier_ok(dev);

	settings->base.speed = up ? READ_ONCE(iface->fabric.speed) : SPEED_UNKNOWN;
	settings->base.duplex = up ? DUPLEX_FULL : DUPLEX_UNKNOWN;
	settings->base.port = PORT_OTHER;
	if (up && ipoib_ib_of(dev)) {
		settings->base.autoneg = AUTONEG_ENABLE;
		settings->base.phy_address = U8_MAX;
	}
	return 0;
}

/* Fills in @names and @values, either of which may be NULL. Returns the number of counters. */
static int list_counters(struct net_device *dev, u8 *names, u64 *values)
{
	bool like_stock = ipoib_ib_of(dev);
	struct rtnl_link_stats64 totals = {};
	unsigned int i, count = 0;

	if (like_stock && values)
		dev->netdev_ops->ndo_get_stats64(dev, &totals);
	for (; like_stock && count < ARRAY_SIZE(stock_counters); count++) {
		if (names)
			strscpy_pad(names + count * ETH_GSTRING_LEN, stock_counters[count].name,
				    ETH_GSTRING_LEN);
		if (values)
			values[count] = *(u64 *)((void *)&totals + stock_counters[count].offset);
	}

	for (i = 0; i < IPOIB_NR_COUNTERS; i++) {
		if (like_stock && (i == IPOIB_C_rx_bytes || i == IPOIB_C_tx_bytes))
			continue;
		if (names)
			strscpy_pad(names + count * ETH_GSTRING_LEN, ipoib_counter_names[i],
				    ETH_GSTRING_LEN);
		if (values)
			values[count] = ipoib_stats_read(netdev_priv(dev), i);
		count++;
	}
	return count;
}

static int get_sset_count(struct net_device *dev, int set)
{
	return set == ETH_SS_STATS ? list_counters(dev, NULL, NULL) : -EOPNOTSUPP;
}

static void get_strings(struct net_device *dev, u32 set, u8 *data)
{
	if (set == ETH_SS_STATS)
		list_counters(dev, data, NULL);
}

static void get_ethtool_stats(struct net_device *dev, struct ethtool_stats *stats, u64 *data)
{
	list_counters(dev, NULL, data);
}

static void get_ringparam(struct net_device *dev, IPOIB_RING_PARAMETERS)
{
	struct ipoib_port *port = netdev_priv(dev);

	ring->rx_max_pending = ipoib_max_ring(port->ibdev);
	ring->rx_jumbo_max_pending = ring->rx_max_pending;
	ring->tx_max_pending = ring->rx_max_pending;
	ring->rx_pending = port->settings.ud_ring;
	ring->rx_jumbo_pending = port->settings.rc_ring;
	ring->tx_pending = port->settings.tx_ring;
}

/* What the receive rings would take once every queue has a connection. */
static u64 ring_pages(struct ipoib_iface *iface, unsigned int ud_ring, unsigned int rc_ring,
		      unsigned int queues)
{
	struct ipoib_port *port = &iface->port;
	struct ipoib_link *link;
	unsigned long id;
	u64 pages = 0;

	xa_for_each(&iface->links, id, link)
		if (!link->id || READ_ONCE(link->state) != IPOIB_LINK_DOWN)
			pages += ipoib_ud_pages(ud_ring);
	if (ipoib_has_srq(port))
		pages += queues * ipoib_rq_pages(rc_ring, ipoib_rc_max_message(port));
	return pages;
}

/* Shrinking is how a shortage is mended, so it is never refused. */
static bool memory_allows(struct ipoib_iface *iface, unsigned int ud_ring, unsigned int rc_ring,
			  unsigned int queues)
{
	u64 pages = ring_pages(iface, ud_ring, rc_ring, queues);
	const struct ipoib_port *port = &iface->port;

	return ipoib_rings_fit(pages) ||
	       pages <= ring_pages(iface, port->settings.ud_ring, port->settings.rc_ring,
				   port->settings.queues);
}

static int set_ringparam(struct net_device *dev, IPOIB_RING_PARAMETERS)
{
	struct netlink_ext_ack *extack = IPOIB_RING_EXTACK;
	struct ipoib_port *port = netdev_priv(dev);
	unsigned int ud_ring, rc_ring;

	if (min3(ring->rx_pending, ring->rx_jumbo_pending, ring->tx_pending) < IPOIB_MIN_RING) {
		NL_SET_ERR_MSG(extack, "The smallest ring is " __stringify(IPOIB_MIN_RING));
		return -EINVAL;
	}

	ud_ring = roundup_pow_of_two(ring->rx_pending);
	rc_ring = roundup_pow_of_two(ring->rx_jumbo_pending);
	if (!memory_allows(netdev_priv(dev), ud_ring, rc_ring, port->settings.queues)) {
		NL_SET_ERR_MSG(extack, "These rings would take over half of the available memory");
		return -ENOMEM;
	}

	WRITE_ONCE(port->settings.ud_ring, ud_ring);
	WRITE_ONCE(port->settings.rc_ring, rc_ring);
	WRITE_ONCE(port->settings.tx_ring, roundup_pow_of_two(ring->tx_pending));
	return ipoib_iface_restart(dev);
}

static void get_channels(struct net_device *dev, struct ethtool_channels *channels)
{
	channels->max_combined = dev->num_tx_queues;
	channels->combined_count = dev->real_num_tx_queues;
}

static int set_channels(struct net_device *dev, struct ethtool_channels *channels)
{
	struct ipoib_port *port = netdev_priv(dev);

	if (!memory_allows(netdev_priv(dev), port->settings.ud_ring, port->settings.rc_ring,
			   channels->combined_count)) {
		netdev_info(dev, "that many queues would take over half of the available memory\n");
		return -ENOMEM;
	}

	return ipoib_port_set_queues(port, channels->combined_count) ?: ipoib_iface_restart(dev);
}

static int get_coalesce(struct net_device *dev, IPOIB_COALESCE_PARAMETERS)
{
	struct ipoib_port *port = netdev_priv(dev);

	coalesce->rx_coalesce_usecs = port->rx_usecs;
	coalesce->rx_max_coalesced_frames = port->rx_frames;
	coalesce->use_adaptive_rx_coalesce = port->adaptive;
	return 0;
}

static int set_coalesce(struct net_device *dev, IPOIB_COALESCE_PARAMETERS)
{
	u32 frames = coalesce->rx_max_coalesced_frames, usecs = coalesce->rx_coalesce_usecs;
	struct netlink_ext_ack *extack = IPOIB_COALESCE_EXTACK;
	struct ipoib_port *port = netdev_priv(dev);
	int err;

	if (!port->ibdev->ops.modify_cq) {
		NL_SET_ERR_MSG(extack, "This adapter cannot delay its interrupts");
		return -EOPNOTSUPP;
	}
	if (frames > U16_MAX || usecs > U16_MAX) {
		NL_SET_ERR_MSG(extack, "rx-usecs and rx-frames must be at most 65535");
		return -EINVAL;
	}

	err = ipoib_moderation_set(port, frames, usecs, coalesce->use_adaptive_rx_coalesce);
	if (err)
		NL_SET_ERR_MSG(extack, "The adapter refused these values");
	return err;
}

const struct ethtool_ops ipoib_ethtool_ops = {
	.supported_coalesce_params = ETHTOOL_COALESCE_RX_USECS | ETHTOOL_COALESCE_RX_MAX_FRAMES |
				     ETHTOOL_COALESCE_USE_ADAPTIVE_RX,
	.get_drvinfo = get_drvinfo,
	.get_link = ethtool_op_get_link,
	.get_ts_info = ethtool_op_get_ts_info,
	.get_link_ksettings = get_link_ksettings,
	.get_sset_count = get_sset_count,
	.get_strings = get_strings,
	.get_ethtool_stats = get_ethtool_stats,
	.get_ringparam = get_ringparam,
	.set_ringparam = set_ringparam,
	.get_channels = get_channels,
	.set_channels = set_channels,
	.get_coalesce = get_coalesce,
	.set_coalesce = set_coalesce,
};
