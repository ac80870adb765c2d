/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _LATENCY_SOURCES_CALL_H
#define _LATENCY_SOURCES_CALL_H

#include <linux/types.h>

#ifdef CONFIG_CODETAG_TIME_STATS_CALLS
/* Whether @name is MODULE:FUNC, and no module that is loaded has that. May sleep. */
bool tstat_target_is_away(const char *name);
#else
static inline bool tstat_target_is_away(const char *name) { return false; }
#endif

#endif /* _LATENCY_SOURCES_CALL_H */
