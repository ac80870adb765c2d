// SPDX-License-Identifier: GPL-2.0
#include "held.h"
#include "samples.h"
#include "sighting.h"

u64 tstat_long_wait_ns __read_mostly = U64_MAX;
u64 tstat_long_request_ns __read_mostly = U64_MAX;

u64 tstat_sight(struct task_struct *task, enum tstat_taken taken, pid_t victim, u64 from, u64 to,
		u64 worth)
{
	struct tstat_sched_state *state = tstat_sched_state_find(task);
	struct tstat_places places __uninitialized;
	bool has_places = taken == TSTAT_TAKEN_LET_GO || taken == TSTAT_TAKEN_END;

	if (!tstat_has_user_stack(task) || !tstat_user_store_has_room(worth))
		return 0;
	if (has_places)
		tstat_find_places(&places, task, from, to);
	return tstat_take_user_stack(task, &(struct tstat_sighting){
		.taken = taken,
		.pid = task->pid,
		.actor = tstat_who_is(task, state, 0).actor,
		.victim = victim,
		.ns = to - from,
		.end = to,
	}, worth, has_places ? &places : NULL);
}

/*
 * The age of the request that a sleep of @ns is in, if that is over its threshold by @now and
 * has no stacks yet of a wait that is nearly as long. Else 0.
 */
static u64 age_of_long_request(const struct tstat_sched_state *state, u64 ns, u64 now)
{
	const struct tstat_open_requests *open = READ_ONCE(state->requests);
	u64 age;

	if (!tstat_sleeps_in_request(state) || ns - ns / 8 <= open->waited_ns)
		return 0;
	age = now - min(now, open->began);
	return age > READ_ONCE(tstat_long_request_ns) ? age : 0;
}

void tstat_sight_waker(struct task_struct *sleeper, struct tstat_sched_state *state, u64 left,
		       u64 now)
{
	struct tstat_history *history = tstat_history_of(state);
	u64 worth = age_of_long_request(state, now - left, now);

	if (!history || sleeper->flags & PF_KTHREAD)
		return;
	if (!worth && now - left > READ_ONCE(tstat_long_wait_ns) &&
	    (state->left_for == TSTAT_OFF_CPU_SLEEP || history->waker_was_held ||
	     tstat_sleeps_in_request(state) || tstat_may_be_held(sleeper)))
		worth = now - left;
	if (worth)
		history->let_go = tstat_sight(current, TSTAT_TAKEN_LET_GO, sleeper->pid, left, now,
					      worth);
}

void tstat_sight_sleeper(struct task_struct *task, struct tstat_sched_state *state,
			 const struct tstat_past *past, u32 row)
{
	struct tstat_history *history = tstat_history_of(state);
	u32 object = tstat_blame_of(past->blame.actor)->object;
	u64 id, worth = age_of_long_request(state, past->ns, past->end);

	if (history && history->let_go) {
		tstat_sighting_was_on(history->let_go, row, object);
		history->let_go = 0;
	}
	/* Any other event ends before its task is back in the program. */
	if (!worth)
		return;
	state->requests->waited_ns = past->ns;
	id = tstat_sight(task, TSTAT_TAKEN_WAITED, task->pid, past->end - past->ns, past->end,
			 worth);
	if (id)
		tstat_sighting_was_on(id, row, object);
}

/* Again whenever the request has become twice as old. */
void tstat_sight_runner(void)
{
	struct tstat_open_requests *open = tstat_open_requests_of(current);
	u64 now = __tstat_now(), age;

	if (!open || !open->seen)
		return;
	age = now - min(now, open->began);
	/* One that has mostly waited has its stack from there. */
	if (age <= READ_ONCE(tstat_long_request_ns) ||
	    age / 2 <= max(open->ran_ns, open->waited_ns))
		return;
	open->ran_ns = age;
	tstat_sight(current, TSTAT_TAKEN_RAN, current->pid, open->began, now, age);
}
