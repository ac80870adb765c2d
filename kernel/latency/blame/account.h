/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Keeps accounts: takes each stretch of a task's time into its timeline and the ledger. A sleep
 * that a task ends is given the account of that task over the same time, which is how blame
 * gets to the end of a path. All needs preemption off.
 */
#ifndef _LATENCY_BLAME_ACCOUNT_H
#define _LATENCY_BLAME_ACCOUNT_H

#include "cpu_account.h"
#include "cpu_log.h"
#include "effort.h"
#include "held.h"
#include "ledger.h"
#include "quota.h"

/* What the waker did matters to a sleep that is held up, and to any on the path of a span. */
static __always_inline bool tstat_wants_wakers_account(struct task_struct *task,
						       const struct tstat_sched_state *state,
						       u64 ns, bool waker_was_held)
{
	if (tstat_is_brief(ns))
		return false;
	if (state->left_for != TSTAT_OFF_CPU_ISLEEP)
		return state->left_for == TSTAT_OFF_CPU_SLEEP;
	return waker_was_held || state->activity || tstat_spans_matter() || tstat_may_be_held(task);
}

/* For the start of a span or a call, in any context. */
static __always_inline void tstat_account_span_begins(void)
{
	this_cpu_inc(tstat_cpu_accounts.spans);
}

void tstat_account_close_span(u64 start);

static __always_inline void tstat_account_span_ends(u64 start)
{
	if (likely(start >= raw_cpu_read(tstat_cpu_accounts.since)))
		raw_cpu_dec(tstat_cpu_accounts.spans);
	else
		tstat_account_close_span(start);
}

/* The current task waits for a lock or reclaims memory, whether it runs or sleeps for that. */
void tstat_activity_begin(enum tstat_what what, u32 blame);
void tstat_activity_end(enum tstat_what what);
/* For probes that go, and so will see no end. May sleep. */
void tstat_activities_forget(void);

/**
 * struct tstat_wait_for_cpu - all or part of one, on one CPU
 * @what: TSTAT_WAKEUP or TSTAT_PREEMPTED
 * @log: that CPU's
 * @open: the run that it is in the middle of, or NULL
 * @start: a stamp
 * @gave_way: the task had this CPU until then, though the log may pass over so short a run
 * @alone: since when the task has waited for nothing but the CPU
 * @end: a stamp
 * @throttled_ns: how much of the time it had no quota for
 */
struct tstat_wait_for_cpu {
	enum tstat_what what;
	struct tstat_cpu_log *log;
	const struct tstat_run *open;
	u64 start;
	bool gave_way;
	u64 alone;
	u64 end;
	u64 throttled_ns;
};

/* The actor of the cgroup under which the ledger has @task, or else TSTAT_NOBODY. */
static __always_inline u32 tstat_victim_of(struct task_struct *task,
					   struct tstat_sched_state *state)
{
	/* What holds up a kernel thread gets there through those that wait for it. */
	if (!tstat_ledger_is_on() || task->flags & PF_KTHREAD)
		return TSTAT_NOBODY;
	return tstat_task_actor(task, 0, &state->actor)->home ?:
	       tstat_find_cgroup_actor(tstat_cgroup_of(task));
}

static __always_inline struct tstat_timeline *tstat_timeline_of(struct tstat_sched_state *state)
{
	struct tstat_history *history = tstat_history_of(state);

	return history ? &history->timeline : NULL;
}

struct tstat_timeline *tstat_prepare_for_spans(struct tstat_sched_state *state);
void tstat_account_activity(struct task_struct *task, struct tstat_sched_state *state, u64 ns);

/* Takes in the time that this CPU's task has had it. Interrupts are off. */
static __always_inline void tstat_account_run(struct task_struct *task,
					      struct tstat_sched_state *state, u64 now)
{
	long spans = raw_cpu_read(tstat_cpu_accounts.spans);
	struct tstat_timeline *timeline = tstat_timeline_of(state);
	u64 since = tstat_running_since(), ns = now - min(now, since);

	raw_cpu_write(tstat_cpu_accounts.spans, 0);
	raw_cpu_write(tstat_cpu_accounts.since, since + ns);
	if (unlikely(spans > 0))
		timeline = tstat_prepare_for_spans(state);
	if (likely(timeline)) {
		if (likely(timeline->end == since))
			tstat_timeline_retire(timeline);
		else
			tstat_timeline_restart(timeline, since);
		timeline->end = since + ns;
		timeline->blocked.ns = ns;
		timeline->blocked.lead = ns;
		if (unlikely(spans > 0))
			timeline->blocked.spans = spans;
	}
	if (unlikely(state->activity) && ns && !tstat_spans_eras(ns))
		tstat_account_activity(task, state, ns);
}

/* For the scheduler's probes, in the order of the stay that follows. */
void tstat_account_waking(struct tstat_timeline *sleeper, struct tstat_sched_state *waker_state,
			  u32 waker, u64 left, u64 now);
void tstat_account_shares(struct tstat_timeline *sleeper, const struct tstat_account *shares,
			  u32 largest, u64 left, u64 now);
void tstat_account_wait_for_cpu(struct task_struct *task, struct tstat_sched_state *state,
				const struct tstat_wait_for_cpu *wait);
void tstat_account_last_wait(struct task_struct *task, struct tstat_sched_state *state,
			     struct tstat_wait_for_cpu *wait, u64 ready,
			     const struct tstat_throttled *throttled);
void tstat_account_sleep(struct task_struct *task, struct tstat_sched_state *state,
			 union tstat_cause own, u64 ns);
void tstat_account_object(struct task_struct *task, struct tstat_sched_state *state, u32 object);

/* In place of tstat_account_last_wait(), for a whole wait of @ns that has one @cause. */
static __always_inline void tstat_account_plain_wait(struct task_struct *task,
						     struct tstat_sched_state *state,
						     struct tstat_timeline *timeline,
						     union tstat_cause cause, u64 ns)
{
	u32 victim = tstat_victim_of(task, state);

	timeline->runnable.of[0] = (struct tstat_portion){ cause, ns };
	timeline->runnable.used = !!ns;
	timeline->runnable.rest = 0;
	if (victim)
		tstat_ledger_add(victim, cause, ns);
}

/* After either of those. @left is 0 if the stay had no sleep. */
static __always_inline void tstat_account_arrival(struct tstat_timeline *timeline, u64 left,
						  u64 ready, u64 now)
{
	if (unlikely(timeline->end != (left ?: ready))) {
		timeline->nr_older = 0;
		timeline->passed_ns = 0;
		tstat_block_empty(&timeline->blocked);
	}
	if (left) {
		if (timeline->passed_ns != ready - left)
			timeline->waker = TSTAT_NOBODY;
		timeline->passed_ns = U64_MAX;
		timeline->blocked.ns += ready - left;
	}
	timeline->runnable.ns = now - ready;
	timeline->end = now;
}

/* The timeline's part of tstat_account_sleep(), for a sleep that leads nowhere. */
static __always_inline void tstat_account_plain_sleep(struct tstat_timeline *timeline,
						      union tstat_cause own, u64 ns)
{
	timeline->passed_ns = 0;
	timeline->blocked.of[0] = (struct tstat_portion){ own, ns };
	timeline->blocked.used = !!ns;
	timeline->blocked.rest = 0;
}

/* Returns false if @event is no stretch of a task's time. */
bool tstat_account_of(const struct tstat_event *event, struct tstat_account *account);

/* Under tstat_mutex, while the probes for blame are attached. */
void tstat_accounts_switch(bool on);

#endif /* _LATENCY_BLAME_ACCOUNT_H */
