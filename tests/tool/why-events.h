/* SPDX-License-Identifier: GPL-2.0 */
/* Trace events as text, so that the critical path can be tested without a kernel. */
#ifndef CODETAG_WHY_EVENTS_H
#define CODETAG_WHY_EVENTS_H

#include "explain/formats.h"
#include "timeline/machine-events.h"

/*
 * Each line is "TYPE TIME CPU PID CONTEXT TASK NUMBER OTHER TEXT", as in struct
 * event. CONTEXT is 1 in a hardirq and 2 in a softirq. For "latency", TEXT is
 * the blame or "-", the kind and the callsite, and for "share" it is the blame.
 * Either may end in " on=OBJECT", " disk=NAME" and " cgroup=PATH", in that
 * order. These types are no events:
 *
 * old     TASK exists, with the tgid NUMBER; TEXT is its state, its name and the
 *         callsite of its sleep, in which it waits for the owner OTHER
 * follow  TASK is asked about from TIME on
 * gap     events are missing until TIME
 * until   the account ends at TIME
 * end     the trace stops at TIME
 */
int why_read_events(struct machine *machine, struct lines *lines);

#endif
