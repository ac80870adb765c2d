/* SPDX-License-Identifier: GPL-2.0 */
/* The callsites of traced rows as text, so that each is put together once. */
#ifndef _LATENCY_RECORD_TRACE_NAMES_H
#define _LATENCY_RECORD_TRACE_NAMES_H

#include "../host/chain.h"

/* @kind is padded, and @size is that of @callsite with its NUL. */
struct tstat_trace_name {
	struct tstat_node node;
	u32 id;
	u32 size;
	char kind[16];
	const char *callsite;
};

/* With preemption off, for as long as the result is used. NULL if the row has none yet. */
const struct tstat_trace_name *tstat_trace_name_find(u32 id);
/* Keeps a copy if there is room, in any context. */
void tstat_trace_name_add(const struct tstat_trace_name *name);

/* Names are kept from the first of these until the last. Both may sleep. */
int tstat_trace_names_get(void);
void tstat_trace_names_put(void);

void tstat_trace_names_exit(void);

#endif /* _LATENCY_RECORD_TRACE_NAMES_H */
