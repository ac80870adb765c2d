/* SPDX-License-Identifier: GPL-2.0 */
/* Takes a stay into the accounts, once its task has a CPU again. */
#ifndef _LATENCY_SOURCES_OFF_CPU_ACCOUNT_H
#define _LATENCY_SOURCES_OFF_CPU_ACCOUNT_H

#include "off_cpu.h"

/*
 * Most of a stall at memory.high is a penalty, which has no tracepoint. It is the one
 * killable sleep that pressure accounting calls a stall, and that is not for I/O.
 */
static __always_inline bool tstat_is_memory_penalty(const struct tstat_off_cpu *stay)
{
#ifdef CONFIG_PSI
	return unlikely(stay->task->in_memstall) && stay->left && !stay->task->in_iowait &&
	       stay->state->left_killable;
#else
	return false;
#endif
}

void tstat_account_for_wait(struct tstat_off_cpu *stay, enum tstat_what what, u64 from,
			    u64 throttled_before);

/* All but its sleep. @from is since when it has waited for this CPU alone. */
static __always_inline void tstat_account_for_stay(struct tstat_off_cpu *stay, unsigned long type,
						   u64 from, u64 throttled_before)
{
	enum tstat_what what = type == TSTAT_OFF_CPU_RUNNABLE ? TSTAT_PREEMPTED : TSTAT_WAKEUP;
	union tstat_cause cause = { .what = what, .blame = stay->runner };
	struct tstat_history *history = stay->history;
	u64 ready = stay->ready, now = stay->now;

	if (likely(history && stay->one_runner && from == ready && !stay->throttled.ns &&
		   !tstat_spans_eras(now - ready)))
		tstat_account_plain_wait(stay->task, stay->state, &history->timeline, cause,
					 now - ready);
	else
		tstat_account_for_wait(stay, what, from, throttled_before);
	if (likely(history))
		tstat_account_arrival(&history->timeline, stay->left, ready, now);
	raw_cpu_write(tstat_cpu_accounts.since, now);
	stay->unaccounted = stay->left;
}

void tstat_account_for_sleep(struct tstat_off_cpu *stay, const struct code_tag_row *row);

/* The same, for less if it is a wait for work that leads nowhere. */
static __always_inline void tstat_account_for_isleep(struct tstat_off_cpu *stay,
						     const struct code_tag_row *row)
{
	struct tstat_timeline *timeline = &stay->history->timeline;

	if (stay->held || !stay->blocked || timeline->waker || stay->state->activity ||
	    timeline->passed_ns != U64_MAX) {
		tstat_account_for_sleep(stay, row);
		return;
	}
	stay->unaccounted = false;
	tstat_account_plain_sleep(timeline, (union tstat_cause){
		.what = TSTAT_IDLE_ISLEEP,
		.row = row->id,
		.blame = stay->blocked->blame.actor,
	}, stay->ready - stay->left);
}

#endif /* _LATENCY_SOURCES_OFF_CPU_ACCOUNT_H */
