/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _LATENCY_CORE_CLOCK_H
#define _LATENCY_CORE_CLOCK_H

#include <linux/jump_label.h>
#include <linux/ktime.h>
#include <linux/minmax.h>
#include <linux/preempt.h>

#include "../host/clock.h"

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
		/* It changes only to begin an era, and then either value will do. */
		return tstat_sched_clock() + data_race(tstat_sched_offset);
	return ktime_get_mono_fast_ns() + tstat_mono_offset;
}

/* A stamp: nanoseconds from an arbitrary origin, the same on all CPUs, never 0. */
static __always_inline u64 tstat_now(void)
{
	u64 now;

	if (TSTAT_CLOCK_GUARDS_ITSELF)
		return __tstat_now();
	preempt_disable_notrace();
	now = __tstat_now();
	preempt_enable_notrace();
	return now;
}

/* How much of the time from @start to @end lies between @from and @to. */
static __always_inline u64 tstat_overlap(u64 start, u64 end, u64 from, u64 to)
{
	start = max(start, from);
	end = min(end, to);
	return end > start ? end - start : 0;
}

/* By how much stamps leap when the clock is found to have jumped; see clock.c. */
#define TSTAT_ERA	BIT_ULL(54)

static __always_inline bool tstat_spans_eras(u64 ns)
{
	return unlikely(ns >= TSTAT_ERA / 2);
}

int tstat_clock_init(void);
void tstat_clock_exit(void);
bool tstat_clock_vouches(u64 start);
u64 tstat_stamp_to_monotonic(u64 stamp);
u64 tstat_clock_step(void);
void tstat_clock_hold_monotonic(void);
void tstat_clock_release_monotonic(void);

#endif /* _LATENCY_CORE_CLOCK_H */
