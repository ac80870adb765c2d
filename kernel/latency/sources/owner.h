/* SPDX-License-Identifier: GPL-2.0 */
/* Who has what a blocked task waits for. All of this is for a reader, who may sleep. */
#ifndef _LATENCY_SOURCES_OWNER_H
#define _LATENCY_SOURCES_OWNER_H

#include "../blame/held.h"
#include "../core/event.h"

/**
 * struct tstat_blocked - one look at a blocked task
 * @task: a reference
 * @switches: its voluntary ones until then
 * @stack: its frames, the scheduler's included
 * @call: its system call
 * @held: why it is held up, if its sleep is interruptible
 */
struct tstat_blocked {
	struct task_struct *task;
	unsigned long switches;
	struct tstat_stack stack;
	struct tstat_syscall call;
	enum tstat_held held;
};

/**
 * struct tstat_obstacle - what is known of what a task waits for
 * @lock: the type of a kernel lock, or NULL
 * @owner: the task that has it, or 0
 * @channel: a full pipe or socket, as tstat_channel_read_by() gives it
 */
struct tstat_obstacle {
	const char *lock;
	pid_t owner;
	unsigned long channel;
};

/* If not, whatever has been read from it may be garbage. */
static inline bool tstat_is_still_blocked(const struct tstat_blocked *blocked)
{
	/* Pairs with the barrier that the scheduler has in each switch. */
	smp_rmb();
	return !task_is_running(blocked->task) &&
	       READ_ONCE(blocked->task->nvcsw) == blocked->switches;
}

void tstat_find_kernel_lock(struct tstat_obstacle *obstacle, const struct tstat_blocked *blocked);
bool tstat_is_in_timedlock(const struct tstat_blocked *blocked);
void tstat_find_user_obstacle(struct tstat_obstacle *obstacle, const struct tstat_blocked *blocked);
unsigned long tstat_channel_read_by(struct file *file);

#endif /* _LATENCY_SOURCES_OWNER_H */
