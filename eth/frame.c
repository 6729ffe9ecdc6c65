// SPDX-License-Identifier: GPL-2.0
/* Makes frames, and hands them to the stack. */
#include "core/send.h"
#include "eth/frame.h"
#include "eth/vlan.h"
#include "wire/compose.h"

#define MAX_EMPTY_TAGS 8

/* An empty buffer, for a frame of up to @len bytes that goes either way. */
struct sk_buff *ipoib_frame_alloc(struct ipoib_segment *seg, unsigned int len)
{
	struct sk_buff *skb = __netdev_alloc_skb_ip_align(seg->port->dev, len,
							  GFP_ATOMIC | __GFP_NOWARN);

	if (!skb)
		ipoib_drop(seg->port, NULL, tx_drop_no_memory);
	return skb;
}

/*
 * The VLAN that the tags inside a frame lead to, from the EtherType at @offset.
 * Returns 0 if all of them vanish, and -ELOOP if there are too many to tell.
 */
int ipoib_inner_vlan(const struct sk_buff *skb, unsigned int offset)
{
	__be16 tag[2];
	int depth;
	u16 vlan;

	for (depth = 0; depth < MAX_EMPTY_TAGS; depth++, offset += VLAN_HLEN) {
		if (skb_copy_bits(skb, offset, tag, sizeof(tag)) || !eth_type_vlan(tag[0]))
			return 0;
		vlan = ipoib_vlan_of_tag(tag[0], ntohs(tag[1]));
		if (!ipoib_tag_may_vanish(vlan))
			return vlan;
	}
	return -ELOOP;
}

/* For a frame on the untagged link whose outer tag, if it has one, may vanish. */
bool ipoib_inner_tags_are_carried(const struct ipoib_eth *eth, const struct sk_buff *skb,
				  unsigned int offset)
{
	int vlan = ipoib_inner_vlan(skb, offset);

	return ipoib_link_is_extended(eth->untagged->link) && ipoib_may_carry(eth) &&
	       (!vlan || (vlan > 0 && ipoib_vlan_is_carried(eth, vlan)));
}

/* A frame that tells the sender of @skb the MTU, or NULL if none is due. */
struct sk_buff *ipoib_too_big_error(struct ipoib_segment *seg, const struct sk_buff *skb,
				    const struct ipoib_packet *pkt, unsigned int mtu)
{
	const struct ethhdr *eth = (const struct ethhdr *)skb->data;
	struct ipoib_macs macs = { eth->h_dest, eth->h_source };
	struct sk_buff *error;

	if (is_multicast_ether_addr(eth->h_dest))
		macs.source = seg->eth->agent_mac;

	error = ipoib_too_big_frame(seg->port, &seg->error_limit, &macs, skb, pkt, mtu);
	if (error)
		__vlan_hwaccel_copy_tag(error, skb);
	return error;
}

void ipoib_deliver(struct ipoib_segment *seg, struct sk_buff *skb)
{
	struct ipoib_port *port = seg->port;

	if (unlikely(!netif_running(port->dev))) {
		ipoib_drop(port, skb, rx_drop_link_down);
		return;
	}

	skb->protocol = eth_type_trans(skb, port->dev);
	/* Inside a partition, a tag holds only the priority. */
	if (seg->vid)
		__vlan_hwaccel_put_tag(skb, htons(ETH_P_8021Q),
				       seg->vid | (skb_vlan_tag_present(skb) ? skb->vlan_tci : 0));
	ipoib_hand_up(port, skb);
}

void ipoib_deliver_copy(struct ipoib_segment *seg, const void *frame, unsigned int len)
{
	struct sk_buff *skb = ipoib_frame_alloc(seg, len);

	if (!skb)
		return;
	skb_put_data(skb, frame, len);
	ipoib_deliver(seg, skb);
}

void ipoib_deliver_too_big(struct ipoib_link *link, const struct sk_buff *skb,
			   const struct ipoib_packet *pkt, unsigned int mtu)
{
	struct sk_buff *error = ipoib_too_big_error(ipoib_segment(link), skb, pkt, mtu);

	if (error)
		ipoib_deliver(ipoib_segment(link), error);
}
