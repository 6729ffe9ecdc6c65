/* SPDX-License-Identifier: GPL-2.0 */
/* What ipoib_eth exports for ib_ipoib.c, the module that stands in for stock. */
#ifndef _IPOIB_STANDIN_H
#define _IPOIB_STANDIN_H

/* A size of 0 leaves that to ipoib_eth's own parameter. */
int ipoib_eth_standin_attach(unsigned int send_queue_size, unsigned int recv_queue_size);
void ipoib_eth_standin_detach(void);

#endif
