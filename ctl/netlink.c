// SPDX-License-Identifier: GPL-2.0
/*
 * The netlink requests that change or ask for something. Generic netlink runs
 * them one at a time.
 */
#include <linux/ip.h>
#include <linux/rtnetlink.h>
#include <linux/sort.h>

#include "core/lane.h"
#include "core/send.h"
#include "ctl/ctl.h"
#include "eth/gateway/gateway.h"
#include "eth/host.h"
#include "eth/vlan.h"
#include "ipoib_inet.h"

/* Bytes of an IPv6 and an ICMPv6 header. */
#define PROBE_HEADERS 48U

static const struct nla_policy entry_policy[IPOIB_A_MAX + 1] = {
	[IPOIB_A_VLAN] = NLA_POLICY_MAX(NLA_U16, VLAN_VID_MASK - 1),
	[IPOIB_A_IP] = { .type = NLA_BINARY, .len = sizeof(struct in6_addr) },
	[IPOIB_A_PREFIX_LEN] = NLA_POLICY_MAX(NLA_U8, IPOIB_HOST_PREFIX),
	[IPOIB_A_MAC] = NLA_POLICY_ETH_ADDR,
	[IPOIB_A_VIA] = { .type = NLA_BINARY, .len = sizeof(struct in6_addr) },
	[IPOIB_A_STRICT] = { .type = NLA_FLAG },
};

static const struct nla_policy policy[IPOIB_A_MAX + 1] = {
	[IPOIB_A_IFINDEX] = { .type = NLA_U32 },
	[IPOIB_A_VLAN] = NLA_POLICY_MAX(NLA_U16, VLAN_VID_MASK - 1),
	[IPOIB_A_LAST_VLAN] = NLA_POLICY_MAX(NLA_U16, VLAN_VID_MASK - 1),
	[IPOIB_A_MODE] = NLA_POLICY_MAX(NLA_U8, 1),
	[IPOIB_A_EXTENSION] = NLA_POLICY_MAX(NLA_U8, 1),
	[IPOIB_A_RAILS] = NLA_POLICY_MAX(NLA_U8, 1),
	[IPOIB_A_LEARNING] = NLA_POLICY_MAX(NLA_U8, 1),
	[IPOIB_A_RESTORE] = NLA_POLICY_MAX(NLA_U8, 1),
	[IPOIB_A_MAX_BINDINGS] = { .type = NLA_U32 },
	[IPOIB_A_AGEING] = { .type = NLA_U32 },
	[IPOIB_A_IDLE_TIMEOUT] = { .type = NLA_U32 },
	[IPOIB_A_SERVICE_LEVEL] = NLA_POLICY_MAX(NLA_U8, 7),
	[IPOIB_A_GID_FAMILY] = NLA_POLICY_MAX(NLA_U8, IPOIB_GID_IPV4),
	[IPOIB_A_TRAFFIC_CLASS] = { .type = NLA_U8 },
	[IPOIB_A_GID_INTERFACE] = { .type = NLA_NUL_STRING, .len = IFNAMSIZ - 1 },
	[IPOIB_A_VLANS] = NLA_POLICY_MAX(NLA_U8, IPOIB_VLANS_CARRIED),
	[IPOIB_A_PKEY] = { .type = NLA_U16 },
	[IPOIB_A_IP] = { .type = NLA_BINARY, .len = sizeof(struct in6_addr) },
	[IPOIB_A_PREFIX_LEN] = NLA_POLICY_MAX(NLA_U8, IPOIB_HOST_PREFIX),
	[IPOIB_A_MAC] = NLA_POLICY_ETH_ADDR,
	[IPOIB_A_ENTRY] = NLA_POLICY_NESTED(entry_policy),
	[IPOIB_A_STATIC] = { .type = NLA_FLAG },
	[IPOIB_A_STRICT] = { .type = NLA_FLAG },
	[IPOIB_A_HINT] = { .type = NLA_FLAG },
	[IPOIB_A_WAY] = NLA_POLICY_MAX(NLA_U8, IPOIB_WAY_BROADCAST),
	[IPOIB_A_RAIL] = NLA_POLICY_MAX(NLA_U8, IPOIB_MAX_RAILS - 1),
	[IPOIB_A_PACKET] = NLA_POLICY_MIN_LEN(sizeof(struct iphdr)),
};

