/* SPDX-License-Identifier: GPL-2.0 */
/* Who is to blame for a sleep: whatever runs when the sleeper is woken. */
#ifndef _LATENCY_BLAME_WAKER_H
#define _LATENCY_BLAME_WAKER_H

#include "../core/cgroup.h"
#include "../core/event.h"
#include "history.h"

extern struct tstat_probes tstat_waker_probes;

void tstat_note_waker(struct task_struct *task, struct tstat_task *state, u64 now);

/* Copies what was noted for the wake-up at stamp @woken, if anything was. */
static __always_inline void tstat_take_waker(struct tstat_past *past,
					     const struct tstat_history *history, u64 woken)
{
	if (likely(history->woken_at == woken)) {
		past->waker = history->waker;
		past->waker_was_held = history->waker_was_held;
		past->blame = history->woken_by;
	} else {
		past->waker = 0;
		past->waker_was_held = false;
		past->blame = (struct tstat_blame){ };
	}
}

/* @work is its work function, or 0. */
static __always_inline void tstat_blame_task(struct tstat_blame *blame, struct task_struct *task,
					     unsigned long work)
{
	blame->type = work ? TSTAT_BLAME_WORK : TSTAT_BLAME_TASK;
	blame->pid = task->pid;
	blame->cgroup = IS_ENABLED(CONFIG_CGROUPS) ? cgroup_id(tstat_cgroup_of(task, U32_MAX)) : 0;
	if (work) {
		blame->name = (union tstat_name){ .words = { work } };
		return;
	}
	/* The rest of the name's buffer ends it, whatever a rename is doing. */
	data_race(memcpy(blame->name.text, task->comm, TASK_COMM_LEN));
	memset(blame->name.text + TASK_COMM_LEN, 0, sizeof(blame->name) - TASK_COMM_LEN);
}

#endif /* _LATENCY_BLAME_WAKER_H */
