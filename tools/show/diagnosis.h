/* SPDX-License-Identifier: GPL-2.0 */
#ifndef DIAGNOSIS_H
#define DIAGNOSIS_H

#include <stdbool.h>

struct diagnosis {
	const char *name;	/* stable, for scripts */
	const char *cause;
	const char *remedy;	/* NULL if there is nothing to do */
};

const struct diagnosis *diagnose_reason(unsigned int reason);
const struct diagnosis *diagnose_engine(unsigned int state);
const struct diagnosis *diagnose_rail_role(unsigned int role);
bool diagnose_knows_warning(unsigned int warning);
const struct diagnosis *diagnose_warning(unsigned int warning);
unsigned int diagnose_warning_count(void);
const char *diagnose_limit(unsigned int limit);

#endif
