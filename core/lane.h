/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _IPOIB_LANE_H
#define _IPOIB_LANE_H

#include "ipoib_cm.h"

/* Under RCU, with bottom halves off. @first is a peer's established connection, and has lanes. */
struct ipoib_conn *ipoib_lane_choose(struct ipoib_conn *first, struct sk_buff *skb);
unsigned int ipoib_lane_queue(struct ipoib_conn *first, struct sk_buff *skb);

/* The worker's: before @first is made the peer's, and after it has ceased to be. */
void ipoib_lanes_start(struct ipoib_conn *first, const struct sa_path_rec *path);
void ipoib_lanes_stop(struct ipoib_conn *first);

#endif
