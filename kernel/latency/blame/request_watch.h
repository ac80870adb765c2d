/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Finds out whether a thread is inside a request. A program's start makes no system call: it only
 * sets a word, which is read when the thread leaves its CPU.
 */
#ifndef _LATENCY_BLAME_REQUEST_WATCH_H
#define _LATENCY_BLAME_REQUEST_WATCH_H

#include <linux/time_namespace.h>

#include "open_request.h"

/* By how much the current task's CLOCK_MONOTONIC is ahead of the kernel's. */
static __always_inline s64 tstat_time_namespace_ns(void)
{
#ifdef CONFIG_TIME_NS
	const struct timespec64 *offset = &current->nsproxy->time_ns->offsets.monotonic;

	return offset->tv_sec * NSEC_PER_SEC + offset->tv_nsec;
#else
	return 0;
#endif
}

/* May sleep, and returns false without memory. All that follows needs preemption off. */
bool tstat_open_requests_make(void);

/* These two are for the current task, with interrupts off, before its run is accounted for. */
bool tstat_look_for_request(struct tstat_sched_state *state, u64 now);
void __tstat_request_leave(struct tstat_sched_state *state, bool interruptible, u64 now);

static __always_inline void tstat_request_leave(struct tstat_sched_state *state,
						bool interruptible, u64 now)
{
	if (unlikely(state->requests || READ_ONCE(tstat_nr_program_probes)))
		__tstat_request_leave(state, interruptible, now);
}

void __tstat_request_arrive(struct task_struct *task, struct tstat_sched_state *state);

/* After an interruptible sleep, which may have begun before there was any probe. */
static __always_inline void tstat_request_arrive(struct task_struct *task,
						 struct tstat_sched_state *state)
{
	if (unlikely(READ_ONCE(tstat_nr_program_probes)) && !state->requests)
		__tstat_request_arrive(task, state);
}

bool tstat_request_is_credible(u64 start, u64 end);

#endif /* _LATENCY_BLAME_REQUEST_WATCH_H */
