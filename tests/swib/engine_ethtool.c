// SPDX-License-Identifier: GPL-2.0
/* What ethtool can do with an engine. A child has only the driver's name, the link and stamps. */
#include <linux/ethtool.h>

#include "engine.h"

#define MIN_RING	64
#define MAX_RING	8192
#define MAX_USECS	4095

static const char *const stat_names[] = {
	"rx%u_packets", "tx%u_packets", "rx%u_bytes", "tx%u_bytes", "tx%u_dropped", "tx%u_stopped",
};

static_assert(sizeof(struct engine_stats) == ARRAY_SIZE(stat_names) * sizeof(u64));

static void get_drvinfo(struct net_device *dev, struct ethtool_drvinfo *info)
{
	const struct swib_adapter *adapter = to_engine(dev)->adapter;

	strscpy(info->driver, "swib[ib_ipoib]", sizeof(info->driver));
	strscpy(info->fw_version, adapter->variant.identity.firmware, sizeof(info->fw_version));
	strscpy(info->bus_info, dev_name(adapter->ib.dev.parent), sizeof(info->bus_info));
}

/* The stamps are the machine's own time, so there is no PTP clock. */
static int get_ts_info(struct net_device *dev, struct kernel_ethtool_ts_info *info)
{
	info->phc_index = -1;
	info->so_timestamping = SOF_TIMESTAMPING_TX_HARDWARE | SOF_TIMESTAMPING_RX_HARDWARE |
				SOF_TIMESTAMPING_RAW_HARDWARE;
	info->tx_types = BIT(HWTSTAMP_TX_OFF) | BIT(HWTSTAMP_TX_ON);
	info->rx_filters = BIT(HWTSTAMP_FILTER_NONE) | BIT(HWTSTAMP_FILTER_ALL);
	return 0;
}

static int get_link_ksettings(struct net_device *dev, struct ethtool_link_ksettings *settings)
{
	settings->base.speed = SPEED_100000;
	settings->base.duplex = DUPLEX_FULL;
	settings->base.port = PORT_OTHER;
	return 0;
}

static int get_sset_count(struct net_device *dev, int set)
{
	if (set != ETH_SS_STATS)
		return -EOPNOTSUPP;
	return to_engine(dev)->max_channels * ARRAY_SIZE(stat_names);
}

static void get_strings(struct net_device *dev, u32 set, u8 *text)
{
	u32 channel, i;

	for (channel = 0; channel < to_engine(dev)->max_channels; channel++)
		for (i = 0; i < ARRAY_SIZE(stat_names); i++, text += ETH_GSTRING_LEN)
			snprintf(text, ETH_GSTRING_LEN, stat_names[i], channel);
}

static void get_ethtool_stats(struct net_device *dev, struct ethtool_stats *stats, u64 *values)
{
	const struct swib_engine *engine = to_engine(dev);

	memcpy(values, engine->stats, engine->max_channels * sizeof(*engine->stats));
}

static void get_channels(struct net_device *dev, struct ethtool_channels *channels)
{
	channels->max_combined = to_engine(dev)->max_channels;
	channels->combined_count = to_engine(dev)->params.channels;
}

static int set_channels(struct net_device *dev, struct ethtool_channels *channels)
{
	struct swib_engine *engine = to_engine(dev);
	struct engine_params params = engine->params;

	if (engine->children || !channels->combined_count ||
	    channels->combined_count > engine->max_channels)
		return -EINVAL;
	params.channels = channels->combined_count;
	return swib_engine_configure(engine, &params);
}

static void get_ringparam(struct net_device *dev, IPOIB_RING_PARAMETERS)
{
	ring->rx_max_pending = MAX_RING;
	ring->tx_max_pending = MAX_RING;
	ring->rx_pending = to_engine(dev)->params.rx_size;
	ring->tx_pending = to_engine(dev)->params.tx_size;
}

static int set_ringparam(struct net_device *dev, IPOIB_RING_PARAMETERS)
{
	struct engine_params params = to_engine(dev)->params;

	if (min(ring->rx_pending, ring->tx_pending) < MIN_RING ||
	    max(ring->rx_pending, ring->tx_pending) > MAX_RING)
		return -EINVAL;
	params.rx_size = roundup_pow_of_two(ring->rx_pending);
	params.tx_size = roundup_pow_of_two(ring->tx_pending);
	return swib_engine_configure(to_engine(dev), &params);
}

static int get_coalesce(struct net_device *dev, IPOIB_COALESCE_PARAMETERS)
{
	const struct engine_params *params = &to_engine(dev)->params;

	coalesce->use_adaptive_rx_coalesce = params->moderation[ENGINE_RX].adaptive;
	coalesce->rx_coalesce_usecs = params->moderation[ENGINE_RX].usecs;
	coalesce->rx_max_coalesced_frames = params->moderation[ENGINE_RX].frames;
	coalesce->use_adaptive_tx_coalesce = params->moderation[ENGINE_TX].adaptive;
	coalesce->tx_coalesce_usecs = params->moderation[ENGINE_TX].usecs;
	coalesce->tx_max_coalesced_frames = params->moderation[ENGINE_TX].frames;
	return 0;
}

static int set_coalesce(struct net_device *dev, IPOIB_COALESCE_PARAMETERS)
{
	struct engine_params params = to_engine(dev)->params;

	if (max(coalesce->rx_coalesce_usecs, coalesce->tx_coalesce_usecs) > MAX_USECS ||
	    max(coalesce->rx_max_coalesced_frames, coalesce->tx_max_coalesced_frames) > U16_MAX)
		return -ERANGE;
	params.moderation[ENGINE_RX].adaptive = coalesce->use_adaptive_rx_coalesce;
	params.moderation[ENGINE_RX].usecs = coalesce->rx_coalesce_usecs;
	params.moderation[ENGINE_RX].frames = coalesce->rx_max_coalesced_frames;
	params.moderation[ENGINE_TX].adaptive = coalesce->use_adaptive_tx_coalesce;
	params.moderation[ENGINE_TX].usecs = coalesce->tx_coalesce_usecs;
	params.moderation[ENGINE_TX].frames = coalesce->tx_max_coalesced_frames;
	return swib_engine_configure(to_engine(dev), &params);
}

const struct ethtool_ops swib_parent_ethtool_ops = {
	.supported_coalesce_params = ETHTOOL_COALESCE_USECS | ETHTOOL_COALESCE_MAX_FRAMES |
				     ETHTOOL_COALESCE_USE_ADAPTIVE,
	.get_drvinfo = get_drvinfo,
	.get_link = ethtool_op_get_link,
	.get_ts_info = get_ts_info,
	.get_link_ksettings = get_link_ksettings,
	.get_sset_count = get_sset_count,
	.get_strings = get_strings,
	.get_ethtool_stats = get_ethtool_stats,
	.get_channels = get_channels,
	.set_channels = set_channels,
	.get_ringparam = get_ringparam,
	.set_ringparam = set_ringparam,
	.get_coalesce = get_coalesce,
	.set_coalesce = set_coalesce,
};

const struct ethtool_ops swib_child_ethtool_ops = {
	.get_drvinfo = get_drvinfo,
	.get_link = ethtool_op_get_link,
	.get_ts_info = get_ts_info,
};
