// SPDX-License-Identifier: GPL-2.0
#include <linux/interrupt.h>
#include <linux/kallsyms.h>
#include <trace/events/irq.h>
#include <trace/events/timer.h>
#include <trace/events/workqueue.h>

#include "../host/compat.h"
#include "account.h"
#include "cpu_log.h"
#include "held.h"
#include "interrupts.h"
#include "samples.h"
#include "sighting.h"
#include "waker.h"

/* These do the work of all tasks, whichever one raised them. */
#define SHARED_SOFTIRQS	(BIT(TIMER_SOFTIRQ) | BIT(HRTIMER_SOFTIRQ) | BIT(SCHED_SOFTIRQ) | \
			 BIT(RCU_SOFTIRQ))

/**
 * struct context - what a CPU is in the middle of
 * @handlers: the interrupt handlers, by their depth; NULL once they have returned
 * @depth: of the innermost, which may be off by any number
 * @in_timer: a timer's callback, in a hard interrupt
 * @softirq: its number plus 1, or 0
 * @own_softirq: the current task runs that one for itself
 * @raised: the softirqs that are pending
 * @raised_by: the task that alone has raised each, or NULL; only ever compared
 */
struct context {
	struct irqaction *handlers[TSTAT_HANDLER_DEPTH];
	unsigned int depth;
	bool in_timer;
	unsigned int softirq;
	bool own_softirq;
	unsigned long raised;
	struct task_struct *raised_by[NR_SOFTIRQS];
};

static DEFINE_PER_CPU(struct context, contexts);

static void handler_entry(void *unused, int irq, struct irqaction *action)
{
	struct context *context = raw_cpu_ptr(&contexts);

	context->handlers[++context->depth % TSTAT_HANDLER_DEPTH] = action;
}

static void handler_exit(void *unused, int irq, struct irqaction *action, int result)
{
	struct context *context = raw_cpu_ptr(&contexts);

	context->handlers[context->depth-- % TSTAT_HANDLER_DEPTH] = NULL;
	tstat_completion_is_over(TSTAT_IN_HARDIRQ);
}

static void timer_entry(void *unused, struct hrtimer *timer, TSTAT_TIMER_EXPIRE_ARGS)
{
	raw_cpu_write(contexts.in_timer, !!in_hardirq());
	if (unlikely(tstat_sample_is_due()) && in_hardirq() && tstat_accounts_are_kept()) {
		tstat_take_sample();
		tstat_sight_runner();
	}
}

static void timer_exit(void *unused, struct hrtimer *timer)
{
	raw_cpu_write(contexts.in_timer, false);
	tstat_completion_is_over(in_hardirq() ? TSTAT_IN_HARDIRQ : TSTAT_IN_SOFTIRQ);
}

/* Whether what runs now is the current task's own doing. */
static __always_inline bool is_task(const struct context *context)
{
	if (likely(in_task()))
		return !is_idle_task(current);
	return !in_hardirq() && !in_nmi() && context->own_softirq;
}

static void softirq_raise(void *unused, unsigned int number)
{
	struct context *context = raw_cpu_ptr(&contexts);
	bool alone = !(context->raised & BIT(number)) || context->raised_by[number] == current;

	context->raised_by[number] = alone && is_task(context) ? current : NULL;
	context->raised |= BIT(number);
}

static void softirq_entry(void *unused, unsigned int number)
{
	struct context *context = raw_cpu_ptr(&contexts);

	guard(irqsave)();
	context->softirq = number + 1;
	context->own_softirq = context->raised & BIT(number) & ~SHARED_SOFTIRQS &&
			       context->raised_by[number] == current;
	context->raised &= ~BIT(number);
}

static void softirq_exit(void *unused, unsigned int number)
{
	raw_cpu_write(contexts.softirq, 0);
	raw_cpu_write(contexts.own_softirq, false);
	tstat_completion_is_over(TSTAT_IN_SOFTIRQ);
}

static void work_start(void *unused, struct work_struct *work)
{
	struct tstat_sched_state *state = tstat_sched_state_get(current);
	struct tstat_history *history = tstat_history_of(state);

	if (!history && state)
		history = tstat_history_make(state);
	if (!history)
		return;
	WRITE_ONCE(history->work, (unsigned long)dereference_symbol_descriptor(work->func) + 1);
	history->working = true;
}

static void work_end(void *unused, struct work_struct *work, work_func_t function)
{
	struct tstat_history *history = tstat_history_find(current);

	if (history)
		history->working = false;
	tstat_completion_is_over(TSTAT_IN_TASK);
}

