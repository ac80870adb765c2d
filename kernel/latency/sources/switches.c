// SPDX-License-Identifier: GPL-2.0
/* The scheduler's probes, which find each stay off the CPU and tell its kinds. */
#include <linux/mm_types.h>

#include "../blame/request_watch.h"
#include "../blame/waker.h"
#include "kinds.h"
#include "off_cpu_account.h"
#include "wait.h"

/* Stamps up to this are from before the probes were last away, as all are while they are. */
static __always_inline u64 last_stale_stamp(void)
{
	return READ_ONCE(tstat_off_cpu_probes.since) - 1;
}

/* With preemption off. Returns 0 if that is not known. */
u64 tstat_blocked_since(struct task_struct *task)
{
	struct tstat_sched_state *state = tstat_sched_state_find(task);
	u64 left = state ? READ_ONCE(state->left) : 0;

	/* Twice, since a 32-bit CPU may have loaded it in halves. */
	return left > last_stale_stamp() && READ_ONCE(state->left) == left ? left : 0;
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
	struct tstat_sched_state *state = tstat_sched_state_get(task);
	u64 now = __tstat_now();

	if (unlikely(!state))
		return;
	WRITE_ONCE(state->woken, now);
	if (wants_blame())
		tstat_note_waker(task, state, now);
}

static __always_inline void leave(struct task_struct *task, void *storage,
				  unsigned int task_state, u64 now)
{
	struct tstat_sched_state *state = tstat_state_in(storage, &tstat_sched_room);
	enum tstat_off_cpu_type type;

	if (is_idle_task(task) || task_state & TASK_DEAD)
		return;
	if (unlikely(!state)) {
		state = tstat_sched_state_get(task);
		if (!state)
			return;
		storage = tstat_storage_find(task);
	}

	/* A signal may have kept it from blocking, which older tracepoints do not show. */
	if (task_is_running(task))
		task_state = TASK_RUNNING;
	type = tstat_off_cpu_type(task_state);
	tstat_request_leave(state, type == TSTAT_OFF_CPU_ISLEEP, now);
	if (tstat_accounts_are_kept())
		tstat_account_run(task, state, now);
	state->left_killable = task_state == TASK_KILLABLE;
	if (TSTAT_THROTTLES_TASKS)
		state->left_throttled = tstat_task_is_throttled(task);
	state->left_for = type;
	/* Pairs with smp_rmb() in tstat_note_waker(). */
	smp_wmb();
	WRITE_ONCE(state->left, now);

	if (type != TSTAT_OFF_CPU_RUNNABLE &&
	    !tstat_is_in_timed_wait(tstat_state_in(storage, &tstat_wait_room)) &&
	    tstat_kind_is_on(type == TSTAT_OFF_CPU_SLEEP ? &tstat_sleep_kind : &tstat_isleep_kind))
		__tstat_count(TSTAT_SLEEPS_UNTAGGED);
}

/* Returns false if the start of the stay went unseen. */
static __always_inline bool find_start(struct tstat_off_cpu *stay,
				       const struct tstat_sched_state *state, unsigned long *type)
{
	u64 left = state->left, woken = READ_ONCE(state->woken), stale = last_stale_stamp();

	*type = state->left_for;
	/* A new task, or one that slept before we watched, has only its wake-up. */
	if (unlikely(left <= stale)) {
		left = 0;
		*type = TSTAT_OFF_CPU_ISLEEP;
	}
	if (*type == TSTAT_OFF_CPU_RUNNABLE) {
		stay->left = 0;
		stay->ready = left;
		return true;
	}
	stay->left = left;
	/* The waker may have come while the task was still on its way out. */
	stay->ready = max(woken, left);
	return likely(woken > stale);
}

/* Gives the wait since @from a culprit, and returns how much of it that one had the CPU for. */
static __always_inline u64 find_runner(struct tstat_off_cpu *stay, u32 *actor,
				       const struct tstat_run *last_run, u64 from)
{
	u64 ns = stay->now - from;

	stay->one_runner = true;
	/* A lesser task's run may be the limit of a real-time one. */
	if (last_run->start <= from &&
	    (stay->task->normal_prio >= MAX_RT_PRIO || last_run->prio < MAX_RT_PRIO)) {
		*actor = last_run->actor;
		return ns;
	}
	if (!tstat_is_brief(ns) && tstat_spend_effort(ns, stay->now)) {
		stay->one_runner = false;
		return tstat_blame_runs(actor, last_run, from, stay->now);
	}
	/* A run that fills most of the wait is there at its middle. */
	from += ns / 2;
	*actor = last_run->start <= from ? last_run->actor : tstat_runner_at(from);
	return ns;
}

