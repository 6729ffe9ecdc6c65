/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _IPOIB_JOIN_H
#define _IPOIB_JOIN_H

#include "core/mcast.h"

void ipoib_join_converge(struct ipoib_group *group, bool member);
void ipoib_join_stop(struct ipoib_group *group);

#endif
