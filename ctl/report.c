// SPDX-License-Identifier: GPL-2.0
/*
 * Describes ports, links and their objects over netlink. It reads them under
 * RCU alone, so a report of something that is changing may mix old and new.
 */
#include "core/bond.h"
#include "core/mcast.h"
#include "core/send.h"
#include "ctl/ctl.h"
#include "eth/gateway/gateway.h"
#include "eth/peer.h"
#include "eth/vlan.h"
#include "ipoib_trace.h"
#include "verbs/engine.h"

static const struct genl_family *genl __ro_after_init;

void __init ipoib_report_init(const struct genl_family *family)
{
	genl = family;
}

/* These return nonzero if the message is full. */

static int put_ip(struct sk_buff *skb, int type, const struct in6_addr *ip)
{
	return ipoib_ip_is_v4(ip) ? nla_put_in_addr(skb, type, ip->s6_addr32[3]) :
				    nla_put_in6_addr(skb, type, ip);
}

static int put_ip_if_any(struct sk_buff *skb, const struct in6_addr *ip)
{
	return !ipv6_addr_any(ip) && put_ip(skb, IPOIB_A_IP, ip);
}

static int put_flag(struct sk_buff *skb, int type, bool set)
{
	return set && nla_put_flag(skb, type);
}

static int put_u64(struct sk_buff *skb, int type, u64 value)
{
	return nla_put_u64_64bit(skb, type, value, IPOIB_A_PAD);
}

static int put_age(struct sk_buff *skb, const unsigned long *stamp)
{
	unsigned long then = READ_ONCE(*stamp);

	return nla_put_u32(skb, IPOIB_A_AGE, max_t(long, jiffies - then, 0) / HZ);
}

static int put_addr(struct sk_buff *skb, const struct ipoib_addr *addr)
{
	return nla_put(skb, IPOIB_A_GID, sizeof(addr->gid), &addr->gid) ||
	       nla_put_u32(skb, IPOIB_A_QPN, addr->qpn);
}

static int put_adapter(struct sk_buff *skb, const struct ipoib_port *port)
{
	return nla_put_string(skb, IPOIB_A_DEVICE, dev_name(&port->ibdev->dev)) ||
	       nla_put_u32(skb, IPOIB_A_PORT, port->num);
}

static int put_model(struct sk_buff *skb, struct ib_device *ibdev)
{
	char firmware[IB_FW_VERSION_NAME_MAX];

	ib_get_device_fw_str(ibdev, firmware);
	return nla_put_string(skb, IPOIB_A_PROVIDER, module_name(ibdev->ops.owner)) ||
	       nla_put_u32(skb, IPOIB_A_VENDOR, ibdev->attrs.vendor_id) ||
	       nla_put_u32(skb, IPOIB_A_PART, ibdev->attrs.vendor_part_id) ||
	       nla_put_string(skb, IPOIB_A_FIRMWARE, firmware);
}

/* NULL on the InfiniBand face. */
static struct ipoib_eth *eth_of(const struct ipoib_link *link)
{
	return ipoib_eth_of(link->port->dev);
}

static int put_port(struct sk_buff *skb, const struct ipoib_iface *iface)
{
	struct ipoib_eth *eth = ipoib_eth_of(iface->port.dev);

	return put_adapter(skb, &iface->port) || put_model(skb, iface->port.ibdev) ||
	       nla_put_string(skb, IPOIB_A_FABRIC, iface->fabric.ops->name) ||
	       nla_put_string(skb, IPOIB_A_FACE, eth ? "ethernet" : "infiniband") ||
	       nla_put_u32(skb, IPOIB_A_WARNINGS, eth ? ipoib_diagnose_eth(eth) : 0) ||
	       ipoib_settings_put(skb, iface);
}

static u32 limits_reached(const struct ipoib_link *link)
{
	u32 limits = 0;
	int i;

	for (i = 0; i < ARRAY_SIZE(link->limits); i++)
		limits |= ipoib_recent(&link->limits[i], IPOIB_ALARM_TIME) << i;
	return limits;
}

/* Sets @ip to the address in dispute, or to ::. */
static u32 alarms_raised(const struct ipoib_link *link, struct in6_addr *ip)
{
	u32 warnings = 0;
	unsigned int i;

	*ip = in6addr_any;
	for (i = 0; i < IPOIB_NR_ALARMS; i++) {
		if (!ipoib_recent(&link->alarms[i].raised, IPOIB_ALARM_TIME))
			continue;
		warnings |= BIT(i);
		if (ipv6_addr_any(ip))
			*ip = link->alarms[i].ip;
	}
	return warnings;
}

