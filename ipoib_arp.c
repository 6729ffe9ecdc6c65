// SPDX-License-Identifier: GPL-2.0
/* ARP with Ethernet's addresses (RFC 826) and with IPoIB's (RFC 4391). */

#include <linux/errno.h>
#include <linux/if_arp.h>
#include <linux/string.h>

#include "ipoib_arp.h"

struct arp_eth {
	struct arphdr hdr;
	u8 sender[ETH_ALEN];
	__be32 sender_ip;
	u8 target[ETH_ALEN];
	__be32 target_ip;
} __packed;

struct arp_wire {
	struct arphdr hdr;
	struct ipoib_hwaddr sender;
	__be32 sender_ip;
	struct ipoib_hwaddr target;
	__be32 target_ip;
} __packed;

static_assert(sizeof(struct arp_eth) == IPOIB_ARP_ETH_LEN);
static_assert(sizeof(struct arp_wire) == IPOIB_ARP_WIRE_LEN);

static bool arp_parse_header(struct ipoib_arp *arp, const struct arphdr *hdr, u8 addr_len)
{
	arp->op = ntohs(hdr->ar_op);

	return hdr->ar_pro == htons(ETH_P_IP) &&
	       hdr->ar_hln == addr_len && hdr->ar_pln == sizeof(__be32) &&
	       (arp->op == ARPOP_REQUEST || arp->op == ARPOP_REPLY);
}

static void arp_write_header(struct arphdr *hdr, u16 hardware, u8 addr_len, u16 op)
{
	hdr->ar_hrd = htons(hardware);
	hdr->ar_pro = htons(ETH_P_IP);
	hdr->ar_hln = addr_len;
	hdr->ar_pln = sizeof(__be32);
	hdr->ar_op = htons(op);
}

int ipoib_arp_parse_eth(struct ipoib_arp *arp, const void *pkt, size_t len)
{
	const struct arp_eth *eth = pkt;

	if (len < sizeof(*eth) || !arp_parse_header(arp, pkt, ETH_ALEN))
		return -EINVAL;

	/* Linux takes either type on Ethernet. */
	if (eth->hdr.ar_hrd != htons(ARPHRD_ETHER) && eth->hdr.ar_hrd != htons(ARPHRD_IEEE802))
		return -EINVAL;

	memcpy(arp->sender_mac, eth->sender, ETH_ALEN);
	memcpy(arp->target_mac, eth->target, ETH_ALEN);
	arp->sender_ip = eth->sender_ip;
	arp->target_ip = eth->target_ip;
	return 0;
}

int ipoib_arp_parse_wire(struct ipoib_arp *arp, const void *pkt, size_t len)
{
	const struct arp_wire *wire = pkt;

	if (len < sizeof(*wire) || !arp_parse_header(arp, pkt, IPOIB_HWADDR_LEN) ||
	    wire->hdr.ar_hrd != htons(ARPHRD_INFINIBAND))
		return -EINVAL;

	arp->sender_hw = wire->sender;
	arp->target_hw = wire->target;
	arp->sender_ip = wire->sender_ip;
	arp->target_ip = wire->target_ip;
	return 0;
}

void ipoib_arp_write_eth(void *out, const struct ipoib_arp *arp)
{
	struct arp_eth *eth = out;

	arp_write_header(out, ARPHRD_ETHER, ETH_ALEN, arp->op);
	memcpy(eth->sender, arp->sender_mac, ETH_ALEN);
	memcpy(eth->target, arp->target_mac, ETH_ALEN);
	eth->sender_ip = arp->sender_ip;
	eth->target_ip = arp->target_ip;
}

void ipoib_arp_write_wire(void *out, const struct ipoib_arp *arp)
{
	struct arp_wire *wire = out;

	arp_write_header(out, ARPHRD_INFINIBAND, IPOIB_HWADDR_LEN, arp->op);
	wire->sender = arp->sender_hw;
	wire->target = arp->target_hw;
	wire->sender_ip = arp->sender_ip;
	wire->target_ip = arp->target_ip;
}
