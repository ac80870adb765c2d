// SPDX-License-Identifier: GPL-2.0
/*
 * Stands in for a module without a GPL licence, which has to build and load
 * although its waits are timed. The licence string below is only test input.
 */
#include <linux/completion.h>
#include <linux/module.h>
#include <linux/sched.h>
#include <linux/swait.h>
#include <linux/wait.h>
#include <linux/wait_bit.h>

static DECLARE_WAIT_QUEUE_HEAD(queue);
static DECLARE_SWAIT_QUEUE_HEAD(simple_queue);
static DECLARE_COMPLETION(done);
static unsigned long word;

static int __init foreign_init(void)
{
	DEFINE_WAIT_FUNC(woken, woken_wake_function);
	DEFINE_WAIT(entry);

	wait_event_timeout(queue, false, 2);
	swait_event_timeout_exclusive(simple_queue, false, 2);
	wait_var_event_timeout(&word, false, 2);
	wait_for_completion_timeout(&done, 2);
	wait_woken(&woken, TASK_UNINTERRUPTIBLE, 2);

	prepare_to_wait(&queue, &entry, TASK_UNINTERRUPTIBLE);
	schedule_timeout(2);
	finish_wait(&queue, &entry);

	/* This one has only to link: the form with a time-out is GPL-only. */
	return wait_on_bit(&word, 0, TASK_UNINTERRUPTIBLE);
}
module_init(foreign_init);

static void __exit foreign_exit(void)
{
}
module_exit(foreign_exit);

MODULE_DESCRIPTION("Waits in a module that may not use GPL-only symbols");
MODULE_LICENSE("Proprietary");