static int refuse_face(struct genl_info *info, const struct nlattr *attr)
{
	return refuse(info, attr, -EOPNOTSUPP, IPOIB_NEEDS_ETHERNET);
}

static u16 get_vid(struct nlattr **attrs)
{
	return attrs[IPOIB_A_VLAN] ? nla_get_u16(attrs[IPOIB_A_VLAN]) : 0;
}

static int get_ip(struct genl_info *info, const struct nlattr *attr, struct in6_addr *ip)
{
	if (attr && nla_len(attr) == sizeof(__be32)) {
		ipv6_addr_set_v4mapped(nla_get_in_addr(attr), ip);
		return 0;
	}
	if (attr && nla_len(attr) == sizeof(*ip)) {
		*ip = nla_get_in6_addr(attr);
		if (!ipoib_ip_is_v4(ip))
			return 0;
	}
	return refuse(info, attr, -EINVAL, "An IPv4 or IPv6 address is needed");
}

static int get_prefix(struct genl_info *info, struct nlattr **attrs, struct ipoib_prefix *key)
{
	const struct nlattr *len = attrs[IPOIB_A_PREFIX_LEN];
	struct in6_addr ip;
	int err;

	err = get_ip(info, attrs[IPOIB_A_IP], &ip);
	if (err)
		return err;

	key->len = IPOIB_HOST_PREFIX;
	if (len)
		key->len = nla_get_u8(len) + (ipoib_ip_is_v4(&ip) ? IPOIB_V4_PREFIX : 0);
	if (key->len > IPOIB_HOST_PREFIX)
		return refuse(info, len, -EINVAL, "The prefix is longer than the address");

	ipv6_addr_prefix(&key->ip, &ip, key->len);
	if (!ipv6_addr_equal(&key->ip, &ip))
		return refuse(info, len, -EINVAL, "The address has bits set beyond its prefix");
	if (key->len == IPOIB_HOST_PREFIX && !ipoib_ip_is_host(&ip))
		return refuse(info, attrs[IPOIB_A_IP], -EINVAL, "No guest can have this address");
	return 0;
}

static int link_set(struct ipoib_eth *eth, struct genl_info *info)
{
	const struct nlattr *attr = info->attrs[IPOIB_A_PKEY];
	const struct nlattr *end = info->attrs[IPOIB_A_LAST_VLAN];
	u16 pkey, first = get_vid(info->attrs), last = end ? nla_get_u16(end) : first;
	int err;

	if (!attr || nla_get_u16(attr) == IPOIB_PKEY_FULL)
		return refuse(info, attr, -EINVAL, "A P_Key other than 0x8000 is needed");
	pkey = nla_get_u16(attr);
	if (last < first || (last > first && pkey && (pkey & ~IPOIB_PKEY_FULL) != first))
		return refuse(info, end, -EINVAL,
			      "A range goes upward, and maps each VLAN to its own number");

	err = ipoib_vlan_map(eth, first, last, pkey);
	ipoib_iface_settle(&eth->iface);
	return err;
}

static int get_target(struct genl_info *info, const struct nlattr *entry, struct nlattr **attrs,
		      struct ipoib_static *line)
{
	const struct nlattr *mac = attrs[IPOIB_A_MAC], *via = attrs[IPOIB_A_VIA];

	if (!mac == !via)
		return refuse(info, entry, -EINVAL, "A binding needs a MAC or a via address");

	if (mac) {
		nla_memcpy(line->mac, mac, ETH_ALEN);
		if (!is_valid_ether_addr(line->mac))
			return refuse(info, mac, -EINVAL, "No guest can have this MAC");
		return 0;
	}

	line->via = kzalloc(sizeof(*line->via), GFP_KERNEL);
	if (!line->via)
		return -ENOMEM;
	if (get_ip(info, via, &line->via->ip) || !ipoib_ip_is_host(&line->via->ip))
		return refuse(info, via, -EINVAL, "No guest can have this via address");
	return 0;
}

/* An ENTRY. Once @line has a segment, it must be committed or cancelled. */
struct addition {
	struct ipoib_static line;
	const struct nlattr *entry;
	u16 vid;
};

