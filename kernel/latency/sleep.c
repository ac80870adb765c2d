// SPDX-License-Identifier: GPL-2.0
/*
 * The source of sleep and isleep: from the switch that takes a blocked task off
 * its CPU to its wake-up. Both probes run under the task's runqueue lock. The
 * stack is taken at the end, so that a sleeper holds no pointer to a row.
 */
#include <linux/mm_types.h>
#include <trace/events/sched.h>

#include "record.h"

#define SLEEP_KINDS	(BIT(CODE_TAG_SLEEP) | BIT(CODE_TAG_ISLEEP))

static void sleep_switch(void *unused, bool preempt, struct task_struct *prev,
			 struct task_struct *next, unsigned int prev_state)
{
	enum code_tag_kind kind;

	/* Left over if a signal called the sleep off, or the probes were away. */
	WRITE_ONCE(next->time_stats.blocked, 0);
	/* The idle tasks are always running. */
	if (prev_state == TASK_RUNNING || preempt)
		return;

	kind = tstat_sleep_kind(prev_state);
	if (prev_state & TASK_DEAD || !tstat_kind_is_on(kind))
		return;

	prev->time_stats.blocked_kind = kind;
	WRITE_ONCE(prev->time_stats.blocked, __tstat_now());
	if (!tstat_task_is_waiting(prev))
		__tstat_count(TSTAT_SLEEPS_UNTAGGED);
}

static void sleep_wakeup(void *unused, struct task_struct *task)
{
	struct code_tag_task *open = &task->time_stats;
	u64 now;

	/* A task that was woken before it left its CPU has no stamp. */
	if (!tstat_stamp_is_current(open->blocked_kind, open->blocked))
		return;
	now = __tstat_now();
	tstat_record_sleep(task, now - open->blocked);
	WRITE_ONCE(open->blocked, 0);
}

/* When a task in uninterruptible sleep blocked, or 0 if that is not known. */
u64 tstat_sleep_start(struct task_struct *task)
{
	u64 start = READ_ONCE(task->time_stats.blocked);

	if (!__code_tag_enabled() || !tstat_kind_is_on(CODE_TAG_SLEEP) ||
	    !tstat_stamp_is_current(CODE_TAG_SLEEP, start))
		return 0;
	/* Twice, since a 32-bit CPU may have loaded it in halves. */
	return READ_ONCE(task->time_stats.blocked) == start ? start : 0;
}

struct tstat_probe tstat_sleep_probes[] = {
	TSTAT_PROBE(sched_switch, sleep_switch, SLEEP_KINDS),
	TSTAT_PROBE(sched_wakeup, sleep_wakeup, SLEEP_KINDS),
	{ }
};
