/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _LATENCY_SOURCES_OWNER_H
#define _LATENCY_SOURCES_OWNER_H

#include <linux/sched.h>

#include "../host/walk.h"

/**
 * struct tstat_lock_wait - the lock that a task is blocked on
 * @type: its name, or NULL if there is none
 * @owner: 0 if it has none, or that is not known
 */
struct tstat_lock_wait {
	const char *type;
	pid_t owner;
};

/* The result is good only if @task, whose frames @stack has, did not run meanwhile. */
struct tstat_lock_wait tstat_find_lock_wait(struct task_struct *task,
					    const struct tstat_stack *stack);

#endif /* _LATENCY_SOURCES_OWNER_H */
