// SPDX-License-Identifier: GPL-2.0
/*
 * /proc/latency/pending: what tasks are waiting for now. It is read from the tasks
 * themselves, so it shows a hang that began before anyone looked. It takes no lock,
 * so it also shows one that a writer of ours is caught in.
 */
#include <linux/pid.h>
#include <linux/pid_namespace.h>
#include <linux/sched/jobctl.h>
#include <linux/sched/signal.h>
#include <linux/sched/task.h>
#include <linux/slab.h>
#include <linux/sort.h>

#include "../core/event.h"
#include "../core/stack.h"
#include "../sources/owner.h"
#include "../sources/stay.h"
#include "../sources/wait.h"
#include "pending.h"

struct line {
	bool idle;
	u64 start;	/* a stamp */
	size_t offset;	/* of its text, which follows the age */
};

struct pending {
	struct tstat_text lines;
	struct tstat_text texts;
	/* For the task in hand. */
	struct tstat_stack stack;
	char scratch[TSTAT_SCRATCH_SIZE];
	char callsite[TSTAT_SCRATCH_SIZE];
};

static bool is_frozen(struct task_struct *task)
{
#ifdef CONFIG_CGROUPS
	/* The bit alone is also set in a task that a signal has stopped. */
	if (data_race(!!task->frozen) && READ_ONCE(task->jobctl) & JOBCTL_TRAP_FREEZE)
		return true;
#endif
	return READ_ONCE(task->__state) & TASK_FROZEN;
}

/* The caller may add fields, and then ends the line. */
static void begin_line(struct pending *pending, struct task_struct *task, const char *kind,
		       bool idle, u64 start)
{
	struct line line = { idle, start, pending->texts.len };
	char comm[TASK_COMM_LEN];

	tstat_put(&pending->lines, &line, sizeof(line));
	tstat_copy_comm(comm, task);
	tstat_printf(&pending->texts, "%d ", task->pid);
	tstat_put_escaped(&pending->texts, comm);
	tstat_printf(&pending->texts, " %s %s", kind, pending->callsite);
}

static void end_line(struct pending *pending, struct task_struct *task)
{
	if (is_frozen(task))
		tstat_puts(&pending->texts, " frozen:1");
	tstat_put(&pending->texts, "", 1);
}

static void print_callsite(struct pending *pending, const struct tstat_callsite *callsite)
{
	struct tstat_text text = tstat_text_fixed(pending->callsite, sizeof(pending->callsite));

	tstat_put_callsite(&text, callsite);
}

/* Both of the scheduler's own stamps lie at or before the moment that the task blocked. */
static u64 estimate_start(struct task_struct *task)
{
	u64 ran = READ_ONCE(task->se.exec_start), clock, now;

#ifdef CONFIG_SCHED_INFO
	ran = max_t(u64, ran, READ_ONCE(task->sched_info.last_arrival));
#endif
	guard(preempt)();
	clock = cpu_clock(task_cpu(task));
	now = __tstat_now();
	return now - min(clock - min(clock, ran), now - 1);
}

static void add_sleep(struct pending *pending, struct task_struct *task)
{
	struct tstat_text scratch = tstat_text_fixed(pending->scratch, sizeof(pending->scratch));
	unsigned long switches = READ_ONCE(task->nvcsw);
	struct tstat_stack *stack = &pending->stack;
	struct tstat_callsite callsite = { };
	struct tstat_lock_wait lock;
	u64 start, estimate;

	if (tstat_stay_type(READ_ONCE(task->__state)) != TSTAT_STAY_SLEEP && !is_frozen(task))
		return;
	estimate = estimate_start(task);
	scoped_guard(preempt) {
		start = tstat_blocked_since(task);
		tstat_walk_task(stack, task);
	}
	lock = tstat_find_lock_wait(task, stack);
	/* A task that ran meanwhile is not stuck, and what was read may be garbage. */
	if (task_is_running(task) || READ_ONCE(task->nvcsw) != switches)
		return;

	tstat_stack_to_key(stack);
	tstat_describe_stack(&callsite, stack->frames, stack->len, &scratch);
	print_callsite(pending, &callsite);
	if (start && !tstat_clock_vouches(start))
		start = 0;
	begin_line(pending, task, "sleep", false, start ?: estimate);
	if (!start)
		tstat_puts(&pending->texts, " approx:1");
	if (lock.type)
		tstat_printf(&pending->texts, " lock:%s", lock.type);
	if (lock.owner)
		tstat_printf(&pending->texts, " owner:%d", lock.owner);
	end_line(pending, task);
}

/* Returns the kind of the wait in a slot, or NULL. */
static const struct tstat_kind *add_wait(struct pending *pending, struct task_struct *task,
					 unsigned int slot)
{
	struct tstat_text scratch = tstat_text_fixed(pending->scratch, sizeof(pending->scratch));
	struct tstat_callsite callsite;
	bool exact;
	u64 start;

	/* This keeps the wait's module from leaving, and us from being throttled. */
	scoped_guard(preempt) {
		start = tstat_wait_peek(task, slot, &callsite, &scratch);
		if (start)
			print_callsite(pending, &callsite);
	}
	if (!start)
		return NULL;

	exact = tstat_clock_vouches(start);
	begin_line(pending, task, callsite.kind->name, callsite.kind->flags & TSTAT_IDLE,
		   exact ? start : estimate_start(task));
	if (!exact)
		tstat_puts(&pending->texts, " approx:1");
	end_line(pending, task);
	return callsite.kind;
}

static void add_task(struct pending *pending, struct task_struct *task)
{
	const struct tstat_kind *kind;
	bool explained = false;
	unsigned int slot;

	for (slot = 0; slot < TSTAT_WAITS_TO_PEEK; slot++) {
		kind = add_wait(pending, task, slot);
		/* An iwait does not explain an uninterruptible sleep in its condition. */
		explained |= kind && !(kind->flags & TSTAT_IDLE);
	}
	if (!explained)
		add_sleep(pending, task);
}

/* Returns a reference to the first task from pid *@nr on, and steps past it. */
static struct task_struct *next_task_from(int *nr)
{
	struct task_struct *task = NULL;
	struct pid *pid;

	/* A throttled RCU reader would hold up every grace period. */
	guard(preempt)();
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

	if (a->idle != b->idle)
		return a->idle - b->idle;
	if (a->start != b->start)
		return a->start < b->start ? -1 : 1;
	return a->offset < b->offset ? -1 : a->offset > b->offset;
}

int tstat_show_pending(struct tstat_text *out)
{
	struct pending *pending = kvzalloc(sizeof(*pending), out->gfp);
	struct task_struct *task;
	struct line *lines;
	size_t i, count;
	int nr = 1;
	u64 now;

	if (!pending)
		return -ENOMEM;
	pending->lines.gfp = out->gfp;
	pending->texts.gfp = out->gfp;
	while ((task = next_task_from(&nr))) {
		add_task(pending, task);
		put_task_struct(task);
		cond_resched();
	}
	now = tstat_now();

	lines = (void *)pending->lines.buf;
	count = pending->lines.len / sizeof(*lines);
	sort(lines, count, sizeof(*lines), compare_lines, NULL);
	out->failed |= pending->lines.failed || pending->texts.failed;

	tstat_puts(out, "# age_ns pid comm kind callsite\n");
	for (i = 0; i < count && !out->failed; i++)
		tstat_printf(out, "%llu %s\n", now - min(now, lines[i].start),
			     pending->texts.buf + lines[i].offset);
	tstat_text_free(&pending->lines);
	tstat_text_free(&pending->texts);
	kvfree(pending);
	return 0;
}
