/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _LATENCY_RECORD_TRACE_H
#define _LATENCY_RECORD_TRACE_H

#include <linux/jump_label.h>
#include <linux/tracepoint-defs.h>

struct code_tag_row;
struct tstat_blame;
struct tstat_event;
struct tstat_kind;

#ifdef CONFIG_EVENT_TRACING
DECLARE_STATIC_KEY_FALSE(tstat_tracing_key);
/* Whether events below their thresholds are traced too. */
#define tstat_tracing()	static_branch_unlikely(&tstat_tracing_key)
DECLARE_TRACEPOINT(latency);
/* Of codetag:latency_wait, only a stay off the CPU needs its blame. */
#define tstat_traces_blame(kind)	((kind)->off_cpu || tracepoint_enabled(latency))
int tstat_trace_init(void);
void tstat_trace_exit(void);
void tstat_trace(const struct tstat_kind *kind, struct code_tag_row *row,
		 const struct tstat_event *event, const struct tstat_blame *blame, bool outlier);
#else
#define tstat_tracing()	false
#define tstat_traces_blame(kind)	((void)(kind), false)
static inline int tstat_trace_init(void) { return 0; }
static inline void tstat_trace_exit(void) { }
static inline void tstat_trace(const struct tstat_kind *kind, struct code_tag_row *row,
			       const struct tstat_event *event, const struct tstat_blame *blame,
			       bool outlier) { }
#endif

#endif /* _LATENCY_RECORD_TRACE_H */
