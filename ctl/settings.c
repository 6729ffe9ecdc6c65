// SPDX-License-Identifier: GPL-2.0
/* An interface's settings: one table says how each is checked, stored and reported. */
#include <linux/rtnetlink.h>

#include "ctl/ctl.h"
#include "ipoib_mac_fixup.h"

#define MAX_SECONDS 86400
#define SET_BY_MANAGER \
"On InfiniBand, the subnet manager sets the service level and the GID, and the traffic class"

enum scope { ANY_INTERFACE, ETHERNET_FACE, ROCE };

struct setting {
	u16 attr;
	u16 offset;			/* in struct ipoib_eth, which starts with the iface */
	u8 size;			/* of a u8, a u32 or an interface's name */
	u8 scope;
	u32 max;			/* of a u32, which starts at 1. The policy bounds a u8 */
	const char *out_of_range;
};

/* The member's offset and size. */
#define PLACE(...) .offset = offsetof(struct ipoib_eth, __VA_ARGS__), \
	.size = sizeof_field(struct ipoib_eth, __VA_ARGS__)

static const struct setting settings[] = {
	{ IPOIB_A_MODE, PLACE(iface.settings.connected), ANY_INTERFACE },
	{ IPOIB_A_EXTENSION, PLACE(iface.settings.extension), ANY_INTERFACE },
	{ IPOIB_A_RAILS, PLACE(iface.settings.rails), ANY_INTERFACE },
	{ IPOIB_A_LEARNING, PLACE(settings.learning), ETHERNET_FACE },
	{ IPOIB_A_RESTORE, PLACE(settings.restore), ETHERNET_FACE },
	{ IPOIB_A_VLANS, PLACE(settings.vlans), ETHERNET_FACE },
	{ IPOIB_A_MAX_BINDINGS, PLACE(settings.max_bindings), ETHERNET_FACE, IPOIB_MAX_BINDINGS,
	  "The limit of bindings must be from 1 to 1048576" },
	{ IPOIB_A_AGEING, PLACE(iface.settings.ageing), ANY_INTERFACE, MAX_SECONDS,
	  "The ageing time must be from 1 to 86400 seconds" },
	{ IPOIB_A_IDLE_TIMEOUT, PLACE(iface.settings.idle_timeout), ANY_INTERFACE, MAX_SECONDS,
	  "The idle time-out must be from 1 to 86400 seconds" },
	{ IPOIB_A_SERVICE_LEVEL, PLACE(iface.fabric.settings.service_level), ROCE },
	{ IPOIB_A_GID_FAMILY, PLACE(iface.fabric.settings.gid_family), ROCE },
	{ IPOIB_A_TRAFFIC_CLASS, PLACE(iface.fabric.settings.traffic_class), ROCE },
	{ IPOIB_A_GID_INTERFACE, PLACE(iface.fabric.settings.gid_interface), ROCE },
};

static_assert(offsetof(struct ipoib_eth, iface) == 0);

/* Why @iface lacks the setting, or NULL if it has it. */
static const char *why_absent(const struct ipoib_iface *iface, const struct setting *setting)
{
	if (setting->scope == ETHERNET_FACE && !ipoib_eth_of(iface->port.dev))
		return IPOIB_NEEDS_ETHERNET;
	if (setting->scope == ROCE && !iface->fabric.ops->has_settings)
		return SET_BY_MANAGER;
	return NULL;
}

static int check(const struct ipoib_iface *iface, struct genl_info *info,
		 const struct setting *setting)
{
	const struct nlattr *attr = info->attrs[setting->attr];
	const char *why = why_absent(iface, setting);

	if (why)
		return refuse(info, attr, -EOPNOTSUPP, why);
	if (setting->max && (!nla_get_u32(attr) || nla_get_u32(attr) > setting->max))
		return refuse(info, attr, -ERANGE, setting->out_of_range);
	if (setting->size == IFNAMSIZ && *(char *)nla_data(attr) && !dev_valid_name(nla_data(attr)))
		return refuse(info, attr, -EINVAL, "No interface can have this name");
	return 0;
}

static void store(struct ipoib_iface *iface, const struct setting *setting,
		  const struct nlattr *attr)
{
	void *value = (void *)iface + setting->offset;

	if (setting->attr == IPOIB_A_MODE)
		ipoib_iface_set_connected(iface, nla_get_u8(attr));
	else if (setting->size == sizeof(u8))
		WRITE_ONCE(*(u8 *)value, nla_get_u8(attr));
	else if (setting->size == sizeof(u32))
		WRITE_ONCE(*(u32 *)value, nla_get_u32(attr));
	else
		nla_strscpy(value, attr, setting->size);
}

/* Forgets the learnt bindings of every VLAN, and with @statics the others too. */
void ipoib_eth_flush(struct ipoib_eth *eth, bool statics)
{
	struct ipoib_link *link;
	unsigned long vid;

	xa_for_each(&eth->iface.links, vid, link)
		ipoib_bindings_flush(ipoib_segment(link), statics);
}

/* Stores all of the request's settings, or none if one of them is refused. */
int ipoib_settings_set(struct ipoib_iface *iface, struct genl_info *info)
{
	struct ipoib_eth *eth = ipoib_eth_of(iface->port.dev);
	struct nlattr **attrs = info->attrs;
	const struct setting *setting;
	bool extension, learning;
	int err;

	for (setting = settings; setting < settings + ARRAY_SIZE(settings); setting++) {
		err = attrs[setting->attr] ? check(iface, info, setting) : 0;
		if (err)
			return err;
	}

	rtnl_lock();
	if (iface->port.dev->reg_state != NETREG_REGISTERED) {
		rtnl_unlock();
		return -ENODEV;
	}
	extension = iface->settings.extension;
	learning = eth && eth->settings.learning;
	for (setting = settings; setting < settings + ARRAY_SIZE(settings); setting++)
		if (attrs[setting->attr])
			store(iface, setting, attrs[setting->attr]);

	if (extension != iface->settings.extension)
		ipoib_iface_kick(iface, IPOIB_IFACE_MODE_CHANGED);
	if (attrs[IPOIB_A_RAILS] || attrs[IPOIB_A_EXTENSION])
		ipoib_iface_kick(iface, IPOIB_IFACE_RAILS);
	if (learning && !eth->settings.learning)
		ipoib_eth_flush(eth, false);
	if (eth && (attrs[IPOIB_A_VLANS] || attrs[IPOIB_A_EXTENSION])) {
		memset(&eth->dropped, 0, sizeof(eth->dropped));
		ipoib_iface_kick(iface, IPOIB_ETH_VLANS);
	}
	rtnl_unlock();

	/* So that the next command, or packet, finds the change made. */
	ipoib_iface_settle(iface);
	return 0;
}

static int put(struct sk_buff *skb, const struct ipoib_iface *iface, const struct setting *setting)
{
	const void *value = (const void *)iface + setting->offset;

	if (setting->size == sizeof(u8))
		return nla_put_u8(skb, setting->attr, READ_ONCE(*(u8 *)value));
	if (setting->size == sizeof(u32))
		return nla_put_u32(skb, setting->attr, READ_ONCE(*(u32 *)value));
	return nla_put_string(skb, setting->attr, value);
}

/* Returns nonzero if the message is full. */
int ipoib_settings_put(struct sk_buff *skb, const struct ipoib_iface *iface)
{
	const struct setting *setting;

	for (setting = settings; setting < settings + ARRAY_SIZE(settings); setting++)
		if (!why_absent(iface, setting) && put(skb, iface, setting))
			return -EMSGSIZE;
	return 0;
}
