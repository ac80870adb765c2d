// SPDX-License-Identifier: GPL-2.0
#include <linux/latency_pool.h>
#include <linux/math64.h>
#include <linux/sched/signal.h>

#include "../core/event.h"
#include "history.h"
#include "open_request.h"

/* Nothing reads a stay that has not been added, and those are most of it. */
static void clear_history(void *object)
{
	struct tstat_history *history = object;

	history->seq = 0;
	history->waker = 0;
	history->work = 0;
	history->working = false;
	history->held_ns = 0;
	history->held_until = 0;
	history->long_until = 0;
	history->woken_at = 0;
	history->blocked.used = 0;
	history->runnable.used = 0;
	history->elsewhere_ns = 0;
	history->elsewhere_end = 0;
	history->io = (struct tstat_io_hint){ };
	history->relayed.at = 0;
	history->let_go = 0;
	history->last_sample = 0;
	history->rests_at = 0;
	tstat_timeline_restart(&history->timeline, 0);
}

static struct latency_pool history_pool = {
	.name = "latency_history",
	.size = sizeof(struct tstat_history),
	.depth = 512,
	.per_task = true,
	.clear = clear_history,
};

/* When room is short, a task that has been off its CPU for this long loses its history. */
#define DORMANT_NS	NSEC_PER_SEC

static void do_reclaim(struct work_struct *work);
static DEFINE_LATENCY_WORK(reclaim_work, do_reclaim, HZ / 2);

/* Nobody else can reach a task that is being freed, so this needs no grace period. */
static void release_task_state(void *storage)
{
	struct tstat_sched_state *state = storage;
	struct tstat_history *history = unrcu_pointer(xchg(&state->history, NULL));
	struct tstat_open_requests *requests = state->requests;

	WRITE_ONCE(state->requests, NULL);
	if (history)
		latency_pool_untake(&history_pool, history);
	/* Unlike kfree(), this works with preemption off on PREEMPT_RT. */
	if (requests)
		kfree_rcu(requests, rcu);
}

struct tstat_per_task tstat_sched_room __read_mostly = {
	.size = sizeof(struct tstat_sched_state),
	.release = release_task_state,
};

/* After the tasks' state has gone. */
void tstat_histories_exit(void)
{
	latency_pool_stop(&history_pool);
}

int tstat_histories_start(void)
{
	return latency_pool_start(&history_pool);
}

static bool is_dormant(const struct tstat_sched_state *state)
{
	u64 left = READ_ONCE(state->left);

	return left && left + DORMANT_NS < __tstat_now();
}

static void take_histories(bool all)
{
	struct task_struct *process, *task;
	struct tstat_history *history, *next;
	struct tstat_sched_state *state;
	LLIST_HEAD(unused);

	rcu_read_lock();
	for_each_process_thread(process, task) {
		guard(preempt)();
		state = tstat_sched_state_find(task);
		if (!tstat_history_of(state) || !(all || is_dormant(state)))
			continue;
		history = unrcu_pointer(xchg(&state->history, NULL));
		if (history)
			llist_add(&history->node, &unused);
	}
	rcu_read_unlock();

	if (!llist_empty(&unused))
		synchronize_rcu();
	llist_for_each_entry_safe(history, next, llist_del_all(&unused), node)
		latency_pool_free(&history_pool, history);
}

static void do_reclaim(struct work_struct *work)
{
	latency_work_start(&reclaim_work);
	take_histories(false);
}

/* Nothing may make one any more. */
void tstat_histories_stop(void)
{
	latency_work_stop(&reclaim_work);
	take_histories(true);
}

struct tstat_history *tstat_history_make(struct tstat_sched_state *state)
{
	struct tstat_history *history = NULL;

	if (!latency_memory_has_task_room(true))
		latency_work_ask(&reclaim_work);
	if (latency_memory_has_task_room(false))
		history = latency_pool_install(&history_pool, (void __force **)&state->history);
	if (history)
		WRITE_ONCE(history->since, __tstat_now());
	else
		__tstat_count(TSTAT_LOST_TASKS);
	return history;
}

