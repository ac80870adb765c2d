// SPDX-License-Identifier: GPL-2.0
#include <linux/audit.h>

#include "util/units.h"
#include "why-events.h"

#define REPLAYED_CPUS 4

enum { OLD = NR_EVENT_TYPES, FOLLOW, ONLY, GAP, END, UNTIL };

static const char *const type_names[] = {
	[EVENT_SWITCH] = "switch",		[EVENT_WAKING] = "waking",
	[EVENT_MIGRATE] = "migrate",		[EVENT_NEW_TASK] = "fork",
	[EVENT_EXEC] = "exec",			[EVENT_RENAME] = "rename",
	[EVENT_IRQ_ENTRY] = "irq",		[EVENT_IRQ_EXIT] = "/irq",
	[EVENT_TIMER_ENTRY] = "timer",		[EVENT_TIMER_EXIT] = "/timer",
	[EVENT_SOFTIRQ_ENTRY] = "softirq",	[EVENT_SOFTIRQ_EXIT] = "/softirq",
	[EVENT_SOFTIRQ_RAISE] = "raise",	[EVENT_WORK_QUEUE] = "queue",
	[EVENT_WORK_START] = "work",		[EVENT_WORK_END] = "/work",
	[EVENT_LATENCY] = "latency",		[EVENT_SHARE] = "share",
	[EVENT_RUN] = "run",
	[OLD] = "old", [FOLLOW] = "follow", [ONLY] = "only", [GAP] = "gap", [END] = "end",
	[UNTIL] = "until",
};

static void add_old(struct machine *machine, const struct event *event)
{
	struct task_status status = { .pid = event->task, .tgid = (int)event->number };
	struct sleep_status sleep = {
		.callsite = skip_blanks(skip_word(skip_blanks(skip_word(event->text)))),
		.owner = (int)event->other,
	};

	if (!status.pid || sscanf(event->text, "%c %15s", &status.state, status.comm) != 2)
		return;
	sleep.uninterruptible = status.state == 'D';
	machine_describe(machine, &status, &sleep);
}

/* Takes the last field off the text, if it has @key. */
static const char *cut_field(struct event *event, const char *key, size_t *len)
{
	const char *field = memmem(event->text, event->len, key, strlen(key));

	*len = 0;
	if (!field)
		return NULL;
	*len = event->text + event->len - field - strlen(key);
	event->len = field - event->text;
	return field + strlen(key);
}

static void add_names(struct machine *machine, struct event *event)
{
	const char *text;
	size_t len;

	event->cgroup = cut_field(event, " cgroup=", &event->cgroup_len);
	text = cut_field(event, " disk=", &len);
	event->disk = paths_disk(&machine->paths, text, len);
	text = cut_field(event, " on=", &len);
	event->on = paths_object(&machine->paths, text, len);
}

static void add_site(struct machine *machine, struct event *event)
{
	const char *kind = skip_blanks(skip_word(event->text));
	const char *site = skip_blanks(skip_word(kind));
	size_t len = sub_sat(event->len, site - event->text);

	event->len = *event->text == '-' ? 0 : skip_word(event->text) - event->text;
	event->site = paths_site(&machine->paths, kind, skip_word(kind) - kind, site, len);
}

/* A sample has its system call plus one, and 1 if it is in the program. */
static void add_spot(struct machine *machine, struct event *event)
{
	struct spot spot = { NULL, (s64)(event->number - 1), AUDIT_ARCH_X86_64, event->other };

	event->spot = paths_spot(&machine->paths, spot, event->text, event->len);
}

static int add_line(struct machine *machine, const char *text)
{
	struct event event = {};
	u64 cpu, pid, context, task;
	u64 *const numbers[] = {
		&event.time_ns, &cpu, &pid, &context, &task, &event.number, &event.other
	};
	size_t type = 0;

	while (!after_prefix(text, type_names[type]))
		if (++type == ARRAY_SIZE(type_names))
			return -1;
	text = skip_word(text);
	for (size_t i = 0; text && i < ARRAY_SIZE(numbers); i++)
		text = scan_u64(skip_blanks(text), numbers[i]);
	if (!text)
		return -1;
	event.type = type;
	event.cpu = cpu;
	event.pid = (int)pid;
	event.in_hardirq = context & 1;
	event.in_softirq = context & 2;
	event.task = (int)task;
	event.text = skip_blanks(text);
	event.len = strlen(event.text);
	if (type == EVENT_LATENCY || type == EVENT_SHARE)
		add_names(machine, &event);
	if (type == EVENT_LATENCY)
		add_site(machine, &event);
	if (type == EVENT_RUN)
		add_spot(machine, &event);

	if (type == OLD)
		add_old(machine, &event);
	else if (type == FOLLOW)
		machine_follow(machine, event.task, event.time_ns);
	else if (type == ONLY)
		machine_follow_only_listed(machine, event.time_ns);
	else if (type == GAP)
		machine_gap(machine, event.time_ns);
	else if (type == UNTIL)
		machine->end_ns = event.time_ns;
	else if (type == END)
		machine->now_ns = max_u64(machine->now_ns, event.time_ns);
	else
		machine_apply(machine, &event);
	return 0;
}

int why_read_events(struct machine *machine, struct lines *lines)
{
	int ret;

	machine->account.sets_idle_apart = machine->following != FOLLOW_COMMAND;
	machine_init(machine, REPLAYED_CPUS, 0);
	while ((ret = lines_next(lines)) > 0)
		if (add_line(machine, lines->text))
			return fail("bad event: %s", lines->text);
	machine_finish(machine);
	return ret;
}
