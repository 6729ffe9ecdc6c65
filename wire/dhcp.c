// SPDX-License-Identifier: GPL-2.0
/*
 * DHCP between its Ethernet form and IPoIB's (RFC 4390), which has no room for
 * a hardware address and tells clients apart by their identifier, option 61.
 *
 * A packet is copied first and then edited in place.
 */

#include <linux/etherdevice.h>
#include <linux/if_arp.h>
#include <linux/jhash.h>
#include <linux/udp.h>

#include "wire/dhcp.h"
#include "wire/inet.h"

#define BOOTP_SERVER_PORT	67
#define BOOTP_CLIENT_PORT	68
#define BOOTP_REQUEST		1
#define BOOTP_REPLY		2
#define BOOTP_BROADCAST		0x8000
#define BOOTP_MIN_LEN		300

#define DHCP_COOKIE		0x63825363
#define DHCP_OPT_PAD		0
#define DHCP_OPT_ADDRESS	50
#define DHCP_OPT_OVERLOAD	52
#define DHCP_OPT_TYPE		53
#define DHCP_OPT_CLIENT_ID	61
#define DHCP_OPT_RELAY_AGENT	82
#define DHCP_OPT_END		255
#define DHCP_OVERLOAD_FILE	1
#define DHCP_OVERLOAD_SNAME	2
#define DHCP_TYPE_REQUEST	3
#define DHCP_NAK		6

struct bootp {
	u8 op;
	u8 htype;
	u8 hlen;
	u8 hops;
	__be32 xid;
	__be16 secs;
	__be16 flags;
	__be32 ciaddr;
	__be32 yiaddr;
	__be32 siaddr;
	__be32 giaddr;
	u8 chaddr[16];
	u8 sname[64];
	u8 file[128];
	__be32 cookie;
	u8 options[];
} __packed;

struct dhcp_option {
	u8 code;
	u8 len;
	u8 data[];
};

/* The identifier that we make (RFC 4361) is this, and then the client's MAC. */
static const u8 dhcp_id_prefix[] = {
	255,			/* an IAID and a DUID follow */
	'I', 'b', 'E', 't',	/* the IAID, which marks it as ours */
	0, 3,			/* DUID-LL */
	0, ARPHRD_ETHER,
};

#define DHCP_ID_LEN		(sizeof(dhcp_id_prefix) + ETH_ALEN)
#define DHCP_ID_OPTION_LEN	(sizeof(struct dhcp_option) + DHCP_ID_LEN)

static_assert(DHCP_ID_OPTION_LEN <= IPOIB_DHCP_GROWTH);

struct dhcp_packet {
	struct ipoib_inet4 ip;
	struct udphdr *udp;
	struct bootp *bootp;
	__wsum old_sum;

	/* These count from @bootp. */
	size_t len;
	size_t room;
	size_t used;			/* without the padding at the end */
	size_t insert_at;		/* where a new option belongs */

	struct dhcp_option *id;		/* the first part, if it has several */
	unsigned int id_parts;
	__be32 address;			/* that a client asks for, or 0 */
	u8 overload;
	u8 type;
};

enum dhcp_kind {
	DHCP_OTHER,
	DHCP_REQUEST,
	DHCP_REPLY,
};

/* Reading a packet */

/* Returns the offset after the field's last option, or -EINVAL. */
static int dhcp_scan_field(struct dhcp_packet *p, size_t offset, size_t end)
{
	u8 *base = (u8 *)p->bootp;
	size_t last = offset;

	while (offset < end && base[offset] != DHCP_OPT_END) {
		struct dhcp_option *opt = (void *)base + offset;

		if (base[offset] == DHCP_OPT_PAD) {
			offset++;
			continue;
		}
		if (end - offset < sizeof(*opt) || end - offset - sizeof(*opt) < opt->len)
			return -EINVAL;

		if (opt->code == DHCP_OPT_CLIENT_ID && !p->id_parts++)
			p->id = opt;
		else if (opt->code == DHCP_OPT_TYPE && opt->len == 1)
			p->type = opt->data[0];
		else if (opt->code == DHCP_OPT_ADDRESS && opt->len == sizeof(p->address))
			memcpy(&p->address, opt->data, sizeof(p->address));
		else if (opt->code == DHCP_OPT_OVERLOAD && opt->len == 1 && !p->overload)
			p->overload = opt->data[0];

		offset += sizeof(*opt) + opt->len;
		last = offset;

		/* A relay agent's option has to stay the last (RFC 3046). */
		if (opt->code != DHCP_OPT_RELAY_AGENT && offset > p->insert_at)
			p->insert_at = offset;
	}
	return last;
}