static int put_engine(struct sk_buff *skb, const struct ipoib_ud *ud)
{
	return nla_put_u8(skb, IPOIB_A_ENGINE, READ_ONCE(ud->engine_state)) ||
	       (ud->engine && nla_put_string(skb, IPOIB_A_ENGINE_DEVICE, ud->engine->dev->name));
}

static int put_rail_role(struct sk_buff *skb, const struct ipoib_link *link)
{
	enum ipoib_rail_role role;
	int active;
	u8 rail;

	role = ipoib_rail_role(link, &rail, &active);
	return (role != IPOIB_RAIL_NONE && nla_put_u8(skb, IPOIB_A_RAIL_ROLE, role)) ||
	       (rail && (nla_put_u8(skb, IPOIB_A_RAIL, rail) ||
			 nla_put_u32(skb, IPOIB_A_ACTIVE, active)));
}

static int put_link(struct sk_buff *skb, const struct ipoib_link *link)
{
	const struct ipoib_eth *eth = eth_of(link);
	struct in6_addr ip;
	u32 warnings;

	warnings = alarms_raised(link, &ip) | (eth ? ipoib_diagnose_vlan(eth, link->id) : 0);
	if (READ_ONCE(link->ud.engine_state) >= IPOIB_ENGINE_FAILED)
		warnings |= BIT(IPOIB_WARN_ENGINE_UNUSED);
	if (nla_put_u16(skb, IPOIB_A_PKEY, ipoib_link_wanted_pkey(link)) ||
	    put_engine(skb, &link->ud) || put_rail_role(skb, link) ||
	    put_flag(skb, IPOIB_A_MAPPED, eth && test_bit(link->id, eth->vids_mapped)) ||
	    nla_put_u8(skb, IPOIB_A_REASON, READ_ONCE(link->reason)) ||
	    nla_put_u32(skb, IPOIB_A_WARNINGS, warnings) ||
	    put_ip_if_any(skb, &ip) ||
	    nla_put_u32(skb, IPOIB_A_LIMITS, limits_reached(link)) ||
	    nla_put_u32(skb, IPOIB_A_PEER_COUNT, ipoib_peers_count(link)) ||
	    (eth && nla_put_u32(skb, IPOIB_A_BINDING_COUNT,
				ipoib_bindings_count(ipoib_segment(link), false))) ||
	    nla_put_u32(skb, IPOIB_A_GROUP_COUNT, ipoib_groups_count(link)) ||
	    nla_put_u32(skb, IPOIB_A_CONN_COUNT, ipoib_conns_count(link)))
		return -EMSGSIZE;

	return ipoib_link_is_up(link) &&
	       (put_addr(skb, &link->local.addr) ||
		nla_put_u32(skb, IPOIB_A_LID, link->local.lid) ||
		nla_put_u32(skb, IPOIB_A_MTU, link->max_datagram - IPOIB_ENCAP_LEN));
}

/* Why a VLAN that is not carried has no link. */
static enum ipoib_reason missing_link(const struct ipoib_eth *eth, u16 vid)
{
	if (ipoib_vlan_has_no_default(vid) && !test_bit(vid, eth->vids_mapped))
		return IPOIB_REASON_UNUSED;
	if (eth->iface.fabric.ops->has_partitions && !test_bit(vid, eth->vids_with_pkey))
		return IPOIB_REASON_NO_PKEY;
	return ipoib_vlan_barred(eth, vid) ?:
	       READ_ONCE(eth->untagged->link->reason) ?: IPOIB_REASON_TOO_MANY_LINKS;
}

/* A VLAN without a link of its own. */
static int put_vlan(struct sk_buff *skb, const struct ipoib_eth *eth, u16 vid)
{
	if (nla_put_u32(skb, IPOIB_A_IFINDEX, eth->iface.port.dev->ifindex) ||
	    nla_put_u16(skb, IPOIB_A_VLAN, vid) ||
	    nla_put_u32(skb, IPOIB_A_WARNINGS, ipoib_diagnose_vlan(eth, vid)))
		return -EMSGSIZE;

	if (ipoib_vlan_is_carried(eth, vid))
		return nla_put_flag(skb, IPOIB_A_CARRIED) ||
		       nla_put_u8(skb, IPOIB_A_REASON, READ_ONCE(eth->untagged->link->reason));
	return nla_put_u16(skb, IPOIB_A_PKEY, vid | IPOIB_PKEY_FULL) ||
	       put_flag(skb, IPOIB_A_MAPPED, test_bit(vid, eth->vids_mapped)) ||
	       nla_put_u8(skb, IPOIB_A_REASON, missing_link(eth, vid));
}

