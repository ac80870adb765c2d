/* SPDX-License-Identifier: GPL-2.0 */
/* What latency statistics keep in task_struct, and the hooks that set it up. */
#ifndef _LINUX_CODETAG_TIME_STATS_TASK_H
#define _LINUX_CODETAG_TIME_STATS_TASK_H

#include <linux/types.h>

struct task_struct;

#define CODE_TAG_WAIT_SLOTS	4

/**
 * struct code_tag_wait - a wait in progress
 * @start: its stamp
 * @site: its callsite, or NULL if the slot is free
 * @entry: identifies an open-coded wait, else NULL. It may dangle, since some
 *	   waits never reach finish_wait().
 * @nvcsw: the task's voluntary switches at @start, to tell whether it slept
 */
struct code_tag_wait {
	u64 start;
	struct code_tag_site *site;
	struct wait_queue_entry *entry;
	unsigned long nvcsw;
};

/**
 * struct code_tag_task - a task's open events
 * @waits: in the task and not on its stack, where an abandoned one would rot
 * @blocked: stamp of the switch that took it off the CPU asleep, or 0
 * @woken: stamp of the wake-up that it has not yet run for, or 0
 * @blocked_kind: the kind of the sleep that began at @blocked
 * @recent_chains: where the rows of its latest stacks were found; only hints
 */
struct code_tag_task {
#ifdef CONFIG_CODETAG_TIME_STATS_WAITS
	struct code_tag_wait waits[CODE_TAG_WAIT_SLOTS];
#endif
#ifdef CONFIG_CODETAG_TIME_STATS_SCHED
	u64 blocked;
	u64 woken;
	u16 blocked_kind;
	u16 recent_chains[3];
#endif
};

#ifdef CONFIG_CODETAG_TIME_STATS
void code_tag_time_stats_init(void);
void code_tag_time_stats_fork(struct task_struct *child);
#else
static inline void code_tag_time_stats_init(void) { }
static inline void code_tag_time_stats_fork(struct task_struct *child) { }
#endif

#endif /* _LINUX_CODETAG_TIME_STATS_TASK_H */