static noinline u32 blame_interrupt(const struct context *context)
{
	unsigned int softirq = in_hardirq() || in_nmi() || in_task() ? 0 : context->softirq;
	struct irqaction *handler = context->handlers[context->depth % TSTAT_HANDLER_DEPTH];

	if ((in_hardirq() && context->in_timer) || softirq == TIMER_SOFTIRQ + 1 ||
	    softirq == HRTIMER_SOFTIRQ + 1)
		return TSTAT_BLAME_TIMER;
	if (in_hardirq() && handler && handler->name)
		return tstat_find_actor(TSTAT_BLAME_IRQ, handler->name);
	if (softirq)
		return tstat_find_actor(TSTAT_BLAME_SOFTIRQ, tstat_softirq_name(softirq - 1));
	return TSTAT_NOBODY;
}

/* The sleep in which a task or a disk kept the waker for most of the time since @left, if any. */
static __always_inline const struct tstat_past *passed_on(const struct tstat_history *waker,
							  const struct task_struct *sleeper,
							  u64 left, u64 now)
{
	const struct tstat_past *past = tstat_pasts_end(&waker->blocked);

	while (past != waker->blocked.of && (--past)->end > left) {
		if (tstat_overlap(past->end - past->ns, past->end, left, now) <= (now - left) / 2)
			continue;
		/* Whoever lets a stopped task go on is not the cause of its stop. */
		if (past->blame.pid && past->blame.pid != sleeper->pid &&
		    past->held != TSTAT_HELD_STOPPED)
			return past;
		if (past->blame.actor & TSTAT_ON_DISK && past->was_held)
			return past;
		break;
	}
	return NULL;
}

/* Whether the current task, which has history @own, was held up on behalf of @sleeper. */
static noinline bool was_held_for(struct task_struct *sleeper, const struct tstat_history *own,
				  u64 left, u64 now)
{
	return tstat_cgroup_of(sleeper) == tstat_cgroup_of(current) &&
	       tstat_held_up_since(own, left) > (now - left) / 2;
}

/* A kernel thread that a completion has woken may be the one to finish it. */
static const struct tstat_completion *relayed_completion(u64 left, u64 now)
{
	const struct tstat_history *own = in_task() ? tstat_history_find(current) : NULL;

	return own && own->relayed.at == own->woken_at && own->woken_at > left + (now - left) / 2 ?
	       &own->relayed : NULL;
}

/* For a wake-up by an interrupt or a kernel thread. Returns false if it is not for a disk. */
static noinline bool note_disk(struct task_struct *task, struct tstat_sched_state *state,
			       struct tstat_history *history, u64 left, u64 now)
{
	const struct tstat_completion *ended = tstat_completion_here(now);
	bool deep = state->left_for == TSTAT_OFF_CPU_SLEEP || task->in_iowait;
	struct tstat_account shares __uninitialized;
	u32 largest;

	if (!ended && (deep || task->flags & PF_KTHREAD))
		ended = relayed_completion(left, now);
	if (!deep && task->flags & PF_KTHREAD) {
		if (ended) {
			history->relayed = *ended;
			history->relayed.at = now;
		}
		return false;
	}
	if (ended)
		tstat_share_wait(&shares, ended, state->actor, left, now);
	else if (task->in_iowait && history->io.disk && tstat_hint_is_fresh(&history->io, task))
		tstat_share_pause(&shares, history->io.disk, task, state->actor, left, now);
	else
		return false;
	if (!shares.used)
		return false;
	largest = shares.used > 1 ? tstat_largest_share(&shares) : shares.of->cause.blame;
	history->waker = 0;
	history->waker_was_held = ended && ended->since < left + (now - left) / 2;
	history->woken_by = (struct tstat_who){ largest };
	if (shares.used > 1 && tstat_accounts_are_kept())
		tstat_account_shares(&history->timeline, &shares, largest, left, now);
	return true;
}

/* A journal's thread waits for a disk several times in one commit, and none is most of it. */
static noinline bool passed_on_by_disk(struct tstat_history *history, u32 self, u64 ns)
{
	struct tstat_block *block = &history->timeline.blocked;
	struct tstat_account shares __uninitialized;
	const struct tstat_portion *portion;
	u64 on_disk = 0;

	shares.rest = 0;
	shares.used = 0;
	for_each_portion(portion, block) {
		if (!(portion->cause.blame & TSTAT_ON_DISK))
			continue;
		tstat_add_portion(&shares, ((union tstat_cause){
			.what = TSTAT_SLEEP, .blame = tstat_without_object(portion->cause.blame)
		}), portion->ns);
		on_disk += portion->ns;
	}
	if (on_disk <= ns / 2)
		return false;
	tstat_blame_disk_if_alone(shares.of, shares.used, self);
	history->woken_by = (struct tstat_who){ tstat_largest_share(&shares) };
	return true;
}

