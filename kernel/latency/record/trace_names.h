/* SPDX-License-Identifier: GPL-2.0 */
/* The callsites of traced rows as text, so that each is put together once. */
#ifndef _LATENCY_RECORD_TRACE_NAMES_H
#define _LATENCY_RECORD_TRACE_NAMES_H

#include "../host/chain.h"

struct tstat_trace_name {
	struct tstat_node node;
	u32 id;
	u16 kind_len;
	u16 len;
	char callsite[];
};

/* With preemption off, for as long as the result is used. NULL if the row has none yet. */
const struct tstat_trace_name *tstat_trace_name_find(u32 id);
/* In any context. Without room it keeps nothing. */
void tstat_trace_name_add(const struct tstat_trace_name *name, const char *callsite);

/* Names are kept from the first of these until the last. Both may sleep. */
int tstat_trace_names_get(void);
void tstat_trace_names_put(void);

void tstat_trace_names_exit(void);

#endif /* _LATENCY_RECORD_TRACE_NAMES_H */
