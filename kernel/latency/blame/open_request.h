/* SPDX-License-Identifier: GPL-2.0 */
/* The requests that a thread is inside. All needs preemption off. */
#ifndef _LATENCY_BLAME_OPEN_REQUEST_H
#define _LATENCY_BLAME_OPEN_REQUEST_H

#include "sched_state.h"

#define TSTAT_MAX_PROBED	8
/* In place of a stack pointer. */
#define TSTAT_BETWEEN_MARKS	ULONG_MAX

/**
 * struct tstat_probed - a request that a probe has seen begin
 * @start: a stamp
 * @sp: the user's stack pointer at the call, or TSTAT_BETWEEN_MARKS
 * @caller: the return address then, if that is on the stack and its end can tell; or 0
 * @probe: that one's number
 * @left: the thread seems to have jumped out of it, so that it holds nothing up
 */
struct tstat_probed {
	u64 start;
	unsigned long sp;
	unsigned long caller;
	u32 probe;
	bool left;
};

/**
 * struct tstat_open_requests - of a thread that has had any; only that thread writes it
 * @rcu: for being freed
 * @exec_id: the task's. All else is about that program.
 * @word: where the program keeps the start of its outermost request, or NULL
 * @seen: what told the outermost request from others at the last look, or 0 if none was open
 * @began: the stamp at which that one did
 * @marked: a stamp in the run in which it did, if the timeline has a mark for that; or 0
 * @waited_ns: the longest of its waits at whose end the thread's stack was taken
 * @ran_ns: its age when that was last done during a run
 * @covered: a stamp for tstat_request_is_credible()
 * @held_at: the stamp at which the thread last left its CPU, if that was inside it; else 0
 * @nr_probed: how many of @probed there are
 * @probed: the oldest first. They change with interrupts off.
 */
struct tstat_open_requests {
	struct rcu_head rcu;
	u64 exec_id;
	const u64 __user *word;
	u64 seen;
	u64 began;
	u64 marked;
	u64 waited_ns;
	u64 ran_ns;
	u64 covered;
	u64 held_at;
	unsigned int nr_probed;
	struct tstat_probed probed[TSTAT_MAX_PROBED];
};

/* The stamp at which a probe last went, and so may have left its requests open. */
extern u64 tstat_probed_since;
/* How many probes there are. While there are any, each thread's place of rest is noted. */
extern unsigned int tstat_nr_program_probes;
/* The stamp since which the kind is on, or U64_MAX. It is set once the rules are in force. */
extern u64 tstat_requests_since;

static __always_inline bool tstat_requests_are_on(void)
{
	return READ_ONCE(tstat_requests_since) != U64_MAX;
}

static __always_inline struct tstat_open_requests *tstat_open_requests_of(struct task_struct *task)
{
	struct tstat_sched_state *state = tstat_sched_state_find(task);
	struct tstat_open_requests *open = state ? READ_ONCE(state->requests) : NULL;

	return open && likely(open->exec_id == task->self_exec_id) ? open : NULL;
}

/* Of a task that sleeps, or has just slept. */
static __always_inline bool tstat_sleeps_in_request(const struct tstat_sched_state *state)
{
	const struct tstat_open_requests *open = state ? READ_ONCE(state->requests) : NULL;

	return unlikely(open) && READ_ONCE(open->held_at) >= READ_ONCE(tstat_requests_since);
}

#endif /* _LATENCY_BLAME_OPEN_REQUEST_H */