/* Apart, so that the other wake-ups need save no registers for a call. */
static noinline void note_first_waker(struct task_struct *task, struct tstat_sched_state *state,
				      u64 now)
{
	if (tstat_history_make(state))
		tstat_note_waker(task, state, now);
}

/* In the waker's context. The task cannot run before this has returned. */
void tstat_note_waker(struct task_struct *task, struct tstat_sched_state *state, u64 now)
{
	const struct context *context = raw_cpu_ptr(&contexts);
	struct tstat_history *history = rcu_dereference_raw(state->history), *own;
	const struct tstat_past *first = NULL;
	u64 left = READ_ONCE(state->left);
	struct tstat_sched_state *own_state;
	struct tstat_who self;

	if (unlikely(!history)) {
		note_first_waker(task, state, now);
		return;
	}
	/* Pairs with smp_wmb() in leave(): the task is through with its timeline. */
	smp_rmb();
	history->woken_at = now;
	history->waker_was_held = false;
	history->idle_waker.pid = 0;
	if (unlikely(!in_task() || current->flags & PF_KTHREAD) && tstat_disks_are_watched() &&
	    left && left < now && note_disk(task, state, history, left, now))
		return;
	if (unlikely(!is_task(context))) {
		history->waker = 0;
		history->woken_by = (struct tstat_who){ blame_interrupt(context) };
		return;
	}

	history->waker = current->pid;
	own_state = tstat_sched_state_find(current);
	own = tstat_history_of(own_state);
	self = tstat_who_is(current, own_state, own && own->working ? own->work : 0);
	if (own && left)
		first = passed_on(own, task, left, now);
	/* Only then can it have been for most of the time. */
	if (own && left && unlikely(own->held_until > left + (now - left) / 2))
		history->waker_was_held = was_held_for(task, own, left, now);
	if (tstat_accounts_are_kept() && left &&
	    tstat_wants_wakers_account(task, state, now - left, history->waker_was_held) &&
	    tstat_spend_effort(now - left, now)) {
		tstat_account_waking(&history->timeline, own_state, self.actor, left, now);
		if (unlikely(current->flags & PF_KTHREAD) &&
		    history->timeline.passed_ns == now - left &&
		    passed_on_by_disk(history, state->actor, now - left))
			return;
	}
	if (left && tstat_may_be_sighted(state, now - left) &&
	    !(first && first->was_held && first->blame.pid))
		tstat_sight_waker(task, state, left, now);
	history->woken_by = self;
	if (likely(!first))
		return;
	history->woken_by.pid = first->blame.pid;
	history->woken_by.actor = tstat_without_object(first->blame.actor);
	if (!first->was_held && !(current->flags & PF_KTHREAD))
		history->idle_waker = self;
}

static int waker_attach(const char **failed)
{
	int cpu;

	for_each_possible_cpu(cpu) {
		per_cpu(contexts, cpu) = (struct context){ };
		per_cpu(tstat_cpu_logs, cpu).running = NULL;
	}
	return tstat_histories_start();
}

/* Each end before its start, so that no start is left open. */
static const struct tstat_tracepoint tracepoints[] = {
	TSTAT_TRACEPOINT(irq_handler_exit, handler_exit),
	TSTAT_TRACEPOINT(irq_handler_entry, handler_entry),
	TSTAT_TRACEPOINT(hrtimer_expire_exit, timer_exit),
	TSTAT_TRACEPOINT(hrtimer_expire_entry, timer_entry),
	TSTAT_TRACEPOINT(softirq_exit, softirq_exit),
	TSTAT_TRACEPOINT(softirq_entry, softirq_entry),
	TSTAT_TRACEPOINT(softirq_raise, softirq_raise),
	TSTAT_TRACEPOINT(workqueue_execute_end, work_end),
	TSTAT_TRACEPOINT(workqueue_execute_start, work_start),
	{ }
};

struct tstat_probes tstat_waker_probes = {
	.attach = waker_attach,
	.detach = tstat_histories_stop,
	.tracepoints = tracepoints,
};
