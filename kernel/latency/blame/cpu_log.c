// SPDX-License-Identifier: GPL-2.0
#include "cpu_log.h"

DEFINE_PER_CPU(struct tstat_cpu_log, tstat_cpu_logs);

struct share {
	const struct tstat_who *who;
	u64 ns;
};

/**
 * struct shares - the time of each task that has had the CPU
 * @seen: a bit for the low bits of each pid, so that most newcomers need no search
 * @end: of those in use
 * @most: the largest, or the first if there is none
 */
struct shares {
	unsigned long seen;
	struct share *end;
	struct share *most;
};

static __always_inline void add_share(struct shares *shares, struct share *first,
				      const struct tstat_who *who, u64 ns)
{
	unsigned long bit = BIT((unsigned int)who->pid % BITS_PER_LONG);
	struct share *share = shares->seen & bit ? first : shares->end;

	while (share != shares->end && share->who->pid != who->pid)
		share++;
	if (share == shares->end) {
		*shares->end++ = (struct share){ who, ns };
		shares->seen |= bit;
	} else {
		share->ns += ns;
	}
	if (share->ns > shares->most->ns)
		shares->most = share;
}

/* @open is the run that has not ended, or NULL. */
static __always_inline u64 find_most(struct tstat_who *blame, struct tstat_cpu_log *log,
				     const struct tstat_run *open, u64 from)
{
	struct share all[TSTAT_NR_RUNS + 1] __uninitialized;
	struct shares shares = { .end = all, .most = all };
	u64 until = tstat_run_before(log, 0)->end;
	unsigned long i;

	all->ns = 0;
	if (open && open->end > max(open->start, from))
		add_share(&shares, all, &open->who, open->end - max(open->start, from));
	for (i = 0; i < TSTAT_NR_RUNS && until > from; i++) {
		const struct tstat_run *run = tstat_run_before(log, i);

		if (run->end != until)
			break;
		until = max(run->start, from);
		add_share(&shares, all, &run->who, run->end - until);
	}

	/* If the ring has forgotten more than that, it could have been anybody. */
	if (!shares.most->ns || until > from + shares.most->ns)
		*blame = (struct tstat_who){ };
	else
		*blame = *shares.most->who;
	return shares.most->ns;
}

u64 tstat_blame_many_runs(struct tstat_who *blame, u64 from)
{
	return find_most(blame, raw_cpu_ptr(&tstat_cpu_logs), NULL, from);
}

/* The run that a CPU is in the middle of, while switches are being noted. */
struct tstat_run tstat_open_run(struct tstat_cpu_log *log, u64 now)
{
	struct tstat_run open = { tstat_run_before(log, 0)->end, now };
	struct tstat_sched_state *state, copy = { };

	if (!log->running)
		return (struct tstat_run){ 0, now };
	/* That task may be writing to its own. */
	state = tstat_sched_state_find(log->running);
	RCU_INIT_POINTER(copy.history, tstat_history_of(state));
	tstat_set_runner(&open, log->running, &copy);
	return open;
}

u64 tstat_blame_runs_so_far(struct tstat_who *blame, struct tstat_cpu_log *log,
			    const struct tstat_run *open, u64 from)
{
	return find_most(blame, log, open, from);
}
