/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _IPOIB_ARP_H
#define _IPOIB_ARP_H

#include "wire/wire.h"

#define IPOIB_ARP_ETH_LEN	28
#define IPOIB_ARP_WIRE_LEN	56

/* One ARP packet in both forms. Each function touches one form's addresses. */
struct ipoib_arp {
	u16 op;
	__be32 sender_ip;
	__be32 target_ip;
	u8 sender_mac[ETH_ALEN];
	u8 target_mac[ETH_ALEN];
	struct ipoib_hwaddr sender_hw;
	struct ipoib_hwaddr target_hw;
};

/* Return 0, or -EINVAL unless it is a whole IPv4 request or reply. */
int ipoib_arp_parse_eth(struct ipoib_arp *arp, const void *pkt, size_t len);
int ipoib_arp_parse_wire(struct ipoib_arp *arp, const void *pkt, size_t len);

void ipoib_arp_write_eth(void *out, const struct ipoib_arp *arp);
void ipoib_arp_write_wire(void *out, const struct ipoib_arp *arp);

#endif
