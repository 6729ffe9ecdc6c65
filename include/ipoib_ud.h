/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _IPOIB_UD_H
#define _IPOIB_UD_H

#include "verbs/engine.h"
#include "verbs/qp.h"
#include "wire/ext.h"

struct ipoib_link;

/*
 * A link's datagrams go by the card's engine or by a UD QP of our own. Either is kept while the
 * link is down, so that the QPN stays.
 */
struct ipoib_ud {
	struct ipoib_engine *engine;	/* the face's, or NULL */
	bool by_engine;			/* it changes only as the link starts */
	bool engine_proven;		/* a datagram to ourselves has returned */
	u8 engine_state;		/* enum ipoib_engine_state */

	struct ipoib_qp qp;
	unsigned int tx_ring;		/* the sizes that it was made for */
	unsigned int rx_ring;
	bool send_failed;		/* the worker must look at its state */
	bool reusable;			/* it has run, and was then reset */
	bool rx_csum;
	bool tx_offloads;		/* checksums and segmentation, for IPv4 */
};

static inline int ipoib_ud_attach(struct ipoib_ud *ud, union ib_gid *mgid, u16 mlid)
{
	if (ud->by_engine)
		return ipoib_engine_attach(ud->engine, mgid, mlid);
	return ib_attach_mcast(ud->qp.ib, mgid, mlid);
}

static inline void ipoib_ud_detach(struct ipoib_ud *ud, union ib_gid *mgid, u16 mlid)
{
	if (ud->by_engine)
		ipoib_engine_detach(ud->engine, mgid, mlid);
	else
		ib_detach_mcast(ud->qp.ib, mgid, mlid);
}

u64 ipoib_ud_pages(unsigned int size);
void ipoib_ud_init(struct ipoib_link *link);
void ipoib_ud_use_engine(struct ipoib_link *link, struct ipoib_engine *engine);
u32 ipoib_ud_qpn(const struct ipoib_link *link);
int ipoib_ud_create(struct ipoib_link *link);
int ipoib_ud_start(struct ipoib_link *link);
int ipoib_ud_adopt(struct ipoib_link *link);
bool ipoib_ud_tick(struct ipoib_link *link);
void ipoib_ud_resume(struct ipoib_link *link);
void ipoib_ud_halt(struct ipoib_link *link);
void ipoib_ud_stop(struct ipoib_link *link);

#endif
