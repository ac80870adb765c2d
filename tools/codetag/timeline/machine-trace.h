/* SPDX-License-Identifier: GPL-2.0 */
/* Feeds a machine from a trace. */
#ifndef CODETAG_MACHINE_TRACE_H
#define CODETAG_MACHINE_TRACE_H

#include "timeline/machine-events.h"
#include "timeline/trace.h"

/* Its context is the struct machine. */
extern const struct trace_reader machine_reader;

#endif
