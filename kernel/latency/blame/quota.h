/* SPDX-License-Identifier: GPL-2.0 */
/* How much of a runnable task's stay was spent without CPU quota. Its runqueue is locked. */
#ifndef _LATENCY_BLAME_QUOTA_H
#define _LATENCY_BLAME_QUOTA_H

#include "../core/kind.h"
#include "sched_state.h"

/**
 * struct tstat_throttled - the part of a stay in which a task had no quota
 * @ns: its length. If that is 0, the rest is not set.
 * @end: when it last got some again
 * @cgroup: the one that had none. It is the task's or above, so RCU keeps it.
 */
struct tstat_throttled {
	u64 ns;
	u64 end;
	struct cgroup *cgroup;
};

extern struct tstat_probes tstat_quota_probes;

#if defined(CONFIG_CFS_BANDWIDTH) && defined(CONFIG_CODETAG_TIME_STATS_SCHED)
extern u64 tstat_last_unthrottle;

/* False for nearly every stay. */
static __always_inline bool tstat_quota_may_matter(const struct tstat_sched_state *state, u64 ready)
{
	return READ_ONCE(tstat_last_unthrottle) > ready || state->throttled_ns;
}
#else
static inline bool tstat_quota_may_matter(const struct tstat_sched_state *state, u64 ready)
{
	return false;
}
#endif

/* Only if it may matter. Both return since when the task has waited for its CPU alone. */
u64 tstat_quota_account(struct tstat_throttled *throttled, struct task_struct *task,
			struct tstat_sched_state *state, u64 ready, u64 now);
u64 tstat_quota_leave_cpu(struct task_struct *task, struct tstat_sched_state *state, u64 ready,
			  u64 now);

#endif /* _LATENCY_BLAME_QUOTA_H */
