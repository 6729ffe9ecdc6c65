/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _IPOIB_BOND_H
#define _IPOIB_BOND_H

struct ipoib_port;

int ipoib_bond_init(void);
void ipoib_bond_exit(void);
void ipoib_bond_forget(struct ipoib_port *port);

#endif
