// SPDX-License-Identifier: GPL-2.0
/* Transmit: from an Ethernet frame to the peer or group that it is for. */
#include <linux/if_vlan.h>

#include "eth/rx.h"
#include "core/send.h"
#include "eth/snoop.h"
#include "eth/to_wire.h"
#include "eth/tx.h"

/* How long after a guest arrives its neighbours may still have its old host's MAC. */
#define STALE_MAC_TIME (120 * HZ)

static void discard_local(struct ipoib_link *link, struct sk_buff *skb)
{
	ipoib_count(link->port, tx_for_local_guest);
	consume_skb(skb);
}

/* Only our own nodes are in this group, so a standard one never sees the frame. */
static void flood_extended(struct ipoib_link *link, struct sk_buff *skb,
			   const struct ipoib_packet *pkt)
{
	if (!ipoib_setting(link->port, extension)) {
		ipoib_drop(link->port, skb, tx_drop_unsupported);
		return;
	}
	ipoib_cb(skb)->tx.extended = true;
	ipoib_cb(skb)->deadline = 0;
	ipoib_send_to_group(link, &link->groups.extension_mgid, NULL, skb, pkt);
}

static void route_multicast(struct ipoib_link *link, struct sk_buff *skb,
			    const struct ipoib_packet *pkt)
{
	union ib_gid mgid;

	if (!ipoib_packet_is_ip(pkt)) {
		flood_extended(link, skb, pkt);
	} else if (ipoib_ip_is_group(&pkt->dst)) {
		ipoib_group_mgid(link, &mgid, &pkt->dst);
		ipoib_send_to_group(link, &mgid, &pkt->dst, skb, pkt);
	} else {
		ipoib_send_to_group(link, &link->groups.broadcast_mgid, NULL, skb, pkt);
	}
}

/* After a migration, two neighbours on this host may still think that the fabric parts them. */
static void turn_back(struct ipoib_link *link, struct sk_buff *skb, const struct ipoib_packet *pkt)
{
	struct ipoib_station *guest = ipoib_binding_guest(link, &pkt->dst);
	struct ipoib_port *port = link->port;

	ipoib_agent_correct(link, skb_eth_hdr(skb)->h_source, &pkt->dst);
	if (ipoib_cb(skb)->tx.control) {
		discard_local(link, skb);
		return;
	}
	if (skb_cow_head(skb, 0) || skb_orphan_frags_rx(skb, GFP_ATOMIC)) {
		ipoib_drop(port, skb, tx_drop_no_memory);
		return;
	}

	ether_addr_copy(skb_eth_hdr(skb)->h_dest, guest ? guest->mac : port->dev->dev_addr);
	ether_addr_copy(skb_eth_hdr(skb)->h_source, port->agent_mac);
	skb_orphan(skb);
	skb_scrub_packet(skb, true);
	ipoib_cb_clear(skb);
	ipoib_count(port, tx_for_local_guest);
	ipoib_rx_deliver(link, skb);
}

static bool has_moved_here(struct ipoib_link *link, const struct in6_addr *ip, const u8 *from)
{
	unsigned long migrated = READ_ONCE(link->bindings.migrated);
	struct ipoib_binding *binding;
	struct ipoib_station *owner;

	if (likely(!migrated || time_is_before_jiffies(migrated + STALE_MAC_TIME)))
		return false;

	binding = ipoib_binding_find(link, ip);
	owner = binding ? rcu_dereference(binding->owner) : NULL;
	return owner && ipoib_station_is_local(owner) && ether_addr_equal(binding->former, from);
}

static void route_by_ip(struct ipoib_link *link, struct sk_buff *skb,
			const struct ipoib_packet *pkt)
{
	struct ipoib_station *owner = ipoib_binding_owner(link, &pkt->dst);
	struct ipoib_peer *peer = owner ? rcu_dereference(owner->peer) : NULL;

	if (peer) {
		ipoib_cb(skb)->tx.by_ip = true;
		ipoib_cb(skb)->deadline = 0;
		ipoib_send_to_peer(peer, skb, pkt);
	} else if (owner) {
		discard_local(link, skb);
	} else if (ipoib_resolver_hold(link, skb, pkt)) {
		return;
	} else if (ipoib_setting(link->port, extension) && READ_ONCE(link->extension_heard) &&
		   !ipoib_cb(skb)->tx.control) {
		/* It may be for a router behind one of our own nodes. */
		flood_extended(link, skb, pkt);
	} else {
		ipoib_drop(link->port, skb, tx_drop_unresolved);
	}
}

static bool is_own_mac(const struct ipoib_port *port, const u8 *mac)
{
	return ether_addr_equal(mac, port->agent_mac) || ether_addr_equal(mac, port->dev->dev_addr);
}

