/* SPDX-License-Identifier: GPL-2.0 */
/* Ways to let a known time pass. */
#ifndef TEST_TIMING_H
#define TEST_TIMING_H

#include <linux/delay.h>
#include <linux/hrtimer.h>
#include <linux/kthread.h>
#include <linux/timekeeping.h>

/* Unlike ndelay(), this needs no calibration, which emulators get wrong. */
static inline void spin_ns(u64 ns)
{
	u64 end = ktime_get_mono_fast_ns() + ns;

	while (ktime_get_mono_fast_ns() < end)
		cpu_relax();
}

/* Sleeps without a tagged wait, so that it adds no row to the table. */
static inline void nap(void)
{
	usleep_range(200, 400);
}

static inline void nap_until(const bool *flag)
{
	/* Pairs with the smp_store_release() of whoever sets the flag. */
	while (!smp_load_acquire(flag))
		nap();
}

static inline void sleep_until_stopped(void)
{
	for (;;) {
		set_current_state(TASK_IDLE);
		if (kthread_should_stop())
			break;
		schedule();
	}
	__set_current_state(TASK_RUNNING);
}

static inline void start_timer(struct hrtimer *timer,
			       enum hrtimer_restart (*callback)(struct hrtimer *timer),
			       u64 delay_ns, enum hrtimer_mode mode)
{
#ifdef HAVE_HRTIMER_SETUP
	hrtimer_setup(timer, callback, CLOCK_MONOTONIC, mode);
#else
	hrtimer_init(timer, CLOCK_MONOTONIC, mode);
	timer->function = callback;
#endif
	hrtimer_start(timer, ns_to_ktime(delay_ns), mode);
}

#endif
