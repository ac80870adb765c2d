// SPDX-License-Identifier: GPL-2.0
/* The contenders: the same loop, with each one's way of timing the call. */
#include <linux/codetag_time_stats.h>
#include <linux/console.h>
#include <linux/sched/clock.h>
#include <linux/string.h>
#include <linux/timekeeping.h>

#include "bench.h"

/* Weak, so that the compiler can assume nothing about them, and keeps each. */
void __weak bench_target(void) { }
void __weak bench_target_profiler(void) { }
void __weak bench_target_hist(void) { }
void __weak bench_target_kprobe(void) { }

static __always_inline void repeat(unsigned int calls, void (*body)(void))
{
	while (calls--)
		body();
}

#define DEFINE_LOOP(name, body)				\
	static void loop_##name(unsigned int calls)	\
	{						\
		repeat(calls, body);			\
	}

static __always_inline void between_clock_reads(void)
{
	ktime_get_mono_fast_ns();
	bench_target();
	ktime_get_mono_fast_ns();
}

static __always_inline void after_monotonic(void)
{
	ktime_get_mono_fast_ns();
	bench_target();
}

static __always_inline void after_sched_clock(void)
{
	sched_clock();
	bench_target();
}

static __always_inline void in_span(void)
{
	code_tag_time_stats_start(t);
	bench_target();
	code_tag_time_stats_finish(t, "span");
}

static __always_inline void with_record(void)
{
	bench_target();
	code_tag_time_stats_record(1000, "record");
}

/* fentry needs BTF, which a module may lack. This one only loads a variable. */
static __always_inline void built_in_target(void)
{
	is_console_locked();
}

DEFINE_LOOP(untimed, bench_target)
DEFINE_LOOP(profiler, bench_target_profiler)
DEFINE_LOOP(hist, bench_target_hist)
DEFINE_LOOP(fentry, built_in_target)
DEFINE_LOOP(kprobe, bench_target_kprobe)
DEFINE_LOOP(clocks, between_clock_reads)
DEFINE_LOOP(monotonic, after_monotonic)
DEFINE_LOOP(sched_clock, after_sched_clock)
DEFINE_LOOP(span, in_span)
DEFINE_LOOP(record, with_record)
DEFINE_LOOP(hardirq, bench_hardirq)
DEFINE_LOOP(softirq, bench_softirq)

#ifdef HAVE_BCACHEFS
#include "time_stats.h"

static struct bch2_time_stats stats ____cacheline_aligned;

static __always_inline void in_bcachefs(void)
{
	u64 start = local_clock();

	bench_target();
	bch2_time_stats_update(&stats, start);
}

DEFINE_LOOP(bcachefs, in_bcachefs)
#endif

const struct method bench_methods[] = {
	{ "untimed", loop_untimed },
	{ "clocks", loop_clocks, "two ktime_get_mono_fast_ns() calls" },
	{ "monotonic", loop_monotonic },
	{ "sched_clock", loop_sched_clock },
	{ "span", loop_span, "code_tag_time_stats start and finish" },
	{ "record", loop_record, "code_tag_time_stats_record()" },
#ifdef HAVE_BCACHEFS
	{ "bcachefs", loop_bcachefs, "bcachefs time_stats" },
#endif
	{ "profiler", loop_profiler },
	{ "hist", loop_hist },
	{ "fentry", loop_fentry },
	{ "kprobe", loop_kprobe },
	{ "hardirq", loop_hardirq },
	{ "softirq", loop_softirq },
	{ }
};

const struct method *bench_find_method(const char *name)
{
	for (const struct method *method = bench_methods; method->name; method++) {
		if (sysfs_streq(name, method->name))
			return method;
	}
	return NULL;
}

void bench_methods_init(void)
{
#ifdef HAVE_BCACHEFS
	bch2_time_stats_init(&stats);
#endif
}

void bench_methods_exit(void)
{
#ifdef HAVE_BCACHEFS
	bch2_time_stats_exit(&stats);
#endif
}