static int read_entry(struct genl_info *info, const struct nlattr *entry, struct addition *add)
{
	struct ipoib_static *line = &add->line;
	struct nlattr *attrs[IPOIB_A_MAX + 1];
	int err;

	err = nla_parse_nested(attrs, IPOIB_A_MAX, entry, entry_policy, info->extack) ?:
	      get_prefix(info, attrs, &line->key) ?: get_target(info, entry, attrs, line);
	if (err)
		return err;

	add->entry = entry;
	add->vid = get_vid(attrs[IPOIB_A_VLAN] ? attrs : info->attrs);
	line->strict = info->attrs[IPOIB_A_STRICT] || attrs[IPOIB_A_STRICT];
	if (info->attrs[IPOIB_A_HINT] && line->strict)
		return refuse(info, entry, -EINVAL, "A hint cannot be strict");
	if (info->attrs[IPOIB_A_HINT] && (line->via || line->key.len != IPOIB_HOST_PREFIX))
		return refuse(info, entry, -EINVAL, "A hint needs one address and a MAC");
	return 0;
}

static int refuse_count(struct genl_info *info, const struct addition *add)
{
	return refuse(info, add->entry, -ENOSPC, "More bindings than max-bindings allows");
}

static int reserve_entry(struct genl_info *info, struct addition *add, struct ipoib_segment *seg)
{
	int err;

	add->line.seg = seg;
	if (info->attrs[IPOIB_A_HINT])
		return 0;

	err = ipoib_static_reserve(&add->line);
	if (err == -ENOSPC)
		return refuse_count(info, add);
	if (err == -EADDRINUSE)
		return refuse(info, add->entry, err, "This MAC stands for a node of the fabric");
	return err;
}

static int compare_additions(const void *left, const void *right)
{
	const struct addition *a = *(struct addition *const *)left;
	const struct addition *b = *(struct addition *const *)right;

	cond_resched();
	return a->vid - b->vid ?: memcmp(&a->line.key, &b->line.key, sizeof(a->line.key));
}

/* Whether the @count entries for VLANs without a segment would fit in new ones. */
static int check_room(struct ipoib_eth *eth, struct genl_info *info, struct addition **homeless,
		      unsigned int count)
{
	unsigned int i, limit = ipoib_setting(eth, max_bindings), in_vlan = 1;

	if (count <= limit || info->attrs[IPOIB_A_HINT])
		return 0;

	sort(homeless, count, sizeof(*homeless), compare_additions, NULL);
	for (i = 1; i < count; i++) {
		if (homeless[i]->vid != homeless[i - 1]->vid)
			in_vlan = 1;
		else if (compare_additions(&homeless[i], &homeless[i - 1]) && ++in_vlan > limit)
			return refuse_count(info, homeless[i]);
	}
	return 0;
}

/* A segment lasts as long as the interface, so none is made while a refusal may yet come. */
static int reserve_entries(struct ipoib_eth *eth, struct genl_info *info, struct addition *adds,
			   unsigned int count)
{
	struct addition **homeless = kvcalloc(count, sizeof(*homeless), GFP_KERNEL);
	unsigned int i, nr_homeless = 0;
	struct ipoib_segment *seg;
	int err = 0;

	if (!homeless)
		return -ENOMEM;

	for (i = 0; i < count && !err; i++) {
		seg = ipoib_segment_find(eth, adds[i].vid);
		if (seg)
			err = reserve_entry(info, &adds[i], seg);
		else
			homeless[nr_homeless++] = &adds[i];
		cond_resched();
	}

	err = err ?: check_room(eth, info, homeless, nr_homeless);
	for (i = 0; i < nr_homeless && !err; i++) {
		seg = ipoib_segment_get(eth, homeless[i]->vid);
		err = seg ? reserve_entry(info, homeless[i], seg) : -ENOMEM;
		cond_resched();
	}
	kvfree(homeless);
	return err;
}

static void give_hint(const struct ipoib_static *line)
{
	struct ipoib_station *guest;

	ipoib_datapath_enter();
	guest = ipoib_station_named(line->seg, line->mac);
	if (guest && ipoib_station_is_local(guest))
		ipoib_binding_hint(line->seg, &line->key.ip, guest, true);
	ipoib_datapath_exit();
}

static void finish_entry(struct genl_info *info, struct ipoib_static *line, int err)
{
	if (!line->seg) {
		kfree(line->via);
	} else if (err) {
		ipoib_static_cancel(line);
	} else if (info->attrs[IPOIB_A_HINT]) {
		give_hint(line);
	} else {
		ipoib_static_commit(line);
		ipoib_static_verify(line);
	}
}