static int put_path(struct sk_buff *skb, const struct ipoib_peer *peer)
{
	struct sa_path_rec path = peer->path;

	return nla_put_u32(skb, IPOIB_A_LID, be32_to_cpu(sa_path_get_dlid(&path))) ||
	       nla_put_u8(skb, IPOIB_A_SL, path.sl) ||
	       nla_put_u16(skb, IPOIB_A_PKEY, be16_to_cpu(path.pkey)) ||
	       nla_put_u32(skb, IPOIB_A_MTU, max(ib_mtu_enum_to_int(path.mtu), 0));
}

static int put_peer_as(struct sk_buff *skb, const struct ipoib_peer *peer,
		       const struct in6_addr *ip, const u8 *mac)
{
	return put_addr(skb, &peer->addr) ||
	       (mac && nla_put(skb, IPOIB_A_MAC, ETH_ALEN, mac)) ||
	       put_flag(skb, IPOIB_A_CM, ipoib_peer_has(peer, IPOIB_PEER_ACCEPTS_CONNS)) ||
	       put_flag(skb, IPOIB_A_MAY_CONNECT, ipoib_peer_may_connect(peer)) ||
	       put_flag(skb, IPOIB_A_EXTENDED, ipoib_peer_is_extended(peer)) ||
	       put_flag(skb, IPOIB_A_PREFERS_UD,
			!ipoib_peer_is_extended(peer) && ipoib_peer_prefers_datagrams(peer)) ||
	       put_flag(skb, IPOIB_A_TCP_ONLY,
			peer->link->ud.by_engine && ipoib_engine_keeps_datagrams(peer)) ||
	       put_age(skb, &peer->heard) ||
	       put_ip_if_any(skb, ip) ||
	       (rcu_access_pointer(peer->ah) && put_path(skb, peer));
}

static int put_group(struct sk_buff *skb, const struct ipoib_group *group)
{
	return nla_put(skb, IPOIB_A_GID, sizeof(group->mgid), &group->mgid) ||
	       nla_put_u8(skb, IPOIB_A_STATE, READ_ONCE(group->state)) ||
	       put_flag(skb, IPOIB_A_SEND_ONLY, !READ_ONCE(group->join.member)) ||
	       nla_put_u32(skb, IPOIB_A_LID, READ_ONCE(group->mlid)) ||
	       put_ip_if_any(skb, &group->ip);
}

static int put_prefix_len(struct sk_buff *skb, const struct in6_addr *ip, unsigned int len)
{
	return nla_put_u8(skb, IPOIB_A_PREFIX_LEN,
			  len - (ipoib_ip_is_v4(ip) ? IPOIB_V4_PREFIX : 0));
}

static int put_binding(struct sk_buff *skb, struct ipoib_segment *seg,
		       const struct ipoib_binding *binding)
{
	struct ipoib_binding_view view = ipoib_binding_view(seg, binding);

	return put_ip(skb, IPOIB_A_IP, &view.key.ip) ||
	       put_prefix_len(skb, &view.key.ip, view.key.len) ||
	       (view.mac && nla_put(skb, IPOIB_A_MAC, ETH_ALEN, view.mac)) ||
	       (view.via && put_ip(skb, IPOIB_A_VIA, view.via)) ||
	       put_flag(skb, IPOIB_A_STATIC, view.is_static) ||
	       put_flag(skb, IPOIB_A_STRICT, view.strict) ||
	       put_flag(skb, IPOIB_A_CLAIMED, view.claimed) ||
	       put_flag(skb, IPOIB_A_LOCAL, !view.peer) ||
	       put_age(skb, &view.seen) ||
	       (view.peer && put_addr(skb, &view.peer->addr));
}

