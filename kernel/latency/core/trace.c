// SPDX-License-Identifier: GPL-2.0
/* The tracepoints codetag:latency and codetag:latency_outlier. */
#include "record.h"

#define CREATE_TRACE_POINTS
#include <trace/events/codetag.h>

/* Task, softirq, hardirq and NMI. */
#define MAX_NESTING	4

struct callsite_buffers {
	unsigned int used;
	char text[MAX_NESTING][1024];
};

static DEFINE_PER_CPU(struct callsite_buffers, buffers);

/*
 * Whoever traces every event nests them by start and duration. Converting stamps
 * from another clock would add jitter, and put a child outside its parent.
 */
int codetag_trace_register(void)
{
	tstat_clock_hold_monotonic();
	return 0;
}

void codetag_trace_unregister(void)
{
	tstat_clock_release_monotonic();
}

static void fire(struct code_tag_row *row, const struct tstat_event *event, bool outlier,
		 struct tstat_text callsite)
{
	const char *kind = tstat_kind_names[tstat_row_kind(row)];
	pid_t pid = event->task ? event->task->pid : 0;
	u64 start = tstat_event_start(event);
	u32 id = READ_ONCE(row->id);

	tstat_row_describe(&callsite, row);
	trace_latency(id, pid, start, event->ns, kind, callsite.buf);
	if (outlier)
		trace_latency_outlier(id, pid, start, event->ns, kind, callsite.buf);
}

void tstat_trace(struct code_tag_row *row, const struct tstat_event *event, bool outlier)
{
	struct callsite_buffers *cpu = raw_cpu_ptr(&buffers);
	unsigned int depth = READ_ONCE(cpu->used);

	if (!trace_latency_enabled() && !trace_latency_outlier_enabled())
		return;
	if (depth == MAX_NESTING) {
		tstat_count(TSTAT_LOST_TRACE);
		return;
	}

	/* An interrupt puts the count back before it returns, so no atomic is needed. */
	WRITE_ONCE(cpu->used, depth + 1);
	barrier();
	fire(row, event, outlier, tstat_text_fixed(cpu->text[depth], sizeof(cpu->text[depth])));
	barrier();
	WRITE_ONCE(cpu->used, depth);
}
