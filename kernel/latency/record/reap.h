/* SPDX-License-Identifier: GPL-2.0 */
/* The end of rows, and of all that names them. */
#ifndef _LATENCY_RECORD_REAP_H
#define _LATENCY_RECORD_REAP_H

void tstat_rows_reap(void);
int tstat_rows_init(void);
void tstat_rows_exit(void);

#endif /* _LATENCY_RECORD_REAP_H */