static int put_conn(struct sk_buff *skb, const struct ipoib_conn *conn)
{
	const struct ipoib_queue *queue = READ_ONCE(conn->qp.queue);
	const struct ipoib_sq *sq = &conn->qp.sq;

	return put_addr(skb, &conn->peer) ||
	       put_flag(skb, IPOIB_A_OUTBOUND, conn->outbound) ||
	       put_flag(skb, IPOIB_A_EXTENDED, conn->extended) ||
	       nla_put_u8(skb, IPOIB_A_STATE, READ_ONCE(conn->state)) ||
	       (READ_ONCE(conn->max_message) &&
		nla_put_u32(skb, IPOIB_A_MTU, ipoib_conn_mtu(conn))) ||
	       put_u64(skb, IPOIB_A_PACKETS, sq->packets + conn->rx_packets) ||
	       put_u64(skb, IPOIB_A_BYTES, sq->bytes + conn->rx_bytes) ||
	       put_u64(skb, IPOIB_A_DROPS, sq->drops) ||
	       (queue && nla_put_u32(skb, IPOIB_A_QUEUE, queue->index)) ||
	       nla_put_u8(skb, IPOIB_A_LANE, ipoib_conn_lane(conn)) ||
	       nla_put_u8(skb, IPOIB_A_RAIL, ipoib_conn_rail(conn)) ||
	       (ipoib_conn_rail(conn) &&
		(nla_put_u32(skb, IPOIB_A_ACTIVE, conn->home_ifindex) ||
		 nla_put(skb, IPOIB_A_ACTIVE_GID, sizeof(union ib_gid), &conn->origin.gid))) ||
	       put_age(skb, &conn->used) ||
	       put_ip_if_any(skb, &conn->ip);
}

static int put_incident(struct sk_buff *skb, const struct ipoib_incident *incident)
{
	struct in6_addr ip;

	ipv6_addr_prefix(&ip, &incident->ip, incident->prefix_len);
	return nla_put_u16(skb, IPOIB_A_VLAN, incident->vlan) ||
	       nla_put_u8(skb, IPOIB_A_WARNING, incident->warning) ||
	       put_ip(skb, IPOIB_A_IP, &ip) ||
	       put_age(skb, &incident->seen) ||
	       put_u64(skb, IPOIB_A_PACKETS, incident->packets) ||
	       (incident->warning == IPOIB_WARN_CLAIM_REFUSED ?
		nla_put(skb, IPOIB_A_MAC, ETH_ALEN, incident->mac) :
		put_prefix_len(skb, &ip, incident->prefix_len));
}

static int put_place(struct sk_buff *skb, const struct ipoib_link *link, enum ipoib_cmd cmd)
{
	return nla_put_u32(skb, IPOIB_A_IFINDEX, link->port->dev->ifindex) ||
	       (cmd != IPOIB_CMD_PORT_GET && cmd != IPOIB_CMD_INCIDENT_GET &&
		nla_put_u16(skb, IPOIB_A_VLAN, link->id));
}

static int put_object(struct sk_buff *skb, const struct ipoib_link *link, enum ipoib_cmd cmd,
		      const void *object)
{
	const struct ipoib_peer *peer = object;

	if (put_place(skb, link, cmd))
		return -EMSGSIZE;

	switch (cmd) {
	case IPOIB_CMD_PORT_GET:
		return put_port(skb, link->iface);
	case IPOIB_CMD_LINK_GET:
		return put_link(skb, link);
	case IPOIB_CMD_PEER_GET:
		if (!eth_of(link))
			return put_peer_as(skb, peer, &ipoib_ib_peer(peer)->ip, NULL);
		return put_peer_as(skb, peer, &ipoib_eth_peer(peer)->ip,
				   ipoib_peer_station(peer)->mac);
	case IPOIB_CMD_GROUP_GET:
		return put_group(skb, object);
	case IPOIB_CMD_BINDING_GET:
		return put_binding(skb, ipoib_segment(link), object);
	case IPOIB_CMD_INCIDENT_GET:
		return put_incident(skb, object);
	default:
		return put_conn(skb, object);
	}
}

int ipoib_report_resolved(struct sk_buff *skb, struct ipoib_peer *peer, const struct in6_addr *ip,
			  const u8 *mac)
{
	const struct ipoib_link *link = peer->link;

	if (put_place(skb, link, IPOIB_CMD_RESOLVE) || put_adapter(skb, link->port) ||
	    nla_put(skb, IPOIB_A_LOCAL_GID, sizeof(union ib_gid), &link->local.addr.gid) ||
	    put_peer_as(skb, peer, ip, mac))
		return -EMSGSIZE;
	return 0;
}

