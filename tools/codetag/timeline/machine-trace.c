// SPDX-License-Identifier: GPL-2.0
#include <sched.h>

#include "timeline/machine-trace.h"

/* The order in which a trace_point names its fields. */
enum { TASK, NUMBER, OTHER, TEXT, KIND, CALLSITE, ON, DISK, CGROUP, ID };
enum { SYSCALL = NUMBER, ABI = OTHER, IN_USER = KIND };

static void add_names(struct paths *paths, struct event *event, const struct trace_record *record)
{
	size_t len;
	const char *text = trace_text(record, ON, &len);

	event->on = paths_object(paths, text, len);
	text = trace_text(record, DISK, &len);
	event->disk = paths_disk(paths, text, len);
	event->cgroup = trace_text(record, CGROUP, &event->cgroup_len);
}

/* A row's text never changes, so only its first event has to be read in full. */
static const struct traced_site *site_of(struct machine *machine, const struct trace_record *record)
{
	u64 id = trace_number(record, ID);
	const struct traced_site *site = id_map_get(&machine->sites_by_id, id);

	if (!site) {
		size_t kind_len, len;
		const char *kind = trace_text(record, KIND, &kind_len);
		const char *text = trace_text(record, CALLSITE, &len);

		site = paths_site(&machine->paths, kind, strnlen(kind, kind_len), text, len);
		id_map_set(&machine->sites_by_id, id, site);
	}
	return site;
}

static const struct spot *spot_of(struct paths *paths, const struct event *event,
				  const struct trace_record *record)
{
	struct spot spot = {
		.syscall = (int)trace_number(record, SYSCALL),
		.abi = trace_number(record, ABI),
		.in_user = trace_number(record, IN_USER),
	};

	return paths_spot(paths, spot, event->text, event->len);
}

/* Only the fields of its type are set, since clearing the rest costs as much again. */
static void take(void *context, const struct trace_record *record)
{
	struct machine *machine = context;
	struct event event;

	event.type = record->tag;
	event.time_ns = record->time_ns;
	event.cpu = record->cpu;
	event.pid = record->pid;
	event.in_hardirq = record->in_hardirq;
	event.in_softirq = record->in_softirq;
	event.task = (int)trace_number(record, TASK);
	event.number = trace_number(record, NUMBER);
	event.other = trace_number(record, OTHER);
	event.text = trace_text(record, TEXT, &event.len);
	switch (event.type) {
	case EVENT_NEW_TASK:
		event.number = !!(event.number & CLONE_THREAD);
		break;
	case EVENT_LATENCY:
		event.site = site_of(machine, record);
		event.on = NULL;
		event.disk = NULL;
		event.cgroup_len = 0;
		if (record->fields[ON].size)
			add_names(&machine->paths, &event, record);
		break;
	case EVENT_SHARE:
		add_names(&machine->paths, &event, record);
		break;
	case EVENT_RUN:
		event.spot = spot_of(&machine->paths, &event, record);
		break;
	default:
		break;
	}
	machine_apply(machine, &event);
}

static void gap(void *machine, u64 until_ns)
{
	machine_gap(machine, until_ns);
}

/* The most frequent first. */
static const struct trace_point points[] = {
	{ "sched", "sched_switch", EVENT_SWITCH,
	  { "next_pid", "prev_state", [TEXT] = "prev_comm" } },
	{ "sched", "sched_waking", EVENT_WAKING, { "pid", "target_cpu", [TEXT] = "comm" } },
	{ "codetag", "latency_wait", EVENT_LATENCY,
	  { "task_pid", "start_ns", "duration_ns", [KIND] = "kind", "callsite", [ID] = "id" } },
	{ "codetag", "latency_wait_on", EVENT_LATENCY,
	  { "task_pid", "start_ns", "duration_ns", "blame", "kind", "callsite", "on", "disk",
	    "cgroup", "id" } },
	{ "codetag", "latency_share", EVENT_SHARE,
	  { "task_pid", [OTHER] = "duration_ns", "blame", [DISK] = "disk", "cgroup" } },
	{ "codetag", "latency_run", EVENT_RUN,
	  { "task_pid", [SYSCALL] = "syscall", [ABI] = "abi", "stack", [IN_USER] = "in_user" } },
	{ "timer", "hrtimer_expire_entry", EVENT_TIMER_ENTRY },
	{ "timer", "hrtimer_expire_exit", EVENT_TIMER_EXIT },
	{ "irq", "softirq_raise", EVENT_SOFTIRQ_RAISE, { [NUMBER] = "vec" } },
	{ "irq", "softirq_entry", EVENT_SOFTIRQ_ENTRY, { [NUMBER] = "vec" } },
	{ "irq", "softirq_exit", EVENT_SOFTIRQ_EXIT },
	{ "irq", "irq_handler_entry", EVENT_IRQ_ENTRY, { [TEXT] = "name" } },
	{ "irq", "irq_handler_exit", EVENT_IRQ_EXIT },
	{ "sched", "sched_migrate_task", EVENT_MIGRATE, { "pid", "dest_cpu" } },
	{ "workqueue", "workqueue_queue_work", EVENT_WORK_QUEUE, { [NUMBER] = "work" } },
	{ "workqueue", "workqueue_execute_start", EVENT_WORK_START,
	  { [NUMBER] = "work", "function" } },
	{ "workqueue", "workqueue_execute_end", EVENT_WORK_END },
	{ "task", "task_newtask", EVENT_NEW_TASK, { "pid", "clone_flags" } },
	/* A new task is put on its first CPU without a migration. */
	{ "sched", "sched_wakeup_new", EVENT_MIGRATE, { "pid", "target_cpu" } },
	{ "task", "task_rename", EVENT_RENAME, { "pid", [TEXT] = "newcomm" } },
	{ "sched", "sched_process_exec", EVENT_EXEC, { "old_pid" } },
};

const struct trace_reader machine_reader = { points, ARRAY_SIZE(points), take, gap };
