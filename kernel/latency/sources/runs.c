// SPDX-License-Identifier: GPL-2.0
#include "runs.h"
#include "waker.h"

#define NR_RUNS		16
/* A run this much shorter than the next one can be nobody's longest. */
#define TRIFLE		16

struct run {
	u64 start;
	u64 end;
	struct tstat_blame who;
};

/**
 * struct runs - a CPU's latest, which follow each other without a gap
 * @latest: index of the newest
 * @running: the task that has had the CPU since that one ended
 * @of: a ring
 */
struct runs {
	unsigned long latest;
	struct task_struct *running;
	struct run of[NR_RUNS];
};

static DEFINE_PER_CPU(struct runs, cpu_runs);

static __always_inline struct run *run_before(struct runs *runs, unsigned long steps)
{
	return &runs->of[(runs->latest - steps) % NR_RUNS];
}

static __always_inline void blame_runner(struct tstat_blame *blame, struct task_struct *task)
{
	struct tstat_history *history = NULL;

	if (is_idle_task(task)) {
		*blame = (struct tstat_blame){ .type = TSTAT_BLAME_IDLE };
		return;
	}
	/* A worker is through with its work by the time that it gives up the CPU. */
	if (unlikely(task->flags & PF_WQ_WORKER))
		history = tstat_history_of(tstat_task_find(task));
	tstat_blame_task(blame, task, history ? READ_ONCE(history->work) : 0);
}

void tstat_note_run(struct task_struct *prev, struct task_struct *next, u64 now)
{
	struct runs *runs = raw_cpu_ptr(&cpu_runs);
	struct run *last = run_before(runs, 0), *earlier = run_before(runs, 1), *run;
	u64 start = last->end, watched = READ_ONCE(tstat_waker_probes.since);

	/* Of a run that began while we were away, only the rest is known. */
	if (unlikely(start < watched))
		start = watched;

	/* So that the many short turns of others do not push a hog out of the ring. */
	if ((last->end - last->start) * TRIFLE < now - start && earlier->who.pid == prev->pid &&
	    earlier->end == last->start && earlier->start >= watched) {
		*last = (struct run){ };
		runs->latest--;
		run = earlier;
	} else {
		runs->latest++;
		run = run_before(runs, 0);
		run->start = start;
	}
	run->end = now;
	blame_runner(&run->who, prev);
	runs->running = next;
}

static u64 share_of(const struct run *run, u64 from, u64 now)
{
	return tstat_overlap(run->start, run->end, from, now);
}

/* @open is the run that has not ended, or an empty one. */
static noinline u64 find_most(struct tstat_blame *blame, struct runs *runs, const struct run *open,
			      u64 from, u64 now)
{
	u64 most = share_of(open, from, now), seen = most, sum;
	const struct tstat_blame *who = &open->who;
	unsigned int count = 0, i, j;

	while (count < NR_RUNS && run_before(runs, count)->end > from)
		seen += share_of(run_before(runs, count++), from, now);

	for (i = 0; i < count; i++) {
		const struct run *run = run_before(runs, i);

		sum = open->who.pid == run->who.pid ? share_of(open, from, now) : 0;
		for (j = i; j < count; j++)
			if (run_before(runs, j)->who.pid == run->who.pid)
				sum += share_of(run_before(runs, j), from, now);
		if (sum > most) {
			most = sum;
			who = &run->who;
		}
	}

	/* If the ring has forgotten more than that, it could have been anybody. */
	*blame = now - from - seen > most ? (struct tstat_blame){ } : *who;
	return most;
}

u64 tstat_blame_runs(struct tstat_blame *blame, int cpu, u64 from, u64 now)
{
	static const struct run none;
	struct runs *runs = per_cpu_ptr(&cpu_runs, cpu);
	const struct run *last = run_before(runs, 0);
	u64 share = now - max(from, last->start);

	if (unlikely(share < (now - from) / 2))
		return find_most(blame, runs, &none, from, now);
	*blame = last->who;
	return share;
}

/* For a CPU that is in the middle of a run. */
u64 tstat_blame_runs_so_far(struct tstat_blame *blame, int cpu, u64 from, u64 now)
{
	struct runs *runs = per_cpu_ptr(&cpu_runs, cpu);
	struct run open = { run_before(runs, 0)->end, now };
	u64 watched = READ_ONCE(tstat_waker_probes.since);

	/* The pointer is good only if the switch that left it was the last one. */
	if (!watched || open.start < watched) {
		*blame = (struct tstat_blame){ };
		return now - from;
	}
	blame_runner(&open.who, runs->running);
	return find_most(blame, runs, &open, from, now);
}
