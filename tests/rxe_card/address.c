// SPDX-License-Identifier: GPL-2.0
/*
 * A card sends to the MAC in an address handle. Soft-RoCE asks the neighbour table for each
 * packet instead, so this file loses the datagrams that a card would send to the wrong MAC.
 *
 * In debugfs, rxe_card/misaddressed counts them. rxe_card/addresses has a line for each handle
 * and connected QP: OWNER handle|connection GID MAC TRAFFIC-CLASS SERVICE-LEVEL
 */
#include <linux/debugfs.h>
#include <linux/etherdevice.h>
#include <net/arp.h>
#include <net/ndisc.h>
#include <rdma/ib_cache.h>

#include "card.h"

#define NOBODYS_QPN	0xfffffe

struct address {
	struct list_head node;
	const void *holder;
	const char *kind;
	char owner[32];
	struct in6_addr ip;
	u8 mac[ETH_ALEN];
	u8 traffic_class;
	u8 service_level;
};

static LIST_HEAD(addresses);
static DEFINE_SPINLOCK(addresses_lock);
static atomic_t misaddressed;
static struct dentry *folder;

static struct address *find(const void *holder)
{
	struct address *address;

	list_for_each_entry(address, &addresses, node)
		if (address->holder == holder)
			return address;
	return NULL;
}

void card_address_forget(const void *holder)
{
	struct address *address;
	unsigned long flags;

	spin_lock_irqsave(&addresses_lock, flags);
	address = find(holder);
	if (address)
		list_del(&address->node);
	spin_unlock_irqrestore(&addresses_lock, flags);
	kfree(address);
}

int card_address_note(const void *holder, const struct ib_pd *pd, const char *kind,
		      const struct rdma_ah_attr *attr)
{
	struct address *address = kzalloc(sizeof(*address), GFP_ATOMIC);
	unsigned long flags;

	if (!address)
		return -ENOMEM;

	address->holder = holder;
	address->kind = kind;
	strscpy(address->owner, pd->res.kern_name ?: "user", sizeof(address->owner));
	memcpy(&address->ip, attr->grh.dgid.raw, sizeof(address->ip));
	memcpy(address->mac, attr->roce.dmac, ETH_ALEN);
	address->traffic_class = attr->grh.traffic_class;
	address->service_level = attr->sl;

	card_address_forget(holder);
	spin_lock_irqsave(&addresses_lock, flags);
	list_add_tail(&address->node, &addresses);
	spin_unlock_irqrestore(&addresses_lock, flags);
	return 0;
}

int card_create_ah(struct ib_ah *ah, struct rdma_ah_init_attr *attr, struct ib_udata *udata)
{
	int err = card_address_note(ah, ah->pd, "handle", attr->ah_attr) ?:
		  card_rxe->create_ah(ah, attr, udata);

	if (err)
		card_address_forget(ah);
	return err;
}

int card_destroy_ah(struct ib_ah *ah, u32 flags)
{
	card_address_forget(ah);
	return card_rxe->destroy_ah(ah, flags);
}

/* The MAC that soft-RoCE will send to, if it is known yet. */
static bool mac_of(const struct in6_addr *ip, struct net_device *eth, u8 *mac)
{
	struct neighbour *neighbour;

	if (ipv6_addr_is_multicast(ip)) {
		ipv6_eth_mc_map(ip, mac);
		return true;
	}
	if (!ipv6_addr_v4mapped(ip)) {
		neighbour = __ipv6_neigh_lookup_noref(eth, ip);
	} else if (!ipv4_is_multicast(ip->s6_addr32[3])) {
		neighbour = __ipv4_neigh_lookup_noref(eth, (__force u32)ip->s6_addr32[3]);
	} else {
		ip_eth_mc_map(ip->s6_addr32[3], mac);
		return true;
	}

	if (!neighbour || !(READ_ONCE(neighbour->nud_state) & NUD_VALID))
		return false;

	/* Without its lock, which may not be waited for here. A torn read loses one datagram. */
	memcpy(mac, neighbour->ha, ETH_ALEN);
	return true;
}

static bool is_misaddressed(const struct ib_ah *ah)
{
	struct address *address;
	struct net_device *eth;
	unsigned long flags;
	u8 mac[ETH_ALEN];
	bool wrong;

	rcu_read_lock();
	spin_lock_irqsave(&addresses_lock, flags);
	address = find(ah);
	eth = rdma_read_gid_attr_ndev_rcu(ah->sgid_attr);
	wrong = address && !IS_ERR(eth) && mac_of(&address->ip, eth, mac) &&
		memcmp(mac, address->mac, ETH_ALEN);
	spin_unlock_irqrestore(&addresses_lock, flags);
	rcu_read_unlock();
	return wrong;
}

/* A lost datagram must still complete, so it goes to a QP that does not exist. */
static int post_datagram(struct ib_qp *qp, struct ib_ud_wr wr)
{
	const struct ib_send_wr *bad;

	wr.wr.next = NULL;
	if (is_misaddressed(wr.ah)) {
		atomic_inc(&misaddressed);
		wr.remote_qpn = NOBODYS_QPN;
	}
	return card_rxe->post_send(qp, &wr.wr, &bad);
}

int card_post_send(struct ib_qp *qp, const struct ib_send_wr *wr, const struct ib_send_wr **bad)
{
	int err;

	if (qp->uobject || (qp->qp_type != IB_QPT_UD && qp->qp_type != IB_QPT_GSI))
		return card_rxe->post_send(qp, wr, bad);

	for (; wr; wr = wr->next) {
		err = post_datagram(qp, *ud_wr(wr));
		if (err) {
			*bad = wr;
			return err;
		}
	}
	return 0;
}

static int addresses_show(struct seq_file *file, void *data)
{
	const struct address *a;

	spin_lock_irq(&addresses_lock);
	list_for_each_entry(a, &addresses, node)
		seq_printf(file, "%s %s %pI6c %pM %u %u\n", a->owner, a->kind, &a->ip, a->mac,
			   a->traffic_class, a->service_level);
	spin_unlock_irq(&addresses_lock);
	return 0;
}
DEFINE_SHOW_ATTRIBUTE(addresses);

void card_addresses_init(void)
{
	folder = debugfs_create_dir(KBUILD_MODNAME, NULL);
	debugfs_create_file("addresses", 0444, folder, NULL, &addresses_fops);
	debugfs_create_atomic_t("misaddressed", 0444, folder, &misaddressed);
}

/* The connection manager's handles can outlive this module. */
void card_addresses_exit(void)
{
	struct address *address, *next;

	debugfs_remove(folder);
	list_for_each_entry_safe(address, next, &addresses, node)
		kfree(address);
}
