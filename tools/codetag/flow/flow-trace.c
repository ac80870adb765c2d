// SPDX-License-Identifier: GPL-2.0
/* Feeds a flow from a trace. */
#include <sched.h>

#include "flow/flow.h"
#include "timeline/trace.h"

/* The order in which a trace_point names its fields. */
enum { PID, COMM, NUMBER, OTHER, KIND, CALLSITE };

static const char *comm_of(struct flow *flow, const struct trace_record *record, int field)
{
	size_t len;
	const char *comm = trace_text(record, field, &len);

	return record->fields[field].size ? flow_comm(flow, comm, len) : NULL;
}

static void take(void *flow, const struct trace_record *record)
{
	struct flow_event event = {
		.type = record->tag,
		.time_ns = record->time_ns,
		.pid = (int)trace_number(record, PID),
		.comm = comm_of(flow, record, COMM),
	};

	if (event.type == FLOW_LATENCY) {
		size_t kind_len, len;
		const char *kind = trace_text(record, KIND, &kind_len);
		const char *site = trace_text(record, CALLSITE, &len);

		event.start_ns = trace_number(record, NUMBER);
		event.duration_ns = trace_number(record, OTHER);
		event.site = flow_site(flow, kind, kind_len, site, len);
	} else if (event.type == FLOW_FORK) {
		event.child_pid = event.pid;
		event.pid = record->pid;
		event.is_thread = trace_number(record, NUMBER) & CLONE_THREAD;
	} else if (event.type == FLOW_SWITCH_OUT) {
		flow_add(flow, &event);
		event.type = FLOW_SWITCH_IN;
		event.pid = (int)trace_number(record, NUMBER);
		event.comm = comm_of(flow, record, OTHER);
	}
	flow_add(flow, &event);
}

static const struct trace_point points[] = {
	{ "codetag", "latency", FLOW_LATENCY,
	  { "task_pid", [NUMBER] = "start_ns", "duration_ns", "kind", "callsite" } },
	{ "sched", "sched_switch", FLOW_SWITCH_OUT,
	  { "prev_pid", "prev_comm", "next_pid", "next_comm" } },
	{ "task", "task_newtask", FLOW_FORK, { "pid", "comm", "clone_flags" } },
	{ "sched", "sched_process_exec", FLOW_EXEC, { "pid" } },
	{ "sched", "sched_process_exit", FLOW_EXIT, { "pid", "comm" } },
};

/* No gap(): a full buffer must keep the exec that all other events hang on. */
const struct trace_reader flow_reader = { points, ARRAY_SIZE(points), take };
