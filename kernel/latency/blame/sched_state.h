/* SPDX-License-Identifier: GPL-2.0 */
/* What the scheduler's probes keep in each task. */
#ifndef _LATENCY_BLAME_SCHED_STATE_H
#define _LATENCY_BLAME_SCHED_STATE_H

#include "../core/task.h"

/**
 * struct tstat_sched_state - a task's present stay off the CPU
 * @left: stamp of the switch that took it off its CPU, or 0 while it has one
 * @woken: stamp of the wake-up that it has not yet run for, or 0
 * @throttled_ns: what it has spent throttled in this stay, on CPUs that it has left
 * @queued: when it came to its present CPU, if it has left one in this stay
 * @actor: for tstat_task_actor()
 * @left_for: the enum tstat_off_cpu_type of its stay
 * @left_killable: it is in a killable sleep
 * @left_throttled: it was stopped by a quota, where that goes task by task
 * @quota_level: how far above the task's own group lies the one behind @throttled_ns
 * @activity: the enum tstat_what of a lock or a reclaim that it is in, or 0
 * @history: its recent stays, while blame is wanted
 * @requests: once it has had any; see open_request.h
 */
struct tstat_sched_state {
	u64 left;
	u64 woken;
	u64 throttled_ns;
	u64 queued;
	u32 actor;
	u8 left_for;
	bool left_killable:1;
	bool left_throttled:1;
	u8 quota_level;
	u8 activity;
	struct tstat_history __rcu *history;
	struct tstat_open_requests *requests;
};

extern struct tstat_per_task tstat_sched_room;

static __always_inline struct tstat_sched_state *tstat_sched_state_find(struct task_struct *task)
{
	return tstat_task_find(task, &tstat_sched_room);
}

static __always_inline struct tstat_sched_state *tstat_sched_state_get(struct task_struct *task)
{
	return tstat_task_get(task, &tstat_sched_room);
}

#endif /* _LATENCY_BLAME_SCHED_STATE_H */
