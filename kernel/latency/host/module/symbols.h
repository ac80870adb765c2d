/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _LATENCY_HOST_MODULE_SYMBOLS_H
#define _LATENCY_HOST_MODULE_SYMBOLS_H

/* Of vmlinux. May sleep. */
bool tstat_has_symbol(const char *name);
int tstat_symbols_init(void);
void tstat_symbols_exit(void);

#endif /* _LATENCY_HOST_MODULE_SYMBOLS_H */
