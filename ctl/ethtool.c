// SPDX-License-Identifier: GPL-2.0
/*
 * What ethtool reads and sets. Where a card has a datagram engine, stock leaves ethtool
 * to the card's driver. So the InfiniBand face asks that too.
 */
#include <linux/module.h>
#include <net/netdev_lock.h>

#include "core/link.h"
#include "ctl/ctl.h"
#include "ib/ib.h"
#include "verbs/engine.h"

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

static struct ipoib_engine *engine_of(const struct net_device *dev)
{
	const struct ipoib_ib *ib = ipoib_ib_of(dev);

	return ib ? ib->engine : NULL;
}

/* Any of them may be missing: a child's engine has only a few. */
static const struct ethtool_ops *card_ops(const struct net_device *dev)
{
	static const struct ethtool_ops none;

	return engine_of(dev) ? engine_of(dev)->card_ethtool_ops : &none;
}

/* Returns the first argument for one of those operations. */
static struct net_device *lock_card(const struct net_device *dev)
{
	struct net_device *card = engine_of(dev)->dev;

	netdev_lock_ops(card);
	return card;
}

static int unlock_card(const struct net_device *dev, int result)
{
	netdev_unlock_ops(engine_of(dev)->dev);
	return result;
}

static void get_drvinfo(struct net_device *dev, struct ethtool_drvinfo *info)
{
	struct ipoib_port *port = netdev_priv(dev);
	char firmware[IB_FW_VERSION_NAME_MAX];

	ib_get_device_fw_str(port->ibdev, firmware);
	strscpy(info->fw_version, firmware, sizeof(info->fw_version));

	/* udev and network managers match interfaces by these two. */
	if (card_ops(dev)->get_drvinfo) {
		card_ops(dev)->get_drvinfo(lock_card(dev), info);
		unlock_card(dev, 0);
	} else if (ipoib_ib_of(dev)) {
		strscpy(info->driver, "ib_ipoib", sizeof(info->driver));
		strscpy(info->bus_info, dev_name(port->ibdev->dev.parent ?: &port->ibdev->dev),
			sizeof(info->bus_info));
	} else {
		strscpy(info->driver, KBUILD_MODNAME, sizeof(info->driver));
		snprintf(info->bus_info, sizeof(info->bus_info), "%s/%u",
			 dev_name(&port->ibdev->dev), port->num);
	}
	strscpy(info->version, THIS_MODULE->version, sizeof(info->version));
}

static int get_ts_info(struct net_device *dev, struct kernel_ethtool_ts_info *info)
{
	if (!card_ops(dev)->get_ts_info)
		return ethtool_op_get_ts_info(dev, info);
	return unlock_card(dev, card_ops(dev)->get_ts_info(lock_card(dev), info));
}

static int get_rxnfc(struct net_device *dev, struct ethtool_rxnfc *rule, u32 *locations)
{
	if (!card_ops(dev)->get_rxnfc)
		return -EOPNOTSUPP;
	return unlock_card(dev, card_ops(dev)->get_rxnfc(lock_card(dev), rule, locations));
}

static int set_rxnfc(struct net_device *dev, struct ethtool_rxnfc *rule)
{
	if (!card_ops(dev)->set_rxnfc)
		return -EOPNOTSUPP;
	return unlock_card(dev, card_ops(dev)->set_rxnfc(lock_card(dev), rule));
}

static int flash_device(struct net_device *dev, struct ethtool_flash *flash)
{
	if (!card_ops(dev)->flash_device)
		return -EOPNOTSUPP;
	return unlock_card(dev, card_ops(dev)->flash_device(lock_card(dev), flash));
}

