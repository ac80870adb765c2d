// SPDX-License-Identifier: GPL-2.0
#include <sched.h>

#include "timeline/machine-trace.h"

/* The order in which a trace_point names its fields. */
enum { TASK, NUMBER, OTHER, TEXT, KIND, CALLSITE };

static struct event read_event(const struct trace_record *record)
{
	struct event event = {
		.type = record->tag,
		.time_ns = record->time_ns,
		.cpu = record->cpu,
		.pid = record->pid,
		.in_hardirq = record->in_hardirq,
		.in_softirq = record->in_softirq,
		.task = (int)trace_number(record, TASK),
		.number = trace_number(record, NUMBER),
		.other = trace_number(record, OTHER),
	};

	event.text = trace_text(record, TEXT, &event.len);
	return event;
}

static void take(void *machine, const struct trace_record *record)
{
	struct event event = read_event(record);

	machine_apply(machine, &event);
}

static void take_new_task(void *machine, const struct trace_record *record)
{
	struct event event = read_event(record);

	event.number = !!(event.number & CLONE_THREAD);
	machine_apply(machine, &event);
}

static void take_latency(void *context, const struct trace_record *record)
{
	size_t kind_len, len;
	const char *kind = trace_text(record, KIND, &kind_len);
	const char *site = trace_text(record, CALLSITE, &len);
	struct event event = read_event(record);
	struct machine *machine = context;

	event.site = paths_site(&machine->paths, kind, kind_len, site, len);
	machine_apply(machine, &event);
}

static void gap(void *machine, u64 until_ns)
{
	machine_gap(machine, until_ns);
}

/* The most frequent first. */
static const struct trace_point points[] = {
	{ "sched", "sched_switch", take,
	  { "next_pid", "prev_state", [TEXT] = "prev_comm" }, EVENT_SWITCH },
	{ "sched", "sched_waking", take, { "pid", "target_cpu", [TEXT] = "comm" }, EVENT_WAKING },
	{ "codetag", "latency", take_latency,
	  { "task_pid", "start_ns", "duration_ns", "blame", "kind", "callsite" }, EVENT_LATENCY },
	{ "timer", "hrtimer_expire_entry", take, {}, EVENT_TIMER_ENTRY },
	{ "timer", "hrtimer_expire_exit", take, {}, EVENT_TIMER_EXIT },
	{ "irq", "softirq_raise", take, { [NUMBER] = "vec" }, EVENT_SOFTIRQ_RAISE },
	{ "irq", "softirq_entry", take, { [NUMBER] = "vec" }, EVENT_SOFTIRQ_ENTRY },
	{ "irq", "softirq_exit", take, {}, EVENT_SOFTIRQ_EXIT },
	{ "irq", "irq_handler_entry", take, { [TEXT] = "name" }, EVENT_IRQ_ENTRY },
	{ "irq", "irq_handler_exit", take, {}, EVENT_IRQ_EXIT },
	{ "sched", "sched_migrate_task", take, { "pid", "dest_cpu" }, EVENT_MIGRATE },
	{ "workqueue", "workqueue_queue_work", take, { [NUMBER] = "work" }, EVENT_WORK_QUEUE },
	{ "workqueue", "workqueue_execute_start", take,
	  { [NUMBER] = "work", "function" }, EVENT_WORK_START },
	{ "workqueue", "workqueue_execute_end", take, {}, EVENT_WORK_END },
	{ "task", "task_newtask", take_new_task, { "pid", "clone_flags" }, EVENT_NEW_TASK },
	/* A new task is put on its first CPU without a migration. */
	{ "sched", "sched_wakeup_new", take, { "pid", "target_cpu" }, EVENT_MIGRATE },
	{ "task", "task_rename", take, { "pid", [TEXT] = "newcomm" }, EVENT_RENAME },
	{ "sched", "sched_process_exec", take, { "old_pid" }, EVENT_EXEC },
};

const struct trace_reader machine_reader = { points, ARRAY_SIZE(points), gap };
