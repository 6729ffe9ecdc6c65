/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _IPOIB_RC_H
#define _IPOIB_RC_H

#include "verbs/qp.h"

unsigned int ipoib_rc_max_message(const struct ipoib_port *port);
bool ipoib_rc_has_srq(const struct ipoib_port *port);
int ipoib_rc_create(struct ipoib_qp *qp, bool outbound);
int ipoib_rc_start(struct ipoib_qp *qp);
void ipoib_rc_destroy(struct ipoib_qp *qp);

#endif
