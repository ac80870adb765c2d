/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Keeps accounts: takes each stretch of a task's time into its timeline and the ledger. A sleep
 * that a task ends is given the account of that task over the same time, which is how blame
 * gets to the end of a path. All needs preemption off.
 */
#ifndef _LATENCY_BLAME_ACCOUNT_H
#define _LATENCY_BLAME_ACCOUNT_H

#include <linux/percpu.h>

#include "cpu_log.h"
#include "quota.h"

/**
 * struct tstat_cpu_account - the time of a CPU's task that is not in its timeline yet
 * @since: a stamp
 * @spans: how many more have begun than ended since then
 */
struct tstat_cpu_account {
	u64 since;
	long spans;
};

DECLARE_PER_CPU(struct tstat_cpu_account, tstat_cpu_accounts);
/* The stamp since which accounts are kept, or 0. */
extern u64 tstat_accounts_since;

static __always_inline bool tstat_accounts_are_kept(void)
{
	return READ_ONCE(tstat_accounts_since);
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
 * @alone: since when the task has waited for nothing but the CPU
 * @end: a stamp
 * @throttled_ns: how much of the time it had no quota for
 */
struct tstat_wait_for_cpu {
	enum tstat_what what;
	struct tstat_cpu_log *log;
	const struct tstat_run *open;
	u64 start;
	u64 alone;
	u64 end;
	u64 throttled_ns;
};

/* For the scheduler's probes, in the order of a stay. */
void tstat_account_run(struct task_struct *task, struct tstat_sched_state *state, u64 now);
void tstat_account_waking(struct tstat_timeline *sleeper, struct tstat_sched_state *waker_state,
			  u32 waker, u64 left, u64 now);
void tstat_account_wait_for_cpu(struct task_struct *task, struct tstat_sched_state *state,
				const struct tstat_wait_for_cpu *wait);
void tstat_account_arrival(struct task_struct *task, struct tstat_sched_state *state, u64 left,
			   u64 ready, u64 now, const struct tstat_throttled *throttled);
void tstat_account_sleep(struct task_struct *task, struct tstat_sched_state *state,
			 union tstat_cause own, u64 ns);

/* Returns false if @event is no stretch of a task's time. */
bool tstat_account_of(const struct tstat_event *event, struct tstat_account *account);

/* Under tstat_mutex, while the probes for blame are attached. */
void tstat_accounts_switch(bool on);

#endif /* _LATENCY_BLAME_ACCOUNT_H */
