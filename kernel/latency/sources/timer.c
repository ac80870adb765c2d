// SPDX-License-Identifier: GPL-2.0
/*
 * timer: how long after it was due an hrtimer's callback began. A timer is due at its
 * hard expiry, but not before it was armed, nor before its clock stepped past that.
 */
#include <linux/hash.h>
#include <linux/kallsyms.h>
#include <trace/events/timer.h>

#include "../core/describe.h"
#include "../host/build.h"
#include "../host/compat.h"
#include "../record/record.h"
#include "kinds.h"

#define SET_BITS	6
#define NR_WAYS		4

/* A timer that was armed in the past. It fires at once, so few are kept. */
struct overdue {
	atomic64_t armed;
	const struct hrtimer *timer;
	ktime_t expires;
};

static struct overdue overdue[1 << SET_BITS][NR_WAYS];
/* The offsets of the clocks that can step, and the stamp at which they last had. */
static atomic64_t seen_offsets, stepped;
static void *sleeper_callback __read_mostly;

static void timer_start(void *unused, struct hrtimer *timer, TSTAT_TIMER_START_ARGS)
{
	struct overdue *set = overdue[hash_ptr(timer, SET_BITS)], *oldest, *way;
	ktime_t expires = hrtimer_get_expires(timer);
	s64 armed;

	if (mode & HRTIMER_MODE_REL || expires > hrtimer_cb_get_time(timer))
		return;
	do {
		for (oldest = way = set; way < set + NR_WAYS; way++) {
			if (READ_ONCE(way->timer) == timer) {
				oldest = way;
				break;
			}
			if (atomic64_read(&way->armed) < atomic64_read(&oldest->armed))
				oldest = way;
		}
		armed = atomic64_read(&oldest->armed);
	} while (!atomic64_try_cmpxchg(&oldest->armed, &armed, __tstat_now()));

	/* The lock of the timer's base orders these before due_since(). */
	WRITE_ONCE(oldest->timer, timer);
	WRITE_ONCE(oldest->expires, expires);
}

/* Every timer looks, so a step is noticed with the first that it makes fire, or before. */
static void watch_steps(u64 now)
{
	/* Neither alone, since a leap second moves only the one. */
	s64 offsets = ktime_mono_to_any(0, TK_OFFS_REAL) + 3 * ktime_mono_to_any(0, TK_OFFS_TAI);

	/* Pairs with the release below. */
	if (atomic64_read_acquire(&seen_offsets) == offsets)
		return;
	atomic64_set(&stepped, now);
	atomic64_set_release(&seen_offsets, offsets);
}

/* A stamp before which the timer could not have fired. */
static u64 due_since(const struct hrtimer *timer)
{
	struct overdue *set = overdue[hash_ptr(timer, SET_BITS)], *way;
	u64 since = READ_ONCE(tstat_timer_kind.since);

	if (timer->base->clockid != CLOCK_MONOTONIC)
		since = max_t(u64, since, atomic64_read(&stepped));
	for (way = set; way < set + NR_WAYS; way++)
		if (READ_ONCE(way->timer) == timer &&
		    READ_ONCE(way->expires) == hrtimer_get_expires(timer))
			since = max_t(u64, since, atomic64_read(&way->armed));
	return since;
}

static void timer_expire(void *unused, struct hrtimer *timer, TSTAT_TIMER_EXPIRE_ARGS)
{
	/* Not the batch's time, which leaves out the callbacks before this one. */
	s64 late = ktime_sub(hrtimer_cb_get_time(timer), hrtimer_get_expires(timer));
	void *callback = hrtimer_callback(timer);
	struct tstat_event event = {
		.end = __tstat_now(),
		.cpu = raw_smp_processor_id(),
		.caller = _RET_IP_,
		.given = true,
	};

	watch_steps(event.end);
	/* Slack lets a timer fire early, which is on time. */
	event.ns = min_t(u64, max(late, 0LL), event.end - min(event.end, due_since(timer)));
	/* The sleeper cannot leave before its timer's callback has returned. */
	if (callback == sleeper_callback)
		event.task = container_of(timer, struct hrtimer_sleeper, timer)->task;
	tstat_record_word(&tstat_timer_kind,
			  (unsigned long)dereference_symbol_descriptor(callback) + 1, &event);
}

/* The callback that wakes a sleeper is static, but every sleeper points to it. */
static int find_sleeper_callback(const char **failed)
{
	struct hrtimer_sleeper sleeper;

	hrtimer_setup_sleeper_on_stack(&sleeper, CLOCK_MONOTONIC, HRTIMER_MODE_REL);
	sleeper_callback = hrtimer_callback(&sleeper.timer);
	destroy_hrtimer_on_stack(&sleeper.timer);
	return 0;
}

static const struct tstat_tracepoint tracepoints[] = {
	TSTAT_TRACEPOINT(hrtimer_start, timer_start),
	TSTAT_TRACEPOINT(hrtimer_expire_entry, timer_expire),
	{ }
};

static struct tstat_probes probes = {
	.attach = find_sleeper_callback,
	.tracepoints = tracepoints,
};

struct tstat_kind tstat_timer_kind = {
	.name = "timer",
	.needs = TSTAT_NEEDS(CODETAG_TIME_STATS_TIMERS),
	.probes = { &probes },
	.describe = tstat_describe_function,
};