static void route_unicast(struct ipoib_link *link, struct sk_buff *skb,
			  const struct ipoib_packet *pkt)
{
	const u8 *dest = skb_eth_hdr(skb)->h_dest;
	struct ipoib_station *station = ipoib_station_find(link, dest);
	struct ipoib_peer *peer = station ? rcu_dereference(station->peer) : NULL;

	if (likely(peer)) {
		ipoib_cb(skb)->tx.by_ip = READ_ONCE(station->derived);
		if (ipoib_packet_is_ip(pkt) && has_moved_here(link, &pkt->dst, dest))
			turn_back(link, skb, pkt);
		else
			ipoib_send_to_peer(peer, skb, pkt);
	} else if (station || is_own_mac(link->port, dest)) {
		discard_local(link, skb);
	} else if (!ipoib_packet_is_ip(pkt)) {
		flood_extended(link, skb, pkt);
	} else if (ether_addr_equal(dest, link->alias)) {
		turn_back(link, skb, pkt);
	} else {
		route_by_ip(link, skb, pkt);
	}
}

/* ARP for a MAC that we do not know is broadcast, which finds it. */
static void route_arp(struct ipoib_link *link, struct sk_buff *skb, const struct ipoib_packet *pkt)
{
	const u8 *dest = skb_eth_hdr(skb)->h_dest;
	struct ipoib_station *station = ipoib_station_find(link, dest);
	struct ipoib_peer *peer = station ? rcu_dereference(station->peer) : NULL;
	struct ipoib_arp arp;

	if (!peer && (station || is_own_mac(link->port, dest))) {
		discard_local(link, skb);
		return;
	}
	if (ipoib_arp_parse_eth(&arp, skb->data + ETH_HLEN, pkt->len)) {
		ipoib_drop(link->port, skb, tx_drop_malformed);
		return;
	}

	skb = ipoib_arp_to_wire(link, skb, &arp, peer);
	if (skb && peer)
		ipoib_send_to_peer(peer, skb, pkt);
	else if (skb)
		ipoib_send_to_group(link, &link->groups.broadcast_mgid, NULL, skb, pkt);
}

static void route(struct ipoib_link *link, struct sk_buff *skb, const struct ipoib_packet *pkt)
{
	if (unlikely(ipoib_packet_is_control(pkt))) {
		if (pkt->class == IPOIB_CLASS_ARP) {
			route_arp(link, skb, pkt);
			return;
		}
		if (!ipoib_cb(skb)->tx.control)
			skb = ipoib_ip_to_wire(link, skb, pkt);
		if (!skb)
			return;
	}

	if (is_multicast_ether_addr(skb_eth_hdr(skb)->h_dest))
		route_multicast(link, skb, pkt);
	else
		route_unicast(link, skb, pkt);
}

static u16 frame_vid(const struct sk_buff *skb)
{
	return skb_vlan_tag_present(skb) ? skb_vlan_tag_get_id(skb) : 0;
}

static struct ipoib_link *link_of(struct ipoib_port *port, u16 vid)
{
	struct ipoib_link *link = vid ? xa_load(&port->links, vid) : port->untagged;

	return link && ipoib_link_is_up(link) ? link : NULL;
}

/* Moves a tag that is in the frame to where the stack puts its own. */
static int lift_tag(struct sk_buff *skb)
{
	u16 tci;
	int err;

	if (likely(skb_vlan_tag_present(skb) || skb_eth_hdr(skb)->h_proto != htons(ETH_P_8021Q)))
		return 0;

	skb_reset_mac_header(skb);
	skb->mac_len = ETH_HLEN;
	err = __skb_vlan_pop(skb, &tci);
	if (!err)
		__vlan_hwaccel_put_tag(skb, htons(ETH_P_8021Q), tci);
	return err;
}

/* A sender that shares its pages can rewrite them after we have judged the packet. */
static bool headers_may_change(const struct sk_buff *skb, const struct ipoib_packet *pkt)
{
	return skb_has_shared_frag(skb) &&
	       (!pkt->transport || skb_headlen(skb) < ETH_HLEN + pkt->hdr_len);
}

/* Parses the frame and cuts off its padding. Returns the counter to drop it by, or 0. */
static enum ipoib_counter prepare(struct ipoib_link *link, struct sk_buff *skb,
				  struct ipoib_packet *pkt)
{
	if (ipoib_packet_parse_frame(pkt, skb))
		return IPOIB_C_tx_drop_malformed;
	if (unlikely(headers_may_change(skb, pkt)))
		return skb_linearize(skb) ? IPOIB_C_tx_drop_no_memory : prepare(link, skb, pkt);

	/* The far end would take a second tag for the first, and so for another partition. */
	if (unlikely(!link->vid && eth_type_vlan(pkt->proto)))
		return IPOIB_C_tx_drop_unsupported;

	skb->protocol = pkt->proto;
	skb_set_network_header(skb, ETH_HLEN);
	if (unlikely(skb->ip_summed == CHECKSUM_PARTIAL &&
		     (skb_checksum_start_offset(skb) < ETH_HLEN ||
		      skb_checksum_start_offset(skb) + skb->csum_offset + sizeof(__sum16) >
		      ETH_HLEN + pkt->len)))
		return IPOIB_C_tx_drop_malformed;
	if (pskb_trim(skb, ETH_HLEN + pkt->len))
		return IPOIB_C_tx_drop_no_memory;

