/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _LATENCY_CORE_MODULES_H
#define _LATENCY_CORE_MODULES_H

int tstat_modules_init(void);
void tstat_modules_exit(void);

#endif /* _LATENCY_CORE_MODULES_H */
