// SPDX-License-Identifier: GPL-2.0
/* Locks to contend for, functions to probe, and other ways to hold a task up. */
#include <linux/completion.h>
#include <linux/gfp.h>
#include <linux/interrupt.h>
#include <linux/irq.h>
#include <linux/mm.h>
#include <linux/percpu-rwsem.h>
#include <linux/rtmutex.h>
#include <linux/semaphore.h>
#include <linux/workqueue.h>

#include "ops.h"
#include "timing.h"

/* In the order of LOCK_TYPES in procfs.py. */
enum type { MUTEX, READ_SEM, WRITE_SEM, READ_PERCPU, WRITE_PERCPU, RT, SEMAPHORE, SPIN, READ_RW,
	    WRITE_RW };

static DEFINE_MUTEX(mutex);
static DECLARE_RWSEM(rwsem);
DEFINE_STATIC_PERCPU_RWSEM(percpu);
static DEFINE_RT_MUTEX(rt_mutex);
static struct semaphore semaphore = __SEMAPHORE_INITIALIZER(semaphore, 1);
static DEFINE_SPINLOCK(spinlock);
static DEFINE_RWLOCK(rwlock);
static atomic_t holders, arrivals;

static void sleep_ns(u64 ns)
{
	ktime_t time = ns_to_ktime(ns);

	set_current_state(TASK_UNINTERRUPTIBLE);
	schedule_hrtimeout(&time, HRTIMER_MODE_REL);
}

static void while_held(enum type type, u64 ns, int others)
{
	atomic_inc(&holders);
	while (atomic_read(&arrivals) <= others)
		type < SPIN ? nap() : cpu_relax();
	if (ns)
		type < SPIN ? sleep_ns(ns) : spin_ns(ns);
	atomic_dec(&holders);
}

#define CASE(type, lock, unlock, object)		\
	case type:					\
		lock(object);				\
		while_held(type, ns, others);		\
		unlock(object);				\
		break

static noinline void with_lock(enum type type, u64 ns, int others)
{
	switch (type) {
	CASE(MUTEX, mutex_lock, mutex_unlock, &mutex);
	CASE(READ_SEM, down_read, up_read, &rwsem);
	CASE(WRITE_SEM, down_write, up_write, &rwsem);
	CASE(READ_PERCPU, percpu_down_read, percpu_up_read, &percpu);
	CASE(WRITE_PERCPU, percpu_down_write, percpu_up_write, &percpu);
	CASE(RT, rt_mutex_lock, rt_mutex_unlock, &rt_mutex);
	CASE(SEMAPHORE, down, up, &semaphore);
	CASE(SPIN, spin_lock, spin_unlock, &spinlock);
	CASE(READ_RW, read_lock, read_unlock, &rwlock);
	CASE(WRITE_RW, write_lock, write_unlock, &rwlock);
	}
}

/* Arguments: the lock, how long to hold it once others have come, and how many will. */
static s64 hold(const struct call *call)
{
	atomic_set(&arrivals, 1);
	with_lock(call->arg[0], call->arg[1], call->arg[2]);
	return 0;
}

/* Takes a lock as soon as hold() has it, and returns how long that took. */
static s64 take(const struct call *call)
{
	u64 start;

	while (!atomic_read(&holders))
		nap();
	start = ktime_get_ns();
	atomic_inc(&arrivals);
	with_lock(call->arg[0], call->arg[1], 0);
	return ktime_get_ns() - start;
}

static s64 doze(const struct call *call)
{
	sleep_ns(call->arg[0]);
	return 0;
}

static s64 doze_lightly(const struct call *call)
{
	ktime_t time = ns_to_ktime(call->arg[0]);

	set_current_state(TASK_INTERRUPTIBLE);
	schedule_hrtimeout(&time, HRTIMER_MODE_REL);
	return 0;
}

static s64 doze_interruptibly(const struct call *call)
{
	set_current_state(TASK_INTERRUPTIBLE);
	schedule();
	return 0;
}

static DECLARE_COMPLETION(demuxed);
static u64 demux_ns;

static irqreturn_t inner_handler(int irq, void *unused)
{
	return IRQ_HANDLED;
}

/* Takes its time, runs the handler of the next line, and then wakes the caller. */
static irqreturn_t outer_handler(int irq, void *unused)
{
	spin_ns(demux_ns);
	generic_handle_irq(irq + 1);
	complete(&demuxed);
	return IRQ_HANDLED;
}

static int demux_irq;

static enum hrtimer_restart raise_outer(struct hrtimer *timer)
{
	generic_handle_irq(demux_irq);
	return HRTIMER_NORESTART;
}

/* The argument is how long the outer handler takes before it runs the inner one. */
static s64 demultiplex(const struct call *call)
{
	static struct hrtimer timer;
	int irq = irq_alloc_descs(-1, 1, 2, NUMA_NO_NODE), err, i;

	if (irq < 0)
		return irq;
	for (i = irq; i < irq + 2; i++) {
		irq_set_chip_and_handler(i, &dummy_irq_chip, handle_simple_irq);
		irq_clear_status_flags(i, IRQ_NOREQUEST);
	}
	demux_irq = irq;
	demux_ns = call->arg[0];
	err = request_irq(irq, outer_handler, IRQF_NO_THREAD, "outer", NULL);
	if (err)
		goto free_lines;
	err = request_irq(irq + 1, inner_handler, IRQF_NO_THREAD, "inner", NULL);
	if (err)
		goto free_outer;
	start_timer(&timer, raise_outer, 10 * NSEC_PER_MSEC, HRTIMER_MODE_REL_HARD);
	wait_for_completion(&demuxed);
	hrtimer_cancel(&timer);
	free_irq(irq + 1, NULL);
free_outer:
	free_irq(irq, NULL);
free_lines:
	irq_free_descs(irq, 2);
	return err;
}

