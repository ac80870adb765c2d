// SPDX-License-Identifier: GPL-2.0
/*
 * The source of wakeup: from sched_waking, which precedes any interrupt to the
 * task's CPU, to the switch that runs the task.
 */
#include <linux/mm_types.h>
#include <linux/sched/deadline.h>
#include <linux/sched/rt.h>
#include <trace/events/sched.h>

#include "record.h"

/* The address of the name is the row's key. */
static unsigned long class_of(struct task_struct *task)
{
	static const char *const names[] = { "class:deadline", "class:rt", "class:fair" };

	return (unsigned long)names[!dl_prio(task->prio) + (task->prio >= MAX_RT_PRIO)];
}

static void wakeup_waking(void *unused, struct task_struct *task)
{
	WRITE_ONCE(task->time_stats.woken, __tstat_now());
}

static void wakeup_switch(void *unused, bool preempt, struct task_struct *prev,
			  struct task_struct *next, unsigned int prev_state)
{
	u64 start = READ_ONCE(next->time_stats.woken);
	struct tstat_event event;

	/*
	 * A task that is woken while it still runs sees no switch for that. If it
	 * blocks next, its waker overwrites the stamp, or has done so already.
	 */
	if (preempt || prev_state == TASK_RUNNING)
		WRITE_ONCE(prev->time_stats.woken, 0);

	if (!tstat_stamp_is_current(CODE_TAG_WAKEUP, start) || is_idle_task(next))
		return;
	WRITE_ONCE(next->time_stats.woken, 0);

	event = (struct tstat_event){
		.end = __tstat_now(),
		.task = next,
		.cpu = raw_smp_processor_id(),
		.caller = _RET_IP_,
		.off_cpu = true,
		.displaces = true,
	};
	event.ns = event.end - start;
	tstat_record_keyed(CODE_TAG_WAKEUP, class_of(next), &event);
}

struct tstat_probe tstat_wakeup_probes[] = {
	TSTAT_PROBE(sched_waking, wakeup_waking, BIT(CODE_TAG_WAKEUP)),
	TSTAT_PROBE(sched_wakeup_new, wakeup_waking, BIT(CODE_TAG_WAKEUP)),
	TSTAT_PROBE(sched_switch, wakeup_switch, BIT(CODE_TAG_WAKEUP)),
	{ }
};
