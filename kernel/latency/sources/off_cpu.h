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
#ifndef _LATENCY_SOURCES_OFF_CPU_H
#define _LATENCY_SOURCES_OFF_CPU_H

#include "../blame/account.h"
#include "../blame/quota.h"
#include "../core/cgroup.h"
#include "../host/build.h"
#include "../record/record.h"

/**
 * struct tstat_off_cpu - what a kind's got_cpu() is told, under the runqueue's lock
 * @task: whose it is
 * @state: and that one's state
 * @caller: as in struct tstat_event
 * @stack: likewise. With one, the runqueue is no longer locked.
 * @left: when it blocked, or 0 if that is not known or it did not
 * @ready: when it was woken, or left its CPU still runnable
 * @now: when it got one again
 * @history: the task's, or NULL
 * @blocked: the history's entry for the time before @ready, or NULL
 * @runnable: likewise for the time after
 * @runner: the actor that is to blame for that
 * @throttled: how much of the time since @ready it had no quota for
 * @held: only for isleep: why it was held up, or NULL
 * @one_runner: its wait for this CPU goes whole to @runner
 * @unaccounted: its sleep is yet to be given to tstat_account_for_sleep()
 */
struct tstat_off_cpu {
	struct task_struct *task;
	struct tstat_sched_state *state;
	unsigned long caller;
	const struct tstat_stack *stack;
	u64 left;
	u64 ready;
	u64 now;
	struct tstat_history *history;
	struct tstat_past *blocked;
	struct tstat_past *runnable;
	u32 runner;
	struct tstat_throttled throttled;
	const char *held;
	bool one_runner;
	bool unaccounted;
};

#define TSTAT_NEEDS_SCHED	TSTAT_NEEDS(CODETAG_TIME_STATS_SCHED)

static __always_inline enum tstat_off_cpu_type tstat_off_cpu_type(unsigned int state)
{
	if (state == TASK_RUNNING)
		return TSTAT_OFF_CPU_RUNNABLE;
	return state & (TASK_UNINTERRUPTIBLE | TASK_RTLOCK_WAIT) && !(state & TASK_NOLOAD) ?
	       TSTAT_OFF_CPU_SLEEP : TSTAT_OFF_CPU_ISLEEP;
}

struct tstat_event tstat_off_cpu_event(const struct tstat_off_cpu *stay, s64 ns, u64 end);
bool tstat_off_cpu_is_admitted(const struct tstat_off_cpu *stay, const struct tstat_kind *kind);
void tstat_off_cpu_record_slow(const struct tstat_off_cpu *stay, struct tstat_kind *kind,
			       struct code_tag_row *row, s64 ns, u64 end,
			       const struct tstat_blame *culprit);

/* Whether @kind has been on since stamp @start, and any of its rows could take the stay. */
static __always_inline bool tstat_off_cpu_is_for(const struct tstat_off_cpu *stay,
						 const struct tstat_kind *kind, u64 start)
{
	return tstat_stamp_is_current(kind, start) &&
	       (likely(!READ_ONCE(kind->common)) || tstat_off_cpu_is_admitted(stay, kind));
}

/* Lets the history name @past, which may be NULL, as a cause. */
static __always_inline void tstat_mark_past(struct tstat_past *past, struct tstat_kind *kind,
					    struct code_tag_row *row)
{
	if (!past)
		return;
	WRITE_ONCE(past->row, row->id);
	WRITE_ONCE(past->kind, kind->index + 1);
}

/* Records a part of a stay, for which @actor is to blame. Few need a struct tstat_event. */
static __always_inline void tstat_off_cpu_record(const struct tstat_off_cpu *stay,
						 struct tstat_kind *kind, struct code_tag_row *row,
						 s64 ns, u64 end, u32 actor)
{
	const struct tstat_blame *culprit = NULL;

	if (READ_ONCE(row->settings) & TSTAT_SLOT_MASK(TSTAT_SPLIT))
		culprit = tstat_blame_of(actor);
	if (unlikely(!tstat_try_record(row, ns, culprit)))
		tstat_off_cpu_record_slow(stay, kind, row, ns, end, tstat_blame_of(actor));
}

/* The key of a row by scheduling class. */
static __always_inline unsigned long tstat_class_of(const struct task_struct *task)
{
	return likely(task->prio >= MAX_RT_PRIO) ? 2 : task->prio >= 0;
}

void tstat_describe_class(struct tstat_callsite *callsite, const unsigned long *key,
			  unsigned int len, struct seq_buf *scratch);
/* What this kernel lacks for blame and accounts, or NULL. They do without quotas. */
const char *tstat_blame_needs(void);
u64 tstat_blocked_since(struct task_struct *task);
/* For a build that has a probe of sched_switch already, and the storage of both tasks. */
void tstat_off_cpu_switch(struct task_struct *prev, void *leaving, struct task_struct *next,
			  void *arriving, unsigned int task_state, unsigned long caller);

extern struct tstat_probes tstat_off_cpu_probes;
extern struct tstat_probes *const tstat_blame_probes[];

#endif /* _LATENCY_SOURCES_OFF_CPU_H */