static int binding_add(struct ipoib_eth *eth, struct genl_info *info)
{
	unsigned int i, count = 0, used = 0;
	struct addition *adds;
	struct nlattr *attr;
	int left, err = 0;

	nlmsg_for_each_attr(attr, info->nlhdr, GENL_HDRLEN, left)
		count += nla_type(attr) == IPOIB_A_ENTRY;
	if (info->attrs[IPOIB_A_HINT] && info->attrs[IPOIB_A_STRICT])
		return refuse(info, info->attrs[IPOIB_A_HINT], -EINVAL, "A hint cannot be strict");
	if (count > IPOIB_MAX_BINDINGS)
		return refuse(info, NULL, -E2BIG, "More than 1048576 bindings");

	adds = kvcalloc(count, sizeof(*adds), GFP_KERNEL);
	if (!adds)
		return -ENOMEM;

	nlmsg_for_each_attr(attr, info->nlhdr, GENL_HDRLEN, left) {
		if (!err && nla_type(attr) == IPOIB_A_ENTRY)
			err = read_entry(info, attr, &adds[used++]);
		cond_resched();
	}
	err = err ?: reserve_entries(eth, info, adds, count);

	for (i = 0; i < used; i++) {
		finish_entry(info, &adds[i].line, err);
		cond_resched();
	}
	kvfree(adds);
	ipoib_iface_settle(&eth->iface);
	return err;
}

static int binding_del(struct ipoib_eth *eth, struct genl_info *info)
{
	struct ipoib_segment *seg = ipoib_segment_find(eth, get_vid(info->attrs));
	struct ipoib_prefix key;
	int err;

	err = get_prefix(info, info->attrs, &key);
	if (!err && (!seg || ipoib_binding_delete(seg, &key)))
		err = refuse(info, NULL, -ENOENT, "There is no such binding");
	return err;
}

static int binding_flush(struct ipoib_eth *eth, struct genl_info *info)
{
	struct ipoib_segment *seg = ipoib_segment_find(eth, get_vid(info->attrs));
	bool statics = info->attrs[IPOIB_A_STATIC];

	if (!info->attrs[IPOIB_A_VLAN])
		ipoib_eth_flush(eth, statics);
	else if (seg)
		ipoib_bindings_flush(seg, statics);
	return 0;
}

/* A request about the peer behind an address. */
struct question {
	struct in6_addr ip;
	struct ipoib_peer *peer;
	const u8 *mac;
	struct sk_buff *frame;		/* a probe's, or NULL */
	struct ipoib_packet pkt;
};

/* Has its path looked up if not. */
static bool is_ready(struct ipoib_peer *peer)
{
	if (rcu_access_pointer(peer->ah) && !READ_ONCE(peer->stale) &&
	    ipoib_peer_has(peer, IPOIB_PEER_HWADDR_KNOWN))
		return true;
	ipoib_peer_want_path(peer);
	return false;
}

/* These run under RCU, and return -EAGAIN once they have asked the fabric. */

static int find_eth_peer(struct ipoib_segment *seg, struct question *q)
{
	struct ipoib_station *owner = ipoib_binding_owner(seg, &q->ip);

	if (ipoib_station_is_here(owner) || ipoib_host_device(seg, 0, &q->ip))
		return -EADDRINUSE;

	q->peer = owner ? rcu_dereference(owner->peer) : NULL;
	if (q->peer && is_ready(q->peer)) {
		q->mac = owner->mac;
		return 0;
	}
	/* It may be a quiet guest's. */
	if (!q->peer)
		ipoib_agent_ask_guests(seg, &q->ip);
	if (!q->peer || !ipoib_peer_has(q->peer, IPOIB_PEER_HWADDR_KNOWN))
		ipoib_agent_ask_fabric(seg, &q->ip);
	return -EAGAIN;
}

static int find_ib_peer(struct ipoib_ib *ib, struct question *q)
{
	if (ipoib_device_has_ip(ipoib_ib_holder(ib), &q->ip))
		return -EADDRINUSE;

	q->peer = ipoib_ib_find_peer(ib, &q->ip);
	return q->peer && is_ready(q->peer) ? 0 : -EAGAIN;
}

