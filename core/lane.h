/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _IPOIB_LANE_H
#define _IPOIB_LANE_H

#include "ipoib_cm.h"

/* Under RCU, with bottom halves off. @first is a peer's established connection, and has lanes. */
struct ipoib_conn *ipoib_lane_choose(struct ipoib_conn *first, struct sk_buff *skb);
unsigned int ipoib_lane_queue(struct ipoib_conn *first, struct sk_buff *skb);
struct ipoib_conn *ipoib_lanes_rail(struct ipoib_conn *first, unsigned int rail);

/* Under RCU. A bit for each backup port's rail that both ends of @first have. */
unsigned long ipoib_lanes_rails(const struct ipoib_conn *first);

/* The worker's: before @first is made the peer's, and after it has ceased to be. */
void ipoib_lanes_start(struct ipoib_conn *first, const struct sa_path_rec *path);
void ipoib_lanes_stop(struct ipoib_conn *first);

/* The worker's. Ends the lanes that run on @link, whichever port's they are. */
void ipoib_lanes_leave(struct ipoib_link *link);

#endif
