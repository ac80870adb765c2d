// SPDX-License-Identifier: GPL-2.0
#include <linux/mm_types.h>

#include "kinds.h"
#include "quota.h"
#include "runs.h"
#include "stay.h"
#include "wait.h"
#include "waker.h"

void tstat_describe_class(struct tstat_callsite *callsite, const unsigned long *key,
			  unsigned int len, struct tstat_text *scratch)
{
	static const char *const names[] = { "class:deadline", "class:rt", "class:fair" };

	callsite->fields[TSTAT_SITE] = names[key[0]];
}

/* An older stamp is from before the probes were last away. */
static __always_inline bool is_current(u64 stamp)
{
	return stamp > READ_ONCE(tstat_stay_probes.since) - 1;
}

/* With preemption off. Returns 0 if that is not known. */
u64 tstat_blocked_since(struct task_struct *task)
{
	struct tstat_task *state = tstat_task_find(task);
	u64 left = state ? READ_ONCE(state->left) : 0;

	/* Twice, since a 32-bit CPU may have loaded it in halves. */
	return is_current(left) && READ_ONCE(state->left) == left ? left : 0;
}

#ifdef CONFIG_CODETAG_TIME_STATS_SCHED
#include <trace/events/sched.h>

static __always_inline bool wants_blame(void)
{
	return READ_ONCE(tstat_waker_probes.since);
}

/* This precedes any interrupt to the task's CPU, and runs in the waker's context. */
static void stay_waking(void *unused, struct task_struct *task)
{
	struct tstat_task *state = tstat_task_get(task);
	u64 now = __tstat_now();

	if (unlikely(!state))
		return;
	WRITE_ONCE(state->woken, now);
	if (wants_blame())
		tstat_note_waker(task, state, now);
}

static __always_inline void leave(struct task_struct *task, bool preempt, unsigned int task_state,
				  u64 now)
{
	struct tstat_task *state;
	enum tstat_stay_type type;

	if (is_idle_task(task) || task_state & TASK_DEAD)
		return;
	state = tstat_task_get(task);
	if (unlikely(!state))
		return;

	/* A signal may have kept it from blocking, which older tracepoints do not show. */
	if (preempt || task_is_running(task))
		task_state = TASK_RUNNING;
	type = tstat_stay_type(task_state);
	state->left_in = task_state;
	state->left_for = type;
	WRITE_ONCE(state->left, now);

	if (type != TSTAT_STAY_RUNNABLE && !tstat_is_in_timed_wait(state) &&
	    tstat_kind_is_on(type == TSTAT_STAY_SLEEP ? &tstat_sleep_kind : &tstat_isleep_kind))
		__tstat_count(TSTAT_SLEEPS_UNTAGGED);
}

/* Returns the type of the stay, or TSTAT_NR_STAY_TYPES if its start went unseen. */
static __always_inline enum tstat_stay_type find_start(struct tstat_stay *stay,
						       const struct tstat_task *state)
{
	u64 left = state->left, woken = READ_ONCE(state->woken);
	enum tstat_stay_type type = state->left_for;

	/* A new task, or one that slept before we watched, has only its wake-up. */
	if (unlikely(!is_current(left))) {
		left = 0;
		type = TSTAT_STAY_ISLEEP;
	}
	if (type == TSTAT_STAY_RUNNABLE) {
		stay->left = 0;
		stay->ready = left;
		return type;
	}
	stay->left = left;
	/* The waker may have come while the task was still on its way out. */
	stay->ready = max(woken, left);
	return likely(is_current(woken)) ? type : TSTAT_NR_STAY_TYPES;
}

static __always_inline void add_to_history(struct tstat_stay *stay, struct tstat_history *history,
					   u64 from)
{
	struct tstat_past *past;
	u64 here;

	tstat_history_begin(history);
	if (stay->left) {
		past = tstat_pasts_add(&history->blocked, stay->ready - stay->left);
		past->end = stay->ready;
		past->kind = NULL;
		tstat_take_waker(past, history, stay->state->woken);
		stay->blocked = past;
	}

	past = tstat_pasts_add(&history->runnable, stay->now - stay->ready);
	past->end = stay->now;
	past->kind = NULL;
	here = tstat_blame_runs(&past->blame, stay->event.cpu, from, stay->now);
	if (unlikely(stay->state->queued > stay->ready) && here < history->elsewhere.ns &&
	    history->elsewhere.end > stay->ready)
		past->blame = history->elsewhere.blame;
	past->waker = 0;
	stay->runnable = past;
	tstat_history_end(history);
}