static int find_peer(struct ipoib_link *link, struct genl_info *info, struct question *q)
{
	int err;

	if (!link || !ipoib_link_is_up(link))
		return refuse(info, NULL, -ENETDOWN, "The link is down; see its status");

	err = ipoib_eth_of(link->port->dev) ? find_eth_peer(link->owner, q) :
					      find_ib_peer(link->owner, q);
	return err == -EADDRINUSE ? refuse(info, NULL, err, "This address is on this host") : err;
}

static int send_reply(struct sk_buff *reply, void *hdr, struct genl_info *info, int err)
{
	if (err) {
		nlmsg_free(reply);
		return err;
	}
	genlmsg_end(reply, hdr);
	return genlmsg_reply(reply, info);
}

static int ask(struct ipoib_iface *iface, struct genl_info *info, struct question *q,
	       int (*answer)(struct sk_buff *reply, struct genl_info *info, struct question *q))
{
	struct ipoib_eth *eth = ipoib_eth_of(iface->port.dev);
	u16 vid = get_vid(info->attrs);
	struct sk_buff *reply;
	void *hdr;
	int err;

	err = get_ip(info, info->attrs[IPOIB_A_IP], &q->ip);
	if (err)
		return err;
	if (!ipoib_ip_is_host(&q->ip))
		return refuse(info, info->attrs[IPOIB_A_IP], -EINVAL, "No host has this address");
	if (!eth && vid)
		return refuse_face(info, info->attrs[IPOIB_A_VLAN]);
	if (eth && ipoib_vlan_is_carried(eth, vid) &&
	    (test_bit(vid, eth->vids) || ipoib_vid_is_recent(&eth->carried, vid)))
		return refuse(info, info->attrs[IPOIB_A_VLAN], -EOPNOTSUPP,
			      "This VLAN is carried, so the driver knows no addresses in it");

	reply = genlmsg_new(NLMSG_DEFAULT_SIZE, GFP_KERNEL);
	if (!reply)
		return -ENOMEM;
	hdr = genlmsg_put_reply(reply, info, &ipoib_genl_family, 0, info->genlhdr->cmd);

	ipoib_datapath_enter();
	err = find_peer(xa_load(&iface->links, vid), info, q) ?: answer(reply, info, q);
	ipoib_datapath_exit();
	return send_reply(reply, hdr, info, err);
}

static int answer_resolve(struct sk_buff *reply, struct genl_info *info, struct question *q)
{
	return ipoib_report_resolved(reply, q->peer, &q->ip, q->mac);
}

static int resolve(struct ipoib_iface *iface, struct genl_info *info)
{
	struct question q = {};

	return ask(iface, info, &q, answer_resolve);
}

/* Only a peer with a MAC can be sent the probe's Ethernet header. */
static void address_probe(struct question *q)
{
	struct ipoib_segment *seg = ipoib_peer_segment(q->peer);
	struct ipoib_station *source = ipoib_delivery_of(seg, NULL, &q->pkt.src, NULL).guest;
	struct ethhdr *eth = skb_eth_hdr(q->frame);

	ether_addr_copy(eth->h_source, source ? source->mac : seg->port->dev->dev_addr);
	ether_addr_copy(eth->h_dest, q->mac);
}

static void send_probe(struct question *q, enum ipoib_way way, struct ipoib_conn *conn)
{
	struct ipoib_link *link = q->peer->link;
	struct sk_buff *skb = q->frame;

	if (q->mac)
		address_probe(q);
	q->frame = NULL;
	ipoib_cb(skb)->tx.by_ip = true;
	ipoib_cb(skb)->tx.ud_only = way != IPOIB_WAY_CONNECTION;

	if (way == IPOIB_WAY_CONNECTION)
		ipoib_send_on_conn(conn, skb, &q->pkt);
	else if (way == IPOIB_WAY_DATAGRAM)
		ipoib_send_to_peer(q->peer, skb, &q->pkt);
	else
		ipoib_send_to_group(link, ipoib_group_get(link, NULL, IPOIB_GROUP_HOST), skb,
				    &q->pkt);
}

