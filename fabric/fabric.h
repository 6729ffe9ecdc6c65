/* SPDX-License-Identifier: GPL-2.0 */
/* All that differs between InfiniBand and RoCE. */
#ifndef _IPOIB_FABRIC_H
#define _IPOIB_FABRIC_H

#include <linux/completion.h>
#include <rdma/ib_addr.h>
#include <rdma/ib_sa.h>

#include "wire/addr.h"
#include "ipoib_work.h"
#include "uapi/ipoib_eth.h"

#define IPOIB_PKEY_FULL		0x8000
#define IPOIB_PKEY_DEFAULT	0xffff

struct ipoib_link;
struct ipoib_port;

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

/* What tells a port from all others, before it has an address. Default MACs come from it. */
struct ipoib_identity {
	u8 bytes[8];
	u8 len;
	u8 index;
};

/* A question to the fabric. The answer sets @done and runs @work. */
struct ipoib_request {
	struct ipoib_link *link;
	struct ipoib_work *work;
	int status;
	int done;
};

struct ipoib_path_query {
	struct ipoib_request req;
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

/* All but map_group() may sleep, and only the worker calls those. */
struct ipoib_fabric {
	const char *name;
	bool has_lids;			/* and so a subnet manager, P_Keys and stock peers */
	u8 id_offset;			/* the part of a GID that names a port */

	/* Gets the adapter's GUID and the port's number, and may know better. */
	void (*identify)(const struct ipoib_port *port, struct ipoib_identity *id);

	int (*watch)(struct ipoib_port *port);
	void (*unwatch)(struct ipoib_port *port);

	/* Fills in all but the QPN, for the partition in local->pkey. */
	enum ipoib_reason (*locate)(struct ipoib_link *link, struct ipoib_local *local);

	/* Each success is followed by the other call, which cancels if need be. */
	int (*query_path)(struct ipoib_path_query *query);
	void (*end_query)(struct ipoib_path_query *query);
	int (*join)(struct ipoib_join *join);
	void (*leave)(struct ipoib_join *join);

	/* Optional: replaces a standard MGID with one that this fabric can carry. */
	void (*map_group)(const struct ipoib_link *link, union ib_gid *mgid);
};

extern const struct ipoib_fabric ipoib_fabric_ib, ipoib_fabric_roce;

void ipoib_fabric_ib_init(void);
void ipoib_fabric_ib_exit(void);
int ipoib_fabric_roce_init(void);
void ipoib_fabric_roce_exit(void);

static inline void ipoib_request_answer(struct ipoib_request *req, int status)
{
	WRITE_ONCE(req->status, status);
	/* Pairs with the exchange below. */
	smp_store_release(&req->done, 1);
	ipoib_work_now(req->work);
}

/* Whether there is a new answer to act on. */
static inline bool ipoib_request_take(struct ipoib_request *req)
{
	return xchg(&req->done, 0);
}

#endif
