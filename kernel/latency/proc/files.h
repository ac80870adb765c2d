/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _LATENCY_PROC_FILES_H
#define _LATENCY_PROC_FILES_H

int tstat_files_init(void);
void tstat_files_exit(void);

#endif /* _LATENCY_PROC_FILES_H */
