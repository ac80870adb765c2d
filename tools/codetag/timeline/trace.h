/* SPDX-License-Identifier: GPL-2.0 */
/* Feeds a flow from a tracefs instance of our own, which disturbs no other tracer. */
#ifndef CODETAG_TRACE_H
#define CODETAG_TRACE_H

#include "timeline/flow.h"

struct trace;

/* Must come before run_prepare(): see guard.h. trace_close() follows, on failure too. */
int trace_open(struct trace **trace, u64 buffer_kib);
/* @filter is for codetag:latency. A @pid other than 0 limits it to that task and its children. */
int trace_start(struct trace *trace, const char *filter, int pid);
/* Takes what the buffers hold now. */
void trace_read(struct trace *trace, struct flow *flow);
/* Takes the rest, and returns how many events the buffers had no room for. */
u64 trace_stop(struct trace *trace, struct flow *flow);
void trace_close(struct trace *trace);

#endif
