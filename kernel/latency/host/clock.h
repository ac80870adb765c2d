/* SPDX-License-Identifier: GPL-2.0 */
/* The cheapest clock that this build can read, and whether all CPUs agree on it. */
#ifndef _LATENCY_HOST_CLOCK_H
#define _LATENCY_HOST_CLOCK_H

#include <linux/sched/clock.h>

/*
 * Only where the kernel tells whether it is stable, and an offset is one load.
 * Elsewhere sched_clock() is either coarse or the monotonic clock's own counter.
 */
#if !defined(CONFIG_HAVE_UNSTABLE_SCHED_CLOCK) || !defined(CONFIG_64BIT) || \
	(defined(MODULE) && !defined(CONFIG_X86))
#define TSTAT_HAS_SCHED_CLOCK		0
#define tstat_sched_clock_is_stable()	false
#elif defined(MODULE)
#include <asm/tsc.h>

#define TSTAT_HAS_SCHED_CLOCK		1
#define tstat_sched_clock_is_stable()	(!check_tsc_unstable())
#else
#define TSTAT_HAS_SCHED_CLOCK		1
#define tstat_sched_clock_is_stable()	sched_clock_stable()
#endif

/* Needs preemption off, unless it sees to that itself. */
#ifdef MODULE
#define TSTAT_CLOCK_GUARDS_ITSELF	1
#define tstat_sched_clock()		sched_clock()
#else
#define TSTAT_CLOCK_GUARDS_ITSELF	0
#define tstat_sched_clock()		sched_clock_noinstr()
#endif

#endif /* _LATENCY_HOST_CLOCK_H */
