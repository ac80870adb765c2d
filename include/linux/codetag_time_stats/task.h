/* SPDX-License-Identifier: GPL-2.0 */
/* What latency statistics keep in task_struct, and the hooks that set it up. */
#ifndef _LINUX_CODETAG_TIME_STATS_TASK_H
#define _LINUX_CODETAG_TIME_STATS_TASK_H

#include <linux/types.h>

struct task_struct;

/**
 * struct code_tag_task - room for a task's open events
 * @private: a struct tstat_task. It is opaque here, so that a source can change
 *	     its fields without a rebuild of all that includes <linux/sched.h>.
 */
struct code_tag_task {
	u64 private[IS_ENABLED(CONFIG_CODETAG_TIME_STATS_WAITS) ? 29 : 13];
};

#ifdef CONFIG_CODETAG_TIME_STATS
void code_tag_time_stats_init(void);
void code_tag_time_stats_fork(struct task_struct *child);
void code_tag_time_stats_free(struct task_struct *task);
#else
static inline void code_tag_time_stats_init(void) { }
static inline void code_tag_time_stats_fork(struct task_struct *child) { }
static inline void code_tag_time_stats_free(struct task_struct *task) { }
#endif

#endif /* _LINUX_CODETAG_TIME_STATS_TASK_H */
