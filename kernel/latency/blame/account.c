// SPDX-License-Identifier: GPL-2.0
#include <linux/sched/signal.h>

#include "account.h"
#include "ledger.h"
#include "request_watch.h"

/* A shorter turn of a normal task may have begun before a real-time one was queued. */
#define LEAST_RT_LIMIT_NS	NSEC_PER_MSEC

DEFINE_PER_CPU(struct tstat_cpu_account, tstat_cpu_accounts);
u64 tstat_accounts_since __read_mostly;

static __always_inline void charge(struct tstat_block *block, u32 victim, union tstat_cause cause,
				   u64 ns)
{
	if (block)
		tstat_add_portion(block, cause, ns);
	if (victim)
		tstat_ledger_add(victim, cause, ns);
}

static union tstat_cause activity_of(struct tstat_sched_state *state)
{
	struct tstat_timeline *timeline = tstat_timeline_of(state);

	if (!state || !state->activity)
		return (union tstat_cause){ .what = TSTAT_RUNNING };
	return (union tstat_cause){
		.what = state->activity,
		.blame = timeline ? timeline->activity_blame : TSTAT_NOBODY,
	};
}

void tstat_account_activity(struct task_struct *task, struct tstat_sched_state *state, u64 ns)
{
	struct tstat_timeline *timeline = tstat_timeline_of(state);

	charge(timeline ? &timeline->blocked : NULL, tstat_victim_of(task, state),
	       activity_of(state), ns);
	if (!timeline)
		return;
	timeline->blocked.lead = 0;
	tstat_timeline_retire(timeline);
}

struct tstat_timeline *tstat_prepare_for_spans(struct tstat_sched_state *state)
{
	tstat_span_left_cpu();
	if (!tstat_history_of(state))
		tstat_history_make(state);
	return tstat_timeline_of(state);
}

void tstat_account_close_span(u64 start)
{
	struct tstat_timeline *timeline = NULL;

	if (in_task() && tstat_accounts_are_kept())
		timeline = tstat_timeline_of(tstat_sched_state_find(current));
	if (timeline)
		tstat_timeline_close_span(timeline, start);
}

/* Of activities inside each other, the outermost counts. */
static void change_activity(enum tstat_what from, enum tstat_what to, u32 blame)
{
	struct tstat_sched_state *state;
	struct tstat_timeline *timeline;
	unsigned long flags;
	u64 now;

	if (!tstat_accounts_are_kept() || !in_task() || is_idle_task(current))
		return;
	state = tstat_sched_state_find(current);
	/* The switch itself may meet a lock, after the task's run has ended. */
	if (!state || state->activity != from || state->left)
		return;
	/* Raw, since the kinds that watch interrupts would read the timeline. */
	raw_local_irq_save(flags);
	now = __tstat_now();
	if (unlikely(state->requests))
		tstat_look_for_request(state, now);
	tstat_account_run(current, state, now);
	WRITE_ONCE(state->activity, to);
	timeline = tstat_timeline_of(state);
	if (timeline)
		timeline->activity_blame = blame;
	raw_local_irq_restore(flags);
}

void tstat_activity_begin(enum tstat_what what, u32 blame)
{
	change_activity(0, what, blame);
}

void tstat_activity_end(enum tstat_what what)
{
	change_activity(what, 0, TSTAT_NOBODY);
}

void tstat_activities_forget(void)
{
	struct task_struct *process, *task;
	struct tstat_sched_state *state;

	guard(rcu)();
	for_each_process_thread(process, task) {
		guard(preempt)();
		state = tstat_sched_state_find(task);
		if (state)
			WRITE_ONCE(state->activity, 0);
	}
}

