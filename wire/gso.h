/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _IPOIB_GSO_H
#define _IPOIB_GSO_H

#include <linux/netdevice.h>

#include "wire/ext.h"
#include "wire/packet.h"

/* Where neither the peer nor the adapter takes one of these, we do it ourselves. */
#define IPOIB_OFFLOADS (NETIF_F_SG | NETIF_F_FRAGLIST | NETIF_F_HW_CSUM | NETIF_F_RXCSUM |	\
			NETIF_F_TSO | NETIF_F_TSO6 | NETIF_F_TSO_ECN | NETIF_F_GSO_UDP_L4 |	\
			NETIF_F_GSO_FRAGLIST | NETIF_F_GSO_UDP_TUNNEL |				\
			NETIF_F_GSO_UDP_TUNNEL_CSUM | NETIF_F_GSO_GRE | NETIF_F_GSO_GRE_CSUM |	\
			NETIF_F_GSO_IPXIP4 | NETIF_F_GSO_IPXIP6)

/* BIG TCP. It crosses a connection in messages of 64 KiB. */
#define IPOIB_GSO_MAX_SIZE SZ_256K

/* TCP in no tunnel, whose segments may be made smaller than it asked for. */
static inline bool ipoib_gso_is_plain_tcp(const struct sk_buff *skb)
{
	return skb_is_gso_tcp(skb) &&
	       !(skb_shinfo(skb)->gso_type & ~(SKB_GSO_TCPV4 | SKB_GSO_TCPV6 | SKB_GSO_TCP_ECN |
					       SKB_GSO_TCP_FIXEDID | SKB_GSO_DODGY));
}

/* BIG TCP that ipoib_gso_segment() cuts into smaller large sends. */
static inline bool ipoib_gso_is_big(const struct sk_buff *skb, const struct ipoib_packet *pkt)
{
	return pkt->len > U16_MAX && pkt->transport == IPPROTO_TCP && ipoib_gso_is_plain_tcp(skb) &&
	       skb_shinfo(skb)->gso_size < SZ_16K && !skb_has_frag_list(skb);
}

struct sk_buff *ipoib_gso_segment(struct sk_buff *skb, const struct ipoib_packet *pkt);
netdev_features_t ipoib_gso_features(struct sk_buff *skb, netdev_features_t features, bool to_many);
int ipoib_gso_drop_jumbo(struct sk_buff *skb, unsigned int offset, __be16 proto);
int ipoib_gso_merge_list(struct sk_buff *skb, const struct ipoib_packet *pkt);
u8 ipoib_gso_describe(struct sk_buff *skb, const struct ipoib_packet *pkt);
bool ipoib_gso_restore(struct sk_buff *skb, const struct ipoib_ext_frame *frame, unsigned int hlen,
		       unsigned int hdr_len, unsigned int mtu);

#endif