/* @from is since when the task has waited for this CPU, and for nothing else. */
static __always_inline void blame_runnable(struct tstat_off_cpu *stay, unsigned long type,
					   const struct tstat_run *last_run, u64 from)
{
	const struct tstat_history *history = stay->history;
	u32 *actor = &stay->runner;
	u64 most = find_runner(stay, actor, last_run, from);

	if (unlikely(stay->state->queued > stay->ready) && history &&
	    most < history->elsewhere_ns && history->elsewhere_end > stay->ready) {
		*actor = history->elsewhere;
		most = history->elsewhere_ns;
	}
	/* Unlike a preemption, a wake-up includes its time without quota. */
	if (unlikely(stay->throttled.ns > most) && type != TSTAT_OFF_CPU_RUNNABLE)
		*actor = tstat_find_limit_actor(stay->throttled.cgroup);
}

static __always_inline void add_sleep(struct tstat_off_cpu *stay, unsigned long type)
{
	struct tstat_history *history = stay->history;
	struct tstat_past *past = tstat_pasts_add(&history->blocked, stay->ready - stay->left);

	past->end = stay->ready;
	past->kind = 0;
	past->held = TSTAT_WAITS_FOR_WORK;
	past->held_before = history->held_ns;
	past->was_held = false;
	if (type == TSTAT_OFF_CPU_SLEEP)
		tstat_history_add_held(history, past);
	tstat_take_waker(past, history, stay->state->woken);
	stay->blocked = past;
}

static noinline void add_wait_for_cpu(struct tstat_off_cpu *stay)
{
	struct tstat_past *past = tstat_pasts_add(&stay->history->runnable,
						  stay->now - stay->ready);

	past->end = stay->now;
	past->kind = 0;
	past->held = TSTAT_WAITS_FOR_WORK;
	past->waker = 0;
	past->blame = (struct tstat_who){ stay->runner };
	stay->runnable = past;
}

static __always_inline void add_to_history(struct tstat_off_cpu *stay, unsigned long type)
{
	tstat_history_begin(stay->history);
	if (stay->left)
		add_sleep(stay, type);
	/* A brief one is the cause of no outlier. */
	if (!tstat_is_brief(stay->now - stay->ready))
		add_wait_for_cpu(stay);
	tstat_history_end(stay->history);
}

static __always_inline void tell_kinds(struct tstat_off_cpu *stay, enum tstat_off_cpu_type type)
{
	unsigned long kinds;

	for (kinds = READ_ONCE(tstat_off_cpu_kinds[type]); kinds; kinds &= kinds - 1)
		tstat_kinds[__ffs(kinds)]->got_cpu(stay);
}

/* The time without quota that @state has from the CPUs that its task has left in this stay. */
static __always_inline u64 throttled_elsewhere(const struct tstat_sched_state *state, u64 ready)
{
	return state->queued >= ready ? state->throttled_ns : 0;
}

static noinline void tell_further_kinds(struct tstat_off_cpu *stay)
{
	if (stay->unaccounted)
		tstat_account_for_sleep(stay, NULL);
	if (tstat_is_memory_penalty(stay))
		tell_kinds(stay, TSTAT_OFF_CPU_PENALTY);
	if (stay->throttled.ns)
		tell_kinds(stay, TSTAT_OFF_CPU_THROTTLED);
}

/* @last_run is NULL unless blame is wanted. */
static __always_inline void arrive(struct task_struct *task, struct tstat_sched_state *state,
				   const struct tstat_run *last_run, u64 now, unsigned long caller)
{
	/* Clearing it first would cost a thirtieth of the whole switch. */
	struct tstat_off_cpu stay __uninitialized;
	u64 from, throttled_before = 0;
	unsigned long type;

	if (!state || is_idle_task(task))
		return;
	if (unlikely(!find_start(&stay, state, &type)))
		goto out;

	stay.task = task;
	stay.state = state;
	stay.caller = caller;
	stay.stack = NULL;
	/* Another CPU's clock may be a little ahead. */
	stay.now = max(now, stay.ready);
	stay.history = NULL;
	stay.blocked = NULL;
	stay.runnable = NULL;
	stay.runner = TSTAT_NOBODY;
	stay.throttled.ns = 0;
	stay.unaccounted = false;

	from = max(stay.ready, state->queued);
	if (unlikely(tstat_quota_may_matter(state, stay.ready))) {
		throttled_before = throttled_elsewhere(state, stay.ready);
		from = tstat_quota_account(&stay.throttled, task, state, stay.ready, stay.now);
	}
	if (last_run) {
		stay.history = rcu_dereference_raw(state->history) ?: tstat_history_make(state);
		blame_runnable(&stay, type, last_run, from);
		if (likely(stay.history))
			add_to_history(&stay, type);
		if (tstat_accounts_are_kept())
			tstat_account_for_stay(&stay, type, from, throttled_before);
		if (type == TSTAT_OFF_CPU_ISLEEP)
			tstat_request_arrive(task, state);
	}

	tell_kinds(&stay, type);
	if (unlikely(stay.unaccounted || tstat_is_memory_penalty(&stay) || stay.throttled.ns))
		tell_further_kinds(&stay);
out:
	WRITE_ONCE(state->left, 0);
	WRITE_ONCE(state->woken, 0);
}

