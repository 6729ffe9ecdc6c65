/* SPDX-License-Identifier: GPL-2.0 */
/* Who makes room in a full table. Under RCU, with bottom halves off. */
#ifndef _IPOIB_SHARE_H
#define _IPOIB_SHARE_H

#include "eth/switch/station.h"

#define IPOIB_MODEST 16		/* addresses of one MAC, or entries of one share */

u64 ipoib_share_score(const struct ipoib_station *owner, unsigned int held, unsigned int addresses,
		      bool guessed, unsigned long seen);
u16 ipoib_group_holder(const struct ipoib_segment *seg, const struct ipoib_station *station);
u16 ipoib_mac_holder(struct ipoib_segment *seg, const u8 *mac);
u16 ipoib_host_holder(const struct ipoib_segment *seg);
u16 ipoib_frame_holder(const struct ipoib_segment *seg, const struct sk_buff *skb,
		       const struct ipoib_station *station);

#endif
