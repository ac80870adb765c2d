// SPDX-License-Identifier: GPL-2.0
#include <linux/sched/signal.h>
#include <linux/string.h>

#include "../task.h"

static void (*release_storage)(void *storage) __read_mostly;

void code_tag_time_stats_fork(struct task_struct *child)
{
	memset(&child->time_stats, 0, sizeof(child->time_stats));
}

void code_tag_time_stats_free(struct task_struct *task)
{
	void (*release)(void *storage);

	guard(preempt)();
	release = READ_ONCE(release_storage);
	if (release)
		release(&task->time_stats);
}

int __init tstat_storage_init(size_t size, void (*release)(void *storage))
{
	WRITE_ONCE(release_storage, release);
	return 0;
}

void tstat_storage_exit(void)
{
	struct task_struct *process, *task;

	scoped_guard(rcu) {
		guard(preempt)();
		for_each_process_thread(process, task)
			release_storage(&task->time_stats);
	}
	WRITE_ONCE(release_storage, NULL);
	synchronize_rcu();
}
