/* SPDX-License-Identifier: GPL-2.0 */
/* Who is to blame for a wait for a CPU: who has had it. Its runqueue is locked. */
#ifndef _LATENCY_SOURCES_RUNS_H
#define _LATENCY_SOURCES_RUNS_H

#include "../core/blame.h"

struct task_struct;

/* @prev, which has had this CPU, gives it to @next. */
void tstat_note_run(struct task_struct *prev, struct task_struct *next, u64 now);

/* Both find who had @cpu the most between two stamps, and return for how long. */
u64 tstat_blame_runs(struct tstat_blame *blame, int cpu, u64 from, u64 now);
u64 tstat_blame_runs_so_far(struct tstat_blame *blame, int cpu, u64 from, u64 now);

#endif /* _LATENCY_SOURCES_RUNS_H */
