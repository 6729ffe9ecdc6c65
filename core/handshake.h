/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _IPOIB_HANDSHAKE_H
#define _IPOIB_HANDSHAKE_H

#include "ipoib_cm.h"

/* The worker's. */
int ipoib_handshake_request(struct ipoib_conn *conn, struct sa_path_rec *path,
			    ib_cm_handler handler);
int ipoib_handshake_reply(struct ipoib_conn *conn);
int ipoib_handshake_confirm(struct ipoib_conn *conn);
void ipoib_handshake_end(struct ipoib_conn *conn);

#endif