static bool dhcp_scan_options(struct dhcp_packet *p)
{
	const u8 *base = (u8 *)p->bootp;
	int last;

	if (p->len < sizeof(struct bootp) || p->bootp->cookie != htonl(DHCP_COOKIE))
		return false;

	p->insert_at = sizeof(struct bootp);
	last = dhcp_scan_field(p, sizeof(struct bootp), p->len);
	if (last < 0)
		return false;

	p->used = p->len;
	while (p->used > (size_t)last && base[p->used - 1] == DHCP_OPT_PAD)
		p->used--;

	if ((p->overload & DHCP_OVERLOAD_FILE) &&
	    dhcp_scan_field(p, offsetof(struct bootp, file), offsetof(struct bootp, cookie)) < 0)
		return false;

	return !(p->overload & DHCP_OVERLOAD_SNAME) ||
	       dhcp_scan_field(p, offsetof(struct bootp, sname), offsetof(struct bootp, file)) >= 0;
}

static __wsum dhcp_udp_sum(const struct dhcp_packet *p)
{
	size_t len = sizeof(*p->udp) + p->len;

	return csum_tcpudp_nofold(p->ip.hdr.saddr, p->ip.hdr.daddr, len, IPPROTO_UDP,
				  csum_partial(p->udp, len, 0));
}

/* Copies the packet to @out. Returns its kind or an error. */
static int dhcp_open(struct dhcp_packet *p, const struct ipoib_dhcp_msg *msg,
		     void *out, size_t room)
{
	size_t udp_len;

	memset(p, 0, sizeof(*p));
	if (!ipoib_inet4_parse(&p->ip, msg->pkt, msg->len) || ip_is_fragment(&p->ip.hdr) ||
	    p->ip.hdr.protocol != IPPROTO_UDP || p->ip.len - p->ip.offset < sizeof(*p->udp))
		return -EINVAL;
	if (room < p->ip.len)
		return -EMSGSIZE;

	memcpy(out, msg->pkt, p->ip.len);
	p->udp = out + p->ip.offset;
	udp_len = ntohs(p->udp->len);
	if (udp_len < sizeof(*p->udp) || udp_len > p->ip.len - p->ip.offset)
		return -EINVAL;

	p->bootp = (void *)(p->udp + 1);
	p->len = udp_len - sizeof(*p->udp);
	p->room = min_t(size_t, room, U16_MAX) - p->ip.offset - sizeof(*p->udp);
	if (p->ip.offset + udp_len != p->ip.len || p->len < offsetof(struct bootp, cookie))
		return DHCP_OTHER;

	p->old_sum = dhcp_udp_sum(p);
	if (p->bootp->op == BOOTP_REQUEST && p->udp->dest == htons(BOOTP_SERVER_PORT))
		return DHCP_REQUEST;
	return p->bootp->op == BOOTP_REPLY ? DHCP_REPLY : DHCP_OTHER;
}

/* Checksums are adjusted and not made anew, so that a wrong one stays wrong. */
static int dhcp_close(struct dhcp_packet *p, void *out)
{
	size_t udp_len = sizeof(*p->udp) + p->len;
	struct iphdr *hdr = &p->ip.hdr;
	__be16 tot_len = htons(p->ip.offset + udp_len);
	__wsum sum;

	if (tot_len != hdr->tot_len) {
		csum_replace2(&hdr->check, hdr->tot_len, tot_len);
		hdr->tot_len = tot_len;
		memcpy(out, hdr, sizeof(*hdr));
		p->udp->len = htons(udp_len);
	}

	sum = dhcp_udp_sum(p);
	if (p->udp->check && sum != p->old_sum) {
		csum_replace_by_diff(&p->udp->check, csum_sub(sum, p->old_sum));
		if (!p->udp->check)
			p->udp->check = CSUM_MANGLED_0;
	}
	return ntohs(tot_len);
}

