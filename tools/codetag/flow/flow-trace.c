// SPDX-License-Identifier: GPL-2.0
#include <sched.h>

#include "flow/flow-trace.h"
#include "proc/tasks.h"

static const char *comm_of(struct flow *flow, const struct trace_record *record, int field)
{
	size_t len;
	const char *comm = trace_text(record, field, &len);

	return flow_comm(flow, comm, len);
}

/* The task's name is in the field after its pid. */
static void add_named(struct flow *flow, const struct trace_record *record,
		      enum flow_event_type type, int field)
{
	flow_add(flow, &(struct flow_event){
		.type = type,
		.time_ns = record->time_ns,
		.pid = (int)trace_number(record, field),
		.comm = comm_of(flow, record, field + 1),
	});
}

static void take_latency(void *flow, const struct trace_record *record)
{
	size_t kind_len, len;
	const char *kind = trace_text(record, 3, &kind_len), *site = trace_text(record, 4, &len);

	flow_add(flow, &(struct flow_event){
		.type = FLOW_LATENCY,
		.pid = (int)trace_number(record, 0),
		.start_ns = trace_number(record, 1),
		.duration_ns = trace_number(record, 2),
		.site = flow_site(flow, kind, kind_len, site, len),
	});
}

static void take_switch(void *flow, const struct trace_record *record)
{
	add_named(flow, record, FLOW_SWITCH_OUT, 0);
	add_named(flow, record, FLOW_SWITCH_IN, 2);
}

static void take_new_task(void *flow, const struct trace_record *record)
{
	flow_add(flow, &(struct flow_event){
		.type = FLOW_FORK,
		.time_ns = record->time_ns,
		.pid = record->pid,
		.child_pid = (int)trace_number(record, 0),
		.comm = comm_of(flow, record, 1),
		.is_thread = trace_number(record, 2) & CLONE_THREAD,
	});
}

static void take_exec(void *flow, const struct trace_record *record)
{
	flow_add(flow, &(struct flow_event){
		.type = FLOW_EXEC,
		.time_ns = record->time_ns,
		.pid = record->pid,
	});
}

static void take_exit(void *flow, const struct trace_record *record)
{
	add_named(flow, record, FLOW_EXIT, 0);
}

static const struct trace_point points[] = {
	{ "codetag", "latency", take_latency,
	  { "task_pid", "start_ns", "duration_ns", "kind", "callsite" } },
	{ "sched", "sched_switch", take_switch,
	  { "prev_pid", "prev_comm", "next_pid", "next_comm" } },
	{ "task", "task_newtask", take_new_task, { "pid", "comm", "clone_flags" } },
	{ "sched", "sched_process_exec", take_exec },
	{ "sched", "sched_process_exit", take_exit, { "pid", "comm" } },
};

/* No gap(): a full buffer must keep the exec that all other events hang on. */
const struct trace_reader flow_reader = { points, ARRAY_SIZE(points) };

static void add_old_task(void *flow, const struct task_status *status)
{
	flow_add_old_task(flow, status->pid, status->tgid,
			  flow_comm(flow, status->comm, COMM_SIZE));
}

void flow_add_old_tasks(struct flow *flow)
{
	tasks_visit_all(add_old_task, flow);
}