/* From what the worker last saw: asking a RoCE port takes RTNL, which we hold. */
static int get_link_ksettings(struct net_device *dev, struct ethtool_link_ksettings *settings)
{
	struct ipoib_iface *iface = netdev_priv(dev);
	bool up = netif_carrier_ok(dev);

	settings->base.speed = up ? READ_ONCE(iface->fabric.speed) : SPEED_UNKNOWN;
	settings->base.duplex = up ? DUPLEX_FULL : DUPLEX_UNKNOWN;
	settings->base.port = PORT_OTHER;
	if (up && ipoib_ib_of(dev) && !engine_of(dev)) {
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

static int count_cards_counters(struct net_device *dev)
{
	int count;

	if (!card_ops(dev)->get_sset_count)
		return 0;
	count = unlock_card(dev, card_ops(dev)->get_sset_count(lock_card(dev), ETH_SS_STATS));
	return max(count, 0);
}

static int get_sset_count(struct net_device *dev, int set)
{
	if (set != ETH_SS_STATS)
		return -EOPNOTSUPP;
	return list_counters(dev, NULL, NULL) + count_cards_counters(dev);
}

/* The card's counters come last. They count only datagrams, so a name that is taken says so. */
static void get_strings(struct net_device *dev, u32 set, u8 *data)
{
	char (*names)[ETH_GSTRING_LEN] = (void *)data;
	int own, cards, i, j;

	if (set != ETH_SS_STATS)
		return;
	own = list_counters(dev, data, NULL);
	cards = count_cards_counters(dev);
	if (!cards)
		return;

	card_ops(dev)->get_strings(lock_card(dev), set, data + own * ETH_GSTRING_LEN);
	unlock_card(dev, 0);
	for (i = own; i < own + cards; i++)
		for (j = 0; j < own; j++)
			if (!strncmp(names[i], names[j], ETH_GSTRING_LEN))
				scnprintf(names[i], ETH_GSTRING_LEN, "engine_%s", names[j]);
}

static void get_ethtool_stats(struct net_device *dev, struct ethtool_stats *stats, u64 *data)
{
	int own = list_counters(dev, NULL, data);

	if (!count_cards_counters(dev))
		return;
	card_ops(dev)->get_ethtool_stats(lock_card(dev), stats, data + own);
	unlock_card(dev, 0);
}

/* With an engine, RX and TX are the card's. */
static void get_ringparam(struct net_device *dev, IPOIB_RING_PARAMETERS)
{
	struct ipoib_port *port = netdev_priv(dev);

	if (card_ops(dev)->get_ringparam) {
		IPOIB_RING_CALL(card_ops(dev)->get_ringparam, lock_card(dev));
		unlock_card(dev, 0);
	} else {
		ring->rx_max_pending = ipoib_max_ring(port->ibdev);
		ring->tx_max_pending = ring->rx_max_pending;
		ring->rx_pending = port->settings.ud_ring;
		ring->tx_pending = port->settings.tx_ring;
	}
	ring->rx_jumbo_max_pending = ipoib_max_ring(port->ibdev);
	ring->rx_jumbo_pending = port->settings.rc_ring;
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
	bool cards = card_ops(dev)->set_ringparam;
	unsigned int ud_ring, rc_ring, tx_ring;
	int err;

	if (ring->rx_jumbo_pending < IPOIB_MIN_RING ||
	    (!cards && min(ring->rx_pending, ring->tx_pending) < IPOIB_MIN_RING)) {
		NL_SET_ERR_MSG(extack, "The smallest ring is " __stringify(IPOIB_MIN_RING));
		return -EINVAL;
	}

	ud_ring = cards ? port->settings.ud_ring : roundup_pow_of_two(ring->rx_pending);
	rc_ring = roundup_pow_of_two(ring->rx_jumbo_pending);
	tx_ring = cards ? port->settings.tx_ring : roundup_pow_of_two(ring->tx_pending);
	if (!memory_allows(netdev_priv(dev), ud_ring, rc_ring, port->settings.queues)) {
		NL_SET_ERR_MSG(extack, "These rings would take over half of the available memory");
		return -ENOMEM;
	}

	if (cards) {
		ring->rx_jumbo_pending = 0;
		err = IPOIB_RING_CALL(card_ops(dev)->set_ringparam, lock_card(dev));
		unlock_card(dev, err);
		if (err || rc_ring == port->settings.rc_ring)
			return err;
	}

	WRITE_ONCE(port->settings.ud_ring, ud_ring);
	WRITE_ONCE(port->settings.rc_ring, rc_ring);
	WRITE_ONCE(port->settings.tx_ring, tx_ring);
	return ipoib_iface_restart(dev);
}

static void get_channels(struct net_device *dev, struct ethtool_channels *channels)
{
	channels->max_combined = dev->num_tx_queues;
	channels->combined_count = dev->real_num_tx_queues;
}

/* The card receives the datagrams, so its queues follow ours as far as it has any. */
static int set_cards_channels(struct net_device *dev, unsigned int count)
{
	const struct ethtool_ops *ops = card_ops(dev);
	struct ethtool_channels channels = {};
	struct net_device *card;

	if (!ops->get_channels || !ops->set_channels)
		return 0;
	card = lock_card(dev);
	ops->get_channels(card, &channels);
	count = min(count, channels.max_combined);
	if (count == channels.combined_count)
		return unlock_card(dev, 0);
	channels.combined_count = count;
	return unlock_card(dev, ops->set_channels(card, &channels));
}

static int set_channels(struct net_device *dev, struct ethtool_channels *channels)
{
	struct ipoib_port *port = netdev_priv(dev);

	if (!memory_allows(netdev_priv(dev), port->settings.ud_ring, port->settings.rc_ring,
			   channels->combined_count)) {
		netdev_info(dev, "that many queues would take over half of the available memory\n");
		return -ENOMEM;
	}

	return set_cards_channels(dev, channels->combined_count) ?:
	       ipoib_port_set_queues(port, channels->combined_count) ?: ipoib_iface_restart(dev);
}

static int get_coalesce(struct net_device *dev, IPOIB_COALESCE_PARAMETERS)
{
	struct ipoib_port *port = netdev_priv(dev);
	const struct ethtool_ops *card = card_ops(dev);

	if (card->get_coalesce)
		return unlock_card(dev, IPOIB_COALESCE_CALL(card->get_coalesce, lock_card(dev)));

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

	if (card_ops(dev)->set_coalesce) {
		err = IPOIB_COALESCE_CALL(card_ops(dev)->set_coalesce, lock_card(dev));
		unlock_card(dev, err);
		if (err || !port->ibdev->ops.modify_cq)
			return err;
	} else if (coalesce->tx_coalesce_usecs || coalesce->tx_max_coalesced_frames ||
		   coalesce->use_adaptive_tx_coalesce) {
		NL_SET_ERR_MSG(extack, "The values for rx apply to tx too");
		return -EOPNOTSUPP;
	}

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
	.supported_coalesce_params = ETHTOOL_COALESCE_USECS | ETHTOOL_COALESCE_MAX_FRAMES |
				     ETHTOOL_COALESCE_USE_ADAPTIVE,
	.get_drvinfo = get_drvinfo,
	.get_link = ethtool_op_get_link,
	.get_ts_info = get_ts_info,
	.get_rxnfc = get_rxnfc,
	.set_rxnfc = set_rxnfc,
	.flash_device = flash_device,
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