/* Fills @account for a task that is the current one, or else has just got its CPU. */
static __always_inline void read_window(struct tstat_account *account,
					struct tstat_sched_state *state, bool is_current, u64 from,
					u64 to)
{
	const struct tstat_timeline *timeline = tstat_timeline_of(state);
	u64 known = timeline ? timeline->end : 0;

	account->rest = 0;
	account->used = 0;
	/* The current task may also be just leaving. */
	if (is_current && !(state && state->left)) {
		u64 since = clamp(tstat_running_since(), from, to);

		if (since < to)
			account->of[account->used++] = (struct tstat_portion){
				activity_of(state), to - since
			};
		to = since;
	}
	if (to > max(from, known)) {
		tstat_add_portion(account, (union tstat_cause){ }, to - max(from, known));
		to = max(from, known);
	}
	if (to > from)
		tstat_timeline_read(timeline, from, to, account);
}

/* The current task, whose actor is @waker, ends a sleep that began at @left. */
void tstat_account_waking(struct tstat_timeline *sleeper, struct tstat_sched_state *waker_state,
			  u32 waker, u64 left, u64 now)
{
	struct tstat_account account __uninitialized;
	struct tstat_block *block = &sleeper->blocked;
	struct tstat_portion *portion;

	if (now <= left || !waker)
		return;
	if (unlikely(sleeper->end != left))
		tstat_timeline_restart(sleeper, left);
	read_window(&account, waker_state, true, left, now);

	block->used = 0;
	block->rest = account.rest;
	for_each_portion(portion, &account) {
		union tstat_cause cause = portion->cause;

		if (cause.what != TSTAT_UNKNOWN)
			cause.at = cause.at ?: waker;
		if (cause.via != TSTAT_IDLE_ISLEEP) {
			cause.via = 0;
			cause.via_row = 0;
		}
		tstat_add_portion(block, cause, portion->ns);
	}
	sleeper->waker = waker;
	sleeper->passed_ns = now - left;
}

/* A sleep that began at @left was a wait for a disk, most of all for @largest. */
void tstat_account_shares(struct tstat_timeline *sleeper, const struct tstat_account *shares,
			  u32 largest, u64 left, u64 now)
{
	struct tstat_block *block = &sleeper->blocked;
	const struct tstat_portion *portion;

	if (unlikely(sleeper->end != left))
		tstat_timeline_restart(sleeper, left);
	block->used = 0;
	block->rest = 0;
	for_each_portion(portion, shares)
		tstat_add_portion(block, portion->cause, portion->ns);
	sleeper->waker = largest;
	sleeper->passed_ns = now - left;
}

/* Charges the time from @from to @to to those who had the CPU then. */
static __always_inline void charge_runs(struct tstat_block *block, u32 victim, bool real_time,
					const struct tstat_wait_for_cpu *wait, u64 from, u64 to)
{
	union tstat_cause cause = { .what = wait->what };
	unsigned long steps = !wait->open;
	const struct tstat_run *run = wait->open ?: tstat_run_before(wait->log, 0);
	u64 ns = 0, reached = run->end;
	u32 blame;

	for (; run->end == reached && to > from; run = tstat_run_before(wait->log, steps++)) {
		reached = run->start;
		if (run->start < to) {
			blame = run->actor;
			/* Only its limit makes a real-time task give way to a lesser one. */
			if (unlikely(real_time) && run->prio >= MAX_RT_PRIO &&
			    (wait->gave_way || run->start >= wait->start) &&
			    run->end - max(run->start, wait->start) > LEAST_RT_LIMIT_NS)
				blame = TSTAT_BLAME_RT_LIMIT;
			if (ns && blame != cause.blame) {
				charge(block, victim, cause, ns);
				ns = 0;
			}
			cause.blame = blame;
			ns += to - max(run->start, from);
			to = max(run->start, from);
		}
		if (steps == TSTAT_NR_RUNS)
			break;
	}
	if (ns)
		charge(block, victim, cause, ns);
	if (unlikely(to > from))
		charge(block, victim, (union tstat_cause){ .what = wait->what }, to - from);
}

