// SPDX-License-Identifier: GPL-2.0
/* A module that records while it loads, and that can fail to load. */
#include <linux/codetag_time_stats.h>
#include <linux/sched.h>
#include <linux/wait.h>

#include "ops.h"

static DECLARE_WAIT_QUEUE_HEAD(queue);

static bool fail;
module_param(fail, bool, 0);
MODULE_PARM_DESC(fail, "Fail at the end of init");

static long init_ns = 7000;
module_param(init_ns, long, 0);
MODULE_PARM_DESC(init_ns, "The duration that init records");

static int set_early_ns(const char *text, const struct kernel_param *param)
{
	s64 ns;
	int err = kstrtos64(text, 10, &ns);

	if (!err)
		code_tag_time_stats_record(ns, "setter");
	return err;
}

static const struct kernel_param_ops early_ops = { .set = set_early_ns };
module_param_cb(early_ns, &early_ops, NULL, 0);
MODULE_PARM_DESC(early_ns, "A duration to record before the module's tags are known");

/* Sleeps in a wait that never reaches finish_wait(), as some drivers do. */
static s64 abandon(const struct call *call)
{
	DEFINE_WAIT(entry);

	prepare_to_wait(&queue, &entry, TASK_UNINTERRUPTIBLE);
	schedule_timeout(1);
	remove_wait_queue(&queue, &entry);
	return 0;
}

static s64 time_out(const struct call *call)
{
	return wait_event_hrtimeout(queue, false, ns_to_ktime(call->arg[0]));
}

static const struct op ops[] = { OP(abandon), OP(time_out), {} };

static int __init load_init(void)
{
	code_tag_time_stats_record(init_ns, "init");
	wait_event_timeout(queue, false, 2);

	return fail ? -ENODEV : ops_publish(ops);
}
module_init(load_init);

static void __exit load_exit(void)
{
	code_tag_time_stats_record(9000, "exit");
	ops_withdraw();
}
module_exit(load_exit);

MODULE_DESCRIPTION("Loading and unloading for the guest tests");
MODULE_LICENSE("GPL");