static void trace_event(struct ipoib_link *link, enum ipoib_cmd cmd, enum ipoib_event event,
			const void *object)
{
	const char *word = event == IPOIB_EVENT_NEW ? "new" :
			   event == IPOIB_EVENT_DEL ? "gone" : "changed";
	const struct ipoib_peer *peer = object;
	struct ipoib_binding_view view;

	if (cmd == IPOIB_CMD_PEER_GET) {
		trace_ipoib_peer_state(link->port->dev, link->id, peer->addr.gid.raw,
				       peer->addr.qpn, word);
	} else if (cmd == IPOIB_CMD_BINDING_GET && trace_ipoib_binding_state_enabled()) {
		view = ipoib_binding_view(ipoib_segment(link), object);
		trace_ipoib_binding_state(link->port->dev, link->id, &view.key.ip, view.key.len,
					  view.mac, word);
	}
}

void ipoib_report_event(struct ipoib_link *link, enum ipoib_cmd cmd, enum ipoib_event event,
			const void *object)
{
	struct net_device *dev = link->port->dev;
	struct sk_buff *skb;
	void *hdr;

	trace_event(link, cmd, event, object);

	/* Once it is unregistered, its namespace may be gone. */
	if (dev->reg_state != NETREG_REGISTERED ||
	    !genl_has_listeners(genl, dev_net(dev), 0))
		return;

	skb = genlmsg_new(512, GFP_ATOMIC | __GFP_NOWARN);
	if (!skb)
		return;
	hdr = genlmsg_put(skb, 0, 0, genl, 0, cmd);
	if (!hdr || nla_put_u8(skb, IPOIB_A_EVENT, event) || put_object(skb, link, cmd, object)) {
		nlmsg_free(skb);
		return;
	}
	genlmsg_end(skb, hdr);
	genlmsg_multicast_netns(genl, dev_net(dev), skb, 0, 0, GFP_ATOMIC);
}

/* Where a dump goes on. */
struct position {
	unsigned long ifindex;
	unsigned long vid;
	unsigned long id;
};

static void *dump_start(struct sk_buff *skb, struct netlink_callback *cb, enum ipoib_cmd cmd)
{
	return genlmsg_put(skb, NETLINK_CB(cb->skb).portid, cb->nlh->nlmsg_seq, genl, NLM_F_MULTI,
			   cmd);
}

static int dump_end(struct sk_buff *skb, void *hdr, bool full)
{
	if (full) {
		genlmsg_cancel(skb, hdr);
		return -EMSGSIZE;
	}
	genlmsg_end(skb, hdr);
	return 0;
}

static int dump_one(struct sk_buff *skb, struct netlink_callback *cb, struct ipoib_link *link,
		    enum ipoib_cmd cmd, const void *object)
{
	void *hdr = dump_start(skb, cb, cmd);

	return hdr ? dump_end(skb, hdr, put_object(skb, link, cmd, object)) : -EMSGSIZE;
}

static void *next_object(struct ipoib_link *link, enum ipoib_cmd cmd, unsigned long *cursor)
{
	switch (cmd) {
	case IPOIB_CMD_PEER_GET:
		return ipoib_peer_next(link, cursor);
	case IPOIB_CMD_GROUP_GET:
		return ipoib_group_next(link, cursor);
	case IPOIB_CMD_BINDING_GET:
		return eth_of(link) ? ipoib_binding_next(ipoib_segment(link), cursor) : NULL;
	default:
		return ipoib_conn_next(link, cursor);
	}
}

static int dump_link(struct sk_buff *skb, struct netlink_callback *cb, struct ipoib_link *link,
		     enum ipoib_cmd cmd, struct position *at)
{
	struct ipoib_eth *eth = eth_of(link);
	struct ipoib_incident incident;
	unsigned long next = at->id;
	void *object;

	if (cmd == IPOIB_CMD_PORT_GET || cmd == IPOIB_CMD_LINK_GET)
		return link->id ? 0 : dump_one(skb, cb, link, cmd, NULL);

	if (cmd == IPOIB_CMD_INCIDENT_GET) {
		if (!eth || link->id)
			return 0;
		for (; ipoib_incident_next(eth, &next, &incident); at->id = next)
			if (dump_one(skb, cb, link, cmd, &incident))
				return -EMSGSIZE;
		return 0;
	}

