// SPDX-License-Identifier: GPL-2.0
#include "../blame/memory.h"
#include "off_cpu_account.h"

void tstat_account_for_wait(struct tstat_off_cpu *stay, enum tstat_what what, u64 from,
			    u64 throttled_before)
{
	struct tstat_wait_for_cpu wait = {
		.what = what,
		.log = raw_cpu_ptr(&tstat_cpu_logs),
		.start = max(stay->ready, stay->state->queued),
		.gave_way = what == TSTAT_PREEMPTED && stay->state->queued <= stay->ready,
		.alone = from,
		.end = stay->now,
		.throttled_ns = stay->throttled.ns - min(stay->throttled.ns, throttled_before),
	};

	tstat_account_last_wait(stay->task, stay->state, &wait, stay->ready, &stay->throttled);
}

/* @row is that of the sleep, or NULL. With one, @stay->held has to be set for an isleep. */
void tstat_account_for_sleep(struct tstat_off_cpu *stay, const struct code_tag_row *row)
{
	struct tstat_sched_state *state = stay->state;
	struct tstat_history *history = stay->history;
	union tstat_cause own = { .what = TSTAT_SLEEP, .row = row ? row->id : 0 };

	stay->unaccounted = false;
	if (stay->blocked)
		own.blame = stay->blocked->waker ? history->timeline.waker : TSTAT_NOBODY;
	if (stay->blocked && !own.blame)
		own.blame = stay->blocked->blame.actor;

	if (state->left_for == TSTAT_OFF_CPU_ISLEEP) {
		own.what = row && stay->held ? TSTAT_HELD_ISLEEP : TSTAT_IDLE_ISLEEP;
		/* Whoever lets a stopped task go on is not the cause of its stop. */
		if (row && stay->held == tstat_held_names[TSTAT_HELD_STOPPED])
			own.blame = TSTAT_NOBODY;
	}
	if (unlikely(state->activity)) {
		own.what = state->activity;
		if (own.what == TSTAT_RECLAIM)
			own.blame = history ? history->timeline.activity_blame : TSTAT_NOBODY;
	} else if (tstat_is_memory_penalty(stay)) {
		own.what = TSTAT_RECLAIM;
		own.blame = tstat_memory_limit_of(stay->task);
	}
	tstat_account_sleep(stay->task, state, own, stay->ready - stay->left);
}
