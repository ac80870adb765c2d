/* SPDX-License-Identifier: GPL-2.0 */
/* Who is to blame for a wait for a CPU: who has had it. Its runqueue is locked. */
#ifndef _LATENCY_BLAME_CPU_LOG_H
#define _LATENCY_BLAME_CPU_LOG_H

#include "history.h"

#define TSTAT_NR_RUNS	32
/* A run this much shorter than the next one can be nobody's longest. */
#define TSTAT_TRIFLE	16

/* Turns in a row are one run if their tasks have one actor, as threads do, and one priority. */
struct tstat_run {
	u64 start;
	u64 end;
	u32 actor;
	int prio;
};

/**
 * struct tstat_cpu_log - a CPU's latest, which follow each other without a gap
 * @latest: index of the newest
 * @running: the task that has had the CPU since that one ended. The runqueue's lock keeps
 *	     it there. NULL from when the probes come until the first switch.
 * @of: a ring
 */
struct tstat_cpu_log {
	unsigned long latest;
	struct task_struct *running;
	struct tstat_run of[TSTAT_NR_RUNS];
};

DECLARE_PER_CPU(struct tstat_cpu_log, tstat_cpu_logs);

static __always_inline struct tstat_run *tstat_run_before(struct tstat_cpu_log *log,
							  unsigned long steps)
{
	return &log->of[(log->latest - steps) % TSTAT_NR_RUNS];
}

/* @state is the task's, or NULL. */
static __always_inline u32 tstat_runner(struct task_struct *task, struct tstat_sched_state *state)
{
	struct tstat_history *history = NULL;

	if (is_idle_task(task))
		return TSTAT_BLAME_IDLE;
	/* A worker is through with its work by the time that it gives up the CPU. */
	if (unlikely(task->flags & PF_WQ_WORKER))
		history = tstat_history_of(state);
	return tstat_who_is(task, state, history ? READ_ONCE(history->work) : 0).actor;
}

/* @prev gives this CPU to @next. Returns its run. @watched is since when runs are noted. */
static __always_inline struct tstat_run *tstat_note_run(struct task_struct *prev,
							struct tstat_sched_state *state,
							struct task_struct *next, u64 watched,
							u64 now)
{
	u32 actor = tstat_runner(prev, state);
	struct tstat_cpu_log *log = raw_cpu_ptr(&tstat_cpu_logs);
	struct tstat_run *run = tstat_run_before(log, 0), *earlier;
	u64 start = run->end;

	log->running = next;
	if (run->actor == actor && run->prio == prev->prio && start >= watched)
		goto extend;

	/* So that the many short turns of others do not push a hog out of the ring. */
	earlier = tstat_run_before(log, 1);
	if ((start - run->start) * TSTAT_TRIFLE < now - start && earlier->actor == actor &&
	    earlier->prio == prev->prio && earlier->end == run->start &&
	    earlier->start >= watched) {
		*run = (struct tstat_run){ };
		log->latest--;
		run = earlier;
		goto extend;
	}

	log->latest++;
	run = tstat_run_before(log, 0);
	/* Of a run that began while we were away, only the rest is known. */
	run->start = max(start, watched);
	run->actor = actor;
	run->prio = prev->prio;
extend:
	run->end = now;
	return run;
}

struct tstat_run tstat_open_run(struct tstat_cpu_log *log, u64 now);
u32 tstat_runner_at(u64 stamp);

/* These three find who had a CPU the most since stamp @from, and return for how long. */
u64 tstat_blame_many_runs(u32 *actor, u64 from);
u64 tstat_blame_runs_so_far(u32 *actor, struct tstat_cpu_log *log, const struct tstat_run *open,
			    u64 from);

static __always_inline u64 tstat_blame_runs(u32 *actor, const struct tstat_run *last, u64 from,
					    u64 now)
{
	u64 share = now - max(from, last->start);

	if (unlikely(share < (now - from) / 2))
		return tstat_blame_many_runs(actor, from);
	*actor = last->actor;
	return share;
}

#endif /* _LATENCY_BLAME_CPU_LOG_H */
