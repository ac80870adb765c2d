// SPDX-License-Identifier: GPL-2.0
/*
 * /proc/latency/pending: what tasks are waiting for now. It is read from the tasks
 * themselves, so it shows a hang that began before anyone looked. It waits for no
 * sleeping lock, so it also shows one that a writer of ours is caught in.
 */
#include <linux/list_sort.h>
#include <linux/pid.h>
#include <linux/pid_namespace.h>
#include <linux/sched/jobctl.h>
#include <linux/sched/signal.h>
#include <linux/sched/task.h>
#include <linux/slab.h>

#include "../core/describe.h"
#include "../core/event.h"
#include "../objects/object.h"
#include "../sources/off_cpu.h"
#include "../sources/owner.h"
#include "../sources/wait.h"
#include "pending_io.h"
#include "pipe_readers.h"
#include "show.h"

/* A busy pipe is full for a moment at a time, which is not worth a search of all files. */
#define SEARCH_AFTER_NS	(50 * NSEC_PER_MSEC)

struct line {
	struct list_head link;
	bool last;	/* an iwait */
	bool frozen;
	u64 start;	/* a stamp */
	struct tstat_obstacle obstacle;
	size_t split;	/* where in @text the obstacle goes */
	char text[];	/* what follows the age */
};

struct pending {
	struct list_head lines;
	bool out_of_memory;
	struct xarray readers;
	/* For the task in hand. */
	struct tstat_blocked blocked;
	struct tstat_obstacle obstacle;
	char object[TSTAT_OBJECT_SIZE];
	union tstat_name disk;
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

static struct line *keep_line(struct pending *pending, u64 start, const struct seq_buf *text)
{
	size_t len = seq_buf_used((struct seq_buf *)text);
	struct line *line = kzalloc(struct_size(line, text, len + 1),
				    GFP_KERNEL_ACCOUNT | __GFP_NOWARN);

