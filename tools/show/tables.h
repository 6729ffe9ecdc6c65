/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TABLES_H
#define TABLES_H

#include "cli/field.h"

extern const struct field peer_fields[], group_fields[], connection_fields[], guest_fields[];
extern const struct field rail_fields[];

#endif
