// SPDX-License-Identifier: GPL-2.0
/*
 * /proc/latency/pending: what tasks are waiting for now. It is read from the
 * tasks themselves, so it shows a hang that began before anyone looked.
 */
#include <linux/pid.h>
#include <linux/pid_namespace.h>
#include <linux/sched/task.h>
#include <linux/sort.h>

#include "record.h"
#include "stack.h"

/* In the order in which they are shown. */
enum section { AGED, AGELESS, IDLE };

struct line {
	enum section section;
	u64 start;
	size_t offset;	/* of its text, which follows the age */
};

struct pending {
	struct tstat_text lines;
	struct tstat_text texts;
};

/* The caller goes on with the callsite, and a NUL. */
static void begin_line(struct pending *pending, struct task_struct *task,
		       enum code_tag_kind kind, u64 start)
{
	struct line line = {
		.section = kind == CODE_TAG_IWAIT ? IDLE : start ? AGED : AGELESS,
		.start = start,
		.offset = pending->texts.len,
	};
	char comm[TASK_COMM_LEN];

	tstat_put(&pending->lines, &line, sizeof(line));
	tstat_copy_comm(comm, task);
	tstat_printf(&pending->texts, "%d ", task->pid);
	tstat_put_escaped(&pending->texts, comm);
	tstat_printf(&pending->texts, " %s ", tstat_kind_names[kind]);
}

static void add_sleep(struct pending *pending, struct task_struct *task)
{
	unsigned long switches = READ_ONCE(task->nvcsw);
	struct tstat_stack stack;
	u64 start;

	if (tstat_sleep_kind(READ_ONCE(task->__state)) != CODE_TAG_SLEEP)
		return;
	start = tstat_sleep_start(task);
	tstat_stack_of_task(&stack, task);
	/* A task that ran meanwhile is not stuck, and what was read may be garbage. */
	if (task_is_running(task) || READ_ONCE(task->nvcsw) != switches)
		return;

	begin_line(pending, task, CODE_TAG_SLEEP, start);
	tstat_put_stack(&pending->texts, stack.frames, stack.len);
	tstat_put(&pending->texts, "", 1);
}

static void add_task(struct pending *pending, struct task_struct *task)
{
	struct code_tag_site *site;
	bool explained = false;
	unsigned int slot;
	u64 start;

	for (slot = 0; slot < CODE_TAG_WAIT_SLOTS; slot++) {
		site = tstat_wait_peek(task, slot, &start);
		if (!site)
			continue;
		begin_line(pending, task, tstat_row_kind(&site->row), start);
		tstat_site_describe(&pending->texts, site);
		tstat_put(&pending->texts, "", 1);
		/* An iwait does not explain an uninterruptible sleep in its condition. */
		explained |= tstat_row_kind(&site->row) == CODE_TAG_WAIT;
	}
	if (!explained)
		add_sleep(pending, task);
}

/* Returns a reference to the first task from pid *@nr on, and steps past it. */
static struct task_struct *next_task_from(int *nr)
{
	struct task_struct *task = NULL;
	struct pid *pid;

	guard(rcu)();
	while (!task && (pid = find_ge_pid(*nr, &init_pid_ns))) {
		*nr = pid_nr(pid) + 1;
		task = get_pid_task(pid, PIDTYPE_PID);
	}
	return task;
}

static int compare_lines(const void *left, const void *right)
{
	const struct line *a = left, *b = right;

	if (a->section != b->section)
		return a->section < b->section ? -1 : 1;
	if (a->start != b->start)
		return a->start < b->start ? -1 : 1;
	return a->offset < b->offset ? -1 : a->offset > b->offset;
}

void tstat_show_pending(struct tstat_text *out)
{
	struct pending pending = { .lines.gfp = out->gfp, .texts.gfp = out->gfp };
	struct task_struct *task;
	struct line *lines;
	size_t i, count;
	int nr = 1;
	u64 now;

	while ((task = next_task_from(&nr))) {
		add_task(&pending, task);
		put_task_struct(task);
		cond_resched();
	}
	now = tstat_now();

	lines = (void *)pending.lines.buf;
	count = pending.lines.len / sizeof(*lines);
	sort(lines, count, sizeof(*lines), compare_lines, NULL);
	out->failed |= pending.lines.failed || pending.texts.failed;

	tstat_puts(out, "# age_ns pid comm kind callsite\n");
	for (i = 0; i < count && !out->failed; i++) {
		if (lines[i].start)
			tstat_printf(out, "%llu", now - min(now, lines[i].start));
		else
			tstat_puts(out, "-");
		tstat_printf(out, " %s\n", pending.texts.buf + lines[i].offset);
	}
	tstat_text_free(&pending.lines);
	tstat_text_free(&pending.texts);
}
