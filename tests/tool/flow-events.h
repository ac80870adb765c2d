/* SPDX-License-Identifier: GPL-2.0 */
/* Trace events as text, so that flow's trees can be tested without a kernel. */
#ifndef CODETAG_FLOW_EVENTS_H
#define CODETAG_FLOW_EVENTS_H

#include "flow/flow.h"
#include "util/lines.h"

/*
 * Each line is "TYPE TIME PID A B TEXT". For "latency", A and B are the start and
 * the duration, and TEXT is the kind and the callsite. For "fork", A is the child, and
 * B is 1 for a thread. For the others, TEXT is the task's name.
 */
int flow_read_events(struct flow *flow, struct lines *lines);

#endif
