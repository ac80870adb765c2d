/* SPDX-License-Identifier: GPL-2.0 */
/*
 * When a user stack is taken: at the moments of a long event that will not come again. Its
 * outlier picks from those when it ends. All needs preemption off.
 */
#ifndef _LATENCY_BLAME_SIGHTING_H
#define _LATENCY_BLAME_SIGHTING_H

#include "../user/store.h"
#include "history.h"
#include "open_request.h"

/* The least threshold of any wait or span while user stacks are on, and else U64_MAX. */
extern u64 tstat_long_wait_ns;
/* The least threshold of any request, whether or not they are. */
extern u64 tstat_long_request_ns;

/* A first test, for a sleep of @ns that is over or about to be. */
static __always_inline bool tstat_may_be_sighted(const struct tstat_sched_state *state, u64 ns)
{
	return unlikely(ns > READ_ONCE(tstat_long_wait_ns)) || tstat_sleeps_in_request(state);
}

/* The current task ends the sleep of @sleeper, and passes the blame on to no other. */
void tstat_sight_waker(struct task_struct *sleeper, struct tstat_sched_state *state, u64 left,
		       u64 now);
/* @task has its CPU again after the sleep @past, whose row has the id @row. */
void tstat_sight_sleeper(struct task_struct *task, struct tstat_sched_state *state,
			 const struct tstat_past *past, u32 row);
/* Right after tstat_take_sample(). */
void tstat_sight_runner(void);
/* Takes one of @task for the time from @from to @to; returns its id, or 0. */
u64 tstat_sight(struct task_struct *task, enum tstat_taken taken, pid_t victim, u64 from, u64 to,
		u64 worth);

#endif /* _LATENCY_BLAME_SIGHTING_H */
