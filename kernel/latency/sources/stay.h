/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A task's stay off the CPU, for the kinds that tile it:
 *
 *	left		ready			now
 *	 | sleep, isleep | wakeup		 |	if it blocked
 *			 | preempted + throttled |	if it stayed runnable
 *
 * All is worked out when the task gets a CPU again, from one reading of the clock.
 */
#ifndef _LATENCY_SOURCES_STAY_H
#define _LATENCY_SOURCES_STAY_H

#include "../core/history.h"
#include "../core/record.h"

/**
 * struct tstat_stay - what a kind's stay_ended() is told, under the runqueue's lock
 * @state: the task's
 * @left: when it blocked, or 0 if that is not known or it did not
 * @ready: when it was woken, or left its CPU still runnable
 * @now: when it got one again
 * @throttled_ns: how much of the time since @ready it had no quota for
 * @unthrottled: when it last got some again, if it had none
 * @blocked: the history's entry for the time before @ready, or NULL
 * @runnable: and for the time after
 * @event: its task, CPU, stack and quota are set; the rest is each kind's to fill
 */
struct tstat_stay {
	struct tstat_task *state;
	u64 left;
	u64 ready;
	u64 now;
	u64 throttled_ns;
	u64 unthrottled;
	struct tstat_past *blocked;
	struct tstat_past *runnable;
	struct tstat_event event;
};

#define TSTAT_NEEDS_STAYS	TSTAT_NEEDS(CODETAG_TIME_STATS_SCHED)

static __always_inline enum tstat_stay_type tstat_stay_type(unsigned int state)
{
	if (state == TASK_RUNNING)
		return TSTAT_STAY_RUNNABLE;
	return state & (TASK_UNINTERRUPTIBLE | TASK_RTLOCK_WAIT) && !(state & TASK_NOLOAD) ?
	       TSTAT_STAY_SLEEP : TSTAT_STAY_ISLEEP;
}

/* Fills in the event for the part of a stay that @past, which may be NULL, stands for. */
static __always_inline struct tstat_event *tstat_stay_event(struct tstat_stay *stay, s64 ns,
							    u64 end, const struct tstat_past *past)
{
	stay->event.ns = ns;
	stay->event.end = end;
	stay->event.culprit = past ? &past->blame : NULL;
	stay->event.displaces = false;
	return &stay->event;
}

/* Records that event, and lets the history name it as a cause. */
static __always_inline void tstat_stay_record(struct tstat_stay *stay, struct tstat_kind *kind,
					      struct code_tag_row *row, struct tstat_past *past)
{
	if (past) {
		WRITE_ONCE(past->row, row);
		WRITE_ONCE(past->kind, kind);
	}
	if (unlikely(!tstat_try_record(row, stay->event.ns, stay->event.culprit)))
		tstat_record(kind, row, &stay->event);
}

/* The key of a row by scheduling class. */
static __always_inline unsigned long tstat_class_of(const struct task_struct *task)
{
	return (task->prio >= 0) + (task->prio >= MAX_RT_PRIO);
}

void tstat_describe_class(struct tstat_callsite *callsite, const unsigned long *key,
			  unsigned int len, struct tstat_text *scratch);
u64 tstat_blocked_since(struct task_struct *task);

extern struct tstat_probes tstat_stay_probes;
extern struct tstat_probes *const tstat_blame_probes[];

#endif /* _LATENCY_SOURCES_STAY_H */
