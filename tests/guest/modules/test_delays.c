// SPDX-License-Identifier: GPL-2.0
/*
 * Delays of known length, for the kinds that need no annotation. The first
 * argument of each is its length.
 */
#include <linux/irqflags.h>
#include <linux/pid.h>
#include <linux/sched/task.h>
#include <linux/spinlock.h>
#include <linux/tracepoint.h>

#include "ops.h"
#include "timing.h"

static s64 irqs_off(const struct call *call)
{
	local_irq_disable();
	spin_ns(call->arg[0]);
	local_irq_enable();
	return 0;
}

/*
 * Keeps interrupts off while the task that the second argument names is asleep.
 * It must be bound to the caller's CPU. Had its timer fired just before, the
 * delay would be the wake-up's and not the timer's.
 */
static s64 irqs_off_over_sleeper(const struct call *call)
{
	struct pid *pid = find_get_pid(call->arg[1]);
	struct task_struct *task = get_pid_task(pid, PIDTYPE_PID);
	bool asleep;

	put_pid(pid);
	if (!task)
		return -ESRCH;

	do {
		nap();
		local_irq_disable();
		asleep = !READ_ONCE(task->on_rq);
		if (asleep)
			spin_ns(call->arg[0]);
		local_irq_enable();
	} while (!asleep);

	put_task_struct(task);
	return 0;
}

static s64 preempt_off(const struct call *call)
{
	preempt_disable();
	spin_ns(call->arg[0]);
	preempt_enable();
	return 0;
}

/* Three lengths: preemption off, both off, and interrupts off. */
static s64 overlap(const struct call *call)
{
	preempt_disable();
	spin_ns(call->arg[0]);
	local_irq_disable();
	spin_ns(call->arg[0]);
	preempt_enable();
	spin_ns(call->arg[0]);
	local_irq_enable();
	return 0;
}

static DEFINE_RAW_SPINLOCK(lock);

/* The barriers forbid tail calls, which would hide these callers. */
static noinline void take_lock(unsigned long *flags)
{
	raw_spin_lock_irqsave(&lock, *flags);
	barrier();
}

static noinline void drop_lock(const unsigned long *flags)
{
	raw_spin_unlock_irqrestore(&lock, *flags);
	barrier();
}

static s64 hold_lock(const struct call *call)
{
	unsigned long flags;

	take_lock(&flags);
	spin_ns(call->arg[0]);
	drop_lock(&flags);
	return 0;
}

static struct hrtimer timer;
static bool timer_done;
static u64 callback_ns;
static s64 lateness_ns;

static enum hrtimer_restart planted_timer(struct hrtimer *self)
{
	lateness_ns = ktime_sub(ktime_get(), hrtimer_get_expires(self));
	spin_ns(callback_ns);
	/* Pairs with nap_until(). */
	smp_store_release(&timer_done, true);
	return HRTIMER_NORESTART;
}

/*
 * Makes a timer late by keeping interrupts off past its expiry. The second
 * argument is the timer's delay. Returns the lateness that its callback saw.
 */
static s64 late_timer(const struct call *call)
{
	timer_done = false;
	callback_ns = 0;
	local_irq_disable();
	start_timer(&timer, planted_timer, call->arg[1], HRTIMER_MODE_REL_PINNED_HARD);
	spin_ns(call->arg[1] + call->arg[0]);
	local_irq_enable();
	nap_until(&timer_done);
	hrtimer_cancel(&timer);
	return lateness_ns;
}

/* A slow interrupt that arrives while the caller has left its CPU idle. */
static s64 slow_interrupt(const struct call *call)
{
	timer_done = false;
	callback_ns = call->arg[0];
	start_timer(&timer, planted_timer, 50 * NSEC_PER_MSEC, HRTIMER_MODE_REL_PINNED_HARD);
	msleep(100);
	nap_until(&timer_done);
	hrtimer_cancel(&timer);
	return 0;
}

#ifdef CONFIG_TRACEPOINTS
static void count_probes(struct tracepoint *tp, void *data)
{
	struct call *call = data;

	if (strcmp(tp->name, call->text))
		return;

	guard(rcu)();
	for (struct tracepoint_func *f = rcu_dereference(tp->funcs); f && f->func; f++)
		call->result++;
}
#endif

/* Returns how many probes the tracepoint has that the text names. */
static s64 probes(const struct call *call)
{
	struct call search = *call;

	search.result = 0;
#ifdef CONFIG_TRACEPOINTS
	for_each_kernel_tracepoint(count_probes, &search);
#endif
	return search.result;
}

static const struct op ops[] = {
	OP(irqs_off), OP(irqs_off_over_sleeper), OP(preempt_off), OP(overlap), OP(hold_lock),
	OP(late_timer), OP(slow_interrupt), OP(probes), {}
};

static int __init delays_init(void)
{
	return ops_publish(ops);
}
module_init(delays_init);
module_exit(ops_withdraw);

MODULE_DESCRIPTION("Planted delays for the guest tests");
MODULE_LICENSE("GPL");