static bool dhcp_is_for_client(const struct dhcp_packet *p)
{
	return p->udp->dest == htons(BOOTP_CLIENT_PORT);
}

static bool dhcp_has_mac(const struct dhcp_packet *p)
{
	return p->bootp->htype == ARPHRD_ETHER && p->bootp->hlen == ETH_ALEN &&
	       is_valid_ether_addr(p->bootp->chaddr);
}

static u32 dhcp_id_hash(const struct dhcp_packet *p)
{
	return p->id ? jhash(p->id->data, p->id->len, 0) ?: 1 : 0;
}

/* True, with @mac set, if the identifier is @prefix and then a MAC. */
static bool dhcp_id_mac(const struct dhcp_packet *p, const u8 *prefix, size_t len, u8 *mac)
{
	u8 found[ETH_ALEN] __aligned(2);

	if (p->id_parts != 1 || p->id->len != len + ETH_ALEN || memcmp(p->id->data, prefix, len))
		return false;

	memcpy(found, p->id->data + len, ETH_ALEN);
	if (!is_valid_ether_addr(found))
		return false;

	memcpy(mac, found, ETH_ALEN);
	return true;
}

static bool dhcp_id_is_ours(const struct dhcp_packet *p, u8 *mac)
{
	return dhcp_id_mac(p, dhcp_id_prefix, sizeof(dhcp_id_prefix), mac);
}

static bool dhcp_id_is_ethernet(const struct dhcp_packet *p, u8 *mac)
{
	static const u8 type = ARPHRD_ETHER;

	return dhcp_id_mac(p, &type, sizeof(type), mac);
}

/* Editing it */

/* With no @mac, the packet takes IPoIB's form. */
static void dhcp_set_hardware(struct dhcp_packet *p, const u8 *mac)
{
	p->bootp->htype = mac ? ARPHRD_ETHER : ARPHRD_INFINIBAND;
	p->bootp->hlen = mac ? ETH_ALEN : 0;
	memset(p->bootp->chaddr, 0, sizeof(p->bootp->chaddr));
	if (mac)
		memcpy(p->bootp->chaddr, mac, ETH_ALEN);
}

static void dhcp_set_broadcast(struct dhcp_packet *p, bool on)
{
	if (on)
		p->bootp->flags |= htons(BOOTP_BROADCAST);
	else
		p->bootp->flags &= ~htons(BOOTP_BROADCAST);
}

/* Padding is used up first: some clients pad to the most that a server must take. */
static int dhcp_add_id(struct dhcp_packet *p, const u8 *mac)
{
	void *at = (void *)p->bootp + p->insert_at;

	if (p->used + DHCP_ID_OPTION_LEN > p->room)
		return -EMSGSIZE;

	memmove(at + DHCP_ID_OPTION_LEN, at, p->used - p->insert_at);
	p->len = max(p->len, p->used + DHCP_ID_OPTION_LEN);

	p->id = at;
	p->id->code = DHCP_OPT_CLIENT_ID;
	p->id->len = DHCP_ID_LEN;
	memcpy(p->id->data, dhcp_id_prefix, sizeof(dhcp_id_prefix));
	memcpy(p->id->data + sizeof(dhcp_id_prefix), mac, ETH_ALEN);
	return 0;
}

/* A padded packet keeps its length, and none falls below BOOTP's minimum. */
static void dhcp_remove_id(struct dhcp_packet *p)
{
	void *base = p->bootp, *at = p->id;
	size_t used = p->used - DHCP_ID_OPTION_LEN;

	p->id = NULL;
	if (at < base + sizeof(struct bootp)) {
		memset(at, DHCP_OPT_PAD, DHCP_ID_OPTION_LEN);
		return;
	}

	memmove(at, at + DHCP_ID_OPTION_LEN, base + used - at);
	memset(base + used, DHCP_OPT_PAD, DHCP_ID_OPTION_LEN);
	if (p->len == p->used)
		p->len = p->len < BOOTP_MIN_LEN ? used : max_t(size_t, used, BOOTP_MIN_LEN);
}