static __always_inline void hand_over(struct task_struct *prev, void *leaving,
				      struct task_struct *next, void *arriving,
				      unsigned int task_state, unsigned long caller)
{
	u64 now = __tstat_now(), watched = READ_ONCE(tstat_waker_probes.since);
	struct tstat_run *run = NULL;

	leave(prev, leaving, task_state, now);
	if (watched) {
		run = tstat_note_run(prev, tstat_state_in(leaving, &tstat_sched_room), next,
				     watched, now);
		raw_cpu_write(tstat_cpu_accounts.spans, 0);
		raw_cpu_write(tstat_cpu_accounts.since, now);
	}
	arrive(next, tstat_state_in(arriving, &tstat_sched_room), run, now, caller);
}

static void stay_switch(void *unused, bool preempt, struct task_struct *prev,
			struct task_struct *next, unsigned int prev_state)
{
	hand_over(prev, tstat_storage_find(prev), next, tstat_storage_find(next),
		  preempt ? TASK_RUNNING : prev_state, _RET_IP_);
}

void tstat_off_cpu_switch(struct task_struct *prev, void *leaving, struct task_struct *next,
			  void *arriving, unsigned int task_state, unsigned long caller)
{
	hand_over(prev, leaving, next, arriving, task_state, caller);
}

/* What held up a runnable task on the CPU that it leaves can be told only there. */
static void stay_migrate(void *unused, struct task_struct *task, int to)
{
	struct tstat_wait_for_cpu wait;
	struct tstat_sched_state *state;
	struct tstat_history *history;
	struct tstat_off_cpu stay;
	struct tstat_run open;
	unsigned long type;
	u32 most;
	u64 ns;

	/* A task that is being woken is on no runqueue, and its old one is not locked. */
	if (!READ_ONCE(task->on_rq) || !task_is_running(task))
		return;
	state = tstat_sched_state_find(task);
	if (!state || !find_start(&stay, state, &type))
		return;

	wait = (struct tstat_wait_for_cpu){
		.what = type == TSTAT_OFF_CPU_RUNNABLE ? TSTAT_PREEMPTED : TSTAT_WAKEUP,
		.log = per_cpu_ptr(&tstat_cpu_logs, task_cpu(task)),
		.open = &open,
		.start = max(stay.ready, state->queued),
		.gave_way = type == TSTAT_OFF_CPU_RUNNABLE && state->queued <= stay.ready,
	};
	wait.alone = wait.start;
	wait.end = max(__tstat_now(), wait.start);
	if (IS_ENABLED(CONFIG_CFS_BANDWIDTH)) {
		ns = throttled_elsewhere(state, stay.ready);
		wait.alone = tstat_quota_leave_cpu(task, state, stay.ready, wait.end);
		wait.throttled_ns = state->throttled_ns - ns;
	}
	state->queued = wait.end;
	if (!wants_blame())
		return;

	open = tstat_open_run(wait.log, wait.end);
	if (tstat_accounts_are_kept())
		tstat_account_wait_for_cpu(task, state, &wait);
	history = tstat_history_of(state);
	ns = tstat_blame_runs_so_far(&most, wait.log, &open, wait.alone);
	if (history && (ns > history->elsewhere_ns || history->elsewhere_end <= stay.ready)) {
		history->elsewhere = most;
		history->elsewhere_ns = ns;
		history->elsewhere_end = wait.end;
	}
}

static const struct tstat_tracepoint tracepoints[] = {
	TSTAT_TRACEPOINT(sched_waking, stay_waking),
	TSTAT_TRACEPOINT(sched_wakeup_new, stay_waking),
	TSTAT_TRACEPOINT(sched_migrate_task, stay_migrate),
	TSTAT_SWITCH_TRACEPOINT(stay_switch),
	{ }
};

struct tstat_probes tstat_off_cpu_probes = {
	.tracepoints = tracepoints,
	.per_task = &tstat_sched_room,
};

struct tstat_probes *const tstat_blame_probes[] = {
	&tstat_off_cpu_probes, &tstat_quota_probes, &tstat_waker_probes, NULL
};

const char *tstat_blame_needs(void)
{
	return tstat_sleep_kind.needs ?:
	       *tstat_waker_probes.needs ? tstat_waker_probes.needs : NULL;
}
#else
struct tstat_probes tstat_off_cpu_probes = { .per_task = &tstat_sched_room };
struct tstat_probes *const tstat_blame_probes[] = { NULL };

const char *tstat_blame_needs(void)
{
	return TSTAT_NEEDS_SCHED;
}
#endif
