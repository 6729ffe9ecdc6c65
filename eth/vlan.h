/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _IPOIB_VLAN_H
#define _IPOIB_VLAN_H

#include "core/iface.h"

void ipoib_vlan_converge(struct ipoib_port *port, enum ipoib_reason barred, unsigned long events);

#endif
