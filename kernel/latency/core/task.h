/* SPDX-License-Identifier: GPL-2.0 */
/* A task's open events, and the one way to reach them. */
#ifndef _LATENCY_CORE_TASK_H
#define _LATENCY_CORE_TASK_H

#include <linux/codetag_time_stats.h>

#include "../host/build.h"
#include "../host/task.h"
#include "counters.h"

#define TSTAT_WAIT_SLOTS	(IS_ENABLED(CONFIG_CODETAG_TIME_STATS_WAITS) ? 4 : 0)

/**
 * struct code_tag_wait - a wait in progress
 * @start: its stamp
 * @where: its tag, or where there are none its caller; 0 if the slot is free
 * @entry: identifies an open-coded wait, else NULL. It may dangle, since some
 *	   waits never reach finish_wait().
 * @nvcsw: the task's voluntary switches at @start, to tell whether it slept
 * @idle: without a tag, whether it is an iwait
 * @simple: @entry is a struct swait_queue, and not a struct wait_queue_entry
 */
struct code_tag_wait {
	u64 start;
	unsigned long where;
	void *entry;
	u32 nvcsw;
	bool idle;
	bool simple;
};

/**
 * struct tstat_wait_call - a wait function whose return no hook tells of
 * @wait: as for any wait; its entry is what the function waits for
 * @ran: the stamp at which the task last got a CPU inside it, or 0
 * @deadline: jiffies, if it has a timeout
 * @way: which function it is
 * @state: the task state that it waits in
 * @bit: for a bit wait
 * @timed: it has a timeout
 */
struct tstat_wait_call {
	struct code_tag_wait wait;
	u64 ran;
	unsigned long deadline;
	const struct tstat_wait_way *way;
	unsigned int state;
	int bit;
	bool timed;
};

/**
 * struct tstat_contention - a wait for a lock
 * @start: its stamp, or 0
 * @lock: for what; NULL once it is over
 * @caller: where
 * @type: an enum tstat_lock_type
 */
struct tstat_contention {
	u64 start;
	void *lock;
	unsigned long caller;
	unsigned int type;
};

/**
 * struct tstat_task - a task's open events
 * @left: stamp of the switch that took it off its CPU, or 0 while it has one
 * @woken: stamp of the wake-up that it has not yet run for, or 0
 * @throttled_ns: what it has spent throttled in this stay, on CPUs that it has left
 * @queued: when it came to its present CPU, if it has left one in this stay
 * @left_in: the task state in which it left; TASK_RUNNING if it stayed runnable
 * @left_for: the enum tstat_off_cpu_type that follows from that
 * @reclaim_class: of the reclaim below
 * @reclaim_depth: how many have begun and not ended
 * @quota_level: how far above the task's own group lies the one behind @throttled_ns
 * @history: its recent stays, while blame is wanted
 * @contention: for a lock that it may sleep on
 * @reclaim_start: stamp of the outermost reclaim that it is in, or 0
 * @waits: in the task and not on its stack, where an abandoned one would rot
 * @call: see there
 */
struct tstat_task {
	u64 left;
	u64 woken;
	u64 throttled_ns;
	u64 queued;
	u32 left_in;
	u8 left_for;
	u8 reclaim_class;
	u8 reclaim_depth;
	u8 quota_level;
	struct tstat_history __rcu *history;
	struct tstat_contention contention;
	u64 reclaim_start;
	struct code_tag_wait waits[TSTAT_WAIT_SLOTS];
	struct tstat_wait_call call[!TSTAT_PATCHED_KERNEL];
};

/* With preemption off. NULL if the task has no state yet, which never happens built in. */
static __always_inline struct tstat_task *tstat_task_find(struct task_struct *task)
{
	BUILD_BUG_ON(sizeof(struct tstat_task) > TSTAT_STORAGE_ROOM);
	return tstat_storage_find(task);
}

/* The same, but makes the state. If there is no room, that is counted. */
static __always_inline struct tstat_task *tstat_task_get(struct task_struct *task)
{
	struct tstat_task *state = tstat_task_find(task);

	if (likely(state))
		return state;
	state = tstat_storage_make(task);
	if (!state)
		__tstat_count(TSTAT_LOST_TASKS);
	return state;
}

#endif /* _LATENCY_CORE_TASK_H */