/* The table */

static bool dhcp_is_live(const struct ipoib_dhcp_request *req, u32 now)
{
	return req->used && now - req->seen <= IPOIB_DHCP_LIFETIME;
}

static bool dhcp_is_older(const struct ipoib_dhcp_request *a, const struct ipoib_dhcp_request *b)
{
	return (s32)(a->serial - b->serial) < 0;
}

/* A sender that holds a slot never takes another sender's. */
static struct ipoib_dhcp_request *dhcp_choose_slot(struct ipoib_dhcp_request *slots,
						   const struct ipoib_dhcp_request *new)
{
	struct ipoib_dhcp_request *req, *spare = NULL, *oldest = NULL, *own = NULL;
	unsigned int held = 0;

	for (req = slots; req < slots + IPOIB_DHCP_SLOTS; req++) {
		if (!dhcp_is_live(req, new->seen)) {
			spare = req;
			continue;
		}
		if (!oldest || dhcp_is_older(req, oldest))
			oldest = req;
		if (!ether_addr_equal(req->sender, new->sender))
			continue;

		if (req->xid == new->xid && req->id_hash == new->id_hash &&
		    req->relayed == new->relayed && ether_addr_equal(req->chaddr, new->chaddr))
			return req;
		if (!own || dhcp_is_older(req, own))
			own = req;
		held++;
	}

	if (spare && held < IPOIB_DHCP_PER_SENDER)
		return spare;
	return own ?: oldest;
}

/* Completes @req, whose chaddr and our_id are set, and stores it in @slots. */
static void dhcp_remember(struct ipoib_dhcp_table *table, struct ipoib_dhcp_request *slots,
			  struct ipoib_dhcp_request *req, const struct dhcp_packet *p,
			  const struct ipoib_dhcp_msg *msg)
{
	req->used = true;
	req->seen = msg->now;
	req->serial = table->serial++;
	req->xid = p->bootp->xid;
	req->id_hash = dhcp_id_hash(p);
	req->broadcast = !!(p->bootp->flags & htons(BOOTP_BROADCAST));
	req->has_address = !!p->bootp->ciaddr;
	req->relayed = !!p->bootp->giaddr;
	memcpy(req->sender, msg->sender_mac, ETH_ALEN);

	*dhcp_choose_slot(slots, req) = *req;
}

/* The latest request that the reply can answer. Not every server echoes the identifier. */
static const struct ipoib_dhcp_request *dhcp_recall(const struct ipoib_dhcp_request *slots,
						    const struct dhcp_packet *p, u32 now)
{
	const struct ipoib_dhcp_request *req, *found = NULL;
	u32 id_hash = dhcp_id_hash(p);

	for (req = slots; req < slots + IPOIB_DHCP_SLOTS; req++) {
		if (!dhcp_is_live(req, now) || req->xid != p->bootp->xid ||
		    req->relayed == dhcp_is_for_client(p))
			continue;
		if (id_hash && req->id_hash != id_hash)
			continue;
		if (dhcp_has_mac(p) && !ether_addr_equal(req->chaddr, p->bootp->chaddr))
			continue;
		if (!found || dhcp_is_older(found, req))
			found = req;
	}
	return found;
}

/* A client on our side */

static int dhcp_request_to_wire(struct ipoib_dhcp_table *table, struct dhcp_packet *p,
				const struct ipoib_dhcp_msg *msg)
{
	struct ipoib_dhcp_request req = { .our_id = !p->id };

	if (p->bootp->giaddr || !dhcp_has_mac(p))
		return 0;

	memcpy(req.chaddr, p->bootp->chaddr, ETH_ALEN);
	if (req.our_id && dhcp_add_id(p, req.chaddr))
		return -EMSGSIZE;

	dhcp_remember(table, table->sent, &req, p, msg);
	dhcp_set_hardware(p, NULL);
	dhcp_set_broadcast(p, !p->bootp->ciaddr);
	return 0;
}

static void dhcp_reply_from_wire(struct ipoib_dhcp_table *table, struct dhcp_packet *p,
				 struct ipoib_dhcp_msg *msg)
{
	const struct ipoib_dhcp_request *req;

