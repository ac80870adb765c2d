/* SPDX-License-Identifier: GPL-2.0 */
/* Makes room for new parts, by moving those that tell the least into "other". */
#ifndef _LATENCY_CORE_EVICT_H
#define _LATENCY_CORE_EVICT_H

/* Starts the parts too. */
int tstat_evict_start(void);
void tstat_evict_exit(void);

#endif /* _LATENCY_CORE_EVICT_H */
