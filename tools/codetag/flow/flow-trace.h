/* SPDX-License-Identifier: GPL-2.0 */
/* Feeds a flow from a trace. */
#ifndef CODETAG_FLOW_TRACE_H
#define CODETAG_FLOW_TRACE_H

#include "flow/flow.h"
#include "timeline/trace.h"

/* Its context is the struct flow. */
extern const struct trace_reader flow_reader;

void flow_add_old_tasks(struct flow *flow);

#endif
