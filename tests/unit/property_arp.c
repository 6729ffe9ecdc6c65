// SPDX-License-Identifier: GPL-2.0
/* ARP: into the other form and back is the identity. */

#include "ipoib_arp.h"
#include "property.h"

static size_t arp_generate(struct dice *dice, u8 *pkt, u8 flags)
{
	bool wire = flags & INPUT_OTHER;
	const u8 header[] = { 0, wire ? 32 : 1, 8, 0, wire ? 20 : 6, 4, 0, 1 + roll(dice, 2) };
	size_t len = (wire ? 56 : 28) + roll(dice, 32);

	roll_bytes(dice, pkt, len);
	memcpy(pkt, header, sizeof(header));
	return len;
}

static bool arp_check(struct kunit *test, u8 *pkt, size_t len, u8 flags)
{
	bool from_wire = flags & INPUT_OTHER;
	struct ipoib_arp arp = {};
	u8 *eth, *wire;

	if (from_wire ? ipoib_arp_parse_wire(&arp, pkt, len) : ipoib_arp_parse_eth(&arp, pkt, len))
		return false;

	eth = tight_alloc(test, NULL, IPOIB_ARP_ETH_LEN);
	wire = tight_alloc(test, NULL, IPOIB_ARP_WIRE_LEN);
	ipoib_arp_write_eth(eth, &arp);
	ipoib_arp_write_wire(wire, &arp);

	/* What both forms hold has to come back from the other one. */
	arp.op = 0;
	arp.sender_ip = 0;
	arp.target_ip = 0;
	if (from_wire) {
		must(!ipoib_arp_parse_eth(&arp, eth, IPOIB_ARP_ETH_LEN));
		ipoib_arp_write_wire(wire, &arp);
		must(!memcmp(wire, pkt, IPOIB_ARP_WIRE_LEN));
	} else {
		must(!ipoib_arp_parse_wire(&arp, wire, IPOIB_ARP_WIRE_LEN));
		ipoib_arp_write_eth(eth, &arp);
		/* The hardware type may have been IEEE 802's. */
		must(get16(eth) == 1 && !memcmp(eth + 2, pkt + 2, IPOIB_ARP_ETH_LEN - 2));
	}

	tight_free(eth);
	tight_free(wire);
	return true;
}

const struct property property_arp = { "arp", arp_generate, arp_check };
