// SPDX-License-Identifier: GPL-2.0
/*
 * Kernel threads that wait on request, and the means to wake them. A test
 * names a waiter by its pid. Only one task at a time may call in here.
 */
#include <linux/sched/signal.h>
#include <uapi/linux/sched/types.h>

#include "ops.h"
#include "timing.h"
#include "waiter.h"

enum outset { NOT_READY, READY, READY_ON_RECHECK, SIGNALLED };

static struct waiter waiters[128];

/* Pid 0 finds a free slot. */
static struct waiter *find_waiter(pid_t pid)
{
	for (struct waiter *w = waiters; w < waiters + ARRAY_SIZE(waiters); w++) {
		if ((w->task ? w->task->pid : 0) == pid)
			return w;
	}
	return NULL;
}

static int waiter_main(void *data)
{
	struct waiter *w = data;
	u64 start;

	/* SIGKILL ends both interruptible and killable waits. */
	allow_signal(SIGKILL);
	if (w->signalled)
		send_sig(SIGKILL, current, 1);

	w->switches_before = current->nvcsw;
	/* Pairs with nap_until() in start(). */
	smp_store_release(&w->entered, true);
	start = ktime_get_ns();
	w->wait(w);
	w->elapsed_ns = ktime_get_ns() - start;
	w->switches = current->nvcsw - w->switches_before;
	/* Pairs with nap_until() in join(). */
	smp_store_release(&w->finished, true);

	sleep_until_stopped();
	return 0;
}

static void await_sleep(struct waiter *w, unsigned long switches_before)
{
	cond_resched();
	while (READ_ONCE(w->task->nvcsw) == switches_before && !READ_ONCE(w->finished))
		nap();
}

static void release_waiter(struct waiter *w)
{
	WRITE_ONCE(w->released, true);
	/* wake_up_var() looks at its queue without a lock or a barrier. */
	smp_mb();
	wake_up_var(w);
	wake_up_all(&w->wq);
	swake_up_all(&w->swq);
	complete_all(&w->done);
	clear_and_wake_up_bit(0, &w->word);
}

/*
 * The text names a scene. Without one, the first argument is a line of
 * wait_list.h. Then come the outset, the time-out in ms and the depth.
 * Returns the waiter's pid, once it sleeps or is through.
 */
static s64 start(const struct call *call)
{
	wait_fn wait = call->text[0] ? find_scene(call->text) : find_listed_wait(call->arg[0]);
	enum outset outset = call->arg[1];
	struct waiter *w = find_waiter(0);
	struct task_struct *task;

	if (!wait || !w)
		return -EINVAL;

	*w = (struct waiter) {
		.wait = wait,
		.word = BIT(0),
		.deny_once = outset == READY_ON_RECHECK,
		.signalled = outset == SIGNALLED,
		.state = TASK_INTERRUPTIBLE,
		.timeout = msecs_to_jiffies(call->arg[2]),
		.hrtimeout = ms_to_ktime(call->arg[2]),
		.depth = call->arg[3],
	};
	init_waitqueue_head(&w->wq);
	init_swait_queue_head(&w->swq);
	init_completion(&w->done);
	spin_lock_init(&w->lock);
	if (outset == READY || outset == READY_ON_RECHECK)
		release_waiter(w);

	task = kthread_run(waiter_main, w, "waiter");
	if (IS_ERR(task))
		return PTR_ERR(task);
	w->task = task;
	nap_until(&w->entered);
	await_sleep(w, w->switches_before);
	return task->pid;
}

static noinline void wake_and_hog(struct waiter *w, u64 hog_ns)
{
	preempt_disable();
	wake_up_process(w->task);
	spin_ns(hog_ns);
	preempt_enable();
	cond_resched();
	/* No tail call: the tests look for this frame. */
	barrier();
}

/*
 * Wakes a waiter whose condition does not hold, and lets it fall asleep again.
 * Arguments: the pid, how often, and how long to keep the CPU each time.
 */
static s64 poke(const struct call *call)
{
	struct waiter *w = find_waiter(call->arg[0]);

	for (s64 i = 0; i < call->arg[1]; i++) {
		unsigned long switches = READ_ONCE(w->task->nvcsw);

		/* On UML, the switch to us can take less than a step of the clock. */
		udelay(1);
		wake_and_hog(w, call->arg[2]);
		await_sleep(w, switches);
	}
	return 0;
}

static s64 release(const struct call *call)
{
	release_waiter(find_waiter(call->arg[0]));
	return 0;
}

static s64 kill(const struct call *call)
{
	return send_sig(SIGKILL, find_waiter(call->arg[0])->task, 1);
}

/* Returns what the wait returned. */
static s64 join(const struct call *call)
{
	struct waiter *w = find_waiter(call->arg[0]);

	nap_until(&w->finished);
	return w->result;
}

static s64 elapsed_ns(const struct call *call)
{
	return find_waiter(call->arg[0])->elapsed_ns;
}

static s64 switches(const struct call *call)
{
	return find_waiter(call->arg[0])->switches;
}

static s64 make_deadline(const struct call *call)
{
	const struct sched_attr attr = {
		.size = sizeof(attr),
		.sched_policy = SCHED_DEADLINE,
		.sched_runtime = 5 * NSEC_PER_MSEC,
		.sched_deadline = 20 * NSEC_PER_MSEC,
	};

	return sched_setattr_nocheck(find_waiter(call->arg[0])->task, &attr);
}

static s64 stop_all(const struct call *call)
{
	struct waiter *w;

	/* One waiter may hold the lock that another needs. */
	for (w = waiters; w < waiters + ARRAY_SIZE(waiters); w++) {
		if (w->task)
			release_waiter(w);
	}
	for (w = waiters; w < waiters + ARRAY_SIZE(waiters); w++) {
		if (w->task)
			kthread_stop(w->task);
		w->task = NULL;
	}
	return 0;
}

/*
 * Wakes a waiter that outranks the caller, so that the next schedule() skips its
 * clock update, and gets there late and without a tick. Arguments: the pid, how late.
 */
static s64 block_late(const struct call *call)
{
	local_irq_disable();
	wake_up_process(find_waiter(call->arg[0])->task);
	spin_ns(call->arg[1]);
	schedule_timeout_uninterruptible(HZ / 10);
	/* No tail call: the test looks for this frame. */
	barrier();
	return 0;
}

static const struct op ops[] = {
	OP(start), OP(poke), OP(release), OP(kill), OP(join), OP(elapsed_ns),
	OP(switches), OP(make_deadline), OP(stop_all), OP(block_late), {}
};

static int __init waits_init(void)
{
	return ops_publish(ops);
}
module_init(waits_init);

static void __exit waits_exit(void)
{
	ops_withdraw();
	stop_all(NULL);
}
module_exit(waits_exit);

MODULE_DESCRIPTION("Waiting threads for the guest tests");
MODULE_LICENSE("GPL");