	for (; (object = next_object(link, cmd, &next)); at->id = next)
		if (dump_one(skb, cb, link, cmd, object))
			return -EMSGSIZE;
	return 0;
}

static int dump_vlan(struct sk_buff *skb, struct netlink_callback *cb, struct ipoib_eth *eth,
		     u16 vid, bool named)
{
	bool carried = ipoib_vlan_is_carried(eth, vid);
	struct ipoib_segment *seg = ipoib_segment_find(eth, vid);
	bool notable = ipoib_diagnose_vlan(eth, vid) || (seg && ipoib_bindings_count(seg, true));
	void *hdr;

	if (seg && !carried) {
		/* The link of a VLAN that has gone lingers, but is of no interest. */
		if (ipoib_vlan_barred(eth, vid) && !test_bit(vid, eth->vids) && !notable)
			return 0;
		return dump_one(skb, cb, seg->link, IPOIB_CMD_LINK_GET, NULL);
	}
	if (carried)
		notable |= ipoib_vid_is_recent(&eth->carried, vid) ||
			   (named && test_bit(vid, eth->vids));
	else
		notable |= test_bit(vid, eth->vids_mapped) ||
			   (test_bit(vid, eth->vids) &&
			    ipoib_vlan_barred(eth, vid) == IPOIB_REASON_UNMAPPED);
	if (!notable && !ipoib_vlan_has_device(eth, vid))
		return 0;

	hdr = dump_start(skb, cb, IPOIB_CMD_LINK_GET);
	return hdr ? dump_end(skb, hdr, put_vlan(skb, eth, vid)) : -EMSGSIZE;
}

static int dump_iface(struct sk_buff *skb, struct netlink_callback *cb, struct ipoib_iface *iface,
		      enum ipoib_cmd cmd, struct position *at)
{
	const struct nlattr *named = nlmsg_find_attr(cb->nlh, GENL_HDRLEN, IPOIB_A_VLAN);
	struct ipoib_link *link;

	if (cmd == IPOIB_CMD_LINK_GET && ipoib_eth_of(iface->port.dev)) {
		for (; at->vid < VLAN_VID_MASK; at->vid++)
			if (dump_vlan(skb, cb, netdev_priv(iface->port.dev), at->vid,
				      named && nla_get_u16(named) == at->vid))
				return -EMSGSIZE;
		return 0;
	}

	xa_for_each_start(&iface->links, at->vid, link, at->vid) {
		if (dump_link(skb, cb, link, cmd, at))
			return -EMSGSIZE;
		at->id = 0;
	}
	return 0;
}

/* Our interface with the lowest index from @first to @last. */
static struct ipoib_iface *next_iface(struct net *net, unsigned long first, unsigned long last)
{
	struct ipoib_iface *iface = NULL;
	struct net_device *dev;

	for_each_netdev_rcu(net, dev) {
		if (dev->ifindex >= first && dev->ifindex <= last && ipoib_is_ours(dev)) {
			iface = netdev_priv(dev);
			last = dev->ifindex;
		}
	}
	return iface;
}

int ipoib_report_dump(struct sk_buff *skb, struct netlink_callback *cb)
{
	const struct nlattr *only = nlmsg_find_attr(cb->nlh, GENL_HDRLEN, IPOIB_A_IFINDEX);
	enum ipoib_cmd cmd = ((struct genlmsghdr *)nlmsg_data(cb->nlh))->cmd;
	unsigned long first = only ? nla_get_u32(only) : 1, last = only ? first : INT_MAX;
	struct position *at = (struct position *)cb->args;
	struct net *net = sock_net(skb->sk);
	struct ipoib_iface *iface;
	int err = 0;

	rcu_read_lock();
	if (only && !at->ifindex && !next_iface(net, first, last)) {
		NL_SET_ERR_MSG(cb->extack, "Not an ipoib_eth interface");
		err = -ENODEV;
	}
	while ((iface = next_iface(net, max(first, at->ifindex), last))) {
		if (at->ifindex != iface->port.dev->ifindex)
			*at = (struct position){ iface->port.dev->ifindex };
		if (dump_iface(skb, cb, iface, cmd, at))
			break;
		*at = (struct position){ at->ifindex + 1 };
	}
	rcu_read_unlock();
	return err ?: skb->len;
}
