/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A task's recent stays off the CPU, from which blame and causes are read.
 *
 * Every question is "which was the longest since then?". A stay that is shorter than
 * a later one is never the answer, so it is dropped, and a few entries reach far back.
 * Only the switch to the task writes them. The task itself reads them at leisure,
 * and others under a sequence count. All needs preemption off.
 */
#ifndef _LATENCY_BLAME_HISTORY_H
#define _LATENCY_BLAME_HISTORY_H

#include "../core/culprit.h"
#include "../core/kind.h"
#include "actor.h"
#include "disk.h"
#include "sched_state.h"
#include "timeline.h"

/**
 * struct tstat_past - a stay, or its blocked or its runnable part
 * @ns: its length
 * @end: the stamp at which it ended
 * @held_before: of a sleep: the history's @held_ns when it began
 * @blame: see there
 * @row: the id of its row, if it has a @kind
 * @waker: the task that ended it, or 0; unlike @blame, never passed on
 * @kind: the index of what it was recorded as, plus 1; or 0
 * @held: of an interruptible sleep: its enum tstat_held
 * @waker_was_held: of a sleep: that task is in its cgroup, and was held up for most of it; or
 *		    a request ended it that was in flight for as long
 * @was_held: of a sleep: it is part of the history's @held_ns
 */
struct tstat_past {
	u64 ns;
	u64 end;
	u64 held_before;
	struct tstat_who blame;
	u32 row;
	pid_t waker;
	u8 kind;
	u8 held;
	bool waker_was_held;
	bool was_held;
};

#define TSTAT_PAST_DEPTH	5

/**
 * struct tstat_pasts - stays, from the oldest and longest to the latest
 * @used: how much of @of they fill; in bytes, which spares a switch the multiplying
 * @of: see above
 */
struct tstat_pasts {
	unsigned long used;
	struct tstat_past of[TSTAT_PAST_DEPTH];
};

#define tstat_pasts_end(pasts)	\
	((struct tstat_past *)((void *)(pasts)->of + READ_ONCE((pasts)->used)))

/**
 * struct tstat_history - what blame keeps for a task; first what every stay writes
 * @seq: odd while @blocked or @runnable changes
 * @waker: the task behind @woken_by, or 0
 * @woken_at: the wake-up that @woken_by is about
 * @woken_by: who is to blame for the sleep that ended there
 * @idle_waker: a program that passed that blame on from a wait for work; else its pid is 0
 * @waker_was_held: as in struct tstat_past, for the same wake-up as @woken_by
 * @working: it has not returned from @work
 * @last_sample: its number; see samples.h
 * @held_ns: the sum of its sleeps that were held up
 * @held_until: when the last of those ended
 * @blocked: its sleeps
 * @runnable: its waits for a CPU that were not brief
 * @node: for being freed
 * @work: the work function that the task ran last, as in stack.h, or 0
 * @since: the stamp at which it was made
 * @long_until: when the last sleep ended that was long enough to ask what it was on
 * @rests_at: where in its program it last waited outside a request, as a hash
 * @elsewhere: the actor that it waited for the longest on a CPU that it has left in this stay
 * @elsewhere_ns: for how long
 * @elsewhere_end: and until when
 * @io: the I/O that it is about to wait for
 * @relayed: of a kernel thread: the completion that woke it
 * @let_go: the id of the user stack of the task that is waking it, or 0
 * @timeline: what all of its time went to, while accounts are kept
 */
struct tstat_history {
	unsigned int seq;
	pid_t waker;
	u64 woken_at;
	struct tstat_who woken_by;
	struct tstat_who idle_waker;
	bool waker_was_held;
	bool working;
	u32 last_sample;
	u64 held_ns;
	u64 held_until;
	struct tstat_pasts blocked;
	struct tstat_pasts runnable;
	struct llist_node node;
	unsigned long work;
	u64 since;
	u64 long_until;
	u32 rests_at;
	u32 elsewhere;
	u64 elsewhere_ns;
	u64 elsewhere_end;
	struct tstat_io_hint io;
	struct tstat_completion relayed;
	u64 let_go;
	struct tstat_timeline timeline;
};

/**
 * struct tstat_hop - a stay that explains an outlier
 * @pid: whose it was
 * @comm: and under which name
 * @past: see there
 */
struct tstat_hop {
	pid_t pid;
	char comm[TASK_COMM_LEN];
	struct tstat_past past;
};

#define TSTAT_MAX_HOPS	4

int tstat_histories_start(void);
void tstat_histories_stop(void);
void tstat_histories_exit(void);
struct tstat_history *tstat_history_make(struct tstat_sched_state *state);
void tstat_pasts_make_room(struct tstat_pasts *pasts);
u64 tstat_held_up_since(const struct tstat_history *history, u64 from);
bool tstat_find_longest_sleep(const struct tstat_event *event, struct tstat_past *past);
const struct tstat_blame *tstat_blame_longest_sleep(const struct tstat_event *event,
						    struct tstat_blame *room);
unsigned int tstat_find_hops(const struct tstat_event *event, struct tstat_hop *hops);

static __always_inline struct tstat_history *tstat_history_of(struct tstat_sched_state *state)
{
	return state ? rcu_dereference_raw(state->history) : NULL;
}

static __always_inline struct tstat_history *tstat_history_find(struct task_struct *task)
{
	return tstat_history_of(tstat_sched_state_find(task));
}

/* @state may be NULL. @work is the task's work function, or 0. */
static __always_inline struct tstat_who tstat_who_is(struct task_struct *task,
						     struct tstat_sched_state *state,
						     unsigned long work)
{
	return (struct tstat_who){
		state ? tstat_task_actor(task, work, &state->actor)->id :
			tstat_find_task_actor(task, work),
		task->pid
	};
}

static __always_inline void tstat_history_begin(struct tstat_history *history)
{
	WRITE_ONCE(history->seq, history->seq + 1);
	/* Pairs with smp_rmb() in longest_of(). */
	smp_wmb();
}

static __always_inline void tstat_history_end(struct tstat_history *history)
{
	/* Pairs with the acquire in longest_of(). */
	smp_store_release(&history->seq, history->seq + 1);
}

/* Between those two: returns the entry for a stay of @ns, for the caller to fill. */
static __always_inline struct tstat_past *tstat_pasts_add(struct tstat_pasts *pasts, u64 ns)
{
	struct tstat_past *past = tstat_pasts_end(pasts);

	while (past > pasts->of && past[-1].ns <= ns)
		past--;
	if (past == pasts->of + TSTAT_PAST_DEPTH) {
		past--;
		/* Mostly the latest has the highest bit of the one before, and is the one to go. */
		if (unlikely((past[-1].ns ^ past->ns) > past->ns))
			tstat_pasts_make_room(pasts);
	}
	WRITE_ONCE(pasts->used, (void *)(past + 1) - (void *)pasts->of);
	past->ns = ns;
	return past;
}

/* @past is the latest of its sleeps. */
static __always_inline void tstat_history_add_held(struct tstat_history *history,
						   struct tstat_past *past)
{
	WRITE_ONCE(past->was_held, true);
	history->held_ns += past->ns;
	history->held_until = past->end;
}

#endif /* _LATENCY_BLAME_HISTORY_H */
