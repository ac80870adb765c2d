/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TEST_WAITER_H
#define TEST_WAITER_H

#include <linux/completion.h>
#include <linux/sched.h>
#include <linux/spinlock.h>
#include <linux/swait.h>
#include <linux/wait.h>
#include <linux/wait_bit.h>

struct waiter;

typedef void (*wait_fn)(struct waiter *w);

/* A kernel thread, and one of everything that it could wait for. */
struct waiter {
	struct task_struct *task;
	wait_fn wait;

	wait_queue_head_t wq;
	struct swait_queue_head swq;
	struct completion done;
	unsigned long word;		/* bit 0 is set until the release */
	spinlock_t lock;		/* for the macros that drop a lock */
	bool released;

	bool deny_once;			/* the first check of the condition fails */
	bool signalled;			/* a signal is pending from the start */
	unsigned int state;		/* TASK_INTERRUPTIBLE, but not a constant */
	long timeout;			/* in jiffies */
	ktime_t hrtimeout;
	int depth;			/* of nested waits */

	bool entered, finished;
	unsigned long switches_before;
	long result;
	u64 elapsed_ns;			/* around the wait */
	unsigned long switches;		/* voluntary ones, during the wait */
};

static inline bool ready(struct waiter *w)
{
	if (w->deny_once) {
		w->deny_once = false;
		return false;
	}
	return READ_ONCE(w->released);
}

/* Both return NULL if there is no such wait. */
wait_fn find_listed_wait(unsigned int line);
wait_fn find_scene(const char *name);

#endif