	pending->out_of_memory |= !line;
	if (!line)
		return NULL;
	memcpy(line->text, text->buffer, len);
	line->start = start;
	line->split = len;
	list_add_tail(&line->link, &pending->lines);
	return line;
}

static void add_io_line(u64 start, const struct seq_buf *text, void *pending)
{
	keep_line(pending, start, text);
}

static void put_if_known(struct seq_buf *text, const char *key, const char *value)
{
	if (!*value)
		return;
	seq_buf_puts(text, key);
	tstat_put_escaped(text, value);
}

/* @start is a stamp, or 0 if only @estimate is known. */
static void add_line(struct pending *pending, const struct tstat_kind *kind, u64 start,
		     u64 estimate)
{
	struct task_struct *task = pending->blocked.task;
	bool exact = start && tstat_clock_vouches(start);
	struct seq_buf text = tstat_text_in(pending->scratch, sizeof(pending->scratch));
	char comm[TASK_COMM_LEN];
	struct line *line;
	size_t split;

	tstat_copy_comm(comm, task);
	seq_buf_printf(&text, "%d ", task->pid);
	tstat_put_escaped(&text, comm);
	seq_buf_printf(&text, " %s %s%s", kind->name, pending->callsite, exact ? "" : " approx:1");
	split = seq_buf_used(&text);
	put_if_known(&text, " on:", pending->object);
	put_if_known(&text, " disk:", pending->disk.text);
	line = keep_line(pending, exact ? start : estimate, &text);
	if (!line)
		return;
	line->split = split;
	line->last = kind == &tstat_iwait_kind;
	line->frozen = is_frozen(task);
	line->obstacle = pending->obstacle;
	if (line->obstacle.channel && tstat_now() > line->start + SEARCH_AFTER_NS)
		tstat_want_reader(&pending->readers, line->obstacle.channel, task->tgid);
}

static void print_callsite(struct pending *pending, struct tstat_callsite *callsite)
{
	struct seq_buf text = tstat_text_in(pending->callsite, sizeof(pending->callsite));

	if (callsite->kind->held)
		callsite->fields[TSTAT_HELD] = tstat_held_names[pending->blocked.held];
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

static void find_object(struct pending *pending)
{
	const struct tstat_blocked *blocked = &pending->blocked;
	struct task_struct *task = blocked->task;
	const struct tstat_io_hint *hint;

	task_lock(task);
	scoped_guard(preempt) {
		if (!tstat_name_object(pending->object, &(struct tstat_waiter){
			task, &blocked->call, is_frozen(task) ? TSTAT_HELD_STOPPED : blocked->held
		}))
			pending->object[0] = '\0';
		hint = tstat_awaited_io(task);
		if (hint)
			pending->disk = tstat_blame_of(READ_ONCE(hint->disk))->name;
	}
	task_unlock(task);
}

static void forget_sleep(struct pending *pending)
{
	pending->blocked.held = TSTAT_WAITS_FOR_WORK;
	pending->obstacle = (struct tstat_obstacle){ };
	pending->object[0] = '\0';
	pending->disk.text[0] = '\0';
}

/* Returns the kind of the sleep in which the task in hand is held up, or NULL. */
static const struct tstat_kind *look_at_sleep(struct pending *pending)
{
	struct tstat_blocked *blocked = &pending->blocked;
	struct task_struct *task = blocked->task;
	unsigned int state;
	bool deep;

	blocked->switches = READ_ONCE(task->nvcsw);
	forget_sleep(pending);
	/* Pairs with the barrier that the scheduler has in each switch. */
	smp_rmb();
	state = READ_ONCE(task->__state);
	deep = tstat_off_cpu_type(state) == TSTAT_OFF_CPU_SLEEP || is_frozen(task);
	if (!deep && !(state & (TASK_NORMAL | __TASK_STOPPED | __TASK_TRACED)))
		return NULL;

	scoped_guard(preempt) {
		tstat_walk_task(&blocked->stack, &blocked->call, task);
		if (!deep)
			blocked->held = tstat_why_held(task, &blocked->stack, &blocked->call);
	}
	if (!deep && tstat_is_in_timedlock(blocked))
		blocked->held = TSTAT_HELD_MUTEX;
	/* A task that is still on its CPU, or has died, has no frames. */
	if (!blocked->stack.len || (!deep && !blocked->held))
		return NULL;
	tstat_find_user_obstacle(&pending->obstacle, blocked);
	if (deep || blocked->held == TSTAT_HELD_OTHER)
		tstat_find_kernel_lock(&pending->obstacle, blocked);
	find_object(pending);
	if (tstat_is_still_blocked(blocked))
		return deep ? &tstat_sleep_kind : &tstat_isleep_kind;

	/* A task that ran meanwhile is not stuck. */
	forget_sleep(pending);
	return NULL;
}

static void add_sleep(struct pending *pending, const struct tstat_kind *kind)
{
	struct seq_buf scratch = tstat_text_in(pending->scratch, sizeof(pending->scratch));
	struct tstat_stack *stack = &pending->blocked.stack;
	struct task_struct *task = pending->blocked.task;
	struct tstat_callsite callsite = { kind };
	u64 start, estimate = estimate_start(task);

	scoped_guard(preempt)
		start = tstat_blocked_since(task);
	if (!tstat_is_still_blocked(&pending->blocked))
		return;
	tstat_stack_to_key(stack);
	tstat_describe_stack(&callsite, stack->frames, stack->len, &scratch);
	print_callsite(pending, &callsite);
	add_line(pending, kind, start, estimate);
}

/* Returns the kind of the wait in a slot, or NULL. */
static const struct tstat_kind *add_wait(struct pending *pending, unsigned int slot)
{
	struct seq_buf scratch = tstat_text_in(pending->scratch, sizeof(pending->scratch));
	struct task_struct *task = pending->blocked.task;
	struct tstat_callsite callsite;
	u64 start;

	/* This keeps the wait's module from leaving, and us from being throttled. */
	scoped_guard(preempt) {
		start = tstat_wait_peek(task, slot, &callsite, &scratch);
		if (start)
			print_callsite(pending, &callsite);
	}
	if (!start)
		return NULL;
	add_line(pending, callsite.kind, start, estimate_start(task));
	return callsite.kind;
}

static void add_task(struct pending *pending, struct task_struct *task)
{
	const struct tstat_kind *sleep, *wait;
	struct tstat_obstacle obstacle;
	bool explained = false;
	unsigned int slot;

	pending->blocked.task = task;
	sleep = look_at_sleep(pending);
	obstacle = pending->obstacle;
	/* A lock inside a wait's condition is not what that wait is for. */
	if (obstacle.lock)
		pending->obstacle = (struct tstat_obstacle){ };

	for (slot = 0; slot < TSTAT_ALL_WAIT_SLOTS; slot++) {
		wait = add_wait(pending, slot);
		/* Nor does an iwait explain an uninterruptible sleep there. */
		explained |= wait && (wait == &tstat_wait_kind || sleep != &tstat_sleep_kind);
	}
	pending->obstacle = obstacle;
	if (sleep && !explained)
		add_sleep(pending, sleep);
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

static int comes_later(void *unused, const struct list_head *left, const struct list_head *right)
{
	const struct line *a = list_entry(left, struct line, link);
	const struct line *b = list_entry(right, struct line, link);

	return a->last != b->last ? a->last : a->start > b->start;
}

static void offer_reader(struct pending *pending, struct task_struct *task)
{
	tstat_offer_reader(&pending->readers, task);
}

static void visit_tasks(struct pending *pending,
			void (*fn)(struct pending *pending, struct task_struct *task))
{
	struct task_struct *task;
	int nr = 1;

	while ((task = next_task_from(&nr))) {
		fn(pending, task);
		put_task_struct(task);
		cond_resched();
	}
}

static void put_line(struct seq_buf *out, struct pending *pending, const struct line *line,
		     u64 now)
{
	const struct tstat_obstacle *obstacle = &line->obstacle;
	pid_t owner = obstacle->channel ? tstat_reader_of(&pending->readers, obstacle->channel) :
					  obstacle->owner;

	seq_buf_printf(out, "%llu %.*s", now - min(now, line->start), (int)line->split, line->text);
	if (obstacle->lock)
		seq_buf_printf(out, " lock:%s", obstacle->lock);
	if (owner)
		seq_buf_printf(out, " owner:%d", owner);
	seq_buf_printf(out, "%s%s\n", line->frozen ? " frozen:1" : "", line->text + line->split);
}

int tstat_show_pending(struct seq_buf *out)
{
	struct pending *pending = kvzalloc(sizeof(*pending), GFP_KERNEL_ACCOUNT);
	struct line *line, *next;
	int err;
	u64 now;

	if (!pending)
		return -ENOMEM;
	INIT_LIST_HEAD(&pending->lines);
	xa_init(&pending->readers);
	visit_tasks(pending, add_task);
	if (tstat_visit_io_lines(tstat_text_in(pending->scratch, sizeof(pending->scratch)),
				 add_io_line, pending))
		pending->out_of_memory = true;
	now = tstat_now();
	if (!xa_empty(&pending->readers))
		visit_tasks(pending, offer_reader);

	list_sort(NULL, &pending->lines, comes_later);
	seq_buf_puts(out, "# age_ns pid comm kind callsite\n");
	list_for_each_entry_safe(line, next, &pending->lines, link) {
		put_line(out, pending, line, now);
		kfree(line);
	}
	err = pending->out_of_memory ? -ENOMEM : 0;
	tstat_readers_free(&pending->readers);
	kvfree(pending);
	return err;
}
