/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _IPOIB_BIG_TCP_H
#define _IPOIB_BIG_TCP_H

#include "core/iface.h"

void ipoib_big_tcp_init(struct ipoib_iface *iface);
void ipoib_big_tcp_update(struct ipoib_iface *iface);

#endif
