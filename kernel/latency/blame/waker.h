/* SPDX-License-Identifier: GPL-2.0 */
/* Who is to blame for a sleep: whatever runs when the sleeper is woken. */
#ifndef _LATENCY_BLAME_WAKER_H
#define _LATENCY_BLAME_WAKER_H

#include "history.h"

extern struct tstat_probes tstat_waker_probes;

void tstat_note_waker(struct task_struct *task, struct tstat_sched_state *state, u64 now);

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
		past->blame = (struct tstat_who){ };
	}
}

#endif /* _LATENCY_BLAME_WAKER_H */