static int answer_probe(struct sk_buff *reply, struct genl_info *info, struct question *q)
{
	struct ipoib_conn *conn = rcu_dereference(q->peer->established);
	const struct nlattr *way = info->attrs[IPOIB_A_WAY];
	const struct nlattr *rail = info->attrs[IPOIB_A_RAIL];
	struct ipoib_link *link = q->peer->link;
	unsigned int mtu = link->max_datagram - IPOIB_ENCAP_LEN;

	if (nla_get_u8(way) == IPOIB_WAY_CONNECTION) {
		if (!ipoib_peer_may_connect(q->peer))
			return refuse(info, way, -EOPNOTSUPP,
				      "This end or the peer is in datagram mode");
		if (!conn) {
			ipoib_want_connection(q->peer, &q->pkt);
			return -EAGAIN;
		}
		if (rail && nla_get_u8(rail)) {
			if (!(ipoib_lanes_rails(conn) & BIT(nla_get_u8(rail))))
				return refuse(info, rail, -ENXIO, "The peer has no such rail");
			conn = ipoib_lanes_rail(conn, nla_get_u8(rail));
			if (!conn)
				return -EAGAIN;
		}
		mtu = ipoib_conn_mtu(conn);
	}

	if (q->pkt.len > mtu)
		return refuse(info, info->attrs[IPOIB_A_PACKET], -EMSGSIZE,
			      "The packet does not fit one message");
	if (q->frame)
		send_probe(q, nla_get_u8(way), conn);
	return nla_put_u32(reply, IPOIB_A_IFINDEX, link->port->dev->ifindex) ?:
	       nla_put_u16(reply, IPOIB_A_VLAN, link->id) ?: nla_put_u32(reply, IPOIB_A_MTU, mtu);
}

/*
 * It looks like real traffic: the face's link header and the packet's headers are in the linear
 * area, and the rest is in single pages, which the adapter must gather.
 */
static int make_probe(struct ipoib_iface *iface, struct genl_info *info,
		      const struct nlattr *packet, struct question *q)
{
	bool ethernet = ipoib_eth_of(iface->port.dev);
	unsigned int hlen = ethernet ? ETH_HLEN : sizeof(struct ipoib_ib_header);
	unsigned int len = nla_len(packet), head = min(len, PROBE_HEADERS);
	const u8 *data = nla_data(packet);
	__be16 proto = htons(data[0] >> 4 == 4 ? ETH_P_IP : ETH_P_IPV6);
	void *header;
	int err;

	q->frame = alloc_skb_with_frags(hlen + head, len - head, 0, &err, GFP_KERNEL);
	if (!q->frame)
		return err;

	header = skb_put_zero(q->frame, hlen + head);
	if (ethernet)
		((struct ethhdr *)header)->h_proto = proto;
	else
		((struct ipoib_ib_header *)header)->encap.type = proto;
	q->frame->protocol = proto;
	skb_set_network_header(q->frame, hlen);
	q->frame->len += len - head;
	q->frame->data_len = len - head;
	skb_store_bits(q->frame, hlen, data, len);

	if (ipoib_packet_parse(&q->pkt, q->frame, hlen, proto) || q->pkt.len != len ||
	    q->pkt.class != IPOIB_CLASS_DATA)
		return refuse(info, packet, -EINVAL, "A probe must be one whole, plain IP packet");
	return 0;
}

static int run_probe(struct ipoib_iface *iface, struct genl_info *info)
{
	const struct nlattr *packet = info->attrs[IPOIB_A_PACKET];
	struct question q = {};
	int err;

	if (!info->attrs[IPOIB_A_WAY])
		return refuse(info, NULL, -EINVAL, "A probe needs a way");

	err = packet ? make_probe(iface, info, packet, &q) : 0;
	err = err ?: ask(iface, info, &q, answer_probe);
	consume_skb(q.frame);
	return err;
}

static int run_trace(struct ipoib_eth *eth, struct genl_info *info)
{
	const struct nlattr *mac = info->attrs[IPOIB_A_MAC];
	struct sk_buff *reply;
	struct in6_addr ip;
	void *hdr;
	int err;

	if (!mac == !info->attrs[IPOIB_A_IP])
		return refuse(info, NULL, -EINVAL, "A trace needs an IP address or a MAC");
	err = mac ? 0 : get_ip(info, info->attrs[IPOIB_A_IP], &ip);
	if (err)
		return err;

	reply = genlmsg_new(NLMSG_DEFAULT_SIZE, GFP_KERNEL);
	if (!reply)
		return -ENOMEM;
	hdr = genlmsg_put_reply(reply, info, &ipoib_genl_family, 0, IPOIB_CMD_TRACE);

	ipoib_datapath_enter();
	err = ipoib_trace_packet(reply, eth, get_vid(info->attrs), mac ? nla_data(mac) : NULL, &ip);
	ipoib_datapath_exit();
	return send_reply(reply, hdr, info, err);
}

