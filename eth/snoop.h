/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _IPOIB_SNOOP_H
#define _IPOIB_SNOOP_H

#include "core/link.h"
#include "wire/packet.h"

int ipoib_snoop(struct ipoib_link *link, struct sk_buff *skb, const struct ipoib_packet *pkt);

#endif
