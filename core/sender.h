/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _IPOIB_SENDER_H
#define _IPOIB_SENDER_H

#include "ipoib_neigh.h"

/* The worker's. */
struct ipoib_unknown_lids *ipoib_unknown_lids_create(struct ipoib_link *link);
void ipoib_unknown_lids_stop(struct ipoib_link *link);

/* Under RCU, with bottom halves off. */
struct ipoib_peer *ipoib_sender(struct ipoib_link *link, struct sk_buff *skb, bool *anonymous);
struct ipoib_peer *ipoib_sender_named(struct ipoib_link *link, struct sk_buff *skb,
				      const struct ipoib_addr *addr);
void ipoib_sender_read_trailer(struct ipoib_peer *peer, const struct sk_buff *skb,
			       const struct ipoib_packet *pkt);

/*
 * ARP or ND has come from @peer. On RoCE, where no LID shows that a peer has moved, a
 * broadcast from a known peer may mean that our path to it is out of date.
 */
static inline void ipoib_sender_note_resolution(struct ipoib_peer *peer,
						const struct ipoib_rx_cb *rx)
{
	if (rx->multicast && !rx->lid)
		ipoib_peer_doubt_path(peer);
}

/* Unicast data has come from @peer. Only a datagram names its sender's LID. */
static inline void ipoib_sender_note_transport(struct ipoib_peer *peer,
					       const struct ipoib_rx_cb *rx)
{
	ipoib_peer_note(peer, rx->lid ? IPOIB_PEER_SENDS_DATAGRAMS : IPOIB_PEER_OPENS_CONNS);
}

#endif
