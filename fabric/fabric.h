/* SPDX-License-Identifier: GPL-2.0 */
/* All that differs between InfiniBand and RoCE. */
#ifndef _IPOIB_FABRIC_H
#define _IPOIB_FABRIC_H

#include <linux/completion.h>
#include <rdma/ib_addr.h>
#include <rdma/ib_sa.h>

#include "fabric/request.h"
#include "uapi/ipoib_eth.h"
#include "wire/cb.h"

#define IPOIB_PKEY_FULL		0x8000
#define IPOIB_PKEY_DEFAULT	0xffff

struct ipoib_fabric;

/* Where a link is on the fabric. It restarts when any of this changes. */
struct ipoib_local {
	struct ipoib_addr addr;
	const struct ib_gid_attr *gid_attr;	/* a reference */
	u16 pkey;			/* always with IPOIB_PKEY_FULL */
	u16 pkey_index;
	u16 lid;
	u8 lmc;
	u8 sl;				/* these are RoCE's */
	u8 traffic_class;
	u8 mtu;
	int ifindex;
	u64 net_cookie;
	bool by_name;			/* gid-interface chose the GID */
};

/* What tells a port from all others, before it has an address. All zeros: nothing. */
struct ipoib_identity {
	u8 bytes[8];
	u8 len;
	u8 index;
};

struct ipoib_path_query;

struct ipoib_query_ops {
	/* Optional. Asked when its turn has come; if it says no, done() gets -ECANCELED. */
	bool (*wanted)(struct ipoib_path_query *query);
	/* It may end the query. */
	void (*done)(struct ipoib_path_query *query, int status);
};

struct ipoib_path_query {
	struct ipoib_request req;
	const struct ipoib_query_ops *ops;
	void *owner;
	union ib_gid gid;
	u16 lid;			/* if set, asks who has it */
	struct sa_path_rec path;
	union {
		struct {
			struct ib_sa_query *query;
			struct completion over;
			int id;
			bool answered;
		} ib;
		struct rdma_dev_addr roce;
	};
};

/* A group's properties. Those of the broadcast group are the link's. */
struct ipoib_group_attr {
	u32 qkey;
	u32 flow_label;
	u16 mlid;
	u8 mtu;				/* enum ib_mtu */
	u8 sl;
	u8 rate;
	u8 traffic_class;
	u8 hop_limit;
};

/* A membership. It is answered again, with -ENETRESET, if the fabric ends it. */
struct ipoib_join {
	struct ipoib_request req;
	union ib_gid mgid;
	bool member;			/* or it only sends */
	bool broadcast;
	bool refused;			/* the previous attempt was */
	struct ipoib_group_attr attr;
	struct ib_sa_multicast *ib;
};

struct ipoib_fabric_ops {
	const char *name;
	bool has_settings;		/* or else the subnet manager decides those */
	bool has_partitions;		/* the port lists its P_Keys, which are enforced */
	bool has_offloads;		/* an adapter's UD offloads are about our packets */
	bool has_lasting_gids;		/* so a connection can outlast a pulled cable */
	unsigned int worker_flags;	/* of an interface's workqueue */
	u16 window;			/* requests that a link has open at once */
	u16 split_mtu;			/* all nodes reassemble standard packets up to this */
	u8 id_offset;			/* the part of a GID that names a port */

	/* Any context. */
	u16 (*default_pkey)(const struct ipoib_fabric *fabric);
	void (*describe)(struct ipoib_rx_cb *rx, union ib_gid *to, const struct ipoib_local *local,
			 const struct ib_wc *wc, const union rdma_network_hdr *grh);
	/* Optional: replaces a standard MGID with one that this fabric can carry. */
	void (*map_group)(const struct ipoib_local *local, union ib_gid *mgid);

	/* Optional. False if a packet from @local could not leave the port just now. */
	bool (*can_send)(const struct ipoib_local *local);

	/* The rest may sleep. */
	int (*open)(struct ipoib_fabric *fabric);
	void (*close)(struct ipoib_fabric *fabric);

	/* Fills in all but the QPN, for local->pkey. It stays at @old's GID if it can. */
	enum ipoib_reason (*locate)(struct ipoib_fabric *fabric, const struct ipoib_local *old,
				    struct ipoib_local *local);

	/* Each success is followed by the other call, which cancels if need be. */
	int (*query_path)(struct ipoib_path_query *query);
	void (*end_query)(struct ipoib_path_query *query);
	int (*join)(struct ipoib_join *join);
	void (*leave)(struct ipoib_join *join);
};

/* One port's view of its fabric. */
struct ipoib_fabric {
	const struct ipoib_fabric_ops *ops;
	struct ib_device *ibdev;
	u32 num;
	struct ipoib_work *look;	/* is run when locate() may give another answer */
	struct ib_port_attr attr;	/* the worker's */
	int speed;			/* Mb/s */
	struct {
		u8 service_level;
		u8 traffic_class;
		u8 gid_family;
		__be64 alias_guid;		/* InfiniBand's; 0: the port's own */
		char gid_interface[IFNAMSIZ];	/* a torn read is followed by another look */
	} settings;

	/* Set by open(). */
	struct ipoib_identity id;
	struct device *parent;		/* for an interface, or NULL */
	enum ib_mtu first_mtu;		/* until the broadcast group gives one */

	struct ib_sa_client sa;		/* InfiniBand's */

	/* RoCE's. */
	struct list_head node;
	struct notifier_block inet6_events;
	int eth_ifindex;
	bool ipv4_fallback;		/* nobody asked for the IPv4 GID that is in use */
	struct net_device *dev;		/* ours, for the log */
};

extern const struct ipoib_fabric_ops ipoib_fabric_ib, ipoib_fabric_roce;
extern struct notifier_block ipoib_fabric_notifier;	/* for network devices */

const char *ipoib_fabric_obstacle(struct ib_device *ibdev, u32 num);
const struct ipoib_fabric_ops *ipoib_fabric_of(struct ib_device *ibdev, u32 num);
int ipoib_fabric_open(struct ipoib_fabric *fabric);
struct ipoib_path_query *ipoib_query_create(struct ipoib_window *window,
					    const struct ipoib_query_ops *ops, void *owner);
void ipoib_query_end(struct ipoib_path_query **query);
int ipoib_fabric_refresh(struct ipoib_fabric *fabric);
void ipoib_fabric_group_route(const struct ipoib_join *join, struct rdma_ah_attr *route);

/* Notes who sent a datagram, and to whom, by its header of @type. */
static inline void ipoib_read_grh(struct ipoib_rx_cb *rx, union ib_gid *to,
				  const union rdma_network_hdr *grh, enum rdma_network_type type)
{
	rx->has_gid = !ib_get_gids_from_rdma_hdr(grh, type, &rx->from.gid, to);
	rx->multicast = rx->has_gid && ipoib_ip_is_group((struct in6_addr *)to);
}

/* A port answers to 2^LMC addresses, and may send from any of them. */
static inline u16 ipoib_base_lid(const struct ipoib_local *local, u32 lid)
{
	return lid & ~(BIT(local->lmc) - 1);
}

#endif
