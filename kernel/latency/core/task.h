/* SPDX-License-Identifier: GPL-2.0 */
/* The state that sources keep in each task. All of it needs preemption off. */
#ifndef _LATENCY_CORE_TASK_H
#define _LATENCY_CORE_TASK_H

#include "../host/task.h"
#include "counters.h"

/**
 * struct tstat_per_task - a source's room in each task, which is zeroed at first
 * @size: how much it needs
 * @release: optional; called when a task goes away, in any context but NMI
 */
struct tstat_per_task {
	size_t size;
	void (*release)(void *state);
	/* private: */
	unsigned long offset;
	struct tstat_per_task *next;
};

void tstat_per_task_register(struct tstat_per_task *room);
int tstat_tasks_init(void);

/* For a caller that needs several rooms of one task. @storage may be NULL. */
static __always_inline void *tstat_state_in(void *storage, const struct tstat_per_task *room)
{
	void *state;

	if (!storage)
		return NULL;
	state = storage + room->offset;
	/* Spares the callers a second test for NULL. */
	if (!state)
		__builtin_unreachable();
	return state;
}

/* NULL if the task has no state yet, which never happens built in. */
static __always_inline void *tstat_task_find(struct task_struct *task,
					     const struct tstat_per_task *room)
{
	return tstat_state_in(tstat_storage_find(task), room);
}

/* The same, but makes the state. If there is no room, that is counted. */
static __always_inline void *tstat_task_get(struct task_struct *task,
					    const struct tstat_per_task *room)
{
	void *storage = tstat_storage_find(task);

	if (unlikely(!storage))
		storage = tstat_storage_make(task);
	if (unlikely(!storage))
		__tstat_count(TSTAT_LOST_TASKS);
	return tstat_state_in(storage, room);
}

#endif /* _LATENCY_CORE_TASK_H */
