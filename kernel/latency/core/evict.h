/* SPDX-License-Identifier: GPL-2.0 */
/* Makes room for new parts, by moving those that tell the least into "other". */
#ifndef _LATENCY_CORE_EVICT_H
#define _LATENCY_CORE_EVICT_H

#include "parts.h"

/* For the record path. The first also gets new parts their labels. */
void tstat_parts_sweep_soon(void);
bool tstat_parts_are_crowded(const struct code_tag_parts *table);

void tstat_evict_exit(void);

#endif /* _LATENCY_CORE_EVICT_H */