static int (*const eth_handlers[])(struct ipoib_eth *eth, struct genl_info *info) = {
	[IPOIB_CMD_LINK_SET] = link_set,
	[IPOIB_CMD_BINDING_ADD] = binding_add,
	[IPOIB_CMD_BINDING_DEL] = binding_del,
	[IPOIB_CMD_BINDING_FLUSH] = binding_flush,
	[IPOIB_CMD_TRACE] = run_trace,
};

static int handle(struct net_device *dev, struct genl_info *info)
{
	switch (info->genlhdr->cmd) {
	case IPOIB_CMD_PORT_SET:
		return ipoib_settings_set(netdev_priv(dev), info);
	case IPOIB_CMD_RESOLVE:
		return resolve(netdev_priv(dev), info);
	case IPOIB_CMD_PROBE:
		return run_probe(netdev_priv(dev), info);
	default:
		if (!ipoib_eth_of(dev))
			return refuse_face(info, NULL);
		return eth_handlers[info->genlhdr->cmd](netdev_priv(dev), info);
	}
}

/* The reference to the interface keeps its port from being destroyed. */
static int with_port(struct sk_buff *skb, struct genl_info *info)
{
	const struct nlattr *ifindex = info->attrs[IPOIB_A_IFINDEX];
	struct net_device *dev = NULL;
	int err;

	if (ifindex)
		dev = dev_get_by_index(genl_info_net(info), nla_get_u32(ifindex));
	if (dev && ipoib_is_ours(dev))
		err = handle(dev, info);
	else
		err = refuse(info, ifindex, -ENODEV, "Not an ipoib_eth interface");
	dev_put(dev);
	return err;
}

/* Partitions part tenants, so the root of a user namespace may not choose them. */
static const struct genl_small_ops ops[] = {
	{ .cmd = IPOIB_CMD_PORT_GET, .dumpit = ipoib_report_dump },
	{ .cmd = IPOIB_CMD_PORT_SET, .doit = with_port, .flags = GENL_ADMIN_PERM },
	{ .cmd = IPOIB_CMD_LINK_GET, .dumpit = ipoib_report_dump },
	{ .cmd = IPOIB_CMD_LINK_SET, .doit = with_port, .flags = GENL_ADMIN_PERM },
	{ .cmd = IPOIB_CMD_PEER_GET, .dumpit = ipoib_report_dump },
	{ .cmd = IPOIB_CMD_GROUP_GET, .dumpit = ipoib_report_dump },
	{ .cmd = IPOIB_CMD_BINDING_GET, .dumpit = ipoib_report_dump },
	{ .cmd = IPOIB_CMD_BINDING_ADD, .doit = with_port, .flags = GENL_ADMIN_PERM },
	{ .cmd = IPOIB_CMD_BINDING_DEL, .doit = with_port, .flags = GENL_ADMIN_PERM },
	{ .cmd = IPOIB_CMD_BINDING_FLUSH, .doit = with_port, .flags = GENL_ADMIN_PERM },
	{ .cmd = IPOIB_CMD_CONN_GET, .dumpit = ipoib_report_dump },
	{ .cmd = IPOIB_CMD_RESOLVE, .doit = with_port },
	{ .cmd = IPOIB_CMD_PROBE, .doit = with_port, .flags = GENL_ADMIN_PERM },
	{ .cmd = IPOIB_CMD_INCIDENT_GET, .dumpit = ipoib_report_dump },
	{ .cmd = IPOIB_CMD_TRACE, .doit = with_port },
};

static const struct genl_multicast_group groups[] = { { .name = IPOIB_GENL_EVENTS } };

struct genl_family ipoib_genl_family __ro_after_init = {
	.name = IPOIB_GENL_NAME,
	.version = IPOIB_GENL_VERSION,
	.maxattr = IPOIB_A_MAX,
	.policy = policy,
	.netnsok = true,
	.module = THIS_MODULE,
	.small_ops = ops,
	.n_small_ops = ARRAY_SIZE(ops),
	.mcgrps = groups,
	.n_mcgrps = ARRAY_SIZE(groups),
};
