// SPDX-License-Identifier: GPL-2.0
/*
 * Finds the kernel lock that a blocked task waits for, and its owner. The lock's address
 * comes from the tracepoint alone. If that was not watched, the stack still tells the type.
 */
#include <linux/mutex.h>
#include <linux/rtmutex.h>
#include <linux/rwsem.h>
#include <linux/uaccess.h>

#include "../host/symbols.h"
#include "lock.h"
#include "owner.h"

/* In an rwsem's owner field. */
#define READER_OWNED	1UL

/* Returns TSTAT_NR_LOCK_TYPES if it is no lock's. */
static enum tstat_lock_type type_of_stack(const struct tstat_stack *stack)
{
	static const struct {
		const char *prefix;
		enum tstat_lock_type type;
	} slow_paths[] = {
		{ "__mutex_lock", TSTAT_MUTEX },
		{ "__ww_mutex_lock", TSTAT_MUTEX },
		{ "rwsem_down_read", TSTAT_RWSEM_READ },
		{ "rwsem_down_write", TSTAT_RWSEM_WRITE },
		{ "__percpu_down_read", TSTAT_PERCPU_READ },
		{ "percpu_down_write", TSTAT_PERCPU_WRITE },
		{ "rt_mutex_slowlock", TSTAT_RTMUTEX },
		{ "__rt_mutex_slowlock", TSTAT_RTMUTEX },
		{ "__down", TSTAT_SEMAPHORE },
		{ "___down", TSTAT_SEMAPHORE },
	};
	struct tstat_symbol symbol;
	unsigned int i, j;

	for (i = 0; i < stack->len; i++) {
		if (!tstat_in_scheduler(stack->frames[i]) ||
		    !tstat_symbol_at(stack->frames[i] - 1, &symbol))
			continue;
		for (j = 0; j < ARRAY_SIZE(slow_paths); j++)
			if (strstarts(symbol.name, slow_paths[j].prefix))
				return slow_paths[j].type;
	}
	return TSTAT_NR_LOCK_TYPES;
}

/* Returns 0 if @task has ended, as an owner may have without letting go. */
static pid_t pid_of(struct task_struct *task)
{
	pid_t pid;

	if (!task || get_kernel_nofault(pid, &task->pid))
		return 0;

	guard(rcu)();
	return tstat_task_by_pid(pid) == task ? pid : 0;
}

static const void *owner_field(void *lock, enum tstat_lock_type type)
{
	if (type == TSTAT_RTMUTEX)
		return &((struct rt_mutex_base *)lock)->owner;
#ifndef CONFIG_PREEMPT_RT
	if (type == TSTAT_MUTEX)
		return &((struct mutex *)lock)->owner;
	if (type == TSTAT_RWSEM_READ || type == TSTAT_RWSEM_WRITE)
		return &((struct rw_semaphore *)lock)->owner;
#endif
	return NULL;
}

/* A lock lives for as long as it has a waiter, so each step checks that it still has. */
static pid_t owner_of(void *lock, enum tstat_lock_type type, const struct tstat_blocked *waiter)
{
	const unsigned long *field = owner_field(lock, type);
	unsigned long word;

	if (!field || !tstat_is_still_blocked(waiter) || get_kernel_nofault(word, field) ||
	    !tstat_is_still_blocked(waiter))
		return 0;
	/* An rwsem remembers one reader, who may have left long ago. */
	if ((type == TSTAT_RWSEM_READ || type == TSTAT_RWSEM_WRITE) && word & READER_OWNED)
		return 0;
	return pid_of((struct task_struct *)(word & ~TSTAT_OWNER_FLAGS));
}

void tstat_find_kernel_lock(struct tstat_obstacle *obstacle, const struct tstat_blocked *blocked)
{
	struct tstat_contention *contention;
	enum tstat_lock_type type;
	void *lock = NULL;

	guard(preempt)();
	contention = tstat_task_find(blocked->task, &tstat_lock_room);
	if (contention && READ_ONCE(tstat_lock_probes.since))
		lock = READ_ONCE(contention->lock);
	type = lock ? READ_ONCE(contention->type) : type_of_stack(&blocked->stack);
	if (type >= TSTAT_NR_LOCK_TYPES)
		return;
	obstacle->lock = tstat_lock_names[type];
	obstacle->owner = lock ? owner_of(lock, type, blocked) : 0;
}