/* All that tstat_stay_event() does not set. */
static __always_inline void start_event(struct tstat_event *event, struct task_struct *task,
					unsigned long caller)
{
	event->task = task;
	event->caller = caller;
	event->end_ip = 0;
	event->quota = NULL;
	event->cpu = raw_smp_processor_id();
	event->off_cpu = true;
	event->displaces = false;
	event->in_hindsight = false;
	event->given = false;
}

static __always_inline void arrive(struct task_struct *task, u64 now, unsigned long caller)
{
	struct tstat_task *state = is_idle_task(task) ? NULL : tstat_task_find(task);
	struct tstat_history *history;
	enum tstat_stay_type type;
	/* Clearing all of it first would cost a thirtieth of the whole switch. */
	struct tstat_stay stay __uninitialized;
	unsigned long kinds;
	u64 from;

	if (!state)
		return;
	type = find_start(&stay, state);
	if (unlikely(type == TSTAT_NR_STAY_TYPES))
		goto out;

	stay.state = state;
	/* Another CPU's clock may be a little ahead. */
	stay.now = max(now, stay.ready);
	stay.throttled_ns = 0;
	stay.blocked = NULL;
	stay.runnable = NULL;
	start_event(&stay.event, task, caller);

	kinds = READ_ONCE(tstat_stay_kinds[type]);
	/* Since when it has waited for this CPU, and for nothing else. */
	from = max(stay.ready, state->queued);
	if (unlikely(tstat_quota_may_matter(state, stay.ready))) {
		from = tstat_quota_account(&stay);
		if (stay.throttled_ns)
			kinds |= READ_ONCE(tstat_stay_kinds[TSTAT_STAY_THROTTLED]);
	}
	history = wants_blame() ? tstat_history_of(state) ?: tstat_history_make(state) : NULL;
	if (history)
		add_to_history(&stay, history, from);

	for (; kinds; kinds &= kinds - 1)
		tstat_kinds[__ffs(kinds)]->stay_ended(&stay);
out:
	WRITE_ONCE(state->left, 0);
	WRITE_ONCE(state->woken, 0);
}

static void stay_switch(void *unused, bool preempt, struct task_struct *prev,
			struct task_struct *next, unsigned int prev_state)
{
	u64 now = __tstat_now();

	leave(prev, preempt, prev_state, now);
	if (wants_blame())
		tstat_note_run(prev, next, now);
	arrive(next, now, _RET_IP_);
}

/* What held up a runnable task on the CPU that it leaves can be told only there. */
static void stay_migrate(void *unused, struct task_struct *task, int to)
{
	struct tstat_history *history;
	struct tstat_task *state;
	struct tstat_stay stay;
	u64 now, from;

	/* A task that is being woken is on no runqueue, and its old one is not locked. */
	if (!READ_ONCE(task->on_rq) || !task_is_running(task))
		return;
	state = tstat_task_find(task);
	if (!state || find_start(&stay, state) == TSTAT_NR_STAY_TYPES)
		return;

	now = __tstat_now();
	from = tstat_quota_leave_cpu(task, state, stay.ready, now);
	state->queued = now;

	history = wants_blame() ? tstat_history_of(state) : NULL;
	if (history) {
		struct tstat_past here = { .end = now };

		here.ns = tstat_blame_runs_so_far(&here.blame, task_cpu(task), from, now);
		if (here.ns > history->elsewhere.ns || history->elsewhere.end <= stay.ready)
			history->elsewhere = here;
	}
}

static const struct tstat_tracepoint tracepoints[] = {
	TSTAT_TRACEPOINT(sched_waking, stay_waking),
	TSTAT_TRACEPOINT(sched_wakeup_new, stay_waking),
	TSTAT_TRACEPOINT(sched_migrate_task, stay_migrate),
	TSTAT_TRACEPOINT(sched_switch, stay_switch),
	{ }
};

struct tstat_probes tstat_stay_probes = { .tracepoints = tracepoints };
struct tstat_probes *const tstat_blame_probes[] = {
	&tstat_stay_probes, &tstat_quota_probes, &tstat_waker_probes, NULL
};
#else
struct tstat_probes tstat_stay_probes;
struct tstat_probes *const tstat_blame_probes[] = { NULL };
#endif
