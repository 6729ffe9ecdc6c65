// SPDX-License-Identifier: GPL-2.0
/*
 * DHCP: a rewrite is bounded and leaves each checksum as right or as wrong as it
 * was. Between two nodes, the server gets what the client sent, and the reverse.
 */

#include "wire/dhcp.h"
#include "property.h"

static const u8 some_mac[ETH_ALEN] __aligned(2) = { 2, 0, 0, 0, 0, 1 };
static const u8 our_id[] = { 61, 15, 255, 'I', 'b', 'E', 't', 0, 3, 0, 1 };

struct packet {
	u8 *data;
	size_t len;
	struct ipoib_dhcp_msg msg;
};

static size_t roll_options(struct dice *dice, u8 *out, const u8 *mac)
{
	unsigned int count = roll(dice, 4);
	size_t len = 0;

	while (count--) {
		static const u8 codes[] = { 0, 12, 53, 55, 61, 82 };
		u8 code = codes[roll(dice, sizeof(codes))];

		if (code == 61 && roll(dice, 2)) {
			memcpy(out + len, our_id, sizeof(our_id));
			memcpy(out + len + sizeof(our_id), mac, ETH_ALEN);
			len += sizeof(our_id) + ETH_ALEN;
			continue;
		}

		out[len++] = code;
		if (!code)
			continue;
		out[len] = code == 53 ? 1 : roll(dice, 16);
		roll_bytes(dice, out + len + 1, out[len]);
		len += 1 + out[len];
	}
	if (roll(dice, 8))
		out[len++] = 255;
	return len;
}

static size_t dhcp_generate(struct dice *dice, u8 *pkt, u8 flags)
{
	u8 options[64] = { 52, 1, roll(dice, 4) }, mac[ETH_ALEN];
	size_t len;
	u8 *bootp;

	roll_mac(dice, mac);
	len = 3 + roll_options(dice, options + 3, mac);
	len = put_dhcp(pkt, roll(dice, ~0U), mac, options, len, 240 + 20 * roll(dice, 6));

	bootp = bootp_of(pkt);
	roll_options(dice, bootp + BP_SNAME, mac);
	roll_options(dice, bootp + BP_FILE, mac);
	bootp[BP_FLAGS] = roll(dice, 2) << 7;
	bootp[BP_CIADDR] = roll(dice, 4) ? 0 : 192;
	bootp[BP_GIADDR] = roll(dice, 8) ? 0 : 192;
	if (!roll(dice, 3)) {
		bootp[BP_HTYPE] = 32;
		bootp[BP_HLEN] = 0;
		memset(bootp + BP_CHADDR, 0, ETH_ALEN);
	}

	if (flags & INPUT_OTHER)
		make_dhcp_reply(pkt, len, roll(dice, 4) ? 68 : 67);
	seal_ip4(pkt, len);

	/* An absent or wrong checksum is not a reason to refuse. */
	if (!roll(dice, 4))
		put16(pkt + IP4_LEN + 6, roll(dice, 2));
	return len;
}

static int run(struct ipoib_dhcp_table *table, bool to_wire, struct packet *out, size_t room)
{
	return to_wire ? ipoib_dhcp_to_wire(table, &out->msg, out->data, room) :
			 ipoib_dhcp_from_wire(table, &out->msg, out->data, room);
}

/* Rewrites @in, and checks what holds of every rewrite. The length is 0 if it was refused. */
static struct packet rewrite(struct kunit *test, struct ipoib_dhcp_table *table, bool to_wire,
			     const struct packet *in, const u8 *sender)
{
	struct packet out = {
		.data = tight_alloc(test, NULL, in->len + IPOIB_DHCP_GROWTH),
		.msg = { in->data, in->len, 1, sender, true },
	};
	int len = run(table, to_wire, &out, in->len + IPOIB_DHCP_GROWTH);
	size_t udp, old_len;
	struct packet cramped;

	if (len < 0) {
		must(len == -EINVAL);
		return out;
	}

	out.len = len;
	udp = ip4_header_len(in->data);
	old_len = get16(in->data + 2);
	must(get16(out.data + 2) == len);
	must(get16(out.data + udp + 4) - get16(in->data + udp + 4) == (u32)(len - old_len));
	must(old_len < udp + UDP_LEN + 300 || len >= udp + UDP_LEN + 300);
	must(sum_error(out.data, udp) == sum_error(in->data, udp));
	must(!get16(out.data + udp + 6) == !get16(in->data + udp + 6));
	must(!get16(out.data + udp + 6) ||
	     udp4_error(out.data, len) == udp4_error(in->data, old_len));

	cramped = out;
	cramped.data = tight_alloc(test, NULL, len - 1);
	must(run(table, to_wire, &cramped, len - 1) == -EMSGSIZE);
	tight_free(cramped.data);
	return out;
}