/* Drops the stay that tells the least: the one most like the longer one before it. */
void tstat_pasts_make_room(struct tstat_pasts *pasts)
{
	unsigned int i, drop = 1, ratio, least = UINT_MAX;

	for (i = 1; i < TSTAT_PAST_DEPTH; i++) {
		ratio = fls64(pasts->of[i - 1].ns) - fls64(pasts->of[i].ns);
		if (ratio <= least) {
			least = ratio;
			drop = i;
		}
	}
	memmove(&pasts->of[drop], &pasts->of[drop + 1],
		(TSTAT_PAST_DEPTH - 1 - drop) * sizeof(*pasts->of));
}

/*
 * For how long the current task has been held up since stamp @from. Of the sleeps that
 * have been dropped only the sum is known, which is taken to be spread evenly.
 */
u64 tstat_held_up_since(const struct tstat_history *history, u64 from)
{
	const struct tstat_past *past = history->blocked.of;
	u64 gap_start = READ_ONCE(history->since), before_gap = 0, start, ns;

	if (history->held_until <= from)
		return 0;
	/* The latest sleep is never dropped, and has ended after @from. */
	for (; past->end <= from && past + 1 < tstat_pasts_end(&history->blocked); past++) {
		gap_start = past->end;
		before_gap = past->held_before + (past->was_held ? past->ns : 0);
	}
	start = past->end - past->ns;
	ns = history->held_ns - past->held_before;
	if (from >= start)
		return past->was_held ? ns - min(ns, from - start) : ns;
	if (from <= gap_start)
		return history->held_ns - before_gap;
	return ns + mul_u64_u64_div_u64(past->held_before - before_gap, start - from,
					start - gap_start);
}

struct window {
	u64 from;
	u64 to;
	bool recorded_only;
	u64 longest;
};

static void search(const struct tstat_pasts *pasts, struct window *window, struct tstat_past *found)
{
	const struct tstat_past *each, *end = tstat_pasts_end(pasts);

	for (each = pasts->of; each < end; each++) {
		/* A copy that a writer tore is thrown away by the caller. */
		struct tstat_past past = data_race(*each);
		u64 ns = tstat_overlap(past.end - past.ns, past.end, window->from, window->to);

		if (ns <= window->longest || (window->recorded_only && !past.kind))
			continue;
		window->longest = ns;
		*found = past;
	}
}

/* Finds the stay of @task that fills the most of @window. It never waits for a writer. */
static bool longest_of(struct task_struct *task, struct window window, bool blocked_only,
		       struct tstat_past *found)
{
	struct tstat_history *history = task ? tstat_history_find(task) : NULL;
	unsigned int seq, tries;

	for (tries = 0; history && tries < 4; tries++, cpu_relax()) {
		/* Pairs with the release in tstat_history_end(). */
		seq = smp_load_acquire(&history->seq);
		window.longest = 0;
		search(&history->blocked, &window, found);
		if (!blocked_only)
			search(&history->runnable, &window, found);
		/* Pairs with smp_wmb() in tstat_history_begin(). */
		smp_rmb();
		if (!(seq & 1) && READ_ONCE(history->seq) == seq)
			return window.longest;
	}
	return false;
}

/* For an event that a task may have slept in several times. */
bool tstat_find_longest_sleep(const struct tstat_event *event, struct tstat_past *past)
{
	struct window window = { event->end - event->ns, event->end };

	return longest_of(event->task, window, true, past);
}

const struct tstat_blame *tstat_blame_longest_sleep(const struct tstat_event *event,
						    struct tstat_blame *room)
{
	struct tstat_past past;

	return tstat_find_longest_sleep(event, &past) ? tstat_blame_of(past.blame.actor) : NULL;
}

/*
 * Follows the longest stay inside @event to the task that ended it, and so on. A task
 * that has taken over an old pid has no stay that far back, and so ends the path.
 */
unsigned int tstat_find_hops(const struct tstat_event *event, struct tstat_hop *hops)
{
	struct window window = { event->end - event->ns, event->end, true };
	struct task_struct *task = event->task;
	struct tstat_hop *hop;

	guard(rcu)();
	for (hop = hops; hop < hops + TSTAT_MAX_HOPS; hop++) {
		struct tstat_past *past = &hop->past;

		if (!longest_of(task, window, false, past))
			break;
		hop->pid = task->pid;
		tstat_copy_comm(hop->comm, task);

		window.from = max(window.from, past->end - past->ns);
		window.to = min(window.to, past->end);
		past->ns = window.to - window.from;
		task = past->waker ? tstat_task_by_pid(past->waker) : NULL;
	}
	return hop - hops;
}
