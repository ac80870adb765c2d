/* SPDX-License-Identifier: GPL-2.0 */
/* How much of a runnable task's stay was spent without CPU quota. Its runqueue is locked. */
#ifndef _LATENCY_BLAME_QUOTA_H
#define _LATENCY_BLAME_QUOTA_H

#include "../sources/off_cpu.h"

extern struct tstat_probes tstat_quota_probes;

#if defined(CONFIG_CFS_BANDWIDTH) && defined(CONFIG_CODETAG_TIME_STATS_SCHED)
extern u64 tstat_last_unthrottle;

/* False for nearly every stay. */
static __always_inline bool tstat_quota_may_matter(const struct tstat_task *state, u64 ready)
{
	return READ_ONCE(tstat_last_unthrottle) > ready || state->throttled_ns;
}

/* Both return since when the task has waited for its CPU alone. */
u64 tstat_quota_account(struct tstat_off_cpu *stay);
u64 tstat_quota_leave_cpu(struct task_struct *task, struct tstat_task *state, u64 ready, u64 now);
#else
static inline bool tstat_quota_may_matter(const struct tstat_task *state, u64 ready)
{
	return false;
}

static inline u64 tstat_quota_account(struct tstat_off_cpu *stay) { return 0; }

static inline u64 tstat_quota_leave_cpu(struct task_struct *task, struct tstat_task *state,
					u64 ready, u64 now)
{
	return max(ready, state->queued);
}
#endif

#endif /* _LATENCY_BLAME_QUOTA_H */