/* All but the time without quota. The runqueue is locked. */
void tstat_account_wait_for_cpu(struct task_struct *task, struct tstat_sched_state *state,
				const struct tstat_wait_for_cpu *wait)
{
	struct tstat_timeline *timeline = tstat_timeline_of(state);
	struct tstat_block *block = timeline ? &timeline->runnable : NULL;
	u64 ns = wait->end - min(wait->end, wait->start + wait->throttled_ns);
	u64 tail = min(ns, wait->end - min(wait->end, wait->alone));
	bool real_time = task->normal_prio < MAX_RT_PRIO;
	u32 victim = tstat_victim_of(task, state);
	u64 from = wait->end - tail;

	if (tstat_spans_eras(ns))
		return;
	/* What is left came before the quota ran out. */
	for (; ns; ns -= tail, tail = ns, from = wait->start)
		charge_runs(block, victim, real_time, wait, from, from + tail);
}

/*
 * Charges what is left of a wait for a CPU, and sees that it adds up: part of it may have
 * passed before accounts were kept.
 */
void tstat_account_last_wait(struct task_struct *task, struct tstat_sched_state *state,
			     struct tstat_wait_for_cpu *wait, u64 ready,
			     const struct tstat_throttled *throttled)
{
	struct tstat_timeline *timeline = tstat_timeline_of(state);
	struct tstat_block *block = timeline ? &timeline->runnable : NULL;
	const struct tstat_portion *portion;
	u64 ns = wait->end - ready, charged;

	tstat_account_wait_for_cpu(task, state, wait);
	if (throttled->ns && !tstat_spans_eras(ns))
		charge(block, tstat_victim_of(task, state), (union tstat_cause){
			.what = TSTAT_THROTTLED,
			.blame = tstat_find_limit_actor(throttled->cgroup),
		}, throttled->ns);
	if (!block)
		return;

	charged = block->rest;
	for_each_portion(portion, block)
		charged += portion->ns;
	if (charged > ns) {
		tstat_block_empty(block);
		charged = 0;
	}
	if (charged < ns)
		tstat_add_portion(block, (union tstat_cause){ }, ns - charged);
}

/* The ledger has the victim's @own sleep, and of a path only who is to blame at its end. */
static union tstat_cause in_ledger(union tstat_cause own, union tstat_cause path)
{
	enum tstat_blame_type type = tstat_blame_of(path.blame)->type;
	bool passes_on = path.what != TSTAT_IDLE_ISLEEP && type != TSTAT_BLAME_UNKNOWN &&
			 type != TSTAT_BLAME_TIMER && type != TSTAT_BLAME_IDLE;

	own.blame = passes_on || !path.at ? tstat_without_object(path.blame) : path.at;
	if (passes_on && (type == TSTAT_BLAME_IRQ || type == TSTAT_BLAME_SOFTIRQ) &&
	    !tstat_actor(path.at)->in_kernel)
		own.at = path.at;
	return own;
}

static noinline void book_sleep(u32 victim, const struct tstat_block *block, union tstat_cause own)
{
	const struct tstat_portion *portion;

	for_each_portion(portion, block)
		tstat_ledger_add(victim, in_ledger(own, portion->cause), portion->ns);
	if (block->rest)
		tstat_ledger_add(victim, own, block->rest);
}

/* Makes the waker's account that of a sleep which was @own. */
static __always_inline void take_over(struct tstat_timeline *timeline, union tstat_cause own,
				      u32 self)
{
	const struct tstat_actor *waker = tstat_actor(timeline->waker);
	bool stops_at_idling = own.what != TSTAT_IDLE_ISLEEP && !waker->in_kernel;
	struct tstat_portion *portion;
	union tstat_cause *cause;
	u32 any = 0;

	for_each_portion(portion, &timeline->blocked) {
		cause = &portion->cause;
		if (!cause->at) {
			*cause = (union tstat_cause){
				.what = own.what,
				.row = own.row,
				.blame = cause->blame ?: own.blame,
			};
			continue;
		}
		any |= cause->blame;
		/* A worker that had yet to get its item says only what queued that. */
		if (cause->what == TSTAT_IDLE_ISLEEP && cause->at == timeline->waker &&
		    waker->blame.type == TSTAT_BLAME_WORK) {
			*cause = (union tstat_cause){
				.what = own.what,
				.row = own.row,
				.blame = cause->blame,
			};
			continue;
		}
		/* A program that idles while it holds another up is to blame itself. */
		if (cause->via && stops_at_idling)
			*cause = (union tstat_cause){
				.what = TSTAT_IDLE_ISLEEP,
				.row = cause->via_row,
				.blame = cause->at,
				.at = timeline->waker,
			};
		cause->via = own.what;
		cause->via_row = own.row;
	}
	/* To a journal's thread, the task that it works for was a rival. */
	if (unlikely(any & TSTAT_ON_DISK))
		tstat_blame_disk_if_alone(timeline->blocked.of, timeline->blocked.used, self);
}

