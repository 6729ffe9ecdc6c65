/* SPDX-License-Identifier: GPL-2.0 */
/* What ipoib_eth exports for ib_ipoib.c, the module that stands in for stock. */
#ifndef _IPOIB_STANDIN_H
#define _IPOIB_STANDIN_H

#include <linux/types.h>

/* What is 0 here is left to ipoib_eth's own parameter. */
struct ipoib_standin_options {
	unsigned int send_queue_size;
	unsigned int recv_queue_size;
	bool no_engine;
};

int ipoib_eth_standin_attach(const struct ipoib_standin_options *options);
void ipoib_eth_standin_detach(void);

#endif
