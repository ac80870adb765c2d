// SPDX-License-Identifier: GPL-2.0
#include "runs.h"

DEFINE_PER_CPU(struct tstat_runs, tstat_cpu_runs);

static u64 share_of(const struct tstat_run *run, u64 from, u64 now)
{
	return tstat_overlap(run->start, run->end, from, now);
}

/* @open is the run that has not ended, or an empty one. */
static u64 find_most(struct tstat_blame *blame, struct tstat_runs *runs,
		     const struct tstat_run *open, u64 from, u64 now)
{
	u64 most = share_of(open, from, now), seen = most, sum;
	const struct tstat_blame *who = &open->who;
	unsigned int count = 0, i, j;

	while (count < TSTAT_NR_RUNS && tstat_run_before(runs, count)->end > from)
		seen += share_of(tstat_run_before(runs, count++), from, now);

	for (i = 0; i < count; i++) {
		const struct tstat_run *run = tstat_run_before(runs, i);

		sum = open->who.pid == run->who.pid ? share_of(open, from, now) : 0;
		for (j = i; j < count; j++)
			if (tstat_run_before(runs, j)->who.pid == run->who.pid)
				sum += share_of(tstat_run_before(runs, j), from, now);
		if (sum > most) {
			most = sum;
			who = &run->who;
		}
	}

	/* If the ring has forgotten more than that, it could have been anybody. */
	*blame = now - from - seen > most ? (struct tstat_blame){ } : *who;
	return most;
}

u64 tstat_blame_many_runs(struct tstat_blame *blame, u64 from, u64 now)
{
	static const struct tstat_run none;

	return find_most(blame, raw_cpu_ptr(&tstat_cpu_runs), &none, from, now);
}

/* For a CPU that is in the middle of a run. */
u64 tstat_blame_runs_so_far(struct tstat_blame *blame, int cpu, u64 from, u64 now)
{
	struct tstat_runs *runs = per_cpu_ptr(&tstat_cpu_runs, cpu);
	struct tstat_run open = { tstat_run_before(runs, 0)->end, now };
	u64 watched = READ_ONCE(tstat_waker_probes.since);

	/* The pointer is good only if the switch that left it was the last one. */
	if (!watched || open.start < watched) {
		*blame = (struct tstat_blame){ };
		return now - from;
	}
	tstat_blame_runner(&open.who, runs->running);
	return find_most(blame, runs, &open, from, now);
}
