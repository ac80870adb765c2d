/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The scheduler's hooks for the kinds sleep and isleep. They are not probes on its
 * tracepoints, which cost a call on every switch and do not pass the runqueue's clock.
 */
#ifndef _LINUX_CODETAG_TIME_STATS_SCHED_H
#define _LINUX_CODETAG_TIME_STATS_SCHED_H

#include <linux/jump_label.h>
#include <linux/sched.h>

/* Both need the task's runqueue locked. To begin, @rq_clock is 0 if it is not up to date. */
void code_tag_sleep_begin(struct task_struct *task, unsigned int state, u64 rq_clock);
void code_tag_sleep_end(struct task_struct *task, u64 rq_clock);

#ifdef CONFIG_CODETAG_TIME_STATS_SCHED
DECLARE_STATIC_KEY_FALSE(code_tag_sleep_key);

static __always_inline bool code_tag_sleeps_on(void)
{
	return static_branch_unlikely(&code_tag_sleep_key);
}

/* For a task that gets a CPU. It has a stamp if its wake-up came first, or went unseen. */
static __always_inline void code_tag_sleep_forget(struct task_struct *task)
{
	WRITE_ONCE(task->time_stats.blocked, 0);
}
#else
static __always_inline bool code_tag_sleeps_on(void) { return false; }
static inline void code_tag_sleep_forget(struct task_struct *task) { }
#endif

#endif /* _LINUX_CODETAG_TIME_STATS_SCHED_H */