static bool rcu_released;

/* Keeps grace periods from ending for the given time, or until release_rcu(). */
static s64 hold_rcu(const struct call *call)
{
	u64 end = ktime_get_ns() + call->arg[0];

	WRITE_ONCE(rcu_released, false);
	rcu_read_lock();
	atomic_inc(&holders);
	while (!READ_ONCE(rcu_released) && ktime_get_ns() < end)
		cpu_relax();
	atomic_dec(&holders);
	rcu_read_unlock();
	return READ_ONCE(rcu_released);
}

static s64 release_rcu(const struct call *call)
{
	WRITE_ONCE(rcu_released, true);
	return 0;
}

static s64 is_held(const struct call *call)
{
	return atomic_read(&holders);
}

static DECLARE_COMPLETION(work_done);
static u64 work_ns;

static void planted_work(struct work_struct *work)
{
	sleep_ns(work_ns);
	complete(&work_done);
}

static DECLARE_WORK(work, planted_work);

static s64 wait_for_work(const struct call *call)
{
	work_ns = call->arg[0];
	schedule_work(&work);
	wait_for_completion(&work_done);
	return 0;
}

static void short_work(struct work_struct *work)
{
	spin_ns(50 * NSEC_PER_USEC);
}

/*
 * Wakes a task of this CPU, and keeps the CPU from it for the given time. Then a
 * worker that outranks it has a short turn.
 */
static s64 hog_then_work(const struct call *call)
{
	static DECLARE_WORK(work, short_work);

	preempt_disable();
	complete(&work_done);
	spin_ns(call->arg[0]);
	queue_work(system_highpri_wq, &work);
	preempt_enable();
	flush_work(&work);
	return 0;
}

static s64 wait_for_hog(const struct call *call)
{
	wait_for_completion(&work_done);
	return 0;
}

static noinline void probed_recursion(int depth, u64 ns)
{
	void (*self)(int, u64) = probed_recursion;

	/* Or else the compiler might make a loop or a clone of it. */
	OPTIMIZER_HIDE_VAR(self);
	spin_ns(ns);
	if (depth > 1)
		self(depth - 1, ns);
}

static s64 recurse(const struct call *call)
{
	void (*function)(int, u64) = probed_recursion;

	OPTIMIZER_HIDE_VAR(function);
	function(call->arg[0], call->arg[1]);
	return 0;
}

static struct completion crowd_arrived, crowd_release, crowd_left;

static noinline void probed_sleep(struct completion *arrived)
{
	complete(arrived);
	wait_for_completion(&crowd_release);
}

static int join_crowd(void *unused)
{
	void (*function)(struct completion *) = probed_sleep;

	OPTIMIZER_HIDE_VAR(function);
	function(&crowd_arrived);
	kthread_complete_and_exit(&crowd_left, 0);
}

static int crowd_size;

/* Puts as many threads to sleep in probed_sleep() as it can, and returns how many. */
static s64 gather(const struct call *call)
{
	init_completion(&crowd_arrived);
	init_completion(&crowd_release);
	init_completion(&crowd_left);
	for (crowd_size = 0; crowd_size < call->arg[0]; crowd_size++) {
		if (IS_ERR(kthread_run(join_crowd, NULL, "crowd")))
			break;
		wait_for_completion(&crowd_arrived);
	}
	return crowd_size;
}

static s64 disperse(const struct call *call)
{
	complete_all(&crowd_release);
	for (; crowd_size; crowd_size--)
		wait_for_completion(&crowd_left);
	return 0;
}

static void take_pages(struct list_head *pages, gfp_t gfp, unsigned int order, long limit)
{
	gfp |= __GFP_COMP | __GFP_NOMEMALLOC | __GFP_NORETRY | __GFP_NOWARN;
	while (limit--) {
		struct page *page = alloc_pages(gfp, order);

		if (!page)
			return;
		list_add(&page->lru, pages);
		cond_resched();
	}
}

/* Takes what memory is free, asks for a little more, and gives it all back at once. */
static s64 run_out_of_memory(const struct call *call)
{
	struct page *page, *next;
	LIST_HEAD(pages);

	take_pages(&pages, 0, PAGE_ALLOC_COSTLY_ORDER, LONG_MAX);
	/* With single pages left, compaction would do in place of reclaim. */
	take_pages(&pages, 0, 0, LONG_MAX);
	/* So would kswapd, if it were woken first. */
	take_pages(&pages, GFP_KERNEL & ~__GFP_KSWAPD_RECLAIM, 0, 64);
	take_pages(&pages, GFP_KERNEL, PAGE_ALLOC_COSTLY_ORDER, 64);
	list_for_each_entry_safe(page, next, &pages, lru) {
		list_del(&page->lru);
		put_page(page);
	}
	return 0;
}

static const struct op ops[] = {
	OP(hold), OP(take), OP(hold_rcu), OP(release_rcu), OP(is_held), OP(wait_for_work),
	OP(hog_then_work), OP(wait_for_hog), OP(recurse), OP(gather), OP(disperse),
	OP(run_out_of_memory), OP(doze), OP(doze_lightly), OP(doze_interruptibly),
	OP(demultiplex), {}
};

static int __init stalls_init(void)
{
	return ops_publish(ops);
}
module_init(stalls_init);

static void __exit stalls_exit(void)
{
	ops_withdraw();
	flush_work(&work);
}
module_exit(stalls_exit);

MODULE_DESCRIPTION("Planted stalls for the guest tests");
MODULE_LICENSE("GPL");
