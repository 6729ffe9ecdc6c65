/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _IPOIB_PATH_H
#define _IPOIB_PATH_H

struct ipoib_peer;

void ipoib_path_converge(struct ipoib_peer *peer);
void ipoib_path_stop(struct ipoib_peer *peer);

#endif
