/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KERNEL_LATENCY_CLOCK_H
#define _KERNEL_LATENCY_CLOCK_H

#include <linux/jump_label.h>
#include <linux/preempt.h>
#include <linux/sched/clock.h>
#include <linux/timekeeping.h>

/*
 * Only where sched_clock_stable() tells something, and an offset is one load.
 * Elsewhere sched_clock() is either coarse or the monotonic clock's own counter.
 */
#define TSTAT_HAS_SCHED_CLOCK	\
	(IS_ENABLED(CONFIG_HAVE_UNSTABLE_SCHED_CLOCK) && IS_ENABLED(CONFIG_64BIT))

DECLARE_STATIC_KEY_FALSE(tstat_sched_clock_key);
extern u64 tstat_sched_offset, tstat_mono_offset;

static __always_inline bool tstat_on_sched_clock(void)
{
	return TSTAT_HAS_SCHED_CLOCK && static_branch_likely(&tstat_sched_clock_key);
}

/* tstat_now() for callers that have preemption off, which sched_clock() would redo. */
static __always_inline u64 __tstat_now(void)
{
	if (tstat_on_sched_clock())
		return sched_clock_noinstr() + tstat_sched_offset;
	return ktime_get_mono_fast_ns() + tstat_mono_offset;
}

/* __tstat_now() for a caller that has just updated a runqueue's clock to @rq_clock. */
static __always_inline u64 tstat_now_by_runqueue(u64 rq_clock)
{
#ifdef CONFIG_HAVE_UNSTABLE_SCHED_CLOCK
	if (tstat_on_sched_clock())
		return rq_clock - __sched_clock_offset + tstat_sched_offset;
#endif
	return ktime_get_mono_fast_ns() + tstat_mono_offset;
}

/* A stamp: nanoseconds from an arbitrary origin, the same on all CPUs, never 0. */
static __always_inline u64 tstat_now(void)
{
	u64 now;

	preempt_disable_notrace();
	now = __tstat_now();
	preempt_enable_notrace();
	return now;
}

u64 tstat_stamp_to_monotonic(u64 stamp);
u64 tstat_clock_step(void);
void tstat_clock_hold_monotonic(void);
void tstat_clock_release_monotonic(void);

#endif /* _KERNEL_LATENCY_CLOCK_H */