	/* Written anywhere else, a checksum could turn the packet into another kind. */
	if (unlikely(skb->ip_summed == CHECKSUM_PARTIAL && !skb_is_gso(skb) &&
		     !ipoib_checksum_is_plain(skb, pkt)))
		return skb_checksum_help(skb) ? IPOIB_C_tx_drop_no_memory : prepare(link, skb, pkt);

	if (likely(pkt->class == IPOIB_CLASS_DATA) || pkt->class == IPOIB_CLASS_OTHER)
		return 0;
	if (skb_is_gso(skb))
		return IPOIB_C_tx_drop_malformed;
	if (skb_linearize(skb) || (skb->ip_summed == CHECKSUM_PARTIAL && skb_checksum_help(skb)))
		return IPOIB_C_tx_drop_no_memory;
	return 0;
}

static enum ipoib_counter learn(struct ipoib_link *link, struct sk_buff *skb,
				const struct ipoib_packet *pkt)
{
	switch (ipoib_snoop(link, skb, pkt)) {
	case 0:
		return 0;
	case -EPERM:
		return IPOIB_C_tx_drop_not_owner;
	case -ELOOP:
		return IPOIB_C_tx_drop_loop;
	default:
		return IPOIB_C_tx_drop_malformed;
	}
}

static void xmit(struct ipoib_port *port, struct sk_buff *skb)
{
	struct ipoib_packet pkt;
	struct ipoib_link *link;
	enum ipoib_counter why;
	u16 vid;

	if (unlikely(!pskb_may_pull(skb, ETH_HLEN) || lift_tag(skb))) {
		ipoib_drop(port, skb, tx_drop_malformed);
		return;
	}

	vid = frame_vid(skb);
	link = link_of(port, vid);
	if (unlikely(!link)) {
		/* On RoCE, nothing else says which VLANs there are. */
		if (!port->fabric->has_lids && !xa_load(&port->links, vid) &&
		    atomic_read(&port->nr_links) < IPOIB_MAX_RUNNING_LINKS && vid > 1 &&
		    !test_and_set_bit(vid, port->vids_used))
			ipoib_port_kick(port, IPOIB_PORT_LOOK);
		why = vid ? IPOIB_C_tx_drop_no_vlan : IPOIB_C_tx_drop_link_down;
		ipoib_stats_drop(port, skb, why);
		return;
	}
	__vlan_hwaccel_clear_tag(skb);

	ipoib_cb_clear(skb);
	ipoib_cb(skb)->tx.in_xmit = true;
	why = prepare(link, skb, &pkt) ?: learn(link, skb, &pkt);
	if (unlikely(why))
		ipoib_stats_drop(port, skb, why);
	else
		route(link, skb, &pkt);
}

netdev_tx_t ipoib_tx_xmit(struct sk_buff *skb, struct net_device *dev)
{
	rcu_read_lock();
	xmit(netdev_priv(dev), skb);
	rcu_read_unlock();
	return NETDEV_TX_OK;
}

/* The queue of the QP that the frame will probably take. A wrong guess only costs time. */
u16 ipoib_tx_select_queue(struct net_device *dev, struct sk_buff *skb, struct net_device *sb_dev)
{
	struct ipoib_station *station;
	struct ipoib_link *link;
	struct ipoib_peer *peer;
	struct ipoib_conn *conn;
	unsigned int index = 0;

	rcu_read_lock();
	link = link_of(netdev_priv(dev), frame_vid(skb));
	if (link && skb_headlen(skb) >= ETH_HLEN) {
		station = ipoib_station_find(link, skb->data);
		peer = station ? rcu_dereference(station->peer) : NULL;
		conn = peer ? rcu_dereference(peer->established) : NULL;
		index = (conn ? &conn->qp : &link->ud.qp)->queue->index;
	}
	rcu_read_unlock();
	return index < dev->real_num_tx_queues ? index : 0;
}

/* An empty buffer, for a frame of up to @len bytes that goes either way. */
struct sk_buff *ipoib_tx_alloc(struct ipoib_link *link, unsigned int len)
{
	struct sk_buff *skb = __netdev_alloc_skb_ip_align(link->port->dev, len,
							  GFP_ATOMIC | __GFP_NOWARN);

	if (!skb)
		ipoib_drop(link->port, NULL, tx_drop_no_memory);
	return skb;
}

/* For a frame that is known to parse. */
void ipoib_tx_resend(struct ipoib_link *link, struct sk_buff *skb)
{
	struct ipoib_packet pkt;

	ipoib_packet_parse_frame(&pkt, skb);
	route(link, skb, &pkt);
}

void ipoib_tx_inject(struct ipoib_link *link, const void *frame, unsigned int len)
{
	struct sk_buff *skb = ipoib_tx_alloc(link, len);

	if (!skb)
		return;
	skb_put_data(skb, frame, len);
	ipoib_tx_resend(link, skb);
}
