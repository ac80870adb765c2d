// SPDX-License-Identifier: GPL-2.0
/* The source of timer: how long after its hard expiry an hrtimer's callback began. */
#include <linux/kallsyms.h>
#include <linux/latency_compat.h>
#include <trace/events/timer.h>

#include "record.h"

static void *sleeper_callback __ro_after_init;

static void timer_expire(void *unused, struct hrtimer *timer, HRTIMER_BATCH_TIME batch_time)
{
	/* Not the batch's time, which leaves out the callbacks before this one. */
	s64 late = ktime_sub(hrtimer_cb_get_time(timer), hrtimer_get_expires(timer));
	void *callback = hrtimer_callback(timer);
	unsigned long key = (unsigned long)dereference_symbol_descriptor(callback) + 1;
	struct tstat_event event = {
		/* Slack lets a timer fire early, which is on time. */
		.ns = max(late, 0LL),
		.end = tstat_now(),
		.cpu = raw_smp_processor_id(),
		.caller = _RET_IP_,
	};

	/* The sleeper cannot leave before its timer's callback has returned. */
	if (callback == sleeper_callback)
		event.task = container_of(timer, struct hrtimer_sleeper, timer)->task;
	tstat_record_keyed(CODE_TAG_TIMER, key, &event);
}

struct tstat_probe tstat_timer_probes[] = {
	TSTAT_PROBE(hrtimer_expire_entry, timer_expire, BIT(CODE_TAG_TIMER)),
	{ }
};

/* The callback that wakes a sleeper is static, but every sleeper points to it. */
static int __init find_sleeper_callback(void)
{
	struct hrtimer_sleeper sleeper;

	hrtimer_setup_sleeper_on_stack(&sleeper, CLOCK_MONOTONIC, HRTIMER_MODE_REL);
	sleeper_callback = hrtimer_callback(&sleeper.timer);
	destroy_hrtimer_on_stack(&sleeper.timer);
	return 0;
}
early_initcall(find_sleeper_callback);
