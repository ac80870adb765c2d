// SPDX-License-Identifier: GPL-2.0
/*
 * Chooses between two of the kernel's clocks. sched_clock() is cheaper and its
 * read does not serialise, but it serves only while it is stable across CPUs.
 * Otherwise stamps come from the fast monotonic clock. Before a change the idle
 * clock's offset is set so that the two agree, and open spans stay right.
 *
 * A clock jumps first, and is declared unstable later. So sched_clock() is held
 * against the monotonic clock before a long event may set a record. If they have
 * parted, a new era begins: the offsets leap, so that every event that was open
 * looks like a record, takes the slow path, and is dropped there.
 */
#include <linux/cleanup.h>
#include <linux/jiffies.h>
#include <linux/latency_pool.h>
#include <linux/minmax.h>
#include <linux/mutex.h>
#include <linux/suspend.h>
#include <linux/workqueue.h>

#include "clock.h"

/* A sched_clock() with a longer step has fallen back to jiffies. */
#define COARSE_STEP	(100 * NSEC_PER_USEC)

DEFINE_STATIC_KEY_FALSE(tstat_sched_clock_key);
u64 tstat_sched_offset __read_mostly;
u64 tstat_mono_offset __read_mostly = 1;

static DEFINE_MUTEX(clock_mutex);
/* Boot holds it too, until the scheduler clock's stability is known. */
static unsigned int monotonic_holds = 1;

/* The monotonic clock less the stamp, and the former, when the two last agreed. */
static u64 agreed_distance, agreed_at;
static u64 era_began;

static void watch_stability(struct work_struct *work);
static DECLARE_DEFERRABLE_WORK(stability_work, watch_stability);
static DEFINE_LATENCY_WORK(alarm_work, watch_stability, 0);

/* For a recent stamp: the two clocks drift apart by what NTP corrects. */
u64 tstat_stamp_to_monotonic(u64 stamp)
{
	if (tstat_on_sched_clock())
		return ktime_get_mono_fast_ns() - (tstat_now() - stamp);
	return stamp - tstat_mono_offset;
}

static u64 least_step(u64 (*clock)(void))
{
	unsigned long deadline = jiffies + 3;
	u64 last = clock(), least = TICK_NSEC;
	unsigned int steps = 0;

	/* More than one step, since being preempted looks like a long one. */
	while (steps < 3 || (steps < 16 && time_before(jiffies, deadline))) {
		u64 now = clock();

		if (now > last) {
			least = min(least, now - last);
			steps++;
		}
		last = now;
	}
	return least;
}

u64 tstat_clock_step(void)
{
	return least_step(tstat_on_sched_clock() ? sched_clock : ktime_get_mono_fast_ns);
}

/* The monotonic clock less sched_clock(), from the tightest of a few tries. */
static u64 clock_distance(void)
{
	u64 tightest = U64_MAX, distance = 0;
	int try;

	for (try = 0; try < 8; try++) {
		u64 before = sched_clock();
		u64 mono = ktime_get_mono_fast_ns();
		u64 width = sched_clock() - before;

		if (width <= tightest) {
			tightest = width;
			distance = mono - before - width / 2;
		}
	}
	return distance;
}

static bool clocks_agree(void)
{
	u64 before = tstat_now(), mono = ktime_get_mono_fast_ns(), after = tstat_now();
	u64 expected = mono - READ_ONCE(agreed_distance);
	/* The monotonic clock may go by ticks, and be slewed by a tenth. */
	s64 slack = 2 * TICK_NSEC + (s64)(mono - READ_ONCE(agreed_at)) / 8;

	return (s64)(before - expected) < slack && (s64)(expected - after) < slack;
}

/* Whether the clock has run true from stamp @start until now. For any context. */
bool tstat_clock_vouches(u64 start)
{
	if (!TSTAT_HAS_SCHED_CLOCK)
		return true;
	if (start < READ_ONCE(era_began))
		return false;
	if (!tstat_on_sched_clock() || clocks_agree())
		return true;

	guard(preempt_notrace)();
	latency_work_ask(&alarm_work);
	return false;
}

static void note_agreement(void)
{
	WRITE_ONCE(agreed_distance, clock_distance() - tstat_sched_offset);
	WRITE_ONCE(agreed_at, ktime_get_mono_fast_ns());
}

static void choose_clock(void)
{
	bool use_sched = !monotonic_holds && tstat_sched_clock_is_stable();

	lockdep_assert_held(&clock_mutex);
	if (tstat_on_sched_clock()) {
		if (!clocks_agree()) {
			WRITE_ONCE(era_began, tstat_now() + TSTAT_ERA / 2);
			WRITE_ONCE(tstat_sched_offset, tstat_sched_offset + TSTAT_ERA);
		}
		note_agreement();
	}

	if (use_sched && !tstat_on_sched_clock() && least_step(sched_clock) < COARSE_STEP) {
		tstat_sched_offset = tstat_mono_offset + clock_distance();
		note_agreement();
		static_branch_enable(&tstat_sched_clock_key);
	} else if (!use_sched && tstat_on_sched_clock()) {
		tstat_mono_offset = tstat_sched_offset - clock_distance();
		static_branch_disable(&tstat_sched_clock_key);
	}

	/* Nothing announces that the clock has turned unstable. */
	if (tstat_on_sched_clock())
		schedule_delayed_work(&stability_work, round_jiffies_relative(HZ));
}

static void watch_stability(struct work_struct *work)
{
	latency_work_start(&alarm_work);
	guard(mutex)(&clock_mutex);
	choose_clock();
}

void tstat_clock_hold_monotonic(void)
{
	guard(mutex)(&clock_mutex);
	monotonic_holds++;
	choose_clock();
}

void tstat_clock_release_monotonic(void)
{
	guard(mutex)(&clock_mutex);
	monotonic_holds--;
	choose_clock();
}

/* sched_clock() runs on through suspend-to-idle, which spans must not include. */
static int clock_pm_notify(struct notifier_block *nb, unsigned long event, void *unused)
{
	static bool held;
	bool suspending = event == PM_SUSPEND_PREPARE || event == PM_HIBERNATION_PREPARE ||
			  event == PM_RESTORE_PREPARE;

	if (suspending && !held)
		tstat_clock_hold_monotonic();
	else if (!suspending && held)
		tstat_clock_release_monotonic();
	held = suspending;
	return NOTIFY_DONE;
}

static struct notifier_block pm_notifier_block = { .notifier_call = clock_pm_notify };

/* Late, when the scheduler clock's stability is known. */
int __init tstat_clock_init(void)
{
	int err = register_pm_notifier(&pm_notifier_block);

	if (!err)
		tstat_clock_release_monotonic();
	return err;
}

void tstat_clock_exit(void)
{
	unregister_pm_notifier(&pm_notifier_block);
	tstat_clock_hold_monotonic();
	synchronize_rcu();
	latency_work_stop(&alarm_work);
	cancel_delayed_work_sync(&stability_work);
}
