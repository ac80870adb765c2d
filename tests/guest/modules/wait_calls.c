// SPDX-License-Identifier: GPL-2.0
/* Makes a function of each line of wait_list.h. */
#include <linux/freezer.h>
#include <linux/sched/signal.h>

#include "waiter.h"

enum lock { NONE, QUEUE, QUEUE_IRQ, OWN_IRQ };

static void lock(struct waiter *w, enum lock which)
{
	if (which == QUEUE)
		spin_lock(&w->wq.lock);
	else if (which != NONE)
		spin_lock_irq(which == OWN_IRQ ? &w->lock : &w->wq.lock);
}

static void unlock(struct waiter *w, enum lock which)
{
	if (which == QUEUE)
		spin_unlock(&w->wq.lock);
	else if (which != NONE)
		spin_unlock_irq(which == OWN_IRQ ? &w->lock : &w->wq.lock);
}

/* The body of an open-coded loop. Leaves the loop's result in w->timeout. */
static bool sleep_once(struct waiter *w)
{
	if (ready(w) || !w->timeout)
		return false;
	if (signal_pending_state(READ_ONCE(current->__state), current)) {
		w->timeout = -ERESTARTSYS;
		return false;
	}
	w->timeout = schedule_timeout(w->timeout);
	return true;
}

#define loop_timeout(prepare) ({		\
	DEFINE_WAIT(entry);			\
						\
	while ((prepare), sleep_once(w))	\
		continue;			\
	finish_wait(&w->wq, &entry);		\
	w->timeout;				\
})

#define queued(wait) ({						\
	DEFINE_WAIT_FUNC(entry, woken_wake_function);		\
	long left;						\
								\
	add_wait_queue(&w->wq, &entry);				\
	if (ready(w))						\
		wake_up(&w->wq);				\
	left = (wait);						\
	remove_wait_queue(&w->wq, &entry);			\
	left;							\
})

#define WAIT(held, call) VOID_WAIT(held, w->result = (call))

#define VOID_WAIT(held, ...)					\
static void __PASTE(wait_at_, __LINE__)(struct waiter *w)	\
{								\
	const enum lock which = (held);				\
								\
	lock(w, which);						\
	__VA_ARGS__;						\
	unlock(w, which);					\
}

#include "wait_list.h"
#undef VOID_WAIT

#define VOID_WAIT(...) { __LINE__, __PASTE(wait_at_, __LINE__) },

wait_fn find_listed_wait(unsigned int line)
{
	static const struct {
		unsigned int line;
		wait_fn run;
	} waits[] = {
#include "wait_list.h"
	};

	for (int i = 0; i < ARRAY_SIZE(waits); i++) {
		if (waits[i].line == line)
			return waits[i].run;
	}
	return NULL;
}
