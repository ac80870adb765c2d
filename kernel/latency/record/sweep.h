/* SPDX-License-Identifier: GPL-2.0 */
/* Labels new actors, and makes room among them and in the ledger. */
#ifndef _LATENCY_RECORD_SWEEP_H
#define _LATENCY_RECORD_SWEEP_H

/* Under tstat_mutex. It starts both. */
int tstat_sweep_start(void);
/* Likewise. Once no task has a history, this frees the actors that no sum names. */
void tstat_sweep_all(void);

void tstat_sweep_exit(void);

#endif /* _LATENCY_RECORD_SWEEP_H */
