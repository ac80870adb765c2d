// SPDX-License-Identifier: GPL-2.0
#include "cpu_log.h"

DEFINE_PER_CPU(struct tstat_cpu_log, tstat_cpu_logs);

struct share {
	u32 actor;
	u64 ns;
};

/**
 * struct shares - the time of each actor that has had the CPU
 * @seen: a bit for the low bits of each number, so that most newcomers need no search
 * @end: of those in use
 * @most: the largest, or the first if there is none
 */
struct shares {
	unsigned long seen;
	struct share *end;
	struct share *most;
};

static __always_inline void add_share(struct shares *shares, struct share *first, u32 actor,
				      u64 ns)
{
	unsigned long bit = BIT(actor % BITS_PER_LONG);
	struct share *share = shares->seen & bit ? first : shares->end;

	while (share != shares->end && share->actor != actor)
		share++;
	if (share == shares->end) {
		*shares->end++ = (struct share){ actor, ns };
		shares->seen |= bit;
	} else {
		share->ns += ns;
	}
	if (share->ns > shares->most->ns)
		shares->most = share;
}

/* @open is the run that has not ended, or NULL. */
static __always_inline u64 find_most(u32 *actor, struct tstat_cpu_log *log,
				     const struct tstat_run *open, u64 from)
{
	struct share all[TSTAT_NR_RUNS + 1] __uninitialized;
	struct shares shares = { .end = all, .most = all };
	u64 until = tstat_run_before(log, 0)->end;
	unsigned long i;

	all->ns = 0;
	if (open && open->end > max(open->start, from))
		add_share(&shares, all, open->actor, open->end - max(open->start, from));
	for (i = 0; i < TSTAT_NR_RUNS && until > from; i++) {
		const struct tstat_run *run = tstat_run_before(log, i);

		if (run->end != until)
			break;
		until = max(run->start, from);
		add_share(&shares, all, run->actor, run->end - until);
	}

	/* If the ring has forgotten more than that, it could have been anybody. */
	if (!shares.most->ns || until > from + shares.most->ns)
		*actor = TSTAT_NOBODY;
	else
		*actor = shares.most->actor;
	return shares.most->ns;
}

u64 tstat_blame_many_runs(u32 *actor, u64 from)
{
	return find_most(actor, raw_cpu_ptr(&tstat_cpu_logs), NULL, from);
}

/* Who had this CPU at @stamp, if the ring reaches that far back. */
u32 tstat_runner_at(u64 stamp)
{
	struct tstat_cpu_log *log = raw_cpu_ptr(&tstat_cpu_logs);
	const struct tstat_run *run;
	unsigned long i;

	for (i = 0; i < TSTAT_NR_RUNS; i++) {
		run = tstat_run_before(log, i);
		if (run->start <= stamp)
			return stamp <= run->end ? run->actor : TSTAT_NOBODY;
	}
	return TSTAT_NOBODY;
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
	open.actor = tstat_runner(log->running, &copy);
	open.prio = log->running->prio;
	return open;
}

u64 tstat_blame_runs_so_far(u32 *actor, struct tstat_cpu_log *log, const struct tstat_run *open,
			    u64 from)
{
	return find_most(actor, log, open, from);
}