/*
 * Settles the sleep of a task that has arrived, once it is known what that was. The path
 * goes on to the waker if that is the blame of @own.
 */
void tstat_account_sleep(struct task_struct *task, struct tstat_sched_state *state,
			 union tstat_cause own, u64 ns)
{
	struct tstat_timeline *timeline = tstat_timeline_of(state);
	u32 victim = TSTAT_NOBODY;

	if (own.what != TSTAT_IDLE_ISLEEP && ns && !tstat_spans_eras(ns))
		victim = tstat_victim_of(task, state);
	if (unlikely(!timeline || timeline->passed_ns != U64_MAX)) {
		charge(NULL, victim, own, ns);
	} else if (!ns || !timeline->waker || timeline->waker != own.blame) {
		tstat_account_plain_sleep(timeline, own, ns);
		charge(NULL, victim, own, ns);
	} else {
		timeline->passed_ns = 0;
		take_over(timeline, own, state->actor);
		if (victim)
			book_sleep(victim, &timeline->blocked, own);
	}
}

/* The sleep just settled was on @object. What a task further along its path waited on says more. */
void tstat_account_object(struct task_struct *task, struct tstat_sched_state *state, u32 object)
{
	struct tstat_timeline *timeline = tstat_timeline_of(state);
	bool is_file = strstarts(tstat_actor_name(object), "file:");
	u32 victim = tstat_victim_of(task, state);
	struct tstat_portion *portion;
	union tstat_cause *cause, own;

	if (!timeline)
		return;
	for_each_portion(portion, &timeline->blocked) {
		cause = &portion->cause;
		/* The futex on which a task queues for a disk would only crowd out the file. */
		if (!(cause->blame & TSTAT_ON_OBJECT) &&
		    (is_file || !(cause->blame & TSTAT_ON_DISK)))
			cause->blame = tstat_find_actor_on_object(cause->blame, object);
		own = (union tstat_cause){
			.what = cause->at ? cause->via : cause->what,
			.row = cause->at ? cause->via_row : cause->row,
		};
		if (victim && cause->blame & TSTAT_ON_OBJECT)
			tstat_ledger_note_object(victim, in_ledger(own, *cause),
						 tstat_blame_of(cause->blame)->object, portion->ns);
	}
}

/* Of an event that is one kind of time in the latest wait for a CPU. */
static void read_part_of_wait(struct tstat_account *account, const struct tstat_block *block,
			      enum tstat_what what, u64 ns)
{
	const struct tstat_portion *portion;

	*account = (struct tstat_account){ .rest = ns };
	for_each_portion(portion, block) {
		if (portion->cause.what != what || portion->ns > account->rest)
			continue;
		account->of[account->used++] = *portion;
		account->rest -= portion->ns;
	}
}

bool tstat_account_of(const struct tstat_event *event, struct tstat_account *account)
{
	struct tstat_sched_state *state;
	struct tstat_timeline *timeline;

	if (!event->task || event->given || !tstat_accounts_are_kept())
		return false;
	state = tstat_sched_state_find(event->task);
	timeline = tstat_timeline_of(state);
	if (event->part_of_wait && timeline)
		read_part_of_wait(account, &timeline->runnable, event->part_of_wait, event->ns);
	else
		read_window(account, state, event->task == current, event->end - event->ns,
			    event->end);
	return true;
}

void tstat_accounts_switch(bool on)
{
	if (on == tstat_accounts_are_kept())
		return;
	if (on)
		tstat_activities_forget();
	WRITE_ONCE(tstat_spans_matter_until, 0);
	WRITE_ONCE(tstat_accounts_since, on ? tstat_now() : 0);
}