/* The same BOOTP message, but for the broadcast flag and for padding. */
static bool is_same(const struct packet *a, const struct packet *b)
{
	size_t start = bootp_of(a->data) - a->data, i;

	for (i = start; i < max(a->len, b->len); i++) {
		u8 differs = (i < a->len ? a->data[i] : 0) ^ (i < b->len ? b->data[i] : 0);

		if (i == start + BP_FLAGS)
			differs &= 0x7f;
		if (differs && (i < start + BP_CHADDR + ETH_ALEN || i >= start + BP_SNAME))
			return false;
	}
	return true;
}

static bool mentions_our_id(const struct packet *p)
{
	size_t i;

	for (i = 0; i + sizeof(our_id) <= p->len; i++)
		if (!memcmp(p->data + i, our_id, sizeof(our_id)))
			return true;
	return false;
}

/* @request went from the client's node as @wire. Follow it there, and a reply back. */
static void check_exchange(struct kunit *test, struct ipoib_dhcp_table *client,
			   struct ipoib_dhcp_table *server, const struct packet *request,
			   const struct packet *wire)
{
	const u8 *asked = bootp_of(request->data), *mac = asked + BP_CHADDR;
	bool has_address = memchr_inv(asked + BP_CIADDR, 0, 4);
	struct packet served, reply, answer;

	must(!bootp_of(wire->data)[BP_HLEN]);
	must(!memchr_inv(bootp_of(wire->data) + BP_CHADDR, 0, 16));
	must(bootp_of(wire->data)[BP_FLAGS] >> 7 == !has_address);

	served = rewrite(test, server, false, wire, mac);
	must(served.len && is_same(&served, request));

	make_dhcp_reply(served.data, served.len, 68);
	reply = rewrite(test, server, true, &served, some_mac);
	must(reply.len && bootp_of(reply.data)[BP_HTYPE] == 32);
	must(has_address || reply.msg.broadcast);

	answer = rewrite(test, client, false, &reply, some_mac);
	must(answer.len && is_same(&answer, &served));
	must(bootp_of(answer.data)[BP_FLAGS] == asked[BP_FLAGS]);
	if (!has_address && asked[BP_FLAGS] >> 7)
		must(!memchr_inv(answer.msg.client_mac, 0, ETH_ALEN));
	else
		must(!memcmp(answer.msg.client_mac, has_address ? some_mac : mac, ETH_ALEN));

	tight_free(served.data);
	tight_free(reply.data);
	tight_free(answer.data);
}

/* Makes @table expect @reply in both directions. */
static void expect_reply(struct kunit *test, struct ipoib_dhcp_table *table,
			 const struct packet *reply)
{
	static const u8 discover[] = { 53, 1, 1, 255 };
	struct packet request = { .data = tight_alloc(test, NULL, IP4_LEN + UDP_LEN + 300) };
	const u8 *bootp = bootp_of(reply->data);
	u32 xid = get16(bootp + BP_XID) << 16 | get16(bootp + BP_XID + 2);
	struct packet wire;

	request.len = put_dhcp(request.data, xid, bootp[BP_HLEN] ? bootp + BP_CHADDR : some_mac,
			       discover, sizeof(discover), 300);
	wire = rewrite(test, table, true, &request, some_mac);
	tight_free(rewrite(test, table, false, &wire, some_mac).data);
	tight_free(wire.data);
	tight_free(request.data);
}

static bool dhcp_check(struct kunit *test, u8 *pkt, size_t len, u8 flags)
{
	struct ipoib_dhcp_table *tables = kcalloc(2, sizeof(*tables), GFP_KERNEL);
	struct packet in = { pkt, len }, wire;

	must(tables);
	if (flags & INPUT_SEAL)
		seal_ip4(pkt, len);

	wire = rewrite(test, tables, true, &in, some_mac);
	if (wire.len && wire.len >= ip4_header_len(pkt) + UDP_LEN + BP_OPTIONS) {
		in.len = get16(pkt + 2);
		if (bootp_of(pkt)[BP_OP] == 2)
			expect_reply(test, tables, &in);
		else if (bootp_of(wire.data)[BP_HTYPE] == bootp_of(pkt)[BP_HTYPE])
			must(wire.len == in.len && !memcmp(wire.data, pkt, in.len));
		else if (!mentions_our_id(&in))
			check_exchange(test, tables, tables + 1, &in, &wire);
	}

	tight_free(rewrite(test, tables, true, &in, some_mac).data);
	tight_free(rewrite(test, tables, false, &in, some_mac).data);
	tight_free(wire.data);
	kfree(tables);
	return wire.len;
}

const struct property property_dhcp = { "dhcp", dhcp_generate, dhcp_check };