	if (!dhcp_is_for_client(p) || dhcp_has_mac(p))
		return;

	req = dhcp_recall(table->sent, p, msg->now);
	if (req) {
		if (req->our_id && dhcp_id_is_ours(p, msg->client_mac))
			dhcp_remove_id(p);
		dhcp_set_hardware(p, req->chaddr);
		dhcp_set_broadcast(p, req->broadcast);
		/* A client that has an address may be renewing it through a router. */
		memcpy(msg->client_mac, req->has_address ? req->sender : req->chaddr, ETH_ALEN);
		/* Clients that share one MAC, as on ipvlan, get only broadcasts. */
		if (req->broadcast && !req->has_address)
			eth_zero_addr(msg->client_mac);
	} else if (dhcp_id_is_ours(p, msg->client_mac)) {
		dhcp_remove_id(p);
		dhcp_set_hardware(p, msg->client_mac);
	}
}

/* A server or a relay on our side */

static void dhcp_request_from_wire(struct ipoib_dhcp_table *table, struct dhcp_packet *p,
				   const struct ipoib_dhcp_msg *msg)
{
	struct ipoib_dhcp_request req = {};
	bool relayed = p->bootp->giaddr;

	if (p->bootp->htype != ARPHRD_INFINIBAND)
		return;

	req.our_id = dhcp_id_is_ours(p, req.chaddr);
	if (req.our_id)
		dhcp_remove_id(p);
	else if ((msg->sender_is_true && !relayed) || !dhcp_id_is_ethernet(p, req.chaddr))
		memcpy(req.chaddr, msg->sender_mac, ETH_ALEN);

	dhcp_remember(table, table->received, &req, p, msg);
	dhcp_set_hardware(p, req.chaddr);
}

static int dhcp_reply_to_wire(struct ipoib_dhcp_table *table, struct dhcp_packet *p,
			      const struct ipoib_dhcp_msg *msg)
{
	const struct ipoib_dhcp_request *req;

	req = dhcp_has_mac(p) ? dhcp_recall(table->received, p, msg->now) : NULL;
	if (!req)
		return 0;

	dhcp_set_hardware(p, NULL);
	return req->our_id ? dhcp_add_id(p, req->chaddr) : 0;
}

int ipoib_dhcp_to_wire(struct ipoib_dhcp_table *table, struct ipoib_dhcp_msg *msg,
		       void *out, size_t room)
{
	struct dhcp_packet p;
	int kind, err = 0;

	msg->broadcast = false;
	msg->lease = 0;
	kind = dhcp_open(&p, msg, out, room);
	if (kind < 0)
		return kind;
	if (kind == DHCP_OTHER)
		return p.ip.len;

	if (dhcp_scan_options(&p))
		err = kind == DHCP_REQUEST ? dhcp_request_to_wire(table, &p, msg) :
					     dhcp_reply_to_wire(table, &p, msg);

	if (kind == DHCP_REQUEST && p.type == DHCP_TYPE_REQUEST && !p.bootp->giaddr)
		msg->lease = p.address;
	if (kind == DHCP_REPLY && dhcp_is_for_client(&p))
		msg->broadcast = !p.bootp->ciaddr || p.type == DHCP_NAK;

	return err ?: dhcp_close(&p, out);
}

int ipoib_dhcp_from_wire(struct ipoib_dhcp_table *table, struct ipoib_dhcp_msg *msg,
			 void *out, size_t room)
{
	struct dhcp_packet p;
	int kind;

	eth_zero_addr(msg->client_mac);
	kind = dhcp_open(&p, msg, out, room);
	if (kind < 0)
		return kind;
	if (kind == DHCP_OTHER)
		return p.ip.len;

	if (dhcp_scan_options(&p)) {
		if (kind == DHCP_REQUEST)
			dhcp_request_from_wire(table, &p, msg);
		else
			dhcp_reply_from_wire(table, &p, msg);
	}

	/* The server must not unicast to an address that the client does not have yet. */
	if (kind == DHCP_REQUEST && !p.bootp->giaddr && !p.bootp->ciaddr)
		dhcp_set_broadcast(&p, true);

	return dhcp_close(&p, out);
}
