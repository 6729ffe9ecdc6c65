/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _IPOIB_HURRY_H
#define _IPOIB_HURRY_H

#include "core/iface.h"

/* The worker's. */
void ipoib_hurry_start(struct ipoib_iface *iface);
void ipoib_hurry_work(struct ipoib_work *work);

#endif
