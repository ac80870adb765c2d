/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _LATENCY_RECORD_MODULES_H
#define _LATENCY_RECORD_MODULES_H

#ifdef CONFIG_MODULES
int tstat_modules_init(void);
void tstat_modules_exit(void);
#else
static inline int tstat_modules_init(void) { return 0; }
static inline void tstat_modules_exit(void) { }
#endif

#endif /* _LATENCY_RECORD_MODULES_H */
