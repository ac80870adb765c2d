// SPDX-License-Identifier: GPL-2.0
/*
 * The source of sleep and isleep: from the switch that takes a blocked task off
 * its CPU to its wake-up. Both hooks run under the task's runqueue lock. The
 * stack is taken at the end, so that a sleeper holds no pointer to a row.
 */
#include <linux/codetag_time_stats/sched.h>

#include "record.h"

DEFINE_STATIC_KEY_FALSE(code_tag_sleep_key);

void code_tag_sleep_begin(struct task_struct *task, unsigned int state, u64 rq_clock)
{
	enum code_tag_kind kind = tstat_sleep_kind(state);

	if (state & TASK_DEAD || !tstat_kind_is_on(kind))
		return;

	task->time_stats.blocked_kind = kind;
	WRITE_ONCE(task->time_stats.blocked,
		   likely(rq_clock) ? tstat_now_by_runqueue(rq_clock) : __tstat_now());
	if (!tstat_task_is_waiting(task))
		__tstat_count(TSTAT_SLEEPS_UNTAGGED);
}

void code_tag_sleep_end(struct task_struct *task, u64 rq_clock)
{
	struct code_tag_task *open = &task->time_stats;

	/* A task that was woken before it left its CPU has no stamp. */
	if (!tstat_stamp_is_current(open->blocked_kind, open->blocked))
		return;
	tstat_record_sleep(task, tstat_now_by_runqueue(rq_clock) - open->blocked);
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
	{ .key = &code_tag_sleep_key, .kinds = BIT(CODE_TAG_SLEEP) | BIT(CODE_TAG_ISLEEP) },
	{ }
};
